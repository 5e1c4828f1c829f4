"""Inference under Gaussian noise, where the posterior and the evidence have closed forms."""

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import RowError
from ogive.hyperparameters.learning import Objective
from ogive.hyperparameters.newton import Evaluation
from ogive.inference.latent import Design, Latent, Weights
from ogive.inference.mean import Trend
from ogive.kernels.data_scales import DataScales
from ogive.kernels.levels import Levels, LevelScales
from ogive.solvers.base import Factor, Solver

if TYPE_CHECKING:
    from ogive.model.gp import GP

_LET_NOISE = "leave the noise's sd out, so that it is learned, or give one above zero"


class ExactEvidence(Objective):
    def __init__(self, data: Data, trend: Trend, solver: Solver, outputs: Levels | None = None) -> None:
        self.data, self.solver, self.design, self.outputs = data, solver, Design(trend, data.x, data.y), outputs

    def _noise(self, gp: "GP") -> Array:
        return gp.noise.variances(len(self.data), self.data.y_sd, self.data.x)

    def evaluate(self, gp: "GP") -> Evaluation:
        factor = self.solver.factor(gp.kernel, self._noise(gp), learning=True)
        slopes = gp.noise.slopes(len(self.data), self.data.x)
        score = factor.score(self.design.columns, slopes, lambda gram: Weights(gram).weighing())
        value = Weights(score.gram).log_evidence(score.log_det, self.design)
        return Evaluation(value, score.gradient, score.information)

    def value(self, gp: "GP") -> float:
        return Latent(self.solver.factor(gp.kernel, self._noise(gp), learning=True), self.design).log_evidence

    def on_rows(self, rows: Array) -> Objective:
        data = self.data.take(rows)
        return ExactEvidence(data, self.design.trend.within(data.x), self.solver.on(data.x), self.outputs)

    def scales(self) -> DataScales:
        if self.outputs is not None:
            return LevelScales.of(self.outputs, self.data.x, self.design.columns[:, 0], self.data.y)
        return DataScales(self.data.x, self.design.columns[:, 0], self.design.amplitude)

    def adapt(self, gp: "GP") -> bool:
        earlier, self.solver = self.solver, self.solver.adapted(gp.kernel, self._noise(gp))
        return self.solver is not earlier


def condition(gp: "GP", data: Data, solver: type[Solver], earlier: Factor | None = None) -> Latent:
    """`earlier` is the factor of the first rows of the data, if there is one."""
    noise = gp.noise.variances(len(data), data.y_sd, data.x)
    if earlier is None:
        factor = solver(data.x).adapted(gp.kernel, noise).factor(gp.kernel, noise)
    else:
        factor = earlier.extended(data.x[len(earlier.noise) :], noise[len(earlier.noise) :])
    latent = Latent(factor, Design(gp.trend(data), data.x, data.y))
    if np.any(gp.noise.sd == 0):
        _require_interpolation(latent, data)
    return latent


def require_consistent(gp: "GP", data: Data) -> None:
    """Refuses two noise-free values at one input that differ."""
    if gp.noise.learned() or np.any(gp.noise.sd > 0):
        return
    exact = np.arange(len(data)) if data.y_sd is None else np.flatnonzero(data.y_sd == 0)
    order = exact[np.lexsort(data.x[exact].T)]
    x, y = data.x[order], data.y[order]
    differ = np.abs(np.diff(y)) > 1e-9 * np.ptp(data.y) + 1e-15 * np.abs(y[1:])
    for place in np.flatnonzero((x[1:] == x[:-1]).all(axis=1) & differ):
        first, second = (data.given_row(row) for row in order[place : place + 2])
        values = f"{data.target} = {y[place]:.10g} and {y[place + 1]:.10g}"
        fault = f" have the same input but {values}, which cannot be with no noise; {_LET_NOISE}"
        raise RowError("rows ", first, " and ", second, fault)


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
            f" by about {misses[row]:.2g}); {_LET_NOISE}",
        )
