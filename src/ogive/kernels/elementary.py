"""The base of kernels that have a formula of their own: sd² times a unit kernel, on chosen columns."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import ColumnChoice, InputColumn, as_choice, followed, is_named, positions_of, unreserved
from ogive.kernels.data_scales import DataScales
from ogive.kernels.durations import Duration
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, Guess, Learn, ParameterLike, Role, Setting
from ogive.kernels.parametrised import Named
from ogive.kernels.spectra import Spectrum

NUDGE = 1e-5  # central differences are most accurate near the cube root of the rounding error


class Elementary(Named, Kernel):
    """The base of a kernel of your own that is not radial: sd² times a unit kernel.

    Write `unit(self, pairs)`, from `pairs.left(column)` and `pairs.right(column)`. Derivatives that you leave
    out are taken by central differences. `shape = {"power": 1.5}` on the subclass adds a positive, unit-free
    parameter with that typical value.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.
    **others : float or Learn
        A value for any name in `shape`.

    Examples
    --------
    >>> class Minimum(og.Elementary):
    ...     def unit(self, pairs):
    ...         return np.minimum(pairs.left(0), pairs.right(0))
    >>> Minimum(sd=1)([1, 2])
    array([[1., 1.],
           [1., 2.]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE}
    shape: ClassVar[dict[str, float]] = {}
    amplitude: ClassVar[str] = "sd"
    takes_categories: ClassVar[bool] = False
    positions: tuple[int, ...] = ()  # of this kernel's columns among the inputs, once bound

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.roles = cls.roles | {name: Role(typical=value) for name, value in cls.shape.items()}
        cls._disinherit(Elementary, "values", ["state_space"])
        cls._disinherit(Elementary, "unit", ["unit_slopes", "unit_gradient", "spectrum", "state_space"])

    @classmethod
    def _disinherit(cls, base: type, formula: str, derived: Sequence[str]) -> None:
        """What a parent derived from its own formula is wrong for a new one, so the methods of `base` return."""

        def age(name: str) -> int:
            return next(place for place, kind in enumerate(cls.__mro__) if name in vars(kind))

        for name in derived:
            if age(name) > age(formula):
                setattr(cls, name, getattr(base, name))

    def __init__(self, sd: ParameterLike = None, *, columns: ColumnChoice = None, **others: ParameterLike) -> None:
        super().__init__(sd=sd, **others)
        self.columns = as_choice(columns)

    @abstractmethod
    def unit(self, pairs: Pairs) -> Array:
        """The kernel at sd = 1, as a new array. The pairs hold only this kernel's columns."""

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        """`unit`, and its slopes for the learned parameters that come after sd."""
        return self.unit(pairs), [self._numeric_slope(pairs, name) for name in self._learned_after_sd()]

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        """∂unit/∂a for each column."""
        raise OgiveError(f"{self.name} has no derivative by its inputs; give it a unit_gradient method")

    def spectrum(self, count: int, rng: np.random.Generator) -> Spectrum | Array | None:
        """For draws as functions, `count` rows from a stationary `unit`'s spectral density, in cycles per unit."""
        return None

    @property
    def stationary(self) -> bool:
        return False

    @property
    def smoothness(self) -> float:
        return 0

    def leaves(self) -> list[Kernel]:
        return [self]

    def categories(self) -> list[int]:
        """Which of its own columns hold labels."""
        return [j for j, column in enumerate(self._inputs) if column.kind == "category"]

    def options(self) -> dict[str, Any]:
        return {} if self.columns is None else {"columns": list(self.columns)}

    def values(self, pairs: Pairs) -> Array:
        unit = self.unit(pairs.select(self.positions))
        unit *= self.sd**2
        return unit

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        unit, slopes = self.unit_slopes(pairs.select(self.positions))
        variance = self.sd**2
        values = unit * variance
        own = [Slope(values, 2.0)] if self.is_learned("sd")[0] else []
        return values, own + [replace(slope, scale=slope.scale * variance) for slope in slopes]

    def input_gradient(self, pairs: Pairs) -> Array:
        gradient = np.zeros((pairs.width, *pairs.shape))
        parts = self.unit_gradient(pairs.select(self.positions))
        for position, part in zip(self.positions, parts, strict=True):
            gradient[position] = part
        gradient *= self.sd**2
        return gradient

    def _learned_after_sd(self) -> list[tuple[str, int]]:
        names = [name for name in self.roles if name != "sd"]
        return [(name, j) for name in names for j, learned in enumerate(self.is_learned(name)) if learned]

    def _numeric_slope(self, pairs: Pairs, which: tuple[str, int]) -> Slope:
        name, position = which
        role, values = self.roles[name], np.atleast_1d(getattr(self, name)).tolist()
        unconstrained = role.to_unconstrained(values[position])
        ends = []
        for nudge in (NUDGE, -NUDGE):
            values[position] = role.from_unconstrained(unconstrained + nudge)
            ends.append(self._changed(settings=self.settings | {name: tuple(values)}).unit(pairs))
        return Slope(ends[0] - ends[1], 0.5 / NUDGE)

    def gather(self, name: str, per_column: Sequence[Array]) -> list[Slope]:
        """The slopes of a per-column parameter, from the slope that each column contributes."""
        learned = self.is_learned(name)
        if len(learned) == 1:
            return [Slope(sum(per_column[1:], per_column[0]))] if learned[0] else []
        return [Slope(part) for part, wanted in zip(per_column, learned, strict=True) if wanted]

    def with_default(self, name: str, setting: Setting) -> Self:
        """A copy in which that parameter has this one setting, if it was left out."""
        if self.settings[name] is not None:
            return self
        return self._changed(settings=self.settings | {name: (setting,)})

    def with_unit_amplitude(self) -> Self:
        return self.with_default(self.amplitude, 1.0)

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        usable = [j for j, column in enumerate(columns) if self.takes_categories or column.kind != "category"]
        return usable or list(range(len(columns)))

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        if self.columns is None:
            chosen = unreserved(self.default_positions(columns), columns)
        else:
            chosen = positions_of(self.columns, columns)
        if names := followed(self._inputs, chosen, columns):
            return Elementary.bind(self._changed(columns=names), columns, x)
        inputs = tuple(columns[position] for position in chosen)
        for column in inputs:
            if column.kind == "category" and not self.takes_categories:
                raise OgiveError(
                    f"{self.name} needs numbers or dates, but column {column.label!r} holds categories; "
                    "use categorical or matern on that column"
                )
        matched = self._matched(inputs) if is_named(columns) or is_named(self._inputs) else self
        settings = {name: matched._spelled_out(name, inputs) for name in self.roles}
        return self._changed(settings=settings, positions=tuple(chosen), _inputs=inputs)

    def _matched(self, inputs: Sequence[InputColumn]) -> Self:
        """When columns have come or gone, each keeps its own settings, and those of a new one are learned."""
        old, new = ([column.label for column in some] for some in (self._inputs, inputs))
        moved = (old.index(label) != j or len(old) != len(new) for j, label in enumerate(new) if label in old)
        if not any(moved):  # so a column that is only renamed keeps its settings too
            return self
        settings = {
            name: tuple(own[old.index(label)] if label in old else Learn() for label in new)
            for name, own in self.settings.items()
            if own and len(own) > 1
        }
        return self._changed(settings=self.settings | settings)

    def _spelled_out(self, name: str, inputs: Sequence[InputColumn]) -> tuple[Setting, ...]:
        role = self.roles[name]
        settings = self.settings[name] or (Learn(),) * (len(inputs) if role.per_column else 1)
        if len(settings) not in (1, len(inputs)):
            raise OgiveError(
                f"{self.name} has {len(settings)} values of {name} for {len(inputs)} columns "
                f"({', '.join(column.label for column in inputs)}); give one, or one for each"
            )
        if role.is_distance and len(settings) == 1 and len({column.is_time for column in inputs}) > 1:
            raise OgiveError(
                f"{self.name} has one {name} for {', '.join(column.label for column in inputs)}, of which only "
                "some hold times; give one for each, with a duration for a time, or leave it out to learn them"
            )
        for position, column in enumerate(inputs):
            setting = settings[position % len(settings)]
            written = [setting.start, *(setting.bounds or ())] if isinstance(setting, Learn) else [setting]
            for value in written:
                if value and isinstance(value, Duration) != (role.is_distance and column.is_time):
                    raise OgiveError(self._wrong_unit(name, value, column))
        return settings

    def _wrong_unit(self, name: str, value: float, column: InputColumn) -> str:
        written = f"{self.name} has {name}={value!r}"
        if not self.roles[name].is_distance:
            return f"{written}, but its {name} is no length of time; write a plain number"
        if column.is_time:
            return f"{written}, but column {column.label!r} holds times; write a duration, such as 1y, 7d or 12h"
        return f"{written}, but column {column.label!r} holds no dates; write a number in the column's own units"

    def guesses(self, scales: DataScales) -> list[Guess]:
        scales = scales.on(scales.x[:, self.positions])
        found = []
        for name in self.roles:
            learned = self.is_learned(name)
            for position in np.flatnonzero(learned):
                # A shared setting answers to all the columns, a per-column one to its own.
                columns = range(len(self.positions)) if len(learned) == 1 else [int(position)]
                found.append(self.guess(name, list(columns), scales))
        return found

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        """The default prior and start of one parameter, which acts on these of the kernel's own columns."""
        role = self.roles[name]
        if name == self.amplitude:
            return Guess.around(scales.amplitude, 3.0, 1e6, scales.amplitude / 2**scales.twins)
        if name == "period":
            hinted = all(p.value is not None for p in self.learned() if p.name == name)  # spares the periodogram
            peaks = [scales.spread(columns[0])] if hinted else scales.periods(columns[0])
            bounds = (scales.spacing(columns[0]) / 2, 1e3 * scales.spread(columns[0]))
            return Guess(scales.spread(columns[0]), 3.0, bounds, tuple(peaks[scales.twins :] or peaks), 0.1)
        if role.is_distance:
            return self._guess_length(columns, scales)
        return Guess.around(role.typical, 1.5, 1e3)

    def _guess_length(self, columns: list[int], scales: DataScales) -> Guess:
        spreads = [1.0 if self._inputs[j].kind == "category" else scales.spread(j) for j in columns]
        width = len(self.positions)
        # Distances grow with √width, and so must lengths (Hvarfner, Hellsten and Nardi 2024).
        typical = math.sqrt(np.mean(np.square(spreads)) * width)
        finest = typical * min(0.1, 4 / len(scales.x) ** (1 / width))
        start = typical * max(0.1**scales.twins, finest / typical)
        if scales.neighbour_step and not scales.twins:
            # The length at which a smooth function of this size moves as much between neighbours as the data does.
            distance, scatter = scales.neighbour_step
            finest = typical / math.sqrt(width) * distance * max(0.5 * float(np.std(scales.y)) / scatter, 2.0)
        return Guess.around(typical, 2.0, 1e7, start, math.sqrt(start * finest), finest)
