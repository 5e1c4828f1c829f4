"""One kernel before some point, and another after it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.base import Kernel
from ogive.kernels.columns import ColumnChoice, InputColumn, as_choice
from ogive.kernels.data_scales import DataScales
from ogive.kernels.dynamic import Dynamic
from ogive.kernels.linear import Constant
from ogive.kernels.markov import Basis, Decay, Form
from ogive.kernels.pairs import Pairs, Slope
from ogive.kernels.parameters import LENGTH, Guess, Parameter, ParameterLike, Role, Setting
from ogive.kernels.parametrised import Named


class Changepoint(Dynamic):
    """A draw from one kernel up to some point, and an independent draw from another beyond it.

    That point is anywhere within `width` around `at`, so a jump between two rows leaves the function uncertain
    between them. With p(x) the chance that it lies below x, the kernel is (1 − p(max(a, b))) · before(a, b) +
    p(min(a, b)) · after(a, b).

    Parameters
    ----------
    before, after : Kernel, optional
        Without them it is a jump in level, to be added to other kernels.
    at : float, date or Learn, optional
        The middle of the stretch that holds the point.
    width : float, duration or Learn, optional
        The length of that stretch.
    columns : str or int, optional
        The one input that it acts on. Among several, by default the one that holds times.

    Examples
    --------
    >>> with_a_break = og.Matern() + og.Changepoint(at="2020-03-15", width="1d")
    """

    roles: ClassVar[dict[str, Role]] = {"at": Role("real"), "width": LENGTH}

    def __init__(
        self,
        before: Kernel | None = None,
        after: Kernel | None = None,
        at: ParameterLike = None,
        width: ParameterLike = None,
        *,
        columns: ColumnChoice = None,
    ) -> None:
        sides = (Constant(sd=0.0) if before is None else before, Constant() if after is None else after)
        if not all(isinstance(side, Kernel) for side in sides):
            raise OgiveError("a changepoint takes two kernels first, as in changepoint(rbf, matern, at=3)")
        Named.__init__(self, at=_as_position(at), width=width)
        self.sides: tuple[Kernel, ...] = sides
        self.columns = as_choice(columns)

    def reserving(self, columns: Sequence[InputColumn]) -> Sequence[InputColumn]:
        before, after = self.sides
        return after.reserving(before.reserving(columns))

    def bind(self, columns: Sequence[InputColumn], x: Array) -> Self:
        columns = self.reserving(columns)
        return super().bind(columns, x)._changed(sides=tuple(side.bind(columns, x) for side in self.sides))

    def text(self, digits: int | None = None) -> str:
        own = super().text(digits)[len(self.name) + 1 : -1]
        words = [side.text(digits) for side in self.sides] + ([own] if own else [])
        return f"{self.name}({', '.join(words)})"

    def parameters(self) -> list[Parameter]:
        return [parameter for side in self.sides for parameter in side.parameters()] + super().parameters()

    def with_settings(self, settings: Iterator[Setting]) -> Self:
        sides = tuple(side.with_settings(settings) for side in self.sides)
        return super().with_settings(settings)._changed(sides=sides)

    def with_unit_amplitude(self) -> Self:
        return self._changed(sides=(self.sides[0], self.sides[1].with_unit_amplitude()))

    def guesses(self, scales: DataScales) -> list[Guess]:
        return [guess for side in self.sides for guess in side.guesses(scales)] + super().guesses(scales)

    def guess(self, name: str, columns: list[int], scales: DataScales) -> Guess:
        times, spread = np.sort(scales.x[:, 0]), scales.spread(0)
        if name == "width":
            narrow = scales.spacing(0)
            return Guess(narrow, 2.0, (narrow / 10, 10 * spread), (2 * narrow, *[spread / 2] * 3))
        values, counts = scales.y[np.argsort(scales.x[:, 0])], np.arange(1, len(times) + 1)
        contrasts = np.cumsum(values - values.mean()) ** 2 / (counts * (len(times) + 1 - counts))
        sharpest = times[np.argmax(contrasts) :][:2].mean()
        starts = (sharpest, *np.quantile(times, [0.25, 0.5, 0.75]))
        return Guess(times.mean(), 3 * spread, (times[0] - spread, times[-1] + spread), starts, spread / 5)

    @property
    def is_jump(self) -> bool:
        before, after = self.sides
        return before == Constant(sd=0.0) and type(after) is Constant

    def state_space(self) -> Form | None:
        """Only a jump in level at a fixed place has one: it is a random walk on the clock p(x)."""
        if not self.is_jump or any(self.is_learned("at") + self.is_learned("width")):
            return None
        ramp = Ramp(self.sides[1].parameters()[0].value or 0.0, self.at, self.width)
        return Form(ramp, RampTime(ramp))

    def _reaches(self, pairs: Pairs) -> tuple[Array, Array]:
        """How far along the ramp the later and the earlier of each pair are; it runs from 0 to 1."""
        a, b = ((side(self.positions[0]) - self.at) / self.width + 0.5 for side in (pairs.left, pairs.right))
        return np.maximum(a, b), np.minimum(a, b)

    def values(self, pairs: Pairs) -> Array:
        (later, earlier), (before, after) = self._reaches(pairs), self.sides
        return (1 - later.clip(0, 1)) * before.values(pairs) + earlier.clip(0, 1) * after.values(pairs)

    unit = values  # the two kernels carry the amplitudes

    def differentiate(self, pairs: Pairs) -> tuple[Array, list[Slope]]:
        later, earlier = self._reaches(pairs)
        (before, of_before), (after, of_after) = (side.differentiate(pairs) for side in self.sides)
        fading, rising = 1 - later.clip(0, 1), earlier.clip(0, 1)
        slopes = [slope.times(fading) for slope in of_before] + [slope.times(rising) for slope in of_after]
        if self.is_learned("at")[0]:
            slopes.append(Slope(before * _inside(later) - after * _inside(earlier), 1 / self.width))
        if self.is_learned("width")[0]:
            slopes.append(
                Slope(before * _inside(later) * (later - 0.5) - after * _inside(earlier) * (earlier - 0.5))
            )
        return fading * before + rising * after, slopes

    def input_gradient(self, pairs: Pairs) -> Array:
        (later, earlier), (before, after) = self._reaches(pairs), self.sides
        gradient = (1 - later.clip(0, 1)) * before.input_gradient(pairs)
        gradient += earlier.clip(0, 1) * after.input_gradient(pairs)
        is_later = (1 + np.sign(pairs.gap(self.positions[0]))) / 2
        rising, fading = _inside(earlier) * after.values(pairs), _inside(later) * before.values(pairs)
        gradient[self.positions[0]] += ((1 - is_later) * rising - is_later * fading) / self.width
        return gradient


def _as_position(at: Any) -> Any:
    """A date may be written as text."""
    if not isinstance(at, str):
        return at
    try:
        return np.datetime64(at)
    except ValueError:
        raise OgiveError(f'at must be a number or a date such as "2020-03-15", got {at!r}') from None


def _inside(reach: Array) -> Array:
    return (reach > 0) & (reach < 1)


@dataclass(frozen=True)
class Ramp(Basis):
    """sd · √p(t)."""

    sd: float
    at: float
    width: float

    def chance(self, times: Array) -> Array:
        return np.clip((times - self.at) / self.width + 0.5, 0, 1)

    def values(self, times: Array) -> Array:
        return self.sd * np.sqrt(self.chance(times))[None]

    def rates(self, times: Array) -> Array:
        chance = self.chance(times)
        return np.divide(self.sd / 2 / self.width, np.sqrt(chance), out=0 * chance, where=_inside(chance))[None]


class RampTime(Decay):
    """Divided by its own sd, a random walk decays at rate 1/2 in the logarithm of its clock."""

    parameters = ()

    def __init__(self, ramp: Ramp) -> None:
        super().__init__(1, 0.5)
        self.ramp = ramp

    def ticks(self, before: Array, after: Array) -> Array:
        earlier, later = (np.maximum(self.ramp.chance(times), 1e-100) for times in (before, after))
        return self.speed * np.log(later / earlier)
