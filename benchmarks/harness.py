"""What every benchmark shares: options, data, timing, scores, cached peer runs and the printed table."""

import argparse
import csv
import json
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

import ogive

RESULTS = Path(__file__).parent / "results"
LATEST = RESULTS / "tables"


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray

    def standardised(self) -> "Split":
        """Inputs and target in units of the training rows' mean and sd."""
        centre, scale = self.x.mean(axis=0), self.x.std(axis=0)
        scale[scale == 0] = 1
        level, spread = self.y.mean(), self.y.std()
        return Split(
            (self.x - centre) / scale,
            (self.y - level) / spread,
            (self.x_test - centre) / scale,
            (self.y_test - level) / spread,
        )


def options(description: str | None, cases: Iterable[str] = ()) -> argparse.ArgumentParser:
    """A parser with `--data`, `--rerun-peers` and, if cases are named, `--only`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--rerun-peers", action="store_true", help="ignore the peers' stored results")
    if names := list(cases):
        parser.add_argument("--only", nargs="+", choices=names, default=names, help="the cases to run")
    return parser


def read_table(data: Path, name: str) -> pd.DataFrame:
    """The file `name.csv` or `name.csv.gz` under the data folder."""
    plain = data / f"{name}.csv"
    return pd.read_csv(plain if plain.exists() else data / f"{name}.csv.gz")


def uci(data: Path, name: str, split: int = 0) -> Split:
    """One published split of a UCI set, in the file's units."""
    table = read_table(data, f"uci/{name}").to_numpy(float)
    test = np.zeros(len(table), bool)
    test[json.loads((data / "uci" / "splits" / f"{name}.json").read_text())[split]] = True
    return Split(table[~test, :-1], table[~test, -1], table[test, :-1], table[test, -1])


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result of `work()` and its shortest time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def cpu_seconds() -> float:
    """Of this process and of the commands that it ran."""
    return sum(os.times()[:4])


def scores(y: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> dict[str, float]:
    """RMSE, MAE, NLPD, coverage of the 95% interval and CRPS of Gaussian predictions."""
    z = (y - mean) / sd
    return {
        "rmse": float(np.sqrt(np.mean((y - mean) ** 2))),
        "mae": float(np.mean(np.abs(y - mean))),
        "nlpd": float(np.mean(np.log(sd) - norm.logpdf(z))),
        "coverage": float(np.mean(np.abs(z) <= norm.ppf(0.975))),
        "crps": float(np.mean(sd * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi)))),
    }


def _with_peak(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    return work(*args), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def peak_memory(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """Runs a module-level function in a fresh process: its result and the peak resident GB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work, *args).result()


def cached(name: str, work: Callable[[], Any], rerun: bool = False) -> Any:
    """The JSON result of a slow peer, computed once and kept under `results/`."""
    path = RESULTS / f"{name}.json"
    if rerun or not path.exists():
        result = work()
        RESULTS.mkdir(exist_ok=True)
        path.write_text(json.dumps(result, indent=1))
    return json.loads(path.read_text())


def keep(name: str, lines: Sequence[Sequence[str]]) -> None:
    LATEST.mkdir(parents=True, exist_ok=True)
    with (LATEST / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([["release", ogive.__version__], *lines])


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], part: str = "") -> None:
    """A Markdown table. Floats get four digits; a bool says whether a target was met.

    It is also kept for `benchmarks.publish`, under the benchmark's name or, as one of several, `benchmark.part`.
    """

    def text(cell: Any) -> str:
        if isinstance(cell, bool | np.bool_):
            return "met" if cell else "MISSED"
        return f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    keep(".".join(filter(None, [Path(sys.argv[0]).stem, part])), lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)
