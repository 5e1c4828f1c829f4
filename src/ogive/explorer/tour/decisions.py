"""Using a posterior to choose what to try next."""

import colorsys
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from ogive.arrays import Array
from ogive.explorer.controls import Button, Note, Readout, Select, Toggle, shown
from ogive.explorer.page import ControlGroup, Page, Panel, Strip, View
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule, Text
from ogive.model.posterior import GP
from ogive.optimize import Real, confidence_bound, expected_improvement, thompson_sample
from ogive.optimize.pairs import PairOptimizer
from ogive.plots.curves import trace
from ogive.plots.prior import process_layers

X = np.linspace(0, 10, 201)
RULES = {
    "thompson": ("Thompson sampling", "Draw one plausible function, and go to its peak."),
    "improvement": ("Expected improvement", "Go where the best value so far should be beaten by most, on average."),
    "bound": ("Confidence bound", "Be an optimist: go where the mean plus two sds is highest."),
}
HUES = np.linspace(0, 300, 151)
HUE_NAMES = {
    0: "red",
    28: "orange",
    58: "yellow",
    85: "lime",
    125: "green",
    175: "turquoise",
    215: "blue",
    265: "violet",
    300: "magenta",
}


def objective(x: Array) -> Array:
    return 0.9 * np.sin(1.7 * x - 1) + 0.8 * np.sin(0.55 * x - 3) + 0.2 * np.cos(3.1 * x)


@dataclass(frozen=True, eq=False)
class Optimising(View):
    title = "Optimising"
    text = (
        "Suppose that each value of a function costs a day in the lab, and you want its peak. The posterior says "
        "both where the function is probably high and where nobody has looked. An acquisition function weighs the "
        "two, and its maximum is the next experiment. Then the posterior is updated, and the loop goes round "
        "again."
    )
    tries = (
        "Step a few times. The search alternates between refining a peak and visiting a gap.",
        "Start over with each rule, and count the steps to the highest peak.",
        "Click the plot to choose the experiments yourself, and then show the objective. Did you beat the rules?",
    )

    tried: tuple[float, ...] = (1.5, 5.9, 7.0)
    rule: str = "improvement"
    revealed: bool = False

    def page(self) -> Page:
        x = np.array(self.tried)
        post = GP("matern(nu=2.5, sd=1, length=1.1)", "noise(sd=0.01)", mean=0.0).fit(x, objective(x))
        acquire = {"improvement": expected_improvement, "bound": confidence_bound}.get(self.rule)
        scores = (acquire or partial(thompson_sample, rng=len(x)))(post, X, maximize=True)
        best, (name, how) = int(np.argmax(scores)), RULES[self.rule]
        layers, across = process_layers(X, post(X), 0), Axis("x", limits=(X[0] - 0.2, X[-1] + 0.2))
        if self.revealed:
            layers.append(Line(X, objective(X), role="data", dashed=True, label="hidden objective"))
        layers += [Points(x, objective(x), label="experiments"), Rule(x=X[best], role="accent", label="next")]
        figure = Figure(layers, x=across, y=Axis("value", limits=(-2.6, 2.6)))
        marks: list[Layer] = [
            Band(X, scores.min(), scores, role="accent"),
            Line(X, scores, role="accent"),
            Rule(x=X[best], role="accent"),
            Points(X[best], scores[best], role="accent"),
        ]
        controls = [
            Select("rule", "Rule", self.rule, {key: label for key, (label, _) in RULES.items()}),
            Note("how", how),
            Button("step", "Step", on=partial(self._trying, X[best]), primary=True),
            Button("again", "Start over", on=lambda: self.but(tried=Optimising.tried)),
            Toggle("revealed", "show the objective", self.revealed),
        ]
        numbers = [
            Readout("count", "experiments", str(len(x))),
            Readout("best", "best value so far", shown(objective(x).max(), ".3f")),
            Readout("peak", "the true peak", shown(objective(X).max(), ".3f") if self.revealed else "hidden"),
            Readout("next", "next x", shown(X[best], ".2f")),
        ]
        acquisition = Figure(marks, title=name, x=across, y=Axis("score"))
        return Page(
            [Panel("plot", figure, height=290, click=self._trying), Panel("acquisition", acquisition, height=160)],
            [ControlGroup("search", controls), ControlGroup("numbers", numbers)],
        )

    def _trying(self, x: float, _: float = 0.0) -> View:
        return self.but(tried=(*self.tried, float(np.clip(x, X[0], X[-1]))))


