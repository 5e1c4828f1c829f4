"""From a table to a posterior in one call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack, overload

from ogive.arrays import ColumnLike, TableLike
from ogive.data.assignment import located
from ogive.data.events import occasions_for
from ogive.data.frames import split
from ogive.data.gaps import data_without_gaps
from ogive.data.limits import split_limits
from ogive.data.places import in_system
from ogive.data.targets import implied_likelihood
from ogive.errors import OgiveError
from ogive.inference.spec import LikelihoodLike, MeanLike, Spec
from ogive.kernels.base import Kernel
from ogive.kernels.related import related_in
from ogive.likelihoods.bounds import TO_GUESS
from ogive.likelihoods.labels import Bernoulli
from ogive.model.posterior import Posterior
from ogive.selection.counts import gentler_link
from ogive.selection.one_output import fit_rows
from ogive.selection.scales import for_target
from ogive.threads import entry_point

if TYPE_CHECKING:
    from ogive.multioutput.outputs import Outputs


class Pinned(TypedDict, total=False):
    """The parts of a model that a caller may settle, and the extra columns that a likelihood may take."""

    kernel: Kernel | str | None
    likelihood: LikelihoodLike
    transform: str | None
    bounds: tuple[float | None, float | None] | None
    censored: ColumnLike | None
    noise: LikelihoodLike
    mean: MeanLike
    solver: str
    classify: bool | None
    roles: Mapping[Any, str] | None
    holidays: str | None
    events: TableLike | None
    crs: str | int | None
    sample: str | None
    exposure: ColumnLike | None
    trials: ColumnLike | None
    weights: ColumnLike | None


class _Series(Protocol):
    def to_frame(self) -> Any: ...


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


# A series comes first, since it seems to have every attribute. An array's type does not show its columns.
@overload
def fit(x: TableLike, y: _Series, y_sd: TableLike | None = None, **pinned: Unpack[Pinned]) -> Posterior: ...
@overload
def fit(
    x: TableLike, y: _Frame | Mapping[str, Any], y_sd: TableLike | None = None, **pinned: Unpack[Pinned]
) -> Outputs | Posterior: ...
@overload
def fit(x: TableLike, y: ColumnLike, y_sd: TableLike | None = None, **pinned: Unpack[Pinned]) -> Posterior: ...
@entry_point
def fit(
    x: TableLike,
    y: TableLike | _Series | _Frame,
    y_sd: TableLike | None = None,
    *,
    kernel: Kernel | str | None = None,
    likelihood: LikelihoodLike = None,
    transform: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    noise: LikelihoodLike = None,
    mean: MeanLike = None,
    solver: str = "auto",
    classify: bool | None = None,
    roles: Mapping[Any, str] | None = None,
    holidays: str | None = None,
    events: TableLike | None = None,
    crs: str | int | None = None,
    sample: str | None = None,
    **extras: TableLike | None,
) -> Outputs | Posterior:
    """Chooses a Gaussian process model for a table, and fits it. What you specify stays as given.

    It gives each input a role, and searches over kernels, the target's scale and the kind of noise. The rows may
    have gaps.

    Parameters
    ----------
    x : table
        The inputs: an array, a list, a dict of columns or a data frame.
    y : array_like or table
        The target: numbers, labels, an ordered categorical, or text such as "<0.7" for a censored value. Several
        columns are related outputs.
    y_sd : array_like, optional
        Known error bars: the sd of each value of y.
    kernel, likelihood, noise, mean, solver : optional
        As for `GP`. The rest is still chosen.
    transform : {"none", "log", "logit", "power"}, optional
        Pins the target's scale.
    bounds : (float or None, float or None), optional
        What the target can be. By default it is guessed, and (None, None) is any number.
    classify : bool, optional
        By default a target of text, booleans or just two distinct values is classified, unless something given says
        that it holds numbers.
    roles : dict, optional
        Overrules an input's role, as in {"patient": "group"}: "time", "place", "group" (a random effect),
        "category", "number" or "ignored".
    holidays, events : optional
        Along dates, as for `forecast`.
    crs : str or int, optional
        The coordinates' reference system, such as "EPSG:32632". A GeoDataFrame is converted to it.
    sample : str, optional
        For several outputs, a column of x that is no input, but names the sample that each row was measured on.
    **extras
        `exposure` makes the target counts, and `trials` successes. `weights` is how many readings each row is the
        mean of. `censored` is -1 where the truth is below y, 1 where it is above, and 0 where y was measured.

    Returns
    -------
    Posterior or Outputs
        The second for several columns of y.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 30)
    >>> post = og.fit(x, y)
    >>> post.predict([1.5]).mean.round(1)
    array([1.])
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
    if bounds is not None and classify is None:
        classify = False
    if free and not wide:
        likelihood = implied_likelihood(y, extras, transform, classify)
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
    occasions = occasions_for(data, holidays, events)
    post = fit_rows(spec, data, open, occasions)
    if free and "exposure" in data.extras and "kernel" in open and (gentler := gentler_link(post.core)):
        return fit_rows(spec.replaced(likelihood=gentler), data, open, occasions)
    return post
