"""Final regret on standard functions at equal budgets: ogive beside GPSampler, TPE, random search and BoTorch.

Run it with OMP_NUM_THREADS=1. Regret is the noise-free value at the setting that each tool recommends.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import ogive as og
from benchmarks.harness import cached, print_table
from benchmarks.optimisation_peers import peer
from benchmarks.optimisation_problems import FUNCTIONS, LABELS, LEVELS, Function, Problem

RANGES = {"real": ("real", 0.0, 1.0), "integer": ("integer", 0, LEVELS - 1), "choice": ("choice", LABELS)}


class Ogive:
    def __init__(self, space: dict[str, tuple], seed: int) -> None:
        kinds = {"real": og.Real, "log": partial(og.Real, log=True), "integer": og.Integer, "choice": og.Choice}
        self.search = og.Optimizer({name: kinds[kind](*rest) for name, (kind, *rest) in space.items()}, rng=seed)
        self.ask, self.tell = self.search.ask, self.search.tell

    def recommend(self) -> dict[str, Any]:
        return self.search.result().best_params


def optimiser(name: str, space: dict[str, tuple], seed: int) -> Any:
    return Ogive(space, seed) if name == "ogive" else peer(name, space, seed)


def final_regret(method: str, function: Function, seed: int) -> float:
    problem = Problem(function, seed)
    search = optimiser(method, {name: RANGES[kind] for name, kind in problem.kinds.items()}, seed)
    for _ in range(problem.budget):
        params = search.ask()
        search.tell(params, problem(**params))
    return problem.regret(search.recommend())


def median_regret(method: str, name: str, seeds: int, rerun: bool) -> float:
    runs = [partial(final_regret, method, FUNCTIONS[name], seed) for seed in range(seeds)]
    if method == "ogive":
        return float(np.median([run() for run in runs]))
    return float(np.median([cached(f"regret-{method}-{name}-{seed}", run, rerun) for seed, run in enumerate(runs)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS), help="the functions to run"
    )
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--botorch-seeds", type=int, default=2)
    parser.add_argument("--rerun-peers", action="store_true", help="ignore the peers' stored results")
    options = parser.parse_args()

    methods, rows, ratios = ["ogive", "GPSampler", "TPE", "random"], [], []
    for name in options.only:
        regret = {method: median_regret(method, name, options.seeds, options.rerun_peers) for method in methods}
        floor = regret["random"] / 1000
        ratios.append(max(regret["ogive"], floor) / max(regret["GPSampler"], floor))
        few = ["", ""]
        if options.botorch_seeds and not FUNCTIONS[name].choices:
            few = [median_regret(m, name, options.botorch_seeds, options.rerun_peers) for m in ("ogive", "BoTorch")]
        rows.append([name, FUNCTIONS[name].budget, *regret.values(), ratios[-1], *few])
    print_table(
        ["function", "trials", *methods, "ogive / GPSampler", "ogive, few seeds", "BoTorch"], rows, "regret"
    )
    mean, worst = float(np.exp(np.mean(np.log(ratios)))), max(ratios)
    print()
    print_table(
        ["ogive / GPSampler, floored at random / 1000", "measured", "target", ""],
        [["geometric mean", mean, 0.5, mean <= 0.5], ["worst", worst, 2.0, worst <= 2]],
        "targets",
    )


if __name__ == "__main__":
    main()
