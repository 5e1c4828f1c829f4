"""Which sample each value of a wide table was measured on. The outputs of one sample share their errors.

A sample has one set of inputs. The long table's last column numbers the samples that have the same ones.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.codes import row_codes
from ogive.data.frames import read_cells, split
from ogive.data.inputs import NEW_SAMPLE
from ogive.data.rows import Data
from ogive.errors import OgiveError, alternatives

Names: TypeAlias = Sequence[str | None]  # of each row's sample, where it has one


@dataclass(frozen=True)
class SampleNames:
    """The user's column that names the samples, and what it holds in each row of the table."""

    column: str
    names: tuple[str | None, ...]

    @classmethod
    def taken_from(cls, x: Any, column: str) -> tuple["SampleNames", Any]:
        """The names, and x without their column."""
        form, labels, columns = split(x)
        if not isinstance(column, str) or form != "frame" or labels is None:
            raise OgiveError('sample is the name of a column of x, as in sample="id"; give x as a frame or a dict')
        names = names_in(x, column)
        if names is None:
            raise OgiveError(f"x has no column {column!r} to name the samples; {alternatives(column, labels)}")
        others = [j for j, label in enumerate(labels) if label != column]
        rest = x.iloc[:, others] if hasattr(x, "iloc") else {labels[j]: columns[j] for j in others}
        return cls(column, tuple(names)), rest

    def extended(self, x: Any, count: int) -> "SampleNames":
        """After `count` more rows, which need not have the column."""
        return replace(self, names=(*self.names, *(names_in(x, self.column, count) or [None] * count)))


def names_in(x: Any, column: str, count: int | None = None) -> Names | None:
    """None without that column. If x holds a `count` of 1 row, it may be a series, as `frame.iloc[0]` is."""
    if count == 1 and hasattr(x, "iloc") and x.ndim == 1:
        x = x.to_dict()
    form, labels, columns = split(x)
    if form != "frame" or labels is None or column not in labels:
        return None
    return list(read_cells(columns[labels.index(column)], f"column {column!r}", "category").values)


def sample_label(long: Data) -> str:
    """What kernels call the column of samples."""
    label = "sample"
    while label in long.inputs.names:
        label += "_"
    return label


def with_numbers(long: Data, numbers: Array) -> Data:
    """With this column of samples, in place of any that it has."""
    x = long.x if long.inputs.sample is None else long.x[:, :-1]
    return replace(long, inputs=replace(long.inputs, sample=sample_label(long)), x=np.column_stack([x, numbers]))


def with_samples(long: Data, named: SampleNames | None = None) -> Data:
    """Rows with the same inputs are one sample if they have one name, or no names and no output in common."""
    rows, outputs = cells_of(long)
    names = [None if named is None else named.names[row] for row in rows]
    places = row_codes(inputs_of(long)).tolist()
    unnamed = [(place, output) for place, output, name in zip(places, outputs, names, strict=True) if name is None]
    replicated = {place for (place, _), count in Counter(unnamed).items() if count > 1}
    seen: dict[int, dict[str | int | None, int]] = {}
    numbers = []
    for row, place, name in zip(rows.tolist(), places, names, strict=True):
        here = seen.setdefault(place, {})
        numbers.append(here.setdefault(row if name is None and place in replicated else name, len(here)))
    return with_numbers(long, np.array(numbers, float))


def lone_samples(long: Data, output: int, x: Array) -> Array:
    """For each row of inputs, the only sample there if it lacks this output, and otherwise a new one."""
    fitted, asked = np.split(row_codes(np.vstack([inputs_of(long), x])), [len(long)])
    ruled_out = fitted[(long.x[:, -1] != 0) | (cells_of(long)[1] == output)]
    return np.where(np.isin(asked, fitted) & ~np.isin(asked, ruled_out), 0.0, NEW_SAMPLE)


def named_samples(long: Data, fitted: Names, x: Array, names: Names) -> Array:
    """For each row of inputs, the sample with those inputs and that name, or else a new one. NaN for no name."""
    old, new = np.split(row_codes(np.vstack([inputs_of(long), x])), [len(long)])
    keys = zip(old.tolist(), (fitted[row] for row in cells_of(long)[0]), strict=True)
    known = dict(zip(keys, long.x[:, -1], strict=True))
    asked = zip(new.tolist(), names, strict=True)
    return np.array([np.nan if name is None else known.get((place, name), NEW_SAMPLE) for place, name in asked])


def own_samples(long: Data, x: Array) -> Array:
    """For the inputs of all the table's rows, each one's own sample. A row without any value has a new one."""
    rows, count = cells_of(long)[0], len(long.used) // len(long.inputs.fields[-1].levels)
    remedy = "give all the rows that the model has seen, in their order, or use predict"
    if len(x) != count:
        raise OgiveError(f"the model has seen {count:,} rows, but x has {len(x):,}; {remedy}")
    if len(differing := rows[(x[rows] != inputs_of(long)).any(axis=1)]):
        raise OgiveError(f"row {differing[0]} of x has other inputs than it had in the fit; {remedy}")
    numbers = np.full(count, NEW_SAMPLE)
    if long.inputs.sample is not None:
        numbers[rows] = long.x[:, -1]
    return numbers


def cells_of(long: Data) -> tuple[Array, Array]:
    """Each value's row in the wide table, and its output."""
    rows = np.flatnonzero(long.used) // len(long.inputs.fields[-1].levels)
    return rows, long.x[:, len(long.inputs.fields) - 1].astype(int)


def inputs_of(long: Data) -> Array:
    """Each value's inputs, without the columns of its output and its sample."""
    return np.delete(long.x if long.inputs.sample is None else long.x[:, :-1], len(long.inputs.fields) - 1, axis=1)
