"""Square roots of covariances that reveal their rank.

Rank is judged after each coordinate is divided by its own scale, so no decision depends on units. The scale
is the variance that rounding errors are relative to: the coordinate's own, or the larger one that it was
computed from.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from ogive.arrays import Array
from ogive.memory import require_memory

EPSILON = float(np.finfo(float).eps)


def rounding(size: int) -> float:
    """A bound on the relative error that factorising a matrix of this size commits."""
    return 4 * (size + 8) * EPSILON


def row_variances(root: Array) -> Array:
    return np.einsum("ij,ij->i", root, root)


def require_matrices(size: int, count: int) -> None:
    require_memory(
        8.0 * count * size**2,
        f"the joint covariance of {size:,} coordinates",
        "take fewer coordinates with g[index], or use what does without it: g.sd, g.interval() and A @ g",
    )


class RootFactor(ABC):
    """C = root rootᵀ with independent columns: the coordinates `pivots` vary, and determine those `tied`."""

    pivots: Array
    tied: Array
    scale: Array
    precision: float  # the error of a row of the root, relative to the square root of its scale

    @property
    def rank(self) -> int:
        return len(self.pivots)

    @property
    @abstractmethod
    def root(self) -> Array:
        """The (n, rank) square root."""

    @property
    @abstractmethod
    def log_determinant(self) -> float:
        """The log of the product of the non-zero eigenvalues."""

    @abstractmethod
    def whiten(self, deviations: Array) -> Array:
        """For each row d, the z that satisfies root z = d in the pivot coordinates."""

    @abstractmethod
    def implied(self, deviations: Array, magnitudes: bool = False) -> Array:
        """What each row's pivot coordinates make of the tied ones; with `magnitudes`, a bound on that."""

    def off_support(self, deviations: Array, sizes: Array) -> Array:
        """Which tied coordinates contradict the pivots. `sizes` are the numbers that were subtracted."""
        # Ten times the largest sd that could have been dropped as rounding, plus the values' own rounding.
        slack = 10 * np.sqrt(rounding(len(self.scale)) * self.scale[self.tied])
        slack = slack + 64 * EPSILON * (sizes[:, self.tied] + self.implied(sizes, magnitudes=True))
        return np.abs(deviations[:, self.tied] - self.implied(deviations)) > slack


class DiagonalFactor(RootFactor):
    def __init__(self, variances: Array) -> None:
        self.pivots, self.tied = np.flatnonzero(variances), np.flatnonzero(variances == 0)
        self.scale, self.precision = variances, rounding(1)
        self._sd = np.sqrt(variances[self.pivots])

    @property
    def root(self) -> Array:
        require_matrices(len(self.scale), 1)
        root = np.zeros((len(self.scale), self.rank))
        root[self.pivots, np.arange(self.rank)] = self._sd
        return root

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._sd).sum())

    def whiten(self, deviations: Array) -> Array:
        return (deviations[:, self.pivots] if len(self.tied) else deviations) / self._sd

    def implied(self, deviations: Array, magnitudes: bool = False) -> Array:
        return np.zeros((len(deviations), len(self.tied)))


class PivotedFactor(RootFactor):
    """A Cholesky factor of the coordinates taken in `order`, which stops where only rounding is left."""

    def __init__(self, trapezoid: Array, order: Array, scale: Array, precision: float) -> None:
        rank = trapezoid.shape[1]
        self.pivots, self.tied = order[:rank], order[rank:]
        self.scale, self.precision = scale, precision
        self._triangle, self._below = trapezoid[:rank], trapezoid[rank:]

    @property
    def root(self) -> Array:
        root = np.empty((len(self.scale), self.rank))
        root[self.pivots], root[self.tied] = self._triangle, self._below
        return root

    @cached_property
    def log_determinant(self) -> float:
        triangle = self._triangle
        if len(self.tied) and self.rank:
            triangle = qr(largest_rows_first(self.root), mode="raw", pivoting=True)[1]
        return 2 * float(np.log(np.abs(triangle.diagonal())).sum())

    def whiten(self, deviations: Array) -> Array:
        return solve_lower(self._triangle, deviations.take(self.pivots, axis=1).T).T

    def implied(self, deviations: Array, magnitudes: bool = False) -> Array:
        return deviations[:, self.pivots] @ (np.abs(self._weights) if magnitudes else self._weights)

    @cached_property
    def _weights(self) -> Array:
        return solve_lower(self._triangle, self._below.T, transposed=True)


