"""From the trials so far to the next setting."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ogive.arrays import Array
from ogive.optimize.acquisition import expected_gain, log_improvement, log_probability, optimistic_gain
from ogive.optimize.history import NUDGE, History
from ogive.optimize.hypervolume import HypervolumeGain, Sides, non_dominated, open_boxes
from ogive.optimize.models import MARGIN, Surrogates
from ogive.optimize.pool import Pool
from ogive.optimize.scores import Acquisition, Barrier, Draw, Total, VarianceReduction, discounted, log_uncertainty
from ogive.optimize.search import DESIGN_CANDIDATES, MOST_SCORED, Criterion, best_setting, most_remote, spread_out
from ogive.optimize.space import Space, keys, within
from ogive.queries.draws import Paths

ACQUISITIONS = ["ei", "pi", "ucb", "thompson"]
AMBITION = 1.5  # in sds of the warped values
CAUTION = 0.6  # what each recent failure leaves of the margin
HOPELESS = 0.2  # of a random setting's chance to be the best so far
PATIENCE = 3  # trials after a new best, in which the model is trusted
NEAR = 1e-3  # of each range
NEGLIGIBLE = 1e-8  # of the gap between the best value and a usual one
REACH = 0.1  # of a front's extent, beyond its ends
LEAST_NOISE = 0.02  # in sds of the warped values: less cannot blur a front
MOST_ON_FRONT = 300  # a longer one is thinned, since its boxes grow faster than it does
DOUBT = 3.0  # times the sds, in every fourth trial towards a front
WITNESSES = 256  # rows that stand for the whole space


def first_trials(space: Space) -> int:
    """How many trials are spread out before a model is trusted."""
    return min(4 + space.width // 2, 12)


@dataclass(frozen=True)
class Strategy:
    """One choice of a setting, which lies in `box` and is not `taken`."""

    surrogates: Surrogates
    space: Space
    rng: np.random.Generator
    pending: Array
    taken: Set[bytes]
    box: Array
    noisy: bool | None

    @property
    def history(self) -> History:
        return self.surrogates.history

    def next_setting(self, acquisition: str) -> Array:
        history, objectives = self.history, self.history.objectives
        if not history.feasible.any():  # until a trial meets the limits, look for a new setting that is likely to
            unknown = Acquisition(self.surrogates.values[0].believing(self.pending).surface, log_uncertainty, 0.0)
            return best_setting(
                Total([*self._chances, unknown]), self.space, self.rng, self.taken, history.x[-5:], self.box
            )
        if objectives[0].goal == "learn":
            return self._most_informative()
        if (repeat := self._test_of_noise()) is not None:
            return repeat
        has_best = len(objectives) == 1 and objectives[0].is_extreme
        row = self._towards_the_best(acquisition) if has_best else self._towards_the_front()
        return self._elsewhere() if self._repeats(row) else row

    @property
    def _count(self) -> int:
        return len(self.history) + len(self.pending)

    @cached_property
    def _chances(self) -> list[Criterion]:
        return self.surrogates.chances(MARGIN * CAUTION ** np.count_nonzero(~self.history.usable[-8:]))

    @cached_property
    def _failed(self) -> Array:
        """Where trials fail as a rule. A chance failure among successes says nothing of the values there."""
        failed, model = self.history.x[~self.history.usable], self.surrogates.failure
        return failed[model.warp.inverse(model.surface.mean(failed)) > 0.5] if model else failed

    def _best_by(self, score: Criterion, around: Array | None = None, is_log: bool = True) -> Array:
        """A chance multiplies a score that is a logarithm, but can only bar any other."""
        if self._chances:
            score = Total([score, *self._chances] if is_log else [score, Barrier(Total(self._chances))])
        around = None if around is None else np.clip(around, *self.box)
        scales = np.min([np.minimum(model.lengths, 3) for model in self.surrogates.values], axis=0)
        return best_setting(score, self.space, self.rng, self.taken, around, self.box, scales)

    def _towards_the_best(self, acquisition: str) -> Array:
        history, pending, model = self.history, self.pending, self.surrogates.values[0]
        x = history.x[history.feasible]
        means = model.surface.mean(x)
        leaders = x[np.argsort(means)[:5]]
        best = float(min(means.min(), model.surface.mean(pending).min() if len(pending) else np.inf))
        hopeful = model.believing(self._failed, means.min()).believing(pending).surface
        if acquisition == "thompson":
            return self._best_by(Draw(Paths.of(hopeful.process, 1, self.rng)), leaders, is_log=False)
        if acquisition == "ucb":
            return self._best_by(Acquisition(hopeful, optimistic_gain, best, tolerance=1e-4), leaders, is_log=False)
        rule = log_improvement if acquisition == "ei" else log_probability
        row = self._best_by(Acquisition(hopeful, discounted(rule, model.noise), best), leaders)
        mean, sd = (float(moment[0]) for moment in hopeful(row[None]))
        if self.noisy:
            # Polishing one optimum always promises a little. Once that means measuring what is known better than a
            # reading could tell, two trials in three look for a far better optimum instead.
            if acquisition == "ei" and sd < model.noise and self._count % 3:
                return self._best_by(Acquisition(hopeful, log_improvement, best - AMBITION), leaders)
            return row
        # Whatever the function, a random setting beats n others one time in n + 1. A model that gives its own
        # choice far less has either found all there is or is wrong, and it cannot tell which.
        odds = ndtr((best - mean) / np.hypot(sd, model.noise)) * (self._count + 1)
        since_best = len(history) - np.argmin(np.where(history.feasible, history.y[:, 0], np.inf))
        if odds >= HOPELESS or since_best <= PATIENCE:
            return row
        if self._count % 2:
            return self._elsewhere()
        lowest = self._best_by(Acquisition(hopeful, expected_gain, best, tolerance=1e-7), leaders, is_log=False)
        if hopeful.mean(lowest[None])[0] < best and not self._repeats(lowest):
            return lowest
        return self._across(x[np.argsort(history.y[history.feasible, 0])[:2]])

    def _repeats(self, row: Array) -> bool:
        """Whether the setting is all but one that is known, and no objective is expected to be better at it.

        A trial that broke a limit does not count, since the best setting may lie just inside that limit. People
        cannot set so fine a difference, so in a tidy space no gain excuses it.
        """
        history = self.history
        known = np.vstack([history.x[history.feasible | ~history.usable], self.pending])
        gaps = (np.abs(known - row) / self.space.tolerances(NEAR)).max(axis=1)
        if self.noisy or gaps.min() > 1:
            return False
        if self.space.tidy:
            return True
        here, *there = self.surrogates.losses(np.vstack([row, known[gaps <= 1]]))
        return bool((there - here <= NEGLIGIBLE * self._usual_gap(2 * first_trials(self.space))).all(axis=1).any())

    def _across(self, leaders: Array) -> Array:
        """A setting that differs from a leader in one parameter, by far. A smooth model rules out such ridges."""
        space, known = self.space, np.vstack([self.history.x, self.pending])
        if (rows := space.listed(MOST_SCORED)) is None:
            rows = space.sample(DESIGN_CANDIDATES, self.rng, self.box)
            changed = np.arange(space.width) == self.rng.integers(space.width, size=(len(rows), 1))
            rows = space.legal(np.where(changed, rows, np.resize(leaders, rows.shape)), self.box)
            rows = np.array([space.finished(row) for row in rows]).reshape(rows.shape)
        else:
            changes = (np.abs(rows[:, None] - leaders) > 1e-9).sum(axis=2).min(axis=1)
            rows = rows[(changes == 1) & within(rows, self.box)]
        rows = rows[np.array([key not in self.taken for key in keys(rows)], dtype=bool)]
        if not len(rows):
            return self._elsewhere()
        return most_remote(space, self.rng.permutation(rows), known, self.surrogates.log_chance)

    def _elsewhere(self) -> Array:
        """A setting far from all others, chosen with no model of the objectives."""
        known = np.vstack([self.history.x, self.pending])
        return spread_out(self.space, self.rng, known, self.taken, self.box, self.surrogates.log_chance)

    def _towards_the_front(self) -> Array:
        history, surrogates = self.history, self.surrogates
        likely = (
            self.pending[surrogates.log_chance(self.pending) > np.log(0.5)] if len(self.pending) else self.pending
        )
        x = np.vstack([history.x[history.feasible], likely])
        losses = surrogates.losses(x)
        rows = non_dominated(losses)
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, MOST_ON_FRONT).round().astype(int))]
        lower, upper = open_boxes(losses[rows], self._reference(losses[rows]))
        unknown = np.vstack([self._failed, self.pending])
        sides = [
            Sides.of(model.believing(unknown).surface, model.warp, objective.target, lower[:, j], upper[:, j])
            for j, (objective, model) in enumerate(zip(history.objectives, surrogates.values, strict=True))
        ]
        # Trials along a front teach nothing of the directions away from it, where a model may be sure and wrong.
        score = HypervolumeGain(sides, 1.0 if self._count % 4 else DOUBT)
        around = np.vstack([x[rows], np.where(self.space.is_choice, x[rows[1:]], (x[rows[1:]] + x[rows[:-1]]) / 2)])
        return self._best_by(score, around[np.argsort(-score(around))])

    def _reference(self, front: Array) -> Array:
        """The corner that bounds the hypervolume.

        One just beyond the front fills its gaps, and one well beyond the worst trial extends it. They take turns.
        """
        losses = self.history.losses[self.history.usable]
        extent = np.maximum(np.ptp(front, axis=0), self._usual_gap(len(losses)) / 2)
        units = [model.warp.unit for model in self.surrogates.values]  # above zero even if all values are equal
        near = front.max(axis=0) + REACH * np.where(extent > 1e-9 * np.array(units), extent, units)
        return near if self._count % 2 else np.maximum(near, losses.max(axis=0)) + extent / 2

    def _usual_gap(self, count: int) -> Array:
        """How far the median of the first trials lies from the best of all, for each objective."""
        losses = self.history.losses[self.history.usable]
        return np.median(losses[:count], axis=0) - losses.min(axis=0)

    def _most_informative(self) -> Array:
        witnesses = self.space.sample(WITNESSES, self.rng)
        unknown = np.vstack([self._failed, self.pending])
        weights = np.exp(self.surrogates.log_chance(witnesses).clip(-30, 0))
        models = [model.believing(unknown) for model in self.surrogates.values]
        return self._best_by(VarianceReduction([(one.surface, one.noise) for one in models], witnesses, weights))

    def _test_of_noise(self) -> Array | None:
        """If a model doubts its best reading, a setting a hair away, whose value tells noise from fine detail."""
        history, space = self.history, self.space
        can_nudge = not (space.tidy or isinstance(space, Pool))
        if self.noisy is not None or not can_nudge or len(history) < 2 * first_trials(space) + 8:
            return None
        x = history.x[history.feasible]
        lowest = history.losses[history.feasible].argmin(axis=0)
        doubted = lowest != self.surrogates.losses(x).argmin(axis=0)
        if len(doubted) > 1:
            doubted &= np.array([model.noise > LEAST_NOISE for model in self.surrogates.values])
        for row in x[lowest[doubted]]:
            moved = space.legal((row + NUDGE * np.where(row < 0.5, 0.5, -0.5) * ~space.is_discrete)[None], self.box)
            if len(moved) and np.abs(moved - row).max() <= NUDGE and keys(moved)[0] not in self.taken:
                waiting = (np.abs(self.pending - row).max(axis=1) < 2 * NUDGE).any()
                return None if waiting else moved[0]
        return None
