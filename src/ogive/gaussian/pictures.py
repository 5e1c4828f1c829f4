"""The picture of a Gaussian: a density in one dimension, ellipses in two, and intervals in more."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Region, Rule
from ogive.gaussian.axes import Ellipse
from ogive.gaussian.marginals import Marginals

_MOST_ERROR_BARS = 60


def density(gaussian: Marginals, pdf: Callable[[Array], Any]) -> Figure:
    layers: list[Layer] = [Rule(x=float(gaussian.mean), label=f"mean {gaussian.mean:.4g}")]
    if gaussian.sd > 0:
        x = gaussian.mean + gaussian.sd * np.linspace(-4, 4, 321)
        inside = np.linspace(*gaussian.interval(0.95), 161)
        layers += [
            Band(inside, 0, pdf(inside), label=f"95%: {inside[0]:.4g} to {inside[-1]:.4g}"),
            Line(x, pdf(x)),
        ]
    top = 1.06 * pdf(gaussian.mean)
    return Figure(layers, x=Axis("value"), y=Axis("density", limits=(0, top)))


def ellipses(gaussian: Marginals, holding: Callable[[float], Ellipse]) -> Figure:
    layers: list[Layer] = []
    for mass in 0.95, 0.5:
        x, y = holding(mass).points().T
        label = f"{mass:.0%} of the mass"
        layers += [Region(x, y, label=label), Line(x, y, label=label, dashed=mass > 0.5)]
    layers.append(Points(*gaussian.mean, label="mean"))
    comparable = bool(gaussian.sd.max() < 3 * gaussian.sd.min())
    return Figure(layers, x=Axis("coordinate 0"), y=Axis("coordinate 1"), equal_aspect=comparable)


def intervals(gaussian: Marginals) -> Figure:
    index, (lower, upper) = np.arange(len(gaussian.mean)), gaussian.interval(0.95)
    if len(index) <= _MOST_ERROR_BARS:
        bars = Points(index, gaussian.mean, lower=lower, upper=upper, role="mean", label="mean and 95% interval")
        return Figure([bars], x=Axis("coordinate", kind="category", ticks=list(map(str, index))), y=Axis("value"))
    layers: list[Layer] = [
        Band(index, lower, upper, label="95% interval"),
        Line(index, gaussian.mean, label="mean"),
    ]
    return Figure(layers, x=Axis("coordinate"), y=Axis("value"))
