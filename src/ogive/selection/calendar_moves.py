"""Moves on the calendar and on known columns. One pass of the solver weighs all their candidates."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from ogive.data.folds import later_times
from ogive.data.recurring import recurring_windows
from ogive.kernels.base import Kernel
from ogive.kernels.calendar import Days, Window
from ogive.kernels.finite import Indicators, label_in, lasting_features
from ogive.kernels.occasions import EASTER, YEAR, Occasions, years_of
from ogive.kernels.parameters import Learn
from ogive.kernels.parametrised import Parametrised
from ogive.kernels.radial import Matern
from ogive.kernels.seasonal import Seasonal
from ogive.queries.terms import SWINGS_OF_A_TREND, columns_of
from ogive.selection.calendar_terms import CalendarTerms, family_of
from ogive.selection.candidates import Terms, climbed
from ogive.selection.screening import chosen_features
from ogive.selection.search import Rival, Search
from ogive.selection.terms import DAILY, PART, RIPPLE, value_of
from ogive.selection.time_moves import LEAST_GAIN_EACH, on_all_rows
from ogive.solvers.target import Target
from ogive.summaries.days import window_words
from ogive.words import in_prose
from ogive.zones import on_the_clock

LEAST_GAIN = 3.0
FEWEST_SPELLS = 4
MOST_ROWS_TOGETHER = 1000  # for a term that only the dense solver takes
RECURS = "what recurs"


def _calendar(search: Search) -> CalendarTerms | None:
    return CalendarTerms(search.make, search.occasions) if "wander" in search.best.terms else None


def recurring_days(search: Search) -> Iterator[Rival]:
    calendar = _calendar(search)
    if calendar is None or not calendar.is_dated or calendar.line.step > 7.5:
        return
    best, days, step = on_all_rows(search), calendar.days, 7 if calendar.line.step > 1.5 else 1
    years, suspects = years_of(days), []
    for source in (*search.occasions.apart(), Occasions()):
        named, are_landmarks = source.within(years.min(), years.max() + 1), source == Occasions()
        suspects += [(source, *one) for one in recurring_windows(days, best.pulls, named, step, are_landmarks)]
    if not suspects:
        return
    features = [
        lasting_features(calendar.windows(source, [one]).bind(best.rows.inputs.columns, best.rows.x), best.rows.x)
        for source, one, _ in suspects
    ]
    chosen = chosen_features(best, features, [looks + LEAST_GAIN for *_, looks in suspects], search.make.size)
    families: dict[tuple[str, Occasions], list[tuple[Window, float]]] = defaultdict(list)
    for place, size in chosen.items():
        source, window, _ = suspects[place]
        landmark = "yearly_peaks" if window.name in (YEAR, EASTER) else "days_of_month"
        families[landmark if source == Occasions() else family_of(source), source].append((window, size))
    terms, words = search.best.terms, list[str]()
    for (family, source), found in families.items():
        name, (windows, sizes) = f"{family}{PART}{RECURS}", zip(*found, strict=True)
        words += [window_words(one, source) for one in windows]
        earlier = terms.get(name)
        every = [*earlier.schedule.windows, *windows] if isinstance(earlier, Days) else list(windows)
        terms[name] = calendar.windows(source, every, max(sizes))
        terms[f"{name} each time"] = calendar.each_time(
            Days.of, source, windows=every, joined=True, **calendar.where
        )
    if words:
        rival = search.climbed(search.make.afresh(terms), likelihood=search.make.likelihood)
        yield Rival(f"effects of {in_prose(words)}", rival)


def crossed_terms(search: Search) -> Iterator[Rival]:
    calendar, best, rows = _calendar(search), search.best, search.rows
    offered = (
        {name: term for name, term in calendar.crossed(best.terms) if name not in best.terms} if calendar else {}
    )
    if not offered:
        return
    features = [lasting_features(term.bind(rows.inputs.columns, rows.x), rows.x) for term in offered.values()]
    cost = max(math.log(len(offered)) + LEAST_GAIN, 2 * LEAST_GAIN_EACH * len(rows))
    chosen = chosen_features(best, features, [cost] * len(offered), search.make.size)
    names = list(offered)
    terms = {names[place]: _started(offered[names[place]], size) for place, size in chosen.items()}
    if terms:
        words = in_prose([name.rpartition(PART)[2] for name in terms])
        yield Rival(
            words, search.climbed(search.make.afresh(best.terms) | terms, likelihood=search.make.likelihood)
        )


def _started(term: Kernel, size: float) -> Kernel:
    return term.with_settings(one.at(size) if one.learned else one.setting for one in term.parameters())


def known_together(search: Search) -> Iterator[Rival]:
    """A product of two lines is a poor likeness of most interactions."""
    best, make = search.best, search.make
    products = [name for name in best.names if name.endswith(" together")]
    if products and len(search.rows) <= MOST_ROWS_TOGETHER:
        lengths = [Learn(3 * make.scales.spread(j)) for j in search.columns.known]
        if not any(search.rows.inputs.columns[j].is_time for j in search.columns.known):
            term = Matern(
                2.5, make.learn("crossed size", make.size), lengths, columns=make.named(search.columns.known)
            )
            yield Rival(
                "one term for the known columns together",
                search.climbed(best.without(*products) | {"together": term}),
            )


def spells_apart(search: Search) -> Iterator[Rival]:
    """Rain empties the streets before it falls and after, so swings that run through a shower take its effect.

    Left out of the swings, the wet rows show how far they lie from the dry ones, which is what a forecast needs.
    """
    best, x = search.best, search.rows.x
    fast = tuple(
        place
        for place, term in enumerate(best.terms.values())
        if search.columns.known and best.names[place] in ("trend", "wander", RIPPLE)
        if best.names[place] != "trend" or value_of(term, "length") < search.make.line.span / SWINGS_OF_A_TREND
    )
    for j in search.columns.known if fast else ():
        values, counts = np.unique(x[:, j], return_counts=True)
        times, usual = x[:, search.make.line.column], values[np.argmax(counts)]
        is_apart = x[:, j] != usual
        spells = np.sum(np.diff(1 * is_apart[np.argsort(times)], prepend=0) > 0)
        if is_apart.mean() > 0.5 or not FEWEST_SPELLS <= spells <= is_apart.sum() / 2:  # single rows are no spells
            continue
        swings = best.latent.at(x, Target(fast), with_mean=False).mean
        gap = abs(swings[is_apart].mean() - swings[~is_apart].mean())
        folds = later_times(times)
        is_tested = any(is_apart[fold.test].any() for fold in folds)
        if is_tested and gap > swings.std() * max(2.5 / math.sqrt(spells), 0.5):
            search.judge_by(folds)
            terms = _with_own_model(search, j, usual, [best.names[place] for place in fast])
            name = f"a model of their own for the spells of {search.rows.inputs.columns[j].label}"
            yield Rival(name, climbed(tuple(terms), search.spec_of(terms), search.rows))


def _with_own_model(search: Search, j: int, usual: float, swings: list[str]) -> Terms:
    """Rows whose column j is not at its usual value get a level of their own, and no swings.

    A downpour also flattens the rush hours and any growth, so within a day they share no other term either.
    """
    make, terms = search.make, search.best.terms
    side = partial(Indicators, of=[label_in(search.rows.inputs.columns[j], usual)], columns=make.named([j]))
    brief = make.fading(make.line.step)
    own = {
        f"known {j} at all": side(make.learn("event size", make.size), others=True),
        f"known {j} each row": side(make.learn("occasion size", make.size), negated=True) * brief,
    }
    if DAILY in terms and isinstance(shape := terms[DAILY].leaves()[0], Seasonal):
        own[f"known {j} by hour"] = make.shaped_like(shape, most=3) * side(1.0, negated=True)
        swings = [name for name, term in terms.items() if j not in columns_of(term)]
    return terms | {name: terms[name] * side(1.0) for name in swings} | own


def by_the_sun(search: Search) -> Iterator[Rival]:
    """People keep to the clock when it changes, and the weather does not."""
    best = search.best
    zone = getattr(best.terms[DAILY].leaves()[0], "zone", None) if DAILY in best.terms else None
    times = search.rows.x[:, search.make.line.column] if zone else np.zeros(1)
    if np.ptp(on_the_clock(times, zone) - times) > 1e-3:
        terms = {name: term.rebuilt(_unzoned) for name, term in best.terms.items()}
        if search.glance(terms) > best.fit - 10:
            yield Rival("seasons that ignore daylight saving", search.climbed(terms))


def _unzoned(part: Parametrised) -> Parametrised:
    return part.without_zone() if isinstance(part, Seasonal) else part
