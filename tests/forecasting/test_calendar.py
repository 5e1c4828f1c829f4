"""A forecast continues the calendar that pandas would."""

import datetime

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.data.rows import Data
from ogive.forecasting.calendar import future_of
from ogive.forecasting.horizon import Horizon


def ahead(times, horizon):
    data = Data.of(times, np.zeros(len(times)))
    return list(
        data.inputs.fields[0].decode(future_of(data.inputs.fields[0], data.x[:, 0], Horizon.of(horizon)).positions)
    )


def trading_hours():
    hours = pd.date_range("2024-01-01", periods=1500, freq="h")
    return hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)]


CALENDARS = {
    **{
        freq: pd.date_range("2015-01-01", periods=150, freq=freq)
        for freq in (
            "MS",
            "ME",
            "QS",
            "QE",
            "YS",
            "YE",
            "BMS",
            "BME",
            "SMS",
            "SME",
            "B",
            "D",
            "W",
            "2W",
            "4W",
            "10D",
        )
    },
    **{freq: pd.date_range("2024-03-01 22:00", periods=150, freq=freq) for freq in ("h", "15min", "s", "100ms")},
    "mid-month": pd.date_range("2015-01-01", periods=150, freq="MS") + pd.Timedelta(days=14),
    "trading hours": trading_hours(),
    "hours into summer time": pd.date_range("2024-03-26", periods=150, freq="h", tz="Europe/Paris"),
    "hours into winter time": pd.date_range("2024-10-22", periods=150, freq="h", tz="Europe/Paris"),
    "local midnights": pd.date_range("2024-06-25", periods=150, freq="D", tz="America/New_York"),
    "local months": pd.date_range("2010-01-01", periods=150, freq="MS", tz="Europe/Paris"),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_continues_the_calendar_despite_gaps_and_disorder(name):
    times = CALENDARS[name]
    seen = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(times) - 40), [7, 30, 31, 55]))
    assert ahead(times[seen], "40steps") == list(times[-40:])


@pytest.mark.parametrize(
    ("freq", "end", "horizon", "count"),
    [
        ("MS", "2020-01-01", "10y", 120),
        ("ME", "2023-02-28", "1mo", 1),
        ("ME", "2023-02-28", "1.5y", 18),
        ("QS", "2020-01-01", "6q", 6),
        ("D", "2023-12-31", "1y", 366),
        ("D", "2023-12-31", 5, 5),
        ("B", "2024-05-03", "2 weeks", 10),
        ("h", "2024-05-03", datetime.timedelta(days=2), 48),
        ("s", "2024-05-03", "1min", 60),
    ],
)
def test_counts_the_steps_in_a_horizon(freq, end, horizon, count):
    assert len(ahead(pd.date_range(end=end, periods=60, freq=freq), horizon)) == count


def test_plain_numbers_take_their_own_units_or_steps():
    assert ahead(np.arange(0, 50, 5), 15) == [50, 55, 60]
    assert ahead(np.arange(10) / 10, "3steps") == [1.0, 1.1, 1.2]
    years = np.round(1990 + np.arange(60) / 12, 3)
    assert ahead(years, "2y") == pytest.approx(1995 + np.arange(24) / 12, abs=1e-3)
    assert ahead(pd.Series(np.arange(30), name="day"), "1w") == list(range(30, 37))


@pytest.mark.parametrize(
    ("horizon", "message"),
    [
        ("0y", "positive"),
        ("soon", "not a horizon"),
        ("10m", "not a horizon"),
        ("3d", "before the next row"),
        (2.5, "whole number"),
        ("1e12y", "1,000,000 steps"),
        ("9000y", "last year"),
    ],
)
def test_refuses_a_horizon_that_cannot_be_met(horizon, message):
    with pytest.raises(og.OgiveError, match=message):
        ahead(CALENDARS["MS"], horizon)


def test_a_duration_on_unnamed_numbers_is_refused():
    with pytest.raises(og.OgiveError, match="24steps"):
        ahead(np.arange(30), "1y")
