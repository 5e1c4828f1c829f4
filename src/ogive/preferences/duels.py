"""Choices between two options, gathered so that equal options are one point and each pair is one row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import split
from ogive.data.inputs import Inputs
from ogive.errors import OgiveError, alternatives
from ogive.kernels.columns import InputColumn
from ogive.preferences.sides import labels, stacked, without_affixes
from ogive.solvers.comparisons import pieces

UNKNOWN = -1.0  # the code of a name or a person that the model has not met


@dataclass(frozen=True, eq=False)
class Options:
    """The options that can be ranked. A row holds the features, if any, then the name's position, if any."""

    features: Inputs | None
    names: tuple[str, ...]
    rows: Array

    @property
    def columns(self) -> tuple[InputColumn, ...]:
        features = self.features.columns if self.features else ()
        return (*features, InputColumn("option", "category")) if self.names else tuple(features)

    def encode(self, *sides: Any) -> Array:
        """The rows of all the sides, one below the other. Each holds names, or features."""
        form, headers, columns = split(sides[0], "the options")
        if self.features is None or (self.names and len(columns) == 1 and headers != self.features.names):
            return self.rows[self.positions(np.concatenate([labels(side, "the options") for side in sides]))]
        if form == "vector" and len(self.features.fields) > 1:  # one option on each side
            sides = tuple([list(side)] for side in sides)
        table = stacked(*sides) if len(sides) == 2 else sides[0]
        if isinstance(table, dict) or form == "frame":
            _, headers, columns = split(table)
            if not set(self.features.names) <= set(headers or ()):
                table = dict(zip(without_affixes(headers or []), columns, strict=True))
        rows = self.features.encode(table)
        return np.column_stack([rows, np.full(len(rows), UNKNOWN)]) if self.names else rows

    def positions(self, names: Array) -> Array:
        known = {name: position for position, name in enumerate(self.names)}
        if unknown := [name for name in names if name not in known]:
            raise OgiveError(f"there is no option {unknown[0]!r}; {alternatives(unknown[0], self.names)}")
        return np.array([known[name] for name in names], dtype=int)

    def label(self, position: int) -> str:
        if self.names:
            return self.names[position]
        assert self.features is not None
        values = (field.decode(self.rows[[position], j])[0] for j, field in enumerate(self.features.fields))
        return ", ".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values)


@dataclass(frozen=True, eq=False)
class Duels:
    """Each row of `meetings` is a person and two options; `counts` has the first one's wins, ties and losses."""

    options: Options
    people: tuple[str, ...]
    meetings: Array
    counts: Array

    @classmethod
    def gathered(cls, options: Options, people: tuple[str, ...], meetings: Array, counts: Array) -> "Duels":
        used = counts.any(axis=1)
        meetings, counts = meetings[used], counts[used]
        turned = meetings[:, 1:2] > meetings[:, 2:]
        meetings, counts = (
            np.where(turned, meetings[:, [0, 2, 1]], meetings),
            np.where(turned, counts[:, ::-1], counts),
        )
        shape = (len(people) or 1, len(options.rows), len(options.rows))
        keys, places = np.unique(np.ravel_multi_index(tuple(meetings.T), shape), return_inverse=True)
        totals = np.column_stack([np.bincount(places, column) for column in counts.T])
        return cls(options, people, np.column_stack(np.unravel_index(keys, shape)), totals)

    @cached_property
    def graph(self) -> tuple[Array, Array]:
        """The points at which there is a utility to learn, as kernels see them, and each row's two among them."""
        count = len(self.options.rows)
        keys, places = np.unique(self.meetings[:, :1] * count + self.meetings[:, 1:], return_inverse=True)
        return self.as_seen_by(self.options.rows[keys % count], keys // count), places.reshape(-1, 2)

    def as_seen_by(self, rows: Array, person: Array | float) -> Array:
        return np.column_stack([rows, np.broadcast_to(person, len(rows))]) if self.people else rows

    @property
    def columns(self) -> tuple[InputColumn, ...]:
        columns = self.options.columns
        return (*columns, InputColumn("person", "category")) if self.people else columns

    def pieces(self) -> list[Array]:
        """The sets of options that chains of comparisons join, largest first. Those never compared are in none."""
        compared = np.unique(self.meetings[:, 1:])
        ends = pieces(self.meetings[:, 1:], len(self.options.rows))[compared]
        return sorted((compared[ends == end] for end in np.unique(ends)), key=len, reverse=True)

    def records(self, person: float | None = None) -> Array:
        """Each option's wins, ties and losses, with everybody or with one person."""
        counts = self.counts if person is None else self.counts * (self.meetings[:, :1] == person)
        totals = np.zeros((len(self.options.rows), 3))
        np.add.at(totals, self.meetings[:, 1], counts)
        np.add.at(totals, self.meetings[:, 2], counts[:, ::-1])
        return totals
