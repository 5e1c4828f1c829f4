"""The latent Vecchia solver where it is not exact, beside the dense one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import ogive as og
from ogive.kernels.columns import numbered_columns
from ogive.solvers.dense import Dense
from ogive.solvers.target import FUNCTION
from ogive.solvers.vecchia import latent_field
from ogive.solvers.vecchia.latent import LatentVecchia
from ogive.solvers.vecchia.latent_field import SitePosterior, SitePrior
from ogive.solvers.vecchia.latent_order import farthest_first


def problem(text, noise, count=800, width=2):
    rng = np.random.default_rng(0)
    x, noise = rng.random((count, width)), noise * np.exp(rng.normal(0, 0.5, count))
    kernel = og.parse_kernel(text).bind(numbered_columns(width), x)
    return x, kernel, noise, np.linalg.cholesky(kernel(x) + np.diag(noise)) @ rng.normal(size=(count, 1))


def test_each_point_in_the_order_is_the_farthest_from_those_before():
    points = np.random.default_rng(0).random((400, 3))
    points[:30] = points[30:60]
    order = farthest_first(points)
    gaps = np.minimum.accumulate(cdist(points[order], points[order]))
    assert sorted(order) == list(range(400))
    assert_allclose(gaps.diagonal(1), gaps.max(axis=1)[:-1])


@pytest.mark.parametrize(
    ("text", "noise"),
    [("matern(0.5, 2, 0.3)", 5), ("matern(2.5, 2, 0.3) + linear(1, 1, 0)", 5), ("rbf(2, 0.1)", 1)],
)
def test_it_is_close_to_exact_conditioning(text, noise):
    x, kernel, noise, y = problem(text, noise)
    new = np.random.default_rng(1).random((100, 2))
    exact, rough = Dense(x).factor(kernel, noise), LatentVecchia(x).factor(kernel, noise)
    (mean, variance), (own_mean, own_variance) = (f.predictor(y)(new, FUNCTION, True) for f in (exact, rough))
    assert np.sqrt(np.mean((own_mean - mean)[:, 0] ** 2 / variance)) < 0.15
    assert np.median(np.sqrt(own_variance / variance)) == pytest.approx(1, abs=0.1)
    leverage, own_leverage = (1 - noise * f.inverse_diagonal() for f in (exact, rough))
    assert np.median(own_leverage / leverage) == pytest.approx(1, abs=0.15)
    assert np.quantile(own_leverage / leverage, 0.02) > 0.7
    assert "neighbours for the latent process" in rough.approximation

    assert_allclose(rough.predictor(y)(new[7:8], FUNCTION, True)[1], own_variance[7:8], rtol=1e-10)
    assert_allclose(rough.covariance(new, FUNCTION).dense().diagonal(), own_variance, rtol=0.01)


def test_a_factorisation_that_breaks_down_is_steadied():
    x, kernel, noise, y = problem("rbf(2, 0.1)", 1e-4, count=1000)
    exact, rough = Dense(x).factor(kernel, noise), LatentVecchia(x, neighbours=20).factor(kernel, noise)
    assert not SitePosterior(
        SitePrior(rough.sites, kernel, 1e-4 * rough.site_noise), rough.site_noise, 1.0
    ).is_sound()
    assert np.median(np.abs(rough.solve(y) - exact.solve(y))[:, 0] * np.sqrt(noise)) < 0.5
    assert np.median(rough.inverse_diagonal() / exact.inverse_diagonal()) == pytest.approx(1, abs=0.3)


def test_a_solve_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr(latent_field, "MOST_ITERATIONS", 2)
    x, kernel, noise, y = problem("rbf(2, 0.1)", 1, count=300)
    with pytest.raises(og.OgiveError, match=r'did not converge.*solver="dense"'):
        LatentVecchia(x).factor(kernel, noise).solve(y)


def test_the_gradient_and_the_variances_are_those_of_its_own_evidence():
    x, kernel, noise, y = problem("matern(1.5, ~2, [~0.3, ~0.5]) + constant(~1)", 5, count=300)
    x[:40] = x[40:80]
    solver, tilt = LatentVecchia(x, neighbours=6), np.random.default_rng(1).normal(size=300)
    start = np.log([2, 0.3, 0.5, 1, 1])

    def factor(free):
        return solver.factor(kernel.with_unconstrained(free[:-1]), noise * np.exp(free[-1] * tilt), learning=True)

    def evidence(free):
        log_det, gram = factor(free).evidence_terms(y)
        return -0.5 * (log_det + gram[0, 0])

    score = factor(start).score(y, (noise * tilt)[None], lambda _: (np.ones(1), np.zeros((1, 1))))
    expected = [(evidence(start + step) - evidence(start - step)) / 2e-4 for step in 1e-4 * np.eye(5)]
    assert_allclose(score.gradient, expected, atol=1e-3)


def test_rows_that_the_kernel_cannot_tell_apart_are_one_site():
    x, kernel, noise, y = problem("matern(2.5, 1, 0.3, columns=0) + linear(1, 1, 0, columns=1)", 5, count=500)
    x[:, 0] = np.round(x[:, 0] * 30) / 30
    factor = LatentVecchia(x).factor(kernel, noise)
    assert factor.approximation is None
    assert_allclose(factor.solve(y), Dense(x).factor(kernel, noise).solve(y), atol=1e-8)


@pytest.mark.parametrize(("text", "count"), [("linear(1, 1, 0)", 100), ("rbf(1, 0.3)", 1), ("rbf(1, 0.3)", 2)])
def test_no_local_term_and_hardly_any_rows(text, count):
    x, kernel, noise, y = problem(text, 5, count=count)
    found, exact = (solver(x).factor(kernel, noise) for solver in (LatentVecchia, Dense))
    assert_allclose(found.evidence_terms(y)[0], exact.evidence_terms(y)[0])
    for own, expected in zip(*(f.predictor(y)(x + 0.1, FUNCTION, True) for f in (found, exact)), strict=True):
        assert_allclose(own, expected, atol=1e-8)


def test_neighbours_are_chosen_again_only_when_the_shape_changes():
    x, kernel, noise, _ = problem("matern(2.5, ~1, [~0.3, ~0.3])", 5, count=200)
    solver = LatentVecchia(x)
    solver.factor(kernel, noise, learning=True)
    assert solver.adapted(kernel.with_unconstrained(np.log([3, 0.1, 0.1])), noise) is solver
    assert solver.adapted(kernel.with_unconstrained(np.log([1, 0.1, 0.3])), noise) is not solver


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson", "student_t"])
def test_a_fit_predicts_as_well_as_the_dense_one_and_the_same_after_saving(likelihood, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.random((700, 2))
    f = 2 * np.sin(6 * x[:, 0]) * np.cos(5 * x[:, 1])
    y = {
        "bernoulli": f + rng.logistic(size=700) > 0,
        "poisson": rng.poisson(np.exp(f)),
        "student_t": np.where(np.arange(700) == 5, 999, f + 0.2 * rng.standard_t(4, 700)),
    }[likelihood]
    exact, rough = (og.GP("matern", likelihood, solver=name).fit(x[:350], y[:350]) for name in ("dense", "vecchia"))
    scores = [post.predict(x[350:]).logpdf(y[350:]).mean() for post in (exact, rough)]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    assert rough.log_evidence == pytest.approx(exact.log_evidence, abs=3)
    assert (rough.solver, "neighbours" in rough.approximation) == ("vecchia", True)
    rough.save(tmp_path / "model")
    assert_allclose(og.load(tmp_path / "model").latent(x[350:]).sd, rough.latent(x[350:]).sd, rtol=1e-12)
