"""Points and polygons, from GeoDataFrames and from the files of a GIS."""

import json
import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.geo import crs as systems
from ogive.geo.extra import library

ENDINGS = (".gpkg", ".geojson", ".json", ".shp", ".shp.zip", ".fgb")
POINTS_A_POLYGON = 1000
MOST_TESTED = 2_000_000  # points in the rectangle around a thin polygon
_POINT, _POLYGONS = 0, (3, 6)  # Shapely's numbers for them


@dataclass(frozen=True, eq=False)
class Geometries:
    shapes: Array  # Shapely's, or None for a row without one
    crs: str | None

    @classmethod
    def of(cls, given: Any) -> "Geometries | None":
        """Those of a GeoDataFrame or a GeoSeries. Anything else has none."""
        if not type(given).__module__.startswith("geopandas") or not hasattr(given, "geometry"):
            return None
        column = given.geometry
        return cls(np.asarray(column.array, object), None if column.crs is None else systems.as_text(column.crs))

    def points(self, crs: str | None = None) -> Array:
        """A row of (east, north) for each, in another system if one is given."""
        shapely = library("shapely")
        first, counts = shapely.get_geometry(self.shapes, 0), shapely.get_num_geometries(self.shapes)
        present = ~(shapely.is_missing(self.shapes) | shapely.is_empty(self.shapes))
        if (others := present & ((counts != 1) | (shapely.get_type_id(first) != _POINT))).any():
            raise OgiveError(
                f"it holds a {self.shapes[np.argmax(others)].geom_type} where a point is needed; "
                "use the centroids, or give polygons to a mask or an average"
            )
        points = np.full((len(first), 2), np.nan)
        points[present] = shapely.get_coordinates(first[present])
        if self.crs is not None:
            systems.require_plausible(points, self.crs, ("x", "y"))
        return systems.converted(points, self.crs, crs)

    @property
    def are_polygons(self) -> bool:
        return bool(np.isin(library("shapely").get_type_id(self.shapes), _POLYGONS).any())

    def polygons(self, crs: str | None) -> Array:
        shapely = library("shapely")
        sound = np.isin(shapely.get_type_id(self.shapes), _POLYGONS) & ~shapely.is_empty(self.shapes)
        if not len(sound) or not sound.all():
            which = f"feature {np.argmin(sound) + 1} is no polygon" if len(sound) else "there are no features"
            raise OgiveError(f"{which}; give a layer that holds only polygons")
        if crs is None or self.crs in (None, crs):
            return shapely.make_valid(self.shapes)
        # An edge that is straight in one system bends in another.
        dense = shapely.segmentize(self.shapes, shapely.length(self.shapes) / 200)
        found = shapely.transform(dense, lambda points: systems.converted(points, self.crs, crs))
        if not np.isfinite(shapely.bounds(found)).all():
            raise OgiveError(
                f"a polygon cannot be converted to {systems.name_of(crs)}; check its coordinate system"
            )
        return shapely.make_valid(found)


def is_layer(path: str) -> bool:
    """Whether the name is that of a GIS file other than GeoParquet."""
    return path.lower().endswith(ENDINGS)


def read_layer(path: str, layer: str | int | None = None) -> tuple[Any, Geometries]:
    """The attributes as an Arrow table, and the geometries. `layer` is a name, or a number from 1."""
    pyogrio, path = library("pyogrio"), os.path.abspath(os.path.expanduser(path))
    if not os.path.isfile(path):
        raise OgiveError("there is no such file; check the path")
    try:
        names = [str(name) for name, kind in pyogrio.list_layers(path) if kind is not None]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL's remarks on a file that it reads all the same
            about, table = pyogrio.read_arrow(path, layer=_chosen(names, layer))
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError) as error:
        raise OgiveError(f"it is damaged or no GIS file ({error}); save it again") from None
    return _split(table, about["geometry_name"] or "wkb_geometry", about["crs"])


