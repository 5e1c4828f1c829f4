"""Varying noise: the function and the noise's log sd are fitted in turn, each given the other."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import block_diag

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.learning import Learner, Objective
from ogive.hyperparameters.newton import Evaluation
from ogive.inference.conditioned import Conditioned
from ogive.inference.exact import ExactEvidence
from ogive.inference.laplace import LaplaceEvidence
from ogive.inference.latent import Design, Latent
from ogive.inference.mean import Trend
from ogive.kernels.data_scales import DataScales
from ogive.likelihoods.base import with_error_bars
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.varying import Scatter, VaryingNoise
from ogive.solvers.base import Solver
from ogive.solvers.choice import choose_solver
from ogive.threads import one_thread

if TYPE_CHECKING:
    from ogive.model.gp import GP

MOST_LEARNING_ROUNDS = 12
MOST_ROUNDS = 60
LEARNING_TOLERANCE = 0.03  # the root mean square change of the log sd in a round
FINAL_TOLERANCE = 1e-3
LEAST_NOISE = 1e-6  # of the target's size


def _parts(gp: "GP") -> tuple["GP", "GP"]:
    """The model of the function, whose noise comes as error bars, and the model of the log sd."""
    assert isinstance(gp.likelihood, VaryingNoise)
    second = gp.replaced(kernel=gp.likelihood.kernel, likelihood=Scatter(), mean="constant")
    return gp.replaced(likelihood=Noise(0.0)), second


class UnevenEvidence(Objective):
    """`log_sd` holds the noise at each row, as the last round left it."""

    def __init__(self, gp: "GP", data: Data, trend: Trend, solver: Solver, state: Array | None = None) -> None:
        self.gp, self.data, self.solver, self.design = gp, data, solver, Design(trend, data.x, data.y)
        self.second_solver = choose_solver(gp.solver, _parts(gp)[1].kernel, data.x, latent=True)(data.x)
        size = np.full(len(data), self.design.amplitude)
        self.error_bars = np.sqrt(with_error_bars((LEAST_NOISE * size) ** 2, data.y_sd))
        self.log_sd = np.log(0.3 * size) if state is None else state[0]

    def _variances(self) -> Array:
        return with_error_bars(np.exp(2 * self.log_sd), self.error_bars)

    def _first_evidence(self) -> ExactEvidence:
        return ExactEvidence(replace(self.data, y_sd=np.sqrt(self._variances())), self.design.trend, self.solver)

    def _function(self, first: "GP") -> Latent:
        return Latent(self.solver.factor(first.kernel, self._variances()), self.design)

    def _second_evidence(self, second: "GP", function: Latent) -> LaplaceEvidence:
        errors, variances = function.left_out()
        freedom = np.minimum(function.factor.noise / variances, 1)
        data = replace(self.data, y=np.column_stack([(freedom * errors) ** 2, freedom]), y_sd=self.error_bars)
        return LaplaceEvidence(second, data, Trend("constant", data.inputs), self.second_solver, self.log_sd[None])

    def learn(self) -> "GP":
        """Learns each process in turn, from the best fit with even noise: far cheaper than climbing `evaluate`."""
        first, second = _parts(self.gp)
        even = first.replaced(likelihood=Noise())
        even = Learner(even, ExactEvidence(self.data, self.design.trend, self.solver)).learn()
        first, self.log_sd = first.replaced(kernel=even.kernel), np.full(len(self.data), np.log(even.noise.sd))
        for turn in range(MOST_LEARNING_ROUNDS):
            with one_thread():
                scatter = self._second_evidence(second, self._function(first))
            if second.learned():
                learner = Learner(second, scatter)
                second = learner.refine() if turn else learner.learn()
            earlier, self.log_sd = self.log_sd, scatter.modes(second)[0]
            if first.learned():
                first = Learner(first, self._first_evidence()).refine()
            if _distance(self.log_sd, earlier) < LEARNING_TOLERANCE:
                break
        return self.gp.replaced(kernel=first.kernel, likelihood=VaryingNoise(second.kernel))

    def condition(self, gp: "GP", tolerance: float = FINAL_TOLERANCE) -> Conditioned:
        """With an infinite tolerance, the noise is taken as it was handed in."""
        first, second = _parts(gp)
        with one_thread():
            for remaining in reversed(range(MOST_ROUNDS)):
                function = self._function(first)
                scatter = self._second_evidence(second, function)
                found = scatter.condition(second, FINAL_TOLERANCE)
                noise = found.processes[0]
                mode = noise.fitted()
                if not remaining or _distance(mode, self.log_sd) < tolerance:
                    break
                self.log_sd = mode
        # The second process is charged for its wiggles. Its level is free, as the sd of even noise is.
        charge = found.log_evidence - Scatter().log_density(scatter.data.observed, self.log_sd).sum()
        charge += 0.5 * noise.weights.log_det - noise.design.log_prior_height
        method = "Laplace's method for the noise"
        return Conditioned((function, noise), function.log_evidence + float(charge), self.log_sd[None], method)

    def value(self, gp: "GP") -> float:
        return self.condition(gp).log_evidence

    def evaluate(self, gp: "GP") -> Evaluation:
        """Each process's gradient and information are those with the other one held."""
        (first, second), found = _parts(gp), self.condition(gp)
        parts = [
            self._first_evidence().evaluate(first),
            self._second_evidence(second, found.processes[0]).evaluate(second),
        ]
        blocks = [part.information for part in parts if part.information is not None]
        gradient = np.concatenate([part.gradient for part in parts])
        return Evaluation(found.log_evidence, gradient, block_diag(*blocks) if len(blocks) == 2 else None)

    def on_rows(self, rows: Array) -> Objective:
        data = self.data.take(rows)
        return UnevenEvidence(self.gp, data, self.design.trend, self.solver.on(data.x), self.log_sd[None, rows])

    def scales(self) -> DataScales:
        return self._first_evidence().scales()

    def adapt(self, gp: "GP") -> bool:
        earlier, self.solver = self.solver, self.solver.adapted(gp.kernel, self._variances())
        return self.solver is not earlier


def _distance(one: Array, other: Array) -> float:
    return float(np.sqrt(np.mean((one - other) ** 2)))
