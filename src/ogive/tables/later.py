"""Reading new rows under the schema of the fitted ones."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ogive.data.roles import are_named_in_degrees, coordinates_named
from ogive.errors import OgiveError, rows_numbered
from ogive.geo import crs as systems
from ogive.tables.accounts import account_of, describe_inputs, remarks_on
from ogive.tables.cells import key
from ogive.tables.columns import Column
from ogive.tables.layout import named_rows
from ogive.tables.options import ReadOptions
from ogive.tables.places import system_note
from ogive.tables.schema import ColumnSchema, Schema
from ogive.tables.table import Table
from ogive.words import counted


def file_schema(
    table: Table, inputs: dict[str, ColumnSchema], roles: dict[str, tuple[str, ColumnSchema]]
) -> Schema:
    """These columns' schemas, with what was settled about the whole file."""
    return Schema(
        inputs,
        roles,
        missing=tuple(map(str, table.options.missing)),
        timezone=table.options.timezone,
        columns=tuple(table.names),
        numbered=table.layout.header is None,
        delimiter=table.dialect.delimiter if table.dialect else None,
        encoding=table.dialect.encoding if table.dialect else None,
        place=table.coordinates.names,
        crs=table.coordinates.crs,
    )


def read_inputs(
    source: str | os.PathLike[str], schema: Schema, options: ReadOptions | None = None
) -> tuple[pd.DataFrame, str]:
    """Every row of a later file, and an account of it."""
    table = later_table(source, schema, options)
    inputs = inputs_of(table, schema.with_sample_among(table.names))
    frame = table.frame(inputs)
    account = account_of(table, counted(len(frame), "row"), remarks_on(inputs))
    return frame, f"{account}\n{describe_inputs(inputs, frame)}"


def later_table(
    source: str | os.PathLike[str], schema: Schema, options: ReadOptions | None, wanted: Sequence[str] = ()
) -> Table:
    """A later file, opened with the options and the column names of the fitted one. `wanted` are its inputs."""
    options, wanted = options or ReadOptions(), wanted or list(schema.inputs)
    missing = [*schema.missing, *options.missing]
    table = Table(
        source, replace(options, missing=missing, timezone=options.timezone or schema.timezone), wanted, schema
    )
    table.require_rows()
    if table.layout.header is None or (schema.by_position and not set(wanted) <= set(table.names)):
        _name_columns(table, schema, list(wanted))
    return table


def inputs_of(table: Table, schema: Schema) -> dict[str, Column]:
    inputs, converted = {}, _converted(table, schema)
    for name, known in schema.inputs.items():
        if name in converted:
            column = converted[name]
        elif known.parts and set(map(key, known.parts.values())) <= set(map(key, table.names)):
            column = table.assembled({part: table.find(source) for part, source in known.parts.items()}, known)
        else:
            column = table.column(table.find(name, by_number=table.layout.header is None), known)
        inputs[name] = replace(column, notes=column.notes + _on_far_values(table, column.values, known))
    return inputs


def _converted(table: Table, schema: Schema) -> dict[str, Column]:
    """Columns of coordinates whose system the options give, in the model's. They may have the names of either."""
    if table.options.crs is None or table.coordinates.names:
        return {}
    if not schema.place or schema.crs is None:
        raise OgiveError("the model has no coordinate system to convert to; fit it again with --crs")
    source = systems.as_text(table.options.crs)
    usual = (
        names
        for names in coordinates_named(table.names)
        if are_named_in_degrees(*names) == systems.is_geographic(source)
    )
    east, north = next(usual, None) or map(table.find, schema.place)
    points = np.column_stack([table.column(name, kind="number").values for name in (east, north)])
    with rows_numbered((table.layout.rows + 1).tolist()):
        systems.require_plausible(points, source, (east, north))
    found, note = systems.converted(points, source, schema.crs), system_note(source, schema.crs).strip()
    return {
        name: Column(pd.Series(values), schema.inputs[name], [] if source == schema.crs else [note])
        for name, values in zip(schema.place, found.T, strict=True)
    }


def _on_far_values(table: Table, values: pd.Series, known: ColumnSchema) -> list[str]:
    """Those further from the fitted range than it is wide: a slip, another unit, or a code for missing."""
    if known.range is None:
        return []
    low, high = known.range
    far = np.flatnonzero((values < 2 * low - high) | (values > 2 * high - low))
    if not len(far):
        return []
    rows = named_rows(table.layout.rows[far])
    return [f"{values.iloc[far[0]]:g} ({rows}) is far outside the fitted range of {low:g} to {high:g}"]


def _name_columns(table: Table, schema: Schema, wanted: list[str]) -> None:
    """Without a header, only the number of columns can show which is which."""
    parts = {name: list(known.parts.values()) for name, known in schema.inputs.items()}
    needed = [part for name in wanted for part in parts.get(name) or [name]]
    layouts = [wanted] if len(wanted) == 1 or schema.by_position else []
    if schema.numbered:
        target = schema.roles["y"][0]
        layouts += [
            list(schema.columns),
            [name for name in schema.columns if name != target],
            [name for name in schema.columns if name in needed],
        ]
    for names in layouts:
        if len(names) == len(table.names):
            return table.rename(names)
    raise OgiveError(
        f"the {len(table.names)} columns of {table.title} cannot be matched to the model's inputs; "
        f"give it a header that names {', '.join(map(repr, needed))}"
    )
