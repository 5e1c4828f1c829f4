"""The pairs of rows at which a kernel is evaluated.

A kernel's formula is written once, against `Pairs`; each solver lays the pairs out as it needs them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ogive.arrays import Array

MANY_COLUMNS, MANY_ROWS = 40, 16  # from which distances are quicker by a matrix product
LEAST_LEFT = 0.01  # of a sum that cancels, so that two digits are lost at most


class Pairs(ABC):
    """Pairs (a, b) of rows with `width` columns. Whatever is computed on them is an array of `shape`."""

    width: int
    shape: tuple[int, ...]

    @abstractmethod
    def left(self, column: int) -> Array:
        """That column of each a, in an array that broadcasts to `shape`."""

    @abstractmethod
    def right(self, column: int) -> Array:
        """That column of each b, likewise."""

    @abstractmethod
    def map(self, function: Callable[[Array], Array]) -> Self:
        """The same pairs after a function from (rows, width) to (rows, any width) is applied to both sides."""

    def features(self, function: Callable[[Array], Array]) -> "Pairs":
        """`map`, by a costly method of a kernel, whose results a layout may keep for other pairs of the rows."""
        return self.map(function)

    def select(self, columns: Sequence[int]) -> Self:
        return self if list(columns) == list(range(self.width)) else self.map(lambda rows: rows[:, columns])

    def gap(self, column: int) -> Array:
        return self.left(column) - self.right(column)

    def squared_distance(self, weights: Array) -> Array:
        """Σⱼ weightⱼ (aⱼ − bⱼ)², as a new array. Subtracting comes first, so large offsets lose nothing."""
        total = None
        for column, weight in enumerate(weights):
            part = self.gap(column)
            part *= part
            part *= weight
            total = part if total is None else np.add(total, part, out=total)
        return np.zeros(self.shape) if total is None else total

    def absolute_distance(self, weights: Array) -> Array:
        """Σⱼ weightⱼ |aⱼ − bⱼ|, as a new array."""
        return sum((weight * np.abs(self.gap(j)) for j, weight in enumerate(weights)), np.zeros(self.shape))

    def mismatches(self, weights: Array) -> Array:
        """The summed weights of the columns in which a and b differ, as a new array."""
        total = np.zeros(self.shape)
        for column, weight in enumerate(weights):
            total += weight * (self.left(column) != self.right(column))
        return total


class Aligned(Pairs):
    """Row i of `a` with row i of `b`."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b = a, b
        self.width = a.shape[1]
        self.shape = (len(a),)

    def left(self, column: int) -> Array:
        return self.a[:, column]

    def right(self, column: int) -> Array:
        return self.b[:, column]

    def map(self, function: Callable[[Array], Array]) -> Self:
        return type(self)(function(self.a), function(self.b))


class AllPairs(Aligned):
    """Every row of `a` with every row of `b`."""

    def __init__(self, a: Array, b: Array) -> None:
        super().__init__(a, b)
        self.shape = (len(a), len(b))

    def left(self, column: int) -> Array:
        return self.a[:, column, None]

    def squared_distance(self, weights: Array) -> Array:
        if self.width < 3:
            return super().squared_distance(weights)
        if self.width >= MANY_COLUMNS and min(self.shape) >= MANY_ROWS:
            return self._expanded_distance(weights)
        return self._summed_distance(weights)

    def _summed_distance(self, weights: Array) -> Array:
        from scipy.spatial.distance import cdist

        return cdist(np.ascontiguousarray(self.a), np.ascontiguousarray(self.b), "sqeuclidean", w=weights)

    def _expanded_distance(self, weights: Array) -> Array:
        """a² + b² − 2ab is one matrix product. Pairs in which too much of it cancels are summed after all."""
        with np.errstate(over="ignore", invalid="ignore"):
            a, b, roots = self.a - self.a[0], self.b - self.a[0], np.sqrt(weights)
            a *= roots
            b *= roots
            sizes = np.add.outer(np.vecdot(a, a), np.vecdot(b, b))
            total = sizes - 2 * (a @ b.T)
            rows, columns = np.nonzero(~(total > LEAST_LEFT * sizes))
        if len(rows) > total.size // 8:
            return self._summed_distance(weights)
        total[rows, columns] = np.square(self.a[rows] - self.b[columns]) @ weights
        return total

    def absolute_distance(self, weights: Array) -> Array:
        from scipy.spatial.distance import cdist

        if not self.width:
            return np.zeros(self.shape)
        return cdist(np.ascontiguousarray(self.a), np.ascontiguousarray(self.b), "cityblock", w=weights)

    def mismatches(self, weights: Array) -> Array:
        if self.width < 3:
            return super().mismatches(weights)
        # One product, of an indicator for each value that a column of a holds.
        ordered = np.sort(self.a, axis=0)
        rows, columns = np.nonzero(np.diff(ordered, axis=0, prepend=np.nan) != 0)
        levels = ordered[rows, columns]
        return ((self.a[:, columns] == levels) * weights[columns]) @ (self.b.T[columns] != levels[:, None]).astype(
            float
        )


