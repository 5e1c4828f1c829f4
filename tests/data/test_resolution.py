import numpy as np
import pandas as pd
import pytest

from ogive.data.inputs import Inputs
from ogive.data.resolution import nearest_possible


def nearest(seen, given):
    inputs, matrix = Inputs.of(pd.DataFrame({"a": seen}))
    field, values = inputs.fields[0], inputs.encode(pd.DataFrame({"a": given}))
    return list(field.decode(nearest_possible(field, matrix[:, 0], values[:, 0])))


@pytest.mark.parametrize(
    ("seen", "given", "expected"),
    [
        (np.arange(10), 1.231, 1),
        (np.arange(10) / 4, 1.2345, 1.23),
        (np.sqrt(np.arange(10)), 1.23456, 1.235),
        (np.sqrt(np.arange(10)) * 1e6, 1_234_567, 1_235_000),
        ([0, 1, 2], 1.5, 1.5),
    ],
)
def test_numbers_are_as_round_as_the_rows(seen, given, expected):
    assert nearest(seen, [given]) == [expected]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("step", ["MS", "ME", "QS", "YE", "W-WED", "D", "15min"])
def test_dates_keep_to_the_calendar_beyond_the_rows(step, zone):
    dates = pd.date_range("2019-11-03", periods=220 if step in ("D", "W-WED") else 30, freq=step, tz=zone)
    nudge = (dates[1] - dates[0]) * np.random.default_rng(0).uniform(-0.3, 0.3, len(dates))
    assert nearest(dates[5:15], dates + pd.to_timedelta(nudge)) == list(dates)
