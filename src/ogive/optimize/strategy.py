"""From the trials so far to the next setting."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ogive.arrays import Array
from ogive.optimize.acquisition import log_improvement, log_probability, optimistic_gain
from ogive.optimize.history import NUDGE, History
from ogive.optimize.scores import Acquisition, Barrier, Draw, Total, chance_above, discounted, log_uncertainty, wall
from ogive.optimize.search import Criterion, best_setting
from ogive.optimize.space import Pool, Space, keys
from ogive.optimize.surrogate import FORMS, Memory, Modeller, Surrogate
from ogive.queries.draws import Paths

ACQUISITIONS = ["ei", "pi", "ucb", "thompson"]
GENTLE_FORMS = ("matern plain", "matern log")
FAILURE_FORMS = ("rough plain",)  # a smooth kernel needs tiny lengths to follow an edge
AMBITION = 1.5  # in sds of the warped values
MARGIN = 0.5
CAUTION = 0.6  # what each recent failure leaves of the margin


def first_trials(space: Space) -> int:
    """How many trials are spread out before a model is trusted."""
    return min(4 + space.width // 2, 12)


@dataclass(frozen=True)
class Surrogates:
    """The models of one history: of the value, of where trials fail, and of each measured quantity."""

    history: History
    value: Surrogate
    failure: Surrogate | None
    measured: list[Surrogate | None]
    memories: dict[str, Memory]

    @classmethod
    def of(cls, history: History, space: Space, memories: dict[str, Memory]) -> "Surrogates":
        after = {}

        def fit(name: str, rows: Array, y: Array, y_sd: Array | None, forms: tuple[str, ...]) -> Surrogate:
            y_sd = None if y_sd is None else y_sd[rows]
            model, after[name] = Modeller(space, forms).fit(history.x[rows], y[rows], y_sd, memories.get(name))
            return model

        value = fit("value", history.usable, history.y, history.y_sd if history.y_sd.any() else None, FORMS)
        failure = None
        if not history.usable.all():
            failure = fit("failure", np.ones(len(history), bool), 1.0 - history.usable, None, FAILURE_FORMS)
        measured = [
            fit(f"limit {j}", known, values, None, GENTLE_FORMS) if known.any() else None
            for j, (values, known) in enumerate(
                zip(history.measured.T, np.isfinite(history.measured.T), strict=True)
            )
        ]
        return cls(history, value, failure, measured, after)

    def of_noisy_values(self, space: Space) -> Surrogate:
        """The model to report from. A sharp warp helps a search, but would hide the noise in the best readings."""
        return self._refitted(space, GENTLE_FORMS).with_likely_noise()

    def rivals(self, space: Space) -> list[tuple[Surrogate, float]]:
        """A model in each plausible form, with its weight. Each was tuned, so its log evidence counts half."""
        models, y = [self._refitted(space, (form,)) for form in FORMS], self.history.y[self.history.usable]
        evidence = np.array([one.surface.process.log_evidence + np.log(one.warp.slope(y)).sum() for one in models])
        weights = softmax(evidence / 2)
        return [(one, weight) for one, weight in zip(models, weights, strict=True) if weight > 0.01]

    def _refitted(self, space: Space, forms: tuple[str, ...]) -> Surrogate:
        history, rows = self.history, self.history.usable
        y_sd = history.y_sd[rows] if history.y_sd.any() else None
        return Modeller(space, forms).fit(history.x[rows], history.y[rows], y_sd)[0]

    def chances(self, margin: float = MARGIN) -> list[Criterion]:
        """The log chances that a trial succeeds and meets each limit.

        Settings are ruled out where failure is more likely than at the best one by `margin` of the way to certain.
        """
        parts: list[Criterion] = []
        if self.failure:
            best = self.value.data.x[None, np.argmin(self.value.data.y)]
            safe, certain = self.failure.surface.mean(best)[0], self.failure.warp(np.array(1.0))
            width = float(margin * max(certain - safe, 0.1))
            parts.append(Acquisition(self.failure.surface, wall(width), safe + width))
        for limit, model in zip(self.history.limits, self.measured, strict=True):
            for rule, end in ((log_probability, limit.at_most), (chance_above, limit.at_least)):
                if model and end is not None:
                    parts.append(Acquisition(model.surface, rule, float(model.warp(np.array(end)))))
        return parts


def next_setting(
    surrogates: Surrogates,
    space: Space,
    rng: np.random.Generator,
    pending: Array,
    taken: Set[bytes],
    box: Array,
    acquisition: str,
    noisy: bool | None,
) -> Array:
    history, model = surrogates.history, surrogates.value
    rows = np.flatnonzero(history.feasible)
    parts = surrogates.chances(MARGIN * CAUTION ** np.count_nonzero(~history.usable[-8:]))
    if not len(rows):  # until a trial meets the limits, look for a new setting that is likely to
        parts.append(Acquisition(model.believing(pending).surface, log_uncertainty, 0.0))
        return best_setting(Total(parts), space, rng, taken, history.x[-5:], box)

    means = model.surface.mean(history.x[rows])
    leaders = history.x[rows[np.argsort(means)[:5]]]
    lowest = rows[np.argmin(history.y[rows])]
    doubt = noisy is None and lowest != rows[np.argmin(means)] and len(history) >= 2 * first_trials(space) + 8
    if doubt and (repeat := _near_replicate(history.x[lowest], space, box, taken, pending)) is not None:
        return repeat

    failed = history.x[~history.usable]
    if surrogates.failure:  # a chance failure among successes says nothing of the value there
        failed = failed[surrogates.failure.warp.inverse(surrogates.failure.surface.mean(failed)) > 0.5]
    best = float(min(means.min(), model.surface.mean(pending).min() if len(pending) else np.inf))
    hopeful = model.believing(failed, means.min()).believing(pending)
    score: Criterion
    if acquisition == "thompson":
        score = Draw(Paths.of(hopeful.surface.process, 1, rng))
    elif acquisition == "ucb":
        score = Acquisition(hopeful.surface, optimistic_gain, best, tolerance=1e-4)
    else:
        rule = log_improvement if acquisition == "ei" else log_probability
        score = Acquisition(hopeful.surface, discounted(rule, model.noise), best)
    if parts and acquisition not in ("ei", "pi"):  # a chance can only bar a bound or a draw, not multiply it
        parts = [Barrier(Total(parts))]

    def best_by(score: Criterion) -> Array:
        score = Total([score, *parts]) if parts else score
        return best_setting(score, space, rng, taken, np.clip(leaders, *box), box, np.minimum(model.lengths, 3))

    row = best_by(score)
    # Under noise, polishing one optimum always promises a little. Once that means measuring what is known better
    # than a reading could tell, two trials in three look for a far better optimum instead.
    if noisy and acquisition == "ei" and (len(history) + len(pending)) % 3:
        polishing = hopeful.surface(row[None])[1][0] < model.noise
        return best_by(Acquisition(hopeful.surface, log_improvement, best - AMBITION)) if polishing else row
    return row


def _near_replicate(row: Array, space: Space, box: Array, taken: Set[bytes], pending: Array) -> Array | None:
    """A setting a hair away from this one. Its value tells noise from fine detail, which a model cannot."""
    moved = space.legal((row + NUDGE * np.where(row < 0.5, 0.5, -0.5) * ~space.is_discrete)[None], box)
    if space.tidy or isinstance(space, Pool) or not len(moved) or np.abs(moved - row).max() > NUDGE:
        return None
    waiting = (np.abs(pending - row).max(axis=1) < 2 * NUDGE).any()
    return None if waiting or keys(moved)[0] in taken else moved[0]
