"""Sobol indices from 200 runs of a simulation, against the known ones: python -m benchmarks.sensitivity"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import qmc

import ogive as og

RUNS = 200


@dataclass(frozen=True)
class Known:
    function: Callable[..., np.ndarray]
    ranges: dict[str, tuple[float, float]]
    first: np.ndarray
    total: np.ndarray


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def borehole(rw, r, Tu, Hu, Tl, Hl, L, Kw):
    log = np.log(r / rw)
    return 2 * np.pi * Tu * (Hu - Hl) / (log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl))


def by_quadrature(function, ranges):
    """From the function itself, on a Gauss-Legendre grid."""
    nodes, weights = np.polynomial.legendre.leggauss(5)
    values = function(*np.ix_(*(low + (high - low) * (nodes + 1) / 2 for low, high in ranges.values())))
    masses = math.prod(np.ix_(*[weights / 2] * len(ranges)))
    values = values - np.sum(values * masses)

    def variance_of_mean(over):
        return np.sum(np.sum(values * masses, over) ** 2 / masses.sum(over)) / np.sum(values**2 * masses)

    axes = range(len(ranges))
    first = [variance_of_mean(tuple(k for k in axes if k != j)) for j in axes]
    return Known(function, ranges, np.array(first), 1 - np.array([variance_of_mean(j) for j in axes]))


def ishigami_indices():
    a, b, both = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    return np.array([[a, b, 0], [a + both, b, both]]) / (a + b + both)


FUNCTIONS = {
    "ishigami": Known(ishigami, dict.fromkeys("abc", (-np.pi, np.pi)), *ishigami_indices()),
    "borehole": by_quadrature(
        borehole,
        {
            "rw": (0.05, 0.15),
            "r": (100, 50_000),
            "Tu": (63_070, 115_600),
            "Hu": (990, 1110),
            "Tl": (63.1, 116),
            "Hl": (700, 820),
            "L": (1120, 1680),
            "Kw": (9855, 12_045),
        },
    ),
}


def surrogate(known, seed):
    """The default fit to a Latin hypercube."""
    unit = qmc.LatinHypercube(len(known.ranges), rng=seed).random(RUNS)
    x = pd.DataFrame(qmc.scale(unit, *np.transpose(list(known.ranges.values()))), columns=list(known.ranges))
    return og.fit(x, known.function(**x).rename("y"))


def main():
    from benchmarks.harness import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    rows = []
    for name, known in FUNCTIONS.items():
        errors, held, seconds = [], [], []
        truth = np.column_stack([known.first, known.total])
        for seed in seeds:
            post, start = surrogate(known, seed), time.process_time()
            table = post.importance(known.ranges, rng=seed).to_frame().loc[list(known.ranges)]
            seconds.append(time.process_time() - start)
            errors.append(np.abs(table[["alone", "total"]].to_numpy() - truth).max())
            lower, upper = (table[[f"alone_{end}", f"total_{end}"]].to_numpy() for end in ("lower", "upper"))
            held.append(((lower <= truth) & (truth <= upper))[truth > 0.005].mean())
        sizes = [f"{one:.4f}" for one in (np.median(errors), max(errors))]
        within = f"{sum(error <= 0.02 for error in errors)} of {len(errors)}"
        rows.append([name, *sizes, within, f"{np.mean(held):.0%}", f"{np.median(seconds):.2f}"])
    print_table(["function", "error, median seed", "worst seed", "within 0.02", "intervals hold", "seconds"], rows)


if __name__ == "__main__":
    main()
