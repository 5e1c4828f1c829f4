"""The questions that a posterior and one of its related outputs both answer."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ogive.arrays import ColumnLike, DurationLike, Seed, TableLike
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import generator
from ogive.inference.fitted import Fitted
from ogive.model.explanations import Effect, Importance
from ogive.model.prediction import Prediction
from ogive.queries import averages
from ogive.queries.anomalies import THRESHOLD, fitted_anomalies, new_anomalies, require_threshold
from ogive.queries.answers import Answer, Subject, at_rows, predicted
from ogive.queries.checks import Checks, check
from ogive.queries.components import Names
from ogive.queries.derivatives import Derivative
from ogive.queries.effects import partial_dependence
from ogive.queries.estimate import Estimate
from ogive.queries.grids import grid_of
from ogive.queries.importance import sobol_indices
from ogive.queries.population import Ranges
from ogive.queries.usual import Usual, usual_rows
from ogive.threads import calls_one_thread, entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels


@entry_point
class Questions:
    def __init__(self, core: Fitted) -> None:
        self._core = core

    @property
    def core(self) -> Fitted:
        """The value that the library's lower layers take.

        :meta private:
        """
        return self._core

    @property
    def data(self) -> Data:
        """The rows that were fitted, encoded."""
        return self._core.data

    @property
    def solver(self) -> str:
        """The solver that was used: "dense", "state_space" or "vecchia"."""
        return self._core.whole.solver

    @property
    @entry_point
    def approximation(self) -> str | None:
        """How this posterior differs from the exact one, if it does."""
        return self._core.whole.approximation

    def __call__(self, x: TableLike) -> Gaussian:
        """The function at x. Under a transform or a link it is not Gaussian: use `latent` or `predict`.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.

        Returns
        -------
        Gaussian
            With a coordinate for each row.

        Examples
        --------
        >>> rise = [-1, 1] @ post([2, 4])
        >>> round(rise.mean, 1)
        1.0
        """
        scale = self._core.spec.scale
        if scale:
            raise OgiveError(
                f"this model's Gaussian process is on the {scale} scale; use post.latent(x) for that, "
                f"or post.predict(x, noise=False) for the function in the units of {self.data.target}"
            )
        return self.latent(x)

    def latent(self, x: TableLike, label: Hashable | None = None) -> Gaussian:
        """The Gaussian process itself at x, on the scale of any transform or link.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.
        label : str, number or bool, optional
            For classes, the one whose log odds against the rest are wanted. Of two, by default the second.

        Returns
        -------
        Gaussian
            Its covariance is computed only on demand.

        Examples
        --------
        >>> post.latent([2, 4]).sample(3, rng=0).shape
        (3, 2)
        """
        rows = self.data.inputs.encode_marked(x)
        return self._core.at(rows) if label is None else self._core.whole.log_odds(rows, label)

    @calls_one_thread
    def predict(
        self, x: TableLike, noise: bool = True, y_sd: ColumnLike | None = None, **extras: ColumnLike | None
    ) -> Prediction:
        """The predictive distribution of new observations, in the target's own units.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.
        noise : bool, default True
            False leaves out the noise, and gives the function alone.
        y_sd : array_like, optional
            The new observations' error bars. If the data had any, by default their median.
        **extras
            The new rows' `exposure`, `trials` or `weights`, each 1 by default.

        Returns
        -------
        Prediction
            With a row for each row of x.

        Examples
        --------
        >>> lower, upper = post.predict([2.5]).interval(0.9)
        >>> lower.round(1), upper.round(1)
        (array([2.1]), array([2.4]))
        """
        return Prediction(predicted(self._core, x, noise, {"y_sd": y_sd, **extras}))

    def loo(self) -> Prediction:
        """Leave-one-out: each row as the others predict it, at the same hyperparameters.

        Returns
        -------
        Prediction
            With a row for each given row. Those that were left out of the fit are NaN.

        Examples
        --------
        >>> print(post.loo().crps(y).mean().round(2))
        0.05
        """
        return Prediction(Answer.at_the_data(self._core.left_out(), Subject(self.data.target), self.data))

    def derivative(
        self,
        x: TableLike | None = None,
        along: str | int | None = None,
        *,
        of: Names | None = None,
        per: DurationLike | None = None,
        relative: bool = False,
        window: DurationLike | None = None,
    ) -> Prediction:
        """The function's rate of change along one input, in the target's units.

        Parameters
        ----------
        x : table, optional
            The inputs. By default, the rows that were fitted.
        along : str or int, optional
            The input, if there is a choice.
        of : str or list of str, optional
            Takes these components alone.
        per : float or duration, optional
            The step that the rate is for, such as "1y". By default one unit of the input, or a day for dates.
        relative : bool, default False
            Divides by the value, so that 0.02 is growth of 2%.
        window : float or duration, optional
            Gives the average rate across a window centred on each point, which rough functions have too.

        Returns
        -------
        Prediction
            Of the rate at each row.

        Examples
        --------
        >>> post.derivative([5.0], of="trend").mean.round(1)
        array([0.5])
        """
        rate = Derivative(self._core, along, of, per, relative, window)
        return Prediction(at_rows(self._core, x, rate, rate.subject))

    def average(
        self,
        x: TableLike | None = None,
        weights: ColumnLike | None = None,
        *,
        of: Names | None = None,
        noise: bool = False,
        rng: Seed = 0,
    ) -> Estimate:
        """The function's average over some rows, as in block kriging.

        Parameters
        ----------
        x : table, optional
            The inputs. By default, the rows that were fitted. A GeoDataFrame of polygons stands for their area.
        weights : array_like, optional
            One for each row. By default they are equal.
        of : str or list of str, optional
            Takes these components alone.
        noise : bool, default False
            True gives the average of new observations there.
        rng : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        Estimate
            Its error bar allows for the correlation between the rows.

        Examples
        --------
        >>> round(post.average(np.linspace(0, 4, 50)).mean, 1)
        1.0
        """
        return averages.average(self._core, x, weights, of, noise, rng)

    def difference(
        self,
        a: TableLike,
        b: TableLike,
        weights: tuple[ColumnLike, ColumnLike] | None = None,
        *,
        of: Names | None = None,
        noise: bool = False,
        rng: Seed = 0,
    ) -> Estimate:
        """The average over some rows, less that over others: a contrast.

        Parameters
        ----------
        a, b : table
            The two sets of inputs.
        weights : (array_like, array_like), optional
            Those of the rows of a, and of b.
        of, noise, rng
            As for `average`.

        Returns
        -------
        Estimate
            `prob_above(0)` is the chance that a's is the higher.

        Examples
        --------
        >>> round(post.difference([8], [2]).mean, 1)
        3.0
        """
        return averages.difference(self._core, a, b, weights, of, noise, rng)

    def maximum(
        self, x: TableLike | None = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0
    ) -> Estimate:
        """The function's highest value over some rows.

        Parameters
        ----------
        x, of, noise, rng
            As for `average`.

        Returns
        -------
        Estimate
            From joint draws. `prob_above` is the chance that any row passes a limit.

        Examples
        --------
        >>> post.maximum(np.linspace(0, 4, 50)).prob_above(2)
        1.0
        """
        return averages.maximum(self._core, x, of, noise, rng)

    def importance(self, ranges: Ranges = None, *, rng: Seed = 0) -> Importance:
        """Each input's share of the function's variance, alone and with its interactions: the Sobol indices.

        One input at a time takes the values that it has in other rows, while the others stay as they are in the
        data. Inputs that move together there, and the coordinates of a place, are also changed as a set.

        Parameters
        ----------
        ranges : dict, optional
            Spreads the named inputs independently of all others, in place of the data's rows: evenly between two
            ends, over a list of levels, over all that was seen (None), or as a `scipy.stats` distribution. One
            value holds an input there.
        rng : int or numpy.random.Generator, default 0
            Seeds the points and the posterior draws.

        Returns
        -------
        Importance
            With `alone`, `total`, `to_frame()` and `plot()`.

        Examples
        --------
        >>> two = np.random.default_rng(0).random((30, 2))
        >>> surface = og.GP().fit({"a": two[:, 0], "b": two[:, 1]}, 2 * two[:, 0] + two[:, 1])
        >>> {name: round(share, 1) for name, share in surface.importance({"a": (0, 1), "b": (0, 1)}).total.items()}
        {'a': 0.8, 'b': 0.2}
        """
        return Importance(sobol_indices(self._core, ranges, generator(rng)))

    def effect(
        self,
        column: str | int | Sequence[str | int],
        other: str | int | None = None,
        *,
        ranges: Ranges = None,
        count: int | None = None,
        rng: Seed = 0,
    ) -> Effect:
        """The function along one input, or over two, averaged over the other inputs: the partial dependence.

        It is in the target's units: a value, a rate, a probability or the expected class.

        Parameters
        ----------
        column, other : str or int
            An input, and for a map a second one. A pair in `column` does the same.
        ranges : dict, optional
            As for `importance`. That of `column` or `other` sets how far the curve or the map reaches.
        count : int, optional
            The values of each number or date. By default 40, or 400 along a time, or 24 each way on a map.
        rng : int or numpy.random.Generator, default 0
            Seeds the posterior draws.

        Returns
        -------
        Effect
            With `mean`, `interval()`, `to_frame()` and `plot()`.

        Examples
        --------
        >>> len(surface.effect("a", count=5).to_frame())
        5
        """
        columns: list[object] = list(column) if isinstance(column, tuple | list) else [column]
        columns += [] if other is None else [other]
        return Effect(partial_dependence(self._core, columns, ranges, count, generator(rng)))

    def grid(self, count: int = 100, ranges: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Evenly spaced inputs, for a curve or a map.

        Parameters
        ----------
        count : int, default 100
            The values along each input that varies.
        ranges : dict, optional
            For an input's name: two ends, one value, or None for its whole range. Of more than two inputs, those
            that it does not name are held at typical values.

        Returns
        -------
        DataFrame
            A row for each point, ready for `predict`.

        Examples
        --------
        >>> post.predict(post.grid(5)).mean.shape
        (5,)
        """
        return grid_of(self._core, count, ranges or {})

    def anomalies(
        self,
        x: TableLike | None = None,
        y: ColumnLike | None = None,
        *,
        threshold: float = THRESHOLD,
        level: float = 0.95,
        **extras: ColumnLike | None,
    ) -> pd.DataFrame:
        """The surprising rows, among the fitted ones or among new ones.

        They are judged by this model, learned again without the rows that stand out, so that neither wide noise nor
        a rough term can hide them.

        Parameters
        ----------
        x, y : optional
            New rows and their values. By default, the rows that were fitted.
        threshold : float, default 0.001
            The highest chance that is listed, and so about the share of sound rows that are. 1 lists every row.
        level : float, default 0.95
            The probability between `lower` and `upper`.
        **extras
            For new rows, `y_sd`, `exposure`, `trials` and the like.

        Returns
        -------
        DataFrame
            Under the rows' own labels and in their order: the inputs, `value`, `expected`, `lower`, `upper`, and
            the `chance` of a value so far out on either side. Fitted rows that are off together in time share a
            number in `run`, which is 0 for the others, and have at most the chance of the run as a whole.

        Examples
        --------
        >>> post.anomalies([2.5, 3.5], [2.2, 9.0]).index.tolist()
        [1]
        """
        require_threshold(threshold)
        if x is None and y is None and all(column is None for column in extras.values()):
            return fitted_anomalies(self._core, self._usual, threshold, level)
        if x is None or y is None:
            raise OgiveError(
                "new rows need both x and y; give neither, and no extras, for the rows that were fitted"
            )
        return new_anomalies(self._core, self._usual, x, y, extras, threshold, level)

    @cached_property
    def _usual(self) -> Usual | None:
        """None for one of several outputs, which is not learned again."""
        return usual_rows(self._core.whole) if self._core is self._core.whole else None

    def checks(self, row_numbers: ColumnLike | None = None) -> Checks:
        """Diagnostics: error and coverage on held-out rows, suspect rows, and inputs that copy the target.

        Parameters
        ----------
        row_numbers : array_like, optional
            The number by which to name each given row, if that is not its position.

        Returns
        -------
        Checks
            `problems` has a sentence for each thing that is wrong.

        Examples
        --------
        >>> post.checks().passed
        True
        """
        return check(self._core, row_numbers)

    def figures(self, x: TableLike | None = None, draws: int = 0, rng: Seed = 0) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        x, draws, rng
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> len(post.figures())
        1
        """
        from ogive.plots.posterior import describe

        return describe(self._core, x, draws, rng)

    def plot(self, ax: Axes | None = None, *, x: TableLike | None = None, draws: int = 0, rng: Seed = 0) -> Panels:
        """Draws the fit: a curve with its bands for one input, maps for two, and a slice along each of more.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.
        x : table, optional
            Further inputs that a curve should reach.
        draws : int, default 0
            How many functions to draw over a curve.
        rng : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> ax = post.plot(x=[12], draws=3)
        """
        from ogive.figures import show

        return show(self.figures(x, draws, rng), ax)
