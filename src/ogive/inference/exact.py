"""Inference under Gaussian noise, where the posterior and the evidence have closed forms."""

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import RowError
from ogive.inference.latent import Design, Latent, Weights
from ogive.inference.mean import Trend
from ogive.inference.objective import Evaluation, Objective
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels, LevelScales
from ogive.likelihoods.base import weighted
from ogive.likelihoods.noise import LET_NOISE
from ogive.solvers.base import Factor, Solver


class ExactEvidence(Objective):
    def __init__(self, data: Data, trend: Trend, solver: Solver, outputs: Levels | None = None) -> None:
        self.data, self.solver, self.design, self.outputs = data, solver, Design(trend, data.x, data.y), outputs

    def _noise(self, spec: Spec) -> Array:
        return _noise_of(spec, self.data)

    def evaluate(self, spec: Spec) -> Evaluation:
        factor = self.solver.factor(spec.kernel, self._noise(spec), learning=True)
        slopes = weighted(spec.noise.slopes(len(self.data), self.data.x), self.data.extras)
        score = factor.score(self.design.columns, slopes, lambda gram: Weights(gram).weighing())
        value = Weights(score.gram).log_evidence(score.log_det, self.design)
        return Evaluation(value, score.gradient, score.information)

    def value(self, spec: Spec) -> float:
        return Latent(self.solver.factor(spec.kernel, self._noise(spec), learning=True), self.design).log_evidence

    def on_rows(self, rows: Array) -> Objective:
        data = self.data.take(rows)
        return ExactEvidence(data, self.design.trend.within(data.x), self.solver.on(data.x), self.outputs)

    def scales(self) -> DataScales:
        if self.outputs is not None:
            return LevelScales.of(self.outputs, self.data.x, self.design.columns[:, 0], self.data.y)
        return DataScales(self.data.x, self.design.columns[:, 0], self.design.amplitude)

    def adapt(self, spec: Spec) -> bool:
        earlier, self.solver = self.solver, self.solver.adapted(spec.kernel, self._noise(spec))
        return self.solver is not earlier


def _noise_of(spec: Spec, data: Data) -> Array:
    noise = weighted(spec.noise.variances(len(data), data.error_bars, data.x), data.extras)
    return noise if data.blanks is None else noise + data.blank_variances()


def condition(spec: Spec, data: Data, solver: type[Solver], earlier: Factor | None = None) -> Latent:
    """`earlier` is the factor of the first rows of the data, if there is one."""
    noise = _noise_of(spec, data)
    if earlier is None:
        factor = solver(data.x).adapted(spec.kernel, noise).factor(spec.kernel, noise)
    else:
        factor = earlier.extended(data.x[len(earlier.noise) :], noise[len(earlier.noise) :])
    latent = Latent(factor, Design(spec.trend(data), data.x, data.y))
    if np.any(spec.noise.sd == 0):
        _require_interpolation(latent, data)
    return latent


def _require_interpolation(latent: Latent, data: Data) -> None:
    """Jitter must not stand in for noise: the fit has to pass through every noise-free row."""
    factor, design = latent.factor, latent.design
    alpha = factor.solve(design.columns) @ latent.weights.residual
    misses = np.abs(max(factor.jitter, 1e-16) * factor.kernel.diagonal(data.x) * alpha) * (factor.noise == 0)
    if misses.max() > 1e-2 * design.amplitude:
        row = int(np.argmax(misses))
        raise RowError(
            f"with no noise, {factor.kernel!r} cannot fit all the rows (it misses row ",
            data.given_row(row),
            f" by about {misses[row]:.2g}); {LET_NOISE}",
        )
