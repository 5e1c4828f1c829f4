"""Dates and times. pandas parses them; this settles what a single cell leaves open."""

import re
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from ogive.arrays import Array
from ogive.tables.cells import CellError, key, mask, matches, rewritten, sample
from ogive.tables.schema import ColumnSchema
from ogive.tables.zones import shared_offset, with_offsets, zone_named

_NAMES = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"  # noqa: E501
_MONTH = rf"(?:{_NAMES})\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_EITHER_ORDER = rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\. ?\d\d?\. ?{_YEAR}"
_NAMED = rf"(?:[a-z]+,? )?(?:(?:{_DAY}[- /]?)?{_MONTH},?[- /]?|{_MONTH}[- /]{_DAY},?[- /]){_YEAR}"
_PART_OF_YEAR = r"[-/](?:0?[1-9]|1[0-2])|[- ]?Q[1-4]|M\d\d|-?W\d\d"
_YEAR_LAST = r"(?:(?:0?[1-9]|1[0-2])/|Q[1-4][- /]?)\d{4}"
_YEAR_FIRST = rf"\d{{4}}(?:[-/.]\d\d?[-/.]\d\d?|[-/ ]{_MONTH}(?:[-/ ]\d\d?)?|{_PART_OF_YEAR})"
CLOCK = r"(?:\d\d?:\d\d|\d+:\d\d:\d\d(?:[.,]\d+)?|\d\d?\.\d\d\.\d\d)(?: ?[ap]m)?"
_ZONE = r"(?: ?[a-z]{1,4})?(?: ?[-+]\d\d:?\d\d|[-+]\d\d?)?"
_TIME = rf"(?:(?:T|,? +)(?:{CLOCK}|\d\d? ?[ap]m|\d\d(?:\.\d\d)?){_ZONE})?"
CLOCK_AND_ZONE = CLOCK + _ZONE
DATE = rf"(?:{_YEAR_FIRST}|{_EITHER_ORDER}|{_NAMED}|{_YEAR_LAST}){_TIME}|\d{{8}}T\d{{4}}.*"
COMPACT = r"(?:1[6-9]|2[01])\d\d(?:0[1-9]|1[0-2])(?:(?:[0-2]\d|3[01])(?:[0-2]\d(?:[0-5]\d){1,2})?)?"

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?(?:\d\d)?)?)?"
_ZONED = r".*(?::\d\d|T\d+)[\d.]*(?: ?[ap]m)? ?(?:Z|[-+]\d\d(?::?\d\d)?)"


def are_compact(few: pa.Array, name: str) -> bool:
    """Whether these are dates such as 202312 or 20231231. Four different amounts hardly ever all look so."""
    if not len(few) or not matches(few, COMPACT).all():
        return False
    if re.search("date|datum|yyyymm|period|^month$|^day$", key(name)):
        return True
    return len(few.unique()) >= 4 and not re.search("week|wk|quarter|qtr|id$|code|number|no$", key(name))


def century_around(first: int, last: int) -> int:
    """The first of the hundred years for two digits to stand for, given the years that were fitted."""
    return (first + last) // 2 - 49 if last - first < 100 else _usual_century()


def _usual_century() -> int:
    return pd.Timestamp.now().year - 90


def day_comes_first(cells: pa.Array) -> bool | None:
    """What the whole column says about 01/02/2024. None when no cell depends on it."""
    if not matches(cells, f"(?:{_EITHER_ORDER}).*").any():
        return None
    parts = pc.extract_regex(cells, r"^(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.]").flatten()
    first, second = (part.cast(pa.int8()).fill_null(0).to_numpy() for part in parts)
    if _reads_year_first(cells):
        raise CellError(
            mask(cells.is_valid()),
            "seems to have the year first; write years with four digits, or else pass --day-first",
        )
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() >= (second > 12).sum())
    if (first != second).any():
        raise CellError(first != second, "could have the day or the month first; pass --day-first or --month-first")
    return None


def _reads_year_first(cells: pa.Array) -> bool:
    """Whether dates such as 24/01/31 are in order with the year first, but not with the day or the month first."""
    few = sample(cells.drop_null())
    if len(few) < 10 or not matches(few, r"\d\d[-/.](?:0[1-9]|1[0-2])[-/.](?:0[1-9]|[12]\d|3[01])\b.*").all():
        return False
    parts = np.array([[int(cell[at : at + 2]) for at in (0, 3, 6)] for cell in few.to_pylist()])
    steps = np.diff(parts @ np.array([[10_000, 1, 100], [100, 100, 1], [1, 10_000, 10_000]]), axis=0)
    year_first, *others = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    only_last_moves = not np.ptp(parts[:, :2], axis=0).any() and np.ptp(parts[:, 2]) > 0  # days, or else years
    return bool(year_first and (only_last_moves or not any(others)))


