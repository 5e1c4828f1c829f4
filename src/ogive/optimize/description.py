"""A search as plain data: what a space file holds, and a saved search too."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ogive.errors import OgiveError, alternatives
from ogive.optimize.constraints import Constraint, Measured
from ogive.optimize.parameters import Choice, Integer, Parameter, Real

MOST_BYTES = 2_000_000
# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = re.compile(rb"""(?:\.\s*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')\s*){30}""")
_EXAMPLE = 'temperature = { low = 20, high = 80, step = 5 } or solvent = { choices = ["water", "ethanol"] }'


@dataclass(frozen=True)
class Description:
    parameters: dict[str, Parameter]
    constraints: list[Constraint]
    limits: list[Measured]
    pool: str | None  # the path of a table of candidates, in place of parameters
    target: str | None  # the column of results
    maximize: bool
    noisy: bool | None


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
        _require_keys(entries, ["minimize", "maximize", "noisy", "parameters", "pool", "constraints"])
        targets = [entries[name] for name in ("minimize", "maximize") if name in entries]
        if len(targets) > 1 or not all(isinstance(target, str) and target.strip() for target in targets):
            raise OgiveError('name the column of results once, as in maximize = "yield" or minimize = "cost"')
        for name, kind, example in [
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
        constraints = [constraint_from(entry) for entry in entries.get("constraints", [])]
        return Description(
            parameters_from(entries.get("parameters", {})),
            [one for one in constraints if isinstance(one, Constraint)],
            [one for one in constraints if isinstance(one, Measured)],
            os.path.join(os.path.dirname(path), entries["pool"]) if "pool" in entries else None,
            targets[0] if targets else None,
            "maximize" in entries,
            entries.get("noisy"),
        )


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
    if isinstance(parameter, Choice):
        return {"choices": list(parameter.options)}
    scale = {"log": bool(parameter.log), "step": parameter.step, "integer": isinstance(parameter, Integer)}
    return {"low": parameter.low, "high": parameter.high, **scale}


def constraint_from(entry: Any) -> Constraint | Measured:
    if not isinstance(entry, dict) or ("sum" in entry) == ("measured" in entry):
        raise OgiveError(f'a constraint needs either sum = ["a", "b"] or measured = "column", got {entry!r}')
    subject = "sum" if "sum" in entry else "measured"
    with naming(f"the constraint on {entry[subject]!r}"):
        limits = ["at_least", "at_most", "equals"] if subject == "sum" else ["at_least", "at_most"]
        _require_keys(entry, [subject, *limits])
    ends = {name: value for name, value in entry.items() if name != subject}
    return (Constraint if subject == "sum" else Measured)(entry[subject], **ends)


def constraint_entry(constraint: Constraint | Measured) -> dict[str, Any]:
    subject = {"sum": constraint.weights} if isinstance(constraint, Constraint) else {"measured": constraint.name}
    return {**subject, "at_least": constraint.at_least, "at_most": constraint.at_most}


def _require_keys(entry: Mapping[str, Any], known: list[str]) -> None:
    for name in entry:
        if name not in known:
            raise OgiveError(f"there is no setting {name!r} here; {alternatives(name, known)}")
