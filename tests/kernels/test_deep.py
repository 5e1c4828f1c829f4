"""Learned kernels: their gradients, what they find, and that they leave alone what they cannot improve."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.data.rows import Data
from ogive.hyperparameters.landscape import Landscape
from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import Trainer
from ogive.inference.fitted import condition
from ogive.inference.method import objective
from ogive.kernels.deep import learning_networks

DIRECTION = np.array([0.6, -0.5, 0.4, 0.0, 0.48])


def ridge(seed, count):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 5))
    return x, np.sin(2.5 * x @ DIRECTION) + rng.normal(0, 0.1, count)


def error(post, x, y):
    return np.sqrt(np.mean((post.predict(x).mean - y) ** 2))


@pytest.fixture(scope="module")
def post():
    return og.GP(og.Deep()).fit(*ridge(0, 120))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"a": rng.normal(size=100), "b": rng.normal(size=100), "kind": rng.choice([*"pqr"], 100)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.uniform(0, 300, 100), "D")
    return frame, np.sin(2 * (frame.a + frame.b + (frame.kind == "q"))) + rng.normal(0, 0.1, 100)


@pytest.mark.parametrize(
    ("text", "likelihood"),
    [
        ("deep(matern, units=2)", None),
        ("deep(rbf + linear, units=2) * rbf(columns=0) + deep(rbf, 1, 1, columns=[1, 2])", None),
        ("changepoint(deep(rbf, 1, 1), rbf, at=0.1, width=1, columns=0)", None),
        ("deep(rbf, units=2)", "poisson"),
    ],
)
def test_gradient_matches_finite_differences(text, likelihood):
    x, y = ridge(1, 150)  # several tiles
    data = Data.of(x[:, :3], np.round(np.exp(y + 1)) if likelihood else y)
    gp = og.GP(text, likelihood).spec.bound_to(data)
    trainer = Trainer(Learner(gp, objective(gp, data)))
    rng, count = np.random.default_rng(0), len(gp.learned())
    point = np.append(trainer.priors.starts[0], rng.normal(0, 0.4, len(trainer.layout.weights)))
    moving = trainer.model(point[:count], point[count:], np.ones(len(point) - count, bool))
    gradient = trainer.blocks[0].evaluate(moving).gradient[trainer._order(moving)]
    for step in 1e-4 * rng.normal(size=(3, len(point))):
        models = (trainer.model(*np.split(point + move, [count])) for move in (step, -step))
        above, below = (condition(model, data).log_evidence for model in models)
        assert gradient @ step == pytest.approx((above - below) / 2, rel=2e-2 if likelihood else 1e-4)


def test_finds_a_hidden_projection(post):
    x, y = ridge(9, 1000)
    assert error(post, x, y) < 0.5 * error(og.GP().fit(*ridge(0, 120)), x, y)
    lower, upper = post.predict(x).interval()
    assert 0.9 < np.mean((lower < y) & (y < upper)) < 0.99
    features = post.learned_features(x)
    assert abs(np.corrcoef(features[features.std().idxmax()], x @ DIRECTION)[0, 1]) > 0.99


def test_follows_a_step():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, 10, 100), np.linspace(0, 10, 500)
    y = (x > 6) + rng.normal(0, 0.1, 100)
    deep, plain = (error(og.GP(kernel).fit(x, y), grid, grid > 6) for kernel in ("deep", "matern"))
    assert deep < 0.75 * plain


def test_allows_for_rows_on_the_wrong_side_of_a_clean_edge():
    rng = np.random.default_rng(0)
    x, new = rng.uniform(-1, 1, (100, 2)), rng.uniform(-1, 1, (2000, 2))
    found = og.GP("deep").fit(x, 1.0 * (x.sum(axis=1) > 0.2))
    assert found.predict(new).logpdf(1.0 * (new.sum(axis=1) > 0.2)).mean() > 0.3


def test_a_refit_may_change_the_likelihood(post):
    refit = og.GP(post.gp.kernel, "student_t").fit(*ridge(0, 120))
    assert error(refit, *ridge(9, 500)) < 0.16


def test_comparison_charges_for_the_weights(post):
    frozen = post.gp.kernel.held()
    held = condition(og.GP(frozen, post.gp.likelihood).spec.bound_to(post.data), post.data)
    assert Landscape(post.core).laplace_evidence() < Landscape(held).laplace_evidence() - 10


def test_learns_nothing_from_noise():
    rng = np.random.default_rng(0)
    found = og.GP("deep").fit(rng.normal(size=(80, 4)), rng.normal(size=80))
    assert not found.learned_features().to_numpy().any()


def test_units_never_show(post):
    (x, y), (new, _), scales = ridge(0, 120), ridge(9, 50), np.array([1e-6, 1, 1e9, 3, 1])
    other = og.GP(og.Deep()).fit((x + 1e3) * scales, 1e-7 * y + 1)
    assert_allclose((other((new + 1e3) * scales).mean - 1) * 1e7, post(new).mean, atol=0.02)


def test_saves_exactly_and_prints_briefly(post, tmp_path):
    x, _ = ridge(9, 20)
    post = post.update(*ridge(5, 10))  # the scaling stays that of the first rows
    post.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    assert loaded.gp == post.gp == pickle.loads(pickle.dumps(post)).gp
    assert_allclose(loaded.predict(x).mean, post.predict(x).mean, atol=1e-9)
    assert len(repr(post)) < 300 and len(post.summary()) < 2000 and len(post.parameters()) == 9


def test_fixed_holds_the_weights_and_a_refit_moves_them(post):
    x, y = ridge(5, 120)
    assert not learning_networks(og.parse_kernel(str((post.gp.kernel + og.RBF(1, 1)).fixed())))
    assert post.gp.fixed().fit(x, y).learned_features(x).equals(post.learned_features(x))
    refit = post.gp.fit(x, y)
    assert not refit.learned_features(x).equals(post.learned_features(x))
    assert error(refit, *ridge(9, 500)) < 0.16


def test_learns_weights_when_all_else_is_fixed():
    found = og.GP("deep(rbf(sd=1, length=100))", og.Noise(0.1)).fit(*ridge(0, 120))
    assert error(found, *ridge(9, 500)) < 0.25


def test_derivatives_and_draws(post):
    x, step = ridge(9, 6)[0], 1e-5 * np.eye(5)[1]
    assert_allclose(post.derivative(x, 1).mean, (post(x + step).mean - post(x - step).mean) / 2e-5, atol=1e-5)
    draws = post.sample_functions(400, rng=0)(x)
    assert_allclose(draws.std(axis=0), post(x).sd, rtol=0.3)


def test_reads_categories_and_dates_by_name(table):
    frame, y = table
    found = og.GP("deep").fit(frame, y)
    assert found.gp.noise.sd < 0.15
    turned = frame[["day", "kind", "b", "a"]]
    assert_allclose(found.gp.fixed().fit(turned, y)(turned).mean, found(frame).mean, atol=1e-8)
    assert found.gp.fit(frame.drop(columns="day"), y).gp.noise.sd < 0.15
    with pytest.raises(og.OgiveError, match="other columns or categories"):
        found.gp.fixed().fit(frame[frame.kind != "p"], y[frame.kind != "p"])


def test_classifies():
    (x, y), (new, truth) = ridge(0, 200), ridge(9, 500)
    found = og.fit(x, y > 0, kernel="deep(matern)")
    assert np.mean((found.predict(new).probabilities[:, 1] > 0.5) == (truth > 0)) > 0.88


def test_vecchia_agrees_with_dense(post):
    found, x = og.GP(og.Deep(), solver="vecchia").fit(*ridge(0, 120)), ridge(9, 100)[0]
    assert found.solver == "vecchia"
    assert np.median(np.abs(found(x).mean - post(x).mean)) < 0.02


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deep(3)", "takes a kernel"),
        ("deep(rbf, features=0)", "whole number from 1"),
        ("deep(rbf + deep)", "cannot hold another"),
        ("warped(deep, log)", "outermost"),
        ("deep(rbf, scaling=[[0, 1]], weights=[1, 2])", "copy them whole"),
        ("deep(rbf, 16, 64)", "limit is 1,000"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(og.OgiveError, match=message):
        og.GP(text).fit(*ridge(0, 20))
