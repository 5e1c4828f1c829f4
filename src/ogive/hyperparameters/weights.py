"""The weights of a model's networks in one array: their groups, the priors of those, and where they start."""

from collections.abc import Iterator, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import DataScales
from ogive.kernels.deep import Deep, with_networks

MOST_CHANGE = 3.0  # the factor by which a prior's width moves in one round
TOLL = 1.0  # the determined weights that a group forfeits; one weight alone then needs 2.4 standard errors
FAINT = 0.04  # the share of its usual size at which a group is dropped
START = 0.3  # the share of their usual size at which weights into the features start
MOST_JUMPS = 3
BROOD, GENERATIONS = 300, 12


class WeightGroups:
    """A group's `width` is its prior's sd as a multiple of its weights' usual size."""

    def __init__(self, deeps: Sequence[Deep]) -> None:
        self.deeps, networks = deeps, [deep.network for deep in deeps]
        self.weights = np.concatenate([network.weights for network in networks])
        self.sizes = np.concatenate([network.usual_sizes() for network in networks])
        self.cuts = np.cumsum([len(network.weights) for network in networks])[:-1]
        groups: list[Array] = []
        keepers: list[int] = []
        for network in networks:
            own = np.arange(2 * network.units + network.count)
            groups.append(len(keepers) + network.groups())
            keepers += list(len(keepers) + np.where(own < network.units, own + network.units, own))
        # A unit's incoming weights are kept or dropped with its outgoing ones. Any other group is its own keeper.
        self.groups, self.keepers = np.concatenate(groups), np.array(keepers)
        self.is_incoming = self.keepers != np.arange(len(keepers))

    def placed(self, kernel: Kernel, weights: Array, moving: Array | None) -> Kernel:
        """The kernel with these weights, which has slopes for those that are `moving`."""
        masks = np.split(np.zeros(len(weights), bool) if moving is None else moving, self.cuts)
        networks = (
            deep.network.with_weights(own, np.flatnonzero(mask) if mask.any() else None)
            for deep, own, mask in zip(self.deeps, np.split(weights, self.cuts), masks, strict=True)
        )
        return with_networks(kernel, networks)

    def sds(self, widths: Array) -> Array:
        return self.sizes * widths[self.groups]

    def _totals(self, values: Array) -> Array:
        return np.bincount(self.groups, values, len(self.keepers))

    def _floored(self, widths: Array, faint: float) -> Array:
        """A unit too gentle to bend would only repeat the direct weights."""
        return np.where(self.is_incoming, np.maximum(widths, 1.0), widths) * (widths[self.keepers] > faint)

    def widths_of(self, weights: Array) -> Array:
        counts = np.maximum(self._totals(np.ones(len(weights))), 1)
        return self._floored(np.sqrt(self._totals(np.square(weights / self.sizes)) / counts), 0.0)

    def reweighed(self, weights: Array, widths: Array, determined: Array) -> Array:
        """MacKay's update: a prior's variance is its weights' sum of squares over how many the data determines.

        A unit's outgoing weights also answer for its incoming ones, or any unit could be bent to look useful.
        """
        counts = self._totals(determined)
        counts += np.where(self.is_incoming, 1e-9, TOLL + np.bincount(self.keepers, counts * self.is_incoming))
        found = np.sqrt(self._totals(np.square(weights / self.sizes)) / counts)
        return self._floored(np.clip(found, widths / MOST_CHANGE, widths * MOST_CHANGE), FAINT)

    def at_random(self, weights: Array) -> tuple[Array, Array]:
        """Weights and widths in which the groups that were dropped start afresh."""
        rng = np.random.default_rng([0, *(deep.seed for deep in self.deeps)])
        fresh = np.where(self.is_incoming, 1.0, START)[self.groups] * self.sizes * rng.standard_normal(len(weights))
        widths = self.widths_of(weights)
        return np.where(widths[self.groups] > 0, weights, fresh), np.where(widths > 0, widths, 1.0)

    def along_a_ridge(self, scales: DataScales) -> tuple[Array, Array]:
        """Weights and widths in which the first feature and every unit start along one promising direction."""
        weights = np.zeros(len(self.weights))
        for deep, own in zip(self.deeps, np.split(weights, self.cuts), strict=True):
            (incoming, outgoing, direct), rng = deep.network.layers(own), np.random.default_rng(deep.seed)
            inputs = deep.network.standardised(scales.x[:, deep.positions])[:, :-1]
            direct[0] = _ridge(inputs, scales.y, rng)
            direct[0] *= 1.5 / (np.std(inputs @ direct[0]) or 1.0)
            incoming[:, :-1], incoming[:, -1] = direct[0], np.linspace(-2.5, 2.5, len(incoming))
            outgoing[:] = START / 3 * rng.standard_normal(outgoing.shape)
        return weights, self.widths_of(weights)

    def at_jumps(self, weights: Array, scales: DataScales) -> tuple[Array, Array]:
        """Weights and widths in which idle units start steep, where the target changes most abruptly.

        Gradients cannot lead a gentle unit there: short lengths follow a step well enough to hide it.
        """
        weights = weights.copy()
        for deep, own in zip(self.deeps, np.split(weights, self.cuts), strict=True):
            incoming, outgoing, direct = deep.network.layers(own)
            inputs = deep.network.standardised(scales.x[:, deep.positions])[:, :-1]
            learned = [row / np.linalg.norm(row) for row in (*direct, *incoming[:, :-1]) if row.any()]
            jumps = _jumps(inputs, np.vstack([np.eye(inputs.shape[1]), *learned]), scales.y)
            idle = np.flatnonzero(~outgoing.any(axis=0))[:MOST_JUMPS]
            for place, (unit, jump) in enumerate(zip(idle, jumps, strict=False)):
                incoming[unit], outgoing[place % len(outgoing), unit] = jump, START
        return weights, self.widths_of(weights)

    def edge_variance(self, weights: Array, scales: DataScales) -> float:
        """The squared errors to expect on as many new rows, from units so steep that hardly a row lies on them.

        However well it fits, such an edge may be anywhere in its gap, so about every other time a row falls wrong.
        """
        total, reach = 0.0, _reach(len(scales.y))
        for deep, own in zip(self.deeps, np.split(weights, self.cuts), strict=True):
            incoming = deep.network.layers(own)[0]
            few = min(2 * len(deep.positions) + 1, len(scales.y) / 10)
            for line in incoming @ deep.network.standardised(scales.x[:, deep.positions]).T:
                y, below, above = scales.y[np.argsort(line)], np.sum(line < -1), np.sum(line > 1)
                if below and above and len(y) - below - above <= few:
                    total += (y[:below][-reach:].mean() - y[-above:][:reach].mean()) ** 2 / 2
        return total


