"""The continuous ranked probability score (CRPS): ∫ (cdf(t) − [t ≥ y])² dt, in the units of y. Lower is better."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array

# The quantiles between which the cdf is integrated. An atom at an end of the support is one of them.
LEVELS = np.array([1e-5, 0.01, 0.16, 0.5, 0.84, 0.99, 1 - 1e-5])
NODES, NODES_AT_ONCE = 5, 8000


def gaussian_crps(gap: Array, sd: Array) -> Array:
    """For values that lie `gap` above the mean (Gneiting and Raftery 2007)."""
    from scipy.special import erf

    with np.errstate(over="ignore"):
        z = gap / np.maximum(sd, 1e-300)
        return gap * erf(z / np.sqrt(2)) + sd * (np.sqrt(2) * np.exp(-0.5 * z**2) - 1) / np.sqrt(np.pi)


def log_normal_crps(y: Array, mean: Array, sd: Array) -> Array:
    """Where log y has this mean and sd (Baran and Lerch 2015)."""
    from scipy.special import ndtr

    with np.errstate(all="ignore"):
        z = (np.log(np.maximum(y, 0)) - mean) / np.maximum(sd, 1e-300)
        return y * (2 * ndtr(z) - 1) + 2 * np.exp(mean + sd**2 / 2) * (ndtr(-sd / np.sqrt(2)) - ndtr(z - sd))


def crps_of_draws(draws: Array, y: Array) -> Array:
    """E|X − y| − E|X − X′| / 2, for draws of one number."""
    ordered, count = np.sort(draws - draws.mean()), len(draws)
    y = y - draws.mean()
    below, sums = np.searchsorted(ordered, y), np.concatenate([[0], np.cumsum(ordered)])
    distance = (y * (2 * below - count) + sums[-1] - 2 * sums[below]) / count
    return distance - ordered @ (2 * np.arange(count) + 1 - count) / count**2


def integrated_crps(y: Array, quantiles: Array, cdf: Callable[[Array], Array], whole_numbers: bool) -> Array:
    """From each row's quantiles at `LEVELS` and its cdf, to about one part in a thousand or better.

    It is the distance to the median plus an integral that dies away in both tails, however far off y is.
    """
    quantiles = np.clip(quantiles, -1e150, 1e150)
    median, at = quantiles[len(LEVELS) // 2], np.floor(y) if whole_numbers else y
    edges = np.sort(np.vstack([quantiles, np.clip(at, quantiles[0], quantiles[-1])]), axis=0)
    nodes, weights = _panels(edges, median)
    if whole_numbers:
        nodes, weights = _on_whole_numbers(edges, nodes, weights)
    total = np.abs(at - median)
    nodes, weights = nodes.reshape(-1, len(y)), weights.reshape(-1, len(y))
    used = np.flatnonzero(weights.any(axis=1))
    if len(used):
        for some in np.array_split(used, min(1 + len(used) * len(y) // NODES_AT_ONCE, len(used))):
            node, weight = nodes[some], weights[some]
            below, is_high = cdf(node), node >= median
            tail = np.where(is_high, 1 - below, below)
            total = total + np.sum(weight * tail * (tail - 2 * (is_high == (node < at))), axis=0)
    if (y != at).any():  # between two counts the score is a straight line
        total = total + (np.nan_to_num(y) % 1) * (2 * cdf(at) - 1)
    return total


def _panels(edges: Array, median: Array) -> tuple[Array, Array]:
    """Gauss–Legendre nodes by panel, node and row. They thin out away from the median, to suit heavy tails."""
    places, shares = (one[:, None] for one in np.polynomial.legendre.leggauss(NODES))
    inner = np.minimum(np.abs(edges[:-1] - median), np.abs(edges[1:] - median))
    # Each panel is even near its inner edge, and geometric far beyond it.
    unit = np.where(inner > 0, inner, np.maximum(np.diff(edges, axis=0) / 4, 1e-300))
    unit = np.maximum(unit, 1e-6 * np.diff(edges, axis=0))[:, None]
    start, end = (np.arcsinh((edge - median)[:, None] / unit) for edge in (edges[:-1], edges[1:]))
    stretched = start + (end - start) * (places + 1) / 2
    return median + unit * np.sinh(stretched), unit * np.cosh(stretched) * (end - start) * shares / 2


def _on_whole_numbers(edges: Array, nodes: Array, weights: Array) -> tuple[Array, Array]:
    """A narrow panel is summed. In a wide one, each node shares its weight between the two counts around it."""
    start, end = edges[:-1, None], edges[1:, None]
    place = np.clip(nodes - 0.5, start, end - 1)
    lower = np.floor(place)
    around = np.concatenate([lower, lower + 1], axis=1)
    shared = np.concatenate([weights * (lower + 1 - place), weights * (place - lower)], axis=1)
    each, is_narrow = start + np.arange(2 * NODES)[:, None], end - start <= 2 * NODES
    return np.where(is_narrow, each, around), np.where(is_narrow, each < end, shared)
