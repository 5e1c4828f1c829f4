"""Several objectives: the share of the best hypervolume that is missed at equal budgets, and the time to suggest.

Run it with OMP_NUM_THREADS=1. In ratios, both shares are floored at 0.1%, since small pools are often solved.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ogive as og
from benchmarks.harness import cached, options, print_table
from benchmarks.optimisation_front_problems import DESIGNS, Coco, Design, Lab
from benchmarks.optimisation_peers import AxFront, StudyOfFront

COCO = [f"coco-f{function}-{(2, 3, 5)[place % 3]}" for place, function in enumerate(range(3, 56, 5))]
ENGINEERING = ["welded-beam", "two-bar-truss", "car-side", "disc-brake", "i-beam", "speed-reducer"]
POOLS = ["suzuki_i", "suzuki_ii", "suzuki_iii", "suzuki_iv", "lnp3", "dye_lasers", "redoxmers"]
FLOOR = 1e-3


class Ogive:
    def __init__(self, problem: Any, seed: int) -> None:
        if isinstance(problem, Lab):
            space = og.Pool(problem.candidates)
        else:
            space = {name: og.Real(*ends) for name, (_, *ends) in problem.space.items()}
        self.names = [f"f{j}" for j in range(problem.objectives)] + [f"g{j}" for j in range(problem.limits)]
        self.search = og.Optimizer(
            space,
            objectives=dict.fromkeys(self.names[: problem.objectives], "min"),
            constraints=[og.Measured(name, at_most=0) for name in self.names[problem.objectives :]],
            rng=seed,
        )
        self.ask = self.search.ask

    def tell(self, params: dict[str, Any], values: list[float], limits: list[float]) -> None:
        self.search.tell(params, dict(zip(self.names, values + limits, strict=True)))


def problem_for(name: str, seed: int, data: Path) -> Any:
    if name.startswith("coco"):
        return Coco(*map(int, name.removeprefix("coco-f").split("-")), seed)
    return Design(name, seed) if name in DESIGNS else Lab(data, name, seed)


def searched(method: str, name: str, seed: int, data: Path) -> dict[str, Any]:
    problem = problem_for(name, seed, data)
    search = {"ogive": Ogive, "GPSampler": StudyOfFront, "Ax": AxFront}[method](problem, seed)
    trials, seconds = [], 0.0
    for _ in range(problem.budget):
        start = time.process_time()
        params = search.ask()
        seconds += time.process_time() - start
        trials.append(problem.run(params))
        search.tell(*trials[-1])
    return {"missing": problem.missing(trials), "seconds": seconds / problem.budget}


def medians(method: str, name: str, seeds: int, data: Path, rerun: bool) -> tuple[float, float]:
    runs = [partial(searched, method, name, seed, data) for seed in range(seeds)]
    found = [
        run() if method == "ogive" else cached(f"front-{method}-{name}-{seed}", run, rerun)
        for seed, run in enumerate(runs)
    ]
    return float(np.median([one["missing"] for one in found])), float(np.median([one["seconds"] for one in found]))


def main() -> None:
    parser = options(__doc__, [*COCO, *ENGINEERING, *POOLS])
    parser.add_argument("--seeds", type=int, default=3)
    given, rows = parser.parse_args(), []
    for name in given.only:
        (ours, our_time), (theirs, their_time) = (
            medians(method, name, given.seeds, given.data, given.rerun_peers) for method in ("ogive", "GPSampler")
        )
        ratio = max(ours, FLOOR) / max(theirs, FLOOR)
        rows.append([name, ours, theirs, ratio, 1000 * our_time, 1000 * their_time, their_time / our_time])
    print_table(
        ["problem", "ogive", "GPSampler", "ratio", "ogive, ms", "GPSampler, ms", "times faster"], rows, "problems"
    )
    ratios, speeds = np.array([[row[3], row[6]] for row in rows]).T
    mean, speed = float(np.exp(np.log(ratios).mean())), float(np.exp(np.log(speeds).mean()))
    print()
    print_table(
        ["", "measured", "target", ""],
        [
            ["geometric mean of the ratios", mean, 0.5, mean <= 0.5],
            ["worst ratio", float(ratios.max()), 2.0, ratios.max() <= 2],
            ["geometric mean of times faster", speed, 5.0, speed >= 5],
        ],
        "targets",
    )


if __name__ == "__main__":
    main()
