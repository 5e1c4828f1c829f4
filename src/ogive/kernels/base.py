"""What every kernel can do."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, OperationError
from ogive.kernels.columns import InputColumn, numbered_columns
from ogive.kernels.data_scales import DataScales
from ogive.kernels.markov import Form
from ogive.kernels.pairs import Aligned, AllPairs, Pairs, Slope
from ogive.kernels.parameters import Guess
from ogive.kernels.parametrised import Parametrised

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


class Kernel(Parametrised):
    """A covariance function. Kernels add, multiply and scale; `kernel(x)` is a covariance matrix.

    The methods that take `Pairs` need a kernel that went through `bind` and has all its values.
    """

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    @abstractmethod
    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        """A copy fitted to these inputs: columns looked up, and omitted parameters spelled out."""

    @abstractmethod
    def guesses(self, scales: DataScales) -> list[Guess]:
        """One for each learned parameter."""

    @abstractmethod
    def values(self, pairs: Pairs) -> Array:
        """k(a, b), as a new array of the pairs' shape."""

    @abstractmethod
    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        """The values, and their slopes in the order of `learned()`. These may share memory: change neither."""

    @abstractmethod
    def input_gradient(self, pairs: Pairs) -> Array:
        """∂k(a, b)/∂a, with the columns along a new first axis."""

    @abstractmethod
    def with_unit_amplitude(self) -> Self:
        """A copy whose overall size is 1 if it was left out: another factor of a product learns it."""

    @abstractmethod
    def leaves(self) -> list["Kernel"]:
        """The elementary kernels inside, in order."""

    @property
    def stationary(self) -> bool:
        """Whether the covariance depends on the gap between two inputs alone."""
        return all(leaf.stationary for leaf in self.leaves())

    @property
    def smoothness(self) -> float:
        """How many times a draw can be differentiated."""
        return min(leaf.smoothness for leaf in self.leaves())

    @property
    def terms(self) -> tuple["Kernel", ...]:
        """The kernels that add up to this one."""
        return (self,)

    def reserving(self, columns: Sequence[InputColumn]) -> Sequence[InputColumn]:
        """The columns, with a mark on any that the other kernels of a sum or a product are to leave alone."""
        return columns

    def state_space(self) -> Form | None:
        """An elementary kernel's form for the state-space solver, on one column, if it has one."""
        return None

    def gradient_along(self, pairs: Pairs, columns: Sequence[int]) -> Array:
        """`input_gradient` for some of the columns."""
        return self.input_gradient(pairs)[list(columns)]

    def diagonal(self, x: Array) -> Array:
        return self.values(Aligned(x, x))

    def __call__(self, x: Any, other: Any = None) -> Array:
        """The covariance between the rows of `x` and of `other` (or of `x` again), which hold numbers."""
        a = _numeric_rows(x)
        b = a if other is None else _numeric_rows(other)
        if a.shape[1] != b.shape[1]:
            raise OgiveError(f"the inputs have {a.shape[1]} and {b.shape[1]} columns; give both the same")
        names = getattr(x, "columns", None)
        columns = numbered_columns(a.shape[1]) if names is None else [InputColumn(str(name)) for name in names]
        bound = self.bind(columns, a)
        bound.require_values()
        return bound.values(AllPairs(a, b))

    def figure(self, x: Any = None, matrix: bool = False) -> "Figure":
        """What `plot` draws, as plain data."""
        from ogive.kernels.pictures import picture

        return picture(self, x, matrix)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, matrix: bool = False) -> "Axes":
        """Draws how the covariance varies along the numbers x, or with `matrix` that of every pair of them."""
        from ogive.figures import draw

        return draw(self.figure(x, matrix), ax)

    def __add__(self, other: "Kernel") -> "Kernel":
        from ogive.kernels.algebra import Sum

        if not isinstance(other, Kernel):
            raise OperationError(
                f"cannot add {other!r} to a kernel; add og.Constant(sd=...) for a level, "
                "and give noise to the model: og.GP(kernel, og.Noise())"
            )
        return Sum([self, other])

    def __radd__(self, other: Any) -> "Kernel":
        return self if isinstance(other, int) and other == 0 else self + other  # sum() starts from 0

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from ogive.kernels.algebra import Product

        return Product([self, _as_factor(other)])

    def __rmul__(self, other: float) -> "Kernel":
        return _as_factor(other) * self


def _as_factor(value: Any) -> Kernel:
    from ogive.kernels.linear import Scale

    if isinstance(value, Kernel):
        return value
    if not isinstance(value, Real):
        raise OperationError(f"cannot multiply a kernel by {value!r}; use a kernel or a positive number")
    if not 0 < float(value) < math.inf:
        raise OgiveError(f"a kernel can only be scaled by a positive number, got {value!r}")
    return Scale(float(value))


def _numeric_rows(x: Any) -> Array:
    try:
        if np.asarray(x).dtype.kind in "mMc":
            raise TypeError
        rows = np.atleast_1d(np.asarray(x, dtype=float))
    except (TypeError, ValueError):
        raise OgiveError("kernel(x) takes numbers; for dates and categories use og.GP(kernel)(x).cov") from None
    if rows.ndim > 2 or not rows.size or not np.isfinite(rows).all():
        raise OgiveError(f"x must be rows of finite numbers, got shape {rows.shape}; check it for gaps")
    return rows.reshape(len(rows), -1)
