"""The seasonal and changepoint kernels against their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og


def test_a_season_is_a_sum_of_harmonics_with_no_constant():
    x = np.arange(12) / 4
    gaps = 2 * np.pi * np.subtract.outer(x, x) / 3
    matrix = og.Seasonal(sd=2, decay=1, period=3, harmonics=2)(x)
    assert_allclose(matrix, 4 * (2 * np.cos(gaps) + np.cos(2 * gaps)) / 3, atol=1e-12)
    assert_allclose(matrix.sum(axis=1), 0, atol=1e-12)


def test_a_changepoint_averages_sharp_switches_over_its_width():
    x, before, after = np.linspace(0, 4, 14), og.RBF(1, 1), og.Matern(0.5, 2, 3)
    late = x > np.linspace(1, 3, 4001)[:, None]
    expected = (1.0 - late).T @ (1.0 - late) * before(x) + (1.0 * late).T @ late * after(x)
    assert_allclose(og.Changepoint(before, after, at=2, width=2)(x), expected / len(late), atol=2e-3)


def test_learns_where_a_smooth_function_turns_rough():
    x = np.linspace(0, 10, 150)
    truth = og.Changepoint(og.RBF(1, 2), og.Matern(0.5, 1, 0.3), at=6.5, width=0.01)
    y = og.GP(truth)(x).sample(rng=0) + np.random.default_rng(1).normal(0, 0.05, 150)
    assert og.GP("changepoint(rbf, matern(nu=0.5))").fit(x, y).gp.kernel.at == pytest.approx(6.5, abs=0.3)


def test_a_changepoint_takes_a_date_and_survives_saving(tmp_path):
    days = pd.date_range("2020-03-01", periods=30)
    y = 3.0 * (days > "2020-03-15") + np.random.default_rng(0).normal(0, 0.1, 30)
    og.GP('changepoint(at="2020-03-15T12", width=1d)').fit(days, y).save(tmp_path / "model")
    assert_allclose(og.load(tmp_path / "model").predict(days[14:16]).mean, [0, 3], atol=0.1)
