"""The shortcut for large files must give what the reading cell by cell gives."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.tables import ReadOptions, Table, regular

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "site": RNG.choice(["north", "near bay"], 800),
        "time": pd.date_range("2024-01-01", periods=800, freq="h"),
        "plot": RNG.choice(["01", "1"], 800),
        "y": RNG.normal(size=800).round(4),
    }
)
LINES = FRAME.to_csv(index=False).splitlines()


def outcome(path, **options):
    try:
        frame = og.read_table(path, **options)
    except og.OgiveError as error:
        return str(error)
    return frame.to_csv(), frame.attrs, Table(path).layout.rows.tolist()


def with_row(row):
    return "\n".join([*LINES[:600], row, *LINES[600:]])


@pytest.mark.parametrize(
    ("content", "options", "is_regular"),
    [
        ("\r\n".join(["# note", "", "Title", *LINES, "", ""]), {}, True),
        ("\n".join(LINES), {"categories": "plot"}, True),
        (FRAME.to_csv(index=False, sep=";", decimal=","), {}, True),
        (FRAME.assign(time=FRAME["time"].dt.tz_localize("Etc/GMT-1")).to_csv(index=False), {}, True),
        (FRAME.assign(time=FRAME["time"].dt.tz_localize("Asia/Kolkata")).to_csv(index=False), {}, True),
        (
            FRAME.assign(time=FRAME["time"].astype(str) + np.where(FRAME.index == 600, "Z", "+01:00")).to_csv(),
            {},
            True,
        ),
        (FRAME.assign(time=FRAME["time"].dt.strftime("%Y%m%d%H%M")).to_csv(index=False), {}, True),
        ("\n".join([*LINES, f"Average,,,{FRAME['y'].mean():.3f}"]), {}, False),
        (with_row("north,,NA,-999"), {}, True),
        (with_row("north,2024-01-01,1,inf"), {}, True),
        (with_row("north,2024-01-01,1,oops"), {}, False),
        (with_row("north,2024-01-01T00:00Z,1,2"), {}, False),
        (with_row("#north,2024-01-01,1,2"), {}, False),
        (with_row('"north,2024-01-01,1,2'), {}, False),
        (with_row(""), {}, False),
        (with_row(LINES[0]), {}, False),
        (with_row("Zoë,2024-01-01,1,2").encode("cp1252"), {}, False),
        ("\n".join([*LINES, "Total,,800,3.5"]), {}, False),
    ],
    ids=range(18),
)
def test_both_ways_agree(saved, monkeypatch, content, options, is_regular):
    path = saved(content)
    slowly = outcome(path, **options)
    monkeypatch.setattr(regular, "LEAST_BYTES", 0)
    assert outcome(path, **options) == slowly
    assert (regular.read_regular(path.read_bytes(), ReadOptions(), []) is not None) == is_regular
