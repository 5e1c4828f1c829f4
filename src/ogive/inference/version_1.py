"""The pseudo-values of a model file of version 1, which holds only the modes.

Release 0.2.0 worked them out by these sweeps whenever it loaded a file, so its models predict as they did only
while this stays as it is. It judges the skew one row at a time, which overrates rare classes. No new fit uses it.
"""

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.inference.latent import Latent
from ogive.inference.mode import Approximation
from ogive.likelihoods.base import NonGaussian, Site

NEGLIGIBLE_SHIFT = 0.1  # the root mean square over the rows
DAMPING = 0.8
MOST_SWEEPS = 16
TRIAL_ROWS = 4000


def as_released(found: Approximation, latent: Latent, likelihood: NonGaussian) -> Latent:
    """The same object if the skew is negligible. Otherwise its factor is used up."""
    observed, at_mode = found.problem.observed, Site(1 / found.noise, found.values / found.noise)
    cavity = latent.cavity()
    trial = slice(None, None, -(-len(observed.y) // TRIAL_ROWS))
    sample = likelihood.site(observed.take(trial), cavity.mean[trial], cavity.var[trial])
    moments = _posterior(cavity, at_mode)
    shifts = likelihood.shift((moments[0][trial], moments[1][trial]), _posterior(cavity[trial], sample))
    weight = min(_size(shifts) - 1, 1.0)  # fading in keeps the result continuous in the parameters
    site, damping, move = at_mode, DAMPING, np.zeros(len(observed.y))
    for _ in range(MOST_SWEEPS if weight > 0 else 0):
        aim = _between(at_mode, likelihood.site(observed, cavity.mean, cavity.var), weight)
        site = _between(site, aim, damping)
        if not np.isfinite(site.information).all():
            break
        noise = 1 / np.maximum(site.precision, found.floor)
        latent = Latent(latent.factor.with_noise(noise), found.problem.design(site.information * noise))
        cavity = latent.cavity()
        earlier, moments = moments, _posterior(cavity, site)
        last_move, move = move, likelihood.shift(earlier, moments)
        if _size(move) < 0.5 * damping:
            break
        if move @ last_move < 0:  # neighbouring rows all make the same correction, and together overshoot
            damping /= 2
    return latent


def _size(shifts: Array) -> float:
    return float(np.sqrt(np.mean(shifts**2))) / NEGLIGIBLE_SHIFT


def _between(one: Site, other: Site, share: float) -> Site:
    return Site(
        (1 - share) * one.precision + share * other.precision,
        (1 - share) * one.information + share * other.information,
    )


def _posterior(cavity: Gaussian, site: Site) -> tuple[Array, Array]:
    shrink = 1 / (1 + cavity.var * site.precision)
    return (cavity.mean + cavity.var * site.information) * shrink, cavity.var * shrink
