"""The Vecchia solver: time and memory grow in proportion to the rows, for any kernel and any columns."""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Covariance
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import varying_columns
from ogive.kernels.radial import Radial
from ogive.kernels.sphere import Sphere
from ogive.memory import require_memory
from ogive.solvers.base import FEW_COLUMNS, Factor, Score, Solver, Weigh, nested_subsets, shuffled_rows
from ogive.solvers.target import Target
from ogive.solvers.vecchia.chain import Chain
from ogive.solvers.vecchia.joint import VecchiaPosteriorCovariance
from ogive.solvers.vecchia.likelihood import likelihood_terms
from ogive.solvers.vecchia.low_rank import NeighbourFactor
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.prediction import FEWEST, HELD_OUT, IN_GAPS, Kriging, LocalPredictor, choose_count
from ogive.solvers.vecchia.regression import NoisyRows
from ogive.solvers.vecchia.trend import Coefficients, TrendBasis, local_part

EXACT_UP_TO = 64
LARGE = 1000  # from here on, another order of the rows moves the log evidence by many units
WORTH_ADAPTING = 0.005  # nats a row
TRIAL_ROWS = 1024
ROUGH = 3.0  # times the variance that a plain average of the neighbours would have


class Vecchia(Solver):
    """`neighbours` is how many earlier rows each row is conditioned on in the likelihood."""

    name = "vecchia"
    is_exact = False

    def __init__(self, x: Array, neighbours: int | None = None) -> None:
        super().__init__(x)
        usual = len(x) if len(x) <= EXACT_UP_TO else 24 if varying_columns(x) <= FEW_COLUMNS else 48
        self.requested = neighbours
        self.neighbours = max(min(neighbours or usual, len(x) - 1), 1)
        self.resolution = 0.5 if len(x) > LARGE else 0.0
        require_memory(
            8 * len(x) * (3 * self.neighbours + 8 * x.shape[1]),
            f"the vecchia solver on {len(x):,} rows",
            "use fewer rows",
        )
        self.order = shuffled_rows(x)
        self._members: Array | None = None

    def on(self, x: Array) -> Self:
        return type(self)(x, self.requested)

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        return (VecchiaLearningFactor if learning else VecchiaFactor)(self, kernel, noise)

    def warm_ups(self) -> list[Array]:
        return nested_subsets(self.x, smallest=300, ratio=6)

    def members(self, kernel: Kernel) -> Array:
        """The neighbourhoods for learning. The first kernel to ask picks them, so the objective stays smooth."""
        if self._members is None:
            search = NeighbourSearch(local_part(kernel), self.x, self.order)
            tour = search.tour
            self._members = np.column_stack([search.earlier(self.neighbours)[tour], tour.astype(np.int32)])
        return self._members

    def adapted(self, kernel: Kernel, noise: Array) -> Self:
        """Picks new neighbours if, on a sample of rows, they leave clearly less variance than the old."""
        if self._members is None or self.neighbours >= len(self.x) - 1:
            return self
        local = local_part(kernel)
        rows, search = NoisyRows(local, self.x, noise), NeighbourSearch(local, self.x, self.order)
        old = self._members[:: -(-len(self.x) // TRIAL_ROWS)]
        own = old[:, -1]
        before, after = (
            np.log(rows.regress(self.x[own], neighbours)[1] + rows.noise[own]).mean()
            for neighbours in (old[:, :-1], search.before(np.argsort(self.order)[own], self.neighbours))
        )
        if (before - after) / 2 < WORTH_ADAPTING:
            return self
        fresh = copy.copy(self)
        fresh._members = None
        return fresh


class VecchiaFactor(NeighbourFactor):
    """It picks neighbours by its own kernel, so its answers do not depend on how that kernel was found."""

    solver: Vecchia

    def __init__(self, solver: Vecchia, kernel: Kernel, noise: Array) -> None:
        super().__init__(solver, kernel, noise)
        self.trend = TrendBasis(kernel, solver.x)
        self.basis = self.trend.basis(solver.x)
        self.rows = NoisyRows(local_part(kernel), solver.x, noise)
        self.jitter = self.rows.jitter
        self.count = min(max(FEWEST, solver.neighbours + 1), len(noise)) if self.local_terms else 1

    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.rows.kernel, self.solver.x, self.solver.order)

    @cached_property
    def chain(self) -> Chain:
        return Chain.of(self.rows, self.search, self.solver.neighbours if self.local_terms else 1)

    def _coefficients(self, y: Array) -> Coefficients:
        white = self.chain.whiten(np.hstack([y, self.basis]) if self.trend.size else y)
        return Coefficients(self.trend, white.T @ white)

    def _fit_trend(self, y: Array) -> tuple[Array, Coefficients]:
        """y less its trend, and the trend's posterior."""
        if not self.trend.size:  # y may have hundreds of columns, which need not be touched
            return np.ascontiguousarray(y), self._coefficients(y[:, :0])
        coefficients = self._coefficients(y)
        return y - self.basis @ (self.trend.root @ coefficients.means), coefficients

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        coefficients = self._coefficients(y)
        return self.chain.log_det + coefficients.log_det, coefficients.gram

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        members = self.solver.members(self.kernel)
        felt = noise_slopes * (self.noise / self.rows.noise)  # under the floor, the noise has no effect
        terms = likelihood_terms(self.rows, members, np.hstack([y, self.basis]), felt)
        coefficients = Coefficients(self.trend, terms.gram)
        combination, others = weigh(coefficients.gram)
        weights = np.outer(combination, combination) + others
        gram_slopes = np.einsum("pij,ij->p", terms.gram_slopes, coefficients.local_weights(weights))
        local_gradient = -0.5 * (terms.log_det_slopes + gram_slopes)
        gradient, information = coefficients.score(weights, local_gradient, terms.information)
        return Score(float(terms.log_det) + coefficients.log_det, coefficients.gram, gradient, information)

    def solve(self, y: Array) -> Array:
        return self.chain.precision_times(self._fit_trend(y)[0])

    def inverse_diagonal(self) -> Array:
        coefficients = self._coefficients(self.basis[:, :0])
        taken = self.chain.precision_times(self.basis @ coefficients.basis_spread)
        return self.chain.precision_diagonal() - np.einsum("ij,ij->i", taken, taken)

    def predictor(self, y: Array) -> LocalPredictor:
        kriging = Kriging(self.rows, self.search, self.count, min(IN_GAPS, len(y)) if self.local_terms else 0)
        return LocalPredictor(kriging, self.trend, *self._fit_trend(y))

    def covariance(self, x: Array, target: Target) -> Covariance:
        return VecchiaPosteriorCovariance(self.predictor(self.basis[:, :0]), x, target)

    def unpredictable(self) -> Array:
        return self.chain.sd**2

    def is_rough_map(self) -> bool:
        """Averaging n rows leaves a variance of noise / n. Far more is left where only the nearest count."""
        x, own, kernel = self.solver.x, self.solver.order[-HELD_OUT:], self.rows.kernel
        terms = [term.kernel if isinstance(term, Sphere) else term for term in kernel.terms]
        if x.shape[1] < 2 or kernel.smoothness > 1 or not all(isinstance(term, Radial) for term in terms):
            return False
        left = self.rows.regress(x[own], self.search.before(np.arange(len(x))[-HELD_OUT:], self.count))[1]
        return bool(np.median(left / self.rows.noise[own]) * self.count > ROUGH)

    def with_enough_neighbours(self, y: Array, most: int) -> Self:
        if not self.local_terms:
            return self
        residuals = self._fit_trend(y.reshape(-1, 1))[0][:, 0]
        settled = copy.copy(self)
        settled.count = choose_count(Kriging(self.rows, self.search, self.count), residuals, most)
        return settled

    def chain_in_words(self) -> str | None:
        count = self.solver.neighbours
        return f"{count} neighbours for the evidence" if count < len(self.noise) - 1 else None


class VecchiaLearningFactor(VecchiaFactor):
    """Its evidence comes from the solver's own neighbourhoods, as its score does."""

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        rows = NoisyRows(self.rows.kernel.fixed(), self.solver.x, self.noise)
        members, columns = self.solver.members(self.kernel), np.hstack([y, self.basis])
        terms = likelihood_terms(rows, members, columns, np.zeros((0, len(y))))
        coefficients = Coefficients(self.trend, terms.gram)
        return float(terms.log_det) + coefficients.log_det, coefficients.gram
