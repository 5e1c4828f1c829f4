"""A kernel that learns how the levels of a category go together, so that several outputs share strength."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import Column, positions_of
from ogive.kernels.elementary import Elementary
from ogive.kernels.levels import Levels, LevelSurvey
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import Guess, Learn, Parameter, Role, Setting, setting_text
from ogive.kernels.parametrised import option_text
from ogive.kernels.survey import Survey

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
    """sdᵢ sdⱼ correlationᵢⱼ between rows of the levels i and j of one column (Bonilla, Chai and Williams 2008).

    In `matern * related` each level is an output with its own scale, mean and noise, and the other kernels leave
    that column alone. `sd` has a value for each of `levels`, which are in sorted order unless you list them.
    `correlation` is a matrix, or one number for every pair.

    The correlations are learned through `rank` hidden factors. Level i has a row uᵢ of `loadings`, and depends on
    the factors by tanh|uᵢ| in the direction of uᵢ. The rest of its variance is its own.
    """

    roles: ClassVar[dict[str, Role]] = {
        "sd": Role("non-negative", per_column=True),
        "loadings": Role("real", per_column=True),
    }
    takes_categories = True
    outputs: Levels  # once bound

    def __init__(
        self,
        sd: Any = None,
        correlation: Any = None,
        rank: int | None = None,
        *,
        loadings: Any = None,
        levels: Any = None,
        columns: Any = None,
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
        self._written = None if correlation is None else _checked_correlation(correlation)

    @property
    def stationary(self) -> bool:
        return True

    @property
    def smoothness(self) -> float:
        return math.inf

    def with_unit_amplitude(self) -> Self:
        return self  # each level has a scale of its own, which no other factor can learn for it

    def position_among(self, columns: Sequence[Column]) -> int:
        """The column that it names, else the only one of categories, else the last."""
        if self.columns is not None:
            return positions_of(self.columns, columns)[0]
        categories = [j for j, column in enumerate(columns) if column.kind == "category"]
        if len(categories) > 1:
            names = [columns[j].label for j in categories]
            raise OgiveError(
                f"{' and '.join(map(repr, names))} hold categories; say which of them tells the outputs apart, "
                f"as in related(columns={option_text(names[-1])})"
            )
        return categories[0] if categories else len(columns) - 1

    def reserving(self, columns: Sequence[Column]) -> Sequence[Column]:
        own = self.position_among(columns)
        return [replace(column, reserved=True) if j == own else column for j, column in enumerate(columns)]

    def bind(self, columns: Sequence[Column], x: Array) -> Self:
        position = self.position_among(columns)
        outputs = _levels_in(columns[position], position, x)
        written = self.levels or outputs.in_order
        sds, loadings = self.settings["sd"] or (Learn(),), self._rows_of_loadings(written, len(outputs))
        if len(sds) not in (1, len(written)):
            raise OgiveError(f"related has {len(sds)} values of sd for {_listed(written)}")
        own_sds = dict(zip(written, sds * (len(written) // len(sds)), strict=True))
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
            outputs=outputs,
            positions=(position,),
            rank=len(unknown),
            _written=None,
        )

    def _rows_of_loadings(self, written: Sequence[str], present: int) -> list[tuple[Setting, ...]]:
        count, flat = len(written), self.settings["loadings"]
        if self._written is not None:
            return [tuple(row) for row in _loadings_for(self._written, written).tolist()]
        rank = self.rank or (max(len(flat) // count, 1) if flat else max(min(USUAL_RANK, present - 1), 1))
        if flat is None:
            return [(Learn(),) * min(rank, max(present - 1, 1))] * count
        if len(flat) != rank * count:
            raise OgiveError(f"related has {len(flat)} loadings of rank {rank} for {_listed(written)}")
        return [flat[start : start + rank] for start in range(0, len(flat), rank)]

    def parameters(self) -> list[Parameter]:
        if "outputs" not in vars(self):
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
        if digits is None or "outputs" not in vars(self) or self.loadings is None:
            return super().text(digits)
        brief = self._changed(settings=self.settings | {"loadings": None}, rank=None)
        learned = "~" * any(self.is_learned("loadings"))
        two = len(self.outputs) == 2
        last = (
            f"correlation={learned}{setting_text(self.correlation[0, 1], digits)}" if two else f"rank={self.rank}"
        )
        return f"{Elementary.text(brief, digits)[:-1]}, {last})"

    def _remembered(self, name: str, compute: Any) -> Any:
        """Solvers ask once for each tile. A copy with other settings starts afresh."""
        if vars(self).get(name, (None,))[0] is not self.settings:
            vars(self)[name] = self.settings, compute()
        return vars(self)[name][1]

    def _loadings(self) -> tuple[Array, Array, Array]:
        """Each level's direction among the factors, |u| and tanh|u|, as rows."""
        rows = np.reshape(self.loadings, (len(self.outputs), -1))
        sizes = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)
        return rows / sizes, sizes, np.tanh(sizes)

    @property
    def correlation(self) -> Array:
        """Between the levels of a fitted kernel, in the order of `levels`."""
        if "outputs" not in vars(self) or self.loadings is None:
            raise OgiveError("this kernel has no correlations yet; read them from post.correlations() after a fit")
        directions, _, shares = self._loadings()
        matrix = (directions * shares) @ (directions * shares).T
        np.fill_diagonal(matrix, 1.0)
        return matrix

    @property
    def covariance(self) -> Array:
        return self._remembered("_covariance", lambda: self.correlation * np.outer(self.sd, self.sd)).copy()

    def _tables(self) -> Array:
        """The covariance's derivative by each learned parameter."""
        (directions, sizes, shares), sds, own = self._loadings(), self.each("sd", len(self.outputs)), self._own
        along = directions[:, :, None] * directions[:, None, :]
        turns = (shares / sizes)[:, None] * (np.eye(along.shape[1]) - along) + (1 - shares**2)[:, None] * along
        # A parameter of level i moves row i and column i alone.
        by_loadings = turns @ (directions * shares).T * (np.outer(sds, sds) * (1 - own))[:, None]
        rows = np.concatenate([self.covariance, by_loadings.reshape(-1, len(sds))])
        halves = np.concatenate([own, own.repeat(along.shape[1], axis=0)])[:, :, None] * rows[:, None, :]
        return (halves + halves.swapaxes(1, 2))[self.is_learned("sd") + self.is_learned("loadings")]

    @property
    def _own(self) -> Array:
        return np.eye(len(self.outputs))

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

    def guesses(self, survey: Survey) -> list[Guess]:
        if isinstance(survey, LevelSurvey):
            sizes, likeness = survey.sizes / survey.sizes.min(), survey.likeness
        else:
            sizes, likeness = np.ones(len(self.outputs)), self.outputs.likeness(survey.x, survey.y)
        found = [Guess.around(size, 3.0, 1e6, size / 2**survey.twins) for size in survey.amplitude * sizes]
        for (_, factor), start in np.ndenumerate(_first_loadings(likeness, self.rank or 1)):
            found.append(Guess(0.0, LOADING_SDS[min(factor, 2)], (-10.0, 10.0), (float(start),)))
        return [guess for guess, parameter in zip(found, self.parameters(), strict=True) if parameter.learned]


