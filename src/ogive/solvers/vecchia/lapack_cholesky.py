"""Matrices too large to batch: each is packed as in `batched_cholesky`, but they lie one after another."""

import ctypes

import numpy as np
from scipy.linalg import lapack

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.gaussian import fortran


@compiled
def squared_distances(points: Array, weights: Array) -> Array:
    """Packed weighted squared distances, from points of shape (columns, count, size)."""
    columns, count, size = points.shape
    result = np.zeros((count, size * (size + 1) // 2))
    for block in range(count):
        for i in range(size):
            row = result[block, i * (i + 1) // 2 :]
            for c in range(columns):
                weight, at = weights[c], points[c, block, i]
                for j in range(i):
                    row[j] += weight * (at - points[c, block, j]) ** 2
    return result


def solve(matrices: Array, noise: Array, sides: Array, owners: Array) -> Array:
    """(matrix + diag(noise))⁻¹ side for the block that owns each side; NaN where that is not positive definite."""
    size = noise.shape[1]
    solved, square = np.array(sides[:, ::-1], float, order="C"), np.empty((size, size))
    for matrix, diagonal, side in zip(
        matrices, noise, np.split(solved, np.flatnonzero(np.diff(owners)) + 1), strict=True
    ):
        _unpack_reversed(matrix, diagonal, square)
        if not _solve_in_place(square, side):
            side[:] = np.nan
    return solved[:, ::-1]


def _solve_in_place(square: Array, sides: Array) -> bool:
    """Whether it could. LAPACK sees both arrays transposed."""
    if (dposv := fortran.routine("dposv")) is None:  # SciPy's wrapper holds the GIL, so it is the second choice
        _, solved, status = lapack.dposv(square.T, sides.T, lower=1, overwrite_a=1)
        sides[:] = solved.T
        return not status
    order, count, failed = ctypes.byref(ctypes.c_int(len(square))), ctypes.c_int(len(sides)), ctypes.c_int()
    dposv(
        b"L", order, ctypes.byref(count), square.ctypes.data, order, sides.ctypes.data, order, ctypes.byref(failed)
    )
    return not failed.value


@compiled
def _unpack_reversed(matrix: Array, noise: Array, square: Array) -> None:
    """In reverse order, packed rows become the columns of the lower triangle, on which LAPACK is faster."""
    last = len(noise) - 1
    for i in range(len(noise)):
        row, column = matrix[i * (i + 1) // 2 :], square[last - i, ::-1]
        for j in range(i + 1):
            column[j] = row[j]
        column[i] += noise[i]
