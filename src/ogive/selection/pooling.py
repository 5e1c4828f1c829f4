"""Pools two models of a table, a smooth one and an additive one, in one process whose kernel is their sum.

Each is learned by itself, and the sum then learns only its amplitudes. That predicts about as well as the average
of the two models' predictions, and better than the sum learned at once, which has twice the lengths to overfit.
"""

import math
from collections.abc import Iterator

import numpy as np

from ogive.data.folds import shuffled
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.kernels.additive import Additive
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.monotone import Ranked
from ogive.kernels.parameters import Learn, LogNormal, Parameter, Setting
from ogive.likelihoods.noise import Noise
from ogive.queries.terms import columns_of
from ogive.selection import candidates
from ogive.selection.candidates import Candidate
from ogive.selection.search import Rival, Search
from ogive.selection.terms import EFFECTS, FINE_EFFECTS, STEPS, TABLE_COLUMNS

FEWEST_ROWS, ROWS_TO_GIVE_UP = 20, 600
FIRM = 0.5  # the prior sd of a pooled term's log amplitude, around its share of its variance
FIRM_NOISE, LEAST_SHARE = 0.3, 0.1
HOPELESS = -4.0  # the additive model's lead in log evidence, over the root of the rows
ROUGHLY = 0.5  # in log evidence; the last steps on many weights change no prediction
SMOOTH = EFFECTS, FINE_EFFECTS
POOLING = "pooling with an additive term on ranks"


def steps_alone(search: Search) -> Iterator[Rival]:
    if EFFECTS not in search.best.terms and _positions(search):
        yield Rival("an additive term on ranks", _with_steps(search))


def pooled(search: Search) -> Iterator[Rival]:
    best = search.best
    if EFFECTS not in best.terms or not _positions(search):
        return
    if (alone := _with_steps(search, best.fit + HOPELESS * math.sqrt(len(search.rows)))) is None:
        return
    # Evidence alone would give all to one of them, though their errors differ enough to cancel in part.
    lead = (alone.score - best.score) / math.sqrt(len(search.rows))
    if lead < HOPELESS:
        yield Rival(POOLING, None)
        return
    share = min(max((1 + math.tanh(lead / 2)) / 2, LEAST_SHARE), 1 - LEAST_SHARE)
    smooth = {name: _held(term, 1 - share) for name, term in best.terms.items() if name in SMOOTH}
    terms = best.terms | smooth | {STEPS: _held(alone.terms[STEPS], share)}
    likelihood = best.spec.likelihood
    if best.spec.is_exact and likelihood.learned():
        noise = math.sqrt((1 - share) * best.spec.noise.sd**2 + share * alone.spec.noise.sd**2)
        likelihood = Noise(Learn(noise, prior=LogNormal(noise, FIRM_NOISE)))
    spec = search.spec_of(terms, likelihood=likelihood)
    rival = candidates.climbed(tuple(terms), spec, search.rows, modes=best.modes)
    yield Rival(POOLING, rival)


def refined(best: Candidate, rows: Data) -> Candidate | None:
    """A pool on more rows than it was chosen on, which can afford to move the values that it held a little."""
    pooled = {name: term for name, term in best.terms.items() if name in (*SMOOTH, STEPS)}
    loose = best.terms | {name: _loosened(term) for name, term in pooled.items()}
    spec = best.spec.replaced(kernel=add_up(list(loose.values())))
    if (found := candidates.climbed(best.names, spec, rows, tolerance=2 * ROUGHLY)) is None:
        return None
    held = found.terms | {name: _held_like(found.terms[name], term) for name, term in pooled.items()}
    return Candidate(best.names, found.spec.replaced(kernel=add_up(list(held.values()))), rows, found.modes)


def _loosened(term: Kernel) -> Kernel:
    def setting(one: Parameter) -> Setting:
        if one.learned or one.name == "sd" or one.in_days or not one.value:
            return one.setting
        return Learn(one.value, prior=LogNormal(one.value, FIRM))

    return term.with_settings(map(setting, term.parameters()))


def _held_like(term: Kernel, earlier: Kernel) -> Kernel:
    both = zip(term.parameters(), earlier.parameters(), strict=True)
    return term.with_settings(new.setting if old.learned or old.in_days else new.value or 0.0 for new, old in both)


def _positions(search: Search) -> list[int]:
    """Of the additive term, if there is to be one."""
    columns, rows = search.columns, search.rows
    # It joins the component that all groups share, so it sees a group only if the smooth term does.
    positions = {*columns.others, *columns_of(search.best.terms.get(EFFECTS, Additive()))}
    is_dated = columns.time is not None and rows.inputs.columns[columns.time].is_time
    if len(positions) < TABLE_COLUMNS or not columns.others or is_dated or len(rows) < FEWEST_ROWS or search.alone:
        return []
    if columns.time is not None and len(columns.others) >= TABLE_COLUMNS:
        positions.add(columns.time)
    return sorted(positions)


def _with_steps(search: Search, goal: float = -math.inf) -> Candidate | None:
    """The best model with the additive term in place of the smooth one. It may give up short of `goal`."""
    best, steps = search.best, Ranked(Additive(), columns=search.make.named(_positions(search)))
    likelihood = search.template.likelihood if best.spec.is_exact else best.spec.likelihood
    terms, rows = best.without(*SMOOTH) | {STEPS: steps}, search.rows
    if len(rows) < ROWS_TO_GIVE_UP:
        return search.learned(terms, likelihood=likelihood, mean=search.template.mean)
    try:
        spec = search.spec_of(terms, likelihood=likelihood, mean=search.template.mean)
        start = candidates.learned(tuple(terms), spec, rows.take(np.sort(shuffled(rows)[: len(rows) // 3])))
    except OgiveError:
        return None
    return candidates.climbed(start.names, start.spec, rows, goal, tolerance=ROUGHLY)


def _held(term: Kernel, share: float) -> Kernel:
    """At that share of its variance, with all but its amplitude fixed."""

    def setting(one: Parameter) -> Setting:
        assert one.value is not None
        size = one.value * math.sqrt(share)
        return Learn(size, prior=LogNormal(size, FIRM)) if one.name == "sd" and one.learned else one.value

    return term.with_settings(map(setting, term.parameters()))
