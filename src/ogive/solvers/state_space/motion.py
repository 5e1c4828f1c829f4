"""How a chain moves between two times, x ← A x + noise of covariance Q, and paths drawn that way. Compiled."""

import math

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.solvers.state_space.forward import move
from ogive.solvers.state_space.numbers import after, pointer

TERMS = 20  # enough for ten digits wherever the series is used, up to the smoothest Matérn kernel
SHORT = 1.2  # a step is short if its length times the fastest rate in the drift is below this
BLOCK = 512  # steps that stay in the fastest cache


def fill_motion(drift: Array, mixing: Array, ticks: Array, modes: Array, moves: Array, added: Array) -> None:
    """A from a chain's modes, and the lower triangle of Q = I − A Aᵀ.

    Over a short step that difference cancels to nothing, so there Q is summed as a Taylor series.
    """
    _fill_motion(drift, mixing, ticks, modes, np.zeros((*drift.shape, TERMS)), moves, added)


@compiled
def _fill_motion(
    drift: Array, mixing: Array, ticks: Array, modes: Array, series: Array, moves: Array, added: Array
) -> None:
    size, fastest = len(drift), 1.0 - drift[-1, -1]
    series[-1, -1, 0] = -2 * drift[-1, -1] / fastest
    for n in range(1, TERMS):  # from Q′ = F Q + Q Fᵀ + Q′(0)
        for r in range(size):
            for c in range(size):
                for k in range(size):
                    change = drift[r, k] * series[k, c, n - 1] + drift[c, k] * series[r, k, n - 1]
                    series[r, c, n] += change / (fastest * (n + 1))
    for first in range(0, len(ticks), BLOCK):
        count, stride = min(BLOCK, len(ticks) - first), len(ticks)
        tick, mode, moved = after(pointer(ticks), first), after(pointer(modes), first), after(pointer(moves), first)
        for r in range(size):
            for c in range(size):
                entry = after(moved, (r * size + c) * stride)
                for k in range(size):
                    weight = mixing[r, c, k]
                    for t in range(count):
                        entry[t] = weight * mode[k * stride + t] + (entry[t] if k else 0.0)
            for c in range(r + 1):
                entry, terms = after(pointer(added), (r * size + c) * stride + first), series[r, c]
                for k in range(size):
                    left, right = after(moved, (r * size + k) * stride), after(moved, (c * size + k) * stride)
                    for t in range(count):
                        entry[t] = (entry[t] if k else 1.0 * (r == c)) - left[t] * right[t]
                for t in range(count):
                    step, total = min(tick[t] * fastest, SHORT), 0.0
                    for n in range(TERMS):
                        total = total * step + terms[TERMS - 1 - n]
                    short = 1.0 * (step < SHORT)  # a branch would keep this loop from being vectorised
                    entry[t] = short * step * total + (1 - short) * entry[t]


@compiled
def simulate(
    sizes: Array,
    planes: Array,
    offsets: Array,
    noise: Array,
    readers: Array,
    normals: Array,
    states: Array,
    out: Array,
) -> None:
    """Advances each row of `states`, and writes what each step would observe or read.

    `normals` holds a row for each step and path: one draw for each coordinate of the state, then the noise's.
    """
    blocks, entries, width = len(sizes), 0, states.shape[1]
    for size in sizes:
        entries += size * size
    transition, root, spare = np.empty(entries), np.zeros(entries), np.empty(width)
    source, queries = pointer(offsets), 0
    for t in range(len(noise)):
        now, corner = after(pointer(planes), t), 0
        for i in range(entries):
            transition[i] = now[source[1 + blocks + i]]
        for size in sizes:  # Cholesky's factor of Q, which may be singular
            for r in range(size):
                for c in range(r + 1):
                    rest = now[source[1 + blocks + entries + corner + r * size + c]]
                    for k in range(c):
                        rest -= root[corner + r * size + k] * root[corner + c * size + k]
                    pivot = math.sqrt(max(rest, 0.0)) if c == r else root[corner + c * size + c]
                    root[corner + r * size + c] = rest / pivot if pivot > 0 else 0.0
            corner += size * size
        for path in range(len(states)):
            state, total = after(pointer(states), path * width), 0.0
            top = corner = 0
            for i, size in enumerate(sizes):
                move(size, after(pointer(transition), corner), size, 1, after(state, top), pointer(spare))
                for r in range(size):
                    for c in range(r + 1):
                        state[top + r] += root[corner + r * size + c] * normals[t, path, top + c]
                total += now[source[1 + i]] * state[top]
                top, corner = top + size, corner + size * size
            if noise[t] < math.inf:
                out[t, path] = total + math.sqrt(noise[t]) * normals[t, path, width]
            else:
                out[t, path] = 0.0
                for i in range(width):
                    out[t, path] += readers[queries, i] * state[i]
        queries += noise[t] == math.inf
