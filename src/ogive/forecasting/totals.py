"""A forecast added up by week, month or any other period. The rows err together, so their intervals do not add."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.data.rows import Data
from ogive.data.times import from_the_clock
from ogive.errors import OgiveError
from ogive.forecasting.calendar import future_of
from ogive.forecasting.horizon import Horizon
from ogive.kernels.durations import DAYS_IN
from ogive.likelihoods.distribution import Distribution, NormalMarginals
from ogive.likelihoods.scores import crps_of_draws
from ogive.model.prediction import Prediction
from ogive.parallel import spans
from ogive.queries.answers import Answer, Subject
from ogive.zones import on_the_clock

DRAWS = 4000
NUMBERS_AT_ONCE = 4_000_000
_IN_ITS_PARENT = {"mo": 12, "h": 24, "min": 60, "s": 60}  # a period that divides this keeps to the calendar
_MONDAY = 4  # the first of 1970


class Totals(Prediction):
    """A `Prediction` of each period's total. `Forecast.totals` makes it.

    Attributes
    ----------
    times : pandas.Index
        The start of each period.
    steps : ndarray
        The forecast's rows in each.
    complete : ndarray
        False for a period that began before the forecast or outlasts it. Its total is of those rows alone.

    Examples
    --------
    >>> days = pd.date_range("2024-01-01", "2024-01-31")
    >>> sales = np.random.default_rng(0).normal(50, 1, 31)
    >>> totals = og.forecast(days, sales, "40d", backtest=False).totals("1mo")
    >>> totals.steps, totals.complete
    (array([29, 11]), array([ True, False]))
    """

    def __init__(self, rows: Distribution, data: Data, past: Array, ahead: Array, period: Any) -> None:
        field = data.inputs.fields[0]
        following = future_of(field, np.concatenate([past, ahead]), Horizon(1, "steps")).positions
        every = _starts(field, np.concatenate([[past.max()], ahead, following]), as_period(period))
        starts, places, self.steps = np.unique(every[1:-1], return_inverse=True, return_counts=True)
        self.complete = ~np.isin(starts, every[[0, -1]])
        self.times = pd.Index(field.decode(starts), name=field.name)
        members = csr_array((np.ones(len(ahead)), (places, np.arange(len(ahead)))))
        is_exact = rows.is_gaussian and len(starts) * len(ahead) <= NUMBERS_AT_ONCE
        sums = NormalMarginals(members.toarray() @ rows.latent) if is_exact else _Sums(rows, members)
        x = np.column_stack([starts, np.tile(data.x[-1, 1:], (len(starts), 1))])
        super().__init__(Answer(sums, Subject(f"total {data.target}"), data, x, index=self.times))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The totals as a table.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            As for any prediction, and then `steps` and `complete`.

        Examples
        --------
        >>> len(totals.to_frame())
        2
        """
        return super().to_frame(level).assign(steps=self.steps, complete=self.complete)


def as_period(given: Any) -> Horizon:
    try:
        return Horizon.of(given)
    except OgiveError:
        raise OgiveError(f"totals need a period such as 1d, 1w, 1mo, 1q, 1y or 4steps, got {given!r}") from None


def _starts(field: Field, times: Array, period: Horizon) -> Array:
    """Of the period that holds each time. Those that do not divide the calendar count from the second time."""
    if steps := period.steps(field):
        return np.append(-np.inf, times[1 + np.arange(len(times) - 1) // steps * steps])
    if field.kind != "date":
        length = period.distance(field, times[0], times[-1])
        return np.floor(times / length + 1e-9) * length
    count, unit = (12 * period.amount, "mo") if period.unit == "y" else (period.amount, period.unit)
    if not float(count).is_integer():
        raise OgiveError(f"the period {period} is no whole number of its unit; write it in a smaller one")
    clock, origin = on_the_clock(times, field.zone), _MONDAY if unit == "w" else 0
    units = np.floor((clock - origin) / DAYS_IN[unit] + 1e-6 / max(1, DAYS_IN[unit])).astype(int)
    if unit == "mo":
        units = np.floor(clock + 1e-6).astype(int).astype("M8[D]").astype("M8[M]").astype(int)
    parent = _IN_ITS_PARENT.get(unit, 1)
    first = 0 if parent % count == 0 else units[1] - (units[1] % parent if count % parent == 0 else 0)
    units = first + (units - first) // int(count) * int(count)
    starts = (
        1.0 * units.astype("M8[M]").astype("M8[D]").astype(int) if unit == "mo" else origin + units * DAYS_IN[unit]
    )
    return starts if field.zone is None else from_the_clock(starts, field.zone)


class _Sums(Distribution):
    """The means are exact, and the rest comes from joint draws."""

    def __init__(self, rows: Distribution, members: csr_array) -> None:
        super().__init__(rows.latent)
        self.rows, self.members, self.whole_numbers = rows, members, rows.whole_numbers

    def __len__(self) -> int:
        return int(self.members.shape[0])

    @cached_property
    def _draws(self) -> Array:
        return self._draw(DRAWS, np.random.default_rng(0))

    @property
    def mean(self) -> Array:
        return self.members @ self.rows.mean

    @property
    def var(self) -> Array:
        return self._draws.var(axis=0)

    @property
    def cov(self) -> Array:
        return np.atleast_2d(np.cov(self._draws, rowvar=False, ddof=0))

    def _quantile(self, share: Array) -> Array:
        ranks = np.ceil(share * DRAWS).astype(int).clip(1, DRAWS) - 1
        return np.sort(self._draws, axis=0)[ranks, np.arange(len(self))]

    def _tail(self, threshold: Array, above: bool) -> Array:
        return ((self._draws > threshold[..., None, :]) == above).mean(axis=-2)

    def _log_density(self, value: Array) -> Array:
        raise OgiveError("these totals come from draws, which have no density; score them with crps")

    def _crps(self, value: Array) -> Array:
        return np.array([crps_of_draws(draws, one) for draws, one in zip(self._draws.T, value, strict=True)])

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        batches = spans(count, max(NUMBERS_AT_ONCE // len(self.rows), 1))
        return np.vstack([self.rows.sample(one.stop - one.start, rng) @ self.members.T for one in batches])
