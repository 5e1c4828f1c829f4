"""Pictures of the inputs' shares and of their average effects."""

import numpy as np

from ogive.figures import Axis, Bars, Figure, Layer, Points, Segments
from ogive.plots.curves import MOST_PANELS, Sweep, axis_of, trace
from ogive.plots.maps import Colouring, Plane
from ogive.queries.effects import Dependence
from ogive.queries.importance import Indices
from ogive.queries.surface import subject_of
from ogive.words import in_prose

MOST_BARS, LONGEST_NAME = 10, 32
MOST_MARKS = 500  # of the data


def shares_picture(indices: Indices, level: float = 0.95) -> Figure:
    """The largest is at the top."""
    count, post = min(len(indices.blocks), MOST_BARS), indices.population.post
    places, (lower, upper) = np.arange(count)[::-1], indices.interval(level)
    layers: list[Layer] = []
    for k, (label, shift) in enumerate([("alone", 0.19), ("with interactions", -0.19)]):
        at, lengths = places + shift, 100 * indices.shares[:count, k]
        layers.append(Bars(at, lengths, width=0.36, horizontal=True, role=k, label=label))
        ends, name = 100 * np.array([lower[:count, k], upper[:count, k]]), f"{100 * level:g}% interval" if k else ""
        layers.append(Segments(ends[0], at, ends[1], at, role="data", label=name))
    names = [one if len(one) <= LONGEST_NAME else f"{one[: LONGEST_NAME - 1]}…" for one in indices.names[:count]]
    which = "" if count == len(indices.blocks) else f": the first {count} of {len(indices.blocks):,}"
    return Figure(
        layers,
        title=f"What moves {post.data.target}{which}",
        x=Axis("share of the fitted variation (%)"),
        y=Axis(kind="category", ticks=names[::-1]),
    )


def effect_pictures(found: Dependence, level: float = 0.95) -> list[Figure]:
    """Each class that has a process gets a panel."""
    post, count = found.population.post, found.draws.shape[2]
    labels = [subject_of(post)] if count == 1 else [subject_of(post, code) for code in range(count)][:MOST_PANELS]
    fields = [post.inputs.fields[j] for j in found.fields]
    sweeps = list(map(Sweep, found.fields, found.axes, map(axis_of, fields)))
    title = f"Effect of {in_prose([field.name for field in fields])}"
    if len(sweeps) == 1:
        return [_curve(found, sweeps[0], k, label, title, level) for k, label in enumerate(labels)]
    plane, dots = Plane(*sweeps), _rows_within(found)
    maps = [plane.figure(found.mean[:, k], Colouring(label), title, dots) for k, label in enumerate(labels)]
    if count > 1:
        return maps
    return [*maps, plane.figure(found.draws.std(axis=0), Colouring("sd"), "How well it is known", dots)]


def _curve(found: Dependence, along: Sweep, code: int, label: str, title: str, level: float) -> Figure:
    """Strokes at the bottom show where the rows are."""
    lower, upper = found.interval(level)[:, :, code]
    as_dots, band = along.is_discrete or len(along.positions) == 2, f"{100 * level:g}% interval"
    name = f"average, {band}" if as_dots else "average over the other inputs"
    layers = trace(
        along.positions, found.mean[:, code], (lower, upper), as_dots=as_dots, label=name, band_label=band
    )
    if not as_dots:
        seen = found.population.seen(along.column)
        seen = np.unique(np.quantile(seen, np.linspace(0, 1, MOST_MARKS), method="nearest"))
        seen, height = seen[(seen >= along.positions[0]) & (seen <= along.positions[-1])], upper.max() - lower.min()
        layers.append(Segments(seen, lower.min() - 0.05 * height, seen, lower.min() - 0.025 * height, role="muted"))
    return Figure(layers, title=title, x=along.axis, y=Axis(label))


def _rows_within(found: Dependence) -> list[Layer]:
    pool, points = found.population.pool, found.points
    seen = pool[:: 1 + len(pool) // MOST_MARKS, found.fields]
    seen = seen[((seen >= points.min(axis=0)) & (seen <= points.max(axis=0))).all(axis=1)]
    return [Points(*seen.T)] if len(seen) else []
