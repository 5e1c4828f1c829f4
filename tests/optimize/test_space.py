import itertools

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.optimize.space import Space


def suggestions(space, constraints, count=12, value=None):
    search = og.Optimizer(space, constraints=constraints, rng=0)
    for _ in range(count):
        params = search.ask()
        search.tell(params, value(params) if value else float(np.sum((search.space.encode(params) - 0.3) ** 2)))
    return [trial.params for trial in search.trials]


def test_values_have_their_own_types_and_lie_on_their_steps():
    space = {
        "rate": og.Real(1e-5, 1, log=True),
        "dose": og.Real(0.1, 0.75, step=0.1),
        "depth": og.Integer(2, 1000, log=True),
        "even": og.Integer(-4, 5, step=2),
        "shape": og.Choice([(1, 2), None, True, 1, [3]]),
        "held": og.Real(2.5, 2.5),
    }
    for params in suggestions(space, [], 15):
        assert type(params["rate"]) is float and 1e-5 <= params["rate"] <= 1
        assert params["dose"] in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
        assert type(params["depth"]) is int and 2 <= params["depth"] <= 1000
        assert params["even"] in (-4, -2, 0, 2, 4)
        assert params["shape"] in space["shape"].options and params["held"] == 2.5


@pytest.mark.parametrize(
    "steps", [(5, 5, 5, 5), (10, 4, 3, 1), (0.1, 0.1, 0.1, 0.1), (5, None, 2, None), (None,) * 4]
)
def test_steps_and_constraints_together_give_only_legal_new_rows(steps):
    space = {name: og.Real(0, 70, step=step) for name, step in zip("abcd", steps, strict=True)}
    rows = suggestions(space, [og.Mixture(list("abcd"), 100), og.Constraint({"a": 1, "b": -2}, at_least=10)], 10)
    values = np.array([list(row.values()) for row in rows])
    np.testing.assert_allclose(values.sum(axis=1), 100, rtol=1e-11)
    assert (values[:, 0] - 2 * values[:, 1] >= 10 - 1e-9).all() and values.min() >= 0 and values.max() <= 70
    for column, step in zip(values.T, steps, strict=True):
        if step:
            np.testing.assert_allclose(column / step, np.rint(column / step), atol=1e-9)
    assert len(np.unique(values, axis=0)) == len(values)


def test_a_mixture_converges_on_its_constrained_optimum():
    space = {"a": og.Real(0, 1), "b": og.Real(0, 1), "c": og.Real(1e-3, 1, log=True)}
    result = og.minimize(
        lambda a, b, c: (a - 0.9) ** 2 + (b - 0.5) ** 2 + (c - 0.5) ** 2,
        space,
        22,
        constraints=[og.Mixture(["a", "b", "c"])],
        rng=0,
    )
    np.testing.assert_allclose(list(result.best_params.values()), [0.6, 0.2, 0.2], atol=0.02)


def test_every_solution_of_a_hard_equality_is_found_once():
    expected = {row for row in itertools.product(range(15), repeat=3) if np.dot(row, [7, 11, 13]) == 150}
    constraint = og.Constraint({"a": 7, "b": 11, "c": 13}, equals=150)
    search = og.Optimizer(dict.fromkeys("abc", og.Integer(0, 14)), constraints=[constraint], rng=0)
    assert sorted(tuple(params.values()) for params in search.ask(100)) == sorted(expected)


def test_a_sparse_equality_in_a_huge_grid_is_met():
    weights = {"a": 1009, "b": 2003, "c": 3001, "d": 4001}
    for row in suggestions(dict.fromkeys(weights, og.Integer(0, 999)), [og.Constraint(weights, equals=4000037)], 3):
        assert sum(weights[name] * row[name] for name in weights) == 4000037


def test_tidy_settings_are_short_and_still_add_up():
    parameters = {"a": og.Real(0, 100), "b": og.Real(0, 100), "c": og.Real(5, 50), "k": og.Real(1e-6, 1, log=True)}
    for row in suggestions(Space(parameters, [og.Mixture(["a", "b", "c"], 100)], tidy=True), [], 9):
        assert row["a"] + row["b"] + row["c"] == pytest.approx(100, abs=1e-10)
        assert all(value == float(f"{value:.4g}") for value in row.values())


