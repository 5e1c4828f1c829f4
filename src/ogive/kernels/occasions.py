"""Named days in any year: a country's holidays, a user's own events, or the calendar's own landmarks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives

ANY = "*"  # stands for every holiday, or every event
YEAR, MONTH, FIRST_WEEKDAY, LAST_WEEKDAY, EASTER = "year", "month", "first weekday", "last weekday", "Easter"
LANDMARKS = (YEAR, MONTH, FIRST_WEEKDAY, LAST_WEEKDAY, EASTER)
SUNDAY = 6

Events = tuple[tuple[str, tuple[int, ...]], ...]  # each name with its days, counted from 1970


@dataclass(frozen=True)
class Occasions:
    """With neither holidays nor events they are the `LANDMARKS`, of which a year and a month mean the first day."""

    holidays: str | None = None
    events: Events = ()

    def apart(self) -> list["Occasions"]:
        """The holidays by themselves and the events by themselves, as far as there are any."""
        return [one for one in (Occasions(self.holidays), Occasions(None, self.events)) if one != Occasions()]

    def within(self, first: int, last: int) -> dict[str, Array]:
        """The sorted days of each name, in these years."""
        if not self.holidays and not self.events:
            return _landmarks(first, last)
        start, end = first_day(first), first_day(last + 1)
        named = defaultdict(list, {name: [day for day in days if start <= day < end] for name, days in self.events})
        if self.holidays:
            for year in range(max(first, 1), min(last, 9998) + 1):
                for name, day in _holidays(self.holidays, year):
                    named[name].append(day)
        named[ANY] = [day for days in named.values() for day in days]
        return {name: np.unique(days) for name, days in named.items() if days}

    @property
    def rest_day(self) -> int:
        """The day of the week that a holiday is like. Monday is 0."""
        return max(_country(self.holidays).weekend, default=SUNDAY) if self.holidays else SUNDAY


def first_day(year: int) -> int:
    return int(np.datetime64(int(year) - 1970, "Y").astype("M8[D]").astype(int))


def years_of(days: Array) -> Array:
    return days.astype("M8[D]").astype("M8[Y]").astype(int) + 1970


def runs_of(days: Array) -> tuple[Array, Array]:
    """The first and the last of each run of consecutive days."""
    breaks = np.diff(days) > 1
    return days[np.r_[True, breaks][: len(days)]], days[np.r_[breaks, True][: len(days)]]


def as_country(given: Any) -> str:
    """A country's code or name, and after a hyphen any region of it, as the `holidays` package takes them."""
    if not isinstance(given, str):
        raise OgiveError(f'holidays must name a country, such as "US", or a region, such as "DE-BY"; got {given!r}')
    return _code_of(given)


@lru_cache(64)
def _code_of(given: str) -> str:
    import holidays

    country, _, region = (part.strip() for part in given.partition("-"))
    names = {code: code for code in (*holidays.list_supported_countries(), *holidays.list_supported_financial())}
    names |= {entry[0]: entry[1] for entry in holidays.registry.COUNTRIES.values()}
    code = {name.casefold(): code for name, code in names.items()}.get(country.replace(" ", "").casefold())
    if code is None:
        hint = alternatives(country, names)
        raise OgiveError(f'there are no holidays for a country {country!r}; write a code such as "US": {hint}')
    calendar = _country(code)
    regions = {one: one for one in calendar.subdivisions} | dict(calendar.subdivisions_aliases)
    found = {name.casefold(): one for name, one in regions.items()}.get(region.casefold())
    if region and found is None:
        hint = alternatives(region, regions) if regions else f"its holidays have none, so write {code}"
        raise OgiveError(f"{code} has no region {region!r}; {hint}")
    return f"{code}-{found}" if region else code


@lru_cache(64)
def _country(code: str, year: int | None = None) -> Any:
    """The language is given, or the names would follow the computer's."""
    import holidays

    country, _, region = code.partition("-")
    kind = getattr(holidays, country)
    language = "en_US" if "en_US" in kind.supported_languages else kind.default_language
    return kind(subdiv=region or None, years=year, language=language)


@lru_cache(4096)
def _holidays(code: str, year: int) -> list[tuple[str, int]]:
    """A day off in lieu goes by the name of its holiday."""
    calendar = _country(code, year)
    return [
        (re.sub(r" \((observed|estimated)[^)]*\)", "", name), int(np.datetime64(day, "D").astype(int)))
        for day in calendar
        for name in calendar.get_list(day)
    ]


@lru_cache(256)
def _landmarks(first: int, last: int) -> dict[str, Array]:
    from dateutil.easter import easter

    months = np.arange(12 * (first - 1970), 12 * (last - 1969) + 1).astype("M8[M]").astype("M8[D]")
    starts, ends = months[:-1], months[1:] - np.timedelta64(1, "D")
    found = {
        YEAR: starts[::12],
        MONTH: starts,
        FIRST_WEEKDAY: np.busday_offset(starts, 0, "forward"),
        LAST_WEEKDAY: np.busday_offset(ends, 0, "backward"),
        EASTER: np.array([easter(year) for year in range(max(first, 1583), min(last, 4099) + 1)], "M8[D]"),
    }
    return {name: days.astype(int) for name, days in found.items()}
