"""Moments of a Gaussian variable that is held between two ends and taken through an increasing function."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ogive.arrays import Array
from ogive.likelihoods.distribution import Distribution

REACH = 8.5  # in sds; a Gaussian has no mass beyond, to rounding
ROWS_AT_ONCE = 2048
HERMITE_TERMS = 24
TINY = 1e-300

Map = Callable[[Array], Array]


def clipped_moments(center: Array, sd: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The mean and the variance of the variable itself, from its excursions above and below its median."""
    first, last = _in_sds(low, center, sd), _in_sds(high, center, sd)
    (up, up_squared), (down, down_squared) = _excursion(first, last), _excursion(-last, -first)
    variance = np.maximum(up_squared + down_squared - (up - down) ** 2, 0)
    return np.clip(center, low, high) + sd * (up - down), sd**2 * variance


def _in_sds(end: Array, center: Array, sd: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.clip((end - center) / np.maximum(sd, TINY), -100, 100)


def _excursion(start: Array, stop: Array) -> tuple[Array, Array]:
    """The first two moments of how far a standard Gaussian gets along the positive part of this stretch."""
    from scipy.special import ndtr

    ends = np.maximum([start, stop], 0)
    height, tail = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi), ndtr(-ends)
    one, two = height - ends * tail, (1 + ends**2) * tail - ends * height
    return one[0] - one[1], two[0] - two[1] - 2 * (ends[1] - ends[0]) * one[1]


def mapped_moments(
    function: Map, center: Array, sd: Array, low: Array, high: Array, lift: Array
) -> tuple[Array, Array]:
    """The same of its function. Where that grows fast, its square draws on values `lift` sds further out."""
    from scipy.special import ndtr

    mean, variance = np.empty(len(center)), np.empty(len(center))
    for rows, nodes, weights in _between(center, sd, low, high, lift):
        m, s, a, b = (one[rows, None] for one in (center, sd, low, high))
        weights = np.hstack([ndtr(nodes[:, :1]), weights, ndtr(-nodes[:, -1:])])
        weights /= weights.sum(axis=1, keepdims=True)
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.minimum(function(np.clip(m + s * nodes, a, b)), 1e150)
        mean[rows] = np.vecdot(weights, values)
        variance[rows] = np.vecdot(weights, (values - mean[rows, None]) ** 2)
    return mean, variance


def mapped_covariance(slope: Map, base: Distribution, low: Array, high: Array, variances: Array) -> Array:
    """Between the rows, for a function with this slope, by Mehler's expansion in Hermite polynomials."""
    center, sds, shares = base.gaussian_mixture()
    own, terms = base.latent.sd, np.zeros((HERMITE_TERMS, len(center)))
    for sd, share in zip(sds, shares, strict=True):
        for rows, nodes, weights in _between(center, sd, low, high, np.full(len(sd), 4.0)):
            nodes, shared = nodes[:, 1:-1], own[rows] / np.maximum(sd[rows], TINY)
            weights = weights * slope(center[rows, None] + sd[rows, None] * nodes)
            earlier, polynomial = np.zeros_like(nodes), np.ones_like(nodes)
            for k in range(HERMITE_TERMS):
                terms[k, rows] += share * own[rows] * shared**k * np.vecdot(weights, polynomial) / np.sqrt(k + 1)
                earlier, polynomial = polynomial, (nodes * polynomial - np.sqrt(k) * earlier) / np.sqrt(k + 1)
    correlation = base.latent.cov / np.maximum(np.outer(own, own), TINY)
    covariance = np.zeros_like(correlation)
    for term in terms[::-1]:
        covariance += np.outer(term, term)
        covariance *= correlation
    np.fill_diagonal(covariance, variances)
    return covariance


def _between(
    center: Array, sd: Array, low: Array, high: Array, lift: Array
) -> Iterator[tuple[slice, Array, Array]]:
    """By batches of rows: the two ends in sds with Gauss–Legendre nodes between them, and the nodes' weights."""
    places, shares = _legendre()
    first, last = _in_sds(low, center, sd), _in_sds(high, center, sd)
    start = np.maximum(first, np.minimum(last, 0) - REACH)
    stop = np.minimum(last, np.maximum(first, lift) + REACH)
    for row in range(0, len(center), ROWS_AT_ONCE):
        rows = slice(row, row + ROWS_AT_ONCE)
        length = (stop - start)[rows, None]
        nodes = start[rows, None] + length * places
        yield rows, nodes, length * shares * np.exp(-(nodes[:, 1:-1] ** 2) / 2) / np.sqrt(2 * np.pi)


@cache
def _legendre() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(56)
    return np.concatenate([[0], (nodes + 1) / 2, [1]]), weights / 2
