"""Which kind of inference a likelihood gets. The data here is on the model's scale, after any transform."""

from typing import TYPE_CHECKING

from ogive.arrays import Array
from ogive.likelihoods.base import NonGaussian
from ogive.likelihoods.varying import VaryingNoise
from ogive.model import exact
from ogive.model.conditioned import Conditioned
from ogive.model.data import Data
from ogive.model.laplace import FINAL_TOLERANCE, LaplaceEvidence
from ogive.model.learning import Learner, Objective
from ogive.model.mean import Trend
from ogive.model.uneven import UnevenNoise
from ogive.solvers.base import Factor, Solver
from ogive.solvers.choice import choose_solver

if TYPE_CHECKING:
    from ogive.model.gp import GP


def _solver(gp: "GP", data: Data, name: str | None = None) -> type[Solver]:
    return choose_solver(name or gp.solver, gp.kernel, data.x, latent=isinstance(gp.likelihood, NonGaussian))


def objective(gp: "GP", data: Data) -> Objective:
    """Not for varying noise, which has one for each of its two processes."""
    trend, solver = Trend.on(gp.mean, data.inputs, data.x), _solver(gp, data)(data.x)
    if isinstance(gp.likelihood, NonGaussian):
        return LaplaceEvidence(gp, data, trend, solver)
    return exact.ExactEvidence(data, trend, solver)


def learn(gp: "GP", data: Data) -> tuple["GP", Array | None]:
    """The model with its learned values, and a state from which conditioning has little left to do."""
    if not gp.learned():
        return gp, None
    if isinstance(gp.likelihood, VaryingNoise):
        return UnevenNoise(gp, data, _solver(gp, data)).learn()
    evidence = objective(gp, data)
    gp = Learner(gp, evidence).learn()
    return gp, evidence.modes_near(gp) if isinstance(evidence, LaplaceEvidence) else None


def condition(
    gp: "GP", data: Data, solver: str | None, state: Array | None, settled: bool, earlier: Factor | None
) -> Conditioned:
    chosen = _solver(gp, data, solver)
    if isinstance(gp.likelihood, VaryingNoise):
        return UnevenNoise(gp, data, chosen).condition(state, settled)
    if isinstance(gp.likelihood, NonGaussian):
        evidence = LaplaceEvidence(gp, data, Trend.on(gp.mean, data.inputs, data.x), chosen(data.x), state)
        return evidence.condition(gp, float("inf") if settled else FINAL_TOLERANCE)
    latent = exact.condition(gp, data, chosen, earlier)
    return Conditioned((latent,), latent.log_evidence)
