"""Dates and times. pandas parses them; this settles what a single cell leaves open."""

import re
import warnings
from collections.abc import Mapping
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.tables.cells import CellError, mask, matches, rewritten, sample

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
# These are dates only under a name that says so.
COMPACT = r"(?:1[6-9]|2[01])\d\d(?:0[1-9]|1[0-2])(?:(?:[0-2]\d|3[01])(?:[0-2]\d(?:[0-5]\d){1,2})?)?"

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?(?:\d\d)?)?)?"
_HOURS_FROM_UTC = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
_ZONED = r".*(?::\d\d|T\d+)[\d.]*(?: ?[ap]m)? ?(?:Z|[-+]\d\d(?::?\d\d)?)"


def day_comes_first(cells: pa.Array, otherwise: bool | None) -> bool | None:
    """What the whole column says about 01/02/2024. None when no cell depends on it."""
    if not matches(sample(cells), f"(?:{_EITHER_ORDER}).*").any():
        return otherwise
    parts = pc.extract_regex(cells, r"^(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.]").flatten()
    first, second = (part.cast(pa.int8()).fill_null(0).to_numpy() for part in parts)
    if otherwise is None and _reads_year_first(cells):
        raise CellError(
            mask(cells.is_valid()),
            "seems to have the year first; write years with four digits, or else pass --day-first",
        )
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() >= (second > 12).sum())
    if otherwise is None and (first != second).any():
        raise CellError(first != second, "could have the day or the month first; pass --day-first or --month-first")
    return otherwise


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


def parse(cells: pa.Array, day_first: bool | None, near_year: int | None = None) -> pd.Series:
    """Times, in UTC if they carry offsets. A two-digit year is taken within 50 years of `near_year`."""
    written = cells.is_valid().to_numpy(zero_copy_only=False)
    few = sample(cells.drop_null())
    if matches(few, _ISO).all():
        form = "ISO8601"
    else:
        cells = _spelled_out(cells, bool(day_first), near_year or pd.Timestamp.now().year - 40)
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
        raise CellError(failed, f"is not a date{order}; correct it, or name it with --missing")
    return times if zoned else times.dt.tz_localize(None)


def _spelled_out(cells: pa.Array, day_first: bool, near_year: int) -> pa.Array:
    """The cells with the year in full and first, so that the parser has nothing left to guess."""
    cells = pc.if_else(matches(cells, f"{DATE}|{COMPACT}"), cells, None)
    short = (
        rf"(?i)^(\d\d?[-/.] ?\d\d?[-/.] ?|(?:\d\d?[- /]?)?{_MONTH}[- /]?|{_MONTH} \d\d?, )(\d\d)($|,? \d\d?[:.])"
    )
    if mask(pc.match_substring_regex(cells, short)).any():
        start = near_year - 50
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
        if mask(pc.match_substring_regex(sample(cells), pattern)).any():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    if matches(sample(cells), r"\d{4}[- ]?Q\d").any():
        cells = rewritten(cells, lambda cell: re.sub(r"[- ]?[Qq](\d)$", lambda m: f"-{3 * int(m[1]) - 2:02}", cell))
    if matches(sample(cells), r"\d{4}-?W\d\d").any():
        mondays = pc.replace_substring_regex(cells, r"-?[Ww](\d\d)$", r" \1 1").to_pandas()
        cells = (
            pa.array(pd.to_datetime(mondays, format="%G %V %u", errors="coerce")).cast(pa.date32()).cast("string")
        )
    if matches(sample(cells), r".*(?:[a-z]T|UTC)(?:[-+][\d:]+)?").any():
        cells = rewritten(cells, _with_offset)
    return cells


def _with_offset(cell: str) -> str:
    if not (zone := re.search(r" ?([A-Z]{3,4})(?:([-+]\d\d?):?(\d\d)?)?$", cell)) or zone[1] not in _HOURS_FROM_UTC:
        return cell
    return f"{cell[: zone.start()]} {int(zone[2] or _HOURS_FROM_UTC[zone[1]]):+03d}{zone[3] or '00'}"


def _form(cells: pa.Array) -> str:
    """One format for all the cells where they share one, which parses thirty times faster than "mixed"."""
    if matches(cells, r"\d{4}-\d\d?-\d\d?(?: \d\d?:\d\d(?::\d\d)?)?").all():
        return "ISO8601"
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(cells, r"\d+", "0"), "[A-Za-z]", "a")
    if len(shapes.unique()) > 1 or len(cells) < 1000:
        return "mixed"
    with warnings.catch_warnings(action="ignore"):  # "May" would pass for a month's name in full
        return guess_datetime_format(cells[0].as_py().replace("May", "Mar")) or "mixed"


def hours(cells: pa.Array) -> Array:
    """Times of day, or durations, as hours."""
    if (failed := mask(cells.is_valid()) & ~matches(cells, CLOCK)).any():
        raise CellError(failed, "is not a time of day; correct it, or name it with --missing")
    pattern = r"^(?P<h>\d+)[:.](?P<m>\d+)[:.]?(?P<s>[\d.]*)"
    parts = pc.extract_regex(pc.replace_substring(cells, ",", "."), pattern).flatten()
    hour, minute, second = (
        pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False) for part in parts
    )
    hour = np.where(matches(cells, ".*m"), hour % 12 + 12 * matches(cells, ".*pm"), hour)
    return hour + minute / 60 + second / 3600


def durations(cells: pa.Array) -> pd.Series:
    """As pandas writes them, or with a unit. It would take a bare number for nanoseconds."""
    spans = pd.to_timedelta(cells.to_pandas(), errors="coerce")
    if (failed := mask(cells.is_valid()) & (spans.isna().to_numpy() | ~matches(cells, ".*[:a-z].*"))).any():
        raise CellError(failed, "is not a duration; write it as 01:30:00, 90min or 2 days")
    return spans


def on_days(days: pd.Series, clocks: pa.Array) -> pd.Series:
    """Times from days and from times of day that carry a zone."""
    return parse(pc.binary_join_element_wise(pa.array(days).cast(pa.date32()).cast(pa.string()), clocks, " "), None)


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


def in_utc(times: pd.Series, timezone: str) -> pd.Series:
    """Local times in UTC. The hour that repeats in autumn is told apart by the order of the rows."""
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise OgiveError(f"unknown time zone {timezone!r}; give --timezone a name such as Europe/Paris") from None
    way = -1 if times.iloc[0] > times.iloc[-1] else 1
    try:
        local = times[::way].dt.tz_localize(zone, ambiguous="infer")[::way]
    except ValueError:
        unclear = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna() & times.notna()
        fault = f"is skipped or repeated by daylight saving in {timezone}; give the times offsets such as +01:00"
        raise CellError(unclear.to_numpy(), fault) from None
    return local.dt.tz_convert("UTC")
