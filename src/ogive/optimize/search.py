"""Finds the legal setting with the highest score: random candidates, a climb from the best, then discrete moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.optimize.space import Space, keys, whole, within

CANDIDATES = 128  # all over the box, and as many again around the given rows
STARTS = 6
MOST_STEPS = 10
MOST_SCORED = 2000  # a space with no more settings than this is searched exactly
MOST_MOVES = 8
DESIGN_CANDIDATES = 24


class SpaceExhausted(OgiveError):
    """The `OgiveError` that `ask` raises when every setting has been tried.

    Examples
    --------
    >>> search = og.Optimizer({"solvent": og.Choice(["water", "ethanol"])}, noisy=False)
    >>> both = search.ask(2)
    >>> try:
    ...     search.ask()
    ... except og.SpaceExhausted:
    ...     print("nothing is left")
    nothing is left
    """


class Criterion(ABC):
    """A function of encoded rows, to be maximised. Gains below `tolerance` do not matter."""

    tolerance = 0.01

    @abstractmethod
    def __call__(self, x: Array) -> Array: ...

    def with_gradient(self, x: Array, columns: Array) -> tuple[Array, Array]:
        """The values and their gradients, which matter only in the masked columns. By default, differences."""
        shifts = 1e-6 * np.vstack([np.zeros(len(columns)), np.eye(len(columns))[columns]])
        values = self((x + shifts[:, None]).reshape(-1, len(columns))).reshape(len(shifts), -1)
        gradient = np.zeros_like(x)
        gradient[:, columns] = (values[1:] - values[0]).T / 1e-6
        return values[0], gradient


def best_setting(
    score: Criterion,
    space: Space,
    rng: np.random.Generator,
    taken: Set[bytes] = frozenset(),
    around: Array | None = None,
    box: Array | None = None,
    scales: Array | None = None,
) -> Array:
    """The best legal row whose key is not `taken`.

    It lies in `box`. The search looks closely at the rows `around`.
    `scales` says how far one must go along each column, relative to the others, for the score to change.
    """
    box = whole(space) if box is None else box
    if (listed := space.listed(MOST_SCORED)) is not None:
        rows = _untried(listed[within(listed, box)], taken)
        return rows[np.argmax(score(rows))]
    scales = np.ones(space.width) if scales is None else scales
    rows = space.sample(CANDIDATES, rng, box)
    groups = [len(rows)]
    if around is not None and len(around):
        rows = np.vstack([rows, space.legal(scattered(around, space, rng, box, scales), box)])
    if len(rows):
        values = score(rows)
        # Half of the starts come from afar, where scores are lower at first but may climb higher.
        picks = [np.argsort(-part)[: STARTS // 2] for part in np.split(values, groups)]
        starts = rows[np.concatenate([picks[0], picks[1] + groups[0]])]
        tops = peaks(score, starts, space, box, scales)
        rows, values = np.vstack([rows, tops]), np.concatenate([values, score(tops) if len(tops) else []])
        if space.is_discrete.any() or space.sparsity:
            rows, values = _with_discrete_moves(score, rows, values, space, box, scales)
        for place in np.argsort(-values):
            row = space.finished(rows[place])
            if keys(row[None])[0] not in taken:
                return row
    rows = _anywhere(space, rng, taken, box, MOST_SCORED)
    return rows[np.argmax(score(rows))]


def scattered(around: Array, space: Space, rng: np.random.Generator, box: Array, scales: Array) -> Array:
    """Rows near the given ones, at distances from a thousandth of the box to a third. The first gets half."""
    x = around[rng.integers(len(around), size=CANDIDATES) * (rng.random(CANDIDATES) < 0.5)]
    sizes = 10 ** rng.uniform(-3, -0.5, (CANDIDATES, 1)) * (box[1] - box[0]) * scales / scales.max()
    switched = space.is_choice & (rng.random(x.shape) < 1 / max(space.width, 3))
    x += sizes * rng.standard_normal(x.shape) * ~space.is_choice
    return np.where(switched, np.floor(rng.random(x.shape) * (space.top + 1)), x)


def peaks(score: Criterion, x: Array, space: Space, box: Array, scales: Array, held: Array | None = None) -> Array:
    """The legal rows that climbs from x end at. A climb is blind to conditions, so it stops at their edge."""
    tops = climb(score, x, space, box, scales, held)
    return (
        np.vstack([space.legal(tops, box), space.furthest(x, tops, box)])
        if space.conditions
        else space.legal(tops, box)
    )


def climb(score: Criterion, x: Array, space: Space, box: Array, scales: Array, held: Array | None = None) -> Array:
    """Projected BFGS from every row at once, as if numbers had no steps. Choices and `held` columns stay."""
    free = ~space.is_choice & (box[1] > box[0]) & (True if held is None else ~held)
    if not free.any():
        return x
    if held is not None:  # there is one row, whose constraints must not move these columns either
        box = np.where(held, x[0], box)

    def assess(x: Array) -> tuple[Array, Array]:
        value, gradient = score.with_gradient(x, free)
        gradient *= free
        if not (space.polytope or space.sparsity):
            return value, gradient * np.where(gradient > 0, x < box[1], x > box[0])
        nudge = 1e-6 / (np.abs(gradient).max(axis=1, keepdims=True) + 1e-100)
        return value, (space.relaxed(x + nudge * gradient, box) - x) / nudge

    x, metric = x.copy(), (scales / scales.max()) ** 2 * free
    value, gradient = assess(x)
    # The first step aims to gain about 1, but goes no further than a tenth of the box.
    steepness = np.sqrt(gradient**2 @ metric) + 1e-50
    first = np.minimum(0.1 * (box[1] - box[0])[free].max(), 100 * score.tolerance / steepness) / steepness
    inverse, share = first[:, None, None] * np.diag(metric), np.ones(len(x))
    for count in range(MOST_STEPS):
        step = (inverse @ gradient[:, :, None])[:, :, 0] * share[:, None] * (gradient != 0)
        promise = (step * gradient).sum(axis=1)
        if count > 2 and (promise * (MOST_STEPS - count) < value.max() - value + 3 * score.tolerance).all():
            break
        moved = space.relaxed(x + step, box)
        new_value, new_gradient = assess(moved)
        better, step, change = new_value > value, moved - x, gradient - new_gradient
        curvature = (step * change).sum(axis=1)
        bends = curvature > 0.05 * np.abs(promise)
        pulled = (inverse @ change[:, :, None])[:, :, 0]
        rate = (better & bends) / np.where(bends, curvature + 1e-100, 1.0)
        half = rate[:, None] * ((0.5 + 0.5 * rate * (pulled * change).sum(axis=1))[:, None] * step - pulled)
        update = half[:, :, None] * step[:, None, :]
        inverse += update + update.transpose(0, 2, 1)
        share = np.where(better, np.where(bends, 1.0, np.minimum(3 * share, 1e3)), 0.3 * share)
        x[better], value[better], gradient[better] = moved[better], new_value[better], new_gradient[better]
    return x


def _with_discrete_moves(
    score: Criterion, rows: Array, values: Array, space: Space, box: Array, scales: Array
) -> tuple[Array, Array]:
    """From the best row, tries every other value of each discrete parameter, then climbs along the rest again."""
    for _ in range(MOST_MOVES):
        best = np.argmax(values)
        near = space.neighbours(rows[best])
        near = space.legal(near[within(near, box)], box)
        if not len(near):
            break
        rows, values = np.vstack([rows, near]), np.concatenate([values, score(near)])
        if values.max() < values[best] + score.tolerance:
            break
    start = rows[None, np.argmax(values)]
    peak = peaks(score, start, space, box, scales, space.is_discrete)
    return np.vstack([rows, peak]), np.concatenate([values, score(peak) if len(peak) else []])


def spread_out(
    space: Space,
    rng: np.random.Generator,
    tried: Array,
    taken: Set[bytes],
    box: Array | None = None,
    log_chance: Callable[[Array], Array] | None = None,
) -> Array:
    """A setting for when there is no model yet: first the middle, then each far from those `tried`."""
    box = whole(space) if box is None else box
    rows = _anywhere(space, rng, taken, box, DESIGN_CANDIDATES)
    if not len(tried):
        listed, middle = space.listed(MOST_SCORED), np.where(space.is_choice, rows[0], box.mean(axis=0))
        near = space.legal(middle[None], box) if listed is None else listed[within(listed, box)]
        rows = np.vstack([rows, near])
        return space.finished(rows[np.argmin(np.square(rows - middle).sum(axis=1))])
    return most_remote(space, rows, tried, log_chance)


def most_remote(space: Space, rows: Array, tried: Array, log_chance: Callable[[Array], Array] | None) -> Array:
    """The row farthest from those tried. Distances count for less where the chance of a useful trial is low."""
    gaps = np.abs(rows[:, None] - tried[-500:])
    # Distances wrap around, or the farthest rows would all lie in corners.
    gaps = np.where(space.is_choice, 0.5 * (gaps > 0), np.minimum(gaps, np.abs(1.2 - gaps)))
    room = np.log(np.square(gaps).sum(axis=2).min(axis=1) + 1e-300)
    return rows[np.argmax(room + log_chance(rows) if log_chance else room)]


def _anywhere(space: Space, rng: np.random.Generator, taken: Set[bytes], box: Array, count: int) -> Array:
    """Up to `count` random rows that are not taken."""
    for _ in range(10):
        rows = space.sample(count, rng, box)
        if space.tidy:
            rows = np.array([space.finished(row) for row in rows[:DESIGN_CANDIDATES]]).reshape(-1, space.width)
        new = np.array([key not in taken for key in keys(rows)], dtype=bool)
        if new.any():
            return rows[new]
        if space.rows is not None:
            return rng.permutation(_untried(space.rows[within(space.rows, box)], taken))[:count]
    raise SpaceExhausted("no legal setting is left that has not been tried; widen the space or loosen a constraint")


def _untried(rows: Array, taken: Set[bytes]) -> Array:
    if not len(rows):
        raise OgiveError("no legal setting has the fixed values; choose others, or fix fewer parameters")
    new = np.array([key not in taken for key in keys(rows)])
    if not new.any():
        tried = "its one setting has" if len(rows) == 1 else f"all {len(rows):,} settings have"
        raise SpaceExhausted(
            f"the space is used up: {tried} been suggested or tried; widen it, or set noisy if repeats would differ"
        )
    return rows[new]
