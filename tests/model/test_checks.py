"""The checks speak up when something is wrong, and only then."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive as og


def sine(rows=80, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return x, np.sin(x) + rng.normal(0, 0.1, rows)


def test_sound_fits_pass():
    assert sum(og.GP().fit(*sine(seed=seed)).checks().passed for seed in range(6)) >= 5


def test_the_scores_are_those_of_refitting_without_each_row():
    (x, y), gp = sine(20), og.GP(og.RBF(1, 1.5), 0.1)
    others = [np.arange(20) != row for row in range(20)]
    errors = y - [gp.fit(x[rows], y[rows]).predict(x[~rows]).mean[0] for rows in others]
    baseline = y - [y[rows].mean() for rows in others]
    checks = gp.fit(x, y).checks()
    assert checks.scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert checks.skill == pytest.approx(1 - np.sqrt(errors @ errors / (baseline @ baseline)))


@pytest.mark.parametrize("likelihood", ["noise", "bernoulli", "poisson"])
def test_a_useless_model_says_so(likelihood):
    rng = np.random.default_rng(0)
    y = rng.poisson(3, 100)
    post = og.GP(None, likelihood).fit(rng.normal(size=100), y > 2 if likelihood == "bernoulli" else y)
    assert post.checks().useless
    assert "useless: it predicts no better than always guessing" in post.summary()


def test_a_flat_map_with_fine_coverage_is_useless_too():
    checks = og.GP(og.RBF(0.7, 1e-6), 0.1).fit(*sine()).checks()
    assert checks.coverage > 0.9 and checks.useless


@pytest.mark.parametrize("likelihood", ["noise", "student_t"])
def test_a_mistyped_value_is_named_by_its_given_row(likelihood):
    x, y = sine()
    y[3], y[17] = np.nan, 999
    post = og.fit(x, y, kernel="matern", likelihood=likelihood, transform="none")
    checks = post.checks()
    assert (checks.suspects[0].row, checks.suspects[0].value) == (17, 999)
    assert "row 17 (999, expected" in str(checks)
    assert checks.useless == (likelihood == "noise")
    assert json.loads(json.dumps(post.summary().to_dict()))["checks"]["suspects"][0]["row"] == 17


def test_intervals_of_the_wrong_width():
    assert "too narrow" in str(og.GP(og.RBF(1, 1.5), 0.03).fit(*sine()).checks())
    assert "wider than they need be" in str(og.GP(og.RBF(1, 1.5), 0.5).fit(*sine(200)).checks())


def test_a_copy_of_the_target_is_named_but_a_time_is_not():
    x, y = sine()
    y = y + 5 * x
    frame = pd.DataFrame({"time": x, "price": np.exp(y / 50), "band": (y // 5).astype(str), "other": np.cos(3 * x)})
    checks = og.GP(og.RBF(10, 3), 0.1).fit(frame, y).checks()
    assert checks.copies == ("price", "band")
    assert "'price' is nearly a copy of 'y'" in str(checks)
    labelled = og.GP(og.RBF(1, 3), "bernoulli").fit(frame[["price", "other"]], y > 20)
    assert labelled.checks().copies == ("price",)


def test_few_rows_and_a_constant_target():
    assert "Too few rows" in str(og.GP().fit([1.0], [2.0]).checks())
    assert "Too few rows" in og.GP().fit([1, 2, 3], [2, 1, 5]).summary()
    assert "nothing to learn" in str(og.GP().fit(np.arange(20), np.full(20, 0.1)).checks())


def test_skill_is_in_the_targets_units():
    x, y = sine()
    post = og.GP(transform="log").fit(x, np.exp(2 * y))
    checks, errors = post.checks(), post.loo().mean - post.data.y
    baseline = (post.data.y - post.data.y.mean()) * 80 / 79
    assert checks.skill == pytest.approx(1 - np.linalg.norm(errors) / np.linalg.norm(baseline))
    assert f"{checks.skill:.0%} less error" in str(checks)


def test_a_mean_that_is_far_off_on_a_scale_that_suits():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 3, 100)
    checks = og.GP("linear", transform="log").fit(x, np.maximum(500 * x + rng.normal(0, 50, 100), 0.01)).checks()
    assert checks.skill < -1 and "far off" in str(checks) and not checks.useless


def test_totals_that_heavy_tails_get_wrong():
    x, y = sine(300)
    y[::10] += 3
    assert "totals will be too low" in str(og.GP(None, "student_t").fit(x, y).checks())


@pytest.mark.parametrize("seed", range(3))
def test_intervals_that_are_too_narrow_for_a_new_group(seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"patient": np.repeat(np.arange(20), 15)})
    x["dose"], y = rng.uniform(size=300), rng.normal(size=20)[x.patient] + rng.normal(0, 0.1, 300)
    checks = og.GP(og.Categorical(0.3, 0, columns="patient"), 0.1).fit(x, y).checks()
    assert checks.coverage > 0.9 and checks.held_out.scores["coverage"] < 0.7
    assert "On whole groups of patient, the 95% intervals" in str(checks)
    assert og.GP(og.Categorical(1, 0, columns="patient"), 0.1).fit(x, y).checks().passed


@pytest.mark.parametrize("seed", range(3))
def test_forecasts_that_are_too_sure(seed):
    times, rng = pd.Series(np.arange(300.0), name="time"), np.random.default_rng(seed)
    y = np.cumsum(rng.normal(0, 0.1, 300)) * 3 + rng.normal(size=300)
    post = og.GP(og.Matern(0.5, 1, 30), 1).fit(times, y + times / 10)
    assert post.checks().coverage > 0.9 and "On later values of time" in str(post.checks())
    assert post.summary().to_dict()["checks"]["held_out"]["baseline"] == "the last value"


def test_a_run_of_discounted_rows_and_what_it_changed():
    x, y = np.arange(100.0), np.random.default_rng(0).normal(size=100)
    y[40:45] += 7
    kernel = og.RBF(1, 8)
    post = og.GP(kernel, og.StudentT(1)).fit(x, y)
    checks, most = post.checks(), post.checks().discounted[0]
    assert sorted(one.row for one in checks.discounted) == [40, 41, 42, 43, 44] and not checks.suspects
    assert most.believed == pytest.approx(og.GP(kernel, 1).fit(x, y)(x).mean[most.row])
    assert most.fitted == pytest.approx(post(x).mean[most.row], abs=0.01)
    assert "side by side" in checks.problems[0] and "believing them would move the fit" in post.summary()


def test_the_summary_prints_the_roles():
    x = pd.DataFrame({"site": np.arange(24) % 3, "year": np.arange(24), "note": 0.0})
    summary = og.fit(x, np.sin(x.year / 3), kernel="rbf", roles={"note": "ignored"}).summary()
    assert "site (group), year (time), note (ignored)" in summary
