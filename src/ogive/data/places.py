"""Where rows are: which columns say so, in what coordinate system, and how far apart the sites lie."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.roles import is_a_coordinate
from ogive.errors import OgiveError
from ogive.geo import crs as systems
from ogive.geo.geometries import Geometries, points_within
from ogive.kernels.sphere import EARTH_RADIUS, in_space

MOST_UNLIKE = 5.0  # the ratio of two coordinates' spreads, beyond which their units may differ
MOST_DISTORTION = 1.25  # the factor by which a degree of longitude may change across a region that counts as flat
_NAMES = {True: [("lon", "lat"), ("longitude", "latitude")], False: [("x", "y"), ("easting", "northing")]}


@dataclass(frozen=True)
class Place:
    """Two inputs, by name. Only degrees have a `meridian`, and longitudes are kept within 180° of it."""

    east: str
    north: str
    crs: str | None = None
    meridian: float | None = None

    @property
    def names(self) -> tuple[str, str]:
        return self.east, self.north

    @property
    def on_sphere(self) -> bool:
        return self.meridian is not None

    @property
    def system(self) -> str | None:
        """Degrees in no stated system are taken for those of GPS."""
        return self.crs or (systems.DEGREES if self.on_sphere else None)

    @property
    def unit(self) -> str | None:
        """Of distances, if it is known."""
        return "km" if self.on_sphere else self.crs and systems.unit_of(self.crs)

    def columns(self, names: Sequence[str]) -> list[int]:
        return [names.index(self.east), names.index(self.north)]

    def wrapped(self, points: Array) -> Array:
        """Each place written in one way. Impossible degrees are refused."""
        if self.meridian is None:
            return points
        systems.require_degrees(points, self.names)
        turns = np.round((points[:, 0] - self.meridian) / 360)
        return np.column_stack([points[:, 0] - 360 * turns, points[:, 1]])

    def in_space(self, points: Array) -> Array:
        """Coordinates between which distances are straight lines."""
        return in_space(EARTH_RADIUS, points) if self.on_sphere else points

    @property
    def farthest(self) -> float | None:
        return np.pi * EARTH_RADIUS if self.on_sphere else None

    def between(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The distance along the ground between each two points, and its direction in degrees east of north."""
        if not self.on_sphere:
            east, north = (second - first).T
            return np.hypot(east, north), np.degrees(np.arctan2(east, north))
        a, b = in_space(1.0, first), in_space(1.0, second)
        east, north = (np.einsum("ij,ij->i", b - a, axis) for axis in _compass(a + b))
        angle = 2 * np.arctan2(np.linalg.norm(b - a, axis=1), np.linalg.norm(a + b, axis=1))
        return EARTH_RADIUS * angle, np.degrees(np.arctan2(east, north))

    def moved(self, point: Array, distances: Array, direction: float) -> Array:
        """The points at these distances from one."""
        heading = np.array([np.sin(np.radians(direction)), np.cos(np.radians(direction))])
        if not self.on_sphere:
            return point + np.outer(distances, heading)
        start, angles = in_space(1.0, point[None]), distances[:, None] / EARTH_RADIUS
        x, y, z = (np.cos(angles) * start + np.sin(angles) * (heading @ np.vstack(_compass(start)))).T
        return self.wrapped(np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])))

    def is_flat(self, points: Array) -> bool:
        """Whether the two columns serve as a plane here: away from the poles and from the longitudes' seam."""
        if not self.on_sphere:
            return True
        widths = np.cos(np.radians(points[:, 1]))
        return bool(np.ptp(points[:, 0]) < 90 and widths.max() < MOST_DISTORTION * widths.min())

    def stretch(self, points: Array, across: str) -> float | None:
        """For a picture with that column across it: how long a unit up is drawn, if the two have one scale."""
        aspect = self.aspect(points) if self.is_flat(points) else 1.0
        return aspect and (aspect if across == self.east else 1 / aspect)

    def aspect(self, points: Array) -> float | None:
        """How much longer a unit to the north is than one to the east. None if their units may differ."""
        if self.on_sphere:
            return float(1 / np.cos(np.radians(min(abs(points[:, 1].min() + points[:, 1].max()) / 2, 80))))
        east, north = points.std(axis=0)
        is_one_unit = self.crs or self.names != ("x", "y") or east / MOST_UNLIKE < north < east * MOST_UNLIKE
        return 1.0 if is_one_unit else None

    def warn_if_swapped(self, points: Array, fitted: Array) -> None:
        low, high = fitted.min(axis=0), fitted.max(axis=0)
        reach = (high - low).max() / 2
        near, if_swapped = (
            ((one > low - reach) & (one < high + reach)).all(axis=1) for one in (points, points[:, ::-1])
        )
        if len(points) and not near.any() and if_swapped.all() and self.aspect(fitted):
            warnings.warn(
                f"{self.east} and {self.north} seem to be swapped: every point is far from the fitted ones, and "
                "would be among them the other way round",
                stacklevel=4,
            )


