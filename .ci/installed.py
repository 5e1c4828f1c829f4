"""Installs ogive outside the checkout, with no extras, and runs a forecast, a report and the explorer from there.

python .ci/installed.py [SOURCE]: the source is anything that pip installs; by default, a wheel is built.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

from websockets.sync.client import connect

CHECKOUT = Path(__file__).resolve().parents[1]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def install(source, folder):
    if source is None:
        pip("wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
        (source,) = folder.glob("*.whl")
    venv.create(folder / "venv")
    pip("--python", folder / "venv", "install", "--no-compile", source)
    return folder / "venv" / "bin" / "ogive"


def check_commands(ogive, folder):
    def run(line):
        return subprocess.run(
            [ogive, *line.split()], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    header, *rows = run("forecast co2.csv --y co2 --horizon 2y --plot co2.png").splitlines()
    assert header.startswith("date,mean") and len(rows) == 24 and 365 < float(rows[0].split(",")[1]) < 378
    assert (folder / "co2.png").read_bytes().startswith(b"\x89PNG")
    run("fit co2.csv --y co2 --model co2.ogive --report co2.html")
    assert "<svg" in (page := (folder / "co2.html").read_text()) or "<img" in page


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
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ogive = install(sys.argv[1] if sys.argv[1:] else None, folder)
        shutil.copy(CHECKOUT / "examples" / "co2.csv", folder)
        check_commands(ogive, folder)
        check_explorer(ogive, folder)
    print("The installed copy forecasts, reports and explores.")
