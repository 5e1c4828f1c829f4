"""The Kalman filter, compiled.

The state is a row of independent blocks: block i moves by its own small matrix A, gains the covariance Q,
and adds its first coordinate, times its feature h, to the observation. The covariance P is held as the cells
(i, j ≤ i) of its lower triangle, one after another, so a step passes over it once.

A step with infinite noise is a query. It reads the state through a row g of `readers` and leaves P alone.
Its datum a tilts the distribution by exp(a g·x), which is how products with a posterior covariance are formed.
"""

import math
from typing import Any

from ogive.arrays import Array
from ogive.compiled import compiled, inlined
from ogive.solvers.state_space.numbers import after, chained, constant, gathered, numbers, on_stack, pointer, value

ROUNDING = 1e-15  # a variance below this share of the terms that it was summed from means nothing
TINY = 1e-130  # keeps whatever decays clear of the subnormal numbers, which are slow


@inlined
def copy(source: Any, target: Any, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inlined
def dot(a: Any, b: Any, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@inlined
def _step_cell(rows: int, columns: int, first: Any, second: Any, parts: Any) -> None:
    """P ← A (P − k wᵀ) Aᵀ + Q on one cell, and that cell's share of the next w = P h."""
    cell, left, right, gain, last, added, left_feature, right_feature, left_cross, right_cross, diagonal = parts
    for r in range(rows):
        for c in range(columns):
            first[r * columns + c] = cell[r * columns + c] - gain[r] * last[c]
    for r in range(rows):
        for c in range(columns):
            total = left[r * rows] * first[c]
            for k in range(1, rows):
                total += left[r * rows + k] * first[k * columns + c]
            second[r * columns + c] = total
    for r in range(rows):
        for c in range(columns):
            total = right[c * columns] * second[r * columns]
            for k in range(1, columns):
                total += right[c * columns + k] * second[r * columns + k]
            first[r * columns + c] = total
    if diagonal:
        for r in range(rows):
            for c in range(r + 1):
                first[c * rows + r] = first[r * rows + c] = first[r * rows + c] + added[r * rows + c]
    else:
        for c in range(columns):
            right_cross[c] += left_feature * first[c]
    for r in range(rows):
        left_cross[r] += right_feature * first[r * columns]
    for i in range(rows * columns):
        cell[i] = first[i]


@inlined
def _step_any_cell(rows: int, columns: int, spare: Any, parts: Any) -> None:
    """Blocks are sorted, largest first. With the usual sizes as constants, their loops unroll."""
    first, second = on_stack(spare), on_stack(spare)
    if columns == 1:
        _step_cell(1, 1, first, second, parts)
    elif columns == 2 and rows == 1:
        _step_cell(1, 2, first, second, parts)
    elif columns == 2:
        _step_cell(2, 2, first, second, parts)
    elif columns == 3 and rows == 1:
        _step_cell(1, 3, first, second, parts)
    elif columns == 3 and rows == 2:
        _step_cell(2, 3, first, second, parts)
    elif columns == 3:
        _step_cell(3, 3, first, second, parts)
    else:
        _step_cell(rows, columns, spare, after(spare, rows * columns), parts)


@inlined
def _step_singles(
    count: int, cell: Any, moves: Any, gain: Any, last: Any, added: Any, feature: Any, cross: Any
) -> None:
    """The same on a row of cells of one entry, as between harmonics. The row's own block is the last of them."""
    own = count - 1
    left, left_feature, total = moves[own], feature[own], cross[own]
    for j in range(own):
        entry = left * moves[j] * (cell[j] - gain * last[j])
        cell[j] = entry
        cross[j] += left_feature * entry
        total += feature[j] * entry
    entry = left * left * (cell[own] - gain * last[own]) + added
    cell[own], cross[own] = entry, total + left_feature * entry


@inlined
def move(size: int, matrix: Any, down: int, across: int, vector: Any, spare: Any) -> None:
    """vector ← matrix @ vector, for a matrix with these two strides."""
    if size == 1:
        vector[0] = matrix[0] * vector[0]
    elif size == 2:
        a, b = vector[0], vector[1]
        vector[0], vector[1] = matrix[0] * a + matrix[across] * b, matrix[down] * a + matrix[3] * b
    else:
        for r in range(size):
            total = matrix[r * down] * vector[0]
            for k in range(1, size):
                total += matrix[r * down + k * across] * vector[k]
            spare[r] = total
        for r in range(size):
            vector[r] = spare[r]


@inlined
def _times_covariance(sizes: Array, covariance: Any, reader: Any, product: Any) -> None:
    top = at = 0
    for i in range(len(sizes)):
        side = 0
        for r in range(sizes[i]):
            product[top + r] = 0.0
        for j in range(i + 1):
            for r in range(top, top + sizes[i]):
                for c in range(side, side + sizes[j]):
                    product[r] += covariance[at] * reader[c]
                    if j < i:
                        product[c] += covariance[at] * reader[r]
                    at += 1
            side += sizes[j]
        top += sizes[i]


@inlined
def _query(sizes: Array, work: Any, reader: Any, product: Any, tilts: Any, means: Array, out: Any) -> float:
    """Moves, tilts and reads each mean, and returns gᵀPg. `work` starts with the transitions."""
    columns, width = means.shape
    spare = after(work, sizes[0] * width)
    for column in range(columns):
        mean, top, corner = after(pointer(means), column * width), 0, 0
        for i in range(len(sizes)):
            move(sizes[i], after(work, corner), sizes[i], 1, after(mean, top), spare)
            top, corner = top + sizes[i], corner + sizes[i] * sizes[i]
        for i in range(width):
            mean[i] = mean[i] + TINY + product[i] * tilts[column]
        out[column] = dot(reader, mean, width)
    return dot(reader, product, width)


@compiled
def run_filter(
    lanes: tuple[int, ...],
    unrolled: tuple[tuple[int, ...], tuple[int, ...]],
    sizes: Array,
    planes: Array,
    offsets: Array,
    noise: Array,
    data: Array,
    state: Array,
    means: Array,
    work: Array,
    white: Array,
    variances: Array,
    readers: Array | None,
    crosses: Array | None,
) -> None:
    """Advances `state` (P, then the update k wᵀ that it is still owed) and `means` over a stretch of steps.

    For each step it writes the innovation's variance s, or infinity if rounding has left none, and a row of
    `white`: each column's innovation over √s, then with several lanes the slopes of log s. For a query these are
    gᵀPg and the predictions. `crosses` receives each w. The lengths of the tuples in `unrolled`, unless zero,
    are the number of blocks and their common size, which lets the compiler keep all of P in registers.
    """
    blocks, fixed = len(unrolled[0]) or len(sizes), len(unrolled[1])
    width = entries = cells = larger = 0
    for i in range(blocks):
        size = fixed or sizes[i]
        width, entries, cells = width + size, entries + size * size, cells + size * (width + size)
        larger += size > 1
    zero, tiny = constant(lanes, 0.0), constant(lanes, TINY)
    stored, heap, out = numbers(lanes, state), numbers(lanes, work), numbers(lanes, white)
    covariance = on_stack(heap) if fixed else stored
    gain = on_stack(heap) if fixed else after(stored, cells)
    last = on_stack(heap) if fixed else after(stored, cells + width)
    transition = on_stack(heap) if fixed else heap
    added = on_stack(heap) if fixed else after(heap, entries)
    feature = on_stack(heap) if fixed else after(heap, 2 * entries)
    cross = on_stack(heap) if fixed else after(heap, 2 * entries + width)
    spare = on_stack(heap) if fixed else after(heap, 2 * entries + 2 * width)
    copy(stored, covariance, cells)
    copy(after(stored, cells), gain, width)
    copy(after(stored, cells + width), last, width)
    source, stride, columns = pointer(offsets), len(lanes), data.shape[1]
    queries, earlier = 0, 0.0

    for t in range(len(noise)):
        now = after(pointer(planes), t)
        for i in range(blocks):
            feature[i] = gathered(lanes, now, after(source, (1 + i) * stride))
        for i in range(entries):
            transition[i] = gathered(lanes, now, after(source, (1 + blocks + i) * stride))
        for i in range(width):
            cross[i] = zero

        cell, top, corner, scale = covariance, 0, 0, 0.0
        for i in range(blocks):
            rows, left = fixed or sizes[i], after(transition, corner)
            # Q = I − A Aᵀ gives the slopes; the value itself comes from a form that does not cancel.
            for r in range(rows):
                for c in range(rows):
                    total = zero
                    for k in range(rows):
                        total += left[r * rows + k] * left[c * rows + k]
                    at = corner + r * rows + c
                    added[at] = chained(total, now[source[(1 + blocks + entries + at) * stride]], -1.0)
            side, right = 0, transition
            singles = 0 if fixed or rows > 1 else i + 1 - larger
            for j in range(i + 1 - singles):
                size = fixed or sizes[j]
                parts = (
                    *(cell, left, right, after(gain, top), after(last, side), after(added, corner)),
                    *(feature[i], feature[j], after(cross, top), after(cross, side), i == j),
                )
                _step_any_cell(rows, size, spare, parts)
                cell, side, right = after(cell, rows * size), side + size, after(right, size * size)
            if singles:
                owed, read, crossed = after(last, side), after(feature, larger), after(cross, side)
                _step_singles(singles, cell, right, gain[top], owed, added[corner], read, crossed)
                cell = after(cell, singles)
            scale += value(feature[i]) * value(feature[i]) * value(cell[-rows * rows])
            top, corner = top + rows, corner + rows * rows

        if readers is not None and noise[t] == math.inf:
            # Loops of unknown length must not touch what should stay in registers, so they get copies.
            copy(covariance, stored, cells if fixed else 0)
            copy(transition, heap, entries if fixed else 0)
            reader, product = after(pointer(readers), queries * width), after(pointer(crosses), t * width)
            _times_covariance(sizes, stored, reader, product)
            variances[t] = _query(sizes, heap, reader, product, after(pointer(data), t * columns), means, out)
            for i in range(width):
                gain[i] = last[i] = math.sqrt(TINY)
            queries, out = queries + 1, after(out, columns)
            continue

        signal, top = zero, 0
        for i in range(blocks):
            signal += feature[i] * cross[top]
            top += fixed or sizes[i]
        variance = signal + chained(gathered(lanes, now, source), noise[t], 1.0)
        inverse, variances[t] = 1 / value(variance), value(variance)
        if not value(variance) > ROUNDING * (scale + earlier):
            inverse, variances[t] = 0.0, math.inf
        earlier, root = value(signal), math.sqrt(inverse)
        relative = chained(variance, 1.0, inverse)
        precision, whitener = chained(relative, inverse, -inverse), chained(relative, root, -0.5 * root)
        for i in range(width):
            gain[i], last[i] = cross[i] * precision, cross[i]
        if crosses is not None:
            copy(cross, after(pointer(crosses), t * width), width if len(crosses) else 0)

        for column in range(columns):
            mean, innovation = after(numbers(lanes, means), column * width), constant(lanes, data[t, column])
            top = corner = 0
            for i in range(blocks):
                size = fixed or sizes[i]
                move(size, after(transition, corner), size, 1, after(mean, top), spare)
                innovation -= feature[i] * mean[top]
                top, corner = top + size, corner + size * size
            for i in range(width):
                mean[i] = mean[i] + tiny + gain[i] * innovation
            out[column] = innovation * whitener
        if stride > 1:
            out[columns] = relative
        out = after(out, columns + (stride > 1))

    copy(covariance, stored, cells)
    copy(gain, after(stored, cells), width)
    copy(last, after(stored, cells + width), width)


@compiled
def rerun_means(
    sizes: Array,
    planes: Array,
    offsets: Array,
    data: Array,
    crosses: Array,
    variances: Array,
    means: Array,
    work: Array,
    white: Array,
) -> None:
    """The filter on other data, without queries. The w and s of an earlier run spare it all the work on P."""
    blocks, (columns, width), entries = len(sizes), means.shape, 0
    for size in sizes:
        entries += size * size
    transition, source = pointer(work), pointer(offsets)
    for t in range(len(data)):
        now, cross = after(pointer(planes), t), after(pointer(crosses), t * width)
        for i in range(entries):
            transition[i] = now[source[1 + blocks + i]]
        for column in range(columns):
            mean, innovation, top, corner = after(pointer(means), column * width), data[t, column], 0, 0
            for i in range(blocks):
                size = sizes[i]
                move(size, after(transition, corner), size, 1, after(mean, top), after(transition, entries))
                innovation -= now[source[1 + i]] * mean[top]
                top, corner = top + size, corner + size * size
            weight = innovation / variances[t]
            for i in range(width):
                mean[i] += TINY + cross[i] * weight
            white[t, column] = innovation / math.sqrt(variances[t])
