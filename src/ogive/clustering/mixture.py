"""Variational inference for the mixture, at given kernels.

A series belongs to cluster k with chance πₖ, where π is uniform on the simplex. Its covariance around that
cluster's curve is S / w with w ~ Gamma(df / 2, df / 2), so a wild series needs no cluster of its own.
The posterior is approximated by q(curves) q(π) Π q(cluster, w).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from ogive.arrays import Array
from ogive.clustering.deviations import SufficientStatistics
from ogive.clustering.means import MeanPrior, Means

DEGREES = (3.0, 4.0, 6.0, 9.0, 14.0, 22.0, 35.0, 60.0, 100.0, 250.0, 1000.0)


def log_student(distances: Array, points: Array, df: float) -> Array:
    """The log density of a multivariate t at these squared distances, less its −½ log|S|."""
    constant = gammaln((df + points) / 2) - gammaln(df / 2) - points / 2 * np.log(df * np.pi)
    return constant[:, None] - (df + points[:, None]) / 2 * np.log1p(distances / df)


def chances(statistics: SufficientStatistics, distances: Array, sizes: Array, df: float) -> tuple[Array, Array]:
    """Each series' memberships, and its term of the bound."""
    logs = log_student(distances, statistics.points, df) + digamma(1 + sizes) - digamma(np.sum(1 + sizes))
    top = logs.max(axis=1)
    odds = np.exp(np.maximum(logs - top[:, None], -200))  # subnormal numbers would slow every product
    total = odds.sum(axis=1)
    return odds / total[:, None], top + np.log(total) - 0.5 * statistics.log_determinants


@dataclass(frozen=True, eq=False)
class VariationalMixture:
    statistics: SufficientStatistics
    prior: MeanPrior
    df: float
    curves: Means
    sizes: Array  # q(π) is Dirichlet(1 + sizes)
    distances: Array  # (series, clusters)
    memberships: Array  # (series, clusters)
    bound: float  # on the log evidence

    @classmethod
    def of(
        cls, statistics: SufficientStatistics, prior: MeanPrior, df: float, memberships: Array, trust: Array
    ) -> "VariationalMixture":
        """Fits the curves to these memberships, and then the memberships to the curves. `trust` is E[w]."""
        curves, sizes = prior.given(*statistics.pooled(memberships * trust)), memberships.sum(axis=0)
        distances = statistics.distances(curves.means, curves.covariances)
        memberships, terms = chances(statistics, distances, sizes, df)
        total = np.sum(1 + sizes)
        divergence = gammaln(total) - gammaln(1 + sizes).sum() - gammaln(len(sizes))
        divergence += sizes @ (digamma(1 + sizes) - digamma(total))
        bound = float(terms.sum() - curves.divergence - divergence)
        return cls(statistics, prior, df, curves, sizes, distances, memberships, bound)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def labels(self) -> Array:
        return self.memberships.argmax(axis=1)

    @property
    def trust(self) -> Array:
        return (self.df + self.statistics.points[:, None]) / (self.df + self.distances)

    def trust_in(self, memberships: Array) -> Array:
        """A first guess at `trust` under other memberships, of any number of clusters."""
        trust = np.sum(self.memberships * self.trust, axis=1, keepdims=True)
        # Three that were far from the old curve may be a cluster; fewer stay outliers, even of their own curve.
        sizes = memberships.sum(axis=0)
        return trust * np.where(sizes > 2.5, sizes / (trust[:, 0] @ memberships + 1e-300), 1)

    def regrouped(self, memberships: Array) -> "VariationalMixture":
        """One step from other memberships."""
        return VariationalMixture.of(self.statistics, self.prior, self.df, memberships, self.trust_in(memberships))

    def among(self, kept: Array) -> Array:
        """The memberships if there were only these clusters."""
        return chances(self.statistics, self.distances[:, kept], self.sizes[kept], self.df)[0]

    def only(self, kept: Array) -> "VariationalMixture":
        return VariationalMixture.of(self.statistics, self.prior, self.df, self.among(kept), self.trust[:, kept])

    def settled(self, steps: int = 30, tolerance: float = 0.05) -> "VariationalMixture":
        """Each step raises the bound."""
        for _ in range(steps):
            before, self = (
                self,
                VariationalMixture.of(self.statistics, self.prior, self.df, self.memberships, self.trust),
            )
            if self.bound - before.bound < tolerance * max(1, len(self.statistics) / 200):
                break
        return self

    def tails(self, weights: Array) -> tuple[float, Array]:
        """The likeliest df, and a scale for the series under each column of weights."""
        distances, points = np.sum(self.memberships * self.distances, axis=1, keepdims=True), self.statistics.points
        typical = np.log(np.maximum(distances[:, 0], 1e-6) / np.maximum(points, 1))
        weights = weights + 1e-100

        def fit(df: float) -> tuple[float, float, Array]:
            scales = np.exp(typical @ weights / weights.sum(axis=0))
            for _ in range(4):
                trust = weights * (df + points[:, None]) / (df + distances / scales)
                scales = np.maximum(distances[:, 0] @ trust / (points @ trust), 1e-6)
            logs = log_student(distances / scales, points, df) - 0.5 * points[:, None] * np.log(scales)
            return float(np.vdot(weights, logs)), df, scales

        return max(map(fit, DEGREES))[1:]
