"""Kernels of the calendar. Their features follow from the time on the local clock, so they hold at any date."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.kernels.columns import InputColumn
from ogive.kernels.finite import Finite, as_flag, as_label, code_in, listed
from ogive.kernels.occasions import (
    ANY,
    LANDMARKS,
    MONTH,
    Events,
    Occasions,
    as_country,
    first_day,
    runs_of,
    years_of,
)
from ogive.kernels.parameters import as_number, whole_number
from ogive.zones import as_zone, on_the_clock

MOST_OFFSET, MOST_EVENTS = 366, 10_000
LAST_DAY = 3e6  # either side of 1970; nothing happens beyond
MINUTES_A_DAY = 1440


class Window(NamedTuple):
    """From so many days after each occasion of this name to so many. Negative ones count back from its start."""

    name: str
    first: int = 0
    last: int = 0

    def spans(self, days: Array) -> tuple[Array, Array]:
        starts, ends = runs_of(days)
        return (starts if self.first <= 0 else ends) + self.first, (ends if self.last >= 0 else starts) + self.last

    def holds(self, occasions: Array, days: Array) -> Array:
        starts, ends = self.spans(occasions)
        return np.searchsorted(starts, days, "right") > np.searchsorted(ends, days)


def local_minutes(times: Array, zone: str | None) -> Array:
    """Since 1970. Rounding to the second first keeps a row at midnight in its day."""
    clock = on_the_clock(np.clip(np.nan_to_num(times), -LAST_DAY, LAST_DAY), zone)
    return np.round(clock * 60 * MINUTES_A_DAY).astype(np.int64) // 60


def minutes_of_week(minutes: Array) -> Array:
    """From Monday's midnight. 1970 began on a Thursday."""
    return (minutes + 3 * MINUTES_A_DAY) % (7 * MINUTES_A_DAY)


