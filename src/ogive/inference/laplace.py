"""Laplace's approximation: its evidence and that evidence's gradient (Rasmussen and Williams, section 5.5.1)."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.inference.conditioned import Conditioned
from ogive.inference.expectation_propagation import matched
from ogive.inference.mean import Trend
from ogive.inference.mode import Approximation, Problem, find_mode
from ogive.inference.objective import Evaluation, Objective, total
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.likelihoods.base import NonGaussian
from ogive.memory import require_memory
from ogive.solvers.base import Solver
from ogive.threads import one_thread

LEARNING_TOLERANCE = 0.02  # what is left of the way to the mode is corrected for to first order
FINAL_TOLERANCE = 1e-6
NUDGE = 1e-4


@dataclass(frozen=True)
class Visit:
    free: Array
    value: float
    modes: Array


class LaplaceEvidence(Objective):
    """The sum over the likelihood's latent processes. `modes` has a row of latent values for each to start from."""

    def __init__(self, spec: Spec, data: Data, trend: Trend, solver: Solver, modes: Array | None = None) -> None:
        self.spec, self.data, self.trend, self.solver, self._first_modes = spec, data, trend, solver, modes
        likelihood = _likelihood(spec)
        self.problems = [Problem(likelihood, view, trend, data.x) for view in likelihood.views(data.observed)]
        solver.processes = len(self.problems)
        if solver.holds_matrices:
            count, size = len(self.problems), len(solver.x)
            what = f"Laplace's method on {size:,} rows" + (f" for each of {count} classes" if count > 1 else "")
            # Learning holds the kernel, its slopes, the factor and its inverse; the result, a factor a class.
            require_memory(8 * max(4, count + 2) * size**2, what, 'use solver="vecchia", or fewer rows')
        self._visits: list[Visit] = []  # the best and the latest
        self._noise: Array | None = None

    def modes_near(self, spec: Spec) -> Array | None:
        """The modes at whichever remembered parameter values are nearest to these."""
        if not self._visits:
            return self._first_modes
        free = spec.unconstrained()
        return min(self._visits, key=lambda visit: float(np.abs(visit.free - free).sum())).modes

    def _find(self, spec: Spec, index: int, tolerance: float, learning: bool) -> Approximation:
        modes = self.modes_near(spec)
        start = None if modes is None else modes[index]
        found = find_mode(
            self.problems[index], _likelihood(spec), spec.kernel, self.solver, start, tolerance, learning
        )
        self._noise = found.noise
        return found

    def modes(self, spec: Spec) -> Array:
        """The latent values at each process's mode, as precise as learning needs them."""
        with one_thread():
            return np.array(
                [self._find(spec, k, LEARNING_TOLERANCE, True).mode.f for k in range(len(self.problems))]
            )

    def evaluate(self, spec: Spec) -> Evaluation:
        parts, modes = [], []
        for index in range(len(self.problems)):
            found = self._find(spec, index, LEARNING_TOLERANCE, learning=True)
            parts.append(differentiate(found, _likelihood(spec)))
            modes.append(found.mode.f)
        whole = total(parts)
        if np.isfinite(whole.value):
            best = sorted(self._visits, key=lambda visit: visit.value)[-1:]
            self._visits = [Visit(spec.unconstrained(), whole.value, np.array(modes)), *best]
        return whole

    def value(self, spec: Spec) -> float:
        found = (self._find(spec, index, LEARNING_TOLERANCE, learning=True) for index in range(len(self.problems)))
        return sum(one.log_evidence(_likelihood(spec), one.factor.evidence_terms(one.columns)[0]) for one in found)

    def on_rows(self, rows: Array) -> Objective:
        data, modes = self.data.take(rows), self._first_modes
        solver = self.solver.on(data.x)
        return LaplaceEvidence(self.spec, data, self.trend, solver, None if modes is None else modes[:, rows])

    def scales(self) -> DataScales:
        sketch = self.problems[0].sketch
        return DataScales(self.data.x, sketch.values, sketch.amplitude)

    def adapt(self, spec: Spec) -> bool:
        noise = np.full(len(self.data), self.scales().amplitude ** 2) if self._noise is None else self._noise
        earlier, self.solver = self.solver, self.solver.adapted(spec.kernel, noise)
        return self.solver is not earlier

    def condition(self, spec: Spec, tolerance: float = FINAL_TOLERANCE) -> Conditioned:
        """With an infinite tolerance, the modes are taken as they were handed in."""
        likelihood, latents, modes, evidence, moved = _likelihood(spec), [], [], 0.0, False
        with one_thread():
            for index in range(len(self.problems)):
                found = self._find(spec, index, tolerance, learning=False)
                latent = found.latent()
                evidence += found.log_evidence(likelihood, latent.log_det)
                modes.append(found.around)
                latents.append(matched(found, latent, likelihood) if likelihood.skewed else latent)
                moved |= latents[-1] is not latent
        method = "Laplace's method" + (", corrected for skew" if moved else "")
        if len(modes) > 1:
            method += ", each class against the rest"
        return Conditioned(tuple(latents), evidence, np.array(modes), method)


