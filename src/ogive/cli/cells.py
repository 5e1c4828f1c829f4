"""The places at which a map is asked, and what the model's other inputs are there."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.cli.points import parse_grid
from ogive.data.assignment import names_the_sites, place_of, points_of, roles_of
from ogive.data.frames import label_of
from ogive.data.places import Place, Sites
from ogive.errors import OgiveError, alternatives
from ogive.geo import crs as systems
from ogive.geo.geometries import Geometries, bounds_of, joined, points_within, read_geometries
from ogive.geo.rasters import Block, Grid, Raster
from ogive.queries.grids import MOST_POINTS, encoded_range
from ogive.words import in_prose

CELLS_A_SIDE = 200
NEW_GROUP = "(unsampled)"


@dataclass(frozen=True)
class Surroundings:
    """Where each input comes from at a point that no table describes."""

    place: Place
    fitted: Array  # the sampled points
    rasters: dict[str, Raster]
    held: dict[str, Any]
    ranges: dict[str, Array]  # of the coordinates, as far as they were given

    @classmethod
    def of(cls, model: Any, grid: list[str] | None, rasters: list[str] | None) -> "Surroundings":
        data = getattr(model, "joint", model).data
        if (place := place_of(data)) is None:
            raise OgiveError(
                "the model has no place; fit it with columns called x and y or lon and lat, or --role A,B=place"
            )
        fields = {field.name: field for field in model.inputs.fields}
        others = [name for name in fields if name not in place.names]
        given = {}
        for name, values in parse_grid(model, grid or [])[1].items():
            if name not in fields:
                raise OgiveError(f"--grid names {name!r}, which is no input; {alternatives(name, fields)}")
            if values is not None:
                given[name] = encoded_range(fields[name], values, "the grid's")
            if name in given and len(given[name]) != (1 if name in others else 2):
                form = "one value, as NAME=VALUE" if name in others else "a range, as NAME=FROM..TO"
                raise OgiveError(f"on a map, --grid gives {name!r} {form}")
        held = {name: fields[name].decode(given[name])[0] for name in others if name in given}
        sources = dict(_raster_for(spec, others) for spec in rasters or [])
        if both := held.keys() & sources.keys():
            raise OgiveError(f"{min(both)!r} has both a raster and a value; leave out one of them")
        sites, roles = Sites.of(place, data.inputs.names, data.x), roles_of(data)
        for name in (name for name in others if name not in held and name not in sources):
            column, is_text = data.inputs.names.index(name), fields[name].kind == "category"
            if roles[name] == "group" or (is_text and names_the_sites(data, column, sites)):
                held[name] = NEW_GROUP if is_text else data.x[:, column].max() + 1
                warnings.filterwarnings("ignore", f".*{NEW_GROUP}.*as a new category")
        if lacking := [name for name in others if name not in held and name not in sources]:
            raise OgiveError(
                f"the model also needs {in_prose(lacking)} in every cell; give a raster, as --raster "
                f"{lacking[0]}=FILE.tif, or one value, as --grid {lacking[0]}=VALUE"
            )
        ranges = {name: np.sort(given[name]) for name in place.names if name in given}
        return cls(place, points_of(data, place), sources, held, ranges)

    def rows(self, points: Array, crs: str | None) -> tuple[pd.DataFrame, Array]:
        """The inputs at those of the points that every raster covers, and which those are."""
        own = systems.converted(points, crs, self.place.system)
        columns = dict(zip(self.place.names, own.T, strict=True))
        columns |= {name: raster.at(points, crs) for name, raster in self.rasters.items()}
        known = np.asarray(np.isfinite(list(columns.values())).all(axis=0))
        if self.place.on_sphere:
            known &= np.abs(own[:, 1]) <= 90
        return pd.DataFrame({name: values[known] for name, values in columns.items()} | self.held), known

    def within(self, polygon: Any, title: str) -> tuple[pd.DataFrame, Array]:
        """The inputs all over a polygon in the model's system, and the area that each row stands for."""
        points, areas = points_within(polygon, self.place.on_sphere)
        rows, known = self.rows(points, self.place.system)
        if not known.any():
            raise OgiveError(f"the rasters have no values in {title}; check what they cover")
        if (missed := areas[~known].sum() / areas.sum()) > 0.01:
            warnings.warn(
                f"The rasters have no values in {missed:.0%} of {title}, which is left out.", stacklevel=1
            )
        return rows, areas[known]

    def polygons(self, geometries: Geometries, path: str, crs: str | None) -> Array:
        try:
            polygons = geometries.polygons(crs)
        except OgiveError as error:
            raise OgiveError(f"{path}: {error}") from None
        self.require_near(bounds_of(geometries.shapes), geometries.crs, path)
        return polygons

    def require_near(self, bounds: Array, crs: str | None, path: str) -> None:
        """Where either system is unknown, only the numbers can show that they differ."""
        low, high = self.fitted.min(axis=0), self.fitted.max(axis=0)
        gap = np.maximum(bounds[0] - high, low - bounds[1]).max()
        if (crs is None or self.place.system is None) and gap > (high - low).max():
            remedy = "give the file its coordinate system" if crs is None else "fit the model again with --crs"
            raise OgiveError(f"{path} lies far from every sample, as if it were in another system; {remedy}")


def _raster_for(spec: str, inputs: list[str]) -> tuple[str, Raster]:
    name = max((name for name in inputs if spec.startswith(f"{name}=")), key=len, default=None)
    if name is None:
        known = alternatives(spec.partition("=")[0], inputs) if inputs else "the model has none"
        raise OgiveError(f"--raster takes COLUMN=FILE for an input other than the place, got {spec!r}; {known}")
    return name, Raster(spec.removeprefix(f"{name}="))


