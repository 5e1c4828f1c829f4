import io
import json
from pathlib import Path

import pandas as pd
import pytest

import ogive as og

GAMES = """lost,won,draw,judge
bee,=ant,,x
bee,=ant,no,y
cow,bee,,x
cow,=ant,,y
cow,bee,yes,y
,bee,,x
"""
SPACE = """[parameters]
sugar = { low = 0, high = 40 }
base = { choices = ["oat", "rye"] }
"""


@pytest.fixture
def run(ogive):
    Path("games.csv").write_text(GAMES)
    Path("space.toml").write_text(SPACE)
    return lambda line: ogive(*line.split())


def test_rank_by_name(run):
    done = run("rank games.csv --winner won --loser lost --tie draw --model m")
    table = pd.read_csv(io.StringIO(done.stdout))
    assert table["option"].tolist() == ["'=ant", "bee", "cow"] and table["ties"].tolist() == [0, 1, 1]
    assert "left out 1 with an empty cell, first row 7" in done.stderr
    assert og.load("m").prob_prefer("=ant", "cow") > 0.7
    assert "holds preferences" in run("predict m games.csv").stderr


def test_rank_with_items_and_people(run):
    Path("items.csv").write_text("legs,animal\n6,=ant\n5,bee\n2,cow\n8,spider\n")
    done = run("rank games.csv --winner won --loser lost --items items.csv --person judge --for y --json")
    facts = json.loads(done.stdout)
    assert facts["features"] == ["legs"] and facts["people"] == 2 and facts["ranking"][-1]["option"] == "cow"
    assert len(facts["ranking"]) == 4


def test_rank_by_features_with_tallies(run):
    Path("t.csv").write_text("x_a,y_a,x_b,y_b,w,t,l\n1,1,2,1,1,2,9\n2,1,3,2,2,1,8\n1,1,3,2,0,0,-1\n")
    line = "rank t.csv --winner x_a,y_a --loser y_b,x_b --wins w --ties t --losses l"
    assert "l is -1 in row 4" in run(line).stderr
    Path("t.csv").write_text(Path("t.csv").read_text().replace("-1", "7"))
    assert pd.read_csv(io.StringIO(run(line).stdout))["x"].tolist() == [3, 2, 1]


def test_rank_takes_no_column_by_position(run):
    assert run("rank games.csv").exit_code == 2
    assert "no column '2'" in run("rank games.csv --winner 2 --loser 1").stderr
    assert "two roles" in run("rank games.csv --winner won --loser won").stderr
    assert (
        "row 2, column 'lost': 'bee' does not say"
        in run("rank games.csv --winner won --loser judge --tie lost").stderr
    )


def test_the_sheet_of_pairs_is_the_whole_state(run):
    line = "suggest pairs.csv --space space.toml --pairs"
    for _ in range(5):
        assert run(f"{line} -n 2").exit_code == 0
        sheet = pd.read_csv("pairs.csv")
        assert sheet["winner"].isna().sum() == 2
        closer = (sheet["sugar_a"] - 30).abs() < (sheet["sugar_b"] - 30).abs()
        sheet.assign(winner=closer.map({True: "A", False: "b"}), note="kept").to_csv("pairs.csv", index=False)
    assert list(sheet) == ["sugar_a", "base_a", "sugar_b", "base_b", "winner", "note"]
    before = Path("pairs.csv").read_text()
    report = json.loads(run(f"{line} --dry-run --json").stdout)
    assert report["done"] == 10 and abs(report["best"]["sugar"] - 30) < 6
    assert Path("pairs.csv").read_text() == before


def test_ties_skips_and_a_wrong_word(run):
    sheet = "sugar_a;base_a;sugar_b;base_b;winner\n1,5;oat;20;rye;tie\n3;oat;9;oat;skip\n5;rye;30;oat;b\n"
    Path("pairs.csv").write_text(sheet)
    assert "2 answered (1 tied), 1 skipped" in run("suggest pairs.csv --space space.toml --pairs").stdout
    assert Path("pairs.csv").read_text().startswith(sheet) and Path("pairs.csv").read_text().count(";") == 20
    Path("pairs.csv").write_text(sheet.replace("skip", "left"))
    assert "row 3: winner is 'left'" in run("suggest pairs.csv --space space.toml --pairs").stderr


@pytest.mark.parametrize(
    "command",
    ["rank none.csv --winner a --loser b", "cluster none.csv --wide", "components none", "parameters none"],
)
def test_a_bad_name_for_the_table_is_refused_before_any_work(ogive, command):
    assert "cannot write a table as out.json" in ogive(*command.split(), "-o", "out.json").stderr