class Schedule:
    """Which windows hold each day. Its tables are kept, since learning asks for the same rows at every step."""

    def __init__(self, occasions: Occasions, windows: Sequence[Window], monthly: bool = False) -> None:
        self.occasions, self.windows, self.monthly = occasions, tuple(windows), monthly
        self._tables: dict[int, Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tables": {}}

    def __call__(self, days: Array) -> Array:
        """As (days, windows)."""
        found, decades = np.empty((len(days), len(self.windows)), bool), years_of(days) // 10 * 10
        for decade in np.unique(decades).tolist():
            own = decades == decade
            found[own] = self._table(decade)[days[own] - first_day(decade)]
        return found

    def _table(self, decade: int) -> Array:
        if decade not in self._tables:
            named, days = (
                self.occasions.within(decade - 2, decade + 11),
                np.arange(*map(first_day, (decade, decade + 10))),
            )
            if self.monthly:
                named, days = {name: np.unique(_months(one)) for name, one in named.items()}, _months(days)
            never = np.zeros(0, int)
            self._tables[decade] = np.column_stack(
                [one.holds(named.get(one.name, never), days) for one in self.windows]
            )
        return self._tables[decade]


def _months(days: Array) -> Array:
    return days.astype("M8[D]").astype("M8[M]").astype(int)


class Dated(Finite):
    """Its first column holds dates, which it reads on the clock of `zone`, or as they are without one."""

    def __init__(self, sd: Any, holidays: Any, zone: Any, columns: Any) -> None:
        super().__init__(sd, columns=columns)
        self.holidays, self.zone = None if holidays is None else as_country(holidays), as_zone(zone)

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        return [j for j, column in enumerate(columns) if column.kind == "date"][:1] or [0]

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        if bound._inputs[0].kind != "date":
            raise OgiveError(
                f"{self.name} needs dates, but column {bound._inputs[0].label!r} holds none; convert it"
            )
        return bound

    def _written(self, **own: Any) -> dict[str, Any]:
        every = own | {"holidays": self.holidays, "zone": self.zone}
        return {name: value for name, value in every.items() if value is not None} | super().options()


class Days(Dated):
    """An independent effect for each window of days: `["Christmas Day", -2, 0]` is the day and the two before it.

    The names are those of the country's `holidays`, or of the `events`, and "*" is any of them. With neither they
    are "year", "month", "first weekday", "last weekday" and "Easter". `joined` makes one effect of all the windows,
    and `monthly` counts months in place of days.
    """

    def __init__(
        self,
        sd: Any = None,
        *,
        windows: Any = None,
        holidays: Any = None,
        events: Any = None,
        joined: bool = False,
        monthly: bool = False,
        zone: Any = None,
        columns: Any = None,
    ) -> None:
        super().__init__(sd, holidays, zone, columns)
        occasions = Occasions(self.holidays, () if events is None else _as_events(events))
        is_named = occasions != Occasions()
        given = [[ANY if is_named else MONTH, 0, 0]] if windows is None else listed("windows", windows)
        self.schedule = Schedule(occasions, list(map(_as_window, given)), as_flag("monthly", monthly))
        self.joined = as_flag("joined", joined)
        for window in self.schedule.windows:
            if not is_named and window.name not in LANDMARKS:
                hint = alternatives(window.name, LANDMARKS)
                raise OgiveError(f"without holidays or events there is no day {window.name!r}; {hint}")

    @classmethod
    def of(cls, source: Occasions, sd: Any, windows: Sequence[Window], **options: Any) -> Self:
        """With only those events that the windows ask for."""
        names = {one.name for one in windows}
        events = [one for one in source.events if names & {ANY, one[0]}]
        return cls(sd, windows=list(windows), holidays=source.holidays, events=events or None, **options)

    def options(self) -> dict[str, Any]:
        schedule = self.schedule
        events = [[name, np.array(days, "M8[D]").astype(str).tolist()] for name, days in schedule.occasions.events]
        flags = {"joined": self.joined or None, "monthly": schedule.monthly or None}
        return self._written(windows=schedule.windows, events=events or None, **flags)

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        bound.require_columns(1)
        return bound

    @property
    def count(self) -> int:
        return 1 if self.joined else len(self.schedule.windows)

    def features(self, own: Array) -> Array:
        found = self.schedule(local_minutes(own[:, 0], self.zone) // MINUTES_A_DAY)
        return np.asarray(found.any(axis=1, keepdims=True) if self.joined else found, float)


class Week(Dated):
    """An independent effect for each stretch of `hours`, counted from Monday's midnight. `[120, 168]` is a weekend.

    A day of the country's `holidays` counts as a Sunday, and so does a row whose second column holds `off`.
    """

    takes_categories = True

    def __init__(
        self,
        sd: Any = None,
        *,
        hours: Any = None,
        holidays: Any = None,
        off: Any = None,
        zone: Any = None,
        columns: Any = None,
    ) -> None:
        super().__init__(sd, holidays, zone, columns)
        given = [[24 * day, 24 * day + 24] for day in range(7)] if hours is None else listed("hours", hours)
        self.hours = tuple(tuple(as_number("an hour", end) for end in listed("a stretch", one, 2)) for one in given)
        if not all(0 <= start < end <= 168 for start, end in self.hours):
            raise OgiveError(f"each stretch of hours must rise, from 0 at least to 168 at most; got {hours!r:.80}")
        self.off = None if off is None else as_label("off", off)
        self.schedule = Schedule(Occasions(self.holidays), [Window(ANY)])

    def options(self) -> dict[str, Any]:
        return self._written(hours=self.hours, off=self.off)

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        if len(bound.positions) != (1 if self.off is None else 2):
            raise OgiveError("week takes one column of dates, and with off= the column that holds that value too")
        return bound

    @property
    def count(self) -> int:
        return len(self.hours)

    def features(self, own: Array) -> Array:
        minutes = local_minutes(own[:, 0], self.zone)
        is_off = self.schedule(minutes // MINUTES_A_DAY)[:, 0] if self.holidays else np.zeros(len(own), bool)
        if self.off is not None:
            is_off |= own[:, 1] == code_in(self._inputs[1], self.off)
        at_rest = self.schedule.occasions.rest_day * MINUTES_A_DAY + minutes % MINUTES_A_DAY
        places = np.where(is_off, at_rest, minutes_of_week(minutes))[:, None]
        starts, ends = np.round(60 * np.array(self.hours)).T
        return 1.0 * ((starts <= places) & (places < ends))


def _as_window(given: Any) -> Window:
    name, *offsets = listed("a window", given, 3)
    first, last = (whole_number("a window's offset", one, -MOST_OFFSET, MOST_OFFSET) for one in offsets)
    if not isinstance(name, str) or first > last:
        raise OgiveError(
            f'a window is a name, a first day and a last day, as in ["month", -2, 0]; got {given!r:.80}'
        )
    return Window(name, first, last)


def _as_events(given: Any) -> Events:
    found = []
    for name, dates in (listed("an event", one, 2) for one in listed("events", given, most=MOST_EVENTS)):
        try:
            days = np.array(dates, "M8[D]", ndmin=1).astype(int)
        except (ValueError, TypeError):
            days = np.zeros((0, 0), int)
        if not isinstance(name, str) or days.ndim > 1 or (np.abs(days.astype(float)) > LAST_DAY).any():
            raise OgiveError(f'an event is a name and its dates, as in ["sale", ["2024-03-01"]]; got {name!r:.80}')
        found.append((name, tuple(np.unique(days).tolist())))
    return tuple(found)
