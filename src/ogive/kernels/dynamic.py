"""Kernels of processes that noise drives along one column: a damped oscillator and a random walk."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice, InputColumn
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import ConstantBasis, Decay, Form, LogTime, Power, Spring
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, LENGTH, Guess, ParameterLike, Quantity, Role, as_number


class Dynamic(Elementary):
    """Among several columns it takes the one that holds times, unless told otherwise."""

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        return [j for j, column in enumerate(columns) if column.is_time] or super().default_positions(columns)

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        if len(bound.positions) != 1:
            raise OgiveError(
                f"{self.name} acts on one column, but was given "
                f"{', '.join(column.label for column in bound._inputs)}; choose one with columns="
            )
        return bound


class Oscillator(Dynamic):
    """A damped spring that white noise shakes, for a loose (quasi-periodic) cycle.

    f″ + (ω / quality) f′ + ω² f = noise, with ω = 2π / period (Foreman-Mackey et al. 2017, eq. 23).

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    period : float, duration or Learn, optional
        The undamped one.
    quality : float or Learn, optional
        It keeps its phase for about quality / π cycles. At 1/2 it is a Matérn-3/2, and below that overdamped.
    columns : str or int, optional
        The one input that it acts on. Among several, by default the one that holds times.

    Examples
    --------
    >>> og.Oscillator(sd=1, period=2, quality=10)([0], [0, 1, 2]).round(2)
    array([[ 1.  , -0.85,  0.73]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "period": LENGTH, "quality": Role(typical=2.0)}
    stationary = True
    smoothness = 1

    def __init__(
        self,
        sd: ParameterLike = None,
        period: ParameterLike = None,
        quality: ParameterLike = None,
        *,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, period=period, quality=quality, columns=columns)

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        return spectra.spring(self.period, self.quality, count, rng)

    def _spring(self) -> Spring:
        return Spring(2 * math.pi / self.period, self.quality)

    def state_space(self) -> Form:
        return Form(ConstantBasis(self.sd), self._spring())

    def unit(self, pairs: Pairs) -> Array:
        spring = self._spring()
        cosine, sine = spring.waves(spring.speed * np.abs(pairs.gap(0)))
        return cosine + spring.damping * sine

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        spring = self._spring()
        ticks = spring.speed * np.abs(pairs.gap(0))
        cosine, sine = spring.waves(ticks)
        slopes = [Slope(ticks * sine)] if self.is_learned("period")[0] else []
        if self.is_learned("quality")[0]:
            slopes.append(Slope(spring.by_damping(ticks, cosine, sine), -spring.damping))
        return cosine + spring.damping * sine, slopes

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        spring, gap = self._spring(), pairs.gap(0)
        return [-spring.speed * np.sign(gap) * spring.waves(spring.speed * np.abs(gap))[1]]

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        if name == "quality":
            return Guess.around(self.roles[name].typical, 2.5, 1e4)
        guess = super().guess(name, columns, scales)
        return replace(guess, stride=1.0) if name == "period" else guess  # damping makes its peak a broad one


class Wiener(Dynamic):
    """A random walk (Brownian motion), sd² · min(a − start, b − start), or its integral.

    Parameters
    ----------
    sd : float or Learn, optional
        How far the walk strays in one unit of the column, or in a day for dates.
    integrated : bool, default False
        Makes the slope a random walk, which gives a cubic smoothing spline.
    start : float or date, optional
        Where it is zero, and from where a second walk runs backwards. By default one span of the data before the
        data.
    columns : str or int, optional
        The one input that it acts on. Among several, by default the one that holds times.

    Examples
    --------
    >>> og.Wiener(sd=1, start=0)([1, 2])
    array([[1., 1.],
           [1., 2.]])
    """

    def __init__(
        self,
        sd: ParameterLike = None,
        *,
        integrated: bool = False,
        start: Quantity | None = None,
        columns: ColumnChoice = None,
    ) -> None:
        if not isinstance(integrated, bool | np.bool_):
            raise OgiveError(f"integrated must be true or false, got {integrated!r}")
        super().__init__(sd, columns=columns)
        self.integrated = bool(integrated)
        self.start: Any = None if start is None else float(as_number("start", start))

    @property
    def smoothness(self) -> float:
        return int(self.integrated)

    def options(self) -> dict[str, Any]:
        written = {"integrated": self.integrated or None, "start": self.start}
        return {name: value for name, value in written.items() if value is not None} | super().options()

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        if self.start is not None:
            return bound
        times = x[:, bound.positions[0]]
        return bound._changed(start=float(times.min() - (np.ptp(times) or spread_of(times))))

    def state_space(self) -> Form:
        """Divided by its own sd, either process is stationary in the logarithm of time."""
        if not self.integrated:
            return Form(Power(self.sd, self.start, 0.5), LogTime(Decay(1, 0.5), self.start))
        spring = Spring(math.sqrt(3) / 2, math.sqrt(3) / 4)  # its two rates of decay are 1/2 and 3/2
        return Form(Power(self.sd / math.sqrt(3), self.start, 1.5), LogTime(spring, self.start))

    def _shared(self, pairs: Pairs) -> Array:
        """For how long the walks to a and to b are the same walk."""
        a, b = pairs.left(0) - self.start, pairs.right(0) - self.start
        return np.maximum(np.maximum(np.minimum(a, b), -np.maximum(a, b)), 0.0)

    def unit(self, pairs: Pairs) -> Array:
        shared = self._shared(pairs)
        return shared * shared * (shared / 3 + np.abs(pairs.gap(0)) / 2) if self.integrated else shared

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        shared, side = self._shared(pairs), np.sign(pairs.right(0) - self.start)
        lead = -side * pairs.gap(0)  # how much further b is from the start than a
        if self.integrated:
            return [side * shared * (shared / 2 + np.maximum(lead, 0.0))]
        return [side * (shared > 0) * (1 + np.sign(lead)) / 2]

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        power = 1.5 if self.integrated else 0.5
        typical = scales.amplitude / scales.spread(0) ** power
        # The walk may cover the target's range over the whole span, or between neighbouring rows.
        reach = len(scales.x) ** power
        return Guess.around(typical, 3.0 + math.log(reach) / 2, 1e6 * reach, typical, typical * math.sqrt(reach))
