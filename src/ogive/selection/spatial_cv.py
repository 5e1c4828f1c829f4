"""Judges a model of a map by how well it fills holes like the map's own.

The evidence is decided by each row's nearest neighbours, and says little about the middle of a cloud or a lake.
"""

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.inference.fitted import FittedModel, condition
from ogive.solvers.base import shuffled_rows

SHIFTS = ((0.0, 0.5), (0.5, 0.35))  # of the holes, as shares of the map's extent
FAR = 3.0  # spacings from the nearest row, which even scattered rows leave nowhere
LEAST_SHARE = 0.03
SCORED_ROWS = 400  # for each shift
LEVELS = np.arange(0.05, 1, 0.1)


class SpatialFolds:
    """Each fold hides the rows that the holes would cover if they lay elsewhere on the map."""

    def __init__(self, data: Data) -> None:
        from scipy.spatial import ConvexHull, KDTree

        order = shuffled_rows(data.x)
        places = (data.x - data.x.min(axis=0)) / np.ptp(data.x, axis=0)
        tree = KDTree(np.unique(places, axis=0), balanced_tree=False)
        # The fourth neighbour is one step away on a grid, and about as far among scattered rows.
        spacing = np.median(tree.query(places[order[:2000]], k=[5])[0])
        sides = ConvexHull(tree.data, qhull_options="QJ").equations
        self.folds: list[tuple[Data, Data]] = []
        for shift in SHIFTS:
            moved = (places + shift) % 1
            hidden = np.isinf(tree.query(moved, distance_upper_bound=FAR * spacing)[0])
            hidden[hidden] = (moved[hidden] @ sides[:, :2].T + sides[:, 2] < 0).all(axis=1)
            if LEAST_SHARE < hidden.mean() < 0.5:
                self.folds.append(
                    (data.take(np.flatnonzero(~hidden)), data.take(order[hidden[order]][:SCORED_ROWS]))
                )

    def error(self, post: FittedModel) -> float:
        """The mean CRPS of the hidden rows, from the pinball loss of ten quantiles."""
        losses: list[Array] = []
        for shown, hidden in self.folds:
            quantiles = (
                condition(post.spec, shown).predictive(hidden.x, extras=hidden.extras).quantile(LEVELS[:, None])
            )
            losses.append(((hidden.y < quantiles) - LEVELS[:, None]) * (quantiles - hidden.y))
        return 2 * float(np.mean(np.hstack(losses)))
