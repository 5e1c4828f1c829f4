"""Cholesky factors and their inverses, in place in the lower triangle of a Fortran-ordered matrix.

OpenBLAS's dpotrf, dtrsm and dtrtri run well below the speed of its matrix products, so each is split into halves
until products do nearly all the work (Gustavson 1997). SciPy's Python wrappers would copy every block, so this
calls the same routines directly. Where it cannot, LAPACK takes the matrix whole.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from ogive.arrays import Array
from ogive.gaussian import fortran
from ogive.threads import threads_for

SMALLEST_SPLIT = 100
SMALLEST_FACTOR_SPLIT = 300
COLUMNS_AT_ONCE = 256


def factorise(matrix: Array) -> bool:
    """Overwrites a symmetric matrix with its Cholesky factor, and says whether it has one."""
    if len(matrix) <= SMALLEST_FACTOR_SPLIT or not _can_split(matrix):
        with threads_for(len(matrix) ** 3 / 3):
            matrix[:], failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        return not failed
    first, below, second = _halves(matrix)
    if not factorise(first):
        return False
    with threads_for(below.size * len(first)):
        _divide(below, first)
        fortran.call("dsyrk", b"L", b"N", *below.shape, -1.0, below, 1.0, second)
    return factorise(second)


def invert_lower(lower: Array) -> Array:
    """Overwrites a triangle with its inverse."""
    if len(lower) <= SMALLEST_SPLIT or not _can_split(lower):
        with threads_for(len(lower) ** 3 / 3):
            lower[:] = lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
        return lower
    first, below, second = _halves(lower)
    for side, scale, triangle in ((b"R", -1.0, invert_lower(first)), (b"L", 1.0, invert_lower(second))):
        with threads_for(below.size * len(first)):
            fortran.call("dtrmm", side, b"L", b"N", b"N", *below.shape, scale, triangle, below)
    return lower


def inverse_columns(lower: Array) -> Iterator[Array]:
    """The columns of a triangle's inverse as rows, some at a time and from the first one's diagonal on."""
    for start in range(0, len(lower), COLUMNS_AT_ONCE):
        rest = lower[start:, start:]
        block = np.eye(min(COLUMNS_AT_ONCE, len(rest)), len(rest), order="F")
        with threads_for(block.size * len(rest)):
            if _can_split(lower):
                _divide(block, rest)
            else:
                block = blas.dtrsm(1.0, rest, block, side=1, lower=1, trans_a=1)
        yield block


def gram_of_lower(lower: Array) -> Array:
    """Overwrites L with Lᵀ L."""
    with threads_for(len(lower) ** 3 / 3):
        return lapack.dlauum(lower, lower=1, overwrite_c=1)[0]


def _can_split(matrix: Array) -> bool:
    return fortran.can_overwrite(matrix) and all(map(fortran.routine, ("dgemm", "dsyrk", "dtrmm", "dtrsm")))


def _halves(matrix: Array) -> tuple[Array, Array, Array]:
    half = (len(matrix) // 2 + 15) // 16 * 16  # whole vectors suit the processor
    return matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]


def _divide(block: Array, lower: Array) -> None:
    """Overwrites a block with block L⁻ᵀ."""
    if len(lower) <= SMALLEST_SPLIT:
        fortran.call("dtrsm", b"R", b"L", b"T", b"N", *block.shape, 1.0, lower, block)
        return
    first, below, second = _halves(lower)
    left, right = block[:, : len(first)], block[:, len(first) :]
    _divide(left, first)
    fortran.call("dgemm", b"N", b"T", *right.shape, len(first), -1.0, left, below, 1.0, right)
    _divide(right, second)
