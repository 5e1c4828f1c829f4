"""Kernels that see each numeric column through a rising map of its own, which is read off the data."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import ColumnChoice, InputColumn, as_choice
from ogive.kernels.data_scales import spread_of
from ogive.kernels.parametrised import option_text
from ogive.kernels.warped import Warped

KNOTS = 17
EVEN_SHARE = 0.35  # of a rank, which follows the column's own scale so that a gap in the data stays a gap
MOST_SKEW = 0.5
BENDS = (0.004, 30.0)  # the range of an unskewing map's unit, in sds


class Monotone(Warped):
    """`maps` has a list of numbers for each column, which is empty for one that is left as it is."""

    name: ClassVar[str]
    maps: tuple[tuple[float, ...], ...] | None

    def __init__(
        self, kernel: Kernel, *, columns: ColumnChoice = None, maps: Iterable[Iterable[float]] | None = None
    ) -> None:
        if not isinstance(kernel, Kernel) or any(one.is_learned_map for one in kernel.within(Warped)):
            raise OgiveError(f"{self.name} takes a kernel other than deep, as in {self.name}(matern)")
        self.kernel, self.columns, self.function_name = kernel, as_choice(columns), self.name
        try:
            self.maps = None if maps is None else tuple(tuple(map(float, one)) for one in maps)
            is_sound = all(np.isfinite(one).all() and self.is_sound(one) for one in self.maps or () if one)
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise OgiveError(f"the maps of {self.name} are damaged; leave them out, and they come from the data")

    @staticmethod
    @abstractmethod
    def is_sound(numbers: Sequence[float]) -> bool: ...

    @staticmethod
    @abstractmethod
    def map_of(column: InputColumn, values: Array) -> tuple[float, ...]: ...

    def suited_to(self, inputs: Sequence[InputColumn], x: Array) -> Self:
        """Maps that it has stay, so that more rows do not change the kernel."""
        is_same = not self._inputs or self._inputs == tuple(inputs)
        if self.maps is None or not is_same:
            return self._changed(maps=tuple(map(self.map_of, inputs, x.T)))
        is_misplaced = (one and column.kind == "category" for one, column in zip(self.maps, inputs, strict=False))
        if len(self.maps) != len(inputs) or any(is_misplaced):
            raise OgiveError(f"the maps of {self.name} are for other columns; leave them out")
        return self

    def feature_columns(self, width: int) -> Sequence[InputColumn]:
        both = zip(self._inputs, self.maps or (), strict=True)
        return [InputColumn(column.label) if numbers else column for column, numbers in both]

    def text(self, digits: int | None = None) -> str:
        maps = "" if self.maps is None or digits is not None else f", maps={option_text(self.maps)}"
        columns = "" if self.columns is None else f", columns={option_text(list(self.columns))}"
        return f"{self.name}({self.kernel.text(digits)}{maps}{columns})"


class Ranked(Monotone):
    """`kernel` on each numeric column's ranks, which run from 0 to 1 and go on slowly beyond the data.

    Parameters
    ----------
    kernel : Kernel
    columns : list, optional
        The inputs that it acts on. Categories pass through unchanged.
    maps : list of lists, optional
        Evenly spaced quantiles of each column. Left out, they are those of the rows that it is fitted to.

    Examples
    --------
    >>> gp = og.GP(og.Ranked(og.Matern(nu=1.5)))
    """

    name = "ranked"
    _tables: tuple[tuple[int, Array, Array], ...]  # a column, its distinct knots, and their ranks
    _ends: Array

    @staticmethod
    def is_sound(numbers: Sequence[float]) -> bool:
        return bool(numbers[0] < numbers[-1] and (np.diff(numbers) >= 0).all())

    @staticmethod
    def map_of(column: InputColumn, values: Array) -> tuple[float, ...]:
        if column.kind == "category":
            return ()
        if not np.ptp(values):
            return float(values[0] - spread_of(values)), float(values[0] + spread_of(values))
        return tuple(np.quantile(values, np.linspace(0, 1, KNOTS), method="nearest").tolist())

    def suited_to(self, inputs: Sequence[InputColumn], x: Array) -> Self:
        suited = super().suited_to(inputs, x)
        tables = tuple((j, *_ranks(one)) for j, one in enumerate(suited.maps or ()) if one)
        ends = np.transpose([(one[0], one[-1]) if one else (-np.inf, np.inf) for one in suited.maps or ()])
        return suited._changed(_tables=tables, _ends=ends)

    def _mapped(self, rows: Array) -> Array:
        mapped = rows[:, self.positions].astype(float, copy=False)
        low, high = self._ends
        beyond = np.arcsinh((mapped - np.clip(mapped, low, high)) / (high - low))
        for j, knots, ranks in self._tables:
            mapped[:, j] = np.interp(mapped[:, j], knots, ranks)
        return np.add(mapped, beyond, out=mapped)


def _ranks(quantiles: Sequence[float]) -> tuple[Array, Array]:
    knots, counts = np.unique(quantiles, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    return knots, (1 - EVEN_SHARE) * ranks + EVEN_SHARE * (knots - knots[0]) / np.ptp(knots)


class Unskewed(Monotone):
    """`kernel` with each skewed column on a smooth scale that is straight near one end and a log far from it.

    A column becomes arcsinh((x − origin) / unit), with the largest unit that leaves a skewness of 0.5 at most.

    Parameters
    ----------
    kernel : Kernel
    columns : list, optional
        The inputs that it acts on. Categories, dates and columns with little skew pass through unchanged.
    maps : list of lists, optional
        The origin and the unit of each column. Left out, they come from the rows that it is fitted to.

    Examples
    --------
    >>> gp = og.GP(og.Unskewed(og.Matern()))
    """

    name = "unskewed"

    @staticmethod
    def is_sound(numbers: Sequence[float]) -> bool:
        return len(numbers) == 2 and numbers[1] > 0

    @staticmethod
    def map_of(column: InputColumn, values: Array) -> tuple[float, ...]:
        from scipy.optimize import brentq

        if column.kind != "number" or len(np.unique(values)) < 4:
            return ()
        origin, spread = values.min() if _skewness(values) > 0 else values.max(), spread_of(values)
        distances, (least, most) = np.sort(np.abs(values - origin)) / spread, np.log(BENDS)

        def excess(log_unit: float) -> float:
            return _skewness(np.arcsinh(distances / np.exp(log_unit))) - MOST_SKEW

        if excess(most) <= 0:
            return ()
        log_unit = least if excess(least) >= 0 else brentq(excess, least, most, xtol=1e-6)
        return float(origin), float(spread * np.exp(log_unit))

    def _mapped(self, rows: Array) -> Array:
        mapped = rows[:, self.positions].astype(float, copy=False)
        if bent := [j for j, one in enumerate(self.maps or ()) if one]:
            origins, units = np.transpose([one for one in self.maps or () if one])
            mapped[:, bent] = np.arcsinh((mapped[:, bent] - origins) / units)
        return mapped


def _skewness(values: Array) -> float:
    centred = (values - values.mean()) / spread_of(values)
    return float(np.mean(centred * centred * centred))
