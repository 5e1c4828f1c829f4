"""Predictions in which low-rank terms are estimated from all the rows, and only the rest from neighbours.

A few neighbours can neither tell a slow trend from a season nor average the noise out of either. Through its
inducing points such a term is a regression on a basis Φ, so S = S_rest + Φ Φᵀ, and Woodbury's identity joins both.
"""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.gaussian import Covariance, RootCovariance
from ogive.gaussian.covariance import Deferred, SumCovariance
from ogive.gaussian.factor import row_variances
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned
from ogive.kernels.radial import Radial
from ogive.kernels.sphere import Sphere
from ogive.memory import available_memory
from ogive.parallel import for_each, spans
from ogive.solvers.base import FEW_COLUMNS, MOST_EXACT_ROWS, Factor, Predictor, Score, Weigh, shuffled_rows
from ogive.solvers.dense import Dense, DenseFactor
from ogive.solvers.target import FUNCTION, Target
from ogive.solvers.vecchia.inducing import on_inducing_points
from ogive.solvers.vecchia.joint import require_room_to_join
from ogive.solvers.vecchia.sweeps import SweptFactor, can_sweep
from ogive.solvers.vecchia.trend import is_trend, posterior_spread

MANY_NEIGHBOURS, MOST_NEIGHBOURS = 256, 500  # many cost about as much for each point as all the rows do
MOST_IN_SPACE_AND_TIME = 128  # more refine only a site's own past, at a cost that grows with their cube
MOST_EXACT_NUMBERS = 200_000_000
MOST_INDUCING = 500  # for one term
ROWS_FOR_EACH_INDUCING = 4
MOST_NUMBERS = 25_000_000  # in Φ
TOLERATED = 0.004  # of the noise: 64 neighbours miss at least four times as much of a smooth term
POINTS_AT_ONCE = 4096
WORSE_FIT, OVERFIT = 0.01, 20.0  # nats a row, and in all: the parameters were learned to suit the neighbours


