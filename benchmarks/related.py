"""What related outputs gain: values are hidden, then predicted with and without the other outputs.

    python -m benchmarks.related --data DIR [--repeats 40] [--seed 0] [--only meuse]

The baseline is `og.fit` on the output's own visible values. Every model chooses its own scale.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import print_table


def meuse(folder, rng):
    """Half of the cadmium values, beside all of the zinc."""
    table = pd.read_csv(folder / "meuse.csv")
    return table[["x", "y"]], table[["cadmium", "zinc"]], rng.permutation(155)[:77]


def bicycles(folder, rng):
    """A counter that is out for a month, beside two others in the same city."""
    table = og.read_table(folder / "as_published" / "montreal_bikes.csv").dropna(axis=1, how="all")
    counters = table.columns[1:][rng.permutation(table.shape[1] - 1)[:3]]
    return table.iloc[:, :1], table[counters], rng.integers(len(table) - 30) + np.arange(30)


def outage(folder, rng):
    """A precise sensor that is out for the last quarter, beside a noisy one of the same signal."""
    x = pd.DataFrame({"t": np.linspace(0, 20, 120)})
    signal = og.GP(og.Matern(2.5, 1, 2))(x).sample(rng=rng)
    y = pd.DataFrame(signal[:, None] + rng.normal(0, [0.05, 0.3], (120, 2)), columns=["precise", "noisy"])
    return x, y, np.arange(90, 120)


def unrelated(folder, rng):
    """Three independent outputs with other lengths, smoothness and units; half of the first is hidden."""
    x = pd.DataFrame({"t": rng.uniform(0, 10, 120)})
    kernels = [og.RBF(1, 0.5), og.Matern(0.5, 1, 3), og.Matern(2.5, 1, 2)]
    draws = [og.GP(kernels[j])(x).sample(rng=rng) + rng.normal(0, 0.2, 120) for j in rng.permutation(3)]
    return x, pd.DataFrame(np.column_stack(draws) * [1, 1e3, 1e-3], columns=list("abc")), np.arange(60)


def alone(x, y, hidden):
    return og.fit(x, y.iloc[:, 0]).predict(x.iloc[hidden])


def wide(x, y, hidden):
    return og.fit(x, y).predict(x.iloc[hidden])[y.columns[0]]


def long(x, y, hidden):
    table = pd.concat([x, y], axis=1).melt(list(x), var_name="output")
    post = og.fit(table.drop(columns="value"), table.value, kernel="matern * related")
    return post.predict(x.iloc[hidden].assign(output=y.columns[0]))


def scores(case, folder, rng):
    x, y, hidden = case(folder, rng)
    truth, y = y.iloc[hidden, 0].to_numpy(float), y.astype(float)
    y.iloc[hidden, 0] = np.nan
    for method in (alone, wide, long):
        start = time.process_time()
        found = method(x, y, hidden)
        seconds, (lower, upper) = time.process_time() - start, found.interval()
        has_logs = case is meuse and found.median.min() > 0
        yield {
            "method": method.__name__,
            "rmse": np.sqrt(np.mean((found.mean - truth) ** 2)),
            "log rmse": np.sqrt(np.mean(np.log(found.median / truth) ** 2)) if has_logs else np.nan,
            "coverage": np.mean((lower <= truth) & (truth <= upper)),
            "cpu seconds": seconds,
        }


def main():
    cases = {case.__name__: case for case in (meuse, bicycles, outage, unrelated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=cases)
    options = parser.parse_args()
    lines = []
    for name in [options.only] if options.only else cases:
        seeds = range(options.seed, options.seed + options.repeats)
        rows = [
            row | {"seed": seed}
            for seed in seeds
            for row in scores(cases[name], options.data, np.random.default_rng(seed))
        ]
        table = pd.DataFrame(rows).set_index(["method", "seed"])
        for error in ("rmse", "log rmse"):
            table[f"cut in {error}, %"] = 100 * (1 - table[error] / table.loc["alone", error])
        for method, own in table.groupby("method", sort=False):
            spreads = [f"{one.mean():.3g} ± {one.std():.2g}" if one.count() else "" for _, one in own.items()]
            lines.append([f"{name}, {options.repeats} repeats", method, *spreads, own["cut in rmse, %"].min()])
    print_table(["case", "model", *table, "least cut, %"], lines)


if __name__ == "__main__":
    main()
