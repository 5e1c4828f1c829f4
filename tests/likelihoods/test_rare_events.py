"""Rare classes and counts are right on average, against numerical integration and the rate itself."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import ogive as og
from ogive.likelihoods.base import Observed


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson"])
def test_many_small_skews_add_up(likelihood):
    """Four distant sites with 100 rows each: no row moves its site's level much, but together they do."""
    events, f = np.array([0, 1, 2, 5]), np.linspace(-20, 5, 2001)[:, None]
    x, y = np.repeat(np.arange(4.0), 100), (np.arange(100) < events[:, None]).ravel().astype(int)
    rate = special.expit(f) if likelihood == "bernoulli" else np.exp(f)
    chance = (
        stats.binom.pmf(events, 100, rate) if likelihood == "bernoulli" else stats.poisson.pmf(events, 100 * rate)
    )
    weights = stats.norm.pdf(f, -4, 1.5) * chance
    post = og.GP(og.RBF(sd=1.5, length=0.01), likelihood, mean=-4.0).fit(x, y)
    exact = (weights * rate).sum(axis=0) / weights.sum(axis=0)
    assert post.predict(np.arange(4.0)).mean == pytest.approx(exact, rel=0.05)  # the mode's are up to 60% too high


def test_two_percent_of_positives_are_predicted_at_their_rate():
    predicted, observed = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1200, 5))
        y = rng.random(600) < special.expit(1.5 * x[:600, 0] + np.sin(2 * x[:600, 1]) - 5.1)
        predicted.append(
            og.GP(og.Matern(), "bernoulli").fit(x[:600], y).predict(x[600:]).probabilities[:, 1].mean()
        )
        observed.append(y.mean())
    assert np.mean(observed) == pytest.approx(0.02, rel=0.15)
    assert np.mean(predicted) == pytest.approx(np.mean(observed), rel=0.1)


def test_each_of_several_classes_is_predicted_at_its_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    y = np.argmax(np.c_[np.zeros(600), 1.5 * x - [1, 4.5, 4.5]] + rng.gumbel(size=(600, 4)), axis=1)
    rates = np.bincount(y) / 600
    assert rates.min() < 0.03
    assert og.GP(og.Matern(), "multiclass").fit(x, y).predict(x).probabilities.mean(axis=0) == pytest.approx(
        rates, rel=0.1
    )


@pytest.mark.parametrize("sd", [0.05, 1.0, 4.0, 30.0])
@pytest.mark.parametrize("mean", [-25.0, -4.0, 0.3, 6.0])
def test_a_labels_site_has_the_moments_of_its_exact_posterior(mean, sd):
    f = np.linspace(mean - 12 * sd, mean + 12 * sd, 20001)
    weights = stats.norm.pdf(f, mean, sd) * special.expit(f)
    weights /= integrate.trapezoid(weights)
    centre = weights @ f
    site = og.Bernoulli().site(Observed(np.ones(1)), np.array([mean]), np.array([sd**2]))
    variance = 1 / (site.precision + sd**-2)
    assert variance == pytest.approx(weights @ (f - centre) ** 2, rel=1e-4)
    assert variance * (site.information + mean / sd**2) == pytest.approx(centre, abs=1e-4 * sd)
