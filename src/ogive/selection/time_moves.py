"""Moves along a time: seasons, cycles, jumps, and the shape of what lies beneath them."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import mul

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.finite import lasting_features
from ogive.kernels.linear import Constant
from ogive.kernels.periodic import Cosine
from ogive.kernels.seasonal import Seasonal
from ogive.queries.terms import LEVEL, columns_of, period_of
from ogive.selection.candidates import Candidate, Terms
from ogive.selection.periods import MOST_HARMONICS_OF_MANY_ROWS
from ogive.selection.residuals import GROSS, Residuals
from ogive.selection.screening import (
    LOOSE,
    Cycle,
    Gap,
    chosen_features,
    has_precedent,
    periods_of,
    suspected_cycles,
    suspected_jump,
)
from ogive.selection.search import Rival, Search
from ogive.selection.terms import BACKGROUND, DAILY, RIPPLE, WORKING_DAYS, YEARLY, is_finite, is_season, value_of
from ogive.selection.timeline import CALENDAR, MOST_DENSE_TIMES, Timeline
from ogive.solvers.choice import solver_class
from ogive.solvers.target import Target

FEWEST_TIMES = 8
FEWEST_FOR_A_CYCLE = 20  # different values of a column that is no time
MOST_SCREENED = 5  # such columns
ROWS_FOR_A_RIPPLE, ROWS_FOR_A_BEND = 200, 150  # in shorter series, carrying a bend on made worse forecasts
MOST_ROWS_FOR_A_CHANGE = 200  # beyond, the allowance for an unforeseen one is too small to matter
LEAST_GAIN_EACH = 0.005  # on many rows nearly any term is significant, and each slows all that follows
LASTING_DAYS = 21  # of a jump in a long series; a third of that among several rows a day
CYCLE_GAINS = {True: 2.0, False: 8.0}  # in a score test, by whether the period is known
RESHAPING = 6.0  # the log odds against a jump's changing the season too
LINE_ODDS = 2.0  # off a grid, the log prior odds of a line or a level against anything that bends
CURVE_ODDS = 3.0  # against one smooth curve beneath cycles on a grid


def _has_background(search: Search) -> bool:
    return "wander" in search.best.terms and search.make.line.count >= FEWEST_TIMES


def _is_rich(search: Search, step: float = math.inf) -> bool:
    """Whether a long series, of shorter steps than this, began with terms for several scales."""
    return RIPPLE in search.start.names and search.make.line.step < step


def on_all_rows(search: Search) -> Candidate:
    """In a series, screening all the rows costs little."""
    return search.best.on(search.make.data)


def _worthwhile(search: Search) -> float:
    return max(LEAST_GAIN_EACH * len(search.rows) - 3, 0)


def without_a_season(search: Search) -> Iterator[Rival]:
    best = search.best
    for name, term in best.terms.items():
        is_untested = name == YEARLY and not search.make.line.shows(CALENDAR["yearly"])  # by a second turn
        if is_season(term) and not is_untested and search.glance(best.without(name)) > best.fit - 3:
            yield Rival(f"doing without {name}", search.pruned(name))


def cycles(search: Search) -> Iterator[Rival]:
    make, best = search.make, on_all_rows(search)
    worthwhile = _worthwhile(search)
    for line in _lines(search):
        times, known = best.rows.x[:, line.column], periods_of(best.terms)
        for cycle in suspected_cycles(line, times, _rest(search, best, line.column), best.pulls, known):
            name = cycle.name if line.column == search.columns.time else f"{cycle.name} in {line.field.name}"
            if name not in best.terms and not search.has_lost(name) and _is_promising(search, cycle):
                # A learned period pays through its prior for all the others; a usual one was picked from a few.
                yield Rival(name, _with_cycle(search, name, line, cycle), max(cycle.is_known, worthwhile))
    name = "a shorter scale"
    is_open = _has_background(search) and RIPPLE not in best.terms and not search.has_lost(name)
    if is_open and make.line.count >= ROWS_FOR_A_RIPPLE:
        yield Rival(name, _with(search, RIPPLE, make.ripple()), worthwhile)


def _is_promising(search: Search, cycle: Cycle) -> bool:
    """A long series has many faint peaks, and a fit is slow. A hump among a season's harmonics is its own."""
    if not search.is_long:
        return True
    if cycle.name == LOOSE:
        return all(cycle.period < one / MOST_HARMONICS_OF_MANY_ROWS for one in periods_of(search.best.terms))
    make, best = search.make, on_all_rows(search)
    rows = best.rows
    shape = _steady(make.season(make.line, cycle.period, cycle.harmonics, is_known=True))
    features = lasting_features(shape.bind(rows.inputs.columns, rows.x), rows.x)
    return bool(chosen_features(best, [features], [CYCLE_GAINS[cycle.is_known]], make.size))


