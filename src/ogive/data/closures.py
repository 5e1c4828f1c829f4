"""When a series is closed: hours, days and values of a known column at which it has only ever been zero."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with
from ogive.data.rows import Data
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.calendar import MINUTES_A_DAY, Days, Schedule, Week, Window, local_minutes, minutes_of_week
from ogive.kernels.columns import is_named
from ogive.kernels.finite import Indicators, label_in
from ogive.kernels.occasions import ANY, YEAR, Occasions, years_of

CHANCE = 1e-3  # that zeros which fall at random pass for a closure
RARE = 0.25  # where zeros are commoner they may come in spells, as dry days do
MANY_TIMES = 20  # which is more than a spell can explain
MOST_LEVELS = 12
FEWEST_OPEN = 10
MOST_STRAY, NEAR_ZERO, STRETCH = 0.1, 0.1, 15  # shares of the rows and of the level; rows that give that level


@dataclass(frozen=True, eq=False)
class Suspect:
    kernel: Kernel  # which is 1 where it is closed
    rows: Array
    times: int  # how often it has come round
    among: int  # how many like it were looked at
    beside: float = 0.0  # the share of zeros just before and after it


def closures_in(data: Data, occasions: Occasions) -> Kernel | None:
    """A kernel that is positive wherever the target is to be taken as zero."""
    times = columns_with(data, "time")
    if not times or data.classes or data.y.min() != 0 or columns_with(data, "place", "group"):
        return None
    is_open, found = np.ones(len(data), bool), []
    for find in (_values, _hours, _days):
        suspects = list(find(data, times[0], occasions, is_open))
        is_large = np.any([one.rows & (one.rows.sum() >= MANY_TIMES) for one in suspects], axis=0)
        for one in suspects:
            rest, count = data.y[is_open & ~one.rows & ~is_large], np.sum(one.rows & is_open)
            share = max((np.sum(rest == 0) + 1) / (len(rest) + 2), one.beside)
            is_sure = share < RARE or one.times >= MANY_TIMES
            if is_sure and one.among * share**count < CHANCE and np.count_nonzero(rest) >= FEWEST_OPEN:
                found.append(one.kernel)
                is_open &= ~one.rows
    return add_up(found) if found else None


def stray_zeros(data: Data) -> Array:
    """A few zeros in a series that otherwise keeps well above zero: it was closed then, or not recorded."""
    from scipy.ndimage import median_filter

    times, zeros = columns_with(data, "time"), data.y == 0
    if not times or data.y.min() != 0 or not 0 < zeros.mean() < MOST_STRAY or len(np.unique(data.y)) < 3:
        return np.zeros(len(data), bool)
    order = np.argsort(data.x[:, times[0]], kind="stable")
    y = data.y[order]
    level = median_filter(y[y > 0], STRETCH, mode="mirror")
    at_zeros = level[np.cumsum(y > 0)[y == 0].clip(1) - 1]
    are_fine = np.median(at_zeros) * NEAR_ZERO > 3 * np.diff(np.unique(y)).min()  # or nothing could be near zero
    is_high = np.median(at_zeros) > np.median(level) / 2
    return zeros & (are_fine and is_high and np.sum(y[y > 0] < NEAR_ZERO * level) < zeros.sum() / 2)


def is_closed(closures: Kernel | None, x: Array) -> Array:
    return np.zeros(len(x), bool) if closures is None else closures.diagonal(x) > 0


def open_rows(closures: Kernel | None, data: Data) -> Data:
    """Closed rows say nothing of the others, so they are left out."""
    is_open = ~is_closed(closures, data.marked)
    if is_open.all():
        return data
    kept = data.used.copy()
    kept[data.used] = is_open
    return replace(data.take(is_open), kept=kept, index=data.index)


def still_closed(closures: Kernel | None, data: Data) -> Kernel | None:
    """Without those that some row contradicts."""
    terms = (
        [] if closures is None else [one for one in closures.terms if not data.y[is_closed(one, data.marked)].any()]
    )
    return add_up(terms) if terms else None


def _named(data: Data, column: int) -> str | int:
    return data.inputs.columns[column].label if is_named(data.inputs.columns) else column


def _values(data: Data, time: int, occasions: Occasions, is_open: Array) -> Iterator[Suspect]:
    for j in set(range(len(data.inputs.fields))) - {time}:
        column, values = data.inputs.columns[j], data.marked[:, j]
        levels = np.unique(values[~np.isnan(values)])
        if len(levels) <= (MOST_LEVELS if column.levels else 2):
            for level in levels:
                if not data.y[values == level].any():
                    kernel = Indicators(1.0, of=[label_in(column, level)], columns=_named(data, j))
                    yield Suspect(kernel, values == level, np.sum(values == level), len(levels))


def _hours(data: Data, time: int, occasions: Occasions, is_open: Array) -> Iterator[Suspect]:
    """Of every day, and then of single days of the week."""
    field = data.inputs.fields[time]
    minutes = local_minutes(data.x[:, time], field.zone)
    step = np.median(np.diff(np.unique(minutes))) if np.ptp(minutes) else math.inf
    if field.kind != "date" or step > MINUTES_A_DAY:
        return
    for length in (MINUTES_A_DAY, 7 * MINUTES_A_DAY):
        slots, turns = minutes_of_week(minutes) % length, (minutes - minutes_of_week(minutes) % length) // length
        for first, last, rows, beside in _zero_runs(slots, data.y):
            if (times := len(np.unique(turns[rows]))) >= 3:
                ends = np.array([first, min(last + step, length)])
                if step == MINUTES_A_DAY:  # such a row stands for its whole day
                    ends = (np.array([first, last + step]) // step * step).clip(max=length)
                hours = [((start + ends) / 60).tolist() for start in range(0, 7 * MINUTES_A_DAY, length)]
                kernel = Week(1.0, hours=hours, zone=field.zone, columns=_named(data, time))
                yield Suspect(kernel, rows, times, round(length / step), beside)


def _days(data: Data, time: int, occasions: Occasions, is_open: Array) -> Iterator[Suspect]:
    """Holidays, events, and dates of the year."""
    field = data.inputs.fields[time]
    if field.kind != "date":
        return
    days = local_minutes(data.x[:, time], field.zone) // MINUTES_A_DAY
    years, where = years_of(days), dict[str, Any](zone=field.zone, columns=_named(data, time))
    for source in occasions.apart():
        names = sorted(source.within(years.min(), years.max()), key=lambda name: name != ANY)
        if names:
            for name, rows in zip(names, Schedule(source, list(map(Window, names)))(days).T, strict=True):
                if (times := len(np.unique(days[rows & is_open]))) >= 2 and not data.y[rows].any():
                    yield Suspect(Days.of(source, 1.0, [Window(name)], **where), rows, times, len(names))
    is_early = days.astype("M8[D]").astype("M8[M]").astype(int) % 12 < 2  # see `recurring.REACH`
    turns = years + ~is_early
    offsets = days - (turns - 1970).astype("M8[Y]").astype("M8[D]").astype(int)
    for first, last, rows, beside in _zero_runs(offsets, data.y):
        if (times := len(np.unique(turns[rows & is_open]))) >= 2:
            kernel = Days(1.0, windows=[Window(YEAR, int(first), int(last))], **where)
            yield Suspect(kernel, rows, times, len(np.unique(offsets)), 0.0 if beside < 0.6 else beside)


def _zero_runs(slots: Array, y: Array) -> Iterator[tuple[int, int, Array, float]]:
    """Neighbouring slots with nothing but zeros: the first, the last, their rows, and the share of zeros beside."""
    distinct, places = np.unique(slots, return_inverse=True)
    shares = np.bincount(places, y == 0) / np.bincount(places)
    if len(distinct) > len(y) / 1.5:
        return
    edges = np.flatnonzero(np.diff(np.r_[0, shares == 1, 0]))
    for start, end in edges.reshape(-1, 2):
        beside = [one for one in (shares[start - 1], shares[end % len(shares)]) if one < 1]
        yield distinct[start], distinct[end - 1], (places >= start) & (places < end), min(beside, default=0.0)
