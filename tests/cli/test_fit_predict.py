import io
import json
import os
import pty
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive import progress
from ogive.cli import terminal

RNG = np.random.default_rng(0)
X = np.linspace(0, 6, 30).round(2)
FRAME = pd.DataFrame({"x": X, "y": (np.sin(X) + 0.05 * RNG.normal(size=30)).round(3)})
FIT = ("fit", "data.csv", "--y", "y", "--kernel", "rbf")


@pytest.fixture(autouse=True)
def data(ogive):
    FRAME.to_csv("data.csv", index=False)


def table(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def test_from_a_table_to_predictions(ogive):
    fitted = ogive(*FIT, "--model", "m.ogive", "--json")
    assert "30 rows used" in fitted.stderr
    assert isinstance(json.loads(fitted.stdout), dict)
    predicted = table(ogive("predict", "m.ogive", "-", "--level", "0.8", stdin="note;X\na;1,5\nb;4\n"))
    assert list(predicted) == ["x", "mean", "sd", "lower", "upper"]
    assert predicted["mean"].to_numpy() == pytest.approx(np.sin([1.5, 4]), abs=0.06)
    expected = og.fit(FRAME[["x"]], FRAME["y"], kernel="rbf").predict(predicted[["x"]]).to_frame(0.8)
    assert predicted.iloc[:, 1:].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-6)


def test_fixed_parts_give_the_textbook_answer(ogive):
    FRAME.assign(e=0.3).to_csv("data.csv", index=False)
    ogive(*FIT[:-1], "rbf(sd=2, length=1)", "--mean", "-0.5", "--noise", "0.4", "--y-sd", "e", "--model", "m")
    prior = 4 * np.exp(-0.5 * np.subtract.outer(X, X) ** 2)
    mean = -0.5 + prior @ np.linalg.solve(prior + 0.25 * np.eye(30), FRAME["y"] + 0.5)
    assert table(ogive("predict", "m", "data.csv"))["mean"].to_numpy() == pytest.approx(mean)


def test_dates_categories_and_gaps(ogive):
    days = pd.date_range("2024-01-01", periods=30).strftime("%d/%m/%Y")
    sites = np.tile(["01", "=far", "[red]b"], 10)
    FRAME.assign(day=days, site=sites, id=range(30)).rename(columns={"x": "a"}).to_csv("data.csv", index=False)
    assert "id (an ID)" in ogive(*FIT, "--model", "m").stderr
    result = ogive(
        "predict", "m", "-", stdin="site,a,day\n1,2,01/02/2024\n=far,,02/01/2024\nnew,1,03/01/2024\n01,1,\n"
    )
    predicted = table(result)
    assert predicted["site"].tolist() == ["01", "'=far", "new", "01"]
    assert predicted["day"].tolist()[:2] == ["2024-02-01", "2024-01-02"]
    assert predicted["mean"].notna().tolist() == [True, True, True, False]
    assert "'new' not seen" in result.stderr
    assert "No prediction for row 5" in result.stderr


def test_a_model_saved_from_python(ogive):
    post = og.GP(og.RBF(sd=1, length=1), og.Noise(sd=0.1)).fit(X, FRAME["y"])
    post.save("m")
    predicted = table(ogive("predict", "m", "-", stdin="depth\n1\n2\n"))
    assert predicted["mean"].to_numpy() == pytest.approx(post.predict([1, 2]).mean)


