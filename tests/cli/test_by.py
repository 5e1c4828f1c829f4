import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ogive as og

FIT = ["--y", "sales", "--kernel", "matern"]


def table_of(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"store": str}, keep_default_na=False, na_values=[""])


@pytest.fixture
def stores(ogive):
    """Only the whole file shows that the day comes first, and only store 007 alone that 9999 is no sale."""
    rng, frames = np.random.default_rng(0), []
    for store, calendar, size in [("007", "MS", 1), ("7", "ME", 400), ("NA", "B", 5)]:
        dates = pd.date_range("2019-01-01", periods=16, freq=calendar).strftime("%d/%m/%Y")
        sales = size * (20 + np.arange(16) + rng.normal(0, 0.5, 16))
        frames.append(
            pd.DataFrame({"store": store, "date": dates, "region": "ab"[size > 1], "sales": sales.round(2)})
        )
    frames[0].loc[[3, 9], "sales"] = 9999
    table = pd.concat(frames).sort_index(kind="stable")
    table.to_csv("stores.csv", index=False)
    return table


def test_groups_are_read_fitted_and_predicted_as_they_would_be_alone(ogive, stores):
    fitted = ogive("fit", "stores.csv", *FIT, "--by", "store", "--model", "all.ogive", "--json")
    assert "group '007': in sales, 9999 taken as missing" in fitted.stderr and "Not used: region" in fitted.stderr
    summaries = {one["group"]["store"]: one for one in json.loads(fitted.stdout)["groups"]}
    together = table_of(ogive("predict", "all.ogive", "stores.csv", "--above", 100))
    assert list(together.store) == list(stores.store)
    for store, rows in stores.groupby("store"):
        rows.drop(columns="store").to_csv("one.csv", index=False)
        alone = json.loads(ogive("fit", "one.csv", *FIT, "--day-first", "--model", "one.ogive", "--json").stdout)
        for fact in ("rows", "rows_left_out", "inputs", "log_evidence", "leave_one_out"):
            assert summaries[store][fact] == pytest.approx(alone[fact])
        own = together[together.store == store].drop(columns="store").reset_index(drop=True)
        assert_frame_equal(
            own, table_of(ogive("predict", "one.ogive", "one.csv", "--above", 100)), check_dtype=False
        )


def test_forecasts_carry_their_labels_and_calendars(ogive, stores):
    found = table_of(ogive("forecast", "stores.csv", *FIT, "--by", "region,store", "--horizon", 1))
    assert found.iloc[:, :3].to_numpy().tolist() == [
        ["a", "007", "2020-05-01"],
        ["b", "7", "2020-05-31"],
        ["b", "NA", "2019-01-23"],
    ]
    one = table_of(ogive("forecast", "stores.csv", *FIT, "--by", "store", "--group", "NA", "--horizon", 1))
    assert one["mean"][0] == pytest.approx(found["mean"][2])


def test_a_failed_group_is_named_and_the_others_are_written(ogive, stores):
    stores = stores.astype({"sales": object})
    stores.iloc[4, 3] = "12x"
    stores.to_csv("stores.csv", index=False)
    result = ogive("forecast", "stores.csv", *FIT, "--by", "store", "--horizon", 2, "--model", "all.ogive")
    assert result.exit_code == 1 and "group '7': stores.csv, row 6, column 'sales': '12x'" in result.stderr
    assert list(table_of(result).store) == ["007", "007", "NA", "NA"]
    assert list(og.load("all.ogive")) == ["007", "NA"]

    Path("new.csv").write_text("date,shop\n01/02/2020,7\n01/02/2020,007\n01/03/2020,8\n01/04/2020,\n")
    result = ogive("predict", "all.ogive", "new.csv", "--by", "shop")
    assert result.exit_code == 1
    assert "group '7': its fit failed" in result.stderr and "group '8': no such group" in result.stderr
    found = table_of(result)
    assert list(found["mean"].notna()) == [False, True, False, False]
    assert list(found.date) == ["2020-02-01", "2020-02-01", "2020-03-01", "2020-04-01"]


def test_each_group_goes_through_daylight_saving_by_itself(ogive):
    hours = pd.date_range("2023-10-28 20:00", periods=12, freq="h", tz="Europe/Paris").tz_localize(None)
    table = pd.DataFrame({"time": hours.repeat(2), "meter": ["a", "b"] * 12, "sales": np.sin(np.arange(24) / 5)})
    table.to_csv("meters.csv", index=False)
    result = ogive("forecast", "meters.csv", *FIT, "--by", "meter", "--horizon", 1, "--timezone", "Europe/Paris")
    assert list(pd.to_datetime(table_of(result).time)) == [pd.Timestamp("2023-10-29 06:00Z")] * 2


