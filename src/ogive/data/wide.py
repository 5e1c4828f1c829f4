"""A table with a column for each output, and the long table of a row for each value that it stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import shared_index, split
from ogive.data.gaps import data_without_gaps
from ogive.data.inputs import Field
from ogive.data.rows import Data, read_extra, read_numbers
from ogive.errors import OgiveError, alternatives
from ogive.kernels.related import MOST_LEVELS
from ogive.likelihoods.base import require
from ogive.likelihoods.extras import ERROR_BARS
from ogive.likelihoods.transforms import scale_of_output


@dataclass(frozen=True, eq=False)
class Wide:
    names: list[str]
    y: Array  # NaN in the gaps
    y_sd: Array | None

    @classmethod
    def read(cls, x: Any, y: Any, y_sd: Any, count: int, known: Sequence[str] = ()) -> "Wide":
        """Given the `known` outputs, y may hold just some of them."""
        shared_index(x, y=y, y_sd=y_sd)
        _, labels, columns = split(y, "y")
        names = labels or list(known) or [f"y{j}" for j in range(len(columns))]
        if len(columns) > MOST_LEVELS or len(names) != len(columns):
            wanted = f"one for each of {', '.join(known)}, or name them" if known else f"at most {MOST_LEVELS}"
            raise OgiveError(f"y has {len(columns):,} columns; give {wanted}, with a row for each row of x")
        for name in names:
            if known and name not in known:
                raise OgiveError(f"the model has no output {name!r}; {alternatives(name, known)}")
        values = {name: read_numbers({name: one}, "y", count)[1] for name, one in zip(names, columns, strict=True)}
        every, gaps = list(known or names), np.full(count, np.nan)

        def table(columns: Mapping[str, Any]) -> Array:
            return np.column_stack([columns.get(name, gaps) for name in every])

        return cls(every, table(values), None if y_sd is None else table(_error_bars(y_sd, values)))

    @property
    def present(self) -> Array:
        return ~np.isnan(self.y)

    def column(self, name: str) -> tuple[Array, dict[str, Array]]:
        """One output's values and error bars."""
        j = self.names.index(name)
        return self.y[:, j], {} if self.y_sd is None else {ERROR_BARS.name: self.y_sd[:, j]}

    def stacked(self, transforms: Mapping[str, str | None]) -> tuple[Array, dict[str, Array]]:
        """The values that are present, row after row, and their error bars, each on its output's scale."""
        y, bars = self.y.copy(), np.zeros(self.y.shape) if self.y_sd is None else self.y_sd.copy()
        for j, name in enumerate(self.names):
            if (transform := scale_of_output(transforms[name])) is not None:
                require((transform.allows(y[:, j]) | ~self.present[:, j], transform.requirement), y[:, j], name)
                y[:, j], bars[:, j] = transform.forward(y[:, j]), transform.error_bars(y[:, j], bars[:, j])
        return y[self.present], {} if self.y_sd is None else {ERROR_BARS.name: bars[self.present]}

    def placed(self, x: Any, roles: Mapping[Any, str] | None = None) -> tuple["Wide", Data]:
        """This table without the values that have no time or place, and the rows that still have a value."""
        any_output = {"any output": np.where(self.present.any(axis=1), 0.0, np.nan)}
        rows = data_without_gaps(x, any_output, roles=roles, targets=self.y)
        return replace(self, y=np.where(rows.used[:, None], self.y, np.nan)), rows

    def long(self, rows: Data, transforms: Mapping[str, str | None]) -> Data:
        """The last field names each value's output. `kept` runs over all the cells, row after row."""
        fields, label = rows.inputs.fields, "output"
        while label in rows.inputs.names:
            label += "_"
        places, codes = np.nonzero(self.present[rows.used])
        blanks = rows.blanks and rows.blanks.take(places)
        return Data(
            replace(rows.inputs, fields=(*fields, Field(label, "category", tuple(self.names), added=True))),
            np.insert(rows.x[places], len(fields), codes, axis=1),
            *self.stacked(transforms),
            target="value",
            kept=self.present.ravel(),
            filled=rows.filled,
            blanks=blanks and replace(blanks, cells=np.insert(blanks.cells, len(fields), False, axis=1)),
        )


def _error_bars(y_sd: Any, values: Mapping[str, Array]) -> dict[str, Array]:
    """Its columns go with those of y by name if they have the same names, and otherwise by position."""
    _, labels, columns = split(y_sd, "y_sd")
    if len(columns) != len(values):
        raise OgiveError(f"y has {len(values)} columns but y_sd has {len(columns)}; give it one for each")
    given = dict(zip(labels if labels and set(labels) == set(values) else values, columns, strict=True))
    return {name: read_extra(ERROR_BARS, given[name], len(y), y) for name, y in values.items()}