def _ridge(inputs: Array, y: Array, rng: np.random.Generator) -> Array:
    """The direction along which running means of y vary most, by breeding from the best of many random ones."""
    reach, directions = max(len(y) // 15, 1), rng.standard_normal((10 * BROOD, inputs.shape[1]))
    for spread in np.geomspace(0.6, 0.1, GENERATIONS):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        sums = np.pad(np.cumsum(y[np.argsort(directions @ inputs.T)], axis=1), ((0, 0), (1, 0)))
        best = directions[np.argsort(-np.var(sums[:, reach:] - sums[:, :-reach], axis=1))[: BROOD // 10]]
        moves = spread * rng.standard_normal((BROOD, inputs.shape[1])) / np.sqrt(inputs.shape[1] or 1)
        directions = np.vstack([best, np.repeat(best, 10, axis=0) + moves])
    return best[0]


def _reach(count: int) -> int:
    """How many rows on each side of a jump show its height."""
    return max(3, count // 30)


def _jumps(inputs: Array, directions: Array, y: Array) -> Iterator[Array]:
    """Incoming weights for the places along some directions where a running mean of y changes most, best first."""
    reach = _reach(len(y))
    if len(y) < 4 * reach or not directions.size:
        return
    along = inputs @ directions.T
    order = np.argsort(along, axis=0, kind="stable")
    along, sums = np.take_along_axis(along, order, 0), np.pad(np.cumsum(y[order], axis=0), ((1, 0), (0, 0)))
    places = np.arange(reach, len(y) - reach + 1)
    changes = np.abs(sums[places + reach] - 2 * sums[places] + sums[places - reach])
    changes *= along[places] > along[places - 1]
    while changes.any():
        row, column = np.unravel_index(np.argmax(changes), changes.shape)
        place, line = places[row], along[:, column]
        middle, steepness = (line[place - 1] + line[place]) / 2, 4 / (line[place + reach - 1] - line[place - reach])
        yield steepness * np.append(directions[column], -middle)
        alike = np.abs(directions @ directions[column]) > 0.95
        near = np.abs(along[places] - middle * np.sign(directions @ directions[column])) < 4 / steepness
        changes[near & alike] = 0
        changes[row, column] = 0
