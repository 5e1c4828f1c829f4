"""Kernels, and the priors that they give."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ogive.explorer.controls import Button, Note, Readout, Select, Slider, shown
from ogive.explorer.meanings import KERNEL_NAMES, meaning
from ogive.explorer.page import Control, ControlGroup, Faint, Page, Panel, View
from ogive.explorer.wire import heights, holding
from ogive.explorer.workbench.panels import framed
from ogive.figures import Axis, Figure, Heatmap, Layer, Line
from ogive.gaussian.symmetric_root import symmetric_root_draws
from ogive.kernels.base import Kernel
from ogive.kernels.linear import Linear
from ogive.kernels.periodic import Periodic
from ogive.kernels.pictures import matrix_picture
from ogive.kernels.radial import RBF
from ogive.model.posterior import GP
from ogive.plots.prior import process_layers

# The narrowest stripe, of the shortest period and length, has an sd of one step.
X = np.linspace(-5, 5, 201)
FORMULAS = {
    "rbf": "sd² exp(−(x − x′)² / (2 length²))",
    "periodic": "sd² exp(−2 sin²(π (x − x′) / period) / length²)",
    "linear": "offset_sd² + sd² (x − center) (x′ − center)",
}
_ENDS = {
    "sd": (0.1, 1.5),
    "length": (0.3, 3.0),
    "period": (1.0, 8.0),
    "offset_sd": (0.0, 1.5),
    "center": (-4.0, 4.0),
    "linear.sd": (0.05, 0.5),
}
FADING = 6


def _first_kernels() -> dict[str, Kernel]:
    return {"rbf": RBF(1.0, 1.0), "periodic": Periodic(1.0, 1.0, 3.0), "linear": Linear(0.2, 0.3, 0.0)}


def matrix_figure(kernel: Kernel, title: str) -> Figure:
    """The colours keep their scale while they can, so that a change of size shows."""
    covariance = kernel(X)
    top = max(1.25, float(np.abs(covariance).max()))
    cells = Heatmap(X, X, covariance, scale="diverging", value_label="k", limits=(-top, top))
    return replace(matrix_picture(X, covariance, Axis("x"), title), layers=[cells])


@dataclass(frozen=True, eq=False)
class _Tuned(View):
    kernels: dict[str, Kernel] = field(default_factory=_first_kernels)
    in_hand: str = "rbf.length"

    def controls(self, name: str, explained: bool) -> list[Control]:
        kernel = self.kernels[name]

        def slide(label: str, value: float) -> View:
            moved = kernel.with_settings(
                value if one.label == label else one.setting for one in kernel.parameters()
            )
            return self.but(kernels=self.kernels | {name: moved}, in_hand=label)

        sliders = [
            Slider(
                one.label,
                one.name,
                one.value or 0.0,
                *(_ENDS.get(one.label) or _ENDS[one.name]),
                step=0.01,
                note=meaning(one) if explained else "",
                on=partial(slide, one.label),
            )
            for one in kernel.parameters()
        ]
        return [Note(f"{name}-formula", FORMULAS[name], "formula"), *sliders]


@dataclass(frozen=True, eq=False)
class Kernels(_Tuned):
    title = "Kernels"
    text = (
        "Nobody writes a large covariance matrix by hand. A kernel does it: given two inputs, it says how "
        "strongly the function's values there move together. RBF and periodic kernels are stationary: only the "
        "gap between the inputs matters, so every row of the matrix is the same, shifted. The linear kernel is "
        "not."
    )
    tries = (
        "Lengthen the RBF. The stripe widens: distant inputs become alike.",
        "Change the period, and count the stripes.",
        "Move the linear kernel's center. Inputs on opposite sides of it have negative covariance, in blue.",
    )

    def page(self) -> Page:
        matrices, rows, anchors = [], [], (-2.0, 2.0)
        for after, (name, kernel) in enumerate(self.kernels.items()):
            title = f"{KERNEL_NAMES[name]}: {'' if kernel.stationary else 'not '}stationary"
            matrices.append(Panel(name, matrix_figure(kernel, title), span=2, after=after, height=290))
            lines = [Line(X, kernel([at], X), role=k, label=f"x′ = {shown(at)}") for k, at in enumerate(anchors)]
            figure = Figure(lines, x=Axis("x"), y=Axis("k(x, x′)", limits=holding((-1.2, 2.4), heights(lines))))
            rows.append(Panel(f"{name}-rows", figure, span=2, height=170, after=after))
        groups = [
            ControlGroup(name, self.controls(name, explained=False), KERNEL_NAMES[name]) for name in self.kernels
        ]
        held = next(
            one for kernel in self.kernels.values() for one in kernel.parameters() if one.label == self.in_hand
        )
        note = Note("in-hand", f"{KERNEL_NAMES[held.owner]} {held.name}: {meaning(held)}")
        return Page(matrices + rows, [*groups, ControlGroup("note", [note])])


@dataclass(frozen=True, eq=False)
class PriorDraws(_Tuned):
    title = "Prior"
    text = (
        "Before any data, the kernel alone says which functions are plausible. Each curve here is one draw from "
        "the Gaussian whose covariance is the matrix beside it. At any x, 95% of them pass through the band. To "
        "choose a kernel is to say what you expect: smooth, repeating or straight."
    )
    tries = (
        "Pause, and move the length. The same draws tighten and relax.",
        "Choose the periodic kernel. Every draw differs, and each repeats exactly.",
        "Choose the linear kernel and set offset_sd to 0. All the lines cross at the center.",
    )

    name: str = "rbf"
    playing: bool = True
    frame: int = FADING

    def page(self) -> Page:
        kernel = self.kernels[self.name]
        prior = GP(kernel, mean=0.0)(X)
        seeds = range(self.frame - FADING, self.frame + 1)
        *earlier, newest = symmetric_root_draws(
            prior, np.array([np.random.default_rng(s).standard_normal(len(X)) for s in seeds])
        )
        band, _ = process_layers(X, prior, 0)
        layers: list[Layer] = [
            Faint(X, draw, role="draw", opacity=0.1 + 0.1 * age, label="earlier draws" if age == FADING - 1 else "")
            for age, draw in enumerate(earlier)
        ]
        figure = Figure(
            [band, *layers, Line(X, newest, role="data", label="newest draw")],
            title="Draws",
            x=Axis("x"),
            y=Axis("f(x)"),
        )
        names = {name: KERNEL_NAMES[name] for name in self.kernels}
        stream = [
            Button("play", "Pause" if self.playing else "Play", on=lambda: self.but(playing=not self.playing)),
            Button("step", "Next draw", on=lambda: self.but(frame=self.frame + 1)),
            Readout("spread", "the prior's sd at x = 0", shown(prior.sd[len(X) // 2], ".3f")),
        ]
        tuning = [
            Select("name", "Kernel", self.name, names, look="buttons"),
            *self.controls(self.name, explained=True),
        ]
        return Page(
            [
                Panel(
                    "draws", framed(figure, (-5, 5), holding((-4, 4), 1.5 * heights([band]))), span=4, height=380
                ),
                Panel("matrix", matrix_figure(kernel, "Covariance"), span=2, after=2, height=290),
            ],
            [ControlGroup("kernel", tuning, "Kernel"), ControlGroup("stream", stream)],
            self.but(frame=self.frame + 1) if self.playing else None,
        )
