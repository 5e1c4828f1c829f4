"""The settings that a search may try, as encoded rows: a column for each parameter."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field, Inputs
from ogive.errors import OgiveError, alternatives
from ogive.optimize.constraints import Constraint
from ogive.optimize.parameters import Choice, Label, Parameter, Real
from ogive.optimize.polytope import Polytope

Params: TypeAlias = dict[str, Any]

MOST_PARAMETERS = 500
MOST_LISTED = 500_000
DIGITS = 4  # of a parameter's range, in settings for people


class Space:
    """Named parameters under linear constraints. With `tidy`, real values come in few digits."""

    def __init__(
        self, parameters: Mapping[str, Parameter], constraints: Sequence[Constraint] = (), tidy: bool = False
    ) -> None:
        _check_parameters(parameters)
        self.parameters, self.constraints, self.tidy = dict(parameters), tuple(constraints), tidy
        self.names, self._each = list(parameters), list(parameters.values())
        self.top = np.array([parameter.top for parameter in self._each], dtype=float)
        self.is_choice = np.array([isinstance(parameter, Choice) for parameter in self._each])
        self.is_discrete = np.array([parameter.count < math.inf for parameter in self._each])
        self.grid_size = math.prod(float(parameter.count) for parameter in self._each)
        self._stepped = [(j, p) for j, p in enumerate(self._each) if isinstance(p, Real) and p.step is not None]
        self.polytope = Polytope(parameters, constraints) if constraints else None
        self._require_a_setting()

    def _require_a_setting(self) -> None:
        if self.polytope and not len(self.sample(16, np.random.default_rng(0))):
            raise OgiveError(self.polytope.contradiction())

    @property
    def width(self) -> int:
        return len(self.names)

    @cached_property
    def inputs(self) -> Inputs:
        """The encoded columns, as a model takes them."""
        kinds = zip(self.names, self.is_choice, strict=True)
        return Inputs(tuple(Field(name, "category" if choice else "number") for name, choice in kinds))

    def encode(self, params: Mapping[str, Any]) -> Array:
        """A number may lie outside its range or between its steps: such a trial still teaches."""
        self.require_names(params)
        for name in self.names:
            if name not in params:
                raise OgiveError(f"the setting has no value for {name!r}; give one for every parameter")
        return np.array([parameter.encode(params[name], name) for name, parameter in self.parameters.items()])

    def require_names(self, params: Mapping[str, Any]) -> None:
        if not isinstance(params, Mapping):
            raise OgiveError(f"a setting must be a dict from names to values, as ask() gives, got {params!r}")
        if unknown := params.keys() - self.parameters.keys():
            name = min(unknown, key=str)
            raise OgiveError(f"the space has no parameter {name!r}; {alternatives(name, self.names)}")

    def implied(self, fixed: Mapping[str, Any]) -> Params:
        """These values, and any that follow from them."""
        self.require_names(fixed)
        return dict(fixed)

    def decode(self, row: Array) -> Params:
        params = {
            name: p.decode(code) for (name, p), code in zip(self.parameters.items(), row.tolist(), strict=True)
        }
        if self.tidy:  # encoding leaves an error in the last digits
            for name, value in params.items():
                if not self.is_discrete[self.names.index(name)]:
                    params[name] = self._shortest(name, value)
        return params

    def _shortest(self, name: str, value: float) -> float:
        parameter = self.parameters[name]
        assert isinstance(parameter, Real)
        size = value if parameter.log else max(abs(parameter.low), abs(parameter.high))
        return min(max(round(value, 13 - math.floor(math.log10(size))), parameter.low), parameter.high) + 0.0

    def allows(self, x: Array) -> Array:
        """Which rows lie within the ranges and constraints, give or take what measuring them out adds."""
        inside = ((x > -0.01) & (x < self.top + 0.01)).all(axis=1)
        return inside & self.polytope.holds(self.polytope.values(x), 0.005) if self.polytope else inside

    def tolerances(self, share: float) -> Array:
        """How far each code may be off in what is still the same setting. Only real values get rounded."""
        return np.where(self.is_discrete | isinstance(self, Pool), 1e-9, share)

    def sample(self, count: int, rng: np.random.Generator, box: Array | None = None) -> Array:
        """Up to `count` random legal rows. `box` holds lower and upper codes; equal ones hold a column fixed."""
        x = rng.random((count, self.width))
        for j in np.flatnonzero(self.is_discrete):
            x[:, j] = self._each[j].spread(x[:, j])
        if box is not None:
            x = np.where(self.is_choice, np.clip(x, *box), box[0] + x * (box[1] - box[0]))
        if not self.polytope:
            return self.legal(x)
        # Projection leaves rows on the boundary, and blends of those lie inside.
        columns, values = self.polytope.columns, self.polytope.values(x)
        outside = ~self.polytope.holds(values)
        values = self.polytope.projected(values, self._free(box))
        share = rng.random((count, 1)) * (outside & (rng.random(count) < 0.7))[:, None]
        values += share * (values[rng.permutation(count)] - values)
        found = self.legal(self.polytope.placed(values, x), box)
        if not len(found) and (solved := self.polytope.solved(values[0])) is not None:
            found = self.legal(self.polytope.placed(solved[None], x[:1]), box)
            held = [j for j in columns if box is not None and box[0, j] == box[1, j]]
            return found[np.isclose(found[:, held], x[0, held]).all(axis=1)]
        return found

    def _free(self, box: Array | None) -> Array:
        assert self.polytope
        return (self.top > 0 if box is None else box[1] > box[0])[self.polytope.columns]

    def relaxed(self, x: Array, box: Array) -> Array:
        """The rows moved into the box and then into the constraints, with no regard for steps."""
        x = np.minimum(np.maximum(x, box[0]), box[1])
        if not self.polytope:
            return x
        return self.polytope.placed(self.polytope.projected(self.polytope.values(x), self._free(box)), x)

    def legal(self, x: Array, box: Array | None = None) -> Array:
        """Each row moved to a legal one nearby. Rows for which none is found are dropped."""
        x = np.clip(x, 0, self.top) if box is None else np.clip(x, *box)
        if self.polytope:
            values = self.polytope.rounded(self.polytope.values(x), self._free(box))
            x = self.polytope.placed(values, x)[self.polytope.holds(values)]
        for j, parameter in self._stepped:
            x[:, j] = parameter.snapped(x[:, j])
        return x

    def finished(self, row: Array) -> Array:
        """A legal row as it is handed out: if the space is tidy, in as few digits as its constraints allow."""
        if not self.tidy:
            return row
        for digits in range(DIGITS, 13, 2):
            coarse = [_coarsened(p, code, digits) for p, code in zip(self._each, row, strict=True)]
            short = row.copy()
            for j, (parameter, grid) in enumerate(zip(self._each, coarse, strict=True)):
                if isinstance(parameter, Real) and isinstance(grid, Real):
                    short[j] = parameter.codes(grid.rounded(parameter.values(row[j])))
            if not self.polytope:
                return short
            constrained = (coarse[j] for j in self.polytope.columns)
            grids = [grid for grid in constrained if isinstance(grid, Real)]
            values = self.polytope.rounded(self.polytope.values(row[None]), self._free(None), grids)
            if self.polytope.holds(values)[0]:
                return self.polytope.placed(values, short[None])[0]
        return row

    @cached_property
    def rows(self) -> Array | None:
        """Every legal row, if they are few enough to list."""
        if self.grid_size == math.inf:
            return None
        rows, done = np.zeros((1, self.width)), []
        if self.polytope:
            if (values := self.polytope.enumerated(MOST_LISTED)) is None:
                return None
            rows, done = self.polytope.placed(values, np.zeros((len(values), self.width))), self.polytope.columns
        others = [j for j in range(self.width) if j not in done]
        if len(rows) * math.prod(self._each[j].count for j in others) > MOST_LISTED:
            return None
        for j in others:
            levels = self._each[j].levels()
            rows = np.repeat(rows, len(levels), axis=0)
            rows[:, j] = np.tile(levels, len(rows) // len(levels))
        return rows

    def listed(self, most: int) -> Array | None:
        """Every legal row, if a search should simply score them all."""
        if not self.polytope and self.grid_size > most:
            return None
        return self.rows if self.rows is not None and len(self.rows) <= most else None

    def neighbours(self, row: Array, most: int = 32) -> Array:
        """The rows that differ from this one in a single discrete parameter. They may break a constraint."""
        found = []
        for j in np.flatnonzero(self.is_discrete & (self.top > 0)):
            parameter = self._each[j]
            if isinstance(parameter, Real) and parameter.count > most:
                strides = (parameter.step or 0) * 2.0 ** np.arange(math.log2(parameter.count))
                levels = parameter.codes(parameter.rounded(parameter.values(row[j]) + np.r_[strides, -strides]))
            else:
                levels = parameter.levels()
            found.append(np.tile(row, (len(levels), 1)))
            found[-1][:, j] = levels
        return np.vstack(found) if found else row[None]


class Pool(Space):
    """A finite set of candidates: a data frame, a dict of columns or a list of dicts. Equal rows count once.

    `log` names the columns that are best compared by their logarithms. A column with another text in every row
    is carried along as a name, unless it is needed to tell the candidates apart.
    """

    def __init__(self, candidates: Any, log: Iterable[str] = ()) -> None:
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
        self._rows = x[sorted(self._places.values())]

    @cached_property
    def rows(self) -> Array:
        return self._rows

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


def keys(x: Array) -> list[bytes]:
    """What equal settings have in common, whatever rounding did to them."""
    return [row.tobytes() for row in np.round(x, 10) + 0.0]


def within(x: Array, box: Array) -> Array:
    return ((x >= box[0] - 1e-10) & (x <= box[1] + 1e-10)).all(axis=1)


def as_space(space: Any, constraints: Sequence[Constraint] = ()) -> Space:
    """A space from what a user may give: a dict of parameters, a table of candidates, or a space."""
    if isinstance(space, list) or (hasattr(space, "columns") and not isinstance(space, Space)):
        space = Pool(space)
    if not isinstance(space, Space):
        return Space(space, constraints)
    if not constraints:
        return space
    if not isinstance(space, Pool):
        return Space(space.parameters, [*space.constraints, *constraints], space.tidy)
    polytope = Polytope(space.parameters, constraints)
    kept = [space.decode(row) for row in space.rows[polytope.holds(polytope.values(space.rows))]]
    if not kept:
        raise OgiveError(f"no candidate in the pool meets {' and '.join(map(str, constraints))}; loosen that")
    return Pool(kept, space.log)


def _check_parameters(parameters: Any) -> None:
    example = '{"rate": og.Real(0, 1)}'
    if not isinstance(parameters, Mapping):
        raise OgiveError(f"the space must be a dict such as {example}, or an og.Pool, got {parameters!r}")
    if not parameters:
        raise OgiveError(f"the space is empty; give it at least one parameter, as in {example}")
    if len(parameters) > MOST_PARAMETERS:
        raise OgiveError(
            f"the space has {len(parameters):,} parameters; keep the {MOST_PARAMETERS} that matter most"
        )
    for name, parameter in parameters.items():
        if not isinstance(name, str):
            raise OgiveError(f"a parameter's name must be text, got {name!r}")
        if not isinstance(parameter, Real | Choice):
            raise OgiveError(
                f"parameter {name!r} is {parameter!r}; write og.Real(low, high), og.Integer(low, high) "
                "or og.Choice([...])"
            )


def _coarsened(parameter: Parameter, code: float, digits: int) -> Parameter:
    """A continuous parameter on a decimal grid that is fine enough near this code."""
    if isinstance(parameter, Choice) or parameter.count < math.inf:
        return parameter
    size = parameter.high - parameter.low
    size = min(size, float(parameter.values(np.array(code)))) if parameter.log else size
    step = 10.0 ** (math.floor(math.log10(size)) + 1 - digits)
    low = math.ceil(parameter.low / step - 1e-9) * step
    return replace(parameter, low=min(max(low, parameter.low), parameter.high), step=step)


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
