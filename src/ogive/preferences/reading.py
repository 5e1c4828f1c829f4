"""From the arguments of `fit_preferences` to checked duels."""

from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import read_cells, split
from ogive.data.inputs import Inputs
from ogive.data.rows import read_numbers
from ogive.errors import OgiveError, RowError, alternatives
from ogive.preferences.duels import Duels, Options
from ogive.preferences.sides import labels, require_same_length, stacked, taken_apart

MOST_COUNT = 1e9


def read_duels(
    winners: Any, losers: Any, tallies: dict[str, Any], person: Any, items: Any, names: bool | str | None
) -> Duels:
    winners, losers = taken_apart(winners), taken_apart(losers)
    if not (rows := require_same_length(winners, losers)):
        raise OgiveError("there are no comparisons; give at least one winner and its loser")
    if names is None and items is None:
        sides = [split(side, "the options")[2] for side in (winners, losers)]
        names = any(len(columns) == 1 and read_cells(columns[0], "a side").kind == "category" for columns in sides)
    if isinstance(names, str) and items is None:
        raise OgiveError(
            f"names={names!r} is a column of the items, but there are none; give items=, or names=True"
        )
    if names or items is not None:
        named = np.concatenate([labels(winners, "winners"), labels(losers, "losers")])
        options = _by_name(named) if items is None else _from_items(items, names, set(named))
        positions = options.positions(named)
    else:
        options, positions = _by_features(stacked(winners, losers), rows)
    people, who = _people(person, rows)
    counts = _counts(tallies, rows)
    if not counts[positions[:rows] != positions[rows:]].any():
        raise OgiveError("no comparison is between two different options; check the two sides and any counts")
    return Duels.gathered(options, people, np.column_stack([who, positions[:rows], positions[rows:]]), counts)


def _by_name(named: Array) -> Options:
    names = tuple(sorted(set(named)))
    return Options(None, names, np.arange(len(names), dtype=float)[:, None])


def _by_features(table: Any, rows: int) -> tuple[Options, Array]:
    features, matrix = Inputs.of(table)
    if np.isnan(matrix).any():
        row, column = np.argwhere(np.isnan(matrix))[0]
        fact = f"{features.names[column]} of the {'loser' if row >= rows else 'winner'} is missing"
        raise RowError.at(
            int(row % rows), fact, "an option needs all its features; fill it in or leave the row out"
        )
    distinct, positions = np.unique(matrix + 0.0, axis=0, return_inverse=True)
    return Options(features, (), distinct), positions.ravel()


def _from_items(items: Any, key: bool | str | None, wanted: set[str]) -> Options:
    _, headers, columns = split(items, "items")
    table = dict(zip(headers, columns, strict=True)) if headers else {}
    if not isinstance(key, str):
        key = column_of_names(table, wanted)
    elif key not in table:
        raise OgiveError(f"the items have no column {key!r}; {alternatives(key, table)}")
    index = items.index.to_numpy() if hasattr(items, "iloc") else np.arange(len(columns[0]))
    names = tuple(labels(index if key is None else table.pop(key), "the name of an item"))
    if lacking := wanted - set(names):
        name = min(lacking)
        raise OgiveError(
            f"{name!r} is compared, but the items have no row for it; add one, or say which column holds the names"
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise OgiveError(f"the items have two rows for {twice!r}; keep one")
    if headers and not table:
        raise OgiveError(f"the items have no column but {key!r}; add their features, or leave the items out")
    features, matrix = Inputs.of(table or items)
    if np.isnan(matrix).any():
        row, column = np.argwhere(np.isnan(matrix))[0]
        raise OgiveError(f"the item {names[row]!r} has no {features.names[column]}; fill it in or drop that column")
    return Options(features, names, np.column_stack([matrix, np.arange(len(names))]))


def column_of_names(table: dict[str, Any], wanted: set[str]) -> str | None:
    """The one column that holds every name, or None for the index. Failing that, a column that holds most."""
    held = {
        header: len(wanted & set(read_cells(column, header, "category").values)) for header, column in table.items()
    }
    complete = [header for header, count in held.items() if count == len(wanted)]
    if len(complete) > 1:
        raise OgiveError(f"the items' columns {complete} could each hold the names; say which one does")
    likely = [h for h, count in held.items() if count and read_cells(table[h], h).kind == "category"]
    return next(iter(complete or likely), None)


def _require_one_each(column: Any, what: str, rows: int) -> None:
    if len(column) != rows:
        raise OgiveError(f"there are {rows:,} comparisons but {what} has {len(column):,} rows; give one for each")


def _people(person: Any, rows: int) -> tuple[tuple[str, ...], Array]:
    if person is None:
        return (), np.zeros(rows, int)
    named = labels(person, "person")
    _require_one_each(named, "person", rows)
    people, who = np.unique(named.astype(str), return_inverse=True)
    return tuple(people.tolist()), who


def _counts(tallies: dict[str, Any], rows: int) -> Array:
    """Wins, ties and losses. Unless wins are given, a row without a tie or a loss is one win."""
    read = {what: _tally(given, what, rows) for what, given in tallies.items() if given is not None}
    ties, losses = (read.get(what, np.zeros(rows)) for what in ("ties", "losses"))
    if "wins" not in read and ("losses" in read or ties.max() > 1):
        raise OgiveError("ties or losses are counted, but wins are not; give the count of wins for each row too")
    return np.column_stack([read.get("wins", 1 - ties), ties, losses]) * read.get("counts", np.ones(rows))[:, None]


def _tally(given: Any, what: str, rows: int) -> Array:
    given = np.full(rows, given) if np.ndim(given) == 0 else given
    _require_one_each(given, what, rows)
    name, values = read_numbers(given, what, rows)
    allowed = (values >= 0) & (values <= MOST_COUNT)
    if not allowed.all():
        row = int(np.argmin(allowed))
        fact = f"{name} is {'missing' if np.isnan(values[row]) else format(values[row], 'g')}"
        raise RowError.at(row, fact, f"a count lies between 0 and {MOST_COUNT:,.0f}; correct it")
    return values
