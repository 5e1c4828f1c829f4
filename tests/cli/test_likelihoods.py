import io
import json

import numpy as np
import pandas as pd
import pytest

import ogive as og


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


def test_successes_take_their_trials_from_the_same_column(run):
    pd.read_csv("data.csv").eval("hits = hours // 4").to_csv("data.csv", index=False)
    assert "beta_binomial" in run("fit data.csv --y hits --x depth --trials hours --kernel rbf --model m").stdout
    table = pd.read_csv(io.StringIO(run("predict m data.csv").stdout))
    assert table["mean"].to_numpy() == pytest.approx(0.235 * table["hours"].to_numpy(), rel=0.06)
    assert set(pd.read_csv(io.StringIO(run("predict m --grid 3 --trials 20").stdout))["median"]) <= {4, 5}
    assert "in row 2, but that is more than the row's trials" in run("fit data.csv --y calls --trials hours").stderr


def test_an_order_for_the_target_and_for_an_input(run):
    rows = ["S,poor", "S,Poor", "S,fair", "M,fair", "M,fair", "XL,good", "XL,good", "XL,good"] * 3
    pd.Series(rows).str.split(",", expand=True).to_csv("data.csv", index=False, header=["size", "grade"])
    pd.DataFrame({"size": ["S", "M", "L", "XL"]}).to_csv("new.csv", index=False)
    fitted = run("fit data.csv --y grade --order poor,fair,good --order size=S,M,L,XL --model m")
    assert "poor (6) < fair (9) < good (9)" in fitted.stdout and "size (ordered)" in fitted.stdout
    table = pd.read_csv(io.StringIO(run("predict m new.csv").stdout))
    assert list(table) == ["size", "label", "prob_poor", "prob_fair", "prob_good", "lower", "upper", "median"]
    assert table["prob_good"].is_monotonic_increasing and list(table["median"][[0, 1, 3]]) == [
        "poor",
        "fair",
        "good",
    ]
    above = pd.read_csv(io.StringIO(run("predict m new.csv --above fair").stdout))["prob_above"]
    assert above.to_numpy() == pytest.approx(table["prob_good"].to_numpy())
    refusal = run("fit data.csv --y grade --order poor,good").stderr
    assert "row 4" in refusal and "'fair' is not in --order poor,good" in refusal


@pytest.fixture
def assays():
    rng = np.random.default_rng(0)
    depth = np.linspace(0, 10, 60).round(2)
    true = np.exp(np.sin(depth) + 0.2 * rng.standard_normal(60)).round(2)
    written = np.where(true < 0.7, "<0.7", np.where(true > 3, ">3", true.astype(str)))
    return pd.DataFrame({"depth": depth, "site": ["a", "b"] * 30, "cd": written}), true


def test_limits_in_a_file_are_censored_rows(run, assays):
    table, true = assays
    table.to_csv("plain.csv", index=False)
    local = table.assign(cd=table.cd.str.replace(".", ",").str.replace("<", "≤ ") + " mg")
    local.to_csv("local.csv", index=False, sep=";", decimal=",")
    table.to_excel("book.xlsx", index=False)
    flagged = og.fit(table[["depth"]], true.clip(0.7, 3), kernel="matern", censored=1 * (true > 3) - (true < 0.7))
    for name in ("plain.csv", "local.csv", "book.xlsx"):
        found = run(f"fit {name} --y cd --x depth --kernel matern --json --model m")
        assert "taken as censored" in found.stderr
        assert json.loads(found.stdout)["log_evidence"] == pytest.approx(flagged.log_evidence)
    assert pd.read_csv(io.StringIO(run("predict m plain.csv").stdout))["mean"].min() < 0.55
    read = og.read_table("local.csv")
    assert og.fit(read[["depth"]], read["cd"], kernel="matern").log_evidence == flagged.log_evidence
    assert "row 8 (and 20 more), column 'cd': '>3' is a limit" in run("fit plain.csv --y depth").stderr


def test_limits_in_groups_forecasts_and_comparisons(run, assays):
    assays[0].to_csv("plain.csv", index=False)
    assert run("fit plain.csv --y cd --by site --kernel matern --workers 1").stdout.count("censored") == 2
    assert "Backtest" in run("forecast plain.csv --y cd --x depth --horizon 1 --kernel matern").stderr
    assert run("compare plain.csv --y cd --x depth --kernel matern --kernel linear").stdout.count("matern")


def test_bounds(run):
    run("fit data.csv --y depth --x drift --bounds 0,6.5 --model m")
    assert pd.read_csv(io.StringIO(run("predict m --grid drift=-9..9").stdout))["median"].iloc[
        [0, -1]
    ].tolist() == [0, 6.5]
    assert "any number" in run("fit data.csv --y depth --x drift --bounds none").stdout
    assert (
        "in row 2, but its bounds say that it is not negative"
        in run("fit data.csv --y drift --x depth --bounds 0,").stderr
    )
    assert "give two numbers" in run("fit data.csv --y depth --bounds 0-5").stderr
