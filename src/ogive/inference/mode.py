"""Newton's search for the mode of a latent process under any likelihood (Rasmussen and Williams, section 3.4).

A step is conditioning on pseudo-values f + g/W with noise 1/W, so every solver serves. Throughout, K includes the
prior of the mean's weights, which is proper here so that classes which can be separated still have a mode.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.inference.latent import Design, Latent, Weights
from ogive.inference.mean import Trend
from ogive.kernels.base import Kernel
from ogive.likelihoods.base import Expansion, NonGaussian, Observed
from ogive.solvers.base import Factor

MOST_STEPS = 200
MOST_HALVINGS = 40
MOST_CONJUGATE_STEPS = 20
ROUGH = 0.2  # the relative error that is left in a step
WORST_ROW = 10  # times the tolerance
LEAST_CURVATURE = 1e-8  # times the prior's precision: it leaves the mode as it is, and eight digits in variances


class Problem:
    """What one latent process observes, and its prior mean. `nugget` adds to each row's prior variance."""

    def __init__(
        self, likelihood: NonGaussian, observed: Observed, trend: Trend, x: Array, nugget: Array | float = 0.0
    ) -> None:
        self.observed, self.trend, self.x, self.nugget = observed, trend, x, nugget
        given, self.basis = trend.given(x), trend.basis(x)
        self.sketch = likelihood.sketch(observed, given)
        self.prior_mean = np.full(len(x), self.sketch.level if self.basis.size else 0.0) + given

    def design(self, values: Array) -> Design:
        return Design(self.trend, self.x, values, (self.sketch.level, self.sketch.reach))

    def least_curvature(self, kernel: Kernel) -> Array:
        return LEAST_CURVATURE / np.maximum(kernel.diagonal(self.x), self.sketch.amplitude**2)


@dataclass(frozen=True)
class Point:
    """Latent values f, with alpha = K⁻¹(f − prior mean). Both are linear along a line, so K is never needed."""

    f: Array
    alpha: Array


class Approximation:
    """The Gaussian posterior when each row's log density is replaced by its parabola at `around`."""

    def __init__(
        self,
        problem: Problem,
        around: Array,
        expansion: Expansion,
        floor: Array,
        factorise: Callable[[Array], Factor],
    ) -> None:
        self.problem, self.around, self.expansion, self.floor = problem, around, expansion, floor
        self.noise = 1 / np.maximum(expansion.curvature, floor)
        self.factor = factorise(self.noise + problem.nugget)
        self.values = around + self.noise * expansion.gradient
        self.columns = np.column_stack([self.values - problem.prior_mean, problem.basis])
        self._solved = self.factor.solve(self.columns)
        self.weights = Weights(self.columns.T @ self._solved, problem.sketch.reach**-2)
        alpha = self._solved @ self.weights.residual
        self.mode = Point(around + self.noise * (expansion.gradient - alpha), alpha)

    def expanded(
        self, around: Array, expansion: Expansion, factorise: Callable[[Array], Factor] | None = None
    ) -> "Approximation":
        """With other parabolas. Without `factorise` it uses up the factor."""
        return Approximation(self.problem, around, expansion, self.floor, factorise or self.factor.with_noise)

    @cached_property
    def _taken_by_the_mean(self) -> Array:
        return self._solved[:, 1:] @ self.weights.root

    def mean_weights(self, values: Array) -> Array:
        """The weights that the mean would get from these pseudo-values."""
        return self.weights.root @ (self._taken_by_the_mean.T @ values)

    def _left_out_precisions(self) -> Array:
        diagonal = self.factor.inverse_diagonal()
        return np.maximum(diagonal - np.square(self._taken_by_the_mean).sum(axis=1), 1e-14 * diagonal)

    def leverages(self) -> Array:
        """W times each row's posterior variance."""
        return np.maximum(1 - self.noise * self._left_out_precisions(), 0)

    def cavity_variances(self) -> Array:
        """Of the process at each row, given the other rows alone."""
        return np.maximum(1 / self._left_out_precisions() - self.noise, 1e-14 * self.noise)

    def _volume(self, log_det: float | None = None) -> float:
        log_det = self.factor.evidence_terms(self.columns)[0] if log_det is None else log_det
        prior_log_det = 2 * self.problem.basis.shape[1] * np.log(self.problem.sketch.reach)
        return float(log_det + self.weights.log_det + prior_log_det - np.log(self.noise).sum())

    def log_evidence(self, likelihood: NonGaussian, log_det: float | None = None) -> float:
        """Equation 3.32. `log_det` is the solver's, if it is at hand."""
        return height(self.problem, likelihood, self.mode) - 0.5 * self._volume(log_det)

    def evidence_of_parabolas(self, likelihood: NonGaussian) -> float:
        """The same if they were the log densities, which a step that overshoots does not spoil."""
        step, problem = self.mode.f - self.around, self.problem
        fit = likelihood.log_density(problem.observed, self.around).sum()
        fit += step @ (self.expansion.gradient - 0.5 * step / self.noise)
        return float(fit - 0.5 * (self.mode.alpha @ (self.mode.f - problem.prior_mean) + self._volume()))

    def latent(self) -> Latent:
        return Latent(self.factor, self.problem.design(self.values))

    def smoothed(self, pull: Array) -> Point:
        """(K⁻¹ + W)⁻¹ pull."""
        values = self.noise * pull
        alpha = self.factor.solve(values[:, None])[:, 0] - self._solved[:, 1:] @ self.mean_weights(values)
        return Point(values - self.noise * alpha, alpha)

    def response(self, pull: Array, hessian: Array | None, tolerance: float) -> Point:
        """How the mode moves when `pull` is added to the gradient: (K⁻¹ + H)⁻¹ pull.

        Where H is not W, conjugate gradients close the gap to the share `tolerance`. They stop at a direction
        that is nearly flat.
        """
        direction = self.smoothed(pull)
        if hessian is None:
            return direction
        move = Point(np.zeros(len(pull)), np.zeros(len(pull)))
        size = first_size = pull @ direction.f
        for _ in range(MOST_CONJUGATE_STEPS):
            pushed = direction.alpha + hessian * direction.f
            bend = direction.f @ pushed
            if not bend > 0.02 * direction.f @ (direction.alpha + direction.f / self.noise):
                break
            move, pull = along(move, direction, size / bend), pull - size / bend * pushed
            if pull @ (self.noise * pull) < tolerance**2 * first_size:  # a bound on the next size
                break
            smoothed = self.smoothed(pull)
            earlier, size = size, pull @ smoothed.f
            if size < tolerance**2 * first_size:
                break
            direction = along(smoothed, direction, size / earlier)
        return move


