"""Intervals that allow for uncertain parameters.

The mean stays that of the best parameters. Its error is averaged over a few other plausible values, which stand on
a circle design around the peak of their posterior. The overall amplitude is integrated out instead: that gives a
Student-t, which is replaced by the Gaussian with the same 95% interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.gaussian import Covariance, Gaussian, RootCovariance
from ogive.gaussian.covariance import SumCovariance
from ogive.hyperparameters.landscape import Landscape
from ogive.inference.latent import Latent
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.varying import VaryingNoise
from ogive.solvers.base import MOST_FACTORISED
from ogive.solvers.choice import solver_class
from ogive.solvers.target import Target
from ogive.threads import one_thread

if TYPE_CHECKING:
    from ogive.data.rows import Data
    from ogive.likelihoods.base import Likelihood
    from ogive.model.gp import GP
    from ogive.model.posterior import Posterior
    from ogive.queries.fitted import Fitted

MOST_ROWS = 400  # beyond, the parameters are known well enough
MOST_ROWS_OF_A_SERIES = 1500  # a series is extrapolated, which rests on the few long swings that it has shown
MOST_POINTS = 9
LONGEST_STEP = 3.2  # in standard deviations; among dozens of parameters, most of them are idle
RETREATS = 3


@dataclass(frozen=True)
class Spread:
    """Free forms of the learned parameters, a row for each plausible value, and a multiplier of its covariance."""

    points: Array
    scales: Array

    @classmethod
    def of(cls, saved: Array, width: int) -> "Spread":
        """From a model file's column of scales beside the points."""
        if saved.shape[1:] != (1 + width,) or not 0 < len(saved) <= MOST_POINTS or saved[:, 0].min() <= 0:
            raise ValueError("its spread of parameters does not match the model")
        return cls(saved[:, 1:], saved[:, 0])


def with_uncertain_parameters(post: "Posterior") -> "Posterior":
    """The same fit with intervals that allow for its learned parameters. On many rows it is returned as it is."""
    series = len(post.inputs.fields) == 1
    if len(post.data) > (MOST_ROWS_OF_A_SERIES if series else MOST_ROWS) or post.classes or not post.gp.learned():
        return post
    with one_thread():
        landscape = Landscape(post)
        freedom, root = _freedom(post), landscape.rough_root
        if isinstance(post.gp.likelihood, VaryingNoise):  # its own process already says how uncertain the noise is
            root[len(post.gp.kernel.learned()) :] = 0
        found = [_plausible(landscape, root @ z, z @ z / 2, freedom) for z in _design(len(root))]
    points, scales, others = zip(*found, strict=True)
    widened = post.with_spread(Spread(np.array(points), np.array(scales) * _tails(freedom)))
    assert widened.ensemble is not None
    widened.ensemble.members = [other.process for other in others]
    return widened


def _design(width: int) -> Array:
    """Rows whose columns have mean 0 and variance 1, and are uncorrelated as far as their number allows."""
    count = min(width + 1 + width % 2, MOST_POINTS)
    angles = 2 * np.pi / count * np.outer(np.arange(count) + 0.25, 1 + np.arange(width) // 2 % (count // 2))
    radius = math.sqrt(2) * min(1, LONGEST_STEP / math.sqrt(width))
    return radius * np.where(np.arange(width) % 2, np.sin(angles), np.cos(angles))


def _plausible(
    landscape: Landscape, step: Array, expected: float, freedom: int
) -> tuple[Array, float, "Posterior"]:
    """Takes a step from the peak, and retreats while the posterior falls by more than a Gaussian would."""
    post = landscape.post
    for _ in range(RETREATS):
        point = np.clip(landscape.peak + step, *landscape.priors.bounds)
        other = _moved(post.gp, point, post.data, post.solver, post.conditioned.state)
        fall, scale = post.log_evidence - other.log_evidence, 1.0
        if freedom:  # at its own best amplitude
            here, there = _misfit(post), _misfit(other)
            scale = there / here
            fall -= (there - here - freedom * math.log(scale)) / 2
        rescaled = point + post.gp.amplitudes() * math.log(scale) / 2
        fall += landscape.log_prior - landscape.priors.log_density(rescaled)[0]
        if fall <= expected + 1:
            return point, scale, other
        step = step * (max(math.sqrt(expected / fall), 0.3) if np.isfinite(fall) else 0.3)
    return landscape.peak, 1.0, post


def _moved(gp: "GP", point: Array, data: "Data", solver: str, state: Array | None) -> "Posterior":
    return gp.with_unconstrained(point).condition(
        data, solver, state=state, settled=isinstance(gp.likelihood, VaryingNoise)
    )


def _misfit(post: "Posterior") -> float:
    weights = post.process.weights
    return float(weights.gram[0] @ weights.residual)


def _freedom(post: "Posterior") -> int:
    """The degrees of freedom of the overall amplitude, or 0 if anything that was given pins it."""
    gp, data = post.gp, post.data
    freedom = len(data) - (post.process.design.columns.shape[1] - 1)
    if not isinstance(gp.likelihood, Noise) or data.y_sd is not None:
        return 0
    if not freedom / 4 < _misfit(post) < 4 * freedom:
        return 0
    larger = gp.with_unconstrained(gp.unconstrained() + post.gp.amplitudes())
    before, after = (
        one.kernel.diagonal(data.x) + one.noise.variances(len(data), None, data.x) for one in (gp, larger)
    )
    return freedom if np.allclose(after, math.e**2 * before, rtol=1e-6, atol=0) else 0


def _tails(freedom: int) -> float:
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(freedom, 0.975) / ndtri(0.975)) ** 2 if freedom else 1.0