def _lines(search: Search) -> list[Timeline]:
    """The time, or else each of a few numbers."""
    if search.columns.time is not None:
        return [search.make.line] if search.make.line.count >= FEWEST_TIMES else []
    fields = search.rows.inputs.fields
    numbers = [j for j in search.columns.others if j < len(fields) and fields[j].kernel_kind != "category"]
    lines = [Timeline.of(search.make.data, j) for j in numbers] if len(numbers) <= MOST_SCREENED else []
    return [line for line in lines if line.count >= FEWEST_FOR_A_CYCLE]


def _rest(search: Search, best: Candidate, column: int) -> Array:
    """The target less the terms that recur or jump, and those on other columns."""
    y, terms = search.make.scales.y, best.terms.values()
    is_slow = [
        column in columns_of(one) and not (period_of(one) or is_finite(one) or one.within(Changepoint))
        for one in terms
    ]
    others = tuple(place for place, slow in enumerate(is_slow) if not slow)
    rest = y - best.latent.at(best.rows.x, Target(others), with_mean=False).mean if others else y
    if column == search.columns.time:
        return rest
    # A term on several columns may have followed the cycle. Across this column's middle it has only the others.
    x = best.rows.x.copy()
    x[:, column] = np.median(x[:, column])
    slow = tuple(place for place, slow in enumerate(is_slow) if slow)
    return rest - best.latent.at(x, Target(slow), with_mean=False).mean if slow else rest


def _with(search: Search, name: str, term: Kernel) -> Candidate | None:
    make = search.make
    return search.climbed(make.afresh(search.best.terms) | {name: term}, likelihood=make.likelihood)


def _resumed(search: Search, added: Terms) -> Candidate | None:
    make, terms = search.make, search.make.resumed(search.best.terms)
    return search.climbed(
        terms | added, likelihood=search.best.spec.likelihood if terms == search.best.terms else make.likelihood
    )


def _with_cycle(search: Search, name: str, line: Timeline, cycle: Cycle) -> Candidate | None:
    make, is_loose = search.make, cycle.name == LOOSE
    term = (
        make.loose_cycle(line, cycle.period)
        if is_loose
        else make.season(line, cycle.period, cycle.harmonics, cycle.is_known)
    )
    if search.columns.time is None:
        rival = search.learned(
            make.by_role() | search.best.without(*make.by_role()) | {name: term}, likelihood=make.likelihood
        )
    else:
        rival = _with(search, name, term)
    if rival is None or rival.score < search.best.score:
        return rival
    shape, drift = rival.terms[name].leaves()
    # What forgets its phase at once is no cycle, nor is what does not come round twice.
    period, longest = (
        value_of(shape, "period"),
        min(line.span / 2, value_of(drift, "length") * (4 if is_loose else 1)),
    )
    # A hump beside a season is that season's own unevenness, such as holidays in a week.
    is_echo = is_loose and any(2 / 3 < period / other < 3 / 2 for other in periods_of(search.best.terms))
    if period > longest or is_echo:
        return None
    if is_loose or cycle.is_known:
        return rival
    for simplified in (_steady, _sinusoid):
        terms = rival.terms | {name: simplified(rival.terms[name])}
        if terms != rival.terms and search.glance(terms, rival.spec) > rival.fit - 2:
            simpler = search.climbed(terms, rival.spec)
            rival = simpler if simpler and simpler.score > rival.score else rival
    return rival


def early_jumps(search: Search) -> Iterator[Rival]:
    """The rows on either side of a large jump would otherwise pass for outliers."""
    if _has_background(search) and search.best.spec.is_exact and Residuals(search.best.post).gross.any():
        yield from jumps(search)


