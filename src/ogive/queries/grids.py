"""Evenly spaced inputs, for a curve or a map."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells
from ogive.data.inputs import Field
from ogive.data.rows import Data
from ogive.errors import OgiveError, alternatives
from ogive.gaussian import inputs
from ogive.inference.fitted import Fitted

if TYPE_CHECKING:
    import pandas as pd


MOST_POINTS = 10_000_000
EMPTIEST = 30  # cells of a lattice for each point on it; beyond that the points are scattered


def typical_row(post: Fitted) -> Array:
    return typical_of(post.data)


def typical_of(data: Data) -> Array:
    """The median of each input, and the commonest level of each category."""
    row = np.median(data.x, axis=0)
    for column, field in enumerate(data.inputs.fields):
        if field.kind == "category":
            row[column] = np.bincount(data.x[:, column].astype(int)).argmax()
    return row


def rows_along(through: Array, column: int, positions: Array) -> Array:
    """Encoded rows that differ from the row `through` in one column."""
    rows = np.tile(through, (len(positions), 1))
    rows[:, column] = positions
    return rows


def rows_across(through: Array, columns: list[int], across: Array, up: Array) -> Array:
    """The same in two columns, in the order of a heatmap's cells."""
    rows = rows_along(through, columns[0], np.tile(across, len(up)))
    rows[:, columns[1]] = np.repeat(up, len(across))
    return rows


def grid_of(post: Fitted, count: int, ranges: Mapping[str, Any]) -> "pd.DataFrame":
    """The first input changes fastest."""
    import pandas as pd

    fields, names = post.inputs.fields, post.inputs.names
    for name in ranges:
        if name not in names:
            raise OgiveError(f"the grid names {name!r}, which is no input; {alternatives(name, names)}")
    if inputs.count(count, "the grid's count") < 2:
        raise OgiveError(f"a grid needs at least 2 points along each input, got {count}")
    if len(fields) > 2 and not ranges:
        raise OgiveError(f"with {len(fields)} inputs, name those that the grid varies; {alternatives('', names)}")
    typical, ends = typical_row(post), []
    for column, field in enumerate(fields):
        if field.name in ranges and ranges[field.name] is not None:
            ends.append(encoded_range(field, ranges[field.name], "the grid's"))
        elif field.name in ranges or len(fields) <= 2:
            seen = post.data.x[:, column]
            ends.append(np.unique(seen if field.kind == "category" else [seen.min(), seen.max()]))
        else:
            ends.append(typical[column : column + 1])
    sizes = [
        len(own) if field.kind == "category" or len(own) == 1 else count
        for field, own in zip(fields, ends, strict=True)
    ]
    if math.prod(sizes) > MOST_POINTS:
        raise OgiveError(f"the grid has {math.prod(sizes):,} points, and the limit is {MOST_POINTS:,}; use fewer")
    axes = [
        own if len(own) == size else np.linspace(own[0], own[1], size)
        for own, size in zip(ends, sizes, strict=True)
    ]
    columns = [np.tile(axis.repeat(math.prod(sizes[:j])), math.prod(sizes[j + 1 :])) for j, axis in enumerate(axes)]
    return pd.DataFrame({field.name: field.decode(own) for field, own in zip(fields, columns, strict=True)})


def encoded_range(field: Field, given: Any, whose: str) -> Array:
    """One value, two ends, or some levels."""
    listed = list(given) if isinstance(given, tuple | list) or np.ndim(given) == 1 else [given]
    values = field.encode(read_cells(listed, f"{whose} {field.name!r}", field.kind))
    if field.kind == "category" and (values >= len(field.levels)).any():
        unknown = listed[int(np.argmax(values))]
        raise OgiveError(f"{field.name!r} has no level {unknown!r}; {alternatives(unknown, field.levels)}")
    if not (len(values) and np.isfinite(values).all()) or (field.kind != "category" and len(values) > 2):
        raise OgiveError(f"{whose} {field.name!r} is {given!r}; give one value, or the two ends of a range")
    return values


def lattice_of(values: Array, most: int) -> tuple[Array, Array] | None:
    """Evenly spaced positions and each value's place among them, or None if the values are not so spaced."""
    gaps = np.diff(np.unique(values))
    if not len(gaps) or np.ptp(values) > most * gaps.min():
        return None
    low, extent = values.min(), np.ptp(values)
    count = int(np.rint(gaps / gaps.min()).sum())
    steps = (values - low) / extent * count
    if np.abs(steps - np.rint(steps)).max() >= 0.1:
        return None
    return np.linspace(low, low + extent, count + 1), np.rint(steps).astype(int)
