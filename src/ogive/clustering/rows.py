"""A long table or a wide array, as rows of time, value and series."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.frames import read_cells, split
from ogive.data.inputs import Field, require_moderate
from ogive.data.rows import read_numbers
from ogive.errors import OgiveError
from ogive.groups.given import Given

STEP = r"(h|hr|hour|t|time|d|day|w|week|m|month|q)?[ _]?-?\d[-\d:./ ]*(h|am|pm)?|jan(uary)?|mon(day)?"  # as a name


@dataclass(frozen=True, eq=False)
class SeriesRows:
    time: Field
    target: str
    times: Array  # dates and durations in days
    values: Array
    keys: list[pd.Series]  # together they name each row's series; none for a single series
    header: dict[str, float] | None = None  # of a wide table: the time of each of its columns

    def layout(self) -> "SeriesRows":
        """Without any rows: what later series have to match."""
        return replace(self, times=np.empty(0), values=np.empty(0), keys=[])

    def complete(self) -> "SeriesRows":
        """Without the rows that lack a time, a value or a series."""
        kept = ~np.any([np.isnan(self.times), np.isnan(self.values), *(key.isna() for key in self.keys)], axis=0)
        if not kept.any():
            names = [self.time.name, self.target, *(str(key.name) for key in self.keys)]
            raise OgiveError(f"no row has a value for each of {', '.join(map(repr, names))}; check those columns")
        keys = [key[kept].reset_index(drop=True) for key in self.keys]
        return replace(self, times=self.times[kept], values=self.values[kept], keys=keys)


def read_rows(x: Any, y: Any, by: Any, fitted: SeriesRows | None = None) -> SeriesRows:
    """Times are read as those of the rows that were `fitted`."""
    if y is None and isinstance(x, pd.Series):
        if x.index.nlevels > 1:
            raise OgiveError(
                f"the series has {x.index.nlevels} levels in its index; give series.reset_index() with the names "
                "of y and by, or series.unstack(), which has a row for each curve"
            )
        x, y = x.index.get_level_values(0).to_series(), x
    elif y is None and by is None:
        x, y = None, x.T if _runs_down(x) else x
    if y is None:
        raise OgiveError("y is missing; give the values, or with a frame as x the name of their column")
    if x is None or (by is None and not isinstance(y, str) and len(split(y, "y")[2]) > 1):
        return _wide(x, y, fitted)
    columns = split(x)[2]
    given = Given(x, np.zeros(len(columns[0]) if columns else 0) if by is None else by, y=y)
    keys = [] if by is None else [given.labels[name] for name in given.labels]
    _, names, columns = split(given.x)
    if len(columns) != 1:
        listed = f"{len(columns)}" + (f" ({', '.join(names[:8])})" if names else "")
        raise OgiveError(f"curves run along one input, such as time, but x has {listed}; give exactly one")
    time, times = read_times(names[0] if names else "x", columns[0], fitted.time if fitted else None)
    target, values = read_numbers(given.columns["y"], "y", len(times))
    return SeriesRows(time, target, times, values, keys)


def _runs_down(table: Any) -> bool:
    """Whether a frame has a column for each series: its index holds times, and its columns do not."""
    if (
        not isinstance(table, pd.DataFrame)
        or table.index.dtype.kind not in "mM"
        or table.columns.dtype.kind in "mM"
    ):
        return False
    if isinstance(table.columns, pd.RangeIndex):
        warnings.warn(
            "each row of the frame is taken as a series, though its index holds times; if each column is one, "
            "give frame.T, and otherwise give the columns' times as x",
            stacklevel=5,
        )
    return not any(re.fullmatch(STEP, str(name), re.IGNORECASE) for name in table.columns)


def read_times(name: str, column: Any, known: Field | None = None) -> tuple[Field, Array]:
    cells = read_cells(column, f"column {name!r}", known.kind if known else None)
    if cells.kind == "category":
        raise OgiveError(
            f"column {name!r} holds text, such as {cells.values[~cells.missing][0]!r}, but a curve runs along "
            "numbers or dates; convert it, or if it names the series give it as by"
        )
    field = known or Field(name, cells.kind, zone=cells.zone)
    times = field.encode(cells)
    require_moderate(times, f"column {name!r}")
    return field, times


def _wide(x: Any, y: Any, fitted: SeriesRows | None) -> SeriesRows:
    """A row for each series."""
    form, names, columns = split(y, "y")
    if form not in ("frame", "matrix") or len(columns) < 2:
        raise OgiveError("give x, y and by for a long table, or an array with a row for each series")
    labels, count = names or [str(j) for j in range(len(columns))], len(columns[0])
    if x is None and fitted and fitted.header and names and fitted.header.keys() >= set(names):
        time, times = fitted.time, np.array([fitted.header[name] for name in names])
    else:
        time, times = _times_of_columns(_header_times(y) if x is None else x, names, len(columns), fitted)
    values = []
    for label, column in zip(labels, columns, strict=True):
        named = pd.Series(np.asarray(column) if form == "matrix" else column, name=f"column {label!r}")
        values.append(read_numbers(named, "y", count)[1])
    index = y.index if isinstance(y, pd.DataFrame) else pd.RangeIndex(count)
    if index.has_duplicates:
        raise OgiveError(
            f"y has two rows called {index[index.duplicated()].tolist()[0]!r}; give each series its own name"
        )
    empty = np.isnan(values).all(axis=0)
    if empty.any():
        raise OgiveError(f"the series {index.tolist()[empty.argmax()]!r} has no values; leave its row out")
    index = index.rename("group") if index.names == [None] else index
    keys = [pd.Series(index.get_level_values(j).repeat(len(times))) for j in range(index.nlevels)]
    header = dict(zip(labels, times.tolist(), strict=True))
    return SeriesRows(time, "y", np.tile(times, count), np.transpose(values).ravel(), keys, header)


def _header_times(y: Any) -> pd.Series | None:
    """A frame's columns, if they are numbers or dates."""
    if not isinstance(y, pd.DataFrame):
        return None
    numbers = pd.to_numeric(pd.Series([str(name) for name in y.columns]), errors="coerce")
    strays = np.flatnonzero(~np.isfinite(numbers))
    if 0 < len(strays) < len(numbers) / 2:
        raise OgiveError(
            f"the columns are named by times, except {y.columns[strays[0]]!r}; correct that, or if the column "
            "names the series make it the index (in the command, add it to --by)"
        )
    times = y.columns.to_series() if len(strays) else numbers.rename(y.columns.name)
    return None if read_cells(times, "the header").kind == "category" else times


def _times_of_columns(
    x: Any, names: list[str] | None, count: int, fitted: SeriesRows | None
) -> tuple[Field, Array]:
    """Without x they are even steps, or those of the fitted table if the columns can only be the same."""
    if x is None and fitted:
        header = fitted.header or {}
        if len(header) != count or header.keys() & set(names or ()):
            advice = f", or the {len(header):,} columns that were clustered" if header else ""
            raise OgiveError(f"the times of these {count:,} columns are unknown; give them as x{advice}")
        return fitted.time, np.array(list(header.values()))
    _, called, given = split(np.arange(count) if x is None else x)
    if len(given) != 1 or len(given[0]) != count:
        raise OgiveError(
            f"x has {len(given[0]):,} times, but y has {count:,} columns; give a row of y for each series "
            "and a column for each time, which may take y.T"
        )
    return read_times(called[0] if called else "x", given[0], fitted.time if fitted else None)
