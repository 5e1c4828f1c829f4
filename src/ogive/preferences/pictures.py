"""Pictures of learned preferences, as plain data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Points, Rule, Segments
from ogive.plots.posterior import MOST_SLICES, axis_of
from ogive.preferences.duels import UNKNOWN
from ogive.queries.grids import rows_across, rows_along

if TYPE_CHECKING:
    from ogive.preferences.model import Preferences

MOST_RANKED = 30
MAP_SIDE = 60
CURVE_POINTS = 150


def describe(taste: "Preferences", person: Any = None) -> list[Figure]:
    """Named options lead with their ranking, and others with the utility over their features."""
    options = taste.duels.options
    utility = taste.at(options.rows, person)
    order = np.argsort(-utility.mean, kind="stable")[:MOST_RANKED]
    lower, upper = (end[order] for end in utility.interval(0.95))
    places, ticks = np.arange(len(order)), [options.label(one) for one in order]
    known_by = "" if options.names else ", ".join(column.label for column in options.columns)
    title = "Ranking" if person is None else f"Ranking of {person}"
    ranking = Figure(
        [
            Rule(x=0.0),
            Segments(lower, places, upper, places, label="95% interval"),
            Points(utility.mean[order], places),
        ],
        title=title + f", the top {len(order)} of {len(utility):,}" * (len(order) < len(utility)),
        x=Axis("utility"),
        y=Axis(known_by, kind="category", ticks=ticks, limits=(len(order) - 0.5, -0.5)),
    )
    fields, best = options.features.fields if options.features else (), options.rows[order[0]].copy()
    if options.names:
        best[-1] = UNKNOWN
    if len(fields) == 2 and all(field.kind == "number" for field in fields):
        panels = [_map(taste, person, fields, best)]
    else:
        panels = [_curve(taste, person, field, j, best) for j, field in enumerate(fields[: MOST_SLICES - 1])]
    return [ranking, *panels] if options.names else [*panels, ranking]


def _span(values: Array, count: int) -> Array:
    room = 0.03 * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - room, values.max() + room, count)


def _curve(taste: "Preferences", person: Any, field: Field, column: int, through: Array) -> Figure:
    seen = taste.duels.options.rows[:, column]
    positions = np.unique(seen) if field.kind == "category" else _span(seen, CURVE_POINTS)
    utility = taste.at(rows_along(through, column, positions), person)
    lower, upper = utility.interval(0.95)
    layers: list[Layer] = [
        Band(positions, lower, upper, label="95% interval"),
        Line(positions, utility.mean, label="mean"),
    ]
    if field.kind == "category":
        layers = [Points(positions, utility.mean, lower=lower, upper=upper, role="mean", label="mean, 95%")]
    alone = len(through) - bool(taste.duels.options.names) == 1
    if alone and field.kind != "category":
        layers.append(Points(seen, taste.at(taste.duels.options.rows, person).mean, label="options"))
    title = "" if alone else f"{field.name}, the rest as in the best option"
    return Figure(layers, title=title, x=axis_of(field), y=Axis("utility"))


def _map(taste: "Preferences", person: Any, fields: tuple[Field, ...], through: Array) -> Figure:
    rows = taste.duels.options.rows
    across, up = _span(rows[:, 0], MAP_SIDE), _span(rows[:, 1], MAP_SIDE)
    grid = rows_across(through, [0, 1], across, up)
    means = taste.at(grid, person).mean.reshape(MAP_SIDE, MAP_SIDE)
    layers: list[Layer] = [Heatmap(across, up, means, value_label="utility"), Points(rows[:, 0], rows[:, 1])]
    return Figure(layers, title="Utility", x=axis_of(fields[0]), y=axis_of(fields[1]))
