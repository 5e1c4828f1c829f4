"""What `ogive predict -o map.tif` writes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ogive import progress
from ogive.arrays import Array
from ogive.cli.cells import Cells
from ogive.cli.terminal import say
from ogive.data.assignment import place_of
from ogive.errors import OgiveError
from ogive.geo import crs as systems
from ogive.geo.rasters import Grid, write_geotiff
from ogive.queries.grids import EMPTIEST, lattice_of


def write_cells(
    path: str, model: Any, cells: Cells, answer: Callable[[pd.DataFrame], pd.DataFrame], tags: dict[str, str]
) -> None:
    def parts() -> Iterator[tuple[Any, Array, pd.DataFrame]]:
        for block, rows in cells.blocks():
            with progress.listening(lambda *_: None):  # the bar counts blocks
                table = answer(rows)
            yield block.window, np.flatnonzero(block.inside), table

    _write(path, model, cells.grid, parts(), tags)


def write_rows(path: str, model: Any, x: pd.DataFrame, table: pd.DataFrame, tags: dict[str, str]) -> None:
    """Predictions at the rows of a file, which must be the centres of cells."""
    place = place_of(getattr(model, "joint", model).data)
    if place is None:
        raise OgiveError(f"the model has no place, so {path} cannot hold its predictions; write a table")
    known = x[list(place.names)].notna().all(axis=1).to_numpy()
    across, up = (lattice_of(x[name].to_numpy(float)[known], EMPTIEST * len(x)) for name in place.names)
    if across is None or up is None or x[known].duplicated(list(place.names)).any():
        raise OgiveError(
            "a raster needs one row for each cell of an even grid, in the model's coordinate system; "
            "write these points as a table, or leave the file out and give --cell"
        )
    grid, table = Grid.centred_on(across[0], up[0], place.system), table[known]

    def parts() -> Iterator[tuple[Any, Array, pd.DataFrame]]:
        for window in grid.windows():
            column, row = across[1] - window.col_off, grid.height - 1 - up[1] - window.row_off
            own = (column >= 0) & (column < window.width) & (row >= 0) & (row < window.height)
            if own.any():
                yield window, (row * window.width + column)[own], table[own]

    _write(path, model, grid, parts(), tags)


def _write(
    path: str, model: Any, grid: Grid, parts: Iterable[tuple[Any, Array, pd.DataFrame]], tags: dict[str, str]
) -> None:
    """`parts` has windows, the flat positions of some of their cells, and a table of those."""
    codes = {label: code for code, label in enumerate(getattr(model, "classes", ()))}
    is_coded = any(isinstance(label, str | bool) for label in codes)
    names: list[str] = []

    def blocks() -> Iterator[tuple[Any, dict[str, Array]]]:
        for window, positions, table in parts:
            names[:] = names or sorted(table, key=lambda name: str(name).endswith("median") and not codes)
            bands = np.full((len(names), window.height * window.width), np.nan)
            for band, name in zip(bands, names, strict=True):
                column = table[name if name in table else name.removesuffix("median") + "mean"]
                band[positions] = column.map(codes) if is_coded and column.dtype.kind != "f" else column
            yield window, dict(zip(names, bands, strict=True))

    legend = ", ".join(f"{code} = {label}" for label, code in codes.items()) if is_coded else ""
    write_geotiff(path, grid, blocks(), tags | ({"classes": legend} if legend else {}))
    system = (
        f"in {systems.name_of(grid.crs)}" if grid.crs else "in no coordinate system (fit with --crs to name one)"
    )
    say(f"Wrote {path}: {grid.width:,} × {grid.height:,} cells of {abs(grid.transform.a):.6g}, {system}.")
    say(f"Its bands are {', '.join(names)}." + (f" Classes: {legend}." if legend else ""))
