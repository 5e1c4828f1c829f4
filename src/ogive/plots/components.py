"""Pictures of a fit's components, each along the inputs that it depends on."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Points, Rule
from ogive.inference.fitted import FittedModel
from ogive.plots import answers, posterior
from ogive.plots.posterior import axis_of
from ogive.queries.components import Selection, component, peeled
from ogive.queries.grids import rows_across, rows_along, typical_row
from ogive.queries.terms import LEVEL, columns_of, parts_of, period_of

MOST_COMPONENTS = 8
MOST_CYCLES = 12  # beyond them a season is a blur, and only its last few are drawn
CURVE_POINTS = 600
MAP_SIDE = 60


def title_of(name: str, post: FittedModel) -> str:
    """A column's name stays as it is."""
    own = any(name.startswith(column) for column in post.inputs.names)
    return name if own and name not in ("trend", "season") else name.replace("_", " ").capitalize()


def component_figures(post: FittedModel) -> list[Figure]:
    """A curve for each component of one input, and a map for each of two. A sole component is the fit itself."""
    if len(post.classes) > 2 or len(parts := parts_of(post.taken_apart)) < 2:
        return []
    fields, terms, figures = post.inputs.fields, post.taken_apart.spec.kernel.terms, []
    for name, part in parts.items():
        used = {column for term in part.terms for column in columns_of(terms[term]) if column < len(fields)}
        columns = list(range(len(fields))) if part.with_mean else sorted(used)
        if len(columns) == 1:
            period = period_of(terms[part.terms[0]]) if part.terms else None
            figures.append(_curve(post, name, columns[0], None if period is None else period.value))
        elif len(columns) == 2 and all(fields[column].kind != "category" for column in columns):
            figures.append(_map(post, name, columns))
    return figures[:MOST_COMPONENTS]


def _curve(post: FittedModel, name: str, column: int, period: float | None) -> Figure:
    field, seen, title = post.inputs.fields[column], post.data.x[:, column], title_of(name, post)
    start = seen.min()
    if period and np.ptp(seen) > MOST_CYCLES * period:
        start, title = seen.max() - 3 * period, f"{title}: the last three cycles"
    positions = np.unique(seen) if field.kind == "category" else np.linspace(start, seen.max(), CURVE_POINTS)
    grid = rows_along(typical_row(post), column, positions)
    with_level = name == "trend" and len(post.inputs.fields) == 1
    selection = Selection(post, [name, LEVEL] if with_level else [name])
    values = selection(grid)
    middle, (lower, upper) = values.quantile(0.5), values.interval()
    layers: list[Layer] = [] if with_level else [Rule(y=1.0 if post.spec.scale else 0.0)]
    if field.kind == "category":
        layers.append(Points(positions, middle, lower=lower, upper=upper, role="mean"))
    else:
        layers += [Band(positions, lower, upper), Line(positions, middle)]
    if not with_level:
        return Figure(layers, title=title, x=axis_of(field), y=Axis(selection.subject.label))
    if (
        not post.classes
        and post.data.size is None
        and any(n.startswith("season") for n in parts_of(post.taken_apart))
    ):
        y = peeled(post, "season").distribution.quantile(0.5)
        layers.insert(0, Points(seen, y, role="muted", label="data without the season"))
    return Figure(layers, title="Level and trend", x=axis_of(field), y=Axis(post.data.target))


def _map(post: FittedModel, name: str, columns: list[int]) -> Figure:
    across, up = (np.linspace(seen.min(), seen.max(), MAP_SIDE) for seen in post.data.x.T[columns])
    grid = rows_across(typical_row(post), columns, across, up)
    values = Selection(post, name).latent(grid).mean.reshape(MAP_SIDE, MAP_SIDE)
    label = (
        f"change in {post.spec.scale} {post.data.target}" if post.spec.scale else f"change in {post.data.target}"
    )
    x, y = (axis_of(post.inputs.fields[column]) for column in columns)
    return Figure(
        [Heatmap(across, up, values, scale="diverging", value_label=label)], title=title_of(name, post), x=x, y=y
    )


def figures_at(post: FittedModel, x: Any) -> list[Figure]:
    """Each component at the inputs x, or without them over the data."""
    if x is None:
        return component_figures(post) or posterior.describe(post)
    figures = []
    for name in list(parts_of(post.taken_apart))[:MOST_COMPONENTS]:
        with_level = name == "trend"
        first = answers.describe(component(post, [name, LEVEL] if with_level else [name], x))[0]
        figures.append(replace(first, title="Level and trend" if with_level else title_of(name, post)))
    return figures or posterior.describe(post, x)
