"""Keeps all but a few of some parameters at zero. A range that starts at zero has the code 0 there."""

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.optimize.constraints import Nonzero, numbers_named
from ogive.optimize.parameters import Parameter


class Sparsity:
    def __init__(self, parameters: Mapping[str, Parameter], constraints: Sequence[Nonzero]) -> None:
        self.groups: list[tuple[Array, int]] = []  # the columns that can be zero, and how many of them need not
        for constraint in constraints:
            named = numbers_named(constraint, parameters)
            for name, parameter in named.items():
                if parameter.low < 0:
                    raise OgiveError(f"the constraint {constraint} counts amounts, but {name!r} can be negative")
            always = [name for name, parameter in named.items() if parameter.low > 0]
            if len(always) > constraint.at_most:
                raise OgiveError(
                    f"the space is empty: no setting meets {constraint}, since the ranges of {', '.join(always)} "
                    "start above zero; let them start at zero, or allow more"
                )
            columns = [list(parameters).index(name) for name in named if name not in always]
            self.groups.append((np.array(columns, int), constraint.at_most - len(always)))

    def holds(self, x: Array) -> Array:
        return np.all([(x[:, columns] > 1e-12).sum(axis=1) <= most for columns, most in self.groups], axis=0)

    def dropped(self, priority: Array, box: Array) -> Array:
        """Which entries of each row must be zero: those of least priority, unless the box keeps them above it."""
        priority = np.where(box[0] > 0, np.inf, np.where(box[1] > 0, priority, -np.inf))
        dropped = np.zeros(priority.shape, bool)
        for columns, most in self.groups:
            left = np.where(dropped, -np.inf, priority)[:, columns]
            dropped[:, columns] |= np.argsort(np.argsort(-left, kind="stable")) >= most
        return dropped & (box[0] <= 0)

    def swaps(self, row: Array) -> list[Array]:
        """The rows in which an ingredient that is left out takes the place of one that is used."""
        found = []
        for columns, _ in self.groups:
            for used in columns[row[columns] > 0]:
                for unused in columns[row[columns] <= 0]:
                    found.append(row.copy())
                    found[-1][[used, unused]] = 0, row[used]
        return found
