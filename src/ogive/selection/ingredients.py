"""The terms from which a model of one column is built, with priors that are free of units.

Informative priors make one additive model a good forecaster (Corani, Benavoli and Zaffalon 2021). Those here
were calibrated on half of the M3 competition's monthly series.
"""

import math

import numpy as np

from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.dynamic import Oscillator
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.parameters import Learn, LogNormal
from ogive.kernels.periodic import Cosine
from ogive.kernels.radial import Matern
from ogive.kernels.seasonal import Seasonal
from ogive.kernels.survey import Survey
from ogive.selection.timeline import Timeline

# The median and the sd of the logarithm. Sizes are shares of the target's spread around a straight line.
PRIORS = {
    "slope": (1.0, 1.0),  # of the target's whole spread, over the span
    "trend size": (0.6, 1.2),
    "trend length": (0.7, 1.0),  # in spans
    "wander size": (0.6, 1.0),
    "wander length": (0.3, 1.3),  # in spans
    "curve size": (1.3, 1.2),  # of the whole spread
    "curve length": (0.25, 1.3),  # in spans
    "season size": (0.3, 1.2),
    "season decay": (1.2, 0.7),
    "season memory": (60.0, 1.3),  # in cycles
    "quality": (3.0, 1.2),
}
TREND_NU = 2.5


class Ingredients:
    def __init__(self, line: Timeline, survey: Survey, has_level: bool) -> None:
        self.line, self.spread, self.has_level = line, survey.amplitude, has_level
        position = (survey.x[:, 0] - line.start) / line.span
        bends = survey.y - np.polynomial.Legendre.fit(position, survey.y, 1)(position)
        # Counts and labels give only a noisy sketch of the latent function, whose size the survey knows better.
        self.size = self.spread * max(float(np.std(bends) / (np.std(survey.y) or 1.0)), 1e-4)
        steps = np.diff(survey.y[np.argsort(position, kind="stable")])
        self.noise = float(np.clip(0.6 * np.median(np.abs(steps)), 1e-3 * self.size, self.size))

    def _learn(self, name: str, unit: float = 1.0, start: float | None = None) -> Learn:
        median, width = PRIORS[name]
        return Learn(median * unit if start is None else start, prior=LogNormal(median * unit, width))

    def _length(self, name: str, unit: float, start: float | None = None) -> Learn:
        median, width = PRIORS[name]
        prior = LogNormal(self.line.length(median * unit), width)
        return Learn(prior.median if start is None else self.line.length(start), prior=prior)

    def slope(self) -> Kernel:
        offset = 0.0 if self.has_level else self.spread
        middle = self.line.start + self.line.span / 2
        return Linear(self._learn("slope", self.spread / self.line.span), offset, middle)

    def trend(self) -> Kernel:
        return Matern(TREND_NU, self._learn("trend size", self.size), self._length("trend length", self.line.span))

    def curve(self, length: float) -> Kernel:
        return Matern(
            2.5, self._learn("curve size", self.spread), self._length("curve length", self.line.span, length)
        )

    def wander(self, nu: float = 0.5, size: float | None = None, length: float | None = None) -> Kernel:
        length = length or min(PRIORS["wander length"][0] * self.line.span, 50 * self.line.step)
        return Matern(
            nu, self._learn("wander size", self.size, size), self._length("wander length", self.line.span, length)
        )

    def season(self, period: float, harmonics: int, is_known: bool, drifts: bool = True) -> Kernel:
        written = self.line.length(period) if is_known else Learn(self.line.length(period))
        size = self._learn("season size", self.size, None if is_known else 0.7 * self.size)
        shape: Kernel = Cosine(size, written)
        if harmonics > 1:
            shape = Seasonal(size, self._learn("season decay"), written, harmonics=harmonics)
        return shape * Matern(0.5, 1.0, self._length("season memory", period)) if drifts else shape

    def oscillation(self, period: float) -> Kernel:
        size = self._learn("wander size", self.size)
        return Oscillator(size, Learn(self.line.length(period)), self._learn("quality"))

    def jump(self, after: float, before: float, size: float | None = None) -> Kernel:
        """Somewhere between these two positions."""
        height = Learn(abs(size or self.size), prior=LogNormal(math.sqrt(2) * self.spread, 1.0))
        return Changepoint(None, Constant(height), (after + before) / 2, self.line.length(before - after))
