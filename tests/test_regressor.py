import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor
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
