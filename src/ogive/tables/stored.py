"""The schema of a saved model, whichever release wrote it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.assignment import place_of
from ogive.errors import OgiveError
from ogive.tables.dates import century_around
from ogive.tables.numbers import CURRENCIES
from ogive.tables.schema import ColumnSchema, Schema

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior
    from ogive.multioutput.outputs import Outputs

_FIRST_OFFSETS = {"CST": -6.0, "CDT": -5.0, "PST": -8.0}  # as the first release took them


def schema_of(post: "Posterior | Outputs") -> Schema:
    """The schema that was saved with a model, or else what the model itself knows of its inputs."""
    schema, place = _without_place(post), place_of((post.joint if isinstance(post, Mapping) else post).data)
    return schema if place is None else replace(schema, place=place.names, crs=place.system)


def _without_place(post: "Posterior | Outputs") -> Schema:
    if "schema" in post.notes:
        return schema_in(post.notes)
    own, first_years = {}, {}
    rows = (post.joint if isinstance(post, Mapping) else post).data.x
    for field, values in zip(post.inputs.fields, rows.T, strict=False):
        own[field.name] = ColumnSchema(field.kind, levels=field.levels, ordered=field.ordered)
        if field.kind == "number" and len(values):
            own[field.name] = ColumnSchema("number", range=(float(values.min()), float(values.max())))
        elif field.kind == "date" and len(values):
            first, last = field.decode(np.array([values.min(), values.max()])).year.tolist()
            own[field.name] = ColumnSchema("date", century=century_around(first, last), offsets=_FIRST_OFFSETS)
            first_years[field.name] = first
    if "table" not in post.notes:
        sample = getattr(post, "sample", None)
        roles = {} if sample is None else {"sample": (sample, ColumnSchema("category"))}
        return Schema(own, roles, by_position=post.inputs.form in ("vector", "matrix"))
    schema = schema_in(post.notes)
    # The first release's century could leave out fitted years.
    widened = {
        name: replace(one, century=first_years[name])
        for name, one in schema.inputs.items()
        if one.century and name in first_years and one.century - 50 < first_years[name] < one.century
    }
    return replace(schema, inputs=schema.inputs | widened)


def schema_in(notes: Mapping[str, Any]) -> Schema:
    """Without inputs if the notes hold none."""
    try:
        if "schema" in notes:
            return Schema.from_json(notes["schema"])
        return _migrated(notes["table"]) if "table" in notes else Schema({})
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise OgiveError(
            f"the model's record of how to read a table is damaged, or from a later release ({error}); "
            "upgrade ogive, or fit the model again"
        ) from None


def _migrated(table: Mapping[str, Any]) -> Schema:
    """From the first release's notes."""
    inputs = {name: _migrated_column(entry, "date").to_json() for name, entry in table["inputs"].items()}
    roles = {role: [one["name"], _migrated_column(one, "number").to_json()] for role, one in table["roles"].items()}
    whole = {"missing": table["missing"], "timezone": table["timezone"], "encoding": "cp1252"}
    whole |= {"columns": table["numbered"] or [], "numbered": bool(table["numbered"])}
    return Schema.from_json({"inputs": inputs, "roles": roles, **whole})


def _migrated_column(entry: Mapping[str, Any], kind: str) -> ColumnSchema:
    """A file of groups gave no kinds, and listed no inputs but dates."""
    same = ("kind", "decimal", "delimiter", "unit", "codes", "range", "day_first", "parts", "levels")
    column = ColumnSchema.from_json({"kind": kind} | {name: entry[name] for name in same if name in entry})
    if column.unit and column.unit in CURRENCIES:
        return replace(column, unit=None, currency=column.unit)
    if column.kind == "date":
        zone = {True: "UTC", False: "", None: None}[entry.get("zoned")]
        century = entry["last_year"] - 50 if entry.get("last_year") else None
        return replace(column, zone=zone, century=century, offsets=_FIRST_OFFSETS)
    return replace(column, pairs="h:m") if column.kind == "clock" else column
