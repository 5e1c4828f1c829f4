"""The holidays and the events that a user names."""

from collections import defaultdict
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with
from ogive.data.frames import label_of, read_cells, split
from ogive.data.roles import has_word
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.kernels.calendar import MINUTES_A_DAY, local_minutes
from ogive.kernels.occasions import ANY, Events, Occasions, as_country

UNNAMED = "event"
MOST_DAYS = 10_000  # of all the events; they are written into the kernel
_SHAPE = "give a column of dates, then if you like one of last days and one called name"
_NAME_WORDS = "name|event|holiday|label|title"


def occasions_for(data: Data, holidays: Any, events: Any) -> Occasions:
    if holidays is None and events is None:
        return Occasions()
    dates = [data.inputs.fields[j] for j in columns_with(data, "time") if data.inputs.fields[j].kind == "date"]
    if not dates:
        what = "events" if holidays is None else "holidays"
        raise OgiveError(f"{what} fall on dates, but the rows have no time that holds dates; convert it to dates")
    country = None if holidays is None else as_country(holidays)
    return Occasions(country, () if events is None else read_events(events, dates[0].zone))


def read_events(given: Any, zone: str | None) -> Events:
    """From a table or a list of dates."""
    if isinstance(given, str):
        raise OgiveError(f"events is the text {given!r}, but must be a table; {_SHAPE}")
    _, names, columns = split(given, "events")
    names = names or [f"column {j + 1}" for j in range(len(columns))]
    read = [_days(column, name, zone) for name, column in zip(names, columns, strict=True)]
    if not columns or not len(columns[0]):
        return ()
    dates = [one for one in read if one is not None]
    others = {name: column for name, column, one in zip(names, columns, read, strict=True) if one is None}
    labels = [column for name, column in others.items() if len(others) == 1 or has_word(name, _NAME_WORDS)]
    if not 1 <= len(dates) <= 2 or len(labels) != min(len(others), 1):
        raise OgiveError(
            f"events has {len(dates)} columns of dates and {len(others)} others ({', '.join(names)}); {_SHAPE}"
        )
    if np.nansum(dates[0] - dates[-1]) > 0 and len(dates[0]) > 1 and not (dates[0] < dates[-1]).any():
        dates.reverse()
    starts, ends = dates[0], np.where(np.isnan(dates[-1]), dates[0], dates[-1])
    if not (ends >= starts).all():
        row = int(np.argmin(ends >= starts))
        fault = "has no date" if np.isnan(starts[row]) else "ends before it starts"
        raise OgiveError(f"event number {row + 1} {fault}; correct it or leave it out")
    if (total := np.sum(ends - starts + 1)) > MOST_DAYS:
        raise OgiveError(f"the events cover {total:,.0f} days, and the limit is {MOST_DAYS:,}; use known columns")
    called = read_cells(labels[0], "the events' names", "category").values if labels else [None] * len(starts)
    found: dict[str, set[int]] = defaultdict(set)
    for name, start, end in zip(called, starts, ends, strict=True):
        found[UNNAMED if name in (None, ANY) else label_of(name)].update(range(int(start), int(end) + 1))
    return tuple((name, tuple(sorted(days))) for name, days in sorted(found.items()))


def _days(column: Any, name: Any, zone: str | None) -> Array | None:
    """By the series' own clock. None unless the column holds dates."""
    cells = read_cells(column, f"column {name!r} of the events", "date")
    if cells.kind != "date" or cells.missing.all():
        return None
    times = cells.values if cells.clock is None or zone else cells.clock
    return np.where(cells.missing, np.nan, local_minutes(times, cells.zone and zone) // MINUTES_A_DAY)
