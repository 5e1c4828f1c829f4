"""A kernel that sees a function of the inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import (
    ColumnChoice,
    InputColumn,
    as_choice,
    followed,
    numbered_columns,
    positions_of,
    unreserved,
)
from ogive.kernels.data_scales import DataScales, spread_of
from ogive.kernels.elementary import NUDGE
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import Guess, Parameter, Setting
from ogive.kernels.parametrised import option_text
from ogive.kernels.related import related_in

# These need no `custom=` when a kernel is parsed or loaded.
FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    function.__name__: function for function in (np.log, np.log1p, np.log10, np.sqrt, np.exp, np.tanh, np.abs)
}


class Warped(Kernel):
    """A kernel on transformed inputs: kernel(function(a), function(b)).

    Parameters
    ----------
    kernel : Kernel
        On the function's results.
    function : callable
        Maps an array of rows to an array of rows, row by row. Dates come as days since 1970.
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.
    name : str, optional
        Under which the function is printed and saved. By default its own.

    Examples
    --------
    >>> og.Warped(og.RBF(sd=1, length=1), np.log10)([1], [10]).round(2)
    array([[0.61]])
    """

    is_learned_map = False
    positions: tuple[int, ...] = ()
    _inputs: tuple[InputColumn, ...] = ()
    _spreads: tuple[float, ...]

    def __init__(
        self,
        kernel: Kernel,
        function: Callable[[Array], Any],
        *,
        columns: ColumnChoice = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(kernel, Kernel) or not callable(function):
            raise OgiveError("a warped kernel takes a kernel and then a function, as in warped(rbf, log)")
        if any(leaf.is_learned_map for leaf in kernel.within(Warped)):
            raise OgiveError("deep has to read the inputs themselves; put it outermost, as in deep(warped(...))")
        self.kernel, self.function, self.columns = kernel, function, as_choice(columns)
        self.function_name = name or getattr(function, "__name__", type(function).__name__)

    def _mapped(self, rows: Array) -> Array:
        with np.errstate(all="ignore"):
            mapped = np.asarray(self.function(rows[:, self.positions]), dtype=float)
        if mapped.ndim not in (1, 2) or len(mapped) != len(rows):
            raise OgiveError(
                f"{self.function_name} turned {len(rows)} rows into shape {mapped.shape}; "
                "it must return one row for each"
            )
        return mapped[:, None] if mapped.ndim == 1 else mapped

    def features(self, rows: Array) -> Array:
        """What the inner kernel sees of these rows of all the inputs."""
        mapped = self._mapped(rows)
        if not np.isfinite(mapped).all():
            bad = rows[~np.isfinite(mapped).all(axis=1)][0, list(self.positions)]
            raise OgiveError(
                f"{self.function_name} is not finite at the input {bad.tolist()}; "
                "leave that row out or use another function"
            )
        return mapped

    def around(self, kernel: Kernel) -> Self:
        """The same map for another kernel."""
        return self._changed(kernel=kernel)

    def own_code(self) -> object:
        return self.function if type(self) is Warped else None  # the text form says all about a subclass's map

    def then(self, function: Callable[[Array], Array], rows: Array) -> Array:
        """A function of the features."""
        return function(self.features(rows))

    def feature_columns(self, width: int) -> Sequence[InputColumn]:
        return numbered_columns(width)

    def default_positions(self, columns: Sequence[InputColumn]) -> list[int]:
        return unreserved(range(len(columns)), columns)

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        if related_in(self.kernel):
            raise OgiveError(
                f"inside {self.function_name}, related cannot give each output its own mean and noise; "
                "put it outside, as in deep(matern) * related"
            )
        chosen = self.default_positions(columns) if self.columns is None else positions_of(self.columns, columns)
        if names := followed(self._inputs, chosen, columns):
            return self._changed(columns=names).bind(columns, x)
        return self.suited_to([columns[j] for j in chosen], x[:, chosen])._on(chosen, columns, x)

    def suited_to(self, inputs: Sequence[InputColumn], x: Array) -> Self:
        """Where a subclass checks the chosen columns and prepares for them."""
        return self

    def _on(self, chosen: Sequence[int], columns: Sequence[InputColumn], x: Array) -> Self:
        inputs, spreads = tuple(columns[j] for j in chosen), tuple(spread_of(x[:, j]) for j in chosen)
        placed = self._changed(positions=tuple(chosen), _inputs=inputs, _spreads=spreads)
        features = placed.features(x)
        return placed._changed(kernel=self.kernel.bind(placed.feature_columns(features.shape[1]), features))

    def text(self, digits: int | None = None) -> str:
        name = self.function_name if self.function_name.isidentifier() else option_text(self.function_name)
        columns = "" if self.columns is None else f", columns={option_text(list(self.columns))}"
        return f"warped({self.kernel.text(digits)}, {name}{columns})"

    def parameters(self) -> list[Parameter]:
        return self.kernel.parameters()

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        return self._changed(kernel=self.kernel.with_settings(settings))

    def with_unit_amplitude(self) -> Self:
        return self._changed(kernel=self.kernel.with_unit_amplitude())

    def leaves(self) -> list[Kernel]:
        return [self]

    @property
    def stationary(self) -> bool:
        return False

    @property
    def smoothness(self) -> float:
        return self.kernel.smoothness

    def guesses(self, scales: DataScales) -> list[Guess]:
        return self.kernel.guesses(scales.on(self.features(scales.x)))

    def values(self, pairs: Pairs) -> Array:
        return self.kernel.values(pairs.features(self.features))

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        return self.kernel.differentiate(pairs.features(self.features))

    def input_gradient(self, pairs: Pairs) -> Array:
        inner = self.kernel.input_gradient(pairs.map(self.features))
        gradient = np.zeros((pairs.width, *pairs.shape))
        for position in self.positions:
            rates = pairs.map(partial(self._rates, position))
            gradient[position] = sum(part * rates.left(j) for j, part in enumerate(inner))
        if not np.isfinite(gradient).all():
            raise OgiveError(f"{self.function_name} has no derivative at one of these inputs; leave that row out")
        return gradient

    def _rates(self, position: int, rows: Array) -> Array:
        """Central differences. The steps shrink towards zero, where a log or a root is steep and then ends."""
        size, spread = np.abs(rows[:, position]), self._spreads[self.positions.index(position)]
        steps = np.maximum(NUDGE * np.clip(size, 1e-4 * spread, spread), np.spacing(size))
        shift = np.outer(steps, np.eye(rows.shape[1])[position])
        above, below = rows + shift, rows - shift
        moved = (above - below)[:, [position]]  # the steps as they were rounded
        return (self._mapped(above) - self._mapped(below)) / moved
