"""Moves on what travels across a place in time, and the rows that they are made on."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.kernels.base import Kernel, Product
from ogive.selection.input_moves import radial_of, restarted, with_radial
from ogive.selection.search import Rival, Search
from ogive.selection.terms import FIELD, MOVING, Columns
from ogive.selection.timeline import Timeline

ROWS_A_TILE = 40


def smoother_movement(search: Search) -> Iterator[Rival]:
    terms = search.best.terms
    if MOVING not in terms:
        return
    nu = terms[MOVING].smoothness + 1.5

    def smoother(factor: Kernel) -> Kernel:
        radial = radial_of(factor)
        assert radial is not None
        return with_radial(factor, restarted(radial, nu))

    changed = {MOVING: Product(map(smoother, terms[MOVING].leaves())), FIELD: smoother(terms[FIELD])}
    yield Rival(f"smoother movement, Matérn-{2 * nu:g}/2", search.climbed(terms | changed))


def tiles(data: Data, columns: Columns, order: Array, count: int) -> Array:
    """About so many rows, in clumps of neighbouring sites at neighbouring times. `order` is a random one."""
    from scipy.spatial import KDTree

    assert columns.sites is not None and columns.time is not None
    rows = data.x[order]
    steps = rows[:, columns.time] / Timeline.of(data, columns.time).step
    scaled = np.column_stack([columns.sites.in_steps(rows), steps])
    found = KDTree(scaled).query(scaled[: count // ROWS_A_TILE], ROWS_A_TILE)[1]
    return order[np.unique(found)]
