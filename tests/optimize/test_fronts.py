"""Several objectives, targets, and objectives that are only learned."""

import json
from itertools import product

import numpy as np
import optuna
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.figures import render
from ogive.optimize.hypervolume import HypervolumeGain, Sides, non_dominated, open_boxes
from ogive.optimize.scores import VarianceReduction
from ogive.optimize.space import Space
from ogive.optimize.surrogate import Modeller
from ogive.optuna import OgiveSampler

SQUARE = {"a": og.Real(0, 1), "b": og.Real(0, 1)}
GOALS = {"yield": "max", "cost": "min"}


def plant(a, b):
    """The front is b = 0.3, where yield = √cost."""
    return {"yield": np.sqrt(a) - 2 * (b - 0.3) ** 2, "cost": a}


def volume(losses, reference):
    """By counting the cells of a grid through every coordinate."""
    edges = [
        np.unique(np.r_[np.minimum(column, end), end]) for column, end in zip(losses.T, reference, strict=True)
    ]
    corners = np.array(list(product(*(edge[:-1] for edge in edges)))).reshape(-1, len(edges))
    sizes = np.array(list(product(*map(np.diff, edges)))).reshape(corners.shape).prod(axis=1)
    return sizes[(losses <= corners[:, None]).all(axis=2).any(axis=1)].sum()


def share_of_the_plants_front(settings):
    losses = np.array(
        [[-one["yield"], one["cost"]] for one in (plant(params["a"], params["b"]) for params in settings)]
    )
    return volume(losses, [0, 1]) / (2 / 3)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_the_boxes_fill_what_a_front_with_ties_leaves_open(width):
    losses = np.random.default_rng(width).integers(1, 8, (25, width)).astype(float)
    rows, reference = non_dominated(losses), np.full(width, 6.5)
    beaten = [((losses <= one).all(axis=1) & (losses < one).any(axis=1)).any() for one in losses]
    assert sorted(rows) == np.flatnonzero(np.logical_not(beaten)).tolist()
    lower, upper = open_boxes(losses[rows], reference)
    assert (upper - np.maximum(lower, 0)).prod(axis=1).sum() == pytest.approx(
        6.5**width - volume(losses, reference)
    )


def test_the_expected_gain_in_volume_is_that_of_draws_through_warps_and_a_target():
    rng, space = np.random.default_rng(0), Space(SQUARE)
    x, at, targets = rng.random((7, 2)), rng.random((4, 2)), [None, 1.5]
    y = np.column_stack([np.exp(2 * np.sin(5 * x[:, 0] + x[:, 1])), 3 * np.cos(2 * x.sum(axis=1)) ** 2])
    models = [
        Modeller(space, (form,)).fit(x, one)[0]
        for form, one in zip(["matern sharp", "matern log"], y.T, strict=True)
    ]
    losses, reference = np.column_stack([y[:, 0], np.abs(y[:, 1] - 1.5)]), np.array([5.0, 1.6])
    lower, upper = open_boxes(losses[non_dominated(losses)], reference)
    score = HypervolumeGain(
        [Sides.of(m.surface, m.warp, targets[j], lower[:, j], upper[:, j]) for j, m in enumerate(models)]
    )
    first, second = (m.warp.inverse(rng.normal(*m.surface(at), (40_000, 4))) for m in models)
    drawn = np.stack([first, np.abs(second - 1.5)], axis=-1)[:, :, None]
    gains = np.maximum(upper - np.maximum(lower, drawn), 0).prod(axis=3).sum(axis=2).mean(axis=0)
    assert_allclose(np.exp(score(at)) / np.exp(score(at)).sum(), gains / gains.sum(), atol=0.01)
    slopes = np.column_stack([(score(at + step) - score(at - step)) / 2e-6 for step in 1e-6 * np.eye(2)])
    assert_allclose(score.with_gradient(at, np.ones(2, bool))[1], slopes, rtol=1e-3, atol=1e-5)


