"""Which kind of inference a likelihood gets. The data here is on the model's scale, after any transform."""

from typing import TYPE_CHECKING

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.learning import Learner, Objective
from ogive.hyperparameters.outliers import rival_start
from ogive.inference import exact
from ogive.inference.blocks import BlockEvidence
from ogive.inference.conditioned import Conditioned
from ogive.inference.heteroscedastic import UnevenEvidence
from ogive.inference.laplace import LaplaceEvidence
from ogive.kernels.deep import learning_networks
from ogive.kernels.radial import Radial
from ogive.likelihoods.base import NonGaussian
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.varying import VaryingNoise
from ogive.solvers.base import FEW_COLUMNS, Factor, Solver
from ogive.solvers.choice import choose_solver

if TYPE_CHECKING:
    from ogive.model.gp import GP


def _solver(gp: "GP", data: Data, name: str | None = None) -> type[Solver]:
    return choose_solver(name or gp.solver, gp.kernel, data.x, latent=isinstance(gp.likelihood, NonGaussian))


def objective(gp: "GP", data: Data, solver: str | None = None, state: Array | None = None) -> Objective:
    trend, bound = gp.trend(data), _solver(gp, data, solver)(data.x)
    if isinstance(gp.likelihood, NonGaussian):
        return LaplaceEvidence(gp, data, trend, bound, state)
    if isinstance(gp.likelihood, VaryingNoise):
        return UnevenEvidence(gp, data, trend, bound, state)
    return exact.ExactEvidence(data, trend, bound, gp.outputs)


def learning_objective(gp: "GP", data: Data) -> Objective:
    """What learning climbs: the evidence, or for one radial kernel in many columns that of exact blocks.

    No block would show a second, broader term. Student-t and varying noise need all the rows together.
    """
    whole = objective(gp, data)
    is_plain = isinstance(gp.kernel, Radial) and not isinstance(gp.likelihood, StudentT | VaryingNoise)
    if not is_plain or whole.solver.is_exact or data.x.shape[1] <= FEW_COLUMNS:
        return whole
    return BlockEvidence(whole, lambda rows: objective(gp, data.take(rows), "dense"))


def learn(gp: "GP", data: Data) -> tuple["GP", Array | None]:
    """The model with its learned values, and a state from which conditioning has little left to do."""
    if not gp.learned() and not learning_networks(gp.kernel):
        return gp, None
    evidence = learning_objective(gp, data)
    if isinstance(evidence, UnevenEvidence):
        return evidence.learn(), evidence.log_sd[None]
    learned = Learner(gp, evidence).learn()
    if not isinstance(evidence, LaplaceEvidence):
        return learned, evidence.modes_near(learned) if isinstance(evidence, BlockEvidence) else None
    if isinstance(gp.likelihood, StudentT) and (
        start := rival_start(gp, learned, data, evidence.modes(learned)[0])
    ):
        other = LaplaceEvidence(gp, data, evidence.trend, evidence.solver, start[1])
        rival = Learner(start[0], other).refine()
        if other.value(rival) > evidence.value(learned):
            learned, evidence = rival, other
    return learned, evidence.modes_near(learned)


def condition(
    gp: "GP", data: Data, solver: str | None, state: Array | None, settled: bool, earlier: Factor | None
) -> Conditioned:
    if isinstance(gp.likelihood, Noise):
        latent = exact.condition(gp, data, _solver(gp, data, solver), earlier)
        return Conditioned((latent,), latent.log_evidence)
    evidence = objective(gp, data, solver, state)
    assert isinstance(evidence, LaplaceEvidence | UnevenEvidence)
    return evidence.condition(gp, tolerance=float("inf")) if settled else evidence.condition(gp)
