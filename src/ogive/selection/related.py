"""Chooses a model for several outputs: each one's scale, and which are better off alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import located, placed, sites_of
from ogive.data.frames import read_cells, split
from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.data.samples import SampleNames, sample_label, with_samples
from ogive.data.wide import Wide
from ogive.errors import OgiveError
from ogive.hyperparameters.blanks import relearned_with_blanks, search_with_blanks
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.uncertainty import with_uncertain_parameters
from ogive.inference.ensemble import Spread
from ogive.inference.fitted import Fitted, FittedModel, condition
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.occasions import Occasions
from ogive.kernels.radial import Matern
from ogive.kernels.related import Related, on_column, related_in
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import name_of, scale_of_output
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.multioutput.shared_errors import names_column
from ogive.queries.outputs import FittedOutput, correlations
from ogive.selection.choice import SEARCH_ROWS, Chosen, Draft, choose, draft, presented
from ogive.selection.joint import FEWEST_FOR_BLOCKS
from ogive.selection.one_output import closures, completed, fit_rows
from ogive.selection.samples import sample_of
from ogive.selection.scales import for_target, may_transform
from ogive.selection.terms import Columns, around_the_globe

RELATED, SURELY_RELATED = 3.0, 6.0  # in log evidence; slow curves often reach the first by chance
STRONG = 0.5  # a weaker correlation takes under 14% off the error in the longest gap
WORTH_BORROWING = 2.0  # in the sum of an output's leave-one-out log densities
CLEARLY_CLOSER = 0.85  # as a share of its leave-one-out error
WORTH_A_LOG = 3.0  # in log evidence
LEAST_CROWDED, MOST_CROWDED = 0.01, 0.6  # learned parameters for each value

Scales: TypeAlias = dict[str, str | None]


def fit_long(template: Spec, data: Data, open: set[str]) -> Posterior:
    outputs = template.bound_to(data).outputs
    assert outputs is not None
    return _in_a_set_order(lambda rows: choose(template, rows, open), data, outputs.position)


def fit_wide(
    template: Spec, x: Any, y: Any, y_sd: Any, open: set[str], sample: str | None, roles: Any, crs: Any
) -> Outputs:
    """Each output's own search settles its scale. It is finished only where borrowing has a mark to beat."""
    if not template.is_exact:
        raise OgiveError(
            f"several columns of y take Gaussian noise, not {template.likelihood.name}; fit each by itself, or for "
            'counts and labels stack them in one column and use kernel="matern * related"'
        )
    named, x = (None, x) if sample is None else SampleNames.taken_from(x, sample)
    _, _, columns = split(x)
    wide, rows = Wide.read(x, y, y_sd, len(read_cells(columns[0], "x").values) if columns else 0).placed(x, roles)
    pinned = bool(related_in(template.kernel))
    rows = placed(rows, crs)
    own = {name: _by_itself(template, x, wide, name, open, pinned, roles, crs) for name in wide.names}
    searches = {name: _drafted(*one) for name, one in own.items()}
    alone = {name: search.model() for name, search in searches.items()}
    transforms = {name: _scale_of(post) for name, post in alone.items()}
    related = Related(levels=wide.names, columns=wide.long(rows, transforms).inputs.names[-1])
    shared = template.replaced(transform=None, bounds=Bounds())
    if "transform" in open:
        transforms = _with_more_logs(shared, wide, rows, transforms, related)
    if pinned:
        shared = shared.replaced(kernel=on_column(template.kernel, related))
    elif "kernel" not in open:
        shared = shared.replaced(kernel=add_up([term * related for term in template.kernel.terms]))

    def fitted(long: Data) -> Chosen:
        if "kernel" not in open:
            return fit_model(shared, long), []
        return choose(
            shared.replaced(kernel=(around_the_globe(sites_of(long), long) or Matern()) * related),
            long,
            {"kernel"},
            list(alone.values()),
        )

    long = wide.long(rows, transforms)
    if "kernel" in open or names_column(template.kernel, sample_label(long)):
        long = with_samples(long, named)
    joint = _in_a_set_order(fitted, long, len(rows.inputs.fields))
    guessed = joint.core.spec.replaced(scale_is_guessed="transform" in open)  # each output's own, that is
    joint = Posterior(replace(joint.core, spec=guessed), joint.notes)
    apart = [] if pinned else _better_alone(joint.core, searches, transforms)
    better = {name: _fit_alone(*own[name], searches[name]) for name in apart}
    bounds = {name: post.spec.bounds for name, post in alone.items()}
    return Outputs(joint, transforms, bounds, better, {}, rows.index, named)


def _by_itself(
    template: Spec, x: Any, wide: Wide, name: str, open: set[str], pinned: bool, roles: Any, crs: Any
) -> tuple[Spec, Data, set[str]]:
    """One output's template, rows and open parts. Under a `pinned` joint kernel only the scale is wanted."""
    values, bars = wide.column(name)
    data = located(data_without_gaps(x, {name: values}, bars, roles=roles), crs)
    if pinned:
        open = open & {"transform"} if may_transform(template) else set()
        template = template.replaced(kernel=Matern(), likelihood=Noise(), mean="constant")
    elif len(sds := template.noise.parameters()) == len(wide.names):
        template = template.replaced(likelihood=Noise(sds[wide.names.index(name)].setting))
    return template, data, open


def _drafted(template: Spec, data: Data, open: set[str]) -> Draft:
    """On all its rows, closed or not, so that it can be compared with the joint model."""
    template = for_target(template, data)
    if data.blanks is None and not template.closed:
        return draft(template, data, open)
    return Draft.of(search_with_blanks(lambda rows: choose(template, rows, open), template, data))


