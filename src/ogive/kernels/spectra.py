"""A stationary kernel as a sum of waves: k(a, b) = sd² Σ mass · cos(2π frequency · (a − b)).

Where data is dense, what remains uncertain lies in frequencies that hold a millionth of the prior's variance.
Plain random Fourier features would miss them and starve a draw of variance, so frequencies are taken from
strata that reach far into both tails, each with its true mass.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array

UPPER_TAIL, LOWER_TAIL = 1e-13, 1e-7  # the least mass that gets strata of its own
BODY_SHARE, UPPER_SHARE, LOWER_SHARE = 0.4, 0.5, 0.1  # of the strata
FINEST = 1e-8  # the shortest wave that matters, in lengths
MOST_MISFIT = 1e-4


@dataclass(frozen=True)
class Spectrum:
    frequencies: Array  # (waves, columns), in cycles per unit; the opposite of each is as likely
    masses: Array  # they add up to one
    labels: tuple[int, ...] = ()  # columns in which values are only equal or not; these see whole-number codes
    is_exact: bool = False


class Radii(NamedTuple):
    """Sizes of angular frequencies. The profile is a blend of exp(−precision · r² / 2), which each came from."""

    sizes: Array
    precisions: Array
    masses: Array


Blend: TypeAlias = tuple[Array, Array]  # precisions and their masses
LEVEL = Spectrum(np.zeros((1, 0)), np.ones(1), is_exact=True)


def product(first: Spectrum, second: Spectrum, count: int, rng: Generator) -> Spectrum:
    """Of a product of kernels, with their columns side by side."""
    own, other, masses = _pairs(first.masses, second.masses, count, rng)
    return Spectrum(
        np.hstack([first.frequencies[own], second.frequencies[other]]),
        masses,
        first.labels + tuple(first.frequencies.shape[1] + j for j in second.labels),
        first.is_exact and second.is_exact and len(first.masses) * len(second.masses) <= count,
    )


def _pairs(first: Array, second: Array, count: int, rng: Generator) -> tuple[Array, Array, Array]:
    """All pairs from two lists of masses if there is room, or else a weighted sample that keeps the tails."""
    if len(first) * len(second) <= count:
        own, other = np.divmod(np.arange(len(first) * len(second)), len(second))
        return own, other, first[own] * second[other]
    chosen, masses = [], np.ones(count)
    for side in (first, second):
        chances = (side + 2 / len(side)) / 3
        places = np.searchsorted(np.cumsum(chances)[:-1], (rng.permutation(count) + rng.random()) / count)
        chosen.append(places)
        masses *= side[places] / chances[places]
    return chosen[0], chosen[1], masses / masses.sum()


@cache
def _edges(count: int, least: float) -> Array:
    """Tail probabilities from 1 to 0: evenly spaced in the body, and geometrically towards both ends."""
    from scipy.special import expit

    tail = expit(-np.linspace(math.log(LOWER_TAIL), -math.log(least), 4000))
    upper, lower = np.log(tail) / math.log(least), np.log1p(-tail) / math.log(LOWER_TAIL)
    share = BODY_SHARE * (1 - tail) + UPPER_SHARE * upper + LOWER_SHARE * (1 - lower)
    return np.concatenate([[1.0], np.interp(np.linspace(0, 1, count - 1), share, tail), [0.0]])


def _strata(count: int, rng: Generator, least: float = UPPER_TAIL) -> tuple[Array, Array]:
    """A tail probability from each stratum, and the stratum's mass."""
    edges = _edges(count, least)
    masses = -np.diff(edges)
    return np.maximum(edges[1:] + masses * rng.random(count), least), masses


def _gamma(shape: float, count: int, rng: Generator) -> Blend:
    from scipy.special import gammainccinv

    tails, masses = _strata(count, rng)
    return gammainccinv(shape, tails), masses


def blended_radii(blend: Blend, count: int, width: int, rng: Generator) -> Radii:
    halves, masses = _gamma(width / 2, count, rng)  # of the squared size of a standard normal vector
    own, other, masses = _pairs(blend[1], masses, count, rng)
    return Radii(np.sqrt(2 * halves[other] * blend[0][own]), blend[0][own], masses)


def rational_radii(alpha: float, count: int, width: int, rng: Generator) -> Radii:
    values, masses = _gamma(alpha, count, rng)
    return blended_radii((values / alpha, masses), count, width, rng)


def matern_radii(nu: float, count: int, width: int, rng: Generator) -> Radii:
    """Its frequencies are Student-t vectors with 2 nu degrees of freedom (Rasmussen and Williams, eq. 4.15)."""
    from scipy.special import betaincinv

    tails, masses = _strata(count, rng, max(UPPER_TAIL, FINEST ** (2 * nu)))
    squares = 2 * nu * (1 / betaincinv(nu, width / 2, tails) - 1)
    return Radii(np.sqrt(squares), (nu + squares / 2) / rng.gamma(nu + width / 2, size=count), masses)


