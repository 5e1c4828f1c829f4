"""Bounds, the power scale and censored rows, against integration and simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import ogive as og
from ogive.data.rows import Data
from ogive.data.support import guessed_bounds
from ogive.gaussian import Gaussian
from ogive.likelihoods.base import Observed
from ogive.likelihoods.bounds import Clipped
from ogive.likelihoods.censored import Censored, CensoredT
from ogive.likelihoods.distribution import NormalMarginals
from ogive.likelihoods.transforms import as_transform

INVERSES = {
    None: lambda z: z,
    "log": np.exp,
    "power(0.5, shift=0)": lambda z: np.maximum(z, 0) ** 2,
    "power(0.2, shift=1)": lambda z: np.maximum(z, 0) ** 5 - 1,
    "power(0, shift=2)": lambda z: np.exp(z) - 2,
}


def amounts(rows=300, seed=0, power=2.5):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return x, np.maximum(1.5 * np.sin(x) + 0.3 + 0.5 * rng.standard_normal(rows), 0) ** power


@pytest.mark.parametrize("high", [np.inf, 4.0])
@pytest.mark.parametrize("scale", INVERSES)
def test_a_clipped_value_agrees_with_integration(scale, high):
    means, sds = np.array([1.0, -2.0, 1.5, 3.0]), np.array([0.7, 1.0, 0.01, 2.0])
    found = Clipped(NormalMarginals(Gaussian(means, sd=sds)), as_transform(scale), 0.0, high)
    u = np.linspace(-12, 16, 400_001)[:, None]
    values, weights = np.clip(INVERSES[scale](means + sds * u), 0, high), stats.norm.pdf(u[:, 0])
    mean = np.average(values, 0, weights)
    assert_allclose(found.mean, mean, rtol=1e-5)
    assert_allclose(found.var, np.average((values - mean) ** 2, 0, weights), rtol=1e-5, atol=1e-12)
    for threshold in (-1, 0, 1.3, 4):
        assert_allclose(found.cdf(threshold), np.average(values <= threshold, 0, weights), atol=1e-4)
        assert_allclose(found.prob_above(threshold), 1 - found.cdf(threshold), atol=1e-12)
    assert_allclose(found.quantile(0.3), np.clip(INVERSES[scale](stats.norm.ppf(0.3, means, sds)), 0, high))

    def density(value):
        return np.exp(found.log_density(value))[0]

    assert density(0) + integrate.quad(density, 0, high)[0] + density(high) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("model", [{"bounds": (0, 3)}, {"transform": "power(0.5, shift=0)"}])
@pytest.mark.parametrize("likelihood", ["gaussian", "student_t(nu=30)"])
def test_the_covariance_is_that_of_the_draws(model, likelihood):
    x, y = amounts(25, power=1)
    found = og.GP("matern(2.5, 1, 1)", likelihood, **model).fit(x, y).predict([9.5, 10.4, 10.6, 11, 20])
    assert_allclose(found.cov, np.cov(found.sample(200_000, rng=0).T), rtol=0.03, atol=0.004 * found.var.max())


def test_no_answer_passes_a_bound():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 10, 80)
    y = np.clip(50 + 70 * np.sin(x) + 8 * rng.standard_normal(80), 0, 100)
    post, new = og.GP("matern + linear", bounds=(0, 100)).fit(x, y), np.linspace(-5, 30, 60)
    found, function = post.predict(new), post.predict(new, noise=False)
    answers = [found.mean, *found.interval(), found.sample(50, rng=0), *function.interval(), *post.loo().interval()]
    answers += [post.sample_functions(20, rng=0)(new), *post.component("level+trend", new).interval()]
    answers += [post.average([4.6, 4.8]).interval(), post.maximum(new).interval(), post.without("trend").mean]
    assert all(np.min(one) >= 0 and np.max(one) <= 100 for one in answers)
    assert post.predict([4.7]).cdf(0) > 0.9 and post.predict([1.6]).prob_above(99.999) > 0.9
    flat, steep = post.derivative([4.7, 6.3]).quantile([0.1, 0.9])
    assert not flat.any() and 30 < steep[0] < steep[1] < 90


def test_the_total_of_many_new_rows_near_a_floor():
    x, y = amounts(150, power=1)
    post, new = og.GP("matern(2.5, 1.5, 2)", 0.5, bounds=(0, None)).fit(x, y), np.linspace(3, 6, 1100)
    draws = post.predict(new).sample(1500, rng=0).mean(axis=1)
    found = post.average(new, noise=True)
    assert (found.mean, found.sd) == (pytest.approx(draws.mean(), rel=0.03), pytest.approx(draws.std(), rel=0.3))


def test_without_a_row_at_a_bound_the_fit_is_the_exact_one():
    x, y = amounts(60)
    free, held = (og.GP(bounds=bounds).fit(x, y + 0.01) for bounds in (None, (0, None)))
    assert (held.approximation, held.log_evidence) == (None, free.log_evidence)
    assert_allclose(held.predict(x).quantile(0.1), np.maximum(free.predict(x).quantile(0.1), 0))


@pytest.mark.parametrize(("likelihood", "nu", "slack"), [(0.4, 1e9, 1), ("student_t(0.4)", 4, 5)])
def test_censored_rows_agree_with_integration(likelihood, nu, slack):
    x, y, sides = np.array([0.0, 0.6, 1.5]), np.array([0.2, 0.9, 0.4]), np.array([-1, 0, 1])
    post = og.GP("rbf(1, 1)", likelihood, mean=0).fit(x, y, censored=sides)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4.5, 70)] * 3), axis=-1).reshape(-1, 3)
    prior = stats.multivariate_normal(cov=np.exp(-0.5 * np.subtract.outer(x, x) ** 2)).pdf(grid) * (8.5 / 69) ** 3
    law = stats.t(nu, np.linspace(-4, 4.5, 70), 0.4)
    fits = np.stack(np.meshgrid(law.cdf(y[0]), law.pdf(y[1]), law.sf(y[2])), axis=-1).reshape(-1, 3)
    weights = prior * fits.prod(axis=1)
    mean = np.average(grid, 0, weights)
    assert_allclose(post(x).mean, mean, atol=0.02 * slack)
    assert_allclose(post(x).var, np.average((grid - mean) ** 2, 0, weights), rtol=0.1 * slack**0.5)
    assert post.log_evidence == pytest.approx(np.log(weights.sum()), abs=0.1 * slack**0.5)
    others = [(prior * np.delete(fits, row, axis=1).prod(axis=1)).sum() for row in range(3)]
    assert_allclose(post.loo().logpdf(y), np.log(weights.sum() / others), atol=0.1 * slack**0.5)


@pytest.mark.parametrize("law", [Censored(0.4), CensoredT(0.4)])
def test_the_derivatives_of_a_censored_row(law):
    f, step = np.linspace(-8.1, 60, 69), 1e-4
    rows = Observed(np.ones(69), {"censored": np.resize([-1.0, -1, 0, 1], 69), "y_sd": np.full(69, 0.3)})
    above, here, below = (law.expand(rows, f + move) for move in (step, 0, -step))
    change = law.log_density(rows, f + step) - law.log_density(rows, f - step)
    assert_allclose(here.gradient, change / (2 * step), rtol=1e-5, atol=1e-8)
    hessian = here.curvature if here.hessian is None else here.hessian
    assert_allclose(hessian, (below.gradient - above.gradient) / (2 * step), rtol=1e-5, atol=1e-8)
    assert_allclose(here.curvature_slope, (above.curvature - below.curvature) / (2 * step), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("likelihood", "nu"), [(None, 1e6), ("student_t", 4)])
def test_intervals_cover_the_truth_behind_limits_that_differ_by_row(likelihood, nu):
    inside = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 400)
        y = og.GP("matern(2.5, 1, 1)", mean=0)(x).sample(rng=rng) + 0.3 * rng.standard_t(nu, 400)
        low, high = rng.choice([-0.5, 0], 150), 1.2
        seen, sides = np.clip(y[:150], low, high), 1 * (y[:150] > high) - (y[:150] < low)
        post = og.fit(x[:150], seen, kernel="matern", likelihood=likelihood, censored=sides)
        lower, upper = post.predict(x[150:]).interval()
        inside.append((lower <= y[150:]) & (y[150:] <= upper))
    assert 0.92 < np.mean(inside) < 0.98


def test_zero_gets_its_share_even_along_a_run_of_zeros():
    (x, y), (new, later) = amounts(), amounts(4000, seed=1)
    post = og.GP(transform="power").fit(x, y)
    found = post.predict(new)
    assert found.cdf(0).mean() == pytest.approx(np.mean(later == 0), abs=0.03)
    assert post.predict([4.7]).cdf(0) > 0.96  # truly 0.99
    ranks = found.cdf(later) * np.where(later == 0, np.random.default_rng(0).random(4000), 1)
    assert 0.92 < np.mean(np.abs(ranks - 0.5) < 0.475) < 0.98
    assert post.checks().passed


@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "varying_noise"])
@pytest.mark.parametrize("power", [0.3, 0.7])
def test_a_power_is_learned(power, likelihood):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 300)
    y = (2 + 1.5 * np.sin(x) + 0.12 * rng.standard_normal(300)) ** (1 / power)
    post = og.GP(likelihood=likelihood, transform="power(shift=0)").fit(x, y)
    assert post.gp.spec.transform.power == pytest.approx(power, abs=0.11)
    assert post.predict([1.57]).mean == pytest.approx(3.5 ** (1 / power), rel=0.04)


def test_a_learned_power_does_not_depend_on_the_unit_and_is_written_out():
    x, y = amounts(120)
    one, other = (og.GP(transform="power").fit(x, size * y) for size in (1, 1e-7))
    assert_allclose(1e7 * other.predict(x).mean, one.predict(x).mean, rtol=0.02, atol=1e-3)
    assert og.GP(transform=one.gp.transform).spec.transform == one.gp.spec.transform
    assert og.GP(transform="power(0.5, shift=1)").transform == "power(0.5, shift=1)"


def test_the_evidence_on_a_power_scale_is_in_the_units_of_the_target():
    x, y = amounts(40)
    y, model = y + 0.1, ("rbf(1, 1)", 0.3, 0)
    plain, scaled = og.GP(*model).fit(x, np.sqrt(y + 1)), og.GP(*model, transform="power(0.5, shift=1)").fit(x, y)
    assert scaled.log_evidence == pytest.approx(plain.log_evidence - np.log(2 * np.sqrt(y + 1)).sum())


def test_a_logit_takes_the_bounds_as_its_ends():
    x = np.linspace(0, 10, 40)
    share = 1 / (1 + np.exp(-3 * np.sin(x) - 0.2 * np.random.default_rng(0).standard_normal(40)))
    percent = og.GP(transform="logit", bounds=(0, 100)).fit(x, 100 * share).predict([3, 12])
    assert_allclose(percent.mean, 100 * og.GP(transform="logit").fit(x, share).predict([3, 12]).mean, rtol=1e-4)


_RNG = np.random.default_rng(0)
SPREAD = _RNG.beta(2, 1, 100)


@pytest.mark.parametrize(
    ("name", "y", "bounds"),
    [
        ("change", SPREAD - 0.5, (None, None)),
        ("rain", np.maximum(3 * SPREAD - 1.5, 0), (0, None)),
        ("price", _RNG.lognormal(size=100), (0, None)),
        ("summer", 22 + 3 * _RNG.standard_normal(100), (None, None)),
        ("visits", _RNG.poisson(2, 100), (0, None)),
        ("rescaled", SPREAD / SPREAD.max(), (0, None)),
        ("share_sold", SPREAD, (0, 1)),
        ("mark", np.minimum(120 * SPREAD, 100), (0, 100)),
        ("humidity (%)", 100 * SPREAD, (0, 100)),
    ],
)
def test_the_guessed_support(name, y, bounds):
    found = guessed_bounds(Data.of(np.arange(100), pd.Series(y, name=name)))
    assert found.pair == bounds


def test_a_guessed_floor_is_printed_stored_and_gives_way(tmp_path):
    x = np.arange(40.0)
    y = 100 - 2.4 * x + np.random.default_rng(0).standard_normal(40)
    post = og.fit(x, y)
    assert "not negative" in post.summary() and post.summary().to_dict()["bounds"] == [0, None]
    assert og.fit(x, y, bounds=(None, None)).predict([60]).mean < -30
    post.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    assert loaded.predict([60]).mean == post.predict([60]).mean >= 0
    assert loaded.update([45], [-8]).predict([60]).mean < -30
    assert post.gp.fit(x, y - 50).predict([39]).mean < -30


def test_later_rows_may_be_censored_or_not():
    x, y = amounts(60, power=1)
    sides = np.where((y == 0) & (np.arange(60) // 20 == 1), -1, 0)
    gp = og.GP("matern(2.5, 1, 1)", 0.5)
    updated = gp.fit(x[:20], y[:20]).update(x[20:40], y[20:40], censored=sides[20:40]).update(x[40:], y[40:])
    assert_allclose(updated.predict(x).mean, gp.fit(x, y, censored=sides).predict(x).mean, atol=0.03)


def test_limits_written_in_the_target_are_censored_rows():
    x, y = amounts(60)
    written = ["<0.7" if value < 0.7 else "> 5" if value > 5 else repr(value) for value in y.tolist()]
    flagged = og.fit(x, np.clip(y, 0.7, 5), censored=1 * (y > 5) - (y < 0.7))
    assert og.fit(x, pd.Series(written)).log_evidence == flagged.log_evidence
    assert f"{np.sum(y < 0.7)} rows below a limit" in flagged.summary()
    assert og.fit(x, np.where(y > 2, ">2", np.where(y > 0, "1", "0"))).classes == ("0", "1", ">2")


def test_a_few_grades_with_limits_keep_their_order():
    grades = ["<1", "1", "2", "10", ">10"]
    found = og.fit(np.arange(30.0), np.repeat(grades, 6), kernel="linear").predict([0, 29])
    assert list(found.classes) == grades and list(found.median) == ["<1", ">10"]


def test_a_word_among_limits_is_the_cell_that_is_named():
    written = ["<0.7", *map(str, np.arange(1, 20) / 2 + 1), "ND"]
    with pytest.raises(og.OgiveError, match=r"row 20 has 'ND'.*<0.7"):
        og.fit(np.arange(21.0), written)


def test_predictions_score_values_that_are_written_as_limits():
    found = og.GP("rbf(1, 1)", 0.5, mean=1.0).fit([0.0, 1], [0.8, 1.5]).predict([0.2, 0.5, 3])
    written, normal = pd.Series(["<0.7", "1.2", ">2"], [7, 8, 9]), stats.norm(found.mean, found.sd)
    assert_allclose(found.logpdf(written), [normal.logcdf(0.7)[0], normal.logpdf(1.2)[1], normal.logsf(2)[2]])
    at = np.linspace(0.7, 2, 5001)[:, None]
    exact = np.trapezoid((normal.cdf(at) - (at >= [0.7, 1.2, 2.1])) ** 2, at, axis=0)
    assert_allclose(found.crps(written), exact, rtol=5e-3)


X, Y = np.arange(6.0), np.array([1.0, 2, 3, 140, 5, 6])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: og.fit(X, Y, bounds=(0, 100)), "y is 140 in row 3.*from 0 to 100.*widen the bounds"),
        (lambda: og.GP(bounds=(0, 200)).fit(X, Y).update([7], [-1]), "y is -1 in row 6"),
        (lambda: og.fit(X, Y, censored=-1), "every value of y is censored.*row 0.*add measured rows"),
        (lambda: og.fit(X, Y, censored=[0, 0, 2, 0, 0, 0]), "censored is 2 in row 2.*-1 if the truth is below"),
        (lambda: og.fit(X, Y, censored=[0, 1, 0, 0, 0, 0], noise=0), "censored in row 1.*noise be learned"),
        (lambda: og.fit(X, Y, censored=[0, 1, 0, 0, 0, 0], likelihood="poisson"), "Gaussian or Student-t"),
        (lambda: og.fit(X, Y - 2, transform="power"), "y is -1 in row 0.*cannot be negative"),
        (lambda: og.fit(X, Y, transform="power", noise=0.1), "write the scale"),
        (lambda: og.fit(X, {"a": Y, "b": ["<0.7", *Y[1:]]}), "by itself"),
        (lambda: og.GP(transform="power(3)"), "from 0.01 to 1"),
        (lambda: og.GP(bounds=(5, 1)), "below the upper"),
        (lambda: og.GP(bounds=0), "a pair"),
        (lambda: og.GP(likelihood="poisson", bounds=(0, 10)), "bounds of its own"),
    ],
)
def test_impossible_input(call, message):
    with pytest.raises(og.OgiveError, match=message):
        call()


@pytest.mark.parametrize("dispersion", [0, 0.5])
def test_counts_under_a_softplus_agree_with_integration(dispersion):
    law = og.NegativeBinomial(dispersion, link="softplus(3)") if dispersion else og.Poisson(link="softplus(3)")
    post, f = og.GP("rbf(2, 1)", law, mean=0.5).fit([0], [9], exposure=2), np.linspace(-14, 16, 6001)

    def chances(count, exposure):
        mean = exposure * 3 * np.logaddexp(0, f)
        return stats.nbinom.pmf(count, 4, 4 / (4 + mean)) if dispersion else stats.poisson.pmf(count, mean)

    weights = stats.norm.pdf(f, 0.5, 2) * chances(9, 2)
    mean, latent = np.average(f, weights=weights), post.latent([0])
    assert latent.mean == pytest.approx(mean, abs=0.05)
    assert latent.var == pytest.approx(np.average((f - mean) ** 2, weights=weights), rel=0.15)
    assert post.log_evidence == pytest.approx(np.log(weights.sum() * 0.005), abs=0.1)
    far = np.average(chances(np.arange(300)[:, None], 1), 1, stats.norm.pdf(f, 0.5, 2))
    found = post.predict([50])
    assert_allclose([found.cdf(4)[0], np.exp(found.logpdf(7)[0])], [far[:5].sum(), far[7]], rtol=1e-4)
    assert found.mean == pytest.approx(far @ np.arange(300), rel=1e-4)

    pair = post.predict([1, 1.5], exposure=[1, 3])
    assert_allclose(pair.cov, np.cov(pair.sample(100_000, rng=0).T), rtol=0.04)

    rows, at, step = Observed(np.resize([0.0, 1, 9], 30)), np.linspace(-45, 30, 30), 1e-5
    above, here, below = (law.expand(rows, at + move) for move in (step, 0, -step))
    change = law.log_density(rows, at + step) - law.log_density(rows, at - step)
    assert_allclose(here.gradient, change / (2 * step), atol=1e-6)
    assert_allclose(here.hessian, (below.gradient - above.gradient) / (2 * step), atol=1e-6)
    assert_allclose(here.curvature_slope, (above.curvature - below.curvature) / (2 * step), atol=1e-6)


def test_intervals_cover_counts_drawn_under_a_softplus():
    ranks, gp = [], og.GP(likelihood='negative_binomial(link="softplus(5)")')
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 400)
        rate = 5 * np.logaddexp(0, og.GP("matern(2.5, 2, 1)", mean=1)(x).sample(rng=rng))
        y = rng.poisson(rate * rng.gamma(10, 0.1, 400))
        found = gp.fit(x[:150], y[:150]).predict(x[150:])
        ranks.append(rng.uniform(found.cdf(y[150:] - 1), found.cdf(y[150:])))
    assert 0.92 < np.mean(np.abs(np.array(ranks) - 0.5) < 0.475) < 0.98
