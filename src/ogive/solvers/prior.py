"""The covariance of a process before any data."""

from functools import partial

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Covariance, DenseCovariance
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned
from ogive.solvers.target import Target
from ogive.solvers.tiles import kernel_matrix, kernel_product


class PriorCovariance(Covariance):
    def __init__(self, kernel: Kernel, x: Array, target: Target) -> None:
        self.kernel, self.x, self.target = kernel, x, target

    def diagonal(self) -> Array:
        return self.target.prior(self.kernel, Aligned(self.x, self.x))

    def dense(self) -> Array:
        matrix = kernel_matrix(partial(self.target.prior, self.kernel), self.x, self.x)
        return matrix if self.target.derivative is None else (matrix + matrix.T) / 2

    def times(self, weights: Array) -> Array:
        used, prior = np.flatnonzero(weights), partial(self.target.prior, self.kernel)
        return kernel_product(prior, self.x, self.x[used], weights[used, None])[:, 0]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        from ogive.solvers.paths import large_draws

        draws = large_draws(self.kernel, None, self.x, self.target, count, rng)
        return super().draw(count, rng) if draws is None else draws

    def subset(self, index: Array) -> Covariance:
        return PriorCovariance(self.kernel, self.x[index], self.target)

    def mapped(self, matrix: Array) -> Covariance:
        used = np.flatnonzero(matrix.any(axis=0))
        x, matrix = self.x[used], matrix[:, used]
        product = matrix @ kernel_product(partial(self.target.prior, self.kernel), x, x, matrix.T)
        return DenseCovariance((product + product.T) / 2, matrix**2 @ self.subset(used).diagonal())
