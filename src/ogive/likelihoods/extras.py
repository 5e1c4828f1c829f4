"""Columns that come with the target and tell a likelihood something about each row."""

from collections.abc import Callable
from dataclasses import dataclass

from ogive.arrays import Array


@dataclass(frozen=True)
class Extra:
    """`name` is the keyword of `fit` and `predict`, and the key in `Observed.extras`."""

    name: str
    plural: str  # for messages
    neutral: float  # what a row has when no such column is given
    allows: Callable[[Array], Array]
    requirement: str  # the end of the message about a value that is not allowed
    suits: str = ""  # the end of the message when a likelihood does not take it
    is_size: bool = False  # the expected target is proportional to it, so rows compare by target / size
    is_optional: bool = False  # whether later rows may come without it


def _is_positive(values: Array) -> Array:
    return values > 0


def _is_not_negative(values: Array) -> Array:
    return values >= 0


def _is_a_side(values: Array) -> Array:
    return (values == 0) | (abs(values) == 1)


def _is_counted(values: Array) -> Array:
    return (values >= 1) & (values % 1 == 0) & (values < 2.0**53)


ERROR_BARS = Extra(
    "y_sd",
    "error bars",
    0.0,
    _is_not_negative,
    "an error bar cannot be negative or missing; give its sd, or leave the row out",
    "error bars go with Gaussian, Student-t or varying noise",
)
EXPOSURE = Extra(
    "exposure",
    "exposures",
    1.0,
    _is_positive,
    "an exposure must be positive; correct it or leave the row out",
    'it goes with counts: likelihood="poisson" or "negative_binomial"',
    is_size=True,
)
WEIGHTS = Extra(
    "weights",
    "weights",
    1.0,
    _is_positive,
    "a weight must be positive; correct it or leave the row out",
    "weights go with Gaussian noise; for another likelihood, repeat the rows",
)
CENSORED = Extra(
    "censored",
    "censored rows",
    0.0,
    _is_a_side,
    "it must be -1 if the truth is below the value, 1 if it is above, and 0 if the value was measured",
    "censored rows go with Gaussian or Student-t noise; leave the likelihood out",
    is_optional=True,
)
TRIALS = Extra(
    "trials",
    "trials",
    1.0,
    _is_counted,
    "trials are a whole number, 1 or more; correct it or leave the row out",
    'they go with likelihood="binomial" or "beta_binomial"',
    is_size=True,
)
EXTRAS = {extra.name: extra for extra in (ERROR_BARS, EXPOSURE, TRIALS, WEIGHTS, CENSORED)}
