"""Times every feature through each interface, on a small input, a usual one and one ten times that.

Each job and size has a fresh process, which first does the small job untimed, so that imports are left out. The
commands are timed whole. `--only` and `--sizes` pick a part. `--busy` keeps one core busy meanwhile, and `--cpu`
counts CPU seconds, for a machine that has other work.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np

from benchmarks.harness import cpu_seconds, peak_memory, print_table
from benchmarks.path_jobs import JOBS

SIZES = ["small", "usual", "large"]
MODELS = ["series", "counts", "map", "table", "labels", "three_classes"]  # jobs with the same steps


def steps(name: str, size: int, seed: int, clock: Callable[[], float]) -> dict[str, float]:
    job, sizes = JOBS[name]
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if not name.startswith("commands"):
            list(job(sizes[0], np.random.default_rng(seed + 1)))
        seconds, start = {}, clock()
        for step in job(size, np.random.default_rng(seed)):
            seconds[step], start = clock() - start, clock()
    return {step: value for step, value in seconds.items() if step}


def cells_of(name: str, chosen: list[str], seed: int, clock: Callable[[], float]) -> dict[str, str]:
    """For each step of a job, its seconds at each size."""
    sizes = [JOBS[name][1][SIZES.index(size)] for size in chosen]
    times, peaks = zip(*(peak_memory(steps, name, size, seed, clock) for size in sizes), strict=True)
    cells = {"size": " / ".join(f"{size:,}" for size in sizes)}
    cells |= {step: " / ".join(f"{one[step]:.2f}" for one in times) for step in times[0]}
    if not name.startswith("commands"):
        cells["peak GB"] = " / ".join(f"{peak:.1f}" for peak in peaks)
    return cells


@contextlib.contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--cpu", dest="clock", action="store_const", const=cpu_seconds, default=time.perf_counter)
    asked = parser.parse_args()
    with busy_core() if asked.busy else contextlib.nullcontext():
        found = {name: cells_of(name, asked.sizes, asked.seed, asked.clock) for name in asked.only}
    if models := {name: cells for name, cells in found.items() if name in MODELS}:
        every_step = dict.fromkeys(step for cells in models.values() for step in cells)
        rows = [[step, *(cells.get(step, "") for cells in models.values())] for step in every_step]
        print_table(["step", *models], rows, "models")
        print()
    if others := [[name, *cell] for name in found if name not in MODELS for cell in found[name].items()]:
        print_table(["job", "step", "seconds"], others, "interfaces")


if __name__ == "__main__":
    main()
