"""Which inference method a model gets. The data here is in the target's own units, before any transform."""

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.inference import exact
from ogive.inference.blocks import BlockEvidence
from ogive.inference.conditioned import Conditioned
from ogive.inference.heteroscedastic import HeteroscedasticEvidence
from ogive.inference.laplace import LaplaceEvidence
from ogive.inference.objective import Objective
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import varying_columns
from ogive.kernels.monotone import Unskewed
from ogive.kernels.radial import Radial
from ogive.solvers.base import FEW_COLUMNS, Factor, Solver
from ogive.solvers.choice import choose_solver

_ITERATIVE: dict[str, type[LaplaceEvidence | HeteroscedasticEvidence]] = {
    "laplace": LaplaceEvidence,
    "heteroscedastic": HeteroscedasticEvidence,
}


def _solver(spec: Spec, data: Data, name: str | None) -> type[Solver]:
    return choose_solver(name or spec.solver, spec.kernel, data.x, latent=spec.likelihood.inference == "laplace")


def _iterative(
    spec: Spec, data: Data, solver: str | None, modes: Array | None
) -> LaplaceEvidence | HeteroscedasticEvidence:
    method = _ITERATIVE[spec.likelihood.inference]
    return method(spec, spec.on_its_scale(data), spec.trend(data), _solver(spec, data, solver)(data.x), modes)


def objective(spec: Spec, data: Data, solver: str | None = None, modes: Array | None = None) -> Objective:
    """The log evidence on the model's own scale, so without a transform's Jacobian."""
    if not spec.is_exact:
        return _iterative(spec, data, solver, modes)
    bound = _solver(spec, data, solver)(data.x)
    return exact.ExactEvidence(spec.on_its_scale(data), spec.trend(data), bound, spec.outputs)


def learning_objective(spec: Spec, data: Data, modes: Array | None = None) -> Objective:
    """What learning climbs: the evidence, or for one radial kernel in many columns that of exact blocks.

    No block would show a second, broader term, and a posterior with several modes needs all the rows together.
    """
    whole = objective(spec, data, modes=modes)
    kernel = spec.kernel.kernel if isinstance(spec.kernel, Unskewed) else spec.kernel
    is_plain = isinstance(kernel, Radial) and spec.likelihood.unimodal
    if not is_plain or whole.solver.is_exact or varying_columns(data.x) <= FEW_COLUMNS:
        return whole

    def block(rows: Array) -> Objective:
        return objective(spec, data.take(rows), "dense", None if modes is None else modes[:, rows])

    return BlockEvidence(whole, block)


def infer(
    spec: Spec,
    data: Data,
    solver: str | None = None,
    *,
    modes: Array | None = None,
    settled: bool = False,
    sites: Array | None = None,
    version_1: bool = False,
    earlier: Factor | None = None,
) -> Conditioned:
    """Conditions a model that is bound to this data, at its present values.

    An iteration sets out from `modes`, and if those are `settled` goes no further. `earlier` is the factor of the
    data's first rows. For `sites` and `version_1`, see `Conditioned`.
    """
    if spec.is_exact:
        latent = exact.condition(spec, spec.on_its_scale(data), _solver(spec, data, solver), earlier)
        return Conditioned((latent,), latent.log_evidence)
    evidence = _iterative(spec, data, solver, modes)
    if isinstance(evidence, LaplaceEvidence):
        return evidence.condition(spec, float("inf") if settled else None, sites, version_1)
    return evidence.condition(spec, tolerance=float("inf")) if settled else evidence.condition(spec)
