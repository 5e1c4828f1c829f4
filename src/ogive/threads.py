"""How many threads BLAS uses.

NumPy and SciPy each ship an OpenBLAS whose idle threads spin, so a small threaded product in one slows
the next large factorisation in the other. Small work therefore runs on one thread, and large work on
however many the user's environment allows: `entry_point` sets the first, and `threads_for` the second.
"""

import inspect
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

# Below this, threads gain little, and with another program on a core they cost up to four times.
FLOPS_WORTH_SHARING = 3e7
FLOPS_NEVER_SHARED = 65_536  # BLAS keeps so little work on one thread by itself, and asking would take longer

Entry = TypeVar("Entry", bound=Callable[..., Any])


class _Limits:
    """The open requests on some libraries, and the user's own settings while those hold them lower."""

    def __init__(self, controller: Any) -> None:
        self._controller, self._libraries = controller, controller.lib_controllers
        self._held: list[int] = []
        self.requests: Counter[str] = Counter()

    def allowed(self) -> list[int]:
        return self._held or [library.num_threads for library in self._libraries]

    def _wanted(self) -> tuple[bool, bool]:
        """Whether to use a single thread, and whether to leave a core free."""
        requests = self.requests
        return requests["core"] > 0 or (requests["one"] > 0 and requests["all"] == 0), requests["spare"] > 0

    def count(self, request: str, change: int) -> None:
        before = self._wanted()
        self.requests[request] += change
        single, spare = self._wanted()
        if (single, spare) == before or not self._libraries:
            return
        allowed = self.allowed()
        self._held = allowed if single or spare else []
        for library, count in zip(self._libraries, allowed, strict=True):
            library.set_num_threads(1 if single else max(count - spare, 1))
        # threadpoolctl now ignores all other threads, the user's too, until this one leaves a block of its limits.
        with self._controller.limit(limits=None):
            pass


_NO_REQUEST = nullcontext()
_lock, _this_thread = threading.Lock(), threading.local()


def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it is found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _by_scope() -> tuple[_Limits, Any]:
    """The limits that hold for the whole process, and the libraries that have one for each thread, as MKL does."""
    blas = _blas()
    known = [library for library in blas.lib_controllers if library.num_threads]
    apart = [library.filepath for library in known if _is_limited_by_thread(library)]
    shared = [library.filepath for library in known if library.filepath not in apart]
    return _Limits(blas.select(filepath=shared)), blas.select(filepath=apart)


def _is_limited_by_thread(library: Any) -> bool:
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        return False  # the usual case, which is spared an experiment that starts threads
    return library.info(debugging_info=True)["thread_limit_scope"] == "current_thread"


def _limits() -> tuple[_Limits, _Limits]:
    """The process's and this thread's."""
    shared, apart = _by_scope()
    if not hasattr(_this_thread, "limits"):
        _this_thread.limits = _Limits(apart)
    return shared, _this_thread.limits


def _count(request: str, change: int) -> None:
    with _lock:
        for limits in _limits():
            limits.count(request, change)


@contextmanager
def _requesting(request: str) -> Iterator[None]:
    _count(request, 1)
    try:
        yield
    finally:
        _count(request, -1)


def one_thread(flops: float | None = None) -> AbstractContextManager[None]:
    """Holds BLAS at one thread inside the block, except where `threads_for` lifts that."""
    return _requesting("one") if flops is None or flops > FLOPS_NEVER_SHARED else _NO_REQUEST


def calls_one_thread(method: Entry) -> Entry:
    """Exempts a method from its class's `entry_point`, since it first finds out how large its work is."""
    vars(method)["calls_one_thread"] = True
    return method


def entry_point(entry: Entry) -> Entry:
    """Runs a function, or each public method of a class, under `one_thread`. The layers below rely on that.

    It goes wherever a user's call starts numerical work, such as the first look at a lazy result.
    """
    if not inspect.isclass(entry):
        return entry if hasattr(entry, "calls_one_thread") else _requesting("one")(entry)
    for name, method in list(vars(entry).items()):
        if inspect.isfunction(method) and (not name.startswith("_") or name in ("__call__", "__getitem__")):
            setattr(entry, name, entry_point(method))
    return entry


def one_core() -> AbstractContextManager[None]:
    """Holds BLAS and our own loops at one thread inside the block, however large the work."""
    return _requesting("core")


def threads_for(flops: float) -> AbstractContextManager[None]:
    """Within `one_thread`, lets a large enough SciPy call use every thread again."""
    return _requesting("all") if flops > FLOPS_WORTH_SHARING else _NO_REQUEST


def sparing_a_core() -> AbstractContextManager[None]:
    """Leaves a core to another program inside the block. Threads that wait for one slow the others."""
    return _requesting("spare")


def allowed_threads() -> int:
    """How many threads the user's environment gives BLAS, which our own parallel loops respect too."""
    with _lock:
        shared, own = _limits()
        most = max(shared.allowed() + own.allowed(), default=0) or _threads_without_blas()
        return 1 if shared.requests["core"] else max(most - (shared.requests["spare"] > 0), 1)


def _threads_without_blas() -> int:
    """For a BLAS that threadpoolctl does not know, such as Apple's Accelerate."""
    asked = [
        os.environ.get(name, "").split(",")[0].strip() for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    ]
    return min([local_cores(), *(int(text) for text in asked if text.isdecimal() and int(text) > 0)])


def local_cores() -> int:
    """Within this process's affinity and its container's quota."""
    from loky import cpu_count

    return cpu_count()
