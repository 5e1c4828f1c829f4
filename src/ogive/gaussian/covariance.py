"""Covariances that compute only what they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from ogive.arrays import Array
from ogive.gaussian.factor import (
    DiagonalFactor,
    RootFactor,
    factor_matrix,
    factor_root,
    require_matrices,
    rounding,
    row_variances,
)


class Covariance(ABC):
    """A subclass gives `diagonal` and `dense`, and overrides whatever it can do without the whole matrix."""

    @abstractmethod
    def diagonal(self) -> Array:
        """The n variances."""

    @abstractmethod
    def dense(self) -> Array:
        """The symmetric (n, n) matrix."""

    def rounding_scale(self) -> Array:
        """The n variances that rounding errors are relative to: for a posterior, those of the prior."""
        return np.maximum(self.diagonal(), 0)

    def mapped(self, matrix: Array) -> "Covariance":
        """A C Aᵀ, for a (k, n) matrix A."""
        return self.written_out.mapped(matrix)

    def times(self, weights: Array) -> Array:
        """C w, for n weights: each coordinate's covariance with their weighted sum."""
        return self.written_out.dense() @ weights

    def subset(self, index: Array) -> "Covariance":
        """The rows and columns at these non-negative integers, which may repeat."""
        return self.written_out.subset(index)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """(count, n) draws with mean zero."""
        return rng.standard_normal((count, self.factorization.rank)) @ self.factorization.root.T

    def rescaled(self, multipliers: Array) -> "Covariance":
        """The covariance after each coordinate is multiplied by its own number."""
        return ScaledCovariance(self, multipliers)

    @cached_property
    def written_out(self) -> "DenseCovariance":
        scale = self.rounding_scale()
        require_matrices(len(scale), 2)
        return DenseCovariance(self.dense(), scale)

    @cached_property
    def factorization(self) -> RootFactor:
        return factor_matrix(self.written_out.dense(), self.written_out.rounding_scale())


class DenseCovariance(Covariance):
    """A matrix taken on trust. It may be indefinite by rounding errors relative to the variances `scale`."""

    def __init__(self, matrix: Array, scale: Array | None = None) -> None:
        variances = np.maximum(matrix.diagonal(), 0)
        if np.any(matrix.diagonal() < 0):
            matrix = matrix.copy()
            np.fill_diagonal(matrix, variances)
        self._matrix = matrix
        self._scale = variances if scale is None else np.maximum(scale, variances)

    def diagonal(self) -> Array:
        return self._matrix.diagonal().copy()

    def dense(self) -> Array:
        return self._matrix

    def rounding_scale(self) -> Array:
        return self._scale

    def mapped(self, matrix: Array) -> Covariance:
        if len(matrix) > len(self._matrix):
            return RootCovariance.of(self.factorization).mapped(matrix)
        product = matrix @ self._matrix @ matrix.T
        scale = _mapped_scale(matrix, self.diagonal(), self._scale, rounding(len(self._matrix)))
        return DenseCovariance((product + product.T) / 2, scale)

    def subset(self, index: Array) -> Covariance:
        require_matrices(len(index), 1)
        return DenseCovariance(self._matrix[np.ix_(index, index)], self._scale[index])

    def rescaled(self, multipliers: Array) -> Covariance:
        matrix = np.outer(multipliers, multipliers) * self._matrix
        return DenseCovariance(matrix, multipliers**2 * self._scale)

    @property
    def written_out(self) -> "DenseCovariance":
        return self


class DiagonalCovariance(Covariance):
    """Independent coordinates, from their n variances."""

    def __init__(self, variances: Array) -> None:
        self._variances = np.maximum(variances, 0.0)

    def diagonal(self) -> Array:
        return self._variances

    def dense(self) -> Array:
        return np.diag(self._variances)

    def mapped(self, matrix: Array) -> Covariance:
        return RootCovariance(matrix * np.sqrt(self._variances))

    def times(self, weights: Array) -> Array:
        return self._variances * weights

    def subset(self, index: Array) -> Covariance:
        distinct, places = np.unique(index, return_inverse=True)
        if len(distinct) == len(index):
            return DiagonalCovariance(self._variances[index])
        return DiagonalCovariance(self._variances[distinct]).written_out.subset(places)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, len(self._variances))) * np.sqrt(self._variances)

    def rescaled(self, multipliers: Array) -> Covariance:
        return DiagonalCovariance(multipliers**2 * self._variances)

    @cached_property
    def factorization(self) -> RootFactor:
        return DiagonalFactor(self._variances)


