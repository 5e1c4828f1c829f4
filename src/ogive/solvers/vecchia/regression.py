"""The best linear prediction of a point from its neighbours."""

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian.jitter import NOT_POSITIVE
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned
from ogive.parallel import batches
from ogive.solvers.target import FUNCTION, Target
from ogive.solvers.vecchia import batched_cholesky, lapack_cholesky
from ogive.solvers.vecchia.neighbourhoods import LargeNeighbourhoods, Neighbourhoods

LEAST_NOISE = 1e-12  # as a share of the variance; it keeps some hundreds of equal rows factorisable
MOST_IN_LANES = 80


class NoisyRows:
    """Values of a process at the rows of `x`, each with its own noise variance, which may be zero."""

    def __init__(self, kernel: Kernel, x: Array, noise: Array) -> None:
        self.kernel, self.x = kernel, np.ascontiguousarray(x)
        variances = kernel.diagonal(x)
        # A row with no variance at all has no scale of its own.
        self.variances = np.where(variances > 0, variances, variances.mean() or noise.mean() or 1.0)
        # The floor is smooth, for the sake of learning. `MISSING` is −1 and so finds the infinite noise.
        self.padded_noise = np.append(np.hypot(noise, LEAST_NOISE * self.variances), np.inf)
        self.noise = self.padded_noise[:-1]
        self.jitter = LEAST_NOISE if np.any(noise < LEAST_NOISE * self.variances) else 0.0

    def factor(self, matrices: Array, members: Array) -> Array:
        """The Cholesky factors of these neighbourhoods' kernel matrices with their noise, in lanes."""
        factor = batched_cholesky.cholesky(matrices, self.padded_noise.take(members))
        if not np.isfinite(factor[-1]).all():  # a failed pivot spreads to every later one
            raise OgiveError(NOT_POSITIVE)
        return factor

    def regress(
        self,
        points: Array,
        neighbours: Array,
        target: Target = FUNCTION,
        part: Kernel | None = None,
        owners: Array | None = None,
    ) -> tuple[Array, Array]:
        """The weights of each point's neighbours, and the variance that they leave of the target there.

        The target is taken of `part` of the kernel, by default all of it. If points share lists of neighbours,
        `owners` says which list each one has, and never decreases.
        """
        part, size = part or self.kernel, neighbours.shape[1]
        owners = np.arange(len(points)) if owners is None else owners
        pairs = Aligned(np.repeat(points, size, axis=0), self.x.take(neighbours[owners].ravel(), axis=0))
        cross = target.cross(part, pairs).reshape(len(points), size)
        weights, explained = np.empty(cross.shape), np.empty(len(points))
        in_lanes = size <= MOST_IN_LANES
        layout, solve = (Neighbourhoods, self._in_lanes) if in_lanes else (LargeNeighbourhoods, self._in_blocks)
        for batch in batches(slice(0, len(neighbours)), layout.batch(size)):
            own = slice(*np.searchsorted(owners, [batch.start, batch.stop]))
            weights[own], explained[own] = solve(neighbours[batch], cross[own], owners[own] - batch.start)
        return weights, np.maximum(target.prior(part, Aligned(points, points)) - explained, 0)

    def _in_lanes(self, neighbours: Array, cross: Array, owners: Array) -> tuple[Array, Array]:
        members = neighbours.T.astype(np.intp, order="C")
        factor = self.factor(self.kernel.values(Neighbourhoods.of(self.x, members)), members)
        if len(owners) > len(neighbours):
            return batched_cholesky.solve_shared(factor, owners, cross)
        side = cross.T.copy()
        batched_cholesky.solve_forward(factor, side[None])
        explained = np.einsum("ib,ib->b", side, side)
        batched_cholesky.solve_backward(factor, side)
        return side.T, explained

    def _in_blocks(self, neighbours: Array, cross: Array, owners: Array) -> tuple[Array, Array]:
        matrices = self.kernel.values(LargeNeighbourhoods.of(self.x, neighbours.astype(np.intp, order="C")))
        weights = lapack_cholesky.solve(matrices, self.padded_noise.take(neighbours), cross, owners)
        if not np.isfinite(weights).all():
            raise OgiveError(NOT_POSITIVE)
        return weights, np.einsum("ij,ij->i", weights, cross)


def span_for(size: int) -> int:
    """How many neighbourhoods of this size make a few hundredths of a second's work."""
    return Neighbourhoods.batch(size) * 8 if size <= MOST_IN_LANES else max(1_000_000 // size**2, 4)
