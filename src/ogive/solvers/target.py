"""What is predicted: the function, some of its terms, or a derivative of either."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.pairs import Aligned, Pairs


@dataclass(frozen=True)
class Target:
    """A linear functional g of the process f. Solvers need only its covariances, or `terms` and `derivative`."""

    terms: tuple[int, ...] | None = None  # positions in `kernel.terms`; None for all
    derivative: int | None = None  # the column to differentiate along
    step: float = 0.0  # for the derivative's prior: about a millionth of the shortest scale along that column

    def is_all_of(self, kernel: Kernel) -> bool:
        """Whether it is the process itself."""
        return self.derivative is None and (self.terms is None or len(self.terms) == len(kernel.terms))

    def part(self, kernel: Kernel) -> Kernel:
        return kernel if self.terms is None else add_up([kernel.terms[term] for term in self.terms])

    def cross(self, kernel: Kernel, pairs: Pairs) -> Array:
        """Cov(g(a), f(b))."""
        part = self.part(kernel)
        return part.values(pairs) if self.derivative is None else part.input_gradient(pairs)[self.derivative]

    def prior(self, kernel: Kernel, pairs: Aligned) -> Array:
        """Cov(g(a), g(b)), on an `Aligned` or an `AllPairs`."""
        if self.derivative is None:
            return self.cross(kernel, pairs)
        shift = np.eye(pairs.width)[self.derivative] * self.step
        above, below = (type(pairs)(pairs.a, pairs.b + move) for move in (shift, -shift))
        moved = above.right(self.derivative) - below.right(self.derivative)  # the step as it was rounded
        return (self.cross(kernel, above) - self.cross(kernel, below)) / moved


FUNCTION = Target()
