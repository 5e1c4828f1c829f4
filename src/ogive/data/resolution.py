"""The values that a column can take, as far as its rows tell: whole numbers, two decimals, months."""

import math

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.data.times import as_days, as_times, from_the_clock
from ogive.zones import on_the_clock

FEWEST_ROWS = 8  # fewer may all be round by chance
MOST_ROWS = 1000
DIGITS = 4  # of a column's range; no value is finer than that
SECONDS = 86_400


def nearest_possible(field: Field, seen: Array, values: Array) -> Array:
    """Encoded values, each moved to the nearest one that is as round as those `seen`, which may have gaps."""
    seen = seen[~np.isnan(seen)]
    if field.kind == "category":
        levels = np.unique(seen)
        return levels[np.abs(values[:, None] - levels).argmin(axis=1)]
    extent, seen = float(np.ptp(seen)) if len(seen) else 0.0, seen[:MOST_ROWS]
    if field.kind == "date":
        days = _nearest_dates(on_the_clock(seen, field.zone), on_the_clock(values, field.zone))
        return days if field.zone is None else from_the_clock(days, field.zone)
    finest = DIGITS - 1 - math.floor(math.log10(extent or 1.0))
    coarser = range(finest if len(seen) >= FEWEST_ROWS else 0)
    decimals = next((count for count in coarser if np.allclose(seen, seen.round(count), 1e-12, 0)), finest)
    return values.round(decimals)


def _nearest_dates(seen: Array, days: Array) -> Array:
    """On the rows' own day of every so many months, or else at their common step."""
    seconds = np.unique(np.round(seen * SECONDS).astype(np.int64))
    if len(seconds) < 3:
        return np.round(days * 1440) / 1440
    for shift in 0, 1:  # the last day of a month is the day before a first
        months = _months(seconds / SECONDS + shift)
        into = seconds + (shift - np.round(as_days(months)).astype(np.int64)) * SECONDS
        if not np.ptp(into):
            offset, every = into[0] / SECONDS - shift, int(np.gcd.reduce(np.diff(months).astype(int)))
            steps = np.round((days - offset - as_days(months[:1])) / (every * 365.2425 / 12)).astype(int)
            return as_days(months[0] + (every * steps).astype("m8[M]")) + offset
    step = int(np.gcd.reduce(np.diff(seconds)))
    if step == 1 and np.ptp(seconds) < SECONDS:  # the rows may be finer than seconds
        return days
    return (seconds[0] + step * np.round((days * SECONDS - seconds[0]) / step)) / SECONDS


def _months(days: Array) -> Array:
    return as_times(days).to_numpy().astype("M8[M]")
