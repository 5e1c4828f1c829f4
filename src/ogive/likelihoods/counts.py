"""Counts, whose expected value is the exposure times a rate: the exponential of the process, or its softplus."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import POSITIVE, Guess, ParameterLike, Role
from ogive.kernels.text import parse
from ogive.likelihoods.base import LINKED_REACH, Expansion, NonGaussian, Observed, Rule, Site, Sketch
from ogive.likelihoods.compound import Compound
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import EXPOSURE
from ogive.likelihoods.quadrature import expect, logistic
from ogive.likelihoods.transforms import LOG, Softplus, Transform, on_scale

LARGEST_COUNT = 2.0**53  # beyond it a float skips whole numbers
LARGEST_LOG = 300.0
MOST_NEWTON_STEPS = 10


class CountLikelihood(NonGaussian):
    extras = (EXPOSURE,)
    link: Transform = LOG
    skewed = discrete = True
    dispersion: float  # the variance is mean + (dispersion × mean)²

    def __init__(self, link: Transform | str = "log", **given: Any) -> None:
        super().__init__(**given)
        if isinstance(link, str) and link.partition("(")[0].strip() == Softplus.name:
            link = parse(link, {Softplus.name: Softplus})
        if link not in (LOG, LOG.name) and not isinstance(link, Softplus):
            raise OgiveError(f'the link of counts is "log", "softplus" or such as "softplus(5)", got {link!r}')
        self.link = link if isinstance(link, Softplus) else LOG

    def options(self) -> dict[str, Any]:
        return {} if self.link == LOG else {"link": str(self.link)}

    def _log_mean(self, observed: Observed, f: Array) -> Array:
        return (self.link.log_inverse(f) if isinstance(self.link, Softplus) else f) + _log_exposure(observed)

    def log_density(self, observed: Observed, f: Array) -> Array:
        return self._log_probability(observed.y, self._log_mean(observed, f))

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """Under a softplus the density need not be concave, so Fisher's information stands in for the curvature."""
        log_mean = self._log_mean(observed, f)
        by_log = self._by_log_mean(observed.y, log_mean)
        if not isinstance(self.link, Softplus):
            return by_log
        (first, second), information = self.link.log_inverse_slopes(f), self._information(log_mean)
        slope = information * first * (first**2 * (1 - information * self.dispersion**2) + 2 * second)
        hessian = by_log.curvature * first**2 - by_log.gradient * second
        return Expansion(by_log.gradient * first, information * first**2, slope, hessian)

    def peak(self, observed: Observed) -> tuple[Array, Array]:
        return self.rough_latent(observed), self._width_at(observed, self.dispersion)

    def _width_at(self, observed: Observed, dispersion: float) -> Array:
        """How closely a count pins the latent value down."""
        center, relative = self.rough_latent(observed), np.minimum(1 / (observed.y + 1) + dispersion**2, 1)
        return np.sqrt(relative) * self.link.inverse(center) / self.link.inverse_slope(center)

    def rules(self, observed: Observed) -> Iterator[Rule]:
        y = observed.y
        yield y >= 0, "a count cannot be negative; correct it or leave the row out"
        yield y == np.floor(y), "a count is a whole number; for a rate, give the counts and their exposure"
        yield y < LARGEST_COUNT, 'that is too large to count exactly; use transform="log" with Gaussian noise'

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        if self.link != LOG:
            values = self.rough_latent(observed) - given
            amplitude = max(float(values.std()), float(np.median(self._width_at(observed, 0.0))))
            return Sketch(float(values.mean()), values - values.mean(), amplitude, max(LINKED_REACH, 3 * amplitude))
        offset = np.broadcast_to(_log_exposure(observed) + given, len(observed.y))
        level = float(np.log(observed.y.sum() + 0.5) - np.logaddexp.reduce(offset))
        values = np.log(observed.y + 0.5) - np.logaddexp(offset + level, np.log(0.5))
        return Sketch(level, values, max(float(values.std()), (1 + observed.y.mean()) ** -0.5), 5.0)

    def start(self, observed: Observed, prior_mean: Array) -> Array:
        if self.link != LOG:
            return self.rough_latent(observed)
        offset = _log_exposure(observed)
        return np.log(observed.y + 0.5 * logistic(prior_mean + offset) + 1e-300) - offset

    def _information(self, log_mean: Array) -> Array:
        """Fisher's. Unlike the negative binomial's curvature, it does not vanish when the mean is far too high."""
        return 1 / (_exp(-log_mean) + self.dispersion**2 + np.exp(-LARGEST_LOG))

    def balance(self, y: Array, mean: Array, variance: Array, lift: float = 0.0) -> Array:
        """The mode of one count's posterior under a Gaussian log mean, plus `lift` times the variance there."""
        from scipy.optimize.elementwise import find_root

        def excess(f: Array, y: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
            """And minus its slope."""
            found, information = self._by_log_mean(y, f), self._information(f)
            left = variance / (1 + variance * information)
            narrowing = left**2 * information * (1 - information * self.dispersion**2)
            return (
                mean - f + variance * found.gradient + lift * left,
                1 + variance * found.curvature + lift * narrowing,
            )

        # Newton's steps settle nearly every row, in a tenth of the time that it takes to set up a bracketed search.
        y, mean, variance = np.broadcast_arrays(y, mean, variance)
        own = np.log(y + 0.5)
        f = own + (mean - own) / (1 + variance * self._information(own) * (y > 0))
        for _ in range(MOST_NEWTON_STEPS):
            step = np.divide(*excess(f, y, mean, variance))
            f += np.clip(step, -2, 2)
            if not (left_over := ~(np.abs(step) < 1e-7)).any():
                return f
        y, mean, variance, own = (one[left_over] for one in (y, mean, variance, own))
        bracket = np.minimum(mean, own) - 50, np.maximum(mean, own + 1) + lift * variance + 1
        f[left_over] = find_root(lambda *given: np.arcsinh(excess(*given)[0]), bracket, args=(y, mean, variance)).x
        return f

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Expands at the log of the expected rate, so that expected counts add up to the observed ones.

        For Poisson counts this is the variational Gaussian (Opper and Archambeau 2009).
        """
        if self.link != LOG:
            return super().site(observed, mean, variance)
        offset = _log_exposure(observed)
        log_mean = self.balance(observed.y, mean + offset, variance, lift=0.5)
        precision = self._information(log_mean)
        center = log_mean - offset - 0.5 * variance / (1 + variance * precision)
        return Site(precision, self.expand(Observed(observed.y), log_mean).gradient + precision * center)

    def shift(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
        """The change of the log of the expected rate."""
        if self.link != LOG:
            return super().shift(before, after)
        return after[0] - before[0] + (after[1] - before[1]) / 2

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        if self.link != LOG:
            return SoftplusCounts(latents[0], self, rows) if noise else super().predictive(latents, rows, noise)
        log_mean = latents[0] + _log_exposure(rows)
        return Counts(log_mean, self) if noise else on_scale(log_mean, LOG)

    def cdf(self, observed: Observed, f: Array) -> Array:
        return self.tail(observed.y, _exp(self._log_mean(observed, f)), above=False)

    def moments(self, observed: Observed, f: Array) -> tuple[Array, Array]:
        mean = _exp(self._log_mean(observed, f))
        return mean, mean + (self.dispersion * mean) ** 2

    def draw(self, observed: Observed, f: Array, rng: np.random.Generator) -> Array:
        mean, excess = _exp(self._log_mean(observed, f)), self.dispersion**2
        if excess:
            mean = mean * rng.gamma(1 / excess, excess, mean.shape)
        return np.where(mean < LARGEST_COUNT, rng.poisson(np.minimum(mean, LARGEST_COUNT)), mean)

    @abstractmethod
    def _log_probability(self, y: Array, log_mean: Array) -> Array: ...

    @abstractmethod
    def _by_log_mean(self, y: Array, log_mean: Array) -> Expansion: ...

    @abstractmethod
    def tail(self, count: Array, mean: Array, above: bool) -> Array:
        """P(y > count), or P(y ≤ count), at a known mean."""


def _log_exposure(rows: Observed) -> Array | float:
    return np.log(rows.extras.get("exposure", 1.0))


def _exp(f: Array) -> Array:
    return np.exp(np.minimum(f, LARGEST_LOG))


class Poisson(CountLikelihood):
    """Counts of independent events. The expected count is the rate times the row's `exposure`.

    Parameters
    ----------
    link : str, default "log"
        The latent process is the log of the rate. With "softplus(5)" the rate is 5 × log(1 + exp(f)): exponential
        well below that knee, and straight above it.

    Examples
    --------
    >>> post = og.GP(likelihood=og.Poisson()).fit([1, 2, 3, 4], [9, 21, 11, 19], exposure=[1, 2, 1, 2])
    >>> post.predict([2.5], exposure=10).mean.round(-1)
    array([100.])
    """

    dispersion = 0.0

    def __init__(self, link: Transform | str = "log") -> None:
        super().__init__(link)

    def _log_probability(self, y: Array, log_mean: Array) -> Array:
        from scipy.special import gammaln

        # Written around the count's own log, so that what changes with f keeps its precision in the millions.
        size = np.maximum(y, 1)
        gap = np.minimum(log_mean - np.log(size), LARGEST_LOG)
        return (y * gap - size * np.expm1(gap)) + (y * np.log(size) - size - gammaln(y + 1))

    def _by_log_mean(self, y: Array, log_mean: Array) -> Expansion:
        mean = _exp(log_mean)
        return Expansion(y - mean, mean, mean)

    def tail(self, count: Array, mean: Array, above: bool) -> Array:
        from scipy.special import gammainc, gammaincc

        return (gammainc if above else gammaincc)(count + 1, mean)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return "Counts scatter as independent events do (Poisson)."


class NegativeBinomial(CountLikelihood):
    """Counts that scatter more than Poisson's (overdispersion).

    Parameters
    ----------
    dispersion : float or Learn, optional
        The share by which each row's rate strays. The variance is mean + (dispersion × mean)², so the usual size
        parameter is 1 / dispersion².
    link : str, default "log"
        As for `Poisson`.

    Examples
    --------
    >>> post = og.GP(likelihood=og.NegativeBinomial()).fit(np.arange(8), [0, 9, 2, 31, 4, 0, 17, 6])
    """

    roles: ClassVar[dict[str, Role]] = {"dispersion": POSITIVE}
    parameters_are_sds = True

    def __init__(self, dispersion: ParameterLike = None, link: Transform | str = "log") -> None:
        super().__init__(link, dispersion=dispersion)

    def guesses(self, scales: DataScales) -> list[Guess]:
        size = min(scales.amplitude, 2.0)
        return [Guess(0.3 * size, 2.0, (min(1e-4, 0.01 * size), 30.0), (0.5 * size,))] * len(self.learned())

    def _log_probability(self, y: Array, log_mean: Array) -> Array:
        from scipy.special import betaln

        size = self.dispersion**-2
        odds = log_mean - np.log(size)
        ways = -betaln(size, y + 1) - np.log(y + size)
        return ways - y * np.logaddexp(0, -odds) - size * np.logaddexp(0, odds)

    def _by_log_mean(self, y: Array, log_mean: Array) -> Expansion:
        size = self.dispersion**-2
        odds = log_mean - np.log(size)
        share, rest = logistic(odds), logistic(-odds)
        curvature = (y + size) * share * rest
        return Expansion(y * rest - size * share, curvature, curvature * (rest - share))

    def tail(self, count: Array, mean: Array, above: bool) -> Array:
        from scipy.special import betainc

        size = self.dispersion**-2
        if above:
            return betainc(count + 1, size, mean / (mean + size))
        return betainc(size, count + 1, size / (mean + size))

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return f"Counts scatter as Poisson's do, and each row's rate strays by {self.dispersion:.0%} more."


class SoftplusCounts(Compound):
    law: CountLikelihood

    @property
    def cov(self) -> Array:
        sizes = np.broadcast_to(self.law.size(self.rows), len(self))
        covariance = np.outer(sizes, sizes) * on_scale(self.latent, self.law.link).cov
        np.fill_diagonal(covariance, self.var)
        return covariance


class Counts(Distribution):
    """Counts whose log mean is Gaussian."""

    whole_numbers = True

    def __init__(self, log_mean: Gaussian, likelihood: CountLikelihood) -> None:
        super().__init__(log_mean)
        self.likelihood, self.rate = likelihood, on_scale(log_mean, LOG)

    @property
    def mean(self) -> Array:
        return self.rate.mean

    @property
    def _scatter(self) -> Array:
        excess = self.likelihood.dispersion**2
        return self.mean + (excess * (self.rate.var + self.mean**2) if excess else 0.0)

    @property
    def var(self) -> Array:
        return self.rate.var + self._scatter

    @property
    def cov(self) -> Array:
        return self.rate.cov + np.diag(self._scatter)

    def _tail_at(self, count: Array, mean: Array, sd: Array, above: bool) -> Array:
        width = np.sqrt(np.minimum(1 / (count + 1) + self.likelihood.dispersion**2, 1))
        return expect(lambda f, k: self.likelihood.tail(k, _exp(f), above), mean, sd, np.log1p(count), width, count)

    def _tail(self, threshold: Array, above: bool) -> Array:
        count = np.floor(np.clip(threshold, 0, 1e100))
        return np.where(threshold < 0, float(above), self._tail_at(count, self.latent.mean, self.latent.sd, above))

    def _quantile(self, share: Array) -> Array:
        """The least count whose cdf reaches the share: strides that double from a guess, then bisection."""
        from scipy.special import ndtri

        wanted, mean, sd = (one.ravel() for one in np.broadcast_arrays(share, self.latent.mean, self.latent.sd))
        z = ndtri(np.clip(wanted, 1e-16, 1 - 1e-16))
        typical, spread = _exp(mean / 2) ** 2, np.hypot(sd, min(self.likelihood.dispersion, 1.0))
        width = np.sqrt(spread**2 + 1 / (typical + 1))
        trial = np.floor(np.maximum(_exp(np.log1p(typical) + z * width) - 1, 0))
        stride = np.ceil(0.02 * np.minimum(width, 1) * (trial + 1))
        low = np.full(len(wanted), -1.0)  # cdf(low) < wanted ≤ cdf(high)
        high = np.where(wanted > 0, np.inf, 0.0)
        rows = np.flatnonzero((wanted > 0) & (wanted < 1))
        while len(rows):
            enough = self._tail_at(trial[rows], mean[rows], sd[rows], above=False) >= wanted[rows]
            high[rows[enough]], low[rows[~enough]] = trial[rows[enough]], trial[rows[~enough]]
            middle = np.floor((low[rows] + high[rows]) / 2)
            down, up = np.maximum(high[rows] - stride[rows], middle), np.minimum(low[rows] + stride[rows], middle)
            trial[rows] = np.where(enough, down, up)
            stride[rows] *= 2
            rows = rows[(high[rows] - low[rows] > np.maximum(1, 1e-12 * low[rows])) & (low[rows] < 1e140)]
        return high.reshape(share.shape)

    def _log_density(self, value: Array) -> Array:
        """Integrates around the mode of the integrand, which for a surprising count is far from the latent mean."""
        possible = (value >= 0) & (value == np.floor(value)) & (value < LARGEST_COUNT)
        y, law = np.where(possible, value, 0.0), self.likelihood
        mean, variance = self.latent.mean, np.maximum(self.latent.var, 1e-20)
        mode = law.balance(y, mean, variance)
        peak, slope = law.log_density(Observed(y), mode), (mode - mean) / variance

        def ratio(f: Array, y: Array, mode: Array, peak: Array, slope: Array) -> Array:
            return np.exp(law.log_density(Observed(y), f) - peak - slope * (f - mode))

        bend = np.maximum(mode, -np.log1p(y * law.dispersion**2))  # below it the log density is nearly straight
        width = np.maximum(law.expand(Observed(y), bend).curvature, 1) ** -0.5
        area = expect(ratio, mode, np.sqrt(variance), bend, width, y, mode, peak, slope)
        return np.where(possible, peak - 0.5 * slope**2 * variance + np.log(area), -np.inf)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.likelihood.draw(Observed(self.latent.mean), self.latent.sample(count, rng), rng)
