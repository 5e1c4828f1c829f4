"""Reading a later file the way that the fitted one was read."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.errors import OgiveError
from ogive.tables.accounts import account_of, describe_inputs, remarks_on
from ogive.tables.cells import key
from ogive.tables.columns import Column
from ogive.tables.options import ReadOptions
from ogive.tables.table import Table
from ogive.words import counted

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior


def file_recipe(table: Table) -> dict[str, Any]:
    """The part of a recipe that is about the whole file."""
    return {
        "missing": [str(code) for code in table.options.missing],
        "timezone": table.options.timezone,
        "numbered": table.names if table.layout.header is None else None,
    }


def read_inputs(
    source: str | os.PathLike[str], recipe: Mapping[str, Any], options: ReadOptions | None = None
) -> tuple[pd.DataFrame, str]:
    """Every row of a later file, read as the fitted one was, and an account of it."""
    table = later_table(source, recipe, options)
    inputs = inputs_of(table, recipe)
    frame = table.frame(inputs)
    account = account_of(table, counted(len(frame), "row"), remarks_on(inputs))
    return frame, f"{account}\n{describe_inputs(inputs, frame)}"


def later_table(source: str | os.PathLike[str], recipe: Mapping[str, Any], options: ReadOptions | None) -> Table:
    """A later file, opened with the options and the column names of the fitted one."""
    options = options or ReadOptions()
    missing = [*recipe.get("missing", ()), *options.missing]
    options = replace(options, missing=missing, timezone=options.timezone or recipe.get("timezone"))
    table = Table(source, options, list(recipe["inputs"]))
    table.require_rows()
    if table.layout.header is None or (recipe.get("by_position") and not set(recipe["inputs"]) <= set(table.names)):
        _name_columns(table, recipe)
    return table


def inputs_of(table: Table, recipe: Mapping[str, Any]) -> dict[str, Column]:
    inputs = {}
    for name, known in recipe["inputs"].items():
        parts = known.get("parts", {})
        if parts and {key(part) for part in parts.values()} <= {key(name) for name in table.names}:
            inputs[name] = table.assembled({part: table.find(column) for part, column in parts.items()}, known)
        else:
            inputs[name] = table.column(table.find(name, by_number=table.layout.header is None), known)
    return inputs


def recipe_of(post: "Posterior") -> dict[str, Any]:
    """The recipe that was saved with a model, or else what the model itself knows of its inputs."""
    if "table" in post.notes:
        return post.notes["table"]
    inputs = {field.name: {"kind": field.kind, "levels": list(field.levels)} for field in post.inputs.fields}
    return {"inputs": inputs, "by_position": post.inputs.form in ("vector", "matrix")}


def _name_columns(table: Table, recipe: Mapping[str, Any]) -> None:
    """Without a header, only the number of columns can show which is which."""
    needed = [part for name, known in recipe["inputs"].items() for part in known.get("parts", {0: name}).values()]
    layouts = [list(recipe["inputs"])] if len(recipe["inputs"]) == 1 or recipe.get("by_position") else []
    if fitted := recipe.get("numbered"):
        target = recipe["roles"]["y"]["name"]
        layouts += [
            fitted,
            [name for name in fitted if name != target],
            [name for name in fitted if name in needed],
        ]
    for names in layouts:
        if len(names) == len(table.names):
            return table.rename(names)
    raise OgiveError(
        f"the {len(table.names)} columns of {table.title} cannot be matched to the model's inputs; "
        f"give it a header that names {', '.join(map(repr, needed))}"
    )