class RootCovariance(Covariance):
    """root rootᵀ for any (n, k) root, whose rows are known to `precision` times the square root of `scale`."""

    def __init__(self, root: Array, scale: Array | None = None, precision: float = 0.0) -> None:
        variances = row_variances(root)
        self._scale = variances if scale is None else np.maximum(scale, variances)
        self._precision = max(precision, rounding(max(root.shape)))
        cancelled = (variances <= self._precision**2 * self._scale) & np.isfinite(variances)
        self._root = np.where(cancelled[:, None], 0.0, root) if cancelled.any() else root

    @classmethod
    def of(cls, factor: RootFactor) -> "RootCovariance":
        return cls(factor.root, factor.scale, factor.precision)

    def diagonal(self) -> Array:
        return row_variances(self._root)

    def dense(self) -> Array:
        return self._root @ self._root.T

    def rounding_scale(self) -> Array:
        return self._scale

    def mapped(self, matrix: Array) -> "RootCovariance":
        scale = _mapped_scale(matrix, self.diagonal(), self._scale, self._precision**2)
        return RootCovariance(matrix @ self._root, scale, self._precision)

    def times(self, weights: Array) -> Array:
        return self._root @ (weights @ self._root)

    def subset(self, index: Array) -> "RootCovariance":
        return RootCovariance(self._root[index], self._scale[index], self._precision)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, self._root.shape[1])) @ self._root.T

    def rescaled(self, multipliers: Array) -> Covariance:
        root = multipliers[:, None] * self._root
        return RootCovariance(root, multipliers**2 * self._scale, self._precision)

    @property
    def square_root(self) -> Array:
        return self._root

    @cached_property
    def factorization(self) -> RootFactor:
        return factor_root(self._root, self._scale, self._precision)


class ScaledCovariance(Covariance):
    def __init__(self, base: Covariance, multipliers: Array) -> None:
        self._base, self._multipliers = base, multipliers

    def diagonal(self) -> Array:
        return self._multipliers**2 * self._base.diagonal()

    def dense(self) -> Array:
        return self._base.written_out.rescaled(self._multipliers).dense()

    def rounding_scale(self) -> Array:
        return self._multipliers**2 * self._base.rounding_scale()

    def mapped(self, matrix: Array) -> Covariance:
        return self._base.mapped(matrix * self._multipliers)

    def times(self, weights: Array) -> Array:
        return self._multipliers * self._base.times(self._multipliers * weights)

    def subset(self, index: Array) -> Covariance:
        return self._base.subset(index).rescaled(self._multipliers[index])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._base.draw(count, rng) * self._multipliers

    def rescaled(self, multipliers: Array) -> Covariance:
        return self._base.rescaled(self._multipliers * multipliers)


class Deferred(Covariance):
    """Stands for a costly covariance, which is made when a question first needs it."""

    @abstractmethod
    def _made(self) -> Covariance: ...

    @cached_property
    def _whole(self) -> Covariance:
        return self._made()

    def diagonal(self) -> Array:
        return self._whole.diagonal()

    def dense(self) -> Array:
        return self._whole.dense()

    def rounding_scale(self) -> Array:
        return self._whole.rounding_scale()

    def mapped(self, matrix: Array) -> Covariance:
        return self._whole.mapped(matrix)

    def times(self, weights: Array) -> Array:
        return self._whole.times(weights)

    def subset(self, index: Array) -> Covariance:
        return self._whole.subset(index)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._whole.draw(count, rng)


class KnownVariances(Deferred):
    """Its variances are at hand, and `whole` makes the rest when that is first needed."""

    def __init__(self, variances: Array, whole: Callable[[], Covariance]) -> None:
        self._variances, self._make = variances, whole

    def _made(self) -> Covariance:
        return self._make()

    def diagonal(self) -> Array:
        return self._variances


class SumCovariance(Covariance):
    def __init__(self, *terms: Covariance) -> None:
        self._terms: list[Covariance] = []
        for term in terms:
            self._terms += term._terms if isinstance(term, SumCovariance) else [term]

    def diagonal(self) -> Array:
        return reduce(np.add, [np.maximum(term.diagonal(), 0) for term in self._terms])

    def dense(self) -> Array:
        total = self._terms[0].dense().copy()
        for term in self._terms[1:]:
            total += term.dense()
        return total

    def rounding_scale(self) -> Array:
        return np.sum([term.rounding_scale() for term in self._terms], axis=0)

    def mapped(self, matrix: Array) -> Covariance:
        return SumCovariance(*(term.mapped(matrix) for term in self._terms))

    def times(self, weights: Array) -> Array:
        return np.sum([term.times(weights) for term in self._terms], axis=0)

    def subset(self, index: Array) -> Covariance:
        return SumCovariance(*(term.subset(index) for term in self._terms))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        total = self._terms[0].draw(count, rng)
        for term in self._terms[1:]:
            total = total + term.draw(count, rng)
        return total


_LARGEST_EAGER_SUM = 500


def add(first: Covariance, second: Covariance, size: int) -> Covariance:
    """Small sums are worked out at once, so that a long chain of filter steps does not pile up terms."""
    kinds = {type(first), type(second)}
    total = SumCovariance(first, second)
    if kinds == {DiagonalCovariance}:
        return DiagonalCovariance(total.diagonal())
    if size > _LARGEST_EAGER_SUM or not kinds <= {DiagonalCovariance, DenseCovariance, RootCovariance}:
        return total
    if RootCovariance not in kinds:
        return total.written_out
    factors = first.factorization, second.factorization
    root = np.hstack([factor.root for factor in factors])
    return RootCovariance(root, total.rounding_scale(), max(factor.precision for factor in factors))


def _mapped_scale(matrix: Array, variances: Array, scale: Array, negligible: float) -> Array:
    """The scale of A x. The cap stops this bound from compounding over a chain of maps, as errors do not."""
    capped = np.where(variances > negligible * scale, np.minimum(scale, 1e4 * variances), scale)
    return np.einsum("ij,ij,j->i", matrix, matrix, capped)
