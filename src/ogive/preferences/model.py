"""What was learned from the choices."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.gaussian import Gaussian
from ogive.model.posterior import GP
from ogive.preferences.fitted import FittedPreferences
from ogive.preferences.sides import require_same_length, taken_apart
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure
    from ogive.summaries.summary import Summary

_INSTEAD = {
    "predict": "prob_prefer(a, b) or utility(x)",
    "sample_functions": "utility(x).sample(count)",
    "loo": "summary(), which scores each comparison as the others predict it",
    "components": "utility(x) for what everybody shares, and utility(x, person)",
    "derivative": "difference(a, b) between two near options",
    "average": "weights @ utility(x)",
    "update": "og.fit_preferences on all the comparisons",
}


@dataclass(frozen=True, eq=False, repr=False)
@entry_point
class Preferences:
    """A posterior over utilities, in units of the noise in one choice: a lead of 1 wins 84% of the time.

    Options are given as they were for the fit, by name or by features. `person` is one name, or one for each row.
    """

    core: FittedPreferences  # the value that the library's lower layers take

    @property
    def gp(self) -> GP:
        return GP.of(self.core.spec)

    @property
    def log_evidence(self) -> float:
        return self.core.conditioned.log_evidence

    @property
    def approximation(self) -> str | None:
        return self.core.conditioned.approximation

    def prob_prefer(self, a: Any, b: Any, person: Any = None) -> Any:
        """The chance that a is chosen over b if it is no tie. Without `person`, by somebody new."""
        gap = self.core.lead(*self._sides(a, b), person)
        return self._as_asked(self.core.likelihood.prob_first(gap), a)

    def probabilities(self, a: Any, b: Any, person: Any = None) -> Array:
        """For each pair, the chances that a wins, that it is a tie, and that b wins."""
        gap = self.core.lead(*self._sides(a, b), person)
        return self._as_asked(np.exp(self.core.likelihood.log_chances(gap)), a)

    def difference(self, a: Any, b: Any, person: Any = None) -> Gaussian:
        """a's utility less b's; `.prob_above(0)` is the chance that a is the better. Shared, without `person`."""
        return self._as_asked(self.core.difference(*self._sides(a, b), person), a)

    def utility(self, x: Any, person: Any = None) -> Gaussian:
        """The utility of each option, less the average of those in the fit. Shared, without `person`."""
        return self._as_asked(self.core.utility(self.core.duels.options.encode(x), person), x)

    __call__ = utility

    def ranking(
        self, options: Any = None, person: Any = None, level: float = 0.95, rng: Seed = 0
    ) -> "pd.DataFrame":
        """The options, best first, with intervals for utilities and ranks, and each one's chance of being best."""
        from ogive.preferences.ranking import rank

        return rank(self.core, options, person, level, rng)

    def summary(self) -> "Summary":
        """The model, how well it predicts, and the top of the ranking. `.to_dict()` gives the same as data."""
        from ogive.preferences.summary import summarise

        return summarise(self.core)

    def figures(self, person: Any = None) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.preferences.pictures import describe

        return describe(self.core, person)

    def plot(self, ax: "Axes | None" = None, *, person: Any = None) -> Any:
        """The ranking, and the utility over any features. Given `ax`, it draws the first panel alone."""
        from ogive.figures import show

        return show(self.figures(person), ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file for `og.load`, whole or not at all."""
        from ogive.preferences.storage import save

        save(self.core, path)

    def _sides(self, a: Any, b: Any) -> tuple[Array, Array]:
        """As encoded rows. A single option is set against each of the other side."""
        options, is_lopsided = self.core.duels.options, self._is_one(a) != self._is_one(b)
        a, b = taken_apart(a), taken_apart(b)
        if is_lopsided:
            first, second = np.broadcast_arrays(options.encode(a), options.encode(b))
        else:
            require_same_length(a, b)
            first, second = np.vsplit(options.encode(a, b), 2)
        return first, second

    def _is_one(self, option: Any) -> bool:
        """Whether this is a single option rather than a column or a table of them."""
        if isinstance(option, Mapping):
            return all(np.ndim(value) == 0 for value in option.values())
        options = self.core.duels.options
        is_row = np.ndim(option) == 1 and not options.names and len(options.columns) > 1
        return np.ndim(option) == 0 or (is_row and not isinstance(next(iter(option), None), Mapping))

    def _as_asked(self, answers: Any, option: Any) -> Any:
        return answers[0] if len(answers) == 1 and self._is_one(option) else answers

    def __getattr__(self, name: str) -> Any:
        instead = f"; use {_INSTEAD[name]}" if name in _INSTEAD else ""
        raise AttributeError(f"preferences have no {name!r}{instead}", name=name, obj=self)

    def __repr__(self) -> str:
        duels = self.core.duels
        people = f", {len(duels.people):,} people" if duels.people else ""
        return f"Preferences({len(duels.options.rows):,} options, {duels.counts.sum():,.10g} comparisons{people})"
