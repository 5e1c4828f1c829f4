"""A low-rank term, such as a slow trend or a cycle, is as good as fixed by its values at a few inducing points."""

import numpy as np
from scipy.linalg import lapack

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.solvers.dense import Dense, DenseFactor
from ogive.solvers.target import FUNCTION
from ogive.solvers.tiles import kernel_matrix

CANDIDATES = 3  # rows to pick from, for each inducing point that may be picked
# What the inducing points miss of the term is counted in units of each row's noise, as in Titsias's (2009) bound.
UNSEEN = 0.02  # summed over the rows, for each point: the posterior's variance is then right to about this share
ROUNDING = 1e-11  # as a share of the term's variance


def on_inducing_points(term: Kernel, x: Array, noise: Array, most: int, tolerated: float) -> DenseFactor | None:
    """The term, conditioned on at most so many of the rows without noise, if that leaves next to nothing of it.

    The rows stand in a random order. What is left at them may average `tolerated` times their noise.
    """
    rows, precision = np.arange(min(CANDIDATES * most, len(x))), float(np.mean(1 / noise))
    for _ in range(2):  # a random sample lacks the edges of the data, so the rows that it serves worst get a turn
        picked, variances = _pivots(term, x[rows])
        enough = variances[1:] * precision * len(x) <= UNSEEN * np.arange(1, len(variances))
        count = min(int(np.argmax(enough)) + 1, most)
        # The largest variance that is left is seldom more than ten times the average.
        if not len(picked) or variances[count] * precision > 10 * tolerated:
            return None
        inducing = DenseFactor(Dense(x[rows[picked[:count]]]), term, np.zeros(count))
        missed = inducing.covariance(x, FUNCTION).diagonal() / noise
        if missed.sum() <= UNSEEN * count:
            break
        rows = np.union1d(rows[picked[:count]], np.argsort(missed)[-(CANDIDATES - 1) * most :])
    return inducing if missed.mean() <= tolerated else None


def _pivots(term: Kernel, x: Array) -> tuple[Array, Array]:
    """Each time the row that those before leave the most variance of, and those variances, which end with zero."""
    matrix = kernel_matrix(term.values, x, x)
    lower, order, rank, _ = lapack.dpstrf(matrix.T, ROUNDING * matrix.diagonal().max(), lower=1, overwrite_a=1)
    return order[:rank] - 1, np.append(lower.diagonal()[:rank] ** 2, [0.0, 0.0])
