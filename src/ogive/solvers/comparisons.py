"""The dense solver for rows that observe differences: y = Hf + noise, where a row of H is one option less another.

The rows act on the options only through Hᵀ diag(1 / noise) H = T Tᵀ, the Laplacian of the comparison graph. So the
matrix to factorise is I + TᵀKT (Rasmussen and Williams, eq. 3.26), whose size is the number of distinct options,
however many pairs there are.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ogive.arrays import Array
from ogive.gaussian import Covariance
from ogive.gaussian.jitter import cholesky_with_jitter
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import AllPairs, Slope
from ogive.memory import require_memory
from ogive.solvers.base import Factor, Predictor, Score, Weigh
from ogive.solvers.dense import Dense, DenseFactor, DensePosteriorCovariance, contraction
from ogive.solvers.target import Target
from ogive.solvers.tiles import kernel_matrix
from ogive.threads import threads_for


def pieces(pairs: Array, count: int) -> Array:
    """For each of `count` options, the last option of its piece: of all that a chain of comparisons leads to."""
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count))
    piece_count, labels = connected_components(graph, directed=False)
    last = np.zeros(piece_count, int)
    np.maximum.at(last, labels, np.arange(count))
    return last[labels]


class Comparisons(Dense):
    """`x` holds the distinct options, and `pairs` the positions of each row's first and second."""

    has_stand_in = False

    def __init__(self, x: Array, pairs: Array) -> None:
        require_memory(96 * len(x) ** 2, f"comparing {len(x):,} options", "use fewer options or people")
        super().__init__(x)
        self.first, self.second = pairs.T
        self.ends = np.unique(pieces(pairs, len(x)))

    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> "PairFactor":
        if learning:
            return PairFactor(self, kernel, noise, *kernel.differentiate(AllPairs(self.x, self.x)))
        return PairFactor(self, kernel, noise, kernel_matrix(kernel.values, self.x, self.x), [])

    def warm_ups(self) -> list[Array]:
        return []

    def differences(self, values: Array) -> Array:
        """H values."""
        return values[self.first] - values[self.second]

    def balances(self, values: Array) -> Array:
        """Hᵀ values."""
        count = len(self.x)
        sums = [np.bincount(self.first, one, count) - np.bincount(self.second, one, count) for one in values.T]
        return np.array(sums).reshape(-1, count).T

    def grounded_laplacian(self, weights: Array, jitter: float) -> Array:
        """Hᵀ diag(weights) H, plus 1 at the last option of each piece, where its factor would have a zero."""
        count, weights = len(self.x), weights * (self.first != self.second)
        links = np.bincount(self.first * count + self.second, -weights, count**2).reshape(count, count)
        links = links + links.T
        degrees = -links.sum(axis=1) * (1 + jitter)
        degrees[self.ends] += 1
        np.fill_diagonal(links, degrees)
        return links.T


class OptionFactor(DenseFactor):
    """Conditions on a score for each option, of which only differences count. Here S⁻¹ is T (I + TᵀKT)⁻¹ Tᵀ."""

    def __init__(self, solver: Dense, kernel: Kernel, matrix: Array, root: Array) -> None:
        self.matrix, self.root = matrix, root
        super().__init__(solver, kernel, np.ones(len(root)))

    def _kernel_matrix(self) -> Array:
        with threads_for(len(self.root) ** 3):
            return lapack.dsygst(self.matrix.T, self.root, itype=2, lower=1)[0].T

    def whiten(self, y: Array, overwrite: bool = False) -> Array:
        with threads_for(y.size * len(y)):
            projected = blas.dtrmm(1.0, self.root, y, lower=1, trans_a=1, overwrite_b=overwrite)
        return super().whiten(projected, overwrite=True)

    def solve(self, y: Array) -> Array:
        return blas.dtrmm(1.0, self.root, super().solve(y), lower=1, overwrite_b=1)

    def explained(self, columns: Array) -> Array:
        """columnsᵀ S⁻¹ columns."""
        white = self.whiten(columns)
        with threads_for(len(white) ** 3):
            upper = blas.dsyrk(1.0, white, trans=1)
        whole = upper + upper.T
        np.fill_diagonal(whole, upper.diagonal())
        return whole

    def covariance(self, x: Array, target: Target) -> Covariance:
        return _OptionCovariance(self, x, target)


class _OptionCovariance(DensePosteriorCovariance):
    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Always through the matrix: the quick way for many points needs noise on each option."""
        return Covariance.draw(self, count, rng)

    def subset(self, index: Array) -> Covariance:
        return self.factor.covariance(self.x[index], self.target)


class PairFactor(Factor):
    """S = H K Hᵀ + diag(noise). It predicts at options, not at pairs."""

    solver: Comparisons

    def __init__(self, solver: Comparisons, kernel: Kernel, noise: Array, matrix: Array, slopes: list[Slope]):
        super().__init__(solver, kernel, noise)
        self.matrix, self._slopes = matrix, slopes
        self._grounded, _ = cholesky_with_jitter(lambda jitter: solver.grounded_laplacian(1 / noise, jitter))
        root = self._grounded.copy(order="F")
        root[solver.ends, solver.ends] = 0
        self.options = OptionFactor(solver, kernel, matrix, root)
        self.jitter = self.options.jitter

    def with_noise(self, noise: Array) -> Factor:
        return PairFactor(self.solver, self.kernel, noise, self.matrix, self._slopes)

    def _scores(self, y: Array) -> Array:
        """Values for the options whose differences fit y best, by weighted least squares."""
        return lapack.dpotrs(self._grounded, self.solver.balances(y / self.noise[:, None]), lower=1)[0]

    def solve(self, y: Array) -> Array:
        fitted = self.matrix @ self.options.solve(self._scores(y))
        return (y - self.solver.differences(fitted)) / self.noise[:, None]

    @cached_property
    def _log_det(self) -> float:
        return self.options.log_det() + float(np.log(self.noise).sum())

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        return self._log_det, y.T @ self.solve(y)

    def inverse_diagonal(self) -> Array:
        return self._inverse_diagonal

    @cached_property
    def _inverse_diagonal(self) -> Array:
        left = self.matrix - self.options.explained(self.matrix.T)
        first, second = self.solver.first, self.solver.second
        variances = left[first, first] + left[second, second] - 2 * left[first, second]
        return np.maximum(1 - variances / self.noise, 1e-14) / self.noise

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        """For a factor made for learning, and a model without a mean."""
        solved = self.solve(y)
        gram = y.T @ solved
        combination, others = weigh(gram)
        alpha, mixing = solved @ combination, np.outer(combination, combination) + others
        pulls, everything = self.solver.balances(solved), slice(0, len(self.matrix))
        weights = pulls @ mixing @ pulls.T - self.options.explained(np.eye(len(pulls), order="F"))
        traces, moves = [], []
        for slope in self._slopes:
            sums = contraction(slope, pulls @ combination)
            sums.add(slope, weights, everything, everything)
            trace, move = sums.result()
            traces.append(trace)
            moves.append(self.solver.differences(move))
        if len(noise_slopes):
            traces.append(noise_slopes @ (np.einsum("ij,ij->i", solved @ mixing, solved) - self.inverse_diagonal()))
        moved = np.hstack([*moves, noise_slopes.T * alpha[:, None]])
        return Score(self._log_det, gram, 0.5 * np.concatenate(traces), 0.5 * moved.T @ self.solve(moved))

    def predictor(self, y: Array) -> Predictor:
        return self.options.predictor(self._scores(y))

    def covariance(self, x: Array, target: Target) -> Covariance:
        return self.options.covariance(x, target)
