"""Seeded random cases against SciPy and the textbook formulas, at full and at lower rank."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from ogive import Gaussian, OgiveError


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-8, atol=1e-8)


def same(g, mean, cov):
    close(g.mean, mean)
    close(g.cov, cov)


def random_gaussian(rng, rank):
    root = rng.normal(size=(6, rank))
    return Gaussian(rng.normal(size=6), cov=root @ root.T)


@pytest.fixture(params=range(12))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=[4, 9])
def g(request, rng):
    return random_gaussian(rng, request.param)


def test_agrees_with_scipy(g, rng):
    reference, points = multivariate_normal(g.mean, g.cov, allow_singular=True), g.sample(5, rng)
    close(g.logpdf(points), reference.logpdf(points))
    close(g.entropy(), reference.entropy())
    close(g.cdf(points), norm(g.mean, g.sd).cdf(points))
    close(g.interval(0.9), norm(g.mean, g.sd).interval(0.9))
    close(g.quantile(0.1), norm(g.mean, g.sd).ppf(0.1))
    close(np.tril(g.cholesky) @ g.cholesky.T, g.cov)
    assert np.isfinite(g.logpdf(rng.normal(size=6))) == (g.rank == 6)


def test_units_change_nothing(g, rng):
    unit, point = 10.0 ** rng.integers(-12, 12, size=6), g.sample(rng=rng)
    scaled = Gaussian(g.mean * unit, cov=g.cov * np.outer(unit, unit))
    close(scaled.mahalanobis(point * unit), g.mahalanobis(point))
    close(scaled.condition({0: unit[0]}).sd / unit[1:], g.condition({0: 1}).sd)


def test_conditioning(g):
    once, twice = g.condition({0: 1, 1: -2}), g.condition({0: 1}).condition({0: -2})
    gain = g.cov[2:, :2] @ np.linalg.inv(g.cov[:2, :2])
    for result in once, twice:
        same(result, g.mean[2:] + gain @ ([1, -2] - g.mean[:2]), g.cov[2:, 2:] - gain @ g.cov[:2, 2:])
    close(g.condition({0: 50, 1: 7}).cov, once.cov)
    assert np.linalg.eigvalsh(g[2:].cov - once.cov).min() > -1e-10
    same(g[[0, 1, 4]][[2, 0]], g.mean[[4, 0]], g.cov[np.ix_([4, 0], [4, 0])])


@pytest.mark.parametrize("noise_sd", [[0.3, 1, 2], [0, 1, 0], [0, 0, 0]])
def test_observe(g, rng, noise_sd):
    matrix, y = rng.normal(size=(3, 6)), rng.normal(size=3)
    spread = matrix @ g.cov @ matrix.T + np.diag(noise_sd) ** 2
    gain = g.cov @ matrix.T @ np.linalg.inv(spread)
    posterior, log_evidence = g.observe(matrix, y, noise_sd=noise_sd)
    same(posterior, g.mean + gain @ (y - matrix @ g.mean), g.cov - gain @ matrix @ g.cov)
    close(log_evidence, multivariate_normal(matrix @ g.mean, spread).logpdf(y))


def test_an_exact_observation_can_be_repeated_but_not_contradicted(g, rng):
    row = rng.normal(size=6)
    posterior, _ = g.observe(row, 2.0, noise_sd=0)
    assert (row @ posterior).sd == 0 and posterior.rank == g.rank - 1
    same(posterior.observe(row, 2.0, noise_sd=0)[0], posterior.mean, posterior.cov)
    with pytest.raises(OgiveError, match=r"y\[0\] cannot be 2.01.*at 2"):
        posterior.observe(row, 2.01, noise_sd=0)


@pytest.mark.parametrize("rank", [4, 9])
def test_product(g, rng, rank):
    h = random_gaussian(rng, rank)
    gain = g.cov @ np.linalg.inv(g.cov + h.cov)
    both, log_z = g.product(h)
    same(both, g.mean + gain @ (h.mean - g.mean), gain @ h.cov)
    close(log_z, multivariate_normal(g.mean, g.cov + h.cov).logpdf(h.mean))
    close(g.product(h + 5)[0].cov, both.cov)
    same(g.product(g)[0], g.mean, g.cov / 2)


def test_precision_and_divergence(rng):
    g, h, embed = random_gaussian(rng, 9), random_gaussian(rng, 9), rng.normal(size=(8, 6))
    close(h.precision, np.linalg.inv(h.cov))
    same(Gaussian.from_precision(g.precision, information=g.information), g.mean, g.cov)
    ratio = h.precision @ g.cov
    expected = (np.trace(ratio) - 6 + h.mahalanobis(g.mean) ** 2 - np.linalg.slogdet(ratio)[1]) / 2
    close([g.kl_divergence(h), (embed @ g).kl_divergence(embed @ h)], expected)
    assert (embed @ g).kl_divergence(embed[::-1] @ h) == np.inf


def test_a_long_filter_stays_accurate():
    step, g, cov = np.array([[1.8, -0.9], [1, 0]]), Gaussian([0, 0], sd=1), np.eye(2)
    for _ in range(200):
        g, _ = (step @ g).plus_independent(Gaussian([0, 0], sd=[1, 0])).observe([1, 0], 0, noise_sd=3)
        cov = step @ cov @ step.T + np.diag([1, 0])
        cov -= np.outer(cov[0], cov[0]) / (cov[0, 0] + 9)
    close(g.cov, cov)
