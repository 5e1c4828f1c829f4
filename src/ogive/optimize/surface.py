"""A posterior's mean and sd with their gradients by the inputs, for searches that ask thousands of times."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from ogive.arrays import Array
from ogive.inference.latent import Latent
from ogive.kernels.bowl import Bowl
from ogive.kernels.pairs import AllPairs
from ogive.kernels.radial import Radial
from ogive.solvers.dense import DenseFactor

LEAST_VARIANCE = 1e-15  # as a share of the prior's: anything below is rounding


class Surface:
    """For a dense process on the unit cube: a learned constant, one radial kernel, and perhaps a bowl."""

    def __init__(self, process: Latent) -> None:
        factor, weights = process.factor, process.weights
        radial, *bowl = factor.kernel.terms
        assert isinstance(factor, DenseFactor) and isinstance(radial, Radial) and len(weights.mean) == 1
        self.process, self.x, self._radial, self._lower = process, factor.solver.x, radial, factor.lower
        solved = factor.solve(process.design.columns)
        self._alpha, self._ones = solved @ weights.residual, solved[:, 1]
        self._level = float(weights.mean[0] + process.design.first_weights[0])
        self._level_variance, self._variance = float(weights.root[0, 0] ** 2), radial.sd**2
        self._rates = 2 * self._variance * radial.each("length", self.x.shape[1]) ** -2
        self._rates[radial.categories()] = 0
        self._bowl_columns, self._bowl_sd = np.arange(0), 0.0
        for term in bowl:
            assert isinstance(term, Bowl)
            self._bowl_columns, self._bowl_sd = np.array(term.positions), term.sd
        self._observed = self._features(self.x)

    def _features(self, x: Array) -> Array:
        return self._bowl_sd * Bowl.features(x.take(self._bowl_columns, axis=1))

    def _cross(self, profile: Array, features: Array) -> Array:
        profile *= self._variance
        profile += features @ self._observed.T
        return profile

    def mean(self, x: Array) -> Array:
        return self._level + self._cross(self._radial.unit(AllPairs(x, self.x)), self._features(x)) @ self._alpha

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The mean and the sd at each row."""
        if len(x) * len(self.x) > 2_000_000:
            parts = [self(half) for half in np.array_split(x, 2)]
            return np.concatenate([mean for mean, _ in parts]), np.concatenate([sd for _, sd in parts])
        return self._moments(self._radial.unit(AllPairs(x, self.x)), self._features(x))[:2]

    def _moments(self, profile: Array, features: Array) -> tuple[Array, Array, Array, Array]:
        """Rasmussen and Williams, eq. 2.42."""
        cross, prior = self._cross(profile, features), self._variance + np.einsum("ij,ij->i", features, features)
        white, unexplained = blas.dtrsm(1.0, self._lower, cross.T, lower=1), 1 - cross @ self._ones
        variance = prior - np.einsum("ij,ij->j", white, white) + self._level_variance * unexplained**2
        sd = np.sqrt(np.maximum(variance, LEAST_VARIANCE * prior))
        return self._level + cross @ self._alpha, sd, white, unexplained

    def covariance_with(self, others: Array) -> Callable[[Array], tuple[Array, Array]]:
        """A function from rows to their sds, and their covariances with these others."""
        features = self._features(others)
        *_, white, unexplained = self._moments(self._radial.unit(AllPairs(others, self.x)), features)

        def at(x: Array) -> tuple[Array, Array]:
            own = self._features(x)
            _, sd, own_white, own_unexplained = self._moments(self._radial.unit(AllPairs(x, self.x)), own)
            prior = self._variance * self._radial.unit(AllPairs(x, others)) + own @ features.T
            return sd, prior - own_white.T @ white + self._level_variance * np.outer(own_unexplained, unexplained)

        return at

    def with_gradient(self, x: Array) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """The mean, the sd, and a function from derivatives by those two to gradients by x."""
        profile, slope = self._radial.profile_and_slope(self._radial.squared_distance(AllPairs(x, self.x)))
        features = self._features(x)
        mean, sd, white, unexplained = self._moments(profile, features)

        def gradient(by_mean: Array, by_sd: Array) -> Array:
            solved = blas.dtrsm(1.0, self._lower, white, lower=1, trans_a=1).T
            solved += (self._level_variance * unexplained)[:, None] * self._ones
            by_variance = (by_sd / sd)[:, None]  # twice that, which stands for the 2 of each square
            by_cross = by_mean[:, None] * self._alpha - by_variance * solved
            by_features = self._bowl_sd * (by_cross @ self._observed + by_variance * features)
            # ∂k/∂a is the slope times 2 (a − b) / length², so one matrix product serves every column.
            by_cross *= slope
            total = self._rates * (x * by_cross.sum(axis=1, keepdims=True) - by_cross @ self.x)
            total[:, self._bowl_columns] += Bowl.pullback(x.take(self._bowl_columns, axis=1), by_features)
            return total

        return mean, sd, gradient
