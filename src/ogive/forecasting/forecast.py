"""From a series to its future in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from ogive.arrays import ColumnLike, DurationLike, TableLike
from ogive.data.closures import open_rows
from ogive.data.frames import shared_index, split
from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.forecasting.backtest import Backtest
from ogive.forecasting.backtest import backtest as replay
from ogive.forecasting.calendar import Future
from ogive.forecasting.horizon import Horizon
from ogive.forecasting.known import as_given, future_for, with_time_first
from ogive.forecasting.scenarios import over_scenarios
from ogive.kernels.radial import Matern
from ogive.likelihoods.extras import EXTRAS
from ogive.model.posterior import Posterior
from ogive.model.prediction import Prediction
from ogive.queries.answers import Answer, Subject
from ogive.selection.fit import fit
from ogive.summaries.summary import Summary
from ogive.threads import entry_point
from ogive.words import counted, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels
    from ogive.forecasting.totals import Totals


class Forecast(Prediction):
    """A `Prediction` of a series' future. `og.forecast` makes it.

    Attributes
    ----------
    times : pandas.Index
        The time of each row.
    posterior : Posterior
        The model that made it.
    backtest : Backtest or None
        How such forecasts did in the past: `mae`, beside the `naive_mae` of a seasonal naive forecast.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", "2024-03-31")
    >>> rain = np.random.default_rng(0).exponential(1, 91)
    >>> sales = 50 - 5 * rain + np.random.default_rng(1).normal(0, 1, 91)
    >>> future = pd.DataFrame({"day": pd.date_range("2024-04-01", periods=14), "rain": 1.0})
    >>> ahead = og.forecast({"day": days, "rain": rain}, sales, future=future, backtest=False)
    """

    def __init__(
        self, posterior: Posterior, future: Future, backtest: Backtest | None, past: Data | None = None
    ) -> None:
        """`past` has the rows that the posterior leaves out as closed too."""
        inputs, data = posterior.inputs, posterior.data
        times = pd.Index(inputs.fields[0].decode(future.positions), name=inputs.names[0])
        x = future.positions[:, None]
        if future.known is not None:
            inputs.warn_of_new_levels(inputs.read(future.known)[0])
            x = inputs.encode_marked(future.known)
        super().__init__(
            Answer(over_scenarios(posterior.core, x), Subject(data.target), data, inputs.typical(x), index=times)
        )
        self.posterior, self.backtest, self.times, self._past = posterior, backtest, times, past or data
        self.positions, self.calendar = future.positions, future.calendar

    @entry_point
    def totals(self, period: DurationLike) -> Totals:
        """The forecast added up by period, with intervals that allow for the rows' erring together.

        Parameters
        ----------
        period : str or int
            Such as "1d", "1w" (from Monday), "1mo", "1q" or "1y", on the local calendar; or a number of steps.

        Returns
        -------
        Totals
            A row for each period. It also has `times`, their starts; `steps`, the rows in each; and `complete`,
            which is false where the forecast covers only part of the period.

        Examples
        --------
        >>> ahead.totals("1w").mean.round(-1)
        array([320., 320.])
        """
        from ogive.forecasting.totals import Totals

        return Totals(self._distribution, self.posterior.data, self._past.x[:, 0], self.positions, period)

    @entry_point
    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """What each holiday, event, recurring day and known column does to the series.

        Parameters
        ----------
        level : float
            The probability between `lower` and `upper`.

        Returns
        -------
        DataFrame
            `of` names the component or the column, and `when` the day or the values that are compared. The
            `effect` is a factor or a change, as `kind` says, against an ordinary day or the second value.

        Examples
        --------
        >>> ahead.effects()["of"].tolist()
        ['rain']
        """
        from ogive.forecasting.effects import effects_of

        return effects_of(self.posterior.core, level)

    def summary(self, level: float = 0.95) -> Summary:
        """The model, the effects of known columns and days, and how it did in the past.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives the same facts as data.

        Examples
        --------
        >>> facts = ahead.summary().to_dict()
        """
        model, data = self.posterior.summary(), self.posterior.data
        lines = [f"Forecast: {counted(len(self), 'step')}, {self.calendar}."]
        if len(np.unique(data.x[:, 0])) < 0.75 * len(data):
            lines.append("Many rows share a time. They were taken as repeated readings of one series.")
        effects = self.effects(level)
        for one in effects.to_dict("records"):
            value, lower, upper = (
                ("×" if one["kind"] == "factor" else "+" if one[name] > 0 else "") + number(one[name])
                for name in ("effect", "lower", "upper")
            )
            lines.append(f"  {one['of']}, {one['when']}: {value} ({lower} to {upper})")
        lines.append(self.backtest.describe(level) if self.backtest else "There is no backtest.")
        tested = self.backtest.to_dict(level) if self.backtest else None
        facts = {"calendar": self.calendar, "level": level, "backtest": tested, "model": model.to_dict()}
        if len(effects):
            facts["effects"] = effects.to_dict("records")
        return Summary("\n".join([model, "", *lines]), facts)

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
        >>> pictures = ahead.figures()
        """
        from ogive.forecasting.pictures import backtest_picture, forecast_picture

        data = self._past
        figures = [forecast_picture(data, self.positions, self, self.calendar, level)]
        if above is not None:
            figures.append(super().figures(level, above=above)[-1])
        if self.backtest:
            figures.append(backtest_picture(data, self.backtest, level))
        return figures

    def plot(self, ax: Axes | None = None, level: float = 0.95, *, above: float | None = None) -> Panels:
        """Draws the forecast after the past, and any backtest.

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
        >>> ax = ahead.plot()
        """
        from ogive import figures

        return figures.show(self.figures(level, above=above), ax, 1)

    def __repr__(self) -> str:
        return f"Forecast({len(self):,} steps, {self.calendar}, up to {self.times[-1]})"


