"""Limits on a search: linear ones that are known beforehand, and ones that each trial measures."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass

from ogive.errors import OgiveError
from ogive.optimize.parameters import finite_number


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
    """Limits a weighted sum of parameters, in their own units. A list of names gives each the weight 1."""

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
            raise OgiveError(f'a constraint takes names, as in ["a", "b"] or {{"a": 1, "b": 2}}, got {weights!r}')
        if not isinstance(weights, Mapping):
            names = list(weights)
            if not all(isinstance(name, str) and names.count(name) == 1 for name in names):
                raise OgiveError(f"a constraint must name each parameter once, got {names!r}")
            weights = dict.fromkeys(names, 1.0)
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
    def _sum(self) -> str:
        terms = (
            ("− " if weight < 0 else "+ ") + ("" if abs(weight) == 1 else f"{abs(weight):.12g} × ") + str(name)
            for name, weight in self.weights.items()
        )
        return " ".join(terms).removeprefix("+ ")

    def __str__(self) -> str:
        return self._text(self._sum)


class Mixture(Constraint):
    """Parameters that add up to `total`."""

    def __init__(self, names: Iterable[str], total: float = 1.0) -> None:
        super().__init__(names, equals=total)


@dataclass(frozen=True)
class Measured(Limited):
    """Limits a quantity that is known only once a trial has measured it."""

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
