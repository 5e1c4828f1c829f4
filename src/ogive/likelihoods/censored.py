"""Noise where some rows say only that the value lies beyond a limit: the tobit model, and its heavy-tailed form."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.parameters import Guess, Role
from ogive.likelihoods.base import (
    Expansion,
    Likelihood,
    NonGaussian,
    Observed,
    Site,
    Sketch,
    noise_guess,
    weighted,
    with_error_bars,
)
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.extras import CENSORED, ERROR_BARS, WEIGHTS
from ogive.likelihoods.noise import Noise, plus_noise
from ogive.likelihoods.student import StudentT
from ogive.words import number

REWEIGHTINGS = 12
AT_A_LIMIT = "A row at a limit says only that it lies at or beyond it."


class Censored(NonGaussian):
    """Gaussian noise with this sd. It takes the place of `Noise` when rows are censored or lie at a bound."""

    roles: ClassVar[dict[str, Role]] = {"sd": Role("positive")}
    extras = (ERROR_BARS, WEIGHTS, CENSORED)
    takes_transform = skewed = censors = parameters_are_sds = True

    def __init__(self, sd: Any = None) -> None:
        super().__init__(sd=sd)

    def guesses(self, scales: DataScales) -> list[Guess]:
        return [noise_guess(scales)] * len(self.learned())

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        """Censoring hides some of the spread, and the level may lie well beyond the limits."""
        residuals, measured = observed.y - given, max(float(np.mean(_sides(observed) == 0)), 0.02)
        level, spread = float(residuals.mean()), spread_of(residuals)
        return Sketch(level, (residuals - level) / measured**0.5, spread / measured**0.5, spread / measured)

    def start(self, observed: Observed, prior_mean: Array) -> Array:
        """Well beyond each limit, since from the limit itself a row creeps outwards a step at a time."""
        return observed.y + 3 * _sides(observed) * np.sqrt(self._variances(observed))

    def _variances(self, rows: Observed) -> Array:
        return weighted(with_error_bars(np.full(len(rows.y), self.sd**2), rows.error_bars), rows.extras)

    def log_density(self, observed: Observed, f: Array) -> Array:
        from scipy.special import log_ndtr

        sides, variances = _sides(observed), self._variances(observed)
        z, beyond = (f - observed.y) / np.sqrt(variances), sides != 0
        density = -0.5 * (z**2 + np.log(2 * np.pi * variances))
        density[beyond] = log_ndtr((sides * z)[beyond])
        return density

    def expand(self, observed: Observed, f: Array) -> Expansion:
        return _expansion(observed, f, self._variances(observed))

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Matches the two moments, as for a probit (Rasmussen and Williams, equation 3.58)."""
        noise = self._variances(observed)
        marginal = _expansion(observed, mean, noise + variance)
        shrink = np.maximum(1 - variance * marginal.curvature, noise / (noise + variance))
        return Site(marginal.curvature / shrink, (marginal.gradient + mean * marginal.curvature) / shrink)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        return plus_noise(latents[0], self._variances(rows)) if noise else NormalMarginals(latents[0])

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return f"Each row scatters with a standard deviation of {number(self.sd)}{where}. {AT_A_LIMIT}"


