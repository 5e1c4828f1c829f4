"""Which rows are held out together, so that a test asks what users will: later times, new groups, new places."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import FEWEST_GROUPS, columns_with, with_roles
from ogive.data.codes import row_codes
from ogive.data.frames import read_cells, split
from ogive.data.rows import Data
from ogive.errors import OgiveError, alternatives
from ogive.words import in_prose

FOLDS = 5
TESTED_SHARE = 0.4  # of the times, at their end
FEWEST_TIMES = 10
BLOCKS_A_FOLD = 6


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array
    test: Array


@dataclass(frozen=True, eq=False)
class Scheme:
    """Folds, and what they hold out. `columns` are the inputs that they follow, and `labels` each row's group."""

    kind: Literal["rows", "time", "groups", "space"]
    words: str
    folds: list[Fold]
    columns: tuple[int, ...] = ()
    labels: Array | None = None


def matching_folds(data: Data) -> list[Fold]:
    """Those that the roles call for. There are none where rows are independent, and can be left out one by one."""
    scheme = matching_scheme(data)
    return [] if scheme is None else scheme.folds


def matching_scheme(data: Data, count: int = FOLDS) -> Scheme | None:
    data = with_roles(data)

    def levels(column: int) -> int:
        return len(np.unique(data.x[:, column]))

    if place := columns_with(data, "place"):
        scheme = _in_space(data, place, count)
        return scheme if scheme.folds else None
    times = [j for j in columns_with(data, "time") if levels(j) >= FEWEST_TIMES]
    groups = [j for j in columns_with(data, "group") if levels(j) >= FEWEST_GROUPS]
    if not times + groups:
        return None
    column = max(times + groups, key=levels)  # a few long series are forecast, and many short ones get company
    return _in_time(data, column, count) if column in times else _of_column(data, column, count)


def scheme_for(data: Data, by: Any, count: int, x: Any = None, rng: np.random.Generator | None = None) -> Scheme:
    """The one that a user asks for. A column of the given `x` may be named even if it is no input."""
    if not isinstance(count, int | np.integer) or not 2 <= count <= len(data):
        raise OgiveError(f"folds must be a whole number from 2 to the {len(data):,} rows, got {count!r}")
    data = with_roles(data)
    if by is None:
        return matching_scheme(data, count) or _by_rows(data, count, rng)
    if np.ndim(by):
        scheme = _of_labels(data, getattr(by, "name", None) or "by", by, count)
    else:
        scheme = _named_scheme(data, by, count, x, rng)
    if not scheme.folds or not all(len(fold.train) for fold in scheme.folds):
        raise OgiveError(f"{scheme.words} cannot be held out, since all rows have the same; use by='rows'")
    return scheme


def _named_scheme(data: Data, by: Any, count: int, x: Any, rng: np.random.Generator | None) -> Scheme:
    names, times, place = data.inputs.names, columns_with(data, "time"), columns_with(data, "place")
    ignored = {name: position for position, name in data.inputs.ignored if x is not None}
    if by == "rows":
        return _by_rows(data, count, rng)
    if by == "space" and place:
        return _in_space(data, place, count)
    if by == "time" and not times:
        ordered = [j for j, field in enumerate(data.inputs.fields) if field.kernel_kind != "category"]
        times = [j for j in ordered if len(names) == 1 or names[j] == "time"]
    if times and by in ("time", names[times[0]]):
        return _in_time(data, times[0], count)
    if str(by) in names:
        return _of_column(data, names.index(str(by)), count)
    if str(by) in ignored:
        return _of_labels(data, str(by), split(x)[2][ignored[str(by)]], count)
    if by in ("time", "space"):
        role, columns = ("time", "its column") if by == "time" else ("place", "each of its two coordinates")
        raise OgiveError(f"no input is known to be a {role}; give {columns} the role {role!r}")
    raise OgiveError(f"cannot hold out by {by!r}; {alternatives(by, ['rows', 'time', 'space', *names, *ignored])}")


