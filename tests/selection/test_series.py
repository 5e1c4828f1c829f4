"""With no kernel given, a fit of one column finds what generated the data, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og


def periods(post):
    return sorted(one.value for one in post.gp.kernel.parameters() if one.name == "period")


def kinds(post):
    return {leaf.name for leaf in post.gp.kernel.leaves()}


def sample(function, count, span, noise, seed, even=False):
    rng = np.random.default_rng(seed)
    x = np.linspace(0, span, count) if even else rng.uniform(0, span, count)
    return x, function(x) + rng.normal(0, noise, count)


def error(post, function, x):
    return np.sqrt(np.mean((post.predict(x).mean - function(x)) ** 2)) / np.std(function(x))


def seasonal(x):
    return 0.5 * x + np.sin(2 * np.pi * x) + 0.4 * np.cos(4 * np.pi * x)


def months(count):
    return pd.date_range("2000-01-01", periods=count, freq="MS")


@pytest.mark.parametrize("even", [False, True])
@pytest.mark.parametrize(
    ("function", "count", "span", "ahead", "limit"),
    [
        (lambda x: np.sin(2 * np.pi * x), 120, 20, (0, 20), 0.1),
        (lambda x: 2 * x + 1, 60, 1, (1, 2), 0.25),
        (seasonal, 120, 10, (10, 13), 0.15),
        (lambda x: np.sin(6 * x) + x**2, 60, 1, (0.05, 0.95), 0.2),
    ],
    ids=["many cycles", "line", "trend and season", "smooth"],
)
def test_recovers_the_function(function, count, span, ahead, limit, even):
    post = og.fit(*sample(function, count, span, 0.2, 1, even))
    assert error(post, function, np.linspace(*ahead, 200)) < limit


def test_a_jump_is_sharp_and_uncertain_only_in_its_gap():
    x, y = sample(lambda x: 2.0 * (x > 0.47) + np.sin(6 * x), 100, 1, 0.1, 0)
    post = og.fit(x, y)
    left, right = x[x < 0.47].max(), x[x > 0.47].min()
    found = post.predict([left, (left + right) / 2, right], noise=False)
    assert found.mean[2] - found.mean[0] == pytest.approx(2, abs=0.25)
    assert found.sd[1] > 0.5 > 5 * max(found.sd[0], found.sd[2])


@pytest.mark.parametrize("seed", range(2))
def test_a_mistyped_value_is_no_pair_of_jumps(seed):
    x, y = sample(lambda x: np.sin(6 * x), 80, 1, 0.1, seed)
    y[np.argsort(x)[40]] = 999
    assert "changepoint" not in kinds(og.fit(x, y, likelihood="noise"))
    assert error(og.fit(x, y), lambda x: np.sin(6 * x), np.linspace(0.05, 0.95, 200)) < 0.2


@pytest.mark.parametrize("seed", range(2))
def test_invents_no_cycle_or_jump_in_noise_or_a_random_walk(seed):
    noise = np.random.default_rng(seed).normal(size=120)
    for y in (noise, noise.cumsum()):
        assert not kinds(og.fit(np.arange(120), y)) & {"seasonal", "cosine", "changepoint"}
    assert np.std(og.fit(np.arange(120), noise).predict(np.arange(120)).mean) < 0.2


def test_takes_logs_only_where_the_swings_grow_with_the_level():
    t, noise = np.arange(120), np.random.default_rng(0).normal(size=120)
    wave = np.sin(2 * np.pi * t / 12)
    growing = np.exp(0.015 * t + 0.2 * wave + 0.03 * noise)
    assert og.fit(months(120), growing).gp.transform == "log"
    assert og.fit(months(120), growing, transform="none").gp.transform is None
    assert og.fit(months(120), 10 + 0.5 * t + 4 * wave + noise).gp.transform is None


def test_keeps_the_calendar_seasons_that_are_there():
    days, rng = pd.date_range("2020-01-01", periods=1100), np.random.default_rng(0)
    weekly, yearly = 2.0 * (days.day_of_week > 4), 3 * np.sin(2 * np.pi * days.day_of_year / 365.25)
    assert periods(og.fit(days, weekly + yearly + rng.normal(size=1100))) == [7, 365.2425]
    assert periods(og.fit(days, weekly + rng.normal(size=1100))) == [7]


def test_finds_two_unrelated_periods_in_scattered_rows():
    x, y = sample(lambda x: np.sin(2 * np.pi * x / 7.3) + 0.5 * np.sin(2 * np.pi * x / 1.1), 150, 100, 0.3, 0)
    assert_allclose(periods(og.fit(x, y)), [1.1, 7.3], rtol=0.01)


def test_finds_the_period_of_a_cycle_that_loses_its_phase():
    x = np.arange(400) / 10
    cov = og.GP(og.Oscillator(sd=1, period=1.3, quality=5))(x).cov
    root, rng = np.linalg.cholesky(cov), np.random.default_rng(0)  # a pivoted one would differ by processor
    found = [periods(og.fit(x, root @ rng.normal(size=400) + rng.normal(0, 0.1, 400), 0.1)) for _ in range(3)]
    assert [len(one) for one in found] == [1, 1, 1] and np.median(found) == pytest.approx(1.3, rel=0.15)


def test_other_units_and_order_give_the_same_fit():
    x, y = sample(seasonal, 100, 8, 0.2, 2)
    ahead, plain = np.linspace(8, 10, 9), og.fit(x, y)
    other = og.fit(1e6 + 1e3 * x[::-1], 1e-9 * y[::-1]).predict(1e6 + 1e3 * ahead)
    assert_allclose(1e9 * other.mean, plain.predict(ahead).mean, atol=1e-3)
    assert_allclose(1e9 * other.sd, plain.predict(ahead).sd, rtol=1e-2)


def test_searches_under_a_likelihood_with_parameters_of_its_own():
    t = np.arange(50.0)
    post = og.fit(t, np.random.default_rng(0).poisson(3 * (1 + t)), exposure=1 + t)
    assert_allclose(post.predict([10, 40], exposure=1).mean, 3, rtol=0.15)


def test_finds_the_season_of_counts():
    rate = np.exp(2 + np.sin(2 * np.pi * np.arange(96) / 12))
    post = og.fit(months(84), np.random.default_rng(0).poisson(rate[:84]), likelihood="poisson")
    assert_allclose(post.predict(months(96)[84:]).mean, rate[84:], rtol=0.35)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 9, 13])
def test_few_rows_and_exact_patterns_give_finite_forecasts(count):
    for y in (np.ones(count), np.arange(count) + 1.0, np.sqrt(np.arange(count))):
        found = og.fit(months(count), y, classify=False).predict(months(count + 3))
        assert np.isfinite(found.sd).all()
        assert_allclose(found.mean[1:count], y[1:], atol=0.6)
        assert abs(found.mean[0] - y[0]) < 1  # where a root rises so steeply, the row may pass for an outlier
