"""The best trial by one objective."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.optimize.estimates import Quantity, ValueEstimate
from ogive.optimize.gain import still_to_gain
from ogive.optimize.history import Trial
from ogive.optimize.models import Surrogates
from ogive.optimize.space import Params, Space
from ogive.threads import entry_point


class Best(Quantity):
    """`best_params` is one of the `eligible` trials.

    With noise it is the one that the model expects most of, and `best_value` is that expectation, since the best
    reading is usually a lucky one. Otherwise both are those of the best reading.
    """

    def __init__(
        self,
        space: Space,
        trials: Sequence[Trial],
        surrogates: Surrogates,
        column: int,
        eligible: Array,
        noisy: bool | None,
        noisy_if_unknown: bool,
    ) -> None:
        history, self._is_known_to_be_noisy = surrogates.history, bool(noisy)
        noisy = True if noisy is None and noisy_if_unknown else noisy
        self.objective = objective = history.objectives[column]
        super().__init__(
            space, objective.name, history.readings(column), surrogates.values[column], noisy, objective.sign
        )
        self._surrogates, self.column = surrogates, column
        # How good each trial is taken to be. With noise, its reading would show luck as merit.
        self.values = self.bands(history.x)[0] if noisy else np.array([trial.values[column] for trial in trials])
        self.losses = self.objective.loss(self.sign * self.values)
        self.best_trial = int(eligible[np.argmin(self.losses[eligible])])
        self.best_params: Params = dict(trials[self.best_trial].params)
        self.best_value = float(self.values[self.best_trial])

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Where the noise-free value of the best setting lies."""
        lower, upper = self.intervals(np.array([self.best_trial]), level)
        return float(lower[0]), float(upper[0])

    def intervals(self, trials: Array, level: float = 0.95) -> tuple[Array, Array]:
        values = self.values[trials]
        if self.noisy is False:
            return values, values
        _, lower, upper = self.bands(self._surrogates.history.x[trials], level)
        return np.minimum(lower, values), np.maximum(upper, values)  # a reading may well be exact

    @cached_property
    @entry_point
    def gain(self) -> ValueEstimate:
        """By how much the best setting in the whole space beats `best_params`, with a 90% interval."""
        return still_to_gain(self, self._surrogates, self.column, self.best_trial, self._is_known_to_be_noisy)
