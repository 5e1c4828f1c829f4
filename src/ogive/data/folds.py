"""Which rows are held out together, so that a test asks what users will: later times, new groups, new places."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import FEWEST_GROUPS, columns_with
from ogive.data.rows import Data

FOLDS = 5
TESTED_SHARE = 0.4  # of the times, at their end
FEWEST_TIMES = 10
BLOCKS_A_FOLD = 6


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array
    test: Array


def matching_folds(data: Data) -> list[Fold]:
    """Those that the roles call for. There are none where rows are independent, and can be left out one by one."""

    def count(column: int) -> int:
        return len(np.unique(data.x[:, column]))

    if place := columns_with(data, "place"):
        return blocks_of_space(data.x[:, place])
    times = [j for j in columns_with(data, "time") if count(j) >= FEWEST_TIMES]
    groups = [j for j in columns_with(data, "group") if count(j) >= FEWEST_GROUPS]
    if not times + groups:
        return []
    column = max(times + groups, key=count)  # a few long series are forecast, and many short ones get company
    return later_times(data.x[:, column]) if column in times else whole_groups(data.x[:, column])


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
