"""A forecast and its backtest, as plain data."""

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule
from ogive.forecasting.backtest import Backtest
from ogive.model.prediction import Prediction
from ogive.plots.curves import axis_of, trace
from ogive.selection.timeline import Timeline

HORIZONS_SHOWN = 4  # of history
FEWEST_ROWS_SHOWN = 60


def forecast_picture(data: Data, ahead: Array, prediction: Prediction, calendar: str, level: float) -> Figure:
    times = np.sort(data.x[:, 0])
    start = min(times[-1] - HORIZONS_SHOWN * (ahead[-1] - times[-1]), times[-FEWEST_ROWS_SHOWN:][0])
    layers = [Rule(x=times[-1]), _history(data, start), *_fan(ahead, prediction, level)]
    return _over_time(data, layers, f"Forecast of {data.target}, {calendar}")


def backtest_picture(data: Data, tested: Backtest, level: float) -> Figure:
    times, last = np.sort(data.x[:, 0]), tested.replays[-1]
    before = times[times < last.times[0]]
    layers = [
        Rule(x=before[-1]),
        *_fan(last.times, last.prediction, level),
        Line(last.times, last.naive, label=tested.rival, role="accent", dashed=True),
        _history(data, min(before[-1] - tested.reach, before[-FEWEST_ROWS_SHOWN // 3 :][0])),
    ]
    error, naive = (np.abs(one - last.actual).mean() for one in (last.prediction.mean, last.naive))
    title = f"Backtest from the latest origin: off by {error:.3g} on average, a naive forecast by {naive:.3g}"
    return _over_time(data, layers, title)


def _over_time(data: Data, layers: list[Layer], title: str) -> Figure:
    return Figure(layers, title=title, x=axis_of(data.inputs.fields[0]), y=Axis(data.target))


def _history(data: Data, start: float) -> Layer:
    rows = np.flatnonzero(data.x[:, 0] >= start)
    rows = rows[np.argsort(data.x[rows, 0], kind="stable")]
    times, values, line = data.x[rows, 0], data.y[rows], Timeline.of(data)
    if not line.is_even or line.count < len(data):
        return Points(times, values, label="data")
    breaks = np.flatnonzero(np.diff(times) > 4.5 * line.step) + 1
    return Line(
        np.insert(times, breaks, times[breaks]), np.insert(values, breaks, np.nan), label="data", role="data"
    )


def _fan(times: Array, prediction: Prediction, level: float) -> list[Layer]:
    mean, interval = prediction.mean, prediction.interval(level)
    if len(times) < 4:
        return trace(times, mean, interval, as_dots=True, label="forecast")
    inner = [Band(times, *prediction.interval(0.5))] if level > 0.5 else []
    band_label = f"{100 * level:g}% interval" + (" (darker: 50%)" if inner else "")
    return trace(times, mean, interval, label="forecast", band_label=band_label, between=inner)
