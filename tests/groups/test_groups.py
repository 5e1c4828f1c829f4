import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import ogive as og

RELEASED = Path(__file__).parent / "version_1"


def test_each_group_is_fitted_as_it_would_be_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": np.tile([3, 1], 24), "dose": rng.uniform(0, 1, 48)})
    table["soil"] = np.where(table.site == 3, rng.choice(["clay", "sand"], 48), rng.choice(["loam", "peat"], 48))
    table["crop"] = table.site * np.sin(4 * table.dose) + (table.soil < "p") + rng.normal(0, 0.1, 48)
    table.loc[4, "dose"], table.loc[7, "crop"] = np.nan, np.nan
    groups = og.fit_groups(table, "crop", by="site")
    assert list(groups) == [3, 1]
    assert groups.table.rows.to_dict() == {3: 24, 1: 23}
    asked = table.sample(frac=1, random_state=0)
    found = groups.predict(asked, level=0.8)
    assert found.index.equals(asked.index) and found.site.equals(asked.site)
    for site, rows in table.groupby("site"):
        alone = og.fit(rows[["dose", "soil"]], rows.crop)
        assert groups[site].inputs == alone.inputs
        assert groups[site].log_evidence == pytest.approx(alone.log_evidence)
        assert_frame_equal(found.loc[rows.index].drop(columns="site"), alone.predict(rows).to_frame(0.8))


def test_forecasts_keep_each_groups_calendar(sales):
    found = og.forecast_groups(sales, "sales", "store", 3, kernel="matern", level=0.9)
    table = found.to_frame()
    assert list(table) == ["store", "date", "mean", "sd", "lower", "upper"]
    assert_frame_equal(found.forecast(3, level=0.9), table)
    for store, rows in sales.groupby("store"):
        alone = og.forecast(rows.date, rows.sales, 3, kernel="matern")
        assert_frame_equal(table[table.store == store].set_index("date").iloc[:, 1:], alone.to_frame(0.9))
        assert found.table.mae[store] == pytest.approx(alone.backtest.mae)


@pytest.mark.parametrize(
    "given",
    [
        lambda t: (t.x.to_numpy(), t.y.to_numpy(), t.g.to_numpy()),
        lambda t: (list(t.x), list(t.y), [str(one) for one in t.g]),
        lambda t: (t, t.y, t.g),
        lambda t: (t, "y", t.g.rename("x")),
        lambda t: (t.set_index("g"), "y", "g"),
        lambda t: (t.set_index(["g", "x"]), "y", "g"),
        lambda t: (t.astype({"g": pd.CategoricalDtype(range(5))}), "y", ["g"]),
        lambda t: (pl.from_pandas(t), "y", "g"),
        lambda t: (t.to_dict("list"), "y", "g"),
    ],
)
def test_tables_and_labels_come_in_any_form(curves, given):
    table = curves(2)
    groups = og.fit_groups(*given(table), kernel="rbf(length=1, sd=1)", noise=0.1)
    rows = table[table.g == 1]
    alone = og.fit(rows.x, rows.y, kernel="rbf(length=1, sd=1)", noise=0.1)
    assert len(groups) == 2 and groups[1].log_evidence == pytest.approx(alone.log_evidence)


def test_a_failure_names_its_group_and_row_and_spares_the_others(curves):
    table = curves(3).assign(error=0.1)
    table.loc[20, "error"], table.loc[44, "g"] = -1, np.nan
    with pytest.warns() as caught:
        groups = og.fit_groups(table, "y", "g", y_sd="error", kernel="rbf")
    assert "without 'g': 1, from row 44" in str(caught[0].message)
    assert "group '1': error is -1 in row 20, but an error bar cannot be negative" in str(caught[1].message)
    assert list(groups) == [0, 2] and list(groups.failed) == [1] and groups.get(1) is None
    assert "FAILED" in groups.summary() and groups.summary().to_dict()["failed"][0]["group"] == {"g": 1}
    with pytest.raises(og.OgiveError, match="group '1': its fit failed"):
        groups[1]
    with pytest.warns(match=r"(?s)group '9': no such group.*group '1': its fit failed"):
        found = groups.predict({"g": [9, 2, 1], "x": [1.0, 1.0, 1.0]})
    assert list(found["mean"].notna()) == [False, True, False]
    with pytest.warns(match="group '2': rows that lack an input are NaN: 1, from row 1"):
        groups.predict({"g": [0, 2], "x": [1.0, np.nan]})