class Tiling:
    """Every row of `a` with every row of `b`, a tile at a time. Features are worked out once for all the tiles."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b = a, b
        self._features: dict[Callable[[Array], Array], tuple[Array, Array]] = {}

    def __call__(self, rows: slice, columns: slice) -> AllPairs:
        return _Tile(self.a[rows], self.b[columns], partial(self._mapped, rows, columns))

    def _mapped(self, rows: slice, columns: slice, function: Callable[[Array], Array]) -> AllPairs:
        if function not in self._features:
            a = function(self.a)
            self._features[function] = a, a if self.b is self.a else function(self.b)
        a, b = self._features[function]
        return AllPairs(a[rows], b[columns])


class _Tile(AllPairs):
    """Any other map of it is a tile of nothing."""

    def __init__(self, a: Array, b: Array, mapped: Callable[..., AllPairs] | None = None) -> None:
        super().__init__(a, b)
        self._mapped = mapped

    def features(self, function: Callable[[Array], Array]) -> Pairs:
        return self.map(function) if self._mapped is None else self._mapped(function)


def paired(waves: Pairs, weights: Array, swap: int = 0) -> Array:
    """Σⱼ weightⱼ aⱼ bₖ, where k is j, or with `swap` the other column of j's pair."""
    partners = np.arange(waves.width) ^ swap
    if isinstance(waves, AllPairs):
        return (waves.a * weights) @ waves.b[:, partners].T
    total = np.zeros(waves.shape)
    for j, k in enumerate(partners):
        total += weights[j] * waves.left(j) * waves.right(int(k))
    return total


@dataclass(frozen=True, slots=True)
class Slope:
    """The derivative of a kernel's values by the unconstrained form of a learned parameter: `scale * values`.

    With `gaps` it stands for one parameter per column, `scale[j] * values * gaps.gap(j) ** 2`,
    so that a solver can contract them all without an array for each.
    """

    values: Array
    scale: float | Array = 1.0
    gaps: Pairs | None = None

    @property
    def count(self) -> int:
        return 1 if self.gaps is None else self.gaps.width

    def times(self, factor: Array) -> "Slope":
        return Slope(self.values * factor, self.scale, self.gaps)

    def arrays(self) -> list[Array]:
        """The derivatives written out, one array per parameter."""
        if self.gaps is None:
            return [self.scale * self.values]
        return [scale * self.values * self.gaps.gap(j) ** 2 for j, scale in enumerate(np.asarray(self.scale))]


@dataclass(frozen=True, slots=True)
class ColumnSlope(Slope):
    """One parameter per column, `scale[j] * (values * gap² + absolute * |gap|)`.

    In the columns that hold `labels`, the gap is `apart` wherever they differ.
    """

    labels: tuple[int, ...] = field(kw_only=True)
    apart: float = field(default=1.0, kw_only=True)
    absolute: Array | None = field(default=None, kw_only=True)

    def times(self, factor: Array) -> "ColumnSlope":
        absolute = None if self.absolute is None else self.absolute * factor
        return replace(self, values=self.values * factor, absolute=absolute)

    def arrays(self) -> list[Array]:
        assert self.gaps is not None
        found = []
        for j, scale in enumerate(np.asarray(self.scale)):
            gap = self.apart * (self.gaps.gap(j) != 0) if j in self.labels else np.abs(self.gaps.gap(j))
            found.append(scale * gap * (self.values * gap + (0.0 if self.absolute is None else self.absolute)))
        return found


@dataclass(frozen=True, slots=True)
class FeatureSlope(Slope):
    """Stands for all the weights of a network, through the few features that they move.

    `values` stacks ∂k/∂feature at a, then at b unless that is just its negative. `jacobian` gives
    ∂features/∂weights at the rows b of a `AllPairs`, as (features, rows, weights).
    """

    jacobian: Callable[[], Array] = field(kw_only=True)

    @property
    def count(self) -> int:
        return self.jacobian().shape[2]

    def times(self, factor: Array) -> "FeatureSlope":
        return replace(self, values=self.values * factor)
