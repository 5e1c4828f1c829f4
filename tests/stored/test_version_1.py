"""Files of release 0.2.0, and its answers. They stand for what users have stored: never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
MODELS = EXPECTED["models"] | EXPECTED["groups"]


def as_json(value):
    return json.loads(json.dumps(value))


def near(setting):
    """Another processor or release may end its search for the next setting a little way off."""
    return {name: one if isinstance(one, str) else pytest.approx(one, rel=0.2) for name, one in setting.items()}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_it_did(name):
    model = og.load(FOLDER / f"{name}.ogive")
    found = model.predict(MODELS[name]["x"])
    table = found if name in EXPECTED["groups"] else found.to_frame()
    within = 1e-2 if name == "vecchia" else 1e-4  # a later release may approximate differently
    for column, values in MODELS[name]["predictions"].items():
        assert_allclose(table[column], values, rtol=within, atol=within / 10, err_msg=column)
    assert model.summary()


@pytest.mark.parametrize("name", EXPECTED["preferences"])
def test_preferences_predict_as_they_did(name):
    preferences, expected = og.load(FOLDER / f"{name}.ogive"), EXPECTED["preferences"][name]
    gap = preferences.difference(**expected["asked"])
    within = 0.05 if name == "preferences_deep" else 1e-4  # that file lacks its weights, which are learned again
    assert_allclose(preferences.probabilities(**expected["asked"]), expected["probabilities"], atol=within)
    assert_allclose([gap.mean, gap.sd], [expected["mean"], expected["sd"]], atol=within)
    assert preferences.summary()


@pytest.mark.parametrize("name", EXPECTED["searches"])
def test_a_search_goes_on_as_it_did(name):
    search, expected = og.Optimizer.load(FOLDER / f"{name}.json"), EXPECTED["searches"][name]
    trials = [
        [one.params, None if np.isnan(one.value) else one.value, one.sd, dict(one.measured), one.error]
        for one in search.trials
    ]
    assert as_json([trials, search.pending]) == [expected["trials"], expected["pending"]]
    assert search.result().best_params == expected["best"]
    # In one of them, release 0.2.0 went on to a tenth near-repeat of the minimum. A search now looks elsewhere.
    assert (search.ask() == near(expected["next"])) == (name != "search")


@pytest.mark.parametrize("name", EXPECTED["pair_searches"])
def test_a_search_by_comparisons_goes_on_as_it_did(name):
    search, expected = og.PairOptimizer.load(FOLDER / f"{name}.json"), EXPECTED["pair_searches"][name]
    comparisons = [[one.winner, one.loser, one.tie] for one in search.comparisons]
    assert as_json([comparisons, search.pending]) == [expected["comparisons"], expected["pending"]]
    assert search.result().best_params == expected["best"]
    assert list(search.ask()) == [near(setting) for setting in expected["next"]]
