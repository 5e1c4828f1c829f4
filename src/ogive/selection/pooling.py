"""Pools two models of a table, a smooth one and an additive one, in one process whose kernel is their sum.

Each is learned by itself, and the sum then learns only its amplitudes. That predicts about as well as the average
of the two models' predictions, and better than the sum learned at once, which has twice the lengths to overfit.
"""

import math
from collections.abc import Iterator

from ogive.kernels.additive import Additive
from ogive.kernels.base import Kernel
from ogive.kernels.monotone import Ranked
from ogive.kernels.parameters import Learn, LogNormal, Parameter, Setting
from ogive.queries.terms import columns_of
from ogive.selection.search import Rival, Search
from ogive.selection.terms import EFFECTS, STEPS, TABLE_COLUMNS

FEWEST_ROWS = 20
FIRM = 0.5  # the prior sd of a pooled term's log amplitude, around half of its variance
NAME = "pooling with an additive term on ranks"


def with_steps(search: Search) -> Iterator[Rival]:
    best, columns, rows = search.best, search.columns, search.rows
    positions = sorted({*columns.others, *columns.groups, *columns_of(best.terms.get(EFFECTS, Additive()))})
    is_dated = columns.time is not None and rows.inputs.columns[columns.time].is_time
    if len(positions) < TABLE_COLUMNS or not columns.others or is_dated or len(rows) < FEWEST_ROWS or search.alone:
        return
    steps = {STEPS: Ranked(Additive(), columns=search.make.named(positions))}
    likelihood = search.template.likelihood if best.spec.is_exact else best.spec.likelihood
    alone = search.learned(best.without(EFFECTS) | steps, likelihood=likelihood, mean=search.template.mean)
    if alone is None or EFFECTS not in best.terms:
        yield Rival("an additive term on ranks", alone)
        return
    halves = {EFFECTS: _half(best.terms[EFFECTS]), STEPS: _half(alone.terms[STEPS])}
    noisier = max(best, alone, key=lambda one: one.spec.noise.sd if one.spec.is_exact else 0.0)
    pooled = search.climbed(best.terms | halves, likelihood=noisier.spec.likelihood)
    # Its lengths look given, but were learned: it pays for them as the two models do on average.
    paid = sum(one.fit - one.score for one in (best, alone)) / 2
    yield Rival(NAME, pooled, 0.0 if pooled is None else paid - (pooled.fit - pooled.score))


def _half(term: Kernel) -> Kernel:
    def setting(one: Parameter) -> Setting:
        assert one.value is not None
        size = one.value / math.sqrt(2)
        return Learn(size, prior=LogNormal(size, FIRM)) if one.name == "sd" and one.learned else one.value

    return term.with_settings(map(setting, term.parameters()))
