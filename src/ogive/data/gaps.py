"""Missing values: rows without a target, a time or a place are left out, and other inputs are filled in."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import shared_index
from ogive.data.inputs import MISSING_LEVEL, Field, Inputs
from ogive.data.roles import locating
from ogive.data.rows import GAUSSIAN, Data, Given
from ogive.errors import OgiveError
from ogive.kernels.related import Related
from ogive.likelihoods.base import Likelihood


def data_without_gaps(
    x: Any,
    y: Any,
    extras: Given = None,
    likelihood: Likelihood = GAUSSIAN,
    related: Related | None = None,
    roles: Mapping[Any, str] | None = None,
) -> Data:
    inputs, matrix = Inputs.of(x, roles)
    given = Data.with_gaps(inputs, matrix, y, extras, likelihood)
    first = inputs.fields[0]
    if len(inputs.fields) == 1 and 4 < len(first.levels) == len(matrix) and not first.ordered:
        raise OgiveError(
            f"the only input, {first.name!r}, holds another text in every row, such as {first.levels[0]!r}, "
            "so no row says anything about another; convert it to numbers or dates, such as 2024-01-31"
        )
    located = locating(inputs.candidates(matrix))
    located = {
        one.name for one in inputs.fields if (one.role in ("time", "place") if one.role else one.name in located)
    }
    needed = np.array([len(inputs.fields) == 1 or name in located for name in inputs.names])
    if related is not None:  # a value of no known output is of no use either
        needed[related.position_among(inputs.columns)] = True
    kept = ~(np.isnan(given.y) | np.isnan(matrix[:, needed]).any(axis=1))
    if not kept.any():
        empty = [field.name for j, field in enumerate(inputs.fields) if needed[j] and np.isnan(matrix[:, j]).any()]
        raise OgiveError(f"no row has a value for {' and '.join([given.target, *empty])}; check those columns")
    data = given if kept.all() else replace(given.take(kept), kept=kept)
    fields = (field if needed[j] else _with_fill(field, data.x[:, j]) for j, field in enumerate(inputs.fields))
    inputs = replace(inputs, fields=tuple(_sharing_flags(fields, np.isnan(data.x))))
    index = shared_index(x, y=y, **extras or {})
    return replace(data, inputs=inputs, x=inputs.filled(data.x), filled=int(np.isnan(data.x).sum()), index=index)


def _sharing_flags(fields: Iterable[Field], gaps: Array) -> Iterator[Field]:
    """Columns that go missing together need one flag. Each copy would be one more length to learn."""
    first: dict[bytes, str] = {}
    for field, own in zip(fields, gaps.T, strict=True):
        twin = first.setdefault(own.tobytes(), field.name) if field.flagged else field.name
        yield field if twin == field.name else replace(field, flagged=False, twin=twin)


def _with_fill(field: Field, values: Array) -> Field:
    gaps = np.isnan(values)
    if field.kernel_kind == "category":
        levels = field.levels if MISSING_LEVEL in field.levels else (*field.levels, MISSING_LEVEL)
        return replace(field, levels=levels, fill=float(levels.index(MISSING_LEVEL)))
    if gaps.all():
        raise OgiveError(f"column {field.name!r} has no values; leave it out")
    middle = float(np.median(values[~gaps]))
    return replace(field, fill=middle // 1 if field.ordered else middle, flagged=bool(gaps.any()))
