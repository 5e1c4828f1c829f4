"""Many covariances of one size, stacked along the first axis."""

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian.jitter import NOT_POSITIVE
from ogive.gaussian.triangular import invert_lower


def inverses(stack: Array) -> tuple[Array, Array]:
    """The inverse and the log determinant of each matrix."""
    try:
        lower = np.linalg.cholesky(stack)
    except np.linalg.LinAlgError:
        raise OgiveError(NOT_POSITIVE) from None
    log_determinants = 2 * np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1)
    for factor in lower:
        factor[:] = invert_lower(np.asfortranarray(factor))
    return lower.mT @ lower, log_determinants
