"""Conditions, counts of ingredients, sums of listed amounts, and first designs under them."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

import ogive as og
from ogive.optimize.space import Space

SQUARE = {"a": og.Real(0, 1), "b": og.Real(0, 1)}
PARTS = dict.fromkeys("abcdef", og.Real(0, 100))


def tried(result):
    return np.array([list(trial.params.values()) for trial in result.trials])


@pytest.mark.parametrize("rule", ["a**2 + b**2 <= 0.5", lambda a, b: a**2 + b**2 <= 0.5])
def test_an_optimum_on_the_edge_of_a_condition_is_reached(rule):
    result = og.maximize(lambda a, b: a + 2 * b, SQUARE, 14, constraints=[og.Condition(rule)], rng=0)
    assert (np.square(tried(result)).sum(axis=1) <= 0.5).all()
    assert result.best_value == pytest.approx(2.5**0.5, abs=0.01)


def test_a_region_of_one_part_in_three_thousand_is_searched():
    speck = og.Condition(lambda a, b: np.hypot(a - 0.8, b - 0.1) < 0.01)
    result = og.minimize(lambda a, b: a, SQUARE, 10, constraints=[speck], rng=0)
    assert len(np.unique(tried(result), axis=0)) == 10 and 0.79 < result.best_value < 0.792


def test_a_fixed_value_may_leave_a_condition_little_room():
    assert og.Optimizer(SQUARE, constraints=[og.Condition("a < b")], rng=0).ask(fixed={"b": 0.002})["a"] < 0.002


def test_a_formula_takes_choices_odd_names_and_settings_where_it_has_no_value():
    space = {"flow (mL)": og.Integer(0, 3), "solvent": og.Choice(["water", "oil", "gin"])}
    rule = og.Condition("6 / `flow (mL)` >= 3 and solvent in ('water', 'gin')")
    found = og.Optimizer(space, constraints=[rule]).ask(9)
    assert {tuple(one.values()) for one in found} == set(product([1, 2], ["water", "gin"]))


def test_rounding_for_people_keeps_every_constraint():
    rules = [og.Mixture(PARTS, 100), og.Nonzero(PARTS, at_most=3), og.Condition("a * b <= 333.3")]
    x = tried(og.maximize(lambda a, b, **_: a * b, Space(PARTS, rules, tidy=True), 14, rng=0))
    assert np.allclose(x.sum(axis=1), 100) and (x > 0).sum(axis=1).max() == 3 and (x[:, 0] * x[:, 1]).max() <= 333.3


@pytest.mark.parametrize("mixed", [False, True])
def test_the_best_two_ingredients_are_found(mixed):
    def loss(**amounts):
        return np.square(np.array(list(amounts.values())) - [10, 60, 0, 5, 40, 10]).sum()

    rules = [og.Nonzero(PARTS, at_most=2), *([og.Mixture(PARTS, 100)] if mixed else [])]
    result = og.minimize(loss, PARTS, 25, constraints=rules, rng=0)
    assert (tried(result) > 0).sum(axis=1).max() == 2
    assert list(result.best_params.values()) == pytest.approx([0, 60, 0, 0, 40, 0], abs=3)


def test_a_fixed_ingredient_counts_and_a_pool_is_filtered():
    for params in og.Optimizer(PARTS, constraints=[og.Nonzero(PARTS, at_most=2)], rng=0).ask(5, fixed={"c": 1}):
        assert params["c"] == 1 and np.count_nonzero(list(params.values())) == 2
    pool = og.Pool({"a": [0, 0.3, 0.3, 0.7], "b": [1, 0, 1, 0], "kind": list("xxyy")})
    search = og.Optimizer(pool, constraints=[og.Nonzero(["a", "b"], at_most=1), og.Condition("a <= 0.3")])
    search.tell({"a": 0.7, "b": 0, "kind": "y"}, 1.0)
    assert sorted((one["a"], one["b"]) for one in search.ask(4)) == [(0, 1), (0.3, 0)]


def test_sums_of_listed_amounts_are_exact():
    lists = {"a": [25, 0, 10, 60], "b": [0, 15, 40, 2.5], "c": [0, 50, 75, 37.5]}
    search = og.Optimizer({n: og.Choice(one) for n, one in lists.items()}, constraints=[og.Mixture([*lists], 100)])
    assert {tuple(one.values()) for one in search.ask(20)} == {
        one for one in product(*lists.values()) if sum(one) == 100
    }
    space = {n: og.Choice([0, 3, 7, 20, 45]) for n in "abcdefghij"} | {"rest": og.Real(0, 1)}
    x = og.design(space, 12, constraints=[og.Mixture(space, 100.5)], rng=0).to_numpy()
    assert np.allclose(x.sum(axis=1), 100.5) and set(x[:, :-1].ravel()) <= {0, 3, 7, 20, 45}


def test_a_saved_search_keeps_its_constraints_and_asks_for_its_functions(tmp_path):
    space, own = SQUARE | {"c": og.Choice([0, 0.5, 0.2])}, og.Condition(lambda b: b < 0.9)
    rules = [og.Constraint(space, at_most=1.2), og.Nonzero(space, at_most=2), og.Condition("a < 0.8"), own]
    search = og.Optimizer(space, constraints=rules, rng=0)
    og.minimize(lambda a, b, c: -a - b - c, search, 7)
    search.save(tmp_path / "search.json")
    with pytest.raises(og.OgiveError, match="give them again"):
        og.Optimizer.load(tmp_path / "search.json")
    again = og.Optimizer.load(tmp_path / "search.json", conditions=[own])
    assert again.trials == search.trials and again.ask(2) == search.ask(2)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (lambda: [og.Condition("a * z < 1")], "names 'z', which is no parameter"),
        (lambda: [og.Condition("a * b")], "not True or False"),
        (lambda: [og.Condition("a = 1")], "with == for equality"),
        (lambda: [og.Condition("a.real < 1")], "may hold only"),
        (lambda: [og.Condition("ln(a) < 1")], "no function 'ln'"),
        (lambda: [og.Condition("s != 'watr'")], "did you mean 'water'"),
        (lambda: [lambda a: a < 1], r"inside og\.Condition"),
        (lambda: [og.Condition("c > 5")], "no setting that meets"),
        (lambda: [og.Nonzero(["a", "d"], at_most=0)], "the ranges of d start above zero"),
        (
            lambda: [og.Nonzero(["a", "b"], at_most=1), og.Mixture(["a", "b"], 1.5)],
            "at most 1 of a, b above zero and a",
        ),
        (lambda: [og.Mixture(["c", "d"], 6)], r"no setting within the ranges and steps meets c \+ d = 6"),
    ],
)
def test_bad_and_conflicting_constraints_are_named(rules, message):
    with pytest.raises(og.OgiveError, match=message):
        og.Optimizer(
            SQUARE | {"c": og.Choice([0, 1, 5]), "d": og.Choice([2, 4]), "s": og.Choice(["water"])},
            constraints=rules(),
        )


def test_a_free_design_is_a_latin_hypercube_with_balanced_choices():
    runs = og.design(SQUARE | {"rate": og.Real(1e-4, 1, log=True), "s": og.Choice(["x", None, 3, "w"])}, 20, rng=0)
    x = np.column_stack([runs["a"], runs["b"], np.log10(runs["rate"]) / 4 + 1])
    assert (np.sort((20 * x).astype(int), axis=0) == np.arange(20)[:, None]).all()
    assert qmc.discrepancy(x) < qmc.discrepancy(qmc.LatinHypercube(3, rng=0).random(20))
    assert [runs["s"].tolist().count(option) for option in ("x", None, 3, "w")] == [5] * 4


def test_a_design_of_mixtures_covers_them_better_than_chance():
    parts, rng = dict.fromkeys("abcd", og.Real(0, 1)), np.random.default_rng(0)
    x, everywhere = (
        og.design(parts, 20, constraints=[og.Mixture(parts)], rng=0).to_numpy(),
        rng.dirichlet([1] * 4, 3000),
    )
    chance = [rng.dirichlet([1] * 4, 20) for _ in range(20)]
    assert np.allclose(x.sum(axis=1), 1) and pdist(x).min() > max(pdist(one).min() for one in chance)
    assert cdist(everywhere, x).min(axis=1).max() < min(cdist(everywhere, one).min(axis=1).max() for one in chance)


def test_a_design_never_repeats_a_setting():
    grid = dict.fromkeys("ij", og.Integer(1, 3))
    assert len(og.design(grid, 9, rng=0).drop_duplicates()) == 9
    with pytest.raises(og.OgiveError, match="only 9 legal settings"):
        og.design(grid, 10)
