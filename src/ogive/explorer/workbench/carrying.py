"""Keeps the user's edits of the rows when other columns of the same table are chosen."""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.explorer.workbench.work import ADDED, Work, lines_of
from ogive.queries.grids import typical_of


def with_edits_of(old: Work, new: Work) -> Work:
    """Rows stay deleted, switched off and moved. Added ones stay with the target, and are typical in new inputs."""
    before, after, first = old.origin.choice, new.origin.choice, old.origin.data
    if before is None or after is None or first is None or before.source.contents != after.source.contents:
        return new
    if before.source.options.sheet != after.source.options.sheet:
        return new
    deleted = np.setdiff1d(lines_of(first), old.lines)
    new = new.only(~np.isin(new.lines, deleted)) if len(deleted) else new
    new = replace(new, active=~np.isin(new.lines, old.lines[~old.active]))
    here, there = _shared_columns(old.data, new.data)
    same_target = old.data.target == new.data.target and old.data.classes == new.data.classes
    for row in _moved_rows(old, first):
        for own in np.flatnonzero(new.lines == old.lines[row]).tolist():
            x = new.data.x[own].copy()
            x[there] = old.data.x[row, here]
            new = new.moved(own, x, old.data.y[row] if same_target else new.data.y[own])
    if same_target:
        for row in np.flatnonzero(old.lines == ADDED):
            x = typical_of(new.data)[: len(new.data.inputs.fields)]
            x[there] = old.data.x[row, here]
            new = new.added(x, old.data.y[row])
            new = new if old.active[row] else new.toggled(len(new.data) - 1)
    return new


def _shared_columns(old: Data, new: Data) -> tuple[list[int], list[int]]:
    """The positions in each of the inputs that both encode alike."""
    keys = [[(one.name, one.kind, one.levels) for one in data.inputs.fields] for data in (old, new)]
    shared = [key for key in keys[0] if key in keys[1]]
    return [keys[0].index(key) for key in shared], [keys[1].index(key) for key in shared]


def _moved_rows(work: Work, first: Data) -> Array:
    _, now, then = np.intersect1d(work.lines, lines_of(first), return_indices=True)
    return now[(work.data.x[now] != first.x[then]).any(axis=1) | (work.data.y[now] != first.y[then])]
