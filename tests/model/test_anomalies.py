"""Surprising rows are listed, alone or in runs, and sound ones are not."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og

TIMES = np.arange(150.0)


def readings(seed):
    return 20 + 3 * np.sin(TIMES / 15) + np.random.default_rng(seed).standard_normal(len(TIMES))


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"kernel": "matern(nu=0.5)"},
        {"kernel": "rbf", "likelihood": "varying_noise"},
        {"kernel": "rbf", "likelihood": "student_t"},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_a_run_is_found_however_the_fit_absorbed_it(model, seed):
    y, run = readings(seed), np.arange(20) + [40, 95, 130][seed]
    y[run] += 5 * (-1) ** seed
    found = og.fit(TIMES, y, **model).anomalies()
    assert list(found.index[found.run == 1]) == list(run) and len(found) <= 22
    assert np.mean((found.value - found.expected)[run]) == pytest.approx(5 * (-1) ** seed, abs=2)


def test_sound_rows_are_listed_as_often_as_the_threshold_says():
    found = pd.concat([og.GP().fit(TIMES, readings(seed)).anomalies(threshold=0.05) for seed in range(8)])
    assert 0.03 < len(found) / (8 * len(TIMES)) < 0.07 and not found.run.any()


def test_a_lasting_change_and_a_noisy_stretch_are_no_runs():
    assert not og.fit(TIMES, readings(0) + 6 * (TIMES > 70)).anomalies().run.any()
    uneven = np.random.default_rng(0).normal(0, 0.2 + TIMES / 30)
    assert len(og.fit(TIMES, uneven, kernel="rbf", likelihood="varying_noise").anomalies()) <= 1


def test_a_run_in_one_of_several_series():
    x = pd.DataFrame({"time": np.repeat(TIMES[:60], 3), "sensor": list("abc") * 60})
    y = np.sin(x.time / 9) + np.random.default_rng(0).normal(0, 0.2, 180)
    faulty = (x.sensor == "b") & x.time.between(20, 31)
    found = og.fit(x, y + faulty).anomalies()
    assert list(found.index[found.run == 1]) == list(x.index[faulty])


def test_a_typo_is_judged_without_itself_and_keeps_its_label():
    gp, y = og.GP(og.RBF(3, 20), 1.0), pd.Series(readings(0), [f"r{k}" for k in range(150)])
    y["r3"], y["r70"] = np.nan, 999
    x = pd.DataFrame({"value": TIMES}, y.index)
    found = og.fit(x, y, kernel=gp.kernel, noise=1.0, transform="none", mean="constant").anomalies(level=0.9)
    usual = y.drop(["r3", "r70"])
    by_hand = gp.fit(x.loc[usual.index], usual).predict(x.loc[["r70"]])
    assert list(found.index) == ["r70"] and found["value (input)"].item() == 70
    np.testing.assert_allclose(found[["expected", "lower", "upper"]].T, [by_hand.mean, *by_hand.interval(0.9)])


def test_new_rows_are_judged_one_by_one():
    post = og.GP(og.RBF(3, 20), 1.0).fit(TIMES, readings(0))
    x, y = pd.Series([150.0, 151, np.nan, 153, 154], list("abcde")), np.array([18, 30, 50, np.nan, 14.5])
    found, predicted = post.anomalies(x, y, threshold=1), post.predict(x[["a", "b", "e"]])
    assert list(found.index) == ["a", "b", "e"]
    np.testing.assert_allclose(found.chance, 2 * stats.norm.sf(abs(found.value - predicted.mean) / predicted.sd))
    assert list(post.anomalies(x, y, threshold=1e-6).index) == ["b"]


def test_counts_and_labels():
    counts = np.random.default_rng(0).poisson(10 * (1 + TIMES % 2))
    counts[50:62] *= 3
    post = og.GP("rbf", "poisson").fit(TIMES, counts, exposure=1 + TIMES % 2)
    assert list(post.anomalies().query("run == 1").index) == list(range(50, 62))
    assert list(post.anomalies([5, 6], [100, 100], exposure=[10, 1]).index) == [1]
    with pytest.raises(og.OgiveError, match="give exposure"):
        post.anomalies([5], [100])
    labels = np.where((TIMES > 75) ^ (TIMES == 10), "on", "off")
    found = og.GP("rbf", "bernoulli").fit(TIMES, labels).anomalies(threshold=0.05)
    assert found[["value", "expected"]].to_dict("index") == {10: {"value": "on", "expected": "off"}}


@pytest.mark.parametrize(("asked", "words"), [({"threshold": 3}, "3 sds"), ({"x": [1.0]}, "both x and y")])
def test_refusals(asked, words):
    with pytest.raises(og.OgiveError, match=words):
        og.GP(og.RBF(3, 20), 1.0).fit(TIMES, readings(0)).anomalies(**asked)


def test_each_of_several_outputs_lists_its_own_odd_rows():
    rng, x = np.random.default_rng(0), np.linspace(0, 6, 50)
    table = pd.DataFrame(np.sin(x)[:, None] + rng.normal(0, 0.1, (50, 2)), 100 + np.arange(50), ["a", "b"])
    table.loc[:104, "a"] = np.nan
    table.loc[130, "a"] += 1
    model = og.fit(pd.DataFrame({"x": x}, table.index), table, kernel="rbf * related")
    assert not model.alone and model["a"].anomalies().index.tolist() == [130]
    assert model["b"].anomalies({"x": [1.5, 4.7]}, [1.0, 1.0]).index.tolist() == [1]
    with pytest.raises(og.OgiveError, match=r"model\[name\].anomalies"):
        model.anomalies()
