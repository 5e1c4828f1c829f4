"""A search as plain data: what a space file holds, and a saved search too."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ogive.errors import OgiveError, alternatives
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Constraint, Measured, Nonzero, Restriction, sorted_out
from ogive.optimize.objectives import Goal, Target, objectives_from
from ogive.optimize.parameters import Amounts, Choice, Integer, Parameter, Real

MOST_BYTES = 2_000_000
# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = re.compile(rb"""(?:\.\s*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')\s*){30}""")
_GOALS = {"maximize": "max", "minimize": "min", "learn": "learn"}
_EXAMPLE = 'temperature = { low = 20, high = 80, step = 5 } or solvent = { choices = ["water", "ethanol"] }'


@dataclass(frozen=True)
class Description:
    parameters: dict[str, Parameter]
    constraints: list[Restriction]
    limits: list[Measured]
    pool: str | None  # the path of a table of candidates, in place of parameters
    objectives: dict[str, Goal]  # by the columns of results
    noisy: bool | None

    @property
    def outcomes(self) -> list[str]:
        """The columns that are filled in after a run."""
        return list(dict.fromkeys([*self.objectives, *(limit.name for limit in self.limits)]))


def read_description(path: str) -> Description:
    """Reads a space file, which is TOML."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise OgiveError(f"it is over {MOST_BYTES:,} bytes; put a long list of candidates in a pool")
        if _LONG_KEY.search(data):
            raise OgiveError("a dotted key nests over 30 deep; shorten it")
        entries = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise OgiveError(f"cannot read {path}: {error.strerror}; give the path of a space file") from None
    except (ValueError, RecursionError) as error:
        raise OgiveError(f"cannot read {path} as TOML in UTF-8: {error}") from None
    with naming(path):
        _require_keys(entries, [*_GOALS, "target", "noisy", "parameters", "pool", "constraints"])
        for name, kind, example in [
            ("target", dict, "target = { ph = 7 }"),
            ("noisy", bool, "noisy = true"),
            ("pool", str, 'pool = "candidates.csv"'),
            ("parameters", dict, f"[parameters], then {_EXAMPLE}"),
            ("constraints", list, "[[constraints]] above each one"),
        ]:
            if name in entries and not isinstance(entries[name], kind):
                raise OgiveError(f"{name} is {entries[name]!r}; write {example}")
        if "pool" in entries and "parameters" in entries:
            raise OgiveError("it has both a pool and [parameters]; keep one")
        if "pool" not in entries and not entries.get("parameters"):
            raise OgiveError(f"the space is empty; add [parameters], then lines such as {_EXAMPLE}")
        constraints, limits = sorted_out(map(constraint_from, entries.get("constraints", [])))
        return Description(
            parameters_from(entries.get("parameters", {})),
            constraints,
            limits,
            os.path.join(os.path.dirname(path), entries["pool"]) if "pool" in entries else None,
            _objectives_in(entries),
            entries.get("noisy"),
        )


def _objectives_in(entries: Mapping[str, Any]) -> dict[str, Goal]:
    """In the order in which the file gives them."""
    goals: list[tuple[str, Goal]] = []
    for key, entry in entries.items():
        if key in _GOALS:
            goals += [(name, _GOALS[key]) for name in (entry if isinstance(entry, list) else [entry])]
        elif key == "target":
            goals += [(name, Target(value)) for name, value in entry.items()]
    names = [name for name, _ in goals]
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise OgiveError(f'{name!r} names no column; write maximize = "yield", or minimize = ["cost", "time"]')
        if names.count(name) > 1:
            raise OgiveError(f"{name!r} has two goals; keep one")
    return {one.name: one.goal for one in objectives_from(dict(goals), False)} if goals else {}


def goal_from(entry: Any) -> Goal:
    return Target(entry["target"]) if isinstance(entry, dict) else entry


def goal_entry(goal: Goal) -> Any:
    return {"target": goal.value} if isinstance(goal, Target) else goal


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Says where an error inside the block arose."""
    try:
        yield
    except OgiveError as error:
        raise type(error)(f"{place}: {error}") from None


def parameters_from(entries: Mapping[str, Any]) -> dict[str, Parameter]:
    parameters = {}
    for name, entry in entries.items():
        with naming(f"parameter {name!r}"):
            parameters[name] = _parameter_from(entry)
    return parameters


def _parameter_from(entry: Any) -> Parameter:
    if not isinstance(entry, dict):
        raise OgiveError(f"got {entry!r}; write it as in {_EXAMPLE} (other settings go above [parameters])")
    if "choices" in entry:
        _require_keys(entry, ["choices"])
        return Choice(entry["choices"])
    _require_keys(entry, ["low", "high", "step", "log", "integer", "choices"])
    if "low" not in entry or "high" not in entry:
        raise OgiveError(f"it needs both low and high, or choices, as in {_EXAMPLE}")
    whole = entry.get("integer", False)
    if not isinstance(whole, bool):
        raise OgiveError(f"integer must be true or false, got {whole!r}")
    return (Integer if whole else Real)(**{name: value for name, value in entry.items() if name != "integer"})


def parameter_entry(parameter: Parameter) -> dict[str, Any]:
    if isinstance(parameter, Choice | Amounts):
        return {"choices": list(parameter.options)}
    scale = {"log": bool(parameter.log), "step": parameter.step, "integer": isinstance(parameter, Integer)}
    return {"low": parameter.low, "high": parameter.high, **scale}


_CONSTRAINTS: dict[str, tuple[Callable[..., Restriction | Measured], list[str]]] = {
    "sum": (Constraint, ["at_least", "at_most", "equals"]),
    "measured": (Measured, ["at_least", "at_most"]),
    "nonzero": (Nonzero, ["at_most"]),
    "condition": (Condition, []),
}


def constraint_from(entry: Any) -> Restriction | Measured:
    subjects = [name for name in _CONSTRAINTS if isinstance(entry, dict) and name in entry]
    if len(subjects) != 1:
        raise OgiveError(
            'a constraint needs one of sum = ["a", "b"], nonzero = ["a", "b", "c"], condition = "a * b <= 3" '
            f'and measured = "column", got {entry!r}'
        )
    subject = subjects[0]
    kind, limits = _CONSTRAINTS[subject]
    with naming(f"the constraint on {entry[subject]!r}"):
        _require_keys(entry, [subject, *limits])
        if subject == "nonzero" and "at_most" not in entry:
            raise OgiveError("it needs a line such as at_most = 2")
    return kind(entry[subject], **{name: value for name, value in entry.items() if name != subject})


def constraint_entry(constraint: Restriction | Measured) -> dict[str, Any]:
    if isinstance(constraint, Condition):
        return {"condition": constraint.rule}
    if isinstance(constraint, Nonzero):
        return {"nonzero": list(constraint.names), "at_most": constraint.at_most}
    subject = {"sum": constraint.weights} if isinstance(constraint, Constraint) else {"measured": constraint.name}
    return {**subject, "at_least": constraint.at_least, "at_most": constraint.at_most}


def _require_keys(entry: Mapping[str, Any], known: list[str]) -> None:
    for name in entry:
        if name not in known:
            raise OgiveError(f"there is no setting {name!r} here; {alternatives(name, known)}")
