"""Conditioning a process on data, and combining kernels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.explorer.controls import Button, Readout, Select, Slider, Toggle, shown
from ogive.explorer.meanings import KERNEL_NAMES, meaning
from ogive.explorer.page import ControlGroup, Job, Page, Panel, View
from ogive.explorer.workbench.panels import curve_figure, framed, point_handles, process_at, without_dots
from ogive.explorer.workbench.work import Origin, Work, plain_rows
from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Rule
from ogive.inference.spec import Spec
from ogive.kernels.pictures import matrix_picture
from ogive.model.posterior import GP, Posterior

WINDOW = (-5.0, 5.0)
CELLS, X = np.linspace(*WINDOW, 41), np.linspace(*WINDOW, 201)
MOST_POINTS = 40


def _first_points() -> Work:
    rows = plain_rows([-3.8, -2.6, -1.1, 1.1, 2.3, 3.9], [0.6, 1.1, -1.0, 1.0, 0.5, -1.2])
    spec = Spec("rbf(sd=1, length=1)", "noise(sd=0.05)", mean=0.0).bound_to(rows)
    return Work(spec, rows, np.abs(rows.x[:, 0]) < 2, np.arange(len(rows)), Origin("", (WINDOW,)))


@dataclass(frozen=True, eq=False)
class Observing(View):
    title = "Posterior"
    text = (
        "The values that were observed and those that we want to know form one Gaussian, with one joint "
        "covariance. Conditioning on the first leaves a Gaussian for the second: the posterior. Its draws pass "
        "near the points, and its band pinches there. A row of its covariance shows how far news at one place "
        "would carry along the curve."
    )
    tries = (
        "Click the hollow points to switch them on, or click the plot to add one. Each wipes a cross out of the "
        "matrix.",
        "Drag a point up and down. The mean follows, but the covariance depends only on where the points are.",
        "Raise the noise. The curve stops trusting single points.",
        "Point at either matrix. With little noise, influence hardly reaches past an observed point.",
    )

    work: Work = field(default_factory=_first_points)
    hovered: tuple[str, float] = ("after", 0.0)  # a matrix, and the input of one of its rows

    def page(self) -> Page:
        work, (which, at) = self.work, self.hovered
        before, after = work.spec.kernel([at], X)[0], process_at(work, np.append(at, X)[:, None])
        influence = Line(
            X,
            after.cov[0, 1:] if which == "after" else before,
            role="accent",
            label=f"covariance with x = {shown(at)}",
        )
        figure = without_dots(curve_figure(work, WINDOW, draws=True))
        layers = [one for one in figure.layers if not (isinstance(one, Band) and "observations" in one.label)]
        plot = Panel(
            "plot",
            framed(replace(figure, layers=layers), WINDOW, (-3, 3), Rule(x=at, role="accent"), influence),
            height=290,
            handles=point_handles("points", work, (WINDOW,), lambda edited, _: self.but(work=edited), None),
            click=self._added,
        )
        sliders = [
            Slider(
                name, label, one.value or 0.0, *ends, step=0.01, note=meaning(one), on=partial(self._set, position)
            )
            for position, name, label, ends in [(2, "noise", "noise sd", (0, 1)), (1, "length", "length", (0.3, 3))]
            for one in [work.spec.parameters()[position]]
        ]
        numbers = [
            Readout("rows", "points switched on", str(len(work.rows))),
            Readout("evidence", "log evidence", shown(work.post.log_evidence, ".3f") if work.post else "–"),
            Readout("mean", f"mean at x = {shown(at)}", shown(after.mean[0], ".3f")),
            Readout("sd", f"sd at x = {shown(at)}", shown(after.sd[0], ".3f")),
        ]
        return Page(
            [plot, self._joint(), self._conditioned()],
            [ControlGroup("model", sliders, "Model"), ControlGroup("numbers", numbers)],
        )

    def _set(self, position: int, value: float) -> View:
        return self.but(work=self.work.with_value(position, value))

    def _added(self, x: float, y: float) -> View:
        if len(self.work.data) >= MOST_POINTS:
            raise OgiveError(f"this view takes {MOST_POINTS} points; the workbench takes any number")
        return self.but(work=self.work.added(x, y))

    def _joint(self) -> Panel:
        """The observed rows come first, and have the noise on their diagonal."""
        spec, seen = self.work.spec, np.sort(self.work.rows.x[:, 0])
        places = np.append(seen, CELLS)
        covariance = spec.kernel(places) + np.diag(np.pad(spec.noise.variances(len(seen), None), (0, len(CELLS))))
        rows, (which, at) = np.arange(1.0, len(places) + 1), self.hovered
        marks = [Rule(x=len(seen) + 0.5, y=len(seen) + 0.5, role="data", label="observed | wanted")]
        if which == "before":
            marks.append(Rule(y=rows[np.abs(places - at).argmin()], role="accent"))
        figure = matrix_picture(rows, covariance, Axis("column"), "The joint covariance")
        figure = replace(figure, y=replace(figure.y, label="row"))
        return self._matrix("before", figure, marks, rows, places)

    def _conditioned(self) -> Panel:
        covariance, (which, at) = process_at(self.work, CELLS[:, None]).cov, self.hovered
        figure = matrix_picture(CELLS, covariance, Axis("x"), "Conditioned on the observed")
        marks = [Rule(y=at, role="accent")] if which == "after" else []
        return self._matrix("after", figure, marks, CELLS, CELLS)

    def _matrix(self, name: str, figure: Figure, marks: list[Rule], rows: Array, places: Array) -> Panel:
        def hover(_: float, y: float) -> View:
            return self.but(hovered=(name, float(places[np.abs(rows - y).argmin()])))

        cells = [replace(one, limits=(-1, 1)) for one in figure.layers if isinstance(one, Heatmap)]
        return Panel(name, replace(figure, layers=[*cells, *marks]), span=3, after=1, height=320, hover=hover)


class Part(NamedTuple):
    """A kernel's text before a fit, and with the values that a fit learns left out."""

    start: str
    free: str


