"""Whether the noise has heavy tails, or a size that varies with the inputs."""

from collections.abc import Callable

import numpy as np

from ogive.likelihoods.distribution import log_density
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.varying import VaryingNoise
from ogive.model.data import Data
from ogive.model.gp import GP
from ogive.model.posterior import Posterior
from ogive.selection.contest import Contest
from ogive.selection.residuals import Residuals

FEWEST_ROWS_FOR_TAILS, FEWEST_ROWS_FOR_UNEVEN = 8, 40
MARGIN = 3.0
LEAST_GAIN_EACH = 0.03  # for each row: a smaller gain does not repay a slower, approximate model


def try_other_noise(contest: Contest, choose_plain: Callable[[Data], Contest] | None) -> None:
    """`choose_plain` chooses a model on the target's own scale, for a fresh look without the outliers."""
    best, count = contest.best, len(contest.best.data)
    if count < FEWEST_ROWS_FOR_TAILS or not np.ptp(best.data.y):
        return
    residuals, margin = Residuals(best), max(MARGIN, LEAST_GAIN_EACH * count)
    uneven = residuals.uneven_gain() if count >= FEWEST_ROWS_FOR_UNEVEN else 0.0
    if uneven > margin:
        rival = contest.fitted(best.gp.replaced(likelihood=VaryingNoise()))
        if rival and _judge(contest, "noise that varies with the inputs", rival, margin):
            return
    if residuals.tail_gain() > margin:
        _try_tails(contest, residuals, choose_plain, margin)


def _try_tails(
    contest: Contest, residuals: Residuals, choose_plain: Callable[[Data], Contest] | None, margin: float
) -> None:
    data, gross, gp, notes = contest.best.data, residuals.gross, contest.best.gp, contest.notes
    # Student-t noise on a log scale has no finite mean, and outliers will have swayed every earlier choice.
    bent = np.sum(residuals.z[gross] ** 2) > 0.5 * len(data)
    if choose_plain is not None and (bent or (gp.transform == "log" and gross.any())):
        clean = choose_plain(data.take(np.flatnonzero(~gross)))
        gp, notes = clean.best.gp, clean.notes
    if gp.transform == "log":
        return
    rival = contest.fitted(_heavy_tailed(gp))
    earlier = len(contest.notes)
    if rival and _judge(contest, "heavy-tailed noise, which discounts outliers", rival, margin):
        contest.notes = notes[: earlier if notes is contest.notes else None] + contest.notes[earlier:]


def _heavy_tailed(gp: GP) -> GP:
    return gp.replaced(likelihood=StudentT())


def _judge(contest: Contest, name: str, rival: Posterior, margin: float) -> bool:
    """The evidence of these models is approximate, so their leave-one-out predictions have to be better too."""
    y = rival.data.y
    left_out = log_density(rival.left_out(), y).sum() - log_density(contest.best.left_out(), y).sum()
    gain = contest.gain(rival)
    return contest.decide(name, rival, gain, margin if left_out > 0 else np.inf)
