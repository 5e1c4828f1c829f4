"""A season: a repeating pattern that averages zero."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice
from ogive.kernels.dynamic import Dynamic
from ogive.kernels.markov import Form, Wave
from ogive.kernels.pairs import Pairs, Slope, paired
from ogive.kernels.parameters import AMPLITUDE, LENGTH, ParameterLike, Role, whole_number
from ogive.zones import as_zone, on_the_clock

MOST_HARMONICS = 200


@dataclass(frozen=True)
class Overtones(Wave):
    decay: float
    harmonics: int
    zone: str | None = None
    parameters = ("sd", "decay", "period")

    @cached_property
    def _logs(self) -> Array:
        return np.log(np.arange(1, self.harmonics + 1))

    @cached_property
    def shares(self) -> Array:
        """Of the variance, for each harmonic."""
        weights = np.exp(-np.minimum(self.decay * self._logs, 100.0))
        return weights / weights.sum()

    @cached_property
    def amplitudes(self) -> Array:
        return self.sd * np.sqrt(self.shares).repeat(2)

    @property
    def tilts(self) -> Array:
        """∂log(share)/∂log(decay), for each cosine and sine."""
        return self.decay * (self.shares @ self._logs - self._logs).repeat(2)

    def values(self, times: Array) -> Array:
        return super().values(on_the_clock(times, self.zone))

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        if name == "decay":
            return values * self.tilts[:, None] / 2
        return super().slope(name, on_the_clock(times, self.zone) if name == "period" else times, values, origin)


class Seasonal(Dynamic):
    """A season as a Fourier series: sd² · Σ wⱼ cos(2π j gap / period), with wⱼ ∝ j^−decay and Σ wⱼ = 1.

    Unlike `Periodic` it holds no constant, so it cannot take over a level or a trend.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    decay : float or Learn, optional
        A small one means a jagged pattern.
    period : float, duration or Learn, optional
        In the column's units, such as "1y" on dates.
    harmonics : int, default 6
        The number of waves. Half as many as there are rows in a cycle can make any pattern.
    zone : str or tzinfo, optional
        It then follows the clock there, through daylight saving.
    columns : str or int, optional
        The one input that it acts on. Among several, by default the one that holds times.

    Examples
    --------
    >>> weekdays = og.Seasonal(period="7d", harmonics=3)
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "decay": Role(typical=2.0), "period": LENGTH}
    smoothness = math.inf

    def __init__(
        self,
        sd: ParameterLike = None,
        decay: ParameterLike = None,
        period: ParameterLike = None,
        *,
        harmonics: int = 6,
        zone: str | tzinfo | None = None,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, decay=decay, period=period, columns=columns)
        self.harmonics: int = whole_number("harmonics", harmonics, 1, MOST_HARMONICS)
        self.zone = as_zone(zone)

    @property
    def stationary(self) -> bool:
        return self.zone is None

    def options(self) -> dict[str, Any]:
        return {"harmonics": self.harmonics} | ({"zone": self.zone} if self.zone else {}) | super().options()

    def state_space(self) -> Form:
        return Form(Overtones(self.sd, self.period, self.decay, self.harmonics, self.zone))

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        shares = Overtones(1.0, self.period, self.decay, self.harmonics).shares
        return spectra.lines(np.arange(1, self.harmonics + 1)[:, None] / self.period, shares)

    def without_zone(self) -> Self:
        return self._changed(zone=None)

    def clock(self, own: Array) -> Array:
        return on_the_clock(own[:, 0], self.zone)[:, None]

    def _waves(self, pairs: Pairs) -> tuple[Overtones, Pairs]:
        basis = Overtones(1.0, self.period, self.decay, self.harmonics, self.zone)
        return basis, pairs.map(lambda rows: basis.values(rows[:, 0]).T)

    def unit(self, pairs: Pairs) -> Array:
        return paired(self._waves(pairs)[1], np.ones(2 * self.harmonics))

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        basis, waves = self._waves(pairs)
        slopes = [Slope(paired(waves, basis.tilts))] if self.is_learned("decay")[0] else []
        if self.is_learned("period")[0]:
            slopes.append(Slope(self._rate(waves) * pairs.map(self.clock).gap(0), -1.0))
        return paired(waves, np.ones(waves.width)), slopes

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        return [self._rate(self._waves(pairs)[1])]

    def _rate(self, waves: Pairs) -> Array:
        """∂unit/∂a, which pairs each cosine with its sine."""
        frequencies = 2 * np.pi / self.period * np.arange(1, self.harmonics + 1)
        return paired(waves, np.outer(frequencies, [1, -1]).ravel(), swap=1)
