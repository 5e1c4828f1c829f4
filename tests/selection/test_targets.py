"""What `og.fit` makes of amounts, counts and censored readings, with nothing given."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og

SEEDS = range(2)


def ahead(y, horizon):
    return og.forecast(pd.date_range("2020-01", periods=len(y), freq="MS"), y, horizon, backtest=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_amounts_with_zeros_give_zero_its_chance(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, (1200, 2))
    wetness = np.sin(x[:, 0]) + 0.5 * np.cos(x[:, 1])
    y = 5 * np.maximum(wetness + rng.normal(0, 0.7, 1200), 0) ** 2
    found = og.fit(x[:200], y[:200]).predict(x[200:])
    lower, upper = found.interval()
    assert lower.min() == 0 and np.mean((lower <= y[200:]) & (y[200:] <= upper)) > 0.93
    assert np.abs(found.cdf(0) - stats.norm.cdf(-wetness[200:] / 0.7)).mean() < 0.08


@pytest.mark.parametrize("seed", SEEDS)
def test_falling_sales_level_off_at_zero(seed):
    found = ahead(np.linspace(1000, 80, 48) + np.random.default_rng(seed).normal(0, 25, 48), "18mo")
    assert found.interval()[0].min() == 0 and found.sample(100, rng=0).min() == 0 and found.mean[-1] < 30


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("top", [40, 9400])
def test_a_straight_rise_after_zeros_stays_straight(seed, top):
    rng, line = np.random.default_rng(seed), top * np.arange(1, 55) / 54
    rise = rng.poisson(line) if top < 100 else np.round(line + rng.normal(0, 60, 54))
    assert ahead(np.r_[np.zeros(14), rise], "2y").mean[-1] == pytest.approx(top * 78 / 54, rel=0.2)


@pytest.mark.parametrize("seed", SEEDS)
def test_lumpy_sales_keep_a_mean_near_their_own(seed):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(0, 1.1, 60) * (rng.random(60) < 0.3)
    found = ahead(y := np.round(y * 51_000 / y.max()), "2y")
    assert found.mean.mean() == pytest.approx(y.mean(), rel=0.4) and (found.mean < found.interval()[1]).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_linear_target_floored_just_above_zero_gets_no_log(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(700, 3))
    y = np.maximum(1000 + x @ [1500, 800, -500] + rng.normal(0, 500, 700), 0.01)
    assert np.sqrt(np.mean((og.fit(x[:200], y[:200]).predict(x[200:]).mean - y[200:]) ** 2)) < 470


def test_hourly_rentals_add_up():
    rng, hours = np.random.default_rng(0), np.arange(24 * 14)
    usual = 900 * (1.1 + np.sin(2 * np.pi * hours / 24))
    is_wet = np.repeat(rng.random(56) < 0.12, 6)
    y = rng.poisson(usual * np.where(is_wet, 0.002, rng.lognormal(0, 0.15, len(hours))))
    times = pd.date_range("2024-06-01", periods=len(hours), freq="h")
    found = og.forecast(times, y, "14d", backtest=False)
    assert found.mean.sum() == pytest.approx(y.sum(), rel=0.2)


def test_many_counts_are_still_counts():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 3001)
    found = og.fit(x, rng.poisson(np.exp(np.sin(x))), kernel="matern").predict([1.57, 4.71])
    expected = stats.poisson(np.exp([1, -1]))
    assert found.cdf(0) == pytest.approx(expected.cdf(0), abs=0.03)
    assert found.quantile(0.9).tolist() == expected.ppf(0.9).tolist()


def test_whole_numbers_that_may_be_negative_are_no_counts(tmp_path):
    x = np.arange(60.0)
    y = np.random.default_rng(0).poisson(np.exp(1.5 * np.sin(x / 5)))
    og.fit(x, y, kernel="matern", bounds=np.array([-3, np.inf])).save(tmp_path / "model")
    assert -3 <= og.load(tmp_path / "model").predict(x).interval()[0].min() < 0


def test_one_zero_among_many_skewed_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 4000)
    y = np.exp(np.sin(x) + rng.normal(0, 0.6, 4000))
    y[17] = 0
    found = og.fit(x, y, kernel="matern").predict([1.57])
    assert found.quantile([0.1, 0.5, 0.9])[0] == pytest.approx(
        np.exp(1 + 0.6 * np.array([-1.28, 0, 1.28])), rel=0.1
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_censoring_beats_half_the_limit(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, (1150, 2))
    y = np.exp(np.sin(x[:, 0]) + 0.5 * np.cos(x[:, 1]) + rng.normal(0, 0.3, 1150))
    seen, is_below = y[:150], y[:150] < 1.2
    censored = og.fit(x[:150], np.maximum(seen, 1.2), censored=-1 * is_below).predict(x[150:])
    halved = og.fit(x[:150], np.where(is_below, 0.6, seen)).predict(x[150:])
    assert censored.crps(y[150:]).mean() < 0.95 * halved.crps(y[150:]).mean()


@pytest.mark.parametrize("digits", [0, 3])
def test_a_mistyped_value_among_amounts_with_zeros_does_no_harm(digits):
    rng = np.random.default_rng(digits)
    x = rng.uniform(0, 10, 100)
    y = np.round(10 * np.maximum(np.sin(x) + 0.4 + rng.normal(0, 0.15, 100), 0), digits)
    found = og.fit(x, np.r_[999, y[1:]], kernel="matern").predict(x)
    assert np.sqrt(np.mean((found.mean - y) ** 2)) < 1.6 and found.cdf(0).mean() == pytest.approx(
        np.mean(y == 0), abs=0.05
    )


def test_each_of_several_outputs_has_its_own_floor(tmp_path):
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 70)
    wave = np.sin(x) + 0.3 * rng.standard_normal((2, 70))
    y = pd.DataFrame({"rain": np.maximum(wave[0], 0) ** 2, "pressure": -wave[1]})
    y.loc[20:40, "rain"] = np.nan
    og.fit(x, y).save(tmp_path / "model")
    found = og.load(tmp_path / "model").update([11], {"rain": [0.0]}).predict(x)
    assert found["rain"].interval()[0].min() == 0 and found["pressure"].mean.min() < -0.5
    with pytest.raises(og.OgiveError, match=r"pressure is -0.* in row .*not negative"):
        og.fit(x, y, bounds=(0, None))


@pytest.mark.parametrize("seed", [8, 12, 15])
def test_one_poor_fold_does_not_cost_a_log_normal_target_its_scale(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[np.linspace(0, 10, 80), rng.uniform(0, 10, 400)]
    y = np.exp(2 * np.sin(x) + rng.normal(0, 0.3, 480))
    truth = stats.lognorm(0.3, scale=np.exp(2 * np.sin(x[80:]))).logpdf(y[80:]).mean()
    assert og.fit(x[:80], y[:80]).predict(x[80:]).logpdf(y[80:]).mean() > truth - 0.25


def test_a_burst_among_zeros_keeps_a_rate_near_the_data_far_away():
    rng = np.random.default_rng(0)
    x, hours = rng.uniform(0, 10, 100), rng.uniform(0.5, 2, 100)
    y = rng.poisson(hours * 30 * np.exp(-2 * (x - 3) ** 2))
    found = og.fit(x, y, exposure=hours).predict([3, 13, 20], exposure=1)
    assert found.mean[0] == pytest.approx(30, rel=0.2)
    assert (found.mean < found.interval()[1]).all() and found.mean.max() < 300
    steady = og.fit(x, rng.poisson(hours * 5 * np.exp(np.sin(x))), exposure=hours)
    assert steady.components().are_factors


def test_a_guessed_log_gives_way_to_a_zero_and_to_a_negative_value(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, (80, 3))
    y = np.exp(1.5 * np.sin(x[:, 0]) + rng.normal(0, 0.2, 80))
    og.fit(x, y).save(tmp_path / "model.ogive")
    post, trough, peak = og.load(tmp_path / "model.ogive"), [[4.7, 3, 3]], [[1.6, 3, 3]]
    assert post.gp.transform == "log"
    for value in 0.0, -0.1:
        for later in post.update(trough, [value]), post.gp.fit(np.vstack([x, trough]), np.append(y, value)):
            assert len(later.data) == 81 and np.isfinite(later.predict(trough).logpdf(value)).all()
            assert later.predict(peak).mean == pytest.approx(np.exp(1.5), rel=0.15)
    with pytest.raises(og.OgiveError, match="a log needs positive values"):
        og.fit(x, y, transform="log").update(trough, [0.0])


def test_guessed_counts_give_way_to_a_fraction():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 120)
    post = og.fit(x, rng.poisson(np.exp(1.5 * np.sin(x))))
    assert isinstance(post.gp.likelihood, og.NegativeBinomial)
    found = post.update([3.0], [1.5]).predict([1.6, 4.7])
    assert found.mean == pytest.approx(np.exp([1.5, -1.5]), abs=0.7) and found.interval()[0].min() >= 0


def test_a_value_just_under_a_guessed_floor_has_the_density_of_the_free_process():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 40)
    y = 0.4 + 3 * x + rng.uniform(-0.35, 0.35, 40)
    guessed, free, given = (
        og.fit(x, y, transform="none", bounds=bounds).predict([0.0]) for bounds in (None, (None, None), (0, None))
    )
    assert guessed.quantile(0.001) == 0 and guessed.logpdf(-0.01) == pytest.approx(free.logpdf(-0.01))
    assert given.logpdf(-0.01) == -np.inf
