"""Targets that are modelled on another scale, and predictions brought back from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import Gaussian
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.quadrature import LOGISTIC_WIDTH, expect, logistic


class Transform(ABC):
    """An increasing map from the open interval (low, high) to the whole line."""

    name: ClassVar[str]
    requirement: ClassVar[str]
    low: float
    high: float

    def __str__(self) -> str:
        return self.name

    def allows(self, y: Array) -> Array:
        return (y > self.low) & (y < self.high)

    @abstractmethod
    def forward(self, y: Array) -> Array: ...

    @abstractmethod
    def inverse(self, z: Array) -> Array: ...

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
    low, high = 0.0, np.inf

    def forward(self, y: Array) -> Array:
        return np.log(y)

    def inverse(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(z)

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
    low, high = -1.0, np.inf

    def forward(self, y: Array) -> Array:
        return np.log1p(y)

    def inverse(self, z: Array) -> Array:
        return LOG.inverse(z) - 1

    def log_slope(self, y: Array) -> Array:
        return -np.log1p(y)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        mean, variance = LOG.moments(base)
        return mean - 1, variance


@dataclass(frozen=True)
class Logit(Transform):
    name = "logit"
    requirement = (
        "a logit needs shares strictly between 0 and 1; divide percentages by 100, and move 0 and 1 slightly inside"
    )
    low: float = 0.0
    high: float = 1.0

    def forward(self, y: Array) -> Array:
        return np.log(y - self.low) - np.log(self.high - y)

    def inverse(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * logistic(z)

    def log_slope(self, y: Array) -> Array:
        return np.log(self.high - self.low) - np.log(y - self.low) - np.log(self.high - y)

    def moments(self, base: Distribution) -> tuple[Array, Array]:
        center, sds, weights = base.gaussian_mixture()
        near = -np.abs(center)  # by symmetry, work with the share that is small
        mean = weights @ expect(logistic, near, sds, 0.0, LOGISTIC_WIDTH)
        variance = weights @ expect(lambda z, m: (logistic(z) - m) ** 2, near, sds, 0.0, LOGISTIC_WIDTH, mean)
        span = self.high - self.low
        return np.where(center > 0, self.high - span * mean, self.low + span * mean), span**2 * variance


LOG, LOGIT = Log(), Logit()
TRANSFORMS: dict[str, Transform] = {"log": LOG, "logit": LOGIT, "log1p": Log1p()}
_OFFERED = ("log", "logit")


def as_transform(name: Any) -> Transform | None:
    if name is None or isinstance(name, Transform):
        return name
    if isinstance(name, str) and name in _OFFERED:
        return TRANSFORMS[name]
    if isinstance(name, str) and name == "none":
        return None
    raise OgiveError(f"there is no transform {name!r}; {alternatives(name, [*_OFFERED, 'none'])}")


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
        return super().cov

    def _forward(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            return self.transform.forward(np.clip(y, self.transform.low, self.transform.high))

    def _quantile(self, share: Array) -> Array:
        return self.transform.inverse(self.base.quantile(share))

    def _tail(self, threshold: Array, above: bool) -> Array:
        return (self.base.prob_above if above else self.base.cdf)(self._forward(threshold))

    def _log_density(self, value: Array) -> Array:
        inside = self.transform.allows(value)
        value = np.where(inside, value, self.transform.inverse(np.zeros(())))
        density = self.base.log_density(self.transform.forward(value)) + self.transform.log_slope(value)
        return np.where(inside, density, -np.inf)

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.transform.inverse(self.base.sample(count, rng))


def on_scale(latent: Gaussian, scale: Transform | None) -> Distribution:
    """The values of which `latent` is the transform."""
    return NormalMarginals(latent) if scale is None else Transformed(NormalMarginals(latent), scale)
