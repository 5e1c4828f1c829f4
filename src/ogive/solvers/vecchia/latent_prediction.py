"""A new point is a regression on the process at nearby sites, which carry their own uncertainty over to it."""

from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush

import numpy as np
from scipy.sparse import csr_array, vstack

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.gaussian import Covariance, DenseCovariance
from ogive.parallel import batches, in_parallel
from ogive.solvers.base import Predictor
from ogive.solvers.target import Target
from ogive.solvers.vecchia.chain import sparse_rows
from ogive.solvers.vecchia.latent_field import SitePosterior
from ogive.solvers.vecchia.prediction import LocalPredictor
from ogive.solvers.vecchia.regression import span_for
from ogive.solvers.vecchia.tree import MISSING

LANES = 16
NEGLIGIBLE = 1e-5  # as a share of a point's variance
PATIENCE = 100.0  # sites, after which ever more is negligible: a point's cost then has a bound, whatever the rows


@dataclass(frozen=True)
class SiteRegression(LocalPredictor):
    """Takes the posterior means at the sites for known values, so its variances leave theirs out."""

    basis_means: Array  # of the trend's basis, at the sites

    def _basis_at(self, neighbours: Array) -> Array:
        return self.basis_means.take(neighbours, axis=0)


@dataclass(frozen=True)
class LatentPredictor(Predictor):
    regression: SiteRegression
    posterior: SitePosterior

    def carried_variances(self, rows: csr_array) -> Array:
        """The variance of each row's weighted sum of the sites."""
        posterior = self.posterior
        count, size = posterior.c.shape
        chain = posterior.prior.sites.neighbours, posterior.c, posterior.chain.sd, posterior.variances
        return _spread(*chain, NEGLIGIBLE if size < count - 1 else 0.0, rows.indptr, rows.indices, rows.data)

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        if not variance:
            return self.regression(x, target, False)[0], None
        regression = self.regression
        means, variances = np.empty((len(x), regression.residuals.shape[1])), np.empty(len(x))

        def work(own: Array) -> None:
            neighbours, weights, left = regression.regress(x[own], target)
            means[own], left = regression.moments(x[own], target, neighbours, weights, left)
            variances[own] = left + self.carried_variances(sparse_rows(weights, neighbours, len(self.posterior.c)))

        regression.kriging.for_each(work, x)
        return means, variances


class CarriedCovariance(Covariance):
    """Λ Σ Λᵀ, where Λ holds the points' regression weights and Σ is the posterior covariance of the sites."""

    def __init__(self, predictor: LatentPredictor, x: Array, target: Target) -> None:
        self.predictor, self.x, self.target = predictor, x, target
        self._chain = predictor.posterior.chain

    @cached_property
    def _weights(self) -> csr_array:
        regression = self.predictor.regression

        def work(span: slice) -> csr_array:
            neighbours, weights, _ = regression.regress(self.x[span], self.target)
            return sparse_rows(weights, neighbours, len(self._chain.sd))

        return vstack(list(in_parallel(work, len(self.x), span_for(regression.kriging.count), "predicting")), "csr")

    def diagonal(self) -> Array:
        return self.predictor.carried_variances(self._weights)

    def rounding_scale(self) -> Array:
        return np.zeros(len(self.x))  # a sum of squares, beside the regression's difference of them

    def dense(self) -> Array:
        return self._chain.sandwich(self._weights)

    def subset(self, index: Array) -> Covariance:
        return CarriedCovariance(self.predictor, self.x[index], self.target)

    def mapped(self, matrix: Array) -> Covariance:
        used = np.flatnonzero(matrix.any(axis=0))
        if 0 < len(used) < len(self.x):
            return self.subset(used).mapped(matrix[:, used])
        return DenseCovariance(self._chain.sandwich(csr_array(matrix) @ self._weights))

    def times(self, weights: Array) -> Array:
        return self._weights @ self._chain.covariance_times(self._weights.T @ weights[:, None])[:, 0]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        chain, draws = self._chain, np.empty((count, len(self.x)))
        for batch in batches(slice(0, count), chain.columns_at_once):
            white = rng.standard_normal((len(chain.sd), batch.stop - batch.start))
            draws[batch] = (self._weights @ chain.root_times(white)).T
        return draws


@compiled
def _spread(
    neighbours: Array,
    c: Array,
    sd: Array,
    own_variances: Array,
    negligible: float,
    starts: Array,
    sites: Array,
    weights: Array,
) -> Array:
    """|sd (I − C)⁻ᵀλ|² for each sparse row λ, some of them side by side.

    A weight is handed down from site to site, latest first. Once it is lost beside the row's own total, it counts
    as independent of the others and goes no further.
    """
    variances = np.empty(len(starts) - 1)
    slots, loads = np.full(len(sd), -1, np.int32), np.empty((len(sd), LANES))
    load, total, visits = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    for first in range(0, len(variances), LANES):
        width, used, waiting = min(LANES, len(variances) - first), 0, [np.int32(0) for _ in range(0)]
        for lane in range(width):
            for entry in range(starts[first + lane], starts[first + lane + 1]):
                site = sites[entry]
                if slots[site] < 0:
                    slots[site], loads[used], used = used, 0.0, used + 1
                    heappush(waiting, np.int32(-site))
                loads[slots[site], lane] += weights[entry]
        total[:], visits[:] = 0.0, 0.0
        while waiting:
            site = -heappop(waiting)
            slot, slots[site], alive = slots[site], -1, 0
            own, whole = sd[site] ** 2, max(own_variances[site], sd[site] ** 2)
            for lane in range(LANES):
                square = loads[slot, lane] ** 2
                matters = square * whole > negligible * (1 + (visits[lane] / PATIENCE) ** 2) * total[lane]
                visits[lane] += matters
                total[lane] += square * (own if matters else whole)
                load[lane] = loads[slot, lane] * matters
                alive += matters
            for p in range(neighbours.shape[1] if alive else 0):
                other, share = neighbours[site, p], c[site, p]
                if other == MISSING:
                    break
                if slots[other] < 0:
                    slots[other], loads[used], used = used, 0.0, used + 1
                    heappush(waiting, np.int32(-other))
                slot = slots[other]
                for lane in range(LANES):
                    loads[slot, lane] += share * load[lane]
        for lane in range(width):
            variances[first + lane] = total[lane]
    return variances
