"""What a search has found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.optimize.best import Best
from ogive.optimize.estimates import Quantity, ValueEstimate
from ogive.optimize.history import Trial, replicates_differ
from ogive.optimize.hypervolume import non_dominated
from ogive.optimize.models import Surrogates
from ogive.optimize.space import Params, Space, keys
from ogive.optimize.strategy import first_trials
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure


@entry_point
class Result:
    """What a search has found. `og.minimize` and `Optimizer.result` make it.

    With one objective, see `best_params`, `best_value`, `interval` and `gain`. With several, `front` has the
    best trade-offs (the Pareto front), and `result["cost"]` has those four for the cost alone.

    Attributes
    ----------
    trials : tuple of Trial
        All that were told.
    feasible : bool
        Whether any has met the measured limits.

    Examples
    --------
    >>> result = og.minimize(lambda x: (x - 2) ** 2, {"x": og.Real(0, 5)}, 12, rng=0)
    """

    def __init__(
        self,
        space: Space,
        trials: Sequence[Trial],
        surrogates: Surrogates,
        noisy: bool | None,
        noisy_if_unknown: bool,
    ) -> None:
        self.space, self.trials, self.surrogates = space, trials, surrogates
        self._noisy, self._noisy_if_unknown, history = noisy, noisy_if_unknown, surrogates.history
        self.objectives, self.is_learning = history.objectives, history.objectives[0].goal == "learn"
        allowed = history.usable & space.allows(history.x, [trial.params for trial in trials])
        allowed = allowed if allowed.any() else history.usable
        self._eligible = np.flatnonzero(allowed & history.feasible)
        self.feasible = bool(len(self._eligible))
        if not self.feasible:
            self._eligible = np.flatnonzero(allowed)[[np.argmax(surrogates.log_chance(history.x[allowed]))]]
        values = history.y[history.usable]
        self.informed = len(values) >= first_trials(space) and bool(np.ptp(values, axis=0).any())  # else a guess
        self._bests = {
            objective.name: Best(
                space,
                trials,
                surrogates,
                j,
                self._eligible,
                history.noisy[j] if noisy is None else noisy,
                noisy_if_unknown,
            )
            for j, objective in enumerate(self.objectives)
        }

    @cached_property
    @entry_point
    def quantities(self) -> dict[str, Quantity]:
        """The objectives, then the limited quantities that some trial has measured.

        :meta private:
        """
        found: dict[str, Quantity] = dict(self._bests)
        history = self.surrogates.history
        for j, (limit, model) in enumerate(zip(history.limits, self.surrogates.measured, strict=True)):
            if model and limit.name not in found:
                readings = history.measurements(j)
                noisy = replicates_differ(*readings[:2]) if self._noisy is None else self._noisy
                noisy = self._noisy_if_unknown if noisy is None else noisy
                found[limit.name] = Quantity(self.space, limit.name, readings, model, noisy)
        return found

    def __getitem__(self, name: str) -> Any:
        """One objective or measured quantity by itself."""
        if name not in self.quantities:
            raise OgiveError(f"the search has no model of {name!r}; {alternatives(name, self.quantities)}")
        return self.quantities[name]

    @property
    def _best(self) -> Best:
        first = self.objectives[0].name
        if self.is_learning:
            raise OgiveError(
                f"no setting is best, since {first} is only learned; use predict, or result[{first!r}].error"
            )
        if len(self.objectives) > 1:
            raise OgiveError(
                f"no one setting is best at {' and '.join(self._bests)}; choose a row of result.front, or take one "
                f"objective alone, as in result[{first!r}].best_params"
            )
        return self._bests[first]

    @property
    def best_trial(self) -> int:
        """The position of the best trial in `trials`."""
        return self._best.best_trial

    @property
    def best_params(self) -> Params:
        """The best setting that was tried. With noise, it is the one that the model expects most of."""
        return self._best.best_params

    @property
    def best_value(self) -> float:
        """The reading at `best_params`, or with noise what the model expects there."""
        return self._best.best_value

    @property
    def gain(self) -> ValueEstimate:
        """By how much the best setting in the whole space beats `best_params`, with a 90% interval."""
        return self._best.gain

    @property
    def noisy(self) -> bool | None:
        """Whether any objective's readings are taken to be noisy, or None if that is unknown."""
        return max((one.noisy for one in self._bests.values() if one.noisy is not None), default=None)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Where the noise-free value of the best setting lies.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside the interval.

        Returns
        -------
        lower, upper : float
            The ends.

        Examples
        --------
        >>> lower, upper = result.interval(0.9)
        """
        return self._best.interval(level)

    def predict(
        self, params: Mapping[str, Any], level: float = 0.95, noise: bool = False
    ) -> ValueEstimate | dict[str, ValueEstimate]:
        """What the model expects at a setting.

        Parameters
        ----------
        params : dict
            The setting.
        level : float, default 0.95
            The probability inside each interval.
        noise : bool, default False
            True is about one reading, noise included.

        Returns
        -------
        ValueEstimate or dict
            A (median, lower, upper) tuple, or one for each of several objectives.

        Examples
        --------
        >>> round(result.predict({"x": 3.0}).median)
        1
        """
        found = {name: one.predict(params, level, noise) for name, one in self._bests.items()}
        return found if len(found) > 1 else found[self.objectives[0].name]

    def chance(self, params: Mapping[str, Any]) -> float:
        """The chance that a run meets every measured limit, unless it fails.

        Parameters
        ----------
        params : dict
            The setting.

        Returns
        -------
        float
            NaN if a limited quantity has no reading.

        Examples
        --------
        >>> result.chance({"x": 3.0})
        1.0
        """
        x, limits, chance = self.space.encode(params)[None], self.surrogates.history.limits, 1.0
        for name in dict.fromkeys(limit.name for limit in limits):
            if name not in self.quantities:
                return np.nan
            own = [limit for limit in limits if limit.name == name]
            chance *= self[name].chance_between(x, max(one.low for one in own), min(one.high for one in own))[0]
        return float(chance)

    @cached_property
    def front_trials(self) -> Array:
        """The positions of the trials in `front`.

        :meta private:
        """
        if self.is_learning:
            raise OgiveError("there is no front, since the objectives are only learned; use predict")
        if not self.feasible:
            return np.zeros(0, int)
        rows = self._eligible[
            non_dominated(np.column_stack([one.losses[self._eligible] for one in self._bests.values()]))
        ]
        firsts = dict(zip(keys(self.surrogates.history.x[rows[::-1]]), rows[::-1], strict=True))
        return rows[np.isin(rows, list(firsts.values()))]

    @property
    def front(self) -> pd.DataFrame:
        """The trials within the limits that no other beats at every objective, best at the first one first.

        Each objective comes with the ends of a 95% interval, as `name_lower` and `name_upper`. With noise, the
        values are what the models expect, not the readings. The index is each trial's position in `trials`.
        """
        rows, results = self.front_trials, {}
        for name, one in self._bests.items():
            results[name], (results[f"{name}_lower"], results[f"{name}_upper"]) = (
                one.values[rows],
                one.intervals(rows),
            )
        for name in dict.fromkeys(name for trial in self.trials for name in trial.measured):
            results.setdefault(name, np.array([self.trials[row].measured.get(name, np.nan) for row in rows]))
        return self._beside_settings(results, rows.tolist())

    def to_frame(self) -> pd.DataFrame:
        """The trials as a table.

        Returns
        -------
        DataFrame
            A row for each: its setting, its values (NaN if it failed) and whatever else it measured.

        Examples
        --------
        >>> list(result.to_frame().columns)
        ['x', 'value']
        """
        results = [dict(zip(self._bests, trial.values, strict=True)) | trial.measured for trial in self.trials]
        return self._beside_settings(results, range(len(self.trials)))

    def _beside_settings(self, results: Any, rows: Sequence[int]) -> pd.DataFrame:
        import pandas as pd

        results = pd.DataFrame(results, index=rows)
        settings = pd.DataFrame([self.trials[row].params for row in rows], index=rows, columns=self.space.names)
        return pd.concat([settings.rename(columns={n: f"{n} (parameter)" for n in results}), results], axis=1)

    def figures(self) -> list[Figure]:
        """What `plot` draws, as plain data.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = result.figures()
        """
        from ogive.optimize.pictures import effects, learned, progress, trade_offs

        history, bests = self.surrogates.history, list(self._bests.values())
        if self.is_learning:
            return [figure for one in bests for figure in learned(one, history, len(bests))]
        if len(bests) == 1:
            return [progress(history, bests[0]), *effects(bests[0], self.objectives[0].name)]
        return [*trade_offs(history, bests, self.front_trials), *(progress(history, one) for one in bests)]

    def plot(self) -> list[Axes]:
        """Draws the progress, and the front or the value along each parameter.

        Returns
        -------
        list of Axes
            One for each panel.

        Examples
        --------
        >>> axes = result.plot()
        """
        from ogive.figures import draw_panels

        return draw_panels(self.figures())

    def __repr__(self) -> str:
        failed = sum(trial.failed for trial in self.trials)
        trials = f"{len(self.trials)} trials" + (f", {failed} failed" if failed else "")
        unmet = "" if self.feasible else f"; none has met {' and '.join(map(str, self.surrogates.history.limits))}"
        return f"Result({self._headline()}; {trials}{unmet})"

    def _headline(self) -> str:
        if self.is_learning:
            return ", ".join(f"{name} is predicted to about ±{one.error:.2g}" for name, one in self._bests.items())
        if len(self._bests) > 1:
            return f"{len(self.front_trials)} on the front of {', '.join(self._bests)}"
        value = str(ValueEstimate(self.best_value, *self.interval())) if self.noisy else f"{self.best_value:.6g}"
        setting = ", ".join(
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.best_params.items()
        )
        return f"best {value} at {setting}"
