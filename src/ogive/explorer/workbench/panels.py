"""The workbench's pictures: a curve for one input, maps for two, and slices for more."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.explorer.page import Handles, Limits, Outcome, Panel, Reading
from ogive.explorer.wire import heights, padded
from ogive.explorer.workbench.answers import moved_to, possible, reading
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.work import Work
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule, Text
from ogive.gaussian import Gaussian
from ogive.model.posterior import Posterior
from ogive.plots.curves import MOST_PANELS, axis_of
from ogive.plots.posterior import fit_curve, fit_maps, shown_values
from ogive.plots.prior import process_layers, steady_draws
from ogive.queries.grids import rows_along

MOST_HANDLES = 600
DRAWS, DRAW_POINTS, DRAW_SEED = 5, 240, 77


def shape_of(work: Work) -> str:
    kinds = [field.kind for field in work.data.inputs.fields]
    if len(kinds) == 1 and kinds != ["category"]:
        return "curve"
    return "maps" if kinds == ["number", "number"] else "slices"


def is_editable(work: Work) -> bool:
    """Whether a row's place in the picture is its value. Rates and several classes are drawn otherwise."""
    return shape_of(work) != "slices" and work.data.size is None and len(work.data.classes) <= 2


def process_at(work: Work, rows: Array) -> Gaussian:
    """The posterior at encoded rows, or with no point switched on the prior."""
    return work.spec.prior(work.data.inputs.restore(rows)) if work.post is None else work.post.core.at(rows)


def framed(figure: Figure, x: Limits | None, y: Limits | None, *extra: Layer) -> Figure:
    limited = {"x": replace(figure.x, limits=x), "y": replace(figure.y, limits=y)}
    return replace(figure, layers=[*figure.layers, *extra], **limited)  # type: ignore[arg-type]


def curve_figure(work: Work, window: Limits, draws: bool) -> Figure:
    """The fit along the only input, with its rows."""
    places = np.linspace(*window, DRAW_POINTS)
    if work.post is None:
        layers = process_layers(places, process_at(work, places[:, None]), DRAWS if draws else 0, DRAW_SEED)
        name = f"{work.data.target} ({work.spec.scale} scale)" if work.spec.scale else work.data.target
        return Figure(layers, x=axis_of(work.data.inputs.fields[0]), y=Axis(name))
    figure = fit_curve(work.post.core, 0, np.array(window)[:, None], detail=0.5)
    return _with_draws(figure, work, places, places[:, None]) if draws else figure


def _with_draws(figure: Figure, work: Work, places: Array, rows: Array) -> Figure:
    if len(work.data.classes) > 2:
        return figure
    values = steady_draws(process_at(work, rows), DRAWS, DRAW_SEED)
    values = work.spec.values_of(values)
    *under, top = figure.layers
    return replace(figure, layers=[*under, Line(places, values, role="draw", label="draws"), top])


def point_handles(
    id: str,
    work: Work,
    window: tuple[Limits, ...],
    edited: Callable[[Work, int | None], Outcome],
    selected: int | None,
) -> list[Handles]:
    """The rows in view, if they are few enough to take hold of. `edited` gets the new work and the row in hand."""
    x, flat = work.data.x, len(window) == 1
    inside = [(x[:, column] >= low) & (x[:, column] <= high) for column, (low, high) in enumerate(window)]
    rows = np.flatnonzero(np.all(inside, axis=0))
    if not 0 < len(rows) <= MOST_HANDLES or not is_editable(work):
        return []

    def move(row: int, across: float, up: float) -> Outcome:
        place = [np.clip(value, *limits) for value, limits in zip((across, up), window, strict=False)]
        return edited(work.moved(row, place, up if flat else work.data.y[row]), row)

    handles = Handles(
        id,
        "data",
        x[rows, 0],
        work.data.y[rows] if flat else x[rows, 1],
        move,
        steps=(0.0, float(flat and work.spec.likelihood.discrete)),
        role="data",
        solid=True,
        clear=not flat,
        keys=rows.tolist(),
        off=(~work.active[rows]).tolist(),
        selected=selected,
        press=lambda row: edited(work.toggled(row), row),
        delete=lambda row: edited(work.without(row), None),
    )
    return [handles]