def solve_lower(triangle: Array, right: Array, transposed: bool = False) -> Array:
    if right.size == 0:
        return np.zeros(right.shape)
    return solve_triangular(triangle, right, lower=True, trans=int(transposed), check_finite=False)


def largest_rows_first(matrix: Array) -> Array:
    """Householder QR keeps small rows accurate only if they come last (Cox and Higham, 1998)."""
    return matrix[np.argsort(-row_variances(matrix), kind="stable")]


def units(scale: Array) -> Array:
    return np.sqrt(np.where(scale > 0, scale, 1.0))


def factor_matrix(matrix: Array, scale: Array) -> PivotedFactor:
    """Factorises a covariance that may be singular, or slightly indefinite through rounding."""
    size, unit, tolerance = len(matrix), units(scale), rounding(len(matrix))
    require_matrices(size, 2)
    variances = matrix.diagonal() / unit**2
    if not np.any(variances > tolerance):
        return PivotedFactor(np.zeros((size, 0)), np.arange(size), scale, tolerance)
    scaled = np.divide(matrix, unit[:, None], order="C")
    scaled /= unit
    packed, order, rank, _ = lapack.dpstrf(scaled.T, tol=tolerance, lower=True, overwrite_a=True)
    order -= 1
    for column in range(1, rank):
        packed[:column, column] = 0
    precision = tolerance
    if rank < size:
        rank = _trustworthy_rank(packed[:, :rank], variances[order])
        packed = packed[:, :rank].copy()
        precision /= packed.diagonal().min(initial=1.0)  # dividing by a small pivot magnifies rounding
    packed *= unit[order, None]
    _equalise_repeats(packed, order, matrix, scale)
    return PivotedFactor(packed, order, scale, precision)


def _trustworthy_rank(trapezoid: Array, variances: Array) -> int:
    """Pivots smaller than the matrix's errors blow those up: keeps the columns that fit the variances best."""
    left = variances.copy()
    misfits = [np.abs(left).max()]
    for column in trapezoid.T:
        left -= column**2
        misfits.append(np.abs(left).max())
    return len(misfits) - 1 - int(np.argmin(misfits[::-1]))


def _equalise_repeats(trapezoid: Array, order: Array, matrix: Array, scale: Array) -> None:
    """Gives a repeated coordinate the very same row as its twin, so that their draws are equal."""
    variances = matrix.diagonal()[order]
    for position in range(trapezoid.shape[1], len(order)):
        own, noise = variances[position], 4 * EPSILON * scale[order[position]]
        covariances = matrix[order[position]][order]
        twins = (np.abs(covariances - own) <= noise) & (np.abs(variances - own) <= noise)
        if twins.any() and own > noise:
            trapezoid[position] = trapezoid[twins.argmax()]


def factor_root(root: Array, scale: Array, precision: float) -> PivotedFactor:
    """Factorises root rootᵀ without forming it, which would lose half of the digits."""
    if root.size == 0:
        return PivotedFactor(np.zeros((len(root), 0)), np.arange(len(root)), scale, precision)
    unit = units(scale)[:, None]
    _, upper, order = qr((root / unit).T, mode="raw", pivoting=True, overwrite_a=True, check_finite=False)
    rank = np.count_nonzero(np.abs(upper.diagonal()) > precision)
    return PivotedFactor(upper[:rank].T * unit[order], order, scale, precision)


def lower_triangular(root: Array) -> Array:
    """A square, lower-triangular L with a non-negative diagonal and L Lᵀ = root rootᵀ."""
    size, rank = root.shape
    require_matrices(size, 3)
    upper = np.asarray(np.linalg.qr(root.T, mode="r"))
    lower = np.zeros((size, size))
    lower[:, :rank] = upper.T * np.where(upper.diagonal() < 0, -1, 1) + 0.0
    return lower
