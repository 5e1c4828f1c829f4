"""Each new point is predicted from the rows around it, whatever else is in the batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.parallel import for_each, in_parallel
from ogive.solvers.base import FEW_COLUMNS, Predictor
from ogive.solvers.target import Target
from ogive.solvers.vecchia.chain import sparse_rows
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.regression import NoisyRows, span_for
from ogive.solvers.vecchia.tree import MISSING
from ogive.solvers.vecchia.trend import Coefficients, TrendBasis, is_trend, local_part

FEWEST = 64
IN_GAPS = 192  # held-out rows are never in a gap, where a point depends on the whole shore
HELD_OUT = 400
UNSEEN_CHANGE = 0.1  # as a share of the held-out error


@dataclass(frozen=True)
class Kriging:
    """Regressions on `count` of the observed rows, or `gap_count` in a gap, under the kernel's local terms."""

    rows: NoisyRows
    search: NeighbourSearch
    count: int
    gap_count: int = 0

    def __call__(self, points: Array, part: Kernel, target: Target) -> tuple[Array, Array, Array]:
        """Each point's neighbours, their weights, and the variance that is left."""
        nearest, close, far = self.search.locate(points)
        wide = max(self.count, self.gap_count)
        shape = len(points), wide if far.any() else self.count
        neighbours, weights, variances = np.full(shape, MISSING, np.int32), np.zeros(shape), np.empty(len(points))
        close &= self.shares
        for mask, count in [(close, self.count), (~close & ~far, self.count), (far, wide)]:
            chosen = np.flatnonzero(mask)
            if not len(chosen):
                continue
            centres, owners = points[chosen], np.arange(len(chosen))
            if mask is close:
                chosen = chosen[np.argsort(nearest[chosen])]
                rows, owners = np.unique(nearest[chosen], return_inverse=True)
                centres = self.rows.x[rows]
            found = self.search.around(centres, count)
            neighbours[chosen, :count] = found[owners]
            weights[chosen, :count], variances[chosen] = self.rows.regress(
                points[chosen], found, target, part, owners
            )
        return neighbours, weights, variances

    @property
    def shares(self) -> bool:
        """Whether a point takes the neighbours of a row close to it, so a fine grid needs few factorisations."""
        return self.search.has_one_scale and self.rows.x.shape[1] <= FEW_COLUMNS

    def for_each(self, work: Callable[[Array], None], points: Array) -> None:
        """Hands `work` the positions of some points at a time, which are near each other."""
        route, size = self.search.route(points), span_for(self.count) * (4 if self.shares else 1)
        for_each(lambda span: work(route[span]), len(points), size, "predicting")

    def held_out(self, own: Array, y: Array) -> Array:
        """Predictions of these observed rows, each without itself."""

        def work(span: slice) -> Array:
            points = self.rows.x[own[span]]
            neighbours = self.search.around(points, self.count)
            neighbours[neighbours == own[span, None]] = MISSING
            return np.einsum("ij,ij->i", self.rows.regress(points, neighbours)[0], y[neighbours])

        return np.concatenate(list(in_parallel(work, len(own), span_for(self.count), "choosing neighbours")))


def choose_count(kriging: Kriging, y: Array, most: int) -> int:
    """Takes more neighbours for as long as that moves held-out predictions by a visible share of their error.

    The mean square of the move estimates the fall in squared error, with far less noise than the fall itself.
    """
    own = kriging.search.order[-HELD_OUT:]
    growth = 2 if kriging.rows.x.shape[1] <= FEW_COLUMNS else 4  # there, a doubling hardly reaches farther
    predicted = kriging.held_out(own, y)
    while kriging.count < min(most, len(y)):
        larger = replace(kriging, count=min(growth * kriging.count, most, len(y)))
        better = larger.held_out(own, y)
        if np.linalg.norm(better - predicted) <= UNSEEN_CHANGE * np.linalg.norm(y[own] - better):
            break
        kriging, predicted = larger, better
    return kriging.count


@dataclass(frozen=True)
class LocalPredictor(Predictor):
    kriging: Kriging
    trend: TrendBasis
    residuals: Array  # y less its trend
    coefficients: Coefficients

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array]:
        means, variances = np.empty((len(x), self.residuals.shape[1])), np.empty(len(x))

        def work(own: Array) -> None:
            means[own], variances[own] = self.moments(x[own], target, *self.regress(x[own], target))

        self.kriging.for_each(work, x)
        return means, variances  # they cost nothing more

    def regress(self, points: Array, target: Target) -> tuple[Array, Array, Array]:
        part, own = self.split(target)
        if all(map(is_trend, part.terms)):
            return np.full((len(points), 1), MISSING), np.zeros((len(points), 1)), np.zeros(len(points))
        return self.kriging(points, part, own)

    def moments(
        self, points: Array, target: Target, neighbours: Array, weights: Array, left: Array
    ) -> tuple[Array, Array]:
        """The means and the variances, from what `regress` found."""
        means = sparse_rows(weights, neighbours, len(self.residuals)) @ self.residuals
        if not self.trend.size:
            return means, left
        means += self.trend.loadings(points, target) @ self.coefficients.means
        return means, left + np.square(self.trend_error(points, target, neighbours, weights)).sum(axis=1)

    def split(self, target: Target) -> tuple[Kernel, Target]:
        """The local terms that the target involves, and what it takes of their sum."""
        return local_part(target.part(self.trend.kernel)), replace(target, terms=None)

    def trend_error(self, points: Array, target: Target, neighbours: Array, weights: Array) -> Array:
        """A root of the covariance that the trend's uncertainty adds (Rasmussen and Williams, eq. 2.41)."""
        carried = np.einsum("ij,ijk->ik", weights, self._basis_at(neighbours))
        return (self.trend.loadings(points, target) - carried @ self.trend.root) @ self.coefficients.spread

    def _basis_at(self, neighbours: Array) -> Array:
        return self.trend.basis(self.kriging.rows.x[neighbours.ravel()]).reshape(*neighbours.shape, self.trend.size)
