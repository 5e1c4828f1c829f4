"""The smoother that follows the filter back through a stretch, compiled (Bierman's form of Bryson and Frazier's).

It carries r, what the later data say about the state, and N, the covariance of r. It inverts nothing and needs no
stored covariances, only each step's w = P h.
"""

import math

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.solvers.state_space.forward import TINY, copy, dot, move
from ogive.solvers.state_space.numbers import after, on_stack, pointer


@compiled
def run_smoother(
    unrolled: tuple[tuple[int, ...], tuple[int, ...]],
    sizes: Array,
    planes: Array,
    offsets: Array,
    noise: Array,
    data: Array,
    readers: Array,
    crosses: Array,
    adjoints: Array,
    spread: Array,
    work: Array,
    values: Array,
    variances: Array,
) -> None:
    """Takes `adjoints` (an r for each column) and `spread` (N, unless empty) from the stretch's end to its start.

    The filter's `values` and `variances` are overwritten: at an observation with S⁻¹y and the diagonal of S⁻¹,
    at a query with the posterior mean and variance.
    """
    blocks, fixed = len(unrolled[0]) or len(sizes), len(unrolled[1])
    width = entries = 0
    for i in range(blocks):
        size = fixed or sizes[i]
        width, entries = width + size, entries + size * size
    heap, source, queries = pointer(work), pointer(offsets), len(readers)
    matrix = on_stack(heap) if fixed else pointer(spread)
    transition = on_stack(heap) if fixed else heap
    reader = on_stack(heap) if fixed else after(heap, entries)
    pulled = on_stack(heap) if fixed else after(heap, entries + width)
    spare = on_stack(heap) if fixed else after(heap, entries + 2 * width)
    if len(spread):
        copy(pointer(spread), matrix, width * width)

    for t in range(len(noise) - 1, -1, -1):
        now, cross = after(pointer(planes), t), after(pointer(crosses), t * width)
        for i in range(entries):
            transition[i] = now[source[1 + blocks + i]]
        observed, precision = noise[t] < math.inf, 0.0
        if observed:
            precision, top = 1 / variances[t], 0
            for i in range(width):
                reader[i] = 0.0
            for i in range(blocks):
                reader[top] = now[source[1 + i]]
                top += fixed or sizes[i]
        else:
            queries -= 1
            copy(after(pointer(readers), queries * width), reader, width)

        root = math.sqrt(precision)
        for column in range(len(adjoints)):
            adjoint = after(pointer(adjoints), column * width)
            later = dot(cross, adjoint, width)
            weight = values[t, column] * root - later * precision if observed else data[t, column]
            values[t, column] = weight if observed else values[t, column] + later
            for i in range(width):
                adjoint[i] += TINY + weight * reader[i]
            top = corner = 0
            for i in range(blocks):
                size = fixed or sizes[i]
                move(size, after(transition, corner), 1, size, after(adjoint, top), spare)
                top, corner = top + size, corner + size * size
        if not len(spread):
            continue

        # N ← (I − h kᵀ) N (I − k hᵀ) + h hᵀ / s, a side at a time: the second cancels the first's rounding.
        explained = 0.0
        for i in range(width):
            pulled[i] = 0.0
        for r in range(width):
            row = after(matrix, r * width)
            along = dot(row, cross, width)
            explained += along * cross[r]
            along, gain = along * precision, cross[r] * precision
            for c in range(width):
                row[c] -= along * reader[c]
                pulled[c] += gain * row[c]
        variances[t] = precision * (1 + precision * explained) if observed else variances[t] - explained
        for c in range(width):
            pulled[c] -= precision * reader[c]
        for r in range(width):
            row, factor = after(matrix, r * width), reader[r]
            for c in range(width):
                row[c] += TINY - factor * pulled[c]

        # N ← Aᵀ N A, as rows combined, then transposed, then rows combined again.
        for side in range(2):
            top = corner = 0
            for i in range(blocks):
                size, rows = fixed or sizes[i], after(matrix, top * width)
                if size > 1 or transition[corner] != 1:
                    copy(rows, spare, size * width)
                    for r in range(size):
                        row, factor = after(rows, r * width), transition[corner + r]
                        for c in range(width):
                            row[c] = factor * spare[c]
                        for k in range(1, size):
                            other, factor = after(spare, k * width), transition[corner + k * size + r]
                            for c in range(width):
                                row[c] += factor * other[c]
                top, corner = top + size, corner + size * size
            for r in range(width if side == 0 else 0):
                for c in range(r):
                    below, above = r * width + c, c * width + r
                    matrix[below], matrix[above] = matrix[above], matrix[below]

    if len(spread):
        copy(matrix, pointer(spread), width * width)
