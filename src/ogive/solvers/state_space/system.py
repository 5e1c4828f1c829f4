"""A kernel as a linear system, tabulated for the compiled loops a stretch of times at once."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.solvers.state_space.disturbances import fill_disturbances
from ogive.solvers.state_space.terms import Term, expand, too_large
from ogive.solvers.target import Target

ROWS_WORTH_UNROLLING = 50_000  # from here a small state repays a filter compiled for its own size
LONGEST_STRETCH = 16_000  # its planes still fit in the processor's cache
Slopes = dict[int, Array]  # by the place of a learned parameter


class TooLarge(OgiveError):
    """The state would be past its limit."""


class Table(NamedTuple):
    """`planes` has a column for each step, and its first row is zero.

    `rows[entry]` names the planes that hold an entry and, if they were asked for, its slope by each parameter.
    The entries are the noise, each block's feature, each block's A and each block's Q.
    """

    planes: Array
    rows: Array

    def offsets(self, lanes: Sequence[int] = (0,)) -> Array:
        return np.ascontiguousarray(self.rows[:, lanes]) * self.planes.shape[1]


class System:
    def __init__(self, kernel: Kernel, times: Array) -> None:
        if reason := too_large(kernel):
            raise TooLarge(f"the state_space solver cannot be used: {reason}")
        self.terms, self.origin = expand(kernel), float(times[len(times) // 2])
        self.sizes = np.array([term.size for term in self.terms for _ in range(term.blocks)])
        self.width, self.entries = int(self.sizes.sum()), int(self.sizes @ self.sizes)
        self.cells = (self.width**2 + self.entries) // 2
        small = self.width <= 4 and len(self.sizes) <= 2 and self.sizes[0] == self.sizes[-1]
        unroll = small and len(times) >= ROWS_WORTH_UNROLLING
        self.unrolled = ((0,) * len(self.sizes), (0,) * self.sizes[0]) if unroll else ((), ())
        self.stretch = int(np.clip(2e7 / (self.cells * self.sizes[0] + 100 * self.width), 16, LONGEST_STRETCH))

    def start(self, lanes: int = 1) -> Array:
        """The filter's state before any data: P = I, and no update owed."""
        state = aligned(self.cells + 2 * self.width, lanes)
        state.fill(0.0)
        for end, size in zip(np.cumsum(self.sizes * np.cumsum(self.sizes)), self.sizes, strict=True):
            state[end - size * size : end : size + 1, 0] = 1.0
        return state

    def work(self, lanes: int = 1) -> Array:
        return aligned(2 * self.entries + (2 + 2 * self.sizes[0]) * self.width, lanes)

    def table(
        self, times: Array, previous: float | None, noise_slopes: Slopes | None = None, count: int = 0
    ) -> Table:
        """The steps from `previous` through `times`, with the slopes by `count` parameters."""
        blocks, before = (
            len(self.sizes),
            np.concatenate([times[:1] if previous is None else [previous], times[:-1]]),
        )
        rows = np.zeros((1 + blocks + 2 * self.entries, 1 + count), dtype=np.intp)
        parts: list[tuple[int, Array]] = [(0, np.zeros((1, 1)))]

        def put(entry: int, lane: int, values: Array, copies: int = 1) -> None:
            first = parts[-1][0] + len(parts[-1][1])
            parts.append((first, values.reshape(-1, values.shape[-1])))
            length = len(parts[-1][1])
            rows[entry : entry + copies * length, lane] = first + np.arange(copies * length) % length

        for place, slope in (noise_slopes or {}).items():
            put(0, 1 + place, slope)
        feature, corner = 1, 1 + blocks
        for term in self.terms:
            values, slopes = self._features(term, times, count > 0)
            put(feature, 0, values)
            for place, slope in slopes.items():
                put(feature, 1 + place, slope)
            transitions, disturbances, slopes = _motion(term, before, times, count > 0)
            put(corner, 0, transitions, len(values))
            put(corner + self.entries, 0, disturbances, len(values))
            for place, slope in slopes.items():
                put(corner, 1 + place, slope, len(values))
            feature, corner = feature + len(values), corner + len(values) * len(transitions) ** 2
        planes = np.empty((parts[-1][0] + len(parts[-1][1]), len(times)))
        for first, values in parts:
            planes[first : first + len(values)] = values
        return Table(planes, rows)

    def _features(self, term: Term, times: Array, learning: bool) -> tuple[Array, Slopes]:
        values = [leaf.form.basis.values(times) for leaf in term.leaves]
        slopes = {
            place: _product(values, j, leaf.form.basis.slope(name, times, values[j], self.origin))
            for j, leaf in enumerate(term.leaves if learning else ())
            for name, place in leaf.places.items()
            if name in leaf.form.basis.parameters
        }
        return reduce(_kronecker, values), slopes

    def readers(self, times: Array, target: Target) -> Array:
        """For each time, the row g for which the target is g · state."""
        readers, top = np.zeros((len(times), self.width)), 0
        for term in self.terms:
            first, top = top, top + term.blocks * term.size
            if target.terms is not None and term.owner not in target.terms:
                continue
            own, bases = readers[:, first:top].T, [leaf.form.basis for leaf in term.leaves]
            values = [basis.values(times) for basis in bases]
            if target.derivative is None:
                own[:: term.size] = reduce(_kronecker, values)
                continue
            own[:: term.size] = sum(_product(values, j, basis.rates(times)) for j, basis in enumerate(bases))
            stride = term.size
            for chain in filter(None, (leaf.form.chain for leaf in term.leaves)):
                stride //= len(chain.drift)  # a chain's second coordinate is its derivative
                own[stride :: term.size] = reduce(_kronecker, values) * chain.drift[0, 1] * chain.speeds(times)
        return readers


