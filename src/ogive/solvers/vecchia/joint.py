"""The joint covariance of predictions that were each made from their own neighbours.

Their errors are H v, where v holds the observed rows that any of them uses and then the new points, and a
row of H is a point less its weighted neighbours. So the covariance is H Cov(v) Hᵀ: never indefinite, and
true to the means that were given. Cov(v) is the kernel itself while that is affordable, and then a chain.
"""

from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from ogive.arrays import Array
from ogive.gaussian import Covariance, DenseCovariance
from ogive.kernels.pairs import Aligned
from ogive.memory import require_memory
from ogive.parallel import for_each, in_parallel
from ogive.solvers.target import Target
from ogive.solvers.tiles import kernel_matrix, kernel_product, transposed_product
from ogive.solvers.vecchia.chain import Chain, conditionals, sparse_rows
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.prediction import LocalPredictor
from ogive.solvers.vecchia.regression import NoisyRows, span_for
from ogive.solvers.vecchia.tree import MISSING

MOST_EXACT = 10_000  # coordinates of v
MOST_FACTORISED = 2_000  # points
LINKS = 32  # earlier points of its own kind that each coordinate of a chain depends on
ROUGHNESS = 1e-6  # share of a new point's variance that is independent, so that smooth chains stay stable


def require_room_to_join(points: int, bytes_each: int) -> None:
    remedy = "take fewer points, or use what needs each point alone: the mean, sd and intervals"
    require_memory(points * bytes_each, f"a joint prediction at {points:,} points", remedy)


class VecchiaPosteriorCovariance(Covariance):
    def __init__(self, predictor: LocalPredictor, x: Array, target: Target) -> None:
        self.predictor, self.x, self.target = predictor, x, target

    def diagonal(self) -> Array:
        return self.predictor(self.x, self.target, True)[1]

    def rounding_scale(self) -> Array:
        return self.target.prior(self.predictor.trend.kernel, Aligned(self.x, self.x))

    def times(self, weights: Array) -> Array:
        errors, places = self._errors
        return errors.times(np.bincount(places, weights, len(errors.points)))[places]

    def subset(self, index: Array) -> Covariance:
        return VecchiaPosteriorCovariance(self.predictor, self.x[index], self.target)

    @cached_property
    def _errors(self) -> tuple["Errors", Array]:
        """The errors at the distinct points, and which of those each row of x is."""
        points, places = np.unique(self.x, axis=0, return_inverse=True)
        return Errors(self.predictor, points, self.target), places.ravel()

    def dense(self) -> Array:
        errors, places = self._errors
        return errors.dense()[np.ix_(places, places)]

    def mapped(self, matrix: Array) -> Covariance:
        used = np.flatnonzero(matrix.any(axis=0))
        if 0 < len(used) < len(self.x):
            return self.subset(used).mapped(matrix[:, used])
        errors, places = self._errors
        merged = np.zeros((len(errors.points), len(matrix)))
        np.add.at(merged, places, matrix.T)
        return DenseCovariance(errors.mapped(merged.T), matrix**2 @ self.rounding_scale())

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        errors, places = self._errors
        if not errors.can_chain or (errors.is_exact and len(self.x) <= MOST_FACTORISED):
            return super().draw(count, rng)
        return errors.draw(count, rng)[:, places]


