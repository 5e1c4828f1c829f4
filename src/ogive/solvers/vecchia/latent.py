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
from ogive.solvers.base import FEW_COLUMNS, Factor, Score, Solver, Weigh, nested_subsets
from ogive.solvers.target import Target
from ogive.solvers.vecchia.joint import VecchiaPosteriorCovariance
from ogive.solvers.vecchia.latent_field import SitePrior, Stabiliser
from ogive.solvers.vecchia.latent_prediction import CarriedCovariance, LatentPredictor, SiteRegression
from ogive.solvers.vecchia.latent_score import kernel_score
from ogive.solvers.vecchia.latent_sites import Sites, distinct_rows
from ogive.solvers.vecchia.low_rank import NeighbourFactor
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.prediction import IN_GAPS, Kriging
from ogive.solvers.vecchia.regression import MOST_IN_LANES
from ogive.solvers.vecchia.solver import EXACT_UP_TO, Vecchia, VecchiaFactor
from ogive.solvers.vecchia.trend import Coefficients, TrendBasis, is_trend, local_part

MANY_SITES = 200_000
MOST_NEIGHBOURS = 255  # a link is one byte
RESOLUTION = 0.3  # the approximation's own error in the log evidence is a few units
ROUGH_TOLERANCE = 1e-2  # of the solves behind the information, which only shapes the steps


def usual_neighbours(kernel: Kernel, sites: int, width: int) -> int:
    """Near sites hide the far ones less well under a smooth kernel, and far less well in many columns."""
    if sites <= EXACT_UP_TO:
        return sites
    if width > FEW_COLUMNS:
        return MOST_IN_LANES - 1 if sites <= MANY_SITES else 48
    return (20 if kernel.smoothness < 2 else 30) + 10 * (width == 3)


class LatentVecchia(Solver):
    """`neighbours` is how many earlier sites each site is conditioned on. Equal inputs are one site."""

    name = "vecchia"
    is_exact = False

    def __init__(self, x: Array, neighbours: int | None = None) -> None:
        super().__init__(x)
        self.requested = neighbours
        self.resolution = RESOLUTION if len(x) > EXACT_UP_TO else 0.0
        self._sites: Sites | None = None
        self._stabiliser = Stabiliser()

    def on(self, x: Array) -> Self:
        return type(self)(x, self.requested)

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        """In learning the neighbours and the steadying carry over, so that the objective is smooth."""
        if not learning:
            return LatentFactor(self, kernel, noise, self._choose(local_part(kernel)), None)
        if self._sites is None:
            self._sites = self._choose(local_part(kernel))
        return LatentFactor(self, kernel, noise, self._sites, self._stabiliser)

    def _choose(self, kernel: Kernel) -> Sites:
        rows, places = distinct_rows(kernel, self.x)
        wanted = self.requested or usual_neighbours(kernel, *self.x[rows].shape)
        count = max(min(wanted, len(rows) - 1, MOST_NEIGHBOURS), 1)
        require_memory(
            len(rows) * count * (count / 2 + 80), f"the vecchia solver on {len(self.x):,} rows", "use fewer rows"
        )
        return Sites(kernel, self.x[rows], places, count)

    def warm_ups(self) -> list[Array]:
        return nested_subsets(self.x, smallest=500, ratio=6)

    def adapted(self, kernel: Kernel, noise: Array) -> Self:
        if self._sites is None or self._sites.suit(local_part(kernel)):
            return self
        fresh = copy.copy(self)
        fresh._sites, fresh._stabiliser = None, Stabiliser()
        return fresh


class LatentFactor(NeighbourFactor):
    """The rows at a site count as their weighted average, and their scatter around it is plain noise.

    `stabiliser` is shared while learning. Without it, the factor does not depend on any before it.
    """

    solver: LatentVecchia

    def __init__(
        self,
        solver: LatentVecchia,
        kernel: Kernel,
        noise: Array,
        sites: Sites,
        stabiliser: Stabiliser | None,
        priors: dict[int, SitePrior] | None = None,
    ) -> None:
        super().__init__(solver, kernel, noise)
        if not np.all(noise > 0):
            raise OgiveError("Laplace's method on the vecchia solver needs noise in every row; let it be learned")
        self.sites, self.trend = sites, TrendBasis(kernel, solver.x)
        self.basis = self.trend.basis(solver.x)
        self.count = min(2 * sites.neighbours.shape[1], len(sites))
        precisions = sites.add_up(1 / noise)
        self.site_noise, self.shares = 1 / precisions, 1 / noise / precisions[sites.places]
        self._stabiliser, self._priors = stabiliser, priors or {}
        self.posterior = (stabiliser or Stabiliser()).condition(
            sites, local_part(kernel), self.site_noise, self._priors
        )
        self.prior = self.posterior.prior
        self.jitter = self.prior.rows.jitter if np.any(self.prior.rows.noise > self.site_noise) else 0.0

    def with_noise(self, noise: Array) -> Factor:
        return LatentFactor(self.solver, self.kernel, noise, self.sites, self._stabiliser, self._priors)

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

        local_gradient = np.concatenate([of_kernel, 0.5 * noise_slopes @ by_noise])
        gradient, information = coefficients.score(weights, local_gradient, local_information)
        return Score(self._log_det(coefficients), coefficients.gram, gradient, information)

    @cached_property
    def _kriging(self) -> Kriging:
        rows = self.prior.rows
        search = NeighbourSearch(rows.kernel, rows.x, self.sites.spread_out)
        return Kriging(rows, search, self.count, min(IN_GAPS, len(self.sites)))

    def predictor(self, y: Array) -> LatentPredictor:
        means, _, coefficients = self._fit(y)
        regression = SiteRegression(
            self._kriging, self.trend, means @ coefficients.detrend, coefficients, means[:, y.shape[1] :]
        )
        return LatentPredictor(regression, self.posterior)

    def covariance(self, x: Array, target: Target) -> Covariance:
        predictor = self.predictor(self.basis[:, :0])
        own = VecchiaPosteriorCovariance(predictor.regression, x, target)
        return SumCovariance(own, CarriedCovariance(predictor, x, target))

    def unpredictable(self) -> Array:
        return self.noise

    def tolerated(self) -> float:
        """This chain misses little itself, so inducing points may add only 5% to the posterior's variance."""
        return min(super().tolerated(), 0.05 * float(np.mean(1 - self.noise * self._local_inverse_diagonal())))

    def with_kernel(self, kernel: Kernel) -> NeighbourFactor:
        """Without a local term the noise is independent, and needs no sites."""
        if all(map(is_trend, kernel.terms)):
            return VecchiaFactor(Vecchia(self.solver.x), kernel, self.noise)
        return super().with_kernel(kernel)

    def chain_in_words(self) -> str | None:
        count = self.sites.neighbours.shape[1]
        return f"{count} neighbours for the latent process" if count < len(self.sites) - 1 else None
