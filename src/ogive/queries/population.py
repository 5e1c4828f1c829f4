"""The inputs over which a function is averaged: the data's rows, with any columns spread over given ranges."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.data.inputs import Field, Inputs
from ogive.errors import OgiveError, alternatives
from ogive.inference.fitted import Fitted
from ogive.queries.grids import encoded_range
from ogive.queries.surface import surface
from ogive.solvers.base import shuffled_rows

Ranges: TypeAlias = Mapping[Any, Any] | None
Quantiles: TypeAlias = Callable[[Array], Array]

# The generating vector of a rank-1 lattice, chosen component by component to suit 16 to 2**BITS points.
LATTICE, BITS = np.array([1, 663, 1907, 1579]), 12


class Population:
    """Maps points of a unit cube to encoded rows: one coordinate picks a row, and one more each ranged value.

    At most `size` of the data's rows are used. They are sorted by the fitted value, so that points which are evenly
    spread pick rows which are too.
    """

    def __init__(self, post: Fitted, ranges: Ranges, size: int) -> None:
        post.spec.require_one_output("shares or average effects")
        if not isinstance(ranges, Mapping | None):
            raise OgiveError(f'ranges must be a dict such as {{"speed": (10, 50)}}, got {ranges!r}')
        self.post, self.inputs = post, post.inputs
        given = {column_named(post.inputs, name): one for name, one in (ranges or {}).items()}
        self.ranged = {j: _quantiles(post.inputs.fields[j], self.seen(j), given[j]) for j in sorted(given)}
        rows = post.data.x[shuffled_rows(post.data.x)[:size]]
        self.pool = rows[np.argsort(surface(post, rows)[:, 0], kind="stable")]

    @property
    def width(self) -> int:
        return 1 + len(self.ranged)

    def rows(self, unit: Array) -> Array:
        rows = _picked(self.pool, unit[:, 0])
        for (column, quantiles), own in zip(self.ranged.items(), unit[:, 1:].T, strict=True):
            self.put(rows, column, quantiles(own))
        return rows

    def sample(self, count: int, rng: Generator) -> Array:
        """So many evenly spread rows, or all of them if there are no more."""
        if self.ranged:
            return self.rows(even_points(power_of_two(count), self.width, rng))
        count = min(count, len(self.pool))
        return self.rows((np.arange(count)[:, None] + 0.5) / count)

    def cells(self, fields: Sequence[int], unit: Array) -> tuple[list[int], Array]:
        """The columns of those fields and of their flags, and their values at quantiles of the first field."""
        columns = [*fields, *(flag for field in fields for flag in self._flags(field))]
        if fields[0] in self.ranged:
            return columns, np.column_stack([self.ranged[fields[0]](unit), np.zeros((len(unit), len(columns) - 1))])
        own = self.pool[:, columns]
        return columns, _picked(own[np.argsort(own[:, 0], kind="stable")], unit)

    def put(self, rows: Array, field: int, values: Array) -> None:
        """Writes values that are known, and so clears any flag of blanks."""
        rows[:, field], rows[:, self._flags(field)] = values, 0

    def seen(self, field: int) -> Array:
        """Its values in the rows where it was not blank."""
        values = self.post.data.marked[:, field]
        return np.asarray(values[~np.isnan(values)]) if not np.isnan(values).all() else self.post.data.x[:, field]

    def values(self, field: int) -> Array:
        """Those, or if it has a range, values that are evenly spread over that."""
        return self.ranged[field]((np.arange(1000) + 0.5) / 1000) if field in self.ranged else self.seen(field)

    def ends(self, field: int) -> tuple[float, float]:
        """Of those values. A distribution without ends loses a thousandth of its mass."""
        values = self.values(field)
        limits = self.ranged[field](np.array([0.0, 1.0])) if field in self.ranged else np.full(2, np.nan)
        low, high = np.where(np.isfinite(limits), limits, [values.min(), values.max()])
        return float(low), float(high)

    def _flags(self, field: int) -> list[int]:
        return [len(self.inputs.fields) + k for k, own in enumerate(self.inputs.flag_fields) if field in own]


def column_named(inputs: Inputs, name: Any) -> int:
    """The columns of an array may be given by position."""
    if isinstance(name, int | np.integer) and str(name) not in inputs.names:
        given = [j for j in range(len(inputs.fields) + len(inputs.ignored)) if j not in dict(inputs.ignored)]
        if name in given:
            return given.index(int(name))
    if str(name) not in inputs.names:
        raise OgiveError(f"{name!r} is no input of the model; {alternatives(name, inputs.names)}")
    return inputs.names.index(str(name))


def power_of_two(most: float) -> int:
    return int(2 ** np.floor(np.log2(max(most, 1))))


def even_points(count: int, width: int, rng: Generator) -> Array:
    """In a unit cube. Each aligned run whose length is a power of two is evenly spread by itself.

    A shifted, folded lattice is as good as Sobol' points in few dimensions, and spares 0.3 s of imports.
    """
    if width <= len(LATTICE) and count <= 2**BITS:
        bits = np.arange(BITS)
        reversed_index = (np.arange(count)[:, None] >> bits & 1) @ 0.5 ** (bits + 1)
        return 2 * np.abs((rng.random(width) + np.outer(reversed_index, LATTICE[:width])) % 1 - 0.5)
    from scipy.stats import qmc

    return qmc.Sobol(width, rng=rng).random(count) + 2.0**-31  # off 0, where a quantile can be infinite


def _picked(rows: Array, unit: Array) -> Array:
    return np.asarray(rows[(unit * len(rows)).astype(int)])


def _quantiles(field: Field, seen: Array, given: Any) -> Quantiles:
    if hasattr(given, "ppf"):
        if field.kind != "number" or not np.isfinite(given.ppf(0.5)):
            raise OgiveError(f"the distribution does not suit {field.name!r}; give its two ends, or its levels")
        return lambda unit: np.asarray(given.ppf(unit), float)
    values = np.unique(seen) if given is None else encoded_range(field, given, "the range of")
    if field.kind == "category":
        return partial(_picked, values)
    return lambda unit: values.min() + np.ptp(values) * unit
