"""Kernels with finitely many features of any columns, which the state-space solver carries beside the time."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import InputColumn
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import Basis, Form
from ogive.kernels.pairs import Pairs, paired
from ogive.kernels.parameters import as_number

BEND = 0.5  # the sd of a spline's bends, all told, as a share of its slope's
MOST_FEATURES = 500


class Finite(Elementary):
    """sd² φ(a) · φ(b). Unless a subclass says otherwise, the features φ are steps, flat between their edges."""

    smoothness = math.inf  # it is no obstacle to the derivatives of the other terms

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def features(self, own: Array) -> Array:
        """As (rows, count), from this kernel's own columns."""

    def feature_rates(self, own: Array, column: int) -> Array:
        return np.zeros((len(own), self.count))

    @property
    def input_labels(self) -> list[str]:
        return [column.label for column in self._inputs]

    def root(self, x: Array) -> Array:
        """The features at whole rows."""
        return self.features(x[:, self.positions])

    def unit(self, pairs: Pairs) -> Array:
        return paired(pairs.map(self.features), np.ones(self.count))

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        for column in range(pairs.width):
            both = pairs.map(lambda own, j=column: np.hstack([self.feature_rates(own, j), self.features(own)]))  # type: ignore[misc]
            yield sum((both.left(k) * both.right(self.count + k) for k in range(self.count)), np.zeros(pairs.shape))

    def state_space(self) -> Form:
        return Form(RowBasis(self))

    def require_columns(self, *counts: int) -> None:
        if len(self.positions) not in counts:
            given = ", ".join(column.label for column in self._inputs)
            raise OgiveError(f"{self.name} cannot act on {given} together; choose a column with columns=")


@dataclass(frozen=True, eq=False)
class RowBasis(Basis):
    """It is given whole rows, where other bases get times."""

    kernel: Finite

    @property
    def count(self) -> int:  # type: ignore[override]
        return self.kernel.count

    def values(self, times: Array) -> Array:
        return self.kernel.sd * self.kernel.root(times).T

    def rates(self, times: Array, column: int = 0) -> Array:
        own = self.kernel.positions
        if column not in own:
            return np.zeros((self.count, 1))
        return self.kernel.sd * self.kernel.feature_rates(times[:, own], own.index(column)).T


def lasting_features(term: Kernel, x: Array) -> Array:
    """Of a product, at an sd of 1 and without any drift in time."""
    total = np.ones((len(x), 1))
    for leaf in term.leaves():
        form = leaf.state_space()
        assert form and isinstance(leaf, Elementary)
        own = form.basis.values(x if isinstance(leaf, Finite) else x[:, leaf.positions[0]]).T / leaf.sd
        total = (total[:, :, None] * own[:, None]).reshape(len(x), -1)
    return total


class Spline(Finite):
    """The effect of one column: a line, plus a random walk from each knot to the next, and on beyond the ends.

    With two knots it is the line alone. Left out, the knots are at quantiles of the column.
    """

    def __init__(self, sd: Any = None, *, knots: Any = None, columns: Any = None) -> None:
        super().__init__(sd, columns=columns)
        self.knots: Any = (
            None if knots is None else tuple(as_number("a knot", one) for one in listed("knots", knots))
        )
        if self.knots and (len(self.knots) < 2 or np.diff(self.knots).min() <= 0):
            raise OgiveError(f"knots must be two or more rising numbers, got {knots!r}")

    def options(self) -> dict[str, Any]:
        return ({} if self.knots is None else {"knots": list(self.knots)}) | super().options()

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        bound.require_columns(1)
        return bound if self.knots else bound._changed(knots=knots_of(x[:, bound.positions[0]]))

    @property
    def count(self) -> int:
        return 1 if len(self.knots) == 2 else len(self.knots) + 1

    def features(self, own: Array) -> Array:
        knots = np.array(self.knots)
        line = (own - knots[0]) / np.ptp(knots) * 2 - 1
        if len(knots) == 2:
            return line
        ramps = np.clip((own - knots[:-1]) / np.diff(knots), 0, 1) - 0.5
        # No fitted row lies beyond the ends, so there the effect is as uncertain as the prior says.
        return np.hstack([line, self._bend * ramps, np.maximum(np.abs(line) - 1, 0)])

    def feature_rates(self, own: Array, column: int) -> Array:
        knots = np.array(self.knots)
        line = np.full(own.shape, 2 / np.ptp(knots))
        if len(knots) == 2:
            return line
        ramps = ((own >= knots[:-1]) & (own < knots[1:])) / np.diff(knots)
        return np.hstack([line, self._bend * ramps, line * (1.0 * (own >= knots[-1]) - (own < knots[0]))])

    @property
    def _bend(self) -> float:
        return 2 * BEND / math.sqrt(len(self.knots) - 1)


