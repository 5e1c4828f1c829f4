"""Optimising by comparisons alone, beside BoTorch's PairwiseGP with EUBO.

A simulated chooser sees each of two values plus Gaussian noise. Both tools start from the same random pairs, and
recommend the compared option with the highest posterior mean. Seconds are processor time on one thread.
"""

import argparse
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import ogive as og
from benchmarks.harness import cached, print_table
from benchmarks.optimisation_problems import hartmann3, hartmann6

CASES = {"hartmann-3": (hartmann3, 3, -3.86278), "hartmann-6": (hartmann6, 6, -3.32237)}
NOISE = 0.1
RANDOM_PAIRS, PAIRS = 4, 40


class Ours:
    def __init__(self, width: int, seed: int) -> None:
        self.names = [f"x{j}" for j in range(width)]
        self.search = og.PairOptimizer({name: og.Real(0, 1) for name in self.names}, rng=seed)

    def ask(self) -> np.ndarray:
        return np.array([list(params.values()) for params in self.search.ask()])

    def tell(self, winner: np.ndarray, loser: np.ndarray) -> None:
        self.search.tell(*(dict(zip(self.names, row, strict=True)) for row in (winner, loser)))

    def best(self) -> np.ndarray:
        return np.array(list(self.search.result().best_params.values()))


def theirs(width: int, seed: int):
    from benchmarks.preferences_peer import Eubo

    return Eubo(width, seed)


def run(tool, case: tuple, seed: int) -> dict[str, float]:
    function, width, least = case
    search, rng, seconds = tool(width, seed), np.random.default_rng(seed), 0.0
    with threadpool_limits(1):
        for count in range(PAIRS):
            start = time.process_time()
            pair = rng.random((2, width)) if count < RANDOM_PAIRS else search.ask()
            seconds += time.process_time() - start
            search.tell(*pair[np.argsort([function(row) + NOISE * rng.standard_normal() for row in pair])])
        return {"regret": function(search.best()) - least, "seconds": seconds / (PAIRS - RANDOM_PAIRS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--peer-seeds", type=int, default=20)
    parser.add_argument("--rerun-peers", action="store_true", help="ignore the peer's stored results")
    given, rows = parser.parse_args(), []
    for name, case in CASES.items():
        ours = [run(Ours, case, seed) for seed in range(given.seeds)]
        peer = [
            cached(f"eubo-{name}-{seed}", partial(run, theirs, case, seed), given.rerun_peers)
            for seed in range(given.peer_seeds)
        ]
        regrets = [np.array([one["regret"] for one in runs]) for runs in (ours, peer)]
        medians, shared = [np.median(one) for one in regrets], np.median(regrets[0][: given.peer_seeds])
        means = [f"{one.mean():.3f} ± {one.std(ddof=1) / np.sqrt(len(one)):.3f}" for one in regrets]
        seconds = [np.mean([one["seconds"] for one in runs]) for runs in (ours, peer)]
        ratio = seconds[1] / seconds[0]
        rows.append(
            [name, medians[0], shared, medians[1], medians[0] <= medians[1], *means, *seconds, ratio, ratio >= 10]
        )
    regret = ["median regret", "on its seeds", "BoTorch", "no worse", "mean regret", "BoTorch"]
    print_table(["function", *regret, "s a pair", "BoTorch", "times faster", "10 times"], rows)


if __name__ == "__main__":
    main()
