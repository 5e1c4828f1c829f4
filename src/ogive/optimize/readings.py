"""What a user tells of a trial, checked and put in one form."""

import math
import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.errors import OgiveError, alternatives
from ogive.optimize.constraints import Measured
from ogive.optimize.history import Trial
from ogive.optimize.parameters import finite_number
from ogive.optimize.space import Params

_SEVERAL = 'for several, name them when the search is made, as in objectives={"yield": "max", "cost": "min"}'


def trial_from(
    params: Params, value: Any, sd: Any, measured: Any, names: Sequence[str], limits: Sequence[Measured]
) -> Trial:
    """`names` are the objectives'. Whatever else a dict of values holds counts as measured."""
    if measured is not None and not isinstance(measured, Mapping):
        raise OgiveError(f'measured must be a dict such as {{"cost": 3.2}}, got {measured!r}')
    error = repr(value) if isinstance(value, Exception) else None
    given = dict.fromkeys(names) if error else _by_name(value, names)
    values = {name: reading(one, name) for name, one in given.items() if name in names}
    others = {**(measured or {}), **{name: one for name, one in given.items() if name not in names}}
    readings = {name: reading(one, name) for name, one in others.items()}
    failed = not all(map(math.isfinite, values.values()))
    if len(values) < len(names) and not failed:
        raise OgiveError(_lacking(next(name for name in names if name not in values), given, names))
    for limit in limits:
        if limit.name not in readings and limit.name not in names and not failed:
            raise OgiveError(
                f"the trial lacks {limit.name!r}; pass measured={{{limit.name!r}: ...}}, NaN if unknown"
            )
    values = {name: values[name] if math.isfinite(values.get(name, math.nan)) else math.nan for name in names}
    sds = _error_bars(None if failed else sd, names)
    if len(names) == 1:
        return Trial(params, values[names[0]], sds[names[0]], readings, error)
    return Trial(params, values, sds, readings, error)


def early_values(values: Any, names: Sequence[str]) -> dict[str, float]:
    """Those of a pending trial's values that are known."""
    if not isinstance(values, Mapping):
        raise OgiveError(f'the known values must be a dict such as {{"{names[0]}": 3.2}}, got {values!r}')
    _require_objectives(values, names)
    found = {name: reading(value, name) for name, value in values.items()}
    return {name: value for name, value in found.items() if math.isfinite(value)}


def _by_name(value: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if hasattr(value, "keys") and (len(names) > 1 or isinstance(value, Mapping)):
        return dict(value)
    if len(names) == 1:
        if isinstance(value, list | tuple | np.ndarray) and np.size(np.array(value, object)) > 1:
            raise OgiveError(f"the value must be one number, got {value!r}; {_SEVERAL}")
        return {names[0]: reading(value, "the value")}
    if (
        isinstance(value, list | tuple | np.ndarray)
        and np.ndim(np.array(value, object))
        and len(value) == len(names)
    ):
        return dict(zip(names, value, strict=True))
    if value is None or (isinstance(value, numbers.Real) and not math.isfinite(value)):
        return dict.fromkeys(names)
    example = ", ".join(f"{name!r}: ..." for name in names)
    raise OgiveError(
        f"there are {len(names)} objectives, so give {{{example}}}, or None if it failed; got {value!r}"
    )


def _lacking(name: str, given: Mapping[str, Any], names: Sequence[str]) -> str:
    if list(names) == ["value"]:
        return f"the value must be one number, got {dict(given)!r}; {_SEVERAL}"
    return (
        f"the trial has no value for the objective {name!r}, only for {', '.join(map(repr, given)) or 'nothing'}; "
        "give NaN if it failed, or use add_pending(params, known) while a value is still to come"
    )


def _error_bars(sd: Any, names: Sequence[str]) -> dict[str, float]:
    if sd is not None and not isinstance(sd, Mapping) and len(names) > 1:
        raise OgiveError(f"with several objectives, sd must be a dict such as {{{names[0]!r}: 0.5}}, got {sd!r}")
    given = sd if isinstance(sd, Mapping) else {} if sd is None else {names[0]: sd}
    _require_objectives(given, names)
    found = {name: finite_number(given.get(name, 0.0), "sd") for name in names}
    if min(found.values()) < 0:
        raise OgiveError(f"sd must be zero or more, got {sd!r}")
    return found


def _require_objectives(given: Mapping[str, Any], names: Sequence[str]) -> None:
    for name in given:
        if name not in names:
            raise OgiveError(f"there is no objective {name!r}; {alternatives(name, names)}")


def reading(value: Any, what: str) -> float:
    """A number, or NaN if there is none."""
    if (hasattr(value, "item") and np.size(value) == 1) or (hasattr(value, "numel") and value.numel() == 1):
        value = value.item()
    if (value is not None and not isinstance(value, numbers.Number)) or isinstance(value, complex):
        raise OgiveError(f"{what} must be one number, or NaN if the trial failed, got {value!r}")
    number: Any = math.nan if value is None or value != value else value
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)
