"""How the evidence moves with the kernel's parameters, through each site's weights b and variance d."""

import numpy as np

from ogive.arrays import Array
from ogive.parallel import batches, in_parallel
from ogive.solvers.vecchia import batched_cholesky
from ogive.solvers.vecchia.latent_field import SitePosterior, SitePrior
from ogive.solvers.vecchia.likelihood import slope_times
from ogive.solvers.vecchia.neighbourhoods import Neighbourhoods
from ogive.solvers.vecchia.regression import span_for


def kernel_score(posterior: SitePosterior, means: Array, weights: Array, residual: Array) -> tuple[Array, Array]:
    """The gradient of −½ log|S| − ½ tr(weights yᵀS⁻¹y), from the posterior means of the columns of y.

    Also ∂K α as columns, for the α whose posterior mean K α is `residual`.
    """
    prior, chain = posterior.prior, posterior.prior.chain
    neighbours, count = prior.sites.neighbours, len(prior.rows.kernel.learned())
    if not count:
        return np.zeros(0), np.zeros((len(neighbours), 0))
    # The means minimise (y − f)ᵀW(y − f) + fᵀQ f, so only Q's own change counts.
    pulls = chain.whiten(means) / chain.sd[:, None]
    weighted, pull = pulls @ weights, chain.whiten(residual[:, None])[:, 0] / chain.sd
    _, log_det_by_b, log_det_by_d = posterior.log_det_slopes
    by_d = log_det_by_d - np.einsum("ij,ij->i", weighted, pulls)

    def work(span: slice) -> tuple[slice, Array, Array, Array]:
        found = [_regression_slopes(prior, batch) for batch in batches(span, Neighbourhoods.batch(size))]
        b_slopes, d_slopes = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
        near = neighbours[span].T
        by_b = log_det_by_b[span].T - 2 * np.einsum("msk,sk->ms", means.take(near, axis=0), weighted[span])
        own = np.einsum("pms,ms->ps", b_slopes, residual.take(near)) + d_slopes * pull[span]
        return span, np.einsum("pms,ms->p", b_slopes, by_b) + d_slopes @ by_d[span], own, b_slopes * pull[span]

    size = neighbours.shape[1] + 1
    gradient, direct, handed = np.zeros(count), np.empty((count, len(pull))), np.zeros((count, len(pull)))
    for span, part, own, to_neighbours in in_parallel(work, len(pull), span_for(size), "scoring"):
        gradient -= part / 2
        direct[:, span], near = own, neighbours[span].T.ravel()
        for total, values in zip(handed, to_neighbours, strict=True):
            np.add.at(total, near, values.ravel())
    # With A = I − B and K = A⁻¹ D A⁻ᵀ, ∂K α = A⁻¹ (∂B K α + ∂D A⁻ᵀα + D A⁻ᵀ ∂Bᵀ A⁻ᵀα).
    return gradient, chain.root_times(direct.T / chain.sd[:, None] + chain.root_transposed_times(handed.T))


def _regression_slopes(prior: SitePrior, batch: slice) -> tuple[Array, Array]:
    """∂b as (parameters, neighbours, sites), and ∂d. With v = (−b, 1), they are C⁻¹ ∂C v and vᵀ ∂C v."""
    own = np.arange(batch.start, batch.stop)
    members = np.vstack([prior.sites.neighbours[batch].T, own])
    values, slopes = prior.rows.kernel.differentiate(Neighbourhoods.of(prior.rows.x, members))
    factor = prior.rows.factor(values, members)
    v = np.ones(members.shape)
    v[:-1] = -prior.b[batch].T
    moves = np.concatenate([slope_times(slope, v, None) for slope in slopes])
    d_slopes = np.einsum("pms,ms->ps", moves, v)
    batched_cholesky.solve_forward(factor, moves)
    moves[:, -1] = 0  # which leaves a solve with the neighbours' own covariance
    for move in moves:
        batched_cholesky.solve_backward(factor, move)
    return moves[:, :-1], d_slopes
