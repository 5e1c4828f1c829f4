"""The finished trials of a search, one by one and as arrays. There, values are signed so that lower is better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.optimize.constraints import Measured
from ogive.optimize.space import Params
from ogive.optimize.warp import wild

NUDGE = 1e-6  # of a range: settings this close count as replicates


@dataclass(frozen=True)
class Trial:
    params: Params
    value: float  # NaN if it failed
    sd: float = 0.0
    measured: dict[str, float] = field(default_factory=dict)
    error: str | None = None

    @property
    def failed(self) -> bool:
        return math.isnan(self.value)


@dataclass(frozen=True, eq=False)
class History:
    x: Array
    y: Array  # NaN where a trial failed
    y_sd: Array  # zero where none was given
    measured: Array  # a column for each limit, NaN where it was not measured
    limits: Sequence[Measured]

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def usable(self) -> Array:
        """Which trials gave a value to model. The others count as failed."""
        valued = np.isfinite(self.y) & ~wild(self.y)
        # No model of a limit can learn from a reading that is infinitely far outside, but that of failures can.
        modelled = valued.copy()
        for limit, values in zip(self.limits, self.measured.T, strict=True):
            modelled &= ~(np.isinf(values) & ((values < limit.low) | (values > limit.high)))
        return modelled if modelled.any() else valued

    @cached_property
    def feasible(self) -> Array:
        """Which usable trials were measured to be within every limit."""
        inside = self.usable.copy()
        for limit, values in zip(self.limits, self.measured.T, strict=True):
            inside &= (values >= limit.low) & (values <= limit.high)
        return inside

    @cached_property
    def noisy(self) -> bool | None:
        """Whether replicates differ, or None if there are none."""
        x, y = self.x[self.usable], self.y[self.usable]
        if self.y_sd.any():
            return True
        # Sorting along an oblique direction puts replicates side by side.
        order = np.argsort(x @ np.sqrt(np.arange(2.0, x.shape[1] + 2) + np.pi))
        apart, differences = np.abs(np.diff(x[order], axis=0)).max(axis=1), np.abs(np.diff(y[order]))
        twins = apart < 1.5 * NUDGE
        if not twins.any():
            return None
        # Over so short a way, a function without noise changes by far less than a thousandth of its spread.
        early = np.sort(y[:20])
        allowed = 1e-3 * (early[len(early) // 2] - y.min()) * apart / NUDGE + 1e-12 * np.abs(y[order][1:])
        return bool((differences > allowed)[twins].any())
