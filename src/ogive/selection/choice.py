"""The order in which `og.fit` makes the choices that the user left open."""

from ogive.likelihoods.noise import Noise
from ogive.model.data import Data
from ogive.model.gp import GP
from ogive.model.posterior import Posterior
from ogive.selection.contest import Contest
from ogive.selection.noise import try_other_noise
from ogive.selection.scales import may_transform, try_other_scales
from ogive.selection.series import choose_series
from ogive.selection.table import choose_table
from ogive.solvers.base import shuffled_rows

SEARCH_ROWS = 1500  # a larger table is searched on this many of its rows, then learned on all


def choose(template: GP, data: Data, open: set[str]) -> tuple[Posterior, list[str]]:
    """The best posterior, and sentences on the choices. `open` names the parts of the template to choose."""
    if not may_transform(template):
        open = open - {"transform"}
    series = [column.kind != "category" for column in data.inputs.columns] == [True]
    if not open or (not isinstance(template.likelihood, Noise) and not (series and "kernel" in open)):
        return template.fit_data(data), []
    template.require_valid(data)
    searched = data if series or len(data) <= 2 * SEARCH_ROWS else data.take(shuffled_rows(data.x)[:SEARCH_ROWS])

    def structure(rows: Data, open: set[str]) -> Contest:
        if "kernel" in open:
            return Contest(*choose_series(template, rows, open)) if series else choose_table(template, rows, open)
        contest = Contest(template.fit_data(rows))
        if "transform" in open and len(rows) >= 10:
            try_other_scales(contest, template)
        return contest

    contest = structure(searched, open)
    if "likelihood" in open:
        try_other_noise(contest, lambda rows: structure(rows, open - {"transform"}))
    if searched is data:
        return contest.best, contest.notes
    return contest.best.gp.fit_data(data), [f"Chose on {SEARCH_ROWS:,} random rows.", *contest.notes]
