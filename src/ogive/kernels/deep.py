"""A kernel that sees its inputs and the features that a small neural network learns from them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import ColumnChoice, InputColumn, as_choice, is_named
from ogive.kernels.data_scales import DataScales
from ogive.kernels.network import MOST_LEVELS, Network, Scaling, scaling_of, size_of
from ogive.kernels.pairs import AllPairs, FeatureSlope, Pairs, Slope
from ogive.kernels.parameters import Guess, whole_number
from ogive.kernels.parametrised import Parametrised, option_text
from ogive.kernels.radial import Matern
from ogive.kernels.warped import Warped

USUAL = {"features": 2, "units": 6, "seed": 0}
MOST_FEATURES, MOST_UNITS = 16, 64
MOST_WEIGHTS = 1000  # a step of learning takes the cube of this
FIRM = 0.1  # the prior's width for a length along a feature, in logs


class Deep(Warped):
    """A deep kernel: `kernel` on the inputs and on further columns that a small neural network learns.

    They are named deep1, deep2 and so on. A fit drops whatever part of the network the evidence does not pay for;
    until then the features are zero.

    Parameters
    ----------
    kernel : Kernel, optional
        By default Matérn-5/2.
    features : int, default 2
        How many columns are learned, up to 16.
    units : int, default 6
        The tanh units of its one layer, up to 64. With 0 the features are linear projections.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.
    seed : int, default 0
        Of the random starts.
    scaling, weights : array_like, optional
        Restore a fitted network, as its text form does.
    fixed : bool, default False
        Keeps those weights in a later fit.

    Examples
    --------
    >>> gp = og.GP(og.Deep(og.RBF(), features=1))
    """

    is_learned_map = True

    def __init__(
        self,
        kernel: Kernel | None = None,
        features: int = USUAL["features"],
        units: int = USUAL["units"],
        *,
        columns: ColumnChoice = None,
        seed: int = USUAL["seed"],
        scaling: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        fixed: bool = False,
    ) -> None:
        kernel = Matern() if kernel is None else kernel
        if not isinstance(kernel, Kernel):
            raise OgiveError(f"deep takes a kernel, as in deep(matern), got {kernel!r}")
        if kernel.within(Deep):
            raise OgiveError("one deep kernel cannot hold another; give it more units, or add the two")
        self.count = whole_number("features", features, 1, MOST_FEATURES)
        self.units = whole_number("units", units, 0, MOST_UNITS)
        self.kernel, self.columns, self.function_name = kernel, as_choice(columns), "deep"
        self.seed, self.is_fixed = whole_number("seed", seed, 0, 2**32), bool(fixed)
        given = scaling is not None or weights is not None
        self._network = _restored(scaling, weights, self.units, self.count) if given else None

    @property
    def network(self) -> Network:
        assert self._network is not None, "it comes with bind"
        return self._network

    def with_network(self, network: Network) -> Self:
        return self._changed(_network=network)

    def held(self) -> Self:
        return self._changed(is_fixed=True)

    def _mapped(self, rows: Array) -> Array:
        own = rows[:, self.positions]
        return np.hstack([own, self.network(own)])

    def _rates(self, position: int, rows: Array) -> Array:
        column = self.positions.index(position)
        own = np.tile(np.eye(len(self.positions))[column], (len(rows), 1))
        return np.hstack([own, self.network.rates(rows[:, self.positions], column)])

    @property
    def labels(self) -> list[str]:
        """The features' names, which differ from those of the inputs."""
        stem, taken = "deep", {column.label for column in self._inputs}
        while any(f"{stem}{j + 1}" in taken for j in range(self.count)):
            stem += "_"
        return [f"{stem}{j + 1}" for j in range(self.count)]

    def feature_columns(self, width: int) -> Sequence[InputColumn]:
        return [*self._inputs, *map(InputColumn, self.labels)]

    def suited_to(self, inputs: Sequence[InputColumn], x: Array) -> Self:
        if self._suits(inputs) and (self.is_fixed or self.network.weights.any()):
            return self
        if self.is_fixed and self._network is not None:
            raise OgiveError(
                f"the fixed network of {self!r} was learned on other columns or categories than those of "
                f"{', '.join(column.label for column in inputs)}; give it the same, or learn a new one"
            )
        scaling = scaling_of(inputs, x)
        if (size := size_of(scaling, self.units, self.count)) > MOST_WEIGHTS:
            raise OgiveError(
                f"on {len(inputs)} columns, deep would have {size:,} weights, and the limit is {MOST_WEIGHTS:,}; "
                "choose some with columns=, or lower units="
            )
        return self.with_network(Network(scaling, self.units, self.count, np.zeros(size)))

    def _suits(self, inputs: Sequence[InputColumn]) -> bool:
        """Whether there is a network, and these are the columns that it reads."""
        if self._network is None:
            return False
        old, new = ([column.label for column in some] for some in (self._inputs, inputs))
        is_renamed = is_named(self._inputs) and is_named(inputs) and old != new
        pairs = zip(self._inputs, inputs, self.network.scaling, strict=False)
        is_recoded = any(a.levels[: int(own[0])] != b.levels[: int(own[0])] for a, b, own in pairs)
        kinds = [len(one) == 1 for one in self.network.scaling]
        return not (is_renamed or is_recoded) and kinds == [column.kind == "category" for column in inputs]

    def text(self, digits: int | None = None) -> str:
        own = {"features": self.count, "units": self.units, "seed": self.seed}
        options: dict[str, Any] = {name: value for name, value in own.items() if value != USUAL[name]}
        if self.columns is not None:
            options["columns"] = list(self.columns)
        if self.is_fixed:
            options["fixed"] = True
        if self._network is not None and digits is None:
            options |= {"scaling": self.network.scaling, "weights": self.network.weights.tolist()}
        words = [self.kernel.text(digits), *(f"{name}={option_text(value)}" for name, value in options.items())]
        if self._network is not None and digits is not None:
            words.append(f"{np.count_nonzero(self.network.weights)} weights in use")
        return f"deep({', '.join(words)})"

    def guesses(self, scales: DataScales) -> list[Guess]:
        """The weights set the features' scale. A length that could undo it would escape their prior."""
        guesses = zip(self.learned(), super().guesses(scales), strict=True)
        return [
            Guess.around(1.0, FIRM, 1e3) if one.column in self.labels and one.name == "length" else guess
            for one, guess in guesses
        ]

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        seen = pairs.map(self.features)
        values, slopes = self.kernel.differentiate(seen)
        if self.network.moving is None:
            return values, slopes
        assert isinstance(pairs, AllPairs) and isinstance(seen, AllPairs), "weights are learned with dense algebra"
        learned = range(len(self.positions), seen.width)
        sides = [self.kernel.gradient_along(seen, learned)]
        if not self.kernel.stationary:
            sides.append(self.kernel.gradient_along(AllPairs(seen.b, seen.a), learned).transpose(0, 2, 1))
        jacobian = partial(self.network.jacobian, pairs.b[:, self.positions])
        return values, [*slopes, FeatureSlope(np.concatenate(sides), jacobian=jacobian)]


