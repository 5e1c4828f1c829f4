"""A prediction for each of several outputs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ogive.arrays import Array
from ogive.errors import MissingKey, alternatives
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

    def interval(self, mass: float = 0.95) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        lower, upper = zip(*(one.interval(mass) for one in self.values()), strict=True)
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
