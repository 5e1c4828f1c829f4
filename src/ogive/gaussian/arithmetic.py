"""Linear maps of a Gaussian, written with Python's operators."""

from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.errors import OgiveError, OperationError
from ogive.gaussian import inputs
from ogive.gaussian.covariance import Covariance
from ogive.gaussian.marginals import Marginals

_INSTEAD = {
    "+": "for independent variables write g.plus_independent(h); for coordinates of one Gaussian, [1, 1] @ g",
    "-": "for independent variables write g.plus_independent(-h); for coordinates of one Gaussian, [1, -1] @ g",
    "*": "a product of variables is not Gaussian; for the product of the densities write g.product(h)",
    "/": "a ratio of variables is not Gaussian; divide draws from sample() instead",
    "@": "a product of variables is not Gaussian; multiply draws from sample() instead",
}


class Arithmetic(Marginals):
    # NumPy's arrays and pandas's tables then leave `array @ g` and `array + g` to the methods below.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    @classmethod
    def lazy(cls, mean: ArrayLike, covariance: Covariance) -> Self:
        """Wraps a mean and a covariance object, on trust.

        Parameters
        ----------
        mean : array_like
            One with no axes makes a scalar Gaussian.
        covariance : ogive.gaussian.Covariance
            A structure that works out only what it is asked for.

        Returns
        -------
        Gaussian
            It holds that object.

        Examples
        --------
        >>> centred = og.Gaussian.lazy([0, 0], g.lazy_covariance)
        """
        gaussian = cls.__new__(cls)
        gaussian._hold(mean, covariance)
        return gaussian

    @property
    def lazy_covariance(self) -> Covariance:
        """The object that `lazy` takes, which works out only what it is asked for."""
        return self._covariance

    def _hold(self, mean: ArrayLike, covariance: Covariance) -> None:
        copy = np.array(mean, dtype=float)
        vars(self).update(shape=copy.shape, _mean=copy.reshape(-1), _covariance=covariance)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot set {name}: a Gaussian is immutable; make a new one")

    def __rmatmul__(self, matrix: ArrayLike) -> Self:
        weights = self._operand(matrix, "@")
        rows = self._columns_matched(weights).copy()
        return self.lazy((rows @ self._mean).reshape(weights.shape[:-1]), self._covariance.mapped(rows))

    def __matmul__(self, matrix: ArrayLike) -> Self:
        return self.__rmatmul__(self._operand(matrix, "@").T)

    def __add__(self, shift: ArrayLike) -> Self:
        return self.lazy(self.mean + self._elementwise(shift, "+"), self._covariance)

    def __sub__(self, shift: ArrayLike) -> Self:
        return self + -self._elementwise(shift, "-")

    def __rsub__(self, shift: ArrayLike) -> Self:
        return -self + self._elementwise(shift, "-")

    def __neg__(self) -> Self:
        return self.lazy(0.0 - self.mean, self._covariance)

    def __mul__(self, multiplier: ArrayLike) -> Self:
        multipliers = self._elementwise(multiplier, "*")
        return self.lazy(self.mean * multipliers, self._covariance.rescaled(multipliers.flatten()))

    def __truediv__(self, divisor: ArrayLike) -> Self:
        divisors = self._elementwise(divisor, "/")
        inputs.require(divisors != 0, divisors, "divisor", "not be zero", "leave that coordinate out")
        return self * (1 / divisors)

    def __rtruediv__(self, numerator: object) -> NoReturn:
        raise OperationError(f"cannot divide by a Gaussian: {_INSTEAD['/']}")

    __radd__ = __add__
    __rmul__ = __mul__

    def _operand(self, value: Any, symbol: str) -> Array:
        if isinstance(value, Arithmetic):
            raise OperationError(f"g {symbol} h is not defined between two Gaussians: {_INSTEAD[symbol]}")
        return inputs.finite(value, "operand")

    def _elementwise(self, value: ArrayLike, symbol: str) -> Array:
        operand = self._operand(value, symbol)
        if operand.shape not in [(), self.shape]:
            raise OgiveError(
                f"the operand of {symbol} has shape {operand.shape}, but the Gaussian has shape {self.shape}; "
                "give one number, or one per coordinate, or change the size with A @ g"
            )
        return np.broadcast_to(operand, self.shape)

    def _columns_matched(self, matrix: Array) -> Array:
        if matrix.ndim not in (1, 2) or matrix.shape[-1] != len(self._mean):
            raise OgiveError(
                f"the matrix has shape {matrix.shape}, but there are {len(self._mean)} coordinates; "
                "give it one column for each"
            )
        return np.atleast_2d(matrix)
