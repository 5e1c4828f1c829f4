"""Dates and durations as days, and back. A time that has a zone is counted in UTC."""

from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import RowError
from ogive.zones import offset_name, zone_name, zone_named

_WITH_OFFSET = r"(.*[T ]\d\d[:\d.]*)\s*(?:Z|[+-]\d\d(?::?\d\d)?)"


def as_days(times: Array) -> Array:
    """NumPy's dates as days since 1970, or its durations as days."""
    if np.datetime_data(times.dtype)[0] in ("Y", "M", "generic"):
        times = times.astype(f"{times.dtype.kind}8[s]")
    # Whole days apart from the rest, so that one instant gives one float whatever its unit.
    whole = times.astype(f"{times.dtype.kind}8[D]")
    return np.where(np.isnat(times), np.nan, whole.astype(float) + (times - whole) / np.timedelta64(1, "D"))


def as_times(days: Array, zone: str | None = None) -> Any:
    """Days since 1970 as a pandas index of dates."""
    import pandas as pd

    times = pd.DatetimeIndex((np.round(days * 86_400_000) * 1000).astype("datetime64[us]"))
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone_named(zone))


def from_the_clock(days: Array, zone: str) -> Array:
    """The instants at which a clock in the zone shows these times."""
    return as_days(localised(as_times(days), zone_named(zone)).tz_convert(None).to_numpy())


def localised(clock: Any, zone: Any) -> Any:
    """A time that the clock shows twice is the first of the two; one that it skips moves forward."""
    import pandas as pd

    first_of_two = np.ones(len(clock), bool)
    return pd.DatetimeIndex(clock).tz_localize(zone, ambiguous=first_of_two, nonexistent="shift_forward")


def read_dates(series: Any, label: str) -> tuple[Array, str | None, Array | None]:
    """A pandas column as days, its zone if it has one, and then each row's own clock (NaN if it has no zone)."""
    if series.dtype.kind == "M" and series.dt.tz is None:
        return as_days(series.to_numpy()), None, None
    if series.dtype.kind == "M":
        instants, clock, zones = series.dt.tz_convert(None), series.dt.tz_localize(None), [series.dt.tz]
    else:
        instants, clock, zones = _one_by_one(series, label)
    days = as_days(instants.to_numpy())
    if not zones:
        return days, None, None
    names = {zone and zone_name(zone) for zone in zones}
    if None in names:
        names = {offset_name(offset) for offset in (clock - instants).dropna().unique()}
    return days, names.pop() if len(names) == 1 else "UTC", as_days(clock.to_numpy())


def _one_by_one(series: Any, label: str) -> tuple[Any, Any, list[Any]]:
    """Text and Python's objects, in which each row has its own zone or none. None stands for offsets in text."""
    import pandas as pd

    present = series.dropna()
    if pd.api.types.infer_dtype(present) == "string":
        present = present.str.strip()
    is_text = np.array([isinstance(one, str) for one in present.to_numpy()], bool)
    text, objects = present[is_text].astype("string"), present[~is_text]
    text = text[text.str.fullmatch(_WITH_OFFSET)]
    objects = objects[np.array([getattr(one, "tzinfo", None) is not None for one in objects], bool)]
    zones = list({id(one.tzinfo): one.tzinfo for one in objects}.values()) + [None] * min(len(text), 1)
    clocks = [
        text.str.replace(f"^{_WITH_OFFSET}$", r"\1", regex=True),
        pd.Series([one.replace(tzinfo=None) for one in objects], objects.index, object),
    ]
    # Apart, since pandas may lend one row's offset to the next row that has none.
    has_zone = present.index.isin(text.index.union(objects.index))
    instants = _parsed([present[has_zone], present[~has_zone]], series.index)
    if len(unread := series[instants.isna() & series.notna()]):
        fault = f" has {unread.iloc[0]!r}; correct it or leave it empty"
        raise RowError(f"{label} holds dates, but row ", unread.index[0], fault)
    return instants, _parsed(clocks, series.index), zones


def _parsed(parts: list[Any], index: Any) -> Any:
    """In UTC, with NaT for whatever is unreadable or in no part."""
    import pandas as pd

    times = [pd.to_datetime(part, utc=True, errors="coerce", format="ISO8601") for part in parts]
    return pd.concat([one.dt.tz_convert(None).dt.as_unit("us") for one in times]).reindex(index)
