"""Moves that give the term on the inputs a second, finer length scale."""

import math
from collections.abc import Iterator

import numpy as np

from ogive.data.folds import blocks_of_space
from ogive.kernels.radial import Radial
from ogive.queries.terms import columns_of
from ogive.selection import candidates
from ogive.selection.candidates import Candidate
from ogive.selection.input_moves import (
    is_quiet,
    is_table,
    lengths_in_spreads,
    main_term,
    planar_term,
    radial_of,
    restarted,
    with_radial,
)
from ogive.selection.pooling import ROUGHLY
from ogive.selection.search import Rival, Search
from ogive.selection.terms import (
    DETAIL,
    EFFECTS,
    FINE_EFFECTS,
)

ROWS_FOR_TWO_SCALES = 150
ROWS_FOR_TWO_LENGTHS, MOST_COLUMNS_WITH_TWO = 8, 30  # of each column of a table
WORTH_A_SECOND_SCALE = 0.06  # in log evidence for each row; smaller gains did not carry over to other rows
FINE_LENGTH = 0.4  # in a column's spreads, times the root of the number of columns
EXACT, CLEAR = 0.003, 0.6  # held-out error, as a share of the spread, between which a table can show a second scale


def two_scales(search: Search) -> Iterator[Rival]:
    """A rough kernel often stands in for a broad smooth shape with finer detail on it."""
    main = main_term(search)
    if main is None or search.best.spec.outputs is not None or len(search.rows) < ROWS_FOR_TWO_SCALES:
        return
    name, kernel = main
    if kernel.smoothness < 2:
        scales = {name: restarted(kernel, 2.5, 0.8, 2.0), DETAIL: restarted(kernel, 1.5, 0.2, 0.2)}
        both = {key: with_radial(search.best.terms[name], one) for key, one in scales.items()}
        yield Rival("two scales", search.climbed(search.best.terms | both))


def fine_effects(search: Search) -> Iterator[Rival]:
    """Some columns of a table, such as a place or a serial number, also act over far shorter distances."""
    main, best, count = main_term(search), search.best, len(search.rows)
    if main is None or not is_table(search) or (width := len(main[1].positions)) > MOST_COLUMNS_WITH_TWO:
        return
    if count < max(ROWS_FOR_TWO_SCALES, ROWS_FOR_TWO_LENGTHS * width) or not is_quiet(search, CLEAR):
        return
    if not main[1].scatter or is_quiet(search, EXACT):  # it would only follow the rounding
        return
    # It starts short in every column, and with most of the noise's share. Or else it becomes the other's twin.
    term, kernel, likelihood = best.terms[EFFECTS], main[1], best.spec.likelihood
    error = float(np.std(best.latent.left_out()[0]))
    stretch = np.minimum(0.2, FINE_LENGTH * math.sqrt(width) / lengths_in_spreads(search, term, kernel))
    broad = restarted(kernel, kernel.smoothness + 0.5, stretch=1.5)
    fine = restarted(kernel, 1.5, error / kernel.sd, stretch)
    if likelihood.learned() and best.spec.noise.sd:
        likelihood = likelihood.with_unconstrained([math.log(best.spec.noise.sd / 2)])
    terms = best.terms | {EFFECTS: with_radial(term, broad), FINE_EFFECTS: with_radial(term, fine)}
    spec, cost = search.spec_of(terms, likelihood=likelihood), WORTH_A_SECOND_SCALE * count
    rival = candidates.climbed(tuple(terms), spec, search.rows, best.fit + cost, tolerance=ROUGHLY)
    yield Rival("a second, finer scale", rival, cost)


def broad_scale(search: Search) -> Iterator[Rival]:
    """On all the rows the evidence favours the finest scale, and lets go of the broad one that holes need.

    A thin sample sees little else, so this holds the broad scale as the sample found it.
    """
    main = planar_term(search)
    if main is None or search.sampled is None:
        return
    name, sampled = main[0], search.sampled.terms
    now = search.best.terms.get(DETAIL, search.best.terms[name])
    finest = radial_of(sampled.get(DETAIL, sampled[name]))
    assert finest is not None
    fine = restarted(finest, 1.5, stretch=0.5) if DETAIL in sampled else restarted(finest, 1.5, 0.2, 0.05)
    detail = with_radial(sampled[name], fine)
    if isinstance(now, Radial) and now.rotate and not finest.rotate:  # only all the rows showed its direction
        detail = restarted(now, 1.5) if DETAIL in sampled else restarted(now, 1.5, 0.5, 0.2)
    rival = search.learned(search.best.terms | {name: sampled[name].fixed(), DETAIL: detail})
    if rival is not None:
        terms = rival.terms | {name: sampled[name]}
        search.judge_by(blocks_of_space(search.rows.x[:, columns_of(sampled[name])])[:2])
        spec = search.spec_of(terms, rival.spec)
        yield Rival(
            "the broad scale that the sample showed, with finer detail on it",
            Candidate(rival.names, spec, rival.rows, rival.modes),
        )
