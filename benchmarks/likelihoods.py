"""What each likelihood costs beside Gaussian noise, on simulated data, and whether rare classes get their rate.

Times are processor seconds, so run it with OMP_NUM_THREADS=1.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import expit

import ogive as og
from benchmarks.harness import print_table
from benchmarks.path_jobs import labelled

KERNEL = "matern(nu=1.5) + seasonal(period=1d)"
MOST_TIMES = 3


def processor_time(work, repeats=1):
    """The result of `work()` and its shortest time."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def readings(count=18_000):
    """Times five minutes apart, and for each case its target, its model's arguments and its extra columns."""
    rng, days = np.random.default_rng(0), np.arange(count) / 288
    f = (
        3 * np.sin(2 * np.pi * days)
        + np.cos(4 * np.pi * days)
        + lfilter([1], [1, -0.998], rng.normal(0, 0.05, count))
    )
    noise, glitches, trials = rng.normal(0, 0.3, count), np.zeros(count), rng.integers(5, 40, count)
    glitches[rng.choice(count, 12, replace=False)] = rng.choice([-1, 1], 12) * rng.uniform(10, 40, 12)
    shares = rng.beta(10 * expit(f / 2), 10 * expit(-f / 2))
    targets = {
        "student_t": 20 + f + noise + glitches,
        "varying_noise": 20 + f + noise * np.exp(0.6 * np.sin(days / 3)),
        "poisson": rng.poisson(np.exp(f / 3 + 0.5)),
        "negative_binomial": rng.poisson(np.exp(f / 3 + 1) * rng.gamma(5, 0.2, count)),
        "bernoulli": 1 * (f + rng.logistic(size=count) > 0),
        "binomial": rng.binomial(trials, expit(f / 2)),
        "beta_binomial": rng.binomial(trials, shares),
        "ordinal": np.digitize(f + rng.logistic(size=count), [-2.5, -0.5, 1, 3]),
    }
    cases = {
        name: (y, {"likelihood": name}, {"trials": trials} if name in ("binomial", "beta_binomial") else {})
        for name, y in targets.items()
    }
    cases["censored"] = np.maximum(f + noise, 0), {"bounds": (0, None)}, {}
    return pd.date_range("2024", periods=count, freq="5min").to_series(), cases


def long_series(search=False):
    """With `search`, `og.fit` chooses the kernel as well."""

    def fit(y, model, extras):
        return og.fit(times, y, **model, **extras) if search else og.GP(KERNEL, **model).fit(times, y, **extras)

    times, cases = readings()
    og.GP(KERNEL, "poisson").fit(times[:3000], cases["poisson"][0][:3000])  # loads the compiled code
    gaussian, repeats, rows = {"likelihood": "gaussian"}, 1 if search else 2, []
    for name, (y, model, extras) in cases.items():
        plain = processor_time(partial(fit, y, gaussian, {}), repeats)[1]
        own = processor_time(partial(fit, y, model, extras), repeats)[1]
        rows.append([name, own, plain, own / plain, own <= MOST_TIMES * plain])
    print_table(
        ["og.fit" if search else "GP.fit", "s", "Gaussian s", "times", f"at most {MOST_TIMES}"],
        rows,
        "search" if search else "long",
    )


def short_series():
    rng, days = np.random.default_rng(0), np.arange(50.0)
    rates = [np.exp(rng.uniform(0, 1.5) * np.sin(days / rng.uniform(3, 9)) + rng.uniform(-1, 2)) for _ in range(40)]
    series, rows = rng.poisson(rates), []
    models = {name: og.GP(og.Matern(), name) for name in ("gaussian", "poisson", "negative_binomial", "student_t")}
    for name, gp in (models | {"censored": og.GP(og.Matern(), bounds=(0, None))}).items():
        seconds = processor_time(lambda gp=gp: [gp.fit(days, y) for y in series], 2)[1]
        rows.append([name, 1e3 * seconds / len(series)])
    print_table(["50 counts", "ms a fit"], rows, "short")


def classes():
    rng = np.random.default_rng(0)
    table = labelled(6000, rng, 3)
    rng = np.random.default_rng(0)
    centres, codes = rng.normal(0, 2, (50, 4)), rng.integers(50, size=3000)
    cases = [
        (table.drop(columns="y"), table.y, 3000),
        (centres[codes] + rng.normal(0, 0.7, (3000, 4)), np.char.add("c", codes.astype(str)), 1000),
    ]
    rows = []
    og.fit(np.arange(20.0), np.arange(20) > 9)  # finishes the imports
    for x, y, count in cases:
        for name, fit in (("GP.fit", og.GP(og.Matern(), "multiclass").fit), ("og.fit", og.fit)):
            post, seconds = processor_time(partial(fit, x[:count], y[:count]))
            loss = -post.predict(x[count:]).logpdf(y[count:]).mean()
            rows.append([len(post.classes), count, name, seconds, loss])
    print_table(["classes", "rows", "by", "s", "log loss"], rows, "classes")


def rare_class(rate=0.02, seeds=20):
    """600 rows of five columns, and 2,000 new ones."""
    shapes = {
        "none": lambda x: 0 * x[:, 0],
        "linear": lambda x: 2 * x[:, 0] + x[:, 1],
        "curved": lambda x: 3 * np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2],
        "separable": lambda x: 30 * x[:, 0] + 15 * x[:, 1],
    }

    def trial(shape, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(2600, 5))
        chances = expit(shape(x) + brentq(lambda level: expit(shape(x) + level).mean() - rate, -200, 5))
        y = rng.random(2600) < chances
        predicted = og.fit(x[:600], y[:600]).predict(x[600:])
        return predicted.probabilities[:, 1].mean() / rate, -predicted.logpdf(y[600:]).mean()

    rows = []
    for name, shape in shapes.items():
        ratio, loss = np.mean([trial(shape, seed) for seed in range(seeds)], axis=0)
        rows.append([name, ratio, loss, abs(ratio - 1) <= 0.1])
    print_table(["log odds", "mean probability / rate", "log loss", "within 10%"], rows, "rare")


if __name__ == "__main__":
    jobs = {
        "long": long_series,
        "search": partial(long_series, search=True),
        "short": short_series,
        "classes": classes,
        "rare": rare_class,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--only", nargs="+", choices=list(jobs), default=list(jobs), help="the cases to run")
    for chosen in parser.parse_args().only:
        jobs[chosen]()
        print()
