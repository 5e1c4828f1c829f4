"""A space that is a table of candidates."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array, TableLike
from ogive.errors import OgiveError, alternatives
from ogive.optimize.constraints import Restriction
from ogive.optimize.parameters import Choice, Label, Parameter, Real
from ogive.optimize.space import Params, Space, keys, within


class Pool(Space):
    """A finite set of candidates to choose from, in place of a space of parameters.

    Equal rows count once. A column with another text in every row is carried along as a name, unless it is
    needed to tell the candidates apart.

    Parameters
    ----------
    candidates : table
        A data frame, a dict of columns or a list of dicts.
    log : list of str, optional
        The columns that are best compared by their logarithms.

    Examples
    --------
    >>> pool = og.Pool({"dose": [1, 10, 100], "hours": [8, 2, 4]}, log=["dose"])
    >>> len(og.Optimizer(pool, rng=0).ask(5))
    3
    """

    def __init__(self, candidates: TableLike, log: Iterable[str] = ()) -> None:
        self.columns, self.log = _columns_of(candidates), [log] if isinstance(log, str) else list(log)
        if unknown := set(self.log) - self.columns.keys():
            name = min(unknown, key=str)
            raise OgiveError(f"the pool has no column {name!r}; {alternatives(name, self.columns)}")
        found = {name: _parameter_for(name, cells, name in self.log) for name, cells in self.columns.items()}
        codes = {
            name: p.codes(np.array(cells, float)) if isinstance(p, Real) else [p.encode(c, name) for c in cells]
            for (name, cells), p in zip(self.columns.items(), found.values(), strict=True)
        }
        # To a model, a name for each candidate would only make them all look unlike.
        count = len(next(iter(codes.values())))
        names = [name for name, p in found.items() if isinstance(p, Choice) and _all_text(p.options, count)]
        others = [column for name, column in codes.items() if name not in names]
        if names and others and len(set(keys(np.column_stack(others)))) == count:
            found |= {name: Label(self.columns[name]) for name in names}
            codes |= dict.fromkeys(names, np.zeros(count))
        super().__init__(found)
        x = np.column_stack(list(codes.values()))
        self._places = {key: place for place, key in reversed(list(enumerate(keys(x))))}
        self.rows: Array = x[sorted(self._places.values())]

    def under(self, constraints: Sequence[Restriction]) -> Pool:
        """The parameters stay as they are, so that a run of a candidate that is now ruled out still teaches."""
        pool = copy(self)
        pool._constrain([*self.constraints, *constraints])
        rows = self.rows[pool._holds(self.rows)]
        pool.rows = rows[pool._meets([self.decode(row) for row in rows])]
        if not len(pool.rows):
            listed = " and ".join(map(str, pool.constraints))
            raise OgiveError(f"no candidate in the pool meets {listed}; loosen that")
        return pool

    def tolerances(self, share: float) -> Array:
        return np.full(self.width, 1e-9)

    def listed(self, most: int) -> Array:
        return self.rows

    def sample(self, count: int, rng: np.random.Generator, box: Array | None = None) -> Array:
        rows = self.rows if box is None else self.rows[within(self.rows, box)]
        return rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]

    def implied(self, fixed: Mapping[str, Any]) -> Params:
        for name, value in super().implied(fixed).items():
            label = self.parameters[name]
            if isinstance(label, Label):
                place = label.position(value, name)
                return {own: cells[place] for own, cells in self.columns.items()} | dict(fixed)
        return dict(fixed)

    def decode(self, row: Array) -> Params:
        place = self._places[keys(row[None])[0]]
        return {name: cells[place] for name, cells in self.columns.items()}


SpaceLike: TypeAlias = Mapping[str, Parameter] | Space | TableLike  # a table is taken for a pool


def as_space(space: Any, constraints: Sequence[Restriction] = ()) -> Space:
    """A space from what a user may give: a dict of parameters, a table of candidates, or a space."""
    if isinstance(space, list) or (hasattr(space, "columns") and not isinstance(space, Space)):
        space = Pool(space)
    if not isinstance(space, Space):
        return Space(space, constraints)
    return space.under(constraints) if constraints else space


def _columns_of(candidates: Any) -> dict[str, list[Any]]:
    if isinstance(candidates, list) and all(isinstance(row, Mapping) for row in candidates):
        for place, row in enumerate(candidates):
            if row.keys() != candidates[0].keys():
                raise OgiveError(
                    f"candidate {place} has {list(row)}, the first {list(candidates[0])}; make them equal"
                )
        candidates = {name: [row[name] for row in candidates] for name in (candidates[0] if candidates else ())}
    names = list(candidates) if isinstance(candidates, Mapping) else list(getattr(candidates, "columns", [None]))
    if None in names or not all(np.iterable(candidates[name]) for name in names) or len(set(names)) < len(names):
        raise OgiveError("a pool must be a data frame, a dict of columns or a list of dicts, with distinct names")
    columns = {
        str(name): [cell.item() if isinstance(cell, np.generic) else cell for cell in candidates[name]]
        for name in names
    }
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        raise OgiveError(f"the pool's columns have {sorted(lengths)} rows; make them equally long")
    if not any(lengths):
        raise OgiveError("the pool is empty; give it at least one candidate")
    return columns


def _all_text(options: Sequence[Any], count: int) -> bool:
    return len(options) == count and all(isinstance(option, str) for option in options)


def _parameter_for(name: str, cells: list[Any], log: bool) -> Parameter:
    for row, cell in enumerate(cells):
        if isinstance(cell, float) and not math.isfinite(cell):
            raise OgiveError(f"the pool's column {name!r} is {cell} in row {row}; fill it in or drop the row")
    try:
        if all(type(cell) in (int, float) for cell in cells):
            return Real(min(cells), max(cells), log=log)
        return Choice({repr(cell): cell for cell in cells}.values())
    except OgiveError as error:
        raise OgiveError(f"the pool's column {name!r}: {error}") from None
