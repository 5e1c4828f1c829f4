"""Successes out of trials and ordered classes, against numerical integration and data drawn from them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import ogive as og
from ogive.likelihoods.base import NonGaussian, Observed

GRADES = ["poor", "fair", "good", "great"]
EDGES = np.array([-np.inf, -4 / 3, -1 / 3, 5 / 3, np.inf])
GRID = np.linspace(-14, 14, 2801)[:, None]
# Each one's text, its chance of y given f, some rows at one input, and their extras.
CASES = {
    "binomial": (lambda y, f: stats.binom.pmf(y, 12, expit(f)), [0, 1, 0], {"trials": 12}),
    "beta_binomial(0.2)": (
        lambda y, f: stats.betabinom.pmf(y, 12, 4 * expit(f), 4 * expit(-f)),
        [0, 3, 1],
        {"trials": 12},
    ),
    "ordinal([1, 2])": (lambda y, f: expit(EDGES[y + 1] - f) - expit(EDGES[y] - f), [0, 3, 1, 2, 3, 3], {}),
}


def grades(codes):
    return pd.Categorical.from_codes(codes, GRADES, ordered=True)


@pytest.mark.parametrize("text", CASES)
def test_a_small_case_agrees_with_numerical_integration(text):
    chance, y, extras = CASES[text]
    post = og.GP("rbf(1.5, 1)", text, mean=0.0).fit(np.zeros(len(y)), y, **extras)
    joint = stats.norm.pdf(GRID, 0, 1.5) * chance(np.array(y), GRID).prod(axis=1, keepdims=True)
    assert post.log_evidence == pytest.approx(np.log(joint.sum() * 0.01), abs=0.03)
    values = np.arange(13 if extras else 4)
    exact = (joint * chance(values, GRID)).sum(axis=0) / joint.sum()
    assert_allclose(np.exp(post.predict(np.zeros(len(values)), **extras).logpdf(values)), exact, atol=0.02)

    for place in (0.0, 9.0):  # given the latent Gaussian, narrow or wide, the rest is exact
        latent, found = post.latent([place]), post.predict(np.full(len(values), place), **extras)
        chances = 0.01 * (stats.norm.pdf(GRID, latent.mean, latent.sd) * chance(values, GRID)).sum(axis=0)
        below, mean = np.cumsum(chances), chances @ values
        assert_allclose(np.exp(found.logpdf(values)), chances, rtol=1e-4)
        assert_allclose(found.cdf(values), below, atol=1e-5)
        assert_allclose([found.mean[0], found.var[0]], [mean, chances @ (values - mean) ** 2], rtol=1e-4)
        assert_allclose(found.quantile([0.1, 0.5, 0.9])[0], np.searchsorted(below, [0.1, 0.5, 0.9]))
        assert_allclose(found.crps(values), np.square(below - (values >= values[:, None])).sum(axis=1), rtol=1e-3)


@pytest.mark.parametrize(
    "likelihood", [og.Binomial(), og.BetaBinomial(0.01), og.Ordinal([1, 2]).for_classes((0, 1, 2, 3))]
)
def test_derivatives_match_differences(likelihood):
    observed, f = Observed(np.arange(4.0), {"trials": np.full(4, 7.0)}), np.array([-1.0, 0.3, -0.5, 1.2])
    own, numerical = likelihood.expand(observed, f), NonGaussian.expand(likelihood, observed, f)
    for name in ("gradient", "curvature", "curvature_slope"):
        assert_allclose(getattr(own, name), getattr(numerical, name), rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("trials", [1, 7, 80, 5000])
@pytest.mark.parametrize("correlation", [1e-6, 0.05, 0.9])
def test_the_beta_binomial_cdf(trials, correlation):
    y, f, total = np.arange(trials), np.array([[-5.0], [0.0], [1.0]]), 1 / correlation - 1
    expected = stats.betabinom.pmf(y, trials, total * expit(f), total * expit(-f)).cumsum(axis=1)
    assert_allclose(
        og.BetaBinomial(correlation).cdf(Observed(1.0 * y, {"trials": 1.0 * trials}), f), expected, atol=2e-3
    )


def coverage(found, y):
    """Each value's own probability is shared out, so that a right model covers exactly 95%."""
    upper = found.cdf(y)
    lower = upper - np.exp(found.logpdf(y))
    return np.mean(np.maximum(np.minimum(upper, 0.975) - np.maximum(lower, 0.025), 0) / (upper - lower))


@pytest.mark.parametrize("correlation", [0.0, 0.15])
def test_successes_are_covered_and_their_extra_scatter_is_learned(correlation):
    rng = np.random.default_rng(0)
    x, trials = rng.uniform(0, 10, 1250), rng.integers(1, 80, 1250)
    share, total = expit(2 * np.sin(x) - 1), 1 / (correlation + 1e-9) - 1
    y = rng.binomial(trials, rng.beta(total * share, total * (1 - share)))
    post = og.fit(x[:250], y[:250], trials=trials[:250], kernel="matern")
    assert post.gp.likelihood.correlation == pytest.approx(correlation, abs=0.005, rel=0.25)
    assert 0.92 < coverage(post.predict(x[250:], trials=trials[250:]), y[250:]) < 0.98
    assert_allclose(post.predict(x[:5], trials=20, noise=False).mean, 20 * post.predict(x[:5]).mean)


