"""Stretches shared among threads. Each thread prepares its own, and they take turns at the part that is serial."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from threading import Condition
from typing import TypeVar

from ogive import progress
from ogive.threads import allowed_threads, one_thread

MOST_THREADS = 4  # more would only wait for their turn

Item = TypeVar("Item")
Result = TypeVar("Result")
Turn = Callable[[int], AbstractContextManager[None]]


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


def relay(work: Callable[[Item, Turn], Result], items: Sequence[Item], task: str) -> Iterator[Result]:
    """`work(item, turn)` for each item, in order. Blocks under `with turn(queue)` run one by one in that order."""
    if len(items) < 2:
        yield from (work(item, lambda queue: nullcontext()) for item in items)
        return
    threads, turns, submitted = min(allowed_threads(), MOST_THREADS), _Turns(), 1
    pending: deque[Future[Result]] = deque()
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for done in range(len(items)):
                progress.report(task, done, len(items))
                for position in range(submitted, min(done + threads + 2, len(items))):
                    pending.append(pool.submit(work, items[position], partial(turns.take, position)))
                    submitted += 1
                # The first item may have to compile, which only this thread can be interrupted in.
                yield pending.popleft().result() if done else work(items[0], partial(turns.take, 0))
        finally:
            turns.close()
