"""The posterior of a chain whose sites are observed with noise, as another chain on the same neighbours.

This is the incomplete Cholesky factorisation of Q + W (Schäfer, Katzfuss and Owhadi 2021, section 4.1),
rearranged to track only what the data adds to Q, so that nothing large cancels.

Sites go last to first. One with the prior f = bᵀg + √d ξ on its neighbours g has by then gathered the terms
a f² + 2 f eᵀg. With s = 1 / (1 + a d), its posterior is f = cᵀg + √(d s) ξ for c = s (b − d e), and it hands
gᵀ(b uᵀ + e cᵀ)g on to its neighbours, where u = s (a b + e). The term of a pair of them that are not linked
is dropped, into a spare last column. A `damping` below 1 shrinks e, which keeps those errors from
feeding on themselves (Manteuffel 1980).
"""

import numpy as np

from ogive.arrays import Array
from ogive.compiled import compiled
from ogive.solvers.vecchia.tree import MISSING


@compiled
def eliminate(
    neighbours: Array, links: Array, b: Array, d: Array, precisions: Array, damping: float
) -> tuple[Array, Array, Array]:
    """c, a and u for each site. log|Q + W| − log|Q| is Σ log(1 + a d)."""
    count, size = neighbours.shape
    c, a = np.empty((count, size)), np.zeros(count)
    gathered = np.zeros((count, size + 1))  # e, until u takes its place
    e, u = np.empty(size), np.empty(size)
    for site in range(count - 1, -1, -1):
        a[site] = max(a[site], 0.0) + precisions[site]  # the exact sum is never negative
        s = 1 / (1 + a[site] * d[site])
        for p in range(size):
            e[p] = damping * gathered[site, p]
            c[site, p] = s * (b[site, p] - d[site] * e[p])
            gathered[site, p] = u[p] = s * (a[site] * b[site, p] + e[p])
        pair = np.uint64(0)
        for p in range(size):
            other, own_b, own_e = neighbours[site, p], b[site, p], e[p]
            if other == MISSING:
                break
            for q in range(np.uint64(p + 1), np.uint64(size)):
                gathered[other, links[site, pair]] += own_b * u[q] + own_e * c[site, q]
                pair += np.uint64(1)
            a[other] += own_b * u[p] + own_e * c[site, p]
    return c, a, gathered[:, :size]


@compiled
def differentiate(
    neighbours: Array, links: Array, c: Array, a: Array, u: Array, d: Array, damping: float
) -> tuple[Array, Array, Array]:
    """The slopes of that log determinant by W, b and d. The first are the posterior variances.

    It is Takahashi's recursion, first to last, with G the covariance of a site's neighbours.
    """
    count, size = neighbours.shape
    variances, by_b, by_d = np.empty(count), np.zeros((count, size)), np.empty(count)
    covariances = np.zeros((count, size + 1))  # of each site with its neighbours
    g_c, g_u = np.empty(size), np.empty(size)
    for site in range(count):
        present = 0
        while present < size and neighbours[site, present] != MISSING:
            variance = variances[neighbours[site, present]]
            g_c[present], g_u[present] = variance * c[site, present], variance * u[site, present]
            present += 1
        s, pair, c_g_c, u_g_u = 1 / (1 + a[site] * d[site]), np.uint64(0), 0.0, 0.0
        for p in range(present):
            other, with_c, with_u = neighbours[site, p], g_c[p], g_u[p]
            for q in range(np.uint64(p + 1), np.uint64(present)):
                g = covariances[other, links[site, pair]]
                with_c += g * c[site, q]
                with_u += g * u[site, q]
                g_c[q] += g * c[site, p]
                g_u[q] += g * u[site, p]
                pair += np.uint64(1)
            pair += np.uint64(size - present)
            covariances[site, p], by_b[site, p] = damping * with_c, 2 * with_u
            c_g_c += with_c * c[site, p]
            u_g_u += with_u * u[site, p]
        variances[site], by_d[site] = d[site] * s + c_g_c, a[site] * s - u_g_u
    return variances, by_b, by_d
