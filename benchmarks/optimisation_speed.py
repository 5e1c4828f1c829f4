"""Seconds per suggestion on Hartmann-6, refits included: ogive beside GPSampler. Run it with OMP_NUM_THREADS=1.

"up to 60" is the mean over a whole search. The others are means over a stretch of trials that ends there;
at 300 and 2,000 both tools start from the same random trials, and have one suggestion to warm up.
"""

import time

import numpy as np

from benchmarks.harness import print_table
from benchmarks.optimisation import RANGES, optimiser
from benchmarks.optimisation_peers import Study
from benchmarks.optimisation_problems import FUNCTIONS, Problem
from ogive.optuna import OgiveSampler

METHODS = ["ogive", "OgiveSampler", "GPSampler"]


def seconds(method: str, given: int, asked: int, seed: int) -> list[float]:
    problem = Problem(FUNCTIONS["hartmann-6"], seed)
    space = {name: RANGES[kind] for name, kind in problem.kinds.items()}
    search = Study(OgiveSampler(seed=seed), space) if method == "OgiveSampler" else optimiser(method, space, seed)
    for row in np.random.default_rng(seed).random((given, len(space))).tolist():
        params = dict(zip(space, row, strict=True))
        search.tell(params, problem(**params))
    times = []
    for _ in range(asked):
        start = time.perf_counter()
        params = search.ask()
        times.append(time.perf_counter() - start)
        search.tell(params, problem(**params))
    return times


def main() -> None:
    for method in METHODS:
        seconds(method, 10, 2, 0)  # imports
    short = np.array([[seconds(method, 0, 60, seed) for method in METHODS] for seed in range(3)])
    means = {"up to 60": short.mean(axis=(0, 2)), "at 60": short[:, :, -10:].mean(axis=(0, 2))}
    means["at 300"] = np.array([np.mean(seconds(method, 287, 13, 0)[1:]) for method in METHODS])
    rows = [[name, *times.tolist(), times[2] / times[0], times[2] >= 5 * times[0]] for name, times in means.items()]
    long = [seconds(method, 1995, 5, 0) for method in METHODS[:2]]
    for name, times in [("at 2,000", [np.mean(t[1:]) for t in long]), ("first at 2,000", [t[0] for t in long])]:
        rows.append([name, *map(float, times), "", "", times[0] < 1])
    print_table(["trials", *METHODS, "times faster", "5 times faster; under 1 s"], rows)


if __name__ == "__main__":
    main()
