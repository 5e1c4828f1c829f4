"""The user's work: a model, its rows, and which of those are switched on. Every edit makes a new one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.data.closures import open_rows
from ogive.data.inputs import Field, Inputs
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.explorer.page import Limits
from ogive.hyperparameters.starts import started_across, started_from_rows
from ogive.inference.fitted import condition
from ogive.inference.spec import Spec
from ogive.kernels.durations import Duration
from ogive.kernels.parameters import Guess, Learn, Parameter, Setting
from ogive.likelihoods.extras import CENSORED
from ogive.model.posterior import Posterior
from ogive.queries.checks import left_out_scores
from ogive.queries.importance import quick_indices

if TYPE_CHECKING:
    from ogive.explorer.workbench.choice import Choice

ADDED = -1  # the line of a row that no file has
SLIDER_REACH = {"period": 3.0}  # as a factor either way; for the other parameters it is 20
FEWEST_FOR_SCALES = 6


@dataclass(frozen=True, eq=False)
class Origin:
    """Where the rows came from. `window` has the limits at which each input is first shown."""

    title: str
    window: tuple[Limits, ...]
    account: str = ""
    choice: "Choice | None" = None  # if they came from a table
    data: Data | None = None  # then its rows, before any edit
    notes: dict[str, Any] = field(default_factory=dict)  # for the model file
    heights: Limits | None = None  # always in view, so that there is room to add points


def lines_of(data: Data) -> Array:
    is_numbered = data.index is not None and data.index.dtype.kind == "i"
    return np.asarray(data.index)[data.used] if is_numbered else np.arange(len(data))


def plain_rows(x: Any = (), y: Any = ()) -> Data:
    """Rows of one numeric input, of which there may be none."""
    return Data(Inputs((Field("x"),), "vector"), np.array(x, float)[:, None], np.array(y, float))


@dataclass(frozen=True, eq=False)
class Work:
    """`ranges` has the ends of each parameter's slider. The posterior `given` is shown until the first edit.

    `lines` has each row's position in the table that it came from.
    """

    spec: Spec
    data: Data
    active: Array
    lines: Array
    origin: Origin
    ranges: tuple[Limits, ...] = ()
    findings: tuple[str, ...] = ()
    given: Posterior | None = None

    @classmethod
    def of(cls, spec: Spec, data: Data, origin: Origin) -> Self:
        return cls(spec, data, np.ones(len(data), bool), lines_of(data), origin).with_model(spec)

    @cached_property
    def rows(self) -> Data:
        return self.data if self.active.all() else self.data.take(self.active)

    @cached_property
    def post(self) -> Posterior | None:
        if self.given is not None or not len(self.rows):
            return self.given
        spec = self.spec.suited_to(self.rows)
        rows = open_rows(spec.closed, self.rows)
        spec.fixed().require_valid(rows)  # here even an unlocked noise stays where its slider is
        return Posterior(condition(spec, rows), self.origin.notes)

    @cached_property
    def scores(self) -> dict[str, float]:
        """Those of leave-one-out prediction."""
        return left_out_scores(self.post.core) if self.post else {}

    @cached_property
    def shares(self) -> dict[int, float]:
        """Each input's total Sobol index by its position, the largest first. Related outputs have none."""
        if self.post is None or self.spec.outputs is not None:
            return {}
        indices = quick_indices(self.post.core)
        totals = zip(indices.blocks, indices.shares[:, 1].tolist(), strict=True)
        return {block[0]: total for block, total in totals if len(block) == 1}

    def require_posterior(self) -> Posterior:
        if self.post is None:
            raise OgiveError("no point is switched on, so there is no posterior yet; click the plot to add one")
        return self.post

    def _edited(self, **changes: Any) -> Self:
        return replace(self, given=None, **changes)

    def with_model(self, spec: Spec, findings: tuple[str, ...] = ()) -> Self:
        """Parameters without a value get the one that learning would start from. Sliders centre on the values."""
        if len(self.rows) >= FEWEST_FOR_SCALES or len(self.origin.window) > 1:
            rows = self.rows if len(self.rows) else self.data
            spec, guesses = started_from_rows(spec, open_rows(spec.closed, rows))
        else:
            spec, guesses = started_across(spec, self.rows, self.origin.window[0])
        return self._edited(spec=spec, ranges=tuple(map(_range, spec.parameters(), guesses)), findings=findings)

    def with_model_of(self, post: Posterior) -> Self:
        """Its parameters, and the doubt that it finds in each row's blanks."""
        work = replace(self, data=post.core.weighed(self.data)) if self.data.blanks else self
        return work.with_model(post.core.spec, tuple(post.notes.get("search", ())))

    def with_posterior(self, post: Posterior) -> Self:
        """One that was fitted to the rows that are switched on. It is shown as it is, until the first edit."""
        return replace(self.with_model_of(post), given=Posterior(post.core, self.origin.notes | dict(post.notes)))

    def with_value(self, position: int, value: float) -> Self:
        parameter = self.spec.parameters()[position]
        value = parameter.role.check(parameter.name, Duration(value) if parameter.in_days else value)
        if value == parameter.value:  # as when a slider is let go
            return self
        return self._with_setting(position, parameter.at(value) if parameter.learned else value)

    def with_lock(self, position: int, locked: bool) -> Self:
        value = self.spec.parameters()[position].value or 0.0
        return self._with_setting(position, value if locked else Learn(value))

    def _with_setting(self, position: int, setting: Setting) -> Self:
        settings = (setting if k == position else one.setting for k, one in enumerate(self.spec.parameters()))
        return self._edited(spec=self.spec.with_settings(settings), findings=())

    def moved(self, row: int, x: Any, y: float) -> Self:
        """`x` has a value for each of the first inputs."""
        inputs, values = self.data.x.copy(), self.data.y.copy()
        inputs[row, : np.size(x)], values[row] = x, self._observable(y)
        return self._edited(data=replace(self.data, x=inputs, y=values))

    def added(self, x: Any, y: float) -> Self:
        """The new row has the usual error bar and exposure, if rows have those."""
        data = self.data
        extras = {name: np.append(own, np.median(own) if len(own) else 1.0) for name, own in data.extras.items()}
        if CENSORED.name in extras:
            extras[CENSORED.name][-1] = CENSORED.neutral
        inputs = np.vstack([data.x, data.inputs.filled(np.atleast_2d(np.array(x, float)))])
        grown = replace(data, x=inputs, y=np.append(data.y, self._observable(y)), kept=None, extras=extras)
        grown = replace(grown, blanks=data.blanks_after(np.zeros((1, len(data.inputs.fields)), bool)))
        return self._edited(data=grown, active=np.append(self.active, True), lines=np.append(self.lines, ADDED))

    def toggled(self, row: int) -> Self:
        return self._edited(active=self.active ^ (np.arange(len(self.data)) == row))

    def without(self, row: int) -> Self:
        return self.only(np.arange(len(self.data)) != row)

    def only(self, rows: Array) -> Self:
        return self._edited(data=self.data.take(rows), active=self.active[rows], lines=self.lines[rows])

    def _observable(self, y: float) -> float:
        """The nearest value that the target can take."""
        if self.data.classes:
            return float(np.clip(round(y), 0, len(self.data.classes) - 1))
        if self.spec.likelihood.discrete:
            return float(max(round(y), 0))
        limits = self.spec.replaced(bounds=self.spec.bounds.given_way_to(np.array([y]))).limits
        return float(np.clip(y, limits.low, limits.high))


@dataclass(frozen=True, eq=False)
class Start:
    """Work to open the workbench on. With `search`, its model is a first guess, shown while a better is sought."""

    work: Work
    search: bool = False
    draws: bool = False


def _range(parameter: Parameter, guess: Guess) -> Limits:
    value = float(parameter.value or 0.0)
    if parameter.role.domain == "real":
        return value - 2 * guess.stride, value + 2 * guess.stride
    if parameter.role.domain == "fraction":
        return 0.0, 1.0
    reach, middle = SLIDER_REACH.get(parameter.name, 20.0), value or guess.starts[0]
    # A value that learning drove far out keeps the ordinary ones within reach.
    low, high = min(middle / reach, guess.typical), middle * reach
    if reach > 3:
        high = max(high, min(guess.typical, middle * 1e9))
    return low, high
