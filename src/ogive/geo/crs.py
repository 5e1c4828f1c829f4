"""Coordinate reference systems. Points are always (east, north), whatever order a system's definition has."""

import warnings
from functools import lru_cache
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, RowError
from ogive.geo.extra import library

DEGREES = "EPSG:4326"
FAR_OUTSIDE = 30.0  # degrees beyond a system's area of use; countries do stretch a UTM zone by twenty


def as_text(given: Any) -> str:
    """A code such as EPSG:32632 where there is one, or else WKT. Any height is dropped."""
    pyproj = library("pyproj")
    try:
        crs = pyproj.CRS.from_user_input(given).to_2d()
    except pyproj.exceptions.CRSError:
        raise OgiveError(
            f"{given!r:.80} is no coordinate system; give a code such as EPSG:32632, or EPSG:4326 for degrees"
        ) from None
    if not (crs.is_projected or (crs.is_geographic and crs.axis_info[0].unit_name.lower().startswith("degree"))):
        raise OgiveError(f"{crs.name} is neither projected nor in degrees; convert the points to a system that is")
    code = crs.to_authority(min_confidence=100)
    return crs.to_wkt() if code is None else ":".join(code)


@lru_cache(maxsize=16)
def _system(crs: str) -> Any:
    return library("pyproj").CRS.from_user_input(crs)


def is_geographic(crs: str) -> bool:
    return bool(_system(crs).is_geographic)


def name_of(crs: str) -> str:
    return crs if len(crs) < 20 else _system(crs).name


def unit_of(crs: str) -> str:
    name = _system(crs).axis_info[0].unit_name
    return {"metre": "m", "kilometre": "km"}.get(name, name)


def well_known_text(crs: str) -> str:
    return _system(crs).to_wkt()


def converted(points: Array, source: str | None, target: str | None) -> Array:
    """A point that the target cannot hold becomes infinite. Where either system is unknown, nothing changes."""
    if source is None or target is None or source == target:
        return points
    found = np.column_stack(_transformer(source, target).transform(points[:, 0].tolist(), points[:, 1].tolist()))
    return np.where(np.isnan(points).any(axis=1, keepdims=True), np.nan, found)


@lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> Any:
    pyproj = library("pyproj")
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise OgiveError(f"no conversion leads from {name_of(source)} to {name_of(target)}; check both") from None


def are_degrees(points: Array) -> Array:
    """Which points could be a longitude and a latitude. A blank could."""
    return np.asarray(~(np.abs(points) > [360, 90]).any(axis=1))


def require_degrees(points: Array, names: tuple[str, str]) -> None:
    possible = are_degrees(points)
    if possible.all():
        return
    row = int(np.argmin(possible))
    remedy = "a latitude lies within ±90 and a longitude within ±360; correct it"
    if are_degrees(points[:, ::-1]).all():
        remedy = "the two seem to be swapped; exchange their names"
    where = f"{names[0]} = {points[row, 0]:.10g}, {names[1]} = {points[row, 1]:.10g}"
    raise RowError(f"{where} in row ", row, f" is nowhere on the globe: {remedy}")


def require_plausible(points: Array, crs: str, names: tuple[str, str]) -> None:
    """Refuses coordinates that cannot be in this system, and warns of those that are unlikely to be."""
    if is_geographic(crs):
        return require_degrees(points, names)
    known = np.flatnonzero(~np.isnan(points).any(axis=1))
    points, title = points[known], name_of(crs)
    if not len(points):
        return None
    if unit_of(crs) != "km" and (np.abs(points) <= 360).all():
        raise OgiveError(
            f"{names[0]} and {names[1]} look like degrees, but {title} is in {unit_of(crs)}; "
            f"give the system that they are written in, such as {DEGREES}"
        )
    outside = _outside(points, crs)
    remedy = "check the coordinates and their system"
    if np.median(_outside(points[:, ::-1], crs)) == 0 < np.median(outside):
        remedy = (
            f"{names[0]} and {names[1]} seem to be swapped, since the first must run east; exchange their names"
        )
    if outside.max() > FAR_OUTSIDE:
        row = int(np.argmax(outside > FAR_OUTSIDE))
        where = f"{names[0]} = {points[row, 0]:.10g}, {names[1]} = {points[row, 1]:.10g}"
        raise RowError(f"{where} in row ", known[row], f" is far outside the area that {title} is for: {remedy}")
    if outside.min() > 0:
        warnings.warn(f"every point is outside the area that {title} is for: {remedy}", stacklevel=2)
    return None


def _outside(points: Array, crs: str) -> Array:
    """By how many degrees each point misses the system's area of use."""
    system = _system(crs)
    degrees = converted(points, crs, system.geodetic_crs.to_wkt())
    is_placed, area = np.asarray(np.isfinite(degrees).all(axis=1)), system.area_of_use
    west, south, east, north = (-180, -90, 180, 90) if area is None else area.bounds
    longitude, latitude = np.where(is_placed[:, None], degrees, 0).T
    half = ((east - west) % 360 or 360) / 2  # an area may span the date line
    sideways = np.abs((longitude - west - half + 180) % 360 - 180) - half
    return np.where(is_placed, np.max([sideways, south - latitude, latitude - north], axis=0).clip(0), np.inf)
