"""Exact conditioning through the Cholesky factor of the whole covariance: O(n³) time, one n × n array."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import blas

from ogive import progress
from ogive.arrays import Array
from ogive.gaussian import Covariance, DenseCovariance
from ogive.gaussian.jitter import LEARNING_JITTER, cholesky_with_jitter, try_cholesky
from ogive.gaussian.triangular import gram_of_lower, inverse_columns, invert_lower
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned, AllPairs, ColumnSlope, FeatureSlope, Slope, Tiling
from ogive.kernels.related import TableSlope
from ogive.kernels.stacks import stacked
from ogive.memory import require_memory
from ogive.parallel import spans
from ogive.solvers import mixed_precision, observed_rows, projection
from ogive.solvers.base import Factor, Predictor, Score, Solver, Weigh, nested_subsets, shuffled_rows
from ogive.solvers.prior import PriorCovariance
from ogive.solvers.tabulated import TableContraction
from ogive.solvers.target import Target
from ogive.solvers.tiles import (
    TILE_ROWS,
    TILE_SIZE,
    ColumnContraction,
    Contraction,
    FeatureContraction,
    kernel_matrix,
    transposed_product,
    upper_tiles,
)
from ogive.threads import threads_for

BATCH_SIZE = 2_000_000  # entries of the cross-covariance that a prediction holds at once
MOST_COPIED = 3000  # rows of a factor; beyond, touching the memory of a copy costs more than inverting in parts
MOST_STACKED_ROWS = 16
MOST_STACKED = 500  # observed rows; beyond, the solves outweigh the calls, and may not be wanted


class Dense(Solver):
    name = "dense"
    holds_matrices = has_stand_in = True

    def __init__(self, x: Array) -> None:
        super().__init__(x)
        require_memory(
            16 * len(x) ** 2,
            f"the dense solver on {len(x):,} rows",
            'leave the solver on "auto", or use fewer rows',
        )
        self.tiles = upper_tiles(len(x))
        self.most_stacked_rows = min(MOST_STACKED_ROWS, TILE_SIZE // x.size) if 0 < len(x) <= MOST_STACKED else 0
        self._workspace: Array | None = None
        self.slopes: dict[int, list[Slope | float]] = {}  # of the latest learning factor, by tile
        self._shared: Kernel | None = None
        self._kept: Array | None = None  # the shared kernel's matrix, once it has been needed

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        return (DenseLearningFactor if learning else DenseFactor)(self, kernel, noise)

    @contextmanager
    def sharing(self, kernel: Kernel) -> Iterator[None]:
        self._shared = kernel
        try:
            yield
        finally:
            self._shared = self._kept = None

    def kept(self, kernel: Kernel) -> Array | None:
        return self._kept if kernel is self._shared else None

    def keep(self, kernel: Kernel, upper: Array) -> None:
        """Copies a kernel's tiles into a whole matrix, if that kernel is being shared."""
        if kernel is self._shared:
            self._kept = upper.copy()
            for rows, columns in self.tiles:
                self._kept[columns, rows] = upper[rows, columns].T

    def upper_matrix(self, kernel: Kernel) -> Array:
        if (kept := self.kept(kernel)) is not None:
            return kept.copy()
        matrix, tile = np.zeros((len(self.x),) * 2), Tiling(self.x, self.x)
        for rows, columns in self.tiles:
            matrix[rows, columns] = kernel.values(tile(rows, columns))
        if kernel is self._shared:
            self.slopes.clear()  # they are another kernel's
            self.keep(kernel, matrix)
        return matrix

    def kernel_rows(self, kernel: Kernel, rows: Array) -> Array:
        """Those rows of K. For many processes it is quicker to work out all of it once."""
        if kernel is self._shared and self._kept is None and self.processes * len(rows) > len(self.x):
            self.upper_matrix(kernel)
        kept = self.kept(kernel)
        return kernel_matrix(kernel.values, self.x[rows], self.x) if kept is None else kept[rows]

    @cached_property
    def shuffled(self) -> Array:
        return shuffled_rows(self.x)

    def workspace(self) -> Array:
        """One array for every step of learning: touching fresh memory costs as much as the kernel does."""
        if self._workspace is None:
            self._workspace = np.zeros((len(self.x),) * 2)
        return self._workspace

    def warm_ups(self) -> list[Array]:
        return nested_subsets(self.x, smallest=80, ratio=3)


