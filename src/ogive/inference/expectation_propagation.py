"""Moves Laplace's Gaussian from the mode to the mass of a skewed posterior.

At the mode, classes that barely overlap get timid probabilities, and rare events get too high a rate. In a sweep,
every row refits its pseudo-value against what the other rows say, as in parallel expectation propagation
(Rasmussen and Williams, section 3.6).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.inference.latent import Latent
from ogive.inference.mode import Approximation, Point, along
from ogive.likelihoods.base import Expansion, NonGaussian
from ogive.solvers.base import Factor

NEGLIGIBLE_SHIFT = 0.1  # the root mean square over the rows
NEGLIGIBLE_NARROWING = 0.15  # the relative change of the variances
DAMPING = 0.8
MOST_SWEEPS = 30


@dataclass(frozen=True)
class Sweep:
    """What the rows ask of `found`, whose precisions they would change too.

    Each request can be tiny while thousands add up, so they are judged by the move of the whole process.
    """

    found: Approximation
    cavity_variances: Array
    gradient: Array  # of each row's new site, at the present means
    precision: Array
    moved: Point  # the means that those sites give

    @classmethod
    def of(cls, found: Approximation, likelihood: NonGaussian, cavity_variances: Array) -> "Sweep":
        here = found.mode
        site = likelihood.site(found.problem.observed, here.f - cavity_variances * here.alpha, cavity_variances)
        gradient = site.information - site.precision * here.f
        known = np.isfinite(gradient)
        gradient, precision = (
            np.where(known, gradient, here.alpha),
            np.where(known, site.precision, 1 / found.noise),
        )
        direction = found.smoothed(gradient - here.alpha)
        bend = direction.f @ (direction.alpha + precision * direction.f)
        length = (gradient - here.alpha) @ direction.f / bend if bend > 0 else 0.0
        return cls(found, cavity_variances, gradient, precision, along(here, direction, length))

    def _variances(self, precision: Array) -> Array:
        return self.cavity_variances / (1 + self.cavity_variances * precision)

    def shifts(self, likelihood: NonGaussian) -> Array:
        before = self.found.mode.f, self._variances(1 / self.found.noise)
        return likelihood.shift(before, (self.moved.f, self._variances(self.precision)))

    def narrowing(self) -> float:
        """By a row's own site, or by all the sites together."""
        earlier = 1 / self.found.noise
        variances = self._variances(earlier)
        own = variances * (self.precision - earlier)
        return max(_rms(own), abs(own.sum()) / max(variances @ earlier, 1.0))

    def latent(self) -> Latent:
        """With the new means and the old precisions, which spares a factorisation."""
        values = self.moved.f + self.found.noise * self.moved.alpha
        return Latent(self.found.factor, self.found.problem.design(values))


def last_sweep(
    found: Approximation, likelihood: NonGaussian, factorise: Callable[[Array], Factor] | None = None
) -> Sweep:
    """Sweeps until little is left to change.

    Unless the first is the last, it uses up the factor, or makes others for each new noise with `factorise`.
    """
    damping, shifts = DAMPING, np.zeros(len(found.noise))
    for remaining in reversed(range(MOST_SWEEPS)):
        sweep = Sweep.of(found, likelihood, found.cavity_variances())
        earlier, shifts = shifts, sweep.shifts(likelihood)
        if not remaining or (_rms(shifts) < NEGLIGIBLE_SHIFT and sweep.narrowing() < NEGLIGIBLE_NARROWING):
            break
        if shifts @ earlier < -0.5 * earlier @ earlier:  # neighbours all make the same correction, and overshoot
            damping /= 2
        gradient = damping * sweep.gradient + (1 - damping) * found.mode.alpha
        precision = damping * sweep.precision + (1 - damping) / found.noise
        found = found.expanded(found.mode.f, Expansion(gradient, precision, np.zeros(len(precision))), factorise)
    return sweep


def _rms(values: Array) -> float:
    return float(np.sqrt(values @ values / len(values)))
