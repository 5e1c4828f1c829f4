"""Files of release 0.3.0, and its answers. They stand for what users have stored: never write them again."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import ogive as og

FOLDER = Path(__file__).parent / "version_2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_predicts_as_it_did(name):
    model, expected = og.load(FOLDER / f"{name}.ogive"), EXPECTED["models"][name]
    table = model.predict(expected["x"]).to_frame().rename(columns=str)
    for column, values in expected["predictions"].items():
        assert_allclose(table[column], values, rtol=1e-4, atol=1e-5, err_msg=column)
    assert model.summary()


@pytest.mark.parametrize("name", EXPECTED["searches"])
def test_a_search_keeps_its_trials_and_its_constraints(name):
    search, expected = og.Optimizer.load(FOLDER / f"{name}.json"), EXPECTED["searches"][name]
    trials = [[one.params, one.value, dict(one.measured)] for one in search.trials]
    assert json.loads(json.dumps([trials, search.pending])) == [expected["trials"], expected["pending"]]
    setting = search.ask()
    if name == "recipe":
        assert sum(setting.values()) == pytest.approx(1) and min(setting.values()) == 0
    else:
        assert setting["heat"] * setting["acid"] <= 300
