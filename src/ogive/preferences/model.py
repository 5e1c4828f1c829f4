"""What was learned from the choices."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array, ColumnLike, FloatOrArray, Seed, TableLike
from ogive.gaussian import Gaussian
from ogive.model.posterior import GP
from ogive.preferences.fitted import FittedPreferences
from ogive.preferences.sides import require_same_length, taken_apart
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels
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
    """A posterior over utilities. `og.fit_preferences` makes it.

    Utilities are in units of the noise in one choice: a lead of 1 wins 84% of the time. Options are given as they
    were for the fit, by name or by features.

    Examples
    --------
    >>> model = og.fit_preferences(["tea", "tea", "coffee"], ["coffee", "cocoa", "cocoa"], counts=[5, 6, 4])
    """

    core: FittedPreferences  # the value that the library's lower layers take

    @property
    def gp(self) -> GP:
        """The model of the utility, with its learned values."""
        return GP.of(self.core.spec)

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood of the choices, by Laplace's method."""
        return self.core.conditioned.log_evidence

    @property
    def approximation(self) -> str | None:
        """How this posterior differs from the exact one."""
        return self.core.conditioned.approximation

    def prob_prefer(self, a: TableLike, b: TableLike, person: ColumnLike | None = None) -> FloatOrArray:
        """The chance that a is chosen over b, if it is no tie.

        Parameters
        ----------
        a, b : option or table
            Single options, or equally many. A single one is set against each of the other side.
        person : name or array_like, optional
            Who chooses: one name, or one for each row. By default somebody new.

        Returns
        -------
        float or ndarray
            A probability for each pair.

        Examples
        --------
        >>> model.prob_prefer("coffee", ["tea", "cocoa"]).round(1)
        array([0.1, 0.9])
        """
        gap = self.core.lead(*self._sides(a, b), person)
        return self._as_asked(self.core.likelihood.prob_first(gap), a)

    def probabilities(self, a: TableLike, b: TableLike, person: ColumnLike | None = None) -> Array:
        """For each pair, the chances that a wins, that it is a tie, and that b wins.

        Parameters
        ----------
        a, b, person
            As for `prob_prefer`.

        Returns
        -------
        ndarray
            The three chances, along the last axis.

        Examples
        --------
        >>> model.probabilities("tea", "coffee").shape
        (3,)
        """
        gap = self.core.lead(*self._sides(a, b), person)
        return self._as_asked(np.exp(self.core.likelihood.log_chances(gap)), a)

    def difference(self, a: TableLike, b: TableLike, person: ColumnLike | None = None) -> Gaussian:
        """The utility of a, less that of b.

        Parameters
        ----------
        a, b : option or table
            As for `prob_prefer`.
        person : name or array_like, optional
            Whose utility. By default the shared one.

        Returns
        -------
        Gaussian
            `prob_above(0)` is the chance that a is truly the better.

        Examples
        --------
        >>> model.difference("tea", "cocoa").prob_above(0) > 0.95
        True
        """
        return self._as_asked(self.core.difference(*self._sides(a, b), person), a)

    def utility(self, x: TableLike, person: ColumnLike | None = None) -> Gaussian:
        """The utility of each option, less the average of those in the fit. `model(x)` is the same.

        Parameters
        ----------
        x : option or table
            Names or features.
        person : name or array_like, optional
            Whose utility. By default the shared one.

        Returns
        -------
        Gaussian
            Joint over the options.

        Examples
        --------
        >>> draws = model.utility(["tea", "cocoa"]).sample(100, rng=0)
        """
        return self._as_asked(self.core.utility(self.core.duels.options.encode(x), person), x)

    __call__ = utility

    def ranking(
        self, options: TableLike | None = None, person: Hashable | None = None, level: float = 0.95, rng: Seed = 0
    ) -> pd.DataFrame:
        """The options, best first, with intervals for utilities and ranks, and each one's chance of being best.

        Parameters
        ----------
        options : table, optional
            By default those of the fit.
        person : name, optional
            Whose ranking. By default the shared one.
        level : float, default 0.95
            The probability inside each interval.
        rng : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        DataFrame
            With `utility`, `sd`, `lower`, `upper`, `prob_best`, `best_rank` and `worst_rank`.

        Examples
        --------
        >>> list(model.ranking().columns[:3])
        ['rank', 'option', 'utility']
        """
        from ogive.preferences.ranking import rank

        return rank(self.core, options, person, level, rng)

    def summary(self) -> Summary:
        """The model, how well it predicts, and the top of the ranking.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives the same facts as data.

        Examples
        --------
        >>> facts = model.summary().to_dict()
        """
        from ogive.preferences.summary import summarise

        return summarise(self.core)

    def figures(self, person: Hashable | None = None) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        person : name, optional
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = model.figures()
        """
        from ogive.preferences.pictures import describe

        return describe(self.core, person)

    def plot(self, ax: Axes | None = None, *, person: Hashable | None = None) -> Panels:
        """Draws the ranking, and the utility over any features.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.
        person : name, optional
            Whose. By default the shared ones.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> ax = model.plot()
        """
        from ogive.figures import show

        return show(self.figures(person), ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which `og.load` reads.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> model.save("drinks.ogive")
        """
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
