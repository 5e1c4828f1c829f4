"""The CRPS and quantiles of every kind of prediction, against sums and integrals of the definition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import ogive as og
from ogive.gaussian import Gaussian
from ogive.likelihoods.distribution import NormalMarginals
from ogive.likelihoods.scores import LEVELS, integrated_crps
from ogive.likelihoods.transforms import LOG, on_scale
from ogive.queries.estimate import Estimate


def by_definition(cdf, y, low=-np.inf):
    return (
        integrate.quad(lambda t: cdf(t) ** 2, low, y)[0] + integrate.quad(lambda t: (1 - cdf(t)) ** 2, y, np.inf)[0]
    )


def integrated(law, y, whole_numbers=False):
    return integrated_crps(y, law.ppf(LEVELS[:, None] + 0 * y), law.cdf, whole_numbers)


def test_a_gaussian_has_the_closed_form_and_a_certain_value_its_absolute_error():
    found = NormalMarginals(Gaussian([1.0, 1.0, 1.0], sd=[2.0, 0.0, 0.0])).crps([4.0, -2.0, 1.0])
    assert_allclose(found, [by_definition(stats.norm(1, 2).cdf, 4), 3, 0])


@pytest.mark.parametrize("law", [stats.norm(3, 2), stats.t(2), stats.gamma(0.3), stats.beta(0.5, 4)])
def test_the_integral_suits_any_shape(law):
    y = law.ppf([0.001, 0.3, 0.5, 0.7, 0.999])
    expected = [by_definition(law.cdf, one, law.support()[0]) for one in y]
    assert_allclose(integrated(law, y), expected, rtol=2e-3)


@pytest.mark.parametrize("sd", [0.01, 1.0, 3.0])
def test_a_lognormal(sd):
    z = np.array([-9.0, -1, 0, 0.4, 2, 9])
    y, mean = np.exp(sd * z), np.exp(sd**2 / 2)
    expected = y * (2 * stats.norm.cdf(z) - 1) - 2 * mean * (
        stats.norm.cdf(z - sd) - stats.norm.sf(sd / np.sqrt(2))
    )
    assert_allclose(on_scale(Gaussian(np.zeros(6), sd=sd), LOG).crps(y), expected, rtol=2e-3)


@pytest.mark.parametrize("center", [-1.5, 0.0, 2.0])
def test_an_atom_at_zero(center):
    law, y = stats.norm(center), np.array([0.0, 0.3, 5.0])
    quantiles = np.maximum(law.ppf(LEVELS[:, None] + 0 * y), 0)
    found = integrated_crps(y, quantiles, lambda t: law.cdf(t) * (t >= 0), False)
    assert_allclose(found, [by_definition(law.cdf, one, 0) for one in y], rtol=1e-3)


@pytest.mark.parametrize(
    "law", [stats.poisson(0.05), stats.poisson(4), stats.poisson(900), stats.nbinom(0.2, 0.01)]
)
def test_counts_are_summed(law):
    y, steps = np.array([0, 1, 2.5, 30, 910]), np.arange(0, 4000, 0.5)[:, None]
    expected = 0.5 * np.square(law.cdf(steps) - (steps >= y)).sum(axis=0)
    assert_allclose(integrated(law, y, True), expected, rtol=2e-3)


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial(dispersion=0.5)", "student_t(scale=1)"])
def test_predictions_agree_with_their_draws(likelihood):
    model = og.GP(og.Matern(length=2, sd=1), likelihood, mean=1.0)
    found = model.fit([0.0, 1, 2, 3], [1, 4, 2, 7]).predict([0.5, 6.0, 2.0])
    draws, y = found.sample(100_000, rng=0), np.array([0, 9, 3])
    expected = np.abs(draws - y).mean(axis=0) - np.abs(np.diff(draws, axis=0)).mean(axis=0) / 2
    assert_allclose(found.crps(y), expected, rtol=0.02)
    assert_allclose(found.quantile([0.1, 0.9]), np.column_stack(found.interval(0.8)), rtol=1e-6)
    assert ("median" in found.to_frame()) == (likelihood[0] != "s")
    assert np.isnan(found.crps([1, np.nan, 2])).tolist() == [False, True, False]


def test_classes_get_the_brier_score():
    model = og.GP(og.Matern(length=2, sd=1), "multiclass")
    found = model.fit([0.0, 1, 2, 3], list("aabb")).predict([0.5, 3.0])
    assert_allclose(found.crps(["b", "a"]), np.square(found.probabilities[:, 1] - [1, 0]))


def test_an_estimate_is_scored_exactly_or_from_its_draws():
    expected = by_definition(stats.norm(1, 2).cdf, 4)
    assert Estimate(Gaussian(1.0, sd=2.0)).crps(4) == pytest.approx(expected)
    drawn = Estimate(stats.norm(1, 2).ppf((np.arange(5000) + 0.5) / 5000))
    assert drawn.crps(4) == pytest.approx(expected, rel=1e-3) and drawn.to_dict()["median"] == pytest.approx(1)


def test_several_outputs_are_scored_by_name():
    x = np.linspace(0, 5, 12)
    y = pd.DataFrame({"a": np.sin(x), "b": np.cos(x) + x})
    found = og.fit(x, y, kernel="rbf(length=2) * related", noise=0.1).predict(x)
    assert_allclose(found.crps(y[["b", "a"]])["b"], found["b"].crps(y["b"]))
    assert_allclose(found.quantile([0.1, 0.9])["b"], found["b"].quantile([0.1, 0.9]))
    assert_allclose(found.quantile(0.5), found.median)
