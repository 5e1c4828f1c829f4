"""Missing values: rows without a target, a time or a place are left out, and another blank input is uncertain."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.copula import Copula
from ogive.data.frames import shared_index
from ogive.data.inputs import MISSING_LEVEL, Field, Inputs
from ogive.data.roles import locating
from ogive.data.rows import GAUSSIAN, Blanks, Data, Given
from ogive.errors import OgiveError
from ogive.kernels.related import Related
from ogive.likelihoods.base import Likelihood

TELLING = 3.0  # in standard errors


def data_without_gaps(
    x: Any,
    y: Any,
    extras: Given = None,
    likelihood: Likelihood = GAUSSIAN,
    related: Related | None = None,
    roles: Mapping[Any, str] | None = None,
    targets: Array | None = None,
) -> Data:
    """`targets` has a column for each output, where y only stands for them."""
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
    data = replace(data, filled=int(np.isnan(data.x).sum()), index=shared_index(x, y=y, **extras or {}))
    if needed.all():
        return data
    outputs = None if related is None else related.position_among(inputs.columns)
    inputs = _allowing_blanks(data, needed, outputs, _responses(data) if targets is None else targets[kept])
    return replace(data, inputs=inputs, x=inputs.filled(data.x), blanks=Blanks.of(inputs, data.x))


def _allowing_blanks(data: Data, needed: Array, outputs: int | None, targets: Array) -> Inputs:
    """The inputs with their copula, and with a flag or a level for the blanks that say something of the target."""
    fields, blank = data.inputs.fields, np.isnan(data.x)
    is_empty = np.asarray(blank.all(axis=0))
    for field, empty in zip(fields, is_empty, strict=True):
        if empty and field.kernel_kind != "category":
            raise OgiveError(f"column {field.name!r} has no values; leave it out")
    used = [j for j in range(len(fields)) if j != outputs and not is_empty[j]]
    kinds = tuple(fields[j].kernel_kind == "category" for j in used)
    copula = Copula.of(tuple(fields[j].name for j in used), kinds, data.x[:, used]) if used else None
    telling = is_empty
    if copula and (blank.sum(axis=0) >= TELLING**2).any():
        telling = is_empty | _telling(blank, copula.expected_scores(data.x[:, used]), targets)
    found = (one if needed[j] else _with_fill(one, data.x[:, j], bool(telling[j])) for j, one in enumerate(fields))
    return replace(data.inputs, fields=tuple(_sharing_flags(found, blank)), copula=copula)


def _responses(data: Data) -> Array:
    """A column for each thing that a blank may tell of."""
    if data.classes:
        return 1.0 * (data.y[:, None] == np.arange(len(data.classes)))
    return (data.y if data.size is None else data.y / data.extras[data.size])[:, None]


def _telling(blank: Array, scores: Array, targets: Array) -> Array:
    """For each column, whether its blanks go with a target, beyond what the inputs' values explain.

    It is a score test in a regression of ranks. Its error comes from the blank rows' own residuals where those
    are larger, so a statistic of t takes at least t² blanks, however far out they lie.
    """
    ranks = np.column_stack([_centred_ranks(values) for values in targets.T])
    basis = scores - scores.mean(axis=0)
    both = np.hstack([blank - blank.mean(axis=0), ranks])
    both -= basis @ np.linalg.solve(basis.T @ basis + np.eye(basis.shape[1]), basis.T @ both)
    flags, residuals = np.split(both, [blank.shape[1]], axis=1)
    even = np.outer(np.square(flags).sum(axis=0), np.square(residuals).mean(axis=0))
    variances = np.maximum(np.square(flags).T @ np.square(residuals), even)
    return np.asarray((np.square(flags.T @ residuals) > TELLING**2 * variances + 1e-12).any(axis=1))


def _centred_ranks(values: Array) -> Array:
    """From −½ to ½, and 0 for NaN."""
    known = np.sort(values[~np.isnan(values)])
    ranks = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / (2 * max(len(known), 1))
    return np.where(np.isnan(values), 0, ranks - 0.5)


def _sharing_flags(fields: Iterable[Field], gaps: Array) -> Iterator[Field]:
    """Columns that go missing together need one flag. Each copy would be one more length to learn."""
    first: dict[bytes, str] = {}
    for field, own in zip(fields, gaps.T, strict=True):
        twin = first.setdefault(own.tobytes(), field.name) if field.flagged else field.name
        yield field if twin == field.name else replace(field, flagged=False, twin=twin)


def _with_fill(field: Field, values: Array, is_telling: bool) -> Field:
    if field.kernel_kind == "category" and (is_telling or MISSING_LEVEL in field.levels):
        levels = field.levels if MISSING_LEVEL in field.levels else (*field.levels, MISSING_LEVEL)
        return replace(field, levels=levels, fill=float(levels.index(MISSING_LEVEL)))
    return replace(field, fill=float(np.nanquantile(values, 0.5, method="lower")), flagged=is_telling)
