"""The state of the one search, and its loop: each move proposes rivals, and the best of them may take the lead."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ogive.arrays import Array
from ogive.data.folds import Fold
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.powers import moved_to
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.linear import Constant
from ogive.kernels.occasions import Occasions
from ogive.selection import candidates
from ogive.selection.candidates import Candidate, Terms
from ogive.selection.judge import Judge
from ogive.selection.terms import Columns, Ingredients

HOPELESS = 10.0  # in log evidence below the best, which no saving in parameters makes up


@dataclass(frozen=True)
class Rival:
    name: str
    candidate: Candidate | None  # None if the solver or the data rule it out
    cost: float = 0.0  # log prior odds against it beyond its move's, as for being picked among many


@dataclass(frozen=True)
class Move:
    """`what` and `when` are its row in the manual. It is made only if the user left all of its `parts` open."""

    what: str
    when: str
    propose: Callable[["Search"], Iterable[Rival]]
    log_odds: float  # against its rivals, before the data
    parts: frozenset[str] = frozenset({"kernel"})
    by: Literal["evidence", "held-out CRPS"] = "evidence"
    rounds: int = 1  # it is made again while it wins


@dataclass(frozen=True)
class Decision:
    """`gain` is in log evidence, or the share by which the held-out CRPS falls."""

    name: str
    taken: bool
    by: str
    gain: float
    log_odds: float  # on it, after the data

    def __str__(self) -> str:
        if not self.taken:
            return f"Tried {self.name}, and left it out."
        if self.by == "evidence":
            return f"Chose {self.name} (log evidence {self.gain:+,.1f})."
        return f"Chose {self.name} ({self.by} {-self.gain:+.1%}, log odds {self.log_odds:+,.1f})."


@dataclass(eq=False)
class Search:
    """`rows` are those that candidates are fitted to, which on many rows are a sample of `data`."""

    template: Spec
    data: Data
    rows: Data
    open: frozenset[str]
    columns: Columns
    alone: Sequence[FittedModel] = ()  # of related outputs, each one's model by itself
    occasions: Occasions = field(default_factory=Occasions)  # the holidays and events that the user named
    sampled: Candidate | None = None  # the best on the sample, once `best` has been learned on more rows
    decisions: dict[str, Decision] = field(default_factory=dict)
    start: Candidate = field(init=False)  # the plain model, which competes again at the end
    best: Candidate = field(init=False)
    _ingredients: dict[Any, Ingredients] = field(default_factory=dict)
    _judge: Judge | None = None

    def run(self, moves: Sequence[Move]) -> None:
        for move in moves:
            if not move.parts <= self.open:
                continue
            for _ in range(move.rounds):
                if not self._decide(move):
                    break

    def _decide(self, move: Move) -> bool:
        weighed = [(rival, *self._weigh(move, rival)) for rival in move.propose(self)]
        leader = max(weighed, key=lambda one: one[2], default=None)
        for rival, gain, log_odds in weighed:
            taken = leader is not None and rival is leader[0] and log_odds > 0
            if taken or not self.was_taken(rival.name):
                self.decisions[rival.name] = Decision(rival.name, taken, move.by, gain, log_odds)
            if taken and rival.candidate is not None:
                self._take(rival.candidate)
        return leader is not None and leader[2] > 0

    def _take(self, candidate: Candidate) -> None:
        for name, term in candidate.terms.items():
            if isinstance(term, Changepoint) and name not in self.best.names:
                self.judge.not_across(term.positions[0], term.at)
        self.best = candidate

    def _weigh(self, move: Move, rival: Rival) -> tuple[float, float]:
        """What it gains, and the log odds on it after the data."""
        try:
            if rival.candidate is None:
                gain = strength = -math.inf
            elif move.by == "evidence":
                gain = strength = rival.candidate.score - self.best.score
            else:
                gain, strength = self.judge.compare(rival.candidate, self.best)
        except OgiveError:
            gain = strength = -math.inf
        return gain, strength - move.log_odds - rival.cost if not math.isnan(strength) else -math.inf

    @property
    def is_long(self) -> bool:
        """Whether it is one long series under Gaussian noise, whose many rows keep a small change small."""
        return self.columns.is_series and self.make.line.is_long and self.best.spec.is_exact

    def was_taken(self, name: str) -> bool:
        return name in self.decisions and self.decisions[name].taken

    def has_lost(self, name: str) -> bool:
        """Whether it was tried, and was worse than the best at the time."""
        return name in self.decisions and self.decisions[name].gain < 0

    @property
    def judge(self) -> Judge:
        if self._judge is None or self._judge.rows is not self.rows:
            self._judge = Judge(self.rows)
        return self._judge

    def judge_by(self, folds: list[Fold]) -> None:
        """By these folds alone, from now on."""
        self._judge = Judge(self.rows, folds)

    @property
    def make(self) -> Ingredients:
        """Terms on the scale of the best model."""
        return self.ingredients(self.best.spec)

    def ingredients(self, spec: Spec) -> Ingredients:
        key = spec.transform, type(spec.likelihood), spec.likelihood.link
        if key not in self._ingredients:
            is_given = type(spec.likelihood) is type(self.template.likelihood)
            plain = spec.replaced(
                mean=self.template.mean, likelihood=(self.template if is_given else spec).likelihood
            )
            self._ingredients[key] = Ingredients(
                plain, self.data if self.data.x.shape[1] == 1 or self.columns.is_series else self.rows, self.columns
            )
        return self._ingredients[key]

    def spec_of(self, terms: Terms, like: Spec | None = None, **parts: Any) -> Spec:
        """The best model, or one `like` another, with other terms and parts."""
        kernel = add_up(list(terms.values())) if terms else self.template.kernel
        return (like or self.best.spec).replaced(kernel=kernel, **parts).bound_to(self.data)

    def glance(self, terms: Terms, like: Spec | None = None) -> float:
        spec = self.spec_of(terms, like)
        return candidates.glance(spec, self.rows, self._modes_for(spec))

    def _modes_for(self, spec: Spec) -> Array | None:
        """The best model's, as a start for one that differs in its terms. Outliers are decided afresh."""
        best = self.best.spec
        is_alike = (type(spec.likelihood), spec.scale) == (type(best.likelihood), best.scale)
        has_outliers = spec.likelihood.inference == "laplace" and not spec.likelihood.unimodal
        is_alike &= not isinstance(spec.kernel, Constant)  # whose mode is the usual start
        return self.best.modes if is_alike and not has_outliers and self.best.rows is self.rows else None

    def climbed(self, terms: Terms, like: Spec | None = None, **parts: Any) -> Candidate | None:
        """A rival on the best model's scale, learned from the present values."""
        goal, spec = self.best.fit - HOPELESS, self.spec_of(terms, like, **parts)
        return candidates.climbed(tuple(terms), spec, self.rows, goal, self._modes_for(spec))

    def pruned(self, name: str) -> Candidate | None:
        """The best model without an idle term. In a long series the others would hardly move."""
        terms = self.best.without(name)
        if not self.is_long:
            return self.climbed(terms)
        return Candidate(tuple(terms), self.spec_of(terms), self.rows)

    def learned(self, terms: Terms, **parts: Any) -> Candidate | None:
        """A rival that is learned with the care of a first fit."""
        try:
            spec = self.spec_of(terms, **parts)
            spec.require_valid(self.data)
            return candidates.learned(tuple(terms), spec, self.rows)
        except OgiveError:
            return None

    def on_other_scale(self, **parts: Any) -> Candidate | None:
        """The best model's terms under another transform or likelihood, which is to have no values yet."""
        try:
            spec = self.best.spec.replaced(**{"likelihood": self.template.likelihood, **parts})
            spec.require_valid(self.data)
            make = self.ingredients(spec)
        except OgiveError:
            return None
        if self.is_long and spec.is_exact:
            terms = make.converted(self.best.terms, self.make)
            values = moved_to(self.best.post, spec.transform).unconstrained()
            near = self.spec_of(terms, spec, likelihood=make.likelihood).with_unconstrained(values)
            return candidates.climbed(tuple(terms), near, self.rows)
        terms = make.resumed(make.converted(self.best.terms, self.make))
        if self.columns.time is None or not spec.likelihood.unimodal or not terms:
            return self.learned(terms, transform=spec.transform, likelihood=spec.likelihood)
        return candidates.climbed(tuple(terms), self.spec_of(terms, spec, likelihood=make.likelihood), self.rows)
