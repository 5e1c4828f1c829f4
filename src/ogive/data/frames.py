"""Takes apart whatever holds a user's columns: arrays, lists, dicts, and pandas or Polars frames and series."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.times import as_days, from_the_clock, read_dates
from ogive.errors import OgiveError, RowError
from ogive.zones import zone_named

Kind: TypeAlias = Literal["number", "date", "duration", "category"]
Form: TypeAlias = Literal["vector", "matrix", "series", "frame"]

_ISO_DATE = r"\s*\d{4}-\d\d(-\d\d.*)?\s*"


@dataclass(frozen=True)
class Cells:
    """One column. Numbers, and dates and durations in days, are floats; categories are objects."""

    values: Array
    kind: Kind = "number"
    zone: str | None = None  # of dates that have one; their values are then in UTC
    is_plain_text: bool = False  # text that was not declared to be categories
    clock: Array | None = None  # what the clock showed, in each row that has a zone; NaN in the others

    @property
    def missing(self) -> Array:
        return np.equal(self.values, None) if self.kind == "category" else np.isnan(self.values)  # type: ignore[call-overload]


def split(x: Any, what: str = "x") -> tuple[Form, list[str] | None, list[Any]]:
    """The form of x, its columns' names if it has any, and the columns."""
    if isinstance(x, Mapping):
        names, columns = list(x), [[one] if np.ndim(one) == 0 else one for one in x.values()]
        if len({len(column) for column in columns}) > 1:
            raise OgiveError(f"the columns of {what} differ in length; give each a value for every row")
    elif hasattr(x, "get_columns"):
        names, columns = x.columns, x.get_columns()
    elif hasattr(x, "columns") and hasattr(x, "iloc"):
        names, columns = list(x.columns), [x.iloc[:, position] for position in range(x.shape[1])]
    elif hasattr(x, "levels") and hasattr(x, "to_frame"):  # a MultiIndex
        return split(x.to_frame(index=False, allow_duplicates=True), what)
    elif hasattr(x, "to_numpy") and hasattr(x, "dtype"):
        name, x = getattr(x, "name", None), without_arrow(x)
        return ("series", [str(name)], [x]) if name not in (None, "") else ("vector", None, [x])
    elif hasattr(x, "to_pandas"):  # an Arrow table
        return split(from_arrow(x), what)
    elif isinstance(x, np.ndarray | np.void) and x.dtype.names:
        return split({name: x[name] for name in x.dtype.names}, what)
    elif hasattr(x, "_asdict"):
        return split(x._asdict(), what)
    elif isinstance(x, list) and x and all(isinstance(row, Mapping) or hasattr(row, "_asdict") for row in x):
        rows = [row if isinstance(row, Mapping) else row._asdict() for row in x]
        return split({name: [row.get(name) for row in rows] for name in dict.fromkeys(chain(*rows))}, what)
    else:
        array = _as_array(x, what)
        return ("vector", None, [array]) if array.ndim == 1 else ("matrix", None, list(array.T))
    labels = [str(name) for name in names]
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise OgiveError(f"{what} has two columns called {twice!r}; rename or drop one")
    return "frame", labels, [without_arrow(column) for column in columns]


def take_rows(given: Any, rows: Array) -> Any:
    """Some rows of a table or a column, in a form that `split` reads alike. One value for all rows stays."""
    if hasattr(given, "iloc"):
        return given.iloc[rows]
    if given is None or np.isscalar(given):
        return given
    form, names, columns = split(given)
    taken = [
        [one[row] for row in rows] if isinstance(one, list | tuple | range) else getattr(one, "iloc", one)[rows]
        for one in columns
    ]
    if form == "frame" and names:
        return dict(zip(names, taken, strict=True))
    return np.column_stack(taken) if form == "matrix" else taken[0]


def without_arrow(column: Any) -> Any:
    """A column that Arrow holds, in pandas' own type for it: few of pandas' methods work on every Arrow type."""
    if hasattr(column, "to_pandas") and hasattr(column, "type"):
        return from_arrow(column)
    if not hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        return column
    import pyarrow as pa

    series = from_arrow(pa.array(getattr(column, "array", column))).rename(getattr(column, "name", None))
    return series.set_axis(column.index) if hasattr(column, "iloc") else series


def from_arrow(data: Any) -> Any:
    """As pandas. Arrow's whole numbers stay whole beside a gap, since a float would round a long ID."""
    if not type(data).__module__.startswith("pyarrow"):
        return data.to_pandas()
    return data.to_pandas(integer_object_nulls=True, date_as_object=False)


def shared_index(x: Any, **columns: Any) -> Any:
    """The labels of x's rows, if it is pandas'. Rows are paired by position, so the labels must not disagree."""
    if not hasattr(x, "iloc"):
        return None
    for name, column in columns.items():
        reordered = hasattr(column, "iloc") and len(column) == len(x) and not column.index.equals(x.index)
        if reordered and column.index.nlevels == x.index.nlevels and column.index.isin(x.index).all():
            raise OgiveError(
                f"x and {name} have the same row labels in different orders; give {name}.loc[x.index] to pair the "
                f"rows by label, or {name}.to_numpy() to pair them by position"
            )
    return x.index


def row_labels(x: Any, count: int) -> Any:
    """For answers at `count` rows of x: their labels, if it is pandas' and not a single row on its side."""
    return x.index if hasattr(x, "iloc") and len(x) == count else None


def beside(inputs: Any, results: Any) -> Any:
    """Of two frames, the inputs and then the results, row by row. An input named like a result gives way."""
    import pandas as pd

    inputs = inputs.rename(columns={name: f"{name} (input)" for name in results if name in inputs})
    return pd.concat([inputs, results.set_axis(inputs.index)], axis=1)