class CensoredT(StudentT):
    """It takes the place of `StudentT` in the same way. A row on the wrong side of its limit can be an outlier."""

    skewed = censors = True

    def log_density(self, observed: Observed, f: Array) -> Array:
        sides = _sides(observed)
        beyond = self._log_cdf(sides * (f - observed.y) / self.scales(observed))
        return np.where(sides == 0, super().log_density(observed, f), beyond)

    def _log_cdf(self, z: Array) -> Array:
        from scipy.special import stdtr

        return np.log(np.maximum(stdtr(self.nu, z), 1e-300))

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """On the wrong side the true curvature turns negative, and the part that does so is left out."""
        sides, scale, own = _sides(observed), self.scales(observed), super().expand(observed, f)
        z = sides * (f - observed.y) / scale
        hazard = scale * np.exp(super().log_density(observed, f) - self._log_cdf(z))
        total, is_right = self.nu + z**2, z > 0
        fall, fall_slope = (self.nu + 1) * z / total, (self.nu + 1) * (self.nu - z**2) / total**2
        hessian, kept = hazard * (hazard + fall), fall * is_right
        slope = hazard * fall_slope * is_right - hessian * (2 * hazard + kept)
        beyond = (
            sides * hazard / scale,
            hazard * (hazard + kept) / scale**2,
            sides * slope / scale**3,
            hessian / scale**2,
        )
        return Expansion(*(np.where(sides == 0, *pair) for pair in zip(astuple(own), beyond, strict=True)))

    def peak(self, observed: Observed) -> tuple[Array, Array]:
        return observed.y, np.broadcast_to(self.scales(observed), len(observed.y))

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Censored rows match their moments. A measured row keeps its parabola, at the mode nearest the others."""
        f, spread = mean, self.nu * self.scales(observed) ** 2
        for _ in range(REWEIGHTINGS):
            pull = variance * (self.nu + 1) / (spread + (observed.y - f) ** 2)
            f = (mean + pull * observed.y) / (1 + pull)
        there, beyond = super().expand(observed, f), np.flatnonzero(_sides(observed))
        precision, information = there.curvature, there.gradient + there.curvature * f
        matched = super().site(observed.take(beyond), mean[beyond], variance[beyond])
        precision[beyond], information[beyond] = matched.precision, matched.information
        return Site(precision, information)

    def outlyingness(self, observed: Observed, f: Array) -> Array:
        distance = super().outlyingness(observed, f)
        return np.where(_sides(observed) * distance < 0, 0.0, distance)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return f"{super().describe(where, latent_at_rows)} {AT_A_LIMIT}"


def with_censoring(likelihood: Likelihood) -> Likelihood:
    """The censored form of even noise. Any other likelihood stays, as does a noise of zero."""
    if isinstance(likelihood, StudentT):
        return CensoredT(likelihood.parameters()[0].setting, likelihood.nu)
    if isinstance(likelihood, Noise) and likelihood.parameters()[0].value != 0:
        return Censored(likelihood.parameters()[0].setting)
    return likelihood


def _sides(rows: Observed) -> Array:
    return rows.extras.get(CENSORED.name, np.zeros(len(rows.y)))


def _expansion(observed: Observed, f: Array, variances: Array) -> Expansion:
    from scipy.special import erfcx

    gradient, curvature, slope = (observed.y - f) / variances, 1 / variances, np.zeros(len(f))
    beyond = np.flatnonzero(_sides(observed))
    side, sd = _sides(observed)[beyond], np.sqrt(variances[beyond])
    z = side * (f - observed.y)[beyond] / sd
    hazard = np.sqrt(2 / np.pi) / erfcx(-np.minimum(z, 30) / np.sqrt(2))  # φ(z) / Φ(z)
    is_far = z < -100  # on the wrong side, where the sums below cancel and the row acts as a measured one
    bend = np.where(is_far, 1 - 1 / np.maximum(z**2, 1), hazard * (z + hazard))
    gradient[beyond], curvature[beyond] = side * hazard / sd, bend / sd**2
    slope[beyond] = np.where(is_far, 0, side * (hazard - bend * (z + 2 * hazard)) / sd**3)
    return Expansion(gradient, curvature, slope)


def recording_limits(y: Array, sides: Array) -> tuple[Array, Array]:
    """The limits within which each row was recorded. A measured row gets the nearest that other rows had."""

    def lower(y: Array, sides: Array) -> Array:
        limits = np.concatenate([[-np.inf], np.unique(y[sides < 0])])
        return np.where(sides < 0, y, limits[np.searchsorted(limits, y) - 1])

    return lower(y, sides), -lower(-y, -sides)
