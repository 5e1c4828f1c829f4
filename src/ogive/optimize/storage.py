"""A search in a file of JSON, which holds no code."""

import ast
import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ogive.errors import OgiveError
from ogive.files import replacing
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Measured, Restriction, sorted_out
from ogive.optimize.description import constraint_entry, constraint_from, parameter_entry, parameters_from
from ogive.optimize.history import Trial
from ogive.optimize.models import FAILURE_FORMS
from ogive.optimize.parameters import Choice, Label
from ogive.optimize.pool import Pool
from ogive.optimize.space import Params, Space
from ogive.optimize.surrogate import FORMS, Memory, Modeller

Search = TypeVar("Search")

VERSION = 2  # it added objectives, early values, and constraints other than sums and measured limits


def trial_entry(trial: Trial, space: Space) -> dict[str, Any]:
    return {
        "params": to_file(trial.params, space),
        "value": _all_known(trial.value) if isinstance(trial.value, dict) else _known(trial.value),
        "sd": trial.sd,
        "measured": _all_known(trial.measured),
        "error": trial.error,
    }


def write(
    kind: str, contents: dict[str, Any], space: Space, limits: Sequence[Measured], path: str | os.PathLike[str]
) -> None:
    constraints: list[Restriction | Measured] = [*space.constraints, *limits]
    contents = {
        "format": f"{kind} {VERSION}",
        "constraints": [constraint_entry(one) for one in constraints if not _is_code(one)],
        "functions": [str(one) for one in constraints if _is_code(one)],
        **contents,
    }
    if isinstance(space, Pool):
        contents |= {
            "pool": {name: _literal(cells, name) for name, cells in space.columns.items()},
            "log": space.log,
        }
    else:
        entries = {name: parameter_entry(parameter) for name, parameter in space.parameters.items()}
        for name, entry in entries.items():
            if "choices" in entry:
                entry["choices"] = _literal(entry["choices"], name)
        contents |= {"parameters": entries, "tidy": space.tidy}
    text = json.dumps(contents, allow_nan=False)
    with replacing(path) as file:
        file.write(text.encode())


def _is_code(constraint: Restriction | Measured) -> bool:
    return isinstance(constraint, Condition) and not isinstance(constraint.rule, str)


class _Refusal(Exception):
    """The file is whole, but cannot be opened as it was asked for."""


def read(
    path: str | os.PathLike[str],
    kind: str,
    conditions: Sequence[Condition],
    restore: Callable[[dict[str, Any], Space, list[Measured]], Search],
) -> Search:
    given, limits = sorted_out(conditions)
    if limits or not all(isinstance(one, Condition) for one in given):
        raise OgiveError("a saved search has its own constraints; give again only those of og.Condition")
    try:
        with open(path, "rb") as file:
            contents = json.load(file)
        found, _, version = contents["format"].rpartition(" ")
        if found != kind:
            raise ValueError(f"its format is {contents['format']!r}, not {kind!r}")
        if int(version) > VERSION:
            raise _Refusal("it was saved by a later release; upgrade ogive")
        if len(functions := contents.get("functions", [])) > len(given):
            raise _Refusal(
                f"it was saved with conditions in Python ({', '.join(functions)}), which a file cannot hold; "
                "give them again, as in load(path, conditions=[og.Condition(function)])"
            )
        restrictions, limits = sorted_out(map(constraint_from, contents["constraints"]))
        return restore(contents, _space_from(contents, [*restrictions, *given]), limits)
    except _Refusal as refusal:
        raise OgiveError(f"cannot open {os.fspath(path)}: {refusal}") from None
    except OSError as error:
        raise OgiveError(f"cannot read {os.fspath(path)}: {error.strerror}; check the path") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        SyntaxError,
        RecursionError,
        OverflowError,
    ) as error:
        raise OgiveError(f"{os.fspath(path)} is not a whole file from Optimizer.save ({error!r})") from None


def _space_from(contents: dict[str, Any], constraints: Sequence[Restriction]) -> Space:
    if "pool" in contents:
        columns = {name: ast.literal_eval(cells) for name, cells in contents["pool"].items()}
        return Pool(columns, contents["log"]).under(constraints)
    for entry in contents["parameters"].values():
        if "choices" in entry:
            entry["choices"] = ast.literal_eval(entry["choices"])
    return Space(parameters_from(contents["parameters"]), constraints, contents["tidy"])


def memory_from(name: str, entry: dict[str, Any], space: Space) -> Memory:
    memory, forms = Memory(**entry), FAILURE_FORMS if name == "failure" else FORMS
    low, high = Modeller(space).priors.bounds
    counted = all(type(count) is int and 0 <= count < 2**53 for count in (memory.rounds, memory.rows))
    learned = [np.array(values, float) for values in memory.parameters.values()]
    inside = all(one.shape == low.shape and ((one > low - 1e-6) & (one < high + 1e-6)).all() for one in learned)
    if not (counted and inside and memory.leader in forms and memory.leader in memory.parameters):
        raise ValueError(f"its model of {name} is damaged")
    return replace(
        memory, parameters={form: one.tolist() for form, one in zip(memory.parameters, learned, strict=True)}
    )


def _known(value: float) -> float | str | None:
    """JSON has neither NaN nor infinities."""
    if math.isinf(value):
        return repr(value)
    return None if math.isnan(value) else value


def _all_known(values: Mapping[str, float]) -> dict[str, Any]:
    return {name: _known(value) for name, value in values.items()}


def measured_from(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: float(value) if value in ("inf", "-inf") else value for name, value in entry.items()}


def to_file(params: Params, space: Space) -> Params:
    """An option is stored by its position, and a label as it is, since a trial of one's own may bring a new one."""
    stored: Params = {}
    for name, parameter in space.parameters.items():
        value = params[name]
        if isinstance(parameter, Choice):
            stored[name] = str(value) if isinstance(parameter, Label) else parameter.position(value, name)
        else:
            stored[name] = int(value) if isinstance(value, Integral) else float(value)
    return stored


def from_file(stored: Params, space: Space) -> Params:
    return {
        name: p.decode(stored[name]) if isinstance(p, Choice) and type(stored[name]) is int else stored[name]
        for name, p in space.parameters.items()
    }


def _literal(values: list[Any], name: str) -> str:
    """Python's notation for constants, which unlike JSON keeps tuples."""
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(values)) == values:
            return repr(values)
    raise OgiveError(
        f"the options of {name!r} cannot be saved, since a file holds only numbers, text, None and tuples, lists "
        "or dicts of those; let the options be names, or pickle the optimizer"
    )