def require_series(data: Data) -> None:
    fields = data.inputs.fields
    if fields[0].kind == "category":
        raise OgiveError(
            f"a forecast needs one column of dates or numbers, got text in {fields[0].name!r}; convert it"
        )


@entry_point
def forecast(
    x: TableLike,
    y: ColumnLike | None = None,
    horizon: DurationLike | None = None,
    *,
    future: TableLike | None = None,
    holidays: str | None = None,
    events: TableLike | None = None,
    y_sd: ColumnLike | None = None,
    backtest: bool = True,
    **pinned: Any,
) -> Forecast:
    """Chooses a model for a series, and continues the series on its own calendar.

    Parameters
    ----------
    x : array_like or DataFrame
        The times, or a frame of the time and of columns that are known in advance. Without y, a pandas series.
    y : array_like
        The values.
    horizon : str or number, optional
        A duration ("10y", "48h"), a count ("24steps"), or a bare number: steps on dates, and otherwise a distance
        in the column's own units.
    future : DataFrame, optional
        The times to forecast, with the known columns. A blank is forecast from its column. Left out, they are
        the rows at the end of x that have no y.
    holidays : str, optional
        A country such as "US", or a region such as "DE-BY".
    events : DataFrame or list of dates, optional
        Past and future ones: a column of dates, and if wanted one of last days and one of names.
    y_sd : array_like, optional
        Each row's error bar.
    backtest : bool
        Whether to replay the past beside a seasonal naive forecast.
    **pinned
        Parts of the model, as in `og.fit`.

    Returns
    -------
    Forecast
        A `Prediction` of new observations, with its backtest.

    Examples
    --------
    >>> months = pd.date_range("2020", periods=36, freq="MS")
    >>> sales = 50 + np.arange(36) + np.random.default_rng(0).normal(0, 1, 36)
    >>> og.forecast(months, sales, "3mo").times.strftime("%Y-%m").tolist()
    ['2023-01', '2023-02', '2023-03']
    """
    if horizon is not None:
        Horizon.of(horizon)
    if y is None and isinstance(x, pd.Series) and x.index.nlevels > 1:
        raise OgiveError(
            f"the series has {x.index.nlevels} levels in its index, but a forecast runs along one; pick a single "
            "series with .xs(), or give series.reset_index() to og.forecast_groups"
        )
    if y is None and len(split(x)[2]) > 1:
        raise OgiveError(
            'say which column to forecast, as in og.forecast(table.drop(columns="sales"), table.sales)'
        )
    if y is None:
        x, y = x.index if isinstance(x, pd.Series) else np.arange(len(split(x)[2][0])), x
    if sizes := [one.plural for one in EXTRAS.values() if one.is_size and pinned.get(one.name) is not None]:
        raise OgiveError(f"a forecast cannot know future {sizes[0]}; use og.fit, and give them to post.predict")
    extras: dict[str, Any] = {"y_sd": y_sd} | {name: pinned.pop(name) for name in EXTRAS if name in pinned}
    shared_index(x, y=y, **extras)
    x, roles = with_time_first(x, pinned.pop("roles", None), future is not None)
    data = data_without_gaps(x, y, extras, roles=roles)
    require_series(data)
    ahead = future_for(data, x, future, horizon)
    pinned = {"classify": False, "roles": roles, "holidays": holidays, "events": events} | pinned
    post: Posterior = fit(x, cast("ColumnLike", y), **extras, **pinned)

    def refit(past: Data) -> Posterior:
        rows, given = as_given(data.inputs, past.marked), {**past.extras, **pinned}
        found = fit(rows, past.named_y, **given)
        try:
            spec = found.core.spec.replaced(kernel=Matern()).bound_to(data)
            spec.require_valid(open_rows(spec.closed, data))
        except OgiveError:  # the past alone chose a model under which later rows cannot be
            transform = None if post.core.spec.closed else post.gp.transform
            given |= {"transform": transform or "none", "likelihood": given.get("likelihood") or "gaussian"}
            return fit(rows, past.named_y, **given)
        return found

    tested = replay(post, data, ahead.positions[-1] - data.x[:, 0].max(), refit) if backtest else None
    return Forecast(post, ahead, tested, data)
