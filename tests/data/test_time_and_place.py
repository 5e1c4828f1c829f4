import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ogive.cli.app import app
from ogive.data.gaps import data_without_gaps
from ogive.data.roles import Candidate, locating, time_among

RNG = np.random.default_rng(0)
SCATTERED, OTHER = RNG.uniform(1, 9, (2, 60))
STEPS, FLAG = np.arange(60.0), (np.arange(60) % 7 == 0) * 1.0
PANEL = RNG.permutation(np.tile(np.arange(2000.0, 2010), 6))


def numbers(columns):
    return [Candidate(name, "number", values) for name, values in columns.items()]


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"holiday": FLAG}, None),
        ({"holiday": FLAG, "week": STEPS}, "week"),
        ({"is_day": FLAG, "price": SCATTERED}, None),
        ({"time": np.sort(FLAG)}, None),
        ({"sun_hours": SCATTERED, "price": OTHER}, None),
        ({"price": SCATTERED}, None),
        ({"n": STEPS}, "n"),
        ({"time": SCATTERED, "price": OTHER}, "time"),
        ({"year": 2000 + STEPS // 12, "month": STEPS % 12 + 1, "decimalYear": 2000 + STEPS / 12}, "decimalYear"),
        ({"year": 2000 + STEPS // 12, "month": STEPS % 12 + 1}, None),
    ],
)
def test_the_time_of_a_series(columns, time):
    assert time_among(numbers(columns)) == time


@pytest.mark.parametrize(
    ("columns", "located"),
    [
        ({"x": SCATTERED, "b": OTHER}, set()),
        ({"x": SCATTERED, "y": OTHER}, {"x", "y"}),
        ({"x": FLAG, "y": OTHER}, set()),
        ({"site_lon": SCATTERED, "site_lat": OTHER, "long_stay": FLAG}, {"site_lon", "site_lat"}),
        ({"T": SCATTERED, "Time (s)": STEPS}, {"Time (s)"}),
        ({"t": np.tile([0.7, 1.05, 1.4], 20), "b": OTHER}, set()),
        ({"year": PANEL, "year_built": PANEL, "age": STEPS}, {"year"}),
    ],
)
def test_times_and_places(columns, located):
    assert locating(numbers(columns)) == located


@pytest.mark.parametrize("name", ["a", "x", "y", "t", "time", "year", "lat"])
def test_a_name_alone_loses_no_row(name):
    values = np.where(STEPS < 3, np.nan, SCATTERED)
    data = data_without_gaps({name: values, "b": OTHER}, STEPS)
    assert (len(data), data.filled) == (60, 3)


def test_a_flag_is_not_forecast_along(tmp_path):
    pd.DataFrame({"holiday": FLAG, "price": SCATTERED, "sales": OTHER}).to_csv(tmp_path / "a.csv", index=False)
    result = CliRunner().invoke(app, ["forecast", str(tmp_path / "a.csv"), "--y", "sales", "--horizon", "3"])
    assert result.exit_code == 1 and "no single column of times" in result.stderr
