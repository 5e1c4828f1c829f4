"""Every command accounts for every row, and reads new rows as the fitted ones were read."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import ogive as og

RELEASED = Path(__file__).parents[1] / "tables" / "version_1"
FIT = ["--y", "y", "--kernel", "rbf", "--model", "m.ogive"]
PLACES = ["#4 Elm St", "#3-b", "Oak Rd", "Average"]


def table_of(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def save(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.fixture
def houses(ogive):
    """The header, then the rows. The file has a comment too."""
    y = np.random.default_rng(0).normal(np.arange(16) / 5, 0.5)
    rows = [f"{PLACES[n % 4]},{13 + n}/01/{(58 + 4 * n) % 100:02},{1950 + n * 7 % 60},{y[n]}" for n in range(16)]
    save("houses.csv", "place,sold,built,y", *rows[:5], "# checked", *rows[5:])
    return ["place,sold,built,y", *rows]


@pytest.mark.parametrize("by", [[], ["--by", "place", "--workers", 1]])
def test_any_rows_are_predicted_as_within_the_whole_file(ogive, houses, by):
    fitted = ogive("fit", "houses.csv", *FIT, *by, "--json")
    assert "16 rows" in fitted.stderr and "row 7 skipped as comments" in fitted.stderr
    assert by or json.loads(fitted.stdout)["rows_left_out"] == 1
    whole = table_of(ogive("predict", "m.ogive", "houses.csv", *by[2:]))
    assert whole.place.tolist() == PLACES * 4
    assert pd.to_datetime(whole.sold).dt.year.tolist() == list(range(1958, 2022, 4))
    for rows in ([0], [1], [15], [2, 1, 3]):
        save("some.csv", houses[0], *(houses[row + 1] for row in rows))
        some = table_of(ogive("predict", "m.ogive", "some.csv", *by[2:]))
        pd.testing.assert_frame_equal(some, whole.iloc[rows].reset_index(drop=True), check_dtype=False)


def test_a_code_is_missing_in_any_company_and_far_values_are_named(ogive, houses):
    ogive("fit", "houses.csv", *FIT, "--x", "place,built")
    save("one.csv", "place,built", "Oak Rd,-999")
    save("four.csv", "place,built", "Oak Rd,-999", "Oak Rd,", "Oak Rd,1960", "Oak Rd,195")
    four = ogive("predict", "m.ogive", "four.csv")
    assert table_of(four)["mean"][:2].tolist() == pytest.approx(
        [table_of(ogive("predict", "m.ogive", "one.csv"))["mean"][0]] * 2
    )
    assert "in built, 195 (row 5) is far outside the fitted range of 1950 to 2006" in four.stderr


def test_a_percentage_in_a_workbook_is_not_taken_for_a_hundredth_of_itself(ogive):
    save("t.csv", "share,y", *(f"{5 * n}%,{n**0.5:.2f}" for n in range(1, 9)))
    ogive("fit", "t.csv", *FIT)
    with xlsxwriter.Workbook("new.xlsx") as book:
        book.add_worksheet().write_column("A1", ["share", 0.15], book.add_format({"num_format": "0%"}))
    result = ogive("predict", "m.ogive", "new.xlsx")
    assert result.exit_code == 1 and "a share or a percentage" in result.stderr


@pytest.mark.parametrize(("name", "options"), [("table", []), ("groups", ["--workers", 1])])
def test_models_of_the_first_release_predict_as_they_did(ogive, name, options):
    found = table_of(ogive("predict", RELEASED / f"{name}.ogive", RELEASED / f"{name}.csv", *options))
    pd.testing.assert_frame_equal(found, pd.read_csv(RELEASED / f"{name}_expected.csv"))


def test_models_of_the_first_release_keep_their_fitted_century(ogive):
    save("new.csv", "day;site;share;price;built", "13/01/58;EU;15%;4;1980")
    assert table_of(ogive("predict", RELEASED / "table.ogive", "new.csv")).day[0] == "1958-01-13"


def test_a_damaged_schema_is_refused(ogive):
    post = og.GP("rbf").fit(pd.DataFrame({"a": [1.0, 2, 3]}), [1.0, 2, 4])
    post.save("m.ogive", notes={"schema": {"inputs": {"a": {"kind": "number", "range": "wide"}}, "roles": {}}})
    save("new.csv", "a", "1")
    assert "damaged" in ogive("predict", "m.ogive", "new.csv").stderr


def test_months_as_six_digits_are_forecast_into_the_next_year(ogive):
    save("t.csv", "period,holiday,y", *(f"2023{n:02},{n % 2},{n + np.sin(n):.2f}" for n in range(1, 13)))
    found = table_of(ogive("forecast", "t.csv", *FIT, "--horizon", 1, "--no-backtest"))
    assert found.period.tolist() == ["2024-01-01"]


@pytest.mark.parametrize("name", ["a", "x", "holiday"])
def test_a_name_alone_costs_no_rows(ogive, name):
    save("t.csv", f"{name},b,y", *(f"{'' if n == 3 else n % 2},{n * 7 % 11},{n / 3:.2f}" for n in range(10)))
    assert json.loads(ogive("fit", "t.csv", *FIT, "--json").stdout)["rows"] == 10


def test_local_times_stay_local_across_a_clock_change(ogive):
    save("t.csv", "time,y", *(f"2024-03-{day:02} 09:30,{np.sin(day):.2f}" for day in range(4, 14)))
    ogive("fit", "t.csv", *FIT, "--timezone", "America/New_York")
    times = table_of(ogive("predict", "m.ogive", "t.csv")).time
    assert set(times.str[11:16]) == {"09:30"} and times[0].replace(":", "").endswith("-0500")


def test_rank_joins_spellings_and_keeps_every_row(ogive):
    save("t.csv", "won,lost", "Fulham,#3-b", "#3-b,FULHAM", "# replayed", "Fulham,Leeds", "Leeds,", "#3-b,Leeds")
    save("items.csv", "team,size", "fulham,3", "#3-b,1", "LEEDS,2")
    for items in ([], ["--items", "items.csv"]):
        result = ogive("rank", "t.csv", "--winner", "won", "--loser", "lost", *items)
        assert set(table_of(result).iloc[:, 1]) == {"Fulham", "#3-b", "Leeds"}
        assert "4 rows used, left out 1" in result.stderr and "row 4 skipped" in result.stderr


def test_suggest_keeps_or_reports_every_row(ogive):
    save("space.toml", 'maximize = "y"', "[parameters]", "heat = {low = 0, high = 9}")
    save("runs.csv", "batch,heat,y", "#4 Elm St,1,2", "# stirred", "#3-b,2,5", "spare,,", "Average,3,4")
    result = ogive("suggest", "runs.csv", "--space", "space.toml", "-n", 0, "--json")
    assert json.loads(result.stdout)["done"] == 3
    assert "3 rows used, left out 1" in result.stderr and "row 3 skipped" in result.stderr


@pytest.mark.parametrize("by", [[], ["--by", "size", "--workers", 1]])
def test_parquet_is_fitted_and_predicted_in_its_own_types(ogive, by):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["small", "large"] * 6, ["small", "large"], ordered=True),
            "at": pd.date_range("2024-03-25 09:00", periods=12, freq="D", tz="Europe/Paris"),
            "wait": pd.to_timedelta(np.arange(12) * 7 % 12, "min").as_unit("ms"),
            "y": np.random.default_rng(0).normal(size=12),
        }
    )
    frame.to_parquet("t.parquet")
    frame.assign(wait=frame["wait"].dt.as_unit("ns")).to_parquet("new.parquet")
    ogive("fit", "t.parquet", *FIT, *by)
    found = table_of(ogive("predict", "m.ogive", "new.parquet", *by[2:]))
    direct = og.load("m.ogive").predict(frame)
    assert found["mean"].tolist() == pytest.approx(list(direct["mean"] if by else direct.mean))
    assert set(found["at"].str[11:16]) == {"09:00"}