def _color(hue: float) -> str:
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hls_to_rgb(hue / 360, 0.56, 0.6))


def _named(hue: float) -> str:
    return f"{HUE_NAMES[min(HUE_NAMES, key=lambda own: abs(own - hue))]}, {hue:.0f}°"


@dataclass(frozen=True, eq=False)
class Choosing(View):
    title = "Choosing between two"
    text = (
        "People are poor at giving scores, but good at saying which of two things they prefer. Let a hidden "
        "function, the utility, stand for your taste in colours. Each choice is a noisy hint that it is higher at "
        "one hue than at another, and a Gaussian process turns the hints into a curve. The next pair is picked to "
        "find your favourite."
    )
    tries = (
        "Choose honestly about ten times. Is the peak your favourite?",
        "Contradict yourself once. The model takes it for noise, and carries on.",
        "Answer “About the same” for two distant hues. That is information too: it levels the curve between them.",
    )

    choices: tuple[tuple[float, float, bool], ...] = ()  # the winner, the loser, and whether they tied

    @cached_property
    def search(self) -> PairOptimizer:
        search = PairOptimizer({"hue": Real(HUES[0], HUES[-1])}, rng=len(self.choices))
        for winner, loser, tie in self.choices:
            search.tell({"hue": winner}, {"hue": loser}, tie=tie)
        return search

    @cached_property
    def pair(self) -> tuple[float, float]:
        a, b = self.search.ask()
        return a["hue"], b["hue"]

    def page(self) -> Page:
        (a, b), top = self.pair, 3.0
        layers: list[Layer] = [Text(HUES.mean(), 0, "Choose a colour to begin.", role="muted")]
        favourite, color, chance = "–", "", "–"
        if self.choices:
            result = self.search.result()
            utility = result.utility([{"hue": hue} for hue in HUES])
            compared = np.unique([choice[:2] for choice in self.choices])
            layers = [
                *trace(HUES, utility.mean, utility.interval(0.95), label="mean", band_label="95% of the utility"),
                Points(compared, result.utility([{"hue": hue} for hue in compared]).mean, label="compared"),
            ]
            top = max(top, 1.1 * np.abs(utility.interval(0.95)).max())
            favourite, color = _named(result.best_params["hue"]), _color(result.best_params["hue"])
            chance = f"{result.prob_prefer({'hue': a}, {'hue': b}):.0%}"
        for name, hue in ("A", a), ("B", b):
            align: Literal["left", "right"] = "left" if hue < HUES.mean() else "right"
            words = f" {name} ".replace(" ", "\N{NO-BREAK SPACE}")
            layers += [
                Rule(x=hue, role="accent", label="next pair" if name == "A" else ""),
                Text(hue, 0.85 * top, words, role="accent", align=align),
            ]
        edges = HUES[::3]
        layers.append(Strip(edges, -top, -0.92 * top, colors=[_color(hue) for hue in (edges[1:] + edges[:-1]) / 2]))
        figure = Figure(
            layers,
            x=Axis("hue, in degrees", limits=(HUES[0] - 6, HUES[-1] + 6)),
            y=Axis("utility", limits=(-top, top)),
        )
        buttons = [
            Button("a", f"A: {_named(a)}", color=_color(a), on=partial(self._chosen, a, b, False)),
            Button("b", f"B: {_named(b)}", color=_color(b), on=partial(self._chosen, b, a, False)),
            Button("tie", "About the same", on=partial(self._chosen, a, b, True)),
        ]
        numbers = [
            Readout("count", "choices", str(len(self.choices))),
            Readout("favourite", "your favourite so far", favourite, color=color),
            Readout("chance", "chance that you prefer A", chance),
        ]
        return Page(
            [Panel("plot", figure, height=380)],
            [ControlGroup("pair", buttons, "Which do you like better?"), ControlGroup("numbers", numbers)],
        )

    def _chosen(self, winner: float, loser: float, tie: bool) -> View:
        return self.but(choices=(*self.choices, (winner, loser, tie)))
