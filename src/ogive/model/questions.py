"""The questions that a posterior and one of its related outputs both answer."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ogive.arrays import Seed
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.gaussian.inputs import generator
from ogive.inference.fitted import Fitted
from ogive.model.explanations import Effect, Importance
from ogive.model.prediction import Prediction
from ogive.queries import averages
from ogive.queries.answers import Answer, Subject, at_rows, predicted
from ogive.queries.averages import Estimate
from ogive.queries.checks import Checks, check
from ogive.queries.components import Names
from ogive.queries.derivatives import Derivative
from ogive.queries.effects import partial_dependence
from ogive.queries.grids import grid_of
from ogive.queries.importance import sobol_indices
from ogive.queries.population import Ranges
from ogive.threads import calls_one_thread, entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure


@entry_point
class Questions:
    def __init__(self, core: Fitted) -> None:
        self._core = core

    @property
    def core(self) -> Fitted:
        """The value that the library's lower layers take."""
        return self._core

    @property
    def data(self) -> Data:
        """The rows that were fitted, encoded."""
        return self._core.data

    @property
    def solver(self) -> str:
        return self._core.whole.solver

    @property
    @entry_point
    def approximation(self) -> str | None:
        """How this posterior differs from the exact one, if it does."""
        return self._core.whole.approximation

    def __call__(self, x: Any) -> Gaussian:
        """The function at x."""
        scale = self._core.spec.scale
        if scale:
            raise OgiveError(
                f"this model's Gaussian process is on the {scale} scale; use post.latent(x) for that, "
                f"or post.predict(x, noise=False) for the function in the units of {self.data.target}"
            )
        return self.latent(x)

    def latent(self, x: Any, label: Any = None) -> Gaussian:
        """The Gaussian process itself at x. Its covariance is computed only on demand.

        For classes it is the log odds of `label` against the rest; of two, by default the second.
        """
        rows = self.data.inputs.encode_marked(x)
        return self._core.at(rows) if label is None else self._core.whole.log_odds(rows, label)

    @calls_one_thread
    def predict(self, x: Any, noise: bool = True, y_sd: Any = None, **extras: Any) -> Prediction:
        """New observations at x, or with `noise=False` the function alone.

        If the data had error bars, a new observation has their median unless `y_sd` says otherwise.
        Counts are those of an exposure of 1 unless `exposure=` says otherwise, and successes those of one trial
        unless `trials=` does.
        """
        return Prediction(predicted(self._core, x, noise, {"y_sd": y_sd, **extras}))

    def loo(self) -> Prediction:
        """Each row as the others predict it, at the same parameters. Rows that were left out of the fit are NaN."""
        return Prediction(Answer.at_the_data(self._core.left_out(), Subject(self.data.target), self.data))

    def derivative(
        self,
        x: Any = None,
        along: Any = None,
        *,
        of: Names | None = None,
        per: Any = None,
        relative: bool = False,
        window: Any = None,
    ) -> Prediction:
        """The rate of change `along` one input, of the function or `of` some components, in the target's units.

        It is `per` unit of the input (a day, for dates) unless told otherwise; `relative` divides it by the value.
        With a `window` it is the average rate across one centred on each point, which rough functions have too.
        """
        rate = Derivative(self._core, along, of, per, relative, window)
        return Prediction(at_rows(self._core, x, rate, rate.subject))

    def average(
        self, x: Any = None, weights: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0
    ) -> Estimate:
        """The function's average over the rows of x; with `noise`, that of new observations there."""
        return averages.average(self._core, x, weights, of, noise, rng)

    def difference(
        self, a: Any, b: Any, weights: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0
    ) -> Estimate:
        """The average over the rows of a, less that over the rows of b. `weights` is a pair."""
        return averages.difference(self._core, a, b, weights, of, noise, rng)

    def maximum(self, x: Any = None, *, of: Names | None = None, noise: bool = False, rng: Seed = 0) -> Estimate:
        """The highest value over the rows of x. Its `prob_above` is the chance that any passes a limit."""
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
        >>> x = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["heat", "time"])
        >>> post = og.GP("linear").fit(x, 2 * x["heat"] + x["time"])
        >>> round(post.importance({"heat": (0, 1), "time": (0, 1)}).total["heat"], 2)
        0.8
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
        >>> x = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["heat", "time"])
        >>> post = og.GP("linear").fit(x, 2 * x["heat"] + x["time"])
        >>> list(post.effect("heat", count=5).to_frame())
        ['heat', 'mean', 'sd', 'lower', 'upper']
        """
        columns: list[object] = list(column) if isinstance(column, tuple | list) else [column]
        columns += [] if other is None else [other]
        return Effect(partial_dependence(self._core, columns, ranges, count, generator(rng)))

    def grid(self, count: int = 100, ranges: Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Inputs for a curve or a map: `count` values across the data along each input that varies.

        `ranges` gives an input two ends, one value, or None for its whole range. Of more than two inputs,
        those that it does not name are held at typical values.
        """
        return grid_of(self._core, count, ranges or {})

    def checks(self, row_numbers: Any = None) -> Checks:
        """Error and coverage on held-out rows, suspect and discounted rows, and inputs that copy the target.

        `row_numbers` has the number by which to name each given row, if that is not its position.
        """
        return check(self._core, row_numbers)

    def figures(self, x: Any = None, draws: int = 0, rng: Seed = 0) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.plots.posterior import describe

        return describe(self._core, x, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 0, rng: Seed = 0) -> Any:
        """One input: the fit and its bands, reaching to `x` if given. Two: maps. More: a slice along each.

        Returns the axes, or a list of them if there are several panels. Given `ax`, it draws the first alone.
        """
        from ogive.figures import show

        return show(self.figures(x, draws, rng), ax)
