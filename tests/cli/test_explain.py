"""`ogive explain`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def model(ogive):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40, 2)), columns=["heat", "mean"])
    frame["y"] = 2 * frame["heat"] - frame["mean"] + 0.01 * rng.normal(size=40)
    frame.to_csv("runs.csv", index=False)
    ogive("fit", "runs.csv", "--y", "y", "--kernel", "linear", "--model", "m.ogive")
    return "m.ogive"


def test_shares_over_ranges(ogive, model):
    result = ogive("explain", model, "--range", "heat=0..1", "--range", "mean=0..1", "--plot", "shares.png")
    table = pd.read_csv(io.StringIO(result.stdout), index_col="input")
    assert table["total"].to_dict() == pytest.approx({"heat": 0.8, "mean": 0.2}, abs=0.01)
    assert "y rises with it" in result.stderr and "y falls with it" in result.stderr
    assert Path("shares.png").stat().st_size


def test_a_map(ogive, model):
    table = pd.read_csv(io.StringIO(ogive("explain", model, "--effect", "heat", "--effect", "mean").stdout))
    np.testing.assert_allclose(table["mean"], 2 * table["heat"] - table["mean (input)"], atol=0.02)
