"""How the same procedure would have done in the past, beside a seasonal naive forecast."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.forecasting.known import as_given
from ogive.kernels.periodic import Cosine, Periodic
from ogive.kernels.seasonal import Seasonal
from ogive.model.posterior import Posterior
from ogive.model.prediction import Prediction
from ogive.queries.answers import Answer, Subject
from ogive.queries.baselines import means_by_time, naive_values
from ogive.selection.timeline import Timeline
from ogive.words import counted

FEWEST_ROWS = 12
MOST_ORIGINS = 6
MANY_ROWS = 3000  # from here there are only two origins


@dataclass(frozen=True, eq=False)
class Replay:
    """One forecast from an origin in the past, and what then happened."""

    times: Array
    actual: Array
    prediction: Prediction
    naive: Array


@dataclass(frozen=True, eq=False)
class Backtest:
    replays: tuple[Replay, ...]  # the latest last
    reach: float  # how far ahead each looked
    season: float | None  # the naive forecast's period; without one it repeats the last value

    def _errors(self, naive: bool) -> Array:
        return np.concatenate([(one.naive if naive else one.prediction.mean) - one.actual for one in self.replays])

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self._errors(naive=False))))

    @property
    def naive_mae(self) -> float:
        return float(np.mean(np.abs(self._errors(naive=True))))

    def coverage(self, level: float = 0.95) -> float:
        ends = [(one.actual, *one.prediction.interval(level)) for one in self.replays]
        return float(
            np.mean(np.concatenate([(lower <= actual) & (actual <= upper) for actual, lower, upper in ends]))
        )

    @property
    def rival(self) -> str:
        return "repeating the last value" if self.season is None else f"repeating the last {self.season:.4g}"

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        own, naive = self._errors(naive=False), self._errors(naive=True)
        return {
            "origins": len(self.replays),
            "rows": len(own),
            "reach": float(self.reach),
            "mae": self.mae,
            "rmse": float(np.sqrt(np.mean(own**2))),
            "coverage": self.coverage(level),
            "naive_period": None if self.season is None else float(self.season),
            "naive_mae": self.naive_mae,
            "naive_rmse": float(np.sqrt(np.mean(naive**2))),
        }

    def describe(self, level: float = 0.95) -> str:
        count, naive = len(self.replays), "naive" if self.season is None else "seasonal naive"
        text = (
            f"Backtest from {counted(count, 'earlier origin')}, {self.reach:.3g} ahead: mean absolute error "
            f"{self.mae:.4g}, against {self.naive_mae:.4g} for the {naive} forecast ({self.rival}). "
            f"The {100 * level:g}% intervals held {self.coverage(level):.0%} of the values."
        )
        if self.mae > self.naive_mae:
            text += f" The model did worse than the {naive} forecast, so treat its mean with caution."
        if 1 - self.coverage(level) > max(4 * (1 - level), 0.15):
            text += " The intervals were too narrow there."
        return text


def backtest(post: Posterior, data: Data, reach: float, refit: Callable[[Data], Posterior]) -> Backtest | None:
    """The model is chosen and learned anew from the rows before the first origin, and updated at the later ones."""
    line = Timeline.of(data)
    if line.count < FEWEST_ROWS:
        return None
    times, distinct = data.x[:, 0], np.unique(data.x[:, 0])
    # Limits count rows as well as time, since a long gap may hold none.
    reach = min(reach, max(distinct[-1] - distinct[-1 - line.count // 4], line.step))
    count = MOST_ORIGINS if len(data) < MANY_ROWS else 2
    latest = distinct[-1] - reach + line.step / 4
    earliest = max(latest - (count - 1) * reach, min(latest, distinct[2 * line.count // 3]))
    count = min(count, 1 + round(3 * (latest - earliest) / reach))
    places = np.searchsorted(distinct, np.linspace(latest, earliest, count), "right") - 1
    origins = distinct[np.unique(places.clip(line.count // 2, line.count - 2))]

    past, folds = refit(data.take(times <= origins[0])), []
    for before, origin in zip([origins[0], *origins], origins, strict=False):
        new = (times > before) & (times <= origin)
        if new.any():
            rows = data.take(new)
            past = past.update(as_given(data.inputs, rows.marked), rows.y, **rows.extras)
        end = max(origin + reach + line.step / 4, distinct[distinct > origin][0])
        ahead = np.flatnonzero((times > origin) & (times <= end))
        rows = data.take(ahead[np.argsort(times[ahead], kind="stable")])
        marked = past.inputs.encode_marked(as_given(data.inputs, rows.marked))
        x = past.inputs.typical(marked)
        found = past.core.predictive_of(rows, marked)
        answer = Answer(found, Subject(data.target), past.data, x)
        folds.append((origin, rows, Prediction(answer)))

    def naive(origin: float, later: Array, season: float | None) -> Array:
        return naive_values(*means_by_time(times, data.y, times <= origin), later, season, line.step)

    def against(season: float | None) -> Backtest:
        replays = (
            Replay(rows.x[:, 0], rows.y, prediction, naive(origin, rows.x[:, 0], season))
            for origin, rows, prediction in folds
        )
        return Backtest(tuple(replays), line.length(reach), season and line.length(season))

    leaves = [leaf for leaf in post.gp.kernel.leaves() if isinstance(leaf, Seasonal | Cosine | Periodic)]
    seasons = {*line.calendar().values(), *(float(leaf.period) for leaf in leaves)}
    usable = sorted(season for season in seasons if line.step < season < origins[0] - line.start)
    return min(map(against, usable), key=lambda one: one.naive_mae) if usable else against(None)
