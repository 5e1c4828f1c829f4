"""Inputs that give the target away."""

import numpy as np

from ogive.arrays import Array
from ogive.data.codes import ranks
from ogive.data.roles import perhaps_locating
from ogive.data.rows import Data

FEWEST_ROWS = 15
MOST_ROWS = 20_000
LIKENESS = 0.98  # the share of the variance of the target's ranks that a copy explains by itself


def near_copies(data: Data) -> tuple[str, ...]:
    """A sole input is the question itself, and a time or a place is known beforehand, so those never count."""
    fields = data.inputs.fields
    if len(fields) < 2 or len(data) < FEWEST_ROWS:
        return ()
    rows = np.random.default_rng(0).permutation(len(data))[:MOST_ROWS]
    y = data.y[rows]
    target = np.eye(len(data.classes))[y.astype(int)] if data.classes else ranks(y)[:, None]
    target = target - target.mean(axis=0)
    found, located = [], perhaps_locating(data.inputs.candidates(data.x))
    for field, values in zip(fields, data.x[rows].T, strict=False):  # flags of filled gaps follow the fields
        if field.name in located or not target.any() or not np.ptp(values):
            continue
        if field.kind == "category":
            likeness = _by_groups(target, np.unique(values, return_inverse=True)[1])
        elif data.classes:
            likeness = _by_groups(target, _blocks(values, y, len(data.classes)))
        else:
            likeness = np.corrcoef(ranks(values), target[:, 0])[0, 1] ** 2
        if likeness >= LIKENESS:
            found.append(field.name)
    return tuple(found)


def _blocks(values: Array, y: Array, classes: int) -> Array:
    """Cuts the sorted values into one run for each class, as long as the class is large."""
    codes = y.astype(int)
    sizes = np.bincount(codes, minlength=classes)
    order = np.argsort(np.bincount(codes, ranks(values), classes) / np.maximum(sizes, 1))
    return np.searchsorted(np.cumsum(sizes[order]), ranks(values))


def _by_groups(target: Array, groups: Array) -> float:
    """The share of the variance that the groups' means explain, less what so many means would by chance."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) > len(groups) / 3:
        return 0.0
    means = np.column_stack([np.bincount(groups, column) / np.maximum(sizes, 1) for column in target.T])
    left = np.square(target - means[groups]).sum() / (len(groups) - np.count_nonzero(sizes))
    return float(1 - left / (np.square(target).sum() / (len(groups) - 1)))
