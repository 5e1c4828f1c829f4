"""What a likelihood is told about the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ogive.arrays import Array


@dataclass(frozen=True, eq=False)
class Observed:
    """The rows as a likelihood sees them. Labels are positions in `classes`; rows to be predicted hold NaN."""

    y: Array
    extras: Mapping[str, Array] = field(default_factory=dict)  # those of the likelihood's that were given
    classes: tuple[Any, ...] = ()
    x: Array | None = None  # only Gaussian noise looks at the inputs, for each row's output

    def take(self, rows: Array | slice) -> "Observed":
        return Observed(self.y[rows], {name: column[rows] for name, column in self.extras.items()}, self.classes)

    @property
    def error_bars(self) -> Array | None:
        return self.extras.get("y_sd")
