"""Work cut into spans and shared among the allowed threads. The result is the same however many there are."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from threading import Condition
from typing import TypeVar

import numpy as np

from ogive import progress
from ogive.threads import allowed_threads, one_thread

AHEAD = 2  # items in hand for each thread: enough to keep it busy, and few enough that results do not pile up
MOST_TAKING_TURNS = 4  # more threads would only wait

Item = TypeVar("Item")
Result = TypeVar("Result")
Turn = Callable[[int], AbstractContextManager[None]]


def spans(count: int, size: int, start: int = 0) -> Iterator[slice]:
    """Near-equal slices of at most `size` that cover start..count."""
    pieces = -(-(count - start) // max(size, 1))
    edges = [start + (count - start) * piece // pieces for piece in range(pieces + 1)] if pieces > 0 else []
    return map(slice, edges[:-1], edges[1:])


def batches(rows: slice, size: int) -> list[slice]:
    """Slices of exactly `size` but for the last, for loops that work on whole vectors."""
    return [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]


def in_parallel(work: Callable[[slice], Result], count: int, size: int, task: str) -> Iterator[Result]:
    """`work` on each batch of `size` rows, in order."""
    return relay(lambda rows, turn: work(rows), batches(slice(0, count), size), task, most_threads=count)


def for_each(work: Callable[[slice], None], count: int, size: int, task: str) -> None:
    """The same, for work that writes its own results."""
    for _ in in_parallel(work, count, size, task):
        pass


def relay(
    work: Callable[[Item, Turn], Result], items: Sequence[Item], task: str, most_threads: int = MOST_TAKING_TURNS
) -> Iterator[Result]:
    """`work(item, turn)` for each item, in order. Blocks under `with turn(queue)` run one by one in that order.

    An interrupt waits only for the items under way.
    """
    _keep_freed_memory()
    if len(items) < 2:
        with one_thread():
            yield from (work(item, lambda queue: nullcontext()) for item in items)
        return
    threads, turns = min(allowed_threads(), most_threads), _Turns()
    jobs = [partial(work, item, partial(turns.take, position)) for position, item in enumerate(items)]
    pending: deque[Future[Result]] = deque()
    # The first item may have to compile, which only this thread can be interrupted in.
    shared = deque(jobs[1:] if threads > 1 else ())
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for done, job in enumerate(jobs):
                progress.report(task, done, len(jobs))
                while shared and len(pending) < AHEAD * threads:
                    pending.append(pool.submit(_on_one_thread, shared.popleft()))
                yield pending.popleft().result() if done and pending else job()
        finally:
            turns.close()
            pool.shutdown(cancel_futures=True)


def _on_one_thread(job: Callable[[], Result]) -> Result:
    """Some BLAS libraries keep a limit for each thread, which a new one does not inherit."""
    with one_thread():
        return job()


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops handing each item's arrays back to the system,
    only to fault them in again for the next (see M_MMAP_THRESHOLD in mallopt(3))."""
    np.empty(30_000_000, np.uint8)


class _Turns:
    def __init__(self) -> None:
        self.served: Counter[int] = Counter()
        self.changed, self.closed = Condition(), False

    @contextmanager
    def take(self, position: int, queue: int) -> Iterator[None]:
        with self.changed:
            self.changed.wait_for(lambda: self.served[queue] == position or self.closed)
        if self.closed:
            raise CancelledError
        yield
        with self.changed:
            self.served[queue] += 1
            self.changed.notify_all()

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
