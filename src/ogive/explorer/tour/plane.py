"""Gaussians of two variables: their shape, draws from them, and conditioning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.explorer.controls import Button, Readout, Slider, shown
from ogive.explorer.page import ControlGroup, Handles, Page, Panel, View
from ogive.explorer.tour.bells import bell, moments
from ogive.explorer.wire import holding
from ogive.figures import Axis, Figure, Layer, Line, Points, Region, Rule, Segments, Text
from ogive.gaussian import Gaussian
from ogive.gaussian.axes import mass_within

REACH = 5.0
X = np.linspace(-REACH, REACH, 301)
SDS, MOST_CORRELATION = (0.4, 1.6), 0.95
HANDLE_RADIUS = 2.0
HEIGHT = 420


def ellipses(gaussian: Gaussian, radii: Sequence[float] = (1, 2, 3), label: str = "") -> list[Layer]:
    outlines = [gaussian.ellipse(radius=radius).points(120).T for radius in sorted(radii, reverse=True)]
    return [Region(x, y, label=label if k == 0 else "") for k, (x, y) in enumerate(outlines)]


def plane(layers: Sequence[Layer], title: str, names: Sequence[str] = ("x₁", "x₂"), reach: float = REACH) -> Figure:
    x, y = (Axis(name, limits=(-reach, reach)) for name in names)
    return Figure(layers, title=title, x=x, y=y, equal_aspect=True)


def matrix(id: str, label: str, values: Array) -> Readout:
    return Readout(id, label, [[shown(value, ".2f") for value in row] for row in values])


def _turned(direction: Array) -> Array:
    return np.array([-direction[1], direction[0]])


@dataclass(frozen=True, eq=False)
class _Plane(View):
    sd1: float = 1.0
    sd2: float = 1.0
    rho: float = 0.7
    pointing: tuple[float, float] = (1.0, 0.9)  # about where the first handle is, since an axis has no sign or rank

    @cached_property
    def joint(self) -> Gaussian:
        between = self.rho * self.sd1 * self.sd2
        return Gaussian([0, 0], cov=[[self.sd1**2, between], [between, self.sd2**2]])

    @cached_property
    def arms(self) -> Array:
        """The two principal axes as rows, each one sd long."""
        sd, directions = self.joint.principal_axes().sd, self.joint.principal_axes().directions
        alike = directions @ self.pointing
        first = int(np.abs(alike).argmax())
        direction = directions[first] * np.sign(alike[first])
        if np.isclose(*sd):  # every direction is an axis of a circle
            direction = np.divide(self.pointing, np.hypot(*self.pointing))
        return np.array([sd[first] * direction, sd[1 - first] * _turned(direction)])

    def axes(self) -> Segments:
        return Segments(0, 0, *(HANDLE_RADIUS * self.arms.T), role="accent")

    def handles(self) -> Handles:
        x, y = HANDLE_RADIUS * self.arms.T
        return Handles("axes", "drag an axis", x, y, self._dragged)

    def _dragged(self, key: int, x: float, y: float) -> View:
        arm = np.array([x, y]) / HANDLE_RADIUS
        if np.hypot(*arm) < 0.05:
            return self
        other = _turned(arm) / np.hypot(*arm) * np.hypot(*self.arms[1 - key])
        dragged = np.column_stack([arm, other]) @ Gaussian([0, 0], sd=1)
        sd1, sd2 = np.clip(dragged.sd, *SDS).tolist()
        rho = float(np.clip(dragged.corr[0, 1], -MOST_CORRELATION, MOST_CORRELATION))
        return self.but(sd1=sd1, sd2=sd2, rho=rho, pointing=tuple(-other if key else arm))

    def sliders(self) -> ControlGroup:
        sliders = [
            Slider(name, label, value, *ends, step=0.01, text=shown(value, ".2f"))
            for name, label, value, ends in [
                ("sd1", "σ₁", self.sd1, SDS),
                ("sd2", "σ₂", self.sd2, SDS),
                ("rho", "ρ", self.rho, (-MOST_CORRELATION, MOST_CORRELATION)),
            ]
        ]
        return ControlGroup("covariance", sliders, "Spread and correlation")


@dataclass(frozen=True, eq=False)
class Shape(_Plane):
    title = "Shape"
    text = (
        "With two variables the bell becomes a hill, whose contours are ellipses. The covariance matrix Σ holds "
        "its whole shape: each variable's variance on the diagonal, and how they move together off it. The "
        "ellipses' axes are Σ's eigenvectors, and the variances along them its eigenvalues. Ignore one variable, "
        "and what is left of the other, its marginal, is a Gaussian again."
    )
    tries = (
        "Sweep ρ from one end to the other. The ellipses swing round, but the marginals never change.",
        "Drag a handle until the ellipse is thin, and watch the determinant: it measures area.",
        "Compare the two curves. One sd holds 68% of a single variable, but only 39% of a pair.",
    )

    def page(self) -> Page:
        layers, floor = ellipses(self.joint, label="radius 1, 2, 3"), -REACH
        strips = [floor + 1.6 * self.joint[k].pdf(X) for k in (0, 1)]
        edge = np.concatenate([[floor], X, [REACH]])
        layers += [
            Region(edge, np.pad(strips[0], 1, constant_values=floor), role=2, label="marginals"),
            Region(np.pad(strips[1], 1, constant_values=floor), edge, role=2),
            Line([X, strips[1]], [strips[0], X], role=2, label="marginals"),
            self.axes(),
        ]
        radii, whole = np.linspace(0, 4, 81), [1, 2, 3]
        masses = [self.joint.ellipse(radius=radius).level for radius in whole]
        curves: list[Layer] = [
            Line(radii, [mass_within(r, 1) for r in radii], role=2, dashed=True, label="one variable"),
            Line(radii, [mass_within(r, 2) for r in radii], label="two variables"),
            Points(whole, masses, role="mean"),
            *(
                Text(r + 0.08, m - 0.07, f"{m:.1%}", role="mean", align="left")
                for r, m in zip(whole, masses, strict=True)
            ),
        ]
        axes = Axis("radius, in sds", limits=(0, 4)), Axis("probability", limits=(0, 1.02))
        variances = self.joint.principal_axes().variances
        numbers = [
            matrix("sigma", "covariance Σ", self.joint.cov),
            Readout("eigenvalues", "eigenvalues", ", ".join(shown(value, ".3f") for value in variances)),
            Readout("determinant", "determinant", shown(variances.prod(), ".3f")),
        ]
        panels = [
            Panel(
                "joint", plane(layers, "Contours of the density"), span=3, height=HEIGHT, handles=[self.handles()]
            ),
            Panel(
                "mass",
                Figure(curves, title="What each ellipse holds", x=axes[0], y=axes[1]),
                span=3,
                after=2,
                height=HEIGHT,
            ),
        ]
        return Page(panels, [self.sliders(), ControlGroup("numbers", numbers)])


@dataclass(frozen=True, eq=False)
class Sampling(_Plane):
    title = "Sampling"
    text = (
        "Every Gaussian is a round one, stretched. Draw independent standard numbers z, and multiply them by a "
        "matrix L with L Lᵀ = Σ: the results have covariance Σ. The Cholesky factor is the L that is lower "
        "triangular, so x₁ comes from z₁ alone, and x₂ borrows some of z₁. That borrowing is the correlation."
    )
    tries = (
        "Move ρ, and follow the arrows. The same draws slide up or down, never sideways.",
        "Set ρ to 0. L becomes diagonal, and only stretches each axis.",
        "Take new draws a few times. The sample's correlation wanders around ρ, most when ρ is near 0.",
    )

    seed: int = 0

    def page(self) -> Page:
        standard = Gaussian([0, 0], sd=1)
        z = standard.sample(250, rng=self.seed)
        x = z @ self.joint.cholesky.T
        few = np.argsort(-np.hypot(*z.T))[4:60:8]

        followed = Points(*z[few].T, label="a few to follow")
        before: list[Layer] = [*ellipses(standard, [2]), Points(*z.T, role="mean", label="250 draws"), followed]
        after: list[Layer] = [
            *ellipses(self.joint, [2]),
            Points(*x.T, role="mean", label="250 images"),
            self.axes(),
        ]
        after.append(Segments(*z[few].T, *x[few].T, role="data", arrows=True, label="from z to x"))
        panels = [
            Panel("standard", plane(before, "Standard draws z", ("z₁", "z₂")), span=3, height=HEIGHT),
            Panel("joint", plane(after, "Their images x = L z"), span=3, height=HEIGHT, handles=[self.handles()]),
        ]
        numbers = [
            matrix("factor", "Cholesky factor L", self.joint.cholesky),
            Readout("sample", "the sample's correlation", shown(np.corrcoef(x.T)[0, 1], ".3f")),
            Readout("true", "ρ", shown(self.rho, ".3f")),
            Button("again", "New draws", on=lambda: self.but(seed=self.seed + 1)),
        ]
        return Page(panels, [self.sliders(), ControlGroup("numbers", numbers)])


@dataclass(frozen=True, eq=False)
class Conditioning(_Plane):
    title = "Conditioning"
    text = (
        "To learn the value of x₁ is to cut a slice through the hill. What remains for x₂ is another Gaussian, "
        "the conditional. Its mean moves along a straight line with the value that was seen, and its variance is "
        "smaller by the share ρ². This one step is all that a Gaussian process does with data."
    )
    tries = (
        "Drag the slice. The conditional moves, but its width does not depend on what was seen.",
        "Set ρ to 0. The conditional is the marginal: x₁ says nothing about x₂.",
        "Compare the line of means with the ellipse's long axis. The line is flatter: regression to the mean.",
    )

    seen: float = 1.5

    def page(self) -> Page:
        given, marginal = self.joint.condition({0: self.seen})[0], self.joint[1]
        means = [self.joint.condition({0: end}).mean[0] for end in (-REACH, REACH)]
        lower, upper = given.interval(0.95)
        layers: list[Layer] = [
            *ellipses(self.joint),
            self.axes(),
            Line([-REACH, REACH], means, role="data", dashed=True, label="line of means"),
            Rule(x=self.seen, role=2),
            Line([self.seen] * 2, [lower, upper], role=2),
            Points(self.seen, given.mean, role=2, label="conditional mean"),
        ]
        cut = Handles("slice", "drag the slice", self.seen, -REACH, self._cut, along="x", role=2)
        label = f"given x₁ = {shown(self.seen, '.2f')}"
        top = max(1.0, 1.1 * given.pdf(given.mean))
        x = np.linspace(*holding((-REACH, REACH), given.interval(0.999)), 601)
        bells = [*bell(marginal, "marginal", "muted", x), *bell(given, label, 2, x)]
        densities = Figure(
            bells, title="What is known of x₂", x=Axis("x₂"), y=Axis("density", limits=(0, float(top)))
        )
        numbers = [
            Slider("seen", "x₁ seen", self.seen, -4, 4, step=0.05, text=shown(self.seen, ".2f")),
            *moments("given", given),
            Readout("removed", "share of the variance removed", f"{1 - given.var / marginal.var:z.1%}"),
        ]
        panels = [
            Panel("joint", plane(layers, "A slice"), span=3, height=HEIGHT, handles=[self.handles(), cut]),
            Panel("conditional", densities, span=3, after=1, height=HEIGHT),
        ]
        return Page(panels, [self.sliders(), ControlGroup("numbers", numbers, "The conditional")])

    def _cut(self, _: int, x: float, __: float) -> View:
        return self.but(seen=float(np.clip(round(x, 2), -4, 4)))
