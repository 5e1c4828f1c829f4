"""A Gaussian vector in which each coordinate is a regression on a few earlier ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.parallel import for_each, in_parallel
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.regression import NoisyRows, span_for

BATCH_SIZE = 4_000_000  # numbers in the columns that go through a chain at once


@dataclass(frozen=True)
class Chain:
    """v = B v + sd · ξ for white noise ξ, so the precision of v is (I − B)ᵀ sd⁻² (I − B).

    Every method takes a matrix with a row for each coordinate.
    """

    order: Array  # the coordinates, each after all of its neighbours
    weights: csr_array  # B
    sd: Array

    @classmethod
    def of(cls, rows: NoisyRows, search: NeighbourSearch, count: int) -> "Chain":
        """Vecchia's approximation to the noisy rows, with `count` neighbours each."""
        return cls(search.order, *conditionals(rows, search.earlier(count), search.tour))

    @cached_property
    def log_det(self) -> float:
        return 2 * float(np.log(self.sd).sum())

    def whiten(self, v: Array) -> Array:
        white = self.weights @ v
        return np.divide(np.subtract(v, white, out=white), self.sd[:, None], out=white)

    def precision_times(self, v: Array) -> Array:
        scaled = self.whiten(v) / self.sd[:, None]
        return scaled - self.weights.T @ scaled

    def precision_diagonal(self) -> Array:
        b = self.weights
        return self.sd**-2 + csr_array((b.data**2, b.indices, b.indptr), shape=b.shape).T @ self.sd**-2

    def root_times(self, white: Array) -> Array:
        """(I − B)⁻¹ sd ξ, which undoes `whiten`."""
        v = np.multiply(white, self.sd[:, None], order="C")
        _substitute(self.order, self.weights.indptr, self.weights.indices, self.weights.data, v, False)
        return v

    def root_transposed_times(self, v: Array) -> Array:
        v = np.array(v, float, order="C")
        _substitute(self.order, self.weights.indptr, self.weights.indices, self.weights.data, v, True)
        return v * self.sd[:, None]

    def covariance_times(self, v: Array) -> Array:
        return self.root_times(self.root_transposed_times(v))

    @property
    def columns_at_once(self) -> int:
        return max(BATCH_SIZE // len(self.sd), 8)

    def sandwich(self, rows: csr_array) -> Array:
        """rows Cov(v) rowsᵀ."""

        def block(span: slice) -> Array:
            return rows @ self.covariance_times(rows[span].toarray().T)

        matrix = np.hstack(list(in_parallel(block, rows.shape[0], self.columns_at_once, "joining predictions")))
        return (matrix + matrix.T) / 2


def conditionals(rows: NoisyRows, neighbours: Array, tour: Array, first: int = 0) -> tuple[csr_array, Array]:
    """B and sd for as many rows, from `first` on, as there are lists of neighbours; `tour` visits those lists."""
    weights, variances = np.empty(neighbours.shape), np.empty(len(neighbours))

    def work(span: slice) -> None:
        own = tour[span]
        weights[own], variances[own] = rows.regress(rows.x[first + own], neighbours[own])

    for_each(work, len(tour), span_for(neighbours.shape[1]), "conditioning")
    return sparse_rows(weights, neighbours, len(rows.x)), np.sqrt(variances + rows.noise[first : first + len(tour)])


def sparse_rows(weights: Array, neighbours: Array, width: int) -> csr_array:
    """The weights as a matrix over all rows. A missing neighbour has no weight, so any column serves it."""
    count, size = neighbours.shape
    starts = size * np.arange(count + 1, dtype=np.int32 if neighbours.size < 2**31 else np.int64)
    return csr_array((weights.ravel(), np.maximum(neighbours, 0).ravel(), starts), shape=(count, width))


@compiled
def _substitute(order: Array, starts: Array, columns: Array, weights: Array, v: Array, transposed: bool) -> None:
    """Replaces v by (I − B)⁻¹v or (I − B)⁻ᵀv, which SciPy can do only after permuting and copying B."""
    for step in range(len(order)):
        row = order[len(order) - 1 - step if transposed else step]
        for entry in range(starts[row], starts[row + 1]):
            changed, source = (columns[entry], row) if transposed else (row, columns[entry])
            weight = weights[entry]
            for k in range(v.shape[1]):
                v[changed, k] += weight * v[source, k]