@dataclass(frozen=True)
class Cells:
    grid: Grid
    mask: Any
    surroundings: Surroundings

    @classmethod
    def of(
        cls,
        model: Any,
        grid: list[str] | None,
        rasters: list[str] | None,
        mask: str | None,
        cell: float | None = None,
        crs: str | None = None,
        layer: str | int | None = None,
    ) -> "Cells":
        """The first raster's grid, unless its size, its system or its extent is given."""
        around = Surroundings.of(model, grid, rasters)
        place, first = around.place, next((one.grid for one in around.rasters.values()), None)
        if cell is not None and not 0 < cell < math.inf:
            raise OgiveError(f"--cell must be positive, got {cell:g}")
        if crs is not None and place.system is None:
            raise OgiveError("the model has no coordinate system to convert from; fit it again with --crs")
        for raster in around.rasters.values():
            around.require_near(raster.grid.bounds, raster.grid.crs, raster.path)
        counts = [int(spec) for spec in grid or [] if spec.isdecimal()]
        is_followed = first is not None and cell is None and crs is None and not around.ranges and not counts
        system = (first.crs if first and is_followed else crs and systems.as_text(crs)) or place.system
        outline = None
        if mask is not None:
            if (geometries := read_geometries(mask, layer)[1]) is None:
                raise OgiveError(f"{mask} holds no polygons; give a GeoPackage, GeoJSON, shapefile or GeoParquet")
            outline = joined(around.polygons(geometries, mask, system))
        if first is not None and is_followed:
            return cls(Grid(first.transform, first.width, first.height, system), outline, around)
        low, high = _extent(around, outline, system)
        longest = float(np.max(high - low))
        if cell is not None and cell > longest:
            unit = f" {systems.unit_of(system)}" if system else ""
            raise OgiveError(
                f"--cell {cell:g} is wider than the whole map, which spans {longest:.4g}{unit}; give it in that "
                "unit, or choose a system in another with --crs"
            )
        size = cell or (longest / max(counts[-1], 1) if counts else _round_size(longest / CELLS_A_SIDE))
        return cls(Grid.covering(low, high, size, system), outline, around)

    def blocks(self) -> Iterator[tuple[Block, pd.DataFrame]]:
        """Those that have a cell of the map, with the inputs at each."""
        count = 0
        for block in self.grid.blocks(self.mask):
            rows, known = self.surroundings.rows(block.centres, self.grid.crs)
            block.inside[block.inside] = known
            count += len(rows)
            if len(rows):
                yield Block(block.window, block.inside, block.centres[known]), rows
        if not count:
            raise OgiveError("no cell lies inside the mask and all the rasters; check what they cover, and --cell")

    def table(self, side: int | None = None) -> pd.DataFrame:
        """The inputs in every cell, or in those of a coarser grid with at most `side` cells along each edge."""
        grid = self.grid if side is None else self.grid.coarser(side)
        if grid.width * grid.height > MOST_POINTS:
            raise OgiveError(f"{grid.width:,} × {grid.height:,} cells are too many for a table; write -o map.tif")
        return pd.concat(
            [rows for _, rows in Cells(grid, self.mask, self.surroundings).blocks()], ignore_index=True
        )


def polygon_rows(
    post: Any, path: str, by: str | None, grid: list[str] | None, rasters: list[str] | None, layer: Any, apart: bool
) -> dict[str, tuple[pd.DataFrame, Array]] | None:
    """The inputs and areas within each polygon, or each group of them, or all. None if the file has no polygons."""
    table, geometries = read_geometries(path, layer)
    if geometries is None or not geometries.are_polygons:
        return None
    around = Surroundings.of(post, grid, rasters)
    shapes = around.polygons(geometries, path, around.place.system)
    labels = [str(number) if apart else "" for number in range(1, len(shapes) + 1)]
    if by is not None:
        if by not in table.column_names:
            raise OgiveError(f"{path} has no column {by!r}; {alternatives(by, table.column_names)}")
        values = table[by].to_pylist()
        if None in values:
            raise OgiveError(f"polygon {values.index(None) + 1} has no value for {by!r}; fill it in, or remove it")
        labels = list(map(label_of, values))
    groups = pd.Series(range(len(labels))).groupby(np.array(labels), sort=False)
    return {
        str(label): around.within(joined(shapes[own.to_numpy()]), f"polygon {label}" if label else path)
        for label, own in groups
    }


def _extent(around: Surroundings, outline: Any, system: str | None) -> tuple[Array, Array]:
    """The given ranges, which are in the model's system; else the mask's; else the samples'."""
    if outline is not None and not around.ranges:
        low, high = bounds_of(outline)
        return low, high
    place, points = around.place, around.fitted.copy()
    if place.on_sphere and np.ptp(points[:, 0] % 360) < np.ptp(points[:, 0]) - 90:  # across the date line
        points[:, 0] %= 360
    if around.ranges:
        ends = [around.ranges.get(name, own) for name, own in zip(place.names, points.T, strict=True)]
        axes = [np.linspace(own.min(), own.max(), 21) for own in ends]  # the edges bend in another system
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    points = systems.converted(points, place.system, system)
    if not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise OgiveError("the map has no extent in its coordinate system; give a --mask, or ranges with --grid")
    return points.min(axis=0), points.max(axis=0)


def _round_size(size: float) -> float:
    unit = 10.0 ** math.floor(math.log10(size))
    return unit * max(step for step in (1, 2, 5) if step * unit <= size * (1 + 1e-9))
