"""A k-d tree that finds the nearest points among the first so many, which SciPy's cannot."""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled

MISSING = -1
"""Stands in a list of neighbours where there were too few points to fill it."""


class Tree(NamedTuple):
    """A complete binary tree: node i has children 2i and 2i + 1, the root is 1, and the leaves come last."""

    points: Array  # (leaves, columns, leaf size)
    rows: Array  # (leaves, leaf size), increasing within a leaf; n pads the leaves to one size
    lower: Array  # (nodes, columns): the corners of each node's box
    upper: Array
    first_row: Array  # (nodes,)


def build_tree(points: Array) -> Tree:
    """Halves the points along their widest column, a level at a time."""
    n, columns = points.shape
    # Boxes prune little in many columns, so there the leaves are long and scanned quickly.
    depth = max(0, int(np.ceil(np.log2(n / min(32 * columns, 256)))))
    leaves = 2**depth
    slots = np.arange(leaves * -(-n // leaves))
    by_column = np.ascontiguousarray(points.T)[:, slots % n]
    for level in range(depth):
        groups = by_column.reshape(columns, 2**level, -1)
        nodes, size = np.arange(2**level), groups.shape[2]
        widest = groups[np.ptp(groups, axis=2).argmax(axis=0), nodes]
        halved = (np.argpartition(widest, size // 2, axis=1) + size * nodes[:, None]).ravel()
        slots, by_column = slots[halved], by_column.take(halved, axis=1)
    slots = np.sort(slots.reshape(leaves, -1), axis=1)
    rows = np.minimum(slots, n)
    in_leaves = np.ascontiguousarray(points[slots % n].transpose(0, 2, 1))
    return Tree(
        in_leaves,
        rows,
        _towards_root(in_leaves.min(axis=2), np.minimum),
        _towards_root(in_leaves.max(axis=2), np.maximum),
        _towards_root(rows[:, 0], np.minimum),
    )


def _towards_root(of_leaves: Array, combine: np.ufunc) -> Array:
    levels = [of_leaves]
    while len(levels[0]) > 1:
        levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
    return np.concatenate([levels[0], *levels])


@compiled
def search(tree: Tree, queries: Array, limits: Array, beyond: Array, count: int) -> tuple[Array, Array]:
    """For each query, the `count` nearest rows below its limit and past its squared distance `beyond`.

    Returns the rows in no particular order, and the squared distance of the farthest.
    """
    leaves, columns, leaf_size = tree.points.shape
    found = np.full((len(queries), count), MISSING, np.int32)
    reach = np.empty(len(queries))
    heap = np.empty(count)
    distances = np.empty(leaf_size)
    stack, stack_distance = np.empty(64, np.int64), np.empty(64)
    for q in range(len(queries)):
        limit, floor = limits[q], beyond[q]
        heap[:] = np.inf
        stack[0], stack_distance[0], height = 1, 0.0, 1
        while height:
            height -= 1
            node = stack[height]
            if stack_distance[height] >= heap[0] or tree.first_row[node] >= limit:
                continue
            if node < leaves:
                left = right = 0.0
                for c in range(columns):
                    at = queries[q, c]
                    left += max(tree.lower[2 * node, c] - at, at - tree.upper[2 * node, c], 0.0) ** 2
                    right += max(tree.lower[2 * node + 1, c] - at, at - tree.upper[2 * node + 1, c], 0.0) ** 2
                nearer = 2 * node + (right < left)
                stack[height], stack_distance[height] = nearer ^ 1, max(left, right)
                stack[height + 1], stack_distance[height + 1] = nearer, min(left, right)
                height += 2
                continue
            leaf = node - leaves
            size = 0
            for k in range(leaf_size):
                size += tree.rows[leaf, k] < limit
                distances[k] = 0.0
            for c in range(columns):
                at = queries[q, c]
                for k in range(size):
                    distances[k] += (tree.points[leaf, c, k] - at) ** 2
            for k in range(size):
                distance = distances[k]
                if distance >= heap[0] or distance <= floor:
                    continue
                hole, child = 0, 1
                while child < count:
                    child += heap[min(child + 1, count - 1)] > heap[child]
                    if heap[child] <= distance:
                        break
                    heap[hole], found[q, hole] = heap[child], found[q, child]
                    hole, child = child, 2 * child + 1
                heap[hole], found[q, hole] = distance, tree.rows[leaf, k]
        reach[q] = heap[0]
    return found, reach