class DenseFactor(Factor):
    """Tiles fill the upper triangle of a C-ordered array, which LAPACK sees as a lower triangle."""

    solver: Dense
    least_jitter = 0.0

    def __init__(self, solver: Dense, kernel: Kernel, noise: Array, lower: Array | None = None) -> None:
        super().__init__(solver, kernel, noise)
        if lower is None:
            lower, self.jitter = cholesky_with_jitter(self._covariance, self.least_jitter)
        self.lower = lower

    def _kernel_matrix(self) -> Array:
        return self.solver.upper_matrix(self.kernel)

    def _covariance(self, jitter: float) -> Array:
        matrix = self._kernel_matrix()
        diagonal = matrix.diagonal() * (1 + jitter) + self.noise
        if jitter:  # a row with no variance at all has no scale of its own
            diagonal[diagonal == 0] = jitter * diagonal.mean()
        np.fill_diagonal(matrix, diagonal)
        return matrix.T

    def whiten(self, y: Array, overwrite: bool = False) -> Array:
        """L⁻¹y."""
        with threads_for(y.size * len(y)):
            return blas.dtrsm(1.0, self.lower, y, lower=1, overwrite_b=overwrite)

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        white = self.whiten(y)
        return self.log_det(), white.T @ white

    def log_det(self) -> float:
        return 2 * float(np.log(self.lower.diagonal()).sum())

    def solve(self, y: Array) -> Array:
        with threads_for(y.size * len(y)):
            return blas.dtrsm(1.0, self.lower, self.whiten(y), lower=1, trans_a=1, overwrite_b=1)

    def inverse_diagonal(self) -> Array:
        return self._inverse_diagonal.copy()

    @cached_property
    def _inverse_diagonal(self) -> Array:
        if len(self.lower) <= MOST_COPIED:
            return _squares_by_column(invert_lower(self.lower.copy(order="F")))
        return np.concatenate([np.einsum("ij,ij->i", some, some) for some in inverse_columns(self.lower)])

    @cached_property
    def _observed(self) -> observed_rows.ObservedRows:
        x = self.solver.x
        return observed_rows.ObservedRows(x, self.noise <= observed_rows.MOST_NOISE * self.kernel.diagonal(x))

    def observed_at(self, x: Array, target: Target) -> Array:
        """For each row of x the observed row whose identities give the target there, or else −1."""
        is_large = len(self.noise) >= observed_rows.FEWEST_ROWS and len(x) >= observed_rows.FEWEST_ASKED
        if is_large and not self.jitter and target.is_all_of(self.kernel):
            return self._observed.find(x)
        return np.full(len(x), -1)

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        return self.solver.factor(self.kernel, self.noise, learning=True).score(y, noise_slopes, weigh)

    def whitened_cross(self, x: Array, target: Target) -> Array:
        """L⁻¹ Cov(observed rows, target at x)."""
        cross = kernel_matrix(partial(target.cross, self.kernel), x, self.solver.x)
        return self.whiten(cross.T, overwrite=True)

    def predictor(self, y: Array) -> Predictor:
        return DensePredictor(self, y)

    def covariance(self, x: Array, target: Target) -> Covariance:
        return DensePosteriorCovariance(self, x, target)

    def extended(self, x: Array, noise: Array) -> Factor:
        count, solver = len(self.lower), Dense(np.vstack([self.solver.x, x]))
        white = self.whitened_cross(x, Target())
        corner = kernel_matrix(self.kernel.values, x, x)
        corner[np.diag_indices(len(x))] = corner.diagonal() * (1 + self.jitter) + noise
        corner_factor = try_cholesky((corner - white.T @ white).T)
        noise = np.concatenate([self.noise, noise])
        if corner_factor is None:
            return DenseFactor(solver, self.kernel, noise)
        lower = np.zeros((len(noise),) * 2, order="F")
        lower[:count, :count] = self.lower
        lower[count:, :count], lower[count:, count:] = white.T, corner_factor
        grown = DenseFactor(solver, self.kernel, noise, lower)
        grown.jitter = self.jitter
        return grown


