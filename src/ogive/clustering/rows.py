"""A long table or a wide array, as rows of time, value and series."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.groups.given import Given
from ogive.model.data import read_numbers
from ogive.model.frames import read_cells, split
from ogive.model.inputs import Field, require_moderate


@dataclass(frozen=True, eq=False)
class Rows:
    time: Field
    target: str
    times: Array  # dates and durations in days
    values: Array
    keys: list[pd.Series]  # together they name each row's series; none for a single series
    wide: bool = False

    def complete(self) -> "Rows":
        """Without the rows that lack a time, a value or a series."""
        kept = ~np.any([np.isnan(self.times), np.isnan(self.values), *(key.isna() for key in self.keys)], axis=0)
        if not kept.any():
            names = [self.time.name, self.target, *(str(key.name) for key in self.keys)]
            raise OgiveError(f"no row has a value for each of {', '.join(map(repr, names))}; check those columns")
        keys = [key[kept].reset_index(drop=True) for key in self.keys]
        return replace(self, times=self.times[kept], values=self.values[kept], keys=keys)


def read_rows(x: Any, y: Any, by: Any, known: Field | None = None) -> Rows:
    """`known` is the time column of an earlier fit, which this one must match."""
    if y is None and isinstance(x, pd.Series):
        x, y = x.index.to_series(), x
    elif y is None and by is None:
        x, y = None, x
    if y is None:
        raise OgiveError("y is missing; give the values, or with a frame as x the name of their column")
    if x is None or (by is None and not isinstance(y, str) and len(split(y, "y")[2]) > 1):
        return _wide(x, y, known)
    columns = split(x)[2]
    given = Given(x, np.zeros(len(columns[0]) if columns else 0) if by is None else by, y=y)
    keys = [] if by is None else [given.labels[name] for name in given.labels]
    _, names, columns = split(given.x)
    if len(columns) != 1:
        listed = f"{len(columns)}" + (f" ({', '.join(names[:8])})" if names else "")
        raise OgiveError(f"curves run along one input, such as time, but x has {listed}; give exactly one")
    time, times = read_times(names[0] if names else "x", columns[0], known)
    target, values = read_numbers(given.columns["y"], "y", len(times))
    return Rows(time, target, times, values, keys)


def read_times(name: str, column: Any, known: Field | None = None) -> tuple[Field, Array]:
    cells = read_cells(column, f"column {name!r}", known.kind if known else None)
    if cells.kind == "category":
        raise OgiveError(
            f"column {name!r} holds text, such as {cells.values[~cells.missing][0]!r}, but a curve runs along "
            "numbers or dates; convert it, or if it names the series give it as by"
        )
    field = known or Field(name, cells.kind, zone=cells.zone)
    require_moderate(times := field.encode(cells), f"column {name!r}")
    return field, times


def _wide(x: Any, y: Any, known: Field | None) -> Rows:
    """A row for each series. Without x, a frame's columns are the times if they are numbers or dates."""
    form, names, columns = split(y, "y")
    if form not in ("frame", "matrix") or len(columns) < 2:
        raise OgiveError("give x, y and by for a long table, or an array with a row for each series")
    if x is None and isinstance(y, pd.DataFrame):
        numbers = pd.to_numeric(pd.Series(names), errors="coerce")
        strays = np.flatnonzero(~np.isfinite(numbers))
        if 0 < len(strays) < len(numbers) / 2:
            raise OgiveError(
                f"the columns are named by times, except {y.columns[strays[0]]!r}; correct that, or if the column "
                "names the series make it the index (in the command, add it to --by)"
            )
        x = y.columns.to_series() if len(strays) else numbers.rename(y.columns.name)
        x = None if read_cells(x, "the header").kind == "category" else x
    _, called, given = split(np.arange(len(columns)) if x is None else x)
    if len(given) != 1 or len(given[0]) != len(columns):
        raise OgiveError(
            f"x has {len(given[0]):,} times, but y has {len(columns):,} columns; give a row of y for each series "
            "and a column for each time, which may take y.T"
        )
    time, times = read_times(called[0] if called else "x", given[0], known)
    labels = names or [str(j) for j in range(len(columns))]
    count = len(columns[0])
    values = [
        read_numbers(
            pd.Series(np.asarray(column) if form == "matrix" else column, name=f"column {label!r}"), "y", count
        )[1]
        for label, column in zip(labels, columns, strict=True)
    ]
    index = y.index if isinstance(y, pd.DataFrame) else pd.RangeIndex(count)
    if index.has_duplicates:
        raise OgiveError(
            f"y has two rows called {index[index.duplicated()].tolist()[0]!r}; give each series its own name"
        )
    for row in np.flatnonzero(np.isnan(values).all(axis=0)):
        raise OgiveError(f"the series {index.tolist()[row]!r} has no values; leave its row out")
    index = index.rename("group") if index.names == [None] else index
    keys = [pd.Series(index.get_level_values(j).repeat(len(times))) for j in range(index.nlevels)]
    return Rows(time, "y", np.tile(times, count), np.transpose(values).ravel(), keys, wide=True)
