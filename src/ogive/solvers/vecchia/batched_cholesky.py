"""Small symmetric matrices, many at a time.

The matrices lie side by side in the last axis, one to a SIMD lane, so every inner loop is a vector operation.
Each is packed by rows of its lower triangle: entry (i, j) is at i (i + 1) / 2 + j.
"""

import numpy as np
from numba import njit

from ogive.arrays import Array
from ogive.compiled import compiled


@compiled
def squared_distances(points: Array, weights: Array) -> Array:
    """Packed weighted squared distances, from points of shape (columns, size, lanes)."""
    columns, size, lanes = points.shape
    result = np.zeros((size * (size + 1) // 2, lanes))
    for i in range(size):
        row = i * (i + 1) // 2
        for c in range(columns):
            weight = weights[c]
            for j in range(i):
                for b in range(lanes):
                    result[row + j, b] += weight * (points[c, i, b] - points[c, j, b]) ** 2
    return result


@njit(inline="always")
def _eliminate(total: Array, factor: Array, row: int, solved: Array, start: int, count: int) -> None:
    """total −= Σₖ factor[row + k] · solved[start + k], four terms to each pass over `total`."""
    for k in range(0, count - 3, 4):
        f, s = row + k, start + k
        for b in range(len(total)):
            total[b] -= (
                factor[f, b] * solved[s, b]
                + factor[f + 1, b] * solved[s + 1, b]
                + factor[f + 2, b] * solved[s + 2, b]
                + factor[f + 3, b] * solved[s + 3, b]
            )
    for k in range(count - count % 4, count):
        for b in range(len(total)):
            total[b] -= factor[row + k, b] * solved[start + k, b]


@compiled
def cholesky(matrix: Array, noise: Array) -> Array:
    """The factor L of matrix + diag(noise), with reciprocals on its diagonal.

    Infinite noise takes a row out: its reciprocal is zero, and so is everything solved for it.
    """
    size, lanes = noise.shape
    factor, total = np.empty_like(matrix), np.empty(lanes)
    for i in range(size):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            earlier = j * (j + 1) // 2
            for b in range(lanes):
                total[b] = matrix[row + j, b]
            _eliminate(total, factor, row, factor, earlier, j)
            if j < i:
                for b in range(lanes):
                    factor[row + j, b] = total[b] * factor[earlier + j, b]
        for b in range(lanes):
            factor[row + i, b] = 1 / np.sqrt(total[b] + noise[i, b])
    return factor


@compiled
def solve_forward(factor: Array, sides: Array) -> None:
    """Replaces each (size, lanes) right-hand side v by L⁻¹v."""
    count, size, lanes = sides.shape
    total = np.empty(lanes)
    for which in range(count):
        side = sides[which]
        for i in range(size):
            row = i * (i + 1) // 2
            for b in range(lanes):
                total[b] = side[i, b]
            _eliminate(total, factor, row, side, 0, i)
            for b in range(lanes):
                side[i, b] = total[b] * factor[row + i, b]


@compiled
def solve_backward(factor: Array, side: Array) -> None:
    """Replaces v by L⁻ᵀv."""
    size, lanes = side.shape
    solved = np.empty(lanes)
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        for b in range(lanes):
            side[i, b] = solved[b] = side[i, b] * factor[row + i, b]
        for j in range(i):
            for b in range(lanes):
                side[j, b] -= factor[row + j, b] * solved[b]


@compiled
def solve_shared(factor: Array, owners: Array, sides: Array) -> tuple[Array, Array]:
    """(L Lᵀ)⁻¹v and |L⁻¹v|² for each row v of `sides`, with the factor in its owner's lane."""
    solved, squares, own = sides.copy(), np.zeros(len(sides)), np.empty(len(factor))
    for point, side in enumerate(solved):
        if not point or owners[point] != owners[point - 1]:
            for i in range(len(own)):
                own[i] = factor[i, owners[point]]
        for i in range(len(side)):
            row, total = own[i * (i + 1) // 2 :], side[i]
            for j in range(i):
                total -= row[j] * side[j]
            side[i] = total * row[i]
            squares[point] += side[i] ** 2
        for i in range(len(side) - 1, -1, -1):
            row = own[i * (i + 1) // 2 :]
            side[i] = last = side[i] * row[i]
            for j in range(i):
                side[j] -= row[j] * last
    return solved, squares


@compiled
def multiply(matrix: Array, vector: Array) -> Array:
    """matrix · vector."""
    size, lanes = vector.shape
    result, total = np.empty((size, lanes)), np.empty(lanes)
    for i in range(size):
        row = i * (i + 1) // 2
        for b in range(lanes):
            total[b] = matrix[row + i, b] * vector[i, b]
        for j in range(i):
            for b in range(lanes):
                total[b] += matrix[row + j, b] * vector[j, b]
                result[j, b] += matrix[row + j, b] * vector[i, b]
        for b in range(lanes):
            result[i, b] = total[b]
    return result


@compiled
def multiply_with_gaps(matrix: Array, points: Array, vector: Array) -> Array:
    """For each column of the points, (matrix ∘ squared gaps along it) · vector."""
    columns, size, lanes = points.shape
    result, total = np.empty((columns, size, lanes)), np.empty(lanes)
    for i in range(size):
        row = i * (i + 1) // 2
        for c in range(columns):
            total[:] = 0.0
            for j in range(i):
                for b in range(lanes):
                    entry = matrix[row + j, b] * (points[c, i, b] - points[c, j, b]) ** 2
                    total[b] += entry * vector[j, b]
                    result[c, j, b] += entry * vector[i, b]
            for b in range(lanes):
                result[c, i, b] = total[b]
    return result
