"""The oscillator and the random walk against the equations that define them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline
from scipy.linalg import expm

import ogive as og


@pytest.mark.parametrize("quality", [1e-3, 0.3, 0.5 - 1e-12, 0.5, 0.5 + 1e-12, 2.0, 1e4])
def test_oscillator_solves_its_equation(quality):
    rate, gaps = 2 * np.pi / 3, np.array([0.0, 1e-3, 0.4, 1.5, 7.0, 300.0])
    drift = np.array([[0, 1], [-(rate**2), -rate / quality]])
    expected = [4 * expm(drift * gap)[0, 0] for gap in gaps]
    assert_allclose(og.Oscillator(2.0, 3.0, quality)([0.0], -gaps)[0], expected, atol=1e-9)


def test_wiener_has_the_textbook_covariance_on_each_side_of_its_start():
    assert_allclose(og.Wiener(2.0, start=1)([3.0], [2.0, 5.0, 1.0, -1.0]), [[4, 8, 0, 0]])
    assert_allclose(og.Wiener(1.0, integrated=True, start=0)([-1.0], [-1.0, -3.0, 2.0]), [[1 / 3, 4 / 3, 0]])


def test_the_integrated_walk_under_a_linear_mean_is_the_smoothing_spline():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 10, 40))
    y = np.sin(times) + rng.normal(0, 0.2, 40)
    post = og.GP(og.Wiener(0.5, integrated=True), og.Noise(0.2), mean="linear").fit(times, y)
    assert_allclose(post(times).mean, make_smoothing_spline(times, y, lam=(0.2 / 0.5) ** 2)(times), atol=1e-6)


def test_a_start_that_was_left_out_stays_where_the_first_fit_put_it(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=6), "dose": np.arange(6.0)})
    post = og.GP(og.Wiener(1.0) + og.Linear(1.0, 1.0, 0.0, columns="dose"), og.Noise(0.1)).fit(
        days[2:], [1, 3, 2, 4]
    )
    assert post.gp.kernel.terms[0].start == (days["day"][2] - pd.Timestamp(0)).days - 3
    post.save(tmp_path / "walk.ogive")
    assert_allclose(og.load(tmp_path / "walk.ogive")(days).sd, post(days).sd)
    assert post.update(days[:2], [0, 1]).gp.kernel == post.gp.kernel


def test_a_start_may_be_a_date():
    walk = og.GP(og.Wiener(1.0, start=np.datetime64("2024-01-01")))
    assert_allclose(walk(np.array(["2024-01-05"], "datetime64[D]")).var, [4.0])


def test_several_columns_are_refused():
    with pytest.raises(og.OgiveError, match="oscillator acts on one column"):
        og.Oscillator(1.0, 1.0, 1.0)(np.eye(2))
