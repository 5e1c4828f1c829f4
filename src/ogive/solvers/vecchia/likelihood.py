"""The Vecchia likelihood's terms, their derivatives and Fisher's information in one pass (Guinness 2021).

Take one neighbourhood, with its own row last: covariance C = L Lᵀ, whitened data w = L⁻¹y, and u, the last
row of L⁻¹. The row adds −2 log u_last to log|S| and z zᵀ to the Gram matrix, where z = w_last.
For a parameter, let t = L⁻¹ ∂C u with its last entry halved. Then the first grows by 2 t_last, z by −tᵀw,
and the information between two parameters is tᵀt' + t_last t'_last.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.kernels.pairs import Slope
from ogive.parallel import batches, in_parallel
from ogive.solvers.vecchia import batched_cholesky
from ogive.solvers.vecchia.neighbourhoods import Neighbourhoods, gathered
from ogive.solvers.vecchia.regression import LEAST_NOISE, NoisyRows, span_for


class Terms(NamedTuple):
    """The slopes run over the kernel's learned parameters, then over those of the noise."""

    log_det: Array
    gram: Array
    log_det_slopes: Array
    gram_slopes: Array
    information: Array

    def plus(self, other: "Terms") -> "Terms":
        return Terms(*map(add, self, other))


def likelihood_terms(rows: NoisyRows, members: Array, y: Array, noise_slopes: Array) -> Terms:
    """`members` lists each neighbourhood in a row, with its own row last."""
    size, columns = members.shape[1], y.shape[1]
    count = len(rows.kernel.learned()) + len(noise_slopes)
    per_row = np.ascontiguousarray(np.hstack([noise_slopes.T, y]))

    def work(span: slice) -> Terms:
        shapes = [(), (columns, columns), (count,), (count, columns, columns), (count, count)]
        totals = Terms(*map(np.zeros, shapes))
        for batch in batches(span, Neighbourhoods.batch(size)):
            own = members[batch].T.astype(np.intp, order="C")
            values, slopes = rows.kernel.differentiate(Neighbourhoods.of(rows.x, own))
            factor = rows.factor(values, own)
            u = np.zeros(own.shape)
            u[-1] = 1
            batched_cholesky.solve_backward(factor, u)
            floor = LEAST_NOISE**2 * rows.variances[own] / rows.noise[own] if rows.jitter else None
            sides = np.concatenate([*(slope_times(slope, u, floor) for slope in slopes), gathered(per_row, own)])
            sides[count - len(noise_slopes) : count] *= u
            batched_cholesky.solve_forward(factor, sides)
            _accumulate(totals, u, sides[:count], sides[count:])
        return totals

    return reduce(Terms.plus, in_parallel(work, len(members), span_for(size), "scoring"))


@compiled
def _accumulate(totals: Terms, u: Array, t: Array, w: Array) -> None:
    """Adds a batch's share. The last entries of `t` are halved here."""
    count, size, width = t.shape
    last, change = size - 1, np.empty(width)
    for b in range(width):
        totals.log_det[()] -= 2 * np.log(u[last, b])
    for c in range(len(w)):
        for d in range(len(w)):
            totals.gram[c, d] += _dot(w[c, last], w[d, last])
    for p in range(count):
        for b in range(width):
            totals.log_det_slopes[p] += t[p, last, b]
            t[p, last, b] /= 2
        for c in range(len(w)):
            change[:] = 0.0
            for i in range(size):
                for b in range(width):
                    change[b] -= t[p, i, b] * w[c, i, b]
            for d in range(len(w)):
                product = _dot(change, w[d, last])
                totals.gram_slopes[p, c, d] += product
                totals.gram_slopes[p, d, c] += product
        for q in range(p + 1):
            totals.information[p, q] += _dot(t[p].ravel(), t[q].ravel()) + _dot(t[p, last], t[q, last])
            totals.information[q, p] = totals.information[p, q]


@compiled
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def slope_times(slope: Slope, u: Array, floor: Array | None) -> Array:
    """∂C u for each parameter of the slope. `floor` is how the least noise moves with the variance."""
    if type(slope) is Slope and isinstance(slope.gaps, Neighbourhoods):
        return batched_cholesky.multiply_with_gaps(slope.values, slope.gaps.points, u) * np.reshape(
            slope.scale, (-1, 1, 1)
        )
    if type(slope) is not Slope:  # it stands for several parameters
        return np.concatenate([slope_times(Slope(array), u, floor) for array in slope.arrays()])
    product = batched_cholesky.multiply(np.ascontiguousarray(slope.values), u)
    if floor is not None:
        product += floor * slope.values[np.cumsum(np.arange(1, len(u) + 1)) - 1] * u
    return slope.scale * product[None]
