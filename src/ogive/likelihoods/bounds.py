"""What a target can be. The process is free, and a value beyond a bound is observed at the bound."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.moments import REACH, TINY, clipped_moments, mapped_covariance, mapped_moments
from ogive.likelihoods.transforms import Transform, Transformed


@dataclass(frozen=True)
class Bounds:
    """The least and the greatest possible value. Guessed ones give way to a later row that lies beyond them."""

    low: float = -math.inf
    high: float = math.inf
    guessed: bool = False

    def __bool__(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)

    @property
    def pair(self) -> tuple[float | None, float | None]:
        """As users write them."""
        return (self.low if math.isfinite(self.low) else None, self.high if math.isfinite(self.high) else None)

    def to_dict(self) -> dict[str, Any]:
        return {"ends": self.pair, "guessed": self.guessed}

    @classmethod
    def from_dict(cls, stored: dict[str, Any] | None) -> "Bounds":
        """Files of version 1 have none."""
        return cls() if stored is None else replace(as_bounds(stored["ends"]), guessed=bool(stored["guessed"]))

    def __str__(self) -> str:
        if self.high == math.inf:
            return {-math.inf: "any number", 0: "not negative"}.get(self.low, f"at least {self.low:.10g}")
        return f"at most {self.high:.10g}" if self.low == -math.inf else f"from {self.low:.10g} to {self.high:.10g}"

    def allows(self, y: Array) -> Array:
        return (y >= self.low) & (y <= self.high)

    def sides(self, y: Array) -> Array:
        """-1 for a value at the lower bound, 1 for one at the upper, and else 0."""
        return 1.0 * (y >= self.high) - (y <= self.low)

    @property
    def requirement(self) -> str:
        return f"its bounds say that it is {self}; correct the value, or widen the bounds"

    def given_way_to(self, y: Array) -> "Bounds":
        if not self.guessed:
            return self
        low = -math.inf if (y < self.low).any() else self.low
        high = math.inf if (y > self.high).any() else self.high
        return Bounds(low, high, guessed=math.isfinite(low) or math.isfinite(high))


TO_GUESS = Bounds(guessed=True)


def as_bounds(given: Any) -> Bounds:
    """From a pair, in which None stands for no bound on that side."""
    if given is None or isinstance(given, Bounds):
        return Bounds() if given is None else given
    ends = list(given) if isinstance(given, tuple | list) or np.ndim(given) == 1 else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise OgiveError(f"bounds must be a pair of numbers, such as (0, 100) or (0, None), got {given!r}")
    bounds = Bounds(
        -math.inf if ends[0] is None else float(ends[0]), math.inf if ends[1] is None else float(ends[1])
    )
    if not bounds.low < bounds.high:
        raise OgiveError(f"the lower bound must be below the upper, got {given!r}; write None for no bound")
    return bounds


def within(
    base: Distribution, scale: Transform | None, low: Array | float, high: Array | float, guessed: bool = False
) -> Distribution:
    """The values of which `base` is the transform, held between these bounds, which may differ by row."""
    if np.isinf(low).all() and np.isinf(high).all():
        return base if scale is None else Transformed(base, scale)
    clipped = Clipped(base, scale, low, high, guessed)
    first, last = clipped.latent_ends
    if np.isinf(clipped.latent_ends).all():
        return clipped.free
    is_clear = base.is_gaussian and (np.minimum(base.mean - first, last - base.mean) > REACH * base.sd).all()
    if not is_clear:
        return clipped
    return _ClearOfBounds(base.latent) if scale is None else clipped.free


class _ClearOfBounds(NormalMarginals):
    """Exact and quick. Its table keeps a median, so that the columns do not depend on which rows are asked for."""

    is_symmetric = False


class Clipped(Distribution):
    """Each bound has the probability of all that lies beyond it, and `log_density` gives that probability there.

    A value beyond a `guessed` bound refutes the bound, and so has the density that it would have without one.
    """

    def __init__(
        self,
        base: Distribution,
        scale: Transform | None,
        low: Array | float,
        high: Array | float,
        guessed: bool = False,
    ) -> None:
        super().__init__(base.latent)
        self.guessed = guessed
        self.base, self.scale, self.free = base, scale, base if scale is None else Transformed(base, scale)
        ends = np.array([np.broadcast_to(end, len(base)) for end in (low, high)], dtype=float)
        self.low, self.high = ends if scale is None else np.clip(ends, scale.low, scale.high)
        self.latent_ends = ends if scale is None else scale.forward_within(ends)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        center, sds, weights = self.base.gaussian_mixture()
        low, high = self.latent_ends
        if self.scale is None:
            parts = [clipped_moments(center, sd, low, high) for sd in sds]
        else:
            inverse, lift = self.scale.inverse, self.scale.lift
            parts = [mapped_moments(inverse, center, sd, low, high, lift(center, sd)) for sd in sds]
        means, variances = np.swapaxes(np.array(parts), 0, 1)
        mean = np.clip(weights @ means, self.low, self.high)
        variance = weights @ (variances + (means - mean) ** 2)
        if self.scale and self.scale.is_exponential and not self.base.is_gaussian:
            return np.where(np.isinf(self.high), np.inf, mean), np.where(np.isinf(self.high), np.inf, variance)
        return mean, variance

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def var(self) -> Array:
        return self._moments[1]

    @property
    def cov(self) -> Array:
        slope = np.ones_like if self.scale is None else self.scale.inverse_slope
        return mapped_covariance(slope, self.base, self.latent_ends[0], self.latent_ends[1], self.var)

    def _quantile(self, share: Array) -> Array:
        return np.clip(self.free.quantile(share), self.low, self.high)

    def _tail(self, threshold: Array, above: bool) -> Array:
        inside = (self.free.prob_above if above else self.free.cdf)(threshold)
        return np.where(
            threshold < self.low, float(above), np.where(threshold >= self.high, float(not above), inside)
        )

    def _log_density(self, value: Array) -> Array:
        is_possible = self.guessed | ((value > self.low) & (value < self.high))
        density = np.where(is_possible, self.free.log_density(value), -np.inf)
        for end, tail in ((self.low, self.free.cdf), (self.high, self.free.prob_above)):
            at_end = (value == end) & np.isfinite(value)
            if at_end.any():
                density = np.where(at_end, np.log(np.maximum(tail(end), TINY)), density)
        return density

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.clip(self.free.sample(count, rng), self.low, self.high)
