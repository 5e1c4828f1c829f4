"""Loops over rows that use every allowed thread, and give the same result however many there are."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ogive import progress
from ogive.threads import allowed_threads, one_thread

Result = TypeVar("Result")


def pieces(rows: slice, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]


def in_parallel(work: Callable[[slice], Result], count: int, size: int, task: str) -> Iterator[Result]:
    """`work` on each span of `size` rows, in order. An interrupt waits only for the spans under way."""
    # Once it has freed a block this large, glibc stops handing each batch's arrays back to the system,
    # only to fault them in again for the next batch (see M_MMAP_THRESHOLD in mallopt(3)).
    np.empty(30_000_000, np.uint8)
    spans = pieces(slice(0, count), size)
    pool = ThreadPoolExecutor(allowed_threads())
    try:
        with one_thread():
            for span, result in zip(spans, pool.map(work, spans), strict=True):
                progress.report(task, span.stop, count)
                yield result
    finally:
        pool.shutdown(cancel_futures=True)


def for_each(work: Callable[[slice], None], count: int, size: int, task: str) -> None:
    """The same, for work that writes its own results."""
    for _ in in_parallel(work, count, size, task):
        pass
