"""What a target can be, as far as its values tell."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.likelihoods.bounds import Bounds

NEAR = 3.0  # in the target's sds; benchmarks/targets.py measures what other distances cost
CEILINGS = {1.0: "share", 100.0: "percentage"}

Kind = Literal["any", "not negative", "positive", "share", "percentage", "count", "labels"]


@dataclass(frozen=True)
class Support:
    """A `positive` target may have a log scale. It has a floor only if it comes near zero."""

    kind: Kind
    bounds: Bounds = Bounds()


def support_of(data: Data) -> Support:
    y = data.y
    if data.classes:
        return Support("labels")
    if y.min() < 0 or (y[data.censored < 0] == 0).any():
        return Support("any")
    floor = Bounds(0.0, guessed=True) if y.min() <= NEAR * y.std() else Bounds()
    if data.error_bars is not None and (y < 2 * data.error_bars).any() and y.min() > 0:
        return Support("positive")  # a reading with such an error could as well have been negative
    if _stops_at(y, 1.0, data):
        return Support("share", Bounds(0.0, 1.0, guessed=True))
    if _stops_at(y, 100.0, data):
        return Support("percentage", Bounds(0.0, 100.0, guessed=True))
    if data.error_bars is None and not data.censored.any() and (y == np.round(y)).all():
        return Support("count", floor)
    return Support("positive" if y.min() > 0 else "not negative", floor)


def _stops_at(y: Array, ceiling: float, data: Data) -> bool:
    return bool(y.max() == ceiling and np.sum(y == ceiling) >= 3 and not (data.censored > 0).any())
