"""Kernels with finitely many basis functions: a level and a plane."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice, InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import ConstantBasis, Form, LinearBasis
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, Guess, ParameterLike, Role, setting_text


class Constant(Elementary):
    """An unknown level that all rows share: sd².

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    columns : str, int or list, optional
        It is the same on any.

    Examples
    --------
    >>> og.Constant(sd=2)([0], [0, 5])
    array([[4., 4.]])
    """

    stationary = True
    smoothness = math.inf

    def __init__(self, sd: ParameterLike = None, *, columns: ColumnChoice = None) -> None:
        super().__init__(sd, columns=columns)

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        return []

    def unit(self, pairs: Pairs) -> Array:
        return np.ones(pairs.shape)

    def state_space(self) -> Form:
        return Form(ConstantBasis(self.sd))

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        return spectra.Spectrum(np.zeros((1, len(self.positions))), np.ones(1), is_exact=True)

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        return np.zeros((pairs.width, *pairs.shape))


class Scale(Constant):
    """The number in `2 * kernel`."""

    def __init__(self, factor: float) -> None:
        super().__init__(math.sqrt(factor))
        self.factor = factor

    def text(self, digits: int | None = None) -> str:
        if self.settings["sd"] == (math.sqrt(self.factor),):
            return setting_text(self.factor, digits)
        return Constant(*self.settings["sd"] or ()).text(digits)


class Linear(Elementary):
    """A line or a plane, as in Bayesian linear regression: offset_sd² + Σ sd² (a − center)(b − center).

    Parameters
    ----------
    sd : float, Learn or list, optional
        Of the slope along each column; on dates, per day.
    offset_sd : float or Learn, optional
        Of the value at `center`.
    center : float, date, Learn or list, optional
        Where the slopes add nothing.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.

    Examples
    --------
    >>> og.Linear(sd=1, offset_sd=0, center=0)([1, 2])
    array([[1., 2.],
           [2., 4.]])
    """

    roles: ClassVar[dict[str, Role]] = {
        "sd": Role("non-negative", per_column=True),
        "offset_sd": AMPLITUDE,
        "center": Role("real", per_column=True),
    }
    amplitude = "offset_sd"
    smoothness = math.inf

    def __init__(
        self,
        sd: ParameterLike = None,
        offset_sd: ParameterLike = None,
        center: ParameterLike = None,
        *,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, offset_sd=offset_sd, center=center, columns=columns)

    def state_space(self) -> Form:
        return Form(LinearBasis(self.sd, self.offset_sd, self.center))

    def _scaled(self, pairs: Pairs) -> Pairs:
        center, sd = self.each("center", pairs.width), self.each("sd", pairs.width)
        return pairs.map(lambda rows: (rows - center) * sd)

    def unit(self, pairs: Pairs) -> Array:
        """With an sd for each column there is no common factor to leave out, so this is the whole kernel."""
        scaled = self._scaled(pairs)
        total = np.full(pairs.shape, self.offset_sd**2)
        for j in range(pairs.width):
            total += scaled.left(j) * scaled.right(j)
        return total

    def values(self, pairs: Pairs) -> Array:
        return self.unit(pairs.select(self.positions))

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        own = pairs.select(self.positions)
        scaled, sds = self._scaled(own), list(enumerate(self.each("sd", own.width)))
        slopes = []
        if any(self.is_learned("sd")):
            slopes += self.gather("sd", [2 * scaled.left(j) * scaled.right(j) for j, _ in sds])
        if self.is_learned("offset_sd")[0]:
            slopes.append(Slope(np.ones(pairs.shape), 2 * self.offset_sd**2))
        if any(self.is_learned("center")):
            slopes += self.gather("center", [-sd * (scaled.left(j) + scaled.right(j)) for j, sd in sds])
        return self.unit(own), slopes

    def input_gradient(self, pairs: Pairs) -> Array:
        scaled = self._scaled(pairs.select(self.positions))
        gradient = np.zeros((pairs.width, *pairs.shape))
        for j, sd in enumerate(self.each("sd", scaled.width)):
            gradient[self.positions[j]] = sd * scaled.right(j)
        return gradient

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        if name == "offset_sd":
            return super().guess(name, columns, scales)
        spread = math.sqrt(np.mean([scales.spread(j) ** 2 for j in columns]))
        if name == "sd":
            return Guess.around(scales.amplitude / spread / math.sqrt(len(self.positions)), 3.0, 1e6)
        middle = float(np.mean(scales.x[:, columns]))
        return Guess(middle, 3 * spread, (middle - 1e3 * spread, middle + 1e3 * spread), (middle,), spread)
