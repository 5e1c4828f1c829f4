"""Installs ogive outside the checkout, with no extras, and runs a forecast, a report and the explorer from there.

The source is a wheel or a URL such as git+file:///path/to/ogive; by default, a wheel is built. With --extras they
are all added afterwards, and each is used once.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
import venv
from functools import partial
from pathlib import Path

from websockets.sync.client import connect

CHECKOUT = Path(__file__).resolve().parents[1]
EXTRAS = list(tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"])
WITH_EXTRAS = """
import distributed, numpy as np, optuna, rasterio, ogive as og, ogive.explorer.widget
from ogive.optuna import OgiveSampler
from ogive.sklearn import GPRegressor

assert rasterio.open("map.tif").descriptions[0] == "mean"
x = np.linspace(0, 3, 20)[:, None]
assert GPRegressor().fit(x, np.sin(x[:, 0])).score(x, np.sin(x[:, 0])) > 0.99
optuna.logging.disable_default_handler()
study = optuna.create_study(sampler=OgiveSampler(seed=0))
study.optimize(lambda trial: trial.suggest_float("a", -1, 1) ** 2, 12)
assert study.best_value < 0.01
"""
RASTER = "predict map.ogive --cell 1 -o map.tif"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return str(next(folder.glob("*.whl")))


def install(source, folder, extras=()):
    url = source if "://" in source else Path(source).resolve().as_uri()
    pip("--python", folder / "venv", "install", "--no-compile", f"ogive[{','.join(extras)}] @ {url}")


def output(ogive, folder, line):
    return subprocess.run([ogive, *line.split()], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_commands(ogive, folder):
    run = partial(output, ogive, folder)
    header, *rows = run("forecast co2.csv --y co2 --horizon 2y --plot co2.png").splitlines()
    assert header.startswith("date,mean") and len(rows) == 24 and 365 < float(rows[0].split(",")[1]) < 378
    assert (folder / "co2.png").read_bytes().startswith(b"\x89PNG")
    run("fit co2.csv --y co2 --model co2.ogive --report co2.html")
    assert "<svg" in (page := (folder / "co2.html").read_text()) or "<img" in page


def check_advice(ogive, folder):
    """A job that needs an extra says which."""
    rows = "".join(f"{j % 5},{j // 5},{j % 7 + j / 3}\n" for j in range(25))
    (folder / "map.csv").write_text(f"x,y,depth\n{rows}")
    output(ogive, folder, "fit map.csv --y depth --model map.ogive")
    refused = subprocess.run([ogive, *RASTER.split()], cwd=folder, capture_output=True, text=True)
    assert refused.returncode and "ogive[geo]" in refused.stderr and "Traceback" not in refused.stderr


def check_extras(ogive, folder):
    output(ogive, folder, RASTER)
    subprocess.run([ogive.with_name("python"), "-c", WITH_EXTRAS], cwd=folder, check=True)


def check_explorer(ogive, folder):
    with subprocess.Popen(
        [ogive, "explore", "co2.ogive", "--no-browser"], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"WebSocket" in direct.open(url, timeout=60).read()
            origin, query = url.split("/?")
            with connect(f"{origin.replace('http', 'ws')}/events?{query}", origin=origin, proxy=None) as socket:
                socket.send('{"type": "open"}')
                page = json.loads(socket.recv(timeout=60))
            assert page["panels"] and page["message"] is None
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?")
    parser.add_argument("--extras", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, ogive = asked.source or wheel(folder), folder / "venv" / "bin" / "ogive"
        venv.create(folder / "venv")
        install(source, folder)
        shutil.copy(CHECKOUT / "examples" / "co2.csv", folder)
        check_commands(ogive, folder)
        check_explorer(ogive, folder)
        check_advice(ogive, folder)
        if asked.extras:
            install(source, folder, EXTRAS)
            check_extras(ogive, folder)
    print("The installed copy forecasts, reports and explores.")
