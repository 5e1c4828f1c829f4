"""The report's own pictures: components and calibration."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.figures import Axis, Band, Figure, Heatmap, Layer, Line, Points, Rule
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.model.checks import Checks, tail_chances
from ogive.model.components import Selection
from ogive.model.pictures import axis_of, typical_row
from ogive.model.terms import LEVEL, columns_of, parts_of, period_of
from ogive.reporting.words import title_of

if TYPE_CHECKING:
    from ogive.model.posterior import Posterior

MOST_COMPONENTS = 8
MOST_CYCLES = 12  # beyond them a season is a blur, and only its last few are drawn
CURVE_POINTS = 600
MAP_SIDE = 60
BINS = 10


def component_figures(post: "Posterior") -> list[Figure]:
    """A curve for each component of one input, and a map for each of two. A sole component is the fit itself."""
    if len(post.classes) > 2 or len(parts := parts_of(post.taken_apart)) < 2:
        return []
    fields, terms, figures = post.inputs.fields, post.taken_apart.gp.kernel.terms, []
    for name, part in parts.items():
        used = {column for term in part.terms for column in columns_of(terms[term]) if column < len(fields)}
        columns = list(range(len(fields))) if part.with_mean else sorted(used)
        if len(columns) == 1:
            period = period_of(terms[part.terms[0]]) if part.terms else None
            figures.append(_curve(post, name, columns[0], None if period is None else period.value))
        elif len(columns) == 2 and all(fields[column].kind != "category" for column in columns):
            figures.append(_map(post, name, columns))
    return figures[:MOST_COMPONENTS]


def _effect_axis(post: "Posterior") -> Axis:
    scale = post.gp.scale
    return Axis(
        f"change in {post.data.target}" if scale is None else "factor" + " on the odds" * (scale == "logit")
    )


def _curve(post: "Posterior", name: str, column: int, period: float | None) -> Figure:
    field, seen, title = post.inputs.fields[column], post.data.x[:, column], title_of(name, post)
    start = seen.min()
    if period and np.ptp(seen) > MOST_CYCLES * period:
        start, title = seen.max() - 3 * period, f"{title}: the last three cycles"
    positions = np.unique(seen) if field.kind == "category" else np.linspace(start, seen.max(), CURVE_POINTS)
    grid = np.tile(typical_row(post), (len(positions), 1))
    grid[:, column] = positions
    with_level = name == "trend" and len(post.inputs.fields) == 1
    values = Selection(post, [name, *[LEVEL] * with_level])(grid)
    middle, (lower, upper) = values.quantile(0.5), values.interval()
    layers: list[Layer] = [] if with_level else [Rule(y=1.0 if post.gp.scale else 0.0)]
    if field.kind == "category":
        layers.append(Points(positions, middle, lower=lower, upper=upper, role="mean"))
    else:
        layers += [Band(positions, lower, upper), Line(positions, middle)]
    if not with_level:
        return Figure(layers, title=title, x=axis_of(field), y=_effect_axis(post))
    if not post.classes and post.data.exposure is None and any(n.startswith("season") for n in post.components()):
        season, scale = Selection(post, "season").latent(post.data.x).mean, post.gp.scale
        y = post.data.y - season if scale is None else _peeled(post.data.y, season, scale)
        layers.insert(0, Points(seen, y, role="muted", label="data without the season"))
    return Figure(layers, title="Level and trend", x=axis_of(field), y=Axis(post.data.target))


def _peeled(y: Array, season: Array, scale: str) -> Array:
    return TRANSFORMS[scale].inverse(TRANSFORMS[scale].forward(np.maximum(y, 1e-300)) - season)


def _map(post: "Posterior", name: str, columns: list[int]) -> Figure:
    across, up = (np.linspace(seen.min(), seen.max(), MAP_SIDE) for seen in post.data.x.T[columns])
    grid = np.tile(typical_row(post), (MAP_SIDE**2, 1))
    grid[:, columns] = np.column_stack([np.tile(across, MAP_SIDE), np.repeat(up, MAP_SIDE)])
    values = Selection(post, name).latent(grid).mean.reshape(MAP_SIDE, MAP_SIDE)
    label = f"change in {post.gp.scale or ''} {post.data.target}".replace("  ", " ")
    x, y = (axis_of(post.inputs.fields[column]) for column in columns)
    return Figure(
        [Heatmap(across, up, values, scale="diverging", value_label=label)], title=title_of(name, post), x=x, y=y
    )


def calibration_figures(post: "Posterior", checks: Checks, rows: Array) -> list[Figure]:
    """`rows` has the number that the checks give to each row of the data."""
    from scipy.special import ndtri

    if not checks.scores:
        return []
    loo, y = post.left_out(), post.data.y
    if isinstance(loo, Labels):
        return [_reliability(loo.probabilities, y)]
    at_most, at_least = tail_chances(loo, y)
    # A count's own probability is shared out at random, which makes these uniform under a right model.
    ranks = at_most - np.random.default_rng(0).uniform(size=len(y)) * np.maximum(at_most + at_least - 1, 0)
    scores = ndtri(np.clip(ranks, 1e-15, 1 - 1e-15))
    suspect = np.isin(rows, [one.row for one in checks.suspects])
    predicted = loo.latent.mean if post.gp.transform and hasattr(loo, "latent") else loo.mean
    predicted = TRANSFORMS[post.gp.transform].inverse(predicted) if post.gp.transform else predicted

    def dots(across: Array, up: Array) -> list[Layer]:
        flagged = [Points(across[suspect], up[suspect], role="accent", label="suspect")] * bool(suspect.any())
        return [Points(across[~suspect], up[~suspect]), *flagged]

    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    axis = Axis("predicted from the other rows", kind="log" if post.gp.transform == "log" else "number")
    alone = len(post.inputs.fields) == 1
    along, along_axis = (post.data.x[:, 0], axis_of(post.inputs.fields[0])) if alone else (predicted, axis)
    return [
        Figure(
            [Line(ends, ends, role="muted", dashed=True), *dots(predicted, y)],
            title="Observed against predicted",
            x=axis,
            y=replace(axis, label=post.data.target),
        ),
        _coverage(ranks),
        Figure(
            [Rule(y=-1.96), Rule(y=1.96), *dots(along, scores)],
            title="Errors: 95% belong between the lines",
            x=along_axis,
            y=Axis("standard deviations"),
        ),
    ]


def _coverage(ranks: Array) -> Figure:
    claimed = np.linspace(0, 1, 101)
    held = np.searchsorted(np.sort(np.abs(2 * ranks - 1)), claimed, side="right") / len(ranks)
    slack = 2 * np.sqrt(claimed * (1 - claimed) / len(ranks))
    chance = Band(100 * claimed, 100 * (claimed - slack), 100 * (claimed + slack), role="muted")
    return Figure(
        [chance, Line([0, 100], [0, 100], role="muted", dashed=True), Line(100 * claimed, 100 * held)],
        title="Do the intervals hold what they claim?",
        x=Axis("interval (%)", limits=(0, 100)),
        y=Axis("rows inside (%)", limits=(0, 100)),
    )


def _reliability(probabilities: Array, y: Array) -> Figure:
    """Each class's predicted probability against how often it came true, in bins."""
    first = int(probabilities.shape[1] == 2)
    claimed, happened = (
        probabilities[:, first:].ravel(),
        np.eye(probabilities.shape[1])[y.astype(int), first:].ravel(),
    )
    bins = np.unique(np.minimum(claimed * BINS, BINS - 1).astype(int), return_inverse=True)[1]
    sizes = np.bincount(bins)
    middle, share = np.bincount(bins, claimed) / sizes, np.bincount(bins, happened) / sizes
    slack = 2 * np.sqrt(middle * (1 - middle) / sizes)
    dots = Points(
        middle, share, lower=np.maximum(share - slack, 0), upper=np.minimum(share + slack, 1), role="mean"
    )
    return Figure(
        [Line([0, 1], [0, 1], role="muted", dashed=True), dots],
        title="Do the probabilities come true?",
        x=Axis("predicted from the other rows"),
        y=Axis("share that came true"),
    )
