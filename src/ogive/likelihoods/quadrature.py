"""Expectations over one Gaussian variable for each row, however wide it is beside the function's own scale."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array

ROWS_AT_ONCE = 1024
LOGISTIC_WIDTH = 1.3
GAUSSIAN_EDGES = np.array([-8.5, -5.0, -2.5, 0.0, 2.5, 5.0, 8.5])  # in sds
FEATURE_EDGES = np.array([-150.0, -30.0, -10.0, -4.0, -1.5, 0.0, 1.5, 4.0, 10.0, 30.0, 150.0])  # in widths


def expect(
    function: Callable[..., Array], mean: Array, sd: Array, center: ArrayLike, width: ArrayLike, *others: ArrayLike
) -> Array:
    """E function(f, *others) for f ~ N(mean, sd²). The function has a step or a peak of this width at `center`.

    Gauss–Hermite nodes serve where the Gaussian is the narrower. Elsewhere they would straddle the feature,
    so Gauss–Legendre panels are laid out around both.
    """
    given = np.broadcast_arrays(mean, sd, center, width, *others)
    columns = [array.reshape(-1, 1) for array in given]
    result, narrow = np.empty(given[0].size), (given[1] <= given[3]).ravel()
    for chosen, in_panels in ((np.flatnonzero(narrow), False), (np.flatnonzero(~narrow), True)):
        for first in range(0, len(chosen), ROWS_AT_ONCE):
            rows = chosen[first : first + ROWS_AT_ONCE]
            m, s, c, w, *rest = (column[rows] for column in columns)
            nodes, weights = _panels((c - m) / s, w / s) if in_panels else _hermite()
            result[rows] = np.vecdot(function(m + s * nodes, *rest), weights) / weights.sum(axis=-1)
    return result.reshape(given[0].shape)


@cache
def _hermite() -> tuple[Array, Array]:
    return np.polynomial.hermite_e.hermegauss(24)


@cache
def _legendre() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(8)
    return (nodes + 1) / 2, weights


def _panels(center: Array, width: Array) -> tuple[Array, Array]:
    """Nodes and weights for a standard Gaussian, a row for each feature."""
    around = np.clip(center + width * FEATURE_EDGES, GAUSSIAN_EDGES[0], GAUSSIAN_EDGES[-1])
    edges = np.sort(np.hstack([around, np.tile(GAUSSIAN_EDGES, (len(center), 1))]))[:, :, None]
    places, shares = _legendre()
    lengths = np.diff(edges, axis=1)
    nodes = edges[:, :-1] + lengths * places
    return nodes.reshape(len(center), -1), (lengths * shares * np.exp(-0.5 * nodes**2)).reshape(len(center), -1)


def logistic(f: Array) -> Array:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-f))


def log_logistic(f: Array) -> Array:
    return np.minimum(f, 0) - np.log1p(np.exp(-np.abs(f)))


def expected_logistic(mean: Array, sd: Array) -> tuple[Array, Array]:
    """E logistic(−f) and E logistic(f). The smaller is integrated, so that it keeps its precision."""
    smaller = np.maximum(expect(logistic, -np.abs(mean), sd, 0.0, LOGISTIC_WIDTH), np.finfo(float).tiny)
    return np.where(mean > 0, smaller, 1 - smaller), np.where(mean > 0, 1 - smaller, smaller)
