"""Handing each group's job to a pool, a few at a time, so that one group's fate is not another's."""

import multiprocessing
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sized
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

from ogive import progress
from ogive.errors import OgiveError
from ogive.groups.attempts import Outcome, attempt, in_words
from ogive.groups.labels import Label, by_message
from ogive.groups.pools import LocalPool, Lost, WorkerPool, given_pool
from ogive.threads import local_cores

if TYPE_CHECKING:
    from distributed import Client

AHEAD = 2  # jobs in hand for each worker: enough to keep it busy, and few enough that their rows do not pile up
WORTH_SHARING = 4.0  # seconds of work that repay starting processes
MOST_WARNINGS = 10
_DIED = "its worker died, also when it ran alone; the usual cause is too little memory"

Job = Callable[[Label], Callable[[], Any]]  # makes a group's job, which must survive pickling
ExecutorLike: TypeAlias = "Executor | Client | str | None"  # text is the address of a Dask scheduler


@dataclass(frozen=True)
class Task:
    name: str
    seconds: float  # a first guess, for a group of 200 rows


FITTING, FORECASTING, PREDICTING = Task("fitting", 0.2), Task("forecasting", 0.3), Task("predicting", 0.01)


@dataclass(frozen=True)
class Runner:
    executor: Any = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers > 0):
            raise OgiveError(f"workers must be 1 or more, got {self.workers!r}; leave it out to use every core")

    def run(self, task: Task, job: Job, rows: Mapping[Label, Sized]) -> dict[Label, Outcome]:
        """The outcome for each group, in the order given. Their warnings are issued here, with their names."""
        waiting = deque(sorted(rows, key=lambda label: -len(rows[label])))  # the long ones must not come last
        found: dict[Label, Outcome] = {}
        with closing(self._steps(task, job, waiting, rows, found)) as steps:
            for _ in steps:
                progress.report(f"{task.name}: {len(found):,} of {len(rows):,} groups", len(found), len(rows))
        for line in by_message({label: found[label].warnings for label in rows}, MOST_WARNINGS):
            warnings.warn(line, stacklevel=4)
        return {label: found[label] for label in rows}

    def _steps(
        self, task: Task, job: Job, waiting: deque[Label], rows: Mapping[Label, Sized], found: dict[Label, Outcome]
    ) -> Generator[None, None, None]:
        if self.executor is not None:
            with given_pool(self.executor, self.workers) as pool:
                yield from _shared(pool, job, waiting, found)
            return
        # A daemonic process, such as a worker of a multiprocessing.WorkerPool, may start no others.
        workers = 1 if multiprocessing.current_process().daemon else self.workers or local_cores()
        if self.workers is None or workers == 1:
            # Work starts here, and moves to other processes if enough of it is left at the pace so far.
            guess = {label: task.seconds * (0.5 + len(rows[label]) / 400) for label in waiting}
            left, guessed, taken = sum(guess.values()), 0.1, 0.1
            while waiting and (min(workers, len(waiting)) == 1 or left * taken / guessed < WORTH_SHARING):
                label, started = waiting.popleft(), time.perf_counter()
                found[label] = attempt(job(label), alone=self.workers is None)
                left -= guess[label]
                seconds = time.perf_counter() - started
                if len(found) > 1 or seconds > WORTH_SHARING:  # the first also loads libraries
                    guessed, taken = guessed + guess[label], taken + seconds
                yield
        if waiting:
            yield from _shared(LocalPool(min(workers, len(waiting))), job, waiting, found)


def _shared(pool: WorkerPool, job: Job, waiting: deque[Label], found: dict[Label, Outcome]) -> Iterator[None]:
    """A worker that dies takes other groups' jobs with it, so each of those gets a second try, by itself."""
    labels = list(waiting)
    pending: dict[Future[Outcome], Label] = {}
    suspects: deque[Label] = deque()
    on_trial = False
    try:
        while waiting or suspects or pending:
            if not pending:
                on_trial = bool(suspects)
            queue, room = waiting, AHEAD * pool.workers()
            if on_trial:
                queue, room = suspects, 1
            elif suspects:
                room = 0  # their trials begin once the pool is empty
            while queue and len(pending) < room:
                label = queue.popleft()
                pending[pool.submit(partial(attempt, job(label)))] = label
            for future in wait(pending, timeout=0.5, return_when=FIRST_COMPLETED).done:
                label = pending.pop(future)
                if (outcome := _outcome(future)) or on_trial:
                    found[label] = outcome or Outcome(error=_DIED)
                else:
                    suspects.append(label)
            yield
    except Lost as error:
        found |= {label: Outcome(error=str(error)) for label in labels if label not in found}
    finally:
        pool.finish(pending)


def _outcome(future: Future[Outcome]) -> Outcome | None:
    """None if its worker was lost."""
    if future.cancelled():
        return None
    if (error := future.exception()) is None:
        return future.result()
    died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"  # Dask's
    return None if died else Outcome(error=in_words(error))
