"""Partial dependence: the function with one input or two set to given values, averaged over the other inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import inputs as checks
from ogive.inference.fitted import Fitted
from ogive.queries.population import Population, Ranges, column_named
from ogive.queries.surface import SurfaceDraws, affordable, surface

WORK = 5e7  # values of the kernel
MOST_ROWS = 2048
FEWEST_AVERAGED, FEWEST_DRAWN = 32, 4
CURVE_POINTS, TIME_POINTS, MAP_POINTS = 40, 400, 24
MOST_CELLS = 10_000
CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Dependence:
    """The first input changes fastest along the points."""

    population: Population
    fields: tuple[int, ...]
    axes: tuple[Array, ...]  # each field's values
    draws: Array  # as (draws, points, classes)

    @property
    def points(self) -> Array:
        return _lattice(self.axes)

    @property
    def mean(self) -> Array:
        return np.asarray(self.draws.mean(axis=0))

    def interval(self, level: float) -> Array:
        tail = (1 - checks.level(level)) / 2
        return np.asarray(np.quantile(self.draws, [tail, 1 - tail], axis=0))


def partial_dependence(
    post: Fitted, columns: Sequence[Any], ranges: Ranges, count: int | None, rng: Generator
) -> Dependence:
    """Draws are averaged over a few rows, and then moved by what more rows do to the posterior mean's average."""
    fields = tuple(column_named(post.inputs, column) for column in columns)
    if len(fields) not in (1, 2) or len(set(fields)) < len(fields):
        raise OgiveError(f"an effect is of one input or of two different ones, got {list(columns)!r}")
    if count is not None and checks.count(count, "count") < 2:
        raise OgiveError(f"an effect needs at least 2 values of each input, got count={count}")
    population = Population(post, ranges, MOST_ROWS)
    axes = tuple(_axis(population, field, count, len(fields) == 2) for field in fields)
    if (cells := np.prod([len(axis) for axis in axes])) > MOST_CELLS:
        raise OgiveError(
            f"the effect has {cells:,} points, and the limit is {MOST_CELLS:,}; give a lower count, or "
            "fewer levels in ranges"
        )
    points, drawn = _lattice(axes), SurfaceDraws(post, rng)
    few, weights = _others(population, fields, max(drawn.most_points // len(points), FEWEST_DRAWN), rng)
    means, draws = (_averaged(one, weights) for one in drawn(_crossed(population, fields, points, few)))
    many = max(affordable(post, WORK) // len(points), FEWEST_AVERAGED, len(few))
    draws = draws + average_surface(population, fields, points, many, rng) - means
    return Dependence(population, fields, axes, np.clip(draws, *_ends(post)))


def average_surface(
    population: Population, fields: Sequence[int], points: Array, rows: int, rng: Generator
) -> Array:
    """At each point, over at most so many rows, as (points, classes)."""
    others, weights = _others(population, fields, min(rows, MOST_ROWS), rng)
    batches = np.array_split(points, min(1 + len(points) * others.size // CELLS_AT_ONCE, len(points)))
    values = (surface(population.post, _crossed(population, fields, some, others)) for some in batches)
    return np.vstack([_averaged(one, weights) for one in values])


def _axis(population: Population, column: int, count: int | None, is_pair: bool) -> Array:
    field, values = population.inputs.fields[column], np.unique(population.values(column))
    is_time = field.role == "time" or field.kind == "date" or len(population.inputs.fields) == 1
    usual = MAP_POINTS if is_pair else TIME_POINTS if is_time else CURVE_POINTS
    if field.kind == "category" or len(values) <= (2 if count or is_time else 12):
        return values
    return np.linspace(*population.ends(column), count or usual)


def _lattice(axes: Sequence[Array]) -> Array:
    return np.column_stack([one.ravel() for one in np.meshgrid(*axes)])


def _others(population: Population, fields: Sequence[int], count: int, rng: Generator) -> tuple[Array, Array]:
    """Rows that differ in the other inputs, and their weights. Where those have few values, it is all of them."""

    def distinct(rows: Array) -> tuple[Array, Array]:
        for field in fields:
            population.put(rows, field, np.zeros(len(rows)))
        found, counts = np.unique(rows, axis=0, return_counts=True)
        return found, counts / len(rows)

    every = distinct(population.sample(MOST_ROWS, rng))
    return every if len(every[0]) <= count else distinct(population.sample(count, rng))


def _crossed(population: Population, fields: Sequence[int], points: Array, others: Array) -> Array:
    rows = np.tile(others, (len(points), 1))
    for field, values in zip(fields, points.T, strict=True):
        population.put(rows, field, np.repeat(values, len(others)))
    return rows


def _averaged(values: Array, weights: Array) -> Array:
    return np.asarray(weights @ values.reshape(*values.shape[:-2], -1, len(weights), values.shape[-1]))


def _ends(post: Fitted) -> tuple[float, float]:
    """Of what the function can be."""
    scale, limits = post.spec.scale, post.spec.limits
    return (max(scale.low, limits.low), min(scale.high, limits.high)) if scale else (limits.low, limits.high)
