"""Chooses a model for one input column, by searching outward from one additive default.

The default is a slope, a smooth trend, a rough wander and the calendar's seasons. Anything else is fitted only if
a cheap diagnostic asks for it, and kept only if it raises the log evidence by a margin.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.parameters import Learn
from ogive.kernels.radial import RBF, Matern
from ogive.kernels.survey import Survey
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.noise import Noise
from ogive.model.data import Data
from ogive.model.gp import GP
from ogive.model.posterior import Posterior
from ogive.selection.candidates import MOST_DENSE_ROWS, Candidate, Judge, Terms
from ogive.selection.ingredients import Ingredients
from ogive.selection.jumps import likeliest_jump
from ogive.selection.periods import Periodogram
from ogive.selection.timeline import Timeline
from ogive.solvers.target import Target
from ogive.threads import one_thread

ALWAYS = False
FEWEST_ROWS = 8
SEARCH_ROWS, LEARNING_ROWS = 5000, 50_000
MOST_CYCLES = MOST_JUMPS = 3
BACKGROUND = ("slope", "trend", "wander")

# By how much the log evidence must rise.
MARGINS = {"log": 2.0, "cycle": 3.0, "jump": 3.0, "no season": 0.0, "smoother": 3.0, "simpler": 3.0}


def choose_series(template: GP, data: Data, open: set[str]) -> tuple[Posterior, list[str]]:
    """The posterior of the best model, and sentences on how it was chosen.

    The template gives the likelihood, the mean and the solver, and the transform unless `open` names it.
    """
    template.require_valid(data)
    line = Timeline.of(data)
    if line.count < (4 if line.field.kind == "date" else FEWEST_ROWS) or not np.ptp(data.y):
        return template.fit_data(data), ["There is too little in the data to choose a model; it is a smooth curve."]
    with one_thread():
        search = Search(template, data, line)
        if line.count >= FEWEST_ROWS:
            search.run(may_take_logs="transform" in open)
        best = search.best
        if search.judge.sample is not data:
            best = Judge(data, LEARNING_ROWS).fit(best.gp, best.terms)
    if not np.isfinite(best.score):
        return template.fit_data(data), []
    return best.gp.condition(data), list(search.notes.values())


class Search:
    def __init__(self, template: GP, data: Data, line: Timeline) -> None:
        self.template, self.data, self.line, self.judge = template, data, line, Judge(data, SEARCH_ROWS)
        self.times, self.notes = data.x[:, 0], dict[str, str]()
        self._surveys: dict[str | None, Survey] = {}
        self._ingredients: dict[str | None, Ingredients] = {}
        calendar = line.calendar()
        self.extras: dict[str, tuple[str, tuple[float, ...]]] = {}
        spectrum = Periodogram(line, self.times, self.survey(template.transform).y) if calendar else None
        for name, period in calendar.items():
            assert spectrum is not None
            harmonics, sign = spectrum.harmonics(period, self.periods)
            if sign > 0 or name == "yearly":  # few years show too little for a periodogram to judge
                self.extras[f"a {name} season"] = ("season", (period, harmonics, True))
        self.best = self.afresh(template.transform, self.extras)

    def run(self, may_take_logs: bool) -> None:
        may_take_logs = may_take_logs and self._logs_could_matter()
        if may_take_logs:
            self.try_other_scale()
        if np.isfinite(self.best.score):
            self.drop_idle_seasons()
            found = [step() for step in (self.add_cycles, self.add_jumps)]
            if may_take_logs and any(found):
                self.try_other_scale()
            self.try_smoother()
            self.try_simpler()

    def survey(self, transform: str | None) -> Survey:
        if transform not in self._surveys:
            gp = self.template.replaced(transform=transform, kernel=Matern(0.5)).bound_to(self.data)
            self._surveys[transform] = gp.objective(self.data).survey()
        return self._surveys[transform]

    def ingredients(self, transform: str | None) -> Ingredients:
        if transform not in self._ingredients:
            has_level = isinstance(self.template.mean, str)
            self._ingredients[transform] = Ingredients(self.line, self.survey(transform), has_level)
        return self._ingredients[transform]

    @property
    def periods(self) -> list[float]:
        return [details[0] for kind, details in self.extras.values() if kind == "season"]

    def afresh(self, transform: str | None, extras: dict[str, tuple[str, tuple[float, ...]]]) -> Candidate:
        """The default with these extra terms, from the priors' own starting values."""
        make, like = self.ingredients(transform), self.template.replaced(transform=transform)
        terms = {name: getattr(make, name)() for name in BACKGROUND if name != "slope" or like.mean != "linear"}
        terms |= {name: getattr(make, kind)(*details) for name, (kind, details) in extras.items()}
        return self.judge.fit(like.replaced(likelihood=self._noise(make)), terms)

    def adopt(self, rival: Candidate, margin: float) -> float | None:
        """Takes the rival if it wins by the margin, and then returns its gain."""
        gain = rival.score - self.best.score
        if not gain > margin:
            return None
        self.best = rival
        self.extras = {name: extra for name, extra in self.extras.items() if name in rival.names}
        return gain

    def _logs_could_matter(self) -> bool:
        gp, y = self.template, self.data.y
        unpinned = isinstance(gp.mean, str) and all(one.value is None for one in gp.likelihood.parameters())
        return unpinned and "transform" in gp.likelihood.takes and bool(0 < 1.2 * y.min() < y.max())

    def try_other_scale(self) -> None:
        to_logs = self.best.gp.transform is None
        extras = {name: _unsized(extra) for name, extra in self.extras.items()}
        rival = self.afresh("log" if to_logs else None, extras)
        gain = (rival.score - self.best.score) * (1 if to_logs else -1)
        self.adopt(rival, MARGINS["log"] * (1 if to_logs else -1))
        verdict = "Took logarithms" if self.best.gp.transform else "Tried logarithms, and kept the plain scale"
        self.notes["scale"] = f"{verdict} ({_evidence(gain)})."

    def drop_idle_seasons(self) -> None:
        for name in list(self.extras):
            best, rest = self.best, self.best.without(name)
            loss = best.fit - self.judge.glance(best.gp, rest)
            if loss < 3 and self.adopt(self.judge.fit(best.gp, rest), MARGINS["no season"]) is not None:
                self.notes[name] = f"Tried {name}, and found none."
            else:
                self.notes[name] = f"Kept {name}."

    def _unexplained(self) -> Array:
        """The target less its cycles and jumps."""
        best = self.best
        values = self.survey(best.gp.transform).y
        if places := tuple(place for place, name in enumerate(best.names) if name not in BACKGROUND):
            return values - best.latent.at(self.data.x, Target(places), with_mean=False).mean
        return values

    def _suspected_cycles(self) -> Iterator[tuple[str, tuple[str, tuple[float, ...]]]]:
        # A flexible model hides slow cycles from its own residuals, and a trend hides weak ones from the raw rows.
        spectra = [Periodogram(self.line, self.times, one) for one in (self._unexplained(), self.best.pulls)]
        known, span = self.periods, self.line.span
        usual = [
            (*spectrum.harmonics(period, known)[::-1], period)
            for spectrum in spectra
            for period in self.line.usual_periods()
            if period not in known
        ]
        tried = []
        sign, harmonics, period = max(usual, default=(-math.inf, 0, span))
        if sign > 1.5:
            tried.append(period)
            yield f"a season of {period / self.line.step:.4g} rows", ("season", (period, harmonics, True))
        for spectrum in spectra:
            peak, sign = spectrum.line_peak(known)
            if sign > 3 and not any(_is_harmonic(span / peak, span / other) for other in tried):
                tried.append(period := spectrum.fundamental(peak))
                harmonics = max(spectrum.harmonics(period, known)[0], round(period / peak))
                yield f"a cycle of about {self.line.length(period):.3g}", ("season", (period, harmonics, False))
        period, sign = spectra[0].broad_peak()
        if sign > 1.5 and "an oscillation" not in self.extras:
            yield "an oscillation", ("oscillation", (period,))

    def add_cycles(self) -> bool:
        for count in range(MOST_CYCLES):
            suspects = {name: extra for name, extra in self._suspected_cycles() if name not in self.extras}
            transform = self.best.gp.transform
            rivals = {name: self.afresh(transform, self.extras | {name: extra}) for name, extra in suspects.items()}
            name = max(rivals, key=lambda name: rivals[name].score, default="")
            gain = self.adopt(rivals[name], MARGINS["cycle"]) if name else None
            if gain is None:
                self.notes |= {name: f"Tried {name}, and left it out." for name in suspects}
                return count > 0
            kind, details = suspects[name]
            self.extras[name] = (kind, (self.best.terms[name].leaves()[0].period, *details[1:]))  # type: ignore[attr-defined]
            self.notes[name] = f"Added {name} ({_evidence(gain)})."
        return True

    def add_jumps(self) -> bool:
        places = math.log(self.line.count)  # the jump could have been in any gap
        for count in range(MOST_JUMPS):
            jump = likeliest_jump(self.best)
            if jump is None or jump.z**2 / 2 < places + 1:
                return count > 0
            name = f"a jump at {self.line.place((jump.after + jump.before) / 2)}"
            extra = ("jump", (jump.after, jump.before, jump.size))
            if name in self.extras:
                return count > 0
            gain = self.adopt(
                self.afresh(self.best.gp.transform, self.extras | {name: extra}), places + MARGINS["jump"]
            )
            if gain is None:
                self.notes[name] = f"Tried {name}, and left it out."
                return count > 0
            self.extras[name] = extra
            self.notes[name] = f"Added {name} ({_evidence(gain - places)})."
        return True

    def try_smoother(self) -> None:
        """Makes the wander smoother, if it changes more between neighbouring rows than the noise does."""
        for nu in (1.5, 2.5):
            best, make = self.best, self.ingredients(self.best.gp.transform)
            wander = best.terms["wander"]
            assert isinstance(wander, Matern)
            change = wander.sd**2 * 2 * -math.expm1(-self.line.step / wander.length)
            if nu == 1.5 and change < 0.3 * np.median(best.latent.factor.noise):
                return
            length = (
                max(math.sqrt(wander.length * self.line.step), 2 * self.line.step) if nu == 1.5 else wander.length
            )
            size = min(wander.sd, make.size)
            rival = self.judge.fit(best.gp, best.terms | {"wander": make.wander(nu, size, length)})
            if (gain := self.adopt(rival, MARGINS["smoother"] if nu == 1.5 else 0.0)) is None:
                return
            self.notes.setdefault("smoother", f"The short swings are smooth, not rough ({_evidence(gain)}).")

    def _simpler(self) -> Iterator[tuple[str, Candidate]]:
        best, judge = self.best, self.judge
        extras, flat = best.without(*BACKGROUND), best.without("trend", "wander")
        rival = None
        if judge.glance(best.gp, flat) > best.fit - 25:
            yield "a straight line", (rival := judge.fit(best.gp, flat))
        if rival and judge.glance(rival.gp, rival.without("slope")) > rival.fit - 10:
            yield "a constant level", judge.fit(rival.gp, rival.without("slope"))
        if self.line.field.kind != "number" and not ALWAYS:
            return
        for kept in (extras, {}) if extras else ({},):
            yield from self._curves(kept)

    def _curves(self, extras: Terms) -> Iterator[tuple[str, Candidate]]:
        best, judge, line = self.best, self.judge, self.line
        make = self.ingredients(best.gp.transform)
        like = best.gp.replaced(likelihood=self._noise(make))
        lengths = np.geomspace(line.span / 2, max(3 * line.step, line.span / 500), 4)
        starts = [{"curve": make.curve(length), **extras} for length in lengths]
        glances = [judge.glance(like, start) for start in starts]
        if max(glances) < best.fit - 25 - len(judge.sample) / 2:
            return
        yield "one smooth curve", (rival := judge.fit(like, starts[int(np.argmax(glances))]))
        curve = rival.terms["curve"]
        if rival.score > best.score - 6 and isinstance(curve, Matern):
            size, length = (one.setting for one in curve.parameters())
            length = replace(
                length, start=0.7 * curve.length if line.field.kind == "number" else line.length(0.7 * curve.length)
            )
            smoothest: Kernel = (
                RBF(size, length) if len(self.data) <= MOST_DENSE_ROWS else Matern(3.5, size, length)
            )
            yield "one very smooth curve", judge.fit(rival.gp, rival.terms | {"curve": smoothest})

    def _noise(self, make: Ingredients) -> Likelihood:
        given = self.template.likelihood
        return Noise(Learn(make.noise)) if given == Noise() else given

    def try_simpler(self) -> None:
        """In a series the default's slow terms stay unless clearly idle: they carry a forecast's uncertainty."""
        name, rival = max(self._simpler(), key=lambda one: one[1].score, default=("", self.best))
        gain = self.adopt(rival, MARGINS["simpler"] if self.line.is_series else -1.0)
        beneath = "Beneath the rest there is" if self.extras else "The data shows"
        if gain is None:
            self.notes["background"] = f"{beneath} a trend with shorter swings around it."
        else:
            self.notes.pop("smoother", None)
            self.notes["background"] = f"{beneath} only {name}, and noise ({_evidence(gain)})."


def _unsized(extra: tuple[str, tuple[float, ...]]) -> tuple[str, tuple[float, ...]]:
    kind, details = extra
    return (kind, details[:2]) if kind == "jump" else extra


def _is_harmonic(cycles: float, base: float) -> bool:
    return abs(cycles - max(round(cycles / base), 1) * base) < 0.3


def _evidence(gain: float) -> str:
    return f"log evidence {gain:+,.1f}"
