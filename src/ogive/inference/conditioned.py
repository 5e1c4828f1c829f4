"""What inference yields under any likelihood."""

from dataclasses import dataclass

from ogive.arrays import Array
from ogive.inference.latent import Latent


@dataclass(frozen=True, eq=False)
class Conditioned:
    """`processes` holds the function, then any other latent process: one per class, or the noise's log sd.

    Where inference iterates, `state` has a row of latent values for each of the last processes. One more
    iteration from there gives exactly this result again.
    """

    processes: tuple[Latent, ...]
    log_evidence: float
    state: Array | None = None
    approximation: str | None = None
