"""Counts, whose expected value is the exposure times the exponential of the latent process."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import POSITIVE, Guess, Role
from ogive.likelihoods.base import Expansion, NonGaussian, Observed, Rule, Site, Sketch
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.extras import EXPOSURE
from ogive.likelihoods.quadrature import expect, logistic
from ogive.likelihoods.transforms import LOG, on_scale

LARGEST_COUNT = 2.0**53  # beyond it a float skips whole numbers
LARGEST_LOG = 300.0


class CountLikelihood(NonGaussian):
    extras = (EXPOSURE,)
    link = LOG
    skewed = discrete = True
    dispersion: float  # the variance is mean + (dispersion × mean)²

    def rules(self, observed: Observed) -> Iterator[Rule]:
        y = observed.y
        yield y >= 0, "a count cannot be negative; correct it or leave the row out"
        yield y == np.floor(y), "a count is a whole number; for a rate, give the counts and their exposure"
        yield y < LARGEST_COUNT, 'that is too large to count exactly; use transform="log" with Gaussian noise'

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        offset = np.broadcast_to(_log_exposure(observed) + given, len(observed.y))
        level = float(np.log(observed.y.sum() + 0.5) - np.logaddexp.reduce(offset))
        values = np.log(observed.y + 0.5) - np.logaddexp(offset + level, np.log(0.5))
        return Sketch(level, values, max(float(values.std()), (1 + observed.y.mean()) ** -0.5), 5.0)

    def start(self, observed: Observed, prior_mean: Array) -> Array:
        offset = _log_exposure(observed)
        return np.log(observed.y + 0.5 * logistic(prior_mean + offset) + 1e-300) - offset

    def _information(self, log_mean: Array) -> Array:
        """Fisher's. Unlike the negative binomial's curvature, it does not vanish when the mean is far too high."""
        return 1 / (_exp(-log_mean) + self.dispersion**2 + np.exp(-LARGEST_LOG))

    def balance(self, y: Array, mean: Array, variance: Array, lift: float = 0.0) -> Array:
        """The mode of one count's posterior under a Gaussian log mean, plus `lift` times the variance there."""
        from scipy.optimize.elementwise import find_root

        def excess(f: Array, y: Array, mean: Array, variance: Array) -> Array:
            pull = self.expand(Observed(y), f).gradient + lift / (1 + variance * self._information(f))
            return np.arcsinh(mean - f + variance * pull)

        own = np.log(y + 0.5)
        bracket = np.minimum(mean, own) - 50, np.maximum(mean, own + 1) + lift * variance + 1
        return find_root(excess, bracket, args=(y, mean, variance)).x

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Expands at the log of the expected rate, so that expected counts add up to the observed ones.

        For Poisson counts this is the variational Gaussian (Opper and Archambeau 2009).
        """
        offset = _log_exposure(observed)
        log_mean = self.balance(observed.y, mean + offset, variance, lift=0.5)
        precision = self._information(log_mean)
        center = log_mean - offset - 0.5 * variance / (1 + variance * precision)
        return Site(precision, self.expand(Observed(observed.y), log_mean).gradient + precision * center)

    def shift(self, before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
        """The change of the log of the expected rate."""
        return after[0] - before[0] + (after[1] - before[1]) / 2

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        log_mean = latents[0] + _log_exposure(rows)
        return Counts(log_mean, self) if noise else on_scale(log_mean, LOG)

    @abstractmethod
    def tail(self, count: Array, mean: Array, above: bool) -> Array:
        """P(y > count), or P(y ≤ count), at a known mean."""


def _log_exposure(rows: Observed) -> Array | float:
    return np.log(rows.extras.get("exposure", 1.0))


def _exp(f: Array) -> Array:
    return np.exp(np.minimum(f, LARGEST_LOG))


class Poisson(CountLikelihood):
    """Counts of independent events."""

    dispersion = 0.0

    def __init__(self) -> None:
        super().__init__()

    def log_density(self, observed: Observed, f: Array) -> Array:
        from scipy.special import gammaln

        # Written around the count's own log, so that what changes with f keeps its precision in the millions.
        y, size = observed.y, np.maximum(observed.y, 1)
        gap = np.minimum(f + _log_exposure(observed) - np.log(size), LARGEST_LOG)
        return (y * gap - size * np.expm1(gap)) + (y * np.log(size) - size - gammaln(y + 1))

    def expand(self, observed: Observed, f: Array) -> Expansion:
        mean = _exp(f + _log_exposure(observed))
        return Expansion(observed.y - mean, mean, mean)

    def tail(self, count: Array, mean: Array, above: bool) -> Array:
        from scipy.special import gammainc, gammaincc

        return (gammainc if above else gammaincc)(count + 1, mean)

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return "Counts scatter as independent events do (Poisson)."


class NegativeBinomial(CountLikelihood):
    """Counts that scatter more than Poisson's: each row's rate strays by the share `dispersion` of itself.

    The variance is mean + (dispersion × mean)², so the usual size parameter is 1 / dispersion².
    """

    roles: ClassVar[dict[str, Role]] = {"dispersion": POSITIVE}
    parameters_are_sds = True

    def __init__(self, dispersion: Any = None) -> None:
        super().__init__(dispersion=dispersion)

    def guesses(self, scales: DataScales) -> list[Guess]:
        size = min(scales.amplitude, 2.0)
        return [Guess(0.3 * size, 2.0, (min(1e-4, 0.01 * size), 30.0), (0.5 * size,))] * len(self.learned())

    def log_density(self, observed: Observed, f: Array) -> Array:
        from scipy.special import betaln

        y, size = observed.y, self.dispersion**-2
        odds = f + _log_exposure(observed) - np.log(size)
        ways = -betaln(size, y + 1) - np.log(y + size)
        return ways - y * np.logaddexp(0, -odds) - size * np.logaddexp(0, odds)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        y, size = observed.y, self.dispersion**-2
        odds = f + _log_exposure(observed) - np.log(size)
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
        rate, excess = self.rate.sample(count, rng), self.likelihood.dispersion**2
        if excess:
            rate = rate * rng.gamma(1 / excess, excess, rate.shape)
        return np.where(rate < LARGEST_COUNT, rng.poisson(np.minimum(rate, LARGEST_COUNT)), rate)
