"""From a series to its future in one call."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.forecasting.backtest import Backtest
from ogive.forecasting.backtest import backtest as replay
from ogive.forecasting.calendar import Future, future_of
from ogive.forecasting.horizon import Horizon
from ogive.likelihoods.extras import EXTRAS
from ogive.model.posterior import Posterior
from ogive.model.prediction import Prediction
from ogive.queries.answers import Answer, Subject
from ogive.selection.fit import fit
from ogive.summaries.summary import Summary
from ogive.threads import entry_point
from ogive.words import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


class Forecast(Prediction):
    """A prediction of new observations at `times`, with the `posterior` that made it and its `backtest`."""

    def __init__(self, posterior: Posterior, future: Future, backtest: Backtest | None) -> None:
        field = posterior.inputs.fields[0]
        times = pd.Index(field.decode(future.positions), name=field.name)
        x, data = future.positions[:, None], posterior.data
        super().__init__(Answer(posterior.core.predictive(x), Subject(data.target), data, x, index=times))
        self.posterior, self.backtest, self.times = posterior, backtest, times
        self.positions, self.calendar = future.positions, future.calendar

    def summary(self, level: float = 0.95) -> Summary:
        """The model, and how it did in the past. `.to_dict()` gives the same as data."""
        model, data = self.posterior.summary(), self.posterior.data
        lines = [f"Forecast: {counted(len(self), 'step')}, {self.calendar}."]
        if len(np.unique(data.x[:, 0])) < 0.75 * len(data):
            lines.append("Many rows share a time. They were taken as repeated readings of one series.")
        lines.append(self.backtest.describe(level) if self.backtest else "There is no backtest.")
        tested = self.backtest.to_dict(level) if self.backtest else None
        facts = {"calendar": self.calendar, "level": level, "backtest": tested, "model": model.to_dict()}
        return Summary("\n".join([model, "", *lines]), facts)

    def figures(self, level: float = 0.95, *, above: float | None = None) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        from ogive.forecasting.pictures import backtest_picture, forecast_picture

        data = self.posterior.data
        figures = [forecast_picture(data, self.positions, self, self.calendar, level)]
        if above is not None:
            figures.append(super().figures(level, above=above)[-1])
        if self.backtest:
            figures.append(backtest_picture(data, self.backtest, level))
        return figures

    def plot(self, ax: "Axes | None" = None, level: float = 0.95, *, above: float | None = None) -> Any:
        """The forecast, any chance of passing `above`, and the backtest. Given `ax`, it draws the first alone."""
        from ogive import figures

        return figures.show(self.figures(level, above=above), ax, 1)

    def __repr__(self) -> str:
        return f"Forecast({len(self):,} steps, {self.calendar}, up to {self.times[-1]})"


def require_series(data: Data) -> None:
    fields = data.inputs.fields
    if len(fields) > 1 or fields[0].kind == "category":
        found = f"{len(fields)} columns" if len(fields) > 1 else f"text in {fields[0].name!r}"
        raise OgiveError(f"a forecast needs one column of dates or numbers, got {found}; for a table use og.fit")


@entry_point
def forecast(
    x: Any, y: Any = None, horizon: Any = None, *, y_sd: Any = None, backtest: bool = True, **pinned: Any
) -> Forecast:
    """Forecasts y over the times x, or with `forecast(series, horizon=...)` a pandas series over its index.

    The horizon is a duration ("10y", "48h"), a count ("24steps"), or a bare number: steps on dates, and
    otherwise a distance in the column's own units. Other keywords pin parts of the model, as in `og.fit`.
    """
    if horizon is None:
        raise OgiveError(
            'say how far to look, as in og.forecast(times, y, "10y") or og.forecast(series, horizon="10y")'
        )
    if y is None and isinstance(x, pd.Series) and x.index.nlevels > 1:
        raise OgiveError(
            f"the series has {x.index.nlevels} levels in its index, but a forecast runs along one; pick a single "
            "series with .xs(), or give series.reset_index() to og.forecast_groups"
        )
    if y is None:
        x, y = x.index if isinstance(x, pd.Series) else np.arange(len(x)), x
    if sizes := [one.plural for one in EXTRAS.values() if one.is_size and pinned.get(one.name) is not None]:
        raise OgiveError(f"a forecast cannot know future {sizes[0]}; use og.fit, and give them to post.predict")
    extras = {"y_sd": y_sd} | {name: pinned.pop(name) for name in EXTRAS if name in pinned}
    data = data_without_gaps(x, y, extras)
    require_series(data)
    future = future_of(data, Horizon.of(horizon))
    pinned = {"classify": False} | pinned
    post = fit(x, y, **extras, **pinned)

    def refit(past: Data) -> Posterior:
        given: dict[str, Any] = {**past.extras, **pinned}
        found = fit(data.inputs.restore(past.x), past.y, **given)
        try:
            found.core.spec.suited_to(data).require_valid(data)
        except OgiveError:  # the past alone chose a model under which later rows cannot be
            given |= {"transform": post.gp.transform or "none", "likelihood": given.get("likelihood") or "gaussian"}
            return fit(data.inputs.restore(past.x), past.y, **given)
        return found

    return Forecast(post, future, replay(post, future.positions[-1] - data.x.max(), refit) if backtest else None)
