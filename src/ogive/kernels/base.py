"""What every kernel can do, and the sums and products that its operators make."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce, singledispatch
from operator import iadd, imul
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ogive.arrays import Array, TableLike
from ogive.errors import OgiveError, OperationError
from ogive.kernels.columns import InputColumn, numbered_columns
from ogive.kernels.data_scales import DataScales
from ogive.kernels.markov import Form
from ogive.kernels.pairs import Aligned, AllPairs, Pairs, Slope
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.parametrised import Parametrised

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


class Kernel(Parametrised):
    """The base of all covariance functions.

    Kernels are immutable. They add, multiply and scale, and `str(kernel)` is a text form that parses back. A
    parameter that is written is fixed, and one that is left out is learned. Each reads as an attribute.

    For a kernel of your own, subclass `Radial` or `Elementary`.

    Examples
    --------
    >>> kernel = og.RBF(sd=2, length=1) + 0.5 * og.Constant(sd=1)
    >>> og.parse_kernel(str(kernel)) == kernel
    True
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
    def leaves(self) -> list[Kernel]:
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
    def terms(self) -> tuple[Kernel, ...]:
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

    def __call__(self, x: TableLike, other: TableLike | None = None) -> Array:
        """The covariance matrix. Every parameter needs a value.

        Parameters
        ----------
        x : array_like
            Numbers, with a row for each point.
        other : array_like, optional
            More points. By default x again.

        Returns
        -------
        ndarray
            A row for each row of x, and a column for each row of `other`.

        Examples
        --------
        >>> og.RBF(sd=1, length=1)([0, 1]).round(2)
        array([[1.  , 0.61],
               [0.61, 1.  ]])
        """
        a = _numeric_rows(x)
        b = a if other is None else _numeric_rows(other)
        if a.shape[1] != b.shape[1]:
            raise OgiveError(f"the inputs have {a.shape[1]} and {b.shape[1]} columns; give both the same")
        names = getattr(x, "columns", None)
        columns = numbered_columns(a.shape[1]) if names is None else [InputColumn(str(name)) for name in names]
        bound = self.bind(columns, a)
        bound.require_values()
        return bound.values(AllPairs(a, b))

    def figure(self, x: TableLike | None = None, matrix: bool = False) -> Figure:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        x, matrix
            As for `plot`.

        Returns
        -------
        Figure
            For `ogive.figures.save`.

        Examples
        --------
        >>> picture = kernel.figure(matrix=True)
        """
        from ogive.kernels.pictures import picture

        return picture(self, x, matrix)

    def plot(self, ax: Axes | None = None, *, x: TableLike | None = None, matrix: bool = False) -> Axes:
        """Draws how the covariance varies along one input.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        x : array_like, optional
            The inputs. By default a few lengths around zero.
        matrix : bool, default False
            Draws the covariance of every pair instead.

        Returns
        -------
        Axes
            Those drawn on.

        Examples
        --------
        >>> ax = kernel.plot()
        """
        from ogive.figures import draw

        return draw(self.figure(x, matrix), ax)

    def __add__(self, other: Kernel) -> Kernel:
        if not isinstance(other, Kernel):
            raise OperationError(
                f"cannot add {other!r} to a kernel; add og.Constant(sd=...) for a level, "
                "and give noise to the model: og.GP(kernel, og.Noise())"
            )
        return Sum([self, other])

    def __radd__(self, other: Any) -> Kernel:
        return self if isinstance(other, int) and other == 0 else self + other  # sum() starts from 0

    def __mul__(self, other: Kernel | float) -> Kernel:
        return Product([self, as_factor(other)])

    def __rmul__(self, other: float) -> Kernel:
        return as_factor(other) * self


class Composite(Kernel):
    def __init__(self, parts: Iterable[Kernel]) -> None:
        nested = (part.parts if isinstance(part, type(self)) else (part,) for part in parts)
        self.parts: tuple[Kernel, ...] = tuple(part for group in nested for part in group)

    def _with_parts(self, parts: Iterable[Kernel]) -> Self:
        return self._changed(parts=tuple(parts))

    def parameters(self) -> list[Parameter]:
        return [parameter for part in self.parts for parameter in part.parameters()]

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._with_parts(part.with_settings(settings) for part in self.parts)

    def leaves(self) -> list[Kernel]:
        return [leaf for part in self.parts for leaf in part.leaves()]

    def reserving(self, columns: Sequence[InputColumn]) -> Sequence[InputColumn]:
        return reduce(lambda marked, part: part.reserving(marked), self.parts, columns)

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        columns = self.reserving(columns)
        return self._with_parts(part.bind(columns, x) for part in self.parts)


class Sum(Composite):
    @property
    def terms(self) -> tuple[Kernel, ...]:
        return self.parts

    def text(self, digits: int | None = None) -> str:
        return " + ".join(part.text(digits) for part in self.parts)

    def with_unit_amplitude(self) -> Self:
        return self._with_parts([self.parts[0].with_unit_amplitude(), *self.parts[1:]])

    def guesses(self, scales: DataScales) -> list[Guess]:
        # Terms of one kind that start alike stay alike, since their gradients are equal.
        kinds = [_kind(part) for part in self.parts]
        return [
            guess
            for position, part in enumerate(self.parts)
            for guess in part.guesses(replace(scales, twins=kinds[:position].count(kinds[position])))
        ]

    def values(self, pairs: Pairs) -> Array:
        return reduce(iadd, (part.values(pairs) for part in self.parts))

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        values, slopes = zip(*(part.differentiate(pairs) for part in self.parts), strict=True)
        return reduce(iadd, values[1:], values[0].copy()), [slope for some in slopes for slope in some]

    def input_gradient(self, pairs: Pairs) -> Array:
        return reduce(iadd, (part.input_gradient(pairs) for part in self.parts))


class Product(Composite):
    def text(self, digits: int | None = None) -> str:
        return " * ".join(f"({p.text(digits)})" if isinstance(p, Sum) else p.text(digits) for p in self.parts)

    def with_unit_amplitude(self) -> Self:
        return self._with_parts(part.with_unit_amplitude() for part in self.parts)

    def _carrier(self) -> int:
        """The factor that learns the product's amplitude: one told to, else a sum, else the first that can."""

        def claim(part: Kernel) -> tuple[bool, bool, bool]:
            can_learn = _learns_amplitude(part)
            return _learns_amplitude(part.terms[0].with_unit_amplitude()), can_learn, len(part.terms) > 1

        return max(range(len(self.parts)), key=lambda position: claim(self.parts[position]))

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        carrier, columns = self._carrier(), self.reserving(columns)
        parts = (part if j == carrier else part.with_unit_amplitude() for j, part in enumerate(self.parts))
        return self._with_parts(part.bind(columns, x) for part in parts)

    def guesses(self, scales: DataScales) -> list[Guess]:
        carrier, size = self._carrier(), 1.0
        found = [part.guesses(replace(scales, amplitude=1.0)) for part in self.parts]
        for position, part in enumerate(self.parts):
            if position != carrier:
                starts = zip(part.learned(), found[position], strict=True)
                started = part.with_unconstrained(p.role.to_unconstrained(guess.starts[0]) for p, guess in starts)
                size *= math.sqrt(np.mean(started.diagonal(scales.x))) or 1.0
        found[carrier] = self.parts[carrier].guesses(replace(scales, amplitude=scales.amplitude / size))
        return [guess for some in found for guess in some]

    def values(self, pairs: Pairs) -> Array:
        return reduce(imul, (part.values(pairs) for part in self.parts))

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        values, slopes = zip(*(part.differentiate(pairs) for part in self.parts), strict=True)
        total, found = reduce(np.multiply, values), []
        for position, own in enumerate(slopes):
            others = _product_without(values, position) if own else total
            for slope in own:
                is_amplitude = slope.values is values[position] and slope.gaps is None
                found.append(Slope(total, slope.scale) if is_amplitude else slope.times(others))
        return total, found

    def input_gradient(self, pairs: Pairs) -> Array:
        values = [part.values(pairs) for part in self.parts]
        parts = (part.input_gradient(pairs) * _product_without(values, j) for j, part in enumerate(self.parts))
        return reduce(iadd, parts)


@singledispatch
def as_factor(value: Any) -> Kernel:
    """What `value` stands for in a product. `algebra` adds the case of a number, whose kernel needs this module."""
    if not isinstance(value, Kernel):
        raise OperationError(f"cannot multiply a kernel by {value!r}; use a kernel or a positive number")
    return value


def _product_without(values: Sequence[Array], position: int) -> Array:
    return reduce(np.multiply, [*values[:position], *values[position + 1 :]])


def _learns_amplitude(kernel: Kernel) -> bool:
    return any(parameter.name in ("sd", "offset_sd") for parameter in kernel.terms[0].learned())


def _kind(kernel: Kernel) -> set[tuple[str, tuple[int, ...]]]:
    """Which distances a term learns, on which columns."""
    return {
        (parameter.name, getattr(leaf, "positions", ()))
        for leaf in kernel.leaves()
        for parameter in leaf.parameters()
        if parameter.name in ("length", "period")
    }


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
