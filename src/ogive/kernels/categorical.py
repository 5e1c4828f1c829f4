"""A kernel for labels, which have no order and no distance."""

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
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, Guess, ParameterLike, Role


class Categorical(Elementary):
    """A kernel on labels: sd², times `correlation` for each column in which two rows differ.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    correlation : float, Learn or list, optional
        Between different levels, from 0 to 1. At 0 they are independent, which gives each a random effect.
    columns : str, int or list, optional
        By default, the columns of categories.

    Examples
    --------
    >>> random_intercept = og.Categorical(correlation=0, columns="patient")
    >>> og.Categorical(sd=1, correlation=0.3, columns=0)([0], [0, 1])
    array([[1. , 0.3]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "correlation": Role("fraction", per_column=True)}
    takes_categories = True
    stationary = True
    smoothness = math.inf

    def __init__(
        self, sd: ParameterLike = None, correlation: ParameterLike = None, *, columns: ColumnChoice = None
    ) -> None:
        super().__init__(sd, correlation=correlation, columns=columns)

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        categories = [j for j, column in enumerate(columns) if column.kind == "category" or column.levels]
        return categories or list(range(len(columns)))

    def unit(self, pairs: Pairs) -> Array:
        if pairs.width == 1 and self.correlation == 0:  # independent groups
            return (pairs.left(0) == pairs.right(0)).astype(float)
        unit = np.ones(pairs.shape)
        for j, correlation in enumerate(self.each("correlation", pairs.width)):
            unit *= np.where(pairs.left(j) == pairs.right(j), 1.0, correlation)
        return unit

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        if not any(self.is_learned("correlation")):
            return self.unit(pairs), []
        unit, correlations = self.unit(pairs), enumerate(self.each("correlation", pairs.width))
        parts = [(1 - rho) * unit * (pairs.left(j) != pairs.right(j)) for j, rho in correlations]
        return unit, self.gather("correlation", parts)

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        return spectra.groups(self.each("correlation", len(self.positions)), count, rng)

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        return np.zeros((pairs.width, *pairs.shape))

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        if name == "correlation":
            return Guess(0.5, 3.0, (1e-6, 1 - 1e-9), (0.5,))
        return super().guess(name, columns, scales)
