"""Whether two clusters are apart, or slices of one spread.

The evidence alone cannot tell. Series that differ by degrees, as in amplitude or phase, have a covariance that
no stationary kernel gives, and any mixture gains by slicing them. So the members of two clusters are placed
along the line between the two curves, where they must form two modes.
"""

import math

import numpy as np

from ogive.arrays import Array
from ogive.clustering.mixture import VariationalMixture

PEAKS, PLATEAUS = (1.0, 2.0), (4.0, 8.0)  # the powers of `_unimodal_fit`
MARGIN = 2.0  # in log likelihood
WIDE = 3.6  # sds; modes that are further apart are no plateau, whose halves are √12 apart
PLAIN = 8.0  # sds; modes so far apart need no test
STILL = 0.02  # of a member's variance; such a mode, as of dead sensors, is no slice but would pass for a peak
SPELLS = 3.0  # sds
LEAST_TRUST = 0.1  # of the usual: one wild series would hide any valley
NO_PRECISION = 1e-6


def are_apart(mixture: VariationalMixture, labels: Array, first: int, second: int) -> bool:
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
    return is_bimodal(places[telling], in_second[telling], float(np.median(1 / precisions[telling])))


def is_bimodal(places: Array, in_second: Array, least_variance: float) -> bool:
    two, separation = _bimodal_fit(places, in_second, least_variance)
    if separation > WIDE and min(in_second.sum(), (~in_second).sum()) > 2:
        sides = [side for side in (places[in_second], places[~in_second]) if len(side) > 4]
        spreads = (np.quantile((side - np.median(side)) ** 2, 0.8) for side in sides)  # but for a few strays
        if separation > PLAIN or any(spread < STILL * least_variance for spread in spreads):
            return True
        return two - _unimodal_fit(places, PEAKS) > MARGIN / 2
    return two - _unimodal_fit(places, PEAKS + PLATEAUS) > MARGIN


def come_in_spells(labels: Array) -> bool:
    """Whether two labels alternate far less often than in a random order (the runs test)."""
    changes, expected = (
        np.count_nonzero(np.diff(labels)),
        2 * np.sum(labels == 0) * np.sum(labels != 0) / len(labels),
    )
    return bool(
        expected > 1 and expected - changes > SPELLS * np.sqrt(expected * (expected - 1) / (len(labels) - 1))
    )


def _places(mixture: VariationalMixture, labels: Array, cluster: int, step: Array) -> tuple[Array, Array]:
    """How many steps from a cluster's curve each of its tame members lies, and the precision of that.

    A member has drawn its own curve towards itself, which alone would open a valley. That is undone to first order.
    """
    members, curves = np.flatnonzero(labels == cluster), mixture.curves
    statistics, trust = mixture.statistics.take(members), mixture.trust[members, cluster]
    strays, precisions = statistics.pulls - statistics.times(curves.means[cluster]), statistics.times(step) @ step
    white = strays @ curves.root
    drawn = trust * np.sum(white @ curves.own_covariances[cluster] * white, axis=1)
    without, tame = len(members) / (len(members) - 1), trust > LEAST_TRUST * np.median(trust)
    places = without * (strays @ step + without * drawn) / np.maximum(precisions, NO_PRECISION)
    return places[tame], precisions[tame]


def _bimodal_fit(places: Array, in_second: Array, least_variance: float) -> tuple[float, float]:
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


def _unimodal_fit(places: Array, powers: tuple[float, ...]) -> float:
    """The best log likelihood of exp(−|distance from a mode / width|^power), with a width for each side."""
    gaps, count, best = places - np.quantile(places, np.linspace(0, 1, 21))[:, None], len(places), -math.inf
    for power in powers:
        sides = sum((np.maximum(side, 0) ** power).sum(axis=1) ** (1 / (power + 1)) for side in (gaps, -gaps))
        widths = np.min(sides) ** (1 + 1 / power) * (power / count) ** (1 / power)  # their sum, at its best
        best = max(best, -count * (math.log(widths + 1e-300) + math.lgamma(1 + 1 / power) + 1 / power))
    return best
