"""Cholesky factors of kernel matrices, which rounding can leave just short of positive definite."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian.triangular import factorise

JITTERS = [0.0, *(10.0**power for power in range(-15, -5))]
LEARNING_JITTER = 1e-12  # held constant while learning, so that a noise-free evidence stays smooth
NOT_POSITIVE = (
    "the covariance of these rows is not positive definite; let the noise be learned, "
    "and check that a kernel of your own is a valid covariance function"
)


def try_cholesky(matrix: Array) -> Array | None:
    """The factor of a matrix, if it has one. A Fortran-ordered matrix has its lower triangle overwritten."""
    factor = np.asfortranarray(matrix, dtype=float)
    return factor if factorise(factor) and np.isfinite(factor.diagonal()).all() else None


def cholesky_with_jitter(build: Callable[[float], Array], least: float = 0.0) -> tuple[Array, float]:
    """The factor of `build(jitter)` and the smallest jitter, a share of the diagonal, that allows one."""
    for jitter in JITTERS:
        if jitter >= least and (factor := try_cholesky(build(jitter))) is not None:
            return factor, jitter
    raise OgiveError(NOT_POSITIVE)
