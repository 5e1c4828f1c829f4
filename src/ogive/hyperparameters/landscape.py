"""The posterior of a fitted model's parameters around its peak, in their unconstrained forms."""

import math
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import weights_cost
from ogive.hyperparameters.newton import maximise
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.method import learning_objective
from ogive.inference.objective import Evaluation
from ogive.solvers.choice import MOST_DENSE_ROWS

NUDGE = 0.05  # in standard deviations, for differencing the gradient
ITERATED_NUDGE = 0.25  # where inference iterates, and so leaves an error in each gradient
PROFILE_STEPS = 6
FREEDOM = 4  # of the Student-t from which importance samples are drawn
PRIOR_SHARE = 0.25  # of those samples, which come from the prior and so bound the weights (Hesterberg 1995)


class Landscape:
    """The log of evidence times prior, as a function of the learned parameters. There must be at least one."""

    def __init__(self, post: FittedModel, learner: Learner | None = None, peak: Array | None = None) -> None:
        """Around the model's own values, unless its `learner` has found another `peak`."""
        self._given, self._has_moved, self.parameters = post, peak is not None, post.spec.learned()
        self.learner = learner or _learner(post)
        self.is_approximate = not self.learner.objective.solver.is_exact and len(post.data) > MOST_DENSE_ROWS
        self.priors = self.learner.priors
        self.peak = post.spec.unconstrained() if peak is None else peak
        self.log_prior, _, curvature = self.priors.log_density(self.peak)
        self.prior_sds = curvature**-0.5
        self.prior_centers = np.where(np.isfinite(self.priors.widths), self.priors.centers, self.peak)

    @cached_property
    def post(self) -> FittedModel:
        """The model at the peak."""
        given = self._given
        if not self._has_moved:
            return given
        return condition(given.spec.with_unconstrained(self.peak), given.data, given.solver)

    @cached_property
    def top(self) -> Evaluation:
        return self.learner.evaluate(self.peak)

    @cached_property
    def root(self) -> Array:
        """A root of the covariance in Laplace's approximation, from the true Hessian.

        Under Vecchia that would cost several fits, and on so many rows the information matrix is close to it.
        """
        information = self.top.information
        if information is not None and self.is_approximate:
            return self._root_of(information)
        sds = 0.1 * self.priors.strides if information is None else np.abs(information.diagonal()) ** -0.5
        nudge = NUDGE if self._given.spec.is_exact else ITERATED_NUDGE
        steps = nudge * np.minimum(sds, self.priors.strides)
        steps[self.peak + steps > self.priors.bounds[1]] *= -1
        moved = np.array([self.learner.evaluate(self.peak + step).gradient for step in np.diag(steps)])
        return self._root_of((self.top.gradient - moved) / steps[:, None])

    @property
    def rough_root(self) -> Array:
        """The same from the information matrix, in one evaluation: a guide to where to look, but no error bar."""
        return self.root.copy() if self.top.information is None else self._root_of(self.top.information)

    def _root_of(self, precision: Array) -> Array:
        """No direction may be wider than the prior. The root is symmetric, and so free of arbitrary signs."""
        relative = (precision + precision.T) / 2 * np.outer(self.prior_sds, self.prior_sds)
        sizes, axes = np.linalg.eigh(relative)
        return self.prior_sds[:, None] * (axes / np.sqrt(np.maximum(sizes, 1.0))) @ axes.T

    def climbed(self) -> "Landscape":
        """Around the true peak, which rows that were added since the fit may have moved."""

        def evaluate(point: Array) -> Evaluation:
            return self.top if np.array_equal(point, self.peak) else self.learner.evaluate(point)

        # Other neighbours or blocks than learning had may move each parameter's peak by most of a standard error.
        worthwhile = len(self.peak) / 2 if self.is_approximate else 0.1
        optimum = maximise(evaluate, self.peak, self.priors.bounds, self.priors.strides, worthwhile)
        if optimum.value < self.top.value + worthwhile:
            return self
        moved = Landscape(self._given, self.learner, optimum.point)
        if self.is_approximate and optimum.information is not None:
            moved.root = moved._root_of(optimum.information)
        return moved

    def _log_share_inside(self, centers: Array, sds: Array) -> float:
        """Of independent Gaussians, within the bounds."""
        from scipy.special import ndtr

        lower, upper = ndtr((self.priors.bounds - centers) / sds)
        return float(np.log(np.maximum(upper - lower, 1e-15)).sum())

    @property
    def _log_height(self) -> float:
        """At the peak, with priors that the bounds have cut made whole again, and any weights integrated out."""
        height = self.post.log_evidence + self.log_prior - weights_cost(self.learner)
        return height - self._log_share_inside(self.prior_centers, self.prior_sds)

    def laplace_evidence(self) -> float:
        volume = np.linalg.slogdet(self.root)[1] + len(self.peak) / 2 * math.log(2 * math.pi)
        return float(
            self._log_height + volume + self._log_share_inside(self.peak, np.linalg.norm(self.root, axis=1))
        )

    def sampled_evidence(self, count: int, rng: np.random.Generator) -> tuple[float, float]:
        """The same by importance sampling, which also sees ridges and plateaus, and its standard error."""
        width, wide = len(self.peak), round(PRIOR_SHARE * count)
        normals = rng.standard_normal((count, width))
        points = self.peak + normals @ self.root.T / np.sqrt(rng.chisquare(FREEDOM, (count, 1)) / FREEDOM)
        points[:wide] = self.prior_centers + normals[:wide] * self.prior_sds

        distances = np.square(np.linalg.solve(self.root, (points - self.peak).T)).sum(axis=0)
        near = math.lgamma((FREEDOM + width) / 2) - math.lgamma(FREEDOM / 2) - np.linalg.slogdet(self.root)[1]
        near = (
            near - width / 2 * math.log(FREEDOM * math.pi) - (FREEDOM + width) / 2 * np.log1p(distances / FREEDOM)
        )
        far = -0.5 * np.square((points - self.prior_centers) / self.prior_sds).sum(axis=1)
        far -= np.log(math.sqrt(2 * math.pi) * self.prior_sds).sum()
        proposal = np.logaddexp(near + math.log(1 - wide / count), far + math.log(wide / count))

        inside = ((points >= self.priors.bounds[0]) & (points <= self.priors.bounds[1])).all(axis=1)
        if not inside.any():
            return self.laplace_evidence(), math.nan
        logs = np.array([self.learner.value(point) for point in points[inside]]) - proposal[inside]
        weights = np.zeros(count)
        weights[inside] = np.exp(logs - logs.max())
        evidence = self._log_height - self.top.value + logs.max() + math.log(weights.mean())
        return float(evidence), float(weights.std() / weights.mean() / math.sqrt(count))

    def interval(self, index: int, z: float, profile: bool) -> tuple[float, float]:
        """One parameter's unconstrained form at `z` standard errors below and above the peak.

        With `profile`, the ends are where the height, maximised over the others, has fallen by z² / 2. That follows
        the skew of, say, an amplitude that the data bound only from above.
        """
        ridge = self.root @ self.root[index]
        ridge *= z / math.sqrt(ridge[index])
        ends = [self._descend(index, way, z) if profile else (self.peak + way)[index] for way in (-ridge, ridge)]
        lower, upper = np.clip(ends, *self.priors.bounds[:, index])
        return float(lower), float(upper)

    def _descend(self, index: int, way: Array, z: float) -> float:
        """Secant steps on the root of twice the fall, which is linear in the distance if the peak is Gaussian."""
        near, near_depth, point = 0.0, 0.0, self.peak
        share, far, far_depth = 1.0, math.inf, math.inf
        for _ in range(PROFILE_STEPS):
            found, height = self._best_with(index, point + (share - near) * way)
            depth = math.sqrt(2 * min(max(self.top.value - height, 0.0), 1e6))
            if abs(depth - z) < 0.03 * z or (depth < z and found[index] in self.priors.bounds[:, index]):
                break
            if depth < z:
                near, near_depth, point = share, depth, found
            else:
                far, far_depth = share, depth
            if far == math.inf:
                share *= z / max(depth, z / 3)
            else:
                share = near + (far - near) * min(max((z - near_depth) / (far_depth - near_depth), 0.15), 0.9)
        return float(self.peak[index] + share * way[index])

    def _best_with(self, index: int, start: Array) -> tuple[Array, float]:
        """The highest point that keeps one coordinate of `start`."""
        bounds = self.priors.bounds.copy()
        bounds[:, index] = np.clip(start[index], *bounds[:, index])
        optimum = maximise(self.learner.evaluate, start, bounds, self.priors.strides, 0.05)
        return optimum.point, optimum.value


def _learner(post: FittedModel) -> Learner:
    """Iterations set out from the model's modes, and use any stand-in for the dense solver, as learning did."""
    modes = post.conditioned.modes if post.spec.likelihood.unimodal else None
    objective = learning_objective(post.spec, post.data, modes)
    if objective.solver.has_stand_in:
        objective.adapt(post.spec)
    return Learner(post.spec, objective)
