"""Time zones by name, which is how models store them: `Europe/Berlin`, `+05:30` or `UTC`."""

import datetime
import os
import re
from zoneinfo import ZoneInfo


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
