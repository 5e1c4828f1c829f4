"""A kernel multiplied out into terms, each a product of elementary state-space forms. No Numba is loaded here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product

from ogive.arrays import Array
from ogive.kernels.base import Composite, Kernel, Sum
from ogive.kernels.elementary import Elementary
from ogive.kernels.finite import Finite
from ogive.kernels.markov import Form

MOST_STATES = 600


@dataclass(frozen=True)
class Leaf:
    form: Form
    places: dict[str, int]  # of its learned parameters, in the whole kernel's `learned()`


@dataclass(frozen=True)
class StateSpaceTerm:
    """It has one block of the state for each product of its bases' functions."""

    leaves: tuple[Leaf, ...]
    owner: int  # its position in `kernel.terms`

    @cached_property
    def blocks(self) -> int:
        return math.prod(leaf.form.basis.count for leaf in self.leaves)

    @cached_property
    def size(self) -> int:
        return math.prod(len(leaf.form.chain.drift) for leaf in self.leaves if leaf.form.chain)


def expand(kernel: Kernel) -> list[StateSpaceTerm]:
    """Those with the largest blocks come first."""
    places = count()
    terms = [
        StateSpaceTerm(leaves, owner)
        for owner, part in enumerate(kernel.terms)
        for leaves in _products(part, places)
    ]
    return sorted(terms, key=lambda term: -term.size)


def _products(kernel: Kernel, places: Iterator[int]) -> list[tuple[Leaf, ...]]:
    if not isinstance(kernel, Composite):
        return [(Leaf(_form(kernel), {parameter.name: next(places) for parameter in kernel.learned()}),)]
    parts = [_products(part, places) for part in kernel.parts]
    if isinstance(kernel, Sum):
        return [leaves for part in parts for leaves in part]
    return [sum(choice, ()) for choice in product(*parts)]


def _form(leaf: Kernel) -> Form:
    form = leaf.state_space()
    assert form is not None
    return form


def state_size(kernel: Kernel) -> int:
    """Counted without multiplying out. A parameter that has no value yet counts as 1."""
    if isinstance(kernel, Composite):
        sizes = [state_size(part) for part in kernel.parts]
        return sum(sizes) if isinstance(kernel, Sum) else math.prod(sizes)
    term = StateSpaceTerm((Leaf(_form(_with_values(kernel)), {}),), 0)
    return term.blocks * term.size


def _with_values(leaf: Kernel) -> Kernel:
    return leaf.with_settings(p.at(1.0) if p.value is None else p.setting for p in leaf.parameters())


def time_columns(kernel: Kernel) -> list[int]:
    """Those along which the state moves. Kernels with finitely many features may read any others."""
    leaves = (leaf for leaf in kernel.leaves() if not isinstance(leaf, Finite))
    return sorted({position for leaf in leaves for position in getattr(leaf, "positions", ())})


def objection(kernel: Kernel, x: Array) -> str | None:
    if len(columns := time_columns(kernel)) > 1:
        return (
            f"it takes one input column, and the kernel has {len(columns)}; give the others a spline or "
            'indicators, or use solver="auto"'
        )
    for leaf in kernel.leaves():
        if _with_values(leaf).state_space() is None:
            return (
                f"{leaf!r} has no state-space form; build the kernel from matern, oscillator, wiener, periodic, "
                'cosine, linear and constant (matern with nu=3.5 is close to rbf), or use solver="auto"'
            )
        if isinstance(leaf, Elementary) and not isinstance(leaf, Finite) and leaf.categories():
            return 'it needs numbers or dates, and the column holds categories; use solver="auto"'
    return too_large(kernel)


def too_large(kernel: Kernel) -> str | None:
    if (size := state_size(kernel)) > MOST_STATES:
        return (
            f"{kernel!r} needs a state of {size:,} numbers, and the limit is {MOST_STATES}; "
            'multiply fewer periodic kernels, give them longer lengths, or use solver="auto"'
        )
    return None
