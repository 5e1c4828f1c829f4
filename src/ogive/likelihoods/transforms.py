"""Targets that are modelled on another scale, and predictions brought back from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Gaussian
from ogive.kernels.parameters import POSITIVE, as_number
from ogive.kernels.text import parse
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.moments import TINY, mapped_covariance, mapped_moments
from ogive.likelihoods.quadrature import LOGISTIC_WIDTH, expect, log_logistic, logistic
from ogive.likelihoods.scores import log_normal_crps


def _text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


class Transform(ABC):
    """An increasing map from the values between `low` and `high` to those of the process."""

    name: ClassVar[str]
    requirement: ClassVar[str]
    multiplies: ClassVar[str | None] = None  # what the terms of the process are factors on: "value" or "odds"
    reaches_low: ClassVar[bool] = False  # if so, `low` is a bound, which the process can pass
    low: float
    high: float

    def __str__(self) -> str:
        return self.name

    @property
    def is_exponential(self) -> bool:
        """Whether the inverse grows so fast that heavy-tailed noise leaves no mean."""
        return self.multiplies == "value"

    @property
    def is_learned(self) -> bool:
        """Whether some of it is still left to `fit`."""
        return False

    def allows(self, y: Array) -> Array:
        return (y > self.low) & (y < self.high)

    def forward_within(self, y: Array) -> Array:
        """Of any values. Those beyond an end count as at it."""
        with np.errstate(divide="ignore"):
            return self.forward(np.clip(y, self.low, self.high))

    def error_bars(self, y: Array, sds: Array) -> Array:
        return sds * np.exp(self.log_slope(y))

    def lift(self, center: Array, sd: Array) -> Array:
        """By about how many sds the values that make up the variance of the inverse lie above the centre."""
        return np.minimum(2 * sd, 25) if self.is_exponential else np.zeros(len(sd))

    def steepening(self, z: float) -> float:
        """The rate at which the slope of an unbounded inverse grows at z, as a share of itself."""
        return float(self.is_exponential)

    @abstractmethod
    def forward(self, y: Array) -> Array: ...

    @abstractmethod
    def inverse(self, z: Array) -> Array: ...

    @abstractmethod
    def inverse_slope(self, z: Array) -> Array: ...

    @abstractmethod
    def log_slope(self, y: Array) -> Array:
        """The log of the Jacobian."""

    @abstractmethod
    def moments(self, base: Distribution) -> tuple[Array, Array]:
        """The mean and the variance of inverse(z), for z from `base`."""


@dataclass(frozen=True)
class Log(Transform):
    name = "log"
    requirement = "a log needs positive values; correct it, or leave the transform out (counts take og.Poisson)"
    multiplies = "value"
    low, high = 0.0, np.inf

    def forward(self, y: Array) -> Array:
        return np.log(y)

    def inverse(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(z)

    def inverse_slope(self, z: Array) -> Array:
        return np.exp(np.minimum(z, 300))

    def log_slope(self, y: Array) -> Array:
        return -np.log(y)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        if not base.is_gaussian:  # the exponential of a Student-t variable has no finite moment
            return np.full(len(base), np.inf), np.full(len(base), np.inf)
        mean = self.inverse(base.mean + base.var / 2)
        return mean, -np.expm1(-base.var) * self.inverse(2 * (base.mean + base.var))


@dataclass(frozen=True)
class Log1p(Transform):
    """For counts with zeros among related outputs, which share one Gaussian likelihood. Users do not name it."""

    name = "log1p"
    requirement = "this output holds counts, which cannot be negative; correct it"
    multiplies = "value"
    low, high = -1.0, np.inf

    def forward(self, y: Array) -> Array:
        return np.log1p(y)

    def inverse(self, z: Array) -> Array:
        return LOG.inverse(z) - 1

    def inverse_slope(self, z: Array) -> Array:
        return LOG.inverse_slope(z)

    def log_slope(self, y: Array) -> Array:
        return -np.log1p(y)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        mean, variance = LOG.moments(base)
        return mean - 1, variance


@dataclass(frozen=True)
class Logit(Transform):
    name = "logit"
    requirement = (
        "a logit needs shares strictly between 0 and 1, or values strictly between the bounds; "
        "give bounds, such as (0, 100) for percentages, and leave the transform out if rows lie at one"
    )
    multiplies = "odds"
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        if not as_number("low", self.low) < as_number("high", self.high):
            raise OgiveError(f"the ends of a logit must rise, got {self.low!r} and {self.high!r}")

    def __str__(self) -> str:
        return self.name if self == LOGIT else f"logit({_text(self.low)}, {_text(self.high)})"

    def forward(self, y: Array) -> Array:
        return np.log(y - self.low) - np.log(self.high - y)

    def inverse(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * logistic(z)

    def inverse_slope(self, z: Array) -> Array:
        return (self.high - self.low) * logistic(z) * logistic(-z)

    def log_slope(self, y: Array) -> Array:
        return np.log(self.high - self.low) - np.log(y - self.low) - np.log(self.high - y)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        center, sds, weights = base.gaussian_mixture()
        near = -np.abs(center)  # by symmetry, work with the share that is small
        mean = weights @ expect(logistic, near, sds, 0.0, LOGISTIC_WIDTH)
        variance = weights @ expect(lambda z, m: (logistic(z) - m) ** 2, near, sds, 0.0, LOGISTIC_WIDTH, mean)
        span = self.high - self.low
        return np.where(center > 0, self.high - span * mean, self.low + span * mean), span**2 * variance


@dataclass(frozen=True)
class Power(Transform):
    """(y + shift) ** power for amounts, or at a power of 0 its log: Box and Cox's family. None is to be learned."""

    name = "power"
    requirement = "a power scale is for amounts, which cannot be negative; correct it, or leave the transform out"
    reaches_low = True
    low, high = 0.0, np.inf
    power: Any = None
    shift: Any = None

    def __post_init__(self) -> None:
        if self.power is not None and as_number("power", self.power) and not 0.01 <= self.power <= 1:
            raise OgiveError(f"the power must be 0 or from 0.01 to 1, got {self.power!r}; leave it out to learn it")
        if self.shift is not None and as_number("shift", self.shift) < 0:
            raise OgiveError(f"the shift must be zero or more, got {self.shift!r}; leave it out to learn it")

    def __str__(self) -> str:
        given = {"": self.power, "shift=": self.shift}
        words = [f"{key}{_text(value)}" for key, value in given.items() if value is not None]
        return f"power({', '.join(words)})" if words else "power"

    @property
    def is_exponential(self) -> bool:
        return self.power == 0

    @property
    def is_learned(self) -> bool:
        return self.power is None or self.shift is None

    def allows(self, y: Array) -> Array:
        return (y >= 0) & (y < np.inf)

    def forward(self, y: Array) -> Array:
        return (y + self.shift) ** self.power if self.power else np.log(y + self.shift)

    def inverse(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            shifted = np.maximum(z, 0) ** (1 / self.power) if self.power else np.exp(z)
        return np.where(z > self.forward(np.zeros(())), np.maximum(shifted - self.shift, 0), 0.0)

    def inverse_slope(self, z: Array) -> Array:
        return np.maximum(z, 0) ** (1 / self.power - 1) / self.power if self.power else LOG.inverse_slope(z)

    def log_slope(self, y: Array) -> Array:
        return np.log(self.power or 1) + (self.power - 1) * np.log(np.maximum(y + self.shift, TINY))

    def error_bars(self, y: Array, sds: Array) -> Array:
        """At zero the slope has no limit, so it is taken within the bar."""
        return super().error_bars(np.maximum(y, sds / 2), sds)

    def lift(self, center: Array, sd: Array) -> Array:
        return np.full(len(sd), np.sqrt(2 / self.power)) if self.power else super().lift(center, sd)

    def steepening(self, z: float) -> float:
        return (1 / self.power - 1) / max(z, TINY) if self.power else 1.0

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        """Only asked of a Gaussian that stays clear of the floor; any other is `Clipped`."""
        floor, top = self.forward(np.zeros(len(base))), np.full(len(base), np.inf)
        return mapped_moments(self.inverse, base.mean, base.sd, floor, top, self.lift(base.mean, base.sd))


@dataclass(frozen=True)
class Softplus(Transform):
    """The link of a rate that is knee × log(1 + exp(f)): exponential well below the knee, and straight above it."""

    name = requirement = "softplus"
    low, high = 0.0, np.inf
    knee: float = 1.0

    def __post_init__(self) -> None:
        POSITIVE.check("the knee", self.knee)

    def __str__(self) -> str:
        return f"softplus({_text(self.knee)})"

    def forward(self, y: Array) -> Array:
        return y / self.knee + np.log(-np.expm1(-y / self.knee))

    def inverse(self, z: Array) -> Array:
        return -self.knee * log_logistic(-z)

    def inverse_slope(self, z: Array) -> Array:
        return self.knee * logistic(z)

    def log_inverse(self, z: Array) -> Array:
        return np.log(self.inverse(np.maximum(z, -40))) + np.minimum(z + 40, 0)

    def log_inverse_slopes(self, z: Array) -> tuple[Array, Array]:
        """Its first two derivatives."""
        z = np.maximum(z, -40)
        first = self.inverse_slope(z) / self.inverse(z)
        return first, first * (logistic(-z) - first)

    def log_slope(self, y: Array) -> Array:
        return -np.log(-self.knee * np.expm1(-y / self.knee))

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        center, sd = base.mean, base.sd
        mean = expect(self.inverse, center, sd, 0.0, LOGISTIC_WIDTH)
        return mean, expect(lambda z, m: (self.inverse(z) - m) ** 2, center, sd, 0.0, LOGISTIC_WIDTH, mean)


class Change(Transform):
    """A change in the target, from its value when the process of another scale is at `level`."""

    name = requirement = "change"

    def __init__(self, scale: Transform, level: float) -> None:
        self.scale, self.level, self.start = scale, level, float(scale.inverse(np.array(level)))
        self.low, self.high = scale.low - self.start, scale.high - self.start

    def forward(self, y: Array) -> Array:
        return self.scale.forward(y + self.start) - self.level

    def inverse(self, z: Array) -> Array:
        return self.scale.inverse(z + self.level) - self.start

    def inverse_slope(self, z: Array) -> Array:
        return self.scale.inverse_slope(z + self.level)

    def log_slope(self, y: Array) -> Array:
        return self.scale.log_slope(y + self.start)

    def lift(self, center: Array, sd: Array) -> Array:
        return self.scale.lift(center + self.level, sd)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        mean, variance = self.scale.moments(NormalMarginals(base.latent + self.level))
        return mean - self.start, variance


LOG, LOGIT = Log(), Logit()


def as_transform(name: Any) -> Transform | None:
    if name is None or isinstance(name, Transform):
        return name
    if isinstance(name, str) and name == LOG.name:
        return LOG
    if isinstance(name, str) and name == "none":
        return None
    if isinstance(name, str) and name.partition("(")[0].strip() in (Power.name, Logit.name):
        found = parse(name, {Power.name: Power, Logit.name: Logit})
        return LOG if found == Power(0, 0) else found
    raise OgiveError(f"there is no transform {name!r}; {alternatives(name, ['log', 'power', 'logit', 'none'])}")


def scale_of_output(name: str | None) -> Transform | None:
    """One of several related outputs has a transform that users can name, or `log1p`."""
    return Log1p() if name == Log1p.name else as_transform(name)


def name_of(transform: Transform | None) -> str | None:
    """What `as_transform` takes back."""
    return None if transform is None else str(transform)


class Transformed(Distribution):
    """The distribution of y, when `base` is that of transform(y)."""

    def __init__(self, base: Distribution, transform: Transform) -> None:
        super().__init__(base.latent)
        self.base, self.transform = base, transform

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.transform.moments(self.base)

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def var(self) -> Array:
        return self._moments[1]

    @property
    def cov(self) -> Array:
        if self.base.is_gaussian and self.transform == LOG:
            return np.outer(self.mean, self.mean) * np.expm1(self.base.cov)
        if self.transform.is_exponential and not self.base.is_gaussian:
            return super().cov
        top = np.full(len(self), np.inf)
        return mapped_covariance(self.transform.inverse_slope, self.base, -top, top, self.var)

    def _quantile(self, share: Array) -> Array:
        return self.transform.inverse(self.base.quantile(share))

    def _tail(self, threshold: Array, above: bool) -> Array:
        return (self.base.prob_above if above else self.base.cdf)(self.transform.forward_within(threshold))

    def _log_density(self, value: Array) -> Array:
        inside = self.transform.allows(value)
        value = np.where(inside, value, self.transform.inverse(np.ones(())))
        density = self.base.log_density(self.transform.forward(value)) + self.transform.log_slope(value)
        return np.where(inside, density, -np.inf)

    def _crps(self, value: Array) -> Array:
        if self.base.is_gaussian and self.transform == LOG and self.base.sd.max() < 10:
            return log_normal_crps(value, self.base.mean, self.base.sd)
        return super()._crps(value)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.transform.inverse(self.base.sample(count, rng))


def on_scale(latent: Gaussian, scale: Transform | None) -> Distribution:
    """The values of which `latent` is the transform."""
    return NormalMarginals(latent) if scale is None else Transformed(NormalMarginals(latent), scale)
