"""Takes apart whatever holds a user's columns: arrays, lists, dicts, and pandas or Polars frames and series."""

import datetime
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError

Kind: TypeAlias = Literal["number", "date", "duration", "category"]
Form: TypeAlias = Literal["vector", "matrix", "series", "frame"]

_ISO_DATE = r"\s*\d{4}-\d\d(-\d\d.*)?\s*"
_OFFSET = r".*\d:\d\d(:[\d.]+)?\s*(Z|[+-]\d\d(:?\d\d)?)\s*"


@dataclass(frozen=True)
class Cells:
    """One column. Numbers, and dates and durations in days, are floats; categories are objects."""

    values: Array
    kind: Kind = "number"
    zone: str | None = None  # of dates that have one; their values are then in UTC
    is_plain_text: bool = False  # text that was not declared to be categories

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
    elif hasattr(x, "to_numpy") and hasattr(x, "dtype"):
        name = getattr(x, "name", None)
        return ("series", [str(name)], [x]) if name not in (None, "") else ("vector", None, [x])
    elif hasattr(x, "to_pandas"):  # an Arrow table
        return split(x.to_pandas(), what)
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
    return "frame", labels, columns


def shared_index(x: Any, **columns: Any) -> Any:
    """The labels of x's rows, if it is pandas'. Rows are paired by position, so the labels must not disagree."""
    if not hasattr(x, "iloc"):
        return None
    for name, column in columns.items():
        reordered = hasattr(column, "iloc") and len(column) == len(x) and not column.index.equals(x.index)
        if reordered and column.index.isin(x.index).all():
            raise OgiveError(
                f"x and {name} have the same row labels in different orders; give {name}.loc[x.index] to pair the "
                f"rows by label, or {name}.to_numpy() to pair them by position"
            )
    return x.index


def row_labels(x: Any, count: int) -> Any:
    """For answers at `count` rows of x: their labels, if it is pandas' and not a single row on its side."""
    return x.index if hasattr(x, "iloc") and len(x) == count else None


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


def read_cells(column: Any, label: str, expected: Kind | None = None) -> Cells:
    """Sorts out a column's kind. With `expected`, text is read as that kind where it can be."""
    zone = None
    if hasattr(column, "to_arrow"):  # Polars, which hands over zoned times in UTC
        zone, declared = getattr(column.dtype, "time_zone", None), str(column.dtype).startswith(("Categ", "Enum"))
        column, expected = column.to_numpy(), expected or ("category" if declared else None)
    dtype = getattr(column, "dtype", None)
    if expected != "category" and isinstance(dtype, np.dtype):
        values = np.asarray(column)
        if dtype.kind in "biuf":
            return Cells(values.astype(float, copy=False))
        if dtype.kind in "Mm":
            return Cells(_days(values), "date" if dtype.kind == "M" else "duration", zone)
    return _read_with_pandas(column, label, expected)


def _days(times: Array) -> Array:
    if np.datetime_data(times.dtype)[0] in ("Y", "M", "generic"):
        times = times.astype(f"{times.dtype.kind}8[s]")
    # Whole days apart from the rest, so that one instant gives one float whatever its unit.
    whole = times.astype(f"{times.dtype.kind}8[D]")
    return np.where(np.isnat(times), np.nan, whole.astype(float) + (times - whole) / np.timedelta64(1, "D"))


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
        return Cells(_days(pd.to_timedelta(series).to_numpy()), "duration")
    if content.startswith("date") or (content == "string" and present.str.fullmatch(_ISO_DATE).all()):
        return _dates(series, present, label)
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
        remedy = "correct or clear it" + ", or give the column as pandas categories" * (expected is None)
        raise RowError(
            f"{label} should hold numbers, but row ", words.index[0], f" has {words.iloc[0]!r}; {remedy}"
        )
    return Cells(_labels(series), "category", is_plain_text=True)


def _dates(series: Any, present: Any, label: str) -> Cells:
    import pandas as pd

    first = present.iloc[0]
    if isinstance(first, str):
        zone = "UTC" if present.str.fullmatch(_OFFSET).any() else None
        series = series.str.strip()
    else:
        info = getattr(first, "tzinfo", None)
        zone = (
            None if info is None else str(info if not isinstance(info, datetime.timezone) else first.strftime("%z"))
        )
        zone = "UTC" if zone and zone.startswith(("tz", "+0000")) else zone
    times = pd.to_datetime(series, utc=True, errors="coerce", format="ISO8601" if isinstance(first, str) else None)
    for row in present.index[times[present.index].isna()]:
        raise RowError(f"{label} holds dates, but row ", row, f" has {series[row]!r}; correct it or leave it empty")
    return Cells(_days(times.dt.tz_localize(None).to_numpy()), "date", zone)


def _labels(series: Any) -> Array:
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


def as_times(days: Array, zone: str | None = None) -> Any:
    """Days since 1970 as a pandas index of dates."""
    import pandas as pd

    times = pd.DatetimeIndex((np.round(days * 86_400_000) * 1000).astype("datetime64[us]"))
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


def rezoned(cells: Cells, zone: str | None) -> Array:
    """Dates for a model that was fitted in `zone`. Where only one side has a zone, the wall clock is kept."""
    if (cells.zone is None) == (zone is None):
        return cells.values
    times = as_times(cells.values, cells.zone)
    if zone is not None:
        times = times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        times = times.tz_convert("UTC")
    return _days(times.tz_localize(None).to_numpy())
