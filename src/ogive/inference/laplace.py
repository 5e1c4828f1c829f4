"""Laplace's approximation: its evidence and that evidence's gradient (Rasmussen and Williams, section 5.5.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.inference import stand_in
from ogive.inference.conditioned import Conditioned
from ogive.inference.expectation_propagation import Sweep, last_sweep
from ogive.inference.latent import Latent
from ogive.inference.mean import Trend
from ogive.inference.mode import Approximation, Problem, find_mode
from ogive.inference.objective import Evaluation, Objective, total
from ogive.inference.spec import Spec
from ogive.inference.version_1 import as_released
from ogive.kernels.data_scales import DataScales
from ogive.likelihoods.base import NonGaussian
from ogive.memory import require_memory
from ogive.parallel import Result
from ogive.solvers.base import Solver
from ogive.solvers.dense import Dense
from ogive.solvers.low_rank import LowRank

LEARNING_TOLERANCE = 0.05  # what is left of the way to the mode is corrected for to first order
FAR_SHORT = 30.0  # in log evidence
FINAL_TOLERANCES = 1e-6, 2e-3  # on a few rows, where steps cost nothing, and on more
FEW_ROWS = 500
ROWS_FOR_A_UNIT = 10_000  # the method's own error in the log evidence grows with the rows
COARSEST_RESOLUTION = 0.5
NEAR = 0.5  # in every unconstrained parameter, for the same pivots to serve
NUDGE = 1e-4


@dataclass(frozen=True)
class Visit:
    free: Array
    value: float
    modes: Array
    is_resolved: bool  # whether every stand-in had pivots enough


class LaplaceEvidence(Objective):
    """The sum over the likelihood's latent processes. `modes` has a row of latent values for each to start from."""

    def __init__(self, spec: Spec, data: Data, trend: Trend, solver: Solver, modes: Array | None = None) -> None:
        self.spec, self.data, self.trend, self.solver, self._first_modes = spec, data, trend, solver, modes
        likelihood = _likelihood(spec)
        views = enumerate(likelihood.views(data.observed))
        self.problems = [Problem(likelihood, view, trend, data.x, data.blank_variances(k)) for k, view in views]
        solver.processes = len(self.problems)
        resolution = min(len(self.problems) * len(data) / ROWS_FOR_A_UNIT, COARSEST_RESOLUTION)
        solver.resolution = max(solver.resolution, resolution)
        if solver.holds_matrices:
            count, size = len(self.problems), len(solver.x)
            what = f"Laplace's method on {size:,} rows" + (f" for each of {count} classes" if count > 1 else "")
            # A factor for each process, and while one is made, the kernel and two earlier factors.
            require_memory(8 * (count + 3) * size**2, what, 'use solver="vecchia", or fewer rows')
        self._visits: list[Visit] = []  # the best and the latest
        self._noise: Array | None = None
        # Of each process's stand-in, which serves learning once `adapt` has filled it. None if it would not pay.
        self._pivots: list[Array | None] = [np.zeros(0, int)] * len(self.problems)

    def _nearest(self, spec: Spec) -> Visit | None:
        if len(self._visits) < 2:
            return next(iter(self._visits), None)
        free = spec.unconstrained()
        return min(self._visits, key=lambda visit: float(np.abs(visit.free - free).sum()))

    def modes_near(self, spec: Spec) -> Array | None:
        """The modes at whichever remembered parameter values are nearest to these."""
        visit = self._nearest(spec)
        return self._first_modes if visit is None else visit.modes

    def _starts(self, spec: Spec) -> Sequence[Array | None]:
        modes = self.modes_near(spec)
        return [None] * len(self.problems) if modes is None else list(modes)

    def _basis(self, spec: Spec, pivots: Array) -> LowRank:
        return LowRank(cast(Dense, self.solver), spec.kernel, pivots)

    def _each(
        self, spec: Spec, ask: Callable[[Approximation], Result], tolerance: float
    ) -> tuple[list[Result], Array, bool]:
        """Answers at each process's mode, the modes, and `Visit.is_resolved`."""
        likelihood, answers, modes, is_resolved = _likelihood(spec), [], [], True
        with self.solver.sharing(spec.kernel):
            for problem, pivots, start in zip(self.problems, self._pivots, self._starts(spec), strict=True):
                basis = self._basis(spec, pivots) if pivots is not None and len(pivots) else None
                factorise = basis.factor if basis else partial(self.solver.factor, spec.kernel, learning=True)
                found = find_mode(problem, likelihood, spec.kernel, factorise, start, tolerance, learning=True)
                is_resolved &= basis is None or stand_in.suffices(basis, found)
                self._noise = found.noise
                modes.append(found.mode.f)
                answers.append(ask(found))
        return answers, np.array(modes), is_resolved

    def modes(self, spec: Spec) -> Array:
        """The latent values at each process's mode, as precise as learning needs them."""
        return self._each(spec, lambda found: None, LEARNING_TOLERANCE)[1]

    def evaluate(self, spec: Spec) -> Evaluation:
        parts, modes, is_resolved = self._each(
            spec, lambda found: differentiate(found, _likelihood(spec)), LEARNING_TOLERANCE
        )
        whole = total(parts)
        if np.isfinite(whole.value):
            best = sorted(self._visits, key=lambda visit: visit.value)[-1:]
            self._visits = [Visit(spec.unconstrained(), whole.value, modes, is_resolved), *best]
        return whole

    def value(self, spec: Spec) -> float:
        tolerance = LEARNING_TOLERANCE / 5  # it lacks the correction that comes with a gradient
        return sum(self._each(spec, lambda found: found.log_evidence(_likelihood(spec)), tolerance)[0])

    def rough_value(self, spec: Spec) -> float:
        """That of the parabolas at the remembered modes, if it falls far short of the best so far."""
        if self._visits:
            guess = sum(self._each(spec, lambda found: found.evidence_of_parabolas(_likelihood(spec)), np.inf)[0])
            if guess < max(visit.value for visit in self._visits) - FAR_SHORT:
                return guess
        return self.value(spec)

    def on_rows(self, rows: Array) -> Objective:
        data, modes = self.data.take(rows), self._first_modes
        solver = self.solver.on(data.x)
        return LaplaceEvidence(self.spec, data, self.trend, solver, None if modes is None else modes[:, rows])

    def scales(self) -> DataScales:
        sketch = self.problems[0].sketch
        return DataScales(self.data.x, sketch.values, sketch.amplitude)

    def _may_stand_in(self, spec: Spec) -> bool:
        """Where there are several modes, a stand-in could lead to another."""
        return self.solver.has_stand_in and len(self.data) > stand_in.FEWEST_ROWS and spec.likelihood.unimodal

    def adapt(self, spec: Spec) -> bool:
        if self._may_stand_in(spec):
            return self._choose_pivots(spec)
        noise = np.full(len(self.data), self.scales().amplitude ** 2) if self._noise is None else self._noise
        earlier, self.solver = self.solver, self.solver.adapted(spec.kernel, noise)
        return self.solver is not earlier

    def _choose_pivots(self, spec: Spec) -> bool:
        """Adds to them where these parameter values need more, and says whether any did."""
        visit, free, earlier = self._nearest(spec), spec.unconstrained(), self._pivots
        is_filled = all(pivots is None or len(pivots) for pivots in earlier)
        if is_filled and visit and visit.is_resolved and np.abs(visit.free - free).max(initial=0) < NEAR:
            return False
        self._pivots, modes = [], []
        with self.solver.sharing(spec.kernel):
            for problem, pivots, start in zip(self.problems, earlier, self._starts(spec), strict=True):
                basis, found = None, None
                if pivots is not None:
                    basis, found = stand_in.rough_mode(problem, _likelihood(spec), self._basis(spec, pivots), start)
                self._pivots.append(basis.pivots if basis else None)
                modes.append(found.mode.f if found else problem.prior_mean if start is None else start)
        self._visits = [Visit(free, -np.inf, np.array(modes), True)]
        return any(new is not old for new, old in zip(self._pivots, earlier, strict=True))

    def condition(
        self, spec: Spec, tolerance: float | None = None, sites: Array | None = None, version_1: bool = False
    ) -> Conditioned:
        """With an infinite tolerance, the modes are taken as they were handed in. So are any `sites`."""
        tolerance = tolerance or FINAL_TOLERANCES[len(self.data) > FEW_ROWS]
        likelihood, latents, modes, evidence, moved = _likelihood(spec), [], [], 0.0, sites is not None
        may_stand_in = self._may_stand_in(spec) and tolerance < np.inf and not version_1
        with self.solver.sharing(spec.kernel):
            for index, (problem, start) in enumerate(zip(self.problems, self._starts(spec), strict=True)):
                found, correct = self._final_mode(spec, problem, start, tolerance, may_stand_in)
                at_mode = latent = found.latent()
                evidence += found.log_evidence(likelihood)
                modes.append(found.around)
                if sites is not None:
                    latent = _at_sites(found, *sites[index])
                elif likelihood.skewed:
                    latent = as_released(found, at_mode, likelihood) if version_1 else correct().latent()
                latents.append(latent)
                moved |= latent is not at_mode
        method = "Laplace's method" + (", corrected for skew" if moved else "")
        if len(modes) > 1:
            method += ", each class against the rest"
        if likelihood.skewed and not version_1:
            sites = np.array([(latent.design.values, latent.factor.noise) for latent in latents])
        return Conditioned(tuple(latents), evidence, np.array(modes), method, sites, version_1)

    def _final_mode(
        self, spec: Spec, problem: Problem, start: Array | None, tolerance: float, may_stand_in: bool
    ) -> tuple[Approximation, Callable[[], Sweep]]:
        """On the solver itself; and the way to correct it for skew."""
        likelihood, basis, rough = _likelihood(spec), None, None
        if may_stand_in:
            basis, rough = stand_in.rough_mode(problem, likelihood, self._basis(spec, np.zeros(0, int)), start)
        if basis and likelihood.skewed:  # sites take over from the mode, which then serves only the evidence
            tolerance = max(tolerance, stand_in.TOLERANCE / 2)
        factorise = partial(self.solver.factor, spec.kernel)
        found = find_mode(problem, likelihood, spec.kernel, factorise, rough.mode.f if rough else start, tolerance)
        if basis and rough:
            return found, partial(stand_in.exact_sweep, found, likelihood, rough, basis)
        return found, partial(last_sweep, found, likelihood)


