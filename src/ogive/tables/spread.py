"""Finding a date that is spread over columns."""

import re
from collections.abc import Callable
from itertools import takewhile

import pyarrow as pa

from ogive.tables.cells import key, matches
from ogive.tables.columns import is_clock_name
from ogive.tables.months import month_numbers
from ogive.tables.schema import Kind

# Each part of a date: its usual names, and what its cells look like.
_PARTS = {
    "year": ("year|yr|yyyy|yy|jahr|année|annee|año|ano|anno|jaar|år", r"[12]\d{3}"),
    "month": ("month|mon|mo|mm|mnth|monat|mois|mes|mese|mês|maand|månad|måned", r"0?[1-9]|1[0-2]"),
    "day": ("day|dd|dy|da|dayofmonth|tag|jour|día|dia|giorno", r"0?[1-9]|[12]\d|3[01]"),
    "hour": ("hour|hr|hh|stunde|heure|hora", r"[01]?\d|2[0-4]"),
    "minute": ("minute|mn|mi", r"[0-5]?\d"),
    "second": ("second|sec|ss", r"[0-5]?\d(?:\.\d+)?"),
    "doy": ("doy|dayofyear|yday|julianday", r"0*[1-9]\d?|[1-3]\d\d"),
}


def find_spread(
    names: list[str], some_cells: Callable[[str], pa.Array], kind: Callable[[str], Kind], has_header: bool
) -> dict[str, dict[str, str]]:
    """The date's name, and the column of each of its parts. Empty if there is no such date."""
    found = {
        part: name
        for part, (usual, _) in _PARTS.items()
        for name in names
        if re.fullmatch(usual, key(name)) and _holds(some_cells(name), part)
    }
    clocks = [name for name in names if is_clock_name(name) and kind(name) == "clock"]
    if not has_header and len(names) > 2:
        first, second, third = (some_cells(name) for name in names[:3])
        if _holds(first, "year") and _holds(second, "month") and len(second.unique()) == 12:
            found = {"year": names[0], "month": names[1]}
            if _holds(third, "day") and len(third.unique()) >= 28:
                found["day"] = names[2]
        clocks = [names[1]] if kind(names[1]) == "clock" else []
    if not (found or clocks):
        return {}
    if len(clocks) == 1:
        time = {"clock": clocks[0]}
    else:
        time = {part: found[part] for part in takewhile(found.__contains__, ("hour", "minute", "second"))}
    if days := [name for name in names if kind(name) == "date"]:
        has_time = matches(some_cells(days[0]), r".*(?:[1-9]\d?:\d\d|:\d?[1-9]).*").any()
        return {days[0]: {"date": days[0], **time}} if len(days) == 1 and time and not has_time else {}
    for parts in (("year", "month", "day"), ("year", "doy"), ("year", "month")):
        if set(parts) <= set(found):
            name = "date" if "date" not in map(key, names) else "+".join(found[part] for part in parts)
            return {name: {part: found[part] for part in parts} | (time if parts[-1] != "month" else {})}
    return {}


def _holds(cells: pa.Array, part: str) -> bool:
    cells = month_numbers(cells) if part == "month" else cells
    return len(cells) > 0 and matches(cells, rf"(?:{_PARTS[part][1]})(?:\.0+)?").mean() > 0.9
