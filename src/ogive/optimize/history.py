"""The finished trials of a search, one by one and as arrays. There, values are signed so that lower is better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.optimize.constraints import Measured
from ogive.optimize.objectives import Objective
from ogive.optimize.space import Params
from ogive.optimize.warp import wild

Readings: TypeAlias = tuple[Array, Array, Array | None]  # settings, values and error bars

NUDGE = 1e-6  # of a range: settings this close count as replicates


@dataclass(frozen=True)
class Trial:
    """With several objectives, `value` and `sd` are dicts by their names."""

    params: Params
    value: Any  # NaN if it failed
    sd: Any = 0.0
    measured: dict[str, float] = field(default_factory=dict)
    error: str | None = None

    @property
    def values(self) -> list[float]:
        return list(self.value.values()) if isinstance(self.value, dict) else [self.value]

    @property
    def sds(self) -> list[float]:
        return list(self.sd.values()) if isinstance(self.sd, dict) else [self.sd]

    @property
    def failed(self) -> bool:
        return any(map(math.isnan, self.values))


@dataclass(frozen=True, eq=False)
class History:
    x: Array
    y: Array  # a column for each objective, NaN where a trial failed
    y_sd: Array  # zero where none was given
    measured: Array  # a column for each limit, NaN where it was not measured
    objectives: Sequence[Objective]
    limits: Sequence[Measured]
    pending_x: Array
    pending_y: Array  # NaN but for the values that came in early

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def losses(self) -> Array:
        return np.column_stack([one.loss(y) for one, y in zip(self.objectives, self.y.T, strict=True)])

    @cached_property
    def usable(self) -> Array:
        """Which trials gave values to model. The others count as failed."""
        finite: Array = np.asarray(np.isfinite(self.y).all(axis=1))
        valued = finite.copy()
        for objective, losses in zip(self.objectives, self.losses.T, strict=True):
            valued &= objective.goal == "learn" or ~wild(losses)
        # No model of a limit can learn from a reading that is infinitely far outside, but that of failures can.
        modelled = valued.copy()
        for limit, values in zip(self.limits, self.measured.T, strict=True):
            modelled &= ~(np.isinf(values) & ((values < limit.low) | (values > limit.high)))
        return next((rows for rows in (modelled, valued) if rows.any()), finite)

    @cached_property
    def feasible(self) -> Array:
        """Which usable trials were measured to be within every limit."""
        inside = self.usable.copy()
        for limit, values in zip(self.limits, self.measured.T, strict=True):
            inside &= (values >= limit.low) & (values <= limit.high)
        return inside

    def readings(self, objective: int) -> Readings:
        """What the model of one objective learns from."""
        rows, early = self.usable, np.isfinite(self.pending_y[:, objective])
        x, y = np.vstack([self.x[rows], self.pending_x[early]]), self.y[rows, objective]
        y_sd = np.pad(self.y_sd[rows, objective], (0, early.sum())) if self.y_sd[:, objective].any() else None
        return x, np.concatenate([y, self.pending_y[early, objective]]), y_sd

    def measurements(self, limit: int) -> Readings:
        known = np.isfinite(self.measured[:, limit])
        return self.x[known], self.measured[known, limit], None

    @cached_property
    def noisy(self) -> list[bool | None]:
        """For each objective, whether replicates differ, or None if there are none."""
        x, y = self.x[self.usable], self.y[self.usable]
        return [bool(sds.any()) or replicates_differ(x, one) for one, sds in zip(y.T, self.y_sd.T, strict=True)]


def replicates_differ(x: Array, y: Array) -> bool | None:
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
