"""Limits on a search: ones that are known beforehand, and ones that each trial measures."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, TypeAlias

from ogive.errors import OgiveError, alternatives
from ogive.gaussian.inputs import count
from ogive.optimize.conditions import Condition
from ogive.optimize.parameters import Parameter, Real, finite_number


@dataclass(frozen=True, kw_only=True)
class Limited:
    at_least: float | None = None
    at_most: float | None = None

    def _check_ends(self, subject: str) -> None:
        for name in ("at_least", "at_most"):
            if (end := getattr(self, name)) is not None:
                object.__setattr__(self, name, finite_number(end, f"{name} of {subject}"))
        if self.at_least is None and self.at_most is None:
            raise OgiveError(f"the constraint on {subject} has no limit; give at_least or at_most")
        if self.low > self.high:
            raise OgiveError(f"{subject} cannot be at least {self.low:g} and at most {self.high:g}; swap them")

    @property
    def low(self) -> float:
        return -math.inf if self.at_least is None else self.at_least

    @property
    def high(self) -> float:
        return math.inf if self.at_most is None else self.at_most

    def _text(self, subject: str) -> str:
        if self.low == self.high:
            return f"{subject} = {self.high:.12g}"
        if self.at_most is None:
            return f"{subject} ≥ {self.low:.12g}"
        return ("" if self.at_least is None else f"{self.low:.12g} ≤ ") + f"{subject} ≤ {self.high:.12g}"


@dataclass(frozen=True, init=False)
class Constraint(Limited):
    """Limits a weighted sum of parameters, in their own units.

    Parameters
    ----------
    weights : dict or list of str
        Each parameter's weight. A list of names gives each the weight 1.
    at_least, at_most : float, optional
        The ends of the sum's range.
    equals : float, optional
        Its exact value, in place of a range.

    Examples
    --------
    >>> budget = og.Constraint({"resin": 3, "filler": 1}, at_most=150)
    """

    weights: dict[str, float]

    def __init__(
        self,
        weights: Mapping[str, float] | Iterable[str],
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        equals: float | None = None,
    ) -> None:
        if isinstance(weights, str) or not isinstance(weights, Iterable):
            raise OgiveError(
                f'a constraint takes names, as in ["a", "b"] or {{"a": 1, "b": 2}}, got {weights!r}; '
                "for a formula or a function, use a condition (og.Condition)"
            )
        if not isinstance(weights, Mapping) or any(isinstance(one, Parameter) for one in weights.values()):
            weights = dict.fromkeys(_distinct_names(weights), 1.0)
        checked = {name: finite_number(weight, f"the weight of {name!r}") for name, weight in weights.items()}
        object.__setattr__(self, "weights", {name: weight for name, weight in checked.items() if weight})
        if not self.weights:
            raise OgiveError("a constraint names no parameter; give at least one, with a weight other than zero")
        if equals is not None:
            if at_least is not None or at_most is not None:
                raise OgiveError(f"the constraint on {self._sum} has both equals and a range; keep one")
            at_least = at_most = finite_number(equals, f"the total of {self._sum}")
        super().__init__(at_least=at_least, at_most=at_most)
        self._check_ends(self._sum)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.weights)

    @property
    def _sum(self) -> str:
        terms = (
            ("− " if weight < 0 else "+ ") + ("" if abs(weight) == 1 else f"{abs(weight):.12g} × ") + str(name)
            for name, weight in self.weights.items()
        )
        return " ".join(terms).removeprefix("+ ")

    def __str__(self) -> str:
        return self._text(self._sum)


class Mixture(Constraint):
    """Parameters that add up to a total.

    Parameters
    ----------
    names : list of str
        The ingredients.
    total : float, default 1
        Their sum.

    Examples
    --------
    >>> percents = og.Mixture(["resin", "filler", "water"], 100)
    """

    def __init__(self, names: Iterable[str], total: float = 1.0) -> None:
        super().__init__(names, equals=total)


@dataclass(frozen=True, init=False)
class Nonzero:
    """Limits how many of some parameters are above zero.

    Parameters
    ----------
    names : list of str
        The ingredients. None of their ranges may reach below zero.
    at_most : int
        How many of them one setting may use.

    Examples
    --------
    >>> metals = ["nickel", "iron", "cobalt", "cerium"]
    >>> constraints = [og.Mixture(metals, 100), og.Nonzero(metals, at_most=2)]
    """

    names: tuple[str, ...]
    at_most: int

    def __init__(self, names: Iterable[str], *, at_most: int) -> None:
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise OgiveError(f'the ingredients must be a list of names, as in ["a", "b", "c"], got {names!r}')
        object.__setattr__(self, "names", _distinct_names(names))
        object.__setattr__(self, "at_most", count(at_most, "at_most"))

    def __str__(self) -> str:
        return f"at most {self.at_most} of {', '.join(self.names)} above zero"


@dataclass(frozen=True)
class Measured(Limited):
    """Limits a quantity that is known only once a trial has measured it (an outcome constraint).

    Parameters
    ----------
    name : str
        The quantity, which gets a model of its own. It may be an objective.
    at_least, at_most : float, optional
        The ends of its range.

    Examples
    --------
    >>> pure = og.Measured("impurity", at_most=2)
    """

    name: str
    _: KW_ONLY

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise OgiveError(f"a measured quantity's name must be text, got {self.name!r}")
        self._check_ends(self.name)
        if self.low == self.high:
            raise OgiveError(f"no measurement of {self.name} will be exactly {self.low:g}; allow it a range")

    def __str__(self) -> str:
        return self._text(self.name)


Restriction: TypeAlias = Constraint | Nonzero | Condition  # what is known of a setting before it is tried


def sorted_out(constraints: Any) -> tuple[list[Restriction], list[Measured]]:
    """A user's constraints: those on the settings, and those on what trials measure."""
    several = isinstance(constraints, Iterable) and not isinstance(constraints, str)
    listed = list(constraints) if several else [constraints]
    for constraint in listed:
        if not isinstance(constraint, Restriction | Measured):
            raise OgiveError(
                "a constraint must be an og.Constraint, og.Mixture, og.Nonzero, og.Condition or og.Measured, "
                f"got {constraint!r}; put a function or a formula inside og.Condition"
            )
    limits = [one for one in listed if isinstance(one, Measured)]
    for first, second in combinations(limits, 2):
        if first.name == second.name and max(first.low, second.low) >= min(first.high, second.high):
            raise OgiveError(f"the limits {first} and {second} conflict; loosen or remove one")
    return [one for one in listed if not isinstance(one, Measured)], limits


def numbers_named(constraint: Constraint | Nonzero, parameters: Mapping[str, Parameter]) -> dict[str, Real]:
    named = {}
    for name in constraint.names:
        if name not in parameters:
            raise OgiveError(
                f"the constraint {constraint} names {name!r}, which is no parameter; "
                + alternatives(name, parameters)
            )
        parameter = parameters[name]
        if not isinstance(parameter, Real):
            raise OgiveError(f"the constraint {constraint} needs numbers, but {name!r} is a choice of other things")
        named[name] = parameter
    return named


def _distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    names = list(names)
    if not all(isinstance(name, str) and names.count(name) == 1 for name in names):
        raise OgiveError(f"a constraint must name each parameter once, got {names!r}")
    return tuple(names)
