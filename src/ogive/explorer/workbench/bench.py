"""The workbench's state: the work, its history, and how it is looked at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from ogive.errors import OgiveError
from ogive.explorer.page import Job, Limits, View
from ogive.explorer.workbench.work import Start, Work
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.spec import Spec
from ogive.likelihoods.noise import Noise

MOST_STEPS, MOST_BYTES_OF_HISTORY = 200, 400e6
MOST_ROWS_SCORED_LIVE = 2000


@dataclass(frozen=True, eq=False)
class Bench(View):
    """`layout.Workbench` adds the page, whose controls all lead back to these methods."""

    title: ClassVar[str] = "Workbench"

    work: Work
    settled: Work  # the work as it was when the present gesture began
    window: tuple[Limits, ...]
    past: tuple[Work, ...] = ()
    future: tuple[Work, ...] = ()
    heights: Limits | None = None  # held during edits, so that the axis does not move under the hand
    selected: int | None = None
    through: tuple[float, ...] | None = None  # the row that slices pass through
    function: bool = True
    observations: bool = True
    draws: bool = False
    components: bool = False
    matrix: bool = False
    goal: str = "none"
    rested: Work | None = None  # the work at which a gesture last paused

    @classmethod
    def on(cls, work: Work) -> Self:
        return cls(work, work, work.origin.window)

    @classmethod
    def starting(cls, start: Start) -> Self | Job:
        bench = cls.on(start.work).but(draws=start.draws)
        return bench.searching() if start.search else bench

    @property
    def is_hurried(self) -> bool:
        """Whether the leave-one-out scores, a third of the time of a move, should wait for the hand to rest."""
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

    def zoomed(self, factor: float) -> Self:
        halves = [((low + high) / 2, factor * (high - low) / 2) for low, high in self.window]
        return self.looking_at(*((middle - half, middle + half) for middle, half in halves))

    def fitting(self) -> Job:
        spec, rows = self.work.spec, self.work.require_posterior().data
        if not spec.learned():
            raise OgiveError("every parameter is locked; unlock those that should be learned")
        return self._learning("Fitting", lambda: (fit_model(spec, rows).spec, ()))

    def searching(self) -> Job:
        """The search of `og.fit`. Labels, counts and a mean that is a function stay as they are."""
        spec, rows = self.work.spec, self.work.rows
        if not len(rows):
            self.work.require_posterior()

        def search() -> tuple[Spec, tuple[str, ...]]:
            from ogive.selection.choice import choose

            kept = type(spec.likelihood)() if spec.likelihood.link else None
            template = Spec(likelihood=kept or Noise(), mean=spec.mean if callable(spec.mean) else None)
            given = {"likelihood"} if kept else set()
            given |= {"mean"} if callable(spec.mean) else set()
            post, findings = choose(template, rows, {"kernel", "mean", "transform", "likelihood"} - given)
            return post.spec, tuple(findings)

        return self._learning("Finding a kernel", search)

    def _learning(self, label: str, learn: Callable[[], tuple[Spec, tuple[str, ...]]]) -> Job:
        def work() -> Callable[[Bench], Bench]:
            spec, findings = learn()

            def change(now: Bench) -> Bench:
                if now.work.origin is not self.work.origin:
                    return now
                held = now.heights if now.work is not now.settled else None  # a drag is under way
                return now.but(work=now.work.with_model(spec, findings), heights=held)

            return change

        return Job(label, work, self)


def _light(work: Work) -> Work:
    """A copy without the factorisation that it has cached."""
    return replace(work)
