"""How this library compiles a loop. Importing this module loads Numba, so small jobs must not."""

import gc
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from ogive import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,  # it takes time to compile
}


class _Announcer(event.Listener):
    """Says why the first large job on a machine stands still."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] in _loops:
            progress.report("compiling, once on this machine", 0)

    def on_end(self, ended: Any) -> None:
        pass


class _Uncollected(Compiler):
    """Compiling makes millions of objects, and collecting garbage among them would take a fifth of the time."""

    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _Unoptimised(Compiler):
    """Leaves LLVM's work to the caller. A loop vectorised for any length no longer unrolls well for a known one."""

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_final_module = lambda: None
        return super().compile_extra(function)


class _OptionalCache(FunctionCache):
    """On a full or failing disk, the loop is compiled for this process alone."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


_loops: set[Any] = set()
event.register("numba:compile", _Announcer())


def compiled(function: Function) -> Function:
    """Compiles on first call, without the GIL. Sums may be reordered, but infinities and NaNs keep their meaning.

    The machine code is cached beside the source, or failing that in the user's cache folder. Prefer plain loops:
    assigning one slice to another takes two seconds to compile, and a first `**` or `np.zeros` a fifth of one.
    """
    # Numba watches the function's own file alone. It names the cached files after the function, so with a digest
    # in that name no other version's code can be loaded, even after a write that failed half way.
    function.__qualname__ += "_" + _digest(sys.modules.get(function.__module__))
    loop = numba.njit(nogil=True, pipeline_class=_Uncollected, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither folder can be written to
        loop._cache = _OptionalCache(function)
    _loops.add(loop)
    return loop


def inlined(function: Function) -> Function:
    """A part of compiled loops. It is typed once, and specialised to constant arguments at each call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _Unoptimised, "_nrt": False}
    return register_jitable(**options, **_OPTIONS)(function)


def _digest(module: ModuleType | None) -> str:
    parts = [numba.__version__.encode(), *(_ingredients(module, set()) if module else ())]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def _ingredients(module: ModuleType, seen: set[ModuleType]) -> Iterator[bytes]:
    """A module's source and its constants, which Numba freezes, and those of the compiled code that it imports."""
    seen.add(module)
    yield _source(module)
    packages = {__package__, module.__name__.partition(".")[0]}
    for value in list(vars(module).values()):
        yield from _constants(value)
        home = value if inspect.ismodule(value) else sys.modules.get(getattr(value, "__module__", ""))
        is_ours = home is not None and home.__name__.partition(".")[0] in packages
        if home and is_ours and home not in seen and (home is value or _has_compiled_code(home)):
            yield from _ingredients(home, seen)


def _has_compiled_code(module: ModuleType) -> bool:
    return any(sign in _source(module) for sign in (b"numba", b"@compiled", b"@inlined"))


def _constants(value: Any) -> Iterator[bytes]:
    if isinstance(value, tuple):
        for part in value:
            yield from _constants(part)
    elif isinstance(value, int | float | np.number | np.ndarray):
        yield repr(np.asarray(value).tolist()).encode()


@cache
def _source(module: ModuleType) -> bytes:
    """Read on import, so that an upgrade beneath a running process does not give its old code the new name."""
    with suppress(OSError, TypeError):  # a frozen program has none, and Numba then watches the executable
        return inspect.getsource(module).encode()
    return b""
