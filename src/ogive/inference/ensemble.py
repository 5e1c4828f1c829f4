"""A model at several plausible values of its hyperparameters, for intervals that allow for their uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.gaussian import Covariance, Gaussian, RootCovariance
from ogive.gaussian.covariance import SumCovariance
from ogive.inference.conditioned import Conditioned
from ogive.inference.latent import Latent
from ogive.inference.method import infer
from ogive.inference.spec import Spec
from ogive.likelihoods.base import Likelihood
from ogive.solvers.base import MOST_FACTORISED
from ogive.solvers.target import Target
from ogive.threads import entry_point

MOST_POINTS = 9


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


def moved(spec: Spec, data: Data, best: Conditioned) -> Conditioned:
    """At other values than the best. A second process, the noise's, stays as it is there."""
    settled = len(best.processes) > 1
    return infer(spec, data, best.solver.name, modes=best.modes, settled=settled, version_1=best.version_1)


class Ensemble:
    """The model that gave `best`, at each value of a spread. Its `members` are worked out unless they are given."""

    def __init__(
        self, spec: Spec, data: Data, best: Conditioned, spread: Spread, members: Sequence[Latent] | None = None
    ) -> None:
        self.spec, self.data, self.best, self.spread, self._members = spec, data, best, spread, members

    @cached_property
    def members(self) -> Sequence[Latent]:
        if self.is_only_a_scale:
            return self._members or self.best.processes[:1]
        specs = map(self.spec.with_unconstrained, self.spread.points)
        return self._members or [moved(spec, self.data, self.best).processes[0] for spec in specs]

    @cached_property
    def is_only_a_scale(self) -> bool:
        """Whether its one member is the best model itself."""
        points = self.spread.points
        return len(points) == 1 and np.allclose(points[0], self.spec.unconstrained(), rtol=0, atol=1e-9)

    def scaled(self, best: Gaussian) -> Gaussian:
        return Gaussian.lazy(best.mean, (best * math.sqrt(self.spread.scales[0])).lazy_covariance)

    @cached_property
    def likelihood(self) -> Likelihood:
        own = self.spread.points[:, len(self.spec.kernel.learned()) :]
        return self.spec.likelihood.averaged(own, self.spread.scales)

    def around(self, best: Gaussian, x: Array, target: Target, with_mean: bool) -> Gaussian:
        """`best` is that target at the best parameters."""
        return Gaussian.lazy(best.mean, _MeanSquareError(self, best.mean, x, target, with_mean))

    def mean_square_error(self, means: Array, variances: Array) -> Array:
        """The variances that `around` gives, from a row for the best model and then one for each member."""
        return (self.spread.scales @ variances[1:] + np.square(means[1:] - means[0]).sum(axis=0)) / (len(means) - 1)


class _MeanSquareError(Covariance):
    """The average over the members of their covariance and of their mean's distance from the best."""

    def __init__(self, ensemble: Ensemble, best: Array, x: Array, target: Target, with_mean: bool) -> None:
        self._ensemble, self._best, self._x, self._target, self._with_mean = ensemble, best, x, target, with_mean

    @entry_point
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
        is_small = self._ensemble.best.solver.holds_matrices and len(self._x) <= MOST_FACTORISED
        return super().draw(count, rng) if is_small else self._total().draw(count, rng)