def without_dots(figure: Figure) -> Figure:
    """For handles to stand in for the rows. Error bars stay."""
    kept = [one for one in figure.layers if not isinstance(one, Points) or one.lower is not None]
    return replace(figure, layers=kept)


def _chosen_bands(bench: Bench, figure: Figure) -> Figure:
    def wanted(layer: Layer) -> bool:
        return not isinstance(layer, Band) or (
            bench.observations if "observations" in layer.label else bench.function
        )

    return replace(figure, layers=list(filter(wanted, figure.layers)))


def _heights(bench: Bench, figure: Figure) -> Limits:
    """Room for the rows in view, and for the mean and the bands as far as they do not squash those."""
    work, (low, high) = bench.work, bench.window[0]
    if work.data.classes:
        return padded(np.append(heights(figure.layers), [0, 1]))
    data, lines = work.data, [one for one in figure.layers if isinstance(one, Line) and one.role == "mean"]
    values = shown_values(data)[1]
    seen, means = values[(data.x[:, 0] >= low) & (data.x[:, 0] <= high)], heights(lines)
    core = np.append(seen, np.clip(means, *padded(values, 3.0)) if len(seen) > 1 else means)
    bands = heights([one for one in figure.layers if isinstance(one, Band)])
    bands = np.clip(bands, *padded(core, 1.0)) if np.ptp(core) else bands
    return padded(np.concatenate([core, bands, work.origin.heights or []]), 0.04)


def curve_panels(bench: Bench, next_row: Array | None) -> tuple[Bench, list[Panel]]:
    """The bench with its upright axis held, and the panel."""
    work, window = bench.work, bench.window[0]
    figure = curve_figure(work, window, bench.draws)
    bench = bench.but(heights=bench.heights or _heights(bench, figure))
    handles = _editing_handles(bench, "points")
    figure = _chosen_bands(bench, without_dots(figure) if handles else figure)
    marks: list[Layer] = [] if next_row is None else [Rule(x=next_row[0], role="accent", label="next")]
    height = 300 if bench.components or bench.matrix or marks else 420
    if not len(work.data) and bench.heights and bench.editing:
        marks.append(Text(sum(window) / 2, np.dot(bench.heights, [0.07, 0.93]), "Click anywhere to add a point"))
    if not handles:
        marks += _switched_off(work, work.data.x[:, 0], shown_values(work.data)[1])
    if work.post and not bench.editing:
        marks.append(Rule(x=bench.asked[0]))
        handles = [_asking_handle(bench, 0)]

    def add(x: float, y: float) -> Bench:
        return _edited(bench, work.added(x, y), len(work.data))

    panel = Panel(
        "plot",
        framed(figure, window, bench.heights, *marks),
        height=height,
        after=1,
        handles=handles,
        click=add if bench.editing else partial(_asking, bench, [0]),
        read=partial(_reading, bench, [0]) if work.post else None,
        navigate=lambda across, _: bench.looking_at(across),
    )
    return bench, [panel]


def _edited(bench: Bench, work: Work, row: int | None) -> Bench:
    return bench.but(work=work, selected=row)


def _editing_handles(bench: Bench, id: str) -> list[Handles]:
    if not bench.editing:
        return []
    return point_handles(id, bench.work, bench.window, partial(_edited, bench), bench.selected)


def _switched_off(work: Work, across: Array, up: Array) -> list[Layer]:
    off = ~work.active
    return [Points(across[off], up[off], role="muted", label="switched off")] if off.any() else []


def _asking(bench: Bench, columns: list[int], *place: float) -> Bench:
    return bench.asking(moved_to(bench.work, bench.asked, dict(zip(columns, place, strict=False))))


def _reading(bench: Bench, columns: list[int], *place: float) -> Reading:
    return reading(bench.work, bench.asked, dict(zip(columns, place, strict=False)))


