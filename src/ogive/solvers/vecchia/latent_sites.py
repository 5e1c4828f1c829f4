"""The distinct inputs, and which of them each is conditioned on."""

from collections.abc import Iterable

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.kernels.base import Kernel
from ogive.kernels.elementary import Elementary
from ogive.kernels.linear import Linear
from ogive.kernels.warped import Warped
from ogive.solvers.vecchia.geometry import spaces
from ogive.solvers.vecchia.latent_order import farthest_first
from ogive.solvers.vecchia.neighbours import NeighbourSearch
from ogive.solvers.vecchia.tree import MISSING

TRIAL_SITES = 256
MOST_STRAIN = 0.1  # the sd of the change in log distance between neighbours


def distinct_rows(kernel: Kernel, x: Array) -> tuple[Array, Array]:
    """One row for each input that the kernel can tell from the others, and each row's place among those."""
    used = {j for leaf in kernel.leaves() for j in _columns_of(leaf, x.shape[1])}
    seen = x[:, sorted(used) or [0]]
    order = np.lexsort(seen.T)
    is_new = np.append(True, (np.diff(seen[order], axis=0) != 0).any(axis=1))
    places = np.empty(len(x), np.intp)
    places[order] = np.cumsum(is_new) - 1
    return order[is_new], places


def _columns_of(leaf: Kernel, width: int) -> Iterable[int]:
    """A kernel that computes its values in its own way may look at any column."""
    if isinstance(leaf, Warped | Linear) or (
        isinstance(leaf, Elementary) and type(leaf).values is Elementary.values
    ):
        return leaf.positions
    return range(width)


class Sites:
    """Numbered so that each comes after its neighbours, and mostly just after those that are near it in space.

    `places` is the site of each observed row.
    """

    def __init__(self, kernel: Kernel, x: Array, places: Array, count: int) -> None:
        points = spaces(kernel, x)[-1](x)
        search = NeighbourSearch(kernel, x, farthest_first(points))
        earlier = search.earlier(count)
        order = _neighbours_first(earlier, search.tour)
        number = np.full(len(x) + 1, MISSING, np.int32)
        number[order] = np.arange(len(x))
        self.x, self.places = x[order], number[places].astype(np.intp)
        self.spread_out = number[search.order].astype(np.intp)  # any number of the first cover the space evenly
        # Latest first, which leaves any missing ones at the end.
        self.neighbours = np.ascontiguousarray(np.sort(number[earlier[order]], axis=1)[:, ::-1])
        self.links = _links(self.neighbours)
        self._spacings = self._sample_spacings(kernel)

    def _sample_spacings(self, kernel: Kernel) -> Array:
        """Squared distances between some neighbours, as the kernel sees them."""
        own = np.arange(len(self))[:: -(-len(self) // TRIAL_SITES)]
        points = spaces(kernel, self.x)[-1](self.x)
        return np.square(points[self.neighbours[own]] - points[own, None]).sum(axis=2).ravel()

    def suit(self, kernel: Kernel) -> bool:
        """Whether this kernel sees much the same shapes as the one that chose the neighbours."""
        spacings = self._sample_spacings(kernel)
        apart = (spacings > 0) & (self._spacings > 0)
        return not apart.any() or np.log(spacings[apart] / self._spacings[apart]).std() / 2 < MOST_STRAIN

    def __len__(self) -> int:
        return len(self.x)

    def add_up(self, values: Array) -> Array:
        """The sum over each site's observations."""
        return np.bincount(self.places, values, len(self))


@compiled
def _neighbours_first(neighbours: Array, tour: Array) -> Array:
    """Follows the tour, and before each site takes whatever it depends on (a depth-first search)."""
    count, size = neighbours.shape
    order, path = np.empty(count, np.int32), np.empty(count, np.int32)
    looked_at, is_seen, done = np.zeros(count, np.int32), np.zeros(count, np.bool_), 0
    for start in tour:
        depth = -1 if is_seen[start] else 0
        path[0], is_seen[start] = start, True
        while depth >= 0:
            site = path[depth]
            if looked_at[site] == size:
                order[done] = site
                done, depth = done + 1, depth - 1
                continue
            other = neighbours[site, looked_at[site]]
            looked_at[site] += 1
            if other != MISSING and not is_seen[other]:
                depth += 1
                path[depth], is_seen[other] = other, True
    return order


@compiled
def _links(neighbours: Array) -> Array:
    """For each pair of a site's neighbours, where the earlier stands among the later one's own neighbours.

    If it is not among them, the link is one past the last.
    """
    count, size = neighbours.shape
    links = np.empty((count, size * (size - 1) // 2), np.uint8)
    slot = np.full(count + 1, size, np.uint8)
    found = np.empty(size + 1, np.uint8)
    for site in range(count):
        own, pair = neighbours[site], 0
        for p in range(size):
            slot[own[p]] = p
        slot[MISSING] = size
        for p in range(size):
            found[:] = size
            if own[p] != MISSING:
                for position in range(size):
                    found[slot[neighbours[own[p], position]]] = position
            for q in range(p + 1, size):
                links[site, pair] = found[q]
                pair += 1
        for p in range(size):
            slot[own[p]] = size
    return links
