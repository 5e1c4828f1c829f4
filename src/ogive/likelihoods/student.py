"""Student-t noise, for data with outliers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.parameters import POSITIVE, Guess, Learn, ParameterLike, Role, as_number
from ogive.likelihoods.base import Expansion, NonGaussian, Observed, Sketch, noise_guess, with_error_bars
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.extras import CENSORED, ERROR_BARS
from ogive.likelihoods.quadrature import expect
from ogive.likelihoods.scores import gaussian_crps
from ogive.words import number

LEAST_MIXED_TAIL = 1e-5  # smaller probabilities come from variances that the mixture leaves out


class StudentT(NonGaussian):
    """Heavy-tailed noise, for robust regression: `scale` times a Student-t variable.

    Parameters
    ----------
    scale : float or Learn, optional
        In the target's units. Error bars that come with the data add to it in quadrature.
    nu : float, default 4
        The degrees of freedom, which are never learned.

    Examples
    --------
    >>> y = [0.1, 1.0, 2.1, 2.9, 999, 5.0, 6.1, 6.9, 8.0]
    >>> og.GP(likelihood=og.StudentT()).fit(np.arange(9), y)([4]).mean.round()
    array([4.])
    """

    roles: ClassVar[dict[str, Role]] = {"scale": POSITIVE}
    extras = (ERROR_BARS, CENSORED)
    takes_transform = parameters_are_sds = True
    unimodal = False

    def __init__(self, scale: ParameterLike = None, nu: float = 4.0) -> None:
        super().__init__(scale=scale)
        if isinstance(nu, Learn) or not 1 <= as_number("nu", nu) <= 1e6:
            raise OgiveError(f"nu must be a number from 1 to 1e6, got {nu!r}; it is never learned, and 4 is usual")
        self.nu = float(nu)

    def options(self) -> dict[str, Any]:
        return {"nu": self.nu}

    def guesses(self, scales: DataScales) -> list[Guess]:
        return [noise_guess(scales)] * len(self.learned())

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        residuals = observed.y - given
        level = float(np.median(residuals))
        deviations = residuals - level
        fence = 4 * np.quantile(np.abs(deviations), 0.75, method="lower") or np.inf
        values = np.clip(deviations, -fence, fence)
        # The reach is that of the prior under Gaussian noise, so that the two evidences can be compared.
        reach = spread_of(residuals)
        return Sketch(level, values, float(np.sqrt(np.mean(values**2))) or reach, reach)

    def scales(self, rows: Observed) -> Array:
        return np.sqrt(with_error_bars(np.asarray(self.scale**2), rows.error_bars))

    def log_density(self, observed: Observed, f: Array) -> Array:
        return _log_density(observed.y - f, self.scales(observed), self.nu)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """The curvature is the weight of reweighted least squares, scaled so that its mean is Fisher's information.

        It stays positive and vanishes for an outlier. At nu = 4 it gets the evidence of a row that the function
        passes through to within 0.01; the information itself adds 0.11, and so rewards having no noise.
        """
        residual = observed.y - f
        total = self.nu * self.scales(observed) ** 2 + residual**2
        weight, relative = (self.nu + 1) / total, residual / total
        curvature = weight * (self.nu + 1) / (self.nu + 3)
        return Expansion(
            weight * residual, curvature, 2 * curvature * relative, weight * (1 - 2 * residual * relative)
        )

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        return HeavyTailed(latents[0], self.scales(rows), self.nu) if noise else NormalMarginals(latents[0])

    def outlyingness(self, observed: Observed, f: Array) -> Array:
        return (observed.y - f) / self.scales(observed)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return f"Heavy-tailed, so outliers count for little; its scale is {number(self.scale)}{where}."


def _log_density(residual: Array, scale: Array, nu: float) -> Array:
    height = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - 0.5 * math.log(nu * math.pi)
    return height - np.log(scale) - (nu + 1) * np.log(np.hypot(1, residual / (math.sqrt(nu) * scale)))


@cache
def _scale_mixture(nu: float) -> tuple[Array, Array]:
    """Variances and weights of Gaussians that add up to a Student-t: the trapezoid rule on the log precision."""
    log_precision = np.arange(-150, 20) * min(0.8 / math.sqrt(nu), 0.45)
    weights = np.exp(nu / 2 * (log_precision - np.expm1(log_precision)))
    kept = weights > 1e-13
    return np.exp(-log_precision[kept]), weights[kept] / weights[kept].sum()


class HeavyTailed(Distribution):
    """A Gaussian plus independent Student-t noise."""

    is_symmetric = True

    def __init__(self, latent: Gaussian, scale: Array, nu: float) -> None:
        super().__init__(latent)
        self.scale, self.nu = np.broadcast_to(scale, len(latent)), nu

    @property
    def mean(self) -> Array:
        return self.latent.mean

    @property
    def _noise_variance(self) -> Array:
        return self.scale**2 * (self.nu / (self.nu - 2) if self.nu > 2 else np.inf)

    @property
    def var(self) -> Array:
        return self.latent.var + self._noise_variance

    @property
    def cov(self) -> Array:
        return self.latent.cov + np.diag(self._noise_variance)

    def gaussian_mixture(self) -> tuple[Array, Array, Array]:
        """Student-t noise is Gaussian noise with a gamma precision."""
        log_precision = np.arange(-12, 4, 0.8) * max(2 / self.nu, math.sqrt(2 / self.nu))
        weights = np.exp(self.nu / 2 * (log_precision - np.expm1(log_precision)))
        return (
            self.mean,
            np.sqrt(self.latent.var + np.outer(np.exp(-log_precision), self.scale**2)),
            weights / weights.sum(),
        )

    def _beyond(self, distance: Array, sd: Array, scale: Array) -> Array:
        """The probability of lying more than `distance` above the mean."""
        from scipy.special import ndtr, stdtr

        distance, sd, scale = np.broadcast_arrays(distance, sd, scale)
        found = np.zeros(distance.shape)
        for variance, weight in zip(*_scale_mixture(self.nu), strict=True):
            found += weight * ndtr(-distance / np.sqrt(sd**2 + variance * scale**2))
        if (far := found < LEAST_MIXED_TAIL).any():
            given = -distance[far], sd[far], 0.0, scale[far], scale[far]
            found[far] = expect(lambda f, scale: stdtr(self.nu, f / scale), *given)
        return np.minimum(found, 1)

    def _crps(self, value: Array) -> Array:
        """E|y − value| − ½ E|y − y′|, in closed form for each Gaussian of the mixture (Grimit et al. 2006)."""
        variances, weights = _scale_mixture(self.nu)
        own = self.latent.var + np.outer(variances, self.scale**2)
        distances = gaussian_crps(value - self.mean, np.sqrt(own)) + np.sqrt(own / np.pi)
        between = np.array([weights @ np.sqrt((own + one) / (2 * np.pi)) for one in own])
        return weights @ (distances - between)

    def _tail(self, threshold: Array, above: bool) -> Array:
        return self._beyond((threshold - self.mean) * (1 if above else -1), self.latent.sd, self.scale)

    def _quantile(self, share: Array) -> Array:
        from scipy.optimize.elementwise import find_root
        from scipy.special import ndtri, stdtrit

        tail, sd = np.minimum(share, 1 - share), self.latent.sd
        distance = np.where(tail > 0, 0.0, np.inf)
        if (inner := (tail > 0) & (tail < 0.5 - 1e-7)).any():  # any nearer, and rounding loses the root
            tail, sd, scale = (np.broadcast_to(one, share.shape)[inner] for one in (tail, sd, self.scale))
            # The sum lies further out than either part, and less far than both at half the probability.
            least = np.maximum(-sd * ndtri(tail), -scale * stdtrit(self.nu, tail))
            most = -sd * ndtri(tail / 2) - scale * stdtrit(self.nu, tail / 2)
            distance[inner] = find_root(
                lambda at, tail, sd, scale: np.log(self._beyond(at, sd, scale) / tail),
                (0.9 * least, most),
                args=(tail, sd, scale),
                tolerances={"fatol": 1e-9},
            ).x
        return self.mean + np.where(share > 0.5, distance, -distance)

    def _log_density(self, value: Array) -> Array:
        gap = np.where(np.isfinite(value), value - self.mean, 0.0)
        usual = _log_density(gap, np.hypot(self.latent.sd, self.scale), self.nu)  # keeps the integrand in range

        def ratio(residual: Array, scale: Array, usual: Array) -> Array:
            return np.exp(_log_density(residual, scale, self.nu) - usual)

        with np.errstate(divide="ignore"):
            density = usual + np.log(expect(ratio, gap, self.latent.sd, 0.0, self.scale, self.scale, usual))
        return np.where(np.isfinite(value), density, -np.inf)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.latent.sample(count, rng) + self.scale * rng.standard_t(self.nu, (count, len(self)))
