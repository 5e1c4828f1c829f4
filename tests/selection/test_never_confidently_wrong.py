"""Kinds of data on which a default fit can be badly wrong with narrow intervals, each over several seeds."""

import numpy as np
import pandas as pd
import pytest

import ogive as og

seeds = pytest.mark.parametrize("seed", range(3))


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def coverage(prediction, y):
    lower, upper = prediction.interval(0.95)
    return np.mean((lower <= y) & (y <= upper))


def periods(post):
    return [one.value for one in post.gp.kernel.parameters() if one.name == "period"]


def stations(rng):
    sites = pd.DataFrame(rng.uniform(0, 100, (150, 2)), columns=["x", "y"])
    return sites, 100 + 10 * np.sin(sites.x / 20).to_numpy() + rng.normal(0, 8, 150)


@seeds
def test_a_release_that_two_stations_see_keeps_its_chance(seed):
    sites, dose = stations(np.random.default_rng(seed))
    sites.iloc[:2], dose[:2] = [[50, 50], [53, 51]], [1500, 1100]
    post = og.fit(sites, dose)
    assert post.predict({"x": [51.5], "y": [50.5]}).prob_above(200)[0] > 0.5


@seeds
def test_a_lone_mistyped_station_does_no_harm(seed):
    sites, dose = stations(np.random.default_rng(seed))
    dose[0] = 999
    found = og.fit(sites, dose).predict(sites + 0.5)
    assert rmse(found.mean, 100 + 10 * np.sin(sites.x / 20)) < 4 and found.interval()[1].max() < 160


@seeds
def test_a_spike_on_the_first_of_each_month_is_no_outlier(seed):
    days = pd.date_range("2021-01-01", periods=300)
    y = 100 + 85.0 * (days.day == 1) + np.random.default_rng(seed).normal(0, 4, len(days))
    assert not isinstance(og.fit(days, y).gp.likelihood, og.StudentT)


def nights(rng, count):
    return np.sort(rng.choice(900, count, replace=False) + rng.uniform(0, 0.3, count))


@seeds
@pytest.mark.parametrize(("period", "count"), [(4.23, 60), (0.57, 150)])
def test_a_cycle_is_found_from_rows_that_are_sparser_than_it(period, count, seed):
    rng = np.random.default_rng(seed)
    t = nights(rng, count)
    post = og.fit(t, 55 * np.sin(2 * np.pi * t / period) + rng.normal(0, 8, count))
    assert periods(post) == [pytest.approx(period, rel=1e-3)]


@seeds
@pytest.mark.parametrize("name", ["time", "a"])
def test_a_cycle_is_found_beside_another_column(name, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({name: rng.uniform(0, 300, 300), "instrument": rng.choice(["old", "new"], 300)})
    truth = 15 * np.sin(2 * np.pi * x[name] / 4.23) + 20 * (x.instrument == "new")
    post = og.fit(x[:120], (truth + rng.normal(0, 5, 300))[:120])
    assert periods(post) == [pytest.approx(4.23, rel=1e-3)]
    assert rmse(post.predict(x[120:]).mean, truth[120:]) < 1.7


@seeds
def test_rounded_replicates_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    dose = np.repeat(np.arange(10.0), 300)
    post = og.fit(dose, (np.sqrt(dose) + rng.normal(0, 0.5, len(dose))).round(2))
    assert post.predict([4.0]).sd[0] == pytest.approx(0.5, rel=0.05)


@seeds
def test_one_zero_outside_the_sample_rules_out_the_log(seed, monkeypatch):
    monkeypatch.setattr("ogive.selection.choice.SEARCH_ROWS", 100)
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(400, 3))
    y = np.exp(2 * x[:, 0] + rng.normal(0, 0.5, 400))
    y[seed] = 0
    found = og.fit(x, y).predict(x)
    assert rmse(found.mean, np.exp(2 * x[:, 0] + 0.125)) < 0.7 and found.interval()[0].min() >= 0


def borehole(unit):
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    rw, r, tu, hu, tl, hl, length, kw = (low + unit * (high - low)).T
    spread = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (spread * (1 + 2 * length * tu / (spread * rw**2 * kw) + tu / tl))


@seeds
def test_a_simulation_without_noise_still_gets_its_scale(seed):
    x, new = np.split(np.random.default_rng(seed).uniform(size=(580, 8)), [80])
    post = og.fit(x, borehole(x), noise=0)
    found = post.predict(new)
    assert post.gp.transform is not None
    assert rmse(found.mean, borehole(new)) < 0.3 and coverage(found, borehole(new)) > 0.85


