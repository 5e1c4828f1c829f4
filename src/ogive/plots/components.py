"""Pictures of a fit's components, each along the inputs that it depends on."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.figures import Figure, Layer, Points, Rule
from ogive.inference.fitted import FittedModel
from ogive.plots import answers, posterior
from ogive.plots.curves import Sweep, curve
from ogive.plots.maps import Colouring, Plane, mean_map
from ogive.queries.components import Selection, component, peeled, title_of
from ogive.queries.grids import typical_row
from ogive.queries.terms import LEVEL, columns_of, parts_of, period_of

MOST_COMPONENTS = 8
MOST_CYCLES = 12  # beyond them a season is a blur, and only its last few are drawn
CURVE_POINTS = 600
MAP_SIDE = 60


def component_figures(post: FittedModel) -> list[Figure]:
    """A curve for each component of one input, and a map for each of two. A sole component is the fit itself."""
    parts = {} if post.whole.has_a_process_per_class else parts_of(post.taken_apart)
    if len(parts) < 2:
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
    fields, seen, title = post.inputs.fields, post.data.x[:, column], title_of(name, post)
    limits = None
    if period and np.ptp(seen) > MOST_CYCLES * period:
        limits, title = (seen.max() - 3 * period, seen.max()), f"{title}: the last three cycles"
    under: list[Layer]
    if name == "trend" and len(fields) == 1:
        selection, title, label = Selection(post, [name, LEVEL]), "Level and trend", post.data.target
        under = _adjusted_data(post)
    else:
        selection = Selection(post, [name])
        label, under = selection.subject.label, [Rule(y=answers.NEUTRAL[selection.subject.kind])]
    along = Sweep.over(fields, post.data.x, column, CURVE_POINTS, limits)
    return curve(selection, along, typical_row(post), label=label, title=title, median=True, under=under)


def _adjusted_data(post: FittedModel) -> list[Layer]:
    """A series without its seasons, if it has any and its values compare with the trend."""
    has_season = any(name.startswith("season") for name in parts_of(post.taken_apart))
    if post.classes or post.data.size is not None or not has_season:
        return []
    y = peeled(post, "season").distribution.quantile(0.5)
    return [Points(post.data.x[:, 0], y, role="muted", label="data without the season")]


def _map(post: FittedModel, name: str, columns: list[int]) -> Figure:
    plane = Plane(*(Sweep.over(post.inputs.fields, post.data.x, column, MAP_SIDE) for column in columns))
    changing = f"{post.spec.scale} {post.data.target}" if post.spec.scale else post.data.target
    colouring = Colouring(f"change in {changing}", "diverging")
    return mean_map(Selection(post, name).latent, plane, typical_row(post), colouring, title_of(name, post))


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
