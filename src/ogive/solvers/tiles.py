"""Kernel matrices, handled in tiles that fit the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import AllPairs, ColumnSlope, FeatureSlope, Slope, Tiling
from ogive.parallel import spans

TILE_ROWS = 72
TILE_SIZE = 72 * 700
WHOLE_ROWS = 128  # up to here one tile is quicker than skipping the other triangle


def upper_tiles(count: int) -> list[tuple[slice, slice]]:
    """Tiles that cover the upper triangle. One that starts on the diagonal holds that square block whole."""
    return [
        (rows, columns)
        for rows in spans(count, count if count <= WHOLE_ROWS else TILE_ROWS)
        for columns in spans(count, TILE_SIZE // TILE_ROWS, rows.start)
    ]


def all_tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    for columns in spans(width, TILE_SIZE // max(1, min(height, TILE_ROWS))):
        for rows in spans(height, TILE_SIZE // (columns.stop - columns.start)):
            yield rows, columns


def kernel_matrix(evaluate: Callable[[AllPairs], Array], a: Array, b: Array) -> Array:
    matrix, tile = np.empty((len(a), len(b))), Tiling(a, b)
    for rows, columns in all_tiles(len(a), len(b)):
        matrix[rows, columns] = evaluate(tile(rows, columns))
    return matrix


def kernel_product(evaluate: Callable[[AllPairs], Array], a: Array, b: Array, weights: Array) -> Array:
    """K(a, b) @ weights, without K."""
    product = np.zeros((len(a), weights.shape[1]))
    for rows, columns in all_tiles(len(a), len(b)):
        product[rows] += evaluate(AllPairs(a[rows], b[columns])) @ weights[columns]
    return product


def transposed_product(evaluate: Callable[[AllPairs], Array], a: Array, b: Array, weights: Array) -> Array:
    """K(a, b)ᵀ @ weights, without K."""
    return kernel_product(lambda pairs: evaluate(AllPairs(pairs.b, pairs.a)).T, b, a, weights)


class Contraction:
    """Gathers Σ W ∘ D and D α over the upper tiles, for each derivative D that one slope stands for.

    It is made from that slope between any one row and all the rows.
    """

    def __init__(self, slope: Slope, alpha: Array) -> None:
        self.scale, self.expanded = slope.scale, slope.count > 1
        self.powers = np.ones((len(alpha), 1))
        if isinstance(slope.gaps, AllPairs) and self.expanded:
            # (a − b)² = a² − 2ab + b² turns the sums for all the columns into three thin matrix products.
            x = slope.gaps.b - slope.gaps.b.mean(axis=0)
            self.powers = np.hstack([self.powers, x, x * x])
        self.alpha_powers = self.powers * alpha[:, None]
        self.weighted, self.moved = np.zeros_like(self.powers), np.zeros_like(self.powers)

    def add(self, slope: Slope, weights: Array, rows: slice, columns: slice) -> None:
        values = slope.values if slope.gaps is None or self.expanded else slope.values * slope.gaps.gap(0) ** 2
        if self.expanded:
            self.weighted[rows] += (weights * values) @ self.powers[columns]
        else:
            self.weighted[rows, 0] += np.einsum("ij,ij->i", weights, values)
        self.moved[rows] += values @ self.alpha_powers[columns]
        mirrored = max(columns.start, rows.stop)
        self.moved[mirrored : columns.stop] += values[:, mirrored - columns.start :].T @ self.alpha_powers[rows]

    def result(self) -> tuple[Array, Array]:
        """The sums, and the products as columns."""
        return self._squared_gaps(self.weighted).sum(axis=0), self._squared_gaps(self.moved)

    def _squared_gaps(self, moments: Array) -> Array:
        """Σ w (x − z)² from the moments Σ w, Σ w z and Σ w z²."""
        if not self.expanded:
            return moments * self.scale
        width = moments.shape[1] // 2
        x = self.powers[:, 1 : width + 1]
        return (x * (x * moments[:, :1] - 2 * moments[:, 1 : width + 1]) + moments[:, width + 1 :]) * self.scale


class ColumnContraction:
    """The same for absolute gaps and for labels, which have no expansion and take a pass for each column.

    Rough kernels are well conditioned, so single precision is enough for their gradients, and twice as quick.
    """

    def __init__(self, slope: ColumnSlope, alpha: Array) -> None:
        assert isinstance(slope.gaps, AllPairs)
        x, self.scale, self.labels = slope.gaps.b, np.asarray(slope.scale), slope.labels
        self.numbers = [j for j in range(slope.count) if j not in slope.labels]
        squared = Slope(slope.values, self.scale[self.numbers], slope.gaps.select(self.numbers))
        self.squared = Contraction(squared, alpha) if self.numbers else None
        self.kind: type[np.floating] = np.float64 if slope.absolute is None else np.float32
        own = [np.unique(one, return_inverse=True)[1] if j in slope.labels else one for j, one in enumerate(x.T)]
        self.x, self.alpha = np.array([one - one[0] for one in own], self.kind), alpha.astype(self.kind)
        self.sums, self.moved = np.zeros(slope.count), np.zeros(self.x.shape)

    def add(self, slope: Slope, weights: Array, rows: slice, columns: slice) -> None:
        assert isinstance(slope, ColumnSlope) and slope.gaps is not None
        if self.squared:
            gaps = slope.gaps.select(self.numbers) if len(self.numbers) == 1 else None
            self.squared.add(Slope(slope.values, gaps=gaps), weights, rows, columns)
        absolute = unlike = np.asarray(0.0 if slope.absolute is None else slope.absolute, self.kind)
        if self.labels:
            unlike = np.asarray(slope.apart * (slope.apart * slope.values + absolute), self.kind)
        flat, part = weights.astype(self.kind, copy=False).ravel(), np.empty(weights.shape, self.kind)
        mirrored = slice(max(columns.start, rows.stop), columns.stop)
        for j in self.labels if slope.absolute is None else range(len(self.x)):
            left, right = self.x[j, rows, None], self.x[j, columns]
            if j in self.labels:
                np.multiply(left != right, unlike, out=part)
            else:
                np.abs(np.subtract(left, right, out=part), out=part)
                part *= absolute
            self.sums[j] += part.ravel() @ flat
            self.moved[j, rows] += part @ self.alpha[columns]
            self.moved[j, mirrored] += self.alpha[rows] @ part[:, mirrored.start - columns.start :]

    def result(self) -> tuple[Array, Array]:
        sums, moved = self.sums * self.scale, self.moved.T * self.scale
        if self.squared:
            more_sums, more_moved = self.squared.result()
            sums[self.numbers] += more_sums
            moved[:, self.numbers] += more_moved
        return sums, moved


class FeatureContraction:
    """The same for a network's weights. W is summed onto each row's features, then carried to the weights."""

    def __init__(self, slope: FeatureSlope, alpha: Array) -> None:
        self.alpha, self.jacobian = alpha, slope.jacobian()
        self.alpha_jacobian = self.jacobian * alpha[:, None]
        self.pulls, self.rises = np.zeros((2, *self.jacobian.shape[:2]))
        self.moved = np.zeros(self.jacobian.shape[1:])

    def add(self, slope: Slope, weights: Array, rows: slice, columns: slice) -> None:
        count, mirrored = len(self.pulls), slice(max(columns.start, rows.stop), columns.stop)
        beyond = mirrored.start - columns.start
        at_a, at_b = slope.values[:count], slope.values[count:] if len(slope.values) > count else -slope.values
        self.pulls[:, rows] += np.einsum("fij,ij->fi", at_a, weights)
        self.pulls[:, columns] += np.einsum("fij,ij->fj", at_b, weights)
        # (∂K α)ᵢ moves with row i's own features, and with those of every other row.
        self.rises[:, rows] += at_a @ self.alpha[columns]
        self.rises[:, mirrored] += self.alpha[rows] @ at_b[:, :, beyond:]
        for by_a, by_b, shifts in zip(at_a, at_b, self.alpha_jacobian, strict=True):
            self.moved[rows] += by_b @ shifts[columns]
            self.moved[mirrored] += by_a[:, beyond:].T @ shifts[rows]

    def result(self) -> tuple[Array, Array]:
        own = np.einsum("fi,fip->ip", self.rises, self.jacobian)
        return np.tensordot(self.pulls, self.jacobian, 2), self.moved + own
