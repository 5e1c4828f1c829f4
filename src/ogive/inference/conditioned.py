"""What inference yields under any likelihood."""

from dataclasses import dataclass

from ogive.arrays import Array
from ogive.inference.latent import Latent
from ogive.solvers.base import Solver


@dataclass(frozen=True, eq=False)
class Conditioned:
    """`processes` holds the function, then any other latent process: one per class, or the noise's log sd.

    Where inference iterates, `modes` has a row of latent values for each of the last processes. One more
    iteration from there gives exactly this evidence again, and without `sites` these processes too.
    """

    processes: tuple[Latent, ...]
    log_evidence: float
    modes: Array | None = None
    approximation: str | None = None
    sites: Array | None = None  # under a skewed likelihood: for each process, its pseudo-values and their noise
    version_1: bool = False  # it came from a file without sites, and gets them as that file's release did

    @property
    def solver(self) -> Solver:
        return self.processes[0].factor.solver
