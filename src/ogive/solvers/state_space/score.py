"""The gradient of the evidence and its information matrix, from one pass of the filter on dual numbers.

With e the whitened innovations and u the logarithms of their variances, yᵀS⁻¹y = Σ e eᵀ and log|S| = Σ u.
So all that is needed is in the sums of products of e, u and their slopes, whatever `weigh` turns out to ask for.
"""

import numpy as np

from ogive.arrays import Array
from ogive.parallel import Turn, relay
from ogive.solvers.base import Score, Weigh
from ogive.solvers.state_space.forward import run_filter
from ogive.solvers.state_space.system import Slopes, StepTable, System, aligned
from ogive.solvers.state_space.track import Rows, Track, own


class DualFilter:
    """The filter for as many parameters as a dual number has room for."""

    def __init__(self, system: System, lanes: int, places: range, columns: int) -> None:
        self.system, self.places = system, places
        self.lanes = [0, *(1 + place for place in places), *[1 + places[0]] * (lanes - 1 - len(places))]
        self.state, self.work = system.start(lanes), system.work(lanes)
        self.means = aligned(columns * system.width, lanes)
        self.means.fill(0.0)

    def advance(self, table: StepTable, noise: Array, data: Array) -> tuple[Array, Array]:
        """For each step, each column's e and then u, each with its slopes; and the variances."""
        system, lanes, (steps, columns) = self.system, len(self.lanes), data.shape
        white, variances = aligned(steps * (columns + 1), lanes), np.empty(steps)
        given = system.unrolled, system.sizes, table.planes, table.offsets(self.lanes), noise, data
        run_filter((0,) * lanes, *given, self.state, self.means, self.work, white, variances, None, None)
        return white.reshape(steps, -1), variances


def score(track: Track, rows: Rows, columns: int, count: int, noise_slopes: Slopes, weigh: Weigh) -> Score | None:
    """By `count` parameters. None if rounding left a step without variance."""
    system = track.system
    lanes = 4 if count < 4 and system.unrolled[0] else 8
    places = range(count)
    groups = [
        DualFilter(system, lanes, places[first : first + lanes - 1], columns) for first in places[:: lanes - 1]
    ]

    def sums(span: slice, turn: Turn) -> tuple[float, Array]:
        slopes = {place: slope[span] for place, slope in noise_slopes.items()}
        table = track.table(span, slopes, count)
        noise, data, results = own(track.noise[span]), own(rows(span)), []
        for queue, group in enumerate(groups):
            with turn(queue):
                results.append(group.advance(table, noise, data))
        white = np.hstack([white for white, _ in results]) if len(groups) > 1 else results[0][0]
        return float(np.log(results[0][1]).sum()), np.dot(white.T, white)

    log_det, products = 0.0, np.zeros((len(groups) * (columns + 1) * lanes,) * 2)
    for part, more in relay(sums, track.spans, "conditioning"):
        log_det, products = log_det + part, products + more
        if log_det == np.inf:
            return None
    position = np.arange(len(products)).reshape(len(groups), columns + 1, lanes)
    slopes = position[:, :, 1:].transpose(0, 2, 1).reshape(-1, columns + 1)[:count]
    return _assemble(log_det, products, position[0, :, 0], slopes, weigh)


def _assemble(log_det: float, products: Array, values: Array, slopes: Array, weigh: Weigh) -> Score:
    """`values` locates each e and a 1 in `products`, and `slopes` each parameter's ∂e and ∂u."""
    e, one, de, du = values[:-1], values[-1], slopes[:, :-1], slopes[:, -1]
    gram = products[np.ix_(e, e)]
    combination, others = weigh(gram)
    mixed = products[de][:, :, e]
    gradient = -0.5 * products[du, one] - np.einsum("pij,ij->p", mixed, np.outer(combination, combination) + others)

    # The mean of the observed and the expected Gauss-Newton matrices, with the mean's weights projected out.
    moves = np.einsum("piqj,i,j->pq", products[de][:, :, de], combination, combination)
    projected = combination @ mixed
    information = moves + 0.25 * products[np.ix_(du, du)] - projected[:, 1:] @ others[1:, 1:] @ projected[:, 1:].T
    return Score(log_det, gram, gradient, information)
