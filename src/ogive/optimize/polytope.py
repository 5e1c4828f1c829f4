"""The settings that linear constraints allow. Rows here hold values in the parameters' own units."""

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.optimize.constraints import Constraint, numbers_named
from ogive.optimize.parameters import Amounts, Parameter, Real

TOLERANCE = 1e-12  # of a sum, relative to the size of its terms
ROUNDS = 3
SOLVER_SECONDS = 5.0


class Polytope:
    """Covers only the parameters that a constraint names; `columns` are their positions in the space."""

    def __init__(self, parameters: Mapping[str, Parameter], constraints: Sequence[Constraint]) -> None:
        named: dict[str, Real] = {}
        for constraint in constraints:
            named |= numbers_named(constraint, parameters)
        self.constraints, self.parameters = list(constraints), list(named.values())
        self.columns = [list(parameters).index(name) for name in named]
        self.weights = np.array([[c.weights.get(name, 0.0) for name in named] for c in constraints])
        self.limits = np.array([[c.low, c.high] for c in constraints]).T
        self.ends = np.array([[p.low, p.last] for p in self.parameters], dtype=float).T
        self.steps = np.array([p.step or 0 for p in self.parameters], dtype=float)
        self.is_stepped = np.array([p.is_stepped for p in self.parameters])

    def values(self, x: Array) -> Array:
        return np.column_stack([p.values(x[:, j]) for j, p in zip(self.columns, self.parameters, strict=True)])

    def placed(self, values: Array, x: Array) -> Array:
        """The encoded rows x with these values in them."""
        x = x.copy()
        for j, parameter, column in zip(self.columns, self.parameters, values.T, strict=True):
            x[:, j] = parameter.codes(column)
        return x

    def holds(self, values: Array, tolerance: float = TOLERANCE) -> Array:
        sums = values @ self.weights.T
        slack = tolerance * (np.abs(values) @ np.abs(self.weights.T)) + self._rounding
        return ((sums >= self.limits[0] - slack) & (sums <= self.limits[1] + slack)).all(axis=1)

    @property
    def _rounding(self) -> Array:
        """The error that encoding can leave in each sum."""
        return 1e-15 * np.abs(self.weights) @ np.abs(self.ends).max(axis=0)

    def projected(self, values: Array, free: Array) -> Array:
        """Moves the free entries of each row, in proportion to their scales, to meet the constraints.

        A limit or a range's end that a row runs into stays in force for the rest of a round, so a round is short.
        A row that is left illegal fails `holds`.
        """
        values, rows, free = values.copy(), np.arange(len(values)), np.broadcast_to(free, values.shape)
        rates = np.column_stack([p.rates(column) for p, column in zip(self.parameters, values.T, strict=True)])
        for _ in range(ROUNDS):
            rows = rows[~self.holds(values[rows], TOLERANCE / 100)]
            if not len(rows):
                break
            moving, ease = values[rows], (rates[rows] / rates.max()) ** 2 * free[rows]
            active = np.tile(self.limits[0] == self.limits[1], (len(rows), 1))
            while True:
                sums = moving @ self.weights.T
                short, before = np.clip(sums, *self.limits) - sums, active.sum()
                active |= short != 0
                directions = active[:, :, None] * self.weights * ease[:, None]
                effects = directions @ (active[:, :, None] * self.weights).transpose(0, 2, 1)
                # The ridge serves constraints that repeat each other, or that nothing is left to move.
                sizes = np.einsum("ijj->ij", effects)
                sizes += 1e-13 * sizes + (sizes == 0)
                moved = moving + (np.linalg.solve(effects, short[:, :, None]) * directions).sum(axis=1)
                moving = np.clip(moved, *self.ends)
                stopped = (moving != moved) & (ease > 0)
                ease[stopped] = 0
                if not (stopped.any() or active.sum() > before):
                    break
            values[rows] = moving
        return values

    def rounded(self, values: Array, free: Array, parameters: Sequence[Real] | None = None) -> Array:
        """Rounds one stepped parameter at a time, coarsest first, and lets the others make up for it."""
        parameters, free = parameters or self.parameters, np.broadcast_to(free, values.shape).copy()
        values = self.projected(values, free)
        for j in sorted(np.flatnonzero(free.any(axis=0)).tolist(), key=lambda j: parameters[j].count):
            if parameters[j].is_stepped:
                values[:, j], free[:, j] = parameters[j].rounded(values[:, j]), False
                values = self.projected(values, free)
        return values

    def enumerated(self, most: int) -> Array | None:
        """Every legal row, unless that takes more than `most` partial ones. All parameters must be countable."""
        reach = np.sort(self.weights * self.ends[:, None, :], axis=0)
        slack = TOLERANCE * np.abs(reach).max(axis=0).sum(axis=1)
        rows = np.zeros((1, 0))
        for j, parameter in enumerate(self.parameters):
            if len(rows) * parameter.count > most:
                return None
            levels = parameter.values(parameter.levels())
            rows = np.column_stack([np.repeat(rows, len(levels), axis=0), np.tile(levels, len(rows))])
            least, greatest = rows @ self.weights[:, : j + 1].T + reach[:, None, :, j + 1 :].sum(axis=3)
            rows = rows[((least <= self.limits[1] + slack) & (greatest >= self.limits[0] - slack)).all(axis=1)]
        return rows

    def solved(self, near: Array | None = None, among: Sequence[int] | None = None) -> Array | None:
        """One legal row by integer programming, close to `near`. `among` picks some of the constraints."""
        from scipy.optimize import milp

        size, chosen = len(self.parameters), list(range(len(self.weights)) if among is None else among)
        low, span = self.ends[0], np.ptp(self.ends, axis=0)
        unit = np.where(self.steps > 0, self.steps, np.where(span > 0, span, 1.0))
        weights = self.weights[chosen] * unit
        scale = np.abs(weights).max(axis=1)
        limits = (self.limits[:, chosen] - self.weights[chosen] @ low) / scale
        # The unknowns: counts of units, how far each lies above and below its aim, and 0 or 1 per listed amount.
        aim, eye = (np.zeros(size) if near is None else (near - low) / unit), np.eye(size)
        cost = np.zeros(size) if near is None else unit / np.maximum(span, unit)
        owners, amounts = self._listed_amounts()
        picks, is_listed = len(amounts), owners.any(axis=1)
        found = milp(
            np.concatenate([np.zeros(size), cost, cost, np.zeros(picks)]),
            integrality=np.concatenate([self.steps > 0, np.zeros(2 * size), np.ones(picks)]),
            bounds=(0, np.concatenate([np.round(span / unit), np.full(2 * size, np.inf), np.ones(picks)])),
            constraints=[
                (np.hstack([weights / scale[:, None], np.zeros((len(chosen), 2 * size + picks))]), *limits),
                (np.hstack([eye, -eye, eye, np.zeros((size, picks))]), aim, aim),
                (np.hstack([np.diag(is_listed), np.zeros((size, 2 * size)), -(owners * amounts)]), 0, 0),
                (np.hstack([np.zeros((size, 3 * size)), owners]), is_listed, is_listed),
            ],
            options={"time_limit": SOLVER_SECONDS, "mip_rel_gap": 0.5},
        )
        if found.x is None:
            return None
        values = low + unit * np.where(self.steps > 0, np.rint(found.x[:size]), found.x[:size])
        values = np.array(
            [parameter.rounded(value) for parameter, value in zip(self.parameters, values, strict=True)]
        )
        return self.projected(values[None], ~self.is_stepped)[0]

    def _listed_amounts(self) -> tuple[Array, Array]:
        """The codes of all listed amounts, after a matrix that marks the parameter of each."""
        levels = [p.levels() if isinstance(p, Amounts) else np.zeros(0) for p in self.parameters]
        return np.repeat(np.eye(len(levels)), list(map(len, levels)), axis=1), np.concatenate(levels)

    def contradiction(self) -> str:
        """Names a smallest set of constraints that no setting meets."""
        needed = list(range(len(self.constraints)))
        for one in list(needed):
            if (others := [j for j in needed if j != one]) and self.solved(among=others) is None:
                needed = others
        listed = " and ".join(str(self.constraints[j]) for j in needed)
        stepped = (self.weights[needed] * self.is_stepped).any()
        message = (
            f"the space is empty: no setting within the ranges{' and steps' if stepped else ''} meets {listed}"
        )
        if len(needed) == 1:
            least, greatest = np.sort(self.weights[needed[0]] * self.ends, axis=0).sum(axis=1)
            message += f" (the sum can run from {least:g} to {greatest:g})"
        return f"{message}; widen a range or loosen a constraint"
