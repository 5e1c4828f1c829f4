"""The mean and sd at one new row, beside scikit-learn: python -m benchmarks.one_row"""

import timeit
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import ogive as og
from benchmarks.harness import print_table

ROWS, ROUNDS, CALLS = 80, 40, 5


def ask(post, row):
    found = post.predict(row)
    return found.mean, found.sd


def jobs():
    """The name, the inputs, the target, the new row, and the fit."""
    rng = np.random.default_rng(0)
    x, new, noise = rng.random((ROWS, 10)), rng.random((1, 10)), 0.1 * rng.normal(size=ROWS)
    three, row = x[:, :3], new[:, :3]
    y = np.sin(5 * x[:, 0]) + x[:, 1] * x[:, 2] + noise
    yield "gp.fit, 3 inputs", three, y, row, og.GP().fit
    yield "og.fit, 3 inputs", three, y, row, og.fit
    yield "og.fit, the row as a list", three, y, row.tolist(), og.fit
    frame, frame_row = (pd.DataFrame(one, columns=["a", "b", "c"]) for one in (three, row))
    yield "og.fit, data frames", frame, y, frame_row, og.fit
    yield "og.fit, a log scale", three, np.exp(y), row, partial(og.fit, transform="log")
    yield "og.fit, a power scale", three, (y + 1.5) ** 2, row, partial(og.fit, transform="power")
    yield "og.fit, near a floor", three, y - y.min() + 0.01, three[[y.argmin()]], og.fit
    yield "og.fit, 10 inputs", x, y + x[:, 3:].sum(axis=1), new, og.fit
    yield "og.fit, 10 inputs with steps", x, (x[:, :4] > 0.5).sum(axis=1) - 2 + noise, new, og.fit
    yield "gp.fit, 1 input", x[:, :1], y, new[:, :1], og.GP().fit
    yield "og.fit, 1 input", x[:, :1], y, new[:, :1], og.fit


def main():
    warnings.simplefilter("ignore")
    rows = []
    for name, x, y, row, fit in jobs():
        kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel()
        peer = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=None).fit(x, y)
        calls = partial(ask, fit(x, y), row), partial(peer.predict, row, return_std=True)
        rounds = [[timeit.timeit(call, number=CALLS) for call in calls] for _ in range(ROUNDS)]
        ours, theirs = 1e6 * np.min(rounds, axis=0) / CALLS
        target = 1 if name.startswith("gp") else 2
        rows.append([name, round(ours), round(theirs), f"{ours / theirs:.2f}", ours <= target * theirs])
    print_table(["model", "ogive, µs", "scikit-learn, µs", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
