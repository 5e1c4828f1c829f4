"""Pictures of an answer at given inputs: curves along one of them, or maps over two."""

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import place_of
from ogive.data.roles import perhaps_locating
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.figures import Axis, Figure, Layer, Points, Role, Rule
from ogive.figures.palette import SERIES
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Labels
from ogive.plots.curves import MOST_PANELS, axis_of, drawn_classes, middle_of, trace
from ogive.plots.maps import PROBABILITIES, Colouring, map_at, to_scale
from ogive.queries.answers import Answer, Subject

NEUTRAL = {"change": 0.0, "factor": 1.0}
PROBABILITY = Axis("probability", limits=(-0.03, 1.03))


def describe(asked: Answer, above: float | None = None, level: float = 0.95) -> list[Figure]:
    answer, data, x, subject = asked.distribution, asked.data, asked.x, asked.subject
    if not len(x):
        raise OgiveError("no row has all its inputs, so there is nothing to draw; give at least one that does")
    columns, chances = _drawn_columns(data, x), {}
    if isinstance(answer, Labels):
        codes = drawn_classes(answer.classes)[:MOST_PANELS]
        chances = {f"Chance that {data.target} is {answer.classes[j]}": answer.probabilities[:, j] for j in codes}
    elif above is not None:
        chances = {f"Chance of exceeding {above:g}": answer.prob_above(above)}
    kinds = [data.inputs.fields[column].kind for column in columns]
    is_map = len(columns) == 2 and "category" not in kinds
    if (place := place_of(data)) and set(columns) == set(place.columns(data.inputs.names)):
        columns = place.columns(data.inputs.names)  # north is up
    figures = []
    if not isinstance(answer, Labels):
        figures = (_maps if is_map else _curves)(answer, data, x, columns, subject, level)
    for title, values in chances.items():
        if is_map:
            figures.append(_map(data, x, columns, values, title, PROBABILITIES))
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
    is_series = len(varied) == 2 and len(located) == 1
    choices = (located, varied) if is_series else (varied, located)
    for columns in choices:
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
    data: Data,
    x: Array,
    columns: list[int],
    middle: Array,
    interval: tuple[Array, Array] | None = None,
    as_dots: bool = False,
) -> list[Layer]:
    """One trace, or one for each level of a second column."""
    fields, is_split = data.inputs.fields, len(columns) == 2
    as_dots = as_dots or fields[columns[0]].kind == "category" or len(x) == 1
    codes = x[:, columns[1]] if is_split else np.zeros(len(x))
    levels = fields[columns[-1]].levels
    layers: list[Layer] = []
    for place, code in enumerate(np.unique(codes).astype(int)):
        rows = np.flatnonzero(codes == code)
        rows = rows[np.argsort(x[rows, columns[0]], kind="stable")]
        role: Role = "mean"
        label = ""
        if is_split:
            role, label = place, levels[code] if code < len(levels) else "new"
        ends = None if interval is None else (interval[0][rows], interval[1][rows])
        layers += trace(x[rows, columns[0]], middle[rows], ends, as_dots=as_dots, role=role, label=label)
    return layers


def _curves(
    answer: Distribution, data: Data, x: Array, columns: list[int], subject: Subject, level: float
) -> list[Figure]:
    name, middle = middle_of(answer)
    layers: list[Layer] = []
    if subject.kind in NEUTRAL:
        layers.append(Rule(y=NEUTRAL[subject.kind]))
    elif subject.kind == "value" and len(data.inputs.fields) == 1 and data.size is None:
        seen = (data.x[:, 0] >= x[:, 0].min()) & (data.x[:, 0] <= x[:, 0].max())
        if seen.any():
            layers.append(Points(data.x[seen, 0], data.y[seen], role="muted", label="data"))
    if subject.kind == "rows":
        layers, title = _traces(data, x, columns, middle, as_dots=True), subject.label
    else:
        layers += _traces(data, x, columns, middle, answer.interval(level))
        title = f"{name}, with its {100 * level:g}% interval"
    up = Axis(data.target if subject.kind == "rows" else subject.label)
    return [Figure(layers, title=title, x=axis_of(data.inputs.fields[columns[0]]), y=up)]


def _maps(
    answer: Distribution, data: Data, x: Array, columns: list[int], subject: Subject, level: float
) -> list[Figure]:
    """The colours stop at the range of the data, or a wild corner would leave the rest of the map one colour."""
    (name, middle), (lower, upper) = middle_of(answer), answer.interval(level)
    limits = None
    if subject.kind == "value" and data.size is None:
        low, high = max(middle.min(), data.y.min()), min(middle.max(), data.y.max())
        limits = (low, high) if low < np.median(middle) < high else None
    colouring = Colouring(subject.label, "diverging" if subject.kind == "change" else "sequential", limits)
    spread, words = answer.sd, f"sd of {subject.label}"
    if name == "Median" and (lower > 0).all():
        spread, words = np.sqrt(upper / lower), f"{100 * level:g}% lie within this factor"
    widest = (spread.min(), np.quantile(spread, 0.9)) if spread.max() > 2 * np.quantile(spread, 0.9) else None
    return [
        _map(data, x, columns, middle, name, colouring),
        _map(data, x, columns, spread, "Uncertainty", Colouring(words, limits=widest)),
    ]


def _map(data: Data, x: Array, columns: list[int], values: Array, title: str, colouring: Colouring) -> Figure:
    across, up = (data.inputs.fields[column] for column in columns)
    figure = map_at(x[:, columns], values, (axis_of(across), axis_of(up)), colouring, title, data.x[:, columns])
    return to_scale(figure, data, columns)
