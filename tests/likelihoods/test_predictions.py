"""Predictive distributions against adaptive quadrature and their own draws."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import ogive as og
from ogive.likelihoods.base import Observed
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.transforms import Log, Logit, Transformed, on_scale


def predictive(likelihood, mean, sd, classes=()):
    latent = og.Gaussian(np.atleast_1d(mean), sd=sd)
    return likelihood.predictive([latent], Observed(np.zeros(len(latent)), classes=classes), True)


def averaged(function, mean, sd, feature, width):
    marks = np.r_[mean + sd * np.array([-12, -3, 0, 3, 12]), feature + width * np.array([-40, -6, 0, 6, 40])]
    marks = np.unique(marks)
    return integrate.quad(
        lambda f: function(f) * np.exp(-0.5 * ((f - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi)),
        marks[0], marks[-1], points=marks[1:-1], epsabs=0, epsrel=1e-7,
    )[0]  # fmt: skip


@pytest.mark.parametrize(("mean", "sd"), [(0.3, 0.1), (-2, 1.3), (4, 2), (-30, 3), (50, 80), (-900, 1000)])
def test_class_probabilities_however_wide_the_latent(mean, sd):
    expected = [averaged(special.expit, sign * mean, sd, 0, 1) for sign in (-1, 1)]
    assert predictive(og.Bernoulli(), mean, sd, (0, 1)).probabilities[0] == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("dispersion", [0, 0.01, 1.5])
@pytest.mark.parametrize(("rate", "sd"), [(0.05, 2.0), (3, 0.2), (4e6, 1e-4), (4e6, 0.3)])
def test_counts_from_rare_to_millions(dispersion, rate, sd):
    size = dispersion and dispersion**-2
    law, at = (
        (stats.nbinom, lambda f: (size, size / (size + np.exp(f))))
        if size
        else (stats.poisson, lambda f: (np.exp(f),))
    )
    found = predictive(og.NegativeBinomial(dispersion) if size else og.Poisson(), np.log(rate), sd)
    for share in (0.025, 0.975):
        count = found.quantile(share)[0]
        place = (np.log(rate), sd, np.log1p(count), (1 + count) ** -0.5)
        assert found.cdf(count - 1) < share <= found.cdf(count)
        assert found.cdf(count) == pytest.approx(averaged(lambda f, k=count: law.cdf(k, *at(f)), *place), abs=1e-4)
    assert found.cdf(count) + found.prob_above(count) == pytest.approx(1)
    assert np.exp(found.log_density(count)) == pytest.approx(
        averaged(lambda f: law.pmf(count, *at(f)), *place), rel=1e-3
    )
    assert found.log_density([[-1], [0.5]]).ravel().tolist() == [-np.inf] * 2


def test_a_count_far_beyond_the_prediction_keeps_its_log_probability():
    f = np.linspace(0, 8, 20001)
    expected = special.logsumexp(stats.poisson.logpmf(900, np.exp(f)) + stats.norm.logpdf(f, 0, 0.2), b=f[1])
    assert predictive(og.Poisson(), 0.0, 0.2).log_density(900) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("nu", [1, 4])
@pytest.mark.parametrize("sd", [0.01, 0.5, 40])
def test_student_t_plus_a_gaussian(nu, sd):
    found = predictive(og.StudentT(0.5, nu), 1.0, sd)
    for share in (0.001, 0.7):
        y = found.quantile(share)[0]
        assert averaged(lambda f, y=y: special.stdtr(nu, (y - f) / 0.5), 1, sd, y, 0.5) == pytest.approx(
            share, rel=1e-3
        )
    density = averaged(lambda f: stats.t.pdf(y, nu, f, 0.5), 1, sd, y, 0.5)
    assert found.log_density(y) == pytest.approx(np.log(density), abs=1e-3)


def test_a_log_gives_the_lognormal():
    found, law = on_scale(og.Gaussian([1.0], sd=0.8), Log()), stats.lognorm(0.8, scale=np.e)
    assert (found.mean[0], found.sd[0]) == pytest.approx((law.mean(), law.std()))
    assert np.ravel(found.interval(0.9)) == pytest.approx(law.interval(0.9))
    assert found.log_density([[2.0], [-1.0]]).ravel() == pytest.approx(law.logpdf([2.0, -1.0]))
    assert found.prob_above([[5.0], [-1.0]]).ravel() == pytest.approx(law.sf([5.0, -1.0]))


LATENT = og.Gaussian([0.5, 1.0], cov=[[0.3, 0.2], [0.2, 0.4]])
ROWS = Observed(np.zeros(2), classes=(-1, 1))


@pytest.mark.parametrize(
    "found",
    [
        on_scale(LATENT, Log()),
        on_scale(LATENT * 4, Logit()),
        Transformed(og.StudentT(0.7).predictive([LATENT], ROWS, True), Logit()),
        *(
            one.predictive([LATENT], ROWS, True)
            for one in (og.Poisson(), og.NegativeBinomial(0.5), og.StudentT(1, 9))
        ),
        og.Bernoulli().predictive([LATENT], ROWS, False),
    ],
)
def test_draws_have_the_stated_moments(found):
    draws = found.sample(200_000, rng=0)
    assert found.mean == pytest.approx(draws.mean(axis=0), rel=0.015)
    assert found.sd == pytest.approx(draws.std(axis=0), rel=0.015)
    assert found.cdf(0.6) == pytest.approx((draws <= 0.6).mean(axis=0), abs=0.005)
    if not isinstance(getattr(found, "transform", None), Logit) and not hasattr(found, "classes"):
        assert found.cov == pytest.approx(np.cov(draws.T), rel=0.05)


def test_draws_of_several_classes_have_their_probabilities():
    found = og.Multiclass().predictive(
        [LATENT * 3, -LATENT, LATENT - 2], Observed(np.zeros(2), classes=(0, 1, 2)), True
    )
    shares = (found.sample(8000, rng=0)[..., None] == np.arange(3)).mean(axis=0)
    assert shares == pytest.approx(found.probabilities, abs=0.02)
    chances = Labels(found.latents, found.classes, noise=False).sample(20_000, rng=0)
    expected = np.quantile(chances, [0.05, 0.95], axis=0).swapaxes(1, 2)
    assert np.array(found.probability_interval(0.9)) == pytest.approx(expected, abs=0.02)
