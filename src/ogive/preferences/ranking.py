"""Options in order, with the uncertainty of that order."""

from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array, Seed
from ogive.gaussian import Gaussian
from ogive.preferences.duels import UNKNOWN, Duels
from ogive.preferences.evidence import may_be_names
from ogive.preferences.fitted import FittedPreferences

DRAWS = 4000


def rank(
    fitted: FittedPreferences, given: Any = None, person: Any = None, level: float = 0.95, rng: Seed = 0
) -> pd.DataFrame:
    options = fitted.duels.options
    rows = options.rows if given is None else options.encode(given)
    utility = fitted.utility(rows, person)
    records = None
    if given is None:
        records = fitted.duels.records(None if person is None else fitted.codes(person, 1)[0])
    return in_order(_cells(fitted.duels, rows), utility, records, level, rng)


def in_order(
    cells: dict[str, Any], utility: Gaussian, records: Array | None, level: float, rng: Seed
) -> pd.DataFrame:
    """`cells` holds the columns that describe the options, and `records` their wins, ties and losses."""
    lower, upper = utility.interval(level)
    places = np.argsort(np.argsort(-utility.sample(DRAWS, rng), axis=1), axis=1) + 1
    best, worst = np.quantile(places, [(1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")
    results = {"utility": utility.mean, "sd": utility.sd, "lower": lower, "upper": upper}
    results |= {"prob_best": (places == 1).mean(axis=0), "best_rank": best, "worst_rank": worst}
    if records is not None:
        whole = records if (records % 1).any() else records.astype(int)
        results |= dict(zip(("wins", "ties", "losses"), whole.T, strict=True))
    own = {f"{name} (input)" if name in (*results, "rank") else name: column for name, column in cells.items()}
    table = pd.DataFrame(own | results).iloc[np.argsort(-utility.mean, kind="stable")]
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table.reset_index(drop=True)


def _cells(duels: Duels, rows: Array) -> dict[str, Any]:
    """What tells the options apart: their names if they have any, and otherwise their features."""
    options = duels.options
    if options.features is None or (options.names and (rows[:, -1] != UNKNOWN).all()):
        return {"option": np.array(options.names, dtype=object)[rows[:, -1].astype(int)]}
    if may_be_names(duels) and not (rows % 1).any() and np.abs(rows).max() < 2**53:
        return {options.features.names[0]: rows[:, 0].astype(int)}
    return {field.name: field.decode(rows[:, j]) for j, field in enumerate(options.features.fields)}
