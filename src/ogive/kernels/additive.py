"""A kernel for tables: each column's own effect, and their interactions, with one weight for each column."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice
from ogive.kernels.data_scales import DataScales
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import FORGOTTEN
from ogive.kernels.pairs import ColumnSlope, Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, Guess, ParameterLike, Role

APART = 0.5  # two different categories, as the ranks of a column with two values are
LONG = 8  # the length of the first two layers, at which they hardly hold an interaction
FINER = 5  # how many times shorter the local layer's length is
LAYERS = ("smooth", "joint", "local")
WEIGHT_SCATTER = 0.7  # of the log weights, before any data


class Additive(Elementary):
    """Effects that mostly add up and may have steps, as boosted trees find them, on columns that run from 0 to 1.

    With D and Q the weighted means over the columns of abs(a − b) and (a − b)², it is proportional to

        exp(−D / 8) + smooth² exp(−Q / 8) + joint² exp(−D / length) + local² exp(−5 D / length).

    The first layer is close to a sum of one random walk for each column, and the second to a plane. The others
    hold interactions. All share the weights, so there is little to overfit. `og.Ranked` gives it suitable columns.

    Parameters
    ----------
    sd : float, optional
        Of all the layers together.
    weight : float or list of float, optional
        How much each column matters, around 1. Different categories count as 0.5 apart.
    length : float, optional
        Of the interactions.
    smooth, joint, local : float, optional
        The sd of each further layer, over that of the first.
    columns : list, optional
        The inputs that it acts on.

    Examples
    --------
    >>> gp = og.GP(og.Ranked(og.Additive()))
    """

    roles: ClassVar[dict[str, Role]] = {
        "sd": AMPLITUDE,
        "weight": Role(per_column=True),
        "length": Role(typical=0.6),
        "smooth": Role(typical=1.5),
        "joint": Role(typical=0.2),
        "local": Role(typical=0.17),
    }
    takes_categories = True
    stationary = True

    def __init__(
        self,
        sd: ParameterLike = None,
        weight: ParameterLike = None,
        length: ParameterLike = None,
        *,
        smooth: ParameterLike = None,
        joint: ParameterLike = None,
        local: ParameterLike = None,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, weight=weight, length=length, smooth=smooth, joint=joint, local=local, columns=columns)

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        if name == "weight":
            return Guess.around(1.0, WEIGHT_SCATTER, 1e4)
        if name == "sd":
            return Guess.around(4 * scales.amplitude, 1.5, 1e6)
        return super().guess(name, columns, scales)

    @property
    def shares(self) -> Array:
        """Of the variance, by layer."""
        sizes = np.square([1.0, *(getattr(self, name) for name in LAYERS)])
        return sizes / sizes.sum()

    def _weights(self, width: int) -> Array:
        return self.each("weight", width) / width

    def _layers(self, pairs: Pairs) -> tuple[Array, list[Array]]:
        """D, and each layer times its share."""
        weights, labels = self._weights(pairs.width), self.categories()
        numbers = [j for j in range(pairs.width) if j not in labels]
        own = pairs.select(numbers)
        distance, squares = own.absolute_distance(weights[numbers]), own.squared_distance(weights[numbers])
        if labels:
            unlike = pairs.select(labels).mismatches(APART * weights[labels])
            distance += unlike
            squares += APART * unlike
        joint = np.exp(np.maximum(distance / -self.length, -FORGOTTEN / FINER))
        local = np.square(np.square(joint)) * joint
        first, smooth = (np.exp(np.maximum(one / -LONG, -FORGOTTEN)) for one in (distance, squares))
        layers = [first, smooth, joint, local]
        for layer, share in zip(layers, self.shares, strict=True):
            layer *= share
        return distance, layers

    def unit(self, pairs: Pairs) -> Array:
        first, smooth, joint, local = self._layers(pairs)[1]
        return first + smooth + joint + local

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        distance, layers = self._layers(pairs)
        first, smooth, joint, local = layers
        unit, falls = first + smooth + joint + local, (joint + FINER * local) / self.length
        slopes: list[Slope] = []
        if any(learned := self.is_learned("weight")):
            labels = tuple(self.categories())
            each = ColumnSlope(
                smooth,
                -self._weights(pairs.width) / LONG,
                pairs,
                labels=labels,
                apart=APART,
                absolute=first + LONG * falls,
            )
            is_all = len(learned) == pairs.width and all(learned)
            slopes += [each] if is_all else self.gather("weight", each.arrays())
        if self.is_learned("length")[0]:
            slopes.append(Slope(falls * distance))
        for name, layer, share in zip(LAYERS, layers[1:], self.shares[1:], strict=True):
            if self.is_learned(name)[0]:
                slopes.append(Slope(layer - share * unit, 2.0))
        return unit, slopes

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        first, smooth, joint, local = self._layers(pairs)[1]
        falls, weights = first + (joint + FINER * local) * (LONG / self.length), self._weights(pairs.width) / LONG
        weights[self.categories()] = 0
        gaps = map(pairs.gap, range(pairs.width))
        return [-w * (falls * np.sign(gap) + 2 * smooth * gap) for w, gap in zip(weights, gaps, strict=True)]

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum:
        """In each layer the columns' frequencies are independent: Cauchy, or in the smooth one Gaussian."""
        weights, labels = self._weights(len(self.positions)), self.categories()
        layer = np.arange(count) % len(self.shares)
        rates = np.array([1 / LONG, 1 / LONG, 1 / self.length, FINER / self.length])[layer, None] * weights
        is_smooth = (layer == 1)[:, None]
        # Most of what dense data leaves uncertain lies far out, so the Cauchy tails get more than their share.
        tails = rng.random(rates.shape)
        far = rng.integers(-len(weights), len(weights), count)[:, None] == np.arange(len(weights))
        tails = np.where(far & ~is_smooth, tails**4, tails)
        masses = np.where(is_smooth[:, 0], 1.0, 2 / (1 + np.mean(tails**-0.75, axis=1) / 4))
        rough = rates / np.tan(np.pi / 2 * np.maximum(tails, 1e-9)) * rng.choice([-1.0, 1.0], rates.shape)
        frequencies = np.where(is_smooth, np.sqrt(2 * rates) * rng.standard_normal(rates.shape), rough) / 2 / np.pi
        is_shared = rng.random(rates.shape) < np.exp(-rates * np.where(is_smooth, APART**2, APART))
        frequencies[:, labels] = np.where(is_shared, 0.0, rng.random(rates.shape))[:, labels]
        masses *= self.shares[layer] / np.bincount(layer, masses)[layer]
        return spectra.Spectrum(frequencies, masses, tuple(labels))
