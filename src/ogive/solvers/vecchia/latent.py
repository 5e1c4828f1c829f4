"""Vecchia's approximation of the noise-free process, for Laplace's method.

A label or a count is so noisy that a few neighbours say little about a row, whereas the process at those
neighbours says nearly everything. The price is a linear system over all the sites in place of a product.
"""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Covariance
from ogive.gaussian.covariance import SumCovariance
from ogive.kernels.base import Kernel
from ogive.memory import require_memory
from ogive.solvers.base import Factor, Score, Solver, Weigh, nested_subsets
from ogive.solvers.target import Target
from ogive.solvers.vecchia.joint import PosteriorCovariance
from ogive.solvers.vecchia.latent_field import SitePrior, condition, nugget_for
from ogive.solvers.vecchia.latent_prediction import CarriedCovariance, LatentPredictor, SiteRegression
from ogive.solvers.vecchia.latent_score import kernel_score
from ogive.solvers.vecchia.latent_sites import Sites
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.prediction import Kriging
from ogive.solvers.vecchia.solver import EXACT_UP_TO
from ogive.solvers.vecchia.trend import Coefficients, Trend, local_part

MOST_NEIGHBOURS = 255  # a link is one byte
GAP_FACTOR = 4  # for the neighbours of a point in a gap, which depends on the whole shore
ROUGH_TOLERANCE = 1e-2  # of the solves behind the information, which only shapes the steps


class LatentVecchia(Solver):
    """`neighbours` is how many earlier sites each site is conditioned on. Equal inputs are one site."""

    name = "vecchia"

    def __init__(self, x: Array, neighbours: int | None = None) -> None:
        super().__init__(x)
        self.requested = neighbours
        self.neighbours = min(neighbours or (20 if x.shape[1] <= 3 else 40), MOST_NEIGHBOURS)
        require_memory(
            len(x) * self.neighbours * (min(self.neighbours, len(x)) / 2 + 80),
            f"the vecchia solver on {len(x):,} rows",
            "use fewer rows",
        )
        self._sites: Sites | None = None
        self._nugget: float | None = 0.0

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        """In learning the neighbours and the nugget carry over, so that the objective is smooth."""
        local = local_part(kernel)
        if not learning:
            return LatentFactor(self, kernel, noise, Sites(local, self.x, self._count), None)
        if self._sites is None:
            self._sites = Sites(local, self.x, self._count)
        factor = LatentFactor(self, kernel, noise, self._sites, self._nugget)
        self._nugget = factor.nugget
        return factor

    def _count(self, sites: int) -> int:
        is_small = self.requested is None and sites <= EXACT_UP_TO
        return max(sites - 1 if is_small else min(self.neighbours, sites - 1), 1)

    def warm_ups(self) -> list[Array]:
        return nested_subsets(self.x, smallest=500, ratio=6)

    def adapted(self, kernel: Kernel, noise: Array) -> Self:
        if self._sites is None or self._sites.suit(local_part(kernel)):
            return self
        fresh = copy.copy(self)
        fresh._sites = None
        return fresh


