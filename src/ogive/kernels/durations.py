"""Lengths of time. Date columns are measured in days, so a duration is a number of days that knows it."""

import datetime
import re

import numpy as np

from ogive.errors import OgiveError

DAYS_IN = {
    "y": 365.2425,
    "mo": 365.2425 / 12,
    "w": 7.0,
    "d": 1.0,
    "h": 1 / 24,
    "min": 1 / 1440,
    "s": 1 / 86_400,
    "ms": 1 / 86_400_000,
}
_SPELLED = {"year": "y", "month": "mo", "week": "w", "day": "d", "hour": "h", "minute": "min", "second": "s"}
_UNITS = {unit: unit for unit in DAYS_IN} | _SPELLED | {f"{word}s": unit for word, unit in _SPELLED.items()}
NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"


class Duration(float):
    """A number of days that prints as `1y` or `36h`."""

    def __repr__(self) -> str:
        for unit, days in DAYS_IN.items():
            count = float(f"{self / days:.6g}")
            if count >= 1 and count * days == self:
                return f"{count:g}{unit}"
        return f"{float(self)!r}d"

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        unit = next((unit for unit in ("y", "d", "h", "min", "s") if self >= 0.95 * DAYS_IN[unit]), "ms")
        return f"{self / DAYS_IN[unit]:{spec}}{unit}"


def split_duration(text: str) -> tuple[float, str]:
    """The count and the unit (a key of `DAYS_IN`) in text such as `10y` or `3 months`."""
    match = re.fullmatch(rf"(-?{NUMBER})\s*([a-z]+)", text.strip().lower())
    if not match or match[2] not in _UNITS:
        raise OgiveError(
            f"{text[:40]!r} is not a duration; write a number and one of {', '.join(DAYS_IN)}, as in 10y or 6mo"
        )
    return float(match[1]), _UNITS[match[2]]


def as_duration(value: str | datetime.timedelta | np.timedelta64) -> Duration:
    if isinstance(value, datetime.timedelta):
        return Duration(value / datetime.timedelta(days=1))
    if isinstance(value, np.timedelta64):
        return Duration(value.astype("timedelta64[us]") / np.timedelta64(1, "D"))
    count, unit = split_duration(value)
    return Duration(count * DAYS_IN[unit])
