"""A job on a thread of its own, which says where it is and can be cancelled."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

from ogive import progress
from ogive.explorer.page import Job, View
from ogive.threads import entry_point


class _Cancelled(BaseException):
    """No `Exception`, so that a search that passes over failed candidates does not pass over this."""


class Running:
    """`source` is the id of the control that started it."""

    def __init__(self, job: Job, source: str) -> None:
        self.source, self.label, self.status, self._cancelled = source, job.label, f"{job.label}…", False
        self.result: Future[Callable[[Any], View]] = Future()
        Thread(target=self._run, args=[job], daemon=True).start()

    def cancel(self) -> None:
        self._cancelled = True

    @entry_point
    def _run(self, job: Job) -> None:
        try:
            with progress.listening(self._listen):
                self.result.set_result(job.work())
        except _Cancelled:
            self.result.cancel()
        except Exception as error:
            self.result.set_exception(error)

    def _listen(self, task: str, done: int, total: int | None) -> None:
        if self._cancelled:
            raise _Cancelled
        self.status = f"{self.label}: {task}…"
