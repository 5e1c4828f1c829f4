"""Takes the slow drift out of a season, so that it counts as trend.

A periodic kernel holds a constant. Times another kernel, as in a season that changes slowly, that constant becomes
a wandering level, which the data cannot tell from the trend.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.inference.latent import Latent
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.linear import Constant
from ogive.kernels.markov import Form, Harmonics
from ogive.kernels.pairs import Pairs
from ogive.kernels.periodic import Periodic


@dataclass(frozen=True)
class _Overtones(Harmonics):
    @cached_property
    def amplitudes(self) -> Array:
        return Harmonics(self.sd, self.period, self.length).amplitudes[1:]


class _Ripple(Periodic):
    """A bound periodic kernel with fixed parameters, less its average over a period."""

    name = "periodic"

    def __init__(self, whole: Periodic) -> None:
        from scipy.special import i0e

        vars(self).update(vars(whole), whole=whole, share=float(i0e(whole.length**-2)) ** len(whole.positions))

    def unit(self, pairs: Pairs) -> Array:
        return self.whole.unit(pairs) - self.share

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        return self.whole.unit_gradient(pairs)

    def spectrum(self, count: int, rng: np.random.Generator) -> Any:
        return None  # the whole kernel's would bring the constant back

    def state_space(self) -> Form:
        return Form(_Overtones(self.sd, self.period, self.length))


def _split(term: Kernel) -> list[Kernel]:
    factors = list(term.parts) if isinstance(term, Product) else []
    periodic = next((factor for factor in factors if type(factor) is Periodic), None)
    others = [factor for factor in factors if factor is not periodic]
    if periodic is None or all(isinstance(factor, Constant) for factor in others):
        return [term]
    ripple = _Ripple(periodic)
    return [Product([ripple, *others]), Product([Constant(periodic.sd * ripple.share**0.5), *others])]


def has_tangled_terms(process: Latent) -> bool:
    """Whether a season holds a drift, or several terms are predicted from neighbours and so not told apart."""
    factor = process.factor
    return any(len(_split(term)) > 1 for term in factor.kernel.terms) or len(factor.local_terms) > 1


def separated(process: Latent) -> Latent:
    """The same process, in which each season's drift is a term of its own."""
    factor = process.factor
    pieces = [piece for term in factor.kernel.fixed().terms for piece in _split(term)]
    if len(pieces) > len(factor.kernel.terms):
        factor = factor.solver.factor(Sum(pieces), factor.noise)
    return Latent(factor, process.design, by_terms=True)
