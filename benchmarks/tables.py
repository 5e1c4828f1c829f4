"""Reading a million rows beside `pandas.read_csv`."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import print_table, timed


def tables(rows: int) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 4)) * 100, columns=["a", "b", "c", "y"])
    times = pd.date_range("2020-01-01", periods=rows, freq="min")
    return {
        "4 numbers, full digits": numbers,
        "4 numbers, 2 decimals": numbers.round(2),
        "2 small integers": numbers[["a", "y"]].abs().astype(int),
        "time and number": pd.DataFrame({"time": times, "y": numbers["y"].round(2)}),
        "UTC time and number": pd.DataFrame({"time": times.tz_localize("UTC"), "y": numbers["y"].round(2)}),
        "unique name, 4 numbers": numbers.round(2).assign(name=[f"S{row}" for row in range(rows)]),
        "label, 3 numbers, gaps": numbers.round(2).assign(
            a=rng.choice(["north", "south", "near bay"], rows),
            b=numbers["b"].round(2).mask(rng.random(rows) < 0.01),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and reuse them")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, frame in tables(options.rows).items():
            path = Path(options.folder or scratch) / f"{name} {options.rows}.csv"
            if not path.exists():
                frame.to_csv(path, index=False)
            ours, theirs = (timed(partial(read, path), 3)[1] for read in (og.read_table, pd.read_csv))
            results.append([name, ours, theirs, ours / theirs, ours <= 2 * theirs])
    print_table(["file", "og.read_table, s", "pandas.read_csv, s", "ratio", "at most 2"], results)


if __name__ == "__main__":
    main()
