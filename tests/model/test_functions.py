"""Draws as functions have the posterior's mean and covariance, wherever they are evaluated."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.hyperparameters.uncertainty import with_uncertain_parameters
from ogive.kernels.columns import InputColumn, numbered_columns
from ogive.kernels.features import terms_of
from ogive.kernels.pairs import AllPairs
from ogive.queries.draws import Paths
from ogive.solvers import paths


class Cauchy(og.Radial):
    def profile(self, r2):
        return 1 / (1 + r2)

    def slope(self, r2):
        return -1 / (1 + r2) ** 2


class Heir(og.RBF):
    profile, slope = Cauchy.profile, Cauchy.slope


class Tent(og.Radial):
    """Valid on one column only, so it is no blend of RBF kernels."""

    def profile(self, r2):
        return np.maximum(1 - np.sqrt(r2), 0)

    def slope(self, r2):
        return -0.5 * (r2 < 1) / np.sqrt(r2)


class Band(Tent):
    def profile(self, r2):
        return np.sinc(np.sqrt(r2))

    def spectrum(self, count, rng):
        return rng.uniform(0, 0.5, (count, 1)) / self.length


def widened(post):
    return og.Posterior(with_uncertain_parameters(post.core))


def eastwards(rows):
    return rows[:, 0] - 1.7e9


def features(kernel, x, rng):
    """Columns whose outer products add up to the covariance of one group of draws."""
    columns = []
    for term in terms_of(kernel, x, paths.WAVES, rng):
        waves = np.sqrt(term.spectrum.masses) * np.exp(2j * np.pi * term.place(x) @ term.spectrum.frequencies.T)
        columns += [term.sd * envelope[:, None] * waves for envelope in term.envelope(x).T]
    return np.hstack(columns)


def assert_drawn_from(draws, mean, covariance):
    sd, error = np.sqrt(covariance.diagonal()), 4.5 / np.sqrt(len(draws))
    assert_allclose((draws.mean(axis=0) - mean) / sd, 0, atol=error)
    assert_allclose((np.cov(draws.T) - covariance) / np.outer(sd, sd), 0, atol=1.5 * error)


@pytest.mark.parametrize(
    ("text", "tolerance"),
    [
        ("linear([0.5, 1, 2], 0.3, 0.2) + constant(2)", 1e-12),
        ("cosine(1.1, [1.7, 2.3, 4]) * linear(1, 1, 0) * 3", 1e-12),
        ("periodic(1.1, 0.6, 1.7, columns=a) * seasonal(1, 1.4, 3, columns=b)", 1e-12),
        ("categorical(1.3, 0.4)", 1e-4),
        ("categorical(1.3, [0.4, 0], columns=[group, a])", 0.04),
        ("rbf(1.2, [0.7, 1.1, 2, 1.5])", 0.04),
        ("matern(0.5, 1.2, 1.5, columns=[a, b, c])", 0.04),
        ("matern(2.5, 1.2, [1, 2, 3, 0.8])", 0.04),
        ("matern(1.5, 1, 0.8, columns=group)", 0.04),
        ("matern(1.5, 1.2, [0.5, 4], angle=25, columns=[c, a])", 0.04),
        ("rational_quadratic(0.8, 1.3, 0.6)", 0.04),
        ("periodic(1.1, 0.5, [1.7, 1, 3])", 0.04),
        ("oscillator(1, 2, 5, columns=a) + oscillator(1, 2, 0.1, columns=b)", 0.04),
        ("wiener(1, start=0.3, columns=a) + wiener(1, integrated=true, start=-1, columns=b)", 0.04),
        ("changepoint(rbf(1.2, 0.7), matern(1.5, 0.6, 2), at=0.3, width=2, columns=b)", 0.04),
        ("sphere(matern(1.5, 1, 200), columns=[a, b]) * rbf(1, 2, columns=c)", 0.04),
        ("(rbf(1, 1) + linear(1, 1, 0)) * (categorical(1, 0.3) + cosine(0.4, 2))", 0.04),
        ("cauchy(1.1, 1.8)", 0.04),
        ("heir(1.1, 1.8)", 0.04),
        ("band(1, 0.8, columns=a)", 0.04),
    ],
)
def test_waves_add_up_to_the_kernel(text, tolerance):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(-2, 2, (12, 3)), rng.integers(0, 3, 12)])
    columns = [InputColumn("a"), InputColumn("b"), InputColumn("c"), InputColumn("group", "category")]
    kernel = og.parse_kernel(text, [Cauchy, Heir, Band]).bind(columns, x)
    waves = np.hstack([features(kernel, x, rng) for _ in range(10)])
    expected = kernel.values(AllPairs(x, x))
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose((waves @ waves.conj().T).real / 10 / scale, expected / scale, atol=tolerance)


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("matern(0.5, 1, 3)", 1),
        ("matern(1.5, 1, 1)", 2),
        ("matern(3.5, 1, 0.3)", 1),
        ("rbf(1, 0.3)", 2),
        ("periodic(1, 0.5, 0.1) * matern(1.5, 1, 1)", 1),
        ("oscillator(1, 0.05, 300)", 1),
    ],
)
def test_even_one_draw_is_not_starved_of_variance_by_dense_data(text, width):
    rng = np.random.default_rng(0)
    x, noise = rng.random((340, width)), 1e-10
    kernel = og.parse_kernel(text).bind(numbered_columns(width), x)
    matrix, waves = kernel(x), features(kernel, x, rng)
    weights = np.linalg.solve(matrix[:300, :300] + noise * np.eye(300), matrix[:300, 300:])
    expected = matrix.diagonal()[300:] - (weights * matrix[:300, 300:]).sum(axis=0)
    drawn = np.square(np.abs(waves[300:] - weights.T @ waves[:300])).sum(axis=1) + noise * (weights**2).sum(axis=0)
    assert np.median(expected) < 1e-3
    assert_allclose(np.sqrt(drawn / expected), 1, atol=0.15)


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 50)
    return x, 100 + 3 * x + np.sin(x) + rng.normal(0, 0.1, 50), np.array([-6, 0.3, 0.5, x[0], 10.5, 25])


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
def test_draws_follow_the_posterior_with_its_mean_integrated_out(series, solver):
    x, y, new = series
    post = og.GP("matern(1.5, 1, 1) + constant(0.5)", 0.1, "linear", solver).fit(x, y)
    f = post.sample_functions(1500, rng=0)
    assert_drawn_from(f(new), post(new).mean, post(new).cov)
    assert "waves" in f.approximation
    assert "approximate" in repr(f)


def test_draws_allow_for_uncertain_parameters_when_the_intervals_do(series):
    x, y, new = series
    post = widened(og.GP(og.RBF()).fit(x[:6], y[:6]))
    draws = post.sample_functions(3000, rng=0)(new)
    assert_allclose(draws.std(axis=0) / post(new).sd, 1, atol=0.12)
    assert_allclose((draws.mean(axis=0) - post(new).mean) / post(new).sd, 0, atol=0.08)


def test_a_draw_is_one_function_and_passes_through_exact_data():
    x = np.random.default_rng(0).random((30, 2)) + 1.7e9
    y = np.sin(5 * (x - 1.7e9).sum(axis=1))
    post = og.GP(og.Matern(sd=1, length=0.3), 0, mean=eastwards).fit(x, y)
    f, new = post.sample_functions(3, rng=1), np.random.default_rng(1).random((5000, 2)) + 1.7e9
    assert_allclose(f(x), np.tile(y, (3, 1)), atol=1e-8)
    assert_allclose(f(new[4321]), f(new)[:, [4321]], atol=1e-9)
    assert_allclose(pickle.loads(pickle.dumps(f))(new[:5]), post.sample_functions(3, rng=1)(new[:5]), atol=0)
    assert np.abs(f(new[:5]) - post.sample_functions(3, rng=2)(new[:5])).max() > 0.01
    assert (len(f), f(new[:0]).shape, post.sample_functions(0)(x).shape) == (3, (3, 0), (0, 30))


def test_a_new_category_has_its_own_draws_in_any_batch():
    table = pd.DataFrame({"shop": list("aabbcc"), "day": pd.date_range("2024-01-01", periods=6)})
    post = og.GP("categorical(1, 0.2) * rbf(1, 3d, columns=day)", 0.1).fit(table, [1, 2, 3, 2, 1, 0])
    new = pd.DataFrame({"shop": ["y", "z", "a"], "day": table.day[1]})
    f = post.sample_functions(1500, rng=0)
    assert_allclose(f(new[1:2])[:, 0], f(new)[:, 1], atol=1e-6)
    assert_drawn_from(f(new), post(new).mean, post(new).cov)


@pytest.mark.parametrize(
    "model", [{"transform": "log"}, {"likelihood": "poisson"}, {"likelihood": "poisson", "solver": "vecchia"}]
)
def test_draws_are_in_the_units_of_the_target(series, model):
    x, _, new = series
    counts = 1 + np.random.default_rng(0).poisson(np.exp(2 + np.sin(x)))
    post = og.GP("matern(2.5, 1, 2)", **model).fit(x, counts)
    f = post.sample_functions(1000, rng=0)
    assert_allclose(f(new), np.exp(f.latent(new)))
    assert_drawn_from(f.latent(new), post.latent(new).mean, post.latent(new).cov)


def test_draws_of_classes_are_probabilities(series):
    x, _, new = series
    two = og.GP("rbf(2, 2)", "bernoulli").fit(x, np.where(x > 5, "yes", "no"))
    assert_allclose(two.sample_functions(500, 0)(new).mean(axis=0), two.predict(new).probabilities[:, 1], atol=0.06)
    three = og.GP("rbf(2, 2)", "multiclass").fit(x, np.digitize(x, [3, 7]))
    draws = three.sample_functions(300, 0)(new)
    assert_allclose(draws.sum(axis=2), 1)
    assert_allclose(draws.mean(axis=0), three.predict(new).probabilities, atol=0.08)


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_gradient_matches_finite_differences(solver):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(1, 3, (25, 3)), rng.uniform(1, 3, (4, 3))
    kernel = (
        "warped(rbf(1, 0.5), log) * linear(1, 1, 0, columns=0) + matern(2.5, 1, [1, 2], angle=30, columns=[2, 1])"
    )
    post = og.GP(kernel, 0.1, "linear", solver).fit(x, np.sin(x.sum(axis=1)))
    draws = Paths.of(post.core.process, 3, rng)
    expected = [(draws.values(new + step) - draws.values(new - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert_allclose(draws.gradient(new), np.stack(expected, axis=-1), atol=1e-5)


def test_a_kernel_without_a_spectrum_is_refused_with_a_way_out(series):
    x, y, _ = series
    with pytest.raises(og.OgiveError, match=r"tent.*post\(x\)\.sample.*spectrum\(count, rng\)"):
        og.GP(Tent(1, 2), 0.1).fit(x, y).sample_functions(1)


def test_a_sample_on_a_large_grid_needs_no_square_matrix_and_says_so():
    rng = np.random.default_rng(0)
    x, grid = rng.random((40, 2)), rng.random((20_000, 2))
    gp = og.GP(og.Matern(1.5, 2, 0.03), 0.1, mean=5.0)
    for gaussian in (gp(grid), gp.fit(x, rng.normal(5, 2, 40))(grid)):
        tracemalloc.start()
        with pytest.warns(UserWarning, match="20,000 points are approximate") as caught:
            draws = gaussian.sample(8, rng=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 50e6
        assert caught[0].filename == __file__
        assert np.std((draws - gaussian.mean) / gaussian.sd) == pytest.approx(1, abs=0.05)


@pytest.mark.filterwarnings("error")
def test_a_long_series_is_drawn_exactly(series):
    times, gp = np.arange(20_000.0) + 100, og.GP(og.Matern(0.5, 2, 3), 0.1, mean=0.0, solver="dense")
    for draw in (gp(times).sample(rng=0), gp.fit(*series[:2])(times).sample(rng=0)):
        innovations = (draw[1:] - np.exp(-1 / 3) * draw[:-1]) / (2 * np.sqrt(1 - np.exp(-2 / 3)))
        assert innovations.std() == pytest.approx(1, abs=0.02)
        assert abs(np.corrcoef(innovations[1:], innovations[:-1])[0, 1]) < 0.03
