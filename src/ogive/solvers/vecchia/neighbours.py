"""Which observed rows a point is conditioned on: those that the kernel correlates it with most."""

from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.parallel import for_each
from ogive.solvers.base import shuffled_rows
from ogive.solvers.vecchia.geometry import correlation, spaces
from ogive.solvers.vecchia.tree import MISSING, build_tree, search

THINNING = 4
FAR_SHARE = 1 / 4
MOST_FAR = 48
LOCAL_ROWS = 16


class NeighbourSearch:
    """Finds rows of `x`, as an int32 array with a row for each point and `MISSING` where there are too few.

    The rows of `x` stand in a random `order`, so any number of the first are an even thinning of them all.
    """

    def __init__(self, kernel: Kernel, x: Array, order: Array | None = None) -> None:
        self.kernel, self.x = kernel, x
        self.order = shuffled_rows(x) if order is None else order
        self._row_at = np.append(self.order, MISSING).astype(np.int32)
        self._spaces = spaces(kernel, x)
        self._trees = [build_tree(space(x[self.order])) for space in self._spaces]
        places = self._trees[-1].rows.ravel()
        self._tour = places[places < len(x)]

    @property
    def tour(self) -> Array:
        """Every row once, with near rows close together: a loop in this order finds its data in the cache."""
        return self.order[self._tour]

    def earlier(self, count: int) -> Array:
        """For each row, its neighbours among the rows that come before it in `order`."""
        found = np.empty((len(self.x), count), np.int32)

        def work(span: slice) -> None:
            found[self.order[self._tour[span]]] = self.before(self._tour[span], count)

        for_each(work, len(self.x), 2048, "finding neighbours")
        return found

    def before(self, places: Array, count: int) -> Array:
        """The same for the rows at these places in `order`."""
        return self._find(self.x[self.order[places]], [(places, count)])

    def around(self, points: Array, count: int) -> Array:
        """Neighbours among all rows: mostly the nearest, then a few each from ever thinner samples.

        The nearest rows alone may all lie on one shore of a gap, in one cluster, or at one repeated input.
        """
        n = len(self.x)
        if count >= n:
            return np.tile(self._row_at[:n], (len(points), 1))
        limits = [n // THINNING**level for level in range(1, 16) if n // THINNING**level >= count // 4 + 1]
        each = min(int(FAR_SHARE * count), MOST_FAR) // max(len(limits), 1)
        levels = [(n, count - each * len(limits)), *((limit, each) for limit in limits if each)]
        return self._find(points, [(np.full(len(points), limit), share) for limit, share in levels])

    @property
    def has_one_scale(self) -> bool:
        """Whether one distance says which rows matter, so that near points have much the same neighbours."""
        return len(self._spaces) == 1

    def _nearest(self, points: Array, count: int) -> tuple[Array, Array]:
        queries = np.ascontiguousarray(self._spaces[-1](points))
        return search(
            self._trees[-1], queries, np.full(len(points), len(self.x)), np.full(len(points), -1.0), count
        )

    def locate(self, points: Array) -> tuple[Array, Array, Array]:
        """Each point's nearest row; whether the two have much the same surroundings; whether it is in a gap.

        In a gap, it is farther from that row than a good many rows are. On a shore, those all lie to one side.
        """
        space, (nearest, distance) = self._spaces[-1], self._nearest(points, 1)
        rows, places = np.unique(self.order[nearest[:, 0]], return_inverse=True)
        around, reach = self._nearest(self.x[rows], LOCAL_ROWS)
        middles = space(self.x[self.order[around.ravel()]]).reshape(*around.shape, -1).mean(axis=1)
        is_inland = 10 * np.square(middles - space(self.x[rows])).sum(axis=1) <= reach
        return rows[places], is_inland[places] & (8 * distance <= reach[places]), distance > reach[places]

    def route(self, points: Array) -> Array:
        """An order of the points in which their nearest rows follow the tour."""
        nearest = np.empty(len(points), np.int32)

        def work(span: slice) -> None:
            nearest[span] = self._nearest(points[span], 1)[0][:, 0]

        for_each(work, len(points), 16_384, "finding neighbours")
        return np.argsort(self._stops[nearest], kind="stable")

    @cached_property
    def _stops(self) -> Array:
        return np.argsort(self._tour)

    def _find(self, points: Array, levels: list[tuple[Array, int]]) -> Array:
        """Each level takes so many rows from the places below its limits, beyond those already taken."""
        queries = [np.ascontiguousarray(space(points)) for space in self._spaces]
        reaches = [np.full(len(points), -1.0) for _ in queries]
        found = np.empty((len(points), 0), np.int32)
        for limits, count in levels:
            proposed = []
            for which, tree in enumerate(self._trees):
                places, reaches[which] = search(tree, queries[which], limits, reaches[which], count)
                proposed.append(self._row_at[places])
            if len(proposed) > 1:
                proposed = [self._most_correlated(points, np.hstack(proposed), found, count)]
            found = np.hstack([found, *proposed])
        return found

    def _most_correlated(self, points: Array, candidates: Array, taken: Array, count: int) -> Array:
        # Doubling puts a row that is taken just before its repeats among the candidates.
        marked = np.sort(np.hstack([2 * taken, 2 * candidates + 1]), axis=1)
        rows = marked >> 1
        fresh = (marked & 1 == 1) & (np.diff(rows, axis=1, prepend=MISSING) != 0)
        strength = np.full(rows.shape, -1.0)
        strength[fresh] = np.abs(correlation(self.kernel, points[fresh.nonzero()[0]], self.x[rows[fresh]]))
        best = np.argsort(-strength, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(np.where(fresh, rows, MISSING), best, axis=1)
