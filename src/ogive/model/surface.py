"""A posterior's mean and sd with their gradients by the inputs, for searches that ask thousands of times."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned, Grid
from ogive.kernels.radial import Radial
from ogive.model.latent import Latent
from ogive.solvers.dense import DenseFactor

LEAST_VARIANCE = 1e-15  # as a share of the prior's: anything below is rounding

# From a weight for each pair (a, b) to Σ_b weight ∂k(a, b)/∂a.
Pullback: TypeAlias = Callable[[Array], Array]


class Surface:
    """For a dense process with a learned constant mean, on encoded inputs of moderate size."""

    def __init__(self, process: Latent) -> None:
        assert isinstance(process.factor, DenseFactor) and process.design.trend.mean == "constant"
        self.process, self.kernel, self.x = process, process.factor.kernel, process.factor.solver.x
        self._lower = process.factor.lower
        solved, weights = process.factor.solve(process.design.columns), process.weights
        self._alpha, self._ones = solved @ weights.residual, solved[:, 1]
        self._level = float(weights.mean[0] + process.design.first_weights[0])
        self._level_variance = float(weights.root[0, 0] ** 2)
        self._varying = [term for term in self.kernel.terms if not term.stationary]
        self._steady = sum(term.diagonal(self.x[:1])[0] for term in self.kernel.terms if term.stationary)

    def mean(self, x: Array) -> Array:
        return self._level + self.kernel.values(Grid(x, self.x)) @ self._alpha

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The mean and the sd at each row."""
        return self._moments(x, self.kernel.values(Grid(x, self.x)))[:2]

    def _moments(self, x: Array, cross: Array) -> tuple[Array, Array, Array, Array]:
        """Rasmussen and Williams, eq. 2.42."""
        prior = sum((term.diagonal(x) for term in self._varying), self._steady)
        white, unexplained = blas.dtrsm(1.0, self._lower, cross.T, lower=1), 1 - cross @ self._ones
        variance = prior - np.einsum("ij,ij->j", white, white) + self._level_variance * unexplained**2
        sd = np.sqrt(np.maximum(variance, LEAST_VARIANCE * prior))
        return self._level + cross @ self._alpha, sd, white, unexplained

    def with_gradient(self, x: Array) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """The mean, the sd, and a function from derivatives by those two to gradients by x."""
        pairs = Grid(x, self.x)
        values, pullbacks = zip(*(_with_pullback(term, pairs) for term in self.kernel.terms), strict=True)
        mean, sd, white, unexplained = self._moments(x, sum(values[1:], values[0]))

        def gradient(by_mean: Array, by_sd: Array) -> Array:
            solved = blas.dtrsm(1.0, self._lower, white, lower=1, trans_a=1).T
            solved += (self._level_variance * unexplained)[:, None] * self._ones
            by_variance = (by_sd / sd)[:, None]  # twice that, which cancels the 2 of each square
            weights = by_mean[:, None] * self._alpha - by_variance * solved
            total = sum(pullback(weights) for pullback in pullbacks)
            return sum((by_variance * term.input_gradient(Aligned(x, x)).T for term in self._varying), total)

        return mean, sd, gradient


def _with_pullback(term: Kernel, pairs: Grid) -> tuple[Array, Pullback]:
    if not isinstance(term, Radial) or term.rotate or term.columns is not None:
        return term.values(pairs), lambda weights: np.einsum("jab,ab->aj", term.input_gradient(pairs), weights)
    # ∂k/∂a is the slope times 2 (a − b) / length², so one matrix product serves every column.
    profile, slope = term.profile_and_slope(term.squared_distance(pairs))
    variance = term.sd**2
    rates = 2 * variance * term.each("length", pairs.width) ** -2
    rates[term._categories()] = 0

    def pullback(weights: Array) -> Array:
        weights = weights * slope
        return rates * (pairs.a * weights.sum(axis=1, keepdims=True) - weights @ pairs.b)

    return variance * profile, pullback