def related_in(kernel: Kernel) -> list[Related]:
    inner = (one for leaf in kernel.leaves() for side in getattr(leaf, "sides", ()) for one in related_in(side))
    return [*(leaf for leaf in kernel.leaves() if isinstance(leaf, Related)), *inner]


def _first_loadings(likeness: Array, rank: int) -> Array:
    """From the leading eigenvectors. None is zero, where the evidence has no slope."""
    variances, axes = np.linalg.eigh(likeness)
    leading = -1 - np.arange(rank) % len(axes)  # a refit on fewer levels may keep more factors than it has levels
    axes = axes[:, leading] * np.copysign(1, axes[0, leading])
    return _from_shares(axes * np.sqrt(np.maximum(variances[leading] - variances[0], 0.1)), 0.97)


def _from_shares(shares: Array, most: float) -> Array:
    sizes = np.maximum(np.linalg.norm(shares, axis=1, keepdims=True), 1e-100)
    return shares / sizes * np.arctanh(np.minimum(sizes, most))


def _loadings_for(correlation: Array, levels: Sequence[str]) -> Array:
    """Less its smallest eigenvalue, which each level keeps as its own variance, a matrix has a lower rank."""
    count = len(levels)
    matrix = correlation if correlation.ndim else np.where(np.eye(count), 1.0, correlation)
    if len(matrix) != count:
        raise OgiveError(f"related has a correlation matrix of {len(matrix)} rows for {_listed(levels)}")
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -1e-9:
        raise OgiveError(
            f"no {count} outputs can have these correlations (an eigenvalue is {variances[0]:.2g}); "
            "make them weaker, or leave them out to learn them"
        )
    used = variances - variances[0] > 1e-14
    used[-1] = True
    return _from_shares((axes * np.sqrt(variances - variances[0]))[:, used], 1 - 1e-16).round(15)


def _checked_correlation(given: Any) -> Array:
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.array(np.nan)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    shaped = not matrix.ndim or (square and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1))
    if not (shaped and (np.abs(matrix) <= 1 + 1e-12).all()):
        raise OgiveError(
            "correlation must be a number from -1 to 1, or a symmetric matrix of them with ones on its diagonal, "
            f"got {str(given)[:80]}; leave it out to learn it"
        )
    return matrix


def _names(levels: Iterable[Any]) -> tuple[str, ...]:
    listed = [] if isinstance(levels, str) or not np.iterable(levels) else list(levels)
    names = tuple(str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in listed)
    if not names or len(set(names)) < len(names):
        raise OgiveError(f"levels must be a list of different names, got {levels!r}; leave it out to sort them")
    return names


def _levels_in(column: Column, position: int, x: Array) -> Levels:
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


def _listed(levels: Sequence[str]) -> str:
    return f"{len(levels)} level{'s' * (len(levels) != 1)} ({', '.join(levels)}); match them, or list levels="
