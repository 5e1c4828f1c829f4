"""Time zones. pandas does all the work, since Arrow has no zone database on Windows before its version 24."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ogive.errors import OgiveError
from ogive.tables.cells import CellError, matches, rewritten, sample

_HOURS_FROM_UTC = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS_FROM_UTC |= {"JST": 9, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7}
# The zone database has each of these in several countries: CST in Chicago, Havana and Shanghai.
_SHARED = {"CST": "America/Chicago", "CDT": "America/Chicago", "PST": "America/Los_Angeles", "IST": "Asia/Kolkata"}
_ABBREVIATED = r".*(?:[a-z]T|UTC)(?:[-+][\d:]+)?"


def zone_named(name: str) -> tzinfo:
    """Europe/Paris, or an offset such as +05:30."""
    if offset := re.fullmatch(r"([-+])([01]\d|2[0-3]):?([0-5]\d)?", name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise OgiveError(f"unknown time zone {name!r}; give --timezone a name such as Europe/Paris") from None


def name_of(zone: tzinfo | None) -> str:
    """What `zone_named` takes, or "" for none."""
    if zone is None:
        return ""
    return (str(zone).removeprefix("UTC") or "UTC") if isinstance(zone, timezone) else str(zone)


def shared_offset(cells: pa.Array) -> str:
    """The offset that all these times end in, or UTC if they have several."""
    endings = pc.utf8_slice_codeunits(cells.drop_null(), -6).unique().to_pylist()
    offsets = [re.search(r"[-+]\d\d(?::?\d\d)?$", ending) for ending in endings]
    names = {name_of(zone_named(found[0])) if found else "UTC" for found in offsets}
    return names.pop() if len(names) == 1 else "UTC"


def settled_offsets(cells: pa.Array, zone: str | None) -> dict[str, float]:
    """Hours from UTC of the abbreviations that the user's zone, or the column itself, gives one meaning."""
    if zone is None:
        pacific = matches(sample(cells), ".*P[SD]T").any() and matches(cells, ".*PDT").any()
        return {"PST": -8.0} if pacific else {}
    seasons = [datetime(year, month, 1, tzinfo=zone_named(zone)) for year in (2000, 2020) for month in (1, 7)]
    return {f"{day:%Z}": (day.utcoffset() or timedelta()) / timedelta(hours=1) for day in seasons}


def with_offsets(cells: pa.Array, settled: Mapping[str, float]) -> pa.Array:
    """The times with an offset in place of an abbreviation."""
    if not matches(sample(cells), _ABBREVIATED).any():
        return cells
    for name, example in _SHARED.items():
        if name not in settled and (unclear := matches(cells, rf".*[\d ]{name}")).any():
            raise CellError(
                unclear, f"is in {name}, a name of several zones; say which, as in --timezone {example}"
            )
    hours = {**_HOURS_FROM_UTC, **settled}

    def spelled_out(cell: str) -> str:
        zone = re.search(r" ?([A-Z]{3,4})(?:([-+]\d\d?):?(\d\d)?)?$", cell)
        if not zone or zone[1] not in hours:
            return cell
        if zone[2]:
            return f"{cell[: zone.start()]} {zone[2][0]}{zone[2][1:]:0>2}{zone[3] or '00'}"
        return (
            f"{cell[: zone.start()]} {name_of(timezone(timedelta(hours=hours[zone[1]]))).replace('UTC', '+00:00')}"
        )

    return rewritten(cells, spelled_out)


def localised(times: pd.Series, name: str) -> pd.Series:
    """Local times in their zone. The hour that repeats in autumn is told apart by the order of the rows."""
    zone, way = zone_named(name), -1 if times.iloc[0] > times.iloc[-1] else 1
    try:
        return times[::way].dt.tz_localize(zone, ambiguous="infer")[::way]
    except ValueError:
        unclear = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna() & times.notna()
        fault = f"is skipped or repeated by daylight saving in {name}; give the times offsets such as +01:00"
        raise CellError(unclear.to_numpy(), fault) from None


def in_zone(times: pd.Series, given: str | None, fitted: str | None) -> pd.Series:
    """The times in the fitted zone, or else the one given by --timezone, or else their own."""
    if times.dt.tz is None and given:
        times = localised(times, given)
    zoned = times.dt.tz is not None
    if fitted is not None and zoned != bool(fitted) and times.notna().any():
        fault = {
            True: "has a time zone, but the fitted times had none; write it as they were written",
            False: "has no time zone, but the fitted times had one; add an offset or pass --timezone",
        }
        raise CellError(times.notna().to_numpy(), fault[zoned])
    wanted = fitted or given
    return times.dt.tz_convert(zone_named(wanted)) if zoned and wanted else times
