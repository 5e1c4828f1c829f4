"""Pictures of a posterior, as plain data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import MISSING_LEVEL, Field
from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Points, Text
from ogive.figures.palette import SERIES, Role
from ogive.inference.fitted import Fitted
from ogive.kernels.data_scales import spread_of
from ogive.kernels.sphere import is_latitude
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.transforms import LOG
from ogive.queries.grids import rows_across, rows_along, typical_row
from ogive.queries.outputs import by_output

MAP_SIDE = 120
MOST_SLICES = 9
MOST_NAMED = 5  # rows beyond the edge of a picture
MOST_DOTS = 2000  # more would hide a map


def describe(post: Fitted, x: Any = None, draws: int = 0, rng: Seed = 0) -> list[Figure]:
    """The pictures cover the data and, if given, the inputs x too."""
    if outputs := by_output(post):
        more = None if x is None else post.inputs.encode(x)
        figures = side_by_side(outputs, post, more, draws, rng)
        levels = outputs.keys() - set(post.inputs.names)  # titles name those, and an axis what was measured
        return [
            replace(one, y=replace(one.y, label=post.data.target)) if one.y.label in levels else one
            for one in figures
        ]
    return _within(post, post.data.x if x is None else np.vstack([post.data.x, post.inputs.encode(x)]), draws, rng)


def side_by_side(
    outputs: Mapping[str, Fitted], joint: Fitted, more: Array | None, draws: int, rng: Seed
) -> list[Figure]:
    """Each output over the inputs of them all, so that its gaps show. `more` holds further rows for the joint."""
    assert joint.spec.outputs is not None
    rows = joint.data.x if more is None else np.vstack([joint.data.x, more])
    reach = np.delete(rows, joint.spec.outputs.position, axis=1)
    shown = list(outputs.items())[:MOST_SLICES]
    return titled({name: _within(one, reach, draws, rng) for name, one in shown})


def titled(figures: Mapping[str, list[Figure]]) -> list[Figure]:
    """Each output's first picture under its name, or of two outputs their first two."""
    each = 1 if len(figures) > 2 else 2
    return [
        replace(one, title=f"{name}: {one.title}" if one.title else name)
        for name, own in figures.items()
        for one in own[:each]
    ][:MOST_SLICES]


def _within(post: Fitted, reach: Array, draws: int, rng: Seed) -> list[Figure]:
    fields = post.inputs.fields
    if len(fields) == 1:
        return [_near_the_fit(curve(post, 0, reach, draws=draws, rng=rng))]
    if len(fields) == 2 and all(field.kind == "number" for field in fields):
        return maps(post, reach)
    groups = [column for column, field in enumerate(fields) if field.kind == "category"]
    by_group = len(fields) == 2 and len(groups) == 1 and not (post.classes or draws)
    if by_group and len(np.unique(post.data.x[:, groups[0]])) <= len(SERIES):
        return [_curves_by_group(post, groups[0], reach)]
    slices = [curve(post, column, reach, draws=draws, rng=rng) for column in range(len(fields))]
    return _on_one_scale(post, sorted(slices, key=_swing, reverse=True)[:MOST_SLICES])


