"""Cross-validation against fits made by hand, and against what the test rows must not change."""

import numpy as np
import pandas as pd
import pytest

import ogive as og

QUICK = {"kernel": "matern"}


def table(rows=50, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(0, 4, (rows, 2)), columns=["a", "b"], index=[f"r{k}" for k in range(rows)])
    return x, np.sin(x.a.to_numpy()) + x.b.to_numpy() / 2, rng


def test_the_scores_are_those_of_fitting_each_fold_by_hand():
    x, f, rng = table()
    y = pd.Series(f + rng.normal(0, 0.2, 50), x.index)
    y.iloc[4] = np.nan
    cv = og.cross_validate(x, y, folds=3)
    found = cv.to_frame()
    assert cv.by == "rows" and list(found.index) == list(y.dropna().index)
    for _, test in found.groupby("fold"):
        train = found.index.difference(test.index, sort=False)
        by_hand = og.fit(x.loc[train], y[train]).predict(x.loc[test.index])
        np.testing.assert_allclose(test[["mean", "crps"]].T, [by_hand.mean, by_hand.crps(test.value)], rtol=1e-6)
        np.testing.assert_allclose(test.baseline, y[train].mean())
    assert cv.rmse == pytest.approx(np.sqrt(np.mean((found["mean"] - y) ** 2)))
    assert cv.baseline.rmse == pytest.approx(np.sqrt(np.mean((found.baseline - y) ** 2)))
    assert cv.coverage == pytest.approx(found.value.between(found.lower, found.upper).mean())
    assert cv.crps == pytest.approx(found.crps.mean()) and cv.crps < cv.baseline.crps / 2


def test_a_test_row_sways_neither_the_support_nor_the_scale():
    x, f, rng = table()
    y, labels = np.exp(2 * f + rng.normal(0, 0.2, 50)), np.arange(50) % 2
    spoiled = np.where(np.arange(50) == 0, -40, y)
    clean, other = (og.cross_validate(x, one, by=labels, **QUICK).to_frame()[::2] for one in (y, spoiled))
    pd.testing.assert_frame_equal(clean[["mean", "lower", "upper"]], other[["mean", "lower", "upper"]])
    assert (other.lower > 0).all() and np.isfinite(other.crps).all()


def test_folds_and_backtests_know_a_percentage_by_its_name():
    x = np.linspace(0, 10, 40)
    y = pd.Series((100 / (1 + np.exp(2 - x)) + np.random.default_rng(0).normal(0, 2, 40)).clip(1, 99.9), name="%")
    assert og.cross_validate(x, y, by="time", folds=2, **QUICK).to_frame().upper.max() <= 100
    assert all(one.prediction.interval()[1].max() <= 100 for one in og.forecast(x, y, 4, **QUICK).backtest.replays)


def test_later_times_stand_beside_the_seasonal_naive_value():
    months = pd.Series(pd.date_range("2015", periods=60, freq="MS"), name="month")
    y = 5 * np.sin(np.arange(60) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.5, 60)
    cv = og.cross_validate(months, y, folds=2)
    found = cv.to_frame()
    assert cv.by == "time" and "seasonal naive" in cv.baseline.name
    assert list(found.index) == list(range(36, 60)) and list(found.fold) == [1] * 12 + [2] * 12
    np.testing.assert_allclose(found.baseline, y[24:48])
    assert cv.rmse < cv.baseline.rmse and len(cv.figures()) == 3


def test_whole_groups_show_what_rows_hide():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"patient": np.repeat(np.arange(12), 5), "dose": rng.uniform(size=60)})
    y = rng.normal(0, 2, 12)[x.patient] + rng.normal(0, 0.1, 60)
    cv = og.cross_validate(x, y, folds=3)
    assert cv.by == "groups" and (cv.to_frame().groupby("patient").fold.nunique() == 1).all()
    assert cv.crps > 4 * og.cross_validate(x, y, by="rows", folds=3).crps and cv.coverage > 0.7
    assert og.cross_validate(x, y, by="patient", folds=2, roles={"patient": "ignored"}).by == "groups"


def test_blocks_of_space():
    x, f, _ = table()
    cv = og.cross_validate(x.set_axis(["x", "y"], axis=1), f, folds=2, **QUICK)
    assert cv.by == "space" and cv.figures()[0].equal_aspect and len(cv.plot()) == 3


@pytest.mark.parametrize("kind", ["labels", "ordinal", "counts", "binomial", "censored"])
def test_every_kind_of_target_beats_its_baseline(kind):
    x, f, rng = table(60)
    noisy, sizes = f + rng.normal(0, 0.2, 60), rng.integers(5, 20, 60)
    y, extras = {
        "labels": (np.where(np.arange(60) == 0, "rare", np.where(noisy > 1.3, "high", "low")), {}),
        "ordinal": (pd.Categorical.from_codes(np.digitize(noisy, [1, 2]), ["poor", "fair", "good"], True), {}),
        "counts": (rng.poisson(sizes * np.exp(f)), {"exposure": sizes}),
        "binomial": (rng.binomial(sizes, 1 / (1 + np.exp(3 - 2 * f))), {"trials": sizes}),
        "censored": (np.maximum(noisy, 0.8), {"censored": -1 * (noisy < 0.8)}),
    }[kind]
    cv = og.cross_validate(x.to_numpy(), y, folds=3, **QUICK, **extras)
    assert cv.crps < 0.7 * cv.baseline.crps and cv.rmse < cv.baseline.rmse and cv.coverage > 0.85
    assert len(cv.to_frame()) == 60 and len(cv.figures()) == 2 and cv.baseline.name in str(cv)
    if kind == "censored":
        assert cv.to_frame().lower.min() == 0.8


def test_a_fold_that_lacks_a_class_or_a_column_does_not_raise():
    x, f, _ = table(30)
    assert "only one class" in str(og.cross_validate(x, np.arange(30) == 3, folds=2, **QUICK))
    x.iloc[1:, 1] = np.nan
    assert "fell back" not in str(og.cross_validate(x, f, folds=2, **QUICK))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "time"}, "role 'time'"),
        ({"by": "space"}, "role 'place'"),
        ({"by": "row"}, "did you mean 'rows'"),
        ({"by": [1, 2]}, "one label for each"),
        ({"by": np.ones(12)}, "all rows have the same"),
        ({"folds": 1}, "from 2 to"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(og.OgiveError, match=words):
        og.cross_validate(*table(12)[:2], **QUICK, **options)
