"""What each holiday, event, recurring day and known column does to a series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.gaussian import Gaussian
from ogive.inference.fitted import FittedModel
from ogive.kernels.calendar import MINUTES_A_DAY, Days, Week, local_minutes
from ogive.kernels.occasions import ANY
from ogive.queries.components import Selection
from ogive.queries.terms import LEVEL, columns_of
from ogive.selection.timeline import Timeline
from ogive.solvers.target import Target
from ogive.summaries.days import window_words
from ogive.words import number

ROWS_COMPARED = 168  # the latest, at which a column's values are tried
MOST_LEVELS = 12
HOURS = 12  # of a day, at most, that stand for all of it


@dataclass(frozen=True, eq=False)
class Contrast:
    """The mean of these terms at some rows, less their mean at others."""

    of: str
    when: str
    rows: Array
    usual: Array
    terms: tuple[int, ...]


def effects_of(post: FittedModel, level: float) -> pd.DataFrame:
    contrasts = [*_of_days(post), *_of_columns(post)]
    found = []
    for terms in dict.fromkeys(one.terms for one in contrasts):
        own = [one for one in contrasts if one.terms == terms]
        sizes = [len(one.rows) for one in own]
        means = np.repeat(np.eye(len(own)) / sizes, sizes, axis=1)
        x = np.vstack([*(one.rows for one in own), *(one.usual for one in own)])
        gaps = np.hstack([means, -means]) @ post.at(x, Target(terms), with_mean=False)
        found += [(one.of, one.when, *row) for one, row in zip(own, _in_own_units(post, gaps, level), strict=True)]
    frame = pd.DataFrame(found, columns=["of", "when", "effect", "lower", "upper"])
    return frame.assign(kind="factor" if post.spec.are_factors else "change")


def _in_own_units(post: FittedModel, gaps: Gaussian, level: float) -> Array:
    """A factor, or else the change from the series' usual level."""
    values, scale = np.column_stack([gaps.mean, *gaps.interval(level)]), post.spec.scale
    if scale is None or post.spec.are_factors:
        return values if scale is None else np.exp(values)
    usual = Selection(post, LEVEL).latent(post.data.x[:1]).mean
    return post.spec.values_of(usual + values) - post.spec.values_of(usual)


def _of_days(post: FittedModel) -> Iterator[Contrast]:
    """Each window's latest turn in the data, on working days if it has any, against an ordinary week."""
    terms, line = post.spec.kernel.terms, Timeline.of(post.data)
    lasting = {j: one for j, one in enumerate(terms) if isinstance(one, Days)}
    if not lasting:
        return
    components = post.spec.components or ["days"] * len(terms)
    of_weeks = [j for j, term in enumerate(terms) if any(one.holidays for one in term.within(Week))]
    grid, is_daily = _days_around(post, line), line.step < 1.5
    days = local_minutes(grid[:, 0], line.field.zone) // MINUTES_A_DAY
    held = {j: one.root(grid) > 0 for j, one in lasting.items()}
    busy = np.hstack(list(held.values())).sum(axis=1)
    for j, kernel in lasting.items():
        own = [k for k in lasting if components[k] == components[j]] + (of_weeks if kernel.holidays else [])
        for window, holds in zip(kernel.schedule.windows, held[j].T, strict=True):
            covers_the_day = window.first <= 0 <= window.last and kernel.schedule.occasions.apart()
            if not holds.any() or (covers_the_day and window.name == ANY):
                continue
            at_work = holds & (((days + 3) % 7 < 5) | (not is_daily))
            latest = np.flatnonzero(at_work if at_work.any() else holds)[-1]
            during = np.flatnonzero(holds & (np.abs(days - days[latest]) <= window.last - window.first))
            usual = [
                np.lexsort((np.abs(days - day), busy, is_daily * ((days - day) % 7 != 0)))[0]
                for day in days[during]
            ]
            words = (
                window.name if covers_the_day and not is_daily else window_words(window, kernel.schedule.occasions)
            )
            yield Contrast(
                components[j], words, _whole_days(grid[during], line), _whole_days(grid[usual], line), tuple(own)
            )


def _days_around(post: FittedModel, line: Timeline) -> Array:
    """The last row at noon on each day of the data, or at each step if those are longer."""
    step, last = max(line.step, 1), post.data.x[np.argmax(post.data.x[:, 0])]
    grid = np.tile(last, (round(line.span / step) + 1, 1))
    minutes = local_minutes(last[:1], line.field.zone)[0]
    grid[:, 0] += 0.5 - minutes % MINUTES_A_DAY / MINUTES_A_DAY + step * (np.arange(len(grid)) + 1 - len(grid))
    if step > 27:  # to the middle of the month, since months differ in length
        day = np.datetime64(int(minutes // MINUTES_A_DAY), "D")
        grid[:, 0] += 14 - (day - day.astype("M8[M]")).astype(int)
    return grid


def _whole_days(noons: Array, line: Timeline) -> Array:
    count = int(np.clip(1 / line.step, 1, HOURS))
    rows = np.repeat(noons, count, axis=0)
    rows[:, 0] += np.tile((np.arange(count) + 0.5) / count - 0.5, len(noons))
    return rows


def _of_columns(post: FittedModel) -> Iterator[Contrast]:
    """The latest rows, with one column at each of its levels, or at its tenth and ninetieth percentiles."""
    x, terms = post.data.x, post.spec.kernel.terms
    swings = [k for k, name in enumerate(post.spec.components) if name in ("trend", "swings", "short_term")]
    recent = x[np.argsort(x[:, 0])][-ROWS_COMPARED:]
    for j, field in list(enumerate(post.inputs.fields))[1:]:
        own = tuple(k for k, term in enumerate(terms) if j in columns_of(term) and k not in swings)
        values, counts = np.unique(x[:, j], return_counts=True)
        if field.kind == "category" or len(values) == 2:
            base, *tried = values[np.argsort(-counts, kind="stable")][:MOST_LEVELS]
        else:
            base, high = np.quantile(x[:, j], [0.1, 0.9], method="nearest")
            tried = [high if high > base else np.median(x[x[:, j] > base, j])] if values[-1] > base else []
        if not own:
            continue
        for value in tried:
            rows, usual = recent.copy(), recent.copy()
            rows[:, j], usual[:, j] = value, base
            first, second = (
                number(one) if field.kind == "number" else field.decode(np.array([one]))[0] for one in (value, base)
            )
            yield Contrast(field.name, f"{first} against {second}", rows, usual, own)
