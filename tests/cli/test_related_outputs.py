"""Several --y columns."""

import io

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import ogive as og


def test_fit_and_predict_several_targets(ogive):
    rng, t = np.random.default_rng(0), np.linspace(0, 6, 30)
    table = pd.DataFrame({"t": t, "a": rng.normal(np.sin(t), 0.1), "b": rng.normal(-np.sin(t), 0.1), "g": "p"})
    table.loc[10:18, "a"] = table.loc[18:20, "b"] = np.nan
    table.to_csv("table.csv", index=False)
    for targets in (["--y", "a", "--y", "b"], ["--y", "a,b"]):
        fitted = ogive("fit", "table.csv", *targets, "--kernel", "rbf", "--model", "model")
        assert "29 rows used" in fitted.stderr
        assert "correlation  a      b" in fitted.stdout
    found = pd.read_csv(io.StringIO(ogive("predict", "model", "table.csv", "--above", 0).stdout))
    expected = og.fit(table[["t"]], table[["a", "b"]], kernel="rbf").predict(table)
    assert_allclose(found[list(expected.to_frame())], expected.to_frame(), rtol=1e-5)
    assert_allclose(found.b_prob_above, expected["b"].prob_above(0), atol=1e-5)
    assert len(ogive("predict", "model", "--grid", 5).stdout.splitlines()) == 6
    assert "several outputs" in ogive("average", "model").stderr
    assert "one --y" in ogive("fit", "table.csv", "--y", "a,b", "--by", "g").stderr


def test_each_target_has_its_own_error_bars(ogive):
    rng, t = np.random.default_rng(0), np.linspace(0, 6, 16)
    table = pd.DataFrame({"t": t, "a": rng.normal(np.sin(t), 0.1), "b": rng.normal(np.cos(t), 0.1)})
    table[["a_err", "b_err"]] = rng.uniform(0.05, 0.2, (16, 2))
    table.loc[5, ["b", "b_err"]] = np.nan
    with pd.ExcelWriter("book.xlsx") as book:
        table[["t", "a"]].to_excel(book, sheet_name="old", index=False)
        table.to_excel(book, sheet_name="new", index=False)
    fit = ["fit", "book.xlsx", "--y", "a,b", "--kernel", "rbf"]
    assert "Inputs: t (number)." in ogive(*fit).stderr
    ogive(*fit, "--y-sd", "a_err,b_err", "--model", "model")
    expected = og.fit(table[["t"]], table[["a", "b"]], table[["a_err", "b_err"]], kernel="rbf")
    assert_allclose(og.load("model").predict(table).to_frame(), expected.predict(table).to_frame(), rtol=1e-5)
    table.assign(b_err=table.b_err.mask(table.index == 7)).to_csv("gap.csv", index=False)
    assert (
        "b_err is missing (NaN) in row 9" in ogive("fit", "gap.csv", "--y", "a,b", "--y-sd", "a_err,b_err").stderr
    )
    assert "give one for each" in ogive(*fit, "--y-sd", "a_err").stderr
    assert "two roles" in ogive(*fit, "--y-sd", "a_err,b").stderr
    assert "name it only once" in ogive("fit", "book.xlsx", "--sheet", "new", "--y", "a,a").stderr
