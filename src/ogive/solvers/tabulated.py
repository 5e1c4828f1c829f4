"""The dense solver's sums for the many parameters of a table between levels, at the cost of one."""

import numpy as np

from ogive.arrays import Array
from ogive.kernels.pairs import Slope
from ogive.kernels.related import TableSlope
from ogive.solvers.tiles import Contraction


class TableContraction(Contraction):
    """Sums over the rows of each level first, and applies the tables last."""

    def __init__(self, slope: Slope, alpha: Array) -> None:
        assert isinstance(slope, TableSlope)
        self.tables, self.codes = slope.scale * slope.tables, slope.right
        self.members = np.eye(self.tables.shape[1])[self.codes]
        self.alpha_members = self.members * alpha[:, None]
        self.weighted, self.moved = np.zeros_like(self.members), np.zeros_like(self.members)

    def add(self, slope: Slope, weights: Array, rows: slice, columns: slice) -> None:
        values, mirrored = slope.values, max(columns.start, rows.stop)
        self.weighted[rows] += (weights * values) @ self.members[columns]
        self.moved[rows] += values @ self.alpha_members[columns]
        self.moved[mirrored : columns.stop] += values[:, mirrored - columns.start :].T @ self.alpha_members[rows]

    def result(self) -> tuple[Array, Array]:
        moves = np.empty((len(self.codes), len(self.tables)))
        for code, own in enumerate(self.members.T == 1):
            moves[own] = self.moved[own] @ self.tables[:, code].T
        return np.einsum("pij,ij->p", self.tables, self.members.T @ self.weighted), moves
