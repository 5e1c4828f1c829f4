import csv
import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app
from ogive.tables.runs import Sheet

SPACE = """
maximize = "yield"

[parameters]
temp = { low = 20, high = 80, step = 5 }
time = { low = 0.5, high = 4 }
solvent = { choices = ["water", "éthanol"] }
"""
HEADER = "temp,time,solvent,yield\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.toml").write_text(SPACE, encoding="utf-8")
    return tmp_path


def suggest(*arguments):
    return CliRunner().invoke(app, ["suggest", "runs.csv", "--space", "space.toml", *arguments])


def rows():
    with open("runs.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(function):
    filled = [row | {"yield": row["yield"] or function(row)} for row in rows()]
    with open("runs.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, filled[0])
        writer.writeheader()
        writer.writerows(filled)


def test_rounds_at_the_bench_reach_the_best_setting():
    def outcome(row):
        temp, time, wet = float(row["temp"]), float(row["time"]), row["solvent"] == "water"
        return "failed" if temp > 70 else 90 - (temp - 40) ** 2 / 50 - 3 * (time - 3) ** 2 - 5 * wet

    for _ in range(6):
        assert suggest("-n", "4").exit_code == 0
        fill_in(outcome)
    report = json.loads(suggest("-n", "2", "--json").stdout)
    best = report["best"]
    assert best["reading"] > 89 and float(rows()[best["row"] - 2]["yield"]) == best["reading"]
    assert (
        best["expected"]["lower"] <= best["reading"] <= best["expected"]["upper"] and report["gain"]["median"] < 2
    )
    assert [run["params"]["time"] for run in report["runs"]] == [float(row["time"]) for row in rows()[24:]]
    text = suggest("--dry-run", "--plot", "progress.svg").stdout
    assert "2 pending" in text and "Still to gain" in text and "expected yield" in text and len(rows()) == 26


def test_the_sheet_keeps_its_dialect_and_every_other_cell(folder):
    before = (
        'Batch 7\r\nWho;Yield;Temp;time;solvent;notes\r\nJosé;FAILED;80;1,5;water;"a;b"\r\n'
        "Al;41,50;025;2,25;Éthanol;=1+1\r\nAl;;30;1;water;\r\nAl;50;60;3,5;water;\r\nAl;failed;75;2;water;"
    ).encode("cp1252")
    (folder / "runs.csv").write_bytes(before)
    result = suggest("-n", "2")
    assert "2 with a result, 2 failed, 1 pending" in result.stdout
    after = (folder / "runs.csv").read_bytes()
    assert after.startswith(before + b"\r\n")
    added = [line.split(";") for line in after[len(before) :].decode("cp1252").split()]
    assert len(added) == 2
    for who, value, temp, time, solvent, notes in added:
        assert who == value == notes == "" and int(temp) % 5 == 0 and "." not in time
        assert solvent in ("water", "éthanol")


@pytest.mark.parametrize(
    "results", [["failed"], ["failed", "failed"], ["", "failed"], ["failed", "3"], ["9999", "1", "2"]]
)
def test_no_run_is_mistaken_for_units_notes_or_a_gap(folder, results):
    (folder / "runs.csv").write_text(HEADER + "".join(f"{20 + 5 * j},1,water,{r}\n" for j, r in enumerate(results)))
    report = json.loads(suggest("--json").stdout)
    assert (report["failed"], report["pending"]) == (results.count("failed"), results.count(""))
    assert [row["yield"] for row in rows()] == [*results, ""]


def test_the_range_tells_decimals_from_thousands(folder):
    sheet = folder / "runs.csv"
    sheet.write_text("temp;time;solvent;yield\n20;1,386;water;12\n")
    assert json.loads(suggest("--json").stdout)["best"]["params"]["time"] == 1.386
    assert "." not in sheet.read_text(encoding="utf-8")
    assert "1 with a result, 0 failed, 1 pending" in suggest("-n", "0").stdout

    (folder / "space.toml").write_text(SPACE.replace("high = 4 ", "high = 4000 "), encoding="utf-8")
    sheet.write_text("temp;time;solvent;yield\n20;1,386;water;12\n")
    assert "may hold thousands or decimals" in suggest().stderr


def test_a_word_among_the_results_is_answered_with_how_to_mark_a_failure(folder):
    (folder / "runs.csv").write_text(HEADER + "20,1,water,12\n30,1,water,crashed\n40,1,water,14\n")
    message = suggest().stderr
    assert "row 3" in message and 'write "failed"' in message


def test_a_run_that_is_the_sum_of_the_others_is_still_a_run(folder):
    (folder / "runs.csv").write_text(HEADER + "20,1,water,1\n20,0.5,water,2\n20,1,water,4\n60,2.5,water,7\n")
    assert json.loads(suggest("--json").stdout)["done"] == 4


def test_pending_rows_are_not_suggested_again_and_the_end_is_announced(folder):
    (folder / "space.toml").write_text(
        'minimize = "yield"\n[parameters]\n'
        "a = {low = 0, high = 100, step = 50}\nb = {low = 0, high = 100, step = 25}\n"
        '[[constraints]]\nsum = ["a", "b"]\nequals = 100'
    )
    assert suggest("-n", "2").exit_code == 0
    assert "only 1 of the 2" in suggest("-n", "2").stderr
    assert sorted((int(row["a"]), int(row["b"])) for row in rows()) == [(0, 100), (50, 50), (100, 0)]
    result = suggest()
    assert result.exit_code == 1 and "used up" in result.stderr and len(rows()) == 3


def test_a_pool_and_a_measured_limit(folder):
    (folder / "pool.csv").write_text("x,kind\n" + "".join(f"{x},=k{x % 2}\n" for x in range(8)))
    (folder / "space.toml").write_text(
        'maximize = "yield"\npool = "pool.csv"\n[[constraints]]\nmeasured = "cost"\nat_most = 5'
    )
    (folder / "runs.csv").write_text("x,kind,yield,cost\n0,'=k0,1,1\n3,'=k1,4,4\n7,'=k1,8,8\n")
    assert json.loads(suggest("-n", "5", "--json").stdout)["best"]["params"] == {"x": 3, "kind": "=k1"}
    assert sorted(int(row["x"]) for row in rows()) == list(range(8))
    assert all(row["kind"].startswith("'=") for row in rows())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_a_kill_during_the_write_leaves_the_sheet_whole(folder):
    (folder / "runs.csv").write_text(before := HEADER + "20,1,water,5\n")
    # The system kills the process once it has written 20 bytes to any file.
    code = (
        "import resource, signal; from ogive.tables.runs import Sheet; sheet = Sheet('runs.csv', ['temp']);"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)); sheet.add([{'temp': 25}])"
    )
    assert subprocess.run([sys.executable, "-B", "-c", code], capture_output=True).returncode == -signal.SIGXFSZ
    assert (folder / "runs.csv").read_text() == before


