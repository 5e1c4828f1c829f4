"""A correlation matrix from hidden factors.

Row i of the loadings is uᵢ. Level i depends on the factors by tanh|uᵢ| in the direction of uᵢ, and the rest of its
variance is its own, so any loadings give a valid matrix.
"""

from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError


def _polar(rows: Array) -> tuple[Array, Array]:
    """Each row's direction and size."""
    sizes = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)
    return rows / sizes, sizes


def correlation(loadings: Array) -> Array:
    directions, sizes = _polar(loadings)
    shares = directions * np.tanh(sizes)
    matrix = shares @ shares.T
    np.fill_diagonal(matrix, 1.0)
    return matrix


def covariance_slopes(sds: Array, loadings: Array) -> Array:
    """The derivatives of sdᵢ sdⱼ correlationᵢⱼ by each log sd, and then by the loadings, row after row."""
    (count, rank), own, scales = loadings.shape, np.eye(len(sds)), np.outer(sds, sds)
    directions, sizes = _polar(loadings)
    strengths, along = np.tanh(sizes), directions[:, :, None] * directions[:, None, :]
    turns = (strengths / sizes)[:, None] * (np.eye(rank) - along) + (1 - strengths**2)[:, None] * along
    by_loadings = turns @ (directions * strengths).T * (scales * (1 - own))[:, None]
    # A parameter of level i moves row i and column i alone.
    rows = np.concatenate([correlation(loadings) * scales, by_loadings.reshape(-1, count)])
    halves = np.concatenate([own, own.repeat(rank, axis=0)])[:, :, None] * rows[:, None, :]
    return halves + halves.swapaxes(1, 2)


def first_loadings(likeness: Array, rank: int) -> Array:
    """From the leading eigenvectors. None is zero, where the evidence has no slope."""
    variances, axes = np.linalg.eigh(likeness)
    leading = -1 - np.arange(rank) % len(axes)  # a refit on fewer levels may keep more factors than it has levels
    axes = axes[:, leading] * np.copysign(1, axes[0, leading])
    return _from_shares(axes * np.sqrt(np.maximum(variances[leading] - variances[0], 0.1)), 0.97)


def loadings_for(matrix: Array) -> Array:
    """Less its smallest eigenvalue, which each level keeps as its own variance, a matrix has a lower rank."""
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -1e-9:
        raise OgiveError(
            f"no {len(matrix)} outputs can have these correlations (an eigenvalue is {variances[0]:.2g}); "
            "make them weaker, or leave them out to learn them"
        )
    used = variances - variances[0] > 1e-14
    used[-1] = True
    return _from_shares((axes * np.sqrt(variances - variances[0]))[:, used], 1 - 1e-16).round(15)


def _from_shares(shares: Array, most: float) -> Array:
    directions, sizes = _polar(shares)
    return directions * np.arctanh(np.minimum(sizes, most))


def checked_correlation(given: Any) -> Array:
    """A user's matrix, or one number for every pair."""
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.array(np.nan)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    shaped = not matrix.ndim or (square and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1))
    if not (shaped and (np.abs(matrix) <= 1 + 1e-12).all()):
        raise OgiveError(
            "correlation must be a number from -1 to 1, or a symmetric matrix of them with ones on its diagonal, "
            f"got {str(given)[:80]}; leave it out to learn it"
        )
    return matrix