def _asking_handle(bench: Bench, column: int) -> Handles:
    """At the foot of a curve. An arrow key takes it at least to the next possible value."""
    possibles = np.unique(possible(bench.work, column, np.linspace(*bench.window[column], 101)))
    return Handles(
        f"through{column}",
        "predict here",
        bench.asked[column],
        (bench.heights or (0, 0))[0],
        lambda _, x, __: _asking(bench, [column], x),
        along="x",
        steps=(float(np.diff(possibles).max(initial=0)), 0.0),
    )


def map_panels(bench: Bench, next_row: Array | None) -> tuple[Bench, list[Panel]]:
    work, post = bench.work, bench.work.require_posterior()
    marks: list[Layer] = [] if bench.editing else [Rule(x=bench.asked[0], y=bench.asked[1], label="predicted here")]
    marks += [] if next_row is None else [Rule(x=next_row[0], y=next_row[1], role="accent", label="next")]

    def add(across: float, up: float) -> Bench:
        """The new row starts with the value that the model expects there."""
        found: Any = post.core.predictive(post.inputs.filled(np.array([[across, up]])), noise=False)
        value = found.probabilities[0, 1] if post.classes else found.quantile(0.5)[0]
        return _edited(bench, work.added([across, up], value), len(work.data))

    panels = []
    for k, figure in enumerate(fit_maps(post.core, np.array(bench.window).T)):
        handles = _editing_handles(bench, f"points{k}")
        off = [] if handles else _switched_off(work, *work.data.x.T[:2])
        panel = Panel(
            f"map{k}",
            framed(figure, bench.window[0], bench.window[1], *off, *marks),
            span=3,
            height=460 if figure.equal_aspect else 380,
            after=1,
            handles=handles,
            click=add if bench.editing else partial(_asking, bench, [0, 1]),
            read=partial(_reading, bench, [0, 1]),
            navigate=bench.looking_at,
        )
        panels.append(panel)
    return bench, panels


def _slice_heights(post: Posterior, figures: list[Figure]) -> Limits:
    """Room for the rows and every mean, and for the bands as far as they do not squash those."""
    if post.classes:
        return padded([0.0, 1.0])
    layers = [layer for figure in figures for layer in figure.layers]
    means = [np.ravel(layer.y) for layer in layers if isinstance(layer, Line | Points)]
    core = np.concatenate([*means, shown_values(post.data)[1]])
    return padded(np.append(core, np.clip(heights(layers), *padded(core, 0.5))))


def slice_panels(bench: Bench, next_row: Array | None) -> tuple[Bench, list[Panel]]:
    work, post, through = bench.work, bench.work.require_posterior(), bench.asked
    fields, reach = post.inputs.fields, np.array(bench.window).T
    shares = bench.settled.shares
    bench = bench.but(ranking=bench.ranking or tuple(shares or range(len(fields))))
    columns = bench.ranking if bench.every_input else bench.ranking[:MOST_PANELS]
    figures = {column: fit_curve(post.core, column, reach, through) for column in columns}
    bench = bench.but(heights=bench.heights or _slice_heights(post, list(figures.values())))
    panels: list[Panel] = []
    for column, figure in figures.items():
        window = None if fields[column].kind == "category" else bench.window[column]
        if bench.draws and window:
            rows = rows_along(through, column, np.linspace(*window, DRAW_POINTS // 3))
            figure = _with_draws(figure, work, rows[:, column], rows)
        marks = [Rule(x=through[column])]
        marks += [] if next_row is None else [Rule(x=next_row[column], role="accent", label="next")]
        title = f"{fields[column].name}: {shares[column]:.0%} of the variation" if shares else ""
        panel = Panel(
            f"slice{column}",
            framed(replace(_chosen_bands(bench, figure), title=title), window, bench.heights, *marks),
            span=2 if len(fields) > 4 else 3,
            height=240,
            after=1,
            legend=not panels,
            handles=[_asking_handle(bench, column)],
            click=partial(_asking, bench, [column]),
            read=partial(_reading, bench, [column]),
        )
        panels.append(panel)
    return bench, panels
