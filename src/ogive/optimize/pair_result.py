"""What a search by comparisons has found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array, Seed
from ogive.gaussian import Gaussian
from ogive.optimize.space import Params, Space, keys
from ogive.preferences.fitted import FittedPreferences
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure

DRAWS = 4000


@entry_point
class PairResult:
    """What a search by comparisons has found. `PairOptimizer.result` makes it.

    Utilities are relative to the average of the compared settings; a lead of 1 wins 84% of the time.

    Attributes
    ----------
    best_params : dict
        The compared setting with the highest expected utility.
    best_value : float
        That utility.

    Examples
    --------
    >>> search = og.PairOptimizer({"sugar": og.Real(0, 40)}, rng=0)
    >>> for winner, loser in [(20, 5), (25, 20), (25, 40), (25, 10)]:
    ...     search.tell({"sugar": winner}, {"sugar": loser})
    >>> result = search.result()
    >>> result.best_params
    {'sugar': 25}
    """

    def __init__(self, space: Space, settings: Sequence[Params], preferences: FittedPreferences) -> None:
        self.space, self._preferences, rows = space, preferences, preferences.duels.options.rows
        given = dict(zip(keys(np.array([space.encode(params) for params in settings])), settings, strict=True))
        self._settings, means = [given[key] for key in keys(rows)], preferences.utility(rows).mean
        self._order = np.lexsort([-means, ~space.allows(rows, self._settings)])
        self.best_params: Params = dict(self._settings[self._order[0]])
        self.best_value = float(means[self._order[0]])

    def utility(self, params: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Gaussian:
        """The utility of any settings.

        Parameters
        ----------
        params : dict or list of dict
            One setting, or several.

        Returns
        -------
        Gaussian
            Joint over them.

        Examples
        --------
        >>> result.utility({"sugar": 25}).mean > 0
        True
        """
        if isinstance(params, Mapping):
            return self.utility([params])[0]
        return self._preferences.utility(np.array([self.space.encode(one) for one in params]))

    def prob_prefer(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> float:
        """The chance that a is chosen over b, if it is no tie.

        Parameters
        ----------
        a, b : dict
            The two settings.

        Returns
        -------
        float
            A probability.

        Examples
        --------
        >>> result.prob_prefer({"sugar": 25}, {"sugar": 5}) > 0.5
        True
        """
        gap = self._preferences.lead(self.space.encode(a)[None], self.space.encode(b)[None])
        return float(self._preferences.likelihood.prob_first(gap)[0])

    def bands(self, x: Array) -> tuple[Array, Array, Array]:
        """The utility and its 95% interval, at encoded rows.

        :meta private:
        """
        utility = self._preferences.utility(x)
        return utility.mean, *utility.interval(0.95)

    def ranking(self, level: float = 0.95, rng: Seed = 0) -> pd.DataFrame:
        """The compared settings, best first, as in `Preferences.ranking`.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.
        rng : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        DataFrame
            A row for each.

        Examples
        --------
        >>> len(result.ranking())
        5
        """
        from ogive.preferences.ranking import in_order

        duels = self._preferences.duels
        cells = {name: [params[name] for params in self._settings] for name in self.space.names}
        return in_order(cells, self._preferences.utility(duels.options.rows), duels.records(), level, rng)

    def leaders(self, count: int) -> list[dict[str, Any]]:
        """The best few settings, each with its chance of being the best of those compared.

        :meta private:
        """
        rows = self._preferences.duels.options.rows
        utility = self._preferences.utility(rows)
        chances = np.bincount(utility.sample(DRAWS, 0).argmax(axis=1), minlength=len(rows)) / DRAWS
        return [{"params": dict(self._settings[j]), "prob_best": float(chances[j])} for j in self._order[:count]]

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
        from ogive.optimize.pictures import effects

        return effects(self, "utility")

    def plot(self) -> list[Axes]:
        """Draws the utility along each parameter, with the others at their best.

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
        return f"PairResult(best_params={self.best_params})"
