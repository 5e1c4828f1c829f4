"""The order in which each point is as far as can be from those before it (maximin; Guinness 2018).

A site's neighbours then surround it evenly, and their weights stay moderate. In a random order some lie
close together and get large opposite weights, on which the incomplete factorisation breaks down.
"""

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.solvers.vecchia.tree import Tree, build_tree

PICKS_AT_ONCE = 2048  # so that an interrupt does not wait long


def farthest_first(points: Array) -> Array:
    tree, order = build_tree(points), np.empty(len(points), np.intp)
    gaps = np.where(tree.rows < len(points), np.inf, -1.0)
    widest = np.full(2 * len(gaps), np.inf)
    widest[len(gaps) :] = gaps.max(axis=1)
    for start in range(0, len(points), PICKS_AT_ONCE):
        _pick(tree, gaps, widest, order[start : start + PICKS_AT_ONCE])
    return order


@compiled
def _pick(tree: Tree, gaps: Array, widest: Array, order: Array) -> None:
    """`gaps` holds each point's squared distance from those taken, or −1; `widest` the largest in each node."""
    leaves, columns, leaf_size = tree.points.shape
    stack, distances = np.empty(64, np.int64), np.empty(leaf_size)
    for step in range(len(order)):
        node = 1
        while node < leaves:
            node = 2 * node + (widest[2 * node + 1] > widest[2 * node])
        home, place = node - leaves, np.argmax(gaps[node - leaves])
        order[step], gaps[home, place], at = tree.rows[home, place], -1.0, tree.points[home, :, place]
        stack[0], height = 1, 1
        while height:
            height -= 1
            node, distance = stack[height], 0.0
            for c in range(columns):
                distance += max(tree.lower[node, c] - at[c], at[c] - tree.upper[node, c], 0.0) ** 2
            if distance > widest[node]:
                continue
            if node < leaves:
                stack[height], stack[height + 1], height = 2 * node, 2 * node + 1, height + 2
                continue
            leaf, largest = node - leaves, -1.0
            distances[:] = 0.0
            for c in range(columns):
                for k in range(leaf_size):
                    distances[k] += (tree.points[leaf, c, k] - at[c]) ** 2
            for k in range(leaf_size):
                gaps[leaf, k] = min(gaps[leaf, k], distances[k])
                largest = max(largest, gaps[leaf, k])
            while node and widest[node] != largest:
                widest[node] = largest
                node, largest = node // 2, max(largest, widest[node ^ 1])
