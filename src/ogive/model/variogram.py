"""A map's variogram, as numbers, as a table and as a picture."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ogive.queries.variogram import Semivariances
from ogive.words import number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels


class Variogram:
    """The empirical variogram beside the model's. `Posterior.variogram` makes it.

    Attributes
    ----------
    nugget : float
        The variance that even the nearest sites do not share: the noise, and what is each station's own.
    sill : float
        The whole variance, nugget included. Both are on the model's scale: under a log, that of the logarithm.
    range : float
        The distance at which the rest of the covariance has fallen to 5%, on average over the directions.
    unit : str or None
        Of the distances: "km" for degrees, and None if the coordinates' system is not known.

    Examples
    --------
    >>> sites = np.random.default_rng(0).uniform(0, 100, (60, 2))
    >>> post = og.fit({"x": sites[:, 0], "y": sites[:, 1]}, np.sin(sites / 10).sum(axis=1))
    >>> variogram = post.variogram()
    >>> variogram.nugget < variogram.sill
    True
    """

    def __init__(self, found: Semivariances) -> None:
        self._found = found
        self.nugget, self.sill, self.range, self.unit = found.nugget, found.sill, found.range, found.unit

    def to_frame(self) -> pd.DataFrame:
        """A row for each bin that has pairs.

        Returns
        -------
        DataFrame
            The pairs' mean `distance`, the number of `pairs`, and the `empirical` and the `model`'s semivariance
            over those same pairs. By direction, also the `direction` and the model's `range` along it.

        Examples
        --------
        >>> list(variogram.to_frame())
        ['distance', 'pairs', 'empirical', 'model']
        """
        import pandas as pd

        table = pd.concat([pd.DataFrame(vars(one)) for one in self._found.lags], ignore_index=True)
        return table.drop(columns=["direction", "range"]) if self._found.lags[0].direction is None else table

    def figures(self) -> list[Figure]:
        """What `plot` draws, as plain data.

        Returns
        -------
        list of Figure
            One for each direction.

        Examples
        --------
        >>> len(variogram.figures())
        1
        """
        from ogive.figures import Axis, Figure, Line, Points

        found, figures = self._found, []
        top = 1.1 * max(np.max([one.empirical, one.model], initial=self.nugget) for one in found.lags)
        reach = 1.04 * max(one.distance.max(initial=0) for one in found.lags)
        for one in found.lags:
            model = Line(np.append(0, one.distance), np.append(self.nugget, one.model), label="model")
            figures.append(
                Figure(
                    [model, Points(one.distance, one.empirical, label="observed pairs")],
                    title="Variogram" if one.direction is None else f"{one.direction:g}° from north",
                    x=Axis(f"distance ({self.unit})" if self.unit else "distance", limits=(0.0, reach)),
                    y=Axis("semivariance", limits=(0.0, top or 1.0)),
                )
            )
        return figures

    def plot(self, ax: Axes | None = None) -> Panels:
        """Draws the bins as dots and the model as a line, with a panel for each direction.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw the first panel alone.

        Returns
        -------
        Axes or list of Axes

        Examples
        --------
        >>> axes = post.variogram(directions=[0, 90]).plot()
        """
        from ogive.figures import show

        return show(self.figures(), ax)

    def __str__(self) -> str:
        found = self._found
        subject = found.label + (", less its trend and other effects" if found.is_residual else "")
        subject += ", between sites at one time" if found.is_at_one_time else ""
        reach = "no range, since the covariance never fades"
        if math.isfinite(self.range):
            reach = f"range {number(self.range)}" + (f" {self.unit}" if self.unit else "")
        return f"Variogram of {subject}: nugget {number(self.nugget)}, sill {number(self.sill)}, {reach}."

    __repr__ = __str__
