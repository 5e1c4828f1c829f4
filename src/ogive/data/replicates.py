"""Tells the samples of a wide table apart, where they have the same inputs.

The errors that the outputs of a row share belong to exactly equal inputs. So a replicate, or a new sample at an
input of the table, is moved in the last digits of one input, which no other kernel can notice.
"""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data


def with_replicates_apart(long: Data, mean: object) -> Data:
    """Replicates are the rows at an input where some output has several values. Each moves up by its number."""
    if (column := _movable(long, mean)) is None:
        return long
    rows, codes = np.nonzero(present := _present(long))
    places, counts = _tally(_inputs(long), codes, present.shape[1])
    repeated = counts.max(axis=1)[places] > 1
    if not repeated.any():
        return long
    x = long.x.copy()
    x[repeated, column] += (1 + rows[repeated]) * _steps(x)[column]
    return replace(long, x=x)


def samples_meant(long: Data, mean: object, name: str, x: Array) -> Array:
    """Inputs that stand for a sample of the table where that lacks this output, and otherwise for a new one."""
    if (column := _movable(long, mean)) is None:
        return x
    present, inputs, code = _present(long), _inputs(long), long.inputs.fields[-1].levels.index(name)
    steps, both = _steps(inputs), np.vstack([inputs, x])
    reach = 2 * len(present) * steps
    values, ranks = np.unique(both[:, column], return_inverse=True)
    both[:, column] = np.cumsum(np.diff(values, prepend=-np.inf) > reach[column])[ranks]  # as before any move
    places, counts = _tally(both, np.nonzero(present)[1], present.shape[1])
    counts, meant = counts[places[len(inputs) :]], x.copy()
    meant[(counts[:, code] > 0) | (counts.max(axis=1) > 1), column] -= steps[column]
    # A replicate's inputs do not say which it is, unless they come in the table's own order.
    table, lacking = np.zeros((len(present), x.shape[1])), ~present[:, code]
    seen = np.asarray(present.any(axis=1))
    table[np.nonzero(present)[0]] = inputs
    for listed in (np.ones_like(seen), ~present.all(axis=1), lacking):
        for rows in (listed, listed & seen):  # a row without a place has no values, and is not predicted
            if rows.sum() == len(x) and (np.abs(table[rows] - x) <= reach)[seen[rows]].all():
                return np.where((lacking & seen)[rows, None], table[rows], meant)
    return meant


def _movable(long: Data, mean: object) -> int | None:
    """The first input that varies and is no category. None can move under a mean function, which may look it up."""
    fields = enumerate(long.inputs.fields)
    numeric = (j for j, field in fields if field.kind != "category" and np.ptp(long.x[:, j]))
    return None if callable(mean) else next(numeric, None)


def _tally(x: Array, codes: Array, outputs: int) -> tuple[Array, Array]:
    """Numbers the distinct rows of x, and counts each output's values there. The first rows have `codes`."""
    places = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    counts = np.bincount(places[: len(codes)] * outputs + codes, minlength=(places.max() + 1) * outputs)
    return places, counts.reshape(-1, outputs)


def _inputs(long: Data) -> Array:
    return np.delete(long.x, len(long.inputs.fields) - 1, axis=1)


def _present(long: Data) -> Array:
    return long.used.reshape(-1, len(long.inputs.fields[-1].levels))


def _steps(x: Array) -> Array:
    return np.spacing(2 * np.abs(x).max(axis=0))
