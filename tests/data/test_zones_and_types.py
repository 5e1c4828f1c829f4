import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz

import ogive as og
from ogive.data.inputs import Field, Inputs
from ogive.explorer.ticks import tick_sets
from ogive.figures import draw_panels

QUICK = {"kernel": "matern", "backtest": False}
INDIA, NEW_YORK = dt.timezone(dt.timedelta(hours=5, minutes=30)), ZoneInfo("America/New_York")
HOLDERS = {
    "pandas": lambda frame: frame,
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.table,
    "polars": pl.from_pandas,
}


def noise(count):
    return np.random.default_rng(0).normal(size=count)


@pytest.mark.parametrize(
    ("zone", "name", "hold"),
    [
        (INDIA, "+05:30", pd.Series),
        (INDIA, "+05:30", list),
        (INDIA, "+05:30", lambda times: [one.isoformat() for one in times]),
        (INDIA, "+05:30", pa.array),
        (tz.tzoffset(None, -12600), "-03:30", pd.Series),
        (tz.tzutc(), "UTC", pd.Series),
        ("dateutil/America/New_York", "America/New_York", pd.Series),
        (NEW_YORK, "America/New_York", lambda times: list(times.to_pydatetime())),
        (NEW_YORK, "America/New_York", pl.Series),
        (NEW_YORK, "America/New_York", lambda times: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(times)))),
    ],
)
def test_a_zone_stays_as_given(zone, name, hold, tmp_path):
    months = pd.date_range("2022-01-01", periods=29, freq="MS", tz=zone)
    found = og.forecast(hold(months[:26]), noise(26), 3, **QUICK)
    assert found.calendar == "monthly, on the first day"
    assert list(map(str, found.times)) == list(map(str, months[26:]))
    found.posterior.save(tmp_path / "m.ogive")
    loaded = og.load(tmp_path / "m.ogive")
    assert loaded.inputs.fields[0].zone == name
    for later in (months[26:].tz_localize(None), months[26:].tz_convert("Asia/Tokyo")):
        np.testing.assert_allclose(loaded.predict(later).mean, found.mean)


def test_an_offset_that_the_first_release_stored():
    assert str(Field("t", "date", zone="+0530").decode(np.zeros(1))[0]) == "1970-01-01 05:30:00+05:30"


@pytest.mark.parametrize("step", ["30min", "45min", "1h", "2h"])
@pytest.mark.parametrize("friday", ["2024-03-08", "2024-11-01"])
def test_trading_hours_follow_the_local_clock(step, friday):
    days = pd.bdate_range(end=pd.Timestamp(friday) + pd.Timedelta(days=3), periods=12)
    hours = pd.timedelta_range("9h30min", "15h30min", freq=step)
    times = pd.DatetimeIndex([day + hour for day in days for hour in hours]).tz_localize(NEW_YORK)
    past = times[: -len(hours)]
    assert list(og.forecast(past, noise(len(past)), len(hours), **QUICK).times) == list(times[len(past) :])


def test_pictures_show_the_local_clock():
    from matplotlib import pyplot

    times = pd.date_range("2024-06-03 09:00", periods=7, freq="h", tz=INDIA)
    figure = og.fit(times, noise(7), kernel="matern").figures()[0]
    noon = times[3].timestamp() / 86400
    (ax,) = draw_panels([figure])
    drawn = list(zip(ax.get_xticks(), [label.get_text() for label in ax.get_xticklabels()], strict=True))
    pyplot.close(ax.figure)
    assert (pytest.approx(noon, abs=1e-6, rel=0), "12:00") in drawn
    assert (pytest.approx(0.5), "12:00") in tick_sets(noon - 0.2, noon + 0.2, "date", (), figure.x.zone)[0]["ticks"]