class Ensemble:
    """A posterior's model at each value of a spread."""

    def __init__(self, post: "Fitted", spread: Spread) -> None:
        self.gp, self.data, self.solver, self.spread = post.gp, post.data, post.solver, spread
        self._state = post.conditioned.state

    @cached_property
    def members(self) -> Sequence[Latent]:
        return [_moved(self.gp, point, self.data, self.solver, self._state).process for point in self.spread.points]

    @cached_property
    def likelihood(self) -> "Likelihood":
        """With the root mean square of the noise's size."""
        likelihood, own = self.gp.likelihood, self.spread.points[:, len(self.gp.kernel.learned()) :]
        if (own.shape[1] != 1 and not isinstance(likelihood, Noise)) or not likelihood.roles:
            return likelihood
        return likelihood.with_unconstrained(
            np.log(np.mean(self.spread.scales[:, None] * np.exp(2 * own), axis=0)) / 2
        )

    def around(self, best: Gaussian, x: Array, target: Target, with_mean: bool) -> Gaussian:
        """`best` is that target at the best parameters."""
        return Gaussian.lazy(best.mean, _MeanSquareError(self, best.mean, x, target, with_mean))


class _MeanSquareError(Covariance):
    """The average over the members of their covariance and of their mean's distance from the best."""

    def __init__(self, ensemble: Ensemble, best: Array, x: Array, target: Target, with_mean: bool) -> None:
        self._ensemble, self._best, self._x, self._target, self._with_mean = ensemble, best, x, target, with_mean

    def _total(self, eager: bool = False) -> Covariance:
        if "_sum" not in vars(self):
            parts = [member.at(self._x, self._target, self._with_mean, eager) for member in self._ensemble.members]
            shares = np.sqrt(self._ensemble.spread.scales / len(parts))
            gaps = np.column_stack([part.mean - self._best for part in parts]) / math.sqrt(len(parts))
            scaled = (part * share for part, share in zip(parts, shares, strict=True))
            self._sum = SumCovariance(*(part.lazy_covariance for part in scaled), RootCovariance(gaps))
        return self._sum

    def diagonal(self) -> Array:
        return self._total(eager=True).diagonal()

    def rounding_scale(self) -> Array:
        return self._total().rounding_scale()

    def dense(self) -> Array:
        return self._total().dense()

    def mapped(self, matrix: Array) -> Covariance:
        return self._total().mapped(matrix)

    def times(self, weights: Array) -> Array:
        return self._total().times(weights)

    def subset(self, index: Array) -> Covariance:
        return _MeanSquareError(self._ensemble, self._best[index], self._x[index], self._target, self._with_mean)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        # One factorisation of the sum is cheaper than one of each term.
        is_small = solver_class(self._ensemble.solver).holds_matrices and len(self._x) <= MOST_FACTORISED
        return super().draw(count, rng) if is_small else self._total().draw(count, rng)
