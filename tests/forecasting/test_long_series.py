"""Long series, which are learned from a share of their rows and screened strictly."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import ogive as og

seeds = pytest.mark.parametrize("seed", range(3))


def swings(rng, count, memory, sd):
    return lfilter([sd * np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=count))


def forecast(times, y, horizon):
    return og.forecast(times[:-horizon], y[:-horizon], horizon, backtest=False)


@seeds
def test_a_noisy_past_long_ago_hardly_widens_the_forecast(seed):
    weeks, rng = pd.date_range("1990", periods=1500, freq="W"), np.random.default_rng(seed)
    y = np.cumsum(rng.normal(0, np.where(np.arange(1500) < 600, 3, 1)))
    on_all_rows = np.sqrt(0.4 * 9 + 0.6)
    assert 0.9 < forecast(weeks, y, 1).sd[0] < 0.9 * on_all_rows


@seeds
def test_gaps_among_hours_are_filled_as_well_as_the_process_allows(seed):
    hours, rng = pd.date_range("2021", periods=2000, freq="h"), np.random.default_rng(seed)
    y, is_gap = 20 * np.sin(np.arange(2000) * np.pi / 12) + swings(rng, 2000, 0.9, 5), np.arange(2000) % 10 == 5
    found = og.fit(hours[~is_gap], y[~is_gap]).predict(hours[is_gap])
    between_neighbours = 5 * np.sqrt((1 - 0.81) / (1 + 0.81))
    assert np.std(found.mean - y[is_gap]) < 1.15 * between_neighbours
    assert found.sd.mean() == pytest.approx(between_neighbours, rel=0.2)


@seeds
@pytest.mark.parametrize("ago", [4, 18])
def test_a_recent_jump_without_precedent_lasts(seed, ago):
    days, rng = pd.date_range("2021", periods=628), np.random.default_rng(seed)
    usual = 100 - 20 * (days.day_of_week > 4) - 50 * (np.arange(628) >= 600 - ago)
    ahead = forecast(days, usual + swings(rng, 628, 0.7, 3), 28)
    assert ahead.median == pytest.approx(usual[-28:], abs=9)


@seeds
def test_a_dip_like_earlier_ones_does_not_last(seed):
    days, rng = pd.date_range("2021", periods=660), np.random.default_rng(seed)
    is_dip = np.isin(np.arange(660) // 6, [11, 30, 52, 71, 99])
    ahead = forecast(days, 100 - 40 * is_dip + rng.normal(0, 2, 660), 60)
    assert ahead.median[-30:] == pytest.approx(100, abs=10)


@seeds
def test_a_cycle_of_nearly_a_day_is_no_daily_season(seed):
    hours, turns = pd.date_range("2021", periods=900, freq="h"), 2 * np.pi * np.arange(900) / 23
    usual = 10 * np.sin(turns) + 3 * np.sin(2 * turns)
    ahead = forecast(hours, usual + np.random.default_rng(seed).normal(0, 0.3, 900), 96)
    assert "Began with a daily season" not in ahead.summary()
    assert ahead.mean == pytest.approx(usual[-96:], abs=0.3)


@seeds
def test_a_faint_cycle_passes_the_screen(seed):
    days, rng = pd.date_range("2021", periods=900), np.random.default_rng(seed)
    moon = 3 * np.sin(2 * np.pi * np.arange(900) / 29.5)
    ahead = forecast(days, 50 + moon + swings(rng, 900, 0.6, 3), 60)
    assert np.corrcoef(ahead.mean[10:], moon[-50:])[0, 1] > 0.8


def test_a_quiet_winter_seldom_widens_the_summer():
    days = pd.date_range("2012", periods=230)
    level = np.exp(np.interp(np.arange(230), [0, 70, 120], np.log([20, 60, 5000])))

    def width(seed):
        y = level * np.random.default_rng(seed).lognormal(0, np.interp(level, [100, 5000], [0.8, 0.2]))
        lower, upper = forecast(days, y, 14).interval(0.8)
        return np.mean(upper - lower)

    assert np.median([width(seed) for seed in range(5)]) == pytest.approx(2.56 * 0.2 * 5000, rel=0.35)


@seeds
def test_rain_flattens_the_rush_hours(seed):
    hours, rng = pd.date_range("2024-06-01", periods=1200, freq="h"), np.random.default_rng(seed)
    wet = np.repeat(rng.random(200) < 0.12, 6)
    near = np.convolve(wet, np.ones(5) / 5, "same")
    usual = 1000 + 800 * np.sin(np.pi * hours.hour.to_numpy() / 12)
    y = np.where(wet, 100, usual * (1 - 1.8 * near).clip(0.1)) + rng.normal(0, 15, 1200)
    table = pd.DataFrame({"hour": hours, "rain": wet * (0.1 + rng.exponential(2, 1200).round(1))})
    ahead = og.forecast(table[:900], y[:900], future=table[900:], backtest=False, transform="none")
    assert ahead.mean[wet[900:]] == pytest.approx(100, abs=50)


@pytest.mark.parametrize("back", [2, 5, 9, 14])
def test_a_mistyped_hour_does_no_harm(back):
    hours, usual = pd.date_range("2020", periods=2024, freq="h"), 50 + 5 * np.sin(np.arange(2024) * np.pi / 12)
    y = usual + np.random.default_rng(1).normal(0, 1, 2024)
    y[2000 - back] = 999
    assert forecast(hours, y, 24).median == pytest.approx(usual[-24:], abs=1)


@pytest.mark.parametrize("row", [100, 101, 102])
def test_a_mistyped_day_long_ago_does_no_harm(row):
    days, usual = pd.date_range("2020", periods=730), 50 + 5 * np.sin(np.arange(730) / 20)
    y = usual + np.random.default_rng(1).normal(0, 1, 730)
    y[row] = 9999
    assert og.fit(days, y).predict(days).median == pytest.approx(usual, abs=4)  # as near as the other rows


def test_the_units_of_a_numeric_time_do_not_matter_beside_a_known_column():
    rng = np.random.default_rng(0)
    price = rng.normal(size=96)
    y = 10 + swings(rng, 96, 0.8, 1) + price * (2 + swings(rng, 96, 0.3, 1))

    def ahead(step):
        table = pd.DataFrame({"t": step * np.arange(96), "price": price})
        return og.fit(table[:90], y[:90], roles={"t": "time"}).predict(table[90:]).mean

    assert ahead(1 / 12) == pytest.approx(ahead(1.0), abs=0.02)


def daily(rng, count):
    days = pd.date_range(end="2024-06-30", periods=count)
    return days, 100 + 8 * (days.day_of_week > 4) + rng.normal(0, 3, count)


@seeds
def test_a_dip_long_ago_is_no_precedent_for_a_rise(seed):
    (days, y), row = daily(np.random.default_rng(seed), 1000), np.arange(1000)
    y = y + 40 * (row >= 962) - 35 * (row // 4 == 105)
    assert np.mean(forecast(days, y, 28).mean - y[-28:]) == pytest.approx(0, abs=4)


@seeds
def test_a_spike_comes_back_every_four_weeks(seed):
    (days, y), is_due = daily(np.random.default_rng(seed), 900), np.arange(900) % 28 == 3
    ahead = forecast(days, y + 25 * is_due, 56)
    assert ahead.mean == pytest.approx((100 + 8 * (days.day_of_week > 4) + 25 * is_due)[-56:], abs=5)
    assert "season_28d" in ahead.posterior.components()


@seeds
def test_a_spike_comes_back_every_hour(seed):
    times = pd.date_range("2024-01-08", periods=2880, freq="15min")
    usual = 100 + 20 * np.sin(np.arange(2880) * np.pi / 48) + 12 * (times.minute == 0)
    ahead = forecast(times, usual + np.random.default_rng(seed).normal(0, 3, 2880), 96)
    assert ahead.mean == pytest.approx(usual[-96:], abs=2)


@pytest.mark.parametrize("seed", [3, 6])
def test_a_label_seen_three_times_long_ago_has_its_effect(seed):
    rng = np.random.default_rng(seed)
    (days, y), advert = daily(rng, 1200), rng.choice(["none", "mail"], 1200)
    advert[[*rng.choice(900, 3), 1190]] = "tv"
    table, y = pd.DataFrame({"day": days, "advert": advert}), y + 15 * (advert == "tv")
    ahead = og.forecast(table[:-28], y[:-28], future=table[-28:], backtest=False)
    assert ahead.mean[18] - 8 * (days[1190].day_of_week > 4) == pytest.approx(115, abs=5)


@seeds
def test_a_heat_wave_seen_five_times_has_its_effect(seed):
    rng = np.random.default_rng(seed)
    (days, y), heat = daily(rng, 1200), rng.normal(18, 5, 1200).clip(0, 29)
    heat[[100, 101, 460, 461, 830, 1190]] = 38
    table, y = pd.DataFrame({"day": days, "heat": heat}), y + 40 * (heat == 38)
    ahead = og.forecast(table[:-28], y[:-28], future=table[-28:], backtest=False)
    assert ahead.mean[18] == pytest.approx(y[1190], abs=12)


def test_rare_counts_keep_their_rate():
    y = np.random.default_rng(0).poisson(0.02, 1200)
    ahead = og.forecast(pd.date_range("2021", periods=1200), y, 28, backtest=False)
    assert ahead.mean.mean() == pytest.approx(y.mean(), rel=0.25)
