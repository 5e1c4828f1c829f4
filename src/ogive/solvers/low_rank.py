"""A stand-in for the dense solver under large noise, such as that of labels and counts, at O(n m²).

The kernel is replaced by what m pivot rows explain of it, with its own diagonal (Snelson and Ghahramani 2006). The
pivots go where the noise is small enough for the rest to show: for a rare class, to the few rows near it.
"""

import copy

import numpy as np
from scipy.linalg import blas, lapack

from ogive.arrays import Array
from ogive.gaussian import Covariance
from ogive.gaussian.jitter import cholesky_with_jitter
from ogive.gaussian.triangular import invert_lower
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned, AllPairs
from ogive.solvers.base import Factor, Predictor, Score, Weigh
from ogive.solvers.dense import Dense, contraction
from ogive.solvers.target import Target
from ogive.solvers.tiles import all_tiles
from ogive.threads import threads_for

UNEXPLAINED = 0.1  # for each pivot: the sum over the rows of the variance that is left, in units of their noise
FEWEST_CANDIDATES = 32
JITTER = 1e-11


class LowRank:
    """K ≈ `features`ᵀ `features` + diag(`rest`), for one kernel on the solver's rows."""

    def __init__(self, solver: Dense, kernel: Kernel, pivots: Array) -> None:
        self.solver, self.kernel, self.pivots = solver, kernel, pivots
        self.features, self.rest = np.empty((0, len(solver.x))), kernel.diagonal(solver.x)
        if len(pivots):
            cross = solver.kernel_rows(kernel, pivots)
            own = cross[:, pivots]
            lower, _ = cholesky_with_jitter(lambda jitter: own + jitter * np.diag(own.diagonal()), JITTER)
            self.whitener = invert_lower(lower)
            self.features = _lower_times(self.whitener, cross, overwrite=True)
            self.rest = np.maximum(self.rest - np.einsum("ij,ij->j", self.features, self.features), 0)

    def factor(self, noise: Array) -> Factor:
        return LowRankFactor(self, noise)

    def excess(self, precisions: Array) -> float:
        """What the pivots leave unexplained at rows of these precisions, over what they may."""
        return float(precisions @ self.rest) / (UNEXPLAINED * len(self.pivots)) if len(self.pivots) else np.inf

    def grown(self, precisions: Array, most: int) -> "LowRank":
        """With pivots until they explain enough, or number about `most`. It has no `whitener`, and so no score.

        Candidates are drawn in proportion to what is left of them (Chen, Epperly, Tropp and Webber 2025).
        """
        grown, order = copy.copy(self), self.solver.shuffled
        while grown.excess(precisions) > 1 and len(grown.pivots) < most:
            count = max(FEWEST_CANDIDATES, len(grown.pivots) // 3)
            shares = np.cumsum((precisions * grown.rest)[order])
            rows = order[np.unique(np.searchsorted(shares, (np.arange(count) + 0.5) / count * shares[-1]))]
            left = self.solver.kernel_rows(self.kernel, rows) - grown.features[:, rows].T @ grown.features
            # Of candidates that say nearly the same, one is enough.
            sizes = np.sqrt(np.maximum(grown.rest[rows], np.finfo(float).tiny))
            lower, ranked, rank, _ = lapack.dpstrf(left[:, rows] / sizes / sizes[:, None], 0.1, lower=1)
            if not rank:
                break
            kept = ranked[:rank] - 1
            whitener = invert_lower(np.asfortranarray(lower[:rank, :rank] * sizes[kept, None]))
            more = _lower_times(whitener, left[kept], overwrite=True)
            grown.pivots, grown.features = np.append(grown.pivots, rows[kept]), np.vstack([grown.features, more])
            grown.rest = np.maximum(grown.rest - np.einsum("ij,ij->j", more, more), 0)
        return grown


class LowRankFactor(Factor):
    """By Woodbury's identity, S⁻¹ = D − D Fᵀ A⁻¹ F D, for the features F, a diagonal D and A = I + F D Fᵀ."""

    solver: Dense

    def __init__(self, basis: LowRank, noise: Array) -> None:
        super().__init__(basis.solver, basis.kernel, noise)
        self.basis, self.precisions = basis, 1 / (noise + basis.rest)
        self._scaled = basis.features * np.sqrt(self.precisions)
        with threads_for(self._scaled.size * len(self._scaled)):
            inner = blas.dsyrk(1.0, self._scaled.T, trans=1, lower=1)
        inner[np.diag_indices(len(inner))] += 1
        self._lower, _ = cholesky_with_jitter(lambda jitter: inner + jitter * np.diag(inner.diagonal()))
        self._whitened: Array | None = None

    def with_noise(self, noise: Array) -> Factor:
        return LowRankFactor(self.basis, noise)

    def solve(self, y: Array) -> Array:
        roots = np.sqrt(self.precisions)[:, None]
        weights = lapack.dpotrs(self._lower, self._scaled @ (roots * y), lower=1)[0]
        return roots * (roots * y - (weights.T @ self._scaled).T)

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        log_det = 2 * np.log(self._lower.diagonal()).sum() - np.log(self.precisions).sum()
        return float(log_det), y.T @ self.solve(y)

    def inverse_diagonal(self) -> Array:
        if self._whitened is None:
            self._inverse = invert_lower(self._lower.copy(order="F"))
            self._whitened = _lower_times(self._inverse, self._scaled)
        return self.precisions * (1 - np.einsum("ij,ij->j", self._whitened, self._whitened))

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        (log_det, gram), solved, basis = self.evidence_terms(y), self.solve(y), self.basis
        combination, others = weigh(gram)
        alpha, mixed = solved @ combination, solved @ (np.outer(combination, combination) + others)
        diagonal = np.einsum("ij,ij->i", mixed, solved) - self.inverse_diagonal()

        # The gradient is ½ tr(W ∂S), as for the dense solver. Off its diagonal, W meets the kernel only through
        # B = K(pivots, pivots)⁻¹ K(pivots, rows), and F S⁻¹ = A⁻¹ F D.
        assert self._whitened is not None
        weights = _lower_times(self._inverse, self._whitened, transposed=True)
        weights *= -np.sqrt(self.precisions)
        weights += basis.features @ mixed @ solved.T
        weights -= basis.features * diagonal
        with threads_for(2 * weights.size * len(weights)):
            among_pivots = blas.dgemm(0.5, basis.features.T, weights.T, trans_a=1)
        weights[:, basis.pivots] -= _lower_times(basis.whitener, among_pivots, transposed=True).T
        traces, moves = self._contract(_lower_times(basis.whitener, weights, True, overwrite=True), alpha)
        on_diagonal = self.kernel.differentiate(Aligned(self.solver.x, self.solver.x))[1]
        own = [np.sum(one * diagonal) for slope in on_diagonal for one in slope.arrays()]
        gradient = np.concatenate([traces + 0.5 * np.array(own), 0.5 * noise_slopes @ diagonal])

        # For the information, ∂K α is carried from the pivots to the other rows.
        moves = basis.features.T @ _lower_times(basis.whitener, moves) if len(traces) else np.empty((len(y), 0))
        moves = np.hstack([moves, noise_slopes.T * alpha[:, None]])
        projected = solved[:, 1:].T @ moves
        information = moves.T @ self.solve(moves) - projected.T @ others[1:, 1:] @ projected
        return Score(log_det, gram, gradient, 0.5 * information)

    def _contract(self, weights: Array, alpha: Array) -> tuple[Array, Array]:
        """Σ weights ∘ ∂K(pivots, rows), and ∂K(pivots, rows) α as columns, for each of the kernel's parameters."""
        count, x = len(weights), np.vstack([self.solver.x[self.basis.pivots], self.solver.x])
        padded = np.concatenate([np.zeros(count), alpha])
        parts = [contraction(slope, padded) for slope in self.kernel.differentiate(AllPairs(x[:1], x))[1]]
        for rows, columns in all_tiles(*weights.shape) if parts else ():
            beyond = slice(count + columns.start, count + columns.stop)
            for part, slope in zip(parts, self.kernel.differentiate(AllPairs(x[rows], x[beyond]))[1], strict=True):
                part.add(slope, weights[rows, columns], rows, beyond)
        results = [part.result() for part in parts]
        moves = [np.reshape(move, (len(x), -1))[:count] for _, move in results]
        return np.hstack([np.zeros(0), *(trace for trace, _ in results)]), np.hstack([np.zeros((count, 0)), *moves])

    def predictor(self, y: Array) -> Predictor:
        return self.solver.factor(self.kernel, self.noise).predictor(y)

    def covariance(self, x: Array, target: Target) -> Covariance:
        return self.solver.factor(self.kernel, self.noise).covariance(x, target)


def _lower_times(lower: Array, matrix: Array, transposed: bool = False, overwrite: bool = False) -> Array:
    """The lower triangle, or its transpose, times a matrix that is best C-ordered."""
    with threads_for(matrix.size * len(lower)):
        return blas.dtrmm(1.0, lower, matrix.T, side=1, lower=1, trans_a=not transposed, overwrite_b=overwrite).T
