"""Cholesky factors of kernel matrices, which rounding can leave just short of positive definite."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.threads import threads_for

JITTERS = [0.0, *(10.0**power for power in range(-15, -5))]


def try_cholesky(matrix: Array) -> Array | None:
    """Overwrites the lower triangle of a Fortran-ordered matrix with its factor, if it has one."""
    with threads_for(len(matrix) ** 3 / 3):
        factor, failed = dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
    return None if failed or not np.isfinite(factor.diagonal()).all() else factor


def cholesky_with_jitter(build: Callable[[float], Array], least: float = 0.0) -> tuple[Array, float]:
    """The factor of `build(jitter)` and the smallest jitter, a share of the diagonal, that allows one."""
    for jitter in JITTERS:
        if jitter >= least and (factor := try_cholesky(build(jitter))) is not None:
            return factor, jitter
    raise OgiveError(
        "the covariance of these rows is not positive definite; let the noise be learned, "
        "and check that a kernel of your own is a valid covariance function"
    )