def jumps(search: Search) -> Iterator[Rival]:
    if not _has_background(search):
        return
    line = search.make.line
    places = math.log(line.count) + _worthwhile(search)  # it could have been in any gap
    gap = _lasting_jump(search, places + 1)
    # Until it has outlasted a day, it may be just an unusual day.
    if gap and (DAILY not in search.best.terms or line.start + line.span - gap.before > 1):
        name = f"a changepoint (a jump in level) just before {line.place(gap.before)}"
        if name not in search.best.terms:
            terms = {name: search.make.jump(gap.after, gap.before)}
            if reshaped := _reshaped_season(search, gap.after, gap.before):
                yield Rival(
                    f"{name}, which reshapes the season",
                    _resumed(search, terms | {f"season after {name}": reshaped}),
                    places,
                )
            else:
                yield Rival(name, _resumed(search, terms), places)


def _lasting_jump(search: Search, least_gain: float) -> Gap | None:
    """In a long series, a recent jump like earlier storms or holidays may be one more. The swings follow it."""
    best, line = on_all_rows(search), search.make.line
    lasting = min(LASTING_DAYS / 3 if line.is_within_days else LASTING_DAYS, line.span / 10)
    settled, count = line.start + line.span - lasting, max(round(lasting / line.step), 3)
    for latest in (math.inf, settled):
        gap = suspected_jump(best, line.column, least_gain, latest)
        if gap is None or not line.is_long or (gap.stands_out and gap.after <= settled):
            return gap
        if not has_precedent(best.rows.x[:, line.column], _rest(search, best, line.column), gap.before, count):
            return gap
        if gap.after <= settled:
            break
    return None


def _reshaped_season(search: Search, after: float, before: float) -> Kernel | None:
    """What a jump adds to the shortest season, if a score test asks for that."""
    make, x = search.make, search.rows.x
    shapes = [term.leaves()[0] for term in search.best.terms.values() if is_season(term)]
    shape = min((one for one in shapes if isinstance(one, Seasonal)), key=lambda one: one.period, default=None)
    if shape is None or shape.is_learned("period")[0]:
        return None
    features = lasting_features(shape, x) * (x[:, [make.line.column]] > after)
    steady = search.pruned(WORKING_DAYS) if WORKING_DAYS in search.best.terms else None  # it would hide the change
    sizes = chosen_features(steady or search.best, [features], [RESHAPING + _worthwhile(search)], make.size)
    return make.shaped_like(shape, sizes[0]) * make.jump(after, before, 1.0) if sizes else None


def open_to_change(search: Search) -> Candidate:
    """The best model, with room for what may follow the last row. No evidence bears on that, so it is no move."""
    best, column = search.best, search.columns.time
    if not (search.columns.is_series and best.names and best.spec.likelihood.takes_transform):
        return best
    make, terms = search.make, best.terms
    heights = [value_of(term.sides[1], "sd") for term in terms.values() if isinstance(term, Changepoint)]
    if (
        make.line.field.role == "time"
        and make.line.count <= MOST_ROWS_FOR_A_CHANGE
        and ("slope" in terms or heights)
    ):
        terms["unforeseen"] = make.unforeseen()
    if heights:  # a last row that is as far off may be an outlier or the next jump
        gaps = np.abs(best.spec.on_its_scale(best.rows).y - best.latent.at(best.rows.x).mean)
        gap = gaps[np.argmax(best.rows.x[:, column])]
        if GROSS * np.quantile(gaps, 0.68) < gap < 2.5 * max(heights):
            terms["unsettled"] = make.change_ahead(0.6 * gap, make.line.step / 2)
    return (
        Candidate(tuple(terms), search.spec_of(terms), best.rows, best.modes)
        if len(terms) > len(best.names)
        else best
    )


def lasting_bend(search: Search) -> Iterator[Rival]:
    """The first trend returns to its average slope. In a long series, one steady bend may go on instead."""
    if _has_background(search) and search.make.line.count >= ROWS_FOR_A_BEND and not _is_rich(search, 6):
        terms = search.best.terms | {"trend": search.make.lasting_bend()}
        if search.glance(terms) > search.best.fit - 2:
            yield Rival("a trend that goes on bending", search.climbed(terms))


