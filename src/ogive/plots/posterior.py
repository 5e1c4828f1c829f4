"""Pictures of a posterior, as plain data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import MISSING_LEVEL
from ogive.data.rows import Data
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Text
from ogive.figures.palette import SERIES, Role
from ogive.inference.fitted import Fitted
from ogive.kernels.data_scales import spread_of
from ogive.kernels.sphere import is_latitude
from ogive.likelihoods.labels import Labels
from ogive.plots.curves import MOST_PANELS, Sweep, drawn_classes, trace
from ogive.plots.maps import MOST_DOTS, PROBABILITIES, Colouring, Plane, to_scale
from ogive.queries.grids import typical_row
from ogive.queries.outputs import by_output, own_columns

MAP_SIDE = 120
MOST_NAMED = 5  # rows beyond the edge of a picture


def describe(post: Fitted, x: Any = None, draws: int = 0, rng: Seed = 0) -> list[Figure]:
    """The pictures cover the data and, if given, the inputs x too."""
    if outputs := by_output(post):
        more = None if x is None else own_columns(post, post.inputs.encode(x))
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
    """Each output over the inputs of them all, so that its gaps show. `more` holds further inputs."""
    reach = own_columns(joint, joint.data.x)
    reach = reach if more is None else np.vstack([reach, more])
    shown = list(outputs.items())[:MOST_PANELS]
    return titled({name: _within(one, reach, draws, rng) for name, one in shown})


def titled(figures: Mapping[str, list[Figure]]) -> list[Figure]:
    """Each output's first picture under its name, or of two outputs their first two."""
    each = 1 if len(figures) > 2 else 2
    return [
        replace(one, title=f"{name}: {one.title}" if one.title else name)
        for name, own in figures.items()
        for one in own[:each]
    ][:MOST_PANELS]


def shape_of_fit(post: Fitted, draws: int = 0) -> Literal["curve", "maps", "groups", "slices"]:
    """How `describe` draws it. Groups are a curve for each level of a category."""
    fields = post.inputs.fields
    if len(fields) == 1:
        return "curve"
    if len(fields) == 2 and all(field.kind == "number" for field in fields):
        return "maps"
    groups = [column for column, field in enumerate(fields) if field.kind == "category"]
    by_group = len(fields) == 2 and len(groups) == 1 and not (post.classes or draws)
    return "groups" if by_group and len(np.unique(post.data.x[:, groups[0]])) <= len(SERIES) else "slices"


def _within(post: Fitted, reach: Array, draws: int, rng: Seed) -> list[Figure]:
    fields, shape = post.inputs.fields, shape_of_fit(post, draws)
    if shape == "curve":
        return [_near_the_fit(fit_curve(post, 0, reach, draws=draws, rng=rng))]
    if shape == "maps":
        return fit_maps(post, reach)
    if shape == "groups":
        return [_curves_by_group(post, [field.kind for field in fields].index("category"), reach)]
    slices = [fit_curve(post, column, reach, draws=draws, rng=rng) for column in range(len(fields))]
    return _on_one_scale(post, sorted(slices, key=_swing, reverse=True)[:MOST_PANELS])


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
        slack = max(np.ptp(means), float(np.ptp(shown_values(post.data)[1]))) / 2 or np.inf
        low, high = max(ends.min(), means.min() - slack), min(ends.max(), means.max() + slack)
        limits = low - 0.05 * (high - low), high + 0.05 * (high - low)
    return [replace(figure, y=replace(figure.y, limits=limits)) for figure in slices]


def _curves_by_group(post: Fitted, group: int, reach: Array) -> Figure:
    """Along the other input: each category's rows, mean, and 95% band of the function."""
    fields, data = post.inputs.fields, post.data
    name, values = shown_values(post.data)
    along = _sweep(post, reach, 1 - group, int(np.clip(len(data), 400, 3000)))
    through = typical_row(post)
    was_given = ~data.x[:, 2:].any(axis=1)  # a value that was filled in has no place on the axis
    layers: list[Layer] = []
    for role, code in enumerate(np.unique(data.x[:, group])):
        through[group] = code
        function = post.predictive(along.rows(through), noise=False)
        own = was_given & (data.x[:, group] == code)
        dots = Points(data.x[own, along.column], values[own], role=role)
        label = fields[group].levels[int(code)]
        layers += trace(
            along.positions, function.mean, function.interval(0.95), role=role, label=label, between=[dots]
        )
    title = f"By {fields[group].name}: the mean, and 95% of the function"
    return Figure(layers, title=title, x=along.axis, y=Axis(name))


