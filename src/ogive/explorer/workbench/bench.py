"""The workbench's state: the work, its history, and how it is looked at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.data.resolution import nearest_possible
from ogive.errors import OgiveError
from ogive.explorer.page import Job, Limits, View
from ogive.explorer.wire import holding
from ogive.explorer.workbench.choice import Choice
from ogive.explorer.workbench.work import Start, Work
from ogive.hyperparameters.blanks import fit_with_blanks
from ogive.inference.spec import Spec
from ogive.likelihoods.bounds import TO_GUESS
from ogive.model.posterior import Posterior
from ogive.queries.grids import typical_of

MOST_STEPS, MOST_BYTES_OF_HISTORY = 200, 400e6
MOST_ROWS_SCORED_LIVE = 2000


@dataclass(frozen=True, eq=False)
class Bench(View):
    """`layout.Workbench` adds the page, whose controls all lead back to these methods."""

    title: ClassVar[str] = "Workbench"

    work: Work
    settled: Work  # the work as it was when the present gesture began
    window: tuple[Limits, ...]
    asked: Array  # the row that is predicted, and that slices pass through
    past: tuple[Work, ...] = ()
    future: tuple[Work, ...] = ()
    heights: Limits | None = None  # held during edits, so that the axis does not move under the hand
    ranking: tuple[int, ...] = ()  # of the slices; held until the next fit, so that they stay put
    selected: int | None = None
    answer: tuple[tuple[str, str], ...] = ()  # the prediction at `asked`, as labelled numbers
    editing: bool = False  # whether the pointer changes the rows, or only reads the model
    choice: Choice | None = None  # of columns, which takes effect with the next search
    offer: Posterior | None = None  # what a job found, if the user changed the model meanwhile
    function: bool = True
    observations: bool = True
    draws: bool = False
    components: bool = False
    matrix: bool = False
    every_input: bool = False
    goal: str = "none"
    rested: Work | None = None  # the work at which a gesture last paused

    @classmethod
    def on(cls, work: Work) -> Self:
        origin = work.origin
        return cls(work, work, origin.window, _usual_row(work), editing=not len(work.data), choice=origin.choice)

    @classmethod
    def starting(cls, start: Start) -> Self | Job:
        bench = cls.on(start.work).but(draws=start.draws)
        return bench.searching() if start.search else bench

    @property
    def is_hurried(self) -> bool:
        """Whether the scores and the answer, half the time of a move, should wait for the hand to rest."""
        return len(self.work.rows) > MOST_ROWS_SCORED_LIVE and self.work not in (self.settled, self.rested)

    def released(self) -> Self:
        if self.work is self.settled:
            return self
        steps = int(min(MOST_STEPS, 1 + MOST_BYTES_OF_HISTORY / max(2 * self.work.data.x.nbytes, 1)))
        return self.but(settled=self.work, past=(*self.past, _light(self.settled))[-steps:], future=(), rested=None)

    def undone(self) -> Self:
        return self._showing(self.past[-1]).but(past=self.past[:-1], future=(_light(self.work), *self.future))

    def redone(self) -> Self:
        return self._showing(self.future[0]).but(past=(*self.past, _light(self.work)), future=self.future[1:])

    def _showing(self, work: Work) -> Self:
        return (
            self.but(work=work, settled=work, selected=None) if work.origin is self.work.origin else self.on(work)
        )

    def opened(self, start: Start) -> Self | Job:
        """Other data, from which undo leads back here."""
        other = self.starting(start)
        if isinstance(other, Job):
            return replace(other, meanwhile=other.meanwhile.but(past=self.past, settled=self.work))
        return other.but(past=self.past, settled=self.work)

    def looking_at(self, *window: Limits) -> Self:
        for (low, high), (first, last) in zip(window, self.work.origin.window, strict=False):
            if not max(1e-7 * (last - first), 1e-11 * abs(low)) < high - low < 1e3 * (last - first):
                raise OgiveError("that is as far as the zoom goes")
        return self.but(window=window[: len(self.window)], heights=None)

    def asking(self, row: Array) -> Self:
        """The window widens to hold the row."""
        window = tuple(
            limits if limits[0] <= value <= limits[1] else holding(limits, [*limits, value])
            for limits, value in zip(self.window, row, strict=False)
        )
        is_still = window == self.window and len(window) == 1
        return (self if is_still else self.looking_at(*window)).but(asked=row)

    def at_first_sight(self) -> Self:
        return self.but(window=self.work.origin.window, heights=None, asked=_usual_row(self.work))

    def zoomed(self, factor: float) -> Self:
        halves = [((low + high) / 2, factor * (high - low) / 2) for low, high in self.window]
        return self.looking_at(*((middle - half, middle + half) for middle, half in halves))

    def fitting(self) -> Job:
        spec, rows = self.work.spec, self.work.require_posterior().data
        if not spec.learned():
            raise OgiveError("every parameter is locked; unlock those that should be learned")
        return self._learning("Fitting", lambda: Posterior(fit_with_blanks(spec, rows)))

    def searching(self) -> Job:
        """The search of `og.fit`. Labels, counts, given bounds, closed times and a mean that is a function stay."""
        spec, rows = self.work.spec, self.work.rows
        if not len(rows):
            self.work.require_posterior()

        def search() -> Posterior:
            from ogive.selection.one_output import fit_rows

            kept = {
                "likelihood": None if spec.likelihood.takes_transform else type(spec.likelihood)(),
                "mean": spec.mean if callable(spec.mean) else None,
            }
            open = {"kernel", "transform"} | {part for part, value in kept.items() if value is None}
            bounds = spec.bounds if spec.bounds and not spec.bounds.guessed else TO_GUESS
            template = Spec(likelihood=kept["likelihood"], mean=kept["mean"], bounds=bounds)
            return fit_rows(template.replaced(closed=spec.closed), rows, open)

        return self._learning("Finding a kernel", search)

    def _learning(self, label: str, learn: Callable[[], Posterior]) -> Job:
        def work() -> Callable[[Bench], Bench]:
            post = learn()

            def change(now: Bench) -> Bench:
                if now.work.origin is not self.work.origin:
                    return now
                if now.work.spec is not self.work.spec:
                    return now.but(offer=post)
                if now.work.data is self.work.data and now.work.active is self.work.active:
                    return now.but(work=now.work.with_posterior(post), heights=None, ranking=())
                return now.taking(post)

            return change

        return Job(label, work, self.but(offer=None))

    def taking(self, post: Posterior) -> Self:
        """Its model, on the rows as they are now."""
        held = self.heights if self.work is not self.settled else None  # a drag is under way
        work = self.work.with_model_of(post)
        return self.but(work=work, heights=held, ranking=(), offer=None)


def _usual_row(work: Work) -> Array:
    data = work.data
    if not len(data):
        return np.mean(work.origin.window, axis=1)
    usual = zip(data.inputs.fields, data.marked.T, typical_of(data)[:, None], strict=False)
    return data.inputs.filled(np.array([[nearest_possible(*column)[0] for column in usual]]))[0]


def _light(work: Work) -> Work:
    """A copy without the factorisation that it has cached."""
    return replace(work)
