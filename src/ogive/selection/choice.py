"""The order in which `og.fit` makes the choices that the user left open."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.kernels.linear import Constant
from ogive.likelihoods.counts import NegativeBinomial
from ogive.model.posterior import Posterior
from ogive.selection.contest import Contest
from ogive.selection.counts import may_be_counts, try_counts
from ogive.selection.large_map import choose_large_map
from ogive.selection.noise import try_other_noise
from ogive.selection.scales import may_transform, try_other_scales
from ogive.selection.series import choose_series
from ogive.selection.table import choose_table, is_map
from ogive.solvers.base import shuffled_rows

Chosen: TypeAlias = tuple[FittedModel, list[str]]  # a model, and sentences on how it was chosen

SEARCH_ROWS = 1500  # a table or a map with clearly more rows is searched on so many, then learned on all


def choose(template: Spec, data: Data, open: set[str]) -> Chosen:
    """The best posterior, and sentences on the choices. `open` names the parts of the template to choose."""
    if not may_transform(template):
        open = open - {"transform"}
    series = [column.kind != "category" for column in data.inputs.columns] == [True]
    if not open or (not template.is_exact and not (series and "kernel" in open)):
        return fit_model(template, data), []
    template.require_valid(data)
    distinct = _without_copies(data) if template.is_exact else data
    post, notes = _search(template, distinct, open, series)
    if distinct is data:
        return post, notes
    copies = f"Learned without the rows that copy another exactly ({len(data) - len(distinct):,})."
    return condition(post.spec.bound_to(data), data), [copies, *notes]


def chosen(template: Spec, data: Data, open: set[str]) -> Chosen:
    """The same, on the rows as they were given."""
    post, notes = choose(template, data, open)
    return replace(post, data=data), notes


def _search(template: Spec, data: Data, open: set[str], series: bool) -> Chosen:
    mapped = is_map(data)
    large = len(data) > (4 / 3 if mapped else 2) * SEARCH_ROWS

    def structure(rows: Data, open: set[str]) -> Contest:
        if "kernel" in open and series:
            return Contest(*choose_series(template, rows, open))
        if "kernel" in open:
            return choose_table(template, rows, open, may_add_scale=mapped or not large)
        contest = Contest(fit_model(template, rows))
        if "transform" in open:
            try_other_scales(contest, template)
        return contest

    searched = data.take(shuffled_rows(data.x)[:SEARCH_ROWS]) if large and not series else data
    contest = structure(searched, open)
    if "likelihood" in open:
        try_other_noise(contest, lambda rows: structure(rows, open - {"transform"}), reluctant=large)
    if {"likelihood", "transform"} <= open and may_be_counts(data):
        with suppress(OgiveError):
            try_counts(contest, *choose(template.replaced(likelihood=NegativeBinomial()), data, open & {"kernel"}))
    spec, notes = contest.best.spec, contest.notes
    if searched is data:
        return contest.best, notes
    if "kernel" in open and len(spec.kernel.terms) > 1 and not mapped:  # each step on all the rows would be slow
        return condition(spec, data), [f"Chose and learned on {SEARCH_ROWS:,} random rows.", *notes]
    notes = [f"Chose on {SEARCH_ROWS:,} random rows, then learned on all.", *notes]
    if mapped and "kernel" in open and spec.is_exact and not isinstance(spec.kernel, Constant):
        contest = choose_large_map(spec, data)
        return contest.best, notes + contest.notes
    return fit_model(spec, data), notes


def _without_copies(data: Data) -> Data:
    """A row entered twice says that there is no noise, and a model would believe it.

    Equal rows are true replicates if the readings are coarse, or if repeated inputs mostly differ in y.
    """
    readings = len(np.unique(data.y))
    if readings == len(data):
        return data
    rows = np.column_stack([data.y, data.x])
    order = np.lexsort(rows.T)
    changes = np.diff(rows[order], axis=0) != 0
    repeated = ~changes[:, 1:].any(axis=1)
    copies = repeated & ~changes[:, 0]
    if 3 * copies.sum() <= repeated.sum() or 4 * readings < min(len(data) - copies.sum(), 400):
        return data
    return data.take(np.sort(order[np.append(True, ~copies)]))


def presented(post: FittedModel, notes: list[str]) -> Posterior:
    return Posterior(post, {"search": notes} if notes else {})
