import io

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def run(ogive):
    rng = np.random.default_rng(0)
    x, hours = np.linspace(0, 6, 40), rng.integers(5, 50, 40)
    kind = np.where(x > 3, "late", "early")
    table = pd.DataFrame(
        {"depth": x, "hours": hours, "calls": rng.poisson(2 * hours), "kind": kind, "drift": x - 1}
    )
    table.to_csv("data.csv", index=False)
    return lambda line: ogive(*line.split())


def test_labels(run):
    assert "Classifying: 'kind' holds 2 classes" in run("fit data.csv --y kind --x depth --model m").stderr
    table = pd.read_csv(io.StringIO(run("predict m data.csv").stdout))
    assert list(table) == ["depth", "label", "prob_early", "prob_late"] and table["label"][39] == "late"


def test_counts_take_their_exposure_from_the_same_column(run):
    run("fit data.csv --y calls --x depth --likelihood poisson --exposure hours --kernel rbf --model m")
    table = pd.read_csv(io.StringIO(run("predict m data.csv").stdout))
    assert table["mean"].to_numpy() == pytest.approx(2 * table["hours"].to_numpy(), rel=0.1)
    rates = pd.read_csv(io.StringIO(run("predict m data.csv --exposure 1").stdout))
    assert rates["mean"].to_numpy() == pytest.approx(2, rel=0.1)


def test_a_refusal_names_the_files_own_row(run):
    assert "drift is -1 in row 2, but a log" in run("fit data.csv --y drift --x depth --transform log").stderr
