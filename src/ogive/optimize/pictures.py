"""How a search went, and what it has learned, as plain data."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, Protocol

import numpy as np

from ogive.arrays import Array
from ogive.figures import Axis, Figure, Layer, Line, Points, Rule, Segments
from ogive.optimize.best import Best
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


def progress(history: History, best: Best) -> Figure:
    objective, number = best.objective, np.arange(1, len(history) + 1)
    values = best.sign * history.y[:, best.column]
    losses = np.where(history.feasible, best.losses, np.inf)
    leaders = np.maximum.accumulate(np.where(losses == np.minimum.accumulate(losses), number - 1, 0))
    so_far = np.where(np.isfinite(losses[leaders]), best.values[leaders], np.nan)
    layers: list[Layer] = [
        Points(number[history.feasible], values[history.feasible], label="trials"),
        Line(np.repeat(number, 2)[1:], np.repeat(so_far, 2)[:-1], label="best so far"),
    ]
    outside = history.usable & ~history.feasible
    if outside.any():
        layers.append(Points(number[outside], values[outside], label="outside the limits", role="muted"))
    failed = number[~history.usable]
    if len(failed):
        worst = values[history.usable][np.argmax(history.losses[history.usable, best.column])]
        layers.append(Points(failed, np.full(len(failed), worst), label="failed", role="accent"))
    if objective.target is not None:
        layers.append(Rule(y=objective.target, label="target"))
    title = "Progress" if len(history.objectives) == 1 else f"Progress of {objective.name}"
    return Figure(layers, title=title, x=Axis("trial"), y=Axis(objective.name))


def trade_offs(history: History, bests: Sequence[Best], front: Array) -> list[Figure]:
    """For each pair of objectives, the trials as they read, and the front with its 95% intervals."""
    figures, readings = [], history.y * [one.sign for one in bests]
    outside = history.usable & ~history.feasible
    for across, up in combinations(bests, 2):
        x, y, columns = across.values[front], up.values[front], [across.column, up.column]
        layers: list[Layer] = [Points(*readings[history.feasible][:, columns].T, label="trials")]
        if outside.any():
            layers.append(Points(*readings[outside][:, columns].T, label="outside the limits", role="muted"))
        if across.objective.target is not None or up.objective.target is not None:
            layers.append(Rule(x=across.objective.target, y=up.objective.target, label="target"))
        if len(front):
            (left, right), (lower, upper) = across.intervals(front), up.intervals(front)
            bars = np.r_[left, x], np.r_[y, lower], np.r_[right, x], np.r_[y, upper]
            layers += [Segments(*bars, role="band"), Points(x, y, label="front", role="mean")]
        title = f"{up.objective.name} against {across.objective.name}"
        figures.append(Figure(layers, title=title, x=Axis(_with_goal(across)), y=Axis(_with_goal(up))))
    return figures


def _with_goal(best: Best) -> str:
    objective = best.objective
    if objective.target is not None:
        return f"{objective.name} (target {objective.target:g})"
    return f"{objective.name} ({'higher' if objective.goal == 'max' else 'lower'} is better)"


def learned(quantity: Best, history: History, among: int) -> list[Figure]:
    """Each trial against its prediction from the others, then the effects through the most central trial."""
    readings, predictions = quantity.left_out()
    name, ends = quantity.objective.name, [readings.min(), readings.max()]
    layers: list[Layer] = [Line(ends, ends, role="muted", dashed=True), Points(predictions, readings)]
    check = Figure(layers, title=f"Check of {name}", x=Axis("predicted from the other trials"), y=Axis(name))
    space, x = quantity.space, history.x[history.usable]
    central = x[np.argmin(np.square(x - x.mean(axis=0)) @ ~space.is_choice)]
    return [check, *_effects(space, quantity.bands, central, None, name)[: (MOST_EFFECTS + 1) // among - 1]]


def effects(result: Found, label: str) -> list[Figure]:
    """The value along each parameter with the others at their best, strongest first, with 95% intervals."""
    return _effects(result.space, result.bands, result.space.encode(result.best_params), result.best_value, label)


def _effects(
    space: Space, bands: Callable[[Array], Any], through: Array, value: float | None, label: str
) -> list[Figure]:
    """If a `value` is given, it is marked at the row that the curves go through.

    Under a constraint, the other parameters in it make way as little as they can.
    """
    found = []
    for j, (name, parameter) in enumerate(space.parameters.items()):
        if not parameter.top:
            continue
        codes = parameter.levels() if isinstance(parameter, Choice) else np.linspace(0, 1, POINTS)
        x = rows_along(through, j, codes)
        if (polytope := space.polytope) and j in polytope.columns:
            values = polytope.projected(polytope.values(x), np.array(polytope.columns) != j)
            x = polytope.placed(values, x)[polytope.holds(values, 1e-6)]
            if len(x) < 2:
                continue
        median, lower, upper = bands(x)
        if isinstance(parameter, Choice):
            axis = Axis(name, kind="category", ticks=[str(option) for option in parameter.options])
            along, place = codes, through[j]
        else:
            axis = Axis(name, kind="log" if parameter.log else "number")
            along, place = parameter.values(x[:, j]), parameter.values(through[j])
        layers = trace(along, median, (lower, upper), as_dots=isinstance(parameter, Choice))
        if value is not None:
            layers.append(Points([place], [value], role="accent"))
        found.append((np.ptp(median), Figure(layers, title=f"Effect of {name}", x=axis, y=Axis(label))))
    return [figure for _, figure in sorted(found, key=lambda pair: -pair[0])[:MOST_EFFECTS]]
