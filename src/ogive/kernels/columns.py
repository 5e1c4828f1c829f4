"""What a kernel knows of its inputs: each column's name and kind."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from ogive.errors import OgiveError, alternatives

Choice: TypeAlias = tuple[int | str, ...]
ColumnChoice: TypeAlias = int | str | Iterable[int | str] | None  # as a user writes it


@dataclass(frozen=True)
class InputColumn:
    """Dates are held as days since 1970, durations as days, and categories as codes."""

    label: str
    kind: Literal["number", "date", "duration", "category"] = "number"
    levels: tuple[str, ...] = field(default=(), compare=False)  # what the codes of a category stand for
    reserved: bool = field(default=False, compare=False)  # it tells outputs apart, so other kernels pass it over

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "duration")


def numbered_columns(width: int) -> tuple[InputColumn, ...]:
    return tuple(InputColumn(f"x{position}" if width > 1 else "x") for position in range(width))


def as_choice(columns: Any) -> Choice | None:
    """A user's `columns=` as a tuple of names and positions."""
    if columns is None:
        return None
    listed = [columns] if isinstance(columns, str) or not np.iterable(columns) else list(columns)
    if not listed or any(isinstance(c, bool) or not isinstance(c, str | int | np.integer) for c in listed):
        raise OgiveError(f"columns must be a name, a position or a list of them, got {columns!r}")
    return tuple(str(c) if isinstance(c, str) else int(c) for c in listed)


def positions_of(choice: Choice, columns: Sequence[InputColumn]) -> list[int]:
    labels = [column.label for column in columns]
    found = []
    for wanted in choice:
        if isinstance(wanted, str) and wanted not in labels:
            raise OgiveError(f"the kernel asks for a column {wanted!r}; {alternatives(wanted, labels)}")
        if isinstance(wanted, int) and not -len(labels) <= wanted < len(labels):
            raise OgiveError(f"the kernel asks for column {wanted}, but x has {len(labels)}; positions start at 0")
        found.append(labels.index(wanted) if isinstance(wanted, str) else wanted % len(labels))
    if len(set(found)) < len(found):
        raise OgiveError(f"columns={list(choice)} names a column twice; name each once")
    return found


def unreserved(positions: Iterable[int], columns: Sequence[InputColumn]) -> list[int]:
    """Those of a kernel's default columns that do not tell outputs apart, unless that leaves none."""
    listed = list(positions)
    return [position for position in listed if not columns[position].reserved] or listed


def is_named(columns: Sequence[InputColumn]) -> bool:
    """Whether the labels do more than number an array's columns."""
    return any(new.label != old.label for new, old in zip(columns, numbered_columns(len(columns)), strict=True))


def followed(
    earlier: Sequence[InputColumn], chosen: Sequence[int], columns: Sequence[InputColumn]
) -> Choice | None:
    """The names of a kernel's `earlier` columns, if they have moved away from the positions `chosen`."""
    names, labels = tuple(column.label for column in earlier), [column.label for column in columns]
    has_moved = len(names) == len(chosen) and names != tuple(labels[position] for position in chosen)
    return names if has_moved and set(names) <= set(labels) and is_named(columns) else None
