"""An answer whose rows lie on a grid, as labelled arrays."""

import math
from typing import Any

import numpy as np

from ogive.data.assignment import columns_with, place_of
from ogive.errors import OgiveError
from ogive.geo import crs as systems
from ogive.geo.extra import library
from ogive.queries.answers import Answer
from ogive.queries.grids import EMPTIEST, lattice_of


def as_dataset(answer: Answer, table: Any) -> Any:
    """`table` has a row for each that was asked. Cells that no row fills are NaN."""
    xarray, inputs = library("xarray"), answer.data.inputs.as_given
    x, table = answer.x[:, : len(inputs.fields)], table if answer.known is None else table[answer.known]
    if not len(x):
        raise OgiveError("no row has all its inputs, so there is no grid; give at least one that does")
    place = place_of(answer.data)
    located = columns_with(answer.data, "time") + (place.columns(inputs.names)[::-1] if place else [])
    varied = [j for j in dict.fromkeys([*located, *range(x.shape[1])]) if np.ptp(x[:, j])] or [0]
    axes = [j for j in located if j in varied]
    if not axes or len(np.unique(x[:, axes], axis=0)) < len(np.unique(x, axis=0)):  # others are no mere covariates
        axes = varied
    most, fields = EMPTIEST * len(x), inputs.fields
    found = [
        (lattice_of(x[:, j], most) if fields[j].kind == "number" else None)
        or np.unique(x[:, j], return_inverse=True)
        for j in axes
    ]
    shape = [len(positions) for positions, _ in found]
    if math.prod(shape) > most or (len(axes) > 1 and len(x) > 3 and min(shape) == len(x)):
        raise OgiveError("these rows do not lie on a grid; predict at post.grid(), or use to_frame()")
    names, variables = [fields[j].name for j in axes], {}
    for name, column in table.items():
        cells = np.full(shape, np.nan, float if column.dtype.kind == "f" else object)
        cells[tuple(places for _, places in found)] = column.to_numpy()
        variables[f"{name}_predicted" if name in inputs.names else name] = (names, cells)
    coordinates = {
        fields[j].name: fields[j].decode(positions) for j, (positions, _) in zip(axes, found, strict=True)
    }
    coordinates |= {one.name: one.decode(x[:1, j])[0] for j, one in enumerate(fields) if j not in varied}
    dataset = xarray.Dataset(variables, coordinates, {"target": answer.subject.label})
    if place is not None and place.system is not None:  # as the CF conventions have it
        dataset.coords["spatial_ref"] = ((), 0, {"crs_wkt": systems.well_known_text(place.system)})
        for name in variables:
            dataset[name].encoding["grid_mapping"] = "spatial_ref"
        for name, axis in zip(place.names, "XY", strict=True):
            dataset[name].attrs["axis"] = axis
    return dataset
