"""Successes out of trials, whose chance is the logistic function of the latent process."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.data_scales import DataScales
from ogive.kernels.parameters import Guess, ParameterLike, Role
from ogive.likelihoods.base import Expansion, NonGaussian, Observed, Rule, Sketch
from ogive.likelihoods.extras import TRIALS
from ogive.likelihoods.quadrature import log_logistic, logistic
from ogive.likelihoods.transforms import LOGIT

AMPLITUDE = 2.0  # of the log odds, where rows of few trials cannot show it
STEP = 2e-3  # in the log odds
LEAST_INFORMATION = 0.2  # as a share of what a row usually holds
LARGE_SHAPE = 1e6
MOST_SUMMED = 32
LARGEST_LOG_ODDS = 200.0


class Binomial(NonGaussian):
    """Successes out of independent trials. The latent process is the log odds of a success.

    Give each row's number of trials as `trials=`, to `fit` and to `predict`. Without it a row has one trial.

    Examples
    --------
    >>> post = og.GP(likelihood=og.Binomial()).fit([1, 2, 3, 4], [1, 5, 14, 19], trials=[20] * 4)
    >>> post.predict([2.5], trials=20).median
    array([9.])
    """

    extras = (TRIALS,)
    link = LOGIT
    skewed = discrete = True

    def __init__(self) -> None:
        super().__init__()

    @property
    def _correlation(self) -> float:
        return 0.0

    def rules(self, observed: Observed) -> Iterator[Rule]:
        y = observed.y
        yield y >= 0, "successes cannot be negative; correct it or leave the row out"
        yield y == np.floor(y), "successes are a whole number; multiply a share by its trials, and round"
        if TRIALS.name not in observed.extras:
            yield y <= 1, "a row has one trial unless you say otherwise; give trials= (--trials COLUMN)"
        yield y <= self.size(observed), "that is more than the row's trials; correct one, or leave the row out"

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        y, trials = observed.y, np.broadcast_to(self.size(observed), len(observed.y))
        share = (y.sum() + 0.5) / (trials.sum() + 1)
        level, rarer = np.log(share / (1 - share)), min(share, 1 - share)
        # Half an event is added to each row, at the overall odds, so that a row without any lies near the level.
        values = np.log((y + 0.5 * share / rarer) / (trials - y + 0.5 * (1 - share) / rarer)) - level
        values = values - (given - np.mean(given))
        unseen = AMPLITUDE / np.sqrt(1 + trials.mean() * rarer)
        return Sketch(float(level - np.mean(given)), values, float(max(values.std(), unseen)), 2 * AMPLITUDE)

    def peak(self, observed: Observed) -> tuple[Array, Array]:
        y, trials = observed.y, self.size(observed)
        variance = (1 / (y + 0.5) + 1 / (trials - y + 0.5)) * (1 + (trials - 1) * self._correlation)
        return self.rough_latent(observed), np.sqrt(np.minimum(variance, 1))

    def log_density(self, observed: Observed, f: Array) -> Array:
        y, trials = observed.y, self.size(observed)
        return _log_ways(y, trials) + y * log_logistic(f) + (trials - y) * log_logistic(-f)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        y, trials, yes, no = observed.y, self.size(observed), logistic(f), logistic(-f)
        return Expansion(y * no - (trials - y) * yes, trials * yes * no, trials * yes * no * (no - yes))

    def moments(self, observed: Observed, f: Array) -> tuple[Array, Array]:
        trials = self.size(observed)
        mean = trials * logistic(f)
        return mean, mean * logistic(-f) * (1 + (trials - 1) * self._correlation)

    def cdf(self, observed: Observed, f: Array) -> Array:
        from scipy.special import betainc

        return betainc(self.size(observed) - observed.y, observed.y + 1, logistic(-f))

    def draw(self, observed: Observed, f: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(self.size(observed), np.int64), logistic(f))

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        return "Successes scatter as those of independent trials do (binomial)."


class BetaBinomial(Binomial):
    """Successes that scatter more than independent trials would: each row's chance strays from the function's.

    `og.fit` takes it when given `trials` and no likelihood. Without extra scatter it learns to be a binomial.

    Parameters
    ----------
    correlation : float, optional
        Between two trials of one row, strictly between 0 and 1. Left out, it is learned. The variance of n trials
        is the binomial's times 1 + (n − 1) × correlation.

    Examples
    --------
    >>> post = og.GP(likelihood=og.BetaBinomial(0.1)).fit([1, 2, 3, 4], [1, 5, 14, 19], trials=[20] * 4)
    """

    roles: ClassVar[dict[str, Role]] = {"correlation": Role("fraction")}

    def __init__(self, correlation: ParameterLike = None) -> None:
        NonGaussian.__init__(self, correlation=correlation)
        if self.correlation in (0, 1):
            raise OgiveError('correlation must lie strictly between 0 and 1; for 0, use likelihood="binomial"')

    @property
    def _correlation(self) -> float:
        return self.correlation

    def guesses(self, scales: DataScales) -> list[Guess]:
        return [Guess(0.003, 3.0, (1e-12, 0.99), (0.02,))] * len(self.learned())

    def averaged(self, points: Array, scales: Array) -> Self:
        return self.with_unconstrained(np.log(np.mean(np.exp(points), axis=0)))

    def _shapes(self, f: Array) -> tuple[Array, Array]:
        """Of the beta distribution of a row's own chance."""
        total, f = 1 / self.correlation - 1, np.clip(f, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
        return total * logistic(f), total * logistic(-f)

    def log_density(self, observed: Observed, f: Array) -> Array:
        y, trials, (a, b) = observed.y, self.size(observed), self._shapes(f)
        constant = _log_ways(y, trials) - _log_rising(1 / self.correlation - 1, trials)
        return constant + _log_rising(a, y) + _log_rising(b, trials - y)

    def expand(self, observed: Observed, f: Array) -> Expansion:
        """The curvature is a difference of gradients, at a tenth of the cost of polygamma functions."""
        y, trials = observed.y, self.size(observed)
        a, b = self._shapes(np.array([f - STEP, f, f + STEP]))
        rises = _log_rising_slope(a, y) - _log_rising_slope(b, trials - y)
        below, gradient, above = a * b / (a + b) * rises
        hessian, slope = (below - above) / (2 * STEP), (2 * gradient - below - above) / STEP**2
        yes, no = logistic(f), logistic(-f)
        least = LEAST_INFORMATION * trials * yes * no / (1 + (trials - 1) * self.correlation)
        if (is_flat := hessian < least).any():  # the log density is not concave around a surprising row
            return Expansion(
                gradient, np.maximum(hessian, least), np.where(is_flat, least * (no - yes), slope), hessian
            )
        return Expansion(gradient, hessian, slope)

    def cdf(self, observed: Observed, f: Array) -> Array:
        y, trials, a, b = np.broadcast_arrays(observed.y, self.size(observed), *self._shapes(f))
        is_low = y < trials - y - 1
        count, own, other = np.where(is_low, y, trials - y - 1), np.where(is_low, a, b), np.where(is_low, b, a)
        tail, few = np.empty(y.shape), count < MOST_SUMMED
        for rows, method in ((few, _summed), (~few, _matched_beta)):
            tail[rows] = method(count[rows], trials[rows], own[rows], other[rows])
        return np.where(is_low, tail, 1 - tail)

    def draw(self, observed: Observed, f: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(self.size(observed), np.int64), rng.beta(*self._shapes(f)))

    def describe(self, where: str, latent_at_rows: Callable[[int], Array]) -> str:
        stray = 50 * np.sqrt(self.correlation)
        return (
            "Successes scatter as those of independent trials do, and each row's own chance strays as well: "
            f"by {stray:.2g} percentage points where it is 50%."
        )


def _log_ways(y: Array, trials: Array | float) -> Array:
    from scipy.special import gammaln

    return gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)


