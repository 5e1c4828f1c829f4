"""From the trials so far to the next setting."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.model.functions import Paths
from ogive.optimize.acquisition import log_improvement, log_probability, optimistic_gain
from ogive.optimize.history import NUDGE, History
from ogive.optimize.scores import Acquisition, Barrier, Draw, Total, chance, discounted
from ogive.optimize.search import Score, best_setting
from ogive.optimize.space import Space, keys
from ogive.optimize.surrogate import Memory, Modeller, Surrogate

ACQUISITIONS = ["ei", "pi", "ucb", "thompson"]
CAUTION = 3.0  # by how much each recent failure multiplies the weight of the chance of success
S = dict(  # noqa: C408
    region=True,
    shrink=0.8,
    grow=1.6,
    start=0.3,
    least=0.01,
    every=0,
    discount=True,
    init=0.5,
    base=4,
    scaled=0.5,
    probe=True,
)


def first_trials(space: Space) -> int:
    """How many trials are spread out before a model is trusted."""
    return min(S["base"] + int(S["init"] * space.width), 12)


@dataclass(frozen=True)
class Beliefs:
    """The models of one history: of the value, of where trials fail, and of each measured quantity."""

    history: History
    value: Surrogate
    failure: Surrogate | None
    measured: list[Surrogate | None]
    memories: dict[str, Memory]

    @classmethod
    def of(cls, history: History, space: Space, memories: dict[str, Memory]) -> "Beliefs":
        after = {}

        def fit(name: str, rows: Array, y: Array, y_sd: Array | None, forms: tuple[str, ...]) -> Surrogate:
            y_sd = None if y_sd is None else y_sd[rows]
            model, after[name] = Modeller(space, forms).fit(history.x[rows], y[rows], y_sd, memories.get(name))
            return model

        value = fit("value", history.usable, history.y, history.y_sd if history.y_sd.any() else None, ())
        failure = None
        if not history.usable.all():
            failure = fit("failure", np.ones(len(history), bool), 1.0 - history.usable, None, ("matern plain",))
        measured = [
            fit(f"limit {j}", known, values, None, ("matern plain", "matern log")) if known.any() else None
            for j, (values, known) in enumerate(
                zip(history.measured.T, np.isfinite(history.measured.T), strict=True)
            )
        ]
        return cls(history, value, failure, measured, after)

    def chances(self, caution: float = 1.0) -> list[Score]:
        """The log chances that a trial succeeds and meets each limit."""
        parts: list[Score] = []
        if self.failure:
            rule = chance(noise=self.failure.noise, weight=caution)
            parts.append(Acquisition(self.failure.surface, rule, float(self.failure.warp(np.array(0.5)))))
        for limit, model in zip(self.history.limits, self.measured, strict=True):
            for sign, end in ((1.0, limit.at_most), (-1.0, limit.at_least)):
                if model and end is not None:
                    parts.append(Acquisition(model.surface, chance(sign), float(model.warp(np.array(end)))))
        return parts


def next_setting(
    beliefs: Beliefs,
    space: Space,
    rng: np.random.Generator,
    pending: Array,
    taken: Set[bytes],
    box: Array,
    acquisition: str,
    noisy: bool | None,
) -> Array:
    history, model = beliefs.history, beliefs.value
    rows = np.flatnonzero(history.feasible)
    # Where the value slopes into a failing region, the gain on offer outweighs any fixed dislike of failure.
    parts = beliefs.chances(caution=2 * CAUTION ** np.count_nonzero(~history.usable[-8:]))
    if not len(rows):  # until a trial meets the limits, only the chance of meeting them counts
        parts = parts or [Acquisition(model.believing(pending).surface, log_improvement, model.fitted.min())]
        return best_setting(Total(parts), space, rng, taken, history.x[-5:], box)

    means = model.surface.mean(history.x[rows])
    leaders = history.x[rows[np.argsort(means)[:5]]]
    lowest = rows[np.argmin(history.y[rows])]
    doubt = noisy is None and lowest != rows[np.argmin(means)] and len(history) >= 2 * first_trials(space) + 8
    if doubt and (repeat := _near_replicate(history.x[lowest], space, box, taken, pending)) is not None:
        return repeat

    failed = history.x[~history.usable]
    if beliefs.failure:  # a chance failure among successes says nothing of the value there
        failed = failed[beliefs.failure.warp.inverse(beliefs.failure.surface.mean(failed)) > 0.5]
    best = float(min(means.min(), model.surface.mean(pending).min() if len(pending) else np.inf))
    hopeful = model.believing(failed, means.min()).believing(pending)
    score: Score
    if acquisition == "thompson":
        score = Draw(Paths.of(hopeful.surface.process, 1, rng))
    elif acquisition == "ucb":
        score = Acquisition(hopeful.surface, optimistic_gain, best, tolerance=1e-4)
    else:
        rule = log_improvement if acquisition == "ei" else log_probability
        score = Acquisition(hopeful.surface, discounted(rule, model.noise) if S["discount"] else rule, best)
    if parts:  # a chance multiplies an expectation or another chance, but can only bar a bound or a draw
        score = Total([score, *(parts if acquisition in ("ei", "pi") else [Barrier(Total(parts))])])
    region = trust_region(history, leaders[0], model.lengths, space, box) if S["region"] else box
    return best_setting(score, space, rng, taken, np.clip(leaders, *box), box, region, np.minimum(model.lengths, 3))


def _near_replicate(row: Array, space: Space, box: Array, taken: Set[bytes], pending: Array) -> Array | None:
    """A setting a hair away from this one. Its value tells noise from fine detail, which a model cannot."""
    moved = space.legal((row + NUDGE * np.where(row < 0.5, 0.5, -0.5) * ~space.is_discrete)[None], box)
    if space.tidy or space.listed(0) is not None or not len(moved) or np.abs(moved - row).max() > NUDGE:
        return None
    waiting = (np.abs(pending - row).max(axis=1) < 2 * NUDGE).any()
    return None if waiting or keys(moved)[0] in taken else moved[0]


def trust_region(history: History, centre: Array, lengths: Array, space: Space, box: Array) -> Array:
    """A box around the best setting, which grows with each new best and shrinks otherwise."""
    values = np.where(history.feasible, history.y, np.inf)
    improved = values[1:] < np.minimum.accumulate(values)[:-1]
    radius = S["start"]
    for success in improved[first_trials(space) - 1 :].tolist():
        radius = (
            min(radius * S["grow"], 0.5)
            if success
            else radius * S["shrink"] ** (1 / np.sqrt(max(space.width / 4, 1)))
        )
        radius = radius if radius > S["least"] else 1.0
    if S["every"] and len(history) % S["every"] == 0:
        return box
    shape = (lengths / np.exp(np.log(lengths).mean())) ** S["scaled"]
    reach = np.where(space.is_choice, np.inf, np.maximum(radius * shape, 1.01 * space.strides))
    centre = np.clip(centre, *box)
    return np.clip([centre - reach, centre + reach], *box)