def _motion(term: Term, before: Array, times: Array, learning: bool) -> tuple[Array, Array, Slopes]:
    """A, Q and the slopes of A, for a block that is the Kronecker product of the term's chains."""
    factors, slopes, total = [], [], np.zeros((1, 1, 1))
    for leaf in term.leaves:
        if (chain := leaf.form.chain) is None:
            continue
        ticks = chain.ticks(before, times)
        transitions = chain.transitions(ticks)
        disturbances = np.empty_like(transitions)
        fill_disturbances(chain.drift, ticks, transitions, disturbances)
        if factors:  # I − (I − Q₁) ⊗ (I − Q₂), without the cancellation
            kept, whole = np.eye(len(total))[:, :, None] - total, np.eye(len(transitions))[:, :, None]
            disturbances = _kronecker(total, whole) + _kronecker(kept, disturbances)
        wanted = [name for name in chain.parameters if learning and name in leaf.places]
        slopes += [(leaf.places[name], len(factors), chain.slope(name, ticks, transitions)) for name in wanted]
        factors, total = [*factors, transitions], disturbances
    products = {place: _product(factors, j, slope) for place, j, slope in slopes}
    return reduce(_kronecker, factors or [np.ones((1, 1, 1))]), total, products


def _kronecker(a: Array, b: Array) -> Array:
    """Of vectors or of matrices, for each step along the last axis."""
    product = a[:, None] * b if a.ndim == 2 else a[:, None, :, None] * b[:, None]
    return product.reshape(*[len(a) * len(b)] * (a.ndim - 1), -1)


def _product(factors: list[Array], position: int, replacement: Array) -> Array:
    return reduce(_kronecker, [*factors[:position], replacement, *factors[position + 1 :]])


def aligned(count: int, lanes: int) -> Array:
    """An empty (count, lanes) array that SIMD registers can load from."""
    room = np.empty(count * lanes + 8)
    first = -room.__array_interface__["data"][0] // 8 % 8
    return room[first : first + count * lanes].reshape(count, lanes)
