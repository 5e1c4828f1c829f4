"""Answers computed independently with NumPy and SciPy."""

import numpy as np
import pytest

from ogive import Gaussian


def near(value):
    return pytest.approx(value, abs=1e-6)


def pair(correlation, mean=(0, 0), sd=1.0):
    return Gaussian(mean, cov=sd**2 * np.array([[1, correlation], [correlation, 1]]))


def test_masses_and_tails():
    z, radii = Gaussian(0, sd=1), np.array([1, 1.96, 2, 3])
    assert z.prob_between(-radii, radii) == near([0.682689, 0.950004, 0.954500, 0.997300])
    assert z.cdf(-5) + z.prob_above(5) == pytest.approx(5.73303e-7, rel=1e-5)
    for tail in z.cdf(-9), z.prob_above(9), z.prob_between(9, np.inf):
        assert tail == pytest.approx(1.12859e-19, rel=1e-5, abs=0)
    chance = Gaussian(0.82, sd=0.03).prob_above(0.85)
    assert type(chance) is float and chance == near(0.158655)


def test_ellipses():
    assert [pair(0.7).ellipse(radius=r).level for r in (1, 2, 3)] == near([0.393469, 0.864665, 0.988891])
    ellipse = pair(0.7).ellipse(level=0.95)
    assert pair(0.7).mahalanobis(ellipse.points()) == near(2.447747)
    assert ellipse.angle == near(np.pi / 4)
    assert pair(0.7).principal_axes().variances == near([1.7, 0.3])
    assert np.linalg.det(pair(0.7).cholesky) ** 2 == near(0.51)


def test_densities():
    assert Gaussian(np.zeros(1000), sd=1).logpdf(np.zeros(1000)) == near(-918.938533)
    assert Gaussian([0, 0], cov=np.diag([1e6, 1e-6])).logpdf([0, 0]) == near(-1.837877)


def test_conditioning_and_differences():
    first, second = pair(0.7).condition({0: 1.5})[0], pair(0.8).condition({0: 1.2})[0]
    assert [first.mean, first.var, second.mean, second.sd] == near([1.05, 0.51, 0.96, 0.6])
    assert [([1, -1] @ pair(r, [0.3, 0.1], 0.2)).prob_above(0) for r in (0.75, 0)] == near([0.921350, 0.760250])


def test_sums_and_products():
    assert Gaussian(0, sd=3).plus_independent(Gaussian(0, sd=4)).sd == near(5)
    g, h = Gaussian(-1, sd=1.2), Gaussian(1.5, sd=0.6)
    total, (both, log_z) = g.plus_independent(h), g.product(h)
    assert [total.mean, total.sd, both.mean, both.sd, np.exp(log_z)] == near([0.5, 1.341641, 1, 0.536656, 0.052395])


@pytest.mark.parametrize("prior_sd", [0.5, 1e6, 1e15])
def test_precisions_add_however_vague_the_prior(prior_sd):
    posterior, _ = Gaussian(0, sd=prior_sd).observe(1, [1.0, 1.2, 0.9], noise_sd=0.01)
    assert posterior.precision == pytest.approx(1 / prior_sd**2 + 3 / 0.01**2, rel=1e-12)
