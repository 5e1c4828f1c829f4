"""Passes of the filter and the smoother along sorted times, a stretch at once.

Only the filter's state at the start of each stretch is kept. The smoother runs the filter over the stretch again,
so memory does not grow with the square of the state. Between stretches Python is back, and can be interrupted.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.parallel import Turn, relay, spans
from ogive.solvers.state_space.backward import run_smoother
from ogive.solvers.state_space.forward import rerun_means, run_filter
from ogive.solvers.state_space.system import Slopes, StepTable, System
from ogive.solvers.target import FUNCTION, Target

MOST_KEPT_NUMBERS = 8_000_000  # tables up to this size are kept for the next pass

Rows = Callable[[slice], Array]  # the data of a span of steps, with a column for each right-hand side


class FilterState(NamedTuple):
    """Going forwards, the packed covariance and a mean for each column; going back, N and an r for each column."""

    matrix: Array
    vectors: Array

    def copy(self) -> "FilterState":
        return FilterState(self.matrix.copy(), self.vectors.copy())


class Stretch:
    """Some consecutive steps. See `run_filter` and `run_smoother` for what `values` and `variances` hold."""

    def __init__(self, system: System, table: StepTable, noise: Array, readers: Array, data: Array) -> None:
        self.system, self.table, self.noise, self.readers = system, table, own(noise), readers
        self.data, self.values, self.variances = own(data), np.empty(data.shape), np.empty(len(noise))

    def _steps(self) -> tuple[tuple[tuple[int, ...], tuple[int, ...]], Array, Array, Array, Array, Array]:
        system = self.system
        return system.unrolled, system.sizes, self.table.planes, self.table.offsets(), self.noise, self.data

    def forward(self, state: FilterState, to_smooth: bool = False) -> None:
        self.crosses = np.empty((len(self.noise) if to_smooth or len(self.readers) else 0, self.system.width))
        results = self.values, self.variances, self.readers, self.crosses
        run_filter((0,), *self._steps(), *state, self.system.work(), *results)

    def evidence_terms(self) -> tuple[float, Array]:
        """After the forward pass: these steps' parts of log|S| and of yᵀS⁻¹y."""
        return float(np.log(self.variances).sum()), np.dot(self.values.T, self.values)

    def rerun(self, data: Array, means: Array) -> "Stretch":
        """After the forward pass: a copy that has made that pass on other data, from these means."""
        other = copy.copy(self)
        other.data, other.values, other.variances = own(data), np.empty(data.shape), self.variances.copy()
        if data.size:
            given = self.system.sizes, self.table.planes, self.table.offsets(), other.data
            rerun_means(*given, self.crosses, self.variances, means, self.system.work(), other.values)
        return other

    def backward(self, later: FilterState) -> None:
        results = self.system.work(), self.values, self.variances
        run_smoother(*self._steps(), self.readers, self.crosses, later.vectors, later.matrix, *results)


