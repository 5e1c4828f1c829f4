"""A file's points as two columns, in the coordinate system that they are wanted in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ogive.data.places import coordinate_names
from ogive.errors import OgiveError, rows_numbered
from ogive.geo import crs as systems
from ogive.geo.geometries import Geometries
from ogive.tables.cells import key, keys_in
from ogive.tables.schema import Schema


@dataclass(frozen=True)
class Coordinates:
    """The columns that were made of a file's points."""

    names: tuple[str, ...] = ()
    crs: str | None = None
    notes: tuple[str, ...] = ()


def with_coordinates(
    table: pa.Table, geometries: Geometries, given: str | None, wanted: Sequence[str], fitted: Schema | None
) -> tuple[pa.Table, Coordinates]:
    """A file for a fit is converted to the `given` system, and a later one to its model's.

    The given one also stands in where the file names none. Polygons give no columns.
    """
    crs = None if given is None else systems.as_text(given)
    if geometries.are_polygons:
        return table, Coordinates(notes=("its polygons are passed over, since only points give a place",))
    source, place = geometries.crs or crs, fitted.place if fitted else ()
    target = fitted.crs if fitted else crs or source
    if fitted and (not place or (target is None and keys_in(place) <= keys_in(table.column_names))):
        return table, Coordinates()  # only the columns are surely in the model's system
    with rows_numbered(range(1, len(table) + 1)):
        points = Geometries(geometries.shapes, source).points(target)
    if np.isinf(points).any():
        raise OgiveError(
            f"a point lies where {systems.name_of(target or '')} does not reach; choose another system"
        )
    if place:
        again = [name for name in table.column_names if key(name) in keys_in(place)]
    else:
        kept = keys_in(wanted)
        columns = {name: None if key(name) in kept else table[name].to_numpy() for name in table.column_names}
        place, again = coordinate_names(points, target, columns)
    table = table.drop_columns(again)
    for position, name in enumerate(place):
        table = table.add_column(position, name, pa.array(points[:, position], from_pandas=True))
    note = f"points as {' and '.join(place)}{system_note(source, target)}"
    notes = (note, f"passed over {', '.join(again)}, which the points replace") if again else (note,)
    return table, Coordinates(tuple(place), target, notes)


def system_note(source: str | None, target: str | None) -> str:
    if source is None or target is None:
        return ", taken as they are"
    converted = "" if source == target else f", converted from {systems.name_of(source)}"
    return f" in {systems.name_of(target)}{converted}"