def fit_curve(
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
    is_fine = alone or field.kind == "date"
    count = int(np.clip(4 * detail * len(post.data), 400, 3000 * detail)) if is_fine else 100
    along = _sweep(post, reach, column, count)
    grid, across = along.rows(typical_row(post) if through is None else through), along.axis
    if field.levels[-1:] == (MISSING_LEVEL,) and along.positions[-1] < len(field.levels) - 1:
        across = replace(across, ticks=field.levels[:-1])
    if post.classes:
        layers = _class_layers(post, along, grid, alone)
        which = f" = {post.classes[1]}" if len(post.classes) == 2 else ""
        label = f"probability of {post.data.target}{which}"
    else:
        layers, label = _value_layers(post, along, grid, alone, draws, rng), shown_values(post.data)[0]
    title = "" if alone else f"{field.name}, with the other inputs typical"
    return Figure(layers, title=title, x=across, y=Axis(label))


def _value_layers(post: Fitted, along: Sweep, grid: Array, with_data: bool, draws: int, rng: Seed) -> list[Layer]:
    """The function in its band, inside the wider one of observations."""
    latents, positions = post.latents_at(grid, noise=False), along.positions
    function = post.predictive_from(latents, grid, noise=False)
    mean, interval = function.mean, function.interval(0.95)
    between: list[Layer] = [_data_points(post)] if with_data else []
    if along.is_discrete:
        return trace(positions, mean, interval, as_dots=True, label="mean, 95%", between=between)
    if draws:
        between.insert(0, Line(positions, function.sample(draws, rng), role="draw", label="draws"))
    layers = trace(positions, mean, interval, label="mean", band_label="95% of the function", between=between)
    if post.data.size is None:  # otherwise the scatter depends on each row's size
        observations = post.predictive_from(latents, grid) if post.whole is post else post.predictive(grid)
        layers.insert(0, Band(positions, *observations.interval(0.95), label="95% of observations"))
    return layers


def _data_points(post: Fitted) -> Points:
    values, error = shown_values(post.data)[1], post.data.error_bars
    lower, upper = (None, None) if error is None else (values - error, values + error)
    return Points(post.data.x[:, 0], values, label="data", lower=lower, upper=upper)


def shown_values(data: Data) -> tuple[str, Array]:
    """The name and the values of what is drawn: the target, or where rows differ in size its rate."""
    if data.size is None:
        return data.target, data.y
    return f"{data.target} per {data.size.removesuffix('s')}", data.y / data.extras[data.size]


def _class_layers(post: Fitted, along: Sweep, grid: Array, alone: bool) -> list[Layer]:
    """Each class's probability with its interval. The rows are dots: at 0 and 1, or above the curves."""
    found, data, codes = post.predictive(grid), post.data, drawn_classes(post.classes)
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
        layers += trace(along.positions, chance, (lower, upper), as_dots=along.is_discrete, role=role, label=label)
    return layers


def fit_maps(post: Fitted, reach: Array) -> list[Figure]:
    """The mean and the standard deviation of the function over two inputs, or each class's probability."""
    plane = Plane(*(_sweep(post, reach, column, MAP_SIDE, margin=0.03) for column in (0, 1)))
    function = post.predictive(post.inputs.filled(plane.rows(np.zeros(2))), noise=False)
    data, scale = post.data, post.spec.scale
    name, shown = shown_values(post.data)

    def panel(title: str, values: Array, colouring: Colouring, at_the_data: Array | None = None) -> Figure:
        dots = [Points(data.x[:, 0], data.x[:, 1], values=at_the_data)] if len(data) <= MOST_DOTS else []
        return to_scale(plane.figure(values, colouring, title, dots), data, [0, 1])

    if isinstance(function, Labels):
        titles = {
            code: f"{data.target} = {post.classes[code]}" for code in drawn_classes(post.classes)[:MOST_PANELS]
        }
        return [
            panel(title, function.probabilities[:, code], PROBABILITIES, 1.0 * (data.y == code))
            for code, title in titles.items()
        ]
    if scale is None or np.isfinite(scale.high):
        return [
            panel("Mean", function.mean, Colouring(name), shown),
            panel("Standard deviation", function.sd, Colouring(name)),
        ]
    # On a scale without a ceiling the mean and the sd explode away from the data, and leave the rest one colour.
    median, sd = function.quantile(0.5), function.latent.sd
    limits = float(median.min()), float(np.clip(shown.max(), np.median(median), median.max()))
    # Beyond the data the median follows any slope at its edge, and would claim the most where least is known.
    unknown = sd > max(scale.forward(np.maximum(shown, limits[0])).std(), np.quantile(sd, 0.5))
    width = np.subtract(*function.interval(0.95)[::-1])
    widest = float(min(width.max(), np.ptp(shown))) or 1.0
    title = "Median, blank far from the data" if unknown.any() else "Median"
    return [
        panel(title, np.where(unknown, np.nan, median), Colouring(name, limits=limits), shown),
        panel("Uncertainty: the width of the 95% interval", width, Colouring(name, limits=(0.0, widest))),
    ]


def _sweep(post: Fitted, reach: Array, column: int, count: int, margin: float = 0.0) -> Sweep:
    """Over the rows in `reach`, and not beyond the poles."""
    values = reach[:, column]
    place, name = post.inputs.place, post.inputs.names[column]
    edge = (
        90.0
        if is_latitude(post.spec.kernel, name) or (place and place.on_sphere and name == place.north)
        else np.inf
    )
    pad = margin * np.ptp(values) if np.ptp(values) else spread_of(values)
    limits = max(values.min() - pad, -edge), min(values.max() + pad, edge)
    return Sweep.over(post.inputs.fields, post.data.x, column, count, limits)


def _means(figure: Figure) -> list[Line | Points]:
    return [one for one in figure.layers if isinstance(one, Line | Points) and one.role != "draw"]


def _swing(figure: Figure) -> float:
    return max(float(np.ptp(np.asarray(mean.y))) for mean in _means(figure))
