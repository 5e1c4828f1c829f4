"""The terms from which a model of one column is built, with priors that are free of units.

Informative priors make one additive model a good forecaster (Corani, Benavoli and Zaffalon 2021). Those of the
default were calibrated on half of the M3 competition's monthly series.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from ogive.data.rows import Data
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.parameters import Learn, LogNormal
from ogive.kernels.periodic import Cosine
from ogive.kernels.radial import RBF, Matern
from ogive.kernels.seasonal import Seasonal
from ogive.likelihoods.noise import Noise
from ogive.selection.candidates import Terms
from ogive.selection.timeline import Timeline

BACKGROUND = ("slope", "trend", "wander")
MARGIN = 3.0  # by which a further term must raise the log evidence

# The median and the sd of the logarithm. Sizes are shares of the target's spread around a straight line.
PRIORS = {
    "slope": (1.0, 1.0),  # of the target's whole spread, over the span
    "trend size": (0.6, 1.2),
    "trend length": (0.7, 1.0),  # in spans
    "bend size": (30.0, 1.0),  # so long a trend shows only a thirtieth of its size as a bend
    "wander size": (0.6, 1.0),
    "wander length": (0.3, 1.3),  # in spans
    "season size": (0.3, 1.2),
    "season decay": (1.2, 0.7),
    "season memory": (60.0, 1.3),  # in cycles
    "ripple size": (0.2, 1.5),
    "ripple length": (4.0, 1.5),  # in steps
    "loose memory": (1.2, 1.0),  # in cycles
    "period": (1.0, 1.0),  # around a peak, and so wide that it pays for having looked at every other period
    "jump size": (1.5, 1.0),
    "curve size": (1.3, 1.2),  # of the whole spread
    "curve length": (0.25, 1.3),  # in spans
}
BEND_SPANS = 4  # the length of a trend whose bend outlasts the data


def value_of(kernel: Kernel, name: str) -> float:
    return next(one.value or 0.0 for one in kernel.parameters() if one.name == name)


class Ingredients:
    """For the data on the template's scale. `model` is the template, with a start for its noise."""

    def __init__(self, template: Spec, data: Data, line: Timeline) -> None:
        self.line = line
        self.scales = scales = objective(template.replaced(kernel=Matern(0.5)).bound_to(data), data).scales()
        position = (scales.x[:, 0] - line.start) / line.span
        bends = scales.y - np.polynomial.Legendre.fit(position, scales.y, 1)(position)
        # Counts and labels give only a noisy sketch of the latent function, whose size `scales` knows better.
        self.spread = scales.amplitude
        self.size = self.spread * max(float(np.std(bends) / (np.std(scales.y) or 1.0)), 1e-4)
        steps = np.diff(scales.y[np.lexsort((scales.y, position))])
        noise = Noise(Learn(np.clip(0.6 * np.median(np.abs(steps)), 1e-3 * self.size, self.size)))
        self.model = template.replaced(likelihood=noise) if template.likelihood == Noise() else template

    def learn(self, name: str, unit: float = 1.0, start: float | None = None) -> Learn:
        median, width = PRIORS[name]
        return Learn(start or median * unit, prior=LogNormal(median * unit, width))

    def length(self, name: str, unit: float, start: float | None = None) -> Learn:
        median, width = PRIORS[name]
        return Learn(
            self.line.length(start or median * unit), prior=LogNormal(self.line.length(median * unit), width)
        )

    def default(self, extras: "Extras") -> Terms:
        line, mean = self.line, self.model.mean
        offset = 0.0 if isinstance(mean, str) else self.spread  # no learned mean takes the level
        slope = Linear(self.learn("slope", self.spread / line.span), offset, line.start + line.span / 2)
        trend = Matern(2.5, self.learn("trend size", self.size), self.length("trend length", line.span))
        wander = self.wander(0.5, None, min(PRIORS["wander length"][0] * line.span, 50 * line.step))
        terms: Terms = {} if mean == "linear" else {"slope": slope}
        return terms | {"trend": trend, "wander": wander} | {name: one.term(self) for name, one in extras.items()}

    def lasting_bend(self) -> Kernel:
        return Matern(2.5, self.learn("bend size", self.size), self.line.length(BEND_SPANS * self.line.span))

    def wander(self, nu: float, size: float | None, length: float) -> Kernel:
        return Matern(
            nu, self.learn("wander size", self.size, size), self.length("wander length", self.line.span, length)
        )

    def curve(self, nu: float, length: float, size: float | None = None) -> Kernel:
        settings = self.learn("curve size", self.spread, size), self.length("curve length", self.line.span, length)
        return RBF(*settings) if math.isinf(nu) else Matern(nu, *settings)


