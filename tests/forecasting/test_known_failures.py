"""Series whose calendar, known columns or changed past a plain seasonal model gets confidently wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

import ogive as og

seeds = pytest.mark.parametrize("seed", range(3))


def held(ahead, actual, level=0.95):
    lower, upper = ahead.interval(level)
    return np.mean((lower <= actual) & (actual <= upper))


@pytest.mark.parametrize(("seed", "years"), [(0, 3), (1, 3), (2, 4)])
def test_a_week_of_high_sales_comes_back_each_december(seed, years):
    days = pd.date_range(f"{2024 - years}-12-01", "2024-11-30")
    level = np.where((days.month == 12) & (days.day >= 18) & (days.day <= 24), 500, 100)
    ahead = og.forecast(days, level + np.random.default_rng(seed).normal(0, 7, len(days)), 31, backtest=False)
    assert ahead.mean[17:24] == pytest.approx(500, rel=0.05)
    assert np.delete(ahead.mean, range(17, 24)) == pytest.approx(100, rel=0.05)
    (effect,) = ahead.effects().itertuples()
    assert effect.when == "18 December to 24 December"
    assert effect.effect == pytest.approx(5 if effect.kind == "factor" else 400, rel=0.05)


@seeds
@pytest.mark.parametrize("day", ["is_month_start", "is_month_end"])
def test_a_spike_comes_back_each_month(seed, day):
    days = pd.date_range("2021-01-01", "2023-09-20")
    y = 100 + 85 * getattr(days, day) + np.random.default_rng(seed).normal(0, 5, len(days))
    ahead = og.forecast(days, y, 45, backtest=False)
    assert ahead.mean == pytest.approx(100 + 85 * getattr(ahead.times, day), abs=6)


@seeds
def test_chance_outliers_make_no_calendar(seed):
    days, rng = pd.date_range("2022-01-01", periods=760), np.random.default_rng(seed)
    y = 100 + rng.normal(0, 5, 760) + 60 * (rng.random(760) < 0.015)
    assert og.forecast(days, y, "1y", backtest=False, likelihood="gaussian", transform="none").mean.max() < 110


def office(hours):
    return np.where((hours.hour >= 8) & (hours.hour < 18) & (hours.day_of_week < 5), 100, 20)


@seeds
def test_a_working_day_keeps_to_the_local_clock(seed):
    hours = pd.date_range("2024-03-02", "2024-03-29 23:00", freq="h", tz="Europe/Berlin")
    ahead = og.forecast(
        hours, office(hours) + np.random.default_rng(seed).normal(0, 3, len(hours)), "7d", backtest=False
    )
    assert ahead.mean == pytest.approx(office(ahead.times), abs=8)


def test_the_weather_keeps_to_the_sun():
    hours = pd.date_range("2024-03-15", periods=600, freq="h", tz="Europe/Berlin")
    warmth = 5 * np.sin(np.arange(624) * np.pi / 12)
    ahead = og.forecast(hours, warmth[:600] + np.random.default_rng(0).normal(0, 0.3, 600), 24, backtest=False)
    assert "Chose seasons that ignore daylight saving" in ahead.summary()
    assert ahead.mean == pytest.approx(warmth[600:], abs=0.3)


def rentals(seed, count=700):
    rng, hours = np.random.default_rng(seed), pd.date_range("2024-06-01", periods=count, freq="h")
    rain = np.repeat(rng.random(count // 4) < 0.12, 4) * rng.exponential(3, count).round(1)
    usual = 800 + 600 * np.sin(np.pi * hours.hour.to_numpy() / 12)
    rate = usual * np.where(rain > 0, 0.15 / (1 + rain / 5), 1)
    return pd.DataFrame({"rain": rain, "hour": hours}), rate, rate * rng.lognormal(0, 0.1, count)


@seeds
def test_known_rain_scales_the_level_however_far_ahead(seed):
    table, rate, y = rentals(seed, 900)
    ahead = og.forecast(table[:650], y[:650], future=table[650:], backtest=False)
    assert ahead.posterior.solver == "state_space"
    wet = table.rain[650:].to_numpy() > 0
    assert ahead.mean[wet].mean() == pytest.approx(rate[650:][wet].mean(), rel=0.1)
    assert ahead.mean[~wet] == pytest.approx(rate[650:][~wet], rel=0.15)
    assert held(ahead, y[650:]) > 0.88


@seeds
def test_rain_that_tells_before_and_after_it_falls_has_its_whole_effect(seed):
    rng, hours = np.random.default_rng(seed), pd.date_range("2024-06-01", periods=900, freq="h")
    wet = np.repeat(rng.random(150) < 0.12, 6)
    y = 1000 - 900 * np.minimum(1.6 * gaussian_filter1d(1.0 * wet, 2), 1) + rng.normal(0, 10, 900)
    table = pd.DataFrame({"hour": hours, "rain": wet * rng.exponential(2, 900).round(1) + 0.1 * wet})
    ahead = og.forecast(
        table[:650], y[:650], future=table[650:], backtest=False, transform="none", likelihood="gaussian"
    )
    assert ahead.mean[wet[650:]].mean() == pytest.approx(y[650:][wet[650:]].mean(), abs=100)


@seeds
def test_closed_sundays_and_christmas_stay_closed(seed):
    days = pd.date_range("2021-12-01", "2023-12-31")
    is_open = (days.day_of_week < 6) & ~(
        (days.month == 12) & (days.day == 24) | (days.month == 12) & (days.day == 23)
    )
    y = is_open * np.random.default_rng(seed).normal(200, 10, len(days))
    ahead = og.forecast(days[:-28], y[:-28], 28, backtest=False)
    lower, upper = ahead.interval()
    assert not upper[~is_open[-28:]].any()
    assert (upper - lower)[is_open[-28:]] == pytest.approx(40, rel=0.2)
    assert ahead.mean[is_open[-28:]] == pytest.approx(200, abs=5)
    assert not ahead.posterior.checks().useless


@seeds
def test_days_that_are_zero_by_chance_are_not_closed(seed):
    days, rng = pd.date_range("2023-01-01", periods=70), np.random.default_rng(seed)
    assert og.forecast(days, rng.poisson(0.3, 70), 14, backtest=False).prob_above(0).min() > 0.02


@seeds
def test_every_unforeseen_closed_day_is_flagged(seed):
    days, rng = pd.date_range("2017-12-01", periods=365), np.random.default_rng(seed)
    y = (17_000 - 12_000 * np.cos(np.arange(365) / 58)) * rng.lognormal(0, 0.12, 365)
    closed = [161, 291, 292, 301, 303, 305, 307, 312, 337, 340, 343, 309]
    y[closed] = 0
    assert set(closed) <= set(og.fit(days, y).anomalies().index)


@seeds
def test_flagged_holidays_are_like_sundays(seed):
    days, rng = pd.date_range("2023-01-01", periods=420), np.random.default_rng(seed)
    flag = rng.random(420) < 0.04
    flag[[-14, -12, -7, -3]] = True
    usual = np.array([100, 104, 105, 106, 102, 65, 50])[np.where(flag, 6, days.day_of_week)]
    y, table = usual * rng.lognormal(0, 0.03, 420), pd.DataFrame({"day": days, "holiday": flag})
    ahead = og.forecast(table[:-14], y[:-14], future=table[-14:], backtest=False)
    assert ahead.mean == pytest.approx(usual[-14:], rel=0.08)


@seeds
def test_a_lockdown_and_its_new_level_do_not_drag_the_forecast(seed):
    months, rng = pd.date_range("2014-01-01", periods=108, freq="MS"), np.random.default_rng(seed)
    level = np.select([months < "2020-03", months < "2021-05"], [100, 25], 75)
    usual = level * (1 + 0.2 * np.sin(np.pi * months.month.to_numpy() / 6))
    y = usual * rng.lognormal(0, 0.03, 108)
    ahead = og.forecast(months[:-12], y[:-12], 12, backtest=False)
    assert ahead.median == pytest.approx(usual[-12:], rel=0.07)
    assert held(ahead, y[-12:]) > 0.8


@seeds
def test_a_jump_may_reshape_the_week(seed):
    days, rng = pd.date_range("2020-01-06", periods=140), np.random.default_rng(seed)
    is_weekend = days.day_of_week > 4
    usual = np.where(np.arange(140) < 105, 100 - 40 * is_weekend, 30 + 5 * is_weekend)
    y = usual + rng.normal(0, 2, 140)
    ahead = og.forecast(days[:126], y[:126], 14, backtest=False)
    assert ahead.mean == pytest.approx(usual[126:], abs=4)


def test_a_short_straight_past_leaves_room_for_a_change():
    years = pd.date_range("2000", periods=20, freq="YS")
    ahead = og.forecast(
        years, 100 + 10 * np.arange(20) + np.random.default_rng(0).normal(0, 1, 20), 5, backtest=False
    )
    assert ahead.median == pytest.approx(300 + 10 * np.arange(5), abs=3)
    assert ahead.interval()[0][-1] < 310 < ahead.interval(0.5)[0][-1]


def test_a_last_row_that_may_have_jumped_back_keeps_both_readings():
    days, rng = pd.date_range("2024-01-01", periods=200), np.random.default_rng(0)
    y = rng.normal(0, 0.3, 200) - 30 * ((np.arange(200) >= 120) & (np.arange(200) < 199))
    lower, upper = og.forecast(days, y, 3, backtest=False).interval()
    assert lower.max() < -30 and upper.min() > 0
