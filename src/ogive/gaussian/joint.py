"""Distances and divergences, which depend on all coordinates at once."""

import numpy as np

from ogive.arrays import Array
from ogive.gaussian.factor import DiagonalFactor, RootFactor, require_matrices, row_variances

_VALUES_AT_A_TIME = 2**17


def squared_distances(mean: Array, factor: RootFactor, points: Array) -> Array:
    """The squared Mahalanobis distance of each row; inf off the support."""
    distances = np.empty(len(points))
    step = max(256, _VALUES_AT_A_TIME // max(len(mean), 1))
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(points), step):
            rows, out = points[start : start + step], distances[start : start + step]
            deviations = rows - mean
            out[:] = row_variances(factor.whiten(deviations))
            if len(factor.tied):
                impossible = factor.off_support(deviations, np.abs(rows) + np.abs(mean))
                out[impossible.any(axis=1) | np.isinf(rows).any(axis=1)] = np.inf
    distances[np.isnan(distances)] = np.inf  # from inf − inf, at a point that is infinitely far away
    return distances


def kl_divergence(mean: Array, factor: RootFactor, other_mean: Array, other: RootFactor) -> float:
    if factor.rank != other.rank:
        return np.inf
    if isinstance(factor, DiagonalFactor) and isinstance(other, DiagonalFactor):
        spread = np.sqrt(factor.scale)[None]
    else:
        spread = factor.root.T
    trace = squared_distances(np.zeros_like(mean), other, spread).sum()
    shift = squared_distances(other_mean, other, mean[None])[0]
    return max(0.0, float(trace - factor.rank + shift + other.log_determinant - factor.log_determinant) / 2)


def inverse_root(factor: RootFactor) -> Array:
    """A square root of the inverse of a matrix of full rank."""
    require_matrices(factor.rank, 3)
    return factor.whiten(np.eye(factor.rank))
