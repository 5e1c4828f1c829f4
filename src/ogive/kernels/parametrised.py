"""Immutable objects that hold parameters: kernels, likelihoods and whole models."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.kernels.columns import InputColumn
from ogive.kernels.durations import Duration
from ogive.kernels.parameters import Learn, Parameter, ParameterLike, Role, Setting, setting_text

Part = TypeVar("Part", bound="Parametrised")


class Parametrised(ABC):
    @abstractmethod
    def parameters(self) -> list[Parameter]:
        """Every number, fixed or learned, in a stable order."""

    @abstractmethod
    def with_settings(self, settings: Iterator[Setting]) -> Self:
        """A copy that takes one setting from the iterator for each of `parameters()`."""

    @abstractmethod
    def text(self, digits: int | None = None) -> str:
        """The text form, rounded if `digits` is given."""

    def learned(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters() if parameter.learned]

    def unconstrained(self) -> Array:
        """The unconstrained forms of the learned parameters, which must have values."""
        return np.array([p.role.to_unconstrained(p.value) for p in self.learned() if p.value is not None])

    def with_unconstrained(self, unconstrained: Iterable[float]) -> Self:
        """A copy with the learned parameters moved to these values of their unconstrained forms."""
        values = iter(unconstrained)
        return self.with_settings(
            p.at(p.role.from_unconstrained(next(values))) if p.learned else p.setting for p in self.parameters()
        )

    def amplitudes(self) -> Array:
        """Ones for the learned parameters that scale with the target, and zeros for the rest."""
        return np.array([p.role.domain == "non-negative" for p in self.learned()], float)

    def fixed(self) -> Self:
        """A copy in which every parameter is fixed at its present value."""
        self.require_values()
        values = (p.value for p in self.parameters() if p.value is not None)
        return self.with_settings(values).rebuilt(lambda part: part.held())

    def held(self) -> Self:
        """This part, no longer learning anything of its own that is not among `parameters()`."""
        return self

    def rebuilt(self, change: Callable[["Parametrised"], "Parametrised"]) -> Self:
        """A copy after `change` has been applied to every part inside, in order, and then to the whole."""

        def inside(value: Any) -> Any:
            if isinstance(value, tuple) and value and isinstance(value[0], Parametrised):
                return tuple(map(inside, value))
            return value.rebuilt(change) if isinstance(value, Parametrised) else value

        return cast(Self, change(self._changed(**{name: inside(value) for name, value in vars(self).items()})))

    def within(self, kind: type[Part]) -> list[Part]:
        """The parts of that kind at any depth, in the order of `rebuilt`."""

        def inside(value: Any) -> list[Part]:
            if isinstance(value, tuple) and value and isinstance(value[0], Parametrised):
                return [part for one in value for part in inside(one)]
            return value.within(kind) if isinstance(value, Parametrised) else []

        found = [part for value in vars(self).values() for part in inside(value)]
        return [*found, self] if isinstance(self, kind) else found

    def own_code(self) -> object:
        """A user's function in this part. The text form only names it, and two can have one name."""
        return None

    def require_values(self) -> None:
        if unset := [p.label for p in self.parameters() if p.value is None]:
            raise OgiveError(
                f"no value yet for {', '.join(unset)}; write one for each, or learn them with gp.fit(x, y)"
            )

    def _changed(self, **attributes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **attributes)
        return copy

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or name in getattr(self, "roles", ()):
            raise AttributeError(f"{type(self).__name__} is immutable; build a new one to change {name}")
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parametrised) or self.text() != other.text():
            return False
        mine, theirs = ([part.own_code() for part in one.within(Parametrised)] for one in (self, other))  # type: ignore[type-abstract]
        return mine == theirs

    def __hash__(self) -> int:
        return hash(self.text())

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text(digits=4)


class Named(Parametrised):
    """Holds its own named parameters. Each reads as an attribute: a number, an array, or None while unset."""

    name: ClassVar[str]
    roles: ClassVar[dict[str, Role]] = {}
    _inputs: tuple[InputColumn, ...] = ()

    def __init_subclass__(cls) -> None:
        if "name" not in cls.__dict__:
            spaced = "".join(f"_{c}" if c.isupper() else c for c in cls.__name__)
            cls.name = (cls.__name__ if cls.__name__.isupper() else spaced.lstrip("_")).lower()

    def __init__(self, **given: ParameterLike) -> None:
        if unknown := given.keys() - self.roles.keys():
            name = min(unknown)
            raise OgiveError(f"{self.name} has no parameter {name!r}; {alternatives(name, self.roles)}")
        # None stands for a parameter that was left out; a single setting is shared by all columns.
        self.settings = {name: self._checked(name, given.get(name)) for name in self.roles}

    def _checked(self, name: str, given: Any) -> tuple[Setting, ...] | None:
        if given is None:
            return None
        role = self.roles[name]
        several = isinstance(given, list | tuple) or np.ndim(given) > 0
        if several and not (role.per_column and len(given)):
            raise OgiveError(f"{name} must be one number, got {given!r}")
        settings = tuple(Learn() if one is None else one for one in (given if several else [given]))
        for one in settings:
            if isinstance(one, Learn) and one.start is not None:
                role.check(name, one.start)
            if isinstance(one, Learn) and one.bounds and one.bounds[1] is not None:
                role.check(f"the upper bound of {name}", one.bounds[1])
        return tuple(one if isinstance(one, Learn) else role.check(name, one) for one in settings)

    def __getattr__(self, name: str) -> Any:
        if name not in self.roles:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        values = [one.start if isinstance(one, Learn) else one for one in self.settings[name] or [Learn()]]
        if len(values) == 1:
            return values[0]
        return None if None in values else np.array(values)

    def each(self, name: str, width: int) -> Array:
        """A per-column parameter's value for each of `width` columns."""
        return np.full(width, getattr(self, name), dtype=float)

    def is_learned(self, name: str) -> list[bool]:
        return [isinstance(one, Learn) for one in self.settings[name] or [Learn()]]

    def parameters(self) -> list[Parameter]:
        found = []
        for name, role in self.roles.items():
            settings = self.settings[name] or (Learn(),)
            for position, setting in enumerate(settings):
                column = self._inputs[position] if position < len(self._inputs) else None
                label = None if len(settings) == 1 else column.label if column else str(position)
                value = setting.start if isinstance(setting, Learn) else setting
                in_days = isinstance(value, Duration) or bool(role.is_distance and column and column.is_time)
                found.append(
                    Parameter(self.name, name, label, role, setting, in_days, self._is_date(name, position))
                )
        return found

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(
            settings={name: tuple(next(settings) for _ in old or [0]) for name, old in self.settings.items()}
        )

    def _is_date(self, name: str, position: int) -> bool:
        """Whether the setting is a place along a column of dates."""
        return self.roles[name].domain == "real" and bool(self._inputs) and self._inputs[position].kind == "date"

    def options(self) -> dict[str, Any]:
        """The arguments that are never learned, for the text form."""
        return {}

    def text(self, digits: int | None = None) -> str:
        words = {name: option_text(value) for name, value in self.options().items()}
        for name, settings in self.settings.items():
            if settings is not None:
                listed = ", ".join(
                    setting_text(one, digits, self._is_date(name, j)) for j, one in enumerate(settings)
                )
                words[name] = listed if len(settings) == 1 else f"[{listed}]"
        ordered = sorted(words.items(), key=lambda item: item[0] == "columns")
        return f"{self.name}({', '.join(f'{name}={word}' for name, word in ordered)})" if words else self.name


def option_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
