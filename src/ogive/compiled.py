"""How this library compiles a loop. Importing this module loads Numba, so small jobs must not."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from ogive import progress

Function = TypeVar("Function", bound=Callable[..., Any])


class _Announcer(event.Listener):
    """Says why the first large job on a machine stands still."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] in _loops:
            progress.report("compiling, once on this machine", 0)

    def on_end(self, ended: Any) -> None:
        pass


_loops: set[Any] = set()
event.register("numba:compile", _Announcer())


def compiled(function: Function) -> Function:
    """Compiles on first call, without the GIL. Sums may be reordered, but infinities and NaNs keep their meaning.

    The machine code is cached beside the source, or failing that in the user's cache folder.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
    try:
        loop = njit(cache=True, **options)(function)
    except RuntimeError:  # neither folder can be written to
        loop = njit(**options)(function)
    _loops.add(loop)
    return loop
