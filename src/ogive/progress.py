"""Long work says where it is; an interface that wants to show that listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(task: str, done: int, total: int | None = None) -> None:
    """Tells the listener, if there is one. A listener that raises cancels the work."""
    if listener := _listener.get():
        listener(task, done, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Calls `listener(task, done, total)` as work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