def fitted_blend(profile: Callable[[Array], Array]) -> Blend | None:
    """A profile that is valid in any number of columns is such a blend (Schoenberg 1938). Others give None."""
    from scipy.optimize import nnls

    r2, precisions = np.geomspace(1e-13, 1e7, 400), np.append(0.0, np.geomspace(1e-8, 1e14, 177))
    correlations = profile(np.append(0.0, r2))
    # Fitting what is lost of the correlation, to within a share of itself, gets the short distances right.
    lost, parts = correlations[0] - correlations[1:], -np.expm1(-0.5 * np.outer(r2, precisions))
    scale = np.abs(lost) + 1e-9
    design = np.vstack([parts / scale[:, None], np.full(len(precisions), 10.0)])
    sizes = np.linalg.norm(design, axis=0)
    masses = nnls(design / sizes, np.append(lost / scale, 10.0), maxiter=50 * len(sizes))[0] / sizes
    if max(np.abs(parts @ masses - lost).max(), abs(correlations[0] - 1)) > MOST_MISFIT:
        return None
    return precisions[masses > 0], masses[masses > 0] / masses.sum()


def radial(radii: Radii, lengths: Array, labels: Sequence[int], rng: Generator) -> Spectrum:
    """Along the kernel's own axes. The radii are for the columns that are no labels."""
    count, numbers = len(radii.sizes), np.setdiff1d(np.arange(len(lengths)), labels)
    frequencies = np.empty((count, len(lengths)))
    if len(numbers):
        angular = radii.sizes[:, None] * _directions(count, len(numbers), rng)
        frequencies[:, numbers] = angular / lengths[numbers] / (2 * np.pi)
    for j in labels:
        is_shared = rng.random(count) < np.exp(-0.5 * radii.precisions / lengths[j] ** 2)
        frequencies[:, j] = np.where(is_shared, 0.0, rng.random(count))
    return Spectrum(frequencies, radii.masses, tuple(labels))


def _directions(count: int, width: int, rng: Generator) -> Array:
    """Unit vectors, at right angles to those next to them so that every scale gets all directions."""
    size = min(width, count)
    frames = np.linalg.qr(rng.standard_normal((-(-count // size), width, size))).Q
    return frames.transpose(0, 2, 1).reshape(-1, width)[:count] * rng.choice([-1.0, 1.0], (count, 1))


def spring(period: float, quality: float, count: int, rng: Generator) -> Spectrum:
    """The power at w times the undamped frequency is 1 / ((w² − 1)² + (w / quality)²)."""
    slow = min(quality, 1.0)
    near_peak = np.geomspace(1e-3 / max(quality, 1.0), 0.999, 1000)
    w = np.unique(np.concatenate([np.geomspace(1e-9 * slow, 1e6 / slow, 4000), 1 - near_peak, 1 + near_peak]))[::-1]
    power = 1 / ((w**2 - 1) ** 2 + (w / quality) ** 2)
    above = np.cumsum(-np.diff(w) * (power[1:] + power[:-1]))
    tails, masses = _strata(count, rng)
    sizes = np.interp(tails, above / above[-1], w[1:]) * rng.choice([-1.0, 1.0], count)
    return Spectrum(sizes[:, None] / period, masses)


def harmonics(periods: Array, length: float, count: int, rng: Generator) -> Spectrum:
    """exp(z cos θ − z) = e⁻ᶻ Σ Iⱼ(z) cos jθ over all whole j, with z = 1 / length²."""
    from scipy.special import ive

    length = max(length, 1e-4)  # from here on the harmonics are as good as white noise
    reach = int(8 / length + 16)
    orders = np.arange(-reach, reach + 1)
    masses = ive(orders, length**-2)
    kept = masses > UPPER_TAIL / 1000
    each = [Spectrum(orders[kept, None] / period, masses[kept], is_exact=True) for period in periods]
    return reduce(lambda first, second: product(first, second, count, rng), each, LEVEL)


def lines(frequencies: Array, masses: Array) -> Spectrum:
    return Spectrum(np.vstack([frequencies, -frequencies]), np.tile(masses / 2, 2), is_exact=True)


def groups(correlations: Array, count: int, rng: Generator) -> Spectrum:
    """Between two different whole numbers, waves spread evenly over one cycle per unit cancel."""
    each = []
    for correlation in correlations:
        spread = (np.arange(count - 1) + rng.random(count - 1)) / (count - 1)
        masses = np.append(correlation, np.full(count - 1, (1 - correlation) / (count - 1)))
        each.append(Spectrum(np.append(0.0, spread)[:, None], masses, (0,)))
    return reduce(lambda first, second: product(first, second, count, rng), each, LEVEL)
