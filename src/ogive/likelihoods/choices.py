"""Which of two options is better: a probit on the difference of their utilities (Chu and Ghahramani 2005)."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_ndtr

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.kernels.parameters import Role
from ogive.likelihoods.base import Expansion, NonGaussian, Observed, Site, Sketch
from ogive.likelihoods.distribution import Distribution, NormalMarginals

AMPLITUDE = 1.5  # of utilities, before any data: the better of two options then wins about 86% of the time
LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))
NODES = 41
ZOOMS = 3
NEGLIGIBLE_LOG = 18.0


class Choices(NonGaussian):
    """A chooser sees the difference of two utilities plus noise of sd 1, and calls a tie within `margin` of zero.

    The latent value is that difference, and each row of y counts the first option's wins, ties and losses.
    """

    skewed = True
    roles: ClassVar[dict[str, Role]] = {"margin": Role("non-negative", typical=0.4)}

    def __init__(self, margin: Any = None) -> None:
        super().__init__(margin=margin)

    def sketch(self, observed: Observed, given: Array | float) -> Sketch:
        wins, _, losses = observed.y.T
        return Sketch(0.0, 2 * (wins - losses) / (observed.y.sum(axis=1) + 1), AMPLITUDE, AMPLITUDE)

    def log_density(self, observed: Observed, f: Array) -> Array:
        """The rows run along the last axis of f."""
        wins, ties, losses = observed.y.T
        total = wins * log_ndtr(f - self.margin) + losses * log_ndtr(-f - self.margin)
        return total + ties * _log_tie(f, self.margin) if self.margin else total

    def expand(self, observed: Observed, f: Array) -> Expansion:
        wins, ties, losses = observed.y.T
        z = np.array([f, -f]) - self.margin
        ratio = np.exp(_log_normal(z) - log_ndtr(z))
        bend = ratio * (z + ratio)
        turn = ratio - bend * (z + 2 * ratio)
        gradient = wins * ratio[0] - losses * ratio[1]
        curvature, slope = wins * bend[0] + losses * bend[1], wins * turn[0] - losses * turn[1]
        if not self.margin:
            return Expansion(gradient, curvature, slope)
        # The first three derivatives of the chance of a tie, each over that chance.
        below, above = -self.margin - f, self.margin - f
        low, high = np.exp(_log_normal(np.array([below, above])) - _log_tie(f, self.margin))
        first, second = low - high, below * low - above * high
        third = (below**2 - 1) * low - (above**2 - 1) * high
        return Expansion(
            gradient + ties * first,
            curvature + ties * (first**2 - second),
            slope - ties * (third - 3 * first * second + 2 * first**3),
        )

    def site(self, observed: Observed, mean: Array, variance: Array) -> Site:
        """Matches the mean and the variance of the row's exact posterior, on a grid that closes in on its mass."""
        variance = np.maximum(variance, 1e-12)  # an option set against itself has none
        reach = 7 * np.sqrt(variance)
        slope = self.expand(observed, mean).gradient
        # The density is log-concave, so its mode lies within one step along the gradient; counts keep it near zero.
        end = np.clip(mean + variance * slope, np.minimum(mean, 0) - 8, np.maximum(mean, 0) + 8)
        low, high = np.minimum(mean, end) - reach, np.maximum(mean, end) + reach
        shares = np.linspace(0, 1, NODES)[:, None]
        for _ in range(ZOOMS):
            grid, step = low + shares * (high - low), (high - low) / (NODES - 1)
            logs = self.log_density(observed, grid) - 0.5 * (grid - mean) ** 2 / variance
            logs -= logs.max(axis=0)
            held = logs > -NEGLIGIBLE_LOG
            if held.sum(axis=0).min() > NODES / 2:
                break
            low, high = low + step * (held.argmax(axis=0) - 1), high - step * (held[::-1].argmax(axis=0) - 1)
        weights = np.exp(logs) / np.exp(logs).sum(axis=0)
        centre = (weights * grid).sum(axis=0)
        spread = (weights * (grid - centre) ** 2).sum(axis=0)
        precision = np.clip(1 / spread - 1 / variance, 0, observed.y.sum(axis=1))  # no choice tells more than 1
        return Site(precision, (centre - mean) / variance + precision * centre)

    def predictive(self, latents: Sequence[Gaussian], rows: Observed, noise: bool) -> Distribution:
        """The difference as the chooser sees it."""
        gap = latents[0]
        return NormalMarginals(gap.plus_independent(Gaussian(np.zeros(len(gap)), sd=1.0)) if noise else gap)

    def log_chances(self, gap: Gaussian) -> Array:
        """For each difference, the log chances of a win, a tie and a loss."""
        sd = np.sqrt(gap.var + 1)
        centre, margin = gap.mean / sd, self.margin / sd
        with np.errstate(divide="ignore"):
            return np.column_stack(
                [log_ndtr(centre - margin), _log_tie(centre, margin), log_ndtr(-centre - margin)]
            )

    def prob_first(self, gap: Gaussian) -> Array:
        """The chance of a win, if it is no tie."""
        win, _, loss = self.log_chances(gap).T
        return np.exp(win - np.logaddexp(win, loss))


def _log_normal(z: Array) -> Array:
    return -0.5 * z**2 - LOG_ROOT_2PI


def _log_tie(gap: Array, margin: Array | float) -> Array:
    upper, lower = log_ndtr(margin - np.abs(gap)), log_ndtr(-margin - np.abs(gap))
    return upper + np.log(-np.expm1(lower - upper))
