"""A prediction for each of several outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, TableLike
from ogive.data.frames import split
from ogive.errors import MissingKey, OgiveError, alternatives
from ogive.model.prediction import Prediction
from ogive.plots.posterior import titled

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels

T = TypeVar("T")


class ByName(Mapping[str, T]):
    _parts: Mapping[str, T]

    def __getitem__(self, name: str) -> T:
        if str(name) not in self._parts:
            raise MissingKey(f"there is no output {name!r}; {alternatives(name, self._parts)}")
        return self._parts[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


class Predictions(ByName[Prediction]):
    """A mapping from each output's name to its `Prediction`. `Outputs.predict` makes it.

    Examples
    --------
    >>> x = np.linspace(0, 6, 15)
    >>> y = pd.DataFrame({"a": np.sin(x), "b": np.cos(x)}) + np.random.default_rng(0).normal(0, 0.1, (15, 2))
    >>> p = og.fit(x, y, kernel="rbf * related").predict([1.5, 3.0])
    >>> p["a"].prob_above(0.5).round()
    array([1., 0.])
    """

    def __init__(self, parts: Mapping[str, Prediction], index: Any = None) -> None:
        self._parts, self._index = parts, index

    def _frame(self, columns: Sequence[Array]) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(zip(self, columns, strict=True)), index=self._index)

    @property
    def mean(self) -> pd.DataFrame:
        """The expected values, with a column for each output."""
        return self._frame([one.mean for one in self.values()])

    @property
    def sd(self) -> pd.DataFrame:
        """The standard deviations, with a column for each output."""
        return self._frame([one.sd for one in self.values()])

    @property
    def median(self) -> pd.DataFrame:
        """The medians, with a column for each output."""
        return self._frame([one.median for one in self.values()])

    def quantile(self, probability: ArrayLike) -> pd.DataFrame:
        """The value that each cell stays at or below with some probability.

        Parameters
        ----------
        probability : float or list of float
            Levels from 0 to 1.

        Returns
        -------
        DataFrame
            A column for each output. For a list of levels, a column for each (output, level).

        Examples
        --------
        >>> p.quantile([0.1, 0.9]).shape
        (2, 4)
        """
        import pandas as pd

        found = [one.quantile(probability) for one in self.values()]
        if not np.ndim(probability):
            return self._frame(found)
        columns = pd.MultiIndex.from_product([list(self), np.asarray(probability)], names=["output", "level"])
        return pd.DataFrame(np.hstack(found), self._index, columns)

    def crps(self, y: TableLike) -> pd.DataFrame:
        """Each output's continuous ranked probability score.

        Parameters
        ----------
        y : table
            What was observed, with a column for each output, by name or else in their order.

        Returns
        -------
        DataFrame
            A score for each cell, or NaN for a gap.

        Examples
        --------
        >>> scores = p.crps({"a": [1.0, 0.1], "b": [0.1, -1.0]})
        """
        _, names, columns = split(y, "y")
        if not names and len(columns) != len(self):
            raise OgiveError(f"y has {len(columns)} columns for {len(self)} outputs; give one for each")
        given = dict(zip(names or self, columns, strict=True))
        if absent := [name for name in self if name not in given]:
            raise OgiveError(f"y has no column {absent[0]!r}; add it, or score one output with p[name].crps(y)")
        return self._frame([one.crps(given[name]) for name, one in self.items()])

    def interval(self, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The central interval of each cell.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        lower, upper : DataFrame
            The ends, with a column for each output.

        Examples
        --------
        >>> lower, upper = p.interval(0.8)
        """
        lower, upper = zip(*(one.interval(level) for one in self.values()), strict=True)
        return self._frame(lower), self._frame(upper)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Each output's `Prediction.to_frame`, side by side.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            Its columns start with the output's name.

        Examples
        --------
        >>> list(p.to_frame().columns[:2])
        ['a_mean', 'a_sd']
        """
        import pandas as pd

        return pd.concat([one.to_frame(level).add_prefix(f"{name}_") for name, one in self.items()], axis=1)

    def to_xarray(self, level: float = 0.95) -> xr.Dataset:
        """Each output's `Prediction.to_xarray`, in one dataset.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        xarray.Dataset
            Its variables start with the output's name.

        Examples
        --------
        >>> list(p.to_xarray())[:2]
        ['a_mean', 'a_sd']
        """
        parts = {name: one.to_xarray(level) for name, one in self.items()}
        arrays = {f"{name}_{column}": part[column] for name, part in parts.items() for column in part}
        return type(next(iter(parts.values())))(arrays)

    def figures(self, level: float = 0.95, *, above: float | None = None) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        level, above
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = p.figures()
        """
        return titled({name: one.figures(level, above=above) for name, one in self.items()})

    def plot(self, ax: Axes | None = None, level: float = 0.95, *, above: float | None = None) -> Panels:
        """Draws each output's curve or maps.

        Parameters
        ----------
        ax, level, above
            As for `Prediction.plot`.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> axes = p.plot()
        """
        from ogive.figures import show

        return show(self.figures(level, above=above), ax)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {one!r}" for name, one in self.items())
