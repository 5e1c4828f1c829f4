"""The algebra's numbers, which are constant kernels: the factor in `2 * kernel`, and the sum of no terms."""

import math
from collections.abc import Sequence
from numbers import Real

from ogive.errors import OgiveError
from ogive.kernels.base import Kernel, Sum, as_factor
from ogive.kernels.linear import Constant, Scale


@as_factor.register
def _scale(value: Real) -> Kernel:
    if not 0 < float(value) < math.inf:
        raise OgiveError(f"a kernel can only be scaled by a positive number, got {value!r}")
    return Scale(float(value))


def add_up(terms: Sequence[Kernel]) -> Kernel:
    """The sum of any number of bound kernels, none included."""
    if not terms:
        return Constant(sd=0.0)
    return Sum(terms) if len(terms) > 1 else terms[0]