def _fit_alone(template: Spec, data: Data, open: set[str], search: Draft) -> Posterior:
    """What `og.fit` makes of the column, from the search that has been begun if that serves."""
    if closures(for_target(template, data), data, open, Occasions()):
        return fit_rows(template, data, open)
    return completed(*search.finished())


def _scale_of(alone: FittedModel) -> str | None:
    """What was taken for counts goes on a log scale, shifted by one if it has zeros."""
    if alone.spec.likelihood.link:
        return "log" if alone.data.y.all() else "log1p"
    return name_of(alone.spec.transform)


def _with_more_logs(spec: Spec, wide: Wide, rows: Data, transforms: Scales, related: Related) -> Scales:
    """An output with few values shows little skew, but may follow one that is in logs far better in logs too."""
    positive = dict(zip(wide.names, np.nanmin(wide.y, axis=0) > 0, strict=True))
    rival = {name: own or ("log" if positive[name] else None) for name, own in transforms.items()}
    if rival == transforms or not {"log", "log1p"} & set(transforms.values()):
        return transforms
    before = sample_of(wide.long(rows, transforms), Columns(), SEARCH_ROWS)
    after = sample_of(wide.long(rows, rival), Columns(), SEARCH_ROWS)
    old, new = (fit_model(spec.replaced(kernel=Matern() * related), data).log_evidence for data in (before, after))
    jacobian = -after.y[after.y != before.y].sum()
    return rival if new + jacobian > old + WORTH_A_LOG else transforms


def _better_alone(joint: FittedModel, alone: dict[str, Draft], transforms: Scales) -> list[str]:
    """Leave-one-out sees only gaps of one row, which an output's own neighbours fill, so it judges doubtful ties.

    A sure and strong tie pays in long gaps, those that later updates will bring included.
    """
    spec, ties = joint.spec, correlations(joint).abs()
    is_large = joint.conditioned.solver.holds_matrices and len(joint.data) > FEWEST_FOR_BLOCKS
    evidence = objective(spec, joint.data, "vecchia" if is_large and spec.solver == "auto" else None)
    evidence.adapt(spec)
    together = evidence.value(spec)

    def borrows(name: str, search: Draft) -> bool:
        own = search.model()
        count = len(own.data)
        if count <= own.process.design.columns.shape[1] or not np.ptp(own.data.y):
            return False
        gain = together - evidence.value(_cut_off(spec, name))
        enough = (count - 1) / 2  # a handful of values cannot show more
        if gain > min(SURELY_RELATED, enough) and ties[name].drop(name).max() > STRONG:
            return True
        return gain > min(RELATED, enough) and _gains(
            FittedOutput(joint, name, scale_of_output(transforms[name]), own.spec.bounds), search.finished()[0]
        )

    return [name for name, search in alone.items() if not borrows(name, search)]


def _cut_off(spec: Spec, name: str) -> Spec:
    """The same model, with this output independent of the others."""
    ties = [one.name == "loadings" and str(one.column).rpartition(", ")[0] == name for one in spec.learned()]
    return spec.with_unconstrained(np.where(ties, 0.0, spec.unconstrained()))


def _gains(joint: Fitted, alone: FittedModel) -> bool:
    """Alone, an output can also have heavy tails or uneven noise, so much smaller errors count by themselves."""
    y = alone.data.y
    new, old = joint.left_out(), alone.left_out()
    closer = np.linalg.norm(new.quantile(0.5) - y) < CLEARLY_CLOSER * np.linalg.norm(old.quantile(0.5) - y)
    return bool(closer or np.sum(new.log_density(y) - old.log_density(y)) > WORTH_BORROWING)


def _in_a_set_order(fitted: Callable[[Data], Chosen], data: Data, position: int) -> Posterior:
    """Learns with the levels in an order that their values decide, so that their names cannot sway any choice."""
    fields, codes = data.inputs.fields, data.x[:, position].astype(int)
    levels = fields[position].levels
    if not levels:
        post, notes = fitted(data)
        return presented(_widened(relearned_with_blanks(post, data)), notes)
    order = sorted(range(len(levels)), key=lambda code: _shape(data.y[codes == code]))
    field, x = replace(fields[position], levels=tuple(levels[code] for code in order)), data.x.copy()
    x[:, position] = np.argsort(order)[codes]
    inputs = replace(data.inputs, fields=(*fields[:position], field, *fields[position + 1 :]))
    ordered = replace(data, inputs=inputs, x=x)
    post, notes = fitted(ordered)
    post = _widened(relearned_with_blanks(post, ordered))
    data = replace(data, blanks=post.data.blanks)
    spec, spread = post.spec.bound_to(data), post.spread
    if spread is not None:
        spread = Spread(
            np.array([post.spec.with_unconstrained(one).bound_to(data).unconstrained() for one in spread.points]),
            spread.scales,
        )
    return presented(condition(spec, data, post.solver).with_spread(spread), notes)


def _widened(post: FittedModel) -> FittedModel:
    """Each output brings an amplitude, loadings and a noise to learn, too many for a few other values to cover."""
    post = with_uncertain_parameters(post)
    crowding = min(len(post.spec.learned()) / len(post.data), MOST_CROWDED)
    if not post.spec.is_exact or crowding < LEAST_CROWDED:
        return post
    spread = post.spread or Spread(post.spec.unconstrained()[None], np.ones(1))
    return post.with_spread(replace(spread, scales=spread.scales * (1 + crowding) ** 2))


def _shape(y: Array) -> tuple[int, float]:
    """Something that tells outputs apart and is free of their units."""
    return -len(y), float(np.mean(np.abs(y - y.mean())) / (y.std() or 1.0)) if len(y) else 0.0
