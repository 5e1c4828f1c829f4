"""How this library compiles a loop. Importing this module loads Numba, so small jobs must not."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on first call, without the GIL. Sums may be reordered, but infinities and NaNs keep their meaning.

    The machine code is cached beside the source, or failing that in the user's cache folder.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither folder can be written to
        return njit(**options)(function)
