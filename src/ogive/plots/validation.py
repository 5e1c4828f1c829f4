"""Pictures of a cross-validation."""

from collections.abc import Mapping

import numpy as np

from ogive.arrays import Array
from ogive.data.folds import Scheme
from ogive.data.rows import Data
from ogive.figures import Axis, Bars, Figure, Layer, Line, Points
from ogive.plots.curves import axis_of, drawn_classes, trace
from ogive.queries.scoring import OUTSIDE, Scored, as_columns

BINS = 8


def describe(
    data: Data, scheme: Scheme, scored: Scored, interval: Array, crps: Mapping[str, Array], score: str
) -> list[Figure]:
    """The rows are those that the folds test, in turn. `crps` has the model's, then the baseline's."""
    rows = np.concatenate([fold.test for fold in scheme.folds])
    folds = np.repeat(np.arange(len(scheme.folds)), [len(fold.test) for fold in scheme.folds])
    by_fold = _by_fold(folds, crps, score)
    if data.classes:
        return [_reliability(data, scored), by_fold]
    figures = [_against_predicted(data, scheme, scored), by_fold]
    if scheme.kind == "time" and len(np.unique(data.x[:, scheme.columns[0]])) == len(data):
        figures.insert(0, _in_time(data, scheme.columns[0], rows, folds, scored, interval))
    if scheme.kind == "space":
        figures.insert(0, _on_the_map(data, scheme, rows, scored))
    return figures


def _in_time(data: Data, column: int, rows: Array, folds: Array, scored: Scored, interval: Array) -> Figure:
    times, layers = data.x[rows, column], []
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        own = own[np.argsort(times[own])]
        ends = interval[0, own], interval[1, own]
        label, band_label = ("", "") if fold else ("forecast", "95% interval")
        layers += trace(
            times[own], scored.expected[own], ends, as_dots=len(own) < 2, label=label, band_label=band_label
        )
    return Figure(
        [*layers, Points(data.x[:, column], data.y, label="observed")],
        title="Each stretch, from the rows before it",
        x=axis_of(data.inputs.fields[column]),
        y=Axis(data.target),
    )


def _on_the_map(data: Data, scheme: Scheme, rows: Array, scored: Scored) -> Figure:
    across, up = scheme.columns[:2]
    sites, site_of = np.unique(data.x[rows][:, [across, up]], axis=0, return_inverse=True)
    errors = np.bincount(site_of.ravel(), scored.residuals[:, 0]) / np.bincount(site_of.ravel())
    dots = Points(*sites.T, values=errors, scale="diverging", value_label="observed less predicted")
    fields = data.inputs.fields
    return Figure([dots], title="Errors", x=axis_of(fields[across]), y=axis_of(fields[up]), equal_aspect=True)


def _against_predicted(data: Data, scheme: Scheme, scored: Scored) -> Figure:
    y, predicted, inside = scored.y, scored.expected, scored.chances >= OUTSIDE
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    layers: list[Layer] = [Line(ends, ends, role="muted", dashed=True), Points(predicted[inside], y[inside])]
    if not inside.all():
        layers.append(Points(predicted[~inside], y[~inside], role="accent", label="outside the 95% interval"))
    return Figure(layers, title=f"Held out: {scheme.words}", x=Axis("predicted"), y=Axis(data.target))


def _reliability(data: Data, scored: Scored) -> Figure:
    """Rows in bins of equal size, by the probability that they were given."""
    codes = drawn_classes(data.classes)
    chances, happened = scored.predicted[:, codes].ravel(), as_columns(scored.y, scored.classes)[:, codes].ravel()
    bins = np.array_split(np.argsort(chances, kind="stable"), min(BINS, len(chances)))
    predicted, observed = (np.array([one[own].mean() for own in bins]) for one in (chances, happened))
    reach = 1.96 * np.sqrt(predicted * (1 - predicted) / [len(own) for own in bins])
    dots = Points(predicted, observed, lower=(observed - reach).clip(0), upper=(observed + reach).clip(max=1))
    which = str(data.classes[1]) if len(codes) == 1 else "a class"
    return Figure(
        [Line([0, 1], [0, 1], role="muted", dashed=True), dots],
        title="Held-out probabilities",
        x=Axis(f"predicted chance of {which}"),
        y=Axis("how often it was so"),
    )


def _by_fold(folds: Array, crps: Mapping[str, Array], label: str) -> Figure:
    sizes = np.bincount(folds)
    positions, (model, baseline) = np.arange(len(sizes)), crps
    return Figure(
        [
            Bars(positions - 0.2, np.bincount(folds, crps[model]) / sizes, width=0.38, label=model),
            Bars(
                positions + 0.2,
                np.bincount(folds, crps[baseline]) / sizes,
                width=0.38,
                label=baseline,
                role="muted",
            ),
        ],
        title="Each fold: lower is better",
        x=Axis("fold", kind="category", ticks=[str(one + 1) for one in positions]),
        y=Axis(label),
    )
