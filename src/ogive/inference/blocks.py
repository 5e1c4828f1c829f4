"""Learning from many rows in many columns, where a few dozen neighbours say too little about a row.

Vecchia's evidence then favours short lengths and wide intervals. Compact blocks of about a thousand rows, each with
its exact evidence as if it were alone, cost about the same and find nearly the dense solver's parameters.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.inference.objective import Evaluation, Objective, total
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import DataScales
from ogive.parallel import Result, in_parallel
from ogive.solvers.vecchia.geometry import compact_blocks
from ogive.threads import one_core

SIZES = 1000, 2500  # the least and the most rows in a block
PAIRS = 25_000_000  # within all the blocks: as many as the dense solver has where "auto" leaves it


class BlockEvidence(Objective):
    """`exact` gives the dense objective of some of the rows of `whole`. It cuts `blocks` unless given."""

    def __init__(
        self,
        whole: Objective,
        exact: Callable[[Array], Objective],
        size: float | None = None,
        blocks: Sequence[Array] = (),
    ) -> None:
        self.whole, self.exact, self.solver = whole, exact, whole.solver
        self._size = size or np.clip(PAIRS / len(self.solver.x), *SIZES)
        self._blocks: list[tuple[Array, Objective]] = [(rows, exact(rows)) for rows in blocks]

    def _each(self, spec: Spec, ask: Callable[[Objective], Result]) -> list[Result]:
        """The first kernel to ask cuts the blocks, so the objective stays smooth."""
        if not self._blocks:
            blocks = compact_blocks(spec.kernel, self.solver.x, self._size)
            self._blocks = [(rows, self.exact(rows)) for rows in blocks]
        if len(self._blocks) == 1:
            return [ask(self._blocks[0][1])]

        def work(span: slice) -> Result:
            part = self._blocks[span.start][1]
            with one_core():
                found = ask(part)
            part.solver = part.solver.on(part.solver.x)  # which lets go of its square arrays
            return found

        return list(in_parallel(work, len(self._blocks), 1, "scoring"))

    def evaluate(self, spec: Spec) -> Evaluation:
        return total(self._each(spec, lambda part: part.evaluate(spec)))

    def value(self, spec: Spec) -> float:
        return sum(self._each(spec, lambda part: part.value(spec)))

    def on_rows(self, rows: Array) -> Objective:
        return BlockEvidence(self.whole.on_rows(rows), lambda some: self.exact(rows[some]), SIZES[0])

    def scales(self) -> DataScales:
        return self.whole.scales()

    def adapt(self, spec: Spec) -> bool:
        return False

    def modes_near(self, spec: Spec) -> Array | None:
        """Under Laplace's method, each row's mode within its own block."""
        modes = [own for _, part in self._blocks if (own := part.modes_near(spec)) is not None]
        if not modes:
            return None
        return np.hstack(modes)[:, np.argsort(np.concatenate([rows for rows, _ in self._blocks]))]
