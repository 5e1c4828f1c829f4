"""The default model of a table: a smooth and an additive term pooled, and errors with the shape that they had."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import ogive as og
from ogive.hyperparameters.learning import Learner
from ogive.inference.method import objective
from ogive.kernels.columns import InputColumn
from ogive.kernels.pairs import AllPairs
from ogive.solvers.paths import PriorPaths


def table(count, seed):
    """A step, a log of a skewed column, a category, and errors that are skewed."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.random(count), "b": rng.lognormal(0, 1.5, count), "c": rng.normal(size=count)})
    x["kind"] = rng.choice(list("pqr"), count)
    f = 2 * (x.a > 0.5) + 0.5 * np.log(x.b) + (x.kind == "q") - 3
    return x, f.to_numpy(), f.to_numpy() + 0.5 * (rng.exponential(size=count) - 1)


@pytest.fixture(scope="module")
def post():
    x, _, y = table(450, 0)
    return og.fit(x, y, likelihood="noise")


def test_a_step_and_a_skewed_column_are_followed_better_than_by_one_matern(post):
    x, _, y = table(450, 0)
    new, f, _ = table(500, 1)
    ours, plain = (np.std(one.predict(new).mean - f) for one in (post, og.GP(og.Matern()).fit(x, y)))
    assert ours < 0.8 * plain


def test_skewed_errors_get_skewed_intervals_that_hold(post):
    new, _, y = table(2000, 1)
    found = post.predict(new)
    lower, upper = found.interval()
    assert np.median((upper - found.mean) / (found.mean - lower)) > 1.4
    assert np.mean(y < lower) == pytest.approx(0.025, abs=0.02)
    assert np.mean(y > upper) == pytest.approx(0.025, abs=0.02)
    assert "shaped like" in str(post.summary())


def test_gaussian_errors_stay_gaussian():
    x, f, _ = table(150, 2)
    assert og.fit(x, f + np.random.default_rng(0).normal(0, 0.5, 150)).core.error_shape is None


def test_the_answers_of_a_shaped_prediction_agree(post):
    new = table(3, 3)[0].iloc[[0, 0, 1]]
    found = post.predict(new)
    draws, levels = found.sample(200_000, rng=0), np.array([0.001, 0.1, 0.5, 0.97])
    assert_allclose(found.mean, post.predict(new, noise=False).mean, atol=1e-9)
    assert_allclose(draws.mean(axis=0), found.mean, atol=0.01)
    assert_allclose(np.cov(draws.T), found.cov, atol=0.01)
    for level, quantile in zip(levels, found.quantile(levels).T, strict=True):
        assert_allclose(found.cdf(quantile), level, rtol=1e-9)
        assert_allclose(np.mean(draws <= quantile, axis=0), level, atol=0.004)
    at, own = found.mean + 0.123, post.core.predictive(post.core.inputs.encode(new))
    assert_allclose(np.exp(own.log_density(at)), (own.cdf(at + 1e-7) - own.cdf(at - 1e-7)) / 2e-7, rtol=1e-5)


def test_a_row_is_answered_alike_alone_and_after_saving_or_updating(post, tmp_path):
    new, _, y = table(40, 4)
    expected = post.predict(new).quantile([0.05, 0.9])
    post.save(tmp_path / "model")
    assert_allclose(og.load(tmp_path / "model").predict(new).quantile([0.05, 0.9]), expected, rtol=1e-9)
    assert_allclose(post.predict(new[:1]).quantile([0.05, 0.9]), expected[:1], rtol=1e-8)
    updated = post.update(new[:1].assign(b=1e6), y[:1])
    assert updated.gp.kernel == post.gp.kernel
    assert updated.core.error_shape is post.core.error_shape


def test_intervals_widen_away_from_the_data(post):
    sds = post.predict(pd.DataFrame({"a": [0.8, 2, 20], "b": 1.0, "c": 0.0, "kind": "p"})).sd
    assert 1.5 * sds[0] < sds[1] < sds[2]


def test_slopes_are_taken_over_a_window(post):
    at = pd.DataFrame({"a": [0.2, 0.5], "b": 1.0, "c": 0.0, "kind": "p"})
    flat, step = post.derivative(at, "a").mean
    assert abs(flat) < 2.5
    assert step == pytest.approx(2 / 0.14, rel=0.2)


def test_order_and_units_change_nothing(post):
    x, _, y = table(450, 0)
    new = table(50, 5)[0]

    def changed(rows):
        return rows.assign(a=1e4 * rows.a + 7, b=rows.b / 1e3).iloc[:, ::-1]

    found, expected = og.fit(changed(x)[::-1], y[::-1], likelihood="noise").predict(changed(new)), post.predict(new)
    assert np.abs((found.mean - expected.mean) / expected.sd).max() < 0.05
    assert_allclose(found.sd, expected.sd, rtol=0.05)