def test_a_model_from_python_predicts_on_the_command_line(ogive):
    table = pd.DataFrame({"g": [1, 2] * 8, "x": np.arange(16.0), "y": np.sin(np.arange(16.0) / 3)})
    groups = og.fit_groups(table, "y", "g", kernel="rbf")
    groups.save("all.ogive")
    table.to_csv("new.csv", index=False)
    assert_frame_equal(table_of(ogive("predict", "all.ogive", "new.csv")).drop(columns="x"), groups.predict(table))
    grid = table_of(ogive("predict", "all.ogive", "--group", 2, "--grid", 3))
    assert list(grid["mean"]) == pytest.approx(groups[2].predict([1, 8, 15]).mean)


def test_what_needs_one_model_says_how_to_get_it(ogive, stores):
    ogive("fit", "stores.csv", *FIT, "--by", "store", "--model", "all.ogive")
    ogive("fit", "stores.csv", *FIT, "--by", "store", "--group", "007", "--model", "one.ogive")
    assert og.load("one.ogive").log_evidence == pytest.approx(og.load("all.ogive")["007"].log_evidence)
    for arguments, message in [
        (["fit", "stores.csv", *FIT, "--by", "store", "--plot", "a.png"], "add --group LABEL"),
        (["fit", "stores.csv", *FIT, "--by", "store", "--group", "07"], "did you mean '007'"),
        (["fit", "stores.csv", *FIT, "--by", "sales"], "two roles"),
        (["fit", "stores.csv", *FIT, "--by", "stor"], "did you mean 'store'"),
        (["fit", "stores.csv", *FIT, "--workers", 2], "groups of --by"),
        (["forecast", "stores.csv", *FIT, "--by", "store", "--horizon", 1, "-o", "a.json"], "cannot write a table"),
        (["predict", "all.ogive", "--grid", 5], "--group LABEL"),
        (["predict", "one.ogive", "stores.csv", "--by", "store"], "holds one model"),
        (["components", "all.ogive"], "--group LABEL"),
    ]:
        result = ogive(*arguments)
        assert result.exit_code == 1 and message in result.stderr and "Read" not in result.stderr


def test_an_output_that_a_group_lacks_costs_only_its_own_rows(ogive):
    t = np.tile(np.arange(8.0), 4)
    table = pd.DataFrame({"g": np.repeat(["p", "q"], 16), "kind": np.repeat(list("abac"), 8), "t": t})
    table["y"] = np.random.default_rng(0).normal(np.sin(t / 2), 0.1)
    groups = og.fit_groups(table, "y", "g", kernel="rbf * related")
    new = pd.DataFrame({"g": list("pppq"), "kind": list("acbc"), "t": 2.5})
    with pytest.warns(UserWarning, match="group 'p': no prediction for 1 row: column 'kind' holds 'c' in row 1"):
        found = groups.predict(new)
    assert_frame_equal(found.dropna(), groups.predict(new.drop(1)))
    groups.save("all.ogive")
    new.to_csv("new.csv", index=False)
    result = ogive("predict", "all.ogive", "new.csv")
    assert "holds 'c' in row 3" in result.stderr
    assert_frame_equal(table_of(result)[list(found)], found)


def test_groups_with_different_classes_share_one_run_of_probabilities(ogive):
    x = np.linspace(0, 1, 12)
    grades = {"a": [9, 10], "b": [2, 10, 11]}
    parts = [pd.DataFrame({"g": g, "x": x, "y": np.repeat(own, 12 // len(own))}) for g, own in grades.items()]
    pd.concat(parts).to_csv("grades.csv", index=False)
    fit = "fit", "grades.csv", "--y", "y", "--by", "g", "--workers", 1, "--kernel", "rbf(2, 0.5)"
    ogive(*fit, "--likelihood", "ordinal", "--model", "all.ogive")
    columns = list(table_of(ogive("predict", "all.ogive", "grades.csv", "--workers", 1)))
    assert columns[2:7] == ["label", "prob_2", "prob_9", "prob_10", "prob_11"]
    ordered = ogive(*fit, "--order", "2,9,10,11")
    assert "Classifying" in ordered.stderr and "gaussian" not in ordered.stderr
    assert "totals will be" not in ordered.stdout