def _by_rows(data: Data, count: int, rng: np.random.Generator | None) -> Scheme:
    """Each class is spread evenly over the folds."""
    order = shuffled(data) if rng is None else rng.permutation(shuffled(data))
    if data.classes:
        order = order[np.argsort(data.y[order], kind="stable")]
    return Scheme("rows", "random rows", _by_number(np.argsort(order) % count))


def _in_time(data: Data, column: int, count: int) -> Scheme:
    words = f"later values of {data.inputs.names[column]}"
    return Scheme("time", words, later_times(data.x[:, column], count), (column,))


def _in_space(data: Data, place: list[int], count: int) -> Scheme:
    words = f"blocks of {in_prose([data.inputs.names[j] for j in place])}"
    return Scheme("space", words, blocks_of_space(data.x[:, place], count), tuple(place))


def _of_column(data: Data, column: int, count: int) -> Scheme:
    labels = data.x[:, column]
    return Scheme(
        "groups", f"whole groups of {data.inputs.names[column]}", whole_groups(labels, count), (column,), labels
    )


def _of_labels(data: Data, name: str, given: Any, count: int) -> Scheme:
    """Rows without a label are one group."""
    cells = read_cells(given, name, "category") if np.ndim(given) == 1 else None
    if cells is None or len(cells.values) != len(data.used):
        raise OgiveError(f"by must be a name, or one label for each of the {len(data.used):,} rows")
    labels = np.unique(cells.values[data.used].astype(str), return_inverse=True)[1]
    return Scheme("groups", f"whole groups of {name}", whole_groups(labels, count), (), labels)


def series_of(data: Data, time: int) -> Array:
    """A number for the series that each row is in. Where times repeat, its labels and its place tell."""
    labels = columns_with(data, "group", "category", "place")
    if not labels or len(np.unique(data.x[:, time])) == len(data):
        return np.zeros(len(data), int)
    return row_codes(data.x[:, labels])


def later_times(times: Array, count: int = FOLDS) -> list[Fold]:
    """Each fold is tested on the stretch after all its training rows."""
    distinct = np.unique(times)
    stretches = np.array_split(distinct[-max(int(TESTED_SHARE * len(distinct)), 1) :], count)
    return [
        Fold(np.flatnonzero(times < own[0]), np.flatnonzero((times >= own[0]) & (times <= own[-1])))
        for own in stretches
        if len(own)
    ]


def whole_groups(labels: Array, count: int = FOLDS) -> list[Fold]:
    distinct, codes = np.unique(labels, return_inverse=True)
    return _by_number(np.random.default_rng(0).permutation(len(distinct))[codes] % count)


def blocks_of_space(places: Array, count: int = FOLDS) -> list[Fold]:
    """Compact blocks with about equally many sites, dealt out at random. A site's rows stay together."""
    places = places[:, canonical_columns(places)]
    sites, site_of = np.unique(places, axis=0, return_inverse=True)
    blocks = np.zeros(len(sites), int)
    for depth in range(int(np.log2(BLOCKS_A_FOLD * count)) + 1):
        order, sizes = np.lexsort((sites[:, depth % sites.shape[1]], blocks)), np.bincount(blocks)
        is_upper = np.arange(len(sites)) >= (np.cumsum(sizes) - sizes / 2)[blocks[order]]
        blocks[order] = 2 * blocks[order] + is_upper
    return whole_groups(blocks[site_of.ravel()], count)


def _by_number(numbers: Array) -> list[Fold]:
    folds = [Fold(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in np.unique(numbers)]
    return folds if len(folds) > 1 else []


def canonical_columns(x: Array) -> Array:
    """The columns in an order that depends on neither the one they came in nor their units."""
    centred = x - x.mean(axis=0)
    flatness = np.abs(centred).mean(axis=0) / np.maximum(centred.std(axis=0), 1e-300)
    return np.argsort(flatness.round(9), kind="stable")


def shuffled(data: Data) -> Array:
    """The rows in a random order that depends on the order of neither the rows nor the columns."""
    order = np.lexsort((data.y, *data.x.T[canonical_columns(data.x)]))
    return order[np.random.default_rng(0).permutation(len(data))]
