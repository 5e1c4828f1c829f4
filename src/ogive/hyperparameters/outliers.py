"""A second look at the rows that a heavy-tailed fit dismissed: several side by side may be a peak."""

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import learn_with_networks
from ogive.inference import exact
from ogive.inference.mean import Trend
from ogive.inference.spec import Spec
from ogive.likelihoods.base import NonGaussian
from ogive.likelihoods.noise import Noise
from ogive.solvers.choice import choose_solver

FAR = 4.0  # in units of the noise's scale


def rival_start(spec: Spec, learned: Spec, data: Data, mode: Array) -> tuple[Spec, Array] | None:
    """Parameters and latent values from a Gaussian fit that trusts the dismissed rows which agree with a neighbour.

    There is none unless such rows are more than chance would give.
    """
    assert isinstance(learned.likelihood, NonGaussian)
    residuals = learned.likelihood.outlyingness(data.observed, mode)
    sides = np.sign(residuals) * (np.abs(residuals) > FAR)
    far = np.flatnonzero(sides)
    if len(far) < 2:
        return None
    first, second = nearest_rows(data.x, far, 2).T
    supported = sides[np.where(first == far, second, first)] == sides[far]
    if supported.mean() < 1 / 3:
        return None
    trusted = data.take(np.setdiff1d(np.arange(len(data)), far[~supported]))
    plain, solver = spec.replaced(likelihood=Noise()), choose_solver(spec.solver, spec.kernel, trusted.x)
    evidence = exact.ExactEvidence(trusted, Trend.on(spec.mean, data.inputs, trusted.x), solver(trusted.x))
    plain = learn_with_networks(Learner(plain, evidence))
    likelihood = spec.likelihood.with_unconstrained([np.log(plain.noise.sd)])
    return plain.replaced(likelihood=likelihood), exact.condition(plain, trusted, solver).at(data.x).mean[None]


def nearest_rows(x: Array, rows: Array, count: int) -> Array:
    """For each of these rows, so many of the nearest, itself among them. Each column counts by its spread."""
    from scipy.spatial import KDTree

    spread = (x - x[0]).std(axis=0)
    scaled = (x - x[0]) / np.where(spread > 0, spread, 1)
    return KDTree(scaled).query(scaled[rows], min(count, len(x)))[1]
