"""Expectations over one Gaussian variable for each row, however wide it is beside the function's own scale."""

from collections.abc import Callable, Iterator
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
    """E function(f, *others) for f ~ N(mean, sd²). The function has a step or a peak of this width at `center`."""
    given = np.broadcast_arrays(mean, sd, center, width, *others)
    columns, result = [array.ravel() for array in given], np.empty(given[0].size)
    for rows, f, weights in nodes_around(*columns[:4]):
        result[rows] = np.vecdot(function(f, *(column[rows, None] for column in columns[4:])), weights)
    return result.reshape(given[0].shape)


def nodes_around(mean: Array, sd: Array, center: Array, width: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For some rows at a time: which they are, and for each of them its nodes and weights that sum to one.

    Gauss–Hermite nodes serve where the Gaussian is the narrower. Elsewhere they would straddle the feature,
    so Gauss–Legendre panels are laid out around both.
    """
    narrow = sd <= width
    for chosen, in_panels in ((np.flatnonzero(narrow), False), (np.flatnonzero(~narrow), True)):
        for first in range(0, len(chosen), ROWS_AT_ONCE):
            rows = chosen[first : first + ROWS_AT_ONCE]
            m, s, c, w = (column[rows, None] for column in (mean, sd, center, width))
            nodes, weights = _panels((c - m) / s, w / s) if in_panels else _hermite()
            yield rows, m + s * nodes, np.atleast_2d(weights / weights.sum(axis=-1, keepdims=True))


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
