"""Where the Vecchia solver approximates, it stays close to the dense one and consistent with itself."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive as og
from ogive import parallel, progress
from ogive.inference import blocks
from ogive.inference.fitted import condition
from ogive.kernels.columns import numbered_columns
from ogive.solvers.choice import MOST_DENSE_ROWS, choose_solver
from ogive.solvers.target import Target
from ogive.solvers.vecchia import batched_cholesky, joint, low_rank, regression
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.solver import Vecchia
from ogive.solvers.vecchia.tree import MISSING

FIELD = og.Matern(1.5, sd=1.0, length=[0.1, 0.3])


def bound(kernel, x):
    return kernel.bind(numbered_columns(x.shape[1]), x)


def sample(kernel, x, noise):
    root = np.linalg.cholesky(kernel(x) + noise**2 * np.eye(len(x)))
    return root @ np.random.default_rng(1).standard_normal(len(x))


def both(kernel, noise, x, y):
    return [og.GP(kernel, og.Noise(noise), solver=solver).fit(x, y) for solver in ("vecchia", "dense")]


def assert_unseen(near, exact, of_mean=0.1):
    assert np.sqrt(np.mean(((near.mean - exact.mean) / exact.sd) ** 2)) < of_mean
    assert np.sqrt(np.mean((near.sd / exact.sd - 1) ** 2)) < 0.05


def grid(low, high, count):
    return np.stack(np.meshgrid(*[np.linspace(low, high, count)] * 2), axis=-1).reshape(-1, 2)


@pytest.fixture(scope="module")
def sites():
    x = np.random.default_rng(0).random((800, 2))
    x = x[np.hypot(*(x - 0.5).T) > 0.15]
    return x, sample(FIELD, x, 0.1)


@pytest.fixture(scope="module")
def fits(sites):
    return both(FIELD, 0.1, *sites)


@pytest.mark.parametrize(
    "kernel",
    [
        FIELD,
        og.RBF(1.0, [0.2, 2.0], angle=30.0),
        og.Periodic(1.0, 1.0, 0.3, columns=0) * og.RBF(1.0, 0.5),
        og.Warped(og.RBF(1.0, 0.5), np.exp),
    ],
)
def test_neighbours_are_the_most_correlated_earlier_rows(kernel):
    x = np.random.default_rng(0).random((300, 2))
    search = NeighbourSearch(bound(kernel, x), x)
    found, matrix = search.earlier(7), kernel(x)
    for place, row in enumerate(search.order):
        earlier = search.order[:place]
        assert set(found[row]) - {MISSING} == set(earlier[np.argsort(-matrix[row, earlier])[:7]])


def test_neighbours_of_a_sum_are_distinct(sites):
    x, _ = sites
    kernel = FIELD + og.RBF(0.5, 0.2, columns=1) + og.Periodic(0.3, 1.0, 0.2, columns=0)
    for row in NeighbourSearch(bound(kernel, x), x).around(grid(0, 1, 5), 64):
        assert len(set(row[row != MISSING])) == np.count_nonzero(row != MISSING) >= 48


@pytest.mark.parametrize("noise", [0.01, 0.0])
def test_gradient_is_that_of_the_approximation(sites, noise):
    x, y = sites[0][:200], np.column_stack([sites[1][:200], np.ones(200)])
    learn = og.Learn
    kernel = bound(og.Matern(0.5, learn(1.0), [learn(0.2), learn(0.3)]) + og.Linear(learn(1.0), learn(2.0), 0.5), x)
    solver, weights = Vecchia(x, neighbours=5), (np.array([1.0, -0.3]), np.diag([0.0, 0.2]))

    def objective(free):
        factor = solver.factor(
            kernel.with_unconstrained(free[:-1]), np.full(200, noise * np.exp(free[-1])), learning=True
        )
        log_det, gram = factor.evidence_terms(y)
        return -0.5 * (log_det + np.vdot(np.outer(weights[0], weights[0]) + weights[1], gram))

    noises = np.full(200, noise)
    score = solver.factor(kernel, noises, learning=True).score(y, noises[None], lambda _: weights)
    start = np.array([p.role.to_unconstrained(p.value) for p in kernel.learned()] + [0.0])
    expected = [(objective(start + step) - objective(start - step)) / 2e-5 for step in 1e-5 * np.eye(len(start))]
    assert_allclose(score.gradient, expected, rtol=1e-5, atol=1e-5)


def test_information_is_fishers(sites):
    x = sites[0][:40]
    kernel, noise = bound(og.RBF(og.Learn(1.0), og.Learn(0.3)), x), np.full(40, 0.1)
    score = (
        Vecchia(x)
        .factor(kernel, noise, True)
        .score(x[:, :1], noise[None], lambda _: (np.ones(1), np.zeros((1, 1))))
    )
    matrix, r2 = kernel(x), np.square(x[:, None] - x).sum(axis=2) / 0.3**2
    moved = np.linalg.solve(matrix + np.diag(noise), np.array([2 * matrix, matrix * r2, np.diag(noise)]))
    assert_allclose(score.information, 0.5 * np.einsum("pij,qji->pq", moved, moved))


def test_predictions_and_leave_one_out_match_dense(fits):
    near, exact = fits
    assert_unseen(near(grid(-0.1, 1.1, 12)), exact(grid(-0.1, 1.1, 12)))
    assert_unseen(near.loo(), exact.loo())
    assert "approximate: 24 neighbours" in near.summary()


def test_learns_what_dense_learns(sites):
    near, exact = both(og.Matern(1.5), None, *sites)
    assert_allclose([p.value for p in near.gp.spec.learned()], [p.value for p in exact.gp.spec.learned()], rtol=0.1)


def test_neighbours_follow_the_learned_lengths():
    x = np.random.default_rng(0).random((500, 5))
    solver, noise = Vecchia(x, neighbours=8), np.full(500, 1e-4)
    round_, narrow = bound(og.RBF(1.0, 0.3), x), bound(og.RBF(1.0, [0.03, 9, 9, 9, 9]), x)
    solver.members(round_)
    assert solver.adapted(round_, noise) is solver
    before, after = (
        s.factor(narrow, noise, True).evidence_terms(x)[0] for s in (solver, solver.adapted(narrow, noise))
    )
    assert after < before - 500


@pytest.mark.parametrize(("most_exact", "told"), [(0, "240 for each prediction"), (240, "all the rows")])
def test_smooth_data_in_many_columns_get_more_neighbours_or_all(monkeypatch, most_exact, told):
    monkeypatch.setattr(low_rank, "MOST_EXACT_ROWS", most_exact)
    x, kernel = np.random.default_rng(0).random((260, 6)), og.RBF(1.0, 0.8)
    near, exact = both(kernel, 0.01, x[:240], sample(kernel, x[:240], 0.01))
    assert told in near.approximation
    assert_unseen(near.predict(x[240:]), exact.predict(x[240:]))


@pytest.mark.parametrize("likelihood", ["gaussian", "bernoulli"])
def test_in_many_columns_blocks_learn_what_dense_learns(monkeypatch, likelihood):
    monkeypatch.setattr(blocks, "SIZES", (300, 300))
    rng = np.random.default_rng(0)
    x = rng.random((700, 5))
    y = np.sin(4 * x[:, 0] * x[:, 1]) + np.cos(3 * x[:, 2:].sum(axis=1)) + rng.normal(0, 0.05, 700)
    y = y if likelihood == "gaussian" else y + rng.normal(0, 0.3, 700) > 0.5
    near, exact = (og.GP("matern", likelihood, solver=name).fit(x[:600], y[:600]) for name in ("vecchia", "dense"))
    scores = [post.predict(x[600:]).logpdf(y[600:]).mean() for post in (near, exact)]
    assert scores[0] == pytest.approx(scores[1], abs=0.03)
    assert condition(near.gp.spec, near.data, "dense").log_evidence > exact.log_evidence - 5


@pytest.mark.parametrize(
    "text",
    [
        "cosine(1, 1.3)",
        "cosine(1, 1.3) + matern(0.5, 0.3, 0.1)",
        "rbf(2, 8) + periodic(1, 1, 1) * rbf(1, 60) + linear(0.1, 1, 0) + matern(0.5, 0.3, 0.1)",
    ],
)
def test_low_rank_terms_and_their_bands_come_from_all_the_rows(text):
    x, new, kernel = np.random.default_rng(0).uniform(0, 20, 900), np.linspace(0, 24, 60), og.parse_kernel(text)
    near, exact = both(kernel, 0.3, x, sample(kernel, x, 0.3))
    assert "inducing points" in near.approximation
    assert_unseen(near(new), exact(new), of_mean=0.03)
    assert_unseen(near.loo(), exact.loo(), of_mean=0.03)
    for name, part in exact.components(new).items():
        assert_unseen(near.component(name, new), part, of_mean=0.05)


@pytest.mark.parametrize("terms", [None, (0,), (1,)])
def test_a_product_with_few_weights_needs_no_root_and_equals_the_matrix(terms):
    kernel = og.parse_kernel("rbf(2, 8) + matern(0.5, 0.3, 0.1) + linear(0.1, 1, 0)")
    x, new = np.random.default_rng(0).uniform(0, 20, 900), np.linspace(0, 24, 60)[:, None]
    post = og.GP(kernel, 0.3, solver="vecchia").fit(x, sample(kernel, x, 0.3))
    assert "inducing points" in post.approximation
    factor, weights = post.core.process.settled, np.isin(np.arange(60), [3, 40, 59]) * np.linspace(-1, 2, 60)
    product = factor.covariance(new, Target(terms)).times(weights)
    assert_allclose(product, factor.covariance(new, Target(terms)).dense() @ weights, atol=1e-8)


def test_a_cycle_whose_period_is_off_stays_with_the_neighbours():
    x = np.linspace(0, 60, 900)
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.05, 900)
    post = og.GP("cosine(1, 1.02) + matern(0.5, 0.05, 0.3)", 0.05, solver="vecchia").fit(x, y)
    assert "inducing points" not in post.approximation


def test_a_fine_grid_shares_factorisations(fits, monkeypatch):
    factorised, cholesky, new = [], batched_cholesky.cholesky, grid(0.1, 0.2, 50)
    assert fits[0].approximation
    monkeypatch.setattr(
        batched_cholesky,
        "cholesky",
        lambda matrix, noise: factorised.append(noise.shape[1]) or cholesky(matrix, noise),
    )
    assert_unseen(fits[0].predict(new, noise=False), fits[1](new), of_mean=0.03)
    assert 0 < sum(factorised) < len(new) / 10


def test_seasonal_forecast_and_trend_reach_past_the_nearest_rows():
    kernel = og.Periodic(1.0, 1.0, 1.0) * og.RBF(1.0, 50.0) + og.Matern(0.5, 0.2, 0.05) + og.Linear(0.3, 1.0, 0.0)
    x = np.linspace(0, 8, 800)
    near, exact = both(kernel, 0.1, x, sample(kernel, x, 0.1))
    assert_unseen(near.predict(np.linspace(8, 11, 30)), exact.predict(np.linspace(8, 11, 30)), of_mean=0.25)


def test_a_jagged_season_draws_on_the_same_time_of_other_years():
    kernel = og.Seasonal(1.0, 1.0, 1.0, harmonics=12) * og.Matern(1.5, 1.0, 50.0) + og.Matern(0.5, 0.2, 0.05)
    x = np.linspace(0, 8, 500)
    near, exact = both(kernel, 0.1, x, sample(kernel, x, 0.1))
    assert near.log_evidence == pytest.approx(exact.log_evidence, abs=30)


def test_own_kernel_and_categories(sites):
    class Cauchy(og.Radial):
        def profile(self, r2):
            return 1 / (1 + r2)

        def slope(self, r2):
            return -1 / (1 + r2) ** 2

    x = np.column_stack([sites[0][:400], np.arange(400) % 3])
    kernel = Cauchy(1.0, 0.15, columns=[0, 1]) * og.Categorical(1.0, 0.2, columns=2)
    near, exact = both(kernel, 0.2, x[:370], sample(kernel, x[:370], 0.2))
    assert_unseen(near.predict(x[370:]), exact.predict(x[370:]))


def test_many_replicates_do_not_hide_the_other_inputs():
    x, kernel = np.repeat(np.arange(4.0), 200), og.RBF(1.0, 1.5)
    near, exact = both(kernel, 0.05, x, np.sin(x) + np.random.default_rng(0).normal(0, 0.05, 800))
    new = np.array([0.4, 1.3, 2.6])
    assert_allclose(near(new).mean, exact(new).mean, atol=0.05)
    assert_allclose(near.predict(new).sd, exact.predict(new).sd, rtol=0.25)


@pytest.mark.parametrize("most_in_lanes", [regression.MOST_IN_LANES, 0], ids=["lanes", "blocks"])
def test_no_noise_and_repeated_rows_interpolate(sites, monkeypatch, most_in_lanes):
    monkeypatch.setattr(regression, "MOST_IN_LANES", most_in_lanes)
    x = np.vstack([sites[0][:150], sites[0][:30]])
    y = np.sin(3 * x[:, 0]) * x[:, 1]
    post = og.GP(og.RBF(1.0, 0.5), og.Noise(0.0), solver="vecchia").fit(x, y)
    assert_allclose(post(x).mean, y, atol=1e-5)
    assert post(x).sd.max() < 1e-5
    assert 0 < post.jitter < 1e-10


@pytest.mark.parametrize("most_in_lanes", [regression.MOST_IN_LANES, 0], ids=["lanes", "blocks"])
def test_an_invalid_kernel_is_refused(sites, monkeypatch, most_in_lanes):
    monkeypatch.setattr(regression, "MOST_IN_LANES", most_in_lanes)

    class Box(og.Radial):
        def profile(self, r2):
            return 1.0 * (r2 < 1)

        def slope(self, r2):
            return 0 * r2

    with pytest.raises(og.OgiveError, match="valid covariance"):
        og.GP(Box(1.0, 0.1), og.Noise(0.01), solver="vecchia").fit(*sites).predict([[0.5, 0.5]])


def test_a_marginal_ignores_the_batch(fits):
    new = grid(0, 1, 9)
    together = fits[0](new)
    for row in (0, 13, 40):
        alone = fits[0](new[row : row + 1])
        assert_allclose([alone.mean[0], alone.sd[0]], [together.mean[row], together.sd[row]], rtol=1e-10)


def test_row_order_units_and_threads_change_nothing(sites, fits, monkeypatch):
    (x, y), new = sites, grid(0, 1, 5)
    monkeypatch.setattr(parallel, "allowed_threads", lambda: 3)
    scaled = og.GP(og.Matern(1.5, 1e-9, [100.0, 300.0]), og.Noise(1e-10), solver="vecchia")
    other = scaled.fit(1e3 * x[::-1] + 1e6, 1e-9 * y[::-1])(1e3 * new + 1e6)
    assert_allclose([1e9 * other.mean, 1e9 * other.sd], [fits[0](new).mean, fits[0](new).sd], atol=1e-8)


def test_a_saved_model_predicts_the_same(sites, tmp_path):
    post = og.GP(og.Matern(1.5), solver="vecchia").fit(sites[0][:300], sites[1][:300])
    post.save(tmp_path / "model")
    assert_array_equal(og.load(tmp_path / "model").predict(grid(0, 1, 4)).mean, post.predict(grid(0, 1, 4)).mean)


@pytest.mark.parametrize("most_exact", [joint.MOST_EXACT, 0], ids=["kernel", "chain"])
def test_joint_predictions_keep_their_correlation(fits, monkeypatch, most_exact):
    monkeypatch.setattr(joint, "MOST_EXACT", most_exact)
    new = np.vstack([grid(0.2, 0.6, 10), [[0.2, 0.2]]])
    near, exact = (post(new) for post in fits)
    scale, average = np.outer(exact.sd, exact.sd), np.full(len(new), 1 / len(new))
    assert_allclose(near.cov / scale, exact.cov / scale, atol=0.05)
    assert_allclose(near.cov.diagonal(), near.var)
    assert_allclose((average @ near).sd, (average @ exact).sd, rtol=0.03)
    draws = near.sample(2000, rng=0)
    assert_allclose(np.cov(draws.T) / scale, exact.cov / scale, atol=0.15)
    assert_allclose(draws[:, 0], draws[:, -1], atol=1e-8)


def test_auto_is_exact_while_that_is_affordable():
    x = np.random.default_rng(0).random((MOST_DENSE_ROWS + 1, 2))
    assert choose_solver("auto", bound(FIELD, x), x[1:]).name == "dense"
    assert choose_solver("auto", bound(FIELD, x), x).name == "vecchia"


def test_an_interrupt_stops_the_remaining_work():
    done, threads = [], threading.active_count()

    def interrupt(*_):
        raise KeyboardInterrupt

    def work(span):
        done.append(span)
        threading.Event().wait(0.01)

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        parallel.for_each(work, 1000, 1, "waiting")
    assert len(done) < 500
    assert threading.active_count() == threads


def test_a_rough_map_needs_inducing_points_for_its_components_alone():
    rng = np.random.default_rng(0)
    x, new = rng.random((1500, 2)), rng.random((100, 2))
    kernel = "matern(2.5, 1, 0.7) + matern(1.5, 0.2, 0.05)"
    y = og.GP(kernel)(x).sample(1, rng=1)[0] + rng.normal(0, 0.1, len(x))
    near, exact = (og.GP(kernel, 0.1, solver=solver).fit(x, y) for solver in ("vecchia", "dense"))
    assert "inducing points" not in near.approximation
    for ours, theirs in (near(new), exact(new)), (near.component("trend", new), exact.component("trend", new)):
        assert np.sqrt(np.mean(((ours.mean - theirs.mean) / theirs.sd) ** 2)) < 0.1
        assert np.median(ours.sd / theirs.sd) == pytest.approx(1, abs=0.03)


def test_intervals_of_parameters_from_the_information_are_near_the_hessians(monkeypatch):
    monkeypatch.setattr("ogive.hyperparameters.landscape.MOST_DENSE_ROWS", 0)
    rng = np.random.default_rng(0)
    x = rng.random((900, 2))
    y = og.GP("matern(1.5, 1, 0.1)")(x).sample(1, rng=1)[0] + rng.normal(0, 0.2, len(x))
    near, exact = (og.GP("matern(1.5)", solver=solver).fit(x, y).parameters() for solver in ("vecchia", "dense"))
    np.testing.assert_allclose(near[["lower", "upper"]], exact[["lower", "upper"]], rtol=0.05)
