"""Series laid out for linear algebra: those with the same times share a covariance, and equal sizes a call."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import Aligned

CELLS = 2**16  # of the covariances in one batch, which then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Curve:
    """One series, in order of time."""

    times: Array
    values: Array
    counts: Array  # how many readings each value is the average of


@dataclass(frozen=True, eq=False)
class Batch:
    """Schedules (sets of times) of one length, each followed by the same number of series."""

    times: Array  # (schedules, points)
    counts: Array  # (schedules, points)
    members: Array  # (schedules, series): positions among all the series
    values: Array  # (schedules, series, points)

    def pairs(self) -> Aligned:
        """Every pair of times within each schedule, as one list."""
        points = self.times.shape[1]
        return Aligned(np.repeat(self.times, points)[:, None], np.tile(self.times, points).reshape(-1, 1))

    def squares(self, flat: Array) -> Array:
        """What was computed on `pairs()`, as a matrix for each schedule."""
        return flat.reshape(*self.times.shape, -1)


def batches_of(curves: Sequence[Curve], chosen: Sequence[int] | Array) -> Iterator[Batch]:
    schedules, shapes = defaultdict(list), defaultdict(list)
    for i in chosen:
        schedules[curves[i].times.tobytes(), curves[i].counts.tobytes()].append(i)
    for members in schedules.values():
        shapes[len(curves[members[0]].times), len(members)].append(members)
    for (points, _), alike in shapes.items():
        step = max(1, CELLS // max(points, 16) ** 2)
        for start in range(0, len(alike), step):
            some = alike[start : start + step]
            yield Batch(
                np.array([curves[members[0]].times for members in some]),
                np.array([curves[members[0]].counts for members in some]),
                np.array(some),
                np.array([[curves[i].values for i in members] for members in some]),
            )
