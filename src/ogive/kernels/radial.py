"""Kernels that fall off with distance, after each column is divided by its length."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypedDict, Unpack

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels import spectra
from ogive.kernels.columns import ColumnChoice, InputColumn
from ogive.kernels.data_scales import DataScales
from ogive.kernels.elementary import Elementary
from ogive.kernels.markov import FORGOTTEN, ConstantBasis, Decay, Form
from ogive.kernels.pairs import ColumnSlope, Pairs, Slope
from ogive.kernels.parameters import AMPLITUDE, LENGTH, POSITIVE, Guess, ParameterLike, Role, setting_text


class RadialOptions(TypedDict, total=False):
    columns: ColumnChoice
    rotate: bool
    angle: ParameterLike
    aspect: float
    scatter: float | None


class Radial(Elementary):
    """The base of kernels of the distance: sd² · profile(r²), with each column divided by its length.

    For one of your own, write `profile(r2)` and its derivative `slope(r2)`. Two different categories are one
    unit apart.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    length : float, duration, Learn or list, optional
        The length scale, in each column's units. Left out, each column learns its own (ARD).
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.
    rotate : bool, default False
        On two columns, learns the direction of the axes (geometric anisotropy).
    angle : float or Learn, optional
        Gives that of the first length's axis, in degrees from the first column towards the second.
    aspect : float, default 1
        If their units differ, what the second column is multiplied by before the axes are turned.
    scatter : float, optional
        Shrinks learned lengths towards each other. It is the prior sd of each one's logarithm, in its column's
        spreads, around a level that they share.
    **shape : float or Learn
        A value for any name in the subclass's `shape`, as for `Elementary`.

    Examples
    --------
    >>> class Cauchy(og.Radial):
    ...     def profile(self, r2):
    ...         return 1 / (1 + r2)
    ...
    ...     def slope(self, r2):
    ...         return -1 / (1 + r2) ** 2
    >>> Cauchy(sd=1, length=1)([0], [0, 1, 2])
    array([[1. , 0.5, 0.2]])
    """

    roles: ClassVar[dict[str, Role]] = {"sd": AMPLITUDE, "length": LENGTH, "angle": Role("real")}
    takes_categories = True
    stationary = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        derived = ["slope", "profile_and_slope", "_shape_slope", "smoothness", "radii", "spectrum", "state_space"]
        cls._disinherit(Radial, "profile", derived)

    def __init__(
        self,
        sd: ParameterLike = None,
        length: ParameterLike = None,
        *,
        columns: ColumnChoice = None,
        rotate: bool = False,
        angle: ParameterLike = None,
        aspect: float = 1.0,
        scatter: float | None = None,
        **shape: ParameterLike,
    ) -> None:
        self.rotate = bool(rotate) or angle is not None
        self.aspect = float(POSITIVE.check("aspect", aspect))
        self.scatter = None if scatter is None else float(POSITIVE.check("scatter", scatter))
        if self.rotate:
            shape["angle"] = angle
        else:
            self.__dict__["roles"] = {name: role for name, role in self.roles.items() if name != "angle"}
        super().__init__(sd, length=length, columns=columns, **shape)

    @abstractmethod
    def profile(self, r2: Array) -> Array:
        """The correlation at squared distance `r2`."""

    def slope(self, r2: Array) -> Array:
        """The derivative of `profile` by `r2`."""
        raise OgiveError(f"{self.name} has a profile of its own; give it a method slope(r2) with its derivative")

    def profile_and_slope(self, r2: Array) -> tuple[Array, Array]:
        """Both at once, for kernels in which they share work. It may overwrite `r2`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            # A rough profile is infinitely steep at zero, where every use multiplies it by a zero gap.
            return self.profile(r2), np.nan_to_num(self.slope(r2), posinf=0.0, neginf=0.0)

    @property
    def smoothness(self) -> float:
        with np.errstate(all="ignore"):
            near, nearer = self.slope(np.array([1e-10, 1e-14]))
        return 1 if abs(nearer - near) <= 1e-2 * abs(near) else 0

    def options(self) -> dict[str, Any]:
        turning: dict[str, Any] = {"rotate": True} if self.rotate and self.settings["angle"] is None else {}
        turning |= {} if self.aspect == 1 else {"aspect": self.aspect}
        return turning | ({} if self.scatter is None else {"scatter": self.scatter}) | super().options()

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        bound = super().bind(columns, x)
        if self.rotate and [column.kind for column in bound._inputs] != ["number", "number"]:
            raise OgiveError(
                f"rotated axes need two numeric columns, but {self.name} acts on "
                f"{', '.join(column.label for column in bound._inputs)}; choose two with columns="
            )
        return bound._changed(_origin=x[0, list(bound.positions)]) if self.rotate else bound

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        if name == "angle":
            return Guess(0.0, 1e3, (-720.0, 720.0), (22.5, 67.5), stride=30.0)
        # Rotated axes mix the columns, so both lengths answer to both.
        if self.rotate:
            return super().guess(name, [0, 1], scales.on(scales.x * [1, self.aspect]))
        guess = super().guess(name, columns, scales)
        if name == "length" and self.scatter:
            return replace(guess, width=self.scatter, shared_width=guess.width)
        return guess

    def axes(self) -> Array:
        """The rotated axes, as columns."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return np.array([[cos, -sin], [self.aspect * sin, self.aspect * cos]])

    def _turned(self, pairs: Pairs) -> Pairs:
        if not self.rotate:
            return pairs
        axes = self.axes()
        return pairs.map(lambda rows: (rows - self._origin) @ axes)

    def _gaps(self, pairs: Pairs) -> list[Array]:
        gaps = [pairs.gap(j) for j in range(pairs.width)]
        for j in self.categories():
            gaps[j] = (gaps[j] != 0).astype(float)
        return gaps

    def squared_distance(self, pairs: Pairs) -> Array:
        """r², on pairs that hold only this kernel's columns."""
        return self._along_axes(self._turned(pairs))

    def _along_axes(self, pairs: Pairs) -> Array:
        weights = self.each("length", pairs.width) ** -2
        categories = self.categories()
        if not categories:
            return pairs.squared_distance(weights)
        numeric = [j for j in range(pairs.width) if j not in categories]
        r2 = pairs.select(categories).mismatches(weights[categories])
        if numeric:
            r2 += pairs.select(numeric).squared_distance(weights[numeric])
        return r2

    def unit(self, pairs: Pairs) -> Array:
        return self.profile(self.squared_distance(pairs))

    def unit_slopes(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        turned = self._turned(pairs)
        r2, learned = self._along_axes(turned), self.is_learned("length")
        weights = self.each("length", pairs.width) ** -2
        shared = learned == [True]
        profile, slope = self.profile_and_slope(r2.copy() if shared else r2)
        if shared:
            slopes = [Slope(np.multiply(r2, slope, out=r2), -2.0)]
        elif all(learned) and not self.categories():
            slopes = [Slope(slope, -2 * weights, turned)]
        elif all(learned):
            slopes = [ColumnSlope(slope, -2 * weights, turned, labels=tuple(self.categories()))]
        else:
            gaps = self._gaps(turned) if any(learned) else []
            slopes = [Slope(slope * gaps[j] ** 2, -2 * weights[j]) for j in np.flatnonzero(learned)]
        if self.rotate and self.is_learned("angle")[0]:
            along, across = self._gaps(turned)
            slopes.append(Slope(slope * along * across, math.radians(2 * (weights[0] - weights[1]))))
        shapes = [which for which in self._learned_after_sd() if which[0] in self.shape]
        return profile, slopes + [self._shape_slope(pairs, which) for which in shapes]

    def _shape_slope(self, pairs: Pairs, which: tuple[str, int]) -> Slope:
        return self._numeric_slope(pairs, which)

    def unit_gradient(self, pairs: Pairs) -> Iterable[Array]:
        pairs = self._turned(pairs)
        _, slope = self.profile_and_slope(self._along_axes(pairs))
        weights = 2 * self.each("length", pairs.width) ** -2
        weights[self.categories()] = 0
        parts = [weight * gap * slope for weight, gap in zip(weights, self._gaps(pairs), strict=True)]
        return np.tensordot(self.axes(), parts, 1) if self.rotate else parts

    def gradient_along(self, pairs: Pairs, columns: Sequence[int]) -> Array:
        numeric = {position: j for j, position in enumerate(self.positions) if j not in self.categories()}
        is_own = type(self).unit_gradient is Radial.unit_gradient
        if self.rotate or not is_own or not numeric.keys() >= set(columns):
            return super().gradient_along(pairs, columns)
        _, slope = self.profile_and_slope(self._along_axes(pairs.select(self.positions)))
        weights = 2 * self.sd**2 * self.each("length", len(self.positions)) ** -2
        gradient = np.empty((len(columns), *pairs.shape))
        for part, column in zip(gradient, columns, strict=True):
            np.multiply(pairs.gap(column), slope, out=part)
            part *= weights[numeric[column]]
        return gradient

    def radii(self, count: int, width: int, rng: np.random.Generator) -> spectra.Radii | None:
        """The sizes of the profile's frequencies in `width` columns."""
        blend = spectra.fitted_blend(self.profile)
        return blend and spectra.blended_radii(blend, count, width, rng)

    def spectrum(self, count: int, rng: np.random.Generator) -> spectra.Spectrum | Array | None:
        lengths, labels = self.each("length", len(self.positions)), self.categories()
        if (radii := self.radii(count, max(len(lengths) - len(labels), 1), rng)) is None:
            return None
        own = spectra.radial(radii, lengths, labels, rng)
        if not self.rotate:
            return own
        return spectra.Spectrum(own.frequencies @ self.axes().T, own.masses)


class RBF(Radial):
    """The squared exponential (Gaussian) kernel, sd² · exp(−r²/2). Draws are smooth to every order.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    length : float, duration, Learn or list, optional
        The length scale, in each column's units. Left out, each column learns its own (ARD).
    columns : str, int or list, optional
        The inputs that it acts on, by name or position.
    rotate, angle, aspect, scatter
        As for `Radial`.

    Examples
    --------
    >>> og.RBF(sd=1, length=2)([0], [0, 2]).round(2)
    array([[1.  , 0.61]])
    """

    smoothness = math.inf

    def profile(self, r2: Array) -> Array:
        return _decay(0.5 * r2)

    def slope(self, r2: Array) -> Array:
        return -0.5 * RBF.profile(self, r2)

    def profile_and_slope(self, r2: Array) -> tuple[Array, Array]:
        profile = self.profile(r2)
        return profile, np.multiply(profile, -0.5, out=r2)

    def radii(self, count: int, width: int, rng: np.random.Generator) -> spectra.Radii:
        return spectra.blended_radii((np.ones(1), np.ones(1)), count, width, rng)


class Matern(Radial):
    """The Matérn kernel, whose draws have nu − 1/2 derivatives.

    Parameters
    ----------
    nu : {0.5, 1.5, 2.5, 3.5}, default 2.5
        The smoothness, which is never learned. 0.5 is the exponential (Ornstein–Uhlenbeck) kernel.
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    length : float, duration, Learn or list, optional
        The length scale, in each column's units. Left out, each column learns its own (ARD).
    **others
        `columns`, `rotate`, `angle`, `aspect` and `scatter`, as for `Radial`.

    Examples
    --------
    >>> og.Matern(nu=0.5, sd=1, length=2)([0], [0, 2]).round(2)
    array([[1.  , 0.37]])
    >>> weekly = og.Matern(nu=1.5, length="7d", columns="date")
    """

    def __init__(
        self,
        nu: float = 2.5,
        sd: ParameterLike = None,
        length: ParameterLike = None,
        **others: Unpack[RadialOptions],
    ) -> None:
        if not isinstance(nu, float | np.floating) or nu not in (0.5, 1.5, 2.5, 3.5):
            written = setting_text(nu) if isinstance(nu, float) else repr(nu)
            raise OgiveError(f"nu must be 0.5, 1.5, 2.5 or 3.5, got {written}; for a smoother kernel use RBF")
        self.nu = float(nu)
        super().__init__(sd, length, **others)

    def options(self) -> dict[str, Any]:
        return {"nu": self.nu} | super().options()

    def state_space(self) -> Form:
        return Form(ConstantBasis(self.sd), Decay(int(self.nu + 0.5), math.sqrt(2 * self.nu) / self.length))

    def radii(self, count: int, width: int, rng: np.random.Generator) -> spectra.Radii:
        return spectra.matern_radii(self.nu, count, width, rng)

    def _profiles(self, r2: Array) -> tuple[Array, Array]:
        """With s = √(2 nu) r, the profile pᵥ(s) e⁻ˢ and the next rougher one at the same s; for nu = 1/2, s itself.

        The polynomials (Rasmussen and Williams, eq. 4.16) obey pᵥ = pᵥ₋₁ + s² pᵥ₋₂ / ((2v − 2)(2v − 4)).
        """
        s = np.multiply(r2, 2 * self.nu)
        profile, other = _decay(np.sqrt(s, out=s)), s
        for order in np.arange(1.5, self.nu + 0.5):
            other *= profile if order == 1.5 else r2
            if order > 1.5:
                other *= 2 * self.nu / ((2 * order - 2) * (2 * order - 4))
            other += profile
            profile, other = other, profile
        return profile, other

    def profile(self, r2: Array) -> Array:
        return self._profiles(r2)[0]

    def slope(self, r2: Array) -> Array:
        return Matern.profile_and_slope(self, r2)[1]

    def profile_and_slope(self, r2: Array) -> tuple[Array, Array]:
        profile, other = self._profiles(r2)
        if self.nu == 0.5:
            return profile, np.divide(-0.5 * profile, other, out=np.zeros_like(other), where=other > 1e-9)
        other *= -self.nu / (2 * self.nu - 2)
        return profile, other

    @property
    def smoothness(self) -> float:
        return self.nu - 0.5


class RationalQuadratic(Radial):
    """A blend of RBF kernels of many lengths: sd² · (1 + r²/(2 alpha))^−alpha.

    Parameters
    ----------
    sd : float or Learn, optional
        The amplitude, as a standard deviation in the target's units.
    length : float, duration, Learn or list, optional
        The length scale, in each column's units. Left out, each column learns its own (ARD).
    alpha : float or Learn, optional
        The larger it is, the nearer the blend is to one RBF.
    **others
        `columns`, `rotate`, `angle`, `aspect` and `scatter`, as for `Radial`.

    Examples
    --------
    >>> og.RationalQuadratic(sd=1, length=1, alpha=0.5)([0], [0, 1]).round(2)
    array([[1.  , 0.71]])
    """

    shape: ClassVar[dict[str, float]] = {"alpha": 1.0}
    smoothness = math.inf

    def __init__(
        self,
        sd: ParameterLike = None,
        length: ParameterLike = None,
        alpha: ParameterLike = None,
        **others: Unpack[RadialOptions],
    ) -> None:
        super().__init__(sd, length, alpha=alpha, **others)

    def profile(self, r2: Array) -> Array:
        return _decay(self.alpha * np.log1p(r2 / (2 * self.alpha)))

    def slope(self, r2: Array) -> Array:
        return RationalQuadratic.profile(self, r2) / (-2 - r2 / self.alpha)

    def radii(self, count: int, width: int, rng: np.random.Generator) -> spectra.Radii:
        return spectra.rational_radii(self.alpha, count, width, rng)

    def _shape_slope(self, pairs: Pairs, which: tuple[str, int]) -> Slope:
        r2 = self.squared_distance(pairs)
        ratio = r2 / (2 * self.alpha)
        return Slope(self.profile(r2) * (ratio / (1 + ratio) - np.log1p(ratio)), self.alpha)


def _decay(exponent: Array) -> Array:
    """exp(−exponent), kept above 1e-100: subnormal numbers slow every later operation a hundredfold."""
    result = np.negative(exponent)
    if result.min(initial=0) < -FORGOTTEN:
        np.maximum(result, -FORGOTTEN, out=result)
    return np.exp(result, out=result)
