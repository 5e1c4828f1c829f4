"""Pictures of an answer at given inputs: curves along one of them, or maps over two."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ogive.arrays import Array
from ogive.data.roles import perhaps_locating, place_among
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Points, Role, Rule
from ogive.figures.palette import SERIES
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Labels
from ogive.plots.posterior import MOST_DOTS, MOST_SLICES, axis_of
from ogive.queries.answers import Answer, Subject

EMPTIEST = 30  # cells of a lattice for each point on it; beyond that the points are scattered
NEUTRAL = {"change": 0.0, "factor": 1.0}
PROBABILITY = Axis("probability", limits=(-0.03, 1.03))


def describe(asked: Answer, above: float | None = None, level: float = 0.95) -> list[Figure]:
    answer, data, x, subject = asked.distribution, asked.data, asked.x, asked.subject
    if not len(x):
        raise OgiveError("no row has all its inputs, so there is nothing to draw; give at least one that does")
    columns, chances = _drawn_columns(data, x), {}
    if isinstance(answer, Labels):
        codes = range(1, 2) if len(answer.classes) == 2 else range(len(answer.classes))[:MOST_SLICES]
        chances = {f"Chance that {data.target} is {answer.classes[j]}": answer.probabilities[:, j] for j in codes}
    elif above is not None:
        chances = {f"Chance of exceeding {above:g}": answer.prob_above(above)}
    kinds = [data.inputs.fields[column].kind for column in columns]
    is_map = len(columns) == 2 and "category" not in kinds
    figures = []
    if not isinstance(answer, Labels):
        figures = (_maps if is_map else _curves)(answer, data, x, columns, subject, level)
    for title, values in chances.items():
        if is_map:
            figures.append(_map(data, x, columns, values, title, PROBABILITY.label, (0.0, 1.0)))
        else:
            axis = axis_of(data.inputs.fields[columns[0]])
            figures.append(Figure(_traces(data, x, columns, values), title=title, x=axis, y=PROBABILITY))
    return figures


def _drawn_columns(data: Data, x: Array) -> list[int]:
    """The inputs that vary or, of many, the time or the place. A category that splits the curves comes last."""
    fields = data.inputs.fields
    varied = [j for j in range(len(fields)) if np.ptp(x[:, j])] or [0]
    names = perhaps_locating(data.inputs.candidates(data.x))
    located = [j for j in varied if fields[j].name in names]
    for columns in (varied, located) if len(varied) != 2 or len(located) != 1 else (located, varied):
        groups = [j for j in columns if fields[j].kind == "category"]
        columns = [j for j in columns if j not in groups] + groups
        few_groups = len(columns) == 1 or not groups or len(np.unique(x[:, groups[-1]])) <= len(SERIES)
        # The others may be left out of sight only if each time or place has one row.
        complete = len(columns) == len(varied) or len(np.unique(x[:, columns], axis=0)) == len(x)
        if len(columns) in (1, 2) and few_groups and complete:
            return columns
    raise OgiveError(
        f"a picture shows a curve along one input, up to {len(SERIES)} of them by category, or a map over two, but "
        f"these rows vary in {', '.join(fields[j].name for j in varied)}; hold the others, as a grid does"
    )


def _traces(
    data: Data, x: Array, columns: list[int], middle: Array, *ends: Array, dots: bool = False
) -> list[Layer]:
    """A line in its band, or dots with their bars; one of those for each level of a second column."""
    fields, layers = data.inputs.fields, list[Layer]()
    dots = dots or fields[columns[0]].kind == "category" or len(x) == 1
    codes = x[:, columns[1]] if len(columns) == 2 else np.zeros(len(x))
    for place, code in enumerate(np.unique(codes)):
        rows = np.flatnonzero(codes == code)
        rows = rows[np.argsort(x[rows, columns[0]], kind="stable")]
        along, role, label = x[rows, columns[0]], place, ""
        if len(columns) == 2:
            label = [*fields[columns[1]].levels, "new"][min(int(code), len(fields[columns[1]].levels))]
        if dots:
            bars = dict(zip(("lower", "upper"), (end[rows] for end in ends), strict=False))
            layers.append(Points(along, middle[rows], role=role, label=label, **bars))  # type: ignore[arg-type]
            continue
        if ends:
            shade: Role = role if label else "band"
            layers.append(Band(along, ends[0][rows], ends[1][rows], role=shade))
        layers.append(Line(along, middle[rows], role=role, label=label))
    return layers


def _curves(
    answer: Distribution, data: Data, x: Array, columns: list[int], subject: Subject, level: float
) -> list[Figure]:
    name, middle = _middle(answer)
    layers: list[Layer] = []
    if subject.kind in NEUTRAL:
        layers.append(Rule(y=NEUTRAL[subject.kind]))
    elif subject.kind == "value" and len(data.inputs.fields) == 1 and data.size is None:
        seen = (data.x[:, 0] >= x[:, 0].min()) & (data.x[:, 0] <= x[:, 0].max())
        if seen.any():
            layers.append(Points(data.x[seen, 0], data.y[seen], role="muted", label="data"))
    if subject.kind == "rows":
        layers, title = _traces(data, x, columns, middle, dots=True), subject.label
    else:
        layers += _traces(data, x, columns, middle, *answer.interval(level))
        title = f"{name}, with its {100 * level:g}% interval"
    up = Axis(data.target if subject.kind == "rows" else subject.label)
    return [Figure(layers, title=title, x=axis_of(data.inputs.fields[columns[0]]), y=up)]


def _middle(answer: Distribution) -> tuple[str, Array]:
    """Where little is known, the mean of a skewed value leaves its own interval behind."""
    lower, upper = answer.interval(0.5)
    typical = ((answer.mean >= lower) & (answer.mean <= upper)).all() or (lower == upper).any()
    return ("Mean", answer.mean) if typical else ("Median", answer.quantile(0.5))


def _maps(
    answer: Distribution, data: Data, x: Array, columns: list[int], subject: Subject, level: float
) -> list[Figure]:
    """The colours stop at the range of the data, or a wild corner would leave the rest of the map one colour."""
    (name, middle), (lower, upper) = _middle(answer), answer.interval(level)
    limits = None
    if subject.kind == "value" and data.size is None:
        low, high = max(middle.min(), data.y.min()), min(middle.max(), data.y.max())
        limits = (low, high) if low < np.median(middle) < high else None
    scale: Literal["diverging", "sequential"] = "diverging" if subject.kind == "change" else "sequential"
    spread, words = answer.sd, f"sd of {subject.label}"
    if name == "Median" and (lower > 0).all():
        spread, words = np.sqrt(upper / lower), f"{100 * level:g}% lie within this factor"
    widest = (spread.min(), np.quantile(spread, 0.9)) if spread.max() > 2 * np.quantile(spread, 0.9) else None
    return [
        _map(data, x, columns, middle, name, subject.label, limits, scale),
        _map(data, x, columns, spread, "Uncertainty", words, widest),
    ]


def _map(
    data: Data,
    x: Array,
    columns: list[int],
    values: Array,
    title: str,
    label: str,
    limits: tuple[float, float] | None,
    scale: Literal["diverging", "sequential"] = "sequential",
) -> Figure:
    """Points on a lattice fill their cells, whatever outline they make. The model's own rows are dots on top."""
    places, seen = x[:, columns], data.x[:, columns]
    (across, right), (up, high) = (_lattice(one, EMPTIEST * len(x)) for one in places.T)
    layers: list[Layer]
    if 0 < len(across) * len(up) <= EMPTIEST * len(x):
        cells = np.full((len(up), len(across)), np.nan)
        cells[high, right] = values
        seen = seen[((seen >= places.min(axis=0)) & (seen <= places.max(axis=0))).all(axis=1)]
        layers = [Heatmap(across, up, cells, scale=scale, value_label=label, limits=limits)]
        if 0 < len(seen) <= MOST_DOTS:
            layers.append(Points(*seen.T, label="data"))
    else:
        layers = [Points(*places.T, values=values, scale=scale, value_label=label, limits=limits)]
    fields, extents = [data.inputs.fields[column] for column in columns], np.ptp(places, axis=0)
    is_place = {field.name for field in fields} == set(place_among(data.inputs.candidates(data.x)) or ())
    figure = Figure(layers, title=title, x=axis_of(fields[0]), y=axis_of(fields[1]))
    return replace(figure, equal_aspect=is_place and extents.max() < 4 * extents.min())


def _lattice(values: Array, most: int) -> tuple[Array, Array]:
    """Evenly spaced positions and each value's place among them, or nothing if the values are not so spaced."""
    low, extent = values.min(), np.ptp(values)
    gaps = np.diff(np.unique(values))
    if extent > most * gaps.min():
        return np.arange(0), np.arange(0)
    count = int(np.rint(gaps / gaps.min()).sum())
    steps = (values - low) / extent * count
    even = np.abs(steps - np.rint(steps)).max() < 0.1
    return np.linspace(low, low + extent, (count + 1) * even), np.rint(steps).astype(int)
