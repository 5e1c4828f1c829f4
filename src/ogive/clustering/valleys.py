"""Whether two clusters are apart, or slices of one spread.

The evidence alone cannot tell. Series that differ by degrees, as in amplitude or phase, have a covariance that
no stationary kernel gives, and any mixture gains by slicing them. So the members of two clusters are placed
along the line between the two curves, where they must form two heaps.
"""

import math

import numpy as np

from ogive.arrays import Array
from ogive.clustering.mixture import Mixture

PEAKS, PLATEAUS = (1.0, 2.0), (4.0, 8.0)  # the powers of `_one_heap`
MARGIN = 2.0  # in log likelihood
WIDE = 3.6  # sds; heaps that are further apart are no plateau, whose halves are √12 apart
NO_PRECISION = 1e-6


def are_apart(mixture: Mixture, labels: Array, first: int, second: int) -> bool:
    """`labels` are those that the mixture's curves were fitted to."""
    if min(np.sum(labels == first), np.sum(labels == second)) < 2:
        return False
    step = mixture.curves.means[second] - mixture.curves.means[first]
    (a, a_precisions), (b, b_precisions) = (
        _places(mixture, labels, *one) for one in [(first, step), (second, -step)]
    )
    places, precisions = np.concatenate([a, 1 - b]), np.concatenate([a_precisions, b_precisions])
    in_second = np.arange(len(places)) >= len(a)
    # A series that was seen only where the curves agree says nothing either way.
    telling = precisions > max(0.5 * min(np.median(a_precisions), np.median(b_precisions)), NO_PRECISION)
    if len(np.unique(in_second[telling])) < 2:
        return False
    places, least_variance = places[telling], float(np.median(1 / precisions[telling]))
    two, separation = _two_heaps(places, in_second[telling], least_variance)
    if separation > WIDE and min(len(a), len(b)) > 2:
        return two - _one_heap(places, PEAKS) > MARGIN / 2
    return two - _one_heap(places, PEAKS + PLATEAUS) > MARGIN


def _places(mixture: Mixture, labels: Array, cluster: int, step: Array) -> tuple[Array, Array]:
    """How many steps from a cluster's curve each of its members lies, and the precision of that.

    A member has drawn its own curve towards itself, which alone would open a valley. That is undone to first order.
    """
    members, curves = np.flatnonzero(labels == cluster), mixture.curves
    digest, trust = mixture.digest.take(members), mixture.trust[members, cluster]
    strays, precisions = digest.pulls - digest.times(curves.means[cluster]), digest.times(step) @ step
    white = strays @ curves.root
    drawn = trust * np.sum(white @ curves.own_covariances[cluster] * white, axis=1)
    without = len(members) / (len(members) - 1)
    return without * (strays @ step + without * drawn) / np.maximum(precisions, NO_PRECISION), precisions


def _two_heaps(places: Array, in_second: Array, least_variance: float) -> tuple[float, float]:
    """The log likelihood of two equally wide Gaussians, and how many of their sds they are apart."""
    shares = np.column_stack([~in_second, in_second]).astype(float)
    for _ in range(20):
        sizes = shares.sum(axis=0) + 1e-9
        centres = places @ shares / sizes
        squares = (places[:, None] - centres) ** 2
        variance = max(np.vdot(shares, squares) / len(places), least_variance)
        logs = np.log(sizes / len(places)) - 0.5 * (squares / variance + np.log(2 * np.pi * variance))
        total = np.logaddexp(*logs.T)
        shares = np.exp(logs - total[:, None])
    return float(total.sum()), float((centres[1] - centres[0]) / np.sqrt(variance))


def _one_heap(places: Array, powers: tuple[float, ...]) -> float:
    """The best log likelihood of exp(−|distance from a mode / width|^power), with a width for each side."""
    gaps, count, best = places - np.quantile(places, np.linspace(0, 1, 21))[:, None], len(places), -math.inf
    for power in powers:
        sides = sum((np.maximum(side, 0) ** power).sum(axis=1) ** (1 / (power + 1)) for side in (gaps, -gaps))
        widths = np.min(sides) ** (1 + 1 / power) * (power / count) ** (1 / power)  # their sum, at its best
        best = max(best, -count * (math.log(widths + 1e-300) + math.lgamma(1 + 1 / power) + 1 / power))
    return best
