"""A kernel as a linear system, tabulated for the compiled loops a stretch of times at once."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.finite import RowBasis
from ogive.kernels.markov import Basis
from ogive.solvers.base import OutOfReach
from ogive.solvers.state_space.motion import fill_motion
from ogive.solvers.state_space.terms import MOST_STATES, StateSpaceTerm, expand, too_large
from ogive.solvers.target import Target

ROWS_WORTH_UNROLLING = 50_000  # from here a small state repays a filter compiled for its own size
LONGEST_STRETCH = 50_000  # with shorter ones the threads wait for each other's Python
Slopes = dict[int, Array]  # by the place of a learned parameter


class StepTable:
    """What the compiled loops read: `planes` has a column for each step. Slopes that are zero share its first row.

    `rows[entry]` names the planes that hold an entry and, if they were asked for, its slope by each parameter.
    The entries are the noise, each block's feature, each block's A and each block's Q (below the diagonal).
    """

    def __init__(self, entries: int, parameters: int, most_planes: int, steps: int) -> None:
        self.planes, self.rows = np.empty((most_planes, steps)), np.zeros((entries, 1 + parameters), np.intp)
        self._used = 0
        if parameters:
            self.room(0, None, (1,))[:] = 0.0

    def room(self, entry: int, place: int | None, shape: tuple[int, ...], copies: int = 1) -> Array:
        """Planes to fill with consecutive entries, or with their slopes. They may serve several blocks."""
        first, count = self._used, math.prod(shape)
        self._used += count
        lane = 0 if place is None else 1 + place
        self.rows[entry : entry + copies * count, lane] = [*range(first, self._used)] * copies
        return self.planes[first : self._used].reshape(*shape, -1)

    def offsets(self, lanes: Sequence[int] = (0,)) -> Array:
        return self.rows.take(lanes, axis=1) * self.planes.shape[1]


class System:
    def __init__(self, kernel: Kernel, x: Array, column: int) -> None:
        """The rows of x are sorted by the times in that column."""
        self.terms, self.column, self.origin = expand(kernel), column, float(x[len(x) // 2, column])
        if sum(term.blocks * term.size for term in self.terms) > MOST_STATES:
            raise OutOfReach(f"the state_space solver cannot be used: {too_large(kernel)}")
        self.sizes = np.array([term.size for term in self.terms for _ in range(term.blocks)])
        self.width, self.entries = int(self.sizes.sum()), int(self.sizes @ self.sizes)
        self.cells = (self.width**2 + self.entries) // 2
        small = self.width <= 4 and len(self.sizes) <= 2 and self.sizes[0] == self.sizes[-1]
        unroll = small and len(x) >= ROWS_WORTH_UNROLLING
        self.unrolled = ((0,) * len(self.sizes), (0,) * self.sizes[0]) if unroll else ((), ())
        # A stretch takes a fraction of a second, yet is long enough for the states kept at its ends to stay small.
        affordable = 20_000_000 // (self.cells * int(self.sizes[0]) + 100 * self.width)
        self.stretch = min(max(affordable, self.width // 2), LONGEST_STRETCH)

    def start(self, lanes: int = 1) -> Array:
        """The filter's state before any data: P = I, and no update owed."""
        state = aligned(self.cells + 2 * self.width, lanes)
        state.fill(0.0)
        for end, size in zip(np.cumsum(self.sizes * np.cumsum(self.sizes)), self.sizes, strict=True):
            state[end - size * size : end : size + 1, 0] = 1.0
        return state

    def work(self, lanes: int = 1) -> Array:
        return aligned(2 * self.entries + (2 + 2 * self.sizes[0]) * self.width, lanes)

    def table(self, before: Array, x: Array, noise_slopes: Slopes | None = None, count: int = 0) -> StepTable:
        """The steps from the times `before` to the rows x, with the slopes by `count` parameters."""
        times = self.times_of(x)
        noise_slopes, blocks = noise_slopes or {}, len(self.sizes)
        planes = (count > 0) + len(noise_slopes) + sum(_most_planes(term, count > 0) for term in self.terms)
        table = StepTable(1 + blocks + 2 * self.entries, count, planes, len(times))
        for place, slope in noise_slopes.items():
            table.room(0, place, (1,))[:] = slope
        feature, corner = 1, 1 + blocks
        for term in self.terms:
            copies, square = term.blocks, (term.size, term.size)
            for which, values in self._features(term, x, count > 0):
                table.room(feature, which, (copies,))[:] = values
            transitions = table.room(corner, None, square, copies)
            disturbances = table.room(corner + self.entries, None, square, copies)
            for place, slope in _motion(term, before, times, count > 0, transitions, disturbances).items():
                table.room(corner, place, square, copies)[:] = slope
            feature, corner = feature + copies, corner + copies * term.size**2
        return table

    def times_of(self, x: Array) -> Array:
        return np.ascontiguousarray(x[:, self.column])

    def _values(self, term: StateSpaceTerm, x: Array) -> list[Array]:
        bases = (leaf.form.basis for leaf in term.leaves)
        return [basis.values(x if isinstance(basis, RowBasis) else self.times_of(x)) for basis in bases]

    def _rates(self, basis: Basis, x: Array, column: int) -> Array:
        if isinstance(basis, RowBasis):
            return basis.rates(x, column)
        return basis.rates(self.times_of(x)) if column == self.column else np.zeros((basis.count, 1))

    def _features(self, term: StateSpaceTerm, x: Array, learning: bool) -> Iterator[tuple[int | None, Array]]:
        """The values, then the slopes with their parameters' places."""
        values, times = self._values(term, x), self.times_of(x)
        yield None, reduce(_kronecker, values)
        for j, leaf in enumerate(term.leaves if learning else ()):
            for name, place in leaf.places.items():
                if name in leaf.form.basis.parameters:
                    yield place, _product(values, j, leaf.form.basis.slope(name, times, values[j], self.origin))

    def readers(self, x: Array, target: Target) -> Array:
        """For each row, the g for which the target is g · state."""
        readers, top, times = np.zeros((len(x), self.width)), 0, self.times_of(x)
        for term in self.terms:
            first, top = top, top + term.blocks * term.size
            if target.terms is not None and term.owner not in target.terms:
                continue
            own, bases = readers[:, first:top].T, [leaf.form.basis for leaf in term.leaves]
            values = self._values(term, x)
            if target.derivative is None:
                own[:: term.size] = reduce(_kronecker, values)
                continue
            rates = [self._rates(basis, x, target.derivative) for basis in bases]
            own[:: term.size] = sum(_product(values, j, one) for j, one in enumerate(rates))
            if target.derivative != self.column:
                continue
            stride = term.size
            for chain in filter(None, (leaf.form.chain for leaf in term.leaves)):
                stride //= len(chain.drift)  # a chain's second coordinate is its derivative
                own[stride :: term.size] = reduce(_kronecker, values) * chain.drift[0, 1] * chain.speeds(times)
        return readers