def test_a_pool_hands_out_its_own_rows_once_each():
    frame = pd.DataFrame({"t": [1, 2, 2, 3, 9], "c": [0.1, 0.7, 0.7, 0.3, 0.2], "s": ["x", "y", "y", "x", "y"]})
    search = og.Optimizer(frame, constraints=[og.Constraint(["t"], at_most=5)], rng=0)
    assert sorted(search.ask(10), key=lambda row: row["t"]) == frame.iloc[[0, 1, 3]].to_dict("records")


X = {"a": og.Real(0, 1), "b": og.Real(0, 1, step=0.5), "s": og.Choice(["x"])}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: og.Optimizer({}), "space is empty"),
        (lambda: og.Real(2, 1), r"low \(2.0\) is above high \(1.0\)"),
        (lambda: og.Real(0, 1, log=True), "above zero, got 0.0"),
        (lambda: og.Real(0, np.inf), "high must be a finite number"),
        (lambda: og.Integer(0, 2.5), "high must be a whole number"),
        (lambda: og.Choice([]), "empty"),
        (lambda: og.Choice("ab"), "must be a list"),
        (lambda: og.Choice(["a", "a"]), "'a' is listed twice"),
        (lambda: og.Optimizer({"a": (0, 1)}), "parameter 'a' is .*og.Real"),
        (lambda: og.Pool({"a": []}), "pool is empty"),
        (lambda: og.Pool({"a": [1, np.nan]}), "'a' is nan in row 1"),
        (lambda: og.Optimizer(X, constraints=[og.Mixture(["a", "b"], 3)]), r"a \+ b = 3 .*from 0 to 2"),
        (lambda: og.Optimizer(X, constraints=[og.Mixture(["b"], 0.7)]), "and steps meets b = 0.7"),
        (lambda: og.Optimizer(X, constraints=[og.Mixture(["a", "bb"])]), "did you mean 'b'"),
        (lambda: og.Optimizer(X, constraints=[og.Mixture(["a", "s"])]), "'s' is a choice"),
        (
            lambda: og.Optimizer(
                X,
                constraints=[
                    og.Constraint(["a"], at_least=0.8),
                    og.Constraint(["b"], at_most=0.9),
                    og.Constraint(["a", "b"], at_most=0.5),
                ],
            ),
            r"meets a ≥ 0.8 and a \+ b ≤ 0.5;",
        ),
    ],
)
def test_an_empty_or_contradictory_space_is_named(make, message):
    with pytest.raises(og.OgiveError, match=message):
        make()


@pytest.mark.parametrize("low", [0, 2**62 + 1, -(10**30)])
def test_whole_numbers_beyond_floats_are_each_tried_once_and_saved(low, tmp_path):
    search = og.Optimizer({"n": og.Integer(low, low + 14, step=2)}, noisy=False, rng=0)
    for _ in range(8):
        params = search.ask()
        search.tell(params, (params["n"] - low - 6) ** 2)
    search.save(tmp_path / "search")
    search = og.Optimizer.load(tmp_path / "search")
    assert sorted(trial.params["n"] for trial in search.trials) == list(range(low, low + 15, 2))
    assert search.result().best_params == {"n": low + 6}


def test_a_range_of_64_bits_is_searched():
    result = og.maximize(lambda seed: seed / 2**63, {"seed": og.Integer(0, 2**63 - 1)}, budget=8, rng=0)
    assert 0.99 * 2**63 < result.best_params["seed"] == result.to_frame().seed.max() < 2**63


def test_infinite_readings_keep_their_side_of_a_limit_in_a_file(tmp_path):
    search = og.Optimizer({"a": og.Real(0, 1)}, constraints=[og.Measured("cost", at_most=1)])
    search.tell({"a": 0.1}, 0.0, measured={"cost": np.inf})
    assert not search.result().feasible
    search.tell({"a": 0.5}, 1.0, measured={"cost": -np.inf})
    search.tell({"a": 0.9}, 2.0, measured={"cost": 0.0})
    search.save(tmp_path / "search")
    again = og.Optimizer.load(tmp_path / "search")
    assert again.trials == search.trials and again.result().best_params == {"a": 0.5}
