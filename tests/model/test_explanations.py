"""Shares and average effects, against functions whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from benchmarks.sensitivity import FUNCTIONS, surrogate


@pytest.mark.parametrize("name", FUNCTIONS)
def test_sobol_indices_from_200_runs(name):
    known = FUNCTIONS[name]
    table = surrogate(known, seed=0).importance(known.ranges).to_frame().loc[list(known.ranges)]
    for kind, truth in (("alone", known.first), ("total", known.total)):
        np.testing.assert_allclose(table[kind], truth, atol=0.02)
        assert (table[f"{kind}_lower"] - 0.002 <= truth).all() and (truth <= table[f"{kind}_upper"] + 0.002).all()
        assert (table[f"{kind}_upper"] - table[f"{kind}_lower"]).max() < 0.15


def exact(x, function):
    """A model whose mean is the function, which leaves nothing to the process."""
    return og.GP("rbf(sd=1e-6, length=1)", noise=1e-3, mean=function).fit(x, function(x))


def test_copies_of_one_input_take_nothing_from_an_independent_one():
    rng = np.random.default_rng(0)
    common, own = np.linalg.qr(rng.normal(size=(400, 2)))[0].T * 20
    x = pd.DataFrame({name: common + 0.01 * rng.normal(size=400) for name in "abcde"}).assign(own=own)
    found = exact(x, lambda x: x[list("abcde")].mean(axis=1) + x["own"]).importance()
    assert found.total["own"] == pytest.approx(0.5, abs=0.01) == found.alone["own"]
    assert found.together == {tuple("abcde"): pytest.approx(0.5, abs=0.01)}
    assert found.total["a"] == pytest.approx(0.5 / 25, abs=0.002)
    assert "a + b + 3 more" in found.to_frame().index


def test_a_rare_strong_value_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((200, 60))).add_prefix("x")
    for j in range(4):
        x[f"rare{j}"] = np.arange(200) // 2 == j
    post = exact(x, lambda x: x.iloc[:, :60].sum(axis=1) / 8 + 5 * x.iloc[:, 60:].sum(axis=1))
    assert set(list(post.summary().to_dict()["importance"])[:4]) == set(x.columns[60:])


def test_ranges_take_ends_distributions_and_held_values():
    x = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=list("abc"))
    post = exact(x, lambda x: x["a"] + x["b"] * x["c"])
    found = post.importance({"a": (0, 12**0.5), "b": stats.norm(0, 1), "c": 2})
    assert found.total == pytest.approx({"b": 0.8, "a": 0.2, "c": 0}, abs=0.005)
    assert list(found.total) == ["b", "a", "c"]
    curve = post.effect("b", ranges={"b": (2, 3)}, count=3).to_frame()
    np.testing.assert_allclose(curve["mean"], x["a"].mean() + x["c"].mean() * np.array([2, 2.5, 3]), atol=2e-3)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(1)
    x = pd.DataFrame({"up": rng.uniform(-1, 1, 120), "hill": rng.uniform(-1, 1, 120), "idle": rng.random(120)})
    x["kind"] = rng.choice(["low", "high"], 120)
    return x, 1.5 * x["up"] - 2 * x["hill"] ** 2 + (x["kind"] == "high"), rng


@pytest.fixture(scope="module")
def post(rows):
    x, f, rng = rows
    return og.fit(x, (f + 0.2 * rng.normal(size=len(f))).rename("y"))


@pytest.mark.parametrize("transform", [None, "log"])
def test_an_effect_is_the_average_with_that_input_set(rows, transform):
    x, f, _ = rows
    y = f + 0.3 * np.random.default_rng(0).normal(size=len(f))
    post = og.GP(transform=transform).fit(x, np.exp(y) if transform else y)
    for _, point in post.effect("up", count=3).to_frame().iterrows():
        average = post.average(x.assign(up=point["up"]))
        assert point["mean"] == pytest.approx(average.mean, abs=0.1 * average.sd if transform else 1e-9)
        assert point["sd"] == pytest.approx(average.sd, rel=0.25)
        np.testing.assert_allclose(point[["lower", "upper"]], average.interval(), atol=0.8 * average.sd)


def test_a_map_follows_the_function(rows, post):
    effect = post.effect("up", "kind")
    table = effect.to_frame()
    truth = 1.5 * table["up"] + (table["kind"] == "high") - 2 * np.mean(rows[0]["hill"] ** 2)
    assert (abs(table["mean"] - truth) < 3.5 * table["sd"]).all() and table["sd"].max() < 0.15
    np.testing.assert_array_equal(effect.figures()[0].layers[0].values.ravel(), table["mean"])


def test_the_seed_decides(post):
    assert post.importance().to_frame().equals(post.importance().to_frame())
    assert not np.array_equal(post.effect("kind", rng=1).sd, post.effect("kind", rng=2).sd)


def test_the_summary_names_the_inputs_and_their_directions(post):
    summary = post.summary()
    up, hill, kind, idle = summary.to_dict()["influence"]
    assert up.startswith("up (about") and "y rises with it" in up and up in summary
    assert "y is highest near" in hill and "highest for high" in kind and idle == "idle: 1% or less."
    assert summary.to_dict()["importance"] == pytest.approx(post.importance().total, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_the_summary_names_no_input_of_pure_noise(seed):
    rng = np.random.default_rng(seed)
    facts = og.fit(rng.random((40, 4)), rng.normal(size=40)).summary().to_dict()
    assert facts["influence"] == ["No input is clearly seen to move y."]


TARGETS = {
    "poisson": lambda f, rng: rng.poisson(np.exp(1 + f)),
    "bernoulli": lambda f, rng: 2 * f + rng.logistic(size=len(f)) > 0,
    "multiclass": lambda f, rng: np.array(["a", "b", "c"])[np.digitize(2 * f + rng.normal(size=len(f)), [-1, 1])],
    "ordinal": lambda f, rng: np.digitize(2 * f + rng.normal(size=len(f)), [-1, 1]),
    "student_t": lambda f, rng: f + 0.2 * rng.standard_t(3, len(f)),
    "varying_noise": lambda f, rng: f + 0.1 * np.exp(f / 2) * rng.normal(size=len(f)),
}


@pytest.mark.parametrize("likelihood", TARGETS)
def test_every_likelihood(rows, likelihood):
    x, f, _ = rows
    post = og.GP(likelihood=likelihood).fit(x, TARGETS[likelihood](f, np.random.default_rng(0)))
    table = post.importance().to_frame()
    assert table.index[-1] == "idle"
    if likelihood != "multiclass":
        before = post.predict(x, noise=False).median
        after = [post.predict(x.assign(up=one), noise=False).median for one in np.sort(x["up"])[2::5]]
        assert table["total"]["up"] == pytest.approx(np.var(after, axis=0).mean() / before.var(), abs=0.03)
    assert (table["alone"] <= table["total"]).all() and table.min().min() >= 0 and table.max().max() <= 1
    effect, there = post.effect("kind"), post.predict(x.assign(kind="high"), noise=False)
    expected = there.probabilities if likelihood == "multiclass" else there.mean
    np.testing.assert_allclose(effect.mean[0], expected.mean(axis=0), atol=0.015, rtol=0.01)
    assert len(effect.to_frame()) == effect.mean.size and effect.figures()
    assert any(one.startswith("up (") and " with it" in one for one in post.summary().to_dict()["influence"])


def test_dates_groups_and_blanks():
    rng = np.random.default_rng(0)
    day, plant, dose = np.tile(np.arange(15), 10), np.repeat(np.arange(10), 15), rng.random(150)
    parts = {"date": 0.3 * day, "plant": rng.normal(size=10)[plant], "dose": -2 * dose}
    x = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "dose": dose})
    x = x.assign(plant=[f"p{one}" for one in plant], dose=x["dose"].mask(rng.random(150) < 0.1))
    post = og.fit(x, sum(parts.values()) + 0.1 * rng.normal(size=150))
    shares = {name: part.var() / sum(parts.values()).var() for name, part in parts.items()}
    assert post.importance().total == pytest.approx(shares, abs=0.04)
    assert post.effect("date", count=2).points["date"].tolist() == [x["date"].min(), x["date"].max()]
    assert np.diff(post.effect("dose", ranges={"dose": (0, 1)}, count=2).mean) == pytest.approx(-2, abs=0.2)


@pytest.mark.parametrize(("solver", "width"), [("vecchia", 2), ("state_space", 1)])
def test_solvers_agree(rows, solver, width):
    x, f, _ = rows
    x, kernel = x.iloc[:, :width], "matern(nu=1.5, sd=1, length=1)"
    dense, other = (og.GP(kernel, noise=0.5, solver=one).fit(x, f) for one in ("dense", solver))
    assert other.importance().total == pytest.approx(dense.importance().total, abs=0.02)
    pd.testing.assert_frame_equal(*(one.effect("up", count=5).to_frame() for one in (dense, other)), atol=0.08)


def test_one_of_several_outputs(rows):
    x, rng = rows[0][["up", "idle"]][:50], np.random.default_rng(0)
    y = pd.DataFrame(np.outer(np.sin(2 * x["up"]), [1, -2]) + 0.1 * rng.normal(size=(50, 2)), columns=["p", "q"])
    output = og.fit(x, y)["q"]
    assert output.importance().total == pytest.approx({"up": 1, "idle": 0}, abs=0.02)
    curve = output.effect("up", count=5).to_frame()
    assert (abs(curve["mean"] + 2 * np.sin(2 * curve["up"])) < 4 * curve["sd"]).all()


def test_a_constant_has_no_shares():
    post = og.fit(np.random.default_rng(0).random((10, 2)), np.full(10, 3.7))
    assert set(post.importance().total.values()) == {0}
    np.testing.assert_allclose(post.effect(0).mean, 3.7)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda post: post.effect("upp"), "no input of the model.*'up'"),
        (lambda post: post.effect("up", "up"), "two different ones"),
        (lambda post: post.effect("up", count=1), "at least 2"),
        (lambda post: post.effect("up", "hill", count=200), "lower count"),
        (lambda post: post.importance([(0, 1)]), "must be a dict"),
        (lambda post: post.importance({"up": (0, 1, 2)}), "two ends"),
        (lambda post: post.importance({"kind": ["lo"]}), "no level"),
        (lambda post: post.importance({"kind": stats.norm()}), "does not suit"),
    ],
)
def test_bad_questions(post, ask, message):
    with pytest.raises(og.OgiveError, match=message):
        ask(post)


def test_a_place_that_matters_most_is_named_first():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 3, (60, 3)), columns=["easting", "northing", "height"])
    post = og.fit(x, 2 * np.sin(2 * x.easting) + x.northing + 0.6 * x.height + rng.normal(0, 0.1, 60), kernel="rbf")
    first, second = post.summary().to_dict()["influence"]
    assert first.startswith("easting and northing") and "fitted variation" in first and second.startswith("height")