def height(problem: Problem, likelihood: NonGaussian, point: Point) -> float:
    """log p(y | f) + log p(f), up to a constant."""
    fit = likelihood.log_density(problem.observed, point.f).sum()
    return float(fit - 0.5 * point.alpha @ (point.f - problem.prior_mean))


def find_mode(
    problem: Problem,
    likelihood: NonGaussian,
    kernel: Kernel,
    factorise: Callable[[Array], Factor],
    start: Array | None,
    tolerance: float,
    learning: bool = False,
) -> Approximation:
    """Steps until the rows' curvatures change by less than the share `tolerance`."""
    floor = problem.least_curvature(kernel)
    around = likelihood.start(problem.observed, problem.prior_mean) if start is None else start
    found = Approximation(problem, around, likelihood.expand(problem.observed, around), floor, factorise)
    if tolerance == np.inf:
        return found
    # A start has no known prior density, so the first step is judged against the prior mean.
    here = Point(problem.prior_mean, np.zeros(len(around)))
    level, change = -np.inf, np.inf
    for step in range(MOST_STEPS):
        expansion = likelihood.expand(problem.observed, found.mode.f)
        earlier, change = change, _change(found, expansion)
        if change <= tolerance or earlier <= change < 1e-3:  # the second: down to the solver's own precision
            break
        if not step:
            level = height(problem, likelihood, here)
        towards = along(found.mode, here, -1.0)
        here, level, share = _line_search(problem, likelihood, here, level, towards)
        if share == 0 and step:
            break
        if share < 1:
            expansion = likelihood.expand(problem.observed, here.f)
        else:
            here = found.mode  # to the last bit, so that a saved model finds this expansion again
        if expansion.hessian is not None and change < 1:  # a stand-in curvature converges only linearly
            towards = found.response(expansion.gradient - here.alpha, expansion.hessian, ROUGH)
            here, level, _ = _line_search(problem, likelihood, here, level, towards)
            expansion = likelihood.expand(problem.observed, here.f)
        found = found.expanded(here.f, expansion)
    if not learning and not change <= max(tolerance, 0.1):
        warnings.warn(
            f"the search for the mode under {likelihood!r} stopped before it converged; "
            "check any parameters that you fixed, or leave them out to be learned",
            stacklevel=2,
        )
    return found


def _change(found: Approximation, at_mode: Expansion) -> float:
    """How far the parabolas are off at the new mode: in relative curvature, or in sds of the gradient.

    A row's curvature counts only as far as it is large beside the prior's precision.
    """
    curvature = np.maximum(at_mode.curvature, found.floor)
    with np.errstate(over="ignore"):
        weights = np.minimum(np.maximum(curvature, 1 / found.noise) * (LEAST_CURVATURE / found.floor), 1)
        unbalanced = np.square(at_mode.gradient - found.mode.alpha) / curvature
        squares = np.maximum(weights * np.log(curvature * found.noise) ** 2, unbalanced)
        return float(np.sqrt(max(squares.sum() / weights.sum(), squares.max() / WORST_ROW**2)))


def along(start: Point, direction: Point, length: float) -> Point:
    return Point(start.f + length * direction.f, start.alpha + length * direction.alpha)


def _line_search(
    problem: Problem, likelihood: NonGaussian, here: Point, level: float, direction: Point
) -> tuple[Point, float, float]:
    """Halves the step until it does not fall: the point, its height, the share."""
    for share in 0.5 ** np.arange(MOST_HALVINGS):
        there = along(here, direction, share)
        reached = height(problem, likelihood, there)
        if reached >= level - 1e-10 * (abs(level) + len(here.f)):
            return there, reached, share
    return here, level, 0.0
