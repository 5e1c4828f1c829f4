"""Acquisition rules on a search's models, as scores that `best_setting` can climb."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.optimize.acquisition import Rule, log_probability
from ogive.optimize.search import Criterion
from ogive.optimize.surface import Surface
from ogive.queries.draws import Paths


@dataclass
class Acquisition(Criterion):
    surface: Surface
    rule: Rule
    best: float
    tolerance: float = 0.01

    def __call__(self, x: Array) -> Array:
        return self.rule(*self.surface(x), self.best)[0]

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        mean, sd, gradient = self.surface.with_gradient(x)
        value, by_mean, by_sd = self.rule(mean, sd, self.best)
        return value, gradient(by_mean, by_sd)


@dataclass
class Draw(Criterion):
    """Thompson sampling: minus one function drawn from the posterior."""

    path: Paths
    tolerance: float = 1e-4

    def __call__(self, x: Array) -> Array:
        return -self.path.values(x)[0]

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        return self(x), -self.path.gradient(x)[0]


@dataclass
class Barrier(Criterion):
    """Zero where a log chance says that the odds are better than even, and falling steeply elsewhere."""

    log_chance: Criterion
    STEEPNESS = 10.0

    def __call__(self, x: Array) -> Array:
        return self.STEEPNESS * np.minimum(self.log_chance(x) - np.log(0.5), 0)

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        value, gradient = self.log_chance.with_gradient(x, columns)
        steepness = self.STEEPNESS * (value < np.log(0.5))
        return steepness * (value - np.log(0.5)), steepness[:, None] * gradient


@dataclass
class Total(Criterion):
    parts: Sequence[Criterion]

    def __post_init__(self) -> None:
        self.tolerance = min(part.tolerance for part in self.parts)

    def __call__(self, x: Array) -> Array:
        return np.sum([part(x) for part in self.parts], axis=0)

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        values, gradients = zip(*(part.with_gradient(x, columns) for part in self.parts), strict=True)
        return sum(values[1:], values[0]), sum(gradients[1:], gradients[0])


class VarianceReduction(Criterion):
    """The log of how much a reading would take off the variance at `witnesses`, on weighted average (Cohn 1996).

    Each model comes with its noise. Their values are standardised, so their reductions can be added.
    """

    def __init__(self, models: Sequence[tuple[Surface, float]], witnesses: Array, weights: Array) -> None:
        self.models = [(surface.covariance_with(witnesses), noise) for surface, noise in models]
        self.weights = weights

    def __call__(self, x: Array) -> Array:
        if len(x) > 4096:
            return np.concatenate([self(half) for half in np.array_split(x, 2)])
        total = np.full(len(x), 1e-100)
        for covariance_at, noise in self.models:
            sd, covariance = covariance_at(x)
            total += covariance**2 @ self.weights / (sd**2 + noise**2)
        return np.log(total)


def chance_above(mean: Array, sd: Array, level: float) -> tuple[Array, Array, Array]:
    """log P(f > level)."""
    value, by_mean, by_sd = log_probability(-mean, sd, -level)
    return value, -by_mean, by_sd


def log_uncertainty(mean: Array, sd: Array, level: float) -> tuple[Array, Array, Array]:
    return np.log(sd), np.zeros_like(mean), 1 / sd


def wall(width: float) -> Rule:
    """The log of a factor that falls from 1, `width` below the level, to 0 at it. No gain outweighs that."""

    def rule(mean: Array, sd: Array, level: float) -> tuple[Array, Array, Array]:
        room = (level - mean) / width
        inside = np.maximum(room, 1e-12)
        return np.log(inside) + (room - inside) / inside, -1 / (width * inside), np.zeros_like(sd)

    return rule


def discounted(log_rule: Rule, noise: float) -> Rule:
    """Counts a gain for less where one more noisy reading would teach little (Huang et al. 2006)."""

    def rule(mean: Array, sd: Array, best: float) -> tuple[Array, Array, Array]:
        value, by_mean, by_sd = log_rule(mean, sd, best)
        total = np.hypot(sd, noise)
        share = sd**2 / (total * (total + noise))  # 1 − noise / total
        return value + np.log(share), by_mean, by_sd + noise * (total + noise) / (sd * total**2)

    return rule
