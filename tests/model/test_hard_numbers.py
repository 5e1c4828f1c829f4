"""Inputs on which Gaussian-process code often fails."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og

RNG = np.random.default_rng(0)
X = np.round(RNG.uniform(0, 100, 50))
Y = np.sin(X / 12) + RNG.normal(0, 0.1, 50)
NEW = np.array([-8.0, 13.0, 50.0, 104.0])


@pytest.mark.parametrize("kernel", ["matern", "rbf + linear", "periodic * rbf"])
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [
        (1, 1e13, 1, 0),
        (1, 1.7e9, 1, 0),
        (1e-9, 0, 1, 0),
        (30, 181e3, 1, 0),
        (1, 0, 1e-9, 0),
        (1, 0, 1e12, 0),
        (1, 0, 1, 1e9),
    ],
)
def test_units_change_nothing(kernel, x_scale, x_shift, y_scale, y_shift):
    plain = og.GP(kernel).fit(X, Y)
    other = og.GP(kernel).fit(X * x_scale + x_shift, Y * y_scale + y_shift)
    expected, found = plain.predict(NEW), other.predict(NEW * x_scale + x_shift)
    assert_allclose((found.mean - y_shift) / y_scale, expected.mean, atol=1e-3)
    assert_allclose(found.sd / y_scale, expected.sd, rtol=1e-3)
    assert other.log_evidence + 50 * np.log(y_scale) == pytest.approx(plain.log_evidence, abs=1e-2)


def test_distances_survive_large_offsets():
    x = np.array([[0, 0, 0], [1e13, 0, 0], [1e13 + 100, 0, 0]])
    for width in (1, 3):
        assert og.RBF(1, 100.3)(x[:, :width])[1, 2] == pytest.approx(np.exp(-0.5 * (100 / 100.3) ** 2), rel=1e-13)


def test_single_precision_inputs():
    x = (500 + X / 100).astype(np.float32)
    assert_allclose(og.GP().fit(x, Y)(x).mean, og.GP().fit(x - 500.0, Y)(x - 500.0).mean, atol=1e-6)


@pytest.mark.parametrize("kernel", [og.RBF(1, 1), og.RBF(), og.Matern()])
def test_identical_columns_without_noise(kernel):
    x = np.tile(np.linspace(0, 1, 200)[:, None], 3)
    post = og.GP(kernel, og.Noise(0)).fit(x, np.sin(3 * x[:, 0]))
    assert_allclose(post(x).mean, np.sin(3 * x[:, 0]), atol=1e-5)
    assert post.jitter < 1e-11
    assert ("jitter" in post.summary()) == (post.jitter > 0)


def test_contradictions_without_noise():
    with pytest.raises(og.OgiveError, match="rows 1 and 3"):
        og.GP(og.RBF(), og.Noise(0)).fit([0, 1, 2, 1], [0, 1, 0, 2])
    with pytest.raises(og.OgiveError, match="cannot fit all the rows"):
        og.GP(og.Linear(1, 1, 0), og.Noise(0)).fit([0, 1, 2, 3], [0, 1, 0, 2])
    assert og.GP(og.RBF(1, 1), og.Noise(0)).fit([0, 1, 1], [0, 2, 2])([1]).mean == pytest.approx(2)
    replicates = og.GP(og.RBF(1e3, 1), og.Noise(0.5), mean=0).fit([1, 1], [1, 2])([1])
    assert_allclose([replicates.mean[0], replicates.var[0]], [1.5, 0.125], rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X, np.full(50, 7.3)),
        (X, np.zeros(50)),
        (np.column_stack([X, np.full(50, 0.1), np.zeros(50)]), Y),
        (np.ones(50), Y),
        (RNG.normal(size=(4, 6)), Y[:4]),
        ([1.0], [2.0]),
    ],
)
def test_degenerate_data_fits(x, y):
    prediction = og.GP().fit(x, y).predict(x)
    assert np.isfinite(prediction.sd).all() and (prediction.sd >= 0).all()
    assert np.abs(prediction.mean - y).max() <= np.ptp(y) + 1e-12


def test_singular_covariances_sample_correctly():
    x = np.append(np.linspace(0, 1, 100), 0.0)
    draws = og.GP(og.RBF(1, 1))(x).sample(4000, rng=0)
    assert_allclose(draws[:, 0], draws[:, -1], atol=1e-9)
    assert_allclose(np.cov(draws.T), og.RBF(1, 1)(x), atol=0.08)


@pytest.mark.parametrize("noise", [0, 1e-6, 0.1])
def test_variances_agree_however_they_are_asked_for(noise):
    x, grid = np.unique(X), np.linspace(-5, 105, 111)
    post = og.GP(og.RBF(1, 20), og.Noise(noise)).fit(x, np.sin(x / 12))
    variances = post(grid).var
    assert (variances >= 0).all()
    assert_allclose(post(grid).cov.diagonal(), variances, atol=1e-10)
    assert_allclose([post([one]).var[0] for one in grid[::10]], variances[::10], atol=1e-10)
    assert_allclose(post.predict(grid).cov - post(grid).cov, noise**2 * np.eye(111), atol=1e-10)


def test_a_missing_row_spoils_no_other():
    post = og.GP().fit(X, Y)
    with pytest.warns(UserWarning, match="row 1"):
        prediction = post.predict([3.0, np.nan, 9.0])
    assert np.isnan(prediction.mean[1]) and np.isnan(prediction.sample(2, rng=0)[:, 1]).all()
    assert_allclose(prediction.sd[[0, 2]], post.predict([3.0, 9.0]).sd)
    with pytest.raises(og.OgiveError, match="row 1"):
        post([3.0, np.nan])


@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_update_equals_a_fit_on_all_rows(mean):
    order = np.argsort(X)
    x, y = X[order], Y[order]
    first = og.GP(mean=mean).fit(x[:30], y[:30])
    before = first(NEW).mean
    updated, whole = first.update(x[30:49], y[30:49]).update(x[49], y[49]), first.gp.fixed().fit(x, y)
    assert_allclose(updated(NEW).mean, whole(NEW).mean, atol=1e-8)
    assert_allclose(updated(NEW).cov, whole(NEW).cov, atol=1e-8)
    assert updated.log_evidence == pytest.approx(whole.log_evidence, abs=1e-8)
    assert np.array_equal(first(NEW).mean, before)


def test_update_keeps_the_digits_of_an_exact_line():
    x, new = np.linspace(0, 10, 200), np.array([3.3, 12.0, 20.0])
    first = og.GP(og.Linear(1.0, 0.0, 3.0), 4e-6).fit(x[:120], 2 * x[:120] + 1)
    assert_allclose(first.update(x[120:], 2 * x[120:] + 1)(new).mean, 2 * new + 1, atol=1e-9)


def test_a_new_process_predicts_the_same(tmp_path):
    post = og.GP("matern + periodic").fit(X, Y)
    expected = post.predict(NEW)
    post.save(tmp_path / "model")
    (tmp_path / "pickled").write_bytes(pickle.dumps(post))
    code = f"""import ogive, pickle
