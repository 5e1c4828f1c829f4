"""What a target can be, as far as its values tell."""

import numpy as np

from ogive.data.roles import has_word
from ogive.data.rows import Data
from ogive.likelihoods.bounds import Bounds

# Fewer rows avoid negative values by chance, and leave such doubt that a floor would lift the mean.
FEWEST_ROWS, FEWEST_WITH_A_ZERO = 5, 3
NEAR = 3.0  # in the target's sds; benchmarks/targets.py measures what other distances cost
_SHARES = "percent|percentage|pct|perc|share|proportion|fraction|probability|humidity"
CEILINGS = 1.0, 100.0  # of a share and of a percentage


def guessed_bounds(data: Data) -> Bounds:
    """A positive target has a floor only if it comes near zero."""
    y = data.y
    if data.classes or y.min() < 0 or (y[data.censored < 0] == 0).any():
        return Bounds()
    for ceiling in CEILINGS:
        if _stops_at(ceiling, data):
            return Bounds(0.0, ceiling, guessed=True)
    is_near = len(y) >= (FEWEST_ROWS if y.all() else FEWEST_WITH_A_ZERO) and y.min() <= NEAR * y.std()
    return Bounds(0.0, guessed=True) if is_near else Bounds()


def _stops_at(ceiling: float, data: Data) -> bool:
    """The rows pile up there, or they come near it under a name that says so. Many a quantity merely comes near."""
    y, below = data.y, data.y[data.y < ceiling]
    if y.max() > ceiling or not len(below) or (data.censored > 0).any():
        return False
    is_named = "%" in data.target or has_word(data.target, _SHARES)
    piled = len(y) - len(below)
    return bool(piled > max(2, np.sum(below == below.max())) or (is_named and ceiling - y.max() <= y.std()))
