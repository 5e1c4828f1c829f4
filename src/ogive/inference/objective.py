"""The evidence as a function of the hyperparameters, which is all that learning needs of an inference method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.solvers.base import Solver, shuffled_rows
from ogive.solvers.dense import Dense


@dataclass(frozen=True)
class Evaluation:
    value: float
    gradient: Array
    information: Array | None  # about minus the Hessian

    def __add__(self, other: "Evaluation") -> "Evaluation":
        """Of the sum of two functions."""
        one, two = self.information, other.information
        information = None if one is None or two is None else one + two
        return Evaluation(self.value + other.value, self.gradient + other.gradient, information)


def total(parts: Sequence[Evaluation]) -> Evaluation:
    return sum(parts[1:], parts[0])


class Objective(ABC):
    """The log evidence of some rows, as a function of the model's parameters."""

    solver: Solver

    @abstractmethod
    def evaluate(self, spec: Spec) -> Evaluation:
        """With the gradient over the unconstrained forms of `spec.learned()`."""

    @abstractmethod
    def value(self, spec: Spec) -> float: ...

    def rough_value(self, spec: Spec) -> float:
        """Good enough to tell whether another start is worth a climb."""
        return self.value(spec)

    @abstractmethod
    def on_rows(self, rows: Array) -> "Objective": ...

    @abstractmethod
    def scales(self) -> DataScales: ...

    @abstractmethod
    def adapt(self, spec: Spec) -> bool:
        """Lets the solver suit itself to these parameter values, and says whether it changed."""

    def modes_near(self, spec: Spec) -> Array | None:
        """Where inference iterates, latent values from which it has little left to do at these parameters."""
        return None

    def exact_blocks(self, size: int, most_rows: int) -> list["Objective"]:
        """Up to `most_rows` random rows, in blocks of at most `size` that each have the dense solver."""
        rows = shuffled_rows(self.solver.x)[:most_rows]
        blocks = [self.on_rows(some) for some in np.array_split(rows, -(-len(rows) // size))]
        for block in blocks:
            block.solver = Dense(block.solver.x)
        return blocks