def typed_frame():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "text": rng.choice(["a", "b", "07"], 24),
            "level": pd.Categorical(rng.choice(["u", "v"], 24)),
            "when": pd.date_range("2024-03-01", periods=24, freq="17h", tz=NEW_YORK),
            "day": [dt.date(2024, 1, 1 + day) for day in range(24)],
            "took": pd.to_timedelta(rng.integers(-90, 900, 24), "min"),
            "price": [Decimal(int(cents)).scaleb(-2) for cents in rng.integers(0, 999, 24)],
            "open": pd.array(rng.random(24) < 0.5, "boolean"),
            "count": pd.array(rng.integers(0, 9, 24), "Int64"),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_numbers(holder):
    frame = typed_frame()
    inputs, matrix = Inputs.of(HOLDERS[holder](frame))
    assert [field.kind for field in inputs.fields] == 2 * ["category"] + 2 * ["date"] + ["duration"] + 3 * [
        "number"
    ]
    expected = [
        frame["text"].map({"07": 0, "a": 1, "b": 2}),
        frame["level"].map({"u": 0, "v": 1}),
        (frame["when"] - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1),
        19723 + np.where(frame["day"].isna(), np.nan, np.arange(24)),
        frame["took"] / pd.Timedelta(days=1),
        *(frame[name].astype("Float64") for name in ("price", "open", "count")),
    ]
    np.testing.assert_allclose(matrix.T, [pd.Series(one).astype(float) for one in expected], rtol=1e-14)


def subsets(count):
    rng = np.random.default_rng(2)
    return [[row] for row in range(count)] + [rng.choice(count, size, replace=False) for size in (2, 3, 5)]


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_row_is_predicted_alike_in_any_batch(holder):
    frame = typed_frame()
    post = og.fit(frame, noise(24), kernel="matern", noise=0.3)
    frame.loc[[2, 5], "text"] = ["unseen", "another"]
    whole = post.predict(HOLDERS[holder](frame)).to_frame().to_numpy()
    assert np.isfinite(whole).mean() > 0.6
    for rows in subsets(24):
        part = post.predict(HOLDERS[holder](frame.iloc[rows].reset_index(drop=True)))
        np.testing.assert_allclose(part.to_frame(), whole[rows], rtol=1e-9, atol=1e-12)


NOONS = [
    "2024-07-01 12:00+02:00",
    "2024-07-01 12:00",
    "2024-07-01T12:00:00Z",
    dt.datetime(2024, 7, 1, 12, tzinfo=INDIA),
    dt.datetime(2024, 7, 1, 12),
    None,
]


@pytest.mark.parametrize(
    ("field", "cells", "expected"),
    [
        (Field("a", "date"), NOONS, 19905 + np.array([12, 12, 12, 12, 12, np.nan]) / 24),
        (Field("a", "date", zone="America/New_York"), NOONS, 19905 + np.array([10, 16, 12, 6.5, 16, np.nan]) / 24),
        (Field("a", "category", ("1", "True", "x")), [1, True, 1.0, "x", None, "1"], [0, 1, 0, 2, np.nan, 0]),
        (Field("a"), [1, "2", 2.5, True, None, Decimal("0.5")], [1, 2, 2.5, 1, np.nan, 0.5]),
    ],
)
def test_a_cell_is_encoded_alike_beside_any_other(field, cells, expected):
    for rows in [list(range(6)), *subsets(6)]:
        encoded = Inputs((field,), "frame").read({"a": [cells[row] for row in rows]})[1]
        np.testing.assert_allclose(encoded[:, 0], np.array(expected)[rows], rtol=1e-14)


def test_a_multi_index_is_columns_or_gets_a_message():
    index = pd.MultiIndex.from_product([["a", "b"], range(8)], names=["shop", "week"])
    series = pd.Series(noise(16), index)
    flat = og.fit(index.to_frame(index=False), series, kernel="matern")
    assert og.fit(index, series, kernel="matern").log_evidence == pytest.approx(flat.log_evidence)
    assert len(og.fit_groups(index, series, by="shop", kernel="matern", workers=1)) == 2
    assert len(og.cluster(index, series, by="shop").labels) == 2
    for refused in (lambda: og.forecast(series, horizon=2), lambda: og.cluster(series)):
        with pytest.raises(og.OgiveError, match="2 levels in its index"):
            refused()
