import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NAMES = ["007", "7", "=1+1", "NA", *(f"s{i}" for i in range(6))]
T = np.arange(12)
VALUES = np.array([np.sin(T / 2) * (1 if i < 6 else -1) for i in range(10)]) + np.random.default_rng(0).normal(
    0, 0.1, (10, 12)
)
LONG = pd.DataFrame({"unit": np.repeat(NAMES, 12), "t": np.tile(T, 10), "v": VALUES.ravel()})


def read(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype={"unit": str}, keep_default_na=False)


def test_long_and_wide_tables_keep_their_names_as_text(ogive):
    LONG.to_csv("long.csv", index=False)
    pd.DataFrame(VALUES, pd.Index(NAMES, name="unit"), T).to_csv("wide.csv")
    expected = dict(zip(["007", "7", "'=1+1", *NAMES[3:]], [0] * 6 + [1] * 4, strict=True))
    for arguments in [("long.csv", "--y", "v"), ("wide.csv", "--wide")]:
        table = read(ogive("cluster", *arguments, "--by", "unit", "--curves", "curves.csv"))
        assert dict(zip(table.unit, table.cluster, strict=True)) == expected
        assert pd.read_csv("curves.csv")["mean"][:12].to_numpy() == pytest.approx(np.sin(T / 2), abs=0.15)


def test_assigns_another_file(ogive):
    LONG.to_csv("long.csv", index=False)
    pd.DataFrame({"v": -np.sin(T / 2), "unit": "new", "t": T}).to_csv("new.csv", index=False)
    table = read(ogive("cluster", "long.csv", "--y", "v", "--by", "unit", "--assign", "new.csv"))
    assert table[["unit", "cluster"]].to_numpy().tolist() == [["new", 1]]


def test_days_as_json_and_a_picture(ogive):
    times = pd.date_range("2024-01-01", periods=120, freq="2h")
    pd.DataFrame({"time": times, "v": LONG.v}).to_csv("days.csv", index=False)
    facts = json.loads(
        ogive("cluster", "days.csv", "--y", "v", "--every", "day", "--json", "--plot", "p.svg").stdout
    )
    assert [member["cluster"] for member in facts["members"]] == [0] * 6 + [1] * 4
    assert facts["members"][0]["day"].startswith("2024-01-01")
    assert [row["time (hours)"] for row in facts["curves"][:3]] == [0, 2, 4]
    assert Path("p.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--y", "v"], "--by COLUMN"),
        (["--by", "unit"], "--wide"),
        (["--y", "v", "--by", "v"], "two roles"),
        (["--y", "v", "--every", "6"], "name the time with --x"),
        (["--y", "v", "--by", "unit", "--curves", "long.csv"], "would be overwritten"),
        (["--wide"], "add it to --by"),
        (["--y", "v", "--by", "unit", "--level", "95"], "--level must"),
    ],
)
def test_refusals(ogive, arguments, message):
    LONG.to_csv("long.csv", index=False)
    result = ogive("cluster", "long.csv", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(("name", "numbers"), [("id", [40, 7, 12, 9, 3, 77, 51, 8, 20, 1]), (None, range(10))])
def test_a_number_for_each_series_is_no_reading(ogive, name, numbers):
    pd.DataFrame(VALUES, pd.Index(numbers, name=name), [f"h{t}" for t in T]).to_csv("wide.csv")
    assert "add it to --by" in ogive("cluster", "wide.csv", "--wide").stderr
    assert list(read(ogive("cluster", "wide.csv", "--wide", "--by", 1)).cluster) == [0] * 6 + [1] * 4
    pd.DataFrame(VALUES, columns=T + 1).to_csv("plain.csv", index=False)
    assert len(read(ogive("cluster", "plain.csv", "--wide"))) == 10


def test_the_only_date_is_the_time_unless_it_repeats(ogive):
    times = pd.date_range("2024-01-01", periods=120, freq="2h")
    table = pd.DataFrame({"wind": np.cos(np.arange(120)), "time": times, "v": LONG.v})
    table.to_csv("days.csv", index=False)
    assert list(read(ogive("cluster", "days.csv", "--y", "v", "--every", "day")).cluster) == [0] * 6 + [1] * 4
    pd.concat([table.assign(site="a"), table.assign(site="b")]).to_csv("days.csv", index=False)
    assert "name the time with --x" in ogive("cluster", "days.csv", "--y", "v", "--every", "day").stderr
