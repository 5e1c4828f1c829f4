"""A parameter is a fixed number or a `Learn`. Its role says what values it may take."""

from __future__ import annotations

import datetime
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from ogive.arrays import Array, DurationLike
from ogive.errors import OgiveError
from ogive.kernels.durations import Duration, as_duration

if TYPE_CHECKING:
    from ogive.gaussian import Gaussian

Quantity: TypeAlias = DurationLike | datetime.date | np.datetime64


def as_number(name: str, value: Any) -> float:
    """A finite float from a number, a duration or a date."""
    if isinstance(value, str) and re.match(r"\d{4}-\d\d", value):
        value = _as_date(name, value)
    if isinstance(value, str | datetime.timedelta | np.timedelta64):
        value = as_duration(value)
    elif isinstance(value, datetime.date | np.datetime64):
        value = (np.asarray(value, "datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    try:
        number = value if isinstance(value, Duration) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise OgiveError(f"{name} must be a finite number, got {value!r}; leave it out to learn it")
    return number


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """For an option that counts something."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise OgiveError(f"{name} must be a whole number from {least} to {most:,}, got {value!r}")
    return int(value)


def _as_date(name: str, text: str) -> np.datetime64:
    try:
        return np.datetime64(text)
    except ValueError:
        raise OgiveError(f'{name} is {text[:40]!r}, which is no date; write one such as "2020-03-15"') from None


@dataclass(frozen=True)
class LogNormal:
    """A prior for a positive hyperparameter, whose logarithm is Gaussian.

    Parameters
    ----------
    median : float or duration
        In the parameter's units.
    log_sd : float, default 1
        The standard deviation of the logarithm.

    Examples
    --------
    >>> kernel = og.RBF(length=og.Learn(prior=og.LogNormal("30d", log_sd=0.5)))
    """

    median: float
    log_sd: float

    def __init__(self, median: DurationLike, log_sd: float = 1.0) -> None:
        for name, value in (("median", median), ("log_sd", log_sd)):
            object.__setattr__(self, name, POSITIVE.check(f"the prior's {name}", value))

    def __repr__(self) -> str:
        return f"lognormal({self.median!r}, {self.log_sd!r})"


@dataclass(frozen=True)
class Normal:
    """A Gaussian prior on a parameter's own value. `Learn` makes one from a scalar `Gaussian`."""

    mean: Any
    sd: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", as_number("the prior's mean", self.mean))
        object.__setattr__(self, "sd", POSITIVE.check("the prior's sd", self.sd))

    def __repr__(self) -> str:
        return f"normal({self.mean!r}, {self.sd!r})"


@dataclass(frozen=True)
class Learn:
    """A hyperparameter to be learned, with a start, bounds or a prior of your own.

    As a length, one `Learn` is shared by all the columns.

    Parameters
    ----------
    start : float, duration or date, optional
        Where learning begins. By default it comes from the data's scales.
    bounds : (lower, upper), optional
        None is an open end.
    prior : LogNormal or Gaussian, optional
        A scalar Gaussian is on the value itself. By default a weak prior from the data's scales.

    Examples
    --------
    >>> og.RBF(length=og.Learn(2.0, bounds=(0.1, 10))).length
    2.0
    """

    start: float | None
    bounds: tuple[float | None, float | None] | None
    prior: LogNormal | Normal | None

    def __init__(
        self,
        start: Quantity | None = None,
        bounds: tuple[Quantity | None, Quantity | None] | None = None,
        prior: LogNormal | Normal | Gaussian | None = None,
    ) -> None:
        object.__setattr__(self, "start", None if start is None else as_number("a start", start))
        object.__setattr__(self, "bounds", None if bounds is None else self._checked_bounds(bounds))
        if prior is not None and not isinstance(prior, LogNormal | Normal):
            if not (hasattr(prior, "mean") and hasattr(prior, "sd")):
                raise OgiveError(f"prior must be an og.LogNormal or a scalar og.Gaussian, got {prior!r}")
            prior = Normal(prior.mean, prior.sd)
        object.__setattr__(self, "prior", prior)

    def _checked_bounds(self, bounds: Any) -> tuple[float | None, float | None]:
        if not isinstance(bounds, tuple | list) or len(bounds) != 2:
            raise OgiveError(f"bounds must be a pair (lower, upper), got {bounds!r}; use None for an open end")
        open_ends = (None, math.inf, -math.inf)
        low, high = (None if end in open_ends else as_number("a bound", end) for end in bounds)
        if low is not None and high is not None and low >= high:
            raise OgiveError(f"the lower bound {low!r} must be below the upper bound {high!r}")
        start = self.start
        if start is not None and ((low is not None and start < low) or (high is not None and start > high)):
            raise OgiveError(f"the start {start!r} lies outside the bounds {(low, high)}; move one of them")
        return low, high

    def __repr__(self) -> str:
        return setting_text(self)


Setting: TypeAlias = float | Learn
# As a user writes it: fixed, learned from a start, left out, or a list with one of these for each column.
ParameterLike: TypeAlias = Quantity | Learn | Sequence[Quantity | Learn | None] | Array | None


def setting_text(setting: Setting, digits: int | None = None, is_date: bool = False) -> str:
    """`2.0` is fixed; `~2.0` is learned from there.

    Without `digits` the text parses back exactly; with them it is for reading, and leaves out bounds and priors.
    """
    if not isinstance(setting, Learn):
        if is_date and digits is not None and abs(setting) < 1e6:
            minute = np.datetime64(round(setting * 1440), "m")
            return json.dumps(str(np.datetime_as_string(minute, "auto")))
        return repr(setting) if digits is None else f"{setting:.{digits}g}"
    words = [] if setting.start is None else [setting_text(setting.start, digits, is_date)]
    if words and (digits is not None or (setting.bounds is None and setting.prior is None)):
        return f"~{words[0]}"
    if setting.bounds is not None:
        words.append(f"bounds=[{', '.join('none' if end is None else repr(end) for end in setting.bounds)}]")
    if setting.prior is not None:
        words.append(f"prior={setting.prior!r}")
    return f"learn({', '.join(words)})"


@dataclass(frozen=True)
class Role:
    """What kind of quantity a parameter is. Its unconstrained form, for learning, is its log, logit or itself.

    Parameters
    ----------
    domain : {"positive", "non-negative", "fraction", "real"}, default "positive"
        The values that it can take.
    per_column : bool, default False
        Whether, left out, it is learned for each column.
    is_distance : bool, default False
        Whether it is in its column's units.
    typical : float, default 1
        The centre of its weak default prior, and where learning starts.

    Examples
    --------
    >>> roles = {"shape": og.Role("positive", typical=3)}
    """

    domain: Literal["positive", "non-negative", "fraction", "real"] = "positive"
    per_column: bool = False  # left out, it is learned for each column
    is_distance: bool = False  # in its column's units, so a duration on a date column
    typical: float = 1.0  # for a unit-free parameter, the centre of its default prior

    def check(self, name: str, value: Any) -> float:
        number = as_number(name, value)
        allowed, wanted = {
            "positive": (number > 0, "positive"),
            "non-negative": (number >= 0, "zero or positive"),
            "fraction": (0 <= number <= 1, "between 0 and 1"),
            "real": (True, ""),
        }[self.domain]
        if not allowed:
            raise OgiveError(f"{name} must be {wanted}, got {number!r}; leave it out to learn it")
        if number and not 1e-150 < abs(number) < 1e150:
            raise OgiveError(f"{name} is {number!r}, whose square a float cannot hold; use other units")
        return number

    def to_unconstrained(self, value: float) -> float:
        if self.domain == "real":
            return value
        if self.domain == "fraction":
            from scipy.special import logit

            return float(logit(min(max(value, 1e-12), 1 - 1e-12)))
        return math.log(value) if value > 0 else -math.inf

    def from_unconstrained(self, unconstrained: float) -> float:
        if self.domain == "real":
            return float(unconstrained)
        if self.domain == "fraction":
            from scipy.special import expit

            return float(expit(unconstrained))
        return math.exp(unconstrained)

    def rate(self, value: float) -> float:
        """How fast the value changes with its unconstrained form."""
        return {"real": 1.0, "fraction": value * (1 - value)}.get(self.domain, value)


POSITIVE = Role()
AMPLITUDE = Role("non-negative")
LENGTH = Role(per_column=True, is_distance=True)


@dataclass(frozen=True)
class Guess:
    """What the data's own scales suggest for a learned parameter: a weak prior, limits and where to start."""

    typical: float
    width: float  # the prior's standard deviation, in the unconstrained form
    bounds: tuple[float, float]
    starts: tuple[float, ...]  # the first is the default; the others are worth a look
    stride: float = 1.0  # a fair step in the unconstrained form
    shared_width: float = 0.0  # a further sd, of a shift that the same parameter of the other columns shares

    @classmethod
    def around(cls, typical: float, width: float, reach: float, *starts: float) -> Guess:
        """For a positive parameter that may stray by a factor of `reach` either way."""
        return cls(typical, width, (typical / reach, typical * reach), starts or (typical,))


@dataclass(frozen=True)
class Parameter:
    """One number of a model."""

    owner: str
    name: str
    column: str | None
    role: Role
    setting: Setting
    in_days: bool = False
    is_date: bool = False

    @property
    def learned(self) -> bool:
        return isinstance(self.setting, Learn)

    @property
    def value(self) -> float | None:
        return self.setting.start if isinstance(self.setting, Learn) else self.setting

    @property
    def label(self) -> str:
        return f"{self.owner}.{self.name}" + (f"[{self.column}]" if self.column is not None else "")

    def at(self, value: float) -> Learn:
        """This learned parameter's setting, moved to `value`."""
        assert isinstance(self.setting, Learn)
        low, high = self.setting.bounds or (None, None)
        value = min(max(value, -math.inf if low is None else low), math.inf if high is None else high)
        moved = object.__new__(Learn)  # learning does this at every step, and the rest has been checked
        moved.__dict__.update(self.setting.__dict__, start=Duration(value) if self.in_days else float(value))
        return moved
