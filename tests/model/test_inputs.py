import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import ogive as og

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "day": pd.date_range("2024-03-01", periods=60),
        "dose": RNG.uniform(0, 3, 60).round(2),
        "site": RNG.choice(["north", "south", "east"], 60),
    }
)
Y = np.sin(np.arange(60) / 8) + FRAME.dose + 2 * (FRAME.site == "south") + RNG.normal(0, 0.1, 60)
GP = og.GP(og.Matern(sd=2, length=["20d", 5, 1.5]), og.Noise(0.1))
EXPECTED = GP.fit(FRAME, Y).predict(FRAME).mean
COLUMNS = {"day": [day.date() for day in FRAME.day], "dose": list(FRAME.dose), "site": list(FRAME.site)}


@pytest.mark.parametrize(
    "x",
    [
        FRAME.astype({"site": "category", "dose": "Float64", "day": "datetime64[ns]"}),
        FRAME.astype(object).set_index(np.arange(60)[::-1]),
        FRAME.assign(day=FRAME.day.dt.strftime("%Y-%m-%d")),
        FRAME.assign(day=FRAME.day.dt.tz_localize("UTC")),
        FRAME.assign(day=FRAME.day.dt.to_period("D")),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"site": pl.Categorical, "day": pl.Datetime}),
        COLUMNS,
        [list(row) for row in zip(*COLUMNS.values(), strict=True)],
    ],
)
def test_every_form_of_a_table_gives_the_same_fit(x):
    assert_allclose(GP.fit(x, pl.Series(list(Y))).predict(x).mean, EXPECTED)
    assert_allclose(GP.fit(FRAME, Y).predict(x).mean, EXPECTED)


def test_columns_are_matched_by_name():
    post = GP.fit(FRAME, Y)
    shuffled = FRAME.assign(extra="?")[["site", "extra", "dose", "day"]].iloc[5:8]
    assert_allclose(post.predict(shuffled).mean, EXPECTED[5:8])
    assert list(post.predict(shuffled).to_frame().index) == [5, 6, 7]
    assert_allclose(post.predict(FRAME.iloc[5]).mean, EXPECTED[5])
    with pytest.raises(og.OgiveError, match=r"'dose'.*did you mean 'Dose'"):
        post.predict(FRAME.rename(columns={"dose": "Dose"}))
    with pytest.raises(og.OgiveError, match="held dates"):
        post.predict(FRAME.assign(day=3))


def test_an_unseen_category_is_less_certain_until_it_is_observed():
    post, west = GP.fit(FRAME, Y), FRAME.assign(site="west")
    assert (post(west).sd > 3 * post.predict(FRAME).sd).all()
    updated = post.update(west, FRAME.dose + 5)
    assert_allclose(updated.predict(west).mean, FRAME.dose + 5, atol=0.4)
    assert (updated(west.assign(site="aside")).sd > 0.5).all()


