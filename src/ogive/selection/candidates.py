"""A sum of named terms, fitted to some rows and scored by its evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import learn
from ogive.hyperparameters.learning import Learned, Learner
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.latent import Latent
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.queries.terms import columns_of
from ogive.solvers.state_space.terms import objection, state_size

Terms: TypeAlias = dict[str, Kernel]

TOLERANCE = 0.05
TOLERANCE_EACH = 4e-4  # for a row of a long series, where a move must gain far more than that
FEWEST_FILTERED, SQUARED_STATES_A_ROW = 200, 60  # rows, and state sizes, for which that solver is the quicker
MOST_DENSE_ROWS_OF_A_MAP = 2000  # beyond, Vecchia learns nearly the dense solver's parameters, far sooner


@dataclass(frozen=True, eq=False)
class Candidate:
    """`names` has one for each term, unless the kernel is the user's."""

    names: tuple[str, ...]
    spec: Spec
    rows: Data
    modes: Array | None = None
    climbed: Learned | None = None

    @property
    def terms(self) -> Terms:
        return dict(zip(self.names, self.spec.kernel.terms, strict=False))

    def without(self, *names: str) -> Terms:
        return {name: term for name, term in self.terms.items() if name not in names}

    def on(self, rows: Data) -> "Candidate":
        """The same on other rows. It is kept, since several moves screen all the rows of a series."""
        if rows is self.rows:
            return self
        return self._elsewhere.setdefault(id(rows), Candidate(self.names, self.spec, rows))

    @cached_property
    def _elsewhere(self) -> dict[int, "Candidate"]:
        return {}

    @cached_property
    def _learned(self) -> Learned:
        return self.climbed or _learner(self.spec, self.rows, self.modes).climb(tolerance=math.inf)

    @property
    def fit(self) -> float:
        """The log evidence at the best parameters, on the model's own scale."""
        return self._learned.log_evidence

    @property
    def score(self) -> float:
        """The same with the parameters integrated out. It compares within one likelihood and scale."""
        return self._learned.integrated_evidence

    @cached_property
    def post(self) -> FittedModel:
        return condition(self.spec, self.rows, quick_solver(self.spec, self.rows), modes=self.modes)

    @cached_property
    def latent(self) -> Latent:
        """The first process. Of several classes, the others are not worked out for it."""
        if self.modes is None or len(self.modes) == 1:
            return self.post.conditioned.processes[0]
        first = replace(self.rows, y=1.0 * (self.rows.y == 0), classes=(False, True))
        return condition(self.spec, first, quick_solver(self.spec, first), modes=self.modes[:1]).process

    @cached_property
    def pulls(self) -> Array:
        """S⁻¹(y − mean): the evidence rises for any new term that is correlated with this."""
        return self.latent.factor.solve(self.latent.design.columns) @ self.latent.weights.residual


def quick_solver(spec: Spec, rows: Data) -> str:
    """For the many fits of a search."""
    if spec.solver != "auto" or len(rows) <= FEWEST_FILTERED:
        return spec.solver
    if not objection(spec.kernel, rows.x):
        return "state_space" if state_size(spec.kernel) ** 2 < SQUARED_STATES_A_ROW * len(rows) else "auto"
    is_map = [column.kind for column in rows.inputs.columns] == ["number", "number"]
    return "vecchia" if is_map and spec.is_exact and len(rows) > MOST_DENSE_ROWS_OF_A_MAP else "auto"


def _learner(spec: Spec, rows: Data, modes: Array | None = None) -> Learner:
    return Learner(spec, objective(spec, rows, quick_solver(spec, rows), modes))


def climbed(
    names: tuple[str, ...],
    spec: Spec,
    rows: Data,
    goal: float = -math.inf,
    modes: Array | None = None,
    tolerance: float = TOLERANCE,
) -> Candidate | None:
    """From the present values, unless the solver or the data rule the model out. It gives up short of `goal`."""
    try:
        learner = _learner(spec, rows, modes)
        is_long = learner.objective.solver.has_linear_joint
        found = learner.climb(min(TOLERANCE_EACH * len(rows), 1.0) if is_long else tolerance, goal)
    except OgiveError:
        return None
    if not np.isfinite(found.integrated_evidence):
        return None
    return Candidate(names, found.spec, rows, learner.objective.modes_near(found.spec), found)


def learned(names: tuple[str, ...], spec: Spec, rows: Data) -> Candidate:
    """As `GP.fit` does it: from several starts and on growing subsets, for terms that have no values yet."""
    found, modes = learn(spec.replaced(solver=quick_solver(spec, rows)), rows)
    return Candidate(names, found.replaced(solver=spec.solver), rows, modes)


def glance(spec: Spec, rows: Data, modes: Array | None = None) -> float:
    """The log evidence at the present values, to compare with a candidate's `fit`."""
    # One look at a bare level does not repay loading and compiling the linear-time solver.
    is_bare = spec.solver == "auto" and len(rows) <= MOST_DENSE_ROWS_OF_A_MAP and not columns_of(spec.kernel)
    try:
        return objective(spec, rows, "dense" if is_bare else quick_solver(spec, rows), modes).value(spec)
    except OgiveError:
        return -math.inf
