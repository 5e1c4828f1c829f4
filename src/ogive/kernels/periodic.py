"""Kernels that repeat. Both sum over columns, since the sine of a distance is no covariance."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import ClassVar, TypeVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import FORGOTTEN, Form, Harmonics, Wave
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, LENGTH, POSITIVE, ParameterLike, Role

Layout = TypeVar("Layout", bound=Pairs)


class Repeating(Elementary):
    stationary = True
    smoothness = math.inf

    def rates(self, pairs: Pairs) -> Array:
        return 2 * np.pi / self.each("period", pairs.width)

    def phases(self, pairs: Pairs) -> list[Array]:
        """2π · gap / period, for each column."""
        return [rate * pairs.gap(j) for j, rate in enumerate(self.rates(pairs))]

    def circles(self, pairs: Layout) -> Layout:
        """Each column as the cosine and sine of its phase: two calls a row, where gaps would cost one a pair."""
        periods = self.each("period", pairs.width)

        def wrap(rows: Array) -> Array:
            phase = 2 * np.pi / periods * np.fmod(rows, periods)  # fmod is exact, so large inputs lose nothing
            return np.hstack([np.cos(phase), np.sin(phase)])

        return pairs.map(wrap)


def _sine_of_gap(circles: Pairs, cosine: int, sine: int) -> Array:
    return circles.left(sine) * circles.right(cosine) - circles.left(cosine) * circles.right(sine)


class Periodic(Repeating):
    """A cycle of any shape that repeats exactly: sd² · exp(−2 Σ sin²(π gap / period) / length²).

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    length : float or Learn, optional
        Unit-free. A short one means a spiky cycle.
    period : float, duration or Learn, optional
        In the column's units, such as "1y" on dates.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.

    Examples
    --------
    >>> drifting_year = og.Periodic(period="1y") * og.RBF()
    >>> og.Periodic(sd=1, length=1, period=2)([0], [1, 2]).round(2)
    array([[0.14, 1.  ]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "length": POSITIVE, "period": LENGTH}

    def __init__(
        self,
        sd: ParameterLike = None,
        length: ParameterLike = None,
        period: ParameterLike = None,
        *,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, length=length, period=period, columns=columns)

    def state_space(self) -> Form:
        return Form(Harmonics(self.sd, self.period, self.length))

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        return spectra.harmonics(self.each("period", len(self.positions)), self.length, count, rng)

    def _exponent(self, circles: Pairs) -> Array:
        # The chord between two points on the unit circle is 2 sin(π gap / period).
        exponent = circles.squared_distance(np.full(circles.width, 0.5 / self.length**2))
        return np.negative(np.minimum(exponent, FORGOTTEN, out=exponent), out=exponent)

    def _pulls(self, circles: Pairs, unit: Array) -> list[Array]:
        """−∂unit/∂phase for each column."""
        width = circles.width // 2
        return [unit * _sine_of_gap(circles, j, width + j) / self.length**2 for j in range(width)]

    def unit(self, pairs: Pairs) -> Array:
        return np.exp(self._exponent(self.circles(pairs)))

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        circles = self.circles(pairs)
        exponent = self._exponent(circles)
        unit = np.exp(exponent)
        slopes = [Slope(unit * exponent, -2.0)] if self.is_learned("length")[0] else []
        if any(self.is_learned("period")):
            parts = zip(self._pulls(circles, unit), self.phases(pairs), strict=True)
            slopes += self.gather("period", [pull * phase for pull, phase in parts])
        return unit, slopes

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        pulls = self._pulls(self.circles(pairs), self.unit(pairs))
        return [-rate * pull for rate, pull in zip(self.rates(pairs), pulls, strict=True)]


class Cosine(Repeating):
    """A pure wave, sd² · cos(2π Σ gap / period). Times an RBF, it is one term of a spectral mixture.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    period : float, duration or Learn, optional
        In the column's units, such as "1y" on dates.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.

    Examples
    --------
    >>> og.Cosine(sd=1, period=2)([0], [1, 2]).round(2)
    array([[-1.,  1.]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "period": LENGTH}

    def __init__(
        self, sd: ParameterLike = None, period: ParameterLike = None, *, columns: ColumnChoice = None
    ) -> None:
        super().__init__(sd, period=period, columns=columns)

    def state_space(self) -> Form:
        return Form(Wave(self.sd, self.period))

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        return spectra.lines(1 / self.each("period", len(self.positions))[None], np.ones(1))

    def wave(self, pairs: Layout) -> Layout:
        """The cosine and sine of each row's total phase."""

        def add_phases(circles: Array) -> Array:
            turn = np.prod(circles[:, : pairs.width] + 1j * circles[:, pairs.width :], axis=1)
            return np.column_stack([turn.real, turn.imag])

        return self.circles(pairs).map(add_phases)

    def unit(self, pairs: Pairs) -> Array:
        return 1 - self.wave(pairs).squared_distance(np.array([0.5, 0.5]))

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        if not any(self.is_learned("period")):
            return self.unit(pairs), []
        sine = _sine_of_gap(self.wave(pairs), 0, 1)
        return self.unit(pairs), self.gather("period", [sine * phase for phase in self.phases(pairs)])

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        sine = _sine_of_gap(self.wave(pairs), 0, 1)
        return [-rate * sine for rate in self.rates(pairs)]
