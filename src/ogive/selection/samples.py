"""The rows on which a model is chosen and learned, where all of them would be too slow or would mislead."""

import numpy as np

from ogive.arrays import Array
from ogive.data.codes import row_codes
from ogive.data.folds import shuffled
from ogive.data.rows import Data
from ogive.selection.place_moves import tiles
from ogive.selection.terms import Columns
from ogive.selection.timeline import Timeline

RUNS = 6
MANY_GROUPS = 150
THINNING = 4  # one row in so many is kept
FEWEST_THINNED = 480  # rows, of a series with many a day
RECENT = 200  # days or weeks
MOST_LABELS, RARE_LABEL = 12, 20  # values of a known column, and the rows of a rare one
NEIGHBOURS, WILD, MOST_WILD = 3, 5, 20  # on each side; times the usual gap from their median; rows


def sample_of(data: Data, columns: Columns, count: int) -> Data:
    """Along a time, half of it is runs of neighbouring rows, which show the short scales. Groups stay whole."""
    kept = _thinned(data, columns) if columns.is_series else None
    if kept is None and len(data) <= count:
        return data
    rare = _rare_rows(data, columns) if columns.is_series else np.zeros(0, int)
    if kept is not None:
        kept = np.union1d(kept, rare)
        data, rare = data.take(kept), np.searchsorted(kept, rare)
    if len(data) <= count:
        return data
    order = shuffled(data)
    if columns.in_space_and_time:
        near = tiles(data, columns, order, 2 * count // 3)
        order = np.concatenate([near, order[~np.isin(order, near)]])
    elif columns.time is not None:
        in_time, length = _in_time(data, order, columns.time), count // (2 * RUNS)
        runs = in_time[np.linspace(0, len(data) - length, RUNS).astype(int)[:, None] + np.arange(length)].ravel()
        order = np.concatenate([runs, order[~np.isin(order, runs)]])
    elif (together := _together(data, columns)) is not None:
        ranks = np.random.default_rng(0).permutation(together.max() + 1)[together]
        order = order[np.argsort(ranks[order], kind="stable")]
    return data.take(np.union1d(order[:count], rare))


def _in_time(data: Data, order: Array, column: int) -> Array:
    return order[np.argsort(data.x[order, column], kind="stable")]


def _rare_rows(data: Data, columns: Columns) -> Array:
    """Unseen by the search, a mistyped value would be believed, and a rare label's effect would not."""
    if len(data) <= RECENT or _is_sparse(data):
        return np.zeros(0, int)
    found = [_wild_rows(data, columns.time or 0)]
    for j in columns.known:
        _, codes, counts = np.unique(data.x[:, j], return_inverse=True, return_counts=True)
        if len(counts) <= MOST_LABELS:
            found.append(np.flatnonzero(counts[codes] <= RARE_LABEL))
    return np.unique(np.concatenate(found))


def _is_sparse(data: Data) -> bool:
    """Whether most rows are alike, so that the few others say all that there is to learn."""
    return bool(np.mean(data.y == np.median(data.y)) > 0.5)


def _wild_rows(data: Data, column: int) -> Array:
    """Those far from their neighbours in time."""
    order = _in_time(data, shuffled(data), column)
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(data.y[order], NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1
    )
    gaps = np.abs(data.y[order] - np.median(around, axis=1))
    worst = np.argsort(-gaps, kind="stable")[:MOST_WILD]
    return order[worst[gaps[worst] > WILD * np.quantile(gaps, 0.9)]]


def _thinned(data: Data, columns: Columns) -> Array | None:
    """The rows of a long series that teach most about its future, if those are not all of them.

    Learned on every hour, a model spends its terms on foreseeing the next few. Learned on every day or week, it
    takes the swings of long ago for today's.
    """
    line = Timeline.of(data, columns.time or 0)
    if not line.is_long or _is_sparse(data):
        return None
    if line.step < 0.1 and len(data) > FEWEST_THINNED:
        return shuffled(data)[: max(len(data) // THINNING, FEWEST_THINNED)]
    if not line.is_within_days and line.count > 1.5 * RECENT:
        order = shuffled(data)
        is_old = data.x[order, line.column] < line.start + line.span - RECENT * line.step
        return np.concatenate([order[~is_old], order[is_old][: is_old.sum() // THINNING]])
    return None


def _together(data: Data, columns: Columns) -> Array | None:
    """A number for each set of rows that tell little unless they are seen together: a small group, or a sample."""
    own = [j for j, field in enumerate(data.inputs.fields) if not field.added]
    for chosen in [[j] for j in columns.groups] + ([own] if len(own) < len(data.inputs.fields) else []):
        numbers = row_codes(data.x[:, chosen])
        if numbers.max() > MANY_GROUPS:
            return numbers
    return None
