"""Time zones by name, which is how models store them: `Europe/Berlin`, `+05:30` or `UTC`."""

import datetime
import os
import re
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError

MILLISECONDS_A_DAY = 86_400_000


def zone_name(zone: datetime.tzinfo) -> str | None:
    """Of a zone from any library. One that only has rules, such as dateutil's `tzlocal()`, has no name."""
    for attribute in ("key", "zone"):  # zoneinfo, pytz
        if isinstance(name := getattr(zone, attribute, None), str):
            return name
    if file := getattr(zone, "_filename", None):  # dateutil
        path = os.path.realpath(file) if file.endswith("localtime") else file
        name = path.replace("\\", "/").rpartition("zoneinfo/")[2]
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError):
            return None
    offset = zone.utcoffset(None)
    return None if offset is None else offset_name(offset)


def offset_name(offset: datetime.timedelta) -> str:
    return datetime.timezone(offset).tzname(None).removeprefix("UTC") or "UTC"


def zone_named(name: str) -> datetime.tzinfo:
    """Offsets are read here, since pandas drops the minutes of `+0530`."""
    if name == "UTC":
        return datetime.UTC
    if re.fullmatch(r"[+-][\d:]+", name):
        return datetime.timezone(datetime.datetime.strptime(name, "%z").utcoffset() or datetime.timedelta())
    return ZoneInfo(name)


def as_zone(name: Any) -> str | None:
    """A name that was written in a kernel."""
    try:
        return None if name is None else zone_name(zone_named(name))
    except (KeyError, ValueError, TypeError, OSError):
        raise OgiveError(f'there is no time zone {name!r}; write one such as "Europe/Berlin" or "+05:30"') from None


def on_the_clock(days: Array, zone: str | None) -> Array:
    """What a clock in the zone shows at these instants. Both are in days since 1970."""
    if zone is None:
        return days
    import pandas as pd

    instants = np.round(np.clip(np.nan_to_num(days), -7e5, 2.9e6) * MILLISECONDS_A_DAY).astype("M8[ms]")
    shown = pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone_named(zone)).tz_localize(None).to_numpy()
    offsets = (shown - instants) / np.timedelta64(1, "ms")
    return (np.round(days * MILLISECONDS_A_DAY) + offsets) / MILLISECONDS_A_DAY
