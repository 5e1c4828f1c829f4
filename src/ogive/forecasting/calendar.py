"""The times that would come next, if the rows kept to their calendar."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.frames import read_cells
from ogive.data.inputs import Field
from ogive.data.times import as_times, localised
from ogive.errors import OgiveError
from ogive.forecasting.horizon import Horizon
from ogive.kernels.durations import DAYS_IN, Duration
from ogive.selection.timeline import Timeline

RECENT_ROWS = 20_000
MOSTLY = 0.8
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
LAST_DAY = 2_932_000  # counted from 1970: late in the year 9997


@dataclass(frozen=True)
class Future:
    positions: Array  # as kernels see them
    calendar: str  # in words
    known: Any = None  # if there are known columns, a frame of the time and their values


def future_of(field: Field, past: Array, horizon: Horizon) -> Future:
    line, times = Timeline.along(field, past), np.unique(past)[-RECENT_ROWS:]
    steps = horizon.steps(field)
    if line.count < 2:
        raise OgiveError(f"column {field.name!r} has only one distinct value; a forecast needs at least two times")
    distance = 0.0 if steps else horizon.distance(field, line.start, times[-1])
    spacing = f"rows are {line.length(line.step):.4g} apart"
    if field.kind != "date":
        gaps = np.diff(times)
        usual = np.quantile(gaps, 0.5, method="lower")
        # Rounded numbers give the step better through their span; whole ones keep to whole steps.
        step = float(line.step if (times % 1).any() else usual)
        horizon.require_possible(count := steps or distance / step + 0.05, spacing)
        digits = 6 - math.floor(math.log10(step))
        return Future(
            np.round(times[-1] + step * np.arange(1, int(count) + 1), digits), f"every {line.length(step):.4g}"
        )
    horizon.require_possible(max(steps or distance / line.step, 1), spacing)
    if times[-1] + (distance or 1.5 * line.step * (steps or 0)) > LAST_DAY:
        raise OgiveError(f"the horizon {horizon} reaches past the calendar's last year; give a shorter one")
    seen = as_times(times, field.zone)
    months = _month_rule(seen.tz_localize(None))
    ahead, words = (months or _Ticks(seen)).after(seen[-1], steps, distance)
    if not steps:
        # A month after the 28th of February may be the 31st of March.
        ahead = ahead[ahead <= _later(seen[-1], horizon) + (4 * DAY if months else 0 * DAY)]
    horizon.require_possible(len(ahead), spacing)
    return Future(read_cells(ahead[:steps], field.name).values, words)


def _later(last: pd.Timestamp, horizon: Horizon) -> pd.Timestamp:
    """Whole days, months and years go by the wall clock."""
    months, days = horizon.amount * {"y": 12, "mo": 1}.get(horizon.unit, 0), horizon.amount * DAYS_IN[horizon.unit]
    if months and months.is_integer():
        return localised([last.tz_localize(None) + pd.DateOffset(months=int(months))], last.tz)[0]
    length = pd.Timedelta(np.timedelta64(round(days * 86_400e6), "us"))
    return localised([last.tz_localize(None) + length], last.tz)[0] if horizon.unit in ("d", "w") else last + length


def _commonest(values: Any) -> Any:
    distinct, counts = np.unique(np.asarray(values), return_counts=True)
    return distinct[np.argmax(counts)]


@dataclass(frozen=True)
class _Months:
    """Rows on certain days of every so many months. Day 31 stands for a month's last."""

    every: int
    days: tuple[int, ...]
    clock: np.timedelta64
    roll: Any = None  # "forward" or "backward" to a weekday

    def dates_in(self, months: Array) -> Array:
        first = months.astype("M8[D]")
        last = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
        dates = np.unique(np.minimum(first[:, None] + (np.array(self.days) - 1).astype("m8[D]"), last[:, None]))
        return np.busday_offset(dates, 0, self.roll) if self.roll else dates

    def after(self, last: pd.Timestamp, steps: int | None, distance: float) -> tuple[pd.DatetimeIndex, str]:
        count = (steps or int(distance / DAYS_IN["mo"] / self.every)) + 2
        start = 0 if len(self.days) > 1 else 1
        offsets = self.every * np.arange(start, count + 1)
        months = np.datetime64(last.tz_localize(None), "M") + offsets.astype("m8[M]")
        ahead = localised(self.dates_in(months).astype("M8[us]") + self.clock, last.tz)
        often = {1: "monthly", 3: "quarterly", 12: "yearly"}.get(self.every, f"every {self.every} months")
        days = " and ".join({1: "the first day", 31: "the last day"}.get(day, f"day {day}") for day in self.days)
        return ahead[ahead > last], f"{often}, on {days.replace(' day', ' weekday') if self.roll else days}"


