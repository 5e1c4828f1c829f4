"""The dense solver's variances at many points, with most of the work in single precision, which is twice as quick.

The variance left at a point is a small difference of large terms. But the first few rows explain nearly all that
is large, and once they are taken out in double precision, what the others explain is of the size of what is left.
"""

import numpy as np
from scipy.linalg import blas

from ogive.arrays import Array
from ogive.threads import threads_for

FEWEST_ROWS, FEWEST_POINTS = 2500, 1000  # with fewer of either, the copy of the factor does not repay
FIRST_ROWS = 256
MOST_CANCELLED = 10.0  # what single precision may explain, over what is left; its error is a millionth of that
NEGLIGIBLE = 1e-18  # products of smaller numbers would be subnormal, and slow


class MixedVariances:
    """For Cholesky's factor of S."""

    def __init__(self, lower: Array) -> None:
        first, rest = slice(FIRST_ROWS), slice(FIRST_ROWS, None)
        self._first, self._between = np.asfortranarray(lower[first, first]), np.asfortranarray(lower[rest, first])
        self._unit = float(np.median(lower.diagonal()))  # single precision has a narrow range too
        self._rest = _single(lower[rest, rest], self._unit)

    def __call__(self, cross: Array, prior: Array) -> Array:
        """prior − kᵀS⁻¹k for each column k, or NaN where single precision is not enough."""
        with threads_for(cross.size * len(cross)), np.errstate(over="ignore", invalid="ignore"):
            first = blas.dtrsm(1.0, self._first, cross[:FIRST_ROWS], lower=1)
            left = _single(blas.dgemm(-1.0, self._between, first, 1.0, cross[FIRST_ROWS:]), self._unit**2)
            rest = blas.strsm(1.0, self._rest, left, lower=1, overwrite_b=1)
            explained = self._unit**2 * np.einsum("ij,ij->j", rest, rest, dtype=float)
            variances = prior - np.einsum("ij,ij->j", first, first) - explained
            return np.where(explained <= MOST_CANCELLED * variances, variances, np.nan)


def _single(matrix: Array, unit: float) -> Array:
    single = np.empty(matrix.shape, np.float32, order="F")
    with np.errstate(over="ignore"):
        np.multiply(matrix, 1 / unit, out=single, casting="same_kind")
    for column in single.T:
        column[np.abs(column) < NEGLIGIBLE] = 0
    return single
