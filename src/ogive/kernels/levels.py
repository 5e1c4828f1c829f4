"""The levels of the column that tells several outputs apart, and the scale of each."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.kernels.data_scales import DataScales

MATCHED_ROWS = 150  # of each level, for a first look at the correlations


@dataclass(frozen=True, eq=False)
class Levels:
    position: int  # of the column among the inputs
    column: str
    names: tuple[str, ...]
    values: Array  # what the column holds for each name, in rising order

    def __len__(self) -> int:
        return len(self.names)

    @property
    def in_order(self) -> list[str]:
        """The names, sorted as numbers if they all are."""
        return sorted(
            self.names, key=int if all(name.removeprefix("-").isdecimal() for name in self.names) else str
        )

    def codes(self, values: Array) -> Array:
        """The position of each value among the levels."""
        codes = np.searchsorted(self.values[:-1], values)
        if (self.values[codes] != values).any():
            raise OgiveError(f"column {self.column!r} holds a new level{self.refusal('')}")
        return codes

    def refusal(self, name: str) -> str:
        return (
            ", but that level's mean and scale are unknown until the model is fitted with some rows of it; "
            + alternatives(name, self.in_order)
        )

    def of(self, x: Array) -> Array:
        return self.codes(x[:, self.position])

    def means(self, x: Array, y: Array) -> Array:
        """Of y in each level."""
        codes = self.of(x)
        return np.bincount(codes, y, len(self)) / np.maximum(np.bincount(codes, minlength=len(self)), 1)

    def likeness(self, x: Array, y: Array) -> Array:
        """Rough correlations between the levels, from each row's nearest neighbour in every other level."""
        from scipy.spatial import KDTree

        codes, places = self.of(x), np.delete(x - x[0], self.position, axis=1)
        if not places.size:
            return np.eye(len(self))
        places /= np.where(places.any(axis=0), places.std(axis=0), 1.0)
        y = y - self.means(x, y)[codes]
        y = y / np.sqrt(np.maximum(self.means(x, y * y), 1e-300))[codes]
        order = np.lexsort((y, *places.T))
        rows = [order[codes[order] == code] for code in range(len(self))]
        asked = np.concatenate([own[:: -(-len(own) // MATCHED_ROWS)] for own in rows])
        nearest = (own[KDTree(places[own]).query(places[asked], eps=0.1)[1]] for own in rows)
        found = np.array([self.means(x[asked], y[asked] * y[matched]) for matched in nearest])
        found = np.clip((found + found.T) / 2, -1, 1)
        np.fill_diagonal(found, 1.0)
        return found


@dataclass(frozen=True, kw_only=True)
class LevelScales(DataScales):
    """Of outputs in different units. `y` is in each one's own size, and turned over if it opposes the others.

    So they add up to one picture of the lengths and the periods. `amplitude` starts as the smallest size, which
    bounds any term that the outputs share as it is.
    """

    sizes: Array
    likeness: Array

    @classmethod
    def of(cls, levels: Levels, x: Array, residuals: Array, y: Array) -> "LevelScales":
        sizes = np.sqrt(levels.means(x, residuals**2))
        sizes = np.array([size or abs(mean) or 1.0 for size, mean in zip(sizes, levels.means(x, y), strict=True)])
        likeness = levels.likeness(x, residuals)
        signs = np.copysign(1, np.linalg.eigh(likeness)[1][:, -1])
        return cls(x, residuals * (signs / sizes)[levels.of(x)], sizes.min(), sizes=sizes, likeness=likeness)

    def within(self, levels: Levels, code: int) -> DataScales:
        """Of one level alone, in its own units."""
        own = levels.of(self.x) == code
        x = np.delete(self.x[own], levels.position, axis=1)
        return replace(self, x=x, y=self.y[own] * self.sizes[code], amplitude=self.sizes[code])
