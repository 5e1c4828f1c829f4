"""What is expected at some rows, in the user's units and with the user's row labels."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, Seed
from ogive.data.limits import split_limits
from ogive.errors import MissingAttribute, OgiveError
from ogive.gaussian.inputs import numbers, require
from ogive.likelihoods.bounds import Clipped
from ogive.likelihoods.censored import recording_limits
from ogive.likelihoods.labels import Labels, codes_of
from ogive.likelihoods.moments import TINY
from ogive.likelihoods.ordinal import OrderedLabels, own_values
from ogive.queries.answers import Answer
from ogive.queries.scoring import tail_chances

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels


class Prediction:
    """A predictive distribution for each row. `Posterior.predict` makes it.

    A row that could not be predicted keeps its place, with NaN.

    For classes it has `probabilities`. Two classes also have a mean, an sd and intervals: of their own values if
    they are numbers, or else of 0 and 1. Ordered classes have them too, of their values or else of their positions
    from 0, and their quantiles and thresholds are classes.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> p = og.GP().fit(x, y).predict([1.5, 4.5])
    >>> p.mean.round(1), p.sd.round(1)
    (array([ 1.1, -1.3]), array([0.2, 0.2]))
    """

    def __init__(self, answer: Answer) -> None:
        self._answer, self._distribution, self._known = answer, answer.distribution, answer.known

    def __len__(self) -> int:
        return len(self._distribution if self._known is None else self._known)

    @cached_property
    def mean(self) -> Array:
        """Each row's expected value."""
        return self._placed(self._distribution.mean)

    @cached_property
    def sd(self) -> Array:
        """Each row's standard deviation."""
        return self._placed(self._distribution.sd)

    @property
    def var(self) -> Array:
        """Each row's variance."""
        return self.sd**2

    @property
    def median(self) -> Array:
        """Each row's median."""
        return self.quantile(0.5)

    @property
    def cov(self) -> Array:
        """The covariance between the rows."""
        return self._placed(self._placed(self._distribution.cov).T)

    def quantile(self, probability: ArrayLike) -> Array:
        """The value that each row stays at or below with this probability.

        Parameters
        ----------
        probability : float or list of float
            Levels from 0 to 1.

        Returns
        -------
        ndarray
            A value for each row. For a list of levels, a row for each point and a column for each level.

        Examples
        --------
        >>> p.quantile([0.1, 0.5, 0.9]).shape
        (2, 3)
        """
        levels = numbers(probability, "probability")
        if levels.ndim > 1:
            raise OgiveError(f"the probabilities have shape {levels.shape}; give one, or a flat list of them")
        require((levels >= 0) & (levels <= 1), levels, "probability", "lie in [0, 1]", "write 5% as 0.05")
        return self._in_kind(self._distribution.quantile(levels[..., None])).T

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central interval of each row.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        lower, upper : ndarray
            The ends.

        Examples
        --------
        >>> lower, upper = p.interval(0.8)
        """
        lower, upper = self._distribution.interval(level)
        return self._in_kind(lower), self._in_kind(upper)

    def cdf(self, threshold: ArrayLike) -> Array:
        """The chance that each row is at most a threshold.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        ndarray
            A probability for each row.

        Examples
        --------
        >>> p.cdf(0).round(1)
        array([0., 1.])
        """
        return self._placed(self._distribution.cdf(self._thresholds(threshold)))

    def prob_above(self, threshold: ArrayLike) -> Array:
        """The chance that each row exceeds a threshold.

        Parameters
        ----------
        threshold : float or array_like
            One for all, or one for each.

        Returns
        -------
        ndarray
            A probability for each row.

        Examples
        --------
        >>> p.prob_above(0).round(1)
        array([1., 0.])
        """
        return self._placed(self._distribution.prob_above(self._thresholds(threshold)))

    def logpdf(self, y: ArrayLike) -> Array:
        """The log density of each row's value, on its own. For counts and labels it is a log probability.

        Parameters
        ----------
        y : array_like
            What was observed: one value for each row, or one for all.
            One that is written as a limit, such as `<0.7`, gets the log probability of lying beyond it.

        Returns
        -------
        ndarray
            The log score of each row. Higher is better.

        Examples
        --------
        >>> score = p.logpdf([1.1, -0.8]).mean()
        """
        values, sides = self._outcomes(y)
        found = self._distribution
        scores = found.log_density(values)
        if sides.any():
            below, above = tail_chances(found, np.where(sides, values, 0))
            scores = np.where(sides, np.log(np.maximum(np.where(sides < 0, below, above), TINY)), scores)
        return self._placed(scores)

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score: an absolute error that also judges the spread.

        For classes it is the Brier score, from 0 to 1, and for ordered classes the ranked probability score.

        Parameters
        ----------
        y : array_like
            What was observed: one value for each row, or one for all.
            If some are written as limits, such as `<0.7`, the predictions are scored as stopping there too.

        Returns
        -------
        ndarray
            A score for each row, in the target's units, or NaN where y is missing. Lower is better.

        Examples
        --------
        >>> p.crps([1.1, -0.8]).round(1)
        array([0.1, 0.3])
        """
        values, sides = self._outcomes(y)
        found, missing = self._distribution, np.isnan(values)
        if sides.any():
            found = Clipped(found, None, *recording_limits(values, sides))
        return self._placed(np.where(missing, np.nan, found.crps(np.where(missing, 0, values))))

    def sample(self, count: int | None = None, rng: Seed = None) -> Array:
        """Joint draws, which keep the correlation between the rows.

        Of classes without noise they are draws of `mean`, or for several of `probabilities`.

        Parameters
        ----------
        count : int, optional
            How many. Left out, it gives one, without that axis.
        rng : int or numpy.random.Generator, optional
            Seeds the draws.

        Returns
        -------
        ndarray
            A row for each draw.

        Examples
        --------
        >>> totals = p.sample(1000, rng=0).sum(axis=1)
        """
        draws = self._distribution.sample(count, rng)
        if self._holds_labels:
            return self._named(draws)
        return self._placed(draws).swapaxes(-1, -2) if self._is_by_class else self._placed(draws)

    @property
    def classes(self) -> Array:
        """The classes, in the order of the columns of `probabilities`."""
        return np.array(self._labels.classes)

    @property
    def probabilities(self) -> Array:
        """A row for each input and a column for each of `classes`. Each row sums to one."""
        return self._placed(self._labels.probabilities.T).T

    @property
    def labels(self) -> Array:
        """The most probable class of each row."""
        return self._named(self._labels.probabilities.argmax(axis=1))

    def probability_interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """How well the data pins down each class's probability.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        lower, upper : ndarray
            The ends, shaped like `probabilities`.

        Examples
        --------
        >>> lower, upper = og.GP(likelihood="bernoulli").fit(x, y > 0).predict([1.5]).probability_interval()
        >>> lower.shape
        (1, 2)
        """
        lower, upper = self._labels.probability_interval(level)
        return self._placed(lower.T).T, self._placed(upper.T).T

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The mean, the sd, the interval, and the median where it can differ from the mean.

        For classes, the most probable label and each one's probability; for ordered ones, then the interval and the
        median class, after the mean and the sd if they are numbers.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            With the row labels of the inputs.

        Examples
        --------
        >>> list(p.to_frame().columns)
        ['mean', 'sd', 'lower', 'upper']
        """
        import pandas as pd

        if not self._distribution.classes:
            return frame_of_numbers(self, level)
        columns = {f"prob_{name}": one for name, one in zip(self.classes, self.probabilities.T, strict=True)}
        frame = pd.DataFrame({"label": self.labels} | columns, index=self._answer.index)
        if not isinstance(self._distribution, OrderedLabels):
            return frame
        as_numbers = frame_of_numbers(self, level)
        if self._holds_labels and not own_values(self._distribution.classes):
            as_numbers = as_numbers.drop(columns=["mean", "sd"])
        return frame.assign(**{name: column.to_numpy() for name, column in as_numbers.items()})

    def to_xarray(self, level: float = 0.95) -> xr.Dataset:
        """The columns of `to_frame` as labelled arrays, for rows that lie on a grid. It needs the `geo` extra.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        xarray.Dataset
            Its dimensions are the time, north and east, or else the inputs that vary. Cells without a row hold
            NaN, and a known coordinate system is in `spatial_ref`.

        Examples
        --------
        >>> p.to_xarray()["mean"].ndim
        1
        """
        from ogive.queries.gridded import as_dataset

        return as_dataset(self._answer, self.to_frame(level))

    def figures(self, level: float = 0.95, *, above: float | None = None) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        level, above
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> len(p.figures(above=0.5))
        2
        """
        from ogive.plots.answers import describe

        return describe(self._answer, above, level)

    def plot(self, ax: Axes | None = None, level: float = 0.95, *, above: float | None = None) -> Panels:
        """Draws a curve if one input varies, and maps if a place does.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.
        level : float, default 0.95
            The probability inside each interval.
        above : float, optional
            Adds a panel with the chance of exceeding this.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> ax = p.plot()
        """
        from ogive.figures import show

        return show(self.figures(level, above=above), ax)

    def __repr__(self) -> str:
        if self._distribution.classes:
            with np.printoptions(precision=4, threshold=12, edgeitems=3):
                return (
                    f"Prediction({len(self):,} rows, classes={self.classes}, probabilities=\n{self.probabilities})"
                )
        with np.printoptions(precision=4, threshold=6, edgeitems=3):
            return f"Prediction({len(self):,} rows, mean={self.mean}, sd={self.sd})"

    @property
    def _labels(self) -> Labels:
        if not isinstance(self._distribution, Labels):
            raise MissingAttribute(
                'this model predicts numbers, not classes; to classify, fit it with likelihood="multiclass"'
            )
        return self._distribution

    @property
    def _holds_labels(self) -> bool:
        """As opposed to numbers, or the chances of labels."""
        return bool(self._distribution.classes) and self._labels.noise

    @property
    def _is_by_class(self) -> bool:
        """Whether each class has a process, and so draws, of its own."""
        return bool(self._distribution.classes) and len(self._labels.latents) > 1

    def _in_kind(self, quantiles: Array) -> Array:
        """Those of ordered classes are classes."""
        found = self._distribution
        if isinstance(found, OrderedLabels) and found.noise and not own_values(found.classes):
            return self._named(found.codes_at(quantiles))
        return self._placed(quantiles)

    def _thresholds(self, given: ArrayLike) -> Array:
        found = self._distribution
        return self._picked(found.as_numbers(given) if isinstance(found, OrderedLabels) else given)

    def _placed(self, values: Array) -> Array:
        if self._known is None:
            return values
        placed = np.full((*values.shape[:-1], len(self)), np.nan)
        placed[..., self._known] = values
        return placed

    def _named(self, codes: Array) -> Array:
        if self._known is None:
            return self.classes[codes]
        named = np.full((*codes.shape[:-1], len(self)), None)
        named[..., self._known] = self.classes[codes]
        return named

    def _outcomes(self, y: ArrayLike) -> tuple[Array, Array]:
        """The values, and for those written as limits the side on which the truth lies."""
        if self._holds_labels:
            return self._picked(codes_of(y, self._distribution.classes, "y")), np.zeros(())
        is_column = np.ndim(y) == 1 or isinstance(y, str)
        limited = split_limits(np.atleast_1d(y)) if is_column else None
        values, sides = limited or (y, 0)
        return self._picked(values), self._picked(sides)

    def _picked(self, given: ArrayLike) -> Array:
        values = numbers(given, "the value")
        if values.shape == (len(self), 1):
            values = values[:, 0]
        if values.ndim and values.shape[-1] not in (1, len(self)):
            raise OgiveError(
                f"got {values.shape[-1]:,} values for {len(self):,} rows; give one each, or one for all"
            )
        return self._at_known(values)

    def _at_known(self, values: Array) -> Array:
        """Of one value for each row, those of the rows that have a distribution."""
        return values if self._known is None or values.shape[-1:] != (len(self),) else values[..., self._known]


def frame_of_numbers(prediction: Prediction, level: float) -> pd.DataFrame:
    """The columns that a target of numbers gets, which two classes can have too."""
    import pandas as pd

    lower, upper = prediction.interval(level)
    columns = {"mean": prediction.mean, "sd": prediction.sd, "lower": lower, "upper": upper}
    if not prediction._distribution.is_symmetric:
        columns["median"] = prediction.median
    return pd.DataFrame(columns, index=prediction._answer.index)
