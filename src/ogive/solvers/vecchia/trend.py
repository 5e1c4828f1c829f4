"""Constant and linear terms, which no neighbourhood can estimate, are kept out of the approximation.

They are a regression on a few basis functions Φ, so S = S_local + Φ A Φᵀ. The basis travels through the
local solver as extra data columns, and Woodbury's identity puts the two parts together again.
"""

import numpy as np

from ogive.arrays import Array
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.linear import Constant, Linear
from ogive.kernels.pairs import AllPairs
from ogive.solvers.target import Target


def is_trend(term: Kernel) -> bool:
    others = [leaf for leaf in term.leaves() if not isinstance(leaf, Constant)]
    return not others or (len(others) == 1 and isinstance(others[0], Linear))


def local_part(kernel: Kernel) -> Kernel:
    return add_up([term for term in kernel.terms if not is_trend(term)])


class TrendBasis:
    """A plane is fixed by its values at a few anchors, so Φ interpolates those and A is the kernel at them."""

    def __init__(self, kernel: Kernel, x: Array) -> None:
        self.kernel = kernel
        self.terms = {place: term for place, term in enumerate(kernel.terms) if is_trend(term)}
        self.owns = np.array([is_trend(term) for term in kernel.terms for _ in term.learned()], bool)
        leaves = [leaf for term in self.terms.values() for leaf in term.leaves()]
        self._columns = sorted({j for leaf in leaves if isinstance(leaf, Linear) for j in leaf.positions})
        self.size = 1 + len(self._columns) if self.terms else 0
        anchors = np.tile(x.mean(axis=0), (self.size, 1))
        for anchor, column in zip(anchors[1:], self._columns, strict=True):
            anchor[column] += np.ptp(x[:, column]) or abs(anchor[column]) or 1.0
        self._anchors = AllPairs(anchors, anchors)
        self._origin = anchors[:1, self._columns]
        self._steps = (anchors[1:, self._columns] - self._origin).diagonal()
        self._roots = {place: _root(term.values(self._anchors)) for place, term in self.terms.items()}
        self.root = self._root_of(None)

    def _root_of(self, terms: tuple[int, ...] | None) -> Array:
        """Each term has independent coefficients of its own, so that it can be predicted alone."""
        roots = [root * (terms is None or place in terms) for place, root in self._roots.items()]
        return np.hstack([np.zeros((self.size, 0)), *roots])

    def basis(self, x: Array) -> Array:
        if not self.terms:
            return np.zeros((len(x), 0))
        along = (x[:, self._columns] - self._origin) / self._steps
        return np.column_stack([1 - along.sum(axis=1), along])

    def loadings(self, x: Array, target: Target) -> Array:
        """How the target at x depends on the independent coefficients."""
        root = self._root_of(target.terms)
        if target.derivative is None:
            return self.basis(x) @ root
        rates = np.equal(self._columns, target.derivative) / self._steps
        return np.tile(rates @ (root[1:] - root[:1]), (len(x), 1))

    def slopes(self) -> Array:
        """∂A for each of the parameters that the trend `owns`."""
        slopes = [slope for term in self.terms.values() for slope in term.differentiate(self._anchors)[1]]
        arrays = [array for slope in slopes for array in slope.arrays()]
        return np.reshape(arrays, (len(arrays), self.size, self.size))


class Coefficients:
    """The trend's posterior, from the Gram matrix of the columns [y, Φ] under S_local."""

    def __init__(self, trend: TrendBasis, gram: Array) -> None:
        count = len(gram) - trend.size
        self._trend, self._gram, self._count = trend, gram, count
        self.log_det, self.spread = posterior_spread(trend.root.T @ gram[count:, count:] @ trend.root)
        self.basis_spread = trend.root @ self.spread
        self.means = self.spread @ (self.basis_spread.T @ gram[count:, :count])
        self.detrend = np.vstack([np.eye(count), -trend.root @ self.means])  # [y, Φ] times this is y − Φβ
        self.gram = gram[:count] @ self.detrend

    def local_weights(self, weights: Array) -> Array:
        """The W' for which log|S| + tr(W yᵀS⁻¹y) moves with S_local as log|S_local| + tr(W' Gram) does."""
        spread = np.vstack([np.zeros((self._count, self.spread.shape[1])), self.basis_spread])
        return self.detrend @ weights @ self.detrend.T + spread @ spread.T

    def score(self, weights: Array, local_gradient: Array, local_information: Array) -> tuple[Array, Array]:
        """The gradient and the information of the local terms and the noise, with the trend's own put in place."""
        with_basis = self._gram[self._count :]
        pull, taken = with_basis @ self.detrend, with_basis[:, self._count :] @ self.basis_spread
        precision = with_basis[:, self._count :] - taken @ taken.T  # ΦᵀS⁻¹Φ
        slopes = self._trend.slopes()
        moved, count = precision @ slopes, len(slopes) + len(local_gradient)
        owns = np.append(self._trend.owns, np.zeros(count - len(self._trend.owns), bool))
        gradient, information = np.empty(count), np.zeros((count, count))
        gradient[~owns], information[np.ix_(~owns, ~owns)] = local_gradient, local_information
        gradient[owns] = 0.5 * np.einsum("pij,ij->p", slopes, pull @ weights @ pull.T - precision)
        information[np.ix_(owns, owns)] = 0.5 * np.einsum("pij,qji->pq", moved, moved)
        return gradient, information


def posterior_spread(precision: Array) -> tuple[float, Array]:
    """For unit coefficients that gain this precision: log|I + precision| and a root of their covariance."""
    strengths, directions = np.linalg.eigh(precision)
    strengths = np.maximum(strengths, 0)
    return float(np.log1p(strengths).sum()), directions / np.sqrt(1 + strengths)


def _root(matrix: Array) -> Array:
    variances, directions = np.linalg.eigh(matrix)
    return directions * np.sqrt(np.maximum(variances, 0))
