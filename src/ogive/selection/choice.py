"""Runs the search: on which rows, from which model, and what is made of the winner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from ogive.data.assignment import with_roles
from ogive.data.rows import Data
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.kernels.occasions import Occasions
from ogive.kernels.related import related_in
from ogive.model.posterior import Posterior
from ogive.queries.terms import period_of
from ogive.selection import candidates
from ogive.selection.calendar_terms import CalendarTerms
from ogive.selection.candidates import Candidate
from ogive.selection.joint import learned_in_blocks
from ogive.selection.moves import FIRST_MOVES, LAST_MOVES, LATER_MOVES
from ogive.selection.naming import component_names
from ogive.selection.pooling import refined
from ogive.selection.samples import sample_of
from ogive.selection.scales import may_transform
from ogive.selection.screening import calendar_seasons
from ogive.selection.search import Search
from ogive.selection.terms import EFFECTS, RIPPLE, STEPS, Columns
from ogive.selection.time_moves import open_to_change
from ogive.solvers.base import FEW_COLUMNS, MOST_EXACT_ROWS
from ogive.solvers.choice import MOST_DENSE_ROWS

Chosen: TypeAlias = tuple[FittedModel, list[str]]  # a model, and sentences on how it was chosen

SEARCH_ROWS, SEARCH_ROWS_OF_A_SERIES = 1500, 2400
LEARNING_ROWS, LEARNING_ROWS_OF_A_SERIES = 3000, 15_000  # for sums of terms, whose steps are slow on more
SEARCH_ROWS_IN_SPACE_AND_TIME, LEARNING_ROWS_IN_SPACE_AND_TIME = 1000, 2000  # where the terms are many
SEARCH_ROWS_OF_A_TABLE, LEARNING_ROWS_OF_A_TABLE = 1000, 1500
LEARNED_SHARE, MOST_LEARNING_ROWS_OF_A_SUM = 0.4, 2500  # of a large table, to refine its lengths
FEWEST_ROWS = 4
ROWS_TO_PAUSE = 100  # on fewer, the rest of a search costs next to nothing


@dataclass(frozen=True)
class Draft:
    """A search that can be finished on demand. `model` has the scale and the seasons that it would end with."""

    model: Callable[[], FittedModel]
    finished: Callable[[], Chosen]

    @classmethod
    def of(cls, chosen: Chosen) -> "Draft":
        return cls(lambda: chosen[0], lambda: chosen)


def choose(
    template: Spec,
    data: Data,
    open: set[str],
    alone: Sequence[FittedModel] = (),
    occasions: Occasions | None = None,
) -> Chosen:
    """`open` names the parts of the template to choose.

    Related outputs start from the template's kernel, and `alone` has the model of each by itself.
    """
    return draft(template, data, open, alone, occasions).finished()


def draft(
    template: Spec,
    data: Data,
    open: set[str],
    alone: Sequence[FittedModel] = (),
    occasions: Occasions | None = None,
) -> Draft:
    """`choose`, which pauses after the first moves if they leave a plain model of many rows."""
    open = open if may_transform(template) else open - {"transform"}
    template, data = template.replaced(scale_is_guessed="transform" in open), with_roles(data)
    if len(data) < FEWEST_ROWS or not np.ptp(data.y) or not open - {"mean"}:
        return Draft.of((fit_model(template, data), []))
    template.bound_to(data).require_valid(data)
    distinct = _without_copies(data) if template.is_exact and not alone else data
    columns = Columns() if related_in(template.kernel) else Columns.of(distinct)
    most = SEARCH_ROWS_IN_SPACE_AND_TIME if columns.in_space_and_time else SEARCH_ROWS
    most = SEARCH_ROWS_OF_A_TABLE if columns.is_table else most
    rows = sample_of(distinct, columns, SEARCH_ROWS_OF_A_SERIES if columns.is_series else most)
    search = Search(template, distinct, rows, frozenset(open), columns, alone, occasions or Occasions())
    search.start = search.best = _first(search)
    search.run(FIRST_MOVES)
    best, finished = search.best, cache(partial(_finished, search, data))
    is_plain = best.spec.is_exact and best.spec.transform == template.transform
    if is_plain and len(rows) >= ROWS_TO_PAUSE and np.ptp(rows.y) and not any(map(period_of, best.terms.values())):
        return Draft(lambda: best.post, finished)
    return Draft.of(finished())


def _finished(search: Search, data: Data) -> Chosen:
    rows, distinct, columns = search.rows, search.data, search.columns
    search.run(LATER_MOVES)
    notes = (
        [f"Learned without the rows that copy another exactly ({len(data) - len(distinct):,})."]
        if distinct is not data
        else []
    )
    if rows is not distinct:
        _learn_on_more(search)
        learned_on = "all" if search.rows is distinct else f"{len(search.rows):,}"
        notes.append(
            f"Chose and learned on {len(rows):,} of the rows. Predictions use all."
            if search.rows is rows
            else f"Chose on {len(rows):,} rows, then learned on {learned_on}."
        )
    notes += [f"Began with {name}." for name in search.start.names if name.endswith("season")]
    return _on_all(open_to_change(search), data, columns), notes + [str(one) for one in search.decisions.values()]


def presented(post: FittedModel, notes: list[str]) -> Posterior:
    return Posterior(post, {"search": notes} if notes else {})


def _first(search: Search) -> Candidate:
    template, rows = search.template, search.rows
    if "kernel" not in search.open or search.alone:
        return candidates.learned((EFFECTS,) if search.alone else (), template.bound_to(search.data), rows)
    make = search.ingredients(template)
    terms = make.by_role()
    if search.columns.time is not None:
        line = make.line
        for one in calendar_seasons(line, make.data.x[:, line.column], make.scales.y):
            terms[one.name] = make.season(line, one.period, one.harmonics, is_known=True)
        if line.is_long and (line.is_within_days or search.columns.is_series):
            terms[RIPPLE] = make.ripple()  # which nearly all need
        terms |= CalendarTerms(make, search.occasions).given(terms)
        spec = search.spec_of(terms, template, likelihood=make.likelihood)
        if found := candidates.climbed(tuple(terms), spec, rows):
            return found
    return candidates.learned(tuple(terms), search.spec_of(terms, template), rows)


def _learn_on_more(search: Search) -> None:
    best, data = search.best, search.data
    if search.columns.is_series and best.names:
        search.rows = sample_of(data, search.columns, LEARNING_ROWS_OF_A_SERIES)
        if len(search.rows) == len(best.rows):  # it was thinned, and there are no more to learn from
            search.rows = best.rows
            return
    elif search.columns.in_space_and_time and best.names:
        search.rows = sample_of(data, search.columns, LEARNING_ROWS_IN_SPACE_AND_TIME)
    elif search.columns.is_table and best.names:
        most = len(data) if len(best.names) == 1 and STEPS not in best.names else MOST_LEARNING_ROWS_OF_A_SUM
        count = max(LEARNING_ROWS_OF_A_TABLE, min(int(LEARNED_SHARE * len(data)), most))
        search.rows = sample_of(data, search.columns, count)
    elif (
        len(best.names) > 1
        and not search.alone
        and (data.x.shape[1] > FEW_COLUMNS or search.columns.time is not None)
    ):
        search.rows = sample_of(data, search.columns, LEARNING_ROWS)
    else:
        search.rows = data
    is_near = search.columns.in_space_and_time or (search.columns.is_table and len(search.rows) <= MOST_DENSE_ROWS)
    if search.columns.is_table and {EFFECTS, STEPS} <= set(best.names):
        found = refined(best, search.rows)
    else:
        found = candidates.climbed(best.names, best.spec, search.rows) if is_near else learned_in_blocks(search)
    search.sampled, search.best = best, found or candidates.learned(best.names, best.spec, search.rows)
    search.run(LAST_MOVES)


def _on_all(best: Candidate, data: Data, columns: Columns) -> FittedModel:
    spec = best.spec.named(component_names(best.terms, data) if best.spec.outputs is None else ())
    # A map is learned from neighbours, and then predicted exactly if it can be.
    is_quick = data.x.shape[1] == 1 or columns.is_series
    solver = candidates.quick_solver(spec, data) if is_quick else spec.solver
    if (
        STEPS in best.names
        and solver == "auto"
        and spec.is_exact
        and MOST_DENSE_ROWS < len(data) <= MOST_EXACT_ROWS
    ):
        solver = "dense"  # neighbours would take longer to find that they are too few
    if solver == candidates.quick_solver(spec, data) and (best.rows is data or columns.is_series):
        return replace(best.on(data).post, spec=spec)
    return condition(spec, data, solver, modes=best.modes if best.rows is data else None)


def _without_copies(data: Data) -> Data:
    """A row entered twice says that there is no noise, and a model would believe it.

    Equal rows are true replicates if the readings are coarse, or if two at one input mostly differ.
    """
    readings = len(np.unique(data.y))
    if readings == len(data):
        return data
    _, first, copies = np.unique(np.column_stack([data.y, data.x]), axis=0, return_index=True, return_counts=True)
    repeats = np.unique(data.x, axis=0, return_counts=True)[1]
    if 3 * copies @ (copies - 1) <= repeats @ (repeats - 1) or 4 * readings < min(len(first), 400):
        return data
    return data.take(np.sort(first))
