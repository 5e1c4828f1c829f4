"""What can be varied. Each parameter encodes its values as numbers from 0 to `top`, which the model works on."""

import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives


def finite_number(value: Any, what: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real | Decimal)
        or value != value
        or not abs(value) < 1e150  # type: ignore[operator]
    ):
        raise OgiveError(f"{what} must be a finite number (below 1e150), got {value!r}")
    return float(value)


@dataclass(frozen=True)
class Real:
    """A parameter that is a number in a range.

    Parameters
    ----------
    low, high : float
        The ends, both included.
    log : bool, default False
        Searches on a log scale.
    step : float, optional
        Keeps to `low` plus whole steps.

    Examples
    --------
    >>> space = {"rate": og.Real(1e-5, 1, log=True), "heat": og.Real(20, 80, step=5)}
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        for name in ("low", "high") if self.step is None else ("low", "high", "step"):
            object.__setattr__(self, name, self._checked(getattr(self, name), name))
        if not isinstance(self.log, bool | np.bool_):
            raise OgiveError(f"log must be true or false, got {self.log!r}")
        if self.low > self.high:
            raise OgiveError(f"the range is empty: low ({self.low!r}) is above high ({self.high!r}); swap them")
        if self.log and self.low <= 0:
            raise OgiveError(f"a log scale needs low above zero, got {self.low!r}; raise it or drop log")
        if self.log and self.low < 1e-150:
            raise OgiveError(f"a log scale needs low of at least 1e-150, got {self.low!r}; raise it")
        if self.step is not None and self.step <= 0:
            raise OgiveError(f"step must be above zero, got {self.step!r}; leave it out to allow any value")
        if isinstance(self.step, float) and self.high - self.low > 2.0**54 * self.step:
            raise OgiveError(f"step {self.step!r} is lost in the rounding of this range; leave it out")

    def _checked(self, value: Any, name: str) -> float:
        return finite_number(value, name)

    @cached_property
    def count(self) -> float:
        """How many values there are."""
        if self.step is None:
            return math.inf if self.high > self.low else 1
        return math.floor((_written(self.high) - _written(self.low)) / _written(self.step) + Decimal("1e-9")) + 1

    @property
    def is_stepped(self) -> bool:
        return self.step is not None

    @cached_property
    def last(self) -> float:
        """The largest value, which a step may keep short of `high`."""
        return self.high if self.step is None else self._at_step(self.count - 1)

    @property
    def top(self) -> float:
        return float(self.count > 1)

    @cached_property
    def _span(self) -> float:
        return (math.log(self.last / self.low) if self.log else self.last - self.low) or 1.0

    def _at_step(self, steps: float) -> float:
        """In decimal arithmetic, so that three steps of 0.1 make 0.3."""
        return min(float(_written(self.low) + int(steps) * _written(self.step or 0)), self.high)

    def codes(self, values: Array) -> Array:
        return (np.log(values / self.low) if self.log else values - self.low) / self._span

    def values(self, codes: Array) -> Array:
        return self.low * np.exp(codes * self._span) if self.log else self.low + codes * self._span

    def rates(self, values: Array) -> Array:
        """How fast a value changes with its code."""
        return self._span * (values if self.log else np.ones_like(values))

    def rounded(self, values: Array) -> Array:
        if self.step is not None:
            values = self.low + np.rint((values - self.low) / self.step) * self.step
        return np.clip(values, self.low, self.last)

    def snapped(self, codes: Array) -> Array:
        """The codes of the nearest legal values."""
        return self.codes(self.rounded(self.values(codes)))

    def spread(self, uniform: Array) -> Array:
        """Codes from numbers between 0 and 1, with as many at each end step as at the others."""
        if self.step is None or self.log or self.count == 1:
            return uniform * self.top
        return np.floor(uniform * float(self.count)) / float(self.count - 1)

    def levels(self) -> Array:
        """The code of every value, if they can be counted."""
        return self.codes(self.low + np.arange(self.count) * float(self.step or 0))

    def encode(self, value: Any, name: str) -> float:
        number = finite_number(value, name)
        if self.log and number <= 0:
            raise OgiveError(f"{name} is on a log scale and must be above zero, got {value!r}")
        return float(self.codes(np.array(number)))

    def decode(self, code: float) -> Any:
        if not 0 < code < self.top:
            return self.low if code <= 0 else self.last
        value = float(self.values(np.array(code)))
        if self.step is None:
            return min(max(value, self.low), self.high)
        return self._at_step(round((value - self.low) / self.step))


@dataclass(frozen=True)
class Integer(Real):
    """A parameter that is a whole number in a range.

    Parameters
    ----------
    low, high : int
        The ends, both included.
    log : bool, default False
        Searches on a log scale.
    step : int, default 1
        Keeps to `low` plus whole steps.

    Examples
    --------
    >>> space = {"depth": og.Integer(1, 12)}
    """

    _: KW_ONLY
    step: int = 1

    def _checked(self, value: Any, name: str) -> int:
        finite_number(value, name)
        if value != int(value):
            raise OgiveError(f"{name} must be a whole number, got {value!r}; use a real parameter")
        return int(value)

    @cached_property
    def count(self) -> float:
        return (self.high - self.low) // self.step + 1

    def _at_step(self, steps: float) -> int:
        return int(self.low) + min(max(int(steps), 0), int(self.count) - 1) * self.step

    # Floats skip whole numbers beyond 2**53, so on a plain scale the rest count steps from `low`.

    @cached_property
    def _steps(self) -> float:
        return float(max(self.count - 1, 1))

    def snapped(self, codes: Array) -> Array:
        return (
            super().snapped(codes) if self.log else np.clip(np.rint(codes * self._steps) / self._steps, 0, self.top)
        )

    def levels(self) -> Array:
        return super().levels() if self.log else np.arange(self.count) / self._steps

    def encode(self, value: Any, name: str) -> float:
        code = super().encode(value, name)
        return code if self.log or value != int(value) else (int(value) - self.low) / self._span

    def decode(self, code: float) -> Any:
        if self.log or not 0 < code < self.top:
            return super().decode(code)
        return self._at_step(round(code * self._steps))


@dataclass(frozen=True, init=False)
class Amounts(Real):
    """One of some listed numbers. A choice among numbers becomes this when a constraint adds or counts it."""

    options: tuple[float, ...] = ()

    def __init__(self, options: Iterable[float]) -> None:
        object.__setattr__(self, "options", tuple(sorted(options)))
        super().__init__(self.options[0], self.options[-1])

    @cached_property
    def count(self) -> float:
        return len(self.options)

    @property
    def is_stepped(self) -> bool:
        return True

    @cached_property
    def numbers(self) -> Array:
        return np.array([finite_number(option, "an amount") for option in self.options])

    def _nearest(self, values: Array) -> Array:
        return np.searchsorted((self.numbers[1:] + self.numbers[:-1]) / 2, values)

    def rounded(self, values: Array) -> Array:
        return self.numbers[self._nearest(values)]

    def spread(self, uniform: Array) -> Array:
        return self.levels()[(uniform * self.count).astype(int)]

    def levels(self) -> Array:
        return self.codes(self.numbers)

    def decode(self, code: float) -> Any:
        return self.options[self._nearest(self.values(np.array(code)))]


@dataclass(frozen=True, init=False)
class Choice:
    """A parameter that is one of several options, which have no order.

    Parameters
    ----------
    options : list
        Of any type, each once.

    Examples
    --------
    >>> space = {"solvent": og.Choice(["water", "ethanol"])}
    """

    options: tuple[Any, ...]

    def __init__(self, options: Iterable[Any]) -> None:
        if isinstance(options, str | bytes | Mapping | set | frozenset) or not isinstance(options, Iterable):
            raise OgiveError(f'the options must be a list, such as ["water", "ethanol"], got {options!r}')
        listed = (option.item() if isinstance(option, np.generic) else option for option in options)
        object.__setattr__(self, "options", tuple(listed))
        if not self.options:
            raise OgiveError("the list of options is empty; give at least one")
        for position, option in enumerate(self.options):
            if self._position(option) != position:
                raise OgiveError(f"the option {option!r} is listed twice; list each once")

    @property
    def count(self) -> float:
        return len(self.options)

    @property
    def top(self) -> float:
        return self.count - 1

    @property
    def holds_numbers(self) -> bool:
        return all(type(option) in (int, float) and math.isfinite(option) for option in self.options)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {_identity(option): position for position, option in enumerate(self.options)}

    def _position(self, value: Any) -> int | None:
        return self._positions.get(_identity(value))

    def __getstate__(self) -> dict[str, Any]:
        return {"options": self.options}

    def spread(self, uniform: Array) -> Array:
        return np.floor(uniform * self.count)

    def levels(self) -> Array:
        return np.arange(self.count, dtype=float)

    def position(self, value: Any, name: str) -> int:
        if (position := self._position(value)) is None:
            raise OgiveError(f"{name} has no option {value!r}; {alternatives(value, self.options)}")
        return position

    def encode(self, value: Any, name: str) -> float:
        return float(self.position(value, name))

    def decode(self, code: float) -> Any:
        return self.options[round(code)]


class Label(Choice):
    """A pool's column that only names each candidate. It goes with a setting, and tells the model nothing."""

    @property
    def count(self) -> float:
        return 1

    def encode(self, value: Any, name: str) -> float:
        return 0.0


Parameter: TypeAlias = Real | Choice


def _written(number: float) -> Decimal:
    return Decimal(repr(number))


def _identity(option: Any) -> Any:
    """A key for any option, hashable or not, under which True is not 1 and NaN is itself."""
    option = option.item() if isinstance(option, np.generic) else option
    if isinstance(option, list | tuple | np.ndarray):
        return type(option), *map(_identity, option)
    if isinstance(option, dict):
        return dict, frozenset((key, _identity(value)) for key, value in option.items())
    if isinstance(option, bool) or type(option).__hash__ is None or option != option:
        return type(option), repr(option)
    return option
