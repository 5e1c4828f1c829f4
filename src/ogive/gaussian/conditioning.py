"""Conditioning, in square-root form.

Write x = mean + R z with z standard normal. An exact observation confines z to a plane, and a noisy one is a
row of a least-squares problem in z. No covariance is ever subtracted from another, so a prior many orders of
magnitude wider than the noise loses nothing, and the cost is linear in the number of observations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian.covariance import Covariance, DiagonalCovariance, RootCovariance, add
from ogive.gaussian.factor import RootFactor, largest_rows_first, row_variances, solve_lower
from ogive.memory import require_memory

LOG_2PI = float(np.log(2 * np.pi))

# Words for a contradiction, from the observation's position and how far it is from its only possible value.
Complaint = Callable[[int, float], str]


class Update(NamedTuple):
    mean: Array
    covariance: Covariance
    log_evidence: float


def log_density(factor: RootFactor, squared_distance: Array | float) -> Array | float:
    return -0.5 * (squared_distance + factor.log_determinant + factor.rank * LOG_2PI)


def condition(
    mean: Array, covariance: Covariance, index: Array, values: Array, complain: Complaint
) -> tuple[Array, Covariance]:
    """The coordinates outside `index`, given that those in it have these values."""
    rest = np.delete(np.arange(len(mean)), index)
    gaps, sizes = values - mean[index], np.abs(values) + np.abs(mean[index])
    if isinstance(covariance, DiagonalCovariance):
        _log_density_if_possible(covariance.subset(index).factorization, gaps, sizes, complain)
        return mean[rest], covariance.subset(rest)
    prior = RootCovariance.of(covariance.factorization)
    return _confine(mean[rest], prior.subset(rest), prior.subset(index), gaps, sizes, complain)[:2]


def observe(
    mean: Array, covariance: Covariance, matrix: Array, values: Array, noise: RootFactor, complain: Complaint
) -> Update:
    """x given that values = matrix x + noise, where the noise may be zero in some directions."""
    require_memory(
        8.0 * 5 * (len(mean) + len(values)) * covariance.factorization.rank,
        f"updating {len(mean):,} coordinates with {len(values):,} observations",
        "take fewer coordinates with g[index], or observe a part of the rows at a time",
    )
    belief, log_evidence = RootCovariance.of(covariance.factorization), 0.0
    if len(noise.tied):
        # Where the noise is singular, subtracting what the noisy rows imply leaves rows with no noise at all.
        exact = matrix[noise.tied] - noise.implied(matrix.T).T
        gaps = values - matrix @ mean
        sizes = np.abs(values) + np.abs(matrix) @ np.abs(mean)
        seen = belief.mapped(exact)
        seen = RootCovariance(
            seen.square_root,
            seen.rounding_scale() + noise.scale[noise.tied],
            max(covariance.factorization.precision, noise.precision),
        )
        mean, confined, log_evidence = _confine(
            mean,
            belief,
            seen,
            gaps[noise.tied] - noise.implied(gaps[None])[0],
            sizes[noise.tied] + noise.implied(sizes[None], magnitudes=True)[0],
            lambda row, gap: complain(int(noise.tied[row]), gap),
        )
        belief = RootCovariance.of(confined.factorization)
    root = belief.square_root
    design = noise.whiten((matrix @ root).T).T
    gaps = noise.whiten((values - matrix @ mean)[None])[0]

    # Minimise |design z − gaps|² + |z|². The triangle T has TᵀT = I + designᵀ design, the precision of z.
    rank = root.shape[1]
    problem = np.vstack([np.column_stack([design, gaps]), np.eye(rank, rank + 1)])
    upper = np.asarray(np.linalg.qr(largest_rows_first(problem), mode="r"))
    triangle, projected, misfit = upper[:rank, :rank], upper[:rank, rank], upper[rank:, rank]
    narrowed = solve_lower(triangle.T, root.T).T
    log_evidence += float(log_density(noise, misfit @ misfit) - np.log(np.abs(triangle.diagonal())).sum())

    before = row_variances(root)
    shrinkage = np.divide(row_variances(narrowed), before, out=np.ones_like(before), where=before > 0)
    posterior = RootCovariance(narrowed, belief.rounding_scale() * shrinkage, covariance.factorization.precision)
    return Update(mean + narrowed @ projected, posterior, log_evidence)


def multiply(
    mean: Array, covariance: Covariance, other_mean: Array, other: Covariance, complain: Complaint
) -> Update:
    """A product of densities is an observation of x itself, with the other covariance as the noise."""
    difference = add(covariance, other, len(mean))
    sizes = np.abs(mean) + np.abs(other_mean)
    log_z = _log_density_if_possible(difference.factorization, other_mean - mean, sizes, complain)
    if not isinstance(difference, DiagonalCovariance):
        both = observe(mean, covariance, np.eye(len(mean)), other_mean, other.factorization, complain)
        return both._replace(log_evidence=log_z)
    total = difference.diagonal()
    gain = np.divide(covariance.diagonal(), total, out=np.zeros_like(total), where=total > 0)
    kept = np.divide(other.diagonal(), total, out=np.ones_like(total), where=total > 0)
    return Update(kept * mean + gain * other_mean, DiagonalCovariance(gain * other.diagonal()), log_z)


def _confine(
    mean: Array, belief: RootCovariance, seen: RootCovariance, gaps: Array, sizes: Array, complain: Complaint
) -> Update:
    """`belief` given that `seen`, whose root multiplies the same z, lies exactly `gaps` from its mean."""
    factor = seen.factorization
    log_evidence = _log_density_if_possible(factor, gaps, sizes, complain)
    basis, upper = np.linalg.qr(seen.square_root[factor.pivots].T, mode="complete")
    turned = belief.square_root @ basis
    shift = turned[:, : factor.rank] @ solve_lower(upper[: factor.rank].T, gaps[factor.pivots])
    posterior = RootCovariance(turned[:, factor.rank :], belief.rounding_scale(), factor.precision)
    return Update(mean + shift, posterior, log_evidence)


def _log_density_if_possible(factor: RootFactor, gaps: Array, sizes: Array, complain: Complaint) -> float:
    impossible = factor.off_support(gaps[None], sizes[None])[0]
    if impossible.any():
        position = impossible.argmax()
        row = int(factor.tied[position])
        raise OgiveError(complain(row, float(gaps[row] - factor.implied(gaps[None])[0, position])))
    return float(log_density(factor, np.sum(factor.whiten(gaps[None]) ** 2)))