class DenseLearningFactor(DenseFactor):
    """Keeps the kernel's slopes from the pass that builds S, and turns its factor into S⁻¹ in place."""

    least_jitter = LEARNING_JITTER
    _inverse_lower: Array | None = None

    def inverse_diagonal(self) -> Array:
        self._inverse_lower = invert_lower(self.lower.copy(order="F"))
        return _squares_by_column(self._inverse_lower)

    @cached_property
    def _tile(self) -> Tiling:
        return Tiling(self.solver.x, self.solver.x)

    def _differentiate(self, rows: slice, columns: slice) -> tuple[Array, list[Slope | float]]:
        """A slope that is a multiple of the whole kernel comes back as that number: it needs no array."""
        values, slopes = self.kernel.differentiate(self._tile(rows, columns))
        return values, [float(s.scale) if s.values is values and s.gaps is None else s for s in slopes]

    def _kernel_matrix(self) -> Array:
        matrix = self.solver.workspace()
        if (kept := self.solver.kept(self.kernel)) is not None:
            matrix[:] = kept
            return matrix
        room = max(0.7 * matrix.size, 8_000_000)
        for tile, (rows, columns) in enumerate(self.solver.tiles):
            # Freed one at a time, the last step's slopes hand their memory straight to this step's.
            self.solver.slopes.pop(tile, None)
            if room > 0:
                matrix[rows, columns], slopes = self._differentiate(rows, columns)
                # A network's slopes are always kept, since it is trained on small blocks of rows.
                room -= sum(slope.values.size for slope in slopes if not isinstance(slope, float | FeatureSlope))
                self.solver.slopes[tile] = slopes
            else:
                matrix[rows, columns] = self.kernel.values(self._tile(rows, columns))
        self.solver.keep(self.kernel, matrix)
        return matrix

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        white = self.whiten(y)
        gram, solved = white.T @ white, blas.dtrsm(1.0, self.lower, white, lower=1, trans_a=1)
        combination, others = weigh(gram)
        alpha, mixing = solved @ combination, np.outer(combination, combination) + others
        log_det = self.log_det()
        inverse = gram_of_lower(invert_lower(self.lower) if self._inverse_lower is None else self._inverse_lower)

        # The gradient is ½ tr(W ∂S), where W = S⁻¹y (r rᵀ + M) yᵀS⁻¹ − S⁻¹.
        mixed = solved @ mixing
        diagonal = np.einsum("ij,ij->i", mixed, solved) - inverse.diagonal()
        # With K = S − noise, the slope of an overall amplitude follows from what is already known.
        whole = np.vdot(mixing, gram) - len(y) - diagonal @ self.noise, y @ combination - self.noise * alpha
        traces, moves = self._contract(inverse.T, mixed, solved, alpha, whole)
        gradient = 0.5 * np.concatenate([traces, noise_slopes @ diagonal])

        # The average information, ½ (∂S α)ᵀ P (∂S α), with the mean projected out of P (Gilmour et al. 1995).
        moves = np.asfortranarray(np.hstack([moves, noise_slopes.T * alpha[:, None]]))
        with threads_for(2 * moves.size * len(y)):
            information = moves.T @ blas.dsymm(1.0, inverse, moves, lower=1)
        projected = solved[:, 1:].T @ moves
        return Score(log_det, gram, gradient, 0.5 * (information - projected.T @ others[1:, 1:] @ projected))

    def _contract(
        self, inverse: Array, mixed: Array, solved: Array, alpha: Array, whole: tuple[float, Array]
    ) -> tuple[Array, Array]:
        """tr(W ∂K), and ∂K α as columns, for each of the kernel's parameters."""
        parts = [
            slope if isinstance(slope, float) else contraction(slope, alpha)
            for slope in self._differentiate(slice(1), slice(None))[1]
        ]
        # A square on the diagonal is its own mirror image, and the jitter raises the diagonal's slopes too.
        height = max(rows.stop - rows.start for rows, _ in self.solver.tiles)
        upper = np.triu(np.ones((height, height)))
        np.fill_diagonal(upper, (1 + self.jitter) / 2)
        for tile, (rows, columns) in enumerate(self.solver.tiles):
            slopes = self.solver.slopes.get(tile) or self._differentiate(rows, columns)[1]
            weights = mixed[rows] @ solved[columns].T
            weights -= inverse[rows, columns]
            if rows.start == columns.start:
                weights[:, : len(weights)] *= upper[: len(weights), : len(weights)]
            for part, slope in zip(parts, slopes, strict=True):
                if not isinstance(part, float) and isinstance(slope, Slope):
                    part.add(slope, weights, rows, columns)
        traces, moves = [np.zeros(0)], [np.zeros((len(alpha), 0))]
        for part in parts:
            half, move = (part * whole[0] / 2, part * whole[1]) if isinstance(part, float) else part.result()
            traces.append(np.atleast_1d(2 * half))
            moves.append(np.reshape(move, (len(alpha), -1)))
        return np.concatenate(traces), np.hstack(moves)


