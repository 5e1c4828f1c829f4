"""A second look at the rows that a Student-t fit dismissed: several side by side may be a peak, and no outliers."""

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.learning import Learner
from ogive.inference import exact
from ogive.inference.mean import Trend
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.student import StudentT
from ogive.solvers.choice import choose_solver

if TYPE_CHECKING:
    from ogive.model.gp import GP

FAR = 4.0  # in units of the noise's scale


def rival_start(gp: "GP", learned: "GP", data: Data, mode: Array) -> tuple["GP", Array] | None:
    """Parameters and latent values from a Gaussian fit that trusts the dismissed rows which agree with a neighbour.

    There is none unless such rows are more than chance would give.
    """
    assert isinstance(learned.likelihood, StudentT)
    residuals = (data.y - mode) / learned.likelihood.scales(data.observed)
    sides = np.sign(residuals) * (np.abs(residuals) > FAR)
    far = np.flatnonzero(sides)
    if len(far) < 2:
        return None
    supported = sides[_nearest(data.x, far)] == sides[far]
    if supported.mean() < 1 / 3:
        return None
    trusted = data.take(np.setdiff1d(np.arange(len(data)), far[~supported]))
    plain, solver = gp.replaced(likelihood=Noise()), choose_solver(gp.solver, gp.kernel, trusted.x)
    evidence = exact.ExactEvidence(trusted, Trend.on(gp.mean, data.inputs, trusted.x), solver(trusted.x))
    plain = Learner(plain, evidence).learn()
    likelihood = gp.likelihood.with_unconstrained([np.log(plain.noise.sd)])
    return plain.replaced(likelihood=likelihood), exact.condition(plain, trusted, solver).at(data.x).mean[None]


def _nearest(x: Array, rows: Array) -> Array:
    """For each of these rows, the nearest other row."""
    from scipy.spatial import KDTree

    spread = (x - x[0]).std(axis=0)
    scaled = (x - x[0]) / np.where(spread > 0, spread, 1)
    first, second = KDTree(scaled).query(scaled[rows], 2)[1].T
    return np.where(first == rows, second, first)