def test_a_front_is_found_from_end_to_end():
    result = og.minimize(plant, SQUARE, 25, objectives=GOALS, rng=0)
    front = result.front
    assert share_of_the_plants_front(front.to_dict("records")) > 0.94
    assert front["cost"].min() < 0.02 and front["cost"].max() > 0.95
    assert front["yield"].is_monotonic_decreasing and front["cost"].is_monotonic_decreasing
    assert (front["yield_lower"] <= front["yield"]).all() and (front["yield"] <= front["yield_upper"]).all()
    assert front["yield"].tolist() == result.to_frame()["yield"][front.index].tolist()
    assert result["cost"].best_value == front["cost"].min()
    assert result.predict({"a": 0.5, "b": 0.3})["yield"].median == pytest.approx(0.5**0.5, abs=0.02)
    assert b"cost against yield" in render(result.figures(), "svg")
    with pytest.raises(og.OgiveError, match=r"choose a row of result\.front"):
        _ = result.best_params


def test_noisy_batches_with_failures_and_a_limit():
    rng = np.random.default_rng(0)
    search = og.Optimizer(
        SQUARE, objectives=GOALS, constraints=[og.Measured("heat", at_most=1.6)], noisy=True, rng=0
    )
    for _ in range(8):
        batch = search.ask(4)
        for params in batch:
            exact = plant(**params) | {"heat": 2 * params["a"]}
            read = {name: value + 0.02 * rng.standard_normal() for name, value in exact.items()}
            search.tell(params, None if params["b"] > 0.7 else read)
    result = search.result()
    front, truth = result.front, plant(result.front["a"], result.front["b"])
    assert sum(trial.failed for trial in search.trials[8:]) <= 2 and front["heat"].max() <= 1.6
    assert share_of_the_plants_front(front.to_dict("records")) > 0.85
    assert truth["yield"].between(front["yield_lower"], front["yield_upper"]).mean() > 0.8
    chances = [result.chance({"a": a, "b": 0.3}) for a in (0.5, 0.8, 1)]
    assert chances[0] > 0.99 and 0.2 < chances[1] < 0.8 and chances[2] < 0.1


def test_four_objectives_on_a_pool_with_categories():
    def measure(dose, heat, metal):
        waste = {"Pd": 0, "Ni": 3, "Cu": 6}[metal]
        return [dose - waste, dose + waste, heat + waste, (heat - 2) ** 2 + 5 + waste]

    pool = [{"dose": d, "heat": h, "metal": m} for d, h, m in product(range(4), range(8), ["Ni", "Cu", "Pd"])]
    goals = GOALS | {"energy": "min", "ph": og.Target(5)}
    front = og.minimize(measure, og.Pool(pool), 24, objectives=goals, rng=0).front
    assert set(front["metal"]) == {"Pd"} and front["heat"].max() == 2 and len(front) >= 10  # of 12


@pytest.mark.parametrize(("target", "reached"), [(7, 7), (20, np.exp(2.5))])
def test_one_target_is_met_or_approached(target, reached):
    result = og.minimize(
        lambda a, b: np.exp(2 * a + b / 2), SQUARE, 14, objectives={"ph": og.Target(target)}, rng=0
    )
    assert result.best_value == pytest.approx(reached, abs=0.02) and result.gain.median < 0.05


def test_a_limit_may_be_on_an_objective_and_an_objective_may_be_constant():
    limit = og.Measured("cost", at_most=0.5)
    result = og.minimize(
        lambda a, b: plant(a, b) | {"mass": 0},
        SQUARE,
        16,
        objectives=GOALS | {"mass": "min"},
        constraints=[limit],
        rng=0,
    )
    assert 0.4 < result.front["cost"].max() <= 0.5 and len(result.front) >= 6