def test_files_are_written(ogive):
    assert ogive(*FIT, "--model", "m", "--plot", "fit.svg").exit_code == 0
    assert "<svg" in Path("fit.svg").read_text()
    assert ogive("predict", "m", "data.csv", "--output", "out.xlsx").stdout == ""
    assert og.read_table("out.xlsx").shape == (30, 5)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n1,2\n2,inf\n", [], "row 3, column 'y': 'inf' is infinite"),
        ("x,y,e\n1,2,0.1\n2,3,NaN\n", ["--y-sd", "e"], "e is missing (NaN) in row 3"),
        ("x,y\n1,2\n2,3,4\n3,4\n", [], "row 3 has 3 cells"),
        ("x,yy\n1,2\n", [], "did you mean 'yy'"),
        (None, ["--x", "z"], "no column 'z'"),
        (None, ["--kernel", "rbf + matren"], "did you mean 'matern'"),
        (None, ["--kernel", "rbf +"], "rbf +"),
        (None, ["--solver", "magic"], "dense"),
        (None, ["--mean", "cubic"], "linear"),
        (None, ["--plot", "fit.doc"], ".png"),
        (None, ["--plot", "absent/fit.png"], "cannot write absent/fit.png"),
        (None, ["--model", "./data.csv"], "is an input"),
        (None, ["--model", "."], "folder"),
        (None, ["--model", "a.png", "--plot", "a.png"], "two outputs"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(ogive, content, options, message):
    if content:
        Path("data.csv").write_text(content)
    Path("m").write_text("an earlier model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = ogive(*FIT, "--model", "m", *options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr.partition("Error: ")[2]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_bad_predictions(ogive):
    ogive(*FIT, "--model", "m")
    Path("cut").write_bytes(Path("m").read_bytes()[:-40])
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "ogive model", "version": 999}))
    os.symlink("data.csv", "link.csv")
    for arguments, message in (
        (["cut", "data.csv"], "truncated"),
        (["newer", "data.csv"], "upgrade"),
        (["data.csv", "m"], "not a model file"),
        (["m", "data.csv", "--level", "95"], "between 0 and 1"),
        (["m", "data.csv", "--output", "link.csv"], "is an input"),
        (["m", "data.csv", "--output", "m"], "is an input"),
    ):
        result = ogive("predict", *arguments)
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr


def test_text_from_a_file_cannot_steer_the_terminal(ogive):
    Path("a\x1b]0;b.csv").write_text(FRAME.rename(columns={"x": "[bold]\x9b2Jx[/]"}).to_csv(index=False), "utf-8")
    result = ogive("fit", "a\x1b]0;b.csv", *FIT[2:])
    assert r"[bold]\x9b2Jx[/]" in result.stderr
    assert not {"\x1b", "\x9b"} & set(result.stderr + result.stdout)


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_endings_without_a_traceback(ogive, monkeypatch, error, status):
    def fail(*arguments, **keywords):
        raise error

    monkeypatch.setattr(og, "fit", fail)
    assert ogive(*FIT, "--model", "m").exit_code == status
    assert not Path("m").exists()


def test_a_closed_pipe_ends_quietly(ogive):
    ogive(*FIT, "--model", "m")
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-m", "ogive", "predict", "m", "data.csv"]
    result = subprocess.run(command, stdout=write, stderr=subprocess.PIPE, text=True)
    os.close(write)
    assert result.returncode == 141
    assert result.stderr.endswith("Inputs: x (number).\n")


def test_progress_shows_at_a_terminal(monkeypatch):
    screen, port = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_PATIENCE", 0)
    with open(port, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        with terminal.progress_bar():
            progress.report("learning [red]", 1, 3)
        assert b"learning [red]" in os.read(screen, 2**16)
    os.close(screen)


def test_help_and_version_load_no_heavy_library(ogive):
    assert ogive("--version").stdout == f"ogive {og.__version__}\n"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ogive", "--help"], capture_output=True, text=True
    )
    assert "predict" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"numpy", "pandas", "pyarrow", "rich", "scipy"}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("0,\n1,2\n1,3\n2,4\n", ["--noise", 0], "rows 3 and 4 have the same input"),
        ("1,2\n2,3\n3,1e200\n", [], "in row 4;"),
        ("1,up\n2,down\n", ["--noise", 1], "row 2 has 'up'"),
    ],
)
def test_the_model_names_rows_as_the_file_does(ogive, rows, options, message):
    assert message in ogive("fit", "-", "--y", "y", *options, stdin="x,y\n" + rows).stderr


def test_booleans_and_durations_of_a_model_from_python(ogive):
    x = pd.DataFrame({"wait": pd.to_timedelta(X, unit="h"), "on": X % 1 > 0.5})
    post = og.GP().fit(x, FRAME.y + x.on)
    post.save("m.ogive")
    predicted = table(ogive("predict", "m.ogive", "-", stdin=x.to_csv(index=False)))
    assert predicted["mean"].to_numpy() == pytest.approx(post.predict(x).mean)
    assert "is not a duration" in ogive("predict", "m.ogive", "-", stdin="wait,on\n3,1\n").stderr
    assert ogive("predict", "m.ogive", "-", "-o", "out.xls", stdin=x.to_csv()).exit_code == 1
