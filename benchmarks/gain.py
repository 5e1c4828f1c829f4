"""Whether a search beats chance on pools, and whether the upper end of `result.gain` holds what is really left.

Pools are judged after 12 and 30 runs, and test functions after 12 trials and at their budget. Every other search
reports as `ogive suggest` does, taking its readings for noisy. A spread is the gap from the best value to the
median. The upper end may miss by a thousandth of it, and ratios add a two-hundredth to both gains, so that
negligible ones count as equal.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import comb

import ogive as og
from benchmarks.harness import options, print_table
from benchmarks.optimisation import RANGES, Ogive
from benchmarks.optimisation_front_problems import lab_pool
from benchmarks.optimisation_problems import FUNCTIONS, Problem

POOLS = [
    *("alkox", "buchwald_a", "crossed_barrel", "hplc", "perovskite", "photo_pce10"),
    *("direct_arylation", "fullerenes", "oer_plate_3496", "p3ht", "suzuki_edbo"),
]
EARLY, RUNS = 12, 30


def judged(
    search: og.Optimizer, measure: Callable[..., float], regret: Callable[..., float], stops: list[int], seed: int
) -> Iterator[dict[str, Any]]:
    for stop in stops:
        og.minimize(measure, search, stop - len(search.trials))
        result = search.result(noisy_if_unknown=seed % 2 == 1)
        yield {"late": stop > EARLY, "left": regret(result.best_params), "upper": result.gain.upper}


def on_pool(data: Path, name: str, seeds: int, judged_seeds: int) -> tuple[list[Any], list[dict[str, Any]]]:
    """A row of the comparison with random choice, whose mean is exact; and the gains, in spreads."""
    candidates, values = lab_pool(data, name)
    y = (values[:, 0] - values.min()) / (np.median(values) - values.min())
    pool, by_setting = og.Pool(candidates), dict(zip(candidates.itertuples(index=False, name=None), y, strict=True))
    raw, spread = dict(zip(by_setting, values[:, 0], strict=True)), np.median(values) - values.min()
    sign = -1 if values.max() <= 0 else 1  # yields are told as they were measured, and raised
    found, gains = [], []
    for seed in range(seeds):
        search = og.Optimizer(pool, maximize=sign < 0, rng=seed)

        def measure(**params: Any) -> float:
            return sign * raw[tuple(params.values())]

        if seed < judged_seeds:
            for one in judged(
                search, measure, lambda params: by_setting[tuple(params.values())], [EARLY, RUNS], seed
            ):
                gains.append(one | {"case": name, "upper": one["upper"] / spread})
        else:
            og.minimize(measure, search, RUNS)
        found.append(min(by_setting[tuple(trial.params.values())] for trial in search.trials))
    chance = float(np.sort(y) @ comb(len(y) - 1 - np.arange(len(y)), RUNS - 1) / comb(len(y), RUNS))
    mean, error = float(np.mean(found)), float(np.std(found, ddof=1) / np.sqrt(seeds))
    return [name, len(y), seeds, mean, error, chance, mean - error <= chance], gains


def on_function(name: str, seed: int) -> Iterator[dict[str, Any]]:
    problem = Problem(FUNCTIONS[name], seed)
    search = Ogive({own: RANGES[kind] for own, kind in problem.kinds.items()}, seed).search
    rows = search.space.sample(200, np.random.default_rng(0))
    spread = np.median([problem.regret(search.space.decode(row)) for row in rows])
    for one in judged(search, problem, problem.regret, [EARLY, problem.budget], seed):
        yield one | {"case": name, "left": one["left"] / spread, "upper": one["upper"] / spread}


def summary(name: str, gains: pd.DataFrame) -> list[Any]:
    holds, ratios = gains["left"] <= gains["upper"] + 0.001, (gains["upper"] + 0.005) / (gains["left"] + 0.005)
    worthwhile = ratios[gains["left"] > 0.005]
    return [name, len(gains), f"{holds.mean():.0%}", ratios.median(), worthwhile.median(), gains["upper"].median()]


def main() -> None:
    parser = options(__doc__, [*POOLS, *FUNCTIONS])
    parser.add_argument("--seeds", type=int, default=6, help="for the gain")
    parser.add_argument("--pool-seeds", type=int, default=20, help="for the comparison with random choice")
    given, rows, gains = parser.parse_args(), [], []
    for name in given.only:
        if name in POOLS:
            row, found = on_pool(given.data, name, given.pool_seeds, given.seeds)
            rows.append(row)
            gains += found
        else:
            gains += [one for seed in range(given.seeds) for one in on_function(name, seed)]
    print_table(
        ["pool", "rows", "seeds", "best of 30, in spreads", "its standard error", "random", "no worse"],
        rows,
        "pools",
    )
    table = pd.DataFrame(gains)
    is_pool = table["case"].isin(POOLS)
    parts = {"pools": is_pool, "functions": ~is_pool, "after 12": ~table["late"], "at the end": table["late"]}
    summaries = [summary(str(name), part) for name, part in table.groupby("case", sort=False)]
    summaries += [summary(name, table[chosen]) for name, chosen in parts.items() if chosen.any()]
    header = ["", "searches", "upper end holds", "median ratio", "where something is left", "median, in spreads"]
    print_table(header, [*summaries, summary("all", table)], "held")


if __name__ == "__main__":
    main()
