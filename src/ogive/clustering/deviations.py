"""How a series strays from its cluster's curve: a Gaussian process of its own, and noise.

With S that covariance, a series y and a curve W f that is interpolated from its values f at the knots, the
likelihood needs only WᵀS⁻¹W, WᵀS⁻¹y and yᵀS⁻¹y. The search for clusters works on these alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.clustering.batches import Batch
from ogive.gaussian.stacks import inverses
from ogive.inference.objective import Evaluation
from ogive.inference.spec import Spec
from ogive.memory import require_memory

Basis: TypeAlias = Callable[[Array], Array]  # from times to W, along a new last axis


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    precisions: Array  # WᵀS⁻¹W for each schedule
    schedule: Array  # of each series
    pulls: Array  # WᵀS⁻¹y for each series
    squares: Array  # yᵀS⁻¹y
    log_determinants: Array  # log|S|
    points: Array

    def __len__(self) -> int:
        return len(self.schedule)

    def take(self, rows: Array) -> "SufficientStatistics":
        used, schedule = np.unique(self.schedule[rows], return_inverse=True)
        rest = (part[rows] for part in (self.pulls, self.squares, self.log_determinants, self.points))
        return SufficientStatistics(self.precisions[used], schedule, *rest)

    def pooled(self, weights: Array) -> tuple[Array, Array]:
        """Weighted sums of the precisions and of the pulls, for each column of weights."""
        totals = np.array([np.bincount(self.schedule, column, len(self.precisions)) for column in weights.T])
        return np.tensordot(totals, self.precisions, 1), weights.T @ self.pulls

    def distances(self, means: Array, covariances: Array) -> Array:
        """The expected squared Mahalanobis distance of each series from each of some uncertain curves."""
        moments = covariances + means[:, :, None] * means[:, None, :]
        own = self.precisions.reshape(len(self.precisions), -1) @ moments.reshape(len(moments), -1).T
        return np.maximum(self.squares[:, None] - 2 * self.pulls @ means.T + own[self.schedule], 0)

    def times(self, curve: Array) -> Array:
        """WᵀS⁻¹W f for each series."""
        return (self.precisions.reshape(-1, len(curve)) @ curve).reshape(-1, len(curve))[self.schedule]


@dataclass(frozen=True, eq=False)
class Deviations:
    spec: Spec
    floor: float  # a variance that keeps S invertible on series without noise
    free_level: bool  # whether each series has a level of its own, which is integrated out

    def precision(self, batch: Batch, covariance: Array) -> tuple[Array, Array]:
        """S⁻¹ and log|S| for each schedule, from the process's covariance."""
        noise = self.spec.noise.sd**2 / batch.counts + self.floor
        inverse, log_determinant = inverses(covariance + noise[:, None, :] * np.eye(noise.shape[1]))
        if self.free_level:  # the restricted likelihood
            sums = inverse.sum(axis=2)
            total = sums.sum(axis=1)
            inverse -= sums[:, :, None] * (sums / total[:, None])[:, None, :]
            log_determinant += np.log(total)
        return inverse, log_determinant

    def statistics(
        self, batches: Sequence[Batch], basis: Basis, extra: Callable[[Batch], Array] | None = None
    ) -> SufficientStatistics:
        """`extra` gives a further covariance for each schedule."""
        count, size = sum(batch.members.size for batch in batches), basis(batches[0].times[0, :1]).shape[-1]
        schedules = sum(len(batch.times) for batch in batches)
        remedy = "cluster a sample of them, and hand the rest to assign in parts"
        require_memory(24.0 * schedules * size**2, f"clustering {count:,} series", remedy)
        precisions, schedule = np.empty((schedules, size, size)), np.empty(count, int)
        pulls, (squares, log_determinants, points), done = np.empty((count, size)), np.empty((3, count)), 0
        for batch in batches:
            covariance = batch.squares(self.spec.kernel.values(batch.pairs()))
            inverse, log_determinant = self.precision(batch, covariance + extra(batch) if extra else covariance)
            design, solved, members = basis(batch.times), batch.values @ inverse, batch.members
            np.matmul(design.mT, inverse @ design, out=precisions[done : done + len(members)])
            schedule[members] = done + np.arange(len(members))[:, None]
            pulls[members], squares[members] = solved @ design, np.sum(solved * batch.values, axis=2)
            log_determinants[members], points[members] = (
                log_determinant[:, None],
                inverse.shape[1] - self.free_level,
            )
            done += len(members)
        return SufficientStatistics(precisions, schedule, pulls, squares, log_determinants, points)

    def score(self, batches: Sequence[Batch], scatters: Sequence[Array]) -> Evaluation:
        """Σ −½ log|S| − ½ tr(S⁻¹ scatter) over the series, with its gradient and Fisher's information."""
        size = len(self.spec.learned())
        value, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for batch, scatter in zip(batches, scatters, strict=True):
            covariance, slopes = self.spec.kernel.differentiate(batch.pairs())
            inverse, log_determinant = self.precision(batch, batch.squares(covariance))
            turns = [inverse @ batch.squares(array) for slope in slopes for array in slope.arrays()]
            turns += [inverse * (slope / batch.counts)[:, None, :] for slope in self.spec.noise.slopes(1)[:, 0]]
            turned, series = np.array(turns), batch.members.shape[1]
            excess = scatter @ inverse - series * np.eye(inverse.shape[1])
            value -= 0.5 * (series * log_determinant.sum() + np.vdot(inverse, scatter))
            gradient += 0.5 * turned.reshape(size, -1) @ excess.ravel()
            information += 0.5 * series * turned.reshape(size, -1) @ turned.mT.reshape(size, -1).T
        return Evaluation(value, gradient, information)


def scatter_of(batch: Batch, basis: Basis, weights: Array, means: Array, covariances: Array) -> Array:
    """For each schedule, the expected sum of residual residualᵀ over its series and their clusters."""
    design, own = basis(batch.times), weights[batch.members]
    scatter = design @ np.tensordot(own.sum(axis=1), covariances, 1) @ design.mT
    for k, mean in enumerate(means):
        residuals = batch.values - (design @ mean)[:, None, :]
        scatter += residuals.mT @ (residuals * own[:, :, k, None])
    return scatter
