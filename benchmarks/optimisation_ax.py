"""ogive beside Ax, which is slow: one seed and 40 trials on a few problems. Run it with OMP_NUM_THREADS=1.

The score is the missing share of the best hypervolume with several objectives, and the regret with one.
"""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness import cached, options, print_table
from benchmarks.optimisation import final_regret
from benchmarks.optimisation_fronts import searched
from benchmarks.optimisation_problems import FUNCTIONS

CASES = ["noisy-styblinski-tang-3", "mixed-rosenbrock-6", "coco-f8-3", "i-beam"]
TRIALS = 40


def scored(method: str, name: str, data: Path) -> list[float]:
    start = time.process_time()
    if name in FUNCTIONS:
        score = final_regret(method, replace(FUNCTIONS[name], budget=TRIALS), 0)
    else:
        score = searched(method, name, 0, data)["missing"]
    return [score, (time.process_time() - start) / TRIALS]


def main() -> None:
    given, rows = options(__doc__, CASES).parse_args(), []
    for name in given.only:
        theirs = cached(f"ax-{name}", partial(scored, "Ax", name, given.data), given.rerun_peers)
        ours = scored("ogive", name, given.data)
        rows.append([name, ours[0], theirs[0], ours[1], theirs[1]])
    print_table(["problem", "ogive", "Ax", "ogive, seconds a trial", "Ax, seconds a trial"], rows)


if __name__ == "__main__":
    main()
