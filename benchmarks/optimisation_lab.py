"""Evaluations until the first one in the top 5%, on three pools of measured experiments and on the tuning example.

A pool's replicates are averaged. Optuna has no pools: its suggestion is replaced by the nearest untried candidate.
"""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import ogive as og
from benchmarks.harness import cached, options, print_table, read_table
from benchmarks.optimisation import optimiser
from benchmarks.optimisation_peers import BoTorch

SIGNS = {"crossed_barrel": -1, "p3ht": -1, "perovskite": 1}
MOST = 100  # evaluations; a run that is still short of the top counts as this many


def on_pool(data: Path, name: str, method: str, seed: int) -> int:
    table = read_table(data, f"lab/{name}")
    names = list(table.columns[:-1])
    table = table.groupby(names, as_index=False).mean()
    x, y = table[names].to_numpy(float), SIGNS[name] * table.iloc[:, -1].to_numpy()
    space = {name: ("real", column.min(), column.max()) for name, column in zip(names, x.T, strict=True)}
    if method == "random":
        return min(int(np.argmax(np.random.default_rng(seed).permutation(y) <= np.quantile(y, 0.05))) + 1, MOST)
    if method == "ogive":
        search = og.Optimizer(og.Pool(table[names]), rng=seed)
    else:
        search = BoTorch(space, seed, x) if method == "BoTorch" else optimiser(method, space, seed)
    spent = np.zeros(len(x))
    for count in range(1, MOST + 1):
        params = search.ask()
        row = np.argmin(np.square((x - [params[name] for name in names]) / np.ptp(x, axis=0)).sum(axis=1) + spent)
        if y[row] <= np.quantile(y, 0.05):
            return count
        spent[row] = np.inf
        search.tell(dict(zip(names, x[row].tolist(), strict=True)), y[row])
    return MOST


def on_tuning(method: str, seed: int) -> int:
    from sklearn.exceptions import ConvergenceWarning

    from examples.tune_svr import SPACE, error

    warnings.simplefilter("ignore", ConvergenceWarning)
    space = {
        n: ("choice", p.options) if isinstance(p, og.Choice) else ("log", p.low, p.high) for n, p in SPACE.items()
    }
    sampler = optimiser("random", space, 1000)
    top = cached("tuning-top", lambda: np.quantile([error(**sampler.ask()) for _ in range(400)], 0.05))
    search = optimiser(method, space, seed)
    for count in range(1, MOST + 1):
        params = search.ask()
        if (value := error(**params)) <= top:
            return count
        search.tell(params, value)
    return MOST


def mean_count(run: Callable[[str, int], int], name: str, method: str, seeds: int, rerun: bool) -> str | float:
    if method == "BoTorch" and name == "tuning":
        return ""
    runs = [partial(run, method, seed) for seed in range(seeds)]
    if method == "ogive":
        return float(np.mean([run() for run in runs]))
    return float(np.mean([cached(f"top-{method}-{name}-{seed}", run, rerun) for seed, run in enumerate(runs)]))


def main() -> None:
    parser = options(__doc__, [*SIGNS, "tuning"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--botorch-seeds", type=int, default=10)
    given, rows = parser.parse_args(), []
    seeds = dict.fromkeys(["ogive", "GPSampler", "TPE", "random"], given.seeds) | {"BoTorch": given.botorch_seeds}
    for name in given.only:
        run = on_tuning if name == "tuning" else partial(on_pool, given.data, name)
        ours, *peers = (mean_count(run, name, method, count, given.rerun_peers) for method, count in seeds.items())
        rows.append([name, ours, *peers, ours <= min(count for count in peers if count)])
    print_table(["mean evaluations", *seeds, "no more than the best peer"], rows)


if __name__ == "__main__":
    main()
