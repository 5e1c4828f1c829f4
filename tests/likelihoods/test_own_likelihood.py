"""A likelihood in one class, outside the package, against the textbook and against the built-in ones."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import ogive as og


class Gamma(og.NonGaussian):
    link = "log"
    roles = {"shape": og.Role(typical=3)}  # noqa: RUF012

    def log_density(self, observed, f):
        ratio = self.shape * observed.y * np.exp(-f)
        return self.shape * np.log(ratio) - ratio - np.log(observed.y) - special.gammaln(self.shape)

    def cdf(self, observed, f):
        return special.gammainc(self.shape, self.shape * observed.y * np.exp(-f))

    def moments(self, observed, f):
        return np.exp(f), np.exp(2 * f) / self.shape

    def draw(self, observed, f, rng):
        return rng.gamma(self.shape, np.exp(f) / self.shape)


class Events(og.NonGaussian):
    link, discrete = "log", True

    def log_density(self, observed, f):
        return observed.y * f - np.exp(f) - special.gammaln(observed.y + 1)

    def cdf(self, observed, f):
        return special.pdtr(observed.y, np.exp(f))

    def moments(self, observed, f):
        return np.exp(f), np.exp(f)


class Heavy(og.NonGaussian):
    roles = {"scale": og.Role()}  # noqa: RUF012
    parameters_are_sds = True

    def log_density(self, observed, f):
        return np.log(0.375 / self.scale) - 2.5 * np.log1p(((observed.y - f) / self.scale) ** 2 / 4)

    def cdf(self, observed, f):
        return special.stdtr(4, (observed.y - f) / self.scale)

    def moments(self, observed, f):
        return f, 2 * self.scale**2


_rng = np.random.default_rng(0)
X = _rng.uniform(0, 10, 200)
Y = _rng.gamma(4, 50 * np.exp(np.sin(X)) / 4)
NEW = np.array([1.0, 4.5, 13.0])


@cache
def learned():
    return og.fit(X, Y, likelihood=Gamma())


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
def test_the_fit_is_laplaces_as_the_textbook_writes_it(solver):
    kernel, x, y = og.Matern(nu=1.5, sd=1, length=2), X[:25], Y[:25]
    whole = kernel(np.concatenate([x, NEW]))
    prior, cross, f = whole[:25, :25], whole[25:, :25], np.log(y)
    for _ in range(30):  # Rasmussen and Williams, algorithms 3.1 and 3.2, with derivatives by hand
        curvature = 4 * y * np.exp(-f)
        alpha = np.linalg.solve(prior + np.diag(1 / curvature), f - 4 + (curvature - 4) / curvature)
        f = 4 + prior @ alpha
    variance = 1 - np.vecdot(cross, np.linalg.solve(prior + np.diag(1 / curvature), cross.T).T)
    fit = stats.gamma.logpdf(y, 4, scale=np.exp(f) / 4).sum()
    evidence = fit - alpha @ (f - 4) / 2 - np.linalg.slogdet(np.eye(25) + prior * curvature)[1] / 2

    post = og.GP(kernel, Gamma(shape=4), mean=4.0, solver=solver).fit(x, y)
    within = 0.02 if solver == "vecchia" else 1e-4
    assert_allclose(post.latent(NEW).mean, 4 + cross @ alpha, atol=within)
    assert_allclose(post.latent(NEW).var, variance, rtol=within)
    assert post.log_evidence == pytest.approx(evidence, abs=10 * within)


def test_predictions_are_the_integrals_over_the_latent_value():
    post = learned()
    found, latent, shape = post.predict(NEW), post.latent(NEW), post.core.likelihood.shape

    def averaged(function, y):
        def integrand(z):
            return stats.norm.pdf(z) * function(y, shape, scale=np.exp(latent.mean + z * latent.sd) / shape)

        return integrate.quad_vec(integrand, -9, 9, epsrel=1e-6)[0]

    mean = np.exp(latent.mean + latent.var / 2)
    assert_allclose(found.mean, mean)
    assert_allclose(found.var, mean**2 * ((1 + 1 / shape) * np.exp(latent.var) - 1))
    assert_allclose(averaged(stats.gamma.cdf, found.quantile([0.01, 0.9]).T), [[0.01] * 3, [0.9] * 3], rtol=1e-4)
    assert_allclose(found.logpdf(300), np.log(averaged(stats.gamma.pdf, 300)), rtol=1e-4)
    assert_allclose(found.sample(20_000, rng=0).mean(axis=0), mean, rtol=0.05)
    assert (found.cdf(-1) == 0).all() and (found.logpdf(0) == -np.inf).all()


def test_it_is_learned_summarised_reported_saved_and_loaded(tmp_path):
    post = learned()
    assert post.gp.likelihood.shape == pytest.approx(4, rel=0.2)
    assert post.checks().passed and 0.92 <= post.checks().coverage <= 0.98
    assert "gamma(shape=" in post.summary()
    og.report(post, tmp_path / "report.html")
    assert "gamma(shape=" in (tmp_path / "report.html").read_text(encoding="utf-8")
    post.save(tmp_path / "model")
    assert_allclose(
        og.load(tmp_path / "model", custom=[Gamma]).predict(NEW).to_frame(), post.predict(NEW).to_frame()
    )
    with pytest.raises(og.OgiveError, match="custom="):
        og.load(tmp_path / "model")


def test_whole_numbers_match_the_built_in_poisson():
    y = np.random.default_rng(1).poisson(30 * np.exp(np.sin(X)))
    own, built_in = (
        og.GP("matern(2.5, 1, 2)", one, mean=3.0).fit(X, y).predict(NEW) for one in (Events, "poisson")
    )
    assert_allclose(own.to_frame(), built_in.to_frame(), rtol=0.02)
    assert_allclose(own.crps(40), built_in.crps(40), rtol=0.02)
    assert_allclose(own.logpdf(400), built_in.logpdf(400), rtol=0.02)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_density_that_is_not_log_concave_is_learned_in_any_units(unit):
    y = unit * (3 + 2 * np.sin(X) + 0.3 * np.random.default_rng(1).standard_t(4, len(X)))
    own, built_in = (og.fit(X, y, likelihood=one, kernel="rbf") for one in (Heavy, "student_t"))
    assert own.gp.likelihood.scale == pytest.approx(built_in.gp.likelihood.scale, rel=0.05)
    assert_allclose(own.predict(NEW[:2]).interval(), built_in.predict(NEW[:2]).interval(), atol=0.08 * unit)


def test_what_it_cannot_do_is_named():
    with pytest.raises(og.OgiveError, match="is 0 in row 1, but the gamma likelihood takes numbers strictly"):
        og.GP(likelihood=Gamma()).fit([1, 2, 3], [2, 0, 1])
    with pytest.raises(og.OgiveError, match=r"Events cannot answer this without a method draw"):
        og.GP("rbf(1, 1)", Events()).fit([1, 2, 3], [2, 0, 1]).predict([1]).sample()
