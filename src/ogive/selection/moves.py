"""The table of moves, in the order in which the search makes them. The manual's table is written from it."""

from collections.abc import Iterator

from ogive.selection import (
    calendar_moves,
    counts,
    input_moves,
    joint,
    noise,
    place_moves,
    pooling,
    scales,
    second_scales,
    time_moves,
)
from ogive.selection.search import Move, Rival, Search

SCALE, NOISE, BOTH = (frozenset(parts) for parts in ({"transform"}, {"likelihood"}, {"transform", "likelihood"}))
MEAN = frozenset({"kernel", "mean"})


def _plain_start(search: Search) -> Iterator[Rival]:
    best, start = search.best.spec, search.start.spec
    if (best.transform, type(best.likelihood)) != (start.transform, type(start.likelihood)):
        yield Rival("the plain model that the search began with", search.start)


# These settle the scale and the seasons: the later ones bring in no other.
FIRST_MOVES = (
    Move("a linear mean", "a plane explains 99.9% of the variance", input_moves.exact_plane, 2.0, MEAN),
    Move(
        "seasons that ignore daylight saving", "the clocks change within the data", calendar_moves.by_the_sun, 0.0
    ),
    Move(
        "days that recur: dates of the year, days of the month, and those around Easter, a holiday or an event",
        "they stand out each time",
        calendar_moves.recurring_days,
        3.0,
        rounds=2,
    ),
    Move(
        "days of the week with their own daily shape, flags that act as a Sunday, and known columns multiplied",
        "a score test finds them",
        calendar_moves.crossed_terms,
        3.0,
    ),
    Move(
        "counts", "the target holds small whole numbers, with zeros", counts.as_counts, -2.0, BOTH, "held-out CRPS"
    ),
    Move(
        "censoring at the bounds",
        "over 3% of the rows lie at one, such as zero",
        scales.censored_bounds,
        -2.0,
        NOISE,
        "held-out CRPS",
    ),
    Move(
        "the log or logit scale, or a power",
        "the target's range allows it, and it is skewed, its errors grow with it, or it is a series",
        scales.other_scales,
        3.0,
        SCALE,
        "held-out CRPS",
    ),
    Move(
        "heavy tails, with censoring",
        "rows lie at a limit, and a few others stand far apart from the rest",
        scales.wild_rows_beside_limits,
        1.0,
        NOISE,
        "held-out CRPS",
    ),
    Move(
        "a jump in level",
        "some rows are far off, and a score test finds one",
        time_moves.early_jumps,
        3.0,
        rounds=4,
    ),
    Move(
        "heavy tails",
        "a few rows outweigh all the others, and neither recur nor have neighbours that agree",
        noise.wild_rows,
        3.0,
        NOISE,
        "held-out CRPS",
    ),
    Move("no calendar season", "the fit hardly suffers without it", time_moves.without_a_season, 0.0, rounds=3),
    Move(
        "a season, a cycle of any period, a loose cycle, or a shorter scale",
        "the periodogram along the time, or along one of up to five numbers, shows it",
        time_moves.cycles,
        3.0,
        rounds=4,
    ),
    Move("a jump in level", "a score test along the time finds one", time_moves.jumps, 3.0, rounds=4),
    Move(
        "a curve for each group",
        "there is a group, and a time or another input",
        input_moves.own_curves,
        1.0,
        rounds=2,
    ),
    Move(
        "one term for the known columns",
        "two of them were multiplied, on up to 1,000 rows",
        calendar_moves.known_together,
        3.0,
    ),
    Move("terms of several roles multiplied", "the inputs have several roles", input_moves.interactions, 1.0),
    Move("the other scale", "a term has been added since", scales.scale_again, 3.0, SCALE, "held-out CRPS"),
)
LATER_MOVES = (
    Move(
        "errors that the outputs of a row share",
        "several outputs are measured on the same rows",
        joint.shared_errors,
        0.0,
    ),
    Move(
        "seasons that the outputs share", "one of several outputs shows them by itself", joint.shared_seasons, 3.0
    ),
    Move(
        "two scales, each with its own correlations", "there are up to eight related outputs", joint.two_scales, 0.0
    ),
    Move(
        "a trend that goes on bending",
        "a series has 150 times or more, is no long one of days or hours, and it fits about as well",
        time_moves.lasting_bend,
        1.0,
    ),
    Move(
        "smoother swings",
        "they change more between rows than the noise does, and the series is not long",
        time_moves.smoother_swings,
        3.0,
        rounds=2,
    ),
    Move(
        "only a line, a level or one smooth curve along the time",
        "the fit hardly suffers",
        time_moves.simpler_background,
        0.0,
    ),
    Move("at most six of the columns", "there are fewer than four rows for each", input_moves.fewer_columns, 3.0),
    Move("no effect of the numbers and categories", "the fit gains little by them", input_moves.no_effects, -1.0),
    Move(
        "the inputs on their own scales",
        "skewed ones began on a log-like scale, and there is little noise",
        input_moves.plain_inputs,
        3.0,
    ),
    Move(
        "a linear mean",
        "a plane explains 30% of the variance, and no input is on a log-like scale",
        input_moves.plane,
        2.0,
        MEAN,
    ),
    Move(
        "lengths that differ widely",
        "they strain against their shrinkage, with 15 rows for each or little noise",
        input_moves.free_lengths,
        2.0,
    ),
    Move(
        "Matérn-3/2, then 1/2; or else RBF",
        "there is a field, or a term of one or two columns; RBF also for more, if there is little noise",
        input_moves.smoothness,
        0.5,
        rounds=2,
    ),
    Move("smoother movement", "there is a place and a time", place_moves.smoother_movement, 0.5, rounds=2),
    Move("rotated axes", "that term has two numeric columns", input_moves.rotation, -2.0),
    Move("two scales", "that term is rough, on 150 rows or more", second_scales.two_scales, 3.0),
    Move(
        "a second, finer scale, if it gains 0.06 a row",
        "that term has 3 to 30 columns, 8 rows for each and 150 in all, and errs by 0.3 to 60% of the spread",
        second_scales.fine_effects,
        0.0,
    ),
    Move(
        "an additive term on ranks, pooled with the smooth one",
        "there are three or more numbers and categories, no dates, and that term alone is not far worse",
        pooling.pooled,
        -5.0,
    ),
    Move("an additive term on ranks alone", "the smooth one was left out", pooling.steps_alone, 0.0),
    Move(
        "noise that varies, or differs by group",
        "the errors' size does, on 40 rows or more",
        noise.uneven_noise,
        3.0,
        NOISE,
        "held-out CRPS",
    ),
    Move(
        "heavy tails",
        "the errors have them, and the extremes neither recur nor have neighbours that agree",
        noise.heavy_tails,
        3.0,
        NOISE,
        "held-out CRPS",
    ),
    Move(
        "the plain model that the search began with",
        "the scale or the likelihood has changed",
        _plain_start,
        2.0,
        frozenset(),
        "held-out CRPS",
    ),
    Move(
        "a model of their own for spells such as rain, judged on later times alone",
        "the swings are high or low whenever a known column leaves its usual value",
        calendar_moves.spells_apart,
        -2.0,
        by="held-out CRPS",
    ),
)
MOVES = (*FIRST_MOVES, *LATER_MOVES)
# Once a model that was chosen on a sample has been learned on all the rows.
LAST_MOVES = (
    Move("rotated axes, again", "a map was searched on a sample that showed none", input_moves.rotation, 3.0),
    Move(
        "the sample's broad scale, with finer detail on it",
        "a map was searched on a sample",
        second_scales.broad_scale,
        0.0,
        by="held-out CRPS",
    ),
)