class Ramp(Spline):
    """A change that runs its course from each knot to the next. Before the first it is zero."""

    @property
    def count(self) -> int:
        return len(self.knots) - 1

    def features(self, own: Array) -> Array:
        return np.clip((own - np.array(self.knots[:-1])) / np.diff(self.knots), 0, 1)

    def feature_rates(self, own: Array, column: int) -> Array:
        return ((own > np.array(self.knots[:-1])) & (own <= np.array(self.knots[1:]))) / np.diff(self.knots)


def knots_of(values: Array, most: int = 8) -> tuple[float, ...]:
    """Half follow the rows and half the distinct values, so that a rare value, such as rain, gets some."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return float(distinct[0]), float(distinct[0] + max(abs(distinct[0]), 1))
    if len(distinct) <= most:
        return tuple(distinct.tolist())
    shares = np.searchsorted(np.sort(values), distinct, "right") / len(values) + np.linspace(0, 1, len(distinct))
    places = np.searchsorted(shares, np.linspace(shares[0], shares[-1], most)).clip(max=len(distinct) - 1)
    after_an_atom = [1] if np.mean(values == distinct[0]) > 0.3 else []
    knots = distinct[np.unique([*places, *after_an_atom])]
    # A heat wave lies far beyond the last but one, and would share a line with many ordinary days.
    if most > 3 and knots[-1] - knots[-2] > (knots[-2] - knots[1]) and not after_an_atom:
        knots = np.insert(knots, -1, (knots[-1] + knots[-2]) / 2)
    return tuple(knots.tolist())


class Indicators(Finite):
    """An independent level for each of these values of a column. With `others`, the rest share one more.

    `negated` leaves only that one.
    """

    takes_categories = True

    def __init__(
        self, sd: Any = None, *, of: Any = None, others: bool = False, negated: bool = False, columns: Any = None
    ) -> None:
        super().__init__(sd, columns=columns)
        self.of: Any = None if of is None else tuple(as_label("a value in of", one) for one in listed("of", of))
        self.others, self.negated = as_flag("others", others), as_flag("negated", negated)

    def options(self) -> dict[str, Any]:
        written = {"of": self.of and list(self.of), "others": self.others, "negated": self.negated}
        return {name: value for name, value in written.items() if value} | super().options()

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        bound.require_columns(1)
        if self.of:
            return bound
        values = [label_in(bound._inputs[0], one) for one in np.unique(x[:, bound.positions[0]])]
        return bound._changed(of=tuple(listed("the column's values", values)), others=True)

    @property
    def count(self) -> int:
        return 1 if self.negated else len(self.of) + self.others

    def features(self, own: Array) -> Array:
        found = own == np.array([code_in(self._inputs[0], one) for one in self.of])
        rest = ~found.any(axis=1, keepdims=True)
        return 1.0 * (rest if self.negated else np.hstack([found, rest]) if self.others else found)


def label_in(column: InputColumn, code: float) -> str | float:
    """Codes differ between data sets, so a kernel holds a category by its label."""
    return column.levels[int(code)] if 0 <= code < len(column.levels) and not code % 1 else float(code)


def code_in(column: InputColumn, label: str | float) -> float:
    if not isinstance(label, str):
        return label
    return column.levels.index(label) if label in column.levels else math.nan


def as_label(name: str, value: Any) -> str | float:
    return value if isinstance(value, str) else float(as_number(name, value))


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OgiveError(f"{name} must be true or false, got {value!r}")
    return bool(value)


def listed(name: str, given: Any, length: int | None = None, most: int = MOST_FEATURES) -> list[Any]:
    if not isinstance(given, list | tuple) or not 0 < len(given) <= most or length not in (None, len(given)):
        raise OgiveError(f"{name} must be a list of {length or f'1 to {most}'} items, got {given!r:.80}")
    return list(given)
