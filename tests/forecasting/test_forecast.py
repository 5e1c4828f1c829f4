"""og.forecast and its command."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app

MONTHS = pd.date_range("2010-01-31", periods=108, freq="ME", name="month")
TRUTH = 0.3 * np.arange(108) + 5 * np.sin(2 * np.pi * np.arange(108) / 12)
SALES = pd.Series(TRUTH + np.random.default_rng(0).normal(0, 0.5, 108), MONTHS, name="sales")[:96]


@pytest.fixture(scope="module")
def found():
    return og.forecast(SALES, horizon="1y")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.reset_index().assign(price=np.arange(96) % 7 / 3).to_csv("sales.csv", index=False)
    return lambda *words: CliRunner().invoke(app, list(words))


def test_continues_a_series_over_its_index(found):
    frame = found.to_frame()
    assert list(frame.index) == list(MONTHS[96:])
    assert list(frame.columns) == ["mean", "sd", "lower", "upper"]
    assert_allclose(found.mean, TRUTH[96:], atol=0.8)
    assert_allclose(found.sd, found.posterior.predict(found.times).sd)


def test_the_naive_forecast_repeats_the_same_month_of_the_last_year(found):
    last = found.backtest.replays[-1]
    assert_allclose(last.actual, SALES[-12:])
    assert_allclose(last.naive, SALES[-24:-12])
    assert found.backtest.naive_mae == pytest.approx(0.3 * 12, rel=0.1)
    assert found.backtest.mae < 0.7


def test_the_backtest_never_sees_what_it_predicts(found):
    changed = SALES + 50 * (np.arange(96) >= 84)
    again = og.forecast(changed, horizon="1y").backtest
    assert_allclose(again.replays[-1].prediction.mean, found.backtest.replays[-1].prediction.mean)
    assert "too narrow" in again.describe()


def test_a_few_rows_get_a_forecast_but_no_backtest():
    short = og.forecast([2001, 2002, 2003, 2004, 2005], [1.0, 2.1, 2.9, 4.2, 5.0], 2)
    assert list(short.times) == [2006, 2007]
    assert_allclose(short.mean, [6, 7], atol=0.7)
    assert short.backtest is None


@pytest.mark.parametrize(
    ("x", "message"),
    [(np.ones((20, 2)), "future values"), (["a", "b"] * 10, "text"), (np.ones(20), "one distinct")],
)
def test_refuses_what_is_no_series(x, message):
    with pytest.raises(og.OgiveError, match=message):
        og.forecast(x, np.arange(20.0), 3)


def test_the_command_writes_csv_a_picture_and_a_model_that_agrees(run, tmp_path):
    words = "forecast sales.csv --y sales --horizon 3 --level 0.8 --plot f.svg --model f.ogive --report f.html"
    result = run(*words.split())
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table.columns) == ["month", "mean", "sd", "lower", "upper"]
    assert list(table.month) == ["2018-01-31", "2018-02-28", "2018-03-31"]
    assert_allclose(table.upper - table["mean"], 1.28155 * table.sd, rtol=1e-4)
    assert "seasonal naive" in result.stderr
    assert "Backtest" in (tmp_path / "f.svg").read_text()
    assert "seasonal naive" in (tmp_path / "f.html").read_text()
    table[["month"]].to_csv("new.csv", index=False)
    again = run("predict", "f.ogive", "new.csv", "--level", "0.8")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(again.stdout)), table)


def test_the_command_writes_json(run):
    facts = json.loads(run("forecast", "sales.csv", "--y", "sales", "--horizon", "2mo", "--json").stdout)
    assert [row["month"][:10] for row in facts["forecast"]] == ["2018-01-31", "2018-02-28"]
    assert facts["backtest"]["mae"] < facts["backtest"]["naive_mae"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--horizon soon", "not a horizon"),
        ("--horizon 1y --level 95", "write 0.9"),
        ("--horizon 1y --x month,price", "--future"),
        ("--horizon 1y --output sales.csv", "overwritten"),
    ],
)
def test_the_command_says_what_is_wrong(run, words, message):
    result = run("forecast", "sales.csv", "--y", "sales", *words.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
