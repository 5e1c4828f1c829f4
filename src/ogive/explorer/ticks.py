"""Ticks for an axis, at several densities. The page takes the densest that fits its width."""

import math
from functools import lru_cache
from typing import Any

from matplotlib import dates, ticker

from ogive.errors import OgiveError
from ogive.explorer.controls import shown
from ogive.zones import zone_named

CALENDAR = (-700_000, 2_900_000)  # days from 1970 that have a date
LONGEST_LABELS = {10: 14, 6: 9, 4: 6, 2: 6}  # characters of a category, for each number of ticks


@lru_cache(maxsize=256)
def tick_sets(
    start: float, end: float, kind: str, levels: tuple[str, ...] = (), zone: str | None = None
) -> list[dict[str, Any]]:
    """Each set has positions as fractions of the axis, their labels, and what the labels leave out."""
    low, high = sorted((start, end))
    if kind == "date" and not CALENDAR[0] < low < high < CALENDAR[1]:
        raise OgiveError("that reaches beyond the calendar; zoom in again")
    sets = []
    for count in LONGEST_LABELS:
        if kind == "category":
            ticks = [
                (float(i), _shortened(levels[i], LONGEST_LABELS[count]))
                for i in range(0, len(levels), 1 + len(levels) // count**2)
            ]
            rest = ""
        else:
            ticks, rest = _dates(low, high, count, zone) if kind == "date" else (_numbers(low, high, count), "")
        inside = [((place - start) / (end - start), label) for place, label in ticks]
        sets.append({"ticks": [tick for tick in inside if -1e-9 <= tick[0] <= 1 + 1e-9], "rest": rest})
    return [one for one in sets if len(one["ticks"]) > 1] or sets[:1]


def _numbers(low: float, high: float, count: int) -> list[tuple[float, str]]:
    places = ticker.MaxNLocator(count + 1, steps=[1, 2, 5, 10]).tick_values(low, high)
    finest, largest = (math.floor(math.log10(size) + 1e-6) for size in (places[1] - places[0], max(-low, high)))
    spec = f".{max(-finest, 0)}f" if -5 < largest < 7 else f".{max(largest - finest, 0) + 1}g"
    spec = "," + spec if 4 <= largest < 7 else spec  # years have no comma
    return [(float(place), shown(round(place, -finest), spec)) for place in places]


def _dates(low: float, high: float, count: int, zone: str | None) -> tuple[list[tuple[float, str]], str]:
    local = zone_named(zone or "UTC")
    locator = dates.AutoDateLocator(local, minticks=max(count // 2, 1), maxticks=max(count + 3, 5))
    places = [place for place in locator.tick_values(*dates.num2date([low, high], local)) if low <= place <= high]
    formatter = dates.ConciseDateFormatter(locator, local)
    labels = formatter.format_ticks(places) if places else []
    return list(zip(map(float, places), labels, strict=True)), formatter.get_offset()


def _shortened(label: str, most: int) -> str:
    return label if len(label) <= most else label[: most - 1] + "…"
