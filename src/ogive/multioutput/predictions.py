"""A prediction for each of several outputs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data.frames import split
from ogive.errors import MissingKey, OgiveError, alternatives
from ogive.model.prediction import Prediction
from ogive.plots.posterior import titled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure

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
    """A `Prediction` for each output. `mean`, `sd` and the like are frames with a column for each."""

    def __init__(self, parts: Mapping[str, Prediction], index: Any = None) -> None:
        self._parts, self._index = parts, index

    def _frame(self, columns: Sequence[Array]) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(dict(zip(self, columns, strict=True)), index=self._index)

    @property
    def mean(self) -> "pd.DataFrame":
        return self._frame([one.mean for one in self.values()])

    @property
    def sd(self) -> "pd.DataFrame":
        return self._frame([one.sd for one in self.values()])

    @property
    def median(self) -> "pd.DataFrame":
        return self._frame([one.median for one in self.values()])

    def quantile(self, probability: ArrayLike) -> "pd.DataFrame":
        """A column for each output. For a list of levels, a column for each (output, level)."""
        import pandas as pd

        found = [one.quantile(probability) for one in self.values()]
        if not np.ndim(probability):
            return self._frame(found)
        columns = pd.MultiIndex.from_product([list(self), np.asarray(probability)], names=["output", "level"])
        return pd.DataFrame(np.hstack(found), self._index, columns)

    def crps(self, y: Any) -> "pd.DataFrame":
        """Each output's score. y has a column for each, by name or else in their order; a gap scores NaN."""
        _, names, columns = split(y, "y")
        if not names and len(columns) != len(self):
            raise OgiveError(f"y has {len(columns)} columns for {len(self)} outputs; give one for each")
        given = dict(zip(names or self, columns, strict=True))
        if absent := [name for name in self if name not in given]:
            raise OgiveError(f"y has no column {absent[0]!r}; add it, or score one output with p[name].crps(y)")
        return self._frame([one.crps(given[name]) for name, one in self.items()])

    def interval(self, level: float = 0.95) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        lower, upper = zip(*(one.interval(level) for one in self.values()), strict=True)
        return self._frame(lower), self._frame(upper)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """zinc_mean, zinc_sd, zinc_lower and zinc_upper, then the same for the next output."""
        import pandas as pd

        return pd.concat([one.to_frame(level).add_prefix(f"{name}_") for name, one in self.items()], axis=1)

    def figures(self, level: float = 0.95, *, above: float | None = None) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        return titled({name: one.figures(level, above=above) for name, one in self.items()})

    def plot(self, ax: "Axes | None" = None, level: float = 0.95, *, above: float | None = None) -> Any:
        """Each output's curve or maps."""
        from ogive.figures import show

        return show(self.figures(level, above=above), ax)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {one!r}" for name, one in self.items())
