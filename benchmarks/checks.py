"""How often the checks and `post.anomalies()` cry wolf on sound data, and how often they find a faulty run.

python -m benchmarks.checks [--repeats 40]
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from scipy import signal

import ogive as og
from benchmarks.harness import print_table

ROWS = 150
TIMES = pd.Series(np.arange(ROWS, dtype=float), name="time")
RUN, SHIFT = 20, 5.0


def field(rng, names=("a", "b")):
    x = pd.DataFrame(rng.uniform(0, 5, (ROWS, 2)), columns=list(names))
    return x, og.GP(og.Matern(2.5, 1, 2))(x).sample(rng=rng)


def table(rng, names=("a", "b")):
    x, f = field(rng, names)
    return x, f + rng.normal(0, 0.2, ROWS)


def skewed(rng):
    x, f = field(rng)
    return x, np.exp(f + rng.normal(0, 0.3, ROWS))


def counts(rng):
    x, f = field(rng)
    return x, rng.poisson(2 * np.exp(f))


def labels(rng):
    x, f = field(rng)
    return x, 2 * (f - f.mean()) / f.std() > rng.logistic(size=ROWS)


def subjects(rng):
    subject, day = np.divmod(np.arange(ROWS), 6)
    y = rng.normal(size=25)[subject] + rng.normal(0.5, 0.2, 25)[subject] * day + rng.normal(0, 0.3, ROWS)
    return pd.DataFrame({"subject": subject, "day": day}), y


def smooth(rng):
    return TIMES, og.GP(og.Matern(2.5, 3, 30))(TIMES).sample(rng=rng) + rng.standard_normal(ROWS)


def seasonal(rng):
    return TIMES, TIMES / 30 + 3 * np.sin(TIMES * np.pi / 6) + rng.standard_normal(ROWS)


def autoregression(rng):
    return TIMES, signal.lfilter([0.6], [1, -0.8], rng.standard_normal(ROWS + 50))[50:]


def walk(rng):
    return TIMES, np.cumsum(rng.standard_normal(ROWS))


SOUND = {
    "a table": table,
    "a skewed target": skewed,
    "counts": counts,
    "labels": labels,
    "a map": lambda rng: table(rng, ("x", "y")),
    "subjects": subjects,
    "a smooth series": smooth,
    "a trend and a season": seasonal,
    "AR(1), 0.8": autoregression,
    "a random walk": walk,
}


def faulty_run(make, rng):
    """The share of the run's rows that are listed, and how many others are."""
    (x, y), start = make(rng), rng.integers(ROWS - RUN + 1)
    is_faulty = (np.arange(ROWS) >= start) & (np.arange(ROWS) < start + RUN)
    listed = is_faulty[og.fit(x, y + rng.choice([-SHIFT, SHIFT]) * is_faulty).anomalies().index]
    return listed.sum() / RUN, np.sum(~listed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    asked, rows, problems = parser.parse_args(), [], Counter()

    def generators(case):
        return (np.random.default_rng([asked.seed, case, repeat]) for repeat in range(asked.repeats))

    for case, (name, make) in enumerate(SOUND.items()):
        fits = [og.fit(*make(rng)) for rng in generators(case)]
        checks, found = [post.checks() for post in fits], [post.anomalies() for post in fits]
        problems.update(f"{name}: {problem[:100]}" for one in checks for problem in one.problems)
        listed = sum(map(len, found)) / (ROWS * len(fits))
        rows.append(
            [name, sum(not one.passed for one in checks), f"{listed:.2%}", sum(one.run.any() for one in found)]
        )
    print_table(["sound data", "fits that fail the checks", "rows listed", "fits with a run"], rows, "sound")
    print(*problems.elements(), sep="\n")
    rows = []
    for case, name in enumerate(["a smooth series", "a trend and a season", "AR(1), 0.8"], len(SOUND)):
        shares, others = np.transpose([faulty_run(SOUND[name], rng) for rng in generators(case)])
        rows.append([name, np.sum(shares >= 0.9), f"{shares.mean():.0%}", f"{others.mean():.2f}"])
    print_table(
        [f"{RUN} rows off by {SHIFT:g} sds in", "runs found", "their rows listed", "other rows listed"],
        rows,
        "runs",
    )


if __name__ == "__main__":
    main()