def _log_rising(start: Array | float, count: Array | float) -> Array:
    """log Γ(start + count) − log Γ(start)."""
    from scipy.special import gammaln

    found = gammaln(start + count) - gammaln(start)
    if np.max(start, initial=0) < LARGE_SHAPE:
        return found
    # Stirling's series, since the difference of two huge numbers keeps too few digits.
    large = np.maximum(start, LARGE_SHAPE)
    series = (large - 0.5) * np.log1p(count / large) + count * (np.log(large + count) - 1)
    return np.where(start < LARGE_SHAPE, found, series - count / (12 * large * (large + count)))


def _log_rising_slope(start: Array, count: Array) -> Array:
    from scipy.special import digamma

    found = digamma(start + count) - digamma(start)
    if start.max() < LARGE_SHAPE:
        return found
    return np.where(start < LARGE_SHAPE, found, np.log1p(count / start) + count / (2 * start * (start + count)))


def _summed(count: Array, trials: Array, a: Array, b: Array) -> Array:
    """The beta-binomial's cdf, with each probability from the one before."""
    chance = np.exp(_log_rising(b, trials) - _log_rising(a + b, trials))
    total = chance.copy()
    for k in range(int(count.max(initial=0))):
        chance = chance * (k < count) * (trials - k) * (a + k) / ((k + 1) * (b + np.maximum(trials - k - 1, 1)))
        total += chance
    return total


def _matched_beta(count: Array, trials: Array, a: Array, b: Array) -> Array:
    """The same far from both ends, to 0.002: that of a stretched beta with the same mean, variance and skew."""
    from scipy.special import betainc

    total, tilt = a + b, trials * (b - a) / (a + b)
    variance = trials * a * b * (total + trials) / (total**2 * (total + 1))
    matched = 2 * total * (trials - 1) / (total + 2 * trials)
    spread = 4 * variance * (matched + 1)
    length = np.sqrt(spread + tilt**2)
    rarer = spread / (2 * length * (length + np.abs(tilt)))  # (1 − |tilt| / length) / 2, without the cancellation
    share, rest = np.where(tilt > 0, rarer, 1 - rarer), np.where(tilt > 0, 1 - rarer, rarer)
    return betainc(matched * share, matched * rest, np.clip(0.5 + (count + 0.5 - trials / 2) / length, 0, 1))
