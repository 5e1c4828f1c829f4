"""Moves Laplace's Gaussian from the mode towards the mean, where the posterior is skewed enough for that to matter.

For classes that barely overlap, the mode lies far nearer to zero than most of the mass, and probabilities from it
are much too timid. A few parallel sweeps of expectation propagation (Rasmussen and Williams, section 3.6) over the
same pseudo-values put that right.
"""

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import DiagonalCovariance, Gaussian
from ogive.likelihoods.base import NonGaussian, Observed
from ogive.likelihoods.distribution import log_density
from ogive.model.latent import Latent
from ogive.model.mode import Approximation

NEGLIGIBLE_SHIFT = 0.1  # the root mean square move of the rows' means, in their own sds
DAMPING = 0.8
MOST_SWEEPS = 4
TRIAL_ROWS = 1000


def matched(found: Approximation, latent: Latent, likelihood: NonGaussian) -> Latent:
    """The same object if the skew is negligible. Otherwise its factor is used up."""
    observed = found.problem.observed
    trial = slice(None, None, -(-len(observed.y) // TRIAL_ROWS))
    for _ in range(MOST_SWEEPS):
        cavity, noise, values = latent.cavity(), latent.factor.noise, latent.design.values
        mean, variance = cavity.mean, cavity.var
        slope, _ = _tilt(likelihood, observed.take(trial), mean[trial], variance[trial], noise[trial])
        total = (variance + noise)[trial]
        shifts = (slope - (values - mean)[trial] / total) ** 2 * variance[trial] * total / noise[trial]
        # Fading in keeps the posterior continuous in the parameters.
        share = DAMPING * min(np.sqrt(shifts.mean()) / NEGLIGIBLE_SHIFT - 1, 1.0)
        if not share > 0:
            break
        slope, bend = _tilt(likelihood, observed, mean, variance, noise)
        precision = np.maximum(bend / np.maximum(1 - bend * variance, 1e-3), found.floor)
        information = slope * (1 + precision * variance) + precision * mean
        if not np.isfinite(information).all():
            break
        precision = share * precision + (1 - share) / noise
        information = share * information + (1 - share) * values / noise
        latent = Latent(latent.factor.with_noise(1 / precision), found.problem.design(information / precision))
    return latent


def _tilt(
    likelihood: NonGaussian, rows: Observed, mean: Array, variance: Array, noise: Array
) -> tuple[Array, Array]:
    """The first and minus the second derivative of each row's log predictive density by its latent mean."""
    step = 0.05 * np.sqrt(variance + np.minimum(noise, 1))
    below, at, above = (
        log_density(
            likelihood.predictive([Gaussian.lazy(center, DiagonalCovariance(variance))], rows, True), rows.y
        )
        for center in (mean - step, mean, mean + step)
    )
    return (above - below) / (2 * step), (2 * at - above - below) / step**2
