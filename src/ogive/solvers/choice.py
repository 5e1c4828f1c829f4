"""Which solver runs."""

from importlib import import_module

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.kernels.base import Kernel
from ogive.solvers.base import Solver

# Imported on first use, which keeps Numba off the path of small jobs.
_HOMES = {
    "dense": ("ogive.solvers.dense", "Dense"),
    "vecchia": ("ogive.solvers.vecchia.solver", "Vecchia"),
}


def check_solver_name(name: str) -> str:
    if not isinstance(name, str) or name not in ("auto", *_HOMES):
        raise OgiveError(f"there is no solver {name!r}; {alternatives(name, ['auto', *_HOMES])}")
    return name


def solver_class(name: str) -> type[Solver]:
    module, attribute = _HOMES[name]
    return getattr(import_module(module), attribute)


def choose_solver(name: str, kernel: Kernel, x: Array) -> type[Solver]:
    """The named solver if it can do the job; for "auto", an exact one wherever that is affordable."""
    chosen = solver_class("dense" if name == "auto" else name)
    if objection := chosen.objection(kernel, x):
        raise OgiveError(f"the {chosen.name} solver cannot be used: {objection}")
    return chosen
