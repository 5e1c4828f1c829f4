"""Components, derivatives, averages and parameter intervals, against textbook algebra and draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import ogive as og
from ogive.hyperparameters.uncertainty import with_uncertain_parameters

SOLVERS = ["dense", "state_space", "vecchia"]
TREND, SEASON = og.Matern(nu=2.5, sd=3, length=8), og.Periodic(sd=1, length=1.2, period=1)
ROUGH = og.Matern(nu=0.5, sd=0.1, length=0.2)
rng = np.random.default_rng(0)
T = np.sort(rng.uniform(0, 10, 30))
Y = 0.3 * T + np.sin(2 * np.pi * T) + rng.normal(0, 0.1, 30)
NEW = np.array([-1.0, 2.2, 2.3, 7.0, 11.5])


def widened(post):
    return og.Posterior(with_uncertain_parameters(post.core))


def textbook(part, whole, x, level=False):
    """The mean and covariance of one term at x, with a wide prior standing in for the learned constant."""
    cross = part(x, T) + 1e6 * level
    weights = np.linalg.solve(whole(T) + 1e6 + 0.01 * np.eye(len(T)), cross.T).T
    return weights @ Y, part(x) + 1e6 * level - weights @ cross.T


def series(solver="dense", kernel=TREND + SEASON + ROUGH, **others):
    return og.GP(kernel, 0.1, solver=solver, **others).fit(T, np.exp(Y) if others.get("transform") else Y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_centred_components_match_the_textbook(solver):
    found = series(solver).components(NEW)
    assert list(found) == ["level", "trend", "season", "short_term"]
    centring = np.hstack([np.eye(len(NEW)), np.full((len(NEW), len(T)), -1 / len(T))])
    for name, part in {"trend": TREND, "season": SEASON, "short_term": ROUGH}.items():
        mean, cov = textbook(part, TREND + SEASON + ROUGH, np.concatenate([NEW, T]))
        np.testing.assert_allclose(found[name].mean, centring @ mean, atol=1e-3)
        np.testing.assert_allclose(found[name].cov, centring @ cov @ centring.T, atol=1e-4, rtol=1e-3)
        np.testing.assert_allclose(found[name].var, found[name].cov.diagonal(), rtol=1e-6)
    np.testing.assert_allclose(sum(one.mean for one in found.values()), series(solver)(NEW).mean, atol=1e-6)
    np.testing.assert_allclose(found["level"].sd, 0.1 / np.sqrt(30), rtol=1e-4)


@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_all_components_together_are_the_function(mean):
    post = series(mean=mean)
    whole = post.component(list(post.components()), NEW)
    np.testing.assert_allclose(whole.mean, post(NEW).mean)
    np.testing.assert_allclose(whole.cov, post(NEW).cov, atol=1e-9)


def test_the_season_of_co2_has_a_narrow_band(co2):
    recent = co2[-240:]
    kernel = og.RBF(66, "67y") + og.RBF(2.4, "90y") * og.Periodic(1, 1.3, "1y") + og.Matern(sd=0.4, length="1y")
    post = og.GP(kernel, 0.2).fit(recent[["date"]], recent.iloc[:, 1])
    season = post.component("season")
    assert season.sd.max() < 0.1 < 2 < season.mean.max()
    adjusted = post.without("season")
    np.testing.assert_allclose(adjusted.mean, recent.iloc[:, 1] - season.mean)
    assert np.diff(adjusted.mean).std() < 0.3 * np.diff(recent.iloc[:, 1]).std()
    growth = post.derivative(of="trend", per="1y")
    assert growth.mean.mean() == pytest.approx(np.ptp(adjusted.mean) / 20, rel=0.05)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_drift_of_a_changing_season_counts_as_trend(solver):
    envelope, phases = og.Matern(nu=2.5, sd=1, length=20), np.arange(200) / 200
    post, share = series(solver, TREND + SEASON * envelope), SEASON(phases).mean()
    mean, _ = textbook(TREND + share * envelope, TREND + SEASON * envelope, T)
    found = post.components()
    np.testing.assert_allclose(found["trend"].mean, mean - mean.mean(), atol=1e-3)
    np.testing.assert_allclose(sum(one.mean for one in found.values()), post(T).mean, atol=1e-4)
    slopes = [post.derivative(NEW, of=names).mean for names in ("trend", "season", None)]
    np.testing.assert_allclose(slopes[0] + slopes[1], slopes[2], atol=1e-2)


def test_components_on_a_log_scale_are_factors():
    post, plain = series(transform="log"), series()
    found = post.components(NEW)
    assert found.are_factors and "season_factor_lower" in found.to_frame()
    np.testing.assert_allclose(np.prod([one.median for one in found.values()], axis=0), np.exp(plain(NEW).mean))
    np.testing.assert_allclose(post.without("season").median, np.exp(plain.without("season").mean))


def test_terms_are_named_by_period_and_by_column():
    x = pd.DataFrame({"day": pd.date_range("2020", periods=30, freq="9D"), "level": T, "shop": ["a", "b"] * 15})
    seasons = og.Periodic(1, 1, "1y", columns="day") + og.Periodic(1, 1, "7d", columns="day")
    kernel = seasons + og.RBF(1, 1, columns="level") + og.Categorical(1, 0) + og.Constant(1)
    post = og.GP(kernel, 0.1).fit(x, Y)
    found = post.components()
    assert set(found) == {"level", "season_1y", "season_7d", "level_effect", "shop"}
    np.testing.assert_allclose(post.component("season").mean, found["season_1y"].mean + found["season_7d"].mean)
    with pytest.raises(og.OgiveError, match="no component 'shops'; did you mean 'shop'"):
        post.component("shops")


def test_a_row_without_an_input_keeps_its_place():
    found = series().component("trend", [1.0, np.nan, 3.0]).mean
    np.testing.assert_allclose(found, np.insert(series().component("trend", [1.0, 3.0]).mean, 1, np.nan))


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_derivative_is_the_limit_of_differences(solver):
    step, contrast = 1e-3, np.hstack([np.eye(len(NEW)), -np.eye(len(NEW))]) / 2e-3
    mean, cov = textbook(TREND, TREND + SEASON + ROUGH, np.concatenate([NEW + step, NEW - step]))
    found = series(solver).derivative(NEW, of="trend", per=10)
    np.testing.assert_allclose(found.mean, 10 * contrast @ mean, rtol=2e-3)
    np.testing.assert_allclose(found.var, 100 * (contrast @ cov @ contrast.T).diagonal(), rtol=2e-3)


def test_the_derivative_of_a_rough_component_names_the_smooth_ones():
    with pytest.raises(og.OgiveError, match=r"matern\(nu=0.5.*too rough.*'trend' or 'season'"):
        series().derivative(NEW)


@pytest.mark.parametrize(("model", "relative"), [("log", False), ("log", True), ("logit", False), (None, True)])
def test_derivatives_are_in_the_users_units(model, relative):
    y = {"log": np.exp(Y), "logit": stats.logistic.cdf(Y), None: Y + 30}[model]
    post = og.GP(TREND + SEASON, 0.3, transform=model).fit(T, y)
    above, below = np.split(post.predict([*NEW + 1e-3, *NEW - 1e-3], noise=False).sample(100_000, rng=0), 2, axis=1)
    rates = (above - below) / 2e-3 / ((above + below) / 2 if relative else 1)
    found = post.derivative(NEW, relative=relative)
    assert np.abs((found.mean - rates.mean(axis=0)) / found.sd).max() < 0.02
    np.testing.assert_allclose(found.sd, rates.std(axis=0), rtol=0.05)
    np.testing.assert_allclose((rates < found.interval(0.9)[1]).mean(axis=0), 0.95, atol=0.004)
    np.testing.assert_allclose(found.prob_above(0), (rates > 0).mean(axis=0), atol=0.006)
    np.testing.assert_allclose(found.sample(20_000, rng=1).std(axis=0), found.sd, rtol=0.1)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({}, "say which input"),
        ({"along": "c"}, "holds categories"),
        ({"along": "aa"}, "did you mean 'a'"),
        ({"along": "a", "per": "1y"}, "a plain number"),
        ({"along": "a", "relative": True}, "clear of zero"),
    ],
)
def test_derivatives_that_make_no_sense(asked, words):
    post = og.GP(og.RBF(1, 1), 0.1).fit(pd.DataFrame({"a": T, "b": T[::-1], "c": ["u", "v"] * 15}), Y)
    with pytest.raises(og.OgiveError, match=words):
        post.derivative(**asked)


@pytest.mark.parametrize("solver", SOLVERS)
def test_averages_and_differences_use_the_joint_covariance(solver):
    x, whole, post = np.linspace(8, 12, 40), TREND + SEASON + ROUGH, series(solver)
    mean, cov = textbook(whole, whole, x, level=True)
    found = post.average(x)
    np.testing.assert_allclose([found.mean, found.var], [mean.mean(), cov.mean()], rtol=2e-3)
    assert np.sqrt(cov.diagonal().sum()) / 40 < found.sd / 2 < found.sd < np.sqrt(cov.diagonal()).mean()
    assert found.prob_above(3) == pytest.approx(stats.norm.sf(3, mean.mean(), np.sqrt(cov.mean())), abs=1e-3)
    assert post.average(x, noise=True).var == pytest.approx(found.var + 0.01 / 40)
    weights = np.concatenate([x[:10] / x[:10].sum(), np.full(30, -1 / 30)])
    found = post.difference(x[:10], x[10:], (x[:10], None))
    np.testing.assert_allclose([found.mean, found.var], [weights @ mean, weights @ cov @ weights], rtol=2e-3)


@pytest.mark.parametrize(("points", "noise"), [(60, False), (60, True), (1100, True)])
def test_an_average_on_a_log_scale_is_a_mean_in_the_users_units(points, noise):
    x, post = np.linspace(8, 13, points), og.GP(TREND + SEASON + ROUGH, 0.5, transform="log").fit(T, np.exp(Y))
    latent = post.latent(x)
    cov = latent.cov + 0.25 * noise * np.eye(points)
    means = np.exp(latent.mean + cov.diagonal() / 2)
    found = post.average(x, noise=noise)
    assert found.mean == pytest.approx(means.mean())
    assert found.mean > 1.1 * np.exp(latent.mean).mean()
    assert found.sd == pytest.approx(np.sqrt(means @ np.expm1(cov) @ means) / points, rel=0.08)
    assert 0 < found.interval()[0] < found.median < found.mean and "draws" in found.approximation


def test_a_large_area_is_grouped_into_cells(monkeypatch):
    places = np.random.default_rng(1).uniform(0, 10, (2030, 2))
    post = og.GP(og.Matern(nu=1.5, sd=1, length=2), 0.1).fit(places[:30], Y)
    west, east = places[places[:, 0] < 4], places[places[:, 0] >= 4]
    exact = post.difference(west, east)
    monkeypatch.setattr("ogive.queries.averages.MOST_JOINT", 512)
    grouped = post.difference(west, east)
    assert exact.approximation is None and "512 cells" in grouped.approximation
    assert (grouped.mean, grouped.sd) == (pytest.approx(exact.mean), pytest.approx(exact.sd, rel=0.03))


def test_the_chance_of_passing_a_limit_anywhere():
    f = series()(NEW[2:])
    expected = 1 - stats.multivariate_normal(f.mean, f.cov).cdf(np.full(3, 3.0))
    assert series().maximum(NEW[2:]).prob_above(3.0) == pytest.approx(expected, abs=0.01)


def test_averages_of_counts_and_classes():
    counts = og.GP(TREND, "poisson").fit(T, np.round(np.exp(Y)))
    assert counts.average(NEW).mean == pytest.approx(counts.predict(NEW).mean.mean())
    assert counts.average(NEW, noise=True).sd > counts.average(NEW).sd
    classes = og.GP(TREND, "bernoulli").fit(T, np.where(Y > 1.5, "yes", "no"))
    assert classes.average(NEW).mean == pytest.approx(classes.predict(NEW).probabilities[:, 1].mean())
    assert classes.difference([9], [1]).prob_above(0) > 0.95


def test_questions_allow_for_uncertain_parameters():
    plain = og.GP(og.Matern() + og.Periodic(period=1) * og.RBF(length=30)).fit(T, Y)
    wider = widened(plain)
    for ask in (lambda p: p.average(NEW), lambda p: p.component("season", NEW), lambda p: p.derivative(NEW)):
        np.testing.assert_allclose(ask(wider).mean, ask(plain).mean)
        assert 1 < np.mean(ask(wider).sd / ask(plain).sd) < 2


def test_the_interval_of_a_noise_sd_is_the_likelihood_ratio_one():
    flat = og.Noise(og.Learn(prior=og.LogNormal(1.0, 100.0)))
    found = og.GP(og.Constant(sd=0), flat, mean=0).fit(T[:6], Y[:6]).parameters()
    best = np.sqrt(np.mean(Y[:6] ** 2))

    def excess(sd):
        return 2 * (stats.norm.logpdf(Y[:6], 0, best) - stats.norm.logpdf(Y[:6], 0, sd)).sum() - 1.96**2

    expected = optimize.brentq(excess, best / 9, best), optimize.brentq(excess, best, 9 * best)
    np.testing.assert_allclose(found.loc["noise.sd", ["lower", "upper"]].astype(float), expected, rtol=0.03)
    assert found.loc["constant.sd", "method"] == "fixed"


@pytest.mark.parametrize(("rows", "solver"), [(100, "dense"), (450, "dense"), (3000, "state_space")])
def test_the_interval_of_a_period_meets_the_cramer_rao_bound(rows, solver):
    rng = np.random.default_rng(2)
    t = rng.uniform(0, 40, rows)
    kernel = og.Cosine(period=og.Learn(3.9))
    post = og.GP(kernel, solver=solver).fit(t, np.sin(2 * np.pi * t / 3.9) + rng.normal(0, 0.5, rows))
    period = post.parameters("period").iloc[0]
    bound = 3.9**2 / (2 * np.pi) * 0.5 * np.sqrt(2 / rows) / t.std()
    assert period.upper - period.lower == pytest.approx(2 * 1.96 * bound, rel=0.2)
    assert period.lower < 3.9 < period.upper and period.component == "season"


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_rough_function_has_a_rate_over_a_window(solver):
    post = series(solver)
    rate, change = post.derivative(NEW, window=2), post.difference([8.0], [6.0])
    np.testing.assert_allclose([rate.mean[3], rate.sd[3]], [change.mean / 2, change.sd / 2], rtol=1e-6)


def test_rough_swings_leave_the_trend_its_growth_rate():
    post = series(kernel=TREND + SEASON + og.Matern(nu=0.5, sd=0.5, length=5))
    assert list(post.components()) == ["level", "trend", "season", "swings"]
    assert post.derivative([5.0], of="trend").mean == pytest.approx(0.3, abs=0.15)


def test_a_grid_varies_what_is_named_and_holds_the_rest():
    x = pd.DataFrame({"day": pd.date_range("2020", periods=30), "dose": T, "shop": ["a", "b", "b"] * 10})
    post = og.GP(og.RBF(1, 1, columns="dose"), 0.1).fit(x, Y)
    grid = post.grid(3, {"day": ("2021-01-01", "2021-01-03"), "shop": None})
    assert list(grid.day.dt.day) == [1, 2, 3] * 2 and list(grid.shop) == list("aaabbb")
    assert set(grid.dose) == {np.median(T)}
    for ranges, words in [({}, "name those"), ({"shop": "c"}, "no level 'c'"), ({"dos": 1}, "did you mean 'dose'")]:
        with pytest.raises(og.OgiveError, match=words):
            post.grid(3, ranges)
    with pytest.raises(og.OgiveError, match="the limit is"):
        post.grid(10**9, {"dose": None})