def _likelihood(spec: Spec) -> NonGaussian:
    assert isinstance(spec.likelihood, NonGaussian)
    return spec.likelihood


def differentiate(found: Approximation, likelihood: NonGaussian) -> Evaluation:
    """The log evidence and its gradient, with the effect of the mode's own move. It uses up the factor."""
    expansion, noise, basis = found.expansion, found.noise, found.problem.basis
    variances = found.leverages() * noise
    pull = -0.5 * variances * expansion.curvature_slope  # ∂ log evidence / ∂ mode, equation 5.23
    response = found.response(pull, expansion.hessian)
    own_gradient, noise_slopes = _by_own_parameters(found, likelihood, variances, response.f)

    # The mode's move adds response.alphaᵀ ∂K alpha, which is a cross term between two columns of pseudo-values.
    echo = response.f + noise * response.alpha
    columns = np.column_stack(
        [found.columns @ found.weights.residual, echo - basis @ found.mean_weights(echo), basis]
    )
    others = np.zeros((columns.shape[1],) * 2)
    others[0, 1] = others[1, 0] = 1
    others[2:, 2:] = found.weights.root @ found.weights.root.T
    score = found.factor.score(columns, noise_slopes, lambda _: (np.eye(len(others))[0], others))

    value = found.log_evidence(likelihood, score.log_det) + pull @ (found.mode.f - found.around)
    kernel_gradient = score.gradient[: len(score.gradient) - len(own_gradient)]
    return Evaluation(float(value), np.concatenate([kernel_gradient, own_gradient]), score.information)


def _by_own_parameters(
    found: Approximation, likelihood: NonGaussian, variances: Array, response: Array
) -> tuple[Array, Array]:
    """The gradient by the likelihood's parameters, and for the information, their effect on the pseudo-noise."""
    observed, f, free = found.problem.observed, found.mode.f, likelihood.unconstrained()
    gradient, noise_slopes = np.empty(len(free)), np.empty((len(free), len(f)))
    for j, nudge in enumerate(NUDGE * np.eye(len(free))):
        above, below = likelihood.with_unconstrained(free + nudge), likelihood.with_unconstrained(free - nudge)
        upper, lower = above.expand(observed, f), below.expand(observed, f)
        fit = above.log_density(observed, f) - below.log_density(observed, f)
        curvature = upper.curvature - lower.curvature
        gradient[j] = fit.sum() - 0.5 * variances @ curvature + response @ (upper.gradient - lower.gradient)
        noise_slopes[j] = -(found.noise * curvature) * found.noise
    return gradient / (2 * NUDGE), noise_slopes / (2 * NUDGE)
