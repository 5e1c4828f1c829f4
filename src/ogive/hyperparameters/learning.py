"""Finds the parameters with the highest evidence times prior. One loop serves every solver and likelihood."""

import warnings

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.hyperparameters.newton import Optimum, maximise
from ogive.hyperparameters.priors import Priors
from ogive.inference.objective import Evaluation, Objective
from ogive.inference.spec import Spec
from ogive.likelihoods.base import NOISE_SCALES
from ogive.solvers.base import OutOfReach
from ogive.threads import one_thread

# In log evidence, of which one standard error of one parameter is worth 0.5.
TOLERANCE_EACH, TOLERANCE_RANGE = 0.01, (0.02, 0.1)
WARM_UP_TOLERANCE = 0.3
CHEAP_ROWS = 250  # up to here, following every start costs next to nothing
MOST_ROWS_TO_REVIVE = 2000
CLOSE = 20.0  # the gain in log evidence that a few steps make up
MOST_ROWS_TO_RESTART = 200_000  # beyond this, the subset before was itself large enough to show every scale
MOST_ADAPTATIONS = 3
ROWS_OF_AN_OUTPUT = 25  # fewer say nothing of its own scale, noise and correlations


class Learner:
    def __init__(self, spec: Spec, objective: Objective) -> None:
        self.spec, self.objective, self.scales = spec, objective, objective.scales()
        self.priors = Priors(spec.learned(), spec.guesses(self.scales))
        self.tolerance = float(np.clip(TOLERANCE_EACH * len(spec.learned()), *TOLERANCE_RANGE))
        self.evaluations = 0

    def evaluate(self, free: Array, objective: Objective | None = None) -> Evaluation:
        """The log of evidence times prior."""
        self.evaluations += 1
        objective = objective or self.objective
        progress.report(f"learning from {len(objective.solver.x):,} rows", self.evaluations)
        prior = self.priors.evaluate(free)
        fall = Evaluation(-np.inf, prior.gradient, None)
        try:
            found = objective.evaluate(self.spec.with_unconstrained(free))
        except OutOfReach:
            return fall
        return found + prior if np.isfinite(found.gradient).all() else fall

    def value(self, free: Array, objective: Objective | None = None) -> float:
        try:
            value = (objective or self.objective).value(
                self.spec.with_unconstrained(free)
            ) + self.priors.log_density(free)[0]
        except OutOfReach:
            return -np.inf
        return value if np.isfinite(value) else -np.inf

    def learn(self) -> Spec:
        """Climbs on growing subsets of the rows, so that few steps are left to take on all of them."""
        if not self.spec.learned():
            return self.spec
        with one_thread():
            optimum, subsets = None, self.objective.solver.warm_ups()
            subsets = [rows for rows in subsets if len(rows) >= ROWS_OF_AN_OUTPUT * len(self.spec.outputs or ())]
            if subsets and not self._starts_close():
                for rows in subsets:
                    optimum = self._stage(self.objective.on_rows(rows), optimum, WARM_UP_TOLERANCE)
            optimum = self._stage(self.objective, optimum, self.tolerance)
        if not np.isfinite(optimum.value):
            raise OgiveError(
                f"the evidence of {self.spec!r} is not finite on this data; check its fixed parameters"
            )
        if not optimum.converged:
            warnings.warn(
                "learning stopped before it converged; fix some parameters or simplify the kernel", stacklevel=4
            )
        return self.spec.with_unconstrained(optimum.point)

    def refine(self) -> Spec:
        """Climbs from the present values alone, for a model that is learned in turns with another."""
        if not self.spec.learned():
            return self.spec
        with one_thread():
            return self.spec.with_unconstrained(
                self._climb(self.objective, self.priors.starts[0], self.tolerance).point
            )

    def race(self, goal: float) -> Spec:
        """Climbs roughly from the present values, and gives up once the log evidence cannot reach `goal`."""
        start = self.priors.starts[0]
        with one_thread():
            optimum = self._climb(
                self.objective, start, WARM_UP_TOLERANCE, goal + self.priors.log_density(start)[0]
            )
        return self.spec.with_unconstrained(optimum.point)

    def _starts_close(self) -> bool:
        """Whether this is a refit, from values that a subset of the rows could only make worse."""
        if any(p.value is None or p.setting.prior is not None for p in self.spec.learned()):  # type: ignore[union-attr]
            return False
        self.objective.adapt(self.spec)
        found = self.evaluate(self.priors.starts[0])
        if found.information is None:
            return False
        return bool(found.gradient @ np.linalg.lstsq(found.information, found.gradient)[0] < 2 * CLOSE)

    def _revived(self, free: Array) -> Array:
        """Brings back lengths that ran far past the others: a subset can hide a column that all the rows need."""
        lengths = np.array([p.name == "length" and p.column is not None for p in self.spec.learned()])
        excess = np.where(lengths, free - self.priors.centers, 0.0)
        usual = max(1.0, np.median(excess[lengths])) if lengths.any() else np.inf
        return np.where(excess > usual + 1.0, self.priors.centers + usual, free)

    def _misses_detail(self, free: Array) -> bool:
        """Whether the noise exceeds the scatter between neighbours, so that some of it has to be signal."""
        step, learned = self.scales.neighbour_step, self.spec.learned()[-1]
        return bool(step and learned.label in NOISE_SCALES and np.exp(free[-1]) > 1.3 * step[1])

    def _stage(self, objective: Objective, earlier: Optimum | None, tolerance: float) -> Optimum:
        """Goes on from the earlier stage, and tries other starts where a smaller subset may have hidden a scale."""
        starts, (count, width) = self.priors.starts, objective.solver.x.shape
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
            values = [self.value(start, objective) for start in others]
            others = others[[np.argmax(values)]] if max(values) > best.value else others[:0]
        for start in others:
            rival = self._climb(objective, start, WARM_UP_TOLERANCE)
            best = rival if rival.value > best.value else best
        if tolerance < WARM_UP_TOLERANCE and (len(others) or count <= CHEAP_ROWS):
            return self._climb(objective, best.point, tolerance)
        return best

    def _climb(self, objective: Objective, start: Array, tolerance: float, goal: float = -np.inf) -> Optimum:
        objective.adapt(self.spec.with_unconstrained(start))
        for remaining in reversed(range(MOST_ADAPTATIONS)):
            optimum = maximise(
                lambda free: self.evaluate(free, objective),
                start,
                self.priors.bounds,
                self.priors.strides,
                max(tolerance, objective.solver.resolution),
                goal,
            )
            start = optimum.point
            if not remaining or not objective.adapt(self.spec.with_unconstrained(start)):
                break
        return optimum
