import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import ogive as og
from ogive import figures
from ogive.cli.app import app
from ogive.tables import write_table

FORECAST = ["forecast", "absent.csv", "--y", "y", "--horizon", "3"]


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        (["predict", "absent.ogive", "--grid", "5", "-o", "map.asc"], ".parquet"),
        (["components", "absent.ogive", "-o", "parts.json.gz"], ".csv.gz"),
        ([*FORECAST, "-o", "ahead.nc"], ".csv"),
        ([*FORECAST, "--model", "m.csv.gz"], ".ogive"),
        ([*FORECAST, "--plot", "p.tif"], ".png"),
        (["fit", "absent.csv", "--y", "y", "--report", "r.pdf"], ".html"),
        (["fit", "absent.csv", "--y", "y", "--model", "m.HTML"], ".ogive"),
        (["cluster", "absent.csv", "--curves", "c.mat"], ".xlsx"),
    ],
)
def test_an_unknown_ending_is_refused_before_anything_is_read(ogive, command, ending):
    result = ogive(*command)
    assert result.exit_code == 1 and command[-1] in result.stderr and ending in result.stderr
    assert not os.listdir()


@pytest.mark.parametrize("name", ["m.pkl", "m.gp", "model.v2"])
def test_a_model_may_have_any_ending_that_promises_nothing_else(ogive, name):
    write_table(pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.5], "y": [0.3, 0.9, 1.4, 2.5]}), "rows.csv")
    ogive("fit", "rows.csv", "--y", "y", "--kernel", "rbf", "--model", name)
    assert len(og.load(name).data) == 4


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "xlsx", "parquet", "ogive", "png", "html"])
def test_a_full_disk_gets_a_message_and_loses_nothing(tmp_path, ending):
    x = np.random.default_rng(0).random(40)
    post = og.GP(og.Matern(sd=1, length=1), noise=0.1).fit(x, np.sin(x))
    writers = {
        "ogive": post.save,
        "png": lambda path: figures.save(figures.Figure([figures.Points(x, x)]), path),
        "html": lambda path: og.report(post, path),
    }
    write = writers.get(ending, lambda path: write_table(pd.DataFrame({"x": x}), path))
    write(path := tmp_path / f"out.{ending}")
    earlier = path.read_bytes()
    with room_for(100), pytest.raises(og.OgiveError, match="free some space"):
        write(path)
    assert path.read_bytes() == earlier and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["predict", "m.ogive", "--grid", "5"], ["--version"]])
def test_a_full_standard_output_gets_a_message(tmp_path, arguments):
    og.GP(og.Matern(sd=1, length=1), noise=0.1).fit([0, 1, 2], [1, 2, 4]).save(tmp_path / "m.ogive")
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "ogive", *arguments]
        result = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+05:30", "dateutil/America/St_Johns"])
def test_times_are_written_in_their_zone(tmp_path, zone):
    times = pd.Series(pd.date_range("2024-10-26 23:00Z", periods=5, freq="h").tz_convert(zone).insert(2, pd.NaT))
    for ending in ("csv", "parquet", "xlsx"):
        write_table(pd.DataFrame({"t": times, "y": 1}), tmp_path / f"t.{ending}")
    expected = list(map(str, times.dropna()))
    assert pd.read_csv(tmp_path / "t.csv")["t"].dropna().tolist() == expected
    assert list(map(str, pd.read_parquet(tmp_path / "t.parquet")["t"].dropna())) == expected
    sheet = list(map(str, pd.read_excel(tmp_path / "t.xlsx", engine="calamine")["t"].dropna()))
    assert sheet == (expected if zone == "Europe/Berlin" else [time[:-6] for time in expected])


def test_a_workbook_keeps_durations_and_writes_other_objects_as_text(tmp_path):
    frame = pd.DataFrame({"d": pd.to_timedelta(["30h"]), "p": pd.period_range("2024-01", periods=1, freq="M")})
    write_table(frame, tmp_path / "t.xlsx")
    assert pd.read_excel(tmp_path / "t.xlsx", engine="calamine").iloc[0].tolist() == [frame["d"][0], "2024-01"]


@pytest.mark.parametrize("pairs", [False, True])
def test_suggestions_made_at_once_are_all_kept(ogive, pairs):
    Path("space.toml").write_text('maximize = "y"\n[parameters]\na = { low = 0, high = 1 }\n')
    arguments = ["runs.csv", "--space", "space.toml", "-n", "2", *(["--pairs"] if pairs else [])]
    together = threading.Barrier(3)

    def run():
        command = get_command(app).commands["suggest"]
        together.wait()
        command.main(arguments, standalone_mode=False)

    threads = [threading.Thread(target=run) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(pd.read_csv("runs.csv").drop_duplicates()) == 6
