"""How far ahead: a duration, a number of steps, or a distance along a column of plain numbers."""

import datetime
import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ogive.data.inputs import Field
from ogive.errors import OgiveError
from ogive.kernels.durations import DAYS_IN, NUMBER, as_duration, split_duration

MOST_STEPS = 1_000_000
_WAYS = "write a duration such as 10y, 18mo, 6w, 30d or 48h, or a number of steps such as 24steps"


@dataclass(frozen=True)
class Horizon:
    amount: float
    unit: str  # a key of DAYS_IN, "steps", or "" for a bare number

    @classmethod
    def of(cls, given: Any) -> "Horizon":
        if isinstance(given, datetime.timedelta | np.timedelta64):
            horizon = cls(float(as_duration(given)), "d")
        elif isinstance(given, Real) and not isinstance(given, bool):
            horizon = cls(float(given), "")
        elif not isinstance(given, str):
            raise OgiveError(f"the horizon cannot be {given!r}; {_WAYS}")
        elif match := re.fullmatch(rf"(-?{NUMBER})\s*(steps?|q|quarters?)?", given.strip().lower()):
            amount, word = float(match[1]), match[2] or ""
            horizon = cls(3 * amount, "mo") if word.startswith("q") else cls(amount, "steps" if word else "")
        else:
            try:
                horizon = cls(*split_duration(given))
            except OgiveError:
                raise OgiveError(f"{given[:40]!r} is not a horizon; {_WAYS}") from None
        if not 0 < horizon.amount < math.inf:
            raise OgiveError(f"the horizon must be positive, got {given!r}; {_WAYS}")
        return horizon

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}"

    def steps(self, field: Field) -> int | None:
        """How many, if the horizon counts them. A bare number does so on dates."""
        if self.unit != "steps" and (self.unit or field.kind == "number"):
            return None
        if self.amount % 1:
            raise OgiveError(f"the horizon {self} is not a whole number of steps; {_WAYS}")
        return int(self.amount)

    def distance(self, field: Field, first: float, last: float) -> float:
        """In the units of a column that runs from `first` to `last`."""
        if field.kind != "number":
            return self.amount * DAYS_IN[self.unit]
        if not self.unit:
            return self.amount
        named = [unit for unit, words in _UNIT_WORDS.items() if re.search(words, field.name.lower())]
        if named or 1000 <= first <= last <= 2200:
            return self.amount * DAYS_IN[self.unit] / DAYS_IN[named[0] if named else "y"]
        raise OgiveError(
            f"the horizon {self} is a duration, but column {field.name!r} holds plain numbers; "
            f"write a distance in its own units, such as {(last - first) / 5:.3g}, or a count such as 24steps"
        )

    def require_possible(self, steps: float, gap: str) -> None:
        if steps < 1:
            raise OgiveError(f"the horizon {self} ends before the next row is due ({gap}); give a longer one")
        if steps > MOST_STEPS:
            raise OgiveError(
                f"the horizon {self} is {steps:.3g} steps ({gap}); shorten it to {MOST_STEPS:,} steps or fewer"
            )


_UNIT_WORDS = {
    unit: rf"(?<![a-z])({words})s?(?![a-z])"
    for unit, words in {
        "y": "year|yr",
        "mo": "month",
        "w": "week",
        "d": "day|[a-z]{0,2}jd",
        "h": "hour",
        "min": "minute",
        "s": "second|sec",
    }.items()
}
