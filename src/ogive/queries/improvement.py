"""Expected improvement in the target's own units, whatever the model's scale."""

import numpy as np

from ogive.arrays import Array
from ogive.inference.fitted import Fitted

NODES = 16
LEAST_CHANCE = 1e-15  # one minus less than this is one


def expected_gain(post: Fitted, rows: Array, maximize: bool) -> Array:
    """By how much the function at encoded rows is expected to beat its best mean at an observed row.

    It integrates the quantiles beyond that level. Cubing the nodes crowds them into the tail.
    """
    means, found = post.predictive(post.data.x, noise=False).mean, post.predictive(rows, noise=False)
    best = means.max() if maximize else means.min()
    chance = found.prob_above(best) if maximize else found.cdf(best)
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    nodes = (nodes + 1) / 2
    tails = np.maximum(np.outer(nodes**3, chance), LEAST_CHANCE)
    excess = found.quantile(1 - tails) - best if maximize else best - found.quantile(tails)
    return chance * ((1.5 * nodes**2 * weights) @ np.maximum(excess, 0))
