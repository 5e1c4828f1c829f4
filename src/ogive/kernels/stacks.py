"""Copies of one kernel with other parameters, in one pass. At a few rows, calls cost more than arithmetic."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.elementary import Elementary
from ogive.kernels.pairs import AllPairs
from ogive.kernels.radial import Radial
from ogive.kernels.warped import Warped

# From new rows to their covariances with themselves and then the observed rows, with the copies along a first axis.
Stack: TypeAlias = Callable[[Array], Array]


def stacked(kernels: Sequence[Any], observed: Array) -> Stack:
    """It is made of partials, so that it pickles."""
    first = kernels[0]
    if isinstance(first, Sum | Product):
        parts = [stacked(copies, observed) for copies in zip(*(kernel.parts for kernel in kernels), strict=True)]
        return partial(_combined, np.add if isinstance(first, Sum) else np.multiply, parts)
    if _inherits(first, Warped, "values") and not first.is_learned_map and _has_only_inner_parameters(first):
        return partial(_warped, first, stacked([kernel.kernel for kernel in kernels], first.features(observed)))
    if _inherits(first, Elementary, "values"):
        variances = np.array([kernel.sd**2 for kernel in kernels])[:, None, None]
        if _inherits(first, Radial, "unit", "squared_distance") and list(first.roles) == ["sd", "length"]:
            weights = np.array([kernel.each("length", len(first.positions)) ** -2 for kernel in kernels])
            return partial(_radial, first, first.categories(), weights, variances, observed)
        if all(one.name == "sd" for one in first.learned()):
            return partial(_scaled, first, variances, observed)
    return partial(_one_by_one, kernels, observed)


def _inherits(kernel: Kernel, base: type, *methods: str) -> bool:
    return isinstance(kernel, base) and all(getattr(type(kernel), one) is getattr(base, one) for one in methods)


def _has_only_inner_parameters(warp: Warped) -> bool:
    return len(warp.parameters()) == len(warp.kernel.parameters())


def _pairs(x: Array, observed: Array) -> AllPairs:
    return AllPairs(x, np.concatenate([x, observed]))


def _one_by_one(kernels: Sequence[Kernel], observed: Array, x: Array) -> Array:
    pairs = _pairs(x, observed)
    return np.array([kernel.values(pairs) for kernel in kernels])


def _combined(operation: np.ufunc, parts: Sequence[Stack], x: Array) -> Array:
    return reduce(operation, [part(x) for part in parts])


def _warped(warp: Warped, inner: Stack, x: Array) -> Array:
    return inner(warp.features(x))


def _scaled(kernel: Elementary, variances: Array, observed: Array, x: Array) -> Array:
    return kernel.unit(_pairs(x, observed).select(kernel.positions)) * variances


def _radial(
    kernel: Radial, categories: list[int], weights: Array, variances: Array, observed: Array, x: Array
) -> Array:
    """The copies share the gaps, and one product weighs them for all."""
    own = _pairs(x, observed).select(kernel.positions)
    gaps = own.a[:, None] - own.b
    if categories:
        gaps[..., categories] = gaps[..., categories] != 0
    r2 = weights @ np.square(gaps, out=gaps).reshape(-1, own.width).T
    return kernel.profile(r2.reshape(len(weights), *own.shape)) * variances
