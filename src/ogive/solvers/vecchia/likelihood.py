"""The Vecchia likelihood's terms, their derivatives and Fisher's information in one pass (Guinness 2021).

Take one neighbourhood, with its own row last: covariance C = L Lᵀ, whitened data w = L⁻¹y, and u, the last
row of L⁻¹. The row adds −2 log u_last to log|S| and z zᵀ to the Gram matrix, where z = w_last.
For a parameter, let t = L⁻¹ ∂C u with its last entry halved. Then the first grows by 2 t_last, z by −tᵀw,
and the information between two parameters is tᵀt' + t_last t'_last.
"""

from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import Slope
from ogive.solvers.vecchia import lanes
from ogive.solvers.vecchia.neighbourhoods import Neighbourhoods
from ogive.solvers.vecchia.parallel import in_parallel, pieces
from ogive.solvers.vecchia.regression import LEAST_NOISE, NoisyRows, span_for


class Terms(NamedTuple):
    """The slopes run over the kernel's learned parameters, then over those of the noise."""

    log_det: float
    gram: Array
    log_det_slopes: Array
    gram_slopes: Array
    information: Array

    def plus(self, other: "Terms") -> "Terms":
        return Terms(*map(add, self, other))


def likelihood_terms(rows: NoisyRows, members: Array, y: Array, noise_slopes: Array) -> Terms:
    """`members` lists each neighbourhood in a row, with its own row last."""
    size = members.shape[1]
    one_batch = partial(_batch_terms, rows, np.ascontiguousarray(y), noise_slopes)

    def work(span: slice) -> Terms:
        batches = pieces(span, Neighbourhoods.batch(size))
        return reduce(Terms.plus, (one_batch(members[batch].T.astype(np.intp, order="C")) for batch in batches))

    return reduce(Terms.plus, in_parallel(work, len(members), span_for(size), "scoring"))


def _batch_terms(rows: NoisyRows, y: Array, noise_slopes: Array, members: Array) -> Terms:
    pairs = Neighbourhoods.of(rows.x, members)
    values, slopes = rows.kernel.differentiate(pairs)
    factor = rows.factor(values, members)
    u = np.zeros(members.shape)
    u[-1] = 1
    lanes.solve_backward(factor, u)

    floor = LEAST_NOISE**2 * rows.variances.take(members) / rows.noise.take(members) if rows.jitter else None
    sides = np.concatenate(
        [
            *(_slope_times(slope, u, floor) for slope in slopes),
            noise_slopes.take(members, axis=1) * u,
            np.moveaxis(y.take(members, axis=0), -1, 0),
        ]
    )
    lanes.solve_forward(factor, sides)
    t, w = sides[: -y.shape[1]], sides[-y.shape[1] :]
    t[:, -1] /= 2
    z, flat = w[:, -1], t.reshape(len(t), u.size)
    half_slopes = -np.einsum("pib,cib->pcb", t, w) @ z.T
    return Terms(
        -2 * np.log(u[-1]).sum(),
        z @ z.T,
        2 * t[:, -1].sum(axis=1),
        half_slopes + half_slopes.transpose(0, 2, 1),
        flat @ flat.T + t[:, -1] @ t[:, -1].T,
    )


def _slope_times(slope: Slope, u: Array, floor: Array | None) -> Array:
    """∂C u for each parameter of the slope. `floor` is how the least noise moves with the variance."""
    if isinstance(slope.gaps, Neighbourhoods):
        return lanes.multiply_with_gaps(slope.values, slope.gaps.points, u) * np.reshape(slope.scale, (-1, 1, 1))
    product = lanes.multiply(np.ascontiguousarray(slope.values), u)
    if floor is not None:
        product += floor * slope.values[np.cumsum(np.arange(1, len(u) + 1)) - 1] * u
    return slope.scale * product[None]
