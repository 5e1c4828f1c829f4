"""How a search went, and what it has learned, as plain data."""

from typing import Protocol

import numpy as np

from ogive.arrays import Array
from ogive.figures import Axis, Figure, Layer, Line, Points
from ogive.optimize.history import History
from ogive.optimize.parameters import Choice
from ogive.optimize.space import Params, Space
from ogive.plots.curves import trace
from ogive.queries.grids import rows_along

MOST_EFFECTS = 11
POINTS = 101


class Found(Protocol):
    """What every kind of search ends with."""

    space: Space
    best_params: Params
    best_value: float

    def bands(self, x: Array) -> Array | tuple[Array, Array, Array]:
        """The median, lower and upper end at encoded rows."""


def progress(history: History, levels: Array, sign: float, label: str) -> Figure:
    """`levels` is how good each trial is taken to be. Like the history's values, it shows times `sign`."""
    number, values = np.arange(1, len(history) + 1), sign * history.y
    best = np.fmin.accumulate(np.where(history.feasible, levels, np.nan))
    layers: list[Layer] = [
        Points(number[history.feasible], values[history.feasible], label="trials"),
        Line(np.repeat(number, 2)[1:], np.repeat(sign * best, 2)[:-1], label="best so far"),
    ]
    outside = history.usable & ~history.feasible
    if outside.any():
        layers.append(Points(number[outside], values[outside], label="outside the limits", role="muted"))
    failed = number[~history.usable]
    if len(failed):
        worst = sign * history.y[history.usable].max()
        layers.append(Points(failed, np.full(len(failed), worst), label="failed", role="accent"))
    return Figure(layers, title="Progress", x=Axis("trial"), y=Axis(label))


def effects(result: Found, label: str) -> list[Figure]:
    """The value along each parameter with the others at their best, strongest first, with 95% intervals.

    Under a constraint, the other parameters in it make way as little as they can.
    """
    space, best, found = result.space, result.space.encode(result.best_params), []
    for j, (name, parameter) in enumerate(space.parameters.items()):
        if not parameter.top:
            continue
        codes = parameter.levels() if isinstance(parameter, Choice) else np.linspace(0, 1, POINTS)
        x = rows_along(best, j, codes)
        if (polytope := space.polytope) and j in polytope.columns:
            values = polytope.projected(polytope.values(x), np.array(polytope.columns) != j)
            x = polytope.placed(values, x)[polytope.holds(values, 1e-6)]
            if len(x) < 2:
                continue
        median, lower, upper = result.bands(x)
        if isinstance(parameter, Choice):
            axis = Axis(name, kind="category", ticks=[str(option) for option in parameter.options])
            along, place = codes, best[j]
        else:
            axis = Axis(name, kind="log" if parameter.log else "number")
            along, place = parameter.values(x[:, j]), result.best_params[name]
        layers = trace(along, median, (lower, upper), as_dots=isinstance(parameter, Choice))
        layers.append(Points([place], [result.best_value], role="accent"))
        found.append((np.ptp(median), Figure(layers, title=f"Effect of {name}", x=axis, y=Axis(label))))
    return [figure for _, figure in sorted(found, key=lambda pair: -pair[0])[:MOST_EFFECTS]]