class NeighbourFactor(Factor):
    """What both forms of Vecchia's approximation share. `count` is the number of neighbours for a prediction."""

    count: int

    @property
    def local_terms(self) -> tuple[int, ...]:
        return tuple(place for place, term in enumerate(self.kernel.terms) if not is_trend(term))

    @abstractmethod
    def chain_in_words(self) -> str | None:
        """None if the chain is exact."""

    @property
    def approximation(self) -> str | None:
        chain = self.local_terms and self.chain_in_words()
        return f"{chain} and {self.count} for each prediction" if chain else None

    @abstractmethod
    def unpredictable(self) -> Array:
        """For each row, the variance that the others leave of it, or less."""

    def tolerated(self) -> float:
        """The share of that which inducing points may miss, and still do better than neighbours."""
        return TOLERATED

    def is_rough_map(self) -> bool:
        """Whether a few near rows say it all, so that inducing points would cost much and change nothing."""
        return False

    def with_enough_neighbours(self, y: Array, most: int) -> Self:
        return self

    def with_kernel(self, kernel: Kernel) -> "NeighbourFactor":
        factor = self.solver.factor(kernel, self.noise)
        assert isinstance(factor, NeighbourFactor)
        return factor

    def settled(self, y: Array, by_terms: bool) -> Factor:
        if not self.approximation:
            return self
        x = self.solver.x
        numbers = self.solver.processes * len(x) ** 2
        can_be_exact = (
            len(x) <= MOST_EXACT_ROWS and numbers <= MOST_EXACT_NUMBERS and 24 * numbers < available_memory()
        )
        too_many = MANY_NEIGHBOURS // (2 if x.shape[1] > FEW_COLUMNS else 1)
        split = self._split(y) if by_terms or not self.is_rough_map() else None
        most = MOST_IN_SPACE_AND_TIME if _moves_roughly(self.kernel) else MOST_NEIGHBOURS
        found = (split or self).with_enough_neighbours(y, MANY_NEIGHBOURS if can_be_exact else most)
        if can_be_exact and found.count >= too_many:
            return ExactFactor(self)
        needs_more = found.count >= MOST_NEIGHBOURS and x.shape[1] > FEW_COLUMNS
        return SweptFactor(found) if needs_more and can_sweep(len(x)) else found

    def _split(self, y: Array) -> "SplitFactor | None":
        """Neighbours forgive a period that is slightly off and inducing points do not, so the evidence decides."""
        if not (inducing := self._inducing()):
            return None
        split = SplitFactor(self, inducing)
        return split if _log_density(split, y) > _log_density(self, y) - WORSE_FIT * len(y) - OVERFIT else None

    def _inducing(self) -> dict[int, DenseFactor]:
        order = shuffled_rows(self.solver.x)
        x, noise, tolerated, found = self.solver.x[order], self.unpredictable()[order], self.tolerated(), {}
        room = min(MOST_NUMBERS, available_memory() // 64) // (len(x) * self.solver.processes)
        for place in self.local_terms:
            most = min(MOST_INDUCING, len(x) // ROWS_FOR_EACH_INDUCING, room)
            if most and (inducing := on_inducing_points(self.kernel.terms[place], x, noise, most, tolerated)):
                found[place], room = inducing, room - len(inducing.noise)
        return found


def _moves_roughly(kernel: Kernel) -> bool:
    """Whether a term is a field times a rough kernel on one other column, so that near rows screen the far ones."""
    products = (term.leaves() for term in kernel.terms if term.smoothness <= 1)
    return any(
        [len(leaf.positions) if isinstance(leaf, Radial | Sphere) else 0 for leaf in leaves] == [2, 1]
        for leaves in products
    )


def _log_density(factor: Factor, y: Array) -> float:
    log_det, gram = factor.evidence_terms(y[:, None])
    return -0.5 * (log_det + gram[0, 0])


class ExactFactor(DenseFactor):
    """One factorisation of all the rows, which learning could not afford at every step."""

    def __init__(self, whole: NeighbourFactor) -> None:
        super().__init__(Dense(whole.solver.x), whole.kernel, whole.noise)
        self._chain = whole.chain_in_words()

    @property
    def approximation(self) -> str:
        return f"{self._chain} and all the rows for predictions"


class SplitFactor(Factor):
    """`inducing` holds the low-rank terms by their positions in the kernel, and `rest` has the other terms."""

    def __init__(self, whole: NeighbourFactor, inducing: dict[int, DenseFactor]) -> None:
        super().__init__(whole.solver, whole.kernel, whole.noise)
        self.whole, self.inducing = whole, inducing
        self.others = [place for place in range(len(self.kernel.terms)) if place not in inducing]
        self.rest = whole.with_kernel(add_up([self.kernel.terms[place] for place in self.others]))
        self.jitter, self.basis = self.rest.jitter, self.loadings(self.solver.x, FUNCTION)
        self.log_det, self.spread = posterior_spread(self.rest.evidence_terms(self.basis)[1])

    @property
    def local_terms(self) -> tuple[int, ...]:
        return tuple(self.others[place] for place in self.rest.local_terms)

    def wanted(self, target: Target) -> dict[int, DenseFactor]:
        return {place: one for place, one in self.inducing.items() if target.terms is None or place in target.terms}

    def of_rest(self, target: Target) -> Target | None:
        """What the target takes of the other terms, if anything."""
        own = tuple(k for k, place in enumerate(self.others) if target.terms is None or place in target.terms)
        return replace(target, terms=own) if own else None

    def loadings(self, x: Array, target: Target) -> Array:
        """How the target at x depends on the coefficients, which are independent before any data."""
        ends = np.cumsum([len(inducing.noise) for inducing in self.inducing.values()])
        loadings, wanted, whole = np.zeros((len(x), ends[-1])), self.wanted(target), replace(target, terms=None)
        for end, (place, inducing) in zip(ends, self.inducing.items(), strict=True):
            for rows in spans(len(x) if place in wanted else 0, POINTS_AT_ONCE):
                loadings[rows, end - len(inducing.noise) : end] = inducing.whitened_cross(x[rows], whole).T
        return loadings

    def coefficients(self, y: Array) -> Array:
        return self.spread @ (self.spread.T @ (self.basis.T @ self.rest.solve(y)))

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        """As a sum of squares, so that nothing large cancels."""
        coefficients = self.coefficients(y)
        log_det, gram = self.rest.evidence_terms(y - self.basis @ coefficients)
        return log_det + self.log_det, gram + coefficients.T @ coefficients

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        return self.whole.score(y, noise_slopes, weigh)

    def solve(self, y: Array) -> Array:
        return self.rest.solve(y - self.basis @ self.coefficients(y))

    def inverse_diagonal(self) -> Array:
        return self._inverse_diagonal.copy()

    @cached_property
    def _inverse_diagonal(self) -> Array:
        diagonal = self.rest.inverse_diagonal()
        taken = self.rest.solve(self.basis) @ self.spread  # S⁻¹ = S_rest⁻¹ − taken takenᵀ
        return np.maximum(diagonal - np.einsum("ij,ij->i", taken, taken), 1e-14 * diagonal)

    def with_enough_neighbours(self, y: Array, most: int) -> Self:
        self.rest = self.rest.with_enough_neighbours(y - self.basis @ self.coefficients(y[:, None])[:, 0], most)
        return self

    @property
    def count(self) -> int:
        return self.rest.count

    def predictor(self, y: Array) -> Predictor:
        return SplitPredictor(self, y, self.coefficients(y))

    @cached_property
    def _of_basis(self) -> Predictor:
        return self.rest.predictor(self.basis)

    def error_root(self, x: Array, target: Target) -> Array:
        """A root of the covariance that the coefficients' uncertainty adds (Rasmussen and Williams, eq. 2.41)."""
        loadings = self.loadings(x, target)
        if of_rest := self.of_rest(target):
            loadings -= self._of_basis(x, of_rest, False)[0]
        return loadings @ self.spread

    def covariance(self, x: Array, target: Target) -> Covariance:
        require_room_to_join(len(x), 32 * len(self.spread))
        # What the inducing points leave of a term is nothing among the rows, and all of it far from them.
        parts = [inducing.covariance(x, replace(target, terms=None)) for inducing in self.wanted(target).values()]
        if of_rest := self.of_rest(target):
            parts.append(self.rest.covariance(x, of_rest))
        return SumCovariance(CoefficientCovariance(self, x, target), *parts)

    @property
    def approximation(self) -> str:
        if self.rest.approximation:
            return f"{self.rest.approximation}, with {len(self.spread)} inducing points for the low-rank terms"
        return f"{self.whole.chain_in_words()} and {len(self.spread)} inducing points for predictions"


class CoefficientCovariance(Deferred):
    """What the coefficients' uncertainty adds at x. Its root is large, and a product can do without it."""

    def __init__(self, factor: SplitFactor, x: Array, target: Target) -> None:
        self.factor, self.x, self.target = factor, x, target

    def _made(self) -> Covariance:
        return RootCovariance(self.factor.error_root(self.x, self.target))

    def times(self, weights: Array) -> Array:
        """The root times a vector is the prediction from those coefficients, where all the data are zero."""
        factor, used = self.factor, np.flatnonzero(weights)
        if not 0 < 2 * len(used) < len(weights):
            return self._whole.times(weights)
        coefficients = factor.spread @ (weights[used] @ factor.error_root(self.x[used], self.target))
        predictor = SplitPredictor(factor, np.zeros((len(factor.basis), 1)), coefficients[:, None])
        return predictor(self.x, self.target, False)[0][:, 0]


class SplitPredictor(Predictor):
    def __init__(self, factor: SplitFactor, y: Array, coefficients: Array) -> None:
        self.factor, self._coefficients = factor, coefficients
        self._residuals = y - factor.basis @ coefficients
        ends = np.cumsum([len(inducing.noise) for inducing in factor.inducing.values()])
        self._low_rank = {
            place: inducing.predictor(np.tril(inducing.lower) @ own)
            for (place, inducing), own in zip(
                factor.inducing.items(), np.split(coefficients, ends[:-1]), strict=True
            )
        }
        self._columns = y.shape[1]

    @cached_property
    def _rest(self) -> Predictor:
        return self.factor.rest.predictor(self._residuals)

    @cached_property
    def _rest_and_basis(self) -> Predictor:
        """The variance needs the basis predicted too, and one regression on the neighbours serves both."""
        return self.factor.rest.predictor(np.hstack([self._residuals, self.factor.basis]))

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        return self._moments(x, target) if variance else (self._means(x, target), None)

    def _means(self, x: Array, target: Target) -> Array:
        means, whole = np.zeros((len(x), self._columns)), replace(target, terms=None)

        def work(rows: slice) -> None:
            for place in self.factor.wanted(target):
                means[rows] += self._low_rank[place](x[rows], whole, False)[0]

        for_each(work, len(x), POINTS_AT_ONCE, "predicting")
        if of_rest := self.factor.of_rest(target):
            means += self._rest(x, of_rest, False)[0]
        return means

    def _moments(self, x: Array, target: Target) -> tuple[Array, Array]:
        """The loadings give the low-rank terms' means, and how much of those terms the inducing points hold."""
        factor, whole = self.factor, replace(target, terms=None)
        means, variances = np.empty((len(x), self._columns)), np.empty(len(x))
        for rows in spans(len(x), POINTS_AT_ONCE):
            progress.report("predicting", rows.start, len(x))
            loadings, own = factor.loadings(x[rows], target), Aligned(x[rows], x[rows])
            prior = sum(whole.prior(one.kernel, own) for one in factor.wanted(target).values())
            means[rows] = loadings @ self._coefficients
            variances[rows] = np.maximum(prior - row_variances(loadings), 0)
            if of_rest := factor.of_rest(target):
                found, left = self._rest_and_basis(x[rows], of_rest, True)
                means[rows] += found[:, : self._columns]
                variances[rows] += 0.0 if left is None else left
                loadings -= found[:, self._columns :]
            variances[rows] += row_variances(loadings @ factor.spread)
        return means, variances
