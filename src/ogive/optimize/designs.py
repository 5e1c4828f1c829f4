"""A first set of runs that fills the space, before anything is known."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian.inputs import count, generator
from ogive.optimize.constraints import Restriction, sorted_out
from ogive.optimize.pool import SpaceLike, as_space
from ogive.optimize.space import Params, Space, keys, whole
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd

MOST_RUNS = 10_000
MOST_OPTIMISED = 20_000  # runs times parameters, for which exchanges improve a Latin hypercube
ROUNDS = 5


def design(space: SpaceLike, n: int, *, constraints: Iterable[Restriction] = (), rng: Seed = None) -> pd.DataFrame:
    """Distinct settings that are spread over the space, and meet the constraints.

    Without constraints this is a Latin hypercube of low discrepancy. Otherwise the settings are picked from a
    Sobol' sequence that is moved into the constraints, so that no legal setting is far from all of them.

    Parameters
    ----------
    space : dict or Pool
        As for `Optimizer`.
    n : int
        How many settings.
    constraints : list
        As for `Optimizer`. `Measured` limits are passed over, since nothing has been measured yet.
    rng : int or Generator, optional
        Seeds the choices.

    Returns
    -------
    DataFrame
        A row for each run, in random order, and a column for each parameter.

    Examples
    --------
    >>> parts = dict.fromkeys(["resin", "filler", "water"], og.Real(0, 100))
    >>> runs = og.design(parts, 12, constraints=[og.Mixture(parts, 100)], rng=0)
    """
    import pandas as pd

    space = as_space(space, sorted_out(constraints)[0])
    settings = filling(space, n, generator(rng))
    columns = {name: [one[name] for one in settings] for name in space.names}
    # pandas would turn the option None into NaN, and whole numbers beside it into floats.
    mixed = {name for name, cells in columns.items() if any(cell is None for cell in cells)}
    return pd.DataFrame({n: pd.Series(cells, dtype=object if n in mixed else None) for n, cells in columns.items()})


@entry_point
def filling(space: Space, n: int, rng: np.random.Generator, tried: Sequence[Params] = ()) -> list[Params]:
    """Settings that fill the gaps between those `tried`, if there are any."""
    if count(n, "n") > MOST_RUNS:
        raise OgiveError(f"a design has at most {MOST_RUNS:,} runs, not {n:,}; ask for fewer")
    if not n:
        return []
    earlier = np.array([space.encode(params) for params in tried]).reshape(-1, space.width)
    if not (space.constraints or len(earlier) or space.listed(0) is not None):
        rows = _distinct(space, _latin_hypercube(space, n, rng), earlier)
        if len(rows) == n:
            return [space.decode(row) for row in rows]
    candidates = _candidates(space, n, rng, earlier)
    rows = _distinct(space, candidates[_covering(space, candidates, n, earlier)], earlier)
    if len(rows) < n:  # rounding made two alike
        rows = _distinct(space, np.vstack([rows, candidates[: 4 * n]]), earlier)[:n]
    if len(rows) < n:
        others = " other" if len(earlier) else ""
        raise OgiveError(
            f"only {len(rows):,}{others} legal settings were found, not {n:,}; ask for fewer, or widen the space"
        )
    return [space.decode(row) for row in rng.permutation(rows)]


def _latin_hypercube(space: Space, n: int, rng: np.random.Generator) -> Array:
    from scipy.stats import qmc

    exchanges = "random-cd" if n > 2 and n * space.width <= MOST_OPTIMISED else None
    return space.placed(
        qmc.LatinHypercube(space.width, optimization=exchanges, rng=rng).random(n), rng, whole(space)
    )


def _candidates(space: Space, n: int, rng: np.random.Generator, earlier: Array) -> Array:
    """Many distinct legal rows that are not among the earlier ones, in random order."""
    from scipy.stats import qmc

    power = int(np.clip(np.ceil(np.log2(40 * n)), 11, 15))
    if (rows := space.listed(2**power)) is None:
        rows = space.placed(qmc.Sobol(space.width, rng=rng).random_base2(power), rng, whole(space))
        rows = rows[space.meets(rows)]
        if len(rows) < 8 * n:
            rows = np.vstack([rows, space.sample(max(8 * n, 512), rng)])
    return rng.permutation(_new(rows, earlier))[: 2**power]


def _distinct(space: Space, rows: Array, earlier: Array) -> Array:
    """The rows as they are handed out, less any that repeat another."""
    return _new(np.array([space.finished(row) for row in rows]).reshape(rows.shape), earlier)


def _new(rows: Array, earlier: Array) -> Array:
    seen, places = set(keys(earlier)), {key: place for place, key in reversed(list(enumerate(keys(rows))))}
    return rows[sorted(place for key, place in places.items() if key not in seen)]


def _covering(space: Space, rows: Array, n: int, earlier: Array) -> list[int]:
    """Picks rows farthest first, then moves each to the middle of the rows that are nearest to it.

    The first step alone leaves nearly all on the boundary. The middle is that of the extremes, not the mean, so
    that it does not matter where candidates are dense.
    """

    def distances(x: Array, row: Array) -> Array:
        gaps = np.where(space.is_choice, x != row, x - row)
        return np.einsum("ij,ij->i", gaps, gaps)

    if len(rows) <= n:
        return list(range(len(rows)))
    to_earlier = np.full(len(rows), np.inf)
    for row in earlier:
        to_earlier = np.minimum(to_earlier, distances(rows, row))
    picks: list[int] = []
    for _ in range(ROUNDS):
        nearest, owners = to_earlier.copy(), np.full(len(rows), -1)
        for place in range(n):
            if place == len(picks):
                picks.append(int(np.argmax(nearest)))
            found = distances(rows, rows[picks[place]])
            owners[found < nearest], nearest = place, np.minimum(nearest, found)
        for place in np.unique(owners[owners >= 0]):
            members = np.flatnonzero(owners == place)
            middle = (rows[members].min(axis=0) + rows[members].max(axis=0)) / 2
            middle = np.where(space.is_choice, rows[picks[place]], middle)
            picks[place] = members[np.argmin(distances(rows[members], middle))]
    return picks
