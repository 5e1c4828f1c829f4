"""Means from all the rows, where they are too many to factorise and the most neighbours are still too few.

For any weights α, the exact mean is k(x)ᵀα plus the prediction from the residual y − Sα. Sweeps of block
Gauss–Seidel make that residual small, and the neighbours then have only it to predict. The sweeps have a budget, so
that as the rows grow the means pass by degrees from nearly exact ones to those of the neighbours alone.
"""

from functools import cached_property, partial

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.gaussian import Covariance
from ogive.solvers.base import Factor, Predictor, Score, Weigh
from ogive.solvers.dense import Dense
from ogive.solvers.target import Target
from ogive.solvers.tiles import kernel_product
from ogive.solvers.vecchia.geometry import compact_blocks

BLOCK_ROWS = 2500
MOST_SWEEPS = 3
MOST_PAIRS = 500_000_000  # kernel values, which take less time than a factorisation of the most exact rows


def can_sweep(count: int) -> bool:
    return count * BLOCK_ROWS <= MOST_PAIRS


class SweptFactor(Factor):
    """`local` answers all but the means. Its variances are those without the sweeps, and so somewhat too large."""

    def __init__(self, local: Factor) -> None:
        super().__init__(local.solver, local.kernel, local.noise)
        self.local, self.jitter = local, local.jitter

    @cached_property
    def _blocks(self) -> list[Array]:
        return compact_blocks(self.kernel, self.solver.x, BLOCK_ROWS)

    def predictor(self, y: Array) -> Predictor:
        x, blocks = self.solver.x, self._blocks
        visits = min(MOST_SWEEPS * len(blocks), MOST_PAIRS // (len(x) * len(blocks[0])))
        weights, residual, factors = np.zeros(y.shape), y.copy(), list[Factor]()
        for visit in range(visits):
            progress.report("sweeping", visit, visits)
            rows = blocks[visit % len(blocks)]
            is_new = visit < len(blocks)
            factor = Dense(x[rows]).factor(self.kernel, self.noise[rows]) if is_new else factors.pop(0)
            if visit + len(blocks) < visits:
                factors.append(factor)
            step = factor.solve(residual[rows])
            weights[rows] += step
            residual -= kernel_product(self.kernel.values, x, x[rows], step)
            residual[rows] -= self.noise[rows, None] * step
        visited = np.concatenate(blocks[:visits])
        return _SweptPredictor(self, x[visited], weights[visited], self.local.predictor(residual))

    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        return self.local.evidence_terms(y)

    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        return self.local.score(y, noise_slopes, weigh)

    def solve(self, y: Array) -> Array:
        return self.local.solve(y)

    def inverse_diagonal(self) -> Array:
        return self.local.inverse_diagonal()

    def covariance(self, x: Array, target: Target) -> Covariance:
        return self.local.covariance(x, target)

    @property
    def local_terms(self) -> tuple[int, ...]:
        return self.local.local_terms

    @property
    def approximation(self) -> str:
        return f"{self.local.approximation}, after sweeps over exact blocks for its mean"


class _SweptPredictor(Predictor):
    def __init__(self, factor: SweptFactor, rows: Array, weights: Array, local: Predictor) -> None:
        self._kernel, self._rows, self._weights, self._local = factor.kernel, rows, weights, local

    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        means, variances = self._local(x, target, variance)
        return means + kernel_product(partial(target.cross, self._kernel), x, self._rows, self._weights), variances