def learning_networks(kernel: Kernel) -> list[Deep]:
    """The deep kernels inside whose weights are learned, in the order of their slopes."""
    return [deep for deep in kernel.within(Deep) if not deep.is_fixed]


def with_networks(kernel: Kernel, networks: Iterator[Network]) -> Kernel:
    """Takes one for each of `learning_networks`."""

    def change(part: Parametrised) -> Parametrised:
        return part.with_network(next(networks)) if isinstance(part, Deep) and not part.is_fixed else part

    return kernel.rebuilt(change)


def _restored(given: Any, weights: Any, units: int, count: int) -> Network:
    try:
        scaling: Scaling = tuple((float(one[0]), float(one[1])) if one[1:] else (int(one[0]),) for one in given)
        flat = np.array(weights, float)
        is_sound = all(one[1] > 0 if one[1:] else 0 <= one[0] <= MOST_LEVELS for one in scaling)
        is_sound &= bool(np.isfinite([*flat, *(number for one in scaling for number in one)]).all())
    except (TypeError, ValueError, IndexError, OverflowError):
        is_sound = False
    if not is_sound or flat.shape != (size_of(scaling, units, count),):
        raise OgiveError(
            f"scaling= and weights= do not make a network of {units} units and {count} features; "
            "copy them whole from str(kernel), or leave both out to learn them"
        )
    return Network(scaling, units, count, flat)
