"""Finds the parameters with the highest evidence times prior. One loop serves every solver and likelihood."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.hyperparameters.climbing import Peak, climb, log_posterior
from ogive.hyperparameters.priors import Priors
from ogive.inference.objective import Evaluation, Objective
from ogive.inference.spec import Spec
from ogive.kernels.data_scales import varying_columns
from ogive.likelihoods.base import NOISE_SCALES
from ogive.solvers.base import OutOfReach

# In log evidence, of which one standard error of one parameter is worth 0.5.
TOLERANCE_EACH, TOLERANCE_RANGE = 0.01, (0.02, 0.1)
WARM_UP_TOLERANCE = 0.3
CHEAP_ROWS = 250  # up to here, following every start costs next to nothing
MOST_ROWS_TO_REVIVE = 2000
CLOSE = 20.0  # the gain in log evidence that a few steps make up
MOST_ROWS_TO_RESTART = 200_000  # beyond this, the subset before was itself large enough to show every scale
MOST_ADAPTATIONS = 3
ROWS_OF_AN_OUTPUT = 25  # fewer say nothing of its own scale, noise and correlations


@dataclass(frozen=True)
class Learned:
    """Both evidences are on the model's own scale, and minus infinity if they cannot be computed."""

    spec: Spec
    log_evidence: float  # at the best parameters
    integrated_evidence: float  # over their priors, by Laplace's method on the information matrix


class Learner:
    def __init__(self, spec: Spec, objective: Objective) -> None:
        self.spec, self.objective, self.scales = spec, objective, objective.scales()
        self.priors = Priors(spec.learned(), spec.guesses(self.scales))
        self.tolerance = float(np.clip(TOLERANCE_EACH * len(spec.learned()), *TOLERANCE_RANGE))
        self.evaluations = 0

    def evidence(self, unconstrained: Array, objective: Objective | None = None) -> Evaluation:
        self.evaluations += 1
        objective = objective or self.objective
        progress.report(f"learning from {len(objective.solver.x):,} rows", self.evaluations)
        return objective.evaluate(self.spec.with_unconstrained(unconstrained))

    def evaluate(self, unconstrained: Array) -> Evaluation:
        """The log of evidence times prior."""
        return log_posterior(self.evidence, self.priors, unconstrained)

    def value(self, unconstrained: Array, of: Callable[[Spec], float] | None = None) -> float:
        """The same without its gradient. `of` stands in for the objective's `value`."""
        try:
            value = (of or self.objective.value)(self.spec.with_unconstrained(unconstrained))
        except OutOfReach:
            return -np.inf
        value += self.priors.log_density(unconstrained)[0]
        return value if np.isfinite(value) else -np.inf

    def learn(self) -> Spec:
        """Climbs on growing subsets of the rows, so that few steps are left to take on all of them."""
        if not self.spec.learned():
            return self.spec
        peak, subsets = None, self.objective.solver.warm_ups()
        subsets = [rows for rows in subsets if len(rows) >= ROWS_OF_AN_OUTPUT * len(self.spec.outputs or ())]
        if subsets and not self._starts_close():
            for rows in subsets:
                peak = self._stage(self.objective.on_rows(rows), peak, WARM_UP_TOLERANCE)
        peak = self._stage(self.objective, peak, self.tolerance)
        if not np.isfinite(peak.value):
            raise OgiveError(
                f"the evidence of {self.spec!r} is not finite on this data; check its fixed parameters"
            )
        if not peak.converged:
            warnings.warn(
                "learning stopped before it converged; fix some parameters or simplify the kernel", stacklevel=4
            )
        return self.spec.with_unconstrained(peak.point)

    def climb(self, tolerance: float = WARM_UP_TOLERANCE, goal: float = -math.inf) -> Learned:
        """From the present values alone. It gives up once the log evidence plainly cannot reach `goal`."""
        if not self.spec.learned():
            value = self.value(np.empty(0))
            return Learned(self.spec, value, value)
        peak = self._climb(self.objective, self.priors.starts[0], tolerance, goal)
        return Learned(self.spec.with_unconstrained(peak.point), peak.log_evidence, peak.integrated_evidence)

    def refine(self) -> Spec:
        """Climbs to the usual tolerance, for a model that is learned in turns with another."""
        return self.climb(self.tolerance).spec if self.spec.learned() else self.spec

    def _starts_close(self) -> bool:
        """Whether this is a refit, from values that a subset of the rows could only make worse."""
        if any(p.value is None or p.setting.prior is not None for p in self.spec.learned()):  # type: ignore[union-attr]
            return False
        self.objective.adapt(self.spec)
        found = self.evaluate(self.priors.starts[0])
        if found.information is None:
            return False
        return bool(found.gradient @ np.linalg.lstsq(found.information, found.gradient)[0] < 2 * CLOSE)

    def _revived(self, unconstrained: Array) -> Array:
        """Brings back lengths that ran far past the others: a subset can hide a column that all the rows need."""
        lengths = np.array([p.name == "length" and p.column is not None for p in self.spec.learned()])
        excess = np.where(lengths, unconstrained - self.priors.centers, 0.0)
        usual = max(1.0, np.median(excess[lengths])) if lengths.any() else np.inf
        return np.where(excess > usual + 1.0, self.priors.centers + usual, unconstrained)

    def _misses_detail(self, unconstrained: Array) -> bool:
        """Whether the noise exceeds the scatter between neighbours, so that some of it has to be signal."""
        step, learned = self.scales.neighbour_step, self.spec.learned()[-1]
        return bool(step and learned.label in NOISE_SCALES and np.exp(unconstrained[-1]) > 1.3 * step[1])

    def _stage(self, objective: Objective, earlier: Peak | None, tolerance: float) -> Peak:
        """Goes on from the earlier stage, and tries other starts where a smaller subset may have hidden a scale."""
        starts, count, width = self.priors.starts, len(objective.solver.x), varying_columns(objective.solver.x)
        first, others = (starts[0], starts[1:]) if earlier is None else (earlier.point, starts)
        if earlier is not None and count <= MOST_ROWS_TO_REVIVE:
            first = self._revived(first)
        if len(starts) == 1 or (earlier is not None and (width > 3 or count > MOST_ROWS_TO_RESTART)):
            return self._climb(objective, first, tolerance)
        rough = max(tolerance, WARM_UP_TOLERANCE) if count <= CHEAP_ROWS else tolerance
        best = self._climb(objective, first, rough)
        if count > CHEAP_ROWS and self._misses_detail(best.point):
            others = starts[-1:]
        elif count > CHEAP_ROWS or width > 3:
            values = [self.value(start, objective.rough_value) for start in others]
            others = others[[np.argmax(values)]] if max(values) > best.value else others[:0]
        for start in others:
            rival = self._climb(objective, start, WARM_UP_TOLERANCE)
            best = rival if rival.value > best.value else best
        if tolerance < WARM_UP_TOLERANCE and (len(others) or count <= CHEAP_ROWS):
            return self._climb(objective, best.point, tolerance)
        return best

    def _climb(self, objective: Objective, start: Array, tolerance: float, goal: float = -np.inf) -> Peak:
        objective.adapt(self.spec.with_unconstrained(start))
        for remaining in reversed(range(MOST_ADAPTATIONS)):
            enough = max(tolerance, objective.solver.resolution)
            peak = climb(partial(self.evidence, objective=objective), self.priors, start, enough, goal)
            start = peak.point
            if not remaining or not objective.adapt(self.spec.with_unconstrained(start)):
                break
        return peak
