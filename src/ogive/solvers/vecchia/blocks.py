"""Matrices too large for lanes: each is packed as in `lanes`, but they lie one after another."""

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled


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


@compiled
def regress(matrices: Array, noise: Array, cross: Array) -> tuple[Array, Array]:
    """For each C = matrix + diag(noise) and its row c of `cross`: C⁻¹c and cᵀC⁻¹c."""
    count, size = noise.shape
    weights, explained = cross.copy(), np.zeros(count)
    square = np.zeros((size, size))
    for block in range(count):
        for i in range(size):
            row = matrices[block, i * (i + 1) // 2 :]
            for j in range(i + 1):
                square[i, j] = row[j]
            square[i, i] += noise[block, i]
        lower, side = np.linalg.cholesky(square), weights[block]
        for i in range(size):
            total = 0.0
            for j in range(i):
                total += lower[i, j] * side[j]
            side[i] = (side[i] - total) / lower[i, i]
            explained[block] += side[i] ** 2
        for i in range(size - 1, -1, -1):
            side[i] = solved = side[i] / lower[i, i]
            for j in range(i):
                side[j] -= lower[i, j] * solved
    return weights, explained