def _chosen(names: list[str], layer: str | int | None) -> str:
    if not names:
        raise OgiveError("it has no layer of points or polygons; choose another file")
    if layer is None and len(names) > 1:
        raise OgiveError(f"it has the layers {', '.join(map(repr, names))}; pick one with --layer")
    found = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if layer is not None and str(layer) not in found:
        raise OgiveError(f"it has no layer {layer!r}; {alternatives(layer, names)}")
    return found[str(layer or 1)]


def from_geoparquet(table: Any) -> tuple[Any, Geometries | None]:
    """The same from a Parquet file's table, which has geometries only if its notes say so."""
    notes = (table.schema.metadata or {}).get(b"geo")
    if notes is None:
        return table, None
    try:
        about = json.loads(notes)
        name = about["primary_column"]
        encoding, crs = about["columns"][name]["encoding"], about["columns"][name].get("crs", systems.DEGREES)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise OgiveError("its description of the geometry is damaged; save it again") from None
    if name not in table.column_names:
        return table, None
    if encoding != "WKB":
        raise OgiveError(f"its geometry is encoded as {encoding!r}; save it with the usual encoding, WKB")
    return _split(table, name, crs)


def _split(table: Any, name: str, crs: Any) -> tuple[Any, Geometries]:
    shapely = library("shapely")
    try:
        shapes = shapely.from_wkb(np.array(table[name].to_pylist(), object))
    except (shapely.errors.GEOSException, NotImplementedError, TypeError) as error:
        raise OgiveError(f"its geometry cannot be read ({error}); save it as plain points or polygons") from None
    # A GeoPackage without a system names a stand-in.
    is_known = crs is not None and "undefined" not in str(crs)[:40].lower()
    return table.drop_columns(name), Geometries(shapes, systems.as_text(crs) if is_known else None)


def read_geometries(path: str, layer: str | int | None = None) -> tuple[Any, Geometries | None]:
    """Of a GIS file or GeoParquet. Any other file is not opened, and gives nothing."""
    try:
        if is_layer(path):
            return read_layer(path, layer)
        if not path.lower().endswith((".parquet", ".geoparquet")):
            return None, None
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(os.path.expanduser(path)) as file:
            return from_geoparquet(file.read()) if b"geo" in (file.schema_arrow.metadata or {}) else (None, None)
    except (OSError, ValueError) as error:
        raise OgiveError(f"cannot read {path}: {error}") from None


def bounds_of(shapes: Any) -> Array:
    """The lowest coordinates, and then the highest."""
    return library("shapely").total_bounds(shapes).reshape(2, 2)


def joined(polygons: Array) -> Any:
    """One geometry that covers them all, ready for many tests of points."""
    shapely = library("shapely")
    whole = shapely.union_all(polygons)
    shapely.prepare(whole)
    return whole


def points_within(polygon: Any, in_degrees: bool) -> tuple[Array, Array]:
    """Points that are spread evenly over a polygon, and the area that each stands for."""
    shapely, points, areas = library("shapely"), [], []
    if not polygon.area > 0:
        raise OgiveError("a polygon has no area; correct it or leave it out")
    for part in shapely.get_parts(polygon):
        if not part.area > 0:
            continue
        low, high = np.reshape(part.bounds, (2, 2))
        cell = np.sqrt(max(polygon.area / POINTS_A_POLYGON, np.prod(high - low) / MOST_TESTED))
        counts = np.ceil((high - low) / cell).astype(int)
        axes = [
            a + (b - a) * (np.arange(count) + 0.5) / count for a, b, count in zip(low, high, counts, strict=True)
        ]
        lattice = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        shapely.prepare(part)
        found = lattice[shapely.intersects_xy(part, lattice)]
        points.append(found if len(found) else shapely.get_coordinates(part.representative_point()))
        areas.append(np.full(len(points[-1]), part.area / len(points[-1])))
    every = np.vstack(points)
    return every, np.concatenate(areas) * (np.cos(np.radians(every[:, 1])) if in_degrees else 1.0)