def test_a_value_that_comes_early_teaches_and_is_saved(tmp_path):
    search = og.Optimizer(SQUARE, objectives={"yield": "max", "cost": og.Target(0.2)}, rng=0)
    for params in search.ask(6):
        search.tell(params, plant(**params), sd={"yield": 0.01})
    search.tell({"a": 0.1, "b": 0.9}, {"yield": np.nan, "cost": 3})
    late = search.ask()
    search.add_pending(late, {"yield": 5.0})
    assert search.pending == [late] and search.result().predict(late)["yield"].median > 2
    search.save(tmp_path / "search.json")
    again = og.Optimizer.load(tmp_path / "search.json")
    assert repr(again.trials) == repr(search.trials) and again.objectives == search.objectives
    assert again.ask(2) == search.ask(2)


def test_a_file_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "search.json").write_text(json.dumps({"format": "ogive search 3"}))
    with pytest.raises(og.OgiveError, match="later release"):
        og.Optimizer.load(tmp_path / "search.json")


def test_the_sampler_finds_a_front():
    def objective(trial):
        return list(plant(trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)).values())

    study = optuna.create_study(sampler=OgiveSampler(seed=0), directions=["maximize", "minimize"])
    study.optimize(objective, 20)
    assert share_of_the_plants_front([trial.params for trial in study.best_trials]) > 0.9


def test_the_reduction_in_variance_is_that_of_conditioning():
    rng = np.random.default_rng(0)
    x, witnesses, at = rng.random((8, 2)), rng.random((30, 2)), rng.random((3, 2))
    model = Modeller(Space(SQUARE)).fit(x, np.sin(5 * x).sum(axis=1))[0]
    before = model.surface(witnesses)[1] ** 2
    falls = [(before - model.believing(row[None]).surface(witnesses)[1] ** 2).sum() for row in at]
    assert_allclose(
        np.exp(VarianceReduction([(model.surface, model.noise)], witnesses, np.ones(30))(at)), falls, rtol=1e-5
    )


def test_learning_spends_its_runs_where_the_function_varies():
    def wave(a, b, c):
        return np.sin(9 * a) + 0.3 * b

    cube = SQUARE | {"c": og.Real(0, 1)}
    result, chance = (
        og.minimize(wave, cube, 20, objectives={"y": "learn"}, rng=0),
        og.Optimizer(cube, objectives={"y": "learn"}),
    )
    for a, b, c in np.random.default_rng(0).random((20, 3)):
        chance.tell({"a": a, "b": b, "c": c}, wave(a, b, c))
    x = np.random.default_rng(1).random((300, 3))
    ours, theirs = (np.std(one["y"].bands(x)[0] - wave(*x.T)) for one in (result, chance.result()))
    assert ours < min(0.02, theirs) and b"Check of y" in render(result.figures(), "svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objectives": ["yield", "cost"]}, "must be a dict"),
        ({"objectives": {"ph": 7}}, r"or og\.Target\(value\), got 7"),
        ({"objectives": dict.fromkeys("abcde", "max")}, "keep the 4"),
        ({"objectives": {"y": "learn", "z": "max"}}, "cannot both learn 'y'"),
        ({"objectives": GOALS, "acquisition": "ucb"}, "needs one objective"),
        ({"constraints": [og.Measured("z", at_most=1), og.Measured("z", at_least=2)]}, "z ≤ 1 and z ≥ 2 conflict"),
    ],
)
def test_goals_that_cannot_be_followed_are_refused(options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.Optimizer(SQUARE, **options)


@pytest.mark.parametrize(
    ("goals", "value", "message"),
    [
        (GOALS, {"yeild": 1, "cost": 2}, "no value for the objective 'yield', only for 'yeild', 'cost'"),
        (GOALS, 3.0, "there are 2 objectives"),
        (GOALS, (1, 2, 3), "there are 2 objectives"),
        (None, {"yield": 1, "cost": 2}, "name them when the search is made"),
        (None, (1.0, 2.0), "name them when the search is made"),
    ],
)
def test_values_that_do_not_match_the_objectives_are_refused(goals, value, message):
    with pytest.raises(og.OgiveError, match=message):
        og.minimize(lambda a, b: value, SQUARE, 2, objectives=goals)
