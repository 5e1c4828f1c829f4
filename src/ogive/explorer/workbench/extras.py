"""The workbench's optional pictures: components, covariance matrices, and where to look next."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.explorer.page import Panel
from ogive.explorer.wire import padded
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.panels import process_at, shape_of
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule
from ogive.kernels.pairs import AllPairs
from ogive.kernels.pictures import matrix_picture
from ogive.plots.curves import Sweep, axis_of, trace
from ogive.plots.maps import Colouring, Plane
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
        panels.append(Panel(f"component{k}", figure, span=6 if len(components) == 2 else 3, height=190))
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
        Panel(f"matrix{k}", matrix_picture(places, matrix, axis, title), span=3, height=330)
        for k, (title, matrix) in enumerate(matrices.items())
        if len(rows) > 1
    ]


@dataclass(frozen=True, eq=False)
class Suggestion:
    row: Array
    improvement: float
    panel: Panel


def suggest(bench: Bench) -> Suggestion:
    """The highest expected improvement on a grid across the window, or for many inputs among random points."""
    from ogive.optimize import log_expected_improvement

    post, shape = bench.work.require_posterior(), shape_of(bench.work)
    rows = _candidates(bench, shape)
    x = post.inputs.restore(rows)
    logs = log_expected_improvement(post, x, maximize=bench.goal == "highest")
    gains, best = np.exp(logs), int(np.argmax(logs))
    scale = post.core.spec.scale
    title = f"Expected improvement ({scale} scale)" if scale else "Expected improvement"
    layers: list[Layer]
    if shape == "curve":
        layers = [Band(rows[:, 0], 0, gains, role="accent"), Line(rows[:, 0], gains, role="accent")]
        layers.append(Rule(x=rows[best, 0], role="accent"))
        up = Axis("gain", limits=(0, 1.1 * gains.max() if gains.max() > 1e-100 else 1))
        figure = Figure(layers, title=title, x=_axis(bench, 0), y=up)
    elif shape == "maps":
        mark = Rule(x=rows[best, 0], y=rows[best, 1], role="accent", label="next")
        figure = _plane(bench).figure(gains, Colouring("gain"), title, [mark])
    else:
        found = post.latent(x)
        layers = [Points(found.mean, gains, role="muted", label=f"{CANDIDATES:,} random inputs")]
        layers.append(Points(found.mean[best], gains[best], role="accent", label="next"))
        figure = Figure(layers, title=title, x=Axis("the mean there", limits=padded(found.mean)), y=Axis("gain"))
    size = {"curve": (6, 170), "maps": (3, 380), "slices": (3, 240)}[shape]
    panel = Panel("acquisition", figure, span=size[0], height=size[1])
    return Suggestion(post.inputs.filled(rows)[best], float(gains[best]), panel)


def _candidates(bench: Bench, shape: str) -> Array:
    if shape == "curve":
        return np.linspace(*bench.window[0], CURVE_POINTS)[:, None]
    if shape == "maps":
        return _plane(bench).rows(np.zeros(2))
    rng, data = np.random.default_rng(0), bench.work.rows
    return np.column_stack(
        [
            rng.choice(np.unique(seen), CANDIDATES)
            if field.kind == "category"
            else rng.uniform(seen.min(), seen.max(), CANDIDATES)
            for field, seen in zip(data.inputs.fields, data.x.T, strict=False)
        ]
    )