def test_a_column_that_acts_at_two_scales_gets_both_in_one_component():
    def rows(count, seed):
        rng = np.random.default_rng(seed)
        x = rng.random((count, 4))
        f = 4 * np.sin(x.sum(axis=1) + x[:, 2] * x[:, 3]) + 0.5 * np.sin(15 * (x[:, 0] - x[:, 1]))
        return x, f, f + rng.normal(0, 0.05, count)

    (x, _, y), (new, f, _) = rows(300, 0), rows(500, 1)
    post = og.fit(x, y)
    assert "Chose a second, finer scale" in str(post.summary())
    assert list(post.components(new[:2])) == list(og.fit(x[:100], y[:100]).components(new[:2]))
    assert np.std(post.predict(new).mean - f) < 0.4 * np.std(og.GP(og.Matern()).fit(x, y).predict(new).mean - f)


def test_a_total_of_skewed_columns_stays_exact():
    x = np.random.default_rng(0).lognormal(0, 1, (160, 4))
    found = og.fit(x[:60], x[:60, :3].sum(axis=1)).predict(10 * x[60:])
    assert_allclose(found.mean, 10 * x[60:, :3].sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize("kernel", ["ranked(additive)", "unskewed(matern(scatter=0.8))"])
def test_the_gradient_of_evidence_and_prior_matches_differences(kernel):
    x, _, y = table(200, 6)
    core = og.GP(kernel).fit(x, y).core
    learner, point = Learner(core.spec, objective(core.spec, core.data)), core.spec.unconstrained() + 0.3
    steps = 1e-5 * np.eye(len(point))
    expected = [(learner.value(point + step) - learner.value(point - step)) / 2e-5 for step in steps]
    assert_allclose(learner.evaluate(point).gradient, expected, rtol=2e-3, atol=2e-3)


def test_lengths_that_shrink_together_have_a_correlated_prior():
    x, _, y = table(30, 7)
    core = og.GP(og.Matern(sd=1.0, scatter=0.5), noise=1.0).fit(x, y).core
    priors = Learner(core.spec, objective(core.spec, core.data)).priors
    covariance, point = 0.25 * np.eye(4) + 4, np.add(priors.centers, [0.3, 1, -1, 2])
    found = priors.evaluate(point)
    assert found.value == pytest.approx(multivariate_normal(priors.centers, covariance).logpdf(point))
    assert_allclose(found.information, np.linalg.inv(covariance))


def test_draws_of_the_additive_kernel_have_its_variogram():
    x = np.array([[0, 0, 0], [0.01, 0, 0], [0.3, 0.5, 0], [0, 0, 1], [1, 1, 2.0]])
    columns = [InputColumn("a"), InputColumn("b"), InputColumn("kind", "category")]
    kernel = og.Additive(2.0, [1.0, 0.5, 2.0], 0.6, smooth=1.5, joint=0.3, local=0.2).bind(columns, x)
    draws = PriorPaths(kernel, x, 4000, np.random.default_rng(0)).values(x)
    expected = 2 * (4 - kernel.values(AllPairs(x[:1], x[1:]))[0])
    assert_allclose(np.var(draws[1:] - draws[0], axis=1), expected, rtol=0.12)


@pytest.mark.parametrize(
    "text", ["ranked(rbf, maps=[[2, 1]])", "unskewed(rbf, maps=[[0, 0]])", "ranked(rbf, maps=3)"]
)
def test_damaged_maps_are_refused(text):
    with pytest.raises(og.OgiveError, match="leave them out"):
        og.parse_kernel(text)


def test_many_large_errors_are_part_of_the_shape_and_are_covered():
    x, f, _ = table(1400, 8)
    rng = np.random.default_rng(0)
    y = f + rng.normal(0, 0.1, 1400) + (rng.random(1400) < 0.1) * rng.uniform(2, 6, 1400)
    lower, upper = og.fit(x[:400], y[:400]).predict(x[400:]).interval()
    assert np.mean((lower <= y[400:]) & (y[400:] <= upper)) > 0.92


def test_a_heavy_tailed_quantile_next_to_the_median_is_found():
    x, _, y = table(40, 9)
    found = og.GP(og.Matern(), og.StudentT()).fit(x, y).predict(x)
    assert_allclose(found.quantile(np.nextafter(0.5, 0)), found.mean)
