"""Which solver runs."""

from importlib import import_module

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.kernels.base import Kernel
from ogive.solvers.base import Solver
from ogive.solvers.state_space import terms

# Imported on first use, which keeps Numba off the path of small jobs.
_HOMES = {
    "dense": ("ogive.solvers.dense", "Dense"),
    "state_space": ("ogive.solvers.state_space.solver", "StateSpace"),
    "vecchia": ("ogive.solvers.vecchia.solver", "Vecchia"),
}
_LATENT_HOMES = _HOMES | {"vecchia": ("ogive.solvers.vecchia.latent", "LatentVecchia")}

# Rough seconds on two cores. They only have to place the point where one solver overtakes another.
NUMBA_SECONDS = 0.6
VECCHIA_STEP_SECONDS = 3e-5  # for one row, with neighbours enough to follow a cycle
LONGEST_EXACT_SECONDS = 120
EVALUATIONS = 15  # of the evidence and its gradient, in a fit
MOST_DENSE_ROWS = 5000  # a dense fit takes about a quarter of a minute here, and eight times that on twice the rows


def check_solver_name(name: str) -> str:
    if not isinstance(name, str) or name not in ("auto", *_HOMES):
        raise OgiveError(f"there is no solver {name!r}; {alternatives(name, ['auto', *_HOMES])}")
    return name


def solver_class(name: str, latent: bool = False) -> type[Solver]:
    module, attribute = (_LATENT_HOMES if latent else _HOMES)[name]
    return getattr(import_module(module), attribute)


def choose_solver(name: str, kernel: Kernel, x: Array, latent: bool = False) -> type[Solver]:
    """The named solver if it can do the job; for "auto", an exact one wherever that is affordable.

    `latent` is for Laplace's method, under whose large noise Vecchia has to approximate the noise-free process.
    """
    chosen = solver_class(_automatic(kernel, x) if name == "auto" else name, latent)
    if objection := chosen.objection(kernel, x):
        raise OgiveError(f"the {chosen.name} solver cannot be used: {objection}")
    return chosen


def _automatic(kernel: Kernel, x: Array) -> str:
    count = len(x)
    dense_seconds = EVALUATIONS * (1.5e-11 * count**3 + 1e-8 * count**2)
    if dense_seconds > NUMBA_SECONDS and not terms.objection(kernel, x):
        step_seconds = 3e-7 + 3e-9 * terms.state_size(kernel) ** 2
        seconds = NUMBA_SECONDS + EVALUATIONS * count * step_seconds
        is_affordable = seconds < LONGEST_EXACT_SECONDS or step_seconds < VECCHIA_STEP_SECONDS
        if seconds < dense_seconds and is_affordable:
            return "state_space"
    return "dense" if count <= MOST_DENSE_ROWS else "vecchia"
