"""From rows to curves: cutting into pieces, a common start, averaging, and removing level and scale."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.clustering.batches import Curve
from ogive.clustering.rows import SeriesRows
from ogive.data.inputs import Field
from ogive.data.times import as_days, as_times
from ogive.errors import OgiveError, alternatives
from ogive.kernels.durations import as_duration, split_duration
from ogive.zones import on_the_clock

PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_CALENDAR = {(1, "h"): "hour", (1, "d"): "day", (1, "w"): "week", (1, "mo"): "month", (3, "mo"): "quarter"}
_CALENDAR |= {(12, "mo"): "year", (1, "y"): "year"}
REMOVALS = ("level", "scale")


@dataclass(frozen=True, eq=False)
class Collection:
    names: pd.Index
    curves: list[Curve]
    axis: Field  # what the curves run along
    left_out: int  # rows
    scatter: float  # the variance of the readings around the averages that stand in for them


@dataclass(frozen=True)
class Cutting:
    """How rows become curves, the same way for the fit and for new series."""

    every: Any
    align: bool
    remove: str | None
    resolution: int
    width: float | None = None  # of the intervals over which a long series is averaged

    def __post_init__(self) -> None:
        if self.remove not in (None, *REMOVALS):
            raise OgiveError(f"cannot remove {self.remove!r}; {alternatives(self.remove, REMOVALS)}")
        if self.every is not None and self.align:
            raise OgiveError("every already measures time from the start of each piece; leave align out")

    def apply(self, given: SeriesRows) -> tuple["Cutting", Collection]:
        """The curves, and a copy of this that averages later series over the same intervals."""
        rows = given.complete()
        keys, times, axis = list(rows.keys), rows.times, rows.time
        if self.every is not None:
            starts, times = _pieces(rows.time, times, self.every)
            keys.append(starts)
        if not keys:
            raise OgiveError(
                "nothing says where one series ends; name each row's with by, or cut one up with every"
            )
        codes, names = _named(keys, rows.header is not None and self.every is None)
        order = np.lexsort([rows.values, times, codes])
        ends = np.flatnonzero(np.diff(codes[order])) + 1
        parts = list(zip(np.split(times[order], ends), np.split(rows.values[order], ends), strict=True))
        if self.align:
            parts = [(own - own[0], values) for own, values in parts]
        if self.align or self.every is not None:
            axis = Field(axis.name, "number" if axis.kind == "number" else "duration")
            parts = _snapped(parts, np.abs(rows.times).max())
        width = self.width or _width([own for own, _ in parts if len(own) > self.resolution], self.resolution)
        curves, squares = [], 0.0
        for own, values in parts:
            values = values - values.mean() if self.remove else values
            if self.remove == "scale":
                values = values / values.std() if np.ptp(values) else 0 * values
            curve = Curve(own, values, np.ones(len(own)))
            if len(own) > self.resolution:
                curve, lost = _averaged(curve, max(width or 0, np.ptp(own) / (2 * self.resolution)) or 1.0)
                squares += lost
            curves.append(curve)
        collection = Collection(names, curves, axis, len(given.times) - len(times), squares / len(times))
        return replace(self, width=width), collection


def _named(keys: list[pd.Series], wide: bool) -> tuple[Array, pd.Index]:
    """Each row's series, and their names: sorted, or in the order of a wide array's rows."""
    index = pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0])
    codes, names = index.factorize()
    names = names.set_names(index.names)
    if wide:
        return codes, names
    names, order = names.sort_values(return_indexer=True, key=_naturally)
    return np.argsort(order)[codes], names


def _naturally(names: pd.Index) -> pd.Index:
    """A key by which "s2" comes before "s10"."""
    if names.dtype.kind != "O":
        return names
    return names.astype(str).str.replace(
        r"\d+", lambda digits: digits[0].zfill(20) + f" {len(digits[0])}", regex=True
    )


def _pieces(time: Field, times: Array, every: Any) -> tuple[pd.Series, Array]:
    """The start of each row's piece, and the time since then. Dates go by the clock on the wall."""
    if time.kind == "date":
        times = on_the_clock(times, time.zone)
    length = _length(time, every)
    if isinstance(length, str):
        starts = as_times(times).to_period(PERIODS[length]).start_time
        return pd.Series(starts, name=length), times - as_days(starts.to_numpy())
    # A time that rounding has left just short of a piece's start belongs to that piece.
    start = np.floor(times / length * (1 + 1e-14 * np.sign(times)) + 1e-14) * length
    return pd.Series(replace(time, zone=None).decode(start), name="start"), np.maximum(times - start, 0)


def _length(time: Field, every: Any) -> float | str:
    """A key of `PERIODS`, or a length in the column's units."""
    is_number = isinstance(every, Real) and not isinstance(every, np.timedelta64)  # which NumPy counts as one
    if is_number != (time.kind == "number"):
        held, way = ("numbers", "a length in its units") if time.kind == "number" else ("times", "day, month or 6h")
        raise OgiveError(f"cannot cut every {every!r}: column {time.name!r} holds {held}; give, for example, {way}")
    if isinstance(every, str):
        word = every.strip().lower()
        if word.isalpha() and word not in PERIODS:
            raise OgiveError(f"cannot cut every {every!r}; {alternatives(word, PERIODS)}")
        count, unit = split_duration({"quarter": "3mo"}.get(word, f"1 {word}") if word in PERIODS else word)
        if time.kind == "date" and (count, unit) in _CALENDAR:
            return _CALENDAR[int(count), unit]
        if time.kind == "date" and unit in ("mo", "y"):
            raise OgiveError(f"cannot cut the calendar every {every!r}; use month, quarter or year")
        every = f"{count}{unit}"
    if not 0 < (length := float(every if is_number else as_duration(every))) < np.inf:
        raise OgiveError(f"every must be a positive length, got {every!r}")
    return length


def _snapped(parts: list[tuple[Array, Array]], size: float) -> list[tuple[Array, Array]]:
    """Times that differ only by the rounding of numbers of this size become equal, so that series share them."""
    distinct = np.unique(np.concatenate([times for times, _ in parts]))
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > 8 * np.spacing(size)]
    return [(firsts[np.searchsorted(firsts, times, "right") - 1], values) for times, values in parts]


def _width(schedules: list[Array], resolution: int) -> float | None:
    """For evenly spaced series, a whole number of their steps."""
    if not schedules or not (span := max(np.ptp(times) for times in schedules)):
        return None
    gaps = np.concatenate([np.diff(times) for times in schedules])
    step = np.median(gaps[gaps > 0])
    return float(step * np.ceil((span + step) / resolution / step - 1e-6))


def _averaged(curve: Curve, width: float) -> tuple[Curve, float]:
    """The curve's means over intervals, and the sum of squares around them."""
    places = np.floor((curve.times - curve.times[0]) / width + 1e-6)
    _, cell, counts = np.unique(places, return_inverse=True, return_counts=True)
    times, values = (np.bincount(cell, part) / counts for part in (curve.times, curve.values))
    return Curve(times, values, counts.astype(float)), float(np.sum((curve.values - values[cell]) ** 2))