def test_a_group_of_two_values_is_predicted_in_the_same_columns_as_the_others(curves):
    table = curves(2)
    table.loc[table.g == 1, "y"] = 5.0 * (table.x > 3)
    found = og.fit_groups(table, "y", "g", kernel="rbf").predict({"g": [0, 1], "x": [5.0, 5.0]})
    assert list(found) == ["g", "mean", "sd", "lower", "upper", "median"] and 2.5 < found["mean"][1] < 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "G "}, "no column 'G ' to serve as by"),
        ({"by": ["g", "h"]}, "no column 'h'"),
        ({"by": [1, 2]}, "30 rows but by has 2"),
        ({"kernel": "rfb"}, "^in 'rfb'"),
        ({"kernal": "rbf"}, "did you mean 'kernel'"),
        ({"workers": 0}, "workers must be 1 or more"),
        ({"executor": 4}, "give workers="),
        ({"transform": "logit"}, "no result for any group"),
    ],
)
def test_mistakes_are_named(curves, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit_groups(curves(2), "y", **{"by": "g"} | options)


def test_one_file_holds_all_the_groups(curves, tmp_path):
    table = curves(3).assign(day=pd.Timestamp("2024-03-01"))
    table.loc[table.g == 1, "y"] = np.nan
    with pytest.warns(match="1 of 3 groups failed"):
        groups = og.fit_groups(table, "y", ["g", "day"], kernel="rbf")
    groups.save(tmp_path / "all.ogive")
    loaded, rows = og.load(tmp_path / "all.ogive"), table[table.g != 1]
    assert list(loaded) == [(0, "2024-03-01"), (2, "2024-03-01")] and list(loaded.failed) == [(1, "2024-03-01")]
    assert_frame_equal(loaded.predict(rows), groups.predict(rows))
    assert loaded.summary() == groups.summary()


def test_own_code_is_kept_in_memory_and_named_in_the_file(curves, tmp_path):
    def slope(x):
        return 0.1 * np.asarray(x).ravel()

    table = curves(2)
    groups = og.fit_groups(table, "y", "g", kernel="rbf", mean=slope)
    groups.save(tmp_path / "own.ogive")
    with pytest.raises(og.OgiveError, match="custom="):
        og.load(tmp_path / "own.ogive")
    assert_frame_equal(og.load(tmp_path / "own.ogive", custom=[slope]).predict(table), groups.predict(table))


def test_a_file_of_version_1_predicts_as_it_did():
    """This file stands for what users have stored: never write it again."""
    expected = pd.read_csv(RELEASED / "expected.csv", dtype={"store": str}, keep_default_na=False)
    groups = og.load(RELEASED / "groups.ogive")
    assert list(groups.failed) == ["closed"]
    assert_frame_equal(groups.predict(expected), expected.drop(columns="date"), rtol=1e-4)


def test_a_spoiled_file_is_used_or_refused(survives, spoiled, tmp_path, recwarn):
    with zipfile.ZipFile(RELEASED / "groups.ogive") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def use(case):
        with zipfile.ZipFile(tmp_path / "odd.ogive", "w") as archive:
            for name, contents in (members | {"model.json": json.dumps(case[-1])}).items():
                archive.writestr(name, contents)
        groups = og.load(tmp_path / "odd.ogive")
        return (
            groups.table,
            groups.summary(1),
            repr(groups),
            groups.predict({"store": ["7"], "date": ["2020-01-01"]}),
        )

    survives(lambda rng: spoiled(json.loads(members["model.json"]), rng), use, 40)


def test_a_columns_number_is_not_taken_for_every_rows_label(curves):
    table = curves(2).set_axis(range(3), axis=1)
    with pytest.raises(og.OgiveError, match="by=0 names no column"):
        og.fit_groups(table[[0, 1]], table[2], by=0)
    with pytest.raises(og.OgiveError, match="y=2 names no column"):
        og.fit_groups(table, 2, by=table[0])


@pytest.mark.parametrize("name", ["date", None])
def test_an_index_that_was_the_input_is_so_in_a_prediction_too(sales, name):
    indexed = sales.set_index("date").rename_axis(name)
    groups = og.fit_groups(indexed, "sales", by="store", kernel="matern")
    expected = groups.predict(sales.rename(columns={"date": name or "time"})).set_axis(indexed.index)
    assert_frame_equal(groups.predict(indexed), expected)


def test_a_line_break_in_a_label_does_not_tear_the_summary(curves):
    table = curves(2).replace({"g": {0: "up\nstairs", 1: "down"}})
    header, first, second = og.fit_groups(table, "y", "g", kernel="rbf").summary().splitlines()[:3]
    assert first.startswith(r"up\nstairs") and header.index("rows") == first.index("15") == second.index("15")


def test_the_summary_counts_groups_and_rows(curves):
    assert "Fitted 2 groups to 30 rows." in og.fit_groups(curves(2), "y", "g", kernel="rbf").summary()
