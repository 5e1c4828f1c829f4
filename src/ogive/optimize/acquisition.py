"""How promising a point is, from the posterior's mean and sd there. Higher is always better.

A rule is written for minimising, and gives its value and its derivatives by the mean and by the sd.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy.special import erfcx, log_ndtr

from ogive.arrays import Array, Seed, TableLike

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior

Rule: TypeAlias = Callable[[Array, Array, float], tuple[Array, Array, Array]]

LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
BOUND_WIDTH = 2.0  # in sds


def _mills(z: Array) -> Array:
    """Φ(z) / φ(z), for z up to about 35."""
    return math.sqrt(math.pi / 2) * erfcx(z * -math.sqrt(0.5))


def log_improvement(mean: Array, sd: Array, best: float) -> tuple[Array, Array, Array]:
    """log E max(best − f, 0), which keeps its slope where the expectation underflows (Ament et al. 2023)."""
    z = (best - mean) / sd
    near = np.minimum(np.maximum(z, -1e4), 30.0)
    mills = _mills(near)
    ratio = 1 + near * mills  # (φ + z Φ) / φ
    value, by_mean = np.log(sd * ratio) - 0.5 * near**2 - LOG_ROOT_2PI, -mills / (ratio * sd)
    far = z != near
    if far.any():  # the expectation goes as z above, and as φ(z) / z² below
        beyond, below = z[far] / near[far], z[far] < 0
        value[far] += np.where(below, 0.5 * (near[far] ** 2 - z[far] ** 2) - 2 * np.log(beyond), np.log(beyond))
        by_mean[far] *= np.where(below, beyond, 1 / beyond)
        ratio[far] /= np.where(below, beyond**2, 1.0)
    return value, by_mean, 1 / (ratio * sd)


def log_probability(mean: Array, sd: Array, best: float) -> tuple[Array, Array, Array]:
    """log P(f < best)."""
    z = (best - mean) / sd
    slope = -1 / (_mills(np.minimum(z, 30.0)) * sd)
    return log_ndtr(z), slope, slope * z


def expected_gain(mean: Array, sd: Array, best: float) -> tuple[Array, Array, Array]:
    """How far the mean lies below the best."""
    return best - mean, np.full_like(mean, -1.0), np.zeros_like(sd)


def optimistic_gain(mean: Array, sd: Array, best: float) -> tuple[Array, Array, Array]:
    """How far the lower confidence bound lies below the best."""
    return best - mean + BOUND_WIDTH * sd, np.full_like(mean, -1.0), np.full_like(mean, BOUND_WIDTH)


def _applied(rule: Rule, post: Posterior, x: Any, best: float | None, maximize: bool) -> Array:
    at_x, sign = post.latent(x), -1.0 if maximize else 1.0
    level = float(np.min(sign * post.core.process.at(post.data.x).mean)) if best is None else sign * best
    mean = sign * np.atleast_1d(at_x.mean)
    return rule(mean, np.maximum(at_x.sd, 1e-30 * np.abs(level - mean) + 1e-150), level)[0]


def log_expected_improvement(
    post: Posterior, x: TableLike, best: float | None = None, maximize: bool = False
) -> Array:
    """The logarithm of `expected_improvement`, accurate where that is too small for a float.

    Parameters
    ----------
    post, x, best, maximize
        As for `expected_improvement`.

    Returns
    -------
    ndarray
        A score for each row.

    Examples
    --------
    >>> from ogive.optimize import log_expected_improvement
    >>> scores = log_expected_improvement(og.GP().fit([0, 1, 2.5, 4], [1.0, 0.2, 0.4, 2.0]), [0.5, 1.6])
    """
    return _applied(log_improvement, post, x, best, maximize)


def expected_improvement(post: Posterior, x: TableLike, best: float | None = None, maximize: bool = False) -> Array:
    """By how much the function is expected to beat the best value so far, on the latent scale.

    Parameters
    ----------
    post : Posterior
        A model of the objective.
    x : table
        The candidates.
    best : float, optional
        By default the best posterior mean at an observed row.
    maximize : bool, default False
        Whether higher values are better.

    Returns
    -------
    ndarray
        A score for each row. Higher is better, as with every acquisition function here.

    Examples
    --------
    >>> from ogive.optimize import expected_improvement
    >>> post = og.GP().fit([0, 1, 2.5, 4], [1.0, 0.2, 0.4, 2.0])
    >>> scores = expected_improvement(post, [0.5, 1.6, 3.0])
    """
    return np.exp(log_expected_improvement(post, x, best, maximize))


def probability_of_improvement(
    post: Posterior, x: TableLike, best: float | None = None, maximize: bool = False
) -> Array:
    """The chance that the function beats the best value so far.

    Parameters
    ----------
    post, x, best, maximize
        As for `expected_improvement`.

    Returns
    -------
    ndarray
        A probability for each row.

    Examples
    --------
    >>> from ogive.optimize import probability_of_improvement
    >>> scores = probability_of_improvement(og.GP().fit([0, 1, 2.5, 4], [1.0, 0.2, 0.4, 2.0]), [0.5, 1.6])
    """
    return np.exp(_applied(log_probability, post, x, best, maximize))


def confidence_bound(post: Posterior, x: TableLike, width: float = BOUND_WIDTH, maximize: bool = False) -> Array:
    """The upper confidence bound (UCB); when minimising, minus the lower one.

    Parameters
    ----------
    post, x, maximize
        As for `expected_improvement`.
    width : float, default 2
        Its distance from the mean, in sds.

    Returns
    -------
    ndarray
        A score for each row.

    Examples
    --------
    >>> from ogive.optimize import confidence_bound
    >>> scores = confidence_bound(og.GP().fit([0, 1, 2.5, 4], [1.0, 0.2, 0.4, 2.0]), [0.5, 1.6])
    """
    at_x = post.latent(x)
    return (at_x.mean if maximize else -at_x.mean) + width * at_x.sd


def thompson_sample(post: Posterior, x: TableLike, rng: Seed = None, maximize: bool = False) -> Array:
    """One joint draw of the function at the rows of x; when minimising, minus that.

    Parameters
    ----------
    post, x, maximize
        As for `expected_improvement`.
    rng : int or numpy.random.Generator, optional
        Seeds the draws.

    Returns
    -------
    ndarray
        A score for each row.

    Examples
    --------
    >>> from ogive.optimize import thompson_sample
    >>> scores = thompson_sample(og.GP().fit([0, 1, 2.5, 4], [1.0, 0.2, 0.4, 2.0]), [0.5, 1.6], rng=0)
    """
    return post.latent(x).sample(1, rng=rng)[0] * (1.0 if maximize else -1.0)
