"""The order in which `og.fit` makes the choices that the user left open."""

from contextlib import suppress

import numpy as np

from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.kernels.linear import Constant
from ogive.likelihoods.counts import NegativeBinomial
from ogive.likelihoods.noise import Noise
from ogive.model.gp import GP
from ogive.model.posterior import Posterior
from ogive.selection.contest import Contest
from ogive.selection.counts import may_be_counts, try_counts
from ogive.selection.large_map import choose_large_map
from ogive.selection.noise import try_other_noise
from ogive.selection.scales import may_transform, try_other_scales
from ogive.selection.series import choose_series
from ogive.selection.table import choose_table, is_map
from ogive.solvers.base import shuffled_rows

SEARCH_ROWS = 1500  # a table or a map with clearly more rows is searched on so many, then learned on all


def choose(template: GP, data: Data, open: set[str]) -> tuple[Posterior, list[str]]:
    """The best posterior, and sentences on the choices. `open` names the parts of the template to choose."""
    if not may_transform(template):
        open = open - {"transform"}
    series = [column.kind != "category" for column in data.inputs.columns] == [True]
    if not open or (not isinstance(template.likelihood, Noise) and not (series and "kernel" in open)):
        return template.fit_data(data), []
    template.require_valid(data)
    distinct = _without_copies(data) if isinstance(template.likelihood, Noise) else data
    post, notes = _search(template, distinct, open, series)
    if distinct is data:
        return post, notes
    copies = f"Learned without the rows that copy another exactly ({len(data) - len(distinct):,})."
    return post.gp.bound_to(data).condition(data), [copies, *notes]


def chosen(template: GP, data: Data, open: set[str]) -> Posterior:
    """The best posterior, with those sentences among its notes."""
    post, notes = choose(template, data, open)
    return Posterior(post.gp, data, post.conditioned, {"search": notes} if notes else {})


def _search(template: GP, data: Data, open: set[str], series: bool) -> tuple[Posterior, list[str]]:
    mapped = is_map(data)
    large = len(data) > (4 / 3 if mapped else 2) * SEARCH_ROWS

    def structure(rows: Data, open: set[str]) -> Contest:
        if "kernel" in open and series:
            return Contest(*choose_series(template, rows, open))
        if "kernel" in open:
            return choose_table(template, rows, open, may_add_scale=mapped or not large)
        contest = Contest(template.fit_data(rows))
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
    gp, notes = contest.best.gp, contest.notes
    if searched is data:
        return contest.best, notes
    if "kernel" in open and len(gp.kernel.terms) > 1 and not mapped:  # each step on all the rows would be slow
        return gp.condition(data), [f"Chose and learned on {SEARCH_ROWS:,} random rows.", *notes]
    notes = [f"Chose on {SEARCH_ROWS:,} random rows, then learned on all.", *notes]
    if mapped and "kernel" in open and isinstance(gp.likelihood, Noise) and not isinstance(gp.kernel, Constant):
        contest = choose_large_map(gp, data)
        return contest.best, notes + contest.notes
    return gp.fit_data(data), notes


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