def smoother_swings(search: Search) -> Iterator[Rival]:
    if not _has_background(search) or _is_rich(search):
        return
    best, make = search.best, search.make
    wander, step = best.terms["wander"], make.line.step
    size, length = value_of(wander, "sd"), value_of(wander, "length")
    if wander.smoothness:
        yield Rival(
            "still smoother swings", search.climbed(best.terms | {"wander": make.wander(2.5, size, length)}), -3.0
        )
    elif 2 * size**2 * -math.expm1(-step / length) > np.median(best.latent.factor.noise):
        smoother = make.wander(1.5, size, max(math.sqrt(length * step), 2 * step))
        yield Rival("smooth swings in place of rough ones", search.climbed(best.terms | {"wander": smoother}))


def simpler_background(search: Search) -> Iterator[Rival]:
    """In a series the slow terms stay unless they are idle: they carry a forecast's uncertainty."""
    if not _has_background(search) or search.columns.in_space_and_time:
        return
    best, line = search.best, search.make.line
    kept = best.without(*BACKGROUND, RIPPLE)
    seasons = {name: term for name, term in kept.items() if is_season(term) and name != LOOSE}
    steady = {name: _steady(term) for name, term in seasons.items()}
    if steady != seasons and search.glance(best.terms | steady) > best.fit - 1:
        kept |= steady
    for name, rival in _straight(search, kept):
        yield Rival(name, rival, 0.0 if line.is_series else -LINE_ODDS)
    if line.field.kernel_kind != "number":
        return
    has_cycles = any(map(period_of, kept.values()))
    for name, rival in _curved(search, kept):
        yield Rival(name, rival, CURVE_ODDS if line.is_series and has_cycles else 0.0)
    # A smooth curve may have passed for a cycle or a jump.
    plain = {name: term for name, term in kept.items() if columns_of(term) != [line.column]}
    if plain != kept and all(period.learned for period in map(period_of, seasons.values()) if period):
        for name, rival in _curved(search, plain):
            yield Rival(f"{name}, without cycles or jumps", rival)


def _straight(search: Search, kept: Terms) -> Iterator[tuple[str, Candidate | None]]:
    level: Terms = kept or {LEVEL: Constant(sd=0.0)}
    has_slope = "slope" in search.best.terms
    terms = {"slope": search.best.terms["slope"]} | kept if has_slope else level
    if search.glance(terms) < search.best.fit - 10 or (rival := search.climbed(terms)) is None:
        return
    yield "a straight line for the trend", rival
    level = rival.without("slope") or level
    if has_slope and search.glance(level, rival.spec) > rival.fit - 5:
        yield "a constant level for the trend", search.climbed(level, rival.spec)


def _curved(search: Search, kept: Terms) -> Iterator[tuple[str, Candidate | None]]:
    best, make = search.best, search.make
    lengths = np.geomspace(make.line.span / 2, max(3 * make.line.step, make.line.span / 500), 4)
    starts = [{"curve": make.curve(2.5, length), **kept} for length in lengths]
    # The rough term may have taken the noise's place.
    has_start = all(one.value is not None for one in make.likelihood.parameters())
    like = best.spec.replaced(likelihood=make.likelihood) if has_start else best.spec
    glances = [search.glance(start, like) for start in starts]
    if len(search.rows) > MOST_DENSE_TIMES and max(glances) < best.fit - len(search.rows) / 4:
        return
    rival = search.climbed(starts[int(np.argmax(glances))], like)
    yield "one smooth curve for the trend", rival
    if rival is not None and rival.score > best.score - 6:
        size, length = (value_of(rival.terms["curve"], name) for name in ("sd", "length"))
        takes_any = best.spec.solver == "auto" or solver_class(best.spec.solver).takes_any_kernel
        nu = math.inf if len(search.data) <= MOST_DENSE_TIMES and takes_any else 3.5
        smoothest = rival.terms | {"curve": make.curve(nu, 0.7 * length, size)}
        yield "one very smooth curve for the trend", search.climbed(smoothest, rival.spec)


def _steady(term: Kernel) -> Kernel:
    """Without its drift."""
    return term.leaves()[0]


def _sinusoid(season: Kernel) -> Kernel:
    """With its first harmonic alone."""
    shape, *drift = season.leaves()
    settings = {one.name: one.setting for one in shape.parameters()}
    return reduce(mul, drift, Cosine(settings["sd"], settings["period"], columns=getattr(shape, "columns", None)))