def test_time_zones():
    local = pd.Series(pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Paris"))
    post = og.GP(og.RBF(1, "3h"), og.Noise(0.1)).fit(local, Y)
    for same in (local.dt.tz_convert("Asia/Tokyo"), local.dt.tz_localize(None), [str(time) for time in local]):
        assert_allclose(post(same).mean, post(local).mean, atol=1e-5)
    assert_allclose(post([datetime.datetime(2024, 3, 30, 1)]).mean, post(local).mean[1], atol=1e-5)


def test_fit_handles_gaps_and_counts_them():
    x, y = FRAME.copy(), Y.copy()
    y[3], x.loc[4, "day"], x.loc[[5, 6], "dose"], x.loc[7, "site"] = np.nan, pd.NaT, np.nan, None
    post = og.fit(x, y, kernel="matern")
    facts = post.summary().to_dict()
    assert (facts["rows"], facts["rows_left_out"], facts["inputs_filled"]) == (58, 2, 3)
    with pytest.warns(UserWarning, match="row 4"):
        mean = post.predict(x).mean
    assert list(np.flatnonzero(np.isnan(mean))) == [4]
    assert_allclose(mean[8:], Y[8:], atol=0.35)
    assert list(np.flatnonzero(np.isnan(post.loo().mean))) == [3, 4]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([*map(str, range(59)), "n.d."], "row 59 has 'n.d.'"),
        ([f"{day}/03/2024 10:{day:02}" for day in range(60)], "differs in nearly every row"),
        ([*map(str, range(40)), *["?"] * 20], "row 40 has '[?]'"),
        (np.arange(60) * 1j, "complex"),
    ],
)
def test_columns_that_would_be_misread_are_refused(column, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit({"a": column}, Y)


@pytest.mark.parametrize(("columns", "panels"), [(["day"], 1), (["site"], 1), (["day", "dose", "site"], 3)])
def test_plots_show_the_prediction(columns, panels):
    post = og.GP().fit(FRAME[columns], Y)
    assert len(np.atleast_1d(post.plot(draws=3))) == panels
    if columns == ["day"]:
        assert_allclose(post.figures()[0].layers[-1].y[[0, -1]], post(FRAME.iloc[[0, -1]]).mean)


def test_whatever_names_its_columns_is_matched_by_name():
    numbers = FRAME[["dose"]].assign(step=np.arange(60.0))
    post, swapped = og.GP(og.RBF(1, [2, 9]), og.Noise(0.1)).fit(numbers, Y), numbers[["step", "dose"]][:1]
    rows = list(swapped.itertuples(index=False))
    for x in (swapped.mean(), swapped.to_records(index=False), pa.table(swapped), rows, rows[0]):
        assert_allclose(post(x).mean, post(numbers[:1]).mean)


def test_rows_keep_their_labels():
    x, y = FRAME[::-1], Y[::-1]
    assert GP.fit(x, y).loo().to_frame().index.equals(x.index)
    assert og.fit(x, y.mask(y.index == 3), kernel="matern").loo().to_frame()["mean"].isna().idxmax() == 3
    with pytest.raises(og.OgiveError, match="same row labels in different orders"):
        GP.fit(x, Y)


def test_a_misspelt_category_is_pointed_out():
    with pytest.warns(UserWarning, match="'North'.*did you mean 'north'"):
        GP.fit(FRAME, Y).predict(FRAME.assign(site="North"))


def test_numbers_and_booleans_written_as_text():
    assert_allclose(GP.fit(FRAME.astype({"dose": str}), Y).predict(FRAME).mean, EXPECTED)
    post = og.GP(og.RBF(1, 1), og.Noise(0.01)).fit(["TRUE", "FALSE"], [5, 0])
    assert_allclose(post([True, False]).mean, [5, 0], atol=0.01)


def test_a_sole_input_of_unique_text_is_refused():
    with pytest.raises(og.OgiveError, match="another text in every row"):
        og.fit(FRAME.day[:12].dt.strftime("%m/%d/%Y"), Y[:12])


def test_slices_share_a_scale_and_groups_a_picture():
    slices = og.fit(FRAME, Y, kernel="matern").figures()
    assert len({figure.y.limits for figure in slices}) == 1
    assert [figure.x.ticks for figure in slices if figure.x.label == "site"] == [("east", "north", "south")]
    post = og.GP().fit(FRAME[["site", "day"]], Y)
    (figure,) = post.figures()
    south = next(layer for layer in figure.layers if layer.label == "south")
    assert_allclose(south.y[0], post({"site": "south", "day": FRAME.day[0]}).mean)


def test_a_wild_row_does_not_flatten_the_picture():
    y = np.sin(np.arange(60) / 8) + np.resize([0.1, -0.1, 0], 60)
    y[20] = 999
    (figure,) = og.GP(og.RBF(1, 10), og.StudentT(0.1), mean=0).fit(np.arange(60), y).figures()
    assert figure.y.limits[1] < 3 and figure.layers[-1].text == "↑ 999"


def test_the_summary_tells_the_terms_of_a_sum_apart():
    summary = og.GP("linear + rbf(length=100d) + rbf(length=2d)").fit(FRAME.day, Y).summary()
    rows = [line.split() for line in summary.split("\n\n")[1].splitlines()]
    assert ["trend", "linear.center", "2024-03-30T12:00", "learned"] in rows
    assert ["short_term", "rbf.length#2", "2d", "fixed"] in rows


def test_columns_that_go_missing_together_share_a_flag(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "c"])
    x.loc[:39, ["a", "c"]] = x.loc[25:64, "b"] = np.nan
    og.fit(x, 3 * x.isna().sum(axis=1) + rng.normal(size=120), kernel="rbf").save(tmp_path / "model")
    inputs = og.load(tmp_path / "model").inputs
    assert [column.label for column in inputs.columns[3:]] == ["a (missing)", "b (missing)"]
    assert inputs.encode({"a": [1, 1], "b": [1, 1], "c": [1, np.nan]})[:, 3:].tolist() == [[0, 0], [1, 0]]
