"""The settings that a search may try, as encoded rows: a column for each parameter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field, Inputs
from ogive.errors import OgiveError, alternatives
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Constraint, Nonzero, Restriction
from ogive.optimize.parameters import Amounts, Choice, Parameter, Real
from ogive.optimize.polytope import TOLERANCE, Polytope
from ogive.optimize.sparsity import Sparsity

Params: TypeAlias = dict[str, Any]

MOST_PARAMETERS = 500
MOST_LISTED = 500_000
LOOKS = (16, 256, 4096, 65_536)  # random rows at a time, in the hunt for the first legal ones
ANCHORS = 8
BISECTIONS = 8
DIGITS = 4  # of a parameter's range, in settings for people


class Space:
    """Named parameters under constraints. With `tidy`, real values come in few digits."""

    def __init__(
        self, parameters: Mapping[str, Parameter], constraints: Sequence[Restriction] = (), tidy: bool = False
    ) -> None:
        _check_parameters(parameters)
        added = {name for one in constraints if not isinstance(one, Condition) for name in one.names}
        self.parameters = {
            name: Amounts(p.options) if name in added and isinstance(p, Choice) and p.holds_numbers else p
            for name, p in parameters.items()
        }
        self.names, self._each, self.tidy = list(parameters), list(self.parameters.values()), tidy
        self.top = np.array([parameter.top for parameter in self._each], dtype=float)
        self.is_choice = np.array([isinstance(parameter, Choice) for parameter in self._each])
        self.is_discrete = np.array([parameter.count < math.inf for parameter in self._each])
        self.grid_size = math.prod(float(parameter.count) for parameter in self._each)
        self._stepped = [(j, p) for j, p in enumerate(self._each) if isinstance(p, Real) and p.is_stepped]
        self._constrain(constraints)
        self._anchors = self._first_settings() if constraints else np.zeros((0, self.width))

    def _constrain(self, constraints: Sequence[Restriction]) -> None:
        self.constraints = tuple(constraints)
        sums = [one for one in constraints if isinstance(one, Constraint)]
        counts = [one for one in constraints if isinstance(one, Nonzero)]
        self.polytope = Polytope(self.parameters, sums) if sums else None
        self.sparsity = Sparsity(self.parameters, counts) if counts else None
        self.conditions = [(one, one.names(self.parameters)) for one in constraints if isinstance(one, Condition)]

    def under(self, constraints: Sequence[Restriction]) -> "Space":
        """With these constraints as well."""
        return Space(self.parameters, [*self.constraints, *constraints], self.tidy)

    def _first_settings(self) -> Array:
        """Some legal rows, from which a search can reach others however few there are."""
        rng, box, found = np.random.default_rng(0), whole(self), np.zeros((0, self.width))
        for count in LOOKS:
            rows = self.placed(rng.random((count, self.width)), rng, box)
            if not len(rows) and self.polytope and self.polytope.solved() is None:
                raise OgiveError(self.polytope.contradiction())
            found = np.vstack([found, rows[self.meets(rows)]])
            if len(found) >= (ANCHORS if self.conditions else 1):
                break
        found = found if len(found) or self.rows is None else self.rows
        if not len(found):
            listed = " and ".join(map(str, self.constraints))
            raise OgiveError(
                f"the space seems empty: no setting that meets {listed} was found; loosen a constraint, or narrow "
                "the ranges to where they hold (an exact total needs a sum)"
            )
        return found[: 8 * ANCHORS]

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
        return {
            name: self._value(j, code) for j, (name, code) in enumerate(zip(self.names, row.tolist(), strict=True))
        }

    def _value(self, column: int, code: float) -> Any:
        value = self._each[column].decode(code)
        # Encoding leaves an error in the last digits.
        return self._shortest(self.names[column], value) if self.tidy and not self.is_discrete[column] else value

    def _shortest(self, name: str, value: float) -> float:
        parameter = self.parameters[name]
        assert isinstance(parameter, Real)
        size = value if parameter.log else max(abs(parameter.low), abs(parameter.high))
        return min(max(round(value, 13 - math.floor(math.log10(size))), parameter.low), parameter.high) + 0.0

    def allows(self, x: Array, settings: Sequence[Params]) -> Array:
        """Which settings, encoded as x, are legal, give or take what measuring them out adds."""
        inside = ((x > -0.01) & (x < self.top + 0.01)).all(axis=1)
        return inside & self._holds(x, 0.005) & self._meets(settings)

    def _holds(self, x: Array, tolerance: float = TOLERANCE) -> Array:
        """Which rows keep to the sums and the counts."""
        holds = self.sparsity.holds(x) if self.sparsity else np.ones(len(x), bool)
        return holds & self.polytope.holds(self.polytope.values(x), tolerance) if self.polytope else holds

    def _meets(self, settings: Sequence[Params]) -> Array:
        met = np.ones(len(settings), bool)
        for condition, names in self.conditions:
            met &= condition.holds({name: one[name] for name in names} for one in settings)
        return met

    def meets(self, x: Array) -> Array:
        """Which rows meet the conditions, at the very values that would be handed out."""
        met = np.ones(len(x), bool)
        for condition, names in self.conditions:
            columns = [self.names.index(name) for name in names]
            distinct, places = np.unique(x[met][:, columns], axis=0, return_inverse=True)
            settings = [dict(zip(names, map(self._value, columns, row), strict=True)) for row in distinct.tolist()]
            met[met] = condition.holds(settings)[places.ravel()]
        return met

    def tolerances(self, share: float) -> Array:
        """How far each code may be off in what is still the same setting. Only real values get rounded."""
        return np.where(self.is_discrete, 1e-9, share)

    def sample(self, count: int, rng: np.random.Generator, box: Array | None = None) -> Array:
        """Up to `count` random legal rows. `box` holds lower and upper codes; equal ones hold a column fixed."""
        box = whole(self) if box is None else box
        x = self.placed(rng.random((count, self.width)), rng, box)
        met = self.meets(x)
        if 4 * met.sum() >= count or (len(x) and not self.conditions):
            return x[met]
        anchors = np.vstack([x[met], self.legal(self._anchors, box)])
        if self.conditions and not len(anchors) and count < LOOKS[2]:  # fixed values rule out those that were known
            return self.sample(LOOKS[2], rng, box)[:count]
        if met.all() or not len(anchors):
            return anchors[:count]
        # Few random rows are legal, so the others are drawn towards some that are.
        inside = anchors[rng.integers(len(anchors), size=np.count_nonzero(~met))]
        drawn = self.furthest(inside, x[~met], box, rng)
        return np.vstack([x[met], drawn])

    def placed(self, uniform: Array, rng: np.random.Generator, box: Array) -> Array:
        """Rows from points of the unit cube. They keep to every constraint but the conditions; some may be lost."""
        x, count = uniform.copy(), len(uniform)
        for j in np.flatnonzero(self.is_discrete):
            x[:, j] = self._each[j].spread(x[:, j])
        x = np.where(self.is_choice, np.clip(x, *box), box[0] + x * (box[1] - box[0]))
        dropped = self._dropped(rng.random(x.shape), box) if self.sparsity else np.zeros(x.shape, bool)
        x[dropped] = 0
        if not self.polytope:
            return self._repaired(x, box)[0]
        columns, values = self.polytope.columns, self.polytope.values(x)
        outside = ~self.polytope.holds(values)
        values = self.polytope.projected(values, self._free(box, dropped))
        if not self.sparsity:  # projection leaves rows on the boundary, and blends of those lie inside
            share = rng.random((count, 1)) * (outside & (rng.random(count) < 0.7))[:, None]
            values += share * (values[rng.permutation(count)] - values)
        found, holds = self._repaired(self.polytope.placed(values, x), box)
        if not holds.any() and (solved := self.polytope.solved(values[0])) is not None:
            found, holds = self._repaired(self.polytope.placed(solved[None], x[:1]), box)
            held = [j for j in columns if box[0, j] == box[1, j]]
            holds &= np.isclose(found[:, held], x[0, held]).all(axis=1)
        return found[holds]

    def _dropped(self, priority: Array, box: Array) -> Array:
        return self.sparsity.dropped(priority, box) if self.sparsity else np.zeros(priority.shape, bool)

    def _free(self, box: Array, dropped: Array) -> Array:
        """Which entries may move to meet the sums."""
        assert self.polytope
        return ((box[1] > box[0]) & ~dropped)[:, self.polytope.columns]

    def relaxed(self, x: Array, box: Array) -> Array:
        """The rows moved into the box and then into the sums and counts, with no regard for steps or conditions."""
        x = np.minimum(np.maximum(x, box[0]), box[1])
        if not (self.polytope or self.sparsity):
            return x
        dropped = self._dropped(x, box)
        x[dropped] = 0
        if not self.polytope:
            return x
        return self.polytope.placed(self.polytope.projected(self.polytope.values(x), self._free(box, dropped)), x)

    def _repaired(self, x: Array, box: Array) -> tuple[Array, Array]:
        """Each row moved onto the steps and into the sums and counts, and whether that worked."""
        x = np.clip(x, *box)
        dropped = self._dropped(x, box)
        x[dropped] = 0
        holds = self.sparsity.holds(x) if self.sparsity else np.ones(len(x), bool)
        if self.polytope:
            values = self.polytope.rounded(self.polytope.values(x), self._free(box, dropped))
            x, holds = self.polytope.placed(values, x), holds & self.polytope.holds(values)
        for j, parameter in self._stepped:
            x[:, j] = parameter.snapped(x[:, j])
        return x, holds

    def legal(self, x: Array, box: Array | None = None) -> Array:
        """Each row moved to a legal one nearby. Rows for which none is found are dropped."""
        x, holds = self._repaired(x, whole(self) if box is None else box)
        return x[holds][self.meets(x[holds])]

    def furthest(self, inside: Array, aims: Array, box: Array, rng: np.random.Generator | None = None) -> Array:
        """Legal rows on the way from each one `inside` to its aim: as far as bisection gets, or else at random."""
        found, near, far = inside.copy(), np.zeros(len(inside)), np.ones(len(inside))
        for _ in range(BISECTIONS):
            rows = np.flatnonzero(near == 0) if rng else np.arange(len(inside))
            share = far[rows] * rng.random(len(rows)) if rng else (near + far) / 2
            x = inside[rows] + share[:, None] * (aims - inside)[rows]
            choices = np.where(share[:, None] > 0.5, aims[rows], inside[rows])
            x, legal = self._repaired(np.where(self.is_choice, choices, x), box)
            legal[legal] = self.meets(x[legal])
            found[rows[legal]], near[rows[legal]], far[rows[~legal]] = x[legal], share[legal], share[~legal]
        return found

    def finished(self, row: Array) -> Array:
        """A legal row as it is handed out: if the space is tidy, in as few digits as its constraints allow."""
        if not self.tidy:
            return row
        for digits in range(DIGITS, 13, 2):
            coarse = [_coarsened(p, code, digits) for p, code in zip(self._each, row, strict=True)]
            short = row[None].copy()
            for j, (parameter, grid) in enumerate(zip(self._each, coarse, strict=True)):
                if isinstance(parameter, Real) and isinstance(grid, Real):
                    short[0, j] = parameter.codes(grid.rounded(parameter.values(row[j])))
            if self.polytope:
                constrained = (coarse[j] for j in self.polytope.columns)
                grids = [grid for grid in constrained if isinstance(grid, Real)]
                free = self._free(whole(self), self._dropped(row[None], whole(self)))
                short = self.polytope.placed(
                    self.polytope.rounded(self.polytope.values(row[None]), free, grids), short
                )
            if self._holds(short)[0] and self.meets(short)[0]:
                return short[0]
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
        rows = rows[self.sparsity.holds(rows)] if self.sparsity else rows
        return rows[self.meets(rows)]

    def listed(self, most: int) -> Array | None:
        """Every legal row, if a search should simply score them all."""
        if not (self.polytope or self.sparsity) and self.grid_size > most:
            return None
        return self.rows if self.rows is not None and len(self.rows) <= most else None

    def neighbours(self, row: Array, most: int = 32) -> Array:
        """The rows that differ from this one in one discrete parameter or ingredient, legal or not."""
        found = self.sparsity.swaps(row) if self.sparsity else []
        for j in np.flatnonzero(self.is_discrete & (self.top > 0)):
            parameter = self._each[j]
            if isinstance(parameter, Real) and parameter.step and parameter.count > most:
                strides = parameter.step * 2.0 ** np.arange(math.log2(parameter.count))
                levels = parameter.codes(parameter.rounded(parameter.values(row[j]) + np.r_[strides, -strides]))
            else:
                levels = parameter.levels()
            found.append(np.tile(row, (len(levels), 1)))
            found[-1][:, j] = levels
        return np.vstack(found) if found else row[None]


def whole(space: Space) -> Array:
    """The box of lower and upper codes that holds every setting."""
    return np.array([np.zeros(space.width), space.top])


def keys(x: Array) -> list[bytes]:
    """What equal settings have in common, whatever rounding did to them."""
    return [row.tobytes() for row in np.round(x, 10) + 0.0]


def within(x: Array, box: Array) -> Array:
    return ((x >= box[0] - 1e-10) & (x <= box[1] + 1e-10)).all(axis=1)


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
