"""Sums of named terms, fitted to one column and scored by their evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.learning import Learner
from ogive.inference.fitted import condition
from ogive.inference.latent import Latent
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.solvers.state_space.terms import objection, state_size

Terms: TypeAlias = dict[str, Kernel]

TOLERANCE = 0.05
MOST_DENSE_ROWS = 600  # a search repays loading the linear-time solver sooner than one fit does
RUNS = 6


@dataclass(frozen=True, eq=False)
class Candidate:
    names: tuple[str, ...]
    spec: Spec
    data: Data  # all the rows, though it may have been scored on fewer
    score: float = -math.inf  # the log evidence, with the parameters integrated out by Laplace's method
    fit: float = -math.inf  # the log evidence at the best parameters, on the model's own scale

    @property
    def terms(self) -> Terms:
        return dict(zip(self.names, self.spec.kernel.terms, strict=False))

    def without(self, *names: str) -> Terms:
        return {name: term for name, term in self.terms.items() if name not in names}

    @cached_property
    def latent(self) -> Latent:
        return condition(on_fast_solver(self.spec, self.data), self.data).conditioned.processes[0]

    @cached_property
    def pulls(self) -> Array:
        """S⁻¹(y − mean): the evidence rises for any new term that is correlated with this."""
        return self.latent.factor.solve(self.latent.design.columns) @ self.latent.weights.residual


def on_fast_solver(spec: Spec, data: Data) -> Spec:
    if spec.solver != "auto" or len(data) <= MOST_DENSE_ROWS or objection(spec.kernel, data.x):
        return spec
    return spec.replaced(solver="state_space") if state_size(spec.kernel) < len(data) / 8 else spec


def sample_of(data: Data, count: int) -> Data:
    """Runs of neighbouring rows, which show the short scales, and as many rows again from all over."""
    if len(data) <= 1.5 * count:
        return data
    length = count // (2 * RUNS)
    runs = np.linspace(0, len(data) - length, RUNS).astype(int)[:, None] + np.arange(length)
    scattered = np.random.default_rng(0).choice(len(data), count // 2, replace=False)
    return data.take(np.lexsort((data.y, data.x[:, 0]))[np.union1d(runs, scattered)])


class Judge:
    """Scores models of the data on at most about `rows` of its rows."""

    def __init__(self, data: Data, rows: int) -> None:
        self.data, self.sample = data, sample_of(data, rows)

    def _model(self, like: Spec, terms: Terms) -> Spec:
        return like.replaced(kernel=add_up(list(terms.values()))).bound_to(self.data)

    def glance(self, like: Spec, terms: Terms) -> float:
        """The evidence at the terms' present values, to compare with a candidate's `fit`."""
        spec = self._model(like, terms)
        try:
            return objective(on_fast_solver(spec, self.sample), self.sample).value(spec)
        except OgiveError:
            return -math.inf

    def fit(self, like: Spec, terms: Terms) -> Candidate:
        """Learns from the present values. `like` supplies all but the kernel.

        A model that the solver or the data rule out scores minus infinity.
        """
        unfitted = Candidate(tuple(terms), self._model(like, terms), self.data)
        spec = unfitted.spec
        try:
            evidence = objective(on_fast_solver(spec, self.sample), self.sample)
            learned = Learner(spec, evidence).climb(TOLERANCE)
        except OgiveError:
            return unfitted
        if not np.isfinite(learned.integrated_evidence):
            return unfitted
        score = learned.integrated_evidence + spec.log_jacobian(self.sample)
        return replace(unfitted, spec=learned.spec, score=score, fit=learned.log_evidence)