def parse(cells: pa.Array, schema: ColumnSchema) -> pd.Series:
    """Times, in the offset that they carry, or in UTC if they carry several."""
    day_first = schema.day_first
    written = cells.is_valid().to_numpy(zero_copy_only=False)
    few = sample(cells.drop_null())
    if matches(few, _ISO).all():
        form = "ISO8601"
    else:
        cells = _spelled_out(cells, bool(day_first), schema.century or _usual_century())
        cells = with_offsets(cells, schema.offsets)
        # Older versions of pandas would drop a zone that they do not know.
        cells = pc.if_else(matches(cells, r".*:\d\d[\d.,]*(?: ?[ap]m)? ?(?:[a-z]{3,4}|[a-z]t)"), None, cells)
        form = _form(cells.drop_null())
    zoned = matches(sample(cells.drop_null()), _ZONED).any()
    if zoned and (bare := mask(cells.is_valid()) & ~matches(cells, _ZONED)).any():
        raise CellError(bare, "has no time zone, unlike other rows; give every time an offset such as +01:00")
    end_of_day = mask(pc.match_substring(cells, " 24:00"))  # meters and weather stations count hours from 1
    if end_of_day.any():
        cells = pc.replace_substring(cells, " 24:00", " 00:00")
    times = pd.to_datetime(cells.to_pandas(), format=form, utc=True, errors="coerce", cache=False)
    times = times + end_of_day.astype("timedelta64[D]")
    if (failed := written & times.isna().to_numpy()).any():
        order = {True: " with the day first", False: " with the month first", None: ""}[day_first]
        other = {True: "pass --month-first, ", False: "pass --day-first, ", None: ""}[day_first]
        raise CellError(failed, f"is not a date{order}; correct it, {other}or name it with --missing")
    return times.dt.tz_convert(zone_named(shared_offset(cells))) if zoned else times.dt.tz_localize(None)


def _spelled_out(cells: pa.Array, day_first: bool, start: int) -> pa.Array:
    """The cells with the year in full and first, so that the parser has nothing left to guess."""
    cells = pc.if_else(matches(cells, f"{DATE}|{COMPACT}"), cells, None)
    short = (
        rf"(?i)^(\d\d?[-/.] ?\d\d?[-/.] ?|(?:\d\d?[- /]?)?{_MONTH}[- /]?|{_MONTH} \d\d?, )(\d\d)($|,? \d\d?[:.])"
    )
    if mask(pc.match_substring_regex(cells, short)).any():
        cells = rewritten(
            cells, lambda cell: re.sub(short, lambda m: f"{m[1]}{start + (int(m[2]) - start) % 100}{m[3]}", cell)
        )
    for pattern, replacement in (
        (r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})", r"\3-\2-\1" if day_first else r"\3-\1-\2"),
        (r"^([Qq]\d)[- /]?(\d{4})$", r"\2\1"),
        (r"^(\d{4})M?(\d\d)$", r"\1-\2"),
        (r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5"),
        (r" (\d\d)\.(\d\d)$", r" \1:\2"),
        (r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
    ):
        if mask(pc.match_substring_regex(cells, pattern)).any():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    if matches(sample(cells), r"\d{4}[- ]?Q\d").any():
        cells = rewritten(cells, lambda cell: re.sub(r"[- ]?[Qq](\d)$", lambda m: f"-{3 * int(m[1]) - 2:02}", cell))
    if matches(sample(cells), r"\d{4}-?W\d\d").any():
        mondays = pc.replace_substring_regex(cells, r"-?[Ww](\d\d)$", r" \1 1").to_pandas()
        cells = (
            pa.array(pd.to_datetime(mondays, format="%G %V %u", errors="coerce")).cast(pa.date32()).cast("string")
        )
    return cells


def _form(cells: pa.Array) -> str:
    """One format for all the cells where they share one, which parses thirty times faster than "mixed"."""
    if matches(cells, r"\d{4}-\d\d?-\d\d?(?: \d\d?:\d\d(?::\d\d)?)?").all():
        return "ISO8601"
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(cells, r"\d+", "0"), "[A-Za-z]", "a")
    if len(shapes.unique()) > 1 or len(cells) < 1000:
        return "mixed"
    with warnings.catch_warnings(action="ignore"):  # "May" would pass for a month's name in full
        return guess_datetime_format(cells[0].as_py().replace("May", "Mar")) or "mixed"


def on_days(days: pd.Series, clocks: pa.Array, schema: ColumnSchema) -> pd.Series:
    """Times from days and from times of day that carry a zone."""
    written = pa.array(days.dt.strftime("%Y-%m-%d"), pa.string())
    return parse(pc.binary_join_element_wise(written, clocks, " "), schema)


def assemble(parts: Mapping[str, Array], days: pd.Series | None) -> pd.Series:
    """Times from days, or else a year with a month or a day of the year, and any finer parts."""
    if days is None:
        frame = pd.DataFrame({"year": parts["year"], "month": parts.get("month", 1), "day": parts.get("day", 1)})
        days = pd.to_datetime(frame, errors="coerce")
        if (failed := (days.isna() & frame.notna().all(axis=1)).to_numpy()).any():
            raise CellError(failed, "and the cells beside it make no date; correct them")
    seconds = 86400.0 * (parts.get("doy", np.ones(len(days))) - 1)
    seconds += 3600 * parts.get("hour", 0) + 60 * parts.get("minute", 0) + parts.get("second", 0)
    return days + np.round(seconds * 1e6).astype("timedelta64[us]")
