"""What a solver does. Throughout, S = K + diag(noise) is the covariance of the observed rows.

The data `y` is a matrix with a row per observation: the target, then each basis function of the mean.
Solvers treat those columns alike, and the model combines them. Rows are always in the caller's order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.gaussian import Covariance
from ogive.kernels.base import Kernel
from ogive.solvers.target import Target

MOST_EXACT_ROWS = 10_000  # that are factorised once, for predictions
FEW_COLUMNS = 3  # beyond, a row's nearest neighbours are no longer near
MOST_FACTORISED = 6000  # points, for a draw

# From the Gram matrix yᵀS⁻¹y to (r, M): the combination y @ r is the residual, and the symmetric
# matrix M weighs whatever else the objective takes from the Gram matrix. Its first row and
# column hold only cross terms, which the information leaves out.
Weigh: TypeAlias = Callable[[Array], tuple[Array, Array]]


class OutOfReach(OgiveError):
    """Parameter values that are past a solver's limit. Learning takes them as a step too far."""


@dataclass(frozen=True)
class Score:
    """The gradient is that of −½ log|S| − ½ tr((r rᵀ + M) yᵀS⁻¹y), with r and M held.

    It runs over the unconstrained forms of `kernel.learned()`, then over the rows of `noise_slopes`.
    `information` approximates minus the Hessian, for Newton steps; without it learning takes more steps.
    """

    log_det: float
    gram: Array
    gradient: Array
    information: Array | None


class Predictor(ABC):
    """Predictions from one factor and one y."""

    is_threaded: ClassVar[bool] = True  # it shares its rows among threads itself, so a caller must not

    @abstractmethod
    def __call__(self, x: Array, target: Target, variance: bool) -> tuple[Array, Array | None]:
        """The target's mean at each row of x given each column of y, and if wanted its variance (≥ 0).

        Memory grows only with the size of the result.
        """

    def stacked(self, predictors: Sequence[Self]) -> Callable[[Array], tuple[Array, Array]]:
        """The function's means and variances from ones like this with other parameters, along a first axis.

        It is only asked of a solver with `most_stacked_rows`.
        """
        raise NotImplementedError

    def gradient(self, x: Array, steps: Array) -> Array:
        """The means' slopes, as (columns of x, rows, columns of y). `steps` has a `Target.step` a column."""
        return np.stack([self(x, Target(derivative=j, step=step), False)[0] for j, step in enumerate(steps)])


class Factor(ABC):
    """S for one kernel and one noise variance per row. Work may wait until it is needed. It pickles."""

    jitter: float = 0.0  # the share by which K's diagonal was raised so that S could be factorised

    def __init__(self, solver: "Solver", kernel: Kernel, noise: Array) -> None:
        self.solver, self.kernel, self.noise = solver, kernel, noise

    @abstractmethod
    def evidence_terms(self, y: Array) -> tuple[float, Array]:
        """log|S| and yᵀS⁻¹y."""

    @abstractmethod
    def score(self, y: Array, noise_slopes: Array, weigh: Weigh) -> Score:
        """`noise_slopes` has a row of ∂noise/∂θ for each noise parameter.

        This is the last thing asked of a factor made for learning, which it may use up.
        """

    @abstractmethod
    def solve(self, y: Array) -> Array:
        """S⁻¹y."""

    @abstractmethod
    def inverse_diagonal(self) -> Array:
        """The diagonal of S⁻¹, which gives leave-one-out predictions and the latent variances."""

    @abstractmethod
    def predictor(self, y: Array) -> Predictor:
        """Does the work that all predictions from this y share."""

    @abstractmethod
    def covariance(self, x: Array, target: Target) -> Covariance:
        """The target's joint posterior covariance at x, computed only as far as it is asked for."""

    def with_noise(self, noise: Array) -> "Factor":
        """The same kernel with other noise, reusing what it can. This factor is not used afterwards."""
        return type(self)(self.solver, self.kernel, noise)

    def extended(self, x: Array, noise: Array) -> "Factor":
        """A factor with more rows at the end. This one stays as it is."""
        solver = self.solver.on(np.vstack([self.solver.x, x]))
        return solver.factor(self.kernel, np.concatenate([self.noise, noise]))

    @property
    def local_terms(self) -> tuple[int, ...]:
        """The positions of the kernel's terms that are predicted from a point's neighbours alone."""
        return ()

    def settled(self, y: Array, by_terms: bool) -> "Factor":
        """Makes the choices for prediction that depend on the data; `y` is one column, without its mean.

        With `by_terms`, the kernel's terms are wanted apart, and not only their sum.
        """
        return self

    @property
    def approximation(self) -> str | None:
        """How this differs from exact conditioning, in a few words for the summary."""
        return None


class Solver(ABC):
    """A method, bound to the observed inputs. It keeps what all parameter values share.

    Code outside this package asks for the traits below, and never tests a solver's name or class.
    """

    name: ClassVar[str]
    is_exact: ClassVar[bool] = True  # otherwise it leans on neighbours, and no joint answer can cover all the rows
    holds_matrices: ClassVar[bool] = False  # each factor is n × n, and a joint covariance is cheap to write out
    has_stand_in: ClassVar[bool] = False  # under large noise, `LowRank` gives nearly its answers far sooner
    has_linear_joint: ClassVar[bool] = False  # a joint answer at m points costs O(n + m), however large m is
    takes_any_kernel: ClassVar[bool] = True  # otherwise `objection` refuses some, such as the infinitely smooth

    processes = 1  # how many factors the model keeps, one for each class
    most_stacked_rows = 0  # up to so many new rows, `Predictor.stacked` is the quicker way
    resolution = 0.0  # a gain in log evidence that is lost in the method's own error, so learning need not chase it

    def __init__(self, x: Array) -> None:
        self.x = x

    def on(self, x: Array) -> Self:
        """The same method on other inputs."""
        return type(self)(x)

    @abstractmethod
    def factor(self, kernel: Kernel, noise: Array, learning: bool = False) -> Factor:
        """With `learning`, the factor serves only until the next one is made, and need not predict."""

    def sharing(self, kernel: Kernel) -> AbstractContextManager[None]:
        """Inside the block, factors of this kernel may share the work that does not depend on the noise."""
        return nullcontext()

    @classmethod
    def objection(cls, kernel: Kernel, x: Array) -> str | None:
        """Why this solver cannot serve that bound kernel on these inputs, if it cannot."""
        return None

    def warm_ups(self) -> list[Array]:
        """Growing sets of rows on which learning can get close before it pays for all of them."""
        return []

    def adapted(self, kernel: Kernel, noise: Array) -> Self:
        """A solver better suited to these parameter values, or this one if it is as good.

        Learning asks before it starts and whenever it has converged, and goes on if it gets a new one.
        """
        return self


def shuffled_rows(x: Array) -> Array:
    """The rows in a random order that depends neither on the order they came in nor on the columns' units."""
    return np.lexsort(x.T)[np.random.default_rng(0).permutation(len(x))]


def nested_subsets(x: Array, smallest: int, ratio: float) -> list[Array]:
    """Random sets of rows, each `ratio` times the one before. They do not depend on the order of the rows."""
    order = shuffled_rows(x)
    sizes = []
    size = len(x) / ratio
    while size >= smallest:
        sizes.append(int(size))
        size /= ratio
    return [np.sort(order[:size]) for size in reversed(sizes)]
