"""From two coordinates to a function."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ogive.arrays import Array
from ogive.explorer.controls import Button, Readout, Select, shown
from ogive.explorer.page import ControlGroup, Faint, Handles, Page, Panel, View
from ogive.explorer.tour.plane import HEIGHT, ellipses, plane
from ogive.figures import Axis, Figure, Layer, Line, Rule, Segments
from ogive.gaussian import Gaussian
from ogive.model.posterior import GP

REACH = 3.2


@cache
def _coordinates(count: int) -> tuple[Array, Gaussian]:
    places = np.array([0.4, 0.6]) if count == 2 else (np.arange(count) + 0.5) / count
    return places, GP("matern(nu=2.5, sd=1, length=0.3)", mean=0.0)(places)


@dataclass(frozen=True, eq=False)
class Vector(View):
    title = "A vector is a function"
    text = (
        "A point in the plane is two numbers, and two numbers can just as well be drawn as two stems. Stems have "
        "the advantage that there is room for more. Give a hundred of them a Gaussian in which neighbours are "
        "strongly correlated, and one draw of it looks like a curve. A Gaussian process is this, with a stem at "
        "every x."
    )
    tries = (
        "Drag the point along the ellipses' long axis, then across it. Which pairs of stems are likely?",
        "Go to 10 and to 100 coordinates, and drag a stem. Its neighbours follow.",
        "Slide the two probes together and apart. Their ellipse narrows to a line, and opens to a circle.",
    )

    vector: tuple[float, ...] = (1.0, 0.4)
    probes: tuple[int, int] = (0, 1)
    seed: int = 3

    def page(self) -> Page:
        count, probes, vector = len(self.vector), list(self.probes), np.array(self.vector)
        places, joint = _coordinates(count)
        pair, names = joint[probes], [f"f({places[k]:.3g})" for k in probes]
        first, second = vector[probes]
        point = Handles("point", "drag the point", first, second, lambda _, x, y: self._through(probes, [x, y]))
        stalks = np.column_stack([places, places]), np.outer(vector, [0, 1])
        layers: list[Layer] = [Rule(y=0), Faint(*stalks, role="mean", opacity=0.3 if count > 10 else 1)]
        if count > 10:
            layers.append(Line(places, vector, label="the vector"))
        layers.append(
            Segments(places[probes], -REACH if count > 2 else 0, places[probes], vector[probes], role="accent")
        )
        handles = [
            Handles("stems", "drag a stem", places, vector, self._stem, along="y", role="mean", solid=count > 10)
        ]
        if count > 2:
            steps = 1 / count, 0.0
            handles.append(
                Handles("probes", "move a probe", places[probes], -REACH, self._probe, along="x", steps=steps)
            )
        axes = Axis("x", limits=(0, 1)), Axis("f(x)", limits=(-REACH, REACH))
        stems = Figure(layers, title=f"{count} coordinates, side by side", x=axes[0], y=axes[1])
        title = "The same two, as a point" if count == 2 else "The two probes, as a point"
        cloud = plane(ellipses(pair, label="radius 1, 2, 3"), title, names, REACH)
        counts = {str(n): str(n) for n in (2, 10, 100)}
        controls = [
            Select("count", "Coordinates", str(count), counts, look="buttons", on=lambda n: self._resized(int(n))),
            Button("again", "New draw", on=self._redrawn),
        ]
        numbers = [
            *(Readout(f"value{k}", names[k], shown(vector[probe], ".2f")) for k, probe in enumerate(probes)),
            Readout("correlation", "their correlation", shown(pair.corr[0, 1], ".3f")),
            Readout(
                "distance", "the point's radius, in sds", shown(float(pair.mahalanobis(vector[probes])), ".2f")
            ),
        ]
        return Page(
            [
                Panel("stem-view", stems, span=3, height=HEIGHT, handles=handles),
                Panel("plane", cloud, span=3, height=HEIGHT, handles=[point]),
            ],
            [ControlGroup("size", controls, "Coordinates"), ControlGroup("numbers", numbers)],
        )

    def _through(self, held: list[int], values: list[float]) -> View:
        """These coordinates take these values. Unless there are only two, the others move as conditioning says."""
        vector = np.array(self.vector)
        shifts = np.clip(values, -REACH, REACH) - vector[held]
        vector[held] += shifts
        if len(vector) > 2:
            others = _coordinates(len(vector))[1].condition(dict(zip(held, shifts, strict=True)))
            vector[np.delete(np.arange(len(vector)), held)] += others.mean
        return self.but(vector=tuple(np.clip(vector, -REACH, REACH)))

    def _stem(self, key: int, _: float, y: float) -> View:
        return self._through([key], [y])

    def _probe(self, key: int, x: float, _: float) -> View:
        nearest = int(np.abs(_coordinates(len(self.vector))[0] - x).argmin())
        if nearest in self.probes:
            return self
        return self.but(probes=(self.probes[0], nearest) if key else (nearest, self.probes[1]))

    def _resized(self, count: int) -> View:
        probes = (0, 1) if count == 2 else (round(0.4 * count) - 1, round(0.6 * count) - 1)
        drawn = self.but(vector=tuple(_coordinates(count)[1].sample(rng=self.seed)), probes=probes)
        return drawn._through(list(probes), [self.vector[probe] for probe in self.probes])

    def _redrawn(self) -> View:
        vector = _coordinates(len(self.vector))[1].sample(rng=self.seed + 1)
        return self.but(vector=tuple(vector), seed=self.seed + 1)
