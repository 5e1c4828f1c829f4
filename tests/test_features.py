"""Each cell of docs/features.md, on each solver, against draws from the posterior as the textbook writes it.

Under Laplace's method that posterior starts from the dense fit's pseudo-values, which tests/likelihoods checks.
"""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import ogive as og
from ogive.figures import Band, Line

SOLVERS = "dense", "state_space", "vecchia"
# Vecchia takes the first two terms from anchors, and the last from neighbours.
TERMS = {"trend": "matern(3.5, 0.8, 2)", "season": "periodic(0.6, 2, 1)", "short_term": "matern(2.5, 0.25, 0.06)"}
KERNEL = " + ".join(TERMS.values())
ROWS, FIRST, DRAWS, STEP, LIMIT = 200, 170, 4000, 1e-4, -0.3
NEW = np.linspace(0.1, 4.3, 12)  # the last is a forecast

_rng = np.random.default_rng(0)
X, BARS, HOURS = _rng.uniform(0, 4, ROWS), _rng.uniform(0.05, 0.4, ROWS), _rng.uniform(1, 4, ROWS)
TRIALS, CUTS = np.round(5 * HOURS), np.array([-4, -1, 5]) / 3
F = np.sin(X) + 0.7 * np.sin(2 * np.pi * X) + 0.2 * np.sin(31 * X)


def expected_class(f):
    return expit(f[..., None] - CUTS).sum(axis=-1)


def squared(f):
    return np.maximum(f, 0) ** 2


def held(f):
    return np.clip(f, -1.2, 1.2)


def softplus(f):
    return 5 * np.logaddexp(0, f)


def same(values):
    return values


@dataclass(frozen=True)
class Model:
    """`observe(f, rng, given)` simulates observations; `given` holds each row's error bar, exposure or noise."""

    likelihood: str
    observe: object
    link: object = same  # from the latent scale to the target's
    transform: str | None = None
    bounds: tuple | None = None
    columns: dict = field(default_factory=dict)


def scattered(f, rng, sd):
    return f + sd * rng.standard_normal(f.shape)


MODELS = {
    "Gaussian": Model("gaussian(0.2)", lambda f, rng, _: scattered(f, rng, 0.2)),
    "error bars": Model(
        "gaussian(0.1)", lambda f, rng, bars: scattered(f, rng, np.hypot(0.1, bars)), columns={"y_sd": BARS}
    ),
    "log": Model("gaussian(0.2)", lambda f, rng, _: np.exp(scattered(f, rng, 0.2)), np.exp, "log"),
    "logit": Model("gaussian(0.2)", lambda f, rng, _: expit(scattered(f, rng, 0.2)), expit, "logit"),
    "power": Model(
        "gaussian(0.2)", lambda f, rng, _: squared(scattered(f, rng, 0.2)), squared, "power(0.5, shift=0)"
    ),
    "bounds": Model("gaussian(0.2)", lambda f, rng, _: held(scattered(f, rng, 0.2)), held, bounds=(-1.2, 1.2)),
    "censored": Model("gaussian(0.2)", lambda f, rng, _: scattered(f, rng, 0.2)),
    "censored Student-t": Model("student_t(0.2, nu=6)", lambda f, rng, _: f + 0.2 * rng.standard_t(6, f.shape)),
    "Student-t": Model("student_t(0.2, nu=6)", lambda f, rng, _: f + 0.2 * rng.standard_t(6, f.shape)),
    "varying noise": Model("varying_noise(matern(1.5, 0.7, 4))", scattered),
    "Poisson": Model(
        "poisson", lambda f, rng, hours: rng.poisson(hours * np.exp(f)), np.exp, columns={"exposure": HOURS}
    ),
    "negative binomial": Model(
        "negative_binomial(0.3)",
        lambda f, rng, _: rng.poisson(np.exp(f) * rng.gamma(0.3**-2, 0.3**2, f.shape)),
        np.exp,
    ),
    "softplus link": Model(
        'negative_binomial(0.2, link="softplus(5)")',
        lambda f, rng, hours: rng.poisson(hours * softplus(f) * rng.gamma(0.2**-2, 0.2**2, f.shape)),
        softplus,
        columns={"exposure": HOURS},
    ),
    "binomial": Model(
        "binomial",
        lambda f, rng, trials: rng.binomial(np.int64(trials), expit(f)),
        expit,
        columns={"trials": TRIALS},
    ),
    "beta-binomial": Model(
        "beta_binomial(0.1)",
        lambda f, rng, trials: rng.binomial(np.int64(trials), rng.beta(9 * expit(f), 9 * expit(-f))),
        expit,
        columns={"trials": TRIALS},
    ),
    "ordinal": Model(
        "ordinal([1, 2])", lambda f, rng, _: np.digitize(f + rng.logistic(size=f.shape), CUTS), expected_class
    ),
    "two classes": Model("bernoulli", lambda f, rng, _: rng.random(f.shape) < expit(f), expit),
    "more classes": Model("multiclass", lambda f, rng, _: np.digitize(scattered(f, rng, 0.8), [0, 0.8]), expit),
}


