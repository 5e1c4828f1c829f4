"""The climb of evidence times prior, which every model that learns parameters makes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ogive.arrays import Array
from ogive.hyperparameters.newton import MOST_STEPS, Optimum, maximise
from ogive.inference.objective import Evaluation
from ogive.solvers.base import OutOfReach


class Prior(Protocol):
    """On the unconstrained forms of some parameters."""

    bounds: Array  # a row of lower ends and a row of upper ones
    strides: Array  # a usual step in each

    def evaluate(self, unconstrained: Array) -> Evaluation: ...


@dataclass(frozen=True)
class Peak(Optimum):
    """Its `value` is the log of evidence times prior."""

    log_prior: float

    @property
    def log_evidence(self) -> float:
        return self.value - self.log_prior if np.isfinite(self.value) else -math.inf

    @property
    def integrated_evidence(self) -> float:
        """With the parameters integrated out by Laplace's method. Minus infinity without an information matrix."""
        if not np.isfinite(self.value) or self.information is None:
            return -math.inf
        return float(self.value - np.linalg.slogdet(self.information / (2 * math.pi))[1] / 2)


def log_posterior(evidence: Callable[[Array], Evaluation], prior: Prior, unconstrained: Array) -> Evaluation:
    """The log of evidence times prior, which is minus infinity where the evidence cannot be computed."""
    belief = prior.evaluate(unconstrained)
    fall = Evaluation(-np.inf, belief.gradient, None)
    try:
        found = evidence(unconstrained)
    except OutOfReach:
        return fall
    return found + belief if np.isfinite(found.gradient).all() else fall


def climb(
    evidence: Callable[[Array], Evaluation],
    prior: Prior,
    start: Array,
    tolerance: float,
    goal: float = -math.inf,
    steps: int = MOST_STEPS,
) -> Peak:
    """Stops when another step promises less than `tolerance`, or the log evidence plainly cannot reach `goal`."""
    goal += prior.evaluate(start).value
    posterior = partial(log_posterior, evidence, prior)
    found = maximise(posterior, start, prior.bounds, prior.strides, tolerance, goal, steps)
    return Peak(**vars(found), log_prior=prior.evaluate(found.point).value)
