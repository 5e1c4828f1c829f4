"""Sums and products of kernels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import iadd, imul
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.linear import Constant
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import Guess, Parameter, Setting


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


def add_up(terms: Sequence[Kernel]) -> Kernel:
    """The sum of any number of bound kernels, none included."""
    return Sum(terms) if len(terms) > 1 else terms[0] if terms else Constant(sd=0.0)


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
