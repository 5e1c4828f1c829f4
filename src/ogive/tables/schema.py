"""How a table's cells become values. It is decided once, from all rows at fitting, and saved with the model."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from ogive.tables.cells import key

Kind = Literal["number", "date", "clock", "duration", "category"]


@dataclass(frozen=True)
class ColumnSchema:
    """None stands for what is not known, as the unit of a model that was fitted to arrays. "" is known: none."""

    kind: Kind
    # Numbers.
    decimal: str | None = None
    delimiter: str | None = None  # the decimal mark goes with it
    unit: str | None = None  # it is dropped, so it is the scale too: 15% is 15
    currency: str | None = None
    codes: tuple[float, ...] = ()  # for missing
    range: tuple[float, float] | None = None
    # Times.
    day_first: bool | None = None
    century: int | None = None  # the first of the hundred years that two digits stand for
    zone: str | None = None
    offsets: dict[str, float] = field(default_factory=dict)  # hours from UTC of CST and its like
    parts: dict[str, str] = field(default_factory=dict)  # the columns that are joined, as {"year": "yr", …}
    pairs: Literal["h:m", "m:s"] | None = None  # what 12:30 is
    # Categories.
    levels: tuple[str, ...] = ()
    ordered: bool = False

    def to_json(self) -> dict[str, Any]:
        """Without what is at its default."""
        blank = asdict(ColumnSchema(self.kind)) | {"kind": None}
        return {name: value for name, value in asdict(self).items() if value != blank[name]}

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "ColumnSchema":
        return cls(**_checked(cls, entry))


@dataclass(frozen=True)
class Schema:
    inputs: dict[str, ColumnSchema]
    roles: dict[str, tuple[str, ColumnSchema]] = field(default_factory=dict)  # "y", "exposure", …: name and schema
    missing: tuple[str, ...] = ()  # these two as the options gave them
    timezone: str | None = None
    columns: tuple[str, ...] = ()  # all that the file had
    numbered: bool = False  # it had no header
    by_position: bool = False  # the model was fitted to an array
    delimiter: str | None = None
    encoding: str | None = None
    place: tuple[str, ...] = ()  # the inputs that run east and north
    crs: str | None = None

    def with_inputs(self, more: Mapping[str, ColumnSchema]) -> "Schema":
        """Those that it has already stay as they are."""
        return replace(
            self, inputs=self.inputs | {name: one for name, one in more.items() if name not in self.inputs}
        )

    def with_sample_among(self, columns: Iterable[str]) -> "Schema":
        """The column that names the samples counts as an input in a table that has it. Any name is allowed."""
        name, known = self.roles.get("sample", (None, None))
        if name is None or known is None or key(name) not in map(key, columns):
            return self
        return self.with_inputs({name: replace(known, range=None, levels=())})

    @property
    def sources(self) -> dict[str, ColumnSchema]:
        """The columns that the inputs are read from, by their names' keys."""
        found = {key(name): one for name, one in self.inputs.items()}
        return found | {key(part): one for one in self.inputs.values() for part in one.parts.values()}

    @property
    def as_notes(self) -> dict[str, Any]:
        """For a model file."""
        inputs = {name: one.to_json() for name, one in self.inputs.items()}
        roles = {role: [name, one.to_json()] for role, (name, one) in self.roles.items()}
        return {"schema": vars(self) | {"inputs": inputs, "roles": roles}}

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Schema":
        inputs = {name: ColumnSchema.from_json(one) for name, one in entry["inputs"].items()}
        roles = {role: [name, ColumnSchema.from_json(one)] for role, (name, one) in entry["roles"].items()}
        return cls(**_checked(cls, {**entry, "inputs": inputs, "roles": roles}))


def _checked(cls: type, entry: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _as(cls.__annotations__[name], value) for name, value in entry.items()}


def _as(hint: Any, value: Any) -> Any:
    """A value from JSON as a field of that type holds it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):  # with None
        return None if value is None else _as(arguments[0], value)
    if origin is dict:
        return {name: _as(arguments[1], one) for name, one in value.items()}
    if origin is tuple and isinstance(value, list | tuple):
        hints = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return tuple(_as(*pair) for pair in zip(hints, value, strict=True))
    if value in arguments if origin is Literal else isinstance(value, int | float if hint is float else hint):
        return value
    raise ValueError(f"{value!r:.40} is out of place")
