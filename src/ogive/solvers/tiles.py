"""Kernel matrices, handled in tiles that fit the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import Grid, Slope

TILE_ROWS = 128
TILE_SIZE = 128 * 320


def spans(count: int, size: int, start: int = 0) -> Iterator[slice]:
    """Near-equal slices of at most `size` that cover start..count."""
    pieces = -(-(count - start) // max(size, 1))
    edges = [start + (count - start) * piece // pieces for piece in range(pieces + 1)] if pieces > 0 else []
    return map(slice, edges[:-1], edges[1:])


def upper_tiles(count: int) -> list[tuple[slice, slice]]:
    """Tiles that cover the upper triangle. One that starts on the diagonal holds that square block whole."""
    return [
        (rows, columns)
        for rows in spans(count, min(TILE_ROWS, max(64, count // 4)))
        for columns in spans(count, TILE_SIZE // TILE_ROWS, rows.start)
    ]


def all_tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    for columns in spans(width, TILE_SIZE // max(1, min(height, TILE_ROWS))):
        for rows in spans(height, TILE_SIZE // (columns.stop - columns.start)):
            yield rows, columns


def kernel_matrix(evaluate: Callable[[Grid], Array], a: Array, b: Array) -> Array:
    matrix = np.empty((len(a), len(b)))
    for rows, columns in all_tiles(len(a), len(b)):
        matrix[rows, columns] = evaluate(Grid(a[rows], b[columns]))
    return matrix


def kernel_product(evaluate: Callable[[Grid], Array], a: Array, b: Array, weights: Array) -> Array:
    """K(a, b) @ weights, without K."""
    product = np.zeros((len(a), weights.shape[1]))
    for rows, columns in all_tiles(len(a), len(b)):
        product[rows] += evaluate(Grid(a[rows], b[columns])) @ weights[columns]
    return product


def contract(slope: Slope, weights: Array, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """For each derivative D in a slope on a grid: Σ weights ∘ D, and as columns D @ right and Dᵀ @ left."""
    values, scale, gaps = slope.values, slope.scale, slope.gaps
    if isinstance(gaps, Grid) and gaps.width > 1:
        # (a − b)² = a² − 2ab + b² turns the sums for all columns into three thin matrix products.
        a, b = _powers(gaps.a, gaps.a[0]), _powers(gaps.b, gaps.a[0])
        sums = _expanded(a, b @ (weights * values).T).sum(axis=1)
        forward, backward = _expanded(a, (b * right) @ values.T), _expanded(b, (a * left) @ values)
        return sums * scale, forward.T * scale, backward.T * scale
    if gaps is not None:
        values = values * gaps.gap(0) ** 2
    total = np.einsum("ij,ij->", weights, values)
    return np.atleast_1d(total * scale), (values @ right)[:, None] * scale, (left @ values)[:, None] * scale


def _powers(x: Array, origin: Array) -> Array:
    """Rows 1, then x for each column, then x² for each column."""
    width = x.shape[1]
    powers = np.empty((2 * width + 1, len(x)))
    powers[0] = 1
    np.subtract(x.T, origin[:, None], out=powers[1 : width + 1])
    np.square(powers[1 : width + 1], out=powers[width + 1 :])
    return powers


def _expanded(powers: Array, moments: Array) -> Array:
    """Σ w (x − z)² from the powers of x and the moments Σ w, Σ w z and Σ w z²."""
    width = len(powers) // 2
    x = powers[1 : width + 1]
    return x * (x * moments[0] - 2 * moments[1 : width + 1]) + moments[width + 1 :]
