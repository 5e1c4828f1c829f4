import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ogive as og
from ogive.sklearn import GPRegressor


@parametrize_with_checks([GPRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 6, (80, 2)), columns=["a", "b"])
    y = np.sin(x.a) + rng.normal(0, 0.05, 80)
    grid = {"gpregressor__kernel": ["linear", og.RBF()]}
    search = GridSearchCV(make_pipeline(StandardScaler(), GPRegressor()), grid, cv=3).fit(x, y)
    assert search.best_params_["gpregressor__kernel"] == og.RBF() and search.best_score_ > 0.98
    mean, sd = search.best_estimator_.predict(x, return_std=True)
    assert np.mean(np.abs(y - mean) < 2 * sd) > 0.88 and sd.max() < 0.1


def test_several_outputs_have_scikit_learns_shapes():
    rng = np.random.default_rng(0)
    x, new = rng.uniform(0, 6, (30, 1)), np.linspace(1, 5, 4)[:, None]
    y = (np.sin(x) + rng.normal(0, 0.05, (30, 2))) * [1, -100]
    ours, theirs = GPRegressor().fit(x, y), GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(x, y)
    np.testing.assert_allclose(ours.predict(new) / [1, -100], np.sin(new) * [1, 1], atol=0.1)
    for spread in "return_std", "return_cov":
        assert ours.predict(new, **{spread: True})[1].shape == theirs.predict(new, **{spread: True})[1].shape
    assert ours.sample_y(new, 3).shape == theirs.sample_y(new, 3).shape


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
@pytest.mark.parametrize("unit", [1, 0.37, 1e6])
def test_a_weight_divides_a_rows_noise(solver, unit):
    rng = np.random.default_rng(0)
    x, new, weights = rng.uniform(0, 6, (12, 1)), np.linspace(0, 7, 5)[:, None], unit * (np.arange(12) % 4)
    y, used = np.where(weights, np.sin(x[:, 0]), 999), weights > 0
    ours = GPRegressor(og.Matern(1.5, 1, 2), noise=0.3, mean=0, target_transform="none", solver=solver)
    ours.fit(pd.DataFrame(x), y, y_sd=np.full(12, 0.4), sample_weight=weights)
    theirs = GaussianProcessRegressor(kernels.Matern(2, nu=1.5), alpha=0.25 / weights[used], optimizer=None)
    mean, sd = theirs.fit(x[used], y[used]).predict(new, return_std=True)
    np.testing.assert_allclose(
        ours.predict(pd.DataFrame(new), return_std=True), [mean, np.hypot(sd, 0.5)], atol=1e-5
    )


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
def test_noise_is_learned_from_weighted_rows_whatever_their_unit(solver, tmp_path):
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 10, (150, 1)), 10 ** rng.uniform(-4, 0, 150)
    y = np.sin(x[:, 0]) + rng.normal(0, 0.05 / np.sqrt(weights))
    model, other = (GPRegressor(solver=solver).fit(x, y, sample_weight=unit * weights) for unit in (1, 1e7))
    np.testing.assert_allclose(model.predict(x, return_std=True), other.predict(x, return_std=True), atol=1e-4)
    assert model.posterior_.gp.likelihood.sd == pytest.approx(0.05 / np.sqrt(weights.mean()), rel=0.15)
    assert np.std(model.predict(x) - np.sin(x[:, 0])) < 0.08
    left_out = model.posterior_.loo()
    assert np.std((y - left_out.mean) / left_out.sd) == pytest.approx(1, abs=0.15)
    model.posterior_.save(tmp_path / "model")
    np.testing.assert_allclose(og.load(tmp_path / "model").predict(x).mean, model.predict(x))


def test_weights_that_a_model_cannot_take_are_refused():
    x, y = np.arange(8.0)[:, None], np.sin(np.arange(8.0))
    for model, target in (GPRegressor(likelihood="student_t"), y), (GPRegressor(), np.column_stack([y, -y])):
        model.fit(x, target, sample_weight=[0, 1, 2, 1] * 2)
        with pytest.raises(og.OgiveError, match="weights"):
            model.fit(x, target, sample_weight=np.linspace(1, 2, 8))
