"""Whether the noise has heavy tails, or a size that varies with the inputs."""

from collections.abc import Callable

import numpy as np

from ogive.data.rows import Data
from ogive.inference.fitted import FittedModel
from ogive.kernels.radial import Matern
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.transforms import LOG
from ogive.likelihoods.varying import VaryingNoise
from ogive.selection.contest import Contest
from ogive.selection.residuals import Residuals

FEWEST_ROWS_FOR_TAILS, FEWEST_ROWS_FOR_UNEVEN = 8, 40
# A fit that follows the rows more closely errs by its own gaps, not by noise, and hides the noise's shape.
MOST_LEVERAGE = 0.3
MOST_LOSS = 1.1  # the factor by which the root mean square error may grow


def try_other_noise(contest: Contest, choose_plain: Callable[[Data], Contest], reluctant: bool) -> None:
    """`choose_plain` chooses a model on the target's own scale, for a fresh look without the outliers.

    On many rows these models are slow, so a `reluctant` search asks for a much stronger sign.
    """
    best, count = contest.best, len(contest.best.data)
    if count < max(FEWEST_ROWS_FOR_TAILS, 2 * best.process.design.columns.shape[1]):
        return
    if np.mean(best.data.y == np.median(best.data.y)) > 1 / 3:  # either model would take those rows as exact
        return
    residuals, margin = Residuals(best), contest.clear_margin * (5 if reluctant else 1)
    if residuals.leverage > MOST_LEVERAGE and not residuals.bent:
        return
    # A few wild rows pass for a noisy stretch, so they are dealt with first.
    may_vary = count >= FEWEST_ROWS_FOR_UNEVEN and not residuals.bent and not _is_intricate(best)
    if may_vary and (gains := residuals.uneven_gains()).max() > margin:
        # Given many columns, the second process would follow single errors, and its intervals be too narrow.
        columns = None if len(gains) <= 2 else [int(j) for j in np.argsort(-gains)[:2] if gains[j] > margin]
        rival = contest.fitted(best.spec.replaced(likelihood=VaryingNoise(Matern(columns=columns))))
        if rival and _judge(contest, "noise that varies with the inputs", rival, residuals):
            return
    if not residuals.wild.any() and residuals.tail_gain() <= margin:
        return
    # Student-t noise on a log scale has no finite mean, and wild rows will have swayed every earlier choice.
    basis, earlier = contest, len(contest.notes)
    if residuals.bent or (best.spec.transform == LOG and residuals.gross.any()):
        basis = choose_plain(best.data.take(np.flatnonzero(~residuals.gross)))
    if basis.best.spec.transform == LOG:
        return
    rival = contest.fitted(basis.best.spec.replaced(likelihood=StudentT()))
    if rival and _judge(contest, "heavy-tailed noise, which discounts outliers", rival, residuals):
        contest.notes = contest.notes if basis is contest else basis.notes + contest.notes[earlier:]


def _is_intricate(post: FittedModel) -> bool:
    """Two scales in many columns can fit a quiet stretch so well that one new row there is a great surprise."""
    return post.data.x.shape[1] > 3 and len(post.spec.kernel.terms) > 1


def _judge(contest: Contest, name: str, rival: FittedModel, residuals: Residuals) -> bool:
    """The evidence of these models is approximate, so their leave-one-out predictions have to agree with it.

    Either can also gain by giving up on the rows that are hard to fit, which shows in the squared errors.
    """
    y, counted = rival.data.y, ~(residuals.gross & residuals.bent)
    old, new = contest.best.left_out(), rival.left_out()
    likelier = new.log_density(y).sum() > old.log_density(y).sum()
    as_close = np.linalg.norm((new.mean - y)[counted]) < MOST_LOSS * np.linalg.norm((old.mean - y)[counted])
    return contest.decide(
        name, rival, contest.gain(rival), contest.clear_margin if likelier and as_close else np.inf
    )
