"""What a search is after: each quantity is raised, lowered, brought to a target, or only learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.optimize.parameters import finite_number

MOST_OBJECTIVES = 4
_WORDS = {"min": "min", "minimize": "min", "max": "max", "maximize": "max", "learn": "learn"}


@dataclass(frozen=True)
class Target:
    """The goal of coming as close as possible to a value, from either side.

    Parameters
    ----------
    value : float
        In the objective's own units.

    Examples
    --------
    >>> search = og.Optimizer({"acid": og.Real(0, 5)}, objectives={"yield": "max", "ph": og.Target(7)})
    """

    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", finite_number(self.value, "a target"))


Goal: TypeAlias = str | Target


@dataclass(frozen=True)
class Objective:
    """Models work on readings times `sign`, so that high ones are the bad ones."""

    name: str
    goal: Goal  # "min", "max", "learn" or a target

    @property
    def sign(self) -> float:
        return -1.0 if self.goal == "max" else 1.0

    @property
    def target(self) -> float | None:
        return self.goal.value if isinstance(self.goal, Target) else None

    @property
    def is_extreme(self) -> bool:
        """Whether the lowest signed value is the best."""
        return self.goal in ("min", "max")

    def loss(self, signed: Array) -> Array:
        """Lower is better."""
        return signed if self.target is None else np.abs(signed - self.target)


def objectives_from(goals: Any, maximize: bool) -> tuple[Objective, ...]:
    """From a user's dict of goals. Without one, there is a single objective named "value"."""
    if goals is None:
        return (Objective("value", "max" if maximize else "min"),)
    if not isinstance(goals, Mapping) or not goals or not all(isinstance(name, str) for name in goals):
        raise OgiveError(f'objectives must be a dict such as {{"yield": "max", "cost": "min"}}, got {goals!r}')
    if len(goals) > MOST_OBJECTIVES:
        raise OgiveError(
            f"with {len(goals)} objectives nearly every trial is best in some way; keep the {MOST_OBJECTIVES} that "
            "matter most, and put measured limits on the others"
        )
    found = tuple(Objective(name, _goal(name, goal)) for name, goal in goals.items())
    learned = [one.name for one in found if one.goal == "learn"]
    if 0 < len(learned) < len(found):
        raise OgiveError(
            f"a search cannot both learn {learned[0]!r} everywhere and close in on the best of another objective; "
            "learn them all first, then go on from the same runs with the other goals"
        )
    return found


def _goal(name: str, goal: Any) -> Goal:
    if isinstance(goal, Target):
        return goal
    if not isinstance(goal, str) or goal not in _WORDS:
        raise OgiveError(f'the goal of {name!r} must be "max", "min", "learn" or og.Target(value), got {goal!r}')
    return _WORDS[goal]
