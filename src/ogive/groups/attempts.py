"""Doing one group's job, wherever that is, so that its errors and warnings come back as text."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from ogive import progress
from ogive.errors import OgiveError
from ogive.threads import one_core


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


def attempt(job: Callable[[], Any], alone: bool = False) -> Outcome:
    """A job that is not `alone` on the machine keeps to one core."""
    with _heard() as heard, progress.listening(lambda *_: None), nullcontext() if alone else one_core():
        try:
            return Outcome(job(), None, tuple(dict.fromkeys(heard)))
        except Exception as error:
            return Outcome(error=in_words(error))


def in_words(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; use fewer workers, or a machine with more"
    return str(error) if isinstance(error, OgiveError) else f"{type(error).__name__}: {error}"


_lock, _catching = threading.Lock(), ExitStack()
_listeners: dict[int, list[str]] = {}


@contextmanager
def _heard() -> Iterator[list[str]]:
    """This thread's warnings. Python catches them for a whole process, so its threads share one catcher."""
    heard: list[str] = []
    with _lock:
        if not _listeners:
            _catching.enter_context(warnings.catch_warnings())
            for category in (UserWarning, RuntimeWarning):
                warnings.simplefilter("always", category)
            warnings.showwarning = _routing(warnings.showwarning)
        _listeners[threading.get_ident()] = heard
    try:
        yield heard
    finally:
        with _lock:
            del _listeners[threading.get_ident()]
            if not _listeners:
                _catching.close()


def _routing(show: Callable[..., None]) -> Callable[..., None]:
    def route(message: Warning | str, *details: Any) -> None:
        if (heard := _listeners.get(threading.get_ident())) is None:
            show(message, *details)
        else:
            heard.append(str(message))

    return route
