"""Plain predictions that a model has to beat: the mean, the classes' shares, and naive forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.folds import Fold, Scheme, series_of
from ogive.data.rows import Data
from ogive.inference.spec import Spec
from ogive.kernels.durations import DAYS_IN, Duration
from ogive.likelihoods.scores import crps_of_draws
from ogive.queries.scoring import Scored, as_columns
from ogive.queries.terms import period_of

MEAN, LAST, SHARES = "the mean", "the last value", "the classes' shares"
CLEARLY = 1.2  # times better, for a season to be named; of several periods, one would win by chance
USUAL_STEPS = (4, 7, 12, 24)  # in a season, where quarters, days, months or hours are plain numbers
UNSEEN = 0.5  # rows' worth of each class, so that one which the training rows lack is not impossible


@dataclass(frozen=True, eq=False)
class Guess:
    """Each row's value is its center plus its scale times one of the `errors`, which the training rows had."""

    center: Array
    scale: Array
    errors: Array  # in order

    def scored(self, y: Array) -> Scored:
        own, count = (y - self.center) / self.scale, len(self.errors)
        slack = 1e-9 * np.abs(self.errors).max()  # equal counts must stay equal after rounding
        below = np.searchsorted(self.errors, own + slack, "right")
        above = count - np.searchsorted(self.errors, own - slack)
        return Scored(y, self.center[:, None], np.minimum(2 * (np.minimum(below, above) + 0.5) / (count + 1), 1))

    def crps(self, y: Array) -> Array:
        return self.scale * crps_of_draws(self.errors, (y - self.center) / self.scale)

    def interval(self) -> Array:
        return self.center + self.scale * np.quantile(self.errors, [0.025, 0.975])[:, None]


@dataclass(frozen=True, eq=False)
class Baseline:
    """The test rows of all the folds, in turn. Classes have no `guesses`."""

    name: str
    scored: Scored
    guesses: Sequence[Guess] = ()


def left_out_baseline(data: Data) -> Baseline:
    """Each row as the mean of the others predicts it. It has no chances."""
    if data.classes:
        values = as_columns(data.y, len(data.classes))
        return Baseline(SHARES, Scored.of_shares(shares_of(values.sum(axis=0) - values), data.y))
    sizes, first = _sizes(data), data.y[0] if data.size is None else 0.0  # a constant target leaves exactly nothing
    others = first + sizes * (np.sum(data.y - first) - (data.y - first)) / (sizes.sum() - sizes)
    return Baseline(MEAN, Scored(data.y, others[:, None], np.ones(len(data))))


def shares_of(counts: Array) -> Array:
    return (counts + UNSEEN) / np.sum(counts + UNSEEN, axis=-1, keepdims=True)


def baseline_for(data: Data, scheme: Scheme, spec: Spec) -> Baseline:
    """At later times it is whichever does best: the mean, the last value, or that of a season before."""
    if data.classes:
        parts = []
        for fold in scheme.folds:
            shares = shares_of(np.bincount(data.y[fold.train].astype(int), minlength=len(data.classes)))
            parts.append(Scored.of_shares(np.tile(shares, (len(fold.test), 1)), data.y[fold.test]))
        return Baseline(SHARES, Scored.joined(parts))
    rivals = {MEAN: [_mean(data, fold) for fold in scheme.folds]}
    if scheme.kind == "time":
        rivals |= _naive_forecasts(data, scheme, spec)
    y = data.y[np.concatenate([fold.test for fold in scheme.folds])]

    def error(name: str) -> float:
        centers = np.concatenate([one.center for one in rivals[name]])
        return float(np.linalg.norm(y - centers)) * (1 if name in (MEAN, LAST) else CLEARLY)

    name = min(rivals, key=error)
    parts = [one.scored(data.y[fold.test]) for one, fold in zip(rivals[name], scheme.folds, strict=True)]
    return Baseline(name, Scored.joined(parts), rivals[name])


def _sizes(data: Data) -> Array:
    return np.ones(len(data)) if data.size is None else data.extras[data.size]


def _mean(data: Data, fold: Fold) -> Guess:
    y, sizes = data.y[fold.train], _sizes(data)
    rate = y.sum() / sizes[fold.train].sum()
    return Guess(rate * sizes[fold.test], sizes[fold.test], np.sort(y / sizes[fold.train] - rate))


def _naive_forecasts(data: Data, scheme: Scheme, spec: Spec) -> dict[str, list[Guess]]:
    (column,) = scheme.columns
    times, series = data.x[:, column], series_of(data, column)
    step, is_number = float(np.median(np.diff(np.unique(times)))), data.inputs.fields[column].kind == "number"
    periods = [count * step for count in USUAL_STEPS] if is_number else [DAYS_IN[unit] for unit in "dwy"]
    periods += [found.value for found in map(period_of, spec.kernel.terms) if found and found.value]
    history = np.ptp(times[scheme.folds[0].train])
    seasons: dict[str, float | None] = {LAST: None}
    for period in periods:
        if 1.5 * step < period < history:
            length = period if is_number else Duration(period)
            seasons.setdefault(f"the seasonal naive value ({length:.4g})", period)
    return {
        name: [_naive(data, times, series, fold, season, step) for fold in scheme.folds]
        for name, season in seasons.items()
    }


def _naive(data: Data, times: Array, series: Array, fold: Fold, season: float | None, step: float) -> Guess:
    """Its errors grow as the root of the steps or seasons ahead, as those of a random walk do."""
    sizes, lag = _sizes(data), season or step
    rates, center, errors = data.y / sizes, np.empty(len(fold.test)), []
    ahead = np.ceil((times[fold.test] - times[fold.train].max() - step / 2) / lag).clip(1)
    by_series = fold.train[np.argsort(series[fold.train], kind="stable")]
    sorted_series, tested = series[by_series], series[fold.test]
    for label in np.unique(tested):
        past = by_series[slice(*np.searchsorted(sorted_series, [label, label + 1]))]
        known, values = means_by_time(times, rates, past if len(past) else fold.train)
        center[tested == label] = naive_values(known, values, times[fold.test[tested == label]], season, step)
        if len(past):
            errors.append((values - _nearest(known, values, known - lag))[known - lag > known[0] - step / 2])
    pooled = np.concatenate([*errors, *(-one for one in errors), []])  # it knows of no drift
    scale = sizes[fold.test] * np.sqrt(ahead)
    return Guess(center * sizes[fold.test], scale, np.sort(pooled) if len(pooled) else _mean(data, fold).errors)


def means_by_time(times: Array, y: Array, rows: Array) -> tuple[Array, Array]:
    """The distinct times of these rows, and the mean at each."""
    known, places = np.unique(times[rows], return_inverse=True)
    return known, np.bincount(places, y[rows]) / np.bincount(places)


def naive_values(known: Array, values: Array, times: Array, season: float | None, step: float) -> Array:
    """The latest value at the same point of the season, or without one the latest of all."""
    if season is None:
        return np.full(len(times), values[-1])
    return _nearest(known, values, times - season * np.ceil((times - known[-1] - step / 2) / season).clip(1))


def _nearest(known: Array, values: Array, times: Array) -> Array:
    return values[np.searchsorted((known[1:] + known[:-1]) / 2, times)]