class LatentFactor(Factor):
    """The rows at a site count as their weighted average, and their scatter around it is plain noise.

    `nugget` is the one to keep to while learning. Without it, the factor does not depend on any before it.
    """

    solver: LatentVecchia

    def __init__(
        self,
        solver: LatentVecchia,
        kernel: Kernel,
        noise: Array,
        sites: Sites,
        nugget: float | None,
        prior: SitePrior | None = None,
    ) -> None:
        super().__init__(solver, kernel, noise)
        if not np.all(noise > 0):
            raise OgiveError("Laplace's method on the vecchia solver needs noise in every row; let it be learned")
        self.sites, self.trend = sites, Trend(kernel, solver.x)
        self.basis = self.trend.basis(solver.x)
        precisions = sites.add_up(1 / noise)
        self.site_noise, self.shares = 1 / precisions, 1 / noise / precisions[sites.places]
        least = nugget_for(self.site_noise, nugget)
        self.nugget = None if nugget is None else least
        self.posterior = condition(sites, local_part(kernel), self.site_noise, least, prior)
        self.prior = self.posterior.prior
        self.jitter = self.prior.rows.jitter if np.any(self.prior.rows.noise > self.site_noise) else 0.0

    def with_noise(self, noise: Array) -> Factor:
        return LatentFactor(self.solver, self.kernel, noise, self.sites, self.nugget, self.prior)

    def _smooth(self, y: Array, *tolerance: float) -> tuple[Array, Array, Array]:
        """Under the local terms alone: the posterior means at the sites, S⁻¹y and yᵀS⁻¹y."""
        places, posterior = self.sites.places, self.posterior
        averages = np.empty((len(self.sites), y.shape[1]))
        for j, column in enumerate(y.T):
            averages[:, j] = self.sites.add_up(self.shares * column)
        means = posterior.means(averages, *tolerance)
        scatter, misses = y - averages[places], averages - means
        own, shared = scatter / self.noise[:, None], misses * posterior.precisions[:, None]
        # As a sum of squares, the Gram matrix feels the means' errors only to second order.
        white = self.prior.chain.whiten(means)
        gram = scatter.T @ own + misses.T @ shared + white.T @ white
        return means, own + self.shares[:, None] * shared[places], gram

    def _fit(self, y: Array) -> tuple[Array, Array, Coefficients]:
        """The means and the solves for the columns [y, Φ], and the trend's posterior."""
        means, solved, gram = self._smooth(np.hstack([y, self.basis]))
        return means, solved, Coefficients(self.trend, gram)

    def _log_det(self, coefficients: Coefficients) -> float:
        scatter = float(np.log(self.noise).sum() - np.log(self.site_noise).sum())
        return scatter + self.posterior.log_det + coefficients.log_det

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        coefficients = self._fit(y)[2]
        return self._log_det(coefficients), coefficients.gram

    def solve(self, y: Array) -> Array:
        _, solved, coefficients = self._fit(y)
        return solved @ coefficients.detrend

    def _local_inverse_diagonal(self) -> Array:
        precisions = self.posterior.precisions
        at_sites = precisions * np.clip(1 - precisions * self.posterior.variances, 1e-12, 1)
        return (1 - self.shares) / self.noise + self.shares**2 * at_sites[self.sites.places]

    def inverse_diagonal(self) -> Array:
        diagonal = self._local_inverse_diagonal()
        if not self.trend.size:
            return diagonal
        _, solved, coefficients = self._fit(self.basis[:, :0])
        return diagonal - np.square(solved @ coefficients.basis_spread).sum(axis=1)

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        means, solved, coefficients = self._fit(y)
        combination, others = weigh(coefficients.gram)
        weights = np.outer(combination, combination) + others
        local_weights, residual = coefficients.local_weights(weights), coefficients.detrend @ combination
        of_kernel, moves = kernel_score(self.posterior, means, local_weights, means @ residual)
        by_noise = np.einsum("ij,ij->i", solved @ local_weights, solved) - self._local_inverse_diagonal()

        # The average information, ½ (∂S α)ᵀ P (∂S α), with the trend and the mean projected out of P.
        moves = np.hstack([moves[self.sites.places], noise_slopes.T * (solved @ residual)[:, None]])
        projected = solved.T @ moves
        of_mean = np.pad(others[1:, 1:], (1, 0))
        taken = coefficients.local_weights(of_mean)
        local_information = 0.5 * (self._smooth(moves, ROUGH_TOLERANCE)[2] - projected.T @ taken @ projected)

        owns = np.append(self.trend.owns, np.zeros(len(noise_slopes), bool))
        gradient, information = np.empty(len(owns)), np.zeros((len(owns),) * 2)
        gradient[~owns] = np.concatenate([of_kernel, 0.5 * noise_slopes @ by_noise])
        information[np.ix_(~owns, ~owns)] = local_information
        gradient[owns], information[np.ix_(owns, owns)] = coefficients.score(weights)
        return Score(self._log_det(coefficients), coefficients.gram, gradient, information)

    @cached_property
    def _kriging(self) -> Kriging:
        rows = self.prior.rows
        count = min(2 * self.sites.neighbours.shape[1], len(self.sites))
        return Kriging(
            rows,
            NeighbourSearch(rows.kernel, rows.x, self.sites.spread_out),
            count,
            min(GAP_FACTOR * count, len(self.sites)),
        )

    def predictor(self, y: Array) -> LatentPredictor:
        means, _, coefficients = self._fit(y)
        regression = SiteRegression(
            self._kriging, self.trend, means @ coefficients.detrend, coefficients, means[:, y.shape[1] :]
        )
        return LatentPredictor(regression, self.posterior)

    def covariance(self, x: Array, target: Target) -> Covariance:
        predictor = self.predictor(self.basis[:, :0])
        own = PosteriorCovariance(predictor.regression, x, target)
        return SumCovariance(own, CarriedCovariance(predictor, x, target))

    def extended(self, x: Array, noise: Array) -> Factor:
        solver = LatentVecchia(np.vstack([self.solver.x, x]), self.solver.requested)
        return solver.factor(self.kernel, np.concatenate([self.noise, noise]))

    @property
    def approximation(self) -> str | None:
        count = self.sites.neighbours.shape[1]
        if count >= len(self.sites) - 1:
            return None
        return f"{count} neighbours for the latent process and {self._kriging.count} for each prediction"
