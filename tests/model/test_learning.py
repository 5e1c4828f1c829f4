import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import ogive as og
from ogive import progress
from ogive.hyperparameters.newton import maximise
from ogive.inference.objective import Evaluation


def noisy(function, count, width=1, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (count, width))
    return x, function(x) + rng.normal(0, noise, count)


def test_reaches_the_optimum_that_scikit_learn_finds():
    x, y = noisy(lambda x: np.sin(6 * x[:, 0]) * np.cos(3 * x[:, 1]), 300, 2)
    peer = GaussianProcessRegressor(1.0 * sk.Matern([0.5, 0.5], nu=2.5) + sk.WhiteKernel(0.01)).fit(x, y)
    post = og.GP(og.Matern(), mean=0).fit(x, y)
    assert post.log_evidence == pytest.approx(peer.log_marginal_likelihood_value_, abs=0.1)


def test_takes_few_steps_on_all_the_rows():
    x, y = noisy(lambda x: np.sin(6 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2, 800, 6)
    tasks = []
    with progress.listening(lambda task, done, total: tasks.append(task)):
        lengths = og.GP().fit(x, y).gp.kernel.length
    assert 1 <= tasks.count("learning from 800 rows") <= 10
    assert lengths[3:].min() > 3 * lengths[:3].max()


@pytest.mark.parametrize(("count", "cycles"), [(120, 20), (900, 130)])
def test_finds_a_short_length(count, cycles):
    x, y = noisy(lambda x: np.sin(2 * np.pi * cycles * x[:, 0]), count)
    assert og.GP(solver="dense").fit(x, y).gp.noise.sd < 0.15


@pytest.mark.parametrize("kernel", ["periodic", "cosine", "rbf + periodic"])
def test_finds_a_period(kernel):
    x, y = noisy(lambda x: np.sin(2 * np.pi * x[:, 0] / 0.073), 150, noise=0.3)
    assert og.GP(kernel).fit(x, y).gp.kernel.terms[-1].period == pytest.approx(0.073, rel=0.01)


@pytest.mark.parametrize("kernel", ["periodic", "cosine", "seasonal"])
def test_finds_a_period_that_the_rows_do_not_repeat(kernel):
    x, y = noisy(lambda x: np.sin(3 * x[:, 0] + 1), 40, noise=0.05)
    best = og.GP(f"{kernel}(period={2 * np.pi / 3})").fit(x, y)
    assert og.GP(kernel).fit(x, y).log_evidence > best.log_evidence - 3


def test_twin_terms_find_two_scales():
    x, y = noisy(lambda x: 5 * np.sin(4 * x[:, 0]) + 0.4 * np.sin(90 * x[:, 0]), 200, noise=0.05)
    short, long = sorted(term.length for term in og.GP("rbf + rbf").fit(x, y).gp.kernel.terms)
    assert short < 0.05 < 0.2 < long


def test_written_is_fixed_and_hints_are_followed():
    x, y = noisy(lambda x: np.sin(6 * x[:, 0]), 60)
    gp = og.GP(og.RBF(sd=2.0, length=og.Learn(0.05, bounds=(0.01, 0.1)))).fit(x, y).gp
    assert (gp.kernel.sd, gp.kernel.length) == (2.0, pytest.approx(0.1))
    assert "sd=2," in repr(gp) and "noise(sd=~" in repr(gp)
    assert not gp.fixed().spec.learned()
    for prior in (og.LogNormal(0.6, 1e-3), og.Gaussian(0.6, sd=1e-3)):
        assert og.GP(og.RBF(length=og.Learn(prior=prior))).fit(x, y).gp.kernel.length == pytest.approx(
            0.6, rel=0.01
        )


def test_extra_noise_is_learned_on_top_of_error_bars():
    rng = np.random.default_rng(0)
    x, y_sd = rng.uniform(0, 6, 500), rng.uniform(0.05, 0.5, 500)
    y = np.sin(x) + rng.normal(0, np.hypot(y_sd, 0.3))
    assert og.GP().fit(x, y, y_sd).gp.noise.sd == pytest.approx(0.3, rel=0.15)


def test_row_order_changes_nothing():
    x, y = noisy(lambda x: np.sin(6 * x[:, 0]) + x[:, 1], 400, 2)
    order = np.random.default_rng(1).permutation(400)
    assert_allclose(og.GP().fit(x[order], y[order])(x).mean, og.GP().fit(x, y)(x).mean, atol=1e-6)


@pytest.mark.parametrize("informed", [True, False])
def test_newton_climbs_a_curved_ridge_within_bounds(informed):
    def evaluate(point):
        residuals = np.array([10 * (point[1] - point[0] ** 2), 1 - point[0]])
        jacobian = np.array([[-20 * point[0], 10], [-1, 0]])
        return Evaluation(
            -residuals @ residuals / 2, -residuals @ jacobian, jacobian.T @ jacobian if informed else None
        )

    for limit, expected in [(5, [1, 1]), (0.5, [0.5, 0.25])]:
        optimum = maximise(evaluate, np.array([-1.2, 1]), np.array([[-5, -5], [limit, 5]]), np.ones(2), 1e-10)
        assert_allclose(optimum.point, expected, atol=1e-3)


def test_finds_fine_detail_beneath_a_large_trend(co2):
    post = og.GP().fit(co2.date, co2.co2)
    assert post.gp.noise.sd < 0.4
    assert post.log_evidence > og.GP(og.Matern(length="1y")).fit(co2.date, co2.co2).log_evidence