def _squares_by_column(lower: Array) -> Array:
    """Summed over the lower triangle alone."""
    sums = np.empty(len(lower))
    for span in spans(len(lower), TILE_ROWS):
        corner, below = np.tril(lower[span, span]), lower[span.stop :, span]
        sums[span] = np.einsum("ij,ij->j", corner, corner) + np.einsum("ij,ij->j", below, below)
    return sums


def contraction(slope: Slope, alpha: Array) -> Contraction | ColumnContraction | FeatureContraction:
    if isinstance(slope, ColumnSlope):
        return ColumnContraction(slope, alpha)
    if isinstance(slope, FeatureSlope):
        return FeatureContraction(slope, alpha)
    return (TableContraction if isinstance(slope, TableSlope) else Contraction)(slope, alpha)


class DensePredictor(Predictor):
    is_threaded = False

    def __init__(self, factor: DenseFactor, y: Array) -> None:
        self.factor, self.weights = factor, factor.solve(y)
        self._fitted = y - factor.noise[:, None] * self.weights

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        rows, noise = self.factor.observed_at(x, target), self.factor.noise
        is_new = rows < 0
        # The diagonal of S⁻¹ costs as much as the variances at a third of the rows.
        if len(x) - np.count_nonzero(is_new) <= (len(noise) / 3 if variance else 0):
            return self._anywhere(x, target, variance)
        means = self._fitted[rows]
        means[is_new], elsewhere = self._anywhere(x[is_new], target, variance)
        if elsewhere is None:
            return means, None
        variances = np.maximum(noise * (1 - noise * self.factor.inverse_diagonal()), 0)[rows]
        variances[is_new] = elsewhere
        return means, variances

    def _anywhere(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        factor, kernel, observed = self.factor, self.factor.kernel, self.factor.solver.x
        means, variances, done = np.empty((len(x), self.weights.shape[1])), np.empty(len(x)), 0
        patches = projection.patches(factor, factor.lower, x, target) if variance else [(np.arange(len(x)), None)]
        is_large = len(observed) >= mixed_precision.FEWEST_ROWS and len(x) >= mixed_precision.FEWEST_POINTS
        mixed = cache(partial(mixed_precision.MixedVariances, factor.lower))
        for patch, projected in patches:
            for span in spans(len(patch), max(256, BATCH_SIZE // len(observed))):
                progress.report("predicting", done + span.start, len(x))
                rows, some = patch[span], x[patch[span]]
                cross = kernel_matrix(partial(target.cross, kernel), some, observed)
                means[rows] = cross @ self.weights
                if not variance:
                    continue
                prior = target.prior(kernel, Aligned(some, some))
                if is_large and not projected:
                    variances[rows] = mixed()(cross.T, prior)
                    again = np.isnan(variances[rows])
                    rows, cross, prior = rows[again], cross[again], prior[again]
                    is_large = again.mean() < 0.5  # or else trying costs more than it saves
                white = projected(cross.T) if projected else factor.whiten(cross.T, overwrite=True)
                variances[rows] = prior - np.einsum("ij,ij->j", white, white)
            done += len(patch)
        return means, np.maximum(variances, 0) if variance else None

    def stacked(self, predictors: Sequence[Self]) -> "DenseStack":
        return DenseStack(predictors)

    def gradient(self, x: Array, steps: Array) -> Array:
        """All the columns for the price of one."""
        kernel, observed = self.factor.kernel, self.factor.solver.x
        gradient = np.empty((x.shape[1], len(x), self.weights.shape[1]))
        for rows in spans(len(x), TILE_SIZE // len(observed)):
            gradient[:, rows] = kernel.input_gradient(AllPairs(x[rows], observed)) @ self.weights
        return gradient


class DenseStack:
    def __init__(self, predictors: Sequence[DensePredictor]) -> None:
        self._kernels = stacked([one.factor.kernel for one in predictors], predictors[0].factor.solver.x)
        self._factors = [one.factor for one in predictors]
        self._weights = np.array([one.weights for one in predictors])

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """With x among the other rows too, one pass also gives its prior variances."""
        values = self._kernels(x)
        cross = np.ascontiguousarray(values[..., len(x) :])
        means = cross @ self._weights
        for factor, own in zip(self._factors, cross, strict=True):
            own[:] = factor.whiten(own.T, overwrite=True).T
        return means, np.maximum(values.diagonal(0, 1, 2) - np.vecdot(cross, cross), 0)


class DensePosteriorCovariance(Covariance):
    """The prior's covariance less what the observed rows explain (Rasmussen and Williams, eq. 2.24)."""

    def __init__(self, factor: DenseFactor, x: Array, target: Target) -> None:
        self.factor, self.x, self.target = factor, x, target
        self.prior = PriorCovariance(factor.kernel, x, target)

    def diagonal(self) -> Array:
        _, variances = self.factor.predictor(np.zeros((len(self.factor.lower), 1)))(self.x, self.target, True)
        assert variances is not None
        return variances

    def rounding_scale(self) -> Array:
        return self.prior.diagonal()

    def dense(self) -> Array:
        white = self.factor.whitened_cross(self.x, self.target)
        matrix = self.prior.dense()
        matrix -= white.T @ white
        return matrix

    def _on_observed(self, matrix: Array) -> Array | None:
        """The same sums as columns of weights on the observed rows, if they use no others."""
        used = np.flatnonzero(matrix.any(axis=0))
        rows = self.factor.observed_at(self.x[used], self.target)
        if not len(rows) or rows.min() < 0:
            return None
        weights = np.zeros((len(self.factor.noise), len(matrix)))
        np.add.at(weights, rows, matrix[:, used].T)
        return weights

    def times(self, weights: Array) -> Array:
        if (own := self._on_observed(weights[None])) is not None:
            return self.factor.predictor(self.factor.noise[:, None] * own)(self.x, self.target, False)[0][:, 0]
        used, cross = np.flatnonzero(weights), partial(self.target.cross, self.factor.kernel)
        combined = transposed_product(cross, self.x[used], self.factor.solver.x, weights[used, None])
        return self.prior.times(weights) - self.factor.predictor(combined)(self.x, self.target, False)[0][:, 0]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        from ogive.solvers.paths import large_draws

        draws = large_draws(self.factor.kernel, self.factor, self.x, self.target, count, rng)
        return super().draw(count, rng) if draws is None else draws

    def subset(self, index: Array) -> Covariance:
        return DensePosteriorCovariance(self.factor, self.x[index], self.target)

    def mapped(self, matrix: Array) -> Covariance:
        if (own := self._on_observed(matrix)) is not None:
            noisy = self.factor.noise[:, None] * own
            white, whole = self.factor.whiten(noisy), own.T @ noisy
            return DenseCovariance((whole + whole.T) / 2 - white.T @ white, whole.diagonal())
        cross = partial(self.target.cross, self.factor.kernel)
        used, observed = np.flatnonzero(matrix.any(axis=0)), self.factor.solver.x
        combined = np.zeros((len(matrix), len(observed)))
        for rows in spans(len(used), max(256, BATCH_SIZE // len(observed))):
            combined += matrix[:, used[rows]] @ kernel_matrix(cross, self.x[used[rows]], observed)
        white, prior = self.factor.whiten(combined.T), self.prior.mapped(matrix)
        return DenseCovariance(prior.dense() - white.T @ white, prior.rounding_scale())