class Errors:
    """The prediction errors at distinct points."""

    def __init__(self, predictor: LocalPredictor, points: Array, target: Target) -> None:
        kriging, count = predictor.kriging, len(points)
        require_room_to_join(count, 48 * (kriging.count + LINKS))
        self.points = points
        self.part, self.target = predictor.split(target)
        strongest = np.empty((count, kriging.count), np.int32)
        self.variances, self.trend_root = np.empty(count), np.empty((count, predictor.trend.root.shape[1]))

        def work(span: slice) -> csr_array:
            neighbours, weights, self.variances[span] = kriging(points[span], self.part, self.target)
            self.trend_root[span] = predictor.trend_error(points[span], target, neighbours, weights)
            ranks = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, : kriging.count]
            strongest[span] = np.take_along_axis(neighbours, ranks, axis=1)
            some = sparse_rows(weights, neighbours, len(kriging.rows.x))
            some.eliminate_zeros()
            return some

        weights = vstack(list(in_parallel(work, count, span_for(kriging.count), "predicting")), "csr")
        is_used = np.zeros(len(kriging.rows.x) + 1, bool)
        is_used[weights.indices] = is_used[strongest] = True
        used = np.flatnonzero(is_used[:-1])
        self.observed = NoisyRows(kriging.rows.kernel, kriging.rows.x[used], kriging.rows.noise[used])
        self.neighbours = np.where(strongest == MISSING, MISSING, np.cumsum(is_used, dtype=np.int32)[strongest] - 1)
        self.contrasts = hstack([-weights[:, used], eye_array(count).tocsr()], "csr")
        # A chain of neighbours has one kernel, so it cannot hold a derivative or a single term as well.
        self.can_chain = target.derivative is None and self.part.terms == self.observed.kernel.terms
        self.is_exact = not self.can_chain or len(used) + count <= MOST_EXACT

    def dense(self) -> Array:
        matrix = self._sandwich(self.contrasts)
        if not self.is_exact:
            correction = np.sqrt(self.variances / matrix.diagonal())
            matrix *= np.outer(correction, correction)
        np.fill_diagonal(matrix, self.variances)
        return matrix + self.trend_root @ self.trend_root.T

    def mapped(self, matrix: Array) -> Array:
        trend_root = matrix @ self.trend_root
        return self._sandwich(csr_array(matrix) @ self.contrasts) + trend_root @ trend_root.T

    def times(self, weights: Array) -> Array:
        """From the kernel itself, so the cost grows with the number of weights that are not zero."""
        observed, loads = self.observed, self.contrasts.T @ weights[:, None]
        old, new = np.flatnonzero(loads[: len(observed.x)]), np.flatnonzero(weights)
        cross, prior = partial(self.target.cross, self.part), partial(self.target.prior, self.part)
        with_observed = kernel_product(observed.kernel.values, observed.x, observed.x[old], loads[old])
        with_observed += transposed_product(cross, self.points[new], observed.x, weights[new, None])
        with_observed[old] += observed.noise[old, None] * loads[old]
        with_points = kernel_product(cross, self.points, observed.x[old], loads[old])
        with_points += kernel_product(prior, self.points, self.points[new], weights[new, None])
        local = self.contrasts @ np.vstack([with_observed, with_points])
        return local[:, 0] + self.trend_root @ (weights @ self.trend_root)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        chain = self._chain
        draws = rng.standard_normal((count, self.trend_root.shape[1])) @ self.trend_root.T
        seeds = rng.integers(2**63, size=count)

        def work(span: slice) -> None:
            white = np.random.default_rng(seeds[span]).standard_normal((len(chain.sd), span.stop - span.start))
            draws[span] += (self.contrasts @ chain.root_times(white)).T

        for_each(work, count, chain.columns_at_once, "drawing")
        return draws

    def _sandwich(self, rows: csr_array) -> Array:
        """rows Cov(v) rowsᵀ."""
        if not self.is_exact:
            return self._chain.sandwich(rows)
        (count, size), by_column = rows.shape, rows.tocsc()

        def strip(span: slice) -> tuple[Array, csr_array]:
            return (rows @ self._columns(span)).T, by_column[:, span]

        matrix = np.zeros((count, count))
        for product, strip_of_rows in in_parallel(strip, size, max(count // 4, 64), "joining predictions"):
            matrix += strip_of_rows @ product
        return (matrix + matrix.T) / 2

    def _columns(self, span: slice) -> Array:
        """Those columns of Cov(v)."""
        observed, first_new = self.observed, len(self.observed.x)
        x = observed.x[span]
        new = self.points[max(span.start - first_new, 0) : max(span.stop - first_new, 0)]
        cross, prior = partial(self.target.cross, self.part), partial(self.target.prior, self.part)
        among_observed = kernel_matrix(observed.kernel.values, observed.x, x)
        among_observed[span.start + np.arange(len(x)), np.arange(len(x))] += observed.noise[span]
        return np.block(
            [
                [among_observed, kernel_matrix(cross, new, observed.x).T],
                [kernel_matrix(cross, self.points, x), kernel_matrix(prior, self.points, new)],
            ]
        )

    @cached_property
    def _chain(self) -> Chain:
        """The observed rows, then each new point given its neighbours and some earlier new points."""
        kernel, first_new = self.observed.kernel, len(self.observed.x)
        among_observed, among_new = NeighbourSearch(kernel, self.observed.x), NeighbourSearch(kernel, self.points)
        noise = np.concatenate([self.observed.noise, ROUGHNESS * self.variances])
        both = NoisyRows(kernel, np.vstack([self.observed.x, self.points]), noise)
        links = among_new.earlier(LINKS)
        neighbours = np.hstack([self.neighbours, np.where(links == MISSING, MISSING, links + first_new)])
        # Where predictions need many neighbours, a few links would make the observed rows look too rough.
        observed_links = among_observed.earlier(max(LINKS, self.neighbours.shape[1] // 2))
        old = conditionals(both, observed_links, among_observed.tour)
        new = conditionals(both, neighbours, among_new.tour, first_new)
        order = np.concatenate([among_observed.order, first_new + among_new.order])
        return Chain(order, vstack([old[0], new[0]], "csr"), np.concatenate([old[1], new[1]]))