def table():
    lines = (Path(__file__).parents[1] / "docs" / "features.md").read_text(encoding="utf-8").split("\n\n")[2]
    (_, *asks), _, *rows = (
        [cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines.splitlines()
    )
    return {(name, ask): cell for name, *cells in rows for ask, cell in zip(asks, cells, strict=True)}


TABLE = table()


@cache
def target(name):
    model = MODELS[name]
    return model.observe(F, np.random.default_rng(1), next(iter(model.columns.values()), 0.05 + 0.1 * X))


def rows_of(name, rows):
    if name.startswith("censored"):
        y = target(name)[rows]
        return (X[rows], np.maximum(y, LIMIT)), {"censored": -1 * (y < LIMIT)}
    return (X[rows], target(name)[rows]), {key: values[rows] for key, values in MODELS[name].columns.items()}


@cache
def fitted(name, solver, count=ROWS):
    (x, y), columns = rows_of(name, slice(count))
    model = MODELS[name]
    gp = og.GP(KERNEL, model.likelihood, solver=solver, transform=model.transform, bounds=model.bounds)
    return gp.fit(x, y, **columns)


class Textbook:
    """One latent process, given values with Gaussian noise and a level with a Gaussian prior."""

    def __init__(self, values, noise, level=0.0, level_sd=300.0, seed=2):
        points = np.concatenate([X, NEW, NEW + STEP, NEW - STEP])
        priors = [og.parse_kernel(text)(points) for text in TERMS.values()]
        rng, total = np.random.default_rng(seed), sum(priors) + level_sd**2
        covariance = total[:ROWS, :ROWS] + np.diag(noise)
        precision = np.linalg.inv(covariance)
        # Matheron's rule, with each term drawn apart.
        terms = [
            rng.multivariate_normal(0 * points, prior, DRAWS, method="eigh", check_valid="ignore")
            for prior in priors
        ]
        levels = level + level_sd * rng.standard_normal((DRAWS, 1))
        alpha = (values - scattered(levels + sum(terms)[:, :ROWS], rng, np.sqrt(noise))) @ precision
        terms = [term + alpha @ prior[:ROWS] for term, prior in zip(terms, priors, strict=True)]
        function = sum(terms) + levels + level_sd**2 * alpha.sum(axis=1, keepdims=True)

        self.at_rows, self.new, self.above, self.below = np.split(function, ROWS + len(NEW) * np.arange(3), axis=1)
        self.centred = {
            name: term[:, ROWS : ROWS + len(NEW)] - term[:, :ROWS].mean(axis=1, keepdims=True)
            for name, term in zip(TERMS, terms, strict=True)
        }
        errors, variances = precision @ (values - level) / precision.diagonal(), 1 / precision.diagonal()
        self.left_out = scattered(np.tile(values - errors, (DRAWS, 1)), rng, np.sqrt(variances - noise))


@cache
def textbook(name):
    """One for each class, or just one."""
    model, y = MODELS[name], target(name)
    if fitted(name, "dense").approximation is None:
        values = {None: same, "log": np.log, "logit": logit}[model.transform](y)
        return [Textbook(values, 0.1**2 + BARS**2 if model.columns else np.full(ROWS, 0.2**2))]
    processes = fitted(name, "dense").core.conditioned.processes[: 3 if name == "more classes" else 1]
    return [
        Textbook(
            p.design.values,
            p.factor.noise,
            p.design.first_weights[0],
            (p.design.prior_precision or 1e-5) ** -0.5,
            seed,
        )
        for seed, p in enumerate(processes, 4)
    ]


def function_draws(name):
    """As (draws, points), or for more classes (draws, classes, points)."""
    draws = np.stack([MODELS[name].link(one.new) for one in textbook(name)], axis=1)
    return draws / draws.sum(axis=1, keepdims=True) if draws.shape[1] > 1 else draws[:, 0]


def chances(latents):
    against_the_rest = np.column_stack([expit(draws).mean(axis=0) for draws in latents])
    if len(latents) == 1:
        return np.hstack([1 - against_the_rest, against_the_rest])
    return against_the_rest / against_the_rest.sum(axis=1, keepdims=True)


def unit_of(draws):
    """Their sd. Where many lie at a bound it is too small to be known from them, and the largest one serves."""
    sds, distinct = draws.std(axis=0), (np.diff(np.sort(draws, axis=0), axis=0) > 0).mean(axis=0)
    return np.where((distinct < 0.5) & (distinct.max() > 0.9), sds.max(), sds)


def assert_alike(mean, sd, draws, within=0.1):
    """In units of the draws' sd, as a root mean square over the points."""
    assert np.sqrt(np.mean(((mean - draws.mean(axis=0)) / unit_of(draws)) ** 2)) < within
    assert np.sqrt(np.mean(((sd - draws.std(axis=0)) / unit_of(draws)) ** 2)) < within


def assert_describes(answer, draws):
    assert_alike(answer.mean, answer.sd, draws)


def assert_predicts(predicted, name, latents, x, given):
    if name.endswith("classes"):
        assert_allclose(predicted.probabilities, chances(latents), atol=0.015)
        return
    if name == "varying noise":
        given = fitted(name, "dense").noise_sd(x).mean
    assert_describes(predicted, MODELS[name].observe(latents[0], np.random.default_rng(3), given))


def assert_same_draws(draws, expected):
    assert_alike(draws.mean(axis=0), draws.std(axis=0), expected, within=0.15)
    changes = np.diff(draws, axis=-1), np.diff(expected, axis=-1)
    assert_alike(changes[0].mean(axis=0), changes[0].std(axis=0), changes[1], within=0.15)
    assert_allclose(draws.sum(axis=-1).std(axis=0), expected.sum(axis=-1).std(axis=0), rtol=0.2)


def check_predict(post, name, _):
    given = np.median(BARS) if name == "error bars" else 1.0
    assert_predicts(post.predict(NEW), name, [one.new for one in textbook(name)], NEW, given)
    if name != "more classes":
        assert_describes(post.predict(NEW, noise=False), function_draws(name))


def check_draws(post, name, _):
    assert_same_draws(np.moveaxis(post.predict(NEW, noise=False).sample(1000, rng=0), 1, -1), function_draws(name))


def check_functions(post, name, _):
    assert_same_draws(np.moveaxis(post.sample_functions(320, rng=0)(NEW), 1, -1), function_draws(name))


def check_leave_one_out(post, name, _):
    given = next(iter(MODELS[name].columns.values()), None)
    if name.startswith("censored"):  # as it would have been recorded
        draws = MODELS[name].observe(textbook(name)[0].left_out, np.random.default_rng(3), None)
        return assert_describes(post.loo(), np.maximum(draws, LIMIT))
    assert_predicts(post.loo(), name, [one.left_out for one in textbook(name)], X, given)


def check_components(post, name, _):
    parts, expected, link = post.components(NEW), textbook(name)[-1], MODELS[name].link
    assert list(parts) == ["level", *TERMS]
    level = expected.at_rows.mean(axis=1, keepdims=True)
    assert_describes(parts["level"], link(level))
    for part, draws in expected.centred.items():
        if link in (squared, softplus):  # the change that it makes to the level
            draws = link(level.mean() + draws) - link(level.mean())
        assert_describes(parts[part], np.exp(draws) if parts.are_factors else draws)


def check_derivative(post, name, _):
    expected, link = textbook(name)[-1], MODELS[name].link
    assert_describes(post.derivative(NEW), (link(expected.above) - link(expected.below)) / (2 * STEP))


def check_average(post, name, _):
    draws = MODELS[name].link(textbook(name)[-1].new)
    assert_describes(post.average(NEW), draws.mean(axis=1))
    assert_describes(post.difference(NEW[:5], NEW[5:]), draws[:, :5].mean(axis=1) - draws[:, 5:].mean(axis=1))


def check_update(post, name, folder):
    (x, y), columns = rows_of(name, slice(FIRST, None))
    check_predict(fitted(name, post.solver, FIRST).update(x, y, **columns), name, folder)


def check_save(post, name, folder):
    post.save(folder / "model")
    loaded = og.load(folder / "model")
    assert (loaded.solver, loaded.approximation) == (post.solver, post.approximation)
    before, after = (one.predict(NEW).to_frame().select_dtypes("number") for one in (post, loaded))
    assert_allclose(after, before, rtol=1e-6)


def check_plot(post, name, _):
    (figure,) = post.figures(NEW)
    lines = [np.interp(NEW, one.x, one.y) for one in figure.layers if isinstance(one, Line)]
    bands = [np.interp(NEW, one.x, one.upper) for one in figure.layers if isinstance(one, Band)]
    draws = function_draws(name).reshape(DRAWS, -1)
    if name == "ordinal":  # each class's chance is drawn
        at_most = expit(np.array([-np.inf, *CUTS, np.inf])[:, None] - textbook(name)[0].new[:, None])
        draws = np.diff(at_most, axis=1).reshape(DRAWS, -1)
    assert np.abs((np.ravel(lines) - draws.mean(axis=0)) / unit_of(draws)).max() < 0.25
    upper = np.ravel(bands[-len(lines) :])
    assert np.mean(draws < upper - 1e-9) < 0.985 and np.mean(draws <= upper + 1e-9) > 0.965


def check_summary(post, name, _):
    facts, exact = post.summary().to_dict(), fitted(name, "dense")
    assert (facts["solver"], facts["rows"]) == (post.solver, ROWS)
    assert ("neighbours" in (facts["approximation"] or "")) == (post.solver == "vecchia")
    assert facts["log_evidence"] == pytest.approx(exact.log_evidence, abs=8 if post.solver == "vecchia" else 0.01)
    assert facts["leave_one_out"] == pytest.approx(exact.checks().scores, abs=0.02)


def check_report(post, name, folder):
    og.report(post, folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert (
        f"{post.log_evidence:,.2f}" in page and post.solver in page and page.count("<svg") + page.count("<img") > 1
    )


def cells():
    for (name, ask), cell in TABLE.items():
        for place, solver in enumerate(SOLVERS if name in MODELS else ()):
            # A report draws what the other columns check, and slowly, so the solvers take turns at it.
            if ask != "report" or place == list(MODELS).index(name) % len(SOLVERS):
                yield pytest.param(name, solver, ask, cell, id=f"{name}-{solver}-{ask}")


@pytest.mark.parametrize(("name", "solver", "ask", "cell"), list(cells()))
def test_cell(name, solver, ask, cell, tmp_path):
    post, check = fitted(name, solver), globals()["check_" + ask.replace("-", "_")]
    if cell != "yes":
        with pytest.raises(og.OgiveError, match=cell):
            check(post, name, tmp_path)
        post = getattr(post, cell)(post.classes[-1])
    check(post, name, tmp_path)


@cache
def fitted_preferences():
    rng = np.random.default_rng(0)
    a, b = rng.integers(8, size=(2, 400)) / 8
    a, b = a[a != b], b[a != b]
    won = scattered(np.sin(5 * a) - np.sin(5 * b), rng, 1.0) > 0
    return og.fit_preferences(np.where(won, a, b), np.where(won, b, a), names=False)


@pytest.mark.parametrize("ask", [ask for name, ask in TABLE if name == "preferences"])
def test_preferences(ask, tmp_path):
    model, options, cell = fitted_preferences(), np.arange(8) / 8, TABLE["preferences", ask]
    utility, truth = model.utility(options), np.sin(5 * options) - np.sin(5 * options).mean()
    if cell != "yes":
        method = {"functions": "sample_functions", "leave-one-out": "loo"}.get(ask, ask)
        with pytest.raises((AttributeError, og.OgiveError), match=cell):
            og.report(model, tmp_path / "report.html") if ask == "report" else getattr(model, method)
    elif ask == "draws":
        draws = utility.sample(2000, rng=0)
        assert np.abs((draws.mean(axis=0) - truth) / draws.std(axis=0)).max() < 3
        assert_describes(model.difference(options[1], options[6]), draws[:, 1] - draws[:, 6])
    elif ask == "save":
        model.save(tmp_path / "model")
        assert_allclose(og.load(tmp_path / "model").utility(options).cov, utility.cov, atol=1e-9)
    elif ask == "plot":
        line = next(
            one for figure in model.figures() for one in figure.layers if isinstance(one, Line) and len(one.x) > 20
        )
        assert_allclose(np.interp(options, line.x, line.y), utility.mean, atol=0.01)
    else:
        assert (ask, model.summary().to_dict()["log_evidence"]) == ("summary", model.log_evidence)


@pytest.mark.parametrize(
    ("call", "way_forward"),
    [
        (lambda: og.GP(solver="state_space").fit(np.column_stack([X, F]), F), 'solver="auto"'),
        (lambda: og.GP("rbf", solver="state_space").fit(X, F), "matern"),
        (lambda: og.GP(likelihood="poisson").fit(X, target("Poisson"), BARS), "Student-t"),
        (lambda: og.GP(likelihood="bernoulli", transform="log"), "Student-t"),
        (lambda: og.GP().fit(X, F, exposure=HOURS), "poisson"),
        (lambda: og.GP("matern(0.5, 1, 1)", 0.1).fit(X, F).derivative(), "window="),
        (lambda: fitted("two classes", "dense").without("season"), "components"),
        (lambda: fitted("two classes", "dense").average(noise=True), "probability"),
    ],
)
def test_other_refusals(call, way_forward):
    with pytest.raises(og.OgiveError, match=way_forward):
        call()
