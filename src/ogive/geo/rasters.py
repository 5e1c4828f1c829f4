"""Grids of cells, rasters of covariates, and GeoTIFF files that are written a block at a time."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.files import replacing
from ogive.geo import crs as systems
from ogive.geo.extra import library

ENDINGS = (".tif", ".tiff")
BLOCK = 256  # cells along a side
MOST_CELLS = 10**9
CACHE = 64 * 2**20  # bytes; left to itself, GDAL would fill a twentieth of the machine's memory


@dataclass(frozen=True, eq=False)
class Block:
    """A window of a grid, and the centres of those of its cells that are `inside` the map."""

    window: Any
    inside: Array
    centres: Array


@dataclass(frozen=True)
class Grid:
    transform: Any  # from a column and a row to coordinates
    width: int
    height: int
    crs: str | None

    @classmethod
    def covering(cls, low: Array, high: Array, cell: float, crs: str | None) -> "Grid":
        """North up, with its edges at multiples of the cell's size, so that maps of one size line up."""
        if not max(np.prod((high - low) / cell), np.max((high - low) / cell)) <= MOST_CELLS:
            raise OgiveError(f"cells of {cell:g} would number over {MOST_CELLS:,}; choose larger ones")
        first, last = np.floor(low / cell + 1e-6), np.ceil(high / cell - 1e-6)
        width, height = np.maximum(last - first, 1).astype(int).tolist()
        transform = library("rasterio").Affine(cell, 0, first[0] * cell, 0, -cell, (first[1] + height) * cell)
        return cls(transform, width, height, crs)

    @classmethod
    def centred_on(cls, across: Array, up: Array, crs: str | None) -> "Grid":
        """Of evenly spaced, rising positions."""
        east, north = (np.ptp(one) / (len(one) - 1) for one in (across, up))
        transform = library("rasterio").Affine(east, 0, across[0] - east / 2, 0, -north, up[-1] + north / 2)
        return cls(transform, len(across), len(up), crs)

    @property
    def bounds(self) -> Array:
        """The lowest coordinates, and then the highest."""
        corners = _applied(self.transform, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * [self.width, self.height])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def coarser(self, side: int) -> "Grid":
        """With at most so many cells along either side."""
        factor = math.ceil(max(self.width, self.height) / side)
        a, b, c, d, e, f = self.transform[:6]
        transform = type(self.transform)(a * factor, b * factor, c, d * factor, e * factor, f)
        return Grid(transform, math.ceil(self.width / factor), math.ceil(self.height / factor), self.crs)

    def windows(self) -> list[Any]:
        window = library("rasterio.windows").Window
        return [
            window(left, top, min(BLOCK, self.width - left), min(BLOCK, self.height - top))
            for top in range(0, self.height, BLOCK)
            for left in range(0, self.width, BLOCK)
        ]

    def blocks(self, mask: Any = None) -> Iterator[Block]:
        """A cell is inside the `mask`, a Shapely geometry, if its centre is."""
        windows = self.windows()
        for done, window in enumerate(windows):
            progress.report("mapping", done, len(windows))
            rows, columns = np.mgrid[window.toslices()].reshape(2, -1) + 0.5
            centres = _applied(self.transform, np.column_stack([columns, rows]))
            inside = (
                np.ones(len(centres), bool) if mask is None else library("shapely").intersects_xy(mask, centres)
            )
            yield Block(window, inside, centres[inside])


def _applied(transform: Any, points: Array) -> Array:
    matrix = np.reshape(transform[:6], (2, 3))
    return points @ matrix[:, :2].T + matrix[:, 2]


class Raster:
    """The one band of a file, in any format that GDAL reads."""

    def __init__(self, path: str) -> None:
        self.path = path
        if not os.path.isfile(os.path.expanduser(path)):
            raise OgiveError(f"cannot read {path}: there is no such file; check the path")
        with self._opened() as file:
            if file.count != 1:
                raise OgiveError(f"{path} has {file.count} bands; save the one that is meant as a file of its own")
            if file.transform.is_identity:
                raise OgiveError(f"{path} does not say where its cells are; georeference it in a GIS")
            crs = systems.as_text(file.crs.to_wkt()) if file.crs else None
            self.grid = Grid(file.transform, file.width, file.height, crs)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        rasterio = library("rasterio")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                file = rasterio.open(Path(self.path).expanduser().resolve())
            with file:
                yield file
        except rasterio.errors.RasterioError as error:
            raise OgiveError(f"cannot read {self.path} as a raster ({error}); save it again as GeoTIFF") from None

    def at(self, points: Array, crs: str | None) -> Array:
        """The value of the cell that holds each point, or NaN where there is none."""
        grid, values = self.grid, np.full(len(points), np.nan)
        points = systems.converted(points, crs, grid.crs).copy()
        points[~np.isfinite(points)] = np.nan
        if (own := grid.crs or crs) and systems.is_geographic(own):
            middle = _applied(grid.transform, np.array([grid.width, grid.height]) / 2)[0]
            points[:, 0] -= 360 * np.round((points[:, 0] - middle) / 360)
        cells = np.floor(_applied(~grid.transform, points))
        within = np.flatnonzero(((cells >= 0) & (cells < [grid.width, grid.height])).all(axis=1))
        cells = cells[within].astype(int)
        # A fine raster under a coarse map is read in parts, and only where a point lies.
        parts = cells // (4 * BLOCK) @ [1, grid.width]
        with self._opened() as file:
            for chosen in (parts == part for part in np.unique(parts)):
                (left, top), (right, bottom) = cells[chosen].min(axis=0), cells[chosen].max(axis=0) + 1
                read = file.read(1, window=((top, bottom), (left, right)), masked=True)
                found = read[cells[chosen, 1] - top, cells[chosen, 0] - left].astype(float).filled(np.nan)
                values[within[chosen]] = found * file.scales[0] + file.offsets[0]
        return np.where(np.isfinite(values), values, np.nan)


def write_geotiff(
    path: str, grid: Grid, blocks: Iterable[tuple[Any, Mapping[str, Array]]], tags: Mapping[str, str]
) -> None:
    """`blocks` has windows, each with a flat array for every band, by its name. The rest is no-data, as NaN is."""
    rasterio, file = library("rasterio"), None
    settings = {"driver": "GTiff", "dtype": "float32", "nodata": np.nan, "compress": "deflate", "predictor": 3}
    settings |= {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "bigtiff": "if_safer", "zlevel": 1}
    settings |= {"width": grid.width, "height": grid.height, "transform": grid.transform, "crs": grid.crs}
    with replacing(path) as draft, rasterio.Env(GDAL_CACHEMAX=CACHE), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        try:
            with ExitStack() as stack:
                for window, bands in blocks:
                    if file is None:
                        file = stack.enter_context(
                            rasterio.open(Path(draft.name), "w", count=len(bands), **settings)
                        )
                        file.descriptions = list(bands)
                        file.update_tags(**tags)
                    values = np.array(list(bands.values())).clip(-3e38, 3e38).astype(np.float32)
                    file.write(values.reshape(len(bands), window.height, window.width), window=window)
            # GDAL only logs a failure while it closes the file.
            with rasterio.open(Path(draft.name)) as written:
                for window in grid.windows():
                    written.read(1, window=window)
        except rasterio.errors.RasterioError as error:
            raise OgiveError(
                f"cannot write {path} ({error.__cause__ or error}); check that the disk has room"
            ) from None
    for ending in (".aux.xml", ".ovr"):  # a GIS would show the earlier map's statistics and overviews
        Path(path + ending).unlink(missing_ok=True)