def _month_rule(wall: pd.DatetimeIndex) -> _Months | None:
    dates = wall.to_numpy().astype("M8[D]")
    months, gap = np.unique(dates.astype("M8[M]")), np.median(np.diff(dates).astype(int))
    if gap < 9 or len(months) < 2:
        return None
    every, clock = int(_commonest(np.diff(months).astype(int))), _commonest(wall - wall.normalize())
    days = np.where(wall.is_month_end, 31, wall.day)
    distinct, counts = np.unique(days, return_counts=True)
    frequent = tuple(map(int, distinct[counts > len(months) / 2]))
    on_usual_day = _Months(every, (int(_commonest(wall.day)),), clock)
    rules = [
        _Months(every, (1,), clock),
        _Months(every, (31,), clock),
        on_usual_day,
        _Months(every, (1,), clock, "forward"),
        _Months(every, (31,), clock, "backward"),
        _Months(every, frequent or (1,), clock),
    ]
    shares = [np.isin(dates, rule.dates_in(months)).mean() for rule in rules]
    if max(shares) > MOSTLY:
        return rules[int(np.argmax(shares))]
    # The middle of each month, say, which wanders by a day.
    near = len(months) == len(dates) and np.ptp(wall.day.to_numpy()) <= 3 and gap % 7 != 0
    return on_usual_day if near else None


class _Ticks:
    """Rows at a fixed gap, on the weekdays and at the times of day that are in use."""

    def __init__(self, seen: pd.DatetimeIndex) -> None:
        self.wall = wall = seen.tz_localize(None)
        gaps = np.diff((seen.tz_convert(None) if seen.tz else seen).to_numpy())
        wall_gaps = np.diff(wall.to_numpy())
        usual = _commonest(gaps)
        self.is_regular = np.mean(gaps == usual) > 0.4
        step = pd.Timedelta(usual if self.is_regular else np.sort(gaps)[len(gaps) // 2])
        if not self.is_regular:
            step = step.round(
                next((unit for unit in ("D", "h", "min", "s") if step >= pd.Timedelta(1, unit)), "ms")
            )
        self.step = step
        # Slots of the day, so that an hour's shift of the clocks loses no rows.
        self.slot = max(step, pd.Timedelta(minutes=15))
        self.slots = _frequent((wall - wall.normalize()) // self.slot)
        is_daily = self.is_regular and step < DAY and not DAY % step and wall[-1] - wall[0] >= 2 * DAY
        self.has_hours = is_daily and len(self.slots) < DAY // self.slot
        # Steps that divide an hour meet the clock again after a change, and go through a repeated hour twice.
        may_slip = step > HOUR or (self.has_hours and bool(HOUR % step))
        self.by_wall_clock = may_slip and np.sum(wall_gaps == usual) >= np.sum(gaps == usual)

    def _in_use(self, ahead: pd.DatetimeIndex) -> tuple[Array, str]:
        wall, span = ahead.tz_localize(None), self.wall[-1] - self.wall[0]
        used, words = np.ones(len(ahead), bool), ""
        if not self.is_regular or DAY % self.step:
            return used, words
        if span >= 10 * DAY:
            weekdays = _frequent(self.wall.day_of_week)
            used &= np.isin(wall.day_of_week, weekdays)
            words = {7: "", 5: ", five days a week"}.get(len(weekdays), f", on {len(weekdays)} days of the week")
        if self.has_hours:
            used &= np.isin((wall - wall.normalize()) // self.slot, self.slots)
            words += ", for part of the day"
        return used, words

    def after(self, last: pd.Timestamp, steps: int | None, distance: float) -> tuple[pd.DatetimeIndex, str]:
        days = self.step / DAY
        ticks = np.arange(
            1, int((distance + 3) / days if days > 1e-3 else 1.02 * distance / days) + (steps or 0) + 2
        )
        while True:
            origin = last.tz_localize(None) if self.by_wall_clock else last
            ahead = origin + pd.TimedeltaIndex(ticks * self.step.as_unit("us").to_timedelta64())
            ahead = localised(ahead, last.tz).unique() if self.by_wall_clock else ahead
            used, words = self._in_use(ahead)
            if used.sum() >= (steps or 0) or len(ticks) > 8 * (steps or 0) + 7 / days:
                often = {HOUR: "hourly", DAY: "daily", 7 * DAY: "weekly"}.get(
                    self.step, f"every {Duration(days):.4g}"
                )
                return ahead[used], often + words
            ticks = np.arange(1, 2 * len(ticks) + 1)


def _frequent(values: Any) -> Array:
    """Without the odd stray row."""
    distinct, counts = np.unique(np.asarray(values), return_counts=True)
    return distinct[counts >= 0.2 * counts.max()]