def _near_the_fit(figure: Figure) -> Figure:
    """A mistyped 999 would flatten the curve, so a few far rows are written at the edge instead."""
    bands = [layer for layer in figure.layers if isinstance(layer, Band)]
    dots = [layer for layer in figure.layers if isinstance(layer, Points) and layer.label == "data"]
    if not (bands and dots):
        return figure
    x, y = np.asarray(dots[0].x), np.asarray(dots[0].y)
    low, high = np.min(bands[0].lower), np.max(bands[0].upper)
    far = np.abs(y - (low + high) / 2) > 3 * (high - low)
    if not 0 < far.sum() <= min(MOST_NAMED, len(y) // 10):
        return figure
    low, high = min(low, y[~far].min()), max(high, y[~far].max())
    pad = 0.12 * (high - low)
    marks = [
        Text(at, high, f"↑ {value:.4g}", role="accent")
        if value > high
        else Text(at, low - pad, f"↓ {value:.4g}", role="accent")
        for at, value in zip(x[far], y[far], strict=True)
    ]
    return replace(figure, layers=[*figure.layers, *marks], y=replace(figure.y, limits=(low - pad, high + pad)))


def _on_one_scale(post: Fitted, slices: list[Figure]) -> list[Figure]:
    """Each on its own scale, an input without effect would look as strong as any. Wide bands may run off."""
    limits = -0.05, 1.05
    if not post.classes:
        bounded = [one for figure in slices for one in figure.layers if isinstance(one, Band | Points)]
        ends = np.concatenate([np.ravel([one.lower, one.upper]) for one in bounded])
        means = np.concatenate([np.ravel(mean.y) for figure in slices for mean in _means(figure)])
        slack = max(np.ptp(means), float(np.ptp(_shown(post)[1]))) / 2 or np.inf
        low, high = max(ends.min(), means.min() - slack), min(ends.max(), means.max() + slack)
        limits = low - 0.05 * (high - low), high + 0.05 * (high - low)
    return [replace(figure, y=replace(figure.y, limits=limits)) for figure in slices]


def _curves_by_group(post: Fitted, group: int, reach: Array) -> Figure:
    """Along the other input: each category's rows, mean, and 95% band of the function."""
    fields, data, along, (name, values) = post.inputs.fields, post.data, 1 - group, _shown(post)
    positions = np.linspace(*_limits(post, reach, along), int(np.clip(len(data), 400, 3000)))
    grid = rows_along(typical_row(post), along, positions)
    layers: list[Layer] = []
    for role, code in enumerate(np.unique(data.x[:, group])):
        grid[:, group], own = code, data.x[:, group] == code
        own &= ~data.x[:, 2:].any(axis=1)  # a value that was filled in has no place on the axis
        function = post.predictive(grid.copy(), noise=False)
        layers.append(Band(positions, *function.interval(0.95), role=role))
        layers.append(Points(data.x[own, along], values[own], role=role))
        layers.append(Line(positions, function.mean, role=role, label=fields[group].levels[int(code)]))
    title = f"By {fields[group].name}: the mean, and 95% of the function"
    return Figure(layers, title=title, x=axis_of(fields[along]), y=Axis(name))


def axis_of(field: Field) -> Axis:
    if field.kind == "category":
        return Axis(field.name, kind="category", ticks=field.levels)
    if field.kind == "date":
        return Axis(f"{field.name} ({field.zone})" if field.zone else field.name, kind="date", zone=field.zone)
    return Axis(f"{field.name} (days)" if field.kind == "duration" else field.name)


def curve(
    post: Fitted,
    column: int,
    reach: Array,
    through: Array | None = None,
    draws: int = 0,
    rng: Seed = 0,
    detail: float = 1.0,
) -> Figure:
    """The fit along one input, with any others held at the row `through`. Less `detail` is quicker."""
    field, alone = post.inputs.fields[column], len(post.inputs.fields) == 1
    if field.kind == "category":
        positions = np.unique(post.data.x[:, column])
    else:
        is_fine = alone or field.kind == "date"
        count = int(np.clip(4 * detail * len(post.data), 400, 3000 * detail)) if is_fine else 100
        positions = np.linspace(*_limits(post, reach, column), count)
    grid = rows_along(typical_row(post) if through is None else through, column, positions)
    across = axis_of(field)
    if field.levels[-1:] == (MISSING_LEVEL,) and positions[-1] < len(field.levels) - 1:
        across = replace(across, ticks=field.levels[:-1])
    title = "" if alone else f"{field.name}, with the other inputs typical"
    if post.classes:
        layers = _class_layers(post, positions, grid, field.kind == "category", alone)
        which = f" = {post.classes[1]}" if len(post.classes) == 2 else ""
        return Figure(layers, title=title, x=across, y=Axis(f"probability of {post.data.target}{which}"))
    latents = post.latents_at(grid, noise=False)
    function = post.predictive_from(latents, grid, noise=False)
    lower, upper = function.interval(0.95)
    layers = []
    if field.kind == "category":
        layers.append(Points(positions, function.mean, lower=lower, upper=upper, role="mean", label="mean, 95%"))
    else:
        if post.data.size is None:  # otherwise the scatter depends on each row's exposure
            observations = post.predictive_from(latents, grid) if post.whole is post else post.predictive(grid)
            layers.append(Band(positions, *observations.interval(0.95), label="95% of observations"))
        layers.append(Band(positions, lower, upper, label="95% of the function"))
        if draws:
            layers.append(Line(positions, function.sample(draws, rng), role="draw", label="draws"))
        layers.append(Line(positions, function.mean, label="mean"))
    name, values = _shown(post)
    if alone:
        error = post.data.error_bars
        ends: dict[str, Any] = {} if error is None else {"lower": values - error, "upper": values + error}
        layers.insert(-1, Points(post.data.x[:, 0], values, label="data", **ends))
    return Figure(layers, title=title, x=across, y=Axis(name))


def _shown(post: Fitted) -> tuple[str, Array]:
    """The name and the values of what is drawn: the target, or for counts with exposures their rates."""
    data = post.data
    if data.size is None:
        return data.target, data.y
    return f"{data.target} per {data.size}", data.y / data.extras[data.size]


def _drawn_classes(post: Fitted) -> range:
    """Of two classes, the first says nothing more than the second."""
    return range(int(len(post.classes) == 2), len(post.classes))


def _class_layers(post: Fitted, positions: Array, grid: Array, discrete: bool, alone: bool) -> list[Layer]:
    """Each class's probability with its interval. The rows are dots: at 0 and 1, or above the curves."""
    found, data, codes = post.predictive(grid), post.data, _drawn_classes(post)
    assert isinstance(found, Labels)
    layers: list[Layer] = []
    for code, lower, upper in zip(codes, *(end.T[codes] for end in found.probability_interval(0.95)), strict=True):
        label, chance = str(post.classes[code]), found.probabilities[:, code]
        role: Role = code if len(codes) > 1 else "mean"
        if alone and len(codes) > 1:
            own = data.x[data.y == code, 0]
            layers.append(Points(own, np.full(len(own), 1.04 + 0.04 * code), role=role))
        elif alone:
            layers.append(Points(data.x[:, 0], data.y, label="data"))
        if discrete:
            layers.append(Points(positions, chance, lower=lower, upper=upper, role=role, label=label))
        else:
            layers.append(Band(positions, lower, upper, role=role if len(codes) > 1 else "band"))
            layers.append(Line(positions, chance, role=role, label=label))
    return layers


def maps(post: Fitted, reach: Array) -> list[Figure]:
    """The mean and the standard deviation of the function over two inputs, or each class's probability."""
    across, up = (np.linspace(*_limits(post, reach, column, 0.03), MAP_SIDE) for column in (0, 1))
    function = post.predictive(post.inputs.filled(rows_across(np.zeros(2), [0, 1], across, up)), noise=False)
    data, (name, shown) = post.data, _shown(post)
    x, y = (axis_of(field) for field in post.inputs.fields)

    def panel(
        title: str, values: Array, label: str, dots: Array | None = None, limits: tuple[float, float] | None = None
    ) -> Figure:
        layers: list[Layer] = [Heatmap(across, up, values.reshape(MAP_SIDE, -1), value_label=label, limits=limits)]
        if len(data) <= MOST_DOTS:
            layers.append(Points(data.x[:, 0], data.x[:, 1], values=dots))
        return Figure(layers, title=title, x=x, y=y)

    if isinstance(function, Labels):
        titles = {code: f"{data.target} = {post.classes[code]}" for code in _drawn_classes(post)[:MOST_SLICES]}
        return [
            panel(title, function.probabilities[:, code], "probability", 1.0 * (data.y == code), (0.0, 1.0))
            for code, title in titles.items()
        ]
    if post.spec.scale != LOG:
        return [panel("Mean", function.mean, name, shown), panel("Standard deviation", function.sd, name)]
    # Away from the data the mean and the sd of a log-normal value explode, and would leave the rest one colour.
    median, sd = function.quantile(0.5), function.latent.sd
    limits = float(median.min()), float(np.clip(shown.max(), np.median(median), median.max()))
    # Beyond the data the median follows any slope at its edge, and would claim the most where least is known.
    unknown = sd > max(np.log(np.maximum(shown, limits[0])).std(), np.quantile(sd, 0.5))
    title = "Median, blank far from the data" if unknown.any() else "Median"
    return [
        panel(title, np.where(unknown, np.nan, median), name, shown, limits),
        panel("Uncertainty", sd, f"sd of log {name}"),
    ]


def _limits(post: Fitted, reach: Array, column: int, margin: float = 0.0) -> tuple[float, float]:
    values = reach[:, column]
    edge = 90.0 if is_latitude(post.spec.kernel, post.inputs.names[column]) else np.inf
    pad = margin * np.ptp(values) if np.ptp(values) else spread_of(values)
    return max(values.min() - pad, -edge), min(values.max() + pad, edge)


def _means(figure: Figure) -> list[Line | Points]:
    return [one for one in figure.layers if isinstance(one, Line | Points) and one.role != "draw"]


def _swing(figure: Figure) -> float:
    return max(float(np.ptp(np.asarray(mean.y))) for mean in _means(figure))
