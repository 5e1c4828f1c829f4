"""All the models of a search at one time."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.optimize.acquisition import log_probability
from ogive.optimize.history import History
from ogive.optimize.objectives import Objective
from ogive.optimize.scores import Acquisition, chance_above, wall
from ogive.optimize.search import Criterion
from ogive.optimize.space import Space
from ogive.optimize.surrogate import FORMS, Memory, Modeller, Surrogate

GENTLE_FORMS = ("matern plain", "matern log")
EVEN_FORMS = ("matern plain", "matern log", "rbf plain")  # where the lowest values are of no special interest
FAILURE_FORMS = ("rough plain",)  # a smooth kernel needs tiny lengths to follow an edge
MARGIN = 0.5


def forms_of(objective: Objective) -> tuple[str, ...]:
    return FORMS if objective.is_extreme else EVEN_FORMS


@dataclass(frozen=True)
class Surrogates:
    """The models of one history: of each objective, of where trials fail, and of each measured quantity."""

    history: History
    values: list[Surrogate]
    failure: Surrogate | None
    measured: list[Surrogate | None]
    memories: dict[str, Memory]

    @classmethod
    def of(cls, history: History, space: Space, memories: dict[str, Memory]) -> "Surrogates":
        after = {}

        def fit(name: str, forms: tuple[str, ...], x: Array, y: Array, y_sd: Array | None = None) -> Surrogate:
            model, after[name] = Modeller(space, forms).fit(x, y, y_sd, memories.get(name))
            return model

        values = [
            fit(f"value {j}" if j else "value", forms_of(objective), *history.readings(j))
            for j, objective in enumerate(history.objectives)
        ]
        failure = None if history.usable.all() else fit("failure", FAILURE_FORMS, history.x, 1.0 - history.usable)
        measurements = [history.measurements(j) for j in range(len(history.limits))]
        measured = [
            fit(f"limit {j}", GENTLE_FORMS, x, y) if len(y) else None for j, (x, y, _) in enumerate(measurements)
        ]
        return cls(history, values, failure, measured, after)

    def losses(self, x: Array) -> Array:
        """What the models predict, with a column for each objective."""
        pairs = zip(self.history.objectives, self.values, strict=True)
        return np.column_stack([one.loss(model.warp.inverse(model.surface.mean(x))) for one, model in pairs])

    def chances(self, margin: float = MARGIN) -> list[Criterion]:
        """The log chances that a trial succeeds and meets each limit.

        Settings are ruled out where failure is more likely than at the best one by `margin` of the way to certain.
        """
        parts: list[Criterion] = []
        if self.failure:
            rows = self.history.usable
            best = self.history.x[rows][None, np.argmin(self.history.losses[rows, 0])]
            safe, certain = self.failure.surface.mean(best)[0], self.failure.warp(np.array(1.0))
            width = float(margin * max(certain - safe, 0.1))
            parts.append(Acquisition(self.failure.surface, wall(width), safe + width))
        for limit, model in zip(self.history.limits, self.measured, strict=True):
            for rule, end in ((log_probability, limit.at_most), (chance_above, limit.at_least)):
                if model and end is not None:
                    parts.append(Acquisition(model.surface, rule, float(model.warp(np.array(end)))))
        return parts

    def log_chance(self, x: Array) -> Array:
        return sum((chance(x) for chance in self.chances()), np.zeros(len(x)))
