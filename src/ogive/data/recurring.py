"""Windows of days in which some values stand out each time that they come round."""

import math
from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array
from ogive.kernels.calendar import Window
from ogive.kernels.occasions import ANY, EASTER, FIRST_WEEKDAY, LAST_WEEKDAY, MONTH, YEAR, runs_of

# The first and the last offset to look at. Counting March to December backwards keeps them clear of leap days.
REACH = {YEAR: (-306, 58), MONTH: (-3, 27), FIRST_WEEKDAY: (0, 0), LAST_WEEKDAY: (0, 0), EASTER: (-7, 7)}
AROUND = -10, 7  # a holiday or an event
LENGTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14)
MOST_KEPT = 12  # for each name


def recurring_windows(
    days: Array, values: Array, occasions: dict[str, Array], step: int, are_landmarks: bool
) -> Iterator[tuple[Window, float]]:
    """Each with the log of the number of windows that it was picked from. Rows are `step` days apart, or less.

    A window's sum counts by its rank among all sums of that length, so no single outlier can pass for a pattern.
    """
    from scipy.special import ndtri

    start, span = days.min(), np.ptp(days) + 1
    totals, counts = (np.append(0, np.cumsum(np.bincount(days - start, one))) for one in (values, None))
    lengths = [one for one in LENGTHS if one % step == 0 and 8 * one < span]
    sums, scores = {}, {}
    for length in lengths:
        sums[length], seen = totals[length:] - totals[:-length], counts[length:] > counts[:-length]
        ordered, own = np.sort(sums[length][seen]), sums[length]
        ranks = np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")
        scores[length] = np.where(seen, ndtri((ranks + 1) / (2 * len(ordered) + 2)), np.nan)

    for name, dates in occasions.items():
        low, high = REACH[name] if are_landmarks else AROUND
        firsts, lasts = runs_of(dates)
        found, tried = list[tuple[float, float, int, int]](), 0
        for length in lengths:
            offsets = np.arange(low, high - length + 2)
            places = np.where(offsets[:, None] <= 0, firsts, lasts) + offsets[:, None] - start
            inside = (places >= 0) & (places < len(sums[length]))
            z = np.where(inside, scores[length][places * inside], np.nan)
            times = np.isfinite(z).sum(axis=1)
            strength = np.abs(np.nansum(z, axis=1)) / np.sqrt(times.clip(1)) * (times > 1)
            size = np.abs((sums[length][places * inside] * inside).sum(axis=1)) / (sums[length].std() or 1.0)
            found += zip(
                strength, size / np.sqrt(times.clip(1)), offsets.tolist(), [length] * len(offsets), strict=True
            )
            tried += len(offsets)
        looks = math.log(max(tried, 1) * (1 if are_landmarks or name == ANY else len(occasions)))
        # Neighbouring windows overlap, so about a third of them count as separate chances.
        least = math.sqrt(2 * max(looks - 1, 3))
        clear = sorted((one for one in found if one[0] > least), key=lambda one: -one[1])
        for _, _, first, length in clear[: MOST_KEPT * (3 if name == YEAR else 1)]:
            yield Window(name, first, first + length - 1), looks
