"""The workbench's optional pictures: components, covariance matrices, and where to look next."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.explorer.page import Panel
from ogive.explorer.wire import padded
from ogive.explorer.workbench.answers import possible
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.panels import process_at, shape_of
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule
from ogive.kernels.pairs import AllPairs
from ogive.kernels.pictures import matrix_picture
from ogive.plots.curves import Sweep, axis_of, trace
from ogive.plots.maps import Colouring, Plane, to_scale
from ogive.plots.posterior import shown_values
from ogive.queries.improvement import expected_gain
from ogive.queries.terms import LEVEL

CURVE_POINTS, MAP_SIDE, CANDIDATES, MATRIX_SIDE = 600, 70, 2000, 90


def _axis(bench: Bench, column: int) -> Axis:
    axis = axis_of(bench.work.data.inputs.fields[column])
    return Axis(axis.label, kind=axis.kind, zone=axis.zone, limits=bench.window[column])


def _plane(bench: Bench) -> Plane:
    return Plane(*(Sweep(j, np.linspace(*bench.window[j], MAP_SIDE), _axis(bench, j)) for j in (0, 1)))


def component_panels(bench: Bench) -> list[Panel]:
    post, places = bench.work.require_posterior(), np.linspace(*bench.window[0], CURVE_POINTS)
    components, panels = post.components(post.inputs.restore(places[:, None])), []
    for k, name in enumerate(name for name in components if name != LEVEL):
        found = components[name]
        layers = trace(places, found.median, found.interval(0.95), role=k + 1)
        y = Axis("factor" if components.are_factors else post.data.target)
        figure = Figure(layers, title=f"{name.capitalize()}, with its 95% band", x=_axis(bench, 0), y=y)
        panels.append(Panel(f"component{k}", figure, span=6 if len(components) == 2 else 3, height=190, after=1))
    return panels


def matrix_panels(bench: Bench) -> list[Panel]:
    """Across the window for one input, and otherwise among the first rows."""
    work = bench.work
    if shape_of(work) == "curve":
        places, axis = np.linspace(*bench.window[0], MATRIX_SIDE), _axis(bench, 0)
        rows = places[:, None]
    else:
        rows, axis = work.rows.x[:MATRIX_SIDE], Axis("row")
        places = np.arange(1.0, len(rows) + 1)
    matrices = {"Covariance before the data": work.spec.kernel.values(AllPairs(rows, rows))}
    if work.post is not None and len(work.data.classes) <= 2:
        matrices["Covariance after the data"] = process_at(work, rows).cov
    return [
        Panel(f"matrix{k}", matrix_picture(places, matrix, axis, title), span=3, height=330, after=1)
        for k, (title, matrix) in enumerate(matrices.items())
        if len(rows) > 1
    ]


@dataclass(frozen=True, eq=False)
class Suggestion:
    row: Array
    improvement: float
    panel: Panel


def suggest(bench: Bench) -> Suggestion:
    """The highest expected improvement among settings that can be run."""
    post, shape = bench.work.require_posterior(), shape_of(bench.work)
    rows = post.inputs.filled(_candidates(bench, shape))
    gains = expected_gain(post.core, rows, maximize=bench.goal == "highest")
    best, name = int(np.argmax(gains)), shown_values(post.data)[0]
    label, title = "gain in probability" if post.classes else f"gain in {name}", "Expected improvement"
    layers: list[Layer]
    if shape == "curve":
        layers = [Band(rows[:, 0], 0, gains, role="accent"), Line(rows[:, 0], gains, role="accent")]
        layers.append(Rule(x=rows[best, 0], role="accent"))
        up = Axis(label, limits=(0, 1.1 * gains.max() if gains.max() > 1e-100 else 1))
        figure = Figure(layers, title=title, x=_axis(bench, 0), y=up)
    elif shape == "maps":
        mark = Rule(x=rows[best, 0], y=rows[best, 1], role="accent", label="next")
        figure = _plane(bench).figure(gains, Colouring(label), title, [mark])
        figure = to_scale(figure, post.data, [0, 1])
    else:
        means = post.core.predictive(rows, noise=False).mean
        layers = [Points(means, gains, role="muted", label=f"{CANDIDATES:,} random settings")]
        layers.append(Points(means[best], gains[best], role="accent", label="next"))
        figure = Figure(layers, title=title, x=Axis(f"{name} there", limits=padded(means)), y=Axis(label))
    size = {"curve": (6, 170), "maps": (3, 380), "slices": (3, 240)}[shape]
    panel = Panel("acquisition", figure, span=size[0], height=size[1], after=1)
    return Suggestion(rows[best], float(gains[best]), panel)


def _candidates(bench: Bench, shape: str) -> Array:
    """A grid across the window, or for slices random settings within the data. An amount is never negative."""
    work = bench.work
    seen = work.rows.x[:, : len(bench.window)]
    if shape == "curve":
        rows = np.linspace(*bench.window[0], CURVE_POINTS)[:, None]
    elif shape == "maps":
        rows = _plane(bench).rows(np.zeros(2))
    else:
        margins = [0.5 * (field.kind == "category") for field in work.data.inputs.fields]
        ends = seen.min(axis=0) - margins, seen.max(axis=0) + margins
        rows = np.random.default_rng(0).uniform(*ends, (CANDIDATES, len(margins)))
    for column, field in enumerate(work.data.inputs.fields):
        floor = 0.0 if field.kind == "number" and seen[:, column].min() >= 0 else -np.inf
        rows[:, column] = possible(work, column, np.maximum(rows[:, column], floor))
    return rows
