import inspect

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.forecasting.horizon import Horizon
from ogive.kernels.catalogue import KERNELS
from ogive.kernels.durations import DAYS_IN, as_duration
from ogive.likelihoods.catalogue import LIKELIHOODS

USUAL = ["1", "2.5", "0.3", "3", "1y", "36h", "~2", "learn", "[1, 2]"]
ODD = [
    *["0", "-1", "1e308", "1e999", "1e-320", "1e-170", "1e99", "9" * 30, "1e999y", "0d", "3parsecs", "٣", "1_0"],
    *["true", "none", "log", "'a'", '"\\ud800"', "[]", "[[1]]", "[1, none]", "[rbf]", "~~1", "~rbf", "~[1, 2]"],
    *[
        "learn(1, bounds=[2, 1])",
        "learn(bounds=1)",
        "learn(prior=1)",
        "learn(prior=lognormal(1, 0))",
        "normal(0, 1)",
    ],
    *["learn(1, prior=normal(0, 1e-200))", "learn(bounds=[1e-300, 1e300])", "learn(bounds=[1, 1])", "'2024-01-20'"],
]
COLUMNS = ["a", "when", "site", "[a, when]", "[a, a]", "0", "[]", "nothing", "[[a]]"]
MARKS = [*"()[],=+*~'\"\\ .-e\0é9", "columns=", "rbf"]

X = pd.DataFrame(
    {"a": np.linspace(1, 4, 9), "when": pd.date_range("2024", periods=9, freq="5D"), "site": list("abc") * 3}
)
Y = np.array([1, 3, 2, 5, 4, 2, 1, 6, 3])


def call(rng, known, depth=0):
    name = rng.choice(sorted(known))
    names = [one.name for one in inspect.signature(known[name]).parameters.values() if one.kind != one.VAR_KEYWORD]
    arguments = [expression(rng, depth + 1) for one in names if one in ("kernel", "before", "after")]
    arguments += ["log"] * ("function" in names)
    for key in rng.sample(names, min(len(names), rng.choice([0, 0, 1, 1, 2]))):
        value = rng.choice(COLUMNS if key == "columns" else ODD if rng.random() < 0.4 else USUAL)
        arguments.append(value if rng.random() < 0.1 else f"{key}={value}")
    return f"{name}({', '.join(arguments)})"


def expression(rng, depth=0):
    if depth > 1:
        return "rbf"
    if rng.random() < 0.3:
        left = rng.choice(USUAL + ODD) if rng.random() < 0.2 else expression(rng, depth + 1)
        return f"({left} {rng.choice('+*')} {call(rng, KERNELS, depth + 1)})"
    return call(rng, KERNELS, depth)


def mistyped(rng, text):
    start = rng.randrange(len(text))
    return text[:start] + rng.choice(MARKS) * rng.choice([0, 1, 1, 200]) + text[start + rng.choice([0, 1, 4]) :]


def read_back(text):
    kernel = og.parse_kernel(text)
    assert og.parse_kernel(kernel.text()) == kernel


def predicts(gp, x=X):
    prediction = gp.fit(x, Y).predict(x)
    assert np.isfinite(prediction.median).all()


def test_kernels_are_read_back_or_refused(survives):
    survives(expression, read_back, 1000)
    survives(lambda rng: mistyped(rng, expression(rng)), read_back, 1000)


@pytest.mark.filterwarnings("ignore:learning stopped")
def test_kernels_are_fitted_or_refused(survives):
    def make(rng):
        return expression(rng), rng.choice([["a"], ["when"], ["a", "when", "site"]])

    survives(make, lambda given: predicts(og.GP(given[0]), X[given[1]]), 150)


def test_likelihoods_are_fitted_or_refused(survives):
    survives(lambda rng: call(rng, LIKELIHOODS, 1), lambda text: predicts(og.GP("rbf(1, 1)", text), X[["a"]]), 60)


def duration(rng):
    text = (
        rng.choice(USUAL[:4] + ODD[:8]) + rng.choice(["", " "]) + rng.choice([*DAYS_IN, "Months", "q", "steps", ""])
    )
    return mistyped(rng, text) if rng.random() < 0.3 else text


def test_durations_are_read_back_or_refused(survives):
    def read(text):
        assert as_duration(repr(as_duration(text))) == as_duration(text)

    survives(duration, read, 1000)
    survives(duration, Horizon.of, 1000)


@pytest.mark.parametrize("column", ["a", "when"])
def test_horizons_are_reached_or_refused(survives, column):
    def forecast(horizon):
        assert len(og.forecast(X[column], Y, horizon, kernel="rbf(1)", noise=0.1, backtest=False).to_frame())

    survives(duration, forecast, 60)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(" * 50_000 + "rbf" + ")" * 50_000, "nest"),
        ("warped(" * 10_000 + "rbf" + ", log)" * 10_000, "nest"),
        ("rbf(sd=" + "~" * 50_000 + "1)", "nest"),
        ("rbf(columns=" + "[" * 50_000, "nest"),
        ("rbf + " * 30_000 + "rbf", "kernels"),
        ("rbf" + " " * 10**7, "characters"),
        ("rbf" + " " * 190_000 + ")", "expected"),
        ('"' + '\\"' * 90_000, "Unterminated"),
        ("seasonal(period=1, harmonics=1000000000)", "harmonics"),
    ],
    ids=lambda text: text[:12],
)
def test_huge_expressions_are_refused(text, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.parse_kernel(text)
