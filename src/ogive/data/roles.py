"""Which columns hold a time or a place. A name only hints: the values must bear it out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ogive.arrays import Array

Role: TypeAlias = Literal["time", "place", "group", "category", "number", "ignored"]

MOSTLY = 0.8
MOST_LEVELS = 7  # a factor in a designed experiment also has even steps, but few
_TIME_ITSELF = "t|time|timestamp|datetime|date|datum|year|yr|[a-z]?jd"
_TIME_UNITS = "quarter|month|week|day|doy|hour|minute|second|step|period|epoch|cycle|age|lag"
_COORDINATES = (("lon|long|lng|longitude", "lat|latitude"), ("easting", "northing"), ("x", "y"))


class Candidate(NamedTuple):
    """A column, with its kind: "number", "date", "duration" or "category". NaN marks a gap."""

    name: str
    kind: str
    values: Any


def name_words(name: str) -> list[str]:
    """In lower case: `saleDate_2` gives sale, date and 2."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def has_word(name: str, pattern: str) -> bool:
    """Whether a whole word of the name matches, or its plural: `holiday` has no `day`."""
    return any(re.fullmatch(f"(?:{pattern})s?", word) for word in name_words(name))


def is_time(column: Candidate) -> bool:
    """Dates, or numbers that are named as a time and laid out as one."""
    if column.kind == "date":
        return True
    return has_word(column.name, f"{_TIME_ITSELF}|{_TIME_UNITS}") and _runs_like_time(column)


def time_among(columns: Sequence[Candidate]) -> str | None:
    """The column along which the rows form a series, unless there is none or it is in doubt."""
    found = [column for column in columns if column.kind == "date"]
    if not found:
        found = [column for column in columns if is_time(column)]
        # Of a year, a month and a decimal year, only the last tells the rows apart.
        found = [column for column in found if _is_distinct(column)] or found
    if not found:
        found = [column for column in columns if _is_called_time(column.name) and _is_measured(column)]
    if not found and len(columns) == 1:
        found = [column for column in columns if _runs_like_time(column)]
    return found[0].name if len(found) == 1 else None


def place_among(columns: Iterable[Candidate]) -> tuple[str, str] | None:
    """The two coordinates of a map, east first. One without the other is no place."""
    measured = [column.name for column in columns if column.kind == "number" and _is_measured(column)]
    return next(coordinates_named(measured), None)


def coordinates_named(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for patterns in _COORDINATES:
        east, north = ([name for name in names if _is_coordinate(name, one)] for one in patterns)
        if len(east) == len(north) == 1 and east != north:
            yield east[0], north[0]


def is_a_coordinate(name: str) -> bool:
    return any(_is_coordinate(name, pattern) for pair in _COORDINATES for pattern in pair)


def are_named_in_degrees(east: str, north: str) -> bool:
    return all(map(_is_coordinate, (east, north), _COORDINATES[0]))


def locating(columns: Sequence[Candidate]) -> set[str]:
    """The columns that say when or where a row is, which no typical value can stand in for.

    An `age` or a `year_built` describes the row instead, and so may a `time` in uneven steps. The order of the
    rows plays no part.
    """
    named = (one for one in columns if one.kind != "date" and _is_called_time(one.name) and _is_measured(one))
    regular = {one.name for one in named if _is_regular(*np.unique(_known(one), return_counts=True))}
    return regular | {one.name for one in columns if one.kind == "date"} | set(place_among(columns) or ())


def perhaps_locating(columns: Sequence[Candidate]) -> set[str]:
    """Also uneven times, which only their name tells. For choices that lose no row if it misleads."""
    return locating(columns) | {one.name for one in columns if _is_called_time(one.name) and _is_measured(one)}


def _is_called_time(name: str) -> bool:
    """With nothing else in the name but a unit in brackets."""
    return bool(re.fullmatch(rf"(?:{_TIME_ITSELF}) ?([(\[].*)?", name.strip().casefold()))


def _is_coordinate(name: str, pattern: str) -> bool:
    return name_words(name) == [pattern] if len(pattern) == 1 else has_word(name, pattern)


def _known(column: Candidate) -> Array:
    values = np.asarray(column.values)
    values = values[~np.isnan(values)]
    return values.astype(float)


def _is_measured(column: Candidate) -> bool:
    """Neither labels nor a yes or no."""
    return column.kind != "category" and not np.isin(_known(column), (0, 1)).all()


def _is_distinct(column: Candidate) -> bool:
    values = _known(column)
    return len(np.unique(values)) == len(values)


def _runs_like_time(column: Candidate) -> bool:
    """In order, perhaps starting again for each series; or, in any order, even steps of equal frequency."""
    if not _is_measured(column):
        return False
    values = _known(column)
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return False
    moves = np.diff(values)
    in_order = max(np.sum(moves > 0), np.sum(moves < 0)) >= MOSTLY * np.count_nonzero(moves)
    return bool(in_order or _is_regular(distinct, counts))


def _is_regular(distinct: Array, counts: Array) -> bool:
    """Even steps of about equal frequency."""
    gaps = np.diff(distinct)
    if len(distinct) <= MOST_LEVELS:
        return False
    is_even = np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.11) >= MOSTLY  # months differ by a tenth
    return bool(is_even and np.mean(np.abs(counts / np.median(counts) - 1) < 0.35) >= MOSTLY)


def leading_time(columns: Sequence[Candidate]) -> str | None:
    """The one column along which a model has its trend and seasons. The order of the rows plays no part."""

    def claim(column: Candidate) -> tuple[int, int]:
        distinct, counts = np.unique(_known(column), return_counts=True)
        if column.kind == "category" or len(distinct) <= (1 if column.kind == "date" else MOST_LEVELS):
            return 0, 0
        is_hinted = column.kind == "duration" or has_word(column.name, f"{_TIME_ITSELF}|{_TIME_UNITS}")
        is_regular = _is_regular(distinct, counts) and (is_hinted or counts.max() == 1)
        return 3 if column.kind == "date" else 2 if _is_called_time(column.name) else int(is_regular), len(distinct)

    claims = sorted(((claim(column), column.name) for column in columns), reverse=True)
    if not claims or not claims[0][0][0]:
        return None
    is_tied = len(claims) > 1 and claims[0][0] == claims[1][0] and claims[0][0][0] == 1  # as in a designed grid
    return None if is_tied else claims[0][1]
