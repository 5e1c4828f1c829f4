"""A table of comparisons, and one of the items compared."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ogive.errors import OgiveError, alternatives
from ogive.preferences.reading import column_of_names
from ogive.tables.options import ReadOptions
from ogive.tables.roles import require_apart
from ogive.tables.table import Table

_FLAGS = dict.fromkeys(["true", "yes", "y", "tie", "draw"], 1.0) | dict.fromkeys(["false", "no", "n", ""], 0.0)


def read_duels(
    file: str, sides: Sequence[str], roles: Mapping[str, str | None], options: ReadOptions, features: bool
) -> tuple[dict[str, Any], str]:
    """The arguments for `fit_preferences`, indexed by the file's rows, and an account of those left out.

    `sides` lists the winner's columns and the loser's, with commas; several columns are features.
    """
    asked = {role: name for role, name in roles.items() if name is not None}
    table = Table(file, options, [*(name for side in sides for name in side.split(",")), *asked.values()])
    table.require_rows()
    first, second = (_named(table, side) for side in sides)
    columns = {role: table.find(name, by_number=False) for role, name in asked.items()}
    everything = [*first, *second, *columns.values()]
    for place, name in enumerate(everything):
        require_apart([name], everything[place + 1 :])
    as_names = not features and len(first) == len(second) == 1
    read: dict[str, Any] = {
        role: pd.DataFrame({name: _labels(table, name) if as_names else table.column(name).values for name in side})
        for role, side in (("winners", first), ("losers", second))
    }
    for role, name in columns.items():
        values = _labels(table, name) if role == "person" else _counts(table, name, role == "ties")
        read[role] = values.rename(name)
    complete = pd.concat([read[role] for role in ("winners", "losers", "person") if role in read], axis=1).notna()
    kept, rows = complete.all(axis=1).to_numpy(), table.layout.rows + 1
    account = f"Read {kept.sum():,} rows of {table.title}"
    if not kept.all():
        account += f"; left out {(~kept).sum():,} with an empty cell, first row {rows[~kept][0]}"
    return {role: cells.set_axis(rows)[kept] for role, cells in read.items()} | {"names": as_names}, account + "."


def read_items(
    file: str, name: str | None, features: Sequence[str], compared: set[str]
) -> tuple[pd.DataFrame, str]:
    """The items with their features, and the column that names them."""
    table = Table(file, wanted=[name] if name else [])
    table.require_rows()
    name = name or column_of_names({column: _labels(table, column) for column in table.names}, compared)
    if name is None:
        raise OgiveError(f"no column of {table.title} holds the names compared, such as {min(compared)!r}; add one")
    name = table.find(name, by_number=False)
    used = [column for column in table.find_all(features) or table.names if column != name]
    return pd.DataFrame({name: _labels(table, name)} | {one: table.column(one).values for one in used}), name


def _named(table: Table, listed: str) -> list[str]:
    names = [listed] if listed in table.names else listed.split(",")
    return [table.find(name, by_number=False) for name in names]


def _labels(table: Table, name: str) -> pd.Series:
    return table.column(name, {"kind": "category"}).values.astype("category")


def _counts(table: Table, name: str, is_flag: bool) -> pd.Series:
    """A column of ties may also hold yes and no, and is empty where there was none."""
    if not is_flag or table.kind(name) == "number":
        numbers = table.column(name, {"kind": "number"}).values
        return numbers.fillna(0.0) if is_flag else numbers
    words = pd.Series([(cell or "").strip().lower() for cell in table.cells(name).to_pylist()])
    for place, word in words[~words.isin(_FLAGS)].items():
        raise OgiveError(
            f"{table.title}, row {table.layout.rows[place] + 1}, column {name!r}: "
            f"{word!r} does not say whether it was a tie; {alternatives(word, ['yes', 'no', '1', '0'])}"
        )
    return words.map(_FLAGS)