for post in ogive.load("model"), pickle.load(open("pickled", "rb")):
    print((p := post.predict({NEW.tolist()})).mean.tolist(), p.sd.tolist())"""
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout == f"{expected.mean.tolist()} {expected.sd.tolist()}\n" * 2


def test_memory_grows_with_the_points_alone():
    post = og.GP(og.Matern(2.5, 1, 1), og.Noise(0.1)).fit(RNG.normal(size=(100, 2)), RNG.normal(size=100))
    grid = RNG.normal(size=(600_000, 2))
    tracemalloc.start()
    assert post.predict(grid).sd.shape == (600_000,)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600_000 * 100 * 8 / 4


@pytest.mark.parametrize(
    ("x", "y", "y_sd", "message"),
    [
        ([1, np.inf, 3], [1, 2, 3], None, "infinite.*row 1"),
        ([1, 2, 3], [1, 2, -np.inf], None, "infinite.*row 2"),
        ([1, np.nan, 3], [1, 2, 3], None, "NaN.*row 1"),
        ([1, 2, 3], [np.nan, 2, 3], None, "NaN.*row 0"),
        ([1, 2, 3], [1, 2, 3], [1, np.nan, 1], "NaN.*row 1.*error bar"),
        ([1, 2, 3], [1, 2, 3], [1, 1, -1], "row 2.*negative"),
        ([1, 2, 3], [1, 2], None, "3 rows but y has 2"),
        ([1, 2, 3], [1, "two", 3], None, "row 1 has 'two'"),
        ([[1, 2], [3]], [1, 2], None, "differ in length"),
        ([], [], None, "no rows"),
    ],
)
def test_bad_rows_are_named(x, y, y_sd, message):
    with pytest.raises(og.OgiveError, match=message):
        og.GP().fit(x, y, y_sd)


def test_too_many_rows_for_memory():
    with pytest.raises(og.OgiveError, match=r"2,000,000 rows needs .* of memory"):
        og.GP(solver="dense").fit(np.arange(2e6), np.arange(2e6))
