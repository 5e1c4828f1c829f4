"""What `og.fit` chooses for several columns, on data whose make-up is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.selection import choice


def smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2


def sample(count, width, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, 1, (count, width)), rng.normal(size=count), rng.uniform(0, 1, (400, width))


def error(post, new, truth):
    return np.sqrt(np.mean((post.predict(new).mean - truth) ** 2)) / truth.std()


def test_plain_data_loses_nothing_and_the_choice_repeats():
    x, noise, new = sample(100, 3)
    y = smooth(x) + 0.1 * noise
    post = og.fit(x, y)
    assert post.gp.transform is None and isinstance(post.gp.likelihood, og.Noise)
    assert error(post, new, smooth(new)) < 1.05 * error(og.GP().fit(x, y), new, smooth(new))
    assert og.fit(x, y).gp == post.gp
    assert_allclose(
        og.fit(1e6 * x + 3, 1e-6 * y).predict(1e6 * new + 3).mean, 1e-6 * post.predict(new).mean, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_gets_no_structure(seed):
    x, noise, new = sample(100, 5, seed)
    prediction = og.fit(x, noise).predict(new)
    assert_allclose(prediction.mean, noise.mean())
    assert_allclose(prediction.sd, noise.std(), rtol=0.1)


def test_two_columns_of_fifty():
    x, noise, new = sample(30, 50)
    post = og.fit(x, smooth(x[:, [7, 21]]) + 0.05 * noise)
    assert sorted(post.gp.kernel.columns) == [7, 21]
    assert error(post, new, smooth(new[:, [7, 21]])) < 0.17


def test_screening_many_columns_finds_a_bend_and_an_interaction():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 110))
    y = 1.5 * x[:, 7] + x[:, 7] * x[:, 90] + np.cos(2 * x[:, 21]) + rng.normal(0, 0.1, 120)
    assert sorted(og.fit(x, y).gp.kernel.columns) == [7, 21, 90]


def test_a_mistyped_target_is_discounted():
    x, noise, new = sample(100, 3)
    y = smooth(x) + 0.1 * noise
    y[17] = 999
    post = og.fit(x, y)
    assert isinstance(post.gp.likelihood, og.StudentT) and error(post, new, smooth(new)) < 0.11


def test_heavy_tails_do_not_win_by_giving_up_on_many_rows():
    rng = np.random.default_rng(5)
    x = rng.random((1200, 2))
    y = smooth(x) + rng.normal(0, 0.05, 1200) * np.where(rng.random(1200) < 0.5, 20, 1)
    lower, upper = og.fit(x[:100], y[:100]).predict(x[100:]).interval()
    assert np.mean((lower < y[100:]) & (y[100:] < upper)) > 0.93


@pytest.mark.parametrize(("scale", "link"), [("log", np.exp), ("logit", lambda f: 1 / (1 + np.exp(-f)))])
def test_a_skewed_or_bounded_target_gets_its_scale(scale, link):
    x, noise, new = sample(120, 2)
    y = link(3 * smooth(x) - 1.5 + 0.4 * noise)
    post = og.fit(x, y)
    assert post.gp.transform == scale and np.isfinite(post.predict(100 * new).sd).all()
    for pinned in ({"transform": "none"}, {"noise": og.Noise(0.1)}, {"mean": 0.5}, {"kernel": "rbf(sd=1)"}):
        assert og.fit(x[:35], y[:35], **pinned).gp.transform is None


def test_growing_noise_is_covered_where_it_is_largest():
    x, noise, new = sample(200, 3)
    post = og.fit(x, smooth(x) + (0.05 + 0.6 * x[:, 2] ** 2) * noise)
    assert isinstance(post.gp.likelihood, og.VaryingNoise)
    for level in (0.3, 0.9):
        new[:, 2] = level
        assert np.median(post.predict(new).sd) == pytest.approx(0.05 + 0.6 * level**2, rel=0.35)


def test_a_slanted_field_gets_rotated_axes():
    x, noise, _ = sample(200, 2)
    y = og.GP(og.Matern(2.5, 1, [0.8, 0.1], angle=40))(x).sample(rng=1) + 0.05 * noise
    kernel = og.fit(x, y).gp.kernel
    assert (kernel.angle + 90 * (kernel.length[0] < kernel.length[1])) % 180 == pytest.approx(40, abs=5)


def test_what_is_given_stays():
    x, noise, _ = sample(60, 2)
    gp = og.fit(x, smooth(x) + 0.1 * noise, kernel="rbf(length=0.4)", noise=og.Noise(0.2), mean=1.0).gp
    assert (type(gp.kernel), gp.kernel.length, gp.noise.sd, gp.mean) == (og.RBF, 0.4, 0.2, 1.0)


@pytest.mark.parametrize(("width", "copies"), [(4, 9), (2, 100), (1, 100)])
def test_rows_entered_twice_do_not_hide_the_noise(width, copies):
    x, noise, _ = sample(100, width)
    rows = np.r_[:100, :copies]
    post = og.fit(x[rows], (np.sin(4 * x[:, 0]) + 0.2 * noise)[rows])
    assert len(post.data) == 100 + copies and post.gp.noise.sd == pytest.approx(0.2, rel=0.25)


def test_a_target_that_is_mostly_zero_keeps_honest_intervals():
    y = np.zeros(40)
    y[[3, 20, 31]] = 1.5, 5, 2
    assert og.fit(np.arange(40), y).predict([10.5, 50]).sd.min() > 0.3


@pytest.mark.parametrize("width", [1, 2])
def test_small_counts_get_no_negative_bound(width):
    x, noise, new = sample(120, width)
    post = og.fit(x, np.random.default_rng(1).poisson(np.exp(2 - 4 * x[:, 0])))
    assert isinstance(post.gp.likelihood, og.NegativeBinomial) and post.predict(new).interval()[0].min() == 0
    rounded = np.round(8 * x[:, 0] + 0.3 * noise).clip(0)
    assert og.fit(x, rounded).gp.likelihood.name in ("noise", "censored")


def test_a_table_with_dates_gets_its_season():
    x, noise, _ = sample(144, 1)
    table = pd.DataFrame({"month": pd.date_range("2010-01-01", periods=144, freq="MS"), "price": x[:, 0]})
    truth = np.sin(np.pi * np.arange(144) / 6) + np.arange(144) / 100 - 2 * x[:, 0]
    post = og.fit(table[:120], (truth + 0.1 * noise)[:120])
    assert error(post, table[120:], truth[120:]) < 0.15


def holed_grid(side):
    x = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 2), -1).reshape(-1, 2)
    hole = np.hypot(x[:, 0] - 0.3, x[:, 1] - 0.28) < 0.25
    return x, hole


def test_a_large_map_keeps_its_broad_scale(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "SEARCH_ROWS", 200)
    x, hole = holed_grid(34)
    field = og.GP(og.Matern(2.5, 3, 0.5) + og.Matern(1.5, 0.5, 0.04))(x).sample(rng=0)
    post = og.fit(x[~hole], field[~hole])
    assert len(post.data) == np.sum(~hole) and "Chose the broad scale" in post.notes["search"][-1]
    assert np.sqrt(np.mean((post.predict(x[hole]).mean - field[hole]) ** 2)) < 1.0
    post.save(tmp_path / "map")
    assert np.array_equal(og.load(tmp_path / "map").predict(x[hole]).sd, post.predict(x[hole]).sd)


def test_a_map_of_middling_size_is_learned_from_neighbours_and_predicted_exactly(monkeypatch):
    monkeypatch.setattr(choice, "SEARCH_ROWS", 200)
    rng = np.random.default_rng(0)
    x = rng.random((600, 2))
    y = og.GP("matern(1.5, 1, 0.2)")(x).sample(1, rng=1)[0] + rng.normal(0, 0.1, len(x))
    post, exact = og.fit(x, y), og.fit(x, y, solver="dense")
    assert (post.solver, post.gp.solver, post.approximation) == ("dense", "auto", None)
    assert post.log_evidence == pytest.approx(exact.log_evidence, abs=1.0)


def test_the_component_that_groups_share_holds_none_of_their_own_effects():
    rng = np.random.default_rng(5)
    patient, week = np.repeat(np.arange(30), 6), np.tile([0, 2, 4, 8, 12, 16], 30)
    x = pd.DataFrame({"patient": patient, "arm": np.where(patient % 2, "drug", "placebo"), "week": week})
    own = rng.normal(0, 8, 30)[patient] + rng.normal(0, 0.25, 30)[patient] * week
    fall = np.where(x.arm == "drug", 12, 3) * (1 - np.exp(-week / 5))
    post = og.fit(x, 150 + own - fall + rng.normal(0, 2.5, 180))

    assert np.ptp(post.component("trend", x[(x.arm == "drug") & (x.week == 16)]).mean) < 1e-6
    ends = pd.DataFrame({"patient": 0, "arm": ["drug", "placebo", "drug", "placebo"], "week": [16, 0, 0, 16]})
    lower, upper = 2 * np.array(post.difference(ends[:2], ends[2:], of="trend").interval())
    assert lower < -9 * (1 - np.exp(-16 / 5)) < upper < 0