# The line is pinned at x = −2. With an offset it would hold a constant, and a product could pass for a sum.
PARTS = {
    "rbf": Part("rbf(sd=1, length=1)", "rbf"),
    "periodic": Part("periodic(sd=1, length=1.5, period=1.1)", "periodic"),
    "linear": Part("linear(sd=1, offset_sd=0, center=-2)", "linear(offset_sd=0, center=-2)"),
}
TRUTHS: dict[str, Callable[[Array], Array]] = {
    "sin 6x + 2x": lambda x: np.sin(6 * x) + 2 * x,
    "sin 6x × (x + 2)": lambda x: np.sin(6 * x) * (x + 2),
}
SEEN, WIDE, BEYOND = np.linspace(-1.5, 1.5, 25), np.linspace(-3.5, 3.5, 201), np.linspace(1.5, 3.5, 100)


@lru_cache(maxsize=32)
def _prior(kernel: str, title: str) -> Figure:
    figure = GP(kernel, mean=0.0).figure(WIDE[::2], draws=4, rng=1)
    layers = [replace(one, label="") for one in figure.layers if isinstance(one, Band | Line)]
    return framed(replace(figure, title=title, layers=layers[:-1], y=Axis("f(x)")), (WIDE[0], WIDE[-1]), None)


@dataclass(frozen=True, eq=False)
class Combining(View):
    title = "Combining kernels"
    text = (
        "Sums and products of kernels are kernels. A sum says that the function is one thing plus another; a "
        "product, that one pattern scales the other. Many kernels can thread the points, "
        "but beyond the data a model has only its kernel to go by. Fitting finds the parameters with the "
        "highest evidence."
    )
    tries = (
        "Fit the RBF alone. It is perfect among the points, and soon lost outside them.",
        "Tick only periodic and linear, and fit their sum and their product. Then change the data, and try again.",
        "Fit the periodic kernel alone. It takes a period longer than the data, so that it need not repeat.",
        "Compare the fits in the list. Does the highest evidence also extrapolate best?",
    )

    ticked: tuple[str, ...] = ("rbf",)
    sign: str = "+"
    truth: str = "sin 6x + 2x"
    fitted: dict[tuple[str, str], GP] = field(default_factory=dict)  # by the truth and the kernel's name

    @property
    def name(self) -> str:
        return f" {self.sign.replace('*', '×')} ".join(KERNEL_NAMES[part] for part in self.ticked)

    def _model(self, texts: Iterable[str]) -> GP:
        return GP(f" {self.sign} ".join(texts), "noise(sd=0.1)", mean=0.0)

    def _conditioned(self, gp: GP) -> Posterior:
        return gp.fixed().fit(SEEN, TRUTHS[self.truth](SEEN))

    def page(self) -> Page:
        truth, fitted = TRUTHS[self.truth], self.fitted.get((self.truth, self.name))
        post = self._conditioned(fitted or self._model(PARTS[part].start for part in self.ticked))
        figure = post.figures(WIDE)[0]
        layers: list[Layer] = [one for one in figure.layers if "observations" not in getattr(one, "label", "")]
        layers.append(Line(WIDE, truth(WIDE), role="accent", dashed=True, label=self.truth))
        title = f"{self.name}, {'fitted' if fitted else 'not fitted yet'}"
        figure = framed(replace(figure, layers=layers, title=title), (WIDE[0], WIDE[-1]), (-9, 9))
        panels = [
            Panel("plot", figure, span=4, height=280),
            Panel("prior", _prior(post.gp.kernel.text(), "Draws from its prior"), span=2, after=3, height=280),
            *(
                Panel(
                    f"prior-{part}",
                    _prior(PARTS[part].start, f"{KERNEL_NAMES[part]} alone"),
                    span=2,
                    after=4,
                    height=170,
                )
                for part in PARTS
            ),
        ]
        controls = [
            *(
                Toggle(part, KERNEL_NAMES[part], part in self.ticked, on=partial(self._ticked, part))
                for part in PARTS
            ),
            Select("sign", "Combine by", self.sign, {"+": "Sum", "*": "Product"}, look="buttons"),
            Button("fit", "Fit", on=self._fitting, primary=True),
        ]
        error = np.sqrt(np.mean((post(BEYOND).mean - truth(BEYOND)) ** 2))
        numbers = [
            Readout("evidence", "log evidence", shown(post.log_evidence, ".2f")),
            Readout("error", "RMS error beyond the data", shown(error, ".3f")),
        ]
        fits = [
            Readout(f"fit{k}", name, shown(self._conditioned(gp).log_evidence, ".2f"))
            for k, ((own, name), gp) in enumerate(self.fitted.items())
            if own == self.truth
        ]
        data = Select("truth", "Data", self.truth, {name: name for name in TRUTHS}, look="buttons")
        groups = [
            ControlGroup("data", [data], "The points follow"),
            ControlGroup("parts", controls, "Kernels"),
            ControlGroup("numbers", numbers),
        ]
        if fits:
            groups.append(ControlGroup("fits", fits, "Log evidence of each fit"))
        return Page(panels, groups)

    def _ticked(self, part: str, on: bool) -> View:
        ticked = tuple(one for one in PARTS if (on if one == part else one in self.ticked))
        if not ticked:
            raise OgiveError("a model needs a kernel; tick another one first")
        return self.but(ticked=ticked)

    def _fitting(self) -> Job:
        def work() -> Callable[[Combining], View]:
            gp = self._model(PARTS[part].free for part in self.ticked).fit(SEEN, TRUTHS[self.truth](SEEN)).gp
            return lambda view: view.but(fitted=view.fitted | {(self.truth, self.name): gp})

        return Job("Fitting", work, self)
