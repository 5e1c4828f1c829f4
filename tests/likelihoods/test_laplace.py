"""Laplace's approximation against scikit-learn, quadrature, finite differences and the other solvers."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessClassifier, kernels

import ogive as og
from ogive.inference import laplace, method

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 6, 60)
F = 1.5 * np.sin(X)
CASES = {
    "bernoulli": RNG.random(60) < special.expit(F),
    "multiclass": np.digitize(F + RNG.normal(0, 0.7, 60), [-0.7, 0.7]),
    "poisson": RNG.poisson(np.exp(F)),
    "negative_binomial(dispersion=~0.4)": RNG.poisson(np.exp(F + 2) * RNG.gamma(4, 1 / 4, 60)),
    "student_t(scale=~0.2)": np.r_[999, (F + 0.2 * RNG.standard_t(4, 60))[1:]],
}


@pytest.mark.parametrize("sd", [0.7, 3.0, 100.0])
def test_evidence_is_scikit_learns(sd):
    x = np.column_stack([X, np.cos(3 * X)])
    kernel = kernels.ConstantKernel(sd**2) * kernels.Matern([1.5, 4.0], nu=2.5)
    for name, count in (("bernoulli", 1), ("multiclass", 3)):
        post = og.GP(og.Matern(sd=sd, length=[1.5, 4.0]), name, mean=0.0).fit(x, CASES[name])
        peer = GaussianProcessClassifier(kernel, optimizer=None).fit(x, CASES[name])
        # scikit-learn averages over the classes.
        assert post.log_evidence == pytest.approx(count * peer.log_marginal_likelihood_value_, abs=1e-4)


def by_quadrature(kernel, x, density):
    """The exact evidence, and the posterior mean and sd at three points, on a grid."""
    axis = np.linspace(-5, 5, 81)
    white = np.stack(np.meshgrid(axis, axis, axis), axis=-1).reshape(-1, 3)
    f = white @ np.linalg.cholesky(kernel(x)).T
    weights = np.exp(-0.5 * (white**2).sum(axis=1)) * (0.125 / np.sqrt(2 * np.pi)) ** 3 * density(f).prod(axis=1)
    mean = weights @ f / weights.sum()
    return np.log(weights.sum()), mean, np.sqrt(weights @ (f - mean) ** 2 / weights.sum())


@pytest.mark.parametrize(
    ("likelihood", "y", "density"),
    [
        (og.Bernoulli(), [1, 0, 1], lambda f: special.expit(f * [1, -1, 1])),
        (og.Poisson(), [7, 2, 0], lambda f: stats.poisson.pmf([7, 2, 0], np.exp(f))),
        (og.NegativeBinomial(0.5), [7, 2, 0], lambda f: stats.nbinom.pmf([7, 2, 0], 4, 4 / (4 + np.exp(f)))),
        (og.StudentT(0.3), [0.5, 0.2, 40.0], lambda f: stats.t.pdf([0.5, 0.2, 40.0], 4, f, 0.3)),
    ],
)
def test_three_points_against_quadrature(likelihood, y, density):
    kernel, x = og.Matern(sd=1.0, length=1.0), np.array([0.0, 1.0, 2.5])
    evidence, mean, sd = by_quadrature(kernel, x, density)
    post = og.GP(kernel, likelihood, mean=0.0).fit(x, y)
    assert post.log_evidence == pytest.approx(evidence, abs=0.08)
    assert np.abs(post.latent(x).zscore(mean)).max() < 0.25
    assert post.latent(x).sd == pytest.approx(sd, rel=0.2)


def test_a_skewed_posterior_is_moved_to_its_mean():
    kernel, x = og.Matern(sd=8.0, length=1.0), np.array([0.0, 1.0, 2.5])
    _, mean, sd = by_quadrature(kernel, x, lambda f: special.expit(f * [1, 1, -1]))
    post = og.GP(kernel, "bernoulli", mean=0.0).fit(x, [1, 1, 0])
    assert "skew" in post.approximation
    assert post.latent(x).mean == pytest.approx(mean, rel=0.12)  # the mode is at half of that
    assert post.latent(x).sd == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize("solver", ["dense", "state_space"])
@pytest.mark.parametrize("name", CASES)
def test_gradient(name, solver, monkeypatch):
    monkeypatch.setattr(laplace, "LEARNING_TOLERANCE", 1e-8)
    post = og.GP("matern(sd=~1.5, length=~1.2)", name, "linear", solver).fixed().fit(X, CASES[name])
    gp = og.GP("matern(sd=~1.5, length=~1.2)", name, "linear", solver).spec.bound_to(post.data)
    objective, free = method.objective(gp, post.data), np.log([one.value for one in gp.learned()])
    found = objective.evaluate(gp)
    ends = [
        [objective.value(gp.with_unconstrained(free + side * step)) for side in (1, -1)]
        for step in 1e-4 * np.eye(len(free))
    ]
    assert found.value == pytest.approx(post.log_evidence, abs=1e-6)
    assert found.gradient == pytest.approx([(up - down) / 2e-4 for up, down in ends], rel=2e-3, abs=1e-3)


@pytest.mark.parametrize("solver", ["state_space", "vecchia"])
@pytest.mark.parametrize("name", [*CASES, "varying_noise"])
def test_every_solver_learns_what_the_dense_one_does(name, solver):
    y, new = CASES.get(name, F + 0.1 * X * np.cos(40 * X)), np.linspace(0, 6, 9)
    dense, other = (og.GP(og.Matern(nu=1.5), name, solver=one).fit(X, y) for one in ("dense", solver))
    assert other.solver == solver and other.log_evidence == pytest.approx(dense.log_evidence, abs=0.3)
    same = og.GP(dense.gp.kernel, dense.gp.likelihood, solver=solver).fixed().fit(X, y)
    assert same.log_evidence == pytest.approx(dense.log_evidence, abs=0.02)
    assert same.predict(new).logpdf(y[1:10]) == pytest.approx(
        dense.predict(new).logpdf(y[1:10]), rel=0.02, abs=0.02
    )


@pytest.mark.parametrize("name", CASES)
def test_leave_one_out_is_near_refitting(name):
    gp, y = og.GP("matern(sd=1.5, length=1.5)", name).fixed(), CASES[name]
    quick = gp.fit(X, y).loo().logpdf(y)
    slow = [gp.fit(np.delete(X, row), np.delete(y, row)).predict(X[[row]]).logpdf(y[[row]])[0] for row in range(5)]
    assert quick[:5] == pytest.approx(slow, abs=0.1)
