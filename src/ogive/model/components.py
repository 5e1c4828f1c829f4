"""A fit taken apart, as users get it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ogive.inference.fitted import FittedModel
from ogive.model.prediction import Prediction
from ogive.queries.components import component
from ogive.queries.terms import LEVEL, parts_of
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd

    from ogive.figures import Figure, Panels


@entry_point
class Components(Mapping[str, Prediction]):
    """A mapping from each component's name to its `Prediction`. `Posterior.components` makes it.

    They add up to the function, or multiply the level. On a logit scale they multiply its odds. On a power scale
    each is the change that it makes to the level by itself, so they add up only roughly; a sum such as
    "level+trend" is exact.

    Attributes
    ----------
    are_factors : bool
        Whether they multiply.

    Examples
    --------
    >>> x = np.linspace(0, 10, 40)
    >>> y = 0.5 * x + np.sin(np.pi * x) + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> parts = og.GP("linear + cosine(period=2)").fit(x, y).components([0.5, 1.5])
    >>> parts["season"].mean.round(1)
    array([ 1., -1.])
    """

    def __init__(self, post: FittedModel, x: Any) -> None:
        post.require_one_process()
        self._post, self._x, self._names = post, x, [LEVEL, *parts_of(post.taken_apart)]
        self._found: dict[str, Prediction] = {}
        self.are_factors = post.spec.are_factors

    def __getitem__(self, name: str) -> Prediction:
        """Sums such as "level+trend" can be looked up too, though they are not listed."""
        if name not in self._found:
            self._found[name] = Prediction(component(self._post, name, self._x))
        return self._found[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """For each component its median, under its own name, and then the ends of its interval.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            Three columns for each component.

        Examples
        --------
        >>> list(parts.to_frame().columns[:3])
        ['level', 'level_lower', 'level_upper']
        """
        import pandas as pd

        frames = []
        for name, found in self.items():
            title = f"{name}_factor" if self.are_factors and name != LEVEL else name
            ends = found.to_frame(level)[["lower", "upper"]].add_prefix(f"{title}_")
            frames.append(pd.concat([pd.Series(found.median, ends.index, name=title), ends], axis=1))
        return pd.concat(frames, axis=1)

    def figures(self) -> list[Figure]:
        """What `plot` draws, as plain data.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = parts.figures()
        """
        from ogive.plots.components import figures_at

        return figures_at(self._post, self._x)

    def plot(self) -> Panels:
        """Draws a panel for each component.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> axes = parts.plot()
        """
        from ogive.figures import show

        return show(self.figures())

    def __repr__(self) -> str:
        return f"Components({(' × ' if self.are_factors else ' + ').join(self)})"
