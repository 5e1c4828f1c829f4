"""Whole processes from a cold start: the help page, a forecast beside AutoARIMA, and the first use of a solver.

Run it on an installed copy, or without PYTHONDONTWRITEBYTECODE, so that Python's own compiling is not counted.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.harness import cpu_seconds, options, print_table, timed
from benchmarks.path_jobs import daily, sites

OGIVE = [sys.executable, "-m", "ogive"]
AUTO_ARIMA = """
import sys
import pandas as pd
from statsforecast.models import AutoARIMA
values = pd.read_csv(sys.argv[1]).co2.to_numpy()
print(pd.DataFrame(AutoARIMA(season_length=12).forecast(values, 120, level=[95])).to_csv())
"""


def seconds(command: list[object], repeats: int = 1, **environment: str) -> float:
    run = partial(subprocess.run, list(map(str, command)), capture_output=True, check=True)
    return timed(partial(run, env=os.environ | environment), repeats)[1]


def cpu_seconds_of(command: list[object], **environment: str) -> float:
    before = cpu_seconds()
    seconds(command, **environment)
    return cpu_seconds() - before


def main() -> None:
    parser = options(__doc__, ["help", "forecast", "compiling"])
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has statsforecast")
    asked = parser.parse_args()
    if "help" in asked.only:
        ours, bare = seconds([*OGIVE, "--help"], 15), seconds([sys.executable, "-c", "pass"], 15)
        print_table(
            ["ogive --help", "bare Python", "twice that plus 0.1"], [[ours, bare, ours <= 2 * bare + 0.1]], "help"
        )
    if "forecast" in asked.only:
        co2 = asked.data / "co2_monthly.csv"
        ours = seconds([*OGIVE, "forecast", co2, "--y", "co2", "--horizon", "10y"], 2)
        theirs = seconds([asked.peer_python, "-c", AUTO_ARIMA, co2], 2)
        print_table(
            ["ogive forecast, with its backtest", "AutoARIMA", "faster"],
            [[ours, theirs, ours < theirs]],
            "forecast",
        )
    if "compiling" in asked.only:
        rows = []
        for make, count in (daily, 5000), (sites, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                make(count, np.random.default_rng(0)).to_csv(path := f"{folder}/rows.csv", index=False)
                first, later = (
                    cpu_seconds_of([*OGIVE, "fit", path, "--y", "y"], NUMBA_CACHE_DIR=folder) for _ in range(2)
                )
            rows.append([f"{make.__name__}, {count:,} rows", f"{first:.1f}", f"{later:.1f}"])
        print_table(["ogive fit", "first run on a machine, CPU seconds", "later"], rows, "compiling")


if __name__ == "__main__":
    main()
