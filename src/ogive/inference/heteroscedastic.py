"""Varying noise: the function and the noise's log sd are fitted in turn, each given the other."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.inference.conditioned import Conditioned
from ogive.inference.exact import ExactEvidence
from ogive.inference.laplace import FEW_ROWS, LaplaceEvidence
from ogive.inference.latent import Design, Latent
from ogive.inference.mean import Trend
from ogive.inference.objective import Evaluation, Objective
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.likelihoods.base import with_error_bars
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.varying import Scatter, VaryingNoise
from ogive.solvers.base import Solver
from ogive.solvers.choice import choose_solver

MOST_ROUNDS = 60
FINAL_TOLERANCES = 1e-3, 1e-2  # the root mean square change of the log sd in a round, on few rows and on more
LEARNING_TOLERANCES = 1e-3, 0.04
MODE_TOLERANCES = 1e-3, 0.2  # within a round; the next one goes on from there
LEAST_NOISE = 1e-6  # of the target's size


def both_processes(spec: Spec) -> tuple[Spec, Spec]:
    """The model of the function, whose noise comes as error bars, and the model of the log sd."""
    assert isinstance(spec.likelihood, VaryingNoise)
    second = spec.replaced(kernel=spec.likelihood.kernel, likelihood=Scatter(), mean="constant")
    return spec.replaced(likelihood=Noise(0.0)), second


class HeteroscedasticEvidence(Objective):
    """`log_sd` holds the noise at each row, as the last round left it."""

    def __init__(self, spec: Spec, data: Data, trend: Trend, solver: Solver, modes: Array | None = None) -> None:
        self.spec, self.data, self.solver, self.design = spec, data, solver, Design(trend, data.x, data.y)
        self.second_solver = choose_solver(spec.solver, both_processes(spec)[1].kernel, data.x, latent=True)(data.x)
        size = np.full(len(data), self.design.amplitude)
        known = (LEAST_NOISE * size) ** 2 + data.blank_variances()
        self.error_bars = np.sqrt(with_error_bars(known, data.error_bars))
        self._measured = replace(data, blanks=None)  # for the two processes, whose error bars allow for blanks
        self.log_sd = np.log(0.3 * size) if modes is None else modes[0]

    def _variances(self) -> Array:
        return with_error_bars(np.exp(2 * self.log_sd), self.error_bars)

    def first_evidence(self) -> ExactEvidence:
        data = self._measured.with_error_bars(np.sqrt(self._variances()))
        return ExactEvidence(data, self.design.trend, self.solver)

    def function(self, first: Spec) -> Latent:
        return Latent(self.solver.factor(first.kernel, self._variances()), self.design)

    def second_evidence(self, second: Spec, function: Latent) -> LaplaceEvidence:
        errors, variances = function.left_out()
        freedom = np.minimum(function.factor.noise / variances, 1)
        data = replace(self._measured, y=np.column_stack([(freedom * errors) ** 2, freedom])).with_error_bars(
            self.error_bars
        )
        return LaplaceEvidence(second, data, Trend("constant", data.inputs), self.second_solver, self.log_sd[None])

    def condition(self, spec: Spec, tolerance: float | None = None) -> Conditioned:
        """With an infinite tolerance, the noise is taken as it was handed in."""
        return self._in_turns(spec, tolerance)[0]

    def _in_turns(self, spec: Spec, tolerance: float | None = None) -> tuple[Conditioned, LaplaceEvidence]:
        """With the second process's evidence, given the first."""
        first, second = both_processes(spec)
        is_long = len(self.data) > FEW_ROWS
        for remaining in reversed(range(MOST_ROUNDS)):
            function = self.function(first)
            scatter = self.second_evidence(second, function)
            found = scatter.condition(second, MODE_TOLERANCES[is_long])
            noise = found.processes[0]
            mode = noise.fitted()
            if not remaining or rms_change(mode, self.log_sd) < (tolerance or FINAL_TOLERANCES[is_long]):
                break
            self.log_sd = mode
        # The second process is charged for its wiggles. Its level is free, as the sd of even noise is.
        charge = found.log_evidence - Scatter().log_density(scatter.data.observed, self.log_sd).sum()
        charge += 0.5 * noise.weights.log_det - noise.design.log_prior_height
        method = "Laplace's method for the noise"
        evidence = function.log_evidence + float(charge)
        return Conditioned((function, noise), evidence, self.log_sd[None], method), scatter

    def value(self, spec: Spec) -> float:
        return self.condition(spec, LEARNING_TOLERANCES[len(self.data) > FEW_ROWS]).log_evidence

    def evaluate(self, spec: Spec) -> Evaluation:
        """Each process's gradient and information are those with the other one held."""
        first, second = both_processes(spec)
        found, scatter = self._in_turns(spec, LEARNING_TOLERANCES[len(self.data) > FEW_ROWS])
        parts = [self.first_evidence().evaluate(first), scatter.evaluate(second)]
        blocks = [part.information for part in parts if part.information is not None]
        gradient = np.concatenate([part.gradient for part in parts])
        return Evaluation(found.log_evidence, gradient, block_diag(*blocks) if len(blocks) == 2 else None)

    def on_rows(self, rows: Array) -> Objective:
        data = self.data.take(rows)
        return HeteroscedasticEvidence(
            self.spec, data, self.design.trend, self.solver.on(data.x), self.log_sd[None, rows]
        )

    def scales(self) -> DataScales:
        return self.first_evidence().scales()

    def modes_near(self, spec: Spec) -> Array:
        return self.log_sd[None]

    def adapt(self, spec: Spec) -> bool:
        earlier, self.solver = self.solver, self.solver.adapted(spec.kernel, self._variances())
        return self.solver is not earlier


def rms_change(one: Array, other: Array) -> float:
    return float(np.sqrt(np.mean((one - other) ** 2)))