def _as_array(x: Any, what: str) -> Array:
    if x is None or isinstance(x, Iterator | Set) or hasattr(x, "toarray") or hasattr(x, "collect"):
        raise OgiveError(
            f"{what} must be an array, a list or a data frame, got {type(x).__name__}; convert it first"
        )
    try:
        array = np.asarray(x)
    except ValueError:
        raise OgiveError(f"the rows of {what} differ in length; give each row a value for every column") from None
    if np.ma.is_masked(x):
        array = np.where(x.mask, np.array(None), array.astype(object))
    elif array.dtype.kind in "US" and not isinstance(x, np.ndarray):
        array = np.array(x, dtype=object)  # or numbers beside text would turn into text
    if array.ndim > 2:
        raise OgiveError(f"{what} has shape {array.shape}; give one row for each observation")
    return np.atleast_1d(array)


def declared_order(column: Any) -> tuple[Any, ...]:
    """The levels of an ordered categorical, an Arrow dictionary that is ordered, or a Polars Enum. Else nothing."""
    dtype = getattr(without_arrow(column), "dtype", None)
    is_enum = hasattr(column, "to_arrow") and str(dtype).startswith("Enum")
    return tuple(getattr(dtype, "categories", ())) if is_enum or getattr(dtype, "ordered", False) else ()


def read_cells(column: Any, label: str, expected: Kind | None = None) -> Cells:
    """Sorts out a column's kind. With `expected`, text is read as that kind where it can be."""
    if hasattr(column, "to_arrow"):
        expected = expected or ("category" if str(column.dtype).startswith(("Categ", "Enum")) else None)
        column = column.to_list() if expected == "category" else _from_polars(column)
    column = without_arrow(column)
    dtype = getattr(column, "dtype", None)
    if expected != "category" and isinstance(dtype, np.dtype):
        values = np.asarray(column)
        if dtype.kind in "biuf":
            return Cells(values.astype(float, copy=False))
        if dtype.kind in "Mm":
            return Cells(as_days(values), "date" if dtype.kind == "M" else "duration")
    return _read_with_pandas(column, label, expected)


def _from_polars(column: Any) -> Any:
    if (zone := getattr(column.dtype, "time_zone", None)) is None:
        return column.to_numpy()
    import pandas as pd

    return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(zone_named(zone))


def _read_with_pandas(column: Any, label: str, expected: Kind | None) -> Cells:
    import pandas as pd

    series = pd.Series(column, dtype=object if isinstance(column, list) else None).reset_index(drop=True)
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    if expected == "category" or (declared and expected is None):
        return Cells(_labels(series), "category")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    series = series.astype(object) if declared else series
    present = series.dropna()
    content = pd.api.types.infer_dtype(present)
    if present.empty:
        return Cells(np.full(len(series), np.nan), expected or "number")
    if content in ("floating", "integer", "mixed-integer-float", "decimal", "boolean"):
        return Cells(series.to_numpy(dtype=float, na_value=np.nan))
    if content.startswith("timedelta"):
        return Cells(as_days(pd.to_timedelta(series).to_numpy()), "duration")
    is_iso = content in ("string", "mixed") and present.astype(str).str.fullmatch(_ISO_DATE).all()
    if content.startswith("date") or is_iso:
        days, zone, clock = read_dates(series, label)
        return Cells(days, "date", zone, clock=clock)
    if content in ("complex", "period", "interval") or isinstance(present.iloc[0], list | dict | np.ndarray):
        raise OgiveError(
            f"{label} holds {type(present.iloc[0]).__name__} values; give real numbers, dates or labels"
        )
    as_numbers = pd.to_numeric(series, errors="coerce")
    words = present[as_numbers[present.index].isna()]
    amounts = as_numbers.dropna()
    has_fractions = (amounts % 1 > 0).any()  # whole numbers as text may be codes, such as postcodes
    if words.empty and (expected == "number" or has_fractions):
        return Cells(as_numbers.to_numpy(dtype=float, na_value=np.nan))
    are_strays = amounts.nunique() > 10 or (has_fractions and len(words) == 1)
    if expected == "number" or (are_strays and 0 < words.nunique() < amounts.nunique()):
        remedy = "correct or clear it" + (", or give the column as pandas categories" if expected is None else "")
        raise RowError(
            f"{label} should hold numbers, but row ", words.index[0], f" has {words.iloc[0]!r}; {remedy}"
        )
    return Cells(_labels(series), "category", is_plain_text=True)


def _labels(series: Any) -> Array:
    import pandas as pd

    if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
        series = series.map(label_of, na_action="ignore")  # or True and 1 would be named after whichever came first
    codes, distinct = series.factorize()
    return np.array([*(label_of(value) for value in distinct), None], dtype=object)[codes]


def label_of(value: Any) -> str:
    """A category as text. Whole numbers read alike whether they came as 1 or, beside a gap, as 1.0.

    So do a spreadsheet's TRUE and Python's True.
    """
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    text = str(value)
    return text.capitalize() if text.lower() in ("true", "false") else text


def rezoned(cells: Cells, zone: str | None) -> Array:
    """Dates for a model that was fitted in `zone`. Where only one side has a zone, the wall clock is kept."""
    clock = np.full(len(cells.values), np.nan) if cells.clock is None else cells.clock
    days, bare = cells.values.copy(), np.isnan(clock)
    if zone is None:
        return np.where(bare, days, clock)
    if bare.any():
        days[bare] = from_the_clock(days[bare], zone)
    return days