def _at_sites(found: Approximation, values: Array, noise: Array) -> Latent:
    factor = found.factor if np.array_equal(noise, found.factor.noise) else found.factor.with_noise(noise)
    return Latent(factor, found.problem.design(values))


def _likelihood(spec: Spec) -> NonGaussian:
    assert isinstance(spec.likelihood, NonGaussian)
    return spec.likelihood


def differentiate(found: Approximation, likelihood: NonGaussian) -> Evaluation:
    """The log evidence and its gradient, with the effect of the mode's own move. It uses up the factor."""
    expansion, noise, basis = found.expansion, found.noise, found.problem.basis
    variances = found.leverages() * noise
    pull = -0.5 * variances * expansion.curvature_slope  # ∂ log evidence / ∂ mode, equation 5.23
    response = found.response(pull, expansion.hessian, max(4 * LEARNING_TOLERANCE, 1e-3))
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
    if score.information is not None:
        own = slice(len(kernel_gradient), None)
        score.information[own, own] += likelihood.information(found.problem.observed, found.mode.f)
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
    # The pseudo-noise of a row well beyond its limit moves wildly, but the row does not pull and says nothing.
    pulls = np.abs(found.mode.alpha) * np.sqrt(found.noise)
    return gradient / (2 * NUDGE), noise_slopes * np.minimum(2 * pulls, 1) / (2 * NUDGE)