def subjects(rng, count=18):
    ids = np.repeat(300 + rng.permutation(80)[:count], 10)
    days = np.tile(np.arange(10.0), count)
    own = np.repeat(rng.normal(0, 25, count), 10) + np.repeat(rng.normal(0, 6, count), 10) * days
    return pd.DataFrame({"days": days, "who": ids}), 250 + 10 * days + own + rng.normal(0, 15, len(days))


@seeds
def test_numbered_subjects_are_a_group_and_a_new_one_gets_a_wide_interval(seed):
    x, y = subjects(np.random.default_rng(seed), 60)
    post = og.fit(x[:180], y[:180])
    assert dict(post.roles) == {"days": "time", "who": "group"}
    known, new = post.predict(x[:180]), post.predict(x[180:])
    assert coverage(new, y[180:]) > 0.85 and new.sd.mean() > 1.8 * known.sd.mean()


@seeds
@pytest.mark.parametrize(
    "kernel", [None, 'matern(columns="days") + matern(columns="days") * categorical(1, 0, columns="who")']
)
def test_the_trend_is_the_curve_that_the_subjects_share(kernel, seed):
    x, y = subjects(np.random.default_rng(seed))
    post = og.fit(x.astype({"who": str}), y, kernel=kernel, transform="none")
    trend = post.component("trend").mean.reshape(18, 10)
    assert np.ptp(trend, axis=0).max() < 1e-6
    assert trend[0, -1] - trend[0, 0] == pytest.approx(np.mean(y[9::10] - y[::10]), rel=0.25)


@seeds
def test_order_and_units_change_no_prediction(seed):
    rng = np.random.default_rng(seed)
    width = 2 + seed
    x, new = rng.uniform(size=(120, width)), rng.uniform(size=(50, width))
    y = np.exp(np.sin(4 * x[:, 0] + 3 * x[:, 1]) + rng.normal(0, 0.2, 120))
    rows, columns, units = rng.permutation(120), np.arange(width)[::-1], 1e3 ** np.arange(width)
    usual = og.fit(x, y).predict(new)
    other = og.fit((x * units)[rows][:, columns], y[rows]).predict((new * units)[:, columns])
    assert np.abs((other.mean - usual.mean) / usual.sd).max() < 0.05
    assert np.abs(other.sd / usual.sd - 1).max() < 0.05


def test_nothing_jumps_where_the_search_begins_to_sample(monkeypatch):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(size=(201, 3)), rng.uniform(size=(50, 3))
    y = np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.2, 201)
    whole = og.fit(x, y).predict(new)
    monkeypatch.setattr("ogive.selection.choice.SEARCH_ROWS", 200)
    assert np.abs((og.fit(x, y).predict(new).mean - whole.mean) / whole.sd).max() < 0.05


def test_roles_can_be_given_and_are_stored(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.uniform(size=60), "code": rng.integers(3, size=60), "note": map(str, range(60))})
    y = x.dose + (x.code == 1) + rng.normal(0, 0.05, 60)
    og.fit(x, y, roles={"code": "category", "note": "ignored"}).save(tmp_path / "model")
    post = og.load(tmp_path / "model")
    assert dict(post.roles) == {"dose": "number", "code": "category", "note": "ignored"}
    assert post.predict({"dose": [0.5, 0.5], "code": [1, 2]}).mean == pytest.approx([1.5, 0.5], abs=0.06)
    for roles, message in [({"doze": "time"}, "did you mean 'dose'"), ({"dose": "grup"}, "did you mean 'group'")]:
        with pytest.raises(og.OgiveError, match=message):
            og.fit(x, y, roles=roles)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_target_that_most_rows_repeat_exactly_is_covered(seed):
    """A subject's baseline is the same at every visit, and two subjects came only once."""
    rng = np.random.default_rng(seed)
    subject = rng.permutation([*np.arange(40).repeat(6), 40, 41])
    x = pd.DataFrame({"subject": subject, "arm": subject % 2, "week": rng.integers(0, 5, 242)})
    x["score"] = rng.normal(size=242)
    y = np.where(subject < 40, rng.lognormal(5, 0.5, 50)[subject], 20)
    lower, upper = og.fit(x[:160], y[:160], roles={"subject": "group"}).predict(x[160:]).interval(0.95)
    assert np.mean((lower <= y[160:]) & (y[160:] <= upper)) > 0.88


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 7])
def test_prices_under_hyperinflation_are_predicted_in_every_era(seed):
    rng = np.random.default_rng(seed)
    year = 1970 + np.arange(80) / 4
    price = np.exp(np.cumsum(rng.gamma(1.5, np.linspace(0.05, 0.35, 80))))
    seen = rng.permutation(80) < 48
    found = og.fit({"year": year[seen]}, price[seen]).predict({"year": year[~seen]})
    assert np.median(np.abs(np.log(found.mean / price[~seen]))) < 0.3
