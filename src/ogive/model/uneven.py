"""Varying noise: the function and the noise's log sd are fitted in turn, each given the other."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.likelihoods.base import with_error_bars
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.varying import Scatter, VaryingNoise
from ogive.model.conditioned import Conditioned
from ogive.model.data import Data
from ogive.model.exact import ExactEvidence
from ogive.model.laplace import LaplaceEvidence
from ogive.model.latent import Design, Latent
from ogive.model.learning import Learner
from ogive.model.mean import Trend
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


class UnevenNoise:
    """`first` models the function, with the noise in its data's error bars. `second` models the log sd."""

    def __init__(self, gp: "GP", data: Data, solver: type[Solver]) -> None:
        assert isinstance(gp.likelihood, VaryingNoise)
        self.gp, self.data, self.solver = gp, data, solver(data.x)
        self.first = gp.replaced(likelihood=Noise(0.0))
        self.second = gp.replaced(kernel=gp.likelihood.kernel, likelihood=Scatter(), mean="constant")
        self.second_solver = choose_solver(gp.solver, self.second.kernel, data.x, latent=True)(data.x)
        self.design = Design(Trend.on(gp.mean, data.inputs, data.x), data.x, data.y)
        self.error_bars = np.sqrt(
            with_error_bars(np.full(len(data), LEAST_NOISE * self.design.amplitude) ** 2, data.y_sd)
        )

    def _variances(self, log_sd: Array) -> Array:
        return with_error_bars(np.exp(2 * log_sd), self.error_bars)

    def _function(self, log_sd: Array) -> Latent:
        return Latent(self.solver.factor(self.first.kernel, self._variances(log_sd)), self.design)

    def _scatter(self, function: Latent, log_sd: Array) -> LaplaceEvidence:
        errors, variances = function.left_out()
        freedom = np.minimum(function.factor.noise / variances, 1)
        data = replace(self.data, y=np.column_stack([(freedom * errors) ** 2, freedom]), y_sd=self.error_bars)
        return LaplaceEvidence(self.second, data, Trend("constant", data.inputs), self.second_solver, log_sd[None])

    def learn(self) -> tuple["GP", Array]:
        """The learned model and its state. It sets out from the best fit with even noise."""
        even = self.gp.replaced(likelihood=Noise())
        even = Learner(even, ExactEvidence(self.data, self.design.trend, self.solver)).learn()
        self.first = self.first.replaced(kernel=even.kernel)
        log_sd = np.full(len(self.data), np.log(even.noise.sd))
        for turn in range(MOST_LEARNING_ROUNDS):
            with one_thread():
                scatter = self._scatter(self._function(log_sd), log_sd)
            if self.second.learned():
                learner = Learner(self.second, scatter)
                self.second = learner.refine() if turn else learner.learn()
            earlier, log_sd = log_sd, scatter.modes(self.second)[0]
            if self.first.learned():
                data = replace(self.data, y_sd=np.sqrt(self._variances(log_sd)))
                self.first = Learner(self.first, ExactEvidence(data, self.design.trend, self.solver)).refine()
            if np.sqrt(np.mean((log_sd - earlier) ** 2)) < LEARNING_TOLERANCE:
                break
        likelihood = VaryingNoise(self.second.kernel)
        return self.gp.replaced(kernel=self.first.kernel, likelihood=likelihood), log_sd[None]

    def condition(self, state: Array | None, settled: bool) -> Conditioned:
        log_sd = np.full(len(self.data), np.log(0.3 * self.design.amplitude)) if state is None else state[0]
        with one_thread():
            for remaining in reversed(range(1 if settled else MOST_ROUNDS)):
                function = self._function(log_sd)
                scatter = self._scatter(function, log_sd)
                second = scatter.condition(self.second, FINAL_TOLERANCE)
                noise = second.processes[0]
                mode = noise.fitted()
                if not remaining or np.sqrt(np.mean((mode - log_sd) ** 2)) < FINAL_TOLERANCE:
                    break
                log_sd = mode
        # The second process is charged for its wiggles. Its level is free, as the sd of even noise is.
        charge = second.log_evidence - Scatter().log_density(scatter.data.observed, log_sd).sum()
        charge += 0.5 * noise.weights.log_det - noise.design.log_prior_height
        method = "the noise's log sd by Laplace's method"
        return Conditioned((function, noise), function.log_evidence + float(charge), log_sd[None], method)
