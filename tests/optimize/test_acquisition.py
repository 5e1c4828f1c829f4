import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import ogive as og
from ogive import optimize
from ogive.optimize.acquisition import log_improvement, log_probability, optimistic_gain
from ogive.optimize.scores import Acquisition, Barrier, Draw, chance_above, discounted, wall
from ogive.optimize.search import Criterion, best_setting
from ogive.optimize.space import Space
from ogive.optimize.surrogate import Modeller
from ogive.optimize.warp import SHAPES, Warp
from ogive.queries.draws import Paths

SPACE = Space({"a": og.Real(0, 1), "s": og.Choice(["x", "y", "z"]), "b": og.Real(0, 1)})


def fitted():
    rng = np.random.default_rng(0)
    x = SPACE.sample(15, rng)
    y = np.sin(9 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.1 * rng.standard_normal(15)
    return Modeller(SPACE).fit(x, y)[0].surface, SPACE.sample(6, rng)


@pytest.mark.parametrize("z", [-1e6, -2e4, -300, -40, -5, 0, 3, 29, 50])
def test_log_improvement_matches_quadrature_far_into_the_tail(z):
    if z < -1:  # E max(z − Z, 0) = φ(z) ∫ u exp(−u − u²/2z²) du / z²
        integral = quad(lambda u: u * np.exp(-u - u**2 / (2 * z**2)), 0, 60)[0]
        expected = norm.logpdf(z) + np.log(integral / z**2)
    else:
        expected = np.log(quad(lambda t: (z - t) * norm.pdf(t), -12, min(z, 12))[0])
    value, by_mean, by_sd = log_improvement(np.array([-2.0 * z]), np.array([2.0]), 0.0)
    assert value[0] == pytest.approx(expected + np.log(2), rel=1e-7)
    assert -2.0 * z * by_mean[0] + 2 * by_sd[0] == pytest.approx(1, abs=1e-7 * max(1, z**2))  # it scales with both


def test_scores_on_a_posterior_match_their_definitions():
    post = og.GP(og.RBF(sd=1.0, length=1.0), og.Noise(0.1), mean=0.0).fit([0.0, 1.0, 3.0], [0.5, -0.2, 1.0])
    x = np.array([0.5, 2.0, 6.0])
    draws, best = post(x).sample(200_000, rng=0), post([3.0]).mean[0]
    gain = optimize.expected_improvement(post, x, maximize=True)
    np.testing.assert_allclose(gain, np.maximum(draws - best, 0).mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(optimize.probability_of_improvement(post, x, 0.1), (draws < 0.1).mean(0), atol=5e-3)
    np.testing.assert_allclose(optimize.confidence_bound(post, x), 2 * draws.std(0) - draws.mean(0), atol=1e-2)
    np.testing.assert_allclose(optimize.thompson_sample(post, x, rng=1), -post(x).sample(1, rng=1)[0])


def test_the_fast_surface_equals_the_posterior():
    surface, x = fitted()
    exact = surface.process.at(x)
    np.testing.assert_allclose(surface(x), [exact.mean, exact.sd], rtol=1e-7)


@pytest.mark.parametrize(
    "make",
    [
        lambda surface: Acquisition(surface, log_improvement, -1.0),
        lambda surface: Acquisition(surface, discounted(log_probability, 0.3), -1.0),
        lambda surface: Acquisition(surface, optimistic_gain, -1.0),
        lambda surface: Barrier(Acquisition(surface, chance_above, 0.0)),
        lambda surface: Acquisition(surface, wall(2.0), 5.0),
        lambda surface: Draw(Paths.of(surface.process, 1, np.random.default_rng(0))),
    ],
)
def test_gradients_match_differences(make):
    surface, x = fitted()
    score, numbers = make(surface), ~SPACE.is_choice
    (value, gradient), (plain, differences) = (
        score.with_gradient(x, numbers),
        Criterion.with_gradient(score, x, numbers),
    )
    np.testing.assert_allclose(value, plain, atol=1e-9)
    np.testing.assert_allclose(gradient[:, numbers], differences[:, numbers], rtol=1e-3, atol=1e-3)


def test_the_search_finds_the_exact_optimum_among_many_discrete_settings():
    space = Space({f"x{j}": og.Integer(0, 9) if j % 2 else og.Choice(range(5)) for j in range(8)})
    wanted = space.sample(1, np.random.default_rng(5))[0]

    class Nearness(Criterion):
        def __call__(self, x):
            return -np.where(space.is_choice, x != wanted, 10 * (x - wanted) ** 2).sum(axis=1)

    np.testing.assert_allclose(best_setting(Nearness(), space, np.random.default_rng(0)), wanted)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_warp_has_its_inverse_and_slope(shape):
    warp, y = Warp(shape, np.array([1.0, 2, 4, 30, 500])), np.array([-3.0, 1.5, 7, 400])
    np.testing.assert_allclose(warp.inverse(warp(y)), y)
    np.testing.assert_allclose(warp.slope(y), (warp(y + 1e-5) - warp(y - 1e-5)) / 2e-5, rtol=1e-5)
