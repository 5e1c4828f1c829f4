"""A kernel that learns how the levels of a category go together, so that several outputs share strength."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels import factors
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.columns import ColumnChoice, InputColumn, positions_of
from ogive.kernels.data_scales import DataScales
from ogive.kernels.elementary import Elementary
from ogive.kernels.levels import Levels, LevelScales
from ogive.kernels.linear import Constant
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import Guess, Learn, Parameter, ParameterLike, Role, Setting, setting_text
from ogive.kernels.parametrised import Parametrised, option_text
from ogive.words import counted

MOST_LEVELS = 50
USUAL_RANK = 3
# The prior's sd on each factor's loadings. That they differ keeps the factors from turning into one another.
LOADING_SDS = (1.2, 0.85, 0.6)


@dataclass(frozen=True, slots=True, kw_only=True)
class TableSlope(Slope):
    """Stands for many parameters: `values` times an entry of each of `tables`, by the levels of the pair."""

    tables: Array
    left: Array
    right: Array

    @property
    def count(self) -> int:
        return len(self.tables)

    def times(self, factor: Array) -> Slope:
        return replace(self, values=self.values * factor)

    def arrays(self) -> list[Array]:
        entries, values = self.left * self.tables.shape[1] + self.right, self.scale * self.values
        return [table.take(entries) * values for table in self.tables]


class Related(Elementary):
    """The covariance between outputs (coregionalisation): sdᵢ sdⱼ correlationᵢⱼ for the levels i and j of a column.

    In `matern * related` each level is an output with its own scale, mean and noise, and the other kernels leave
    that column alone (Bonilla, Chai and Williams 2008).

    Parameters
    ----------
    sd : float, Learn or list, optional
        The amplitude of each level.
    correlation : float or array_like, optional
        A matrix, or one number for every pair. Left out, it is learned.
    rank : int, optional
        The number of hidden factors behind learned correlations. By default 3, or one less than the levels.
    loadings : list, optional
        Level i has a row uᵢ, and depends on the factors by tanh|uᵢ| in the direction of uᵢ. The rest of its
        variance is its own.
    levels : list, optional
        The order of the other lists. By default sorted.
    columns : str or int, optional
        The one that names the output. By default the only column of categories, or else the last.

    Examples
    --------
    >>> kernel = og.Matern() * og.Related([900, 0.01], -0.9, levels=["flow", "salt"])
    """

    roles: ClassVar[dict[str, Role]] = {
        "sd": Role("non-negative", per_column=True),
        "loadings": Role("real", per_column=True),
    }
    takes_categories = True
    bound_levels: Levels | None = None
    stationary = True
    smoothness = math.inf

    def __init__(
        self,
        sd: ParameterLike = None,
        correlation: ArrayLike | None = None,
        rank: int | None = None,
        *,
        loadings: ParameterLike = None,
        levels: Iterable[Hashable] | None = None,
        columns: ColumnChoice = None,
    ) -> None:
        super().__init__(sd, loadings=loadings, columns=columns)
        if rank is not None and (isinstance(rank, bool) or not isinstance(rank, int | np.integer) or rank < 1):
            raise OgiveError(f"rank must be a whole number from 1, got {rank!r}; leave it out for up to 3")
        if correlation is not None and (loadings is not None or rank is not None):
            raise OgiveError("related takes either a correlation, or a rank and loadings; leave one of them out")
        if len(self.columns or ()) > 1:
            raise OgiveError(f"related acts on one column, got {columns!r}; join them into one, or name one")
        self.rank = None if rank is None else int(rank)
        self.levels = None if levels is None else _names(levels)
        self._written = None if correlation is None else factors.checked_correlation(correlation)

    @property
    def outputs(self) -> Levels:
        assert self.bound_levels is not None, "they come with bind"
        return self.bound_levels

    def with_unit_amplitude(self) -> Self:
        return self  # each level has a scale of its own, which no other factor can learn for it

    def defaulting_to(self, other: Related) -> Self:
        """With the other's column and levels, where its own were left out."""
        return self._changed(columns=self.columns or other.columns, levels=self.levels or other.levels)

    def position_among(self, columns: Sequence[InputColumn]) -> int:
        """The column that it names, else the only one of categories, else the last."""
        if self.columns is not None:
            return positions_of(self.columns, columns)[0]
        categories = [j for j, column in enumerate(columns) if column.kind == "category"]
        categories = categories or [j for j, column in enumerate(columns) if column.levels]  # ordered ones
        if len(categories) > 1:
            names = [columns[j].label for j in categories]
            raise OgiveError(
                f"{' and '.join(map(repr, names))} hold categories; say which of them tells the outputs apart, "
                f"as in related(columns={option_text(names[-1])})"
            )
        return categories[0] if categories else len(columns) - 1

    def reserving(self, columns: Sequence[InputColumn]) -> Sequence[InputColumn]:
        own = self.position_among(columns)
        return [replace(column, reserved=True) if j == own else column for j, column in enumerate(columns)]

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        position = self.position_among(columns)
        outputs = _levels_in(columns[position], position, x)
        written = self.levels or outputs.in_order
        sds, loadings = self.settings["sd"] or (Learn(),), self._rows_of_loadings(written, len(outputs))
        if len(sds) not in (1, len(written)):
            raise _mismatch(f"{len(sds)} values of sd", written)
        own_sds = dict(zip(written, sds if len(sds) > 1 else sds * len(written), strict=True))
        own_loadings, unknown = dict(zip(written, loadings, strict=True)), (Learn(),) * len(loadings[0])
        if self.levels and not set(self.levels) & set(outputs.names):
            raise OgiveError(
                f"related has the levels {list(self.levels)}, but column {outputs.column!r} holds "
                f"{list(outputs.names)}; correct levels=, or leave it out"
            )
        return self._changed(
            settings={
                "sd": tuple(own_sds.get(name, Learn()) for name in outputs.names),
                "loadings": tuple(one for name in outputs.names for one in own_loadings.get(name, unknown)),
            },
            levels=outputs.names,
            bound_levels=outputs,
            positions=(position,),
            rank=len(unknown),
            _written=None,
        )

    def _rows_of_loadings(self, written: Sequence[str], present: int) -> list[tuple[Setting, ...]]:
        """One for each of the `written` levels. The data has `present` levels."""
        count, flat = len(written), self.settings["loadings"]
        if self._written is not None:
            matrix = self._written if self._written.ndim else np.where(np.eye(count), 1.0, self._written)
            if len(matrix) != count:
                raise _mismatch(f"a correlation matrix of {len(matrix)} rows", written)
            return [tuple(row) for row in factors.loadings_for(matrix).tolist()]
        if flat is None:
            return [(Learn(),) * min(self.rank or USUAL_RANK, max(present - 1, 1))] * count
        rank = self.rank or max(len(flat) // count, 1)
        if len(flat) != rank * count:
            raise _mismatch(f"{len(flat)} loadings of rank {rank}", written)
        return [flat[start : start + rank] for start in range(0, len(flat), rank)]

    def parameters(self) -> list[Parameter]:
        if self.bound_levels is None:
            return super().parameters()
        names, factors = self.outputs.names, range(1, (self.rank or 1) + 1)
        labels = {"sd": names, "loadings": [f"{name}, {factor}" for name in names for factor in factors]}
        return [
            Parameter(self.name, name, label, role, setting)
            for name, role in self.roles.items()
            for label, setting in zip(labels[name], self.settings[name] or (), strict=True)
        ]

    def options(self) -> dict[str, Any]:
        own = {"levels": self.levels, "rank": self.rank}
        own["correlation"] = None if self._written is None else self._written.tolist()
        return {name: value for name, value in own.items() if value is not None} | super().options()

    def text(self, digits: int | None = None) -> str:
        """For reading, loadings give way to the correlation of two levels, or to their rank."""
        if digits is None or self.bound_levels is None or self.loadings is None:
            return super().text(digits)
        brief = self._changed(settings=self.settings | {"loadings": None}, rank=None)
        last = f"rank={self.rank}"
        if len(self.outputs) == 2:
            mark = "~" if any(self.is_learned("loadings")) else ""
            last = f"correlation={mark}{setting_text(self.correlation[0, 1], digits)}"
        return f"{Elementary.text(brief, digits)[:-1]}, {last})"

    def _remembered(self, name: str, compute: Callable[[], Array]) -> Array:
        """Solvers ask once for each tile. A copy with other settings starts afresh."""
        settings, value = vars(self).get(name, (None, None))
        if settings is not self.settings:
            vars(self)[name] = self.settings, (value := compute())
        return value

    def _loadings(self) -> Array:
        return np.reshape(self.loadings, (len(self.outputs), -1))

    @property
    def correlation(self) -> Array:
        """Between the levels of a fitted kernel, in the order of `levels`."""
        if self.bound_levels is None or self.loadings is None:
            raise OgiveError("this kernel has no correlations yet; read them from post.correlations() after a fit")
        return factors.correlation(self._loadings())

    @property
    def covariance(self) -> Array:
        return self._remembered("_covariance", lambda: self.correlation * np.outer(self.sd, self.sd)).copy()

    def _tables(self) -> Array:
        """The covariance's derivative by each learned parameter."""
        slopes = factors.covariance_slopes(self.each("sd", len(self.outputs)), self._loadings())
        return slopes[self.is_learned("sd") + self.is_learned("loadings")]

    def _codes(self, pairs: Pairs, column: int) -> tuple[Array, Array]:
        coded = pairs.map(lambda rows: self.outputs.codes(rows[:, column, None]).astype(float))
        return coded.left(0).astype(np.intp), coded.right(0).astype(np.intp)

    def unit(self, pairs: Pairs) -> Array:
        return self.correlation[self._codes(pairs, 0)]

    def values(self, pairs: Pairs) -> Array:
        left, right = self._codes(pairs, self.positions[0])
        return self.covariance.take(left * len(self.outputs) + right)

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        left, right = self._codes(pairs, self.positions[0])
        values = self.covariance.take(left * len(self.outputs) + right)
        tables, ones = self._remembered("_slopes", self._tables), np.broadcast_to(1.0, pairs.shape)
        return values, [TableSlope(ones, tables=tables, left=left, right=right)] if len(tables) else []

    def input_gradient(self, pairs: Pairs) -> Array:
        return np.zeros((pairs.width, *pairs.shape))

    def root(self, x: Array) -> Array:
        """Rows whose inner products are the kernel."""
        variances, axes = np.linalg.eigh(self.correlation)
        roots = self.each("sd", len(self.outputs))[:, None] * axes * np.sqrt(np.maximum(variances, 0))
        return roots[self.outputs.of(x)]

    def places(self, x: Array) -> Array:
        """Points at which the correlation, whatever its sign, is roughly exp(−distance² / 2)."""
        likeness = np.log(np.maximum(np.abs(self.correlation), 1e-3))
        likeness -= likeness.mean(axis=0)
        variances, axes = np.linalg.eigh(likeness - likeness.mean(axis=1, keepdims=True))  # classical scaling
        return (axes * np.sqrt(np.maximum(variances, 0)))[:, 1:][:, -8:][self.outputs.of(x)]

    def guesses(self, scales: DataScales) -> list[Guess]:
        if isinstance(scales, LevelScales):
            sizes, likeness = scales.sizes / scales.sizes.min(), scales.likeness
        else:
            sizes, likeness = np.ones(len(self.outputs)), self.outputs.likeness(scales.x, scales.y)
        found = [Guess.around(size, 3.0, 1e6, size / 2**scales.twins) for size in scales.amplitude * sizes]
        for (_, factor), start in np.ndenumerate(factors.first_loadings(likeness, self.rank or 1)):
            found.append(Guess(0.0, LOADING_SDS[min(factor, 2)], (-10.0, 10.0), (float(start),)))
        return [guess for guess, parameter in zip(found, self.parameters(), strict=True) if parameter.learned]


def related_in(kernel: Kernel) -> list[Related]:
    found = [leaf for leaf in kernel.leaves() if isinstance(leaf, Related)]
    for leaf in kernel.leaves():
        if isinstance(leaf, Changepoint):
            found += [one for side in leaf.sides for one in related_in(side)]
    return found


def on_column(kernel: Kernel, usual: Related) -> Kernel:
    """Every related kernel inside takes the column and the levels of `usual`, unless it names its own."""
    return kernel.rebuilt(lambda part: part.defaulting_to(usual) if isinstance(part, Related) else part)


def for_one_output(kernel: Kernel, code: int) -> Kernel:
    """A bound kernel's covariance within one output."""

    def marginal(part: Parametrised) -> Parametrised:
        return Constant(sd=part.each("sd", len(part.outputs))[code]) if isinstance(part, Related) else part

    return kernel.rebuilt(marginal)


def _names(levels: Iterable[Any]) -> tuple[str, ...]:
    listed = [] if isinstance(levels, str) or not np.iterable(levels) else list(levels)
    names = tuple(str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in listed)
    if not names or len(set(names)) < len(names):
        raise OgiveError(f"levels must be a list of different names, got {levels!r}; leave it out to sort them")
    return names


def _levels_in(column: InputColumn, position: int, x: Array) -> Levels:
    values = np.unique(x[:, position])
    if column.kind != "category" and (column.is_time or (values % 1).any()):
        raise OgiveError(
            f"related needs a column of labels or whole numbers, but {column.label!r} holds others; "
            "add a column that names each row's output, or give og.fit a column of y for each"
        )
    if len(values) > MOST_LEVELS:
        raise OgiveError(
            f"column {column.label!r} has {len(values):,} levels, and related takes at most {MOST_LEVELS}; "
            "use categorical, which has one correlation for all, or fit each alone with og.fit_groups"
        )
    names = tuple(column.levels[int(value)] if column.levels else str(int(value)) for value in values)
    return Levels(position, column.label, names, values)


def _mismatch(fact: str, levels: Sequence[str]) -> OgiveError:
    return OgiveError(
        f"related has {fact} for {counted(len(levels), 'level')} ({', '.join(levels)}); match them, or list levels="
    )