def test_ordered_classes_are_covered_and_their_cut_points_are_learned():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1400)
    y = grades(np.digitize(2 * np.sin(x) + rng.logistic(size=len(x)), EDGES[1:-1]))
    post = og.fit(x[:400], y[:400], kernel="matern")
    assert post.classes == tuple(GRADES)
    assert_allclose(post.gp.likelihood.gaps, [1, 2], rtol=0.25)
    assert 0.92 < coverage(post.predict(x[400:]), np.asarray(y[400:])) < 0.98
    found = post.predict([1.6, 4.7])
    assert found.median.tolist() == found.to_frame()["median"].tolist() == ["great", "poor"]
    assert_allclose(found.prob_above("fair"), found.probabilities[:, 2:].sum(axis=1))
    assert set(found.sample(500, rng=0).ravel()) == set(GRADES)


@pytest.mark.parametrize(
    "ordered",
    [
        lambda labels: pd.Categorical(labels, GRADES, ordered=True),
        lambda labels: pl.Series(labels, dtype=pl.Enum(GRADES)),
        lambda labels: pa.DictionaryArray.from_arrays([GRADES.index(one) for one in labels], GRADES, ordered=True),
    ],
)
def test_an_ordered_category_is_its_rank_as_an_input_and_ordinal_as_a_target(ordered, tmp_path):
    ranks = np.tile([0, 1, 3], 6)  # no row is good
    labels, y = [GRADES[rank] for rank in ranks], ranks + np.random.default_rng(0).normal(0, 0.1, len(ranks))
    model = og.GP("rbf(2, 3)", 0.1)
    model.fit({"grade": ordered(labels)}, y).save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    assert_allclose(loaded.predict({"grade": GRADES}).mean, model.fit(ranks, y).predict([0, 1, 2, 3]).mean)
    with pytest.raises(og.OgiveError, match="'awful' in row 1, which has no place in its order"):
        loaded.predict({"grade": ["good", "awful"]})
    assert og.fit(y, ordered(labels), kernel="rbf(3, 2)").classes == tuple(GRADES)


def test_the_search_uses_the_order_of_an_input_with_gaps():
    rng = np.random.default_rng(0)
    codes, other = rng.choice([-1, 0, 1, 3], 60, p=[0.1, 0.3, 0.3, 0.3]), rng.uniform(0, 1, 60)
    y = np.where(codes < 0, 1, codes) + other + rng.normal(0, 0.05, 60)
    post = og.fit(pd.DataFrame({"grade": grades(codes), "other": other}), y)
    assert_allclose(post.predict({"grade": GRADES, "other": [0.5] * 4}).mean, np.arange(4) + 0.5, atol=0.25)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 6, 2], {"trials": [4, 5, 6]}, "y is 6 in row 1, but that is more than the row's trials; correct"),
        ([1, 0.5, 2], {"trials": 4}, "0.5 in row 1.*multiply a share by its trials"),
        ([1, 0, 2], {"trials": [4, 0, 6]}, "trials is 0 in row 1"),
        ([1, 0, 2], {"likelihood": "binomial"}, "row 2.*give trials="),
        ([1, 0, 2], {"trials": 4, "likelihood": "poisson"}, "takes no trials.*binomial"),
        (["low", "mid", "high"], {"likelihood": "ordinal"}, "order is not known.*--order"),
        (grades([1, 1, 1]), {}, "only one class"),
        (grades([0, 1, 2]), {"likelihood": "ordinal([1, 2, 3])"}, "4 ordered classes need 2 gaps"),
    ],
)
def test_impossible_input_is_named(y, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit([1, 2, 3], y, **options)


def test_groups_take_trials_and_share_their_ordered_classes():
    x = pd.DataFrame({"g": np.repeat(["a", "b"], 12), "t": np.tile(np.arange(12.0), 2), "n": 12})
    options = {"kernel": "rbf(2, 6)", "workers": 1}
    found = og.fit_groups(x, np.tile(np.arange(12), 2), "g", trials="n", **options).predict(
        x[:12], trials=30, workers=1
    )
    alone = og.fit(x.t[:12], x.t[:12], trials=12, kernel="rbf(2, 6)").predict(x.t[:12], trials=30)
    assert_allclose(found["mean"], alone.mean)
    y = grades(np.concatenate([np.arange(12) // 4, np.arange(12) // 4 + 1]))
    found = og.fit_groups(x[["g", "t"]], y, "g", **options).predict(x, workers=1)
    assert_allclose(found[[f"prob_{name}" for name in GRADES]].sum(axis=1, skipna=False), 1)
    assert found["median"][[0, 23]].tolist() == ["poor", "great"]


@pytest.mark.parametrize("later", [0, 25])
def test_rows_without_a_success_predict_hardly_any(later):
    x = np.linspace(0, 10, 40)
    assert og.fit(x, np.where(x > 5, later, 0), trials=25).predict([1.0], noise=False).mean < 0.015
    assert og.fit(x, np.where(x > 5, later, 0), likelihood="poisson").predict([1.0]).mean < 0.2


def test_a_billion_trials_scatter_no_more_than_they_do():
    x = np.linspace(0, 10, 40)
    y = np.random.default_rng(0).binomial(10**9, 1e-7 * np.exp(np.sin(x)))
    found = og.fit(x, y, trials=10**9, kernel="rbf").predict([np.pi], trials=10**9)
    assert found.mean == pytest.approx(100, rel=0.1) and 10 < found.sd < 16


def test_an_ordered_input_can_be_the_time():
    rng, codes = np.random.default_rng(0), np.tile(np.arange(24), 3)
    month = pd.Categorical.from_codes(codes, [f"m{k}" for k in range(24)], ordered=True)
    y = np.sin(codes * np.pi / 3) + rng.normal(0, 0.1, len(codes))
    ordered, plain = (og.fit(pd.DataFrame({"month": one}), y) for one in (month, codes))
    assert_allclose(
        ordered.predict({"month": ["m3", "m20"]}).mean, plain.predict({"month": [3, 20]}).mean, atol=0.02
    )