def test_an_edit_made_meanwhile_is_not_overwritten(folder):
    (folder / "runs.csv").write_text(HEADER + "20,1,water,\n")
    sheet = Sheet("runs.csv", ["temp"])
    (folder / "runs.csv").write_text(edited := HEADER + "20,1,water,55\n")
    with pytest.raises(og.OgiveError, match="changed meanwhile"):
        sheet.add([{"temp": 25}])
    assert (folder / "runs.csv").read_text() == edited


@pytest.mark.parametrize(
    ("space", "sheet", "message"),
    [
        ('maximize = "yield"', "", "space.toml: the space is empty"),
        ("[parameters", "", "cannot read space.toml as TOML"),
        (SPACE.replace("maximize", "maximise"), "", "did you mean 'maximize'"),
        (SPACE.replace('maximize = "yield"', ""), "", "names no goal"),
        (SPACE.replace("high = 4", "high = 0"), "", "parameter 'time': the range is empty"),
        (SPACE + '[[constraints]]\nsum = ["temp", "time"]\nat_most = 9', "", "meets temp + time ≤ 9"),
        (SPACE, "temp,time,solvent,yeild\n20,1,water,5\n", "no column 'yield'"),
        (SPACE, HEADER + "20,1,water,5\n25,1,water,oops\n30,1,water,5\n", "row 3, column 'yield': 'oops'"),
        (SPACE, HEADER + "20,1,water,5\n25,,water,6\n", "row 3: the setting has no value for 'time'"),
        (SPACE, HEADER + "20,1,watr,5\n", "row 2, column 'solvent': 'watr' is not one"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(folder, space, sheet, message):
    (folder / "space.toml").write_text(space, encoding="utf-8")
    (folder / "runs.csv").write_text(sheet)
    result = suggest()
    assert result.exit_code == 1 and message in result.stderr
    assert (folder / "runs.csv").read_text() == sheet


@pytest.mark.parametrize(("name", "width"), [("lot", 3), ("Sample ID", 1)])
def test_a_pools_names_stay_as_written_and_do_not_steer_the_search(folder, name, width):
    (folder / "space.toml").write_text('maximize = "yield"\npool = "pool.csv"\n')
    doses = {f"{number:0{width}}": number * 17 % 41 for number in range(1, 41)}
    (folder / "pool.csv").write_text(f"{name},dose\n" + "".join(f"{one},{dose}\n" for one, dose in doses.items()))
    for count in ("4", "2", "2"):
        assert suggest("-n", count).exit_code == 0
        fill_in(lambda row: -((int(row["dose"]) - 29) ** 2))
    assert all(doses[row[name]] == int(row["dose"]) for row in rows())
    assert "29" in [row["dose"] for row in rows()]
    with open("runs.csv", "a") as file:
        file.write("mine,28.5,-0.25\n")
    assert "9 with a result" in suggest("-n", "0").stdout


def test_a_new_measured_limit_says_what_the_sheet_needs(folder):
    (folder / "runs.csv").write_text(f"{HEADER}20,1,water,5\n")
    (folder / "space.toml").write_text(f'{SPACE}[[constraints]]\nmeasured = "cost"\nat_most = 2', encoding="utf-8")
    assert "add it to the sheet's header, and leave it empty" in suggest().stderr
    (folder / "runs.csv").write_text(f"{HEADER.strip()},cost\n20,1,water,5\n")
    assert suggest().exit_code == 0 and len(rows()) == 2


def test_several_objectives_get_a_front_and_each_run_its_chance(folder):
    (folder / "space.toml").write_text(
        'maximize = ["yield"]\ntarget = { ph = 7 }\n[parameters]\nx = { low = 0, high = 10 }\n'
        '[[constraints]]\nmeasured = "heat"\nat_most = 17'
    )
    runs = "".join(f"{x},{10 * x},{4 + x / 2},{2 * x}\n" for x in (0, 2, 4, 6, 7, 8, 10))
    (folder / "runs.csv").write_text(f"x,yield,ph,heat\n{runs}1,10,,\n3,failed,5,\n")
    report = json.loads(suggest("--json", "--dry-run").stdout)
    assert (report["done"], report["failed"], report["pending"]) == (7, 1, 1)
    assert [(run["row"], run["reading"]["ph"]) for run in report["front"]] == [(7, 8), (6, 7.5), (5, 7)]
    (run,) = report["runs"]
    x, expected = run["params"]["x"], run["expected"] | run["measured"]
    assert 6 < x < 8.6 and (run["chance"] > 0.5) == (x < 8.5)
    assert [one["median"] for one in expected.values()] == pytest.approx([10 * x, 4 + x / 2, 2 * x], rel=0.02)
    text = suggest("--plot", "front.svg").stdout
    assert all(
        words in text for words in ("Best trade-offs", "expected ph", "expected heat", "chance within limits")
    )


def test_a_design_is_printed_and_then_learned_from(folder):
    (folder / "space.toml").write_text(
        'learn = "yield"\n[parameters]\na = { choices = [0, 20, 50] }\nb = { low = 0, high = 100 }\n'
        'c = { low = 0, high = 100 }\n[[constraints]]\nsum = ["a", "b", "c"]\nequals = 100\n'
        '[[constraints]]\nnonzero = ["a", "b", "c"]\nat_most = 2\n[[constraints]]\ncondition = "b < 90"'
    )
    (folder / "runs.csv").write_text(CliRunner().invoke(app, ["design", "--space", "space.toml", "-n", "7"]).stdout)
    fill_in(lambda row: float(row["a"]) + float(row["b"]) / 2)
    assert "typically off by" in suggest("-n", "2", "--plot", "check.svg").stdout
    mixes = [[float(row[name]) for name in "abc"] for row in rows()]
    assert len(mixes) == 9 and all(sum(mix) == pytest.approx(100) and 0 in mix and mix[1] < 90 for mix in mixes)
