"""Which inputs matter, and how."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import beside
from ogive.queries.effects import Dependence
from ogive.queries.importance import Indices
from ogive.queries.surface import subject_of
from ogive.words import aligned, and_more, in_prose

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels

MOST_PRINTED = 20


class Importance:
    """Shares of the fitted function's variance, from 0 to 1, the largest first. `post.importance()` makes it.

    Attributes
    ----------
    alone : dict of str to float
        Each input's first-order index: the share of its average effect.
    total : dict of str to float
        Its total index, which adds all its interactions. Near 0, the input can be held anywhere.
    together : dict of tuple to float
        The total index of each set of inputs that move together in the data.

    Examples
    --------
    >>> a, b = np.random.default_rng(0).random((2, 30))
    >>> shares = og.GP().fit({"a": a, "b": b}, 2 * a + b).importance()
    >>> list(shares.total)
    ['a', 'b']
    """

    def __init__(self, indices: Indices) -> None:
        self._indices, names = indices, indices.population.inputs.names
        rows = list(zip(indices.blocks, indices.shares.tolist(), strict=True))
        self.alone = {names[block[0]]: own[0] for block, own in rows if len(block) == 1}
        self.total = {names[block[0]]: own[1] for block, own in rows if len(block) == 1}
        self.together = {tuple(names[j] for j in block): own[1] for block, own in rows if len(block) > 1}

    @property
    def core(self) -> Indices:
        """The value that the library's lower layers take.

        :meta private:
        """
        return self._indices

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The indices as a table.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            `alone` and `total`, each with its interval. A row for each input, and for each set, as "a + b".

        Examples
        --------
        >>> list(shares.to_frame().columns[:3])
        ['alone', 'alone_lower', 'alone_upper']
        """
        import pandas as pd

        found, names = self._indices, ["alone", "alone_lower", "alone_upper", "total", "total_lower", "total_upper"]
        values = np.stack([found.shares, *found.interval(level)], axis=2).reshape(-1, len(names))
        return pd.DataFrame(values, pd.Index(found.names, name="input"), names)

    def figures(self, level: float = 0.95) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        level : float, default 0.95
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = shares.figures()
        """
        from ogive.plots.explanations import shares_picture

        return [shares_picture(self._indices, level)]

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Panels:
        """Draws bars for the leading inputs, with their intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        Axes
            Those drawn on.

        Examples
        --------
        >>> ax = shares.plot()
        """
        from ogive.figures import show

        return show(self.figures(level), ax)

    def __repr__(self) -> str:
        found, (lower, upper) = self._indices, self._indices.interval(0.95)
        rows = [("input", "alone (95%)", "with interactions (95%)")]
        for k, name in enumerate(found.names[:MOST_PRINTED]):
            alone, total = (f"{found.shares[k, i]:.1%} ({lower[k, i]:.1%} to {upper[k, i]:.1%})" for i in (0, 1))
            rows.append((name, alone, total))
        return "\n".join([*aligned(rows), and_more(len(found.names) - MOST_PRINTED).strip()]).strip()


class Effect:
    """The function along one input or over two, averaged over the others. `post.effect(column)` makes it.

    Arrays have a value for each row of `points`, or with more than two classes a column for each class.

    Examples
    --------
    >>> age, dose = np.random.default_rng(0).uniform(0, 10, (2, 30))
    >>> effect = og.GP().fit({"age": age, "dose": dose}, dose - (age - 4) ** 2).effect("age")
    >>> round(effect.points["age"][effect.mean.argmax()])
    4
    """

    def __init__(self, dependence: Dependence) -> None:
        self._found, self._post = dependence, dependence.population.post

    @property
    def points(self) -> pd.DataFrame:
        """The values of the inputs. The first changes fastest."""
        import pandas as pd

        fields = (self._post.inputs.fields[j] for j in self._found.fields)
        values = zip(fields, self._found.points.T, strict=True)
        return pd.DataFrame({field.name: field.decode(own) for field, own in values})

    @property
    def mean(self) -> Array:
        """The expected average at each point."""
        return _plain(self._found.mean)

    @property
    def sd(self) -> Array:
        """Its standard deviation."""
        return _plain(self._found.draws.std(axis=0))

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """How well the average is known at each point. The noise is no part of it.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        lower, upper : ndarray
            The ends.

        Examples
        --------
        >>> lower, upper = effect.interval(0.8)
        """
        lower, upper = self._found.interval(level)
        return _plain(lower), _plain(upper)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The effect as a table.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            The points, with the mean, the sd and the interval. More than two classes get a row each, by `class`.

        Examples
        --------
        >>> list(effect.to_frame().columns)
        ['age', 'mean', 'sd', 'lower', 'upper']
        """
        import pandas as pd

        points, columns = self.points, {}
        if self.mean.ndim == 2:
            columns["class"] = np.repeat(np.array(self._post.classes), len(points))
            points = pd.concat([points] * len(self._post.classes), ignore_index=True)
        values = zip(("mean", "sd", "lower", "upper"), (self.mean, self.sd, *self.interval(level)), strict=True)
        return beside(points, pd.DataFrame(columns | {name: one.T.ravel() for name, one in values}))

    def figures(self, level: float = 0.95) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        level : float, default 0.95
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = effect.figures()
        """
        from ogive.plots.explanations import effect_pictures

        return effect_pictures(self._found, level)

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Panels:
        """Draws a curve in its band, or a map beside one of its sd; for more than two classes, a panel for each.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> ax = effect.plot()
        """
        from ogive.figures import show

        return show(self.figures(level), ax)

    def __repr__(self) -> str:
        names = in_prose([self._post.inputs.names[j] for j in self._found.fields])
        subject = self._post.data.target if self.mean.ndim == 2 else subject_of(self._post)
        ends = f"from {self.mean.min():.4g} to {self.mean.max():.4g}"
        return f"Effect(of {names} on {subject}: {len(self.mean):,} points, {ends})"


def _plain(values: Array) -> Array:
    return values[:, 0] if values.shape[1] == 1 else values
