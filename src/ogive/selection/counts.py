"""Whether a target of small whole numbers is better taken for counts."""

import numpy as np

from ogive.data.rows import Data
from ogive.inference.fitted import FittedModel
from ogive.selection.contest import Contest, left_out

FEWEST_ROWS, MOST_ROWS = 20, 3000


def may_be_counts(data: Data) -> bool:
    """Zero has to be in reach: well above it, a Gaussian or its log does as well."""
    y = data.y
    whole = data.error_bars is None and y.min() == 0 and bool((y == np.round(y)).all())
    return whole and FEWEST_ROWS <= len(y) <= MOST_ROWS and 0 < y.mean() < 2 * y.std()


def try_counts(contest: Contest, rival: FittedModel, notes: list[str]) -> None:
    """Compares the leave-one-out probabilities of the whole numbers, each standing for the unit around it."""
    y, plain = rival.data.y, contest.best.left_out()
    chances = np.maximum(
        plain.cdf(y + 0.5) - plain.cdf(y - 0.5), plain.prob_above(y - 0.5) - plain.prob_above(y + 0.5)
    )
    gain = float(rival.left_out().log_density(y).sum() - np.log(np.maximum(chances, 1e-300)).sum())
    if gain > contest.clear_margin:
        contest.best, contest.notes = rival, [f"Took the target for counts (leave-one-out {gain:+,.1f}).", *notes]
    else:
        contest.notes.append(left_out("taking the target for counts"))
