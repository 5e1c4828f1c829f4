"""From a table to a posterior in one call."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack, overload

from ogive.data.assignment import located
from ogive.data.closures import closures_in, open_rows
from ogive.data.events import occasions_for
from ogive.data.frames import split
from ogive.data.gaps import data_without_gaps
from ogive.data.limits import split_limits
from ogive.data.places import in_system
from ogive.data.rows import Data
from ogive.data.targets import implied_likelihood
from ogive.errors import OgiveError
from ogive.hyperparameters.blanks import search_with_blanks
from ogive.hyperparameters.uncertainty import with_uncertain_parameters
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel
from ogive.kernels.occasions import Occasions
from ogive.kernels.related import related_in
from ogive.likelihoods.bounds import TO_GUESS
from ogive.likelihoods.labels import Bernoulli
from ogive.model.posterior import Posterior
from ogive.selection.choice import choose, presented
from ogive.selection.scales import for_target
from ogive.threads import entry_point

if TYPE_CHECKING:
    from ogive.multioutput.outputs import Outputs


class Pinned(TypedDict, total=False):
    """The parts of a model that a caller may settle, and the extra columns that a likelihood may take."""

    kernel: Kernel | str | None
    likelihood: Any
    transform: str | None
    bounds: tuple[float | None, float | None] | None
    censored: Any
    noise: Any
    mean: Any
    solver: str
    classify: bool | None
    roles: Mapping[Any, str] | None
    holidays: str | None
    events: Any
    crs: Any
    sample: str | None
    exposure: Any
    trials: Any
    weights: Any


class _Series(Protocol):
    def to_frame(self) -> Any: ...


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


# A series comes first, since it seems to have every attribute. An array's type does not show its columns.
@overload
def fit(x: Any, y: _Series, y_sd: Any = None, **pinned: Unpack[Pinned]) -> Posterior: ...
@overload
def fit(
    x: Any, y: _Frame | Mapping[str, Any], y_sd: Any = None, **pinned: Unpack[Pinned]
) -> "Outputs | Posterior": ...
@overload
def fit(x: Any, y: Any, y_sd: Any = None, **pinned: Unpack[Pinned]) -> Posterior: ...
@entry_point
def fit(
    x: Any,
    y: Any,
    y_sd: Any = None,
    *,
    kernel: Kernel | str | None = None,
    likelihood: Any = None,
    transform: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    noise: Any = None,
    mean: Any = None,
    solver: str = "auto",
    classify: bool | None = None,
    roles: Mapping[Any, str] | None = None,
    holidays: str | None = None,
    events: Any = None,
    crs: Any = None,
    sample: str | None = None,
    **extras: Any,
) -> "Outputs | Posterior":
    """Chooses and fits a model for arrays or data frames that may have gaps. What you specify stays as given.

    A target of text, booleans or just two distinct values is classified, unless something given says that it
    holds numbers; `classify` settles the matter either way. With an `exposure`, it holds counts, and with
    `trials` successes. An ordered categorical is taken for ordered classes.
    `roles` overrules the role of an input, as in {"patient": "group"}.
    Along dates, `holidays` and `events` are as in `og.forecast`.
    `crs` is the coordinates' reference system, such as "EPSG:32632"; a GeoDataFrame is converted to it.
    `bounds` say what it can be; left out they are guessed, and (None, None) is any number. `censored` is -1
    where the truth is below y, 1 where it is above, and 0 where y was measured.
    Several columns of y are related outputs, and the result is then an `og.Outputs`. For those,
    `sample` is a column of x that is no input, but names the sample that each row was measured on.
    """
    x = in_system(x, crs)
    free, wide = likelihood is None and noise is None, len(split(y, "y")[2]) > 1
    if wide and (classify or any(column is not None for column in extras.values())):
        raise OgiveError(
            "several columns of y hold plain numbers, without exposures, weights or classes; fit each by itself"
        )
    if wide and any(split_limits(column) for column in split(y, "y")[2]):
        raise OgiveError("several columns of y take no limits such as <0.7; fit a column that has them by itself")
    if sample is not None and not wide:
        raise OgiveError("sample ties the outputs of a row together; give several columns of y, or leave it out")
    if (holidays is not None or events is not None) and (wide or kernel is not None):
        remedy = "fit each column of y by itself" if wide else 'leave it out, or add days(holidays="US") to it'
        raise OgiveError(f"holidays and events are terms of the kernel that is chosen for one series; {remedy}")
    extras["y_sd"] = y_sd
    if free and not wide:
        likelihood = implied_likelihood(y, extras, transform, False if bounds and classify is None else classify)
    ends = TO_GUESS if bounds is None else bounds
    spec = Spec(kernel, likelihood, mean, solver, transform, noise=noise, bounds=ends)
    given = {
        "kernel": kernel,
        "mean": mean,
        "transform": transform,
        "likelihood": likelihood if free else spec.likelihood,
    }
    open, related = {part for part, value in given.items() if value is None}, related_in(spec.kernel)
    if wide or related:
        from ogive.selection.related import fit_long, fit_wide
    if wide:
        return fit_wide(spec, x, y, y_sd, open, sample, roles, crs)
    data = located(data_without_gaps(x, y, extras, spec.likelihood, related[0] if related else None, roles), crs)
    if free and len(data.classes) == 2:
        spec = spec.replaced(likelihood=Bernoulli())
    if related:
        return fit_long(for_target(spec, data), data, open - {"likelihood"})
    return fit_rows(spec, data, open, occasions_for(data, holidays, events))


def fit_rows(template: Spec, data: Data, open: set[str], occasions: Occasions | None = None) -> Posterior:
    """`fit`, on rows that have been read. `open` names the parts of the template to choose."""
    spec = for_target(template, data)
    occasions = occasions or Occasions()
    if "kernel" in open and spec.bounds.low == 0 and (closed := closures_in(data, occasions)):
        spec = template.replaced(closed=closed.bind(data.inputs.columns, data.x), bounds=spec.bounds)
        data = open_rows(spec.closed, data)
        spec = for_target(spec, data)
    post, notes = search_with_blanks(lambda rows: choose(spec, rows, open, (), occasions), spec, data)
    return presented(with_uncertain_parameters(post), notes)
