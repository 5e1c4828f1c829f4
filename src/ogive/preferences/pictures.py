"""Pictures of learned preferences, as plain data."""

from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.figures import Axis, Figure, Points, Rule, Segments
from ogive.gaussian import Gaussian
from ogive.plots.curves import MOST_PANELS, Sweep, curve
from ogive.plots.maps import Colouring, Plane, mean_map
from ogive.preferences.duels import UNKNOWN, Options
from ogive.preferences.fitted import FittedPreferences

MOST_RANKED = 30
MAP_SIDE = 60
CURVE_POINTS = 150


def describe(fitted: FittedPreferences, person: Any = None) -> list[Figure]:
    """Named options lead with their ranking, and others with the utility over their features."""
    options, ask = fitted.duels.options, partial(fitted.utility, person=person)
    utility = ask(options.rows)
    ranking = _ranking(options, utility, person)
    fields, best = options.features.fields if options.features else (), options.rows[utility.mean.argmax()].copy()
    if options.names:
        best[-1] = UNKNOWN
    if len(fields) == 2 and all(field.kind == "number" for field in fields):
        plane = Plane(*(_sweep(fields, options.rows, column, MAP_SIDE) for column in (0, 1)))
        dots = [Points(options.rows[:, 0], options.rows[:, 1])]
        panels = [mean_map(ask, plane, best, Colouring("utility"), "Utility", dots)]
    else:
        panels = []
        for column, field in enumerate(fields[: MOST_PANELS - 1]):
            along, alone = _sweep(fields, options.rows, column, CURVE_POINTS), len(fields) == 1
            title = "" if alone else f"{field.name}, the rest as in the best option"
            with_dots = alone and not along.is_discrete
            dots = [Points(options.rows[:, 0], utility.mean, label="options")] if with_dots else []
            panels.append(curve(ask, along, best, label="utility", title=title, legend=True, over=dots))
    return [ranking, *panels] if options.names else [*panels, ranking]


def _ranking(options: Options, utility: Gaussian, person: Any) -> Figure:
    order = np.argsort(-utility.mean, kind="stable")[:MOST_RANKED]
    lower, upper = (end[order] for end in utility.interval(0.95))
    places, ticks = np.arange(len(order)), [options.label(one) for one in order]
    known_by = "" if options.names else ", ".join(column.label for column in options.columns)
    title = "Ranking" if person is None else f"Ranking of {person}"
    if len(order) < len(utility):
        title += f", the top {len(order)} of {len(utility):,}"
    bars = Segments(lower, places, upper, places, label="95% interval")
    return Figure(
        [Rule(x=0.0), bars, Points(utility.mean[order], places)],
        title=title,
        x=Axis("utility"),
        y=Axis(known_by, kind="category", ticks=ticks, limits=(len(order) - 0.5, -0.5)),
    )


def _sweep(fields: tuple[Field, ...], rows: Array, column: int, count: int) -> Sweep:
    """A little beyond the options."""
    seen = rows[:, column]
    room = 0.03 * (np.ptp(seen) or 1.0)
    return Sweep.over(fields, rows, column, count, (seen.min() - room, seen.max() + room))
