"""The pairs within each of a batch of neighbourhoods, laid out for the compiled loops."""

from collections.abc import Callable
from functools import cache
from typing import ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.gaussian.marginals import read_only
from ogive.kernels.pairs import Pairs
from ogive.solvers.vecchia import batched_cholesky, lapack_cholesky

BATCH_PAIRS = 80_000  # fewer, and threads wait for the GIL; more, and the arrays leave the cache


class Neighbourhoods(Pairs):
    """Packed lower triangles side by side, of shape (pairs, lanes), from points (columns, size, lanes)."""

    member_axis: ClassVar[int] = 0

    def __init__(self, points: Array) -> None:
        self.points, self.width = np.ascontiguousarray(points), len(points)
        self._later, self._earlier = _triangle(points.shape[1 + self.member_axis])
        shape = list(points.shape[1:])
        shape[self.member_axis] = len(self._later)
        self.shape = tuple(shape)

    @classmethod
    def of(cls, x: Array, members: Array) -> Self:
        """`members` holds rows of `x`, with each neighbourhood along `member_axis`."""
        return cls(gathered(x, members))

    @staticmethod
    def batch(size: int) -> int:
        """How many neighbourhoods of this size to take at once."""
        return 16 * min(max(BATCH_PAIRS // (8 * size * (size + 1)), 1), 16)

    def left(self, column: int) -> Array:
        return self.points[column].take(self._later, axis=self.member_axis)

    def right(self, column: int) -> Array:
        return self.points[column].take(self._earlier, axis=self.member_axis)

    def map(self, function: Callable[[Array], Array]) -> Self:
        _, height, length = self.points.shape
        mapped = function(self.points.reshape(self.width, height * length).T)
        return type(self)(mapped.T.reshape(mapped.shape[1], height, length))

    def squared_distance(self, weights: Array) -> Array:
        return batched_cholesky.squared_distances(self.points, np.array(weights, float))


class LargeNeighbourhoods(Neighbourhoods):
    """Packed lower triangles one after another, of shape (count, pairs), from points (columns, count, size)."""

    member_axis = 1

    @staticmethod
    def batch(size: int) -> int:
        return max(2 * BATCH_PAIRS // (size * (size + 1)), 1)

    def squared_distance(self, weights: Array) -> Array:
        return lapack_cholesky.squared_distances(self.points, np.array(weights, float))


def gathered(x: Array, members: Array) -> Array:
    """x[members], with the columns first."""
    return _gathered(read_only(x), members)  # a model's data is read-only, and Numba would compile each kind apart


@compiled
def _gathered(x: Array, members: Array) -> Array:
    result = np.empty((x.shape[1], *members.shape))
    for i in range(members.shape[0]):
        for j in range(members.shape[1]):
            for column in range(x.shape[1]):
                result[column, i, j] = x[members[i, j], column]
    return result


@cache
def _triangle(size: int) -> tuple[Array, Array]:
    later, earlier = np.tril_indices(size)
    return later, earlier