class Extra(ABC):
    """A term beyond the default, described apart from the target's scale."""

    name: ClassVar[str]

    @property
    def margin(self) -> float:
        return MARGIN

    @abstractmethod
    def term(self, make: Ingredients) -> Kernel: ...

    def describe(self, line: Timeline) -> str:
        return self.name

    def as_learned(self, term: Kernel) -> "Extra":
        """With what a fit of its term found out."""
        return self


Extras: TypeAlias = dict[str, Extra]


@dataclass(frozen=True)
class Season(Extra):
    period: float
    harmonics: int
    is_known: bool = False  # whether the period is fixed
    drifts: bool = True

    @property
    def margin(self) -> float:
        """A learned period pays through its prior for all the others; a usual one was picked from a few."""
        return MARGIN + self.is_known

    def term(self, make: Ingredients) -> Kernel:
        period = make.line.length(self.period) if self.is_known else make.length("period", self.period)
        size = make.learn("season size", make.size, None if self.is_known else 0.7 * make.size)
        shape: Kernel = Cosine(size, period)
        if self.harmonics > 1:
            shape = Seasonal(size, make.learn("season decay"), period, harmonics=self.harmonics)
        return shape * Matern(0.5, 1.0, make.length("season memory", self.period)) if self.drifts else shape

    def describe(self, line: Timeline) -> str:
        if self.is_known and line.is_even:
            return f"a season of {self.period / line.step:.4g} rows"
        return f"a cycle of about {line.length(self.period):.3g}"

    def as_learned(self, term: Kernel) -> Extra:
        shape, *drift = term.leaves()
        return Season(value_of(shape, "period"), getattr(shape, "harmonics", 1), self.is_known, bool(drift))


@dataclass(frozen=True)
class LooseCycle(Extra):
    """One that keeps its phase for only a few turns, as a star's spots or a business cycle do.

    An oscillator fits as well, but when it is this damped its period is not the cycle's.
    """

    period: float
    name = "a loose cycle"

    def term(self, make: Ingredients) -> Kernel:
        size, decay = make.learn("wander size", make.size), make.learn("season decay", start=3.0)
        shape = Seasonal(size, decay, make.length("period", self.period), harmonics=2)
        return shape * Matern(1.5, 1.0, make.length("loose memory", self.period))

    def describe(self, line: Timeline) -> str:
        return f"{self.name} of about {line.length(self.period):.3g}"

    def as_learned(self, term: Kernel) -> Extra:
        return LooseCycle(value_of(term, "period"))


class Ripple(Extra):
    name = "a shorter scale"

    def term(self, make: Ingredients) -> Kernel:
        return Matern(1.5, make.learn("ripple size", make.size), make.length("ripple length", make.line.step))


@dataclass(frozen=True)
class Jump(Extra):
    """Somewhere between two neighbouring rows."""

    after: float
    before: float

    def term(self, make: Ingredients) -> Kernel:
        height = Constant(make.learn("jump size", make.size))
        return Changepoint(None, height, (self.after + self.before) / 2, make.line.length(self.before - self.after))

    def describe(self, line: Timeline) -> str:
        return f"a changepoint (a jump in level) just before {line.place(self.before)}"
