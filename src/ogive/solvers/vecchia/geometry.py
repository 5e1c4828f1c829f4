"""Coordinates in which nearness means correlation, so that a tree can propose neighbours."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.categorical import Categorical
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.elementary import Elementary
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.markov import Wave
from ogive.kernels.pairs import Aligned
from ogive.kernels.periodic import Cosine, Periodic
from ogive.kernels.radial import Radial
from ogive.kernels.related import Related
from ogive.kernels.seasonal import Overtones, Seasonal
from ogive.kernels.warped import Warped
from ogive.solvers.base import shuffled_rows

# From rows to points at which the correlation is roughly exp(−distance² / 2). Partials, so that they pickle.
Space: TypeAlias = Callable[[Array], Array]

MOST_SPACES = 8
SAMPLE = 200
GOLDEN = (math.sqrt(5) - 1) / 2


def spaces(kernel: Kernel, x: Array) -> list[Space]:
    """One for each term that the kernel expands to, and one in which all of them are near at once."""
    expanded = [(size, parts or _waves(term)) for term in kernel.terms for size, parts in _expand(term, x)]
    terms = [(size, parts) for size, parts in expanded if parts and size > 0]
    terms = sorted(terms, key=lambda term: -term[0])[:MOST_SPACES]
    if not terms:
        return [_probed(kernel, x)]
    each: list[Space] = [partial(_side_by_side, parts, [1.0] * len(parts)) for _, parts in terms]
    if len(terms) == 1:
        return each
    return [*each, partial(_side_by_side, each, [math.sqrt(size / terms[0][0]) for size, _ in terms])]


def compact_blocks(kernel: Kernel, x: Array, size: float) -> list[Array]:
    """Equal sets of at most `size` rows, which that kernel takes to be near each other."""
    return _cut(spaces(kernel, x)[-1](x), shuffled_rows(x), math.ceil(len(x) / size))


def _cut(points: Array, rows: Array, count: int) -> list[Array]:
    """So many equal sets of the rows, by cuts across whichever column they spread along most."""
    if count == 1:
        return [rows]
    rows = rows[np.argsort(points[rows, points[rows].var(axis=0).argmax()], kind="stable")]
    middle = len(rows) * (count // 2) // count
    return _cut(points, rows[:middle], count // 2) + _cut(points, rows[middle:], count - count // 2)


def correlation(kernel: Kernel, a: Array, b: Array) -> Array:
    """Of each row of `a` with the same row of `b`."""
    scale = np.sqrt(kernel.diagonal(a)) * np.sqrt(kernel.diagonal(b))
    return kernel.values(Aligned(a, b)) / np.where(scale > 0, scale, 1.0)


def _expand(kernel: Kernel, x: Array) -> list[tuple[float, list[Space]]]:
    """The kernel as a sum of products: the variance of each, and the spaces of its factors."""
    if isinstance(kernel, Sum):
        return [term for part in kernel.parts for term in _expand(part, x)]
    if isinstance(kernel, Changepoint):
        return [term for side in kernel.sides for term in _expand(side, x)]
    if isinstance(kernel, Product):
        return [
            (math.prod(size for size, _ in factors), [space for _, parts in factors for space in parts])
            for factors in itertools.product(*(_expand(part, x) for part in kernel.parts))
        ]
    if isinstance(kernel, Warped):
        inner = _expand(kernel.kernel, kernel.features(x))
        return [(size, [partial(kernel.then, space) for space in parts]) for size, parts in inner]
    return [(float(kernel.diagonal(x).mean()), _own_spaces(kernel, x))]


def _waves(term: Kernel) -> list[Space]:
    """Far cycles pin an undamped wave's period down, but not at equal phases, so the space has another."""
    return [partial(_on_its_wave, leaf) for leaf in term.leaves() if isinstance(leaf, Cosine)]


def _own_spaces(kernel: Kernel, x: Array) -> list[Space]:
    if isinstance(kernel, Constant | Linear | Cosine):  # these never forget
        return []
    if isinstance(kernel, Related):
        return [kernel.places]
    if isinstance(kernel, Periodic):
        return [partial(_on_circles, kernel)]
    if isinstance(kernel, Seasonal):
        shares = Overtones(1.0, kernel.period, kernel.decay, kernel.harmonics).shares
        radius = math.sqrt(shares @ np.arange(1, len(shares) + 1) ** 2)  # the root mean square harmonic
        return [partial(_on_a_wave, Wave(radius, kernel.period), kernel.positions[0])]
    if not isinstance(kernel, Radial | Categorical):
        return [_probed(kernel, x)]
    positions = np.array(kernel.positions)
    if isinstance(kernel, Categorical):
        steps = np.sqrt(-2 * np.log(np.maximum(kernel.each("correlation", len(positions)), 1e-300)))
        return [_labels(x, position, step) for position, step in zip(positions, steps, strict=True)]
    axes = np.diag(1 / kernel.each("length", len(positions)))
    if kernel.rotate:
        axes = kernel.axes() @ axes
    labels = [_labels(x, positions[j], axes[j, j]) for j in kernel.categories()]
    numbers = np.setdiff1d(np.arange(len(positions)), kernel.categories())
    return [_linear(x, positions[numbers], axes[np.ix_(numbers, numbers)]), *labels]


def _probed(kernel: Kernel, x: Array) -> Space:
    """For any other kernel, each column's length is read off where the correlation starts to fall."""
    positions = np.array(
        kernel.positions if isinstance(kernel, Elementary) and kernel.positions else range(x.shape[1])
    )
    sample = x[np.lexsort(x.T)[:: -(-len(x) // SAMPLE)]]
    rates = []
    for position in positions:
        span = np.ptp(x[:, position]) or 1.0
        for gap in span * 2.0 ** np.arange(-24, 0):
            moved = sample.copy()
            moved[:, position] += gap
            if (lost := 1 - correlation(kernel, sample, moved).mean()) > 0.4:
                break
        rates.append(math.sqrt(2 * max(lost, 1e-12)) / gap)
    return _linear(x, positions, np.diag(rates))


def _linear(x: Array, positions: Array, axes: Array) -> Space:
    return partial(_along_axes, positions, x.min(axis=0)[positions], axes)


def _along_axes(positions: Array, origin: Array, axes: Array, rows: Array) -> Array:
    # Unlike BLAS, einsum rounds a row the same way in any batch, so ties always fall the same way.
    return np.einsum("ij,jk->ik", np.ascontiguousarray(rows[:, positions] - origin), axes)


def _labels(x: Array, position: int, step: float) -> Space:
    return partial(_on_corners, position, np.unique(x[:, position]), step)


def _on_corners(position: int, levels: Array, step: float, rows: Array) -> Array:
    """Each label at its own corner of a cube, on average `step` from the others."""
    bits = max(1, (len(levels) - 1).bit_length())
    codes = np.searchsorted(levels[:-1], rows[:, position])
    return (codes[:, None] >> np.arange(bits) & 1) * step / math.sqrt((bits + 1) / 2)


def _on_circles(kernel: Periodic, rows: Array) -> Array:
    return kernel.circles(Aligned(rows, rows[:0]).select(kernel.positions)).a / kernel.length


def _on_its_wave(kernel: Cosine, rows: Array) -> Array:
    return kernel.wave(Aligned(rows * GOLDEN, rows[:0]).select(kernel.positions)).a


def _on_a_wave(wave: Wave, position: int, rows: Array) -> Array:
    return wave.values(rows[:, position]).T


def _side_by_side(parts: list[Space], weights: list[float], rows: Array) -> Array:
    return np.hstack([weight * part(rows) for part, weight in zip(parts, weights, strict=True)])
