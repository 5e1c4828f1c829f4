"""What a search has found."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ogive.arrays import Array
from ogive.gaussian import inputs
from ogive.optimize.history import Trial
from ogive.optimize.search import scattered, whole
from ogive.optimize.space import Params, Space, keys
from ogive.optimize.strategy import Surrogates, first_trials
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd

    from ogive.figures import Figure

DRAWS = 1000
CONTENDERS = 200
FEW_TRIALS = 50


class ValueEstimate(NamedTuple):
    """A median and an interval, in the value's own units."""

    median: float
    lower: float
    upper: float

    def __str__(self) -> str:
        width = self.upper - self.lower
        size = max(abs(self.lower), abs(self.upper))
        digits = int(np.clip(np.ceil(np.log10(size / width)) + 2, 3, 10)) if 0 < width < np.inf else 6
        return f"{self.median:.{digits}g} ({self.lower:.{digits}g} to {self.upper:.{digits}g})"


@entry_point
class Result:
    """`best_params` is one of the settings that were tried.

    With noise it is the one that the model expects most of, and `best_value` is that expectation, since the best
    reading is usually a lucky one. Otherwise both are those of the best reading.
    """

    def __init__(
        self, space: Space, trials: Sequence[Trial], surrogates: Surrogates, maximize: bool, noisy: bool | None
    ) -> None:
        self.space, self.trials, self.surrogates, self.maximize, self.noisy = (
            space,
            trials,
            surrogates,
            maximize,
            noisy,
        )
        self._sign, history = -1.0 if maximize else 1.0, surrogates.history
        self._model = surrogates.of_noisy_values(space) if noisy else surrogates.value
        allowed = history.usable & space.allows(history.x)
        allowed = allowed if allowed.any() else history.usable
        eligible = allowed & history.feasible
        self.feasible = bool(eligible.any())
        rows = np.flatnonzero(eligible if self.feasible else allowed)
        ranks = self._model.surface.mean(history.x[rows]) if noisy else history.y[rows]
        if not self.feasible:
            ranks = -sum((chance(history.x[rows]) for chance in surrogates.chances()), np.zeros(len(rows)))
        values = history.y[history.usable]
        self.informed = len(values) >= first_trials(space) and bool(np.ptp(values))  # else the model is a guess
        self.best_trial = int(rows[np.argmin(ranks)])
        self._best_row = history.x[self.best_trial]
        self.best_params: Params = dict(trials[self.best_trial].params)
        self.best_value = self.predict(self.best_params).median if noisy else trials[self.best_trial].value

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Where the noise-free value of the best setting lies."""
        if self.noisy is False:
            return self.best_value, self.best_value
        _, lower, upper = self.predict(self.best_params, level)
        if self.noisy:
            return lower, upper
        return min(lower, self.best_value), max(upper, self.best_value)  # the reading may well be exact

    def predict(self, params: Mapping[str, Any], level: float = 0.95, noise: bool = False) -> ValueEstimate:
        """The value at a setting; with `noise`, one reading of it."""
        return ValueEstimate(*self.bands(self.space.encode(params)[None], level, noise)[:, 0].tolist())

    def bands(self, x: Array, level: float = 0.95, noise: bool = False) -> Array:
        """The median, lower and upper end at encoded rows, as three rows."""
        mean, sd = self._model.surface(x)
        reach = self._sign * ndtri(0.5 + inputs.level(level) / 2) * np.hypot(sd, self._model.noise * noise)
        return self._sign * self._model.warp.inverse(np.array([mean, mean - reach, mean + reach]))

    @cached_property
    @entry_point
    def gain(self) -> ValueEstimate:
        """By how much the best setting in the whole space beats `best_params`, with a 90% interval.

        This is the model's view, from joint draws at the most promising settings. It cannot know of a narrow
        optimum far from every trial.
        """
        space, rng, model = self.space, np.random.default_rng(0), self._model
        if (x := space.listed(5000)) is None:
            near = [scattered(self._best_row[None], space, rng, whole(space), model.lengths) for _ in range(8)]
            x = np.vstack([space.sample(2000, rng), space.legal(np.vstack(near))])
        x = x[sum((chance(x) for chance in self.surrogates.chances()), np.zeros(len(x))) > np.log(0.1)]
        if not self.noisy:
            tried = set(keys(self.surrogates.history.x))
            x = x[np.array([key not in tried for key in keys(x)], dtype=bool)]
        if not len(x):
            return ValueEstimate(0.0, 0.0, 0.0)
        # A few trials leave the form open, and how far below them a function may dip depends on that most.
        rivals, gains = [(model, 1.0)], []
        if len(self.trials) <= FEW_TRIALS:
            rivals = [
                (one.with_likely_noise() if self.noisy else one, w) for one, w in self.surrogates.rivals(space)
            ]
        for rival, weight in rivals:
            mean, sd = rival.surface(x)
            rows = np.vstack([self._best_row, x[np.argsort(mean - 2.5 * sd)[:CONTENDERS]]])
            draws = rival.warp.inverse(rival.surface.process.at(rows).sample(round(weight * DRAWS), rng=rng))
            gains.append(draws[:, 0] - draws.min(axis=1))
        return ValueEstimate(*np.quantile(np.concatenate(gains), [0.5, 0.05, 0.95]).tolist())

    def to_frame(self) -> "pd.DataFrame":
        """A row for each trial: its setting, its value (NaN if it failed) and whatever else it measured."""
        import pandas as pd

        results = pd.DataFrame([{"value": trial.value, **trial.measured} for trial in self.trials])
        settings = pd.DataFrame([trial.params for trial in self.trials])
        return pd.concat([settings.rename(columns={n: f"{n} (parameter)" for n in results}), results], axis=1)

    def figures(self, label: str = "value") -> list["Figure"]:
        """What `plot` draws, as plain data: the progress, then the effect of each parameter."""
        from ogive.optimize.pictures import effects, progress

        history = self.surrogates.history
        # With noise, the best reading so far would show luck as progress.
        levels = self._sign * self.bands(history.x)[0] if self.noisy else history.y
        return [progress(history, levels, self._sign, label), *effects(self, label)]

    def plot(self) -> Any:
        """Draws the progress, and the value along each parameter through the best setting. Returns the axes."""
        from ogive.figures import draw_panels

        return draw_panels(self.figures())

    def __repr__(self) -> str:
        failed = sum(trial.failed for trial in self.trials)
        value = (
            f"{self.best_value:.6g}" if not self.noisy else str(ValueEstimate(self.best_value, *self.interval()))
        )
        setting = ", ".join(
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.best_params.items()
        )
        trials = f"{len(self.trials)} trials" + (f", {failed} failed" if failed else "")
        unmet = "" if self.feasible else f"; none has met {' and '.join(map(str, self.surrogates.history.limits))}"
        return f"Result(best {value} at {setting}; {trials}{unmet})"
