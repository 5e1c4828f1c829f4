"""Gaussians of one variable."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ogive.arrays import Array, FloatOrArray
from ogive.explorer.controls import Readout, Slider, shown
from ogive.explorer.page import ControlGroup, Handles, Page, Panel, View
from ogive.figures import Axis, Band, Bars, Figure, Layer, Line, Role, Rule, Text
from ogive.gaussian import Gaussian

X = np.linspace(-6, 6, 481)
WIDE = np.linspace(-8, 8, 481)  # with room for the sum of two means
SUMS, MOST_UNIFORMS = 20_000, 30


def bell(gaussian: Gaussian, label: str, role: Role, x: Array = WIDE) -> list[Layer]:
    density = gaussian.pdf(x)
    return [Band(x, 0, density, role=role, label=label), Line(x, density, role=role, label=label)]


def moments(id: str, gaussian: Gaussian) -> list[Readout]:
    return [Readout(f"{id}-{name}", name, shown(getattr(gaussian, name), ".3f")) for name in ("mean", "sd")]


@cache
def _running_sums() -> Array:
    return np.random.default_rng(0).random((MOST_UNIFORMS, SUMS)).cumsum(axis=0)


@dataclass(frozen=True, eq=False)
class OneGaussian(View):
    title = "One Gaussian"
    text = (
        "Two numbers describe a Gaussian: the mean says where the bell stands, and the standard deviation (sd) "
        "how wide it is. Probability is area under the curve, and depends only on how many sds the ends lie from "
        "the mean: their z-scores. The shape turns up so often because sums of many small, independent things "
        "tend to it."
    )
    tries = (
        "Drag the ends to z-scores of −1.96 and 1.96. The interval holds 95%, whatever the mean and the sd.",
        "Halve the sd. The peak doubles, since the whole area is always 1.",
        "Sum one uniform number, then two, then three. How many does it take to look like a bell?",
    )

    mean: float = 0.0
    sd: float = 1.0
    ends: tuple[float, float] = (-1.0, 1.0)
    uniforms: float = 12

    def page(self) -> Page:
        gaussian, (low, high) = Gaussian(self.mean, sd=self.sd), sorted(self.ends)
        inside = np.linspace(low, high, 200)
        layers: list[Layer] = [
            Band(inside, 0, gaussian.pdf(inside), label="interval"),
            Rule(x=self.mean, label="mean"),
            Line(X, gaussian.pdf(X), label="density"),
        ]
        density = Figure(layers, title="Probability is area", x=Axis("x"), y=Axis("density", limits=(0, 0.85)))
        ends = Handles("ends", "drag an end", self.ends, [0, 0], self._moved, along="x")
        interval = [
            Readout("interval", "from, to", f"{shown(low, '.2f')}, {shown(high, '.2f')}"),
            Readout("z", "z-scores", ", ".join(shown(float(gaussian.zscore(end)), ".2f") for end in (low, high))),
            Readout("mass", "probability inside", f"{gaussian.prob_between(low, high):.2%}"),
        ]
        sliders = [
            Slider("mean", "mean", self.mean, -3, 3, step=0.05),
            Slider("sd", "sd", self.sd, 0.5, 2.5, step=0.01),
        ]
        count = Slider("uniforms", "uniforms", round(self.uniforms), 1, MOST_UNIFORMS, step=1)
        return Page(
            [Panel("density", density, span=3, handles=[ends]), Panel("sums", self._sums(), span=3, after=2)],
            [
                ControlGroup("bell", sliders, "The bell"),
                ControlGroup("inside", interval, "The interval"),
                ControlGroup("sum", [count], "The sum"),
            ],
        )

    def _moved(self, key: int, x: float, _: float) -> View:
        x = float(np.clip(round(x, 2), X[0], X[-1]))
        return self.but(ends=(self.ends[0], x) if key else (x, self.ends[1]))

    def _sums(self) -> Figure:
        count = round(self.uniforms)
        total = np.ones(count) @ Gaussian(np.full(count, 1 / 2), var=1 / 12)  # with the moments of uniform numbers
        shares, edges = np.histogram(total.zscore(_running_sums()[count - 1]), 40, (-4, 4), density=True)
        layers: list[Layer] = [
            Bars((edges[1:] + edges[:-1]) / 2, shares, width=0.18, role="muted", label=f"{SUMS:,} sums"),
            Line(X, Gaussian(0, sd=1).pdf(X), label="Gaussian"),
        ]
        title = f"Sums of {count} uniform numbers" if count > 1 else "One uniform number"
        return Figure(layers, title=title, x=Axis("z-score", limits=(-4, 4)), y=Axis("density", limits=(0, 0.5)))


@dataclass(frozen=True, eq=False)
class SumAndProduct(View):
    title = "Sum and product"
    text = (
        "Two bells combine in two ways that are easily confused. Adding independent variables adds their means "
        "and variances, so the result is wider than either. Multiplying densities merges two opinions about one "
        "quantity: precisions (1 / variance) add, so the result is narrower than either, and lies nearer the "
        "surer one. The raw product's area, Z, says how well the two agree."
    )
    tries = (
        "Pull the bells apart. The product keeps its width, but Z collapses.",
        "Raise one peak. The product moves towards it, while the sum takes the width of the other.",
        "Give both the same sd. The sum is √2 times wider, and the product √2 times narrower.",
    )

    bells: tuple[tuple[float, float], ...] = ((-1.0, 1.2), (1.5, 0.6))

    def page(self) -> Page:
        a, b = (Gaussian(mean, sd=sd) for mean, sd in self.bells)
        total, (both, log_z) = a.plus_independent(b), a.product(b)
        peaks = [a.pdf(a.mean), b.pdf(b.mean)]
        given: list[Layer] = [Line(WIDE, a.pdf(WIDE), role=1), Line(WIDE, b.pdf(WIDE), role=2)]
        given += [
            Text(float(a.mean), float(peaks[0]) + 0.02, "A", role=1),
            Text(float(b.mean), float(peaks[1]) + 0.02, "B", role=2),
        ]
        raw = Line(WIDE, a.pdf(WIDE) * b.pdf(WIDE), role="data", dashed=True, label="raw product")
        pictures = {
            "sum": ("The sum of the variables", [*bell(total, "A + B", "mean"), *given]),
            "product": ("The product of the densities", [*bell(both, "product / Z", "mean"), raw, *given]),
        }
        panels = [
            Panel(
                name,
                Figure(layers, title=title, x=Axis("x"), y=Axis("density", limits=(0, 1.2))),
                span=3,
                height=380,
                handles=[
                    Handles(f"{name}-peaks", "drag a peak", [a.mean, b.mean], peaks, self._moved, role="muted")
                ],
            )
            for name, (title, layers) in pictures.items()
        ]

        def pair(id: str, label: str, *values: FloatOrArray) -> Readout:
            return Readout(id, label, ", ".join(shown(float(value), ".2f") for value in values))

        inputs = [
            pair("means", "means", a.mean, b.mean),
            pair("sds", "sds", a.sd, b.sd),
            pair("precisions", "precisions", a.precision, b.precision),
            pair("weights", "weights in the product", *(one.precision / both.precision for one in (a, b))),
        ]
        product = [*moments("product", both), Readout("Z", "Z", shown(np.exp(log_z), ".4g"))]
        groups = [ControlGroup("given", inputs, "A and B"), ControlGroup("added", moments("sum", total), "Sum")]
        return Page(panels, [*groups, ControlGroup("multiplied", product, "Product")])

    def _moved(self, key: int, x: float, peak: float) -> View:
        sd = float(np.clip(Gaussian(0, sd=1).pdf(0) / max(peak, 1e-3), 0.48, 2.5))
        moved = float(np.clip(round(x, 2), -3.5, 3.5)), round(sd, 2)
        return self.but(bells=tuple(moved if k == key else old for k, old in enumerate(self.bells)))
