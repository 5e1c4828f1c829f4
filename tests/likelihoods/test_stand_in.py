"""The low-rank stand-in against the matrix written out, and fits with it against fits without."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ogive as og
from ogive.inference import stand_in
from ogive.kernels.pairs import AllPairs
from ogive.solvers.dense import Dense
from ogive.solvers.low_rank import LowRank


@pytest.mark.parametrize("kernel", ["matern", "rbf(columns=[a, b]) + linear(columns=[a])", "matern * related"])
def test_the_factor_is_that_of_the_low_rank_matrix(kernel):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=70), "b": rng.normal(size=70), "c": rng.choice(["p", "q"], 70)})
    post = og.GP(kernel, "poisson").fit(table, rng.poisson(np.exp(np.sin(3 * table.a) + table.b / 2)))
    kernel, x, noise, y = post.core.spec.kernel, post.core.data.x, rng.uniform(1, 4, 70), rng.normal(size=(70, 1))
    pivots = LowRank(Dense(x), kernel, np.zeros(0, int)).grown(1 / noise, 10).pivots[:10]

    def written_out(free):
        whole = kernel.with_unconstrained(free).values(AllPairs(x, x))
        matrix = whole[:, pivots] @ np.linalg.solve(whole[np.ix_(pivots, pivots)], whole[pivots])
        np.fill_diagonal(matrix, whole.diagonal() + noise)
        return matrix

    def evidence(free):
        return stats.multivariate_normal.logpdf(y[:, 0], cov=written_out(free))

    free, factor = kernel.unconstrained(), LowRank(Dense(x), kernel, pivots).factor(noise)
    inverse = np.linalg.inv(written_out(free))
    assert factor.solve(y) == pytest.approx(inverse @ y, abs=1e-6)
    assert factor.inverse_diagonal() == pytest.approx(inverse.diagonal(), abs=1e-6)
    score = factor.score(y, np.zeros((0, 70)), lambda gram: (np.ones(1), np.zeros((1, 1))))
    assert score.log_det == pytest.approx(-np.linalg.slogdet(inverse)[1])
    slopes = [(evidence(free + step) - evidence(free - step)) / 2e-5 for step in 1e-5 * np.eye(len(free))]
    assert score.gradient == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("likelihood", ["bernoulli", "multiclass", "negative_binomial"])
def test_a_fit_is_as_without_the_stand_in(likelihood, monkeypatch):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 3, (700, 2))
    f = 3 * np.sin(2 * x[:, 0]) * x[:, 1] - 2
    y = {
        "bernoulli": rng.random(700) < special.expit(f),
        "multiclass": np.digitize(f + rng.logistic(size=700), [-4, 4]),
        "negative_binomial": rng.poisson(np.exp(f / 4) * rng.gamma(3, 1 / 3, 700)),
    }[likelihood]
    quick = og.GP(og.Matern(), likelihood).fit(x[:600], y[:600])
    monkeypatch.setattr(stand_in, "FEWEST_ROWS", 600)
    exact = og.GP(og.Matern(), likelihood).fit(x[:600], y[:600])
    assert quick.log_evidence == pytest.approx(exact.log_evidence, abs=0.3)
    assert quick.predict(x[600:]).logpdf(y[600:]) == pytest.approx(exact.predict(x[600:]).logpdf(y[600:]), abs=0.1)


def test_a_saved_model_holds_the_sites_that_the_stand_in_found(tmp_path):
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 3, (520, 2))
    post = og.GP(og.Matern(sd=5.0, length=2.0), "multiclass").fit(x, np.digitize(x[:, 0], [0.2, 2]))
    post.save(tmp_path / "model.ogive")
    loaded = og.load(tmp_path / "model.ogive")
    assert loaded.log_evidence == pytest.approx(post.log_evidence, abs=1e-8)
    assert loaded.predict(x[:9]).probabilities == pytest.approx(post.predict(x[:9]).probabilities, rel=1e-8)
    assert loaded.for_class(0).latent(x[:9]).mean == pytest.approx(post.latent(x[:9], label=0).mean, rel=1e-8)


def test_counts_that_pin_the_function_down_are_left_to_the_dense_solver(monkeypatch):
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 3, (520, 2))
    gp, y = og.GP(og.RBF(), "poisson"), rng.poisson(np.exp(20 + 0.4 * np.sin(2 * x[:, 0]) * x[:, 1]))
    found = gp.fit(x, y).log_evidence
    monkeypatch.setattr(stand_in, "FEWEST_ROWS", 600)
    assert found == pytest.approx(gp.fit(x, y).log_evidence, abs=0.3)
