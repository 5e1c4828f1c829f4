"""Chooses a model for one input column, by searching outward from one additive default.

The default is a slope, a smooth trend, a rough wander and the calendar's seasons. Anything else is fitted only if
a cheap diagnostic asks for it, and kept only if it raises the log evidence by a margin.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from operator import mul

import numpy as np

from ogive.data.rows import Data
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.periodic import Cosine
from ogive.likelihoods.transforms import LOG
from ogive.selection.candidates import MOST_DENSE_ROWS, Candidate, Judge, Terms, on_fast_solver
from ogive.selection.contest import evidence_text, left_out
from ogive.selection.ingredients import (
    BACKGROUND,
    MARGIN,
    Extras,
    Ingredients,
    LooseCycle,
    Ripple,
    Season,
    value_of,
)
from ogive.selection.screening import calendar_seasons, periods_of, suspected_cycles, suspected_jump
from ogive.selection.timeline import Timeline
from ogive.solvers.choice import solver_class
from ogive.threads import one_thread

FEWEST_ROWS = 8
SEARCH_ROWS, LEARNING_ROWS = 2400, 12_000
MOST_ROUNDS = 4  # of adding cycles and scales, and again of adding jumps
LOG_MARGIN = 5.0  # in log evidence; with less to show for them, logs made worse forecasts
ROWS_FOR_A_BEND, BEND_MARGIN = 150, 1.0  # in shorter series, carrying a bend on made worse forecasts
LEAST_GAIN_EACH = 0.005
LINE_ODDS = 2.0  # off a grid, the log prior odds of a line or a level against anything that bends


def choose_series(template: Spec, data: Data, open: set[str]) -> tuple[FittedModel, list[str]]:
    """The posterior of the best model, and sentences on how it was chosen.

    The template gives the likelihood, the mean and the solver, and the transform unless `open` names it.
    """
    template.require_valid(data)
    line = Timeline.of(data)
    if line.count >= (4 if line.is_series else FEWEST_ROWS) and np.ptp(data.y):
        with one_thread():
            search = Search(template, data, line)
            if line.count >= FEWEST_ROWS and np.isfinite(search.best.score):
                search.run(may_take_logs="transform" in open and 0 < 1.2 * data.y.min() < data.y.max())
            best = search.best
            if search.judge.sample is not data:
                best = Judge(data, LEARNING_ROWS).fit(best.spec, best.terms)
        if np.isfinite(best.score):
            return condition(best.spec, data, on_fast_solver(best.spec, data).solver), list(search.notes.values())
    return fit_model(template, data), ["The data gives no grounds to choose a model, so it is one smooth curve."]


class Search:
    def __init__(self, template: Spec, data: Data, line: Timeline) -> None:
        self.line, self.judge, self.notes = line, Judge(data, SEARCH_ROWS), dict[str, str]()
        self._ingredients = cache(lambda transform: Ingredients(template.replaced(transform=transform), data, line))
        make = self._ingredients(template.transform)
        self.extras: Extras = calendar_seasons(make)
        self.best = self.judge.fit(make.model, make.default(self.extras))

    @property
    def make(self) -> Ingredients:
        return self._ingredients(self.best.spec.transform)

    def run(self, may_take_logs: bool) -> None:
        is_close = may_take_logs and abs(self.try_other_scale()) < 20
        self.drop_idle_seasons()
        known = len(self.extras)
        self.add_cycles()
        self.add_jumps()
        if is_close and len(self.extras) > known:
            self.try_other_scale()
        self.try_lasting_bend()
        self.try_smoother()
        self.try_simpler()

    def adopt(self, rival: Candidate, margin: float) -> float | None:
        """Takes the rival if it wins by the margin, and then returns its gain."""
        gain = rival.score - self.best.score
        if not gain > margin:
            return None
        self.best = rival
        return gain

    def try_other_scale(self) -> float:
        """Returns what logarithms gain."""
        make, sign = (self._ingredients(None), -1) if self.best.spec.transform else (self._ingredients(LOG), 1)
        rival = self.judge.fit(make.model, make.default(self.extras))
        gain = sign * (rival.score - self.best.score)
        self.adopt(rival, sign * LOG_MARGIN)
        verdict = "Took logarithms" if self.best.spec.transform else "Tried logarithms, and kept the plain scale"
        self.notes["scale"] = f"{verdict} ({evidence_text(gain)})."
        return gain

    def drop_idle_seasons(self) -> None:
        for name in list(self.extras):
            best, rest = self.best, self.best.without(name)
            is_weak = self.judge.glance(best.spec, rest) > best.fit - 3
            if is_weak and self.adopt(self.judge.fit(best.spec, rest), 0.0) is not None:
                del self.extras[name]
            self.notes[name] = f"Found {name}." if name in self.extras else f"Looked for {name}, and found none."

    def add_cycles(self) -> None:
        rejected: set[str] = set()
        for _ in range(MOST_ROUNDS):
            proposed = suspected_cycles(self.best, self.make, self.extras)
            rivals = {name: self._with(name, proposed) for name in proposed if name not in rejected}
            rejected |= {name for name, rival in rivals.items() if rival.score < self.best.score}
            name = max(rivals, key=lambda name: rivals[name].score - proposed[name].margin, default=None)
            # On many rows nearly any term is significant, and each slows all that follows.
            worthwhile = LEAST_GAIN_EACH * len(self.judge.sample)
            if name is None or (gain := self.adopt(rivals[name], max(proposed[name].margin, worthwhile))) is None:
                self.notes |= {name: left_out(name) for name in rivals}
                return
            self.extras[name] = proposed[name].as_learned(self.best.terms[name])
            self.notes[name] = f"Found {self.extras[name].describe(self.line)} ({evidence_text(gain)})."

    def _with(self, name: str, proposed: Extras) -> Candidate:
        """From the priors' own starts, since the other terms have bent themselves to do without this one."""
        rival = self.judge.fit(self.make.model, self.make.default(self.extras | {name: proposed[name]}))
        extra = proposed[name]
        if not isinstance(extra, Season | LooseCycle) or rival.score < self.best.score:
            return rival
        shape, drift = rival.terms[name].leaves()
        # What forgets its phase at once is no cycle, nor is what does not come round twice.
        longest = min(self.line.span / 2, value_of(drift, "length") * (1 if isinstance(extra, Season) else 4))
        period, seasons = value_of(shape, "period"), periods_of(self.extras)
        # A hump beside a season is that season's own unevenness, such as holidays in a week.
        is_echo = isinstance(extra, LooseCycle) and any(2 / 3 < period / other < 3 / 2 for other in seasons)
        if period > longest or is_echo:
            return replace(rival, score=-math.inf)
        if isinstance(extra, LooseCycle) or extra.is_known:
            return rival
        for simplified in (_steady, _sinusoid):
            terms = rival.terms | {name: simplified(rival.terms[name])}
            if terms != rival.terms and self.judge.glance(rival.spec, terms) > rival.fit - 2:
                rival = max(rival, self.judge.fit(rival.spec, terms), key=lambda one: one.score)
        return rival

    def add_jumps(self) -> None:
        places = math.log(self.line.count)  # it could have been in any gap
        for _ in range(MOST_ROUNDS):
            jump = suspected_jump(self.best, self.extras, places + 1)
            if jump is None or (name := jump.describe(self.line)) in self.extras:
                return
            if (gain := self.adopt(self._with(name, {name: jump}), places + jump.margin)) is None:
                self.notes[name] = left_out(name)
                return
            self.extras[name] = jump
            self.notes[name] = f"Found {name} ({evidence_text(gain - places)})."

    def try_lasting_bend(self) -> None:
        """The default's trend returns to its average slope. In a long series, one steady bend may go on instead."""
        best, terms = self.best, self.best.terms | {"trend": self.make.lasting_bend()}
        if self.line.count < ROWS_FOR_A_BEND or self.judge.glance(best.spec, terms) < best.fit - 2:
            return
        if (gain := self.adopt(self.judge.fit(best.spec, terms), BEND_MARGIN)) is not None:
            self.notes["bend"] = f"The trend bends steadily, and is taken to go on so ({evidence_text(gain)})."

    def try_smoother(self) -> None:
        """Makes the wander smoother, if it changes enough between neighbouring rows for that to show."""
        for nu in (1.5, 2.5):
            best, step = self.best, self.line.step
            size, length = (value_of(best.terms["wander"], name) for name in ("sd", "length"))
            if nu == 1.5:
                if 2 * size**2 * -math.expm1(-step / length) < np.median(best.latent.factor.noise):
                    return
                length = max(math.sqrt(length * step), 2 * step)
            rival = self.judge.fit(best.spec, best.terms | {"wander": self.make.wander(nu, size, length)})
            if (gain := self.adopt(rival, MARGIN if nu == 1.5 else 0.0)) is None:
                return
            self.notes.setdefault("smoother", f"The short swings are smooth, not rough ({evidence_text(gain)}).")

    def try_simpler(self) -> None:
        """In a series the default's slow terms stay unless they are idle: they carry a forecast's uncertainty."""
        best, on_grid = self.best, self.line.is_series
        extras = best.without(*BACKGROUND, Ripple.name)
        steady = extras | {name: _steady(extras[name]) for name in extras if isinstance(self.extras[name], Season)}
        if steady != extras and self.judge.glance(best.spec, best.terms | steady) > best.fit - 1:
            extras = steady
        options = [(0.0 if on_grid else -LINE_ODDS, *one) for one in self._straight(extras)]
        if self.line.field.kind == "number":
            is_seasonal = any(isinstance(extra, Season) and extra.is_known for extra in self.extras.values())
            has_cycles = any(isinstance(extra, Season | LooseCycle) for extra in self.extras.values())
            for kept in (extras, {}) if extras and not is_seasonal else (extras,):
                options += [
                    (MARGIN if on_grid and has_cycles and kept else 0.0, *one) for one in self._curved(kept)
                ]
        margin, name, rival = max(options, key=lambda one: one[2].score - one[0], default=(0.0, "", best))
        gain = self.adopt(rival, margin)
        for dropped in best.without(*self.best.names).keys() & self.notes.keys():
            self.notes[dropped] = left_out(dropped)
        lead = "Beneath that there is" if self.best.without(*BACKGROUND, "curve") else "The data shows"
        if gain is None:
            self.notes["background"] = f"{lead} a trend, with shorter swings around it."
        else:
            self.notes = {topic: note for topic, note in self.notes.items() if topic not in ("smoother", "bend")}
            self.notes["background"] = f"{lead} only {name}, and noise ({evidence_text(gain)})."

    def _straight(self, extras: Terms) -> Iterator[tuple[str, Candidate]]:
        best, judge = self.best, self.judge
        terms = {name: term for name, term in best.terms.items() if name == "slope"} | extras
        if judge.glance(best.spec, terms) < best.fit - 10:
            return
        rival = judge.fit(best.spec, terms)
        yield "a straight line", rival
        if "slope" in terms and judge.glance(rival.spec, rival.without("slope")) > rival.fit - 5:
            yield "a constant level", judge.fit(rival.spec, rival.without("slope"))

    def _curved(self, extras: Terms) -> Iterator[tuple[str, Candidate]]:
        best, judge, line, make = self.best, self.judge, self.line, self.make
        lengths = np.geomspace(line.span / 2, max(3 * line.step, line.span / 500), 4)
        starts = [{"curve": make.curve(2.5, length), **extras} for length in lengths]
        # The default's rough term may have taken the noise's place.
        like = best.spec if any(one.value is None for one in make.model.likelihood.parameters()) else make.model
        glances = [judge.glance(like, start) for start in starts]
        if len(judge.sample) > MOST_DENSE_ROWS and max(glances) < best.fit - len(judge.sample) / 4:
            return
        rival = judge.fit(like, starts[int(np.argmax(glances))])
        yield "one smooth curve", rival
        if rival.score > best.score - 6:
            size, length = (value_of(rival.terms["curve"], name) for name in ("sd", "length"))
            takes_any = best.spec.solver == "auto" or solver_class(best.spec.solver).takes_any_kernel
            is_dense = len(judge.data) <= MOST_DENSE_ROWS and takes_any
            smoothest = make.curve(math.inf if is_dense else 3.5, 0.7 * length, size)
            yield "one very smooth curve", judge.fit(rival.spec, rival.terms | {"curve": smoothest})


def _steady(term: Kernel) -> Kernel:
    """Without its drift."""
    return term.leaves()[0]


def _sinusoid(season: Kernel) -> Kernel:
    """With its first harmonic alone."""
    shape, *drift = season.leaves()
    settings = {one.name: one.setting for one in shape.parameters()}
    return reduce(mul, drift, Cosine(settings["sd"], settings["period"]))
