"""The places where groups can run: local processes, the caller's executor, or a Dask cluster."""

import os
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from ogive import __version__, progress
from ogive.errors import OgiveError

CONNECTING = 5  # seconds for a scheduler to answer
DESERTED = 30  # seconds for a worker to show up while there is none
QUEUED = 3600  # the same on a cluster that starts them on demand, perhaps through a batch queue
UNKNOWN_SIZE = 128  # workers to keep jobs in hand for, where their number is unknown or follows the demand
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class Lost(OgiveError):
    """The pool can do no more work."""


class WorkerPool:
    """An executor of the caller's, which is left open."""

    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self._workers = executor, workers

    def workers(self) -> int:
        return self._workers

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        try:
            return self.executor.submit(job)
        except Exception as error:
            raise Lost(f"the executor stopped taking work ({error}); start it anew") from None

    def finish(self, unwanted: Iterable[Future[Any]]) -> None:
        for future in unwanted:
            future.cancel()


class LocalPool(WorkerPool):
    """loky's processes do not import the caller's script, and can be sent what a notebook defines."""

    executor: Any

    def __init__(self, workers: int) -> None:
        from loky import ProcessPoolExecutor

        from ogive.worker import follow

        self._new = partial(
            ProcessPoolExecutor, workers, initializer=follow, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        super().__init__(self._new(), workers)

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        try:
            return self.executor.submit(job)
        except BrokenExecutor:
            self.executor.shutdown(kill_workers=True)
            self.executor = self._new()
            if self.executor.submit(int).exception():
                raise Lost("worker processes cannot start here; use one worker, which needs none") from None
            return self.submit(job)

    def finish(self, unwanted: Iterable[Future[Any]]) -> None:
        self.executor.shutdown(kill_workers=True)


class _DaskPool(WorkerPool):
    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False), 0)
        self._client, self._address = client, client.scheduler.address
        adaptive = getattr(client.cluster, "_adaptive", None)
        self._is_adaptive = getattr(adaptive, "periodic_callback", None) is not None
        self._patience = QUEUED if self._is_adaptive else DESERTED
        demand = client.submit(int, pure=False)  # an adaptive cluster starts no worker until a task waits
        progress.report("waiting for a Dask worker", 0)
        try:
            client.wait_for_workers(1, timeout=self._patience)
        except TimeoutError:
            raise OgiveError(
                f"the scheduler at {self._address} has no workers; start some with: dask worker {self._address}"
            ) from None
        finally:
            demand.cancel()
        self._require_ogive()
        self._asked, self._seen = -float("inf"), time.monotonic()

    def _require_ogive(self) -> None:
        """The scheduler unpickles tasks too. The question itself needs only the standard library."""
        question = pkgutil.resolve_name, "ogive:__version__"
        answers = self._client.run(*question, on_error="return")
        found = {f"the worker at {address}": answer for address, answer in answers.items()}
        try:
            found[f"the scheduler at {self._address}"] = self._client.run_on_scheduler(*question)
        except (ImportError, AttributeError) as error:
            found[f"the scheduler at {self._address}"] = error
        for place, answer in found.items():
            if answer != __version__:
                has = f"has ogive {answer}" if isinstance(answer, str) else f"cannot import ogive ({answer})"
                raise OgiveError(f"{place} {has}; install ogive {__version__} there and restart it")

    def workers(self) -> int:
        """Dask would wait for ever on a cluster that has lost them all."""
        if (now := time.monotonic()) - self._asked > 1:
            try:
                self._asked, self._workers = now, sum(self._client.nthreads().values())
            except (OSError, RuntimeError, AttributeError):  # the last once the client has closed itself
                raise Lost(f"the scheduler at {self._address} stopped answering; restart it") from None
        if self._workers:
            self._seen = now
        elif now - self._seen > self._patience:
            raise Lost(f"the scheduler at {self._address} had no worker left for {self._patience} s; start some")
        return max(self._workers, UNKNOWN_SIZE if self._is_adaptive else 1)


@contextmanager
def given_pool(executor: Any, workers: int | None) -> Iterator[WorkerPool]:
    """From an executor, a Dask client or the address of a Dask scheduler."""
    if isinstance(executor, str):
        with _connected(executor) as client:
            yield _DaskPool(client)
    elif hasattr(executor, "get_executor"):
        yield _DaskPool(executor)
    elif isinstance(executor, Executor):
        yield WorkerPool(executor, workers or UNKNOWN_SIZE)
    else:
        raise OgiveError(
            f"executor must be a concurrent.futures executor, a Dask client or a scheduler's address, "
            f"got {executor!r}; for a number of local processes give workers="
        )


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise OgiveError("a scheduler needs Dask; install it with: pip install distributed") from None
    way_out = "start one with `dask scheduler`, and give the address that it prints, such as tcp://127.0.0.1:8786"
    if not address.strip():
        raise OgiveError(f"the scheduler's address is empty; {way_out}")
    try:
        return Client(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise OgiveError(f"found no Dask scheduler at {address} ({error}); {way_out}") from None