def _most_planes(term: StateSpaceTerm, learning: bool) -> int:
    places = [name in leaf.form.basis.parameters for leaf in term.leaves if learning for name in leaf.places]
    return term.blocks * (1 + places.count(True)) + term.size**2 * (2 + places.count(False))


def _motion(
    term: StateSpaceTerm, before: Array, times: Array, learning: bool, moves: Array, added: Array
) -> Slopes:
    """Fills in A and Q, for a block that is the Kronecker product of the term's chains, and returns A's slopes."""
    chains = [(leaf.form.chain, leaf.places) for leaf in term.leaves if leaf.form.chain]
    factors: list[Array] = []
    total: Array = np.zeros((1, 1, 1))
    slopes = []
    for j, (chain, places) in enumerate(chains):
        ticks, shape = chain.ticks(before, times), (*chain.drift.shape, len(times))
        transitions, disturbances = (moves, added) if len(chains) == 1 else (np.empty(shape), np.empty(shape))
        fill_motion(chain.drift, chain.mixing, ticks, chain.modes(ticks), transitions, disturbances)
        if len(chains) > 1:
            upper = np.triu_indices(len(transitions), 1)
            disturbances[upper] = disturbances[upper[::-1]]
        if factors:  # I − (I − Q₁) ⊗ (I − Q₂), without the cancellation
            kept, whole = np.eye(len(total))[:, :, None] - total, np.eye(len(transitions))[:, :, None]
            disturbances = _kronecker(total, whole) + _kronecker(kept, disturbances)
        wanted = [name for name in chain.parameters if learning and name in places]
        slopes += [(places[name], j, chain.slope(name, ticks, transitions)) for name in wanted]
        factors.append(transitions)
        total = disturbances
    if len(chains) != 1:
        moves[:], added[:] = reduce(_kronecker, factors, np.ones((1, 1, 1))), total
    return {place: _product(factors, j, slope) for place, j, slope in slopes}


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
