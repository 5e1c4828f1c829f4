"""Questions to a saved model give what they give in Python."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og

rng = np.random.default_rng(0)
MONTHS = pd.DataFrame({"month": pd.date_range("2015", periods=48, freq="MS")})
MONTHS["sales"] = 20 + np.arange(48) / 4 + 3 * np.sin(np.arange(48) * np.pi / 6) + rng.normal(0, 0.3, 48)
PLACES = pd.DataFrame(rng.uniform(0, 10, (30, 2)), columns=["east", "north"])


def table(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.fixture
def series(ogive):
    post = og.GP("matern(sd=9, length=8y) + periodic(sd=3, length=1, period=1y)").fit(
        MONTHS[["month"]], MONTHS.sales
    )
    post.save("model")
    return post


@pytest.fixture
def field(ogive):
    post = og.GP(og.RBF(1, 4), 0.1, transform="log").fit(PLACES, np.exp(PLACES.east / 5))
    post.save("model")
    return post


def test_components_and_the_data_without_them(ogive, series):
    found = table(ogive("components", "model"))
    np.testing.assert_allclose(found.level + found.trend + found.season, series(MONTHS).mean)
    peeled = table(ogive("components", "model", "--without", "season"))
    np.testing.assert_allclose(peeled.observed - peeled["mean"], found.season, atol=1e-6)


def test_a_growth_rate_on_a_grid_of_dates(ogive, series):
    grid = "--grid", "month=2016-01-01..2016-01-03", "--grid", 3
    found = table(ogive("derivative", "model", *grid, "--of", "trend", "--per", "1y", "--above", 0))
    assert list(found.month) == ["2016-01-01", "2016-01-02", "2016-01-03"]
    assert (found.lower < 3).all() and (found.upper > 3).all() and (found.prob_above > 0.99).all()


def test_parameters(ogive, series):
    (noise,) = table(ogive("parameters", "model", "--only", "noise")).itertuples()
    assert noise.lower < 0.3 < noise.upper


def test_a_map_of_the_chance_of_exceeding_a_limit(ogive, field):
    found = table(ogive("predict", "model", "--grid", 6, "--above", 3, "--function", "--plot", "map.png"))
    assert len(found) == 36 and Path("map.png").stat().st_size
    np.testing.assert_allclose(found.prob_above, field.predict(found, noise=False).prob_above(3), atol=1e-6)


def test_averages_by_group_and_their_differences(ogive, field):
    rows = PLACES.assign(side=np.where(PLACES.east > 5, "=far", "near"), area=PLACES.north)
    rows.to_csv("rows.csv", index=False)
    far, near = rows[rows.side == "=far"], rows[rows.side == "near"]
    found = table(ogive("average", "model", "rows.csv", "--by", "side", "--weights", "area")).set_index("side")
    assert found.loc["'=far", "mean"] == pytest.approx(field.average(far, far.area).mean)
    near.to_csv("near.csv", index=False)
    far.to_csv("far.csv", index=False)
    for words in (["far.csv", "--minus", "near.csv"], ["rows.csv", "--by", "side", "--minus", "near"]):
        assert table(ogive("average", "model", *words)).sd[0] == pytest.approx(field.difference(far, near).sd)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["predict", "model"], "give a FILE of inputs, or --grid"),
        (["predict", "model", "--grid", "est=1..2"], "did you mean 'east'"),
        (["predict", "model", "--grid", "east=a..b"], "'a'"),
        (["predict", "model", "--grid", "100000"], "the limit is"),
        (["components", "model", "--of", "season"], "no component 'season'"),
        (["average", "model", "--by", "side"], "give a FILE that has this column"),
        (["derivative", "model", "-o", "model"], "would be overwritten"),
    ],
)
def test_refusals(ogive, field, words, message):
    result = ogive(*words)
    assert (result.exit_code, result.stdout) == (1, "") and message in result.stderr


def test_compare(ogive):
    MONTHS.to_csv("sales.csv", index=False)
    ranked = ogive("compare", "sales.csv", "--y", "sales", "--kernel", "linear", "--kernel", "rbf", "--json")
    assert [model["name"] for model in json.loads(ranked.stdout)["models"]] == ["rbf", "linear"]
    assert (
        "decisive evidence for a season" in ogive("compare", "sales.csv", "--y", "sales", "--test", "season").stdout
    )


def test_the_summary_and_the_report_name_the_files_own_row(ogive):
    MONTHS.assign(sales=MONTHS.sales.where(MONTHS.index != 10, 999)).to_csv("sales.csv", index=False)
    pinned = "--kernel", "rbf(sd=5, length=3mo)", "--likelihood", "student_t", "--transform", "none"
    assert "row 12 (999" in ogive("fit", "sales.csv", "--y", "sales", *pinned, "--report", "page.html").stdout
    assert "row 12 (999" in Path("page.html").read_text("utf-8")


def test_answers_are_drawn_and_a_grid_takes_years(ogive, series):
    found = table(ogive("derivative", "model", "--grid", "month=2016..2020", "--per", "1y", "--plot", "rate.svg"))
    assert [day[:10] for day in found.month.iloc[[0, -1]]] == ["2016-01-01", "2020-01-01"]
    assert "change in sales per 1y" in Path("rate.svg").read_text()
    for words, title in ([], "Season"), (["--without", "season"], "sales without season"):
        assert len(table(ogive("components", "model", *words, "--plot", "parts.svg"))) == 48
        assert title in Path("parts.svg").read_text()


def test_one_class_of_several(ogive):
    post = og.GP("matern(sd=2, length=4)", "multiclass").fit(PLACES, np.digitize(PLACES.east, [3, 6]))
    post.save("model")
    PLACES.to_csv("rows.csv", index=False)
    assert "--class" in ogive("average", "model", "rows.csv").stderr
    found = table(ogive("average", "model", "rows.csv", "--class", 2))
    assert found["mean"][0] == pytest.approx(post.for_class(2).average(PLACES).mean)