@dataclass
class Track:
    """Steps with infinite noise are queries of the target."""

    system: System
    x: Array  # in order of time
    noise: Array
    target: Target = FUNCTION
    previous: float | None = None  # the time of the step before the first
    spans: list[slice] = field(default_factory=list)
    tables: dict[int, StepTable] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.times = self.system.times_of(self.x)
        self.spans = self.spans or list(spans(len(self.times), self.system.stretch))

    def table(self, span: slice, noise_slopes: Slopes | None = None, count: int = 0) -> StepTable:
        times = self.times[span]
        if span.start:
            before = self.times[span.start - 1 : span.stop - 1]
        else:
            before = np.concatenate([times[:1] if self.previous is None else [self.previous], times[:-1]])
        return self.system.table(before, self.x[span], noise_slopes, count)

    def stretch(self, span: slice, data: Array) -> Stretch:
        x, noise = self.x[span], self.noise[span]
        table = self.tables.get(span.start) or self.table(span)
        if len(table.planes) * len(self.times) <= MOST_KEPT_NUMBERS:
            self.tables[span.start] = table
        asked = x[noise == np.inf]
        readers = self.system.readers(asked, self.target) if len(asked) else np.empty((0, self.system.width))
        return Stretch(self.system, table, noise, readers, data)

    def stretches(self, rows: Rows, chosen: Sequence[slice]) -> Iterator[tuple[slice, Stretch]]:
        """Each is tabulated while the one before it is in use."""
        made = relay(lambda span, turn: self.stretch(span, rows(span)), chosen, "conditioning")
        return zip(chosen, made, strict=True)

    def prior(self, columns: int) -> FilterState:
        return FilterState(self.system.start(), np.zeros((columns, self.system.width)))

    def nothing_later(self, columns: int, variances: bool) -> FilterState:
        width = self.system.width
        return FilterState(np.zeros((width * variances, width)), np.zeros((columns, width)))

    def evidence_terms(self, rows: Rows, columns: int) -> tuple[float, Array]:
        """The log determinant is infinite if rounding left a step without variance."""
        state = self.prior(columns)

        def sums(span: slice, turn: Turn) -> tuple[float, Array]:
            stretch = self.stretch(span, rows(span))
            with turn(0):
                stretch.forward(state)
            return stretch.evidence_terms()

        log_dets, grams = zip(*relay(sums, self.spans, "conditioning"), strict=True)
        return sum(log_dets), np.sum(grams, axis=0)

    def checkpoints(self, rows: Rows, columns: int, to_end: bool = False) -> list[FilterState]:
        """The filter's state at the start of each span, and if wanted at the end of the last."""
        state = self.prior(columns)

        def advance(span: slice, turn: Turn) -> FilterState:
            stretch = self.stretch(span, rows(span))
            with turn(0):
                stretch.forward(state)
                return state.copy()

        return [state.copy(), *relay(advance, self.spans if to_end else self.spans[:-1], "conditioning")]

    def walk_back(
        self, rows: Rows, starts: Sequence[tuple[slice, FilterState]], later: FilterState
    ) -> Iterator[tuple[slice, Stretch, FilterState]]:
        """Both passes over these spans, which come last first; and after each, what it and the later ones say."""
        later = later.copy()

        def smooth(start: tuple[slice, FilterState], turn: Turn) -> tuple[slice, Stretch, FilterState]:
            span, state = start
            stretch = self.stretch(span, rows(span))
            stretch.forward(state.copy(), to_smooth=True)
            with turn(0):
                stretch.backward(later)
                return span, stretch, later.copy()

        return relay(smooth, starts, "smoothing")

    def smoothed(self, rows: Rows, columns: int, variances: bool = False) -> Iterator[tuple[slice, Stretch]]:
        starts = list(zip(self.spans, self.checkpoints(rows, columns), strict=True))
        return (done[:2] for done in self.walk_back(rows, starts[::-1], self.nothing_later(columns, variances)))

    def filtered(self) -> list[Stretch] | None:
        """The whole forward pass without data. None if rounding left a step without variance."""
        state, stretches = self.prior(0), []
        for _, stretch in self.stretches(no_data, self.spans):
            stretch.forward(state, to_smooth=True)
            stretches.append(stretch)
        return stretches if all(np.isfinite(one.variances).all() for one in stretches) else None

    def smoothed_from(self, stretches: list[Stretch], variances: bool) -> Iterator[tuple[slice, Stretch]]:
        later = self.nothing_later(stretches[0].data.shape[1], variances)
        for span, stretch in zip(self.spans[::-1], stretches[::-1], strict=True):
            stretch.backward(later)
            yield span, stretch

    def with_queries(self, span: slice, x: Array, target: Target) -> tuple["Track", Array]:
        """This span with queries at these sorted rows, each after any observation there; and their steps."""
        places = np.searchsorted(self.times[span], x[:, self.system.column], side="right")
        merged, noise = np.insert(self.x[span], places, x, axis=0), np.insert(self.noise[span], places, np.inf)
        previous = self.times[span.start - 1] if span.start else None
        return Track(self.system, merged, noise, target, previous), places + np.arange(len(x))


def no_data(span: slice) -> Array:
    return np.empty((span.stop - span.start, 0))


def own(array: Array) -> Array:
    """Numba compiles afresh for each layout of an array, and for one that is read-only."""
    return np.require(array, float, ["C", "A", "W"])
