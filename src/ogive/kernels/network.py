"""A small neural network on standardised inputs u: features = direct u + outgoing tanh(incoming [u, 1])."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.kernels.columns import InputColumn
from ogive.kernels.data_scales import spread_of

MOST_LEVELS = 20  # a category with more is left to the kernel alone

# For each column its mean and sd, or for a category the number of levels that get an indicator.
Scaling: TypeAlias = tuple[tuple[float, ...], ...]


def scaling_of(columns: Sequence[InputColumn], x: Array) -> Scaling:
    def own(column: InputColumn, values: Array) -> tuple[float, ...]:
        if column.kind == "category":
            count = int(values.max()) + 1
            return (count if count <= MOST_LEVELS else 0,)
        return float(values[0] + np.mean(values - values[0])), spread_of(values)

    return tuple(own(column, values) for column, values in zip(columns, x.T, strict=True))


def width_of(scaling: Scaling) -> int:
    """How many numbers the network reads from a row."""
    return sum(1 if len(one) == 2 else int(one[0]) for one in scaling)


def size_of(scaling: Scaling, units: int, count: int) -> int:
    return units * (width_of(scaling) + 1) + count * (units + width_of(scaling))


@dataclass(frozen=True, eq=False)
class Network:
    scaling: Scaling
    units: int
    count: int  # of features
    weights: Array
    moving: Array | None = None  # while it is trained, the places of the weights that get slopes

    def with_weights(self, weights: Array, moving: Array | None = None) -> Self:
        return replace(self, weights=weights, moving=moving)

    def layers(self, flat: Array) -> tuple[Array, Array, Array]:
        """Views of the incoming, outgoing and direct parts of an array whose last axis runs over the weights."""
        width, others = width_of(self.scaling), flat.shape[:-1]
        first = self.units * (width + 1)
        second = first + self.count * self.units
        return (
            flat[..., :first].reshape(*others, self.units, width + 1),
            flat[..., first:second].reshape(*others, self.count, self.units),
            flat[..., second:].reshape(*others, self.count, width),
        )

    def standardised(self, x: Array) -> Array:
        """With a last column of ones."""
        parts = [
            (values - one[0]) / one[1] if len(one) == 2 else np.equal.outer(values, np.arange(one[0]))
            for one, values in zip(self.scaling, x.T, strict=True)
        ]
        return np.column_stack([*parts, np.ones(len(x))])

    def _forward(self, x: Array) -> tuple[Array, Array]:
        # Unlike BLAS, einsum rounds a row the same way in any batch, so equal rows have equal features.
        inputs = np.ascontiguousarray(self.standardised(x))
        return inputs, np.tanh(np.einsum("ij,kj->ik", inputs, self.layers(self.weights)[0]))

    def __call__(self, x: Array) -> Array:
        (inputs, hidden), (_, outgoing, direct) = self._forward(x), self.layers(self.weights)
        return np.einsum("ik,fk->if", hidden, outgoing) + np.einsum("ij,fj->if", inputs[:, :-1], direct)

    def rates(self, x: Array, column: int) -> Array:
        """∂features/∂x along one column. Along a category they are zero."""
        if len(self.scaling[column]) == 1:
            return np.zeros((len(x), self.count))
        incoming, outgoing, direct = self.layers(self.weights)
        place, hidden = width_of(self.scaling[:column]), self._forward(x)[1]
        return (((1 - hidden**2) * incoming[:, place]) @ outgoing.T + direct[:, place]) / self.scaling[column][1]

    def jacobian(self, x: Array) -> Array:
        """∂features/∂weights by back-propagation, as (features, rows, moving weights)."""
        (inputs, hidden), outgoing = self._forward(x), self.layers(self.weights)[1]
        jacobian = np.zeros((self.count, len(x), len(self.weights)))
        for feature, own in enumerate(jacobian):
            by_incoming, by_outgoing, by_direct = self.layers(own)
            by_incoming[:] = ((1 - hidden**2) * outgoing[feature])[:, :, None] * inputs[:, None]
            by_outgoing[:, feature], by_direct[:, feature] = hidden, inputs[:, :-1]
        return jacobian.take(np.asarray(self.moving), axis=2)

    def groups(self) -> Array:
        """Numbers each unit's incoming weights, then each unit's outgoing ones, then each feature's direct ones."""
        groups = np.empty(len(self.weights), int)
        incoming, outgoing, direct = self.layers(groups)
        incoming[:], outgoing[:] = np.arange(self.units)[:, None], self.units + np.arange(self.units)
        direct[:] = 2 * self.units + np.arange(self.count)[:, None]
        return groups

    def usual_sizes(self) -> Array:
        """Of weights under which each unit bends within the data, and the features spread by about 1."""
        sizes, root = np.empty(len(self.weights)), math.sqrt(max(len(self.scaling), 1))
        incoming, outgoing, direct = self.layers(sizes)
        incoming[:, :-1], incoming[:, -1] = 2 / root, 2.0
        outgoing[:], direct[:] = 1 / math.sqrt(max(self.units, 1)), 1 / root
        return sizes
