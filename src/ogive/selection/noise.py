"""Whether the noise has heavy tails, or a size that varies with the inputs."""

from collections.abc import Callable

import numpy as np

from ogive.likelihoods.distribution import log_density
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.varying import VaryingNoise
from ogive.model.data import Data
from ogive.model.posterior import Posterior
from ogive.selection.contest import Contest
from ogive.selection.residuals import Residuals

FEWEST_ROWS_FOR_TAILS, FEWEST_ROWS_FOR_UNEVEN = 8, 40
MARGIN = 3.0
LEAST_GAIN_EACH = 0.03  # for each row: a smaller gain does not repay a slower, approximate model


def try_other_noise(contest: Contest, choose_plain: Callable[[Data], Contest]) -> None:
    """`choose_plain` chooses a model on the target's own scale, for a fresh look without the outliers."""
    best, count = contest.best, len(contest.best.data)
    if count < FEWEST_ROWS_FOR_TAILS or not np.ptp(best.data.y):
        return
    residuals, margin = Residuals(best), max(MARGIN, LEAST_GAIN_EACH * count)
    # A few wild rows pass for a noisy stretch, so they are dealt with first.
    if count >= FEWEST_ROWS_FOR_UNEVEN and not residuals.bent and residuals.uneven_gain() > margin:
        rival = contest.fitted(best.gp.replaced(likelihood=VaryingNoise()))
        if rival and _judge(contest, "noise that varies with the inputs", rival, margin):
            return
    if residuals.tail_gain() <= margin:
        return
    # Student-t noise on a log scale has no finite mean, and wild rows will have swayed every earlier choice.
    basis, earlier = contest, len(contest.notes)
    if residuals.bent or (best.gp.transform == "log" and residuals.gross.any()):
        basis = choose_plain(best.data.take(np.flatnonzero(~residuals.gross)))
    if basis.best.gp.transform == "log":
        return
    rival = contest.fitted(basis.best.gp.replaced(likelihood=StudentT()))
    if rival and _judge(contest, "heavy-tailed noise, which discounts outliers", rival, margin):
        contest.notes = contest.notes if basis is contest else basis.notes + contest.notes[earlier:]


def _judge(contest: Contest, name: str, rival: Posterior, margin: float) -> bool:
    """The evidence of these models is approximate, so their leave-one-out predictions have to be better too."""
    y = rival.data.y
    left_out = log_density(rival.left_out(), y).sum() - log_density(contest.best.left_out(), y).sum()
    gain = contest.gain(rival)
    return contest.decide(name, rival, gain, margin if left_out > 0 else np.inf)