def _compass(up: Array) -> tuple[Array, Array]:
    """The unit vectors to the east and to the north, where these point to the sky."""
    longitude = np.arctan2(up[:, 1], up[:, 0])
    east = np.column_stack([-np.sin(longitude), np.cos(longitude), np.zeros(len(up))])
    return east, np.cross(up, east) / np.maximum(np.linalg.norm(up, axis=1, keepdims=True), 1e-300)


def coordinate_names(
    points: Array, crs: str | None, columns: Mapping[str, Any]
) -> tuple[tuple[str, str], list[str]]:
    """What to call a geometry's coordinates beside these columns of numbers, and those that only repeat them."""
    again = [name for name, values in columns.items() if is_a_coordinate(name) and _follows(values, points)]
    taken = {name.casefold() for name in columns if name not in again}
    for names in _NAMES[crs is not None and systems.is_geographic(crs)]:
        if taken.isdisjoint(names):
            return names, again
    raise OgiveError(f"the points' coordinates need the names {names[0]} and {names[1]}; rename those columns")


def _follows(values: Any, points: Array) -> bool:
    """As the same places do in any other system."""
    values = np.asarray(values)
    if values.dtype.kind not in "iuf":
        return False
    known = np.isfinite(values) & np.isfinite(points).all(axis=1)
    if not known.any():
        return False
    values, points = values[known] - values[known].mean(), points[known] - points[known].mean(axis=0)
    return bool(
        np.linalg.norm(values - points @ np.linalg.lstsq(points, values)[0]) <= 0.1 * np.linalg.norm(values)
    )


def in_system(x: Any, crs: Any) -> Any:
    """A GeoDataFrame, converted if both its system and another are known. Anything else stays."""
    geometries = None if crs is None else Geometries.of(x)
    if geometries is None:
        return x
    return x.set_crs(systems.as_text(crs)) if geometries.crs is None else x.to_crs(systems.as_text(crs))


def without_geometry(x: Any, place: Place | None = None) -> tuple[Any, Place | None]:
    """A GeoDataFrame as a plain one with its points' coordinates, which are those of a model's `place` if given."""
    geometries = Geometries.of(x)
    if geometries is None:
        return x, None
    frame = _attributes(x)
    if place is None:
        points = geometries.points()
        names, again = coordinate_names(points, geometries.crs, {str(name): one for name, one in frame.items()})
        frame, place = frame.drop(columns=again), Place(*names, geometries.crs)
    elif place.system is None and set(place.names) <= set(frame):  # only the columns are surely in its system
        return frame, place
    else:
        points = geometries.points(place.system)
    return frame.assign(**dict(zip(place.names, points.T, strict=True))), place


def over_polygons(x: Any, place: Place) -> tuple[Any, Array, Array] | None:
    """For a GeoDataFrame of polygons: rows all over them, the area that each stands for, and its polygon."""
    geometries = Geometries.of(x)
    if geometries is None or not geometries.are_polygons:
        return None
    points, areas = zip(
        *(points_within(one, place.on_sphere) for one in geometries.polygons(place.system)), strict=True
    )
    owners = np.repeat(np.arange(len(x)), list(map(len, areas)))
    frame = _attributes(x).iloc[owners].assign(**dict(zip(place.names, np.vstack(points).T, strict=True)))
    return frame, np.concatenate(areas), owners


def _attributes(x: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(x.drop(columns=x.geometry.name) if x.ndim == 2 else None, index=x.index)


@dataclass(frozen=True, eq=False)
class Sites:
    """How the rows' places are laid out. Lengths are in km on the sphere, and one an axis if units may differ."""

    place: Place
    columns: list[int]  # east and north, among the inputs
    points: Array  # each once
    rows: int

    @classmethod
    def of(cls, place: Place, names: Sequence[str], x: Array) -> "Sites":
        columns = place.columns(names)
        return cls(place, columns, np.unique(x[:, columns], axis=0), len(x))

    @property
    def are_stations(self) -> bool:
        """Whether most rows are at a site that is read again and again."""
        return self.rows >= 2 * len(self.points)

    @property
    def is_flat(self) -> bool:
        return self.place.is_flat(self.points)

    @cached_property
    def extent(self) -> Array:
        spans = np.ptp(self.place.in_space(self.points), axis=0)
        if self.place.aspect(self.points):
            spans = spans.max(keepdims=True)
        return np.where(spans > 0, spans, 1.0)

    @cached_property
    def spacing(self) -> Array:
        """The usual distance to the nearest other site."""
        from scipy.spatial import KDTree

        scaled = np.unique(self.place.in_space(self.points) / self.extent, axis=0)
        return self.extent * (np.median(KDTree(scaled).query(scaled, 2)[0][:, 1]) if len(scaled) > 1 else 1.0)

    def in_steps(self, x: Array) -> Array:
        """Encoded rows as points in space, in units of the spacing."""
        return self.place.in_space(x[:, self.columns]) / self.spacing
