"""Intervals that allow for uncertain parameters, and the evidence with those integrated over."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import ogive as og
from ogive.hyperparameters.landscape import Landscape
from ogive.hyperparameters.uncertainty import with_uncertain_parameters

GRID = np.linspace(-0.5, 1.5, 9)


def widened(post):
    return og.Posterior(with_uncertain_parameters(post.core))


def sine(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, rows)
    return x, np.sin(6 * x + rng.uniform(0, 6)) + rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("rows", [2, 3])
def test_two_or_three_rows_reach_their_coverage(rows):
    inside = []
    for seed in range(50):
        x, y = sine(rows + 40, seed)
        lower, upper = widened(og.GP().fit(x[:rows], y[:rows])).predict(x[rows:]).interval()
        inside.append((lower < y[rows:]) & (y[rows:] < upper))
    assert 0.9 < np.mean(inside) < 0.99


def test_noise_alone_gives_the_student_t_interval():
    y = np.array([1.0, 4.0, 2.5, 3.0, 0.5])
    flat = og.Noise(og.Learn(prior=og.LogNormal(1.0, 100.0)))
    post = widened(og.GP(og.Constant(sd=0), flat).fit(np.arange(5), y))
    expected = stats.t.interval(0.95, 4, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 5))
    np.testing.assert_allclose(np.ravel(post.predict([9]).interval()), expected, rtol=0.01)


def test_a_noise_that_was_given_stays():
    post = widened(og.GP(noise=0.1).fit(*sine(4)))
    np.testing.assert_allclose(post.predict(GRID).var - post(GRID).var, 0.01)


def test_it_is_one_gaussian_around_the_same_mean():
    plain = og.GP().fit(*sine(12))
    f, weights = widened(plain)(GRID), np.arange(9.0)
    np.testing.assert_allclose(f.mean, plain(GRID).mean)
    assert (f.sd > plain(GRID).sd).all()
    np.testing.assert_allclose([f.var[3], (weights @ f).var], [f[3].var, weights @ f.cov @ weights])
    np.testing.assert_allclose(f.sample(20_000, rng=0).std(axis=0), f.sd, rtol=0.03)


def test_it_follows_a_change_of_units():
    x, y = sine(12)
    usual = widened(og.GP().fit(x, y)).predict(GRID)
    scaled = widened(og.GP().fit(1e6 * x[::-1], 1e-9 * y[::-1])).predict(1e6 * GRID)
    np.testing.assert_allclose(scaled.sd, 1e-9 * usual.sd, rtol=1e-3)


@pytest.mark.parametrize("likelihood", ["noise", "student_t", "varying_noise", "poisson"])
def test_it_survives_saving_and_pickling(likelihood, tmp_path):
    x, y = sine(20)
    plain = og.GP(None, likelihood).fit(x, np.round(10 * np.exp(y)))
    post = widened(plain)
    post.save(tmp_path / "model")
    assert post.predict(GRID).sd[0] > 1.01 * plain.predict(GRID).sd[0]
    for again in og.load(tmp_path / "model"), pickle.loads(pickle.dumps(post)):
        np.testing.assert_allclose(again.predict(GRID).sd, post.predict(GRID).sd, rtol=1e-6)
    assert post.update([0.5], [9]).core.spread is post.core.spread


def test_many_rows_and_fixed_models_are_left_alone():
    many = og.GP().fit(np.random.default_rng(0).uniform(size=(401, 2)), sine(401)[1])
    fixed = og.GP(og.RBF(1, 1), 0.1).fit(*sine(5))
    assert widened(many).core is many.core
    assert widened(fixed).core is fixed.core


def test_a_constant_target_keeps_a_finite_variance():
    sd = widened(og.GP().fit([1, 2, 3], [5, 5, 5])).predict([1.5, 9]).sd
    assert ((sd >= 0) & (sd < 5)).all()


def test_integrated_evidence_against_quadrature():
    x, y = sine(25)
    sd, noise = og.Learn(prior=og.LogNormal(1, 1)), og.Learn(prior=og.LogNormal(0.2, 1))
    post = og.GP(og.RBF(sd, 0.25), og.Noise(noise), mean=0).fit(x, y)
    log_sd, log_noise = np.meshgrid(np.linspace(-3, 3, 121), np.linspace(-5, 1, 121))
    sizes, axes = np.linalg.eigh(np.exp(-0.5 * np.subtract.outer(x, x) ** 2 / 0.25**2))
    spreads = np.sqrt(np.exp(2 * log_sd)[..., None] * sizes + np.exp(2 * log_noise)[..., None])
    height = stats.norm.logpdf(y @ axes, 0, spreads).sum(axis=-1)
    height += stats.norm.logpdf(log_sd) + stats.norm.logpdf(log_noise, np.log(0.2))
    expected = special.logsumexp(height) + 2 * np.log(0.05)
    assert Landscape(post.core).laplace_evidence() == pytest.approx(expected, abs=0.1)
    sampled, error = Landscape(post.core).sampled_evidence(300, np.random.default_rng(0))
    assert abs(sampled - expected) < 3 * error < 0.2


def test_standard_errors_of_counts_match_the_curvature_of_their_evidence():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 10, (600, 2))
    y = rng.poisson(np.exp(np.sin(x[:, 0]) * np.cos(x[:, 1] / 2)))
    post = og.GP(og.Matern(length=2.0), "poisson").fit(x, y)
    ((value, lower, upper),) = post.parameters("sd")[["value", "lower", "upper"]].to_numpy()
    heights = [
        og.GP(og.Matern(2.5, value * np.exp(t), 2.0), "poisson").fit(x, y).log_evidence for t in (-0.2, 0, 0.2)
    ]
    assert np.log(upper / lower) / 3.92 == pytest.approx((-np.diff(heights, 2)[0] / 0.04) ** -0.5, rel=0.1)
