"""How many threads BLAS uses.

NumPy and SciPy each ship an OpenBLAS whose idle threads spin, so a small threaded product in one slows
the next large factorisation in the other. Small work therefore runs on one thread, and large work on
however many the user's environment allows.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

# Below this, threads gain little, and with another program on a core they cost up to four times.
FLOPS_WORTH_SHARING = 3e7

_lock = threading.Lock()
_requests: Counter[str] = Counter()
_allowed: list[int] = []  # each library's own setting, while we hold it lower


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it is found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _count(request: str, change: int) -> None:
    with _lock:
        before = _limits()
        _requests[request] += change
        single, spare = _limits()
        if (single, spare) == before:
            return
        if not _allowed:
            _allowed.extend(library.num_threads for library in _libraries())
        for library, count in zip(_libraries(), _allowed, strict=True):
            library.set_num_threads(1 if single else max(count - spare, 1))
        if not (single or spare):
            _allowed.clear()


def _limits() -> tuple[bool, bool]:
    """Whether to use a single thread, and whether to leave a core free."""
    single = _requests["core"] > 0 or (_requests["one"] > 0 and _requests["all"] == 0)
    return single, _requests["spare"] > 0


@contextmanager
def _requesting(request: str) -> Iterator[None]:
    _count(request, 1)
    try:
        yield
    finally:
        _count(request, -1)


def one_thread() -> AbstractContextManager[None]:
    """Holds BLAS at one thread inside the block, except where `threads_for` lifts that."""
    return _requesting("one")


def one_core() -> AbstractContextManager[None]:
    """Holds BLAS and our own loops at one thread inside the block, however large the work."""
    return _requesting("core")


def threads_for(flops: float) -> AbstractContextManager[None]:
    """Within `one_thread`, lets a large enough SciPy call use every thread again."""
    return _requesting("all") if flops > FLOPS_WORTH_SHARING else nullcontext()


def sparing_a_core() -> AbstractContextManager[None]:
    """Leaves a core to another program inside the block. Threads that wait for one slow the others."""
    return _requesting("spare")


def allowed_threads() -> int:
    """How many threads the user's environment gives BLAS, which our own parallel loops respect too."""
    with _lock:
        most = max(_allowed or [library.num_threads for library in _libraries()], default=1)
        return 1 if _requests["core"] else max(most - _limits()[1], 1)
