"""The terms of known columns, holidays, events and whatever else recurs. All have finitely many features."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.calendar import MINUTES_A_DAY, Days, Week, Window, local_minutes
from ogive.kernels.finite import MOST_FEATURES, Indicators, Spline, knots_of, label_in
from ogive.kernels.occasions import ANY, Occasions, years_of
from ogive.kernels.periodic import Cosine
from ogive.kernels.seasonal import Seasonal
from ogive.selection.candidates import Terms
from ogive.selection.terms import DAILY, PART, WEEKLY, WORKING_DAYS, Ingredients
from ogive.summaries.days import DAY_NAMES

ALL_KNOTS = 48  # that the known columns share
RARE = 0.15  # a flag that is set on fewer of the rows marks occasions
OCCASION_DAYS = 2.0  # for how long the luck of one occasion lasts
WORKING_DAYS_MEMORY = 20.0  # in days
MOST_OWN = 60  # names that get an effect of their own
MOST_CROSSED = 8  # known columns

Flag = tuple[int, str | float]  # a column that holds two values, and the rarer one


class CalendarTerms:
    def __init__(self, make: Ingredients, occasions: Occasions) -> None:
        self.make, self.occasions, self.line, self.x = make, occasions, make.line, make.data.x
        self.known = [j for j in make.columns.known if np.ptp(self.x[:, j])]
        self.labels = [column.label for column in make.data.inputs.columns]
        self.where: dict[str, Any] = {"zone": self.line.field.zone, "columns": make.named([self.line.column])}
        self.is_dated = self.line.field.kind == "date"
        self.has_weeks = self.is_dated and self.line.step < 1.5 and self.line.span > 13

    @property
    def days(self) -> Array:
        return local_minutes(self.x[:, self.line.column], self.line.field.zone) // MINUTES_A_DAY

    def given(self, seasons: Terms) -> Terms:
        """Whatever the user brought stays in the model."""
        terms = {f"known {j}": self.effect(j, self.make.learn("known size", self.make.spread)) for j in self.known}
        amounts = [
            j for j in self.known if len(np.unique(self.x[:, j])) > 2 and isinstance(terms[f"known {j}"], Spline)
        ]
        drift = self.make.learn("drift size", self.make.size)
        if len(amounts) <= MOST_CROSSED:
            for j in amounts:
                slope = self.effect(j, drift, is_straight=True)
                terms[f"known {j} drifting"] = slope * self.make.fading(self.line.span / 10)
                # Rows at its extremes, such as downpours, scatter more, and so must count for less.
                terms[f"known {j} briefly"] = slope * self.make.fading(
                    self.line.step * (3 if self.line.is_within_days else 1)
                )
        flags = list(self.flags(RARE))
        for j, value in flags:
            terms[f"known {j} each time"] = self.each_time(Indicators, of=[value], columns=self.make.named([j]))
        for source in self.occasions.apart():
            terms |= self._named_days(source)
        # A weekly pattern in which a holiday is a Sunday competes with the season, in which it is not.
        days_off: list[Flag | None] = [None] if self.occasions.holidays else [*flags] if len(flags) <= 2 else []
        for place, flag in enumerate(days_off if self.has_weeks else ()):
            terms[f"days_off{PART}{place}"] = self.week(self.make.learn("event size", self.make.size), None, flag)
        # School holidays move working days alone.
        if self.has_weeks and WEEKLY in seasons and not self.line.is_within_days:
            kinds = self.week(drift, [[0, 120], [120, 168]], days_off[0] if days_off else None)
            terms[WORKING_DAYS] = kinds * self.make.fading(WORKING_DAYS_MEMORY)
        return terms

    def effect(self, column: int, sd: Any, is_straight: bool = False) -> Kernel:
        if self.make.data.inputs.columns[column].kind == "category":
            return Indicators(sd, columns=self.make.named([column]))
        most = 2 if is_straight else int(np.clip(ALL_KNOTS // len(self.known), 3, 8))
        knots = knots_of(self.x[:, column], most)
        return Spline(sd, knots=[knots[0], knots[-1]] if is_straight else knots, columns=self.make.named([column]))

    def flags(self, most: float = 0.5) -> Iterator[Flag]:
        """The user's own, without those that mark a column's blanks."""
        for j in (j for j in self.known if j < len(self.make.data.inputs.fields)):
            values, counts = np.unique(self.x[:, j], return_counts=True)
            if len(values) == 2 and counts.min() < most * len(self.x):
                yield j, label_in(self.make.data.inputs.columns[j], values[np.argmin(counts)])

    def each_time(self, kind: Any, *arguments: Any, prior: str = "occasion size", **options: Any) -> Kernel:
        """What differs from one occasion to the next."""
        luck = self.make.fading(OCCASION_DAYS if self.is_dated else self.line.step)
        return kind(*arguments, sd=self.make.learn(prior, self.make.size), **options) * luck

    def _named_days(self, source: Occasions) -> Terms:
        """Each name differs from what they all share. Rows further apart than a day count what falls in them."""
        family, days = family_of(source), self.days
        years = years_of(days)
        named = source.within(years.min(), years.max() + (2 if source.holidays else 200))
        seen = {name: np.sum((days.min() <= dates) & (dates <= days.max())) for name, dates in named.items()}
        names = sorted(seen.keys() - {ANY}, key=lambda name: (-seen[name], name))
        if not names:
            return {}
        first, last = self._covered()
        options: dict[str, Any] = self.where | {"monthly": self.line.step > 27}
        every, size = [Window(ANY, first, last)], self.make.size
        beside = [Window(ANY, -1, -1), Window(ANY, 1, 1)] if first == last and not options["monthly"] else []
        own = [Window(name, first, last) for name in names[:MOST_OWN]]
        terms = {
            f"{family}{PART}shared": Days.of(source, self.make.learn("event size", size), every, **options),
            f"{family}{PART}own": Days.of(source, self.make.learn("own size", size), own + beside, **options),
            f"{family}{PART}each time": self.each_time(Days.of, source, windows=every, **options),
        }
        # Those that were seen cannot tell how like them a new one will be.
        if new := [Window(name, first, last) for name in names if not seen[name]][:MOST_FEATURES]:
            terms[f"{family}{PART}new"] = self.each_time(
                Days.of, source, windows=new, joined=True, prior="event size", **options
            )
        return terms

    def _covered(self) -> tuple[int, int]:
        """The window of rows that an occasion falls in. A row opens its period, unless it is dated as an end."""
        step, days = self.line.step, self.days
        if step > 27:
            length = round(step / 30.4) - 1
            is_end = np.median(days - days.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(int)) > 20
        else:
            length, is_end = max(round(step) - 1, 0), np.median((days + 3) % 7) >= 4
        return (0, length) if is_end else (-length, 0)

    def windows(self, source: Occasions, windows: Sequence[Window], size: float | None = None) -> Kernel:
        return Days.of(source, self.make.learn("event size", self.make.size, size), windows, **self.where)

    def week(self, sd: Any, hours: list[list[int]] | None, flag: Flag | None = None) -> Kernel:
        columns = [self.line.column] + ([flag[0]] if flag else [])
        labels = [self.labels[j] for j in columns] if flag and self.make.is_named else columns
        where = self.where | ({"columns": labels, "off": flag[1]} if flag else {})
        return Week(sd, hours=hours, holidays=self.occasions.holidays, **where)

    def crossed(self, terms: Terms) -> Iterator[tuple[str, Kernel]]:
        """Days of the week with the time of day or a flag, and known columns with those or with each other."""
        size, daily = self.make.learn("crossed size", self.make.size), terms.get(DAILY)

        def by_hour(most: int) -> Kernel:
            assert daily is not None
            shape = daily.leaves()[0]
            if isinstance(shape, Seasonal):
                return self.make.shaped_like(shape, most=most)
            return Cosine(size, self.line.length(1), columns=self.where["columns"])

        for words, hours, flag in self._kinds_of_day():
            if flag or daily:
                yield f"days_off{PART}a level for {words}", self.week(size, [hours], flag)
            if daily:
                yield f"a daily shape for {words}", by_hour(13) * self.week(1.0, [hours], flag)
        known = self.known[:MOST_CROSSED]
        if daily:
            for j in known:
                yield f"an effect of {self.labels[j]} by time of day", by_hour(3) * self.effect(j, 1.0, True)
        for j, k in combinations(known, 2):
            yield (
                f"{self.labels[j]} and {self.labels[k]} together",
                self.effect(j, size, True) * self.effect(k, 1.0, True),
            )

    def _kinds_of_day(self) -> Iterator[tuple[str, list[int], Flag | None]]:
        if not self.has_weeks:
            return
        for day, name in enumerate(DAY_NAMES):
            yield f"{name}s", [24 * day, 24 * day + 24], None
            if day < 6:
                yield f"{name}s and {DAY_NAMES[day + 1]}s", [24 * day, 24 * day + 48], None
        for flag in self.flags():
            yield f"weekends and {self.labels[flag[0]]}", [120, 168], flag
            yield f"Sundays and {self.labels[flag[0]]}", [144, 168], flag


def family_of(source: Occasions) -> str:
    return "holidays" if source.holidays else "events"
