"""Passes of the filter and the smoother along sorted times, a stretch at once.

Only the filter's state at the start of each stretch is kept. The smoother runs the filter over the stretch again,
so memory does not grow with the square of the state. Between stretches Python is back, and can be interrupted.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.solvers.state_space.backward import run_smoother
from ogive.solvers.state_space.forward import run_filter
from ogive.solvers.state_space.system import System, Table
from ogive.solvers.target import FUNCTION, Target
from ogive.solvers.tiles import spans
from ogive.threads import allowed_threads, one_thread

MOST_KEPT_NUMBERS = 8_000_000  # tables up to this size are kept for the next pass

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = Callable[[slice], Array]  # the data of a span of steps, with a column for each right-hand side


class Belief(NamedTuple):
    """Going forwards, the packed covariance and a mean for each column; going back, N and an r for each column."""

    matrix: Array
    vectors: Array

    def copy(self) -> "Belief":
        return Belief(self.matrix.copy(), self.vectors.copy())


class Stretch:
    """Some consecutive steps. See `run_filter` and `run_smoother` for what `values` and `variances` hold."""

    def __init__(self, system: System, table: Table, noise: Array, readers: Array, data: Array) -> None:
        self.system, self.table, self.noise, self.readers = system, table, own(noise), readers
        self.data, self.values, self.variances = own(data), np.empty(data.shape), np.empty(len(noise))

    def _steps(self) -> tuple[object, ...]:
        system = self.system
        return system.unrolled, system.sizes, self.table.planes, self.table.offsets(), self.noise, self.data

    def forward(self, belief: Belief, to_smooth: bool = False) -> None:
        self.crosses = np.empty((len(self.noise) if to_smooth or len(self.readers) else 0, self.system.width))
        results = self.values, self.variances, self.readers, self.crosses
        run_filter((0,), *self._steps(), *belief, self.system.work(), *results)

    def backward(self, later: Belief) -> None:
        results = self.system.work(), self.values, self.variances
        run_smoother(*self._steps(), self.readers, self.crosses, later.vectors, later.matrix, *results)


@dataclass
class Track:
    """Steps with infinite noise are queries of the target."""

    system: System
    times: Array
    noise: Array
    target: Target = FUNCTION
    previous: float | None = None  # the time of the step before the first
    spans: list[slice] = field(default_factory=list)
    tables: dict[int, Table] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.spans = self.spans or list(spans(len(self.times), self.system.stretch))

    def before(self, span: slice) -> float | None:
        return self.times[span.start - 1] if span.start else self.previous

    def stretch(self, span: slice, data: Array) -> Stretch:
        times, noise = self.times[span], self.noise[span]
        table = self.tables.get(span.start) or self.system.table(times, self.before(span))
        if len(table.planes) * len(self.times) <= MOST_KEPT_NUMBERS:
            self.tables[span.start] = table
        readers = self.system.readers(times[noise == np.inf], self.target)
        return Stretch(self.system, table, noise, readers, data)

    def stretches(self, rows: Rows, chosen: Sequence[slice]) -> Iterator[tuple[slice, Stretch]]:
        """Each is tabulated on a second core while the one before it is in use."""
        made = in_order(lambda span: self.stretch(span, rows(span)), chosen, "conditioning", spare_cores=1)
        return zip(chosen, made, strict=True)

    def prior(self, columns: int) -> Belief:
        return Belief(self.system.start(), np.zeros((columns, self.system.width)))

    def nothing_later(self, columns: int, variances: bool) -> Belief:
        width = self.system.width
        return Belief(np.zeros((width * variances, width)), np.zeros((columns, width)))

    def checkpoints(self, rows: Rows, columns: int, to_end: bool = False) -> list[Belief]:
        """The filter's belief at the start of each span, and if wanted at the end of the last."""
        beliefs = [self.prior(columns)]
        for _, stretch in self.stretches(rows, self.spans if to_end else self.spans[:-1]):
            beliefs.append(beliefs[-1].copy())
            stretch.forward(beliefs[-1])
        return beliefs

    def smoothed(self, rows: Rows, columns: int, variances: bool = False) -> Iterator[tuple[slice, Stretch]]:
        """Every stretch after both passes, the last one first."""
        beliefs, later = self.checkpoints(rows, columns), self.nothing_later(columns, variances)
        for span, stretch in self.stretches(rows, self.spans[::-1]):
            stretch.forward(beliefs.pop(), to_smooth=True)
            stretch.backward(later)
            yield span, stretch

    def with_queries(self, span: slice, times: Array, target: Target) -> tuple["Track", Array]:
        """This span with queries at these sorted times, each after any observation there; and their steps."""
        places = np.searchsorted(self.times[span], times, side="right")
        merged, noise = np.insert(self.times[span], places, times), np.insert(self.noise[span], places, np.inf)
        return Track(self.system, merged, noise, target, self.before(span)), places + np.arange(len(times))


def no_data(span: slice) -> Array:
    return np.empty((span.stop - span.start, 0))


def own(array: Array) -> Array:
    """Numba compiles afresh for each layout of an array, and for one that is read-only."""
    return np.require(array, float, "CAW")


def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], task: str, spare_cores: int = 0
) -> Iterator[Result]:
    """`work` on each item, in threads that stay a few items ahead of the caller, who keeps `spare_cores`."""
    if len(items) < 2:
        yield from map(work, items)
        return
    workers = allowed_threads() - spare_cores
    pending: deque[Future[Result]] = deque()
    with one_thread(), ThreadPoolExecutor(max(workers, 1)) as pool:
        for done, item in enumerate(items):
            progress.report(task, done, len(items))
            if workers:
                ahead = items[done + len(pending) : done + min(workers, 8) + 2]
                pending.extend(pool.submit(work, later) for later in ahead)
            yield pending.popleft().result() if workers else work(item)
