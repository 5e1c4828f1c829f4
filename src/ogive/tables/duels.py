"""A table of comparisons, and one of the items compared."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ogive.errors import OgiveError, alternatives
from ogive.preferences.reading import column_of_names
from ogive.tables.accounts import account_of, remarks_on
from ogive.tables.options import ReadOptions
from ogive.tables.roles import require_apart
from ogive.tables.schema import ColumnSchema
from ogive.tables.table import Table
from ogive.words import counted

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
    labels: dict[str, pd.Series] = {}
    for pair in zip(first, second, strict=False):
        if as_names or all(name in table.names and table.kind(name) == "category" for name in pair):
            labels |= table.labels_alike(pair)
    others = {name: table.column(name) for name in [*first, *second] if name not in labels}
    for one, other in zip(first, second, strict=False):
        if one in others and other in others:
            _require_one_scale(table, {one: others[one].schema, other: others[other].schema})
    values = labels | {name: column.values for name, column in others.items()}
    read: dict[str, Any] = {
        role: pd.DataFrame({name: values[name] for name in side})
        for role, side in (("winners", first), ("losers", second))
    }
    for role, name in columns.items():
        cells = _labels(table, name) if role == "person" else _counts(table, name, role == "ties")
        read[role] = cells.rename(name)
    complete = pd.concat([read[role] for role in ("winners", "losers", "person") if role in read], axis=1).notna()
    kept, rows = complete.all(axis=1).to_numpy(), table.layout.rows + 1
    found = f"{counted(kept.sum(), 'row')} used"
    if not kept.all():
        found += f", left out {(~kept).sum():,} with an empty cell, first row {rows[~kept][0]}"
    given = {role: cells.set_axis(rows)[kept] for role, cells in read.items()}
    return given | {"names": as_names}, account_of(table, found, remarks_on(others))


def _require_one_scale(table: Table, sides: Mapping[str, ColumnSchema]) -> None:
    (one, other), (left, right) = sides, sides.values()
    scales = [f"{side.currency or ''}{side.unit or ''}" for side in (left, right)]
    if scales[0] != scales[1] and (all(scales) or "%" in scales):
        raise OgiveError(f"in {table.title}, {one!r} and {other!r} are in different units; convert one of them")


def read_items(
    file: str, name: str | None, features: Sequence[str], compared: set[str]
) -> tuple[pd.DataFrame, str, str]:
    """The items with their features, the column that names them as they were `compared`, and an account."""
    table = Table(file, wanted=[name] if name else [])
    table.require_rows()
    spelling = ColumnSchema("category", levels=tuple(sorted(compared)))
    name = name or column_of_names({one: table.column(one, spelling).values for one in table.names}, compared)
    if name is None:
        raise OgiveError(f"no column of {table.title} holds the names compared, such as {min(compared)!r}; add one")
    name = table.find(name, by_number=False)
    used = [column for column in table.find_all(features) or table.names if column != name]
    columns = {one: table.column(one) for one in used}
    items = pd.DataFrame({name: table.column(name, spelling).values} | {one: columns[one].values for one in used})
    return items, name, account_of(table, counted(len(items), "item"), remarks_on(columns))


def _named(table: Table, listed: str) -> list[str]:
    names = [listed] if listed in table.names else listed.split(",")
    return [table.find(name, by_number=False) for name in names]


def _labels(table: Table, name: str) -> pd.Series:
    return table.column(name, kind="category").values.astype("category")


def _counts(table: Table, name: str, is_flag: bool) -> pd.Series:
    """A column of ties may also hold yes and no, and is empty where there was none."""
    if not is_flag or table.kind(name) == "number":
        numbers = table.column(name, kind="number").values
        return numbers.fillna(0.0) if is_flag else numbers
    words = pd.Series([(cell or "").strip().lower() for cell in table.cells(name).to_pylist()])
    for place, word in words[~words.isin(_FLAGS)].items():
        raise OgiveError(
            f"{table.title}, row {table.layout.rows[place] + 1}, column {name!r}: "
            f"{word!r} does not say whether it was a tie; {alternatives(word, ['yes', 'no', '1', '0'])}"
        )
    return words.map(_FLAGS)
