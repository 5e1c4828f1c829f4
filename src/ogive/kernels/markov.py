"""The state-space form of a kernel on one column: k(s, t) = φ(s) · φ(t) × c(s, t).

φ is a `Basis` of known functions, and c is the correlation of a `LinearSDE`, a Markov process of unit variance.
A `slope` is by the unconstrained form of the kernel's parameter of that name.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar

import numpy as np

from ogive.arrays import Array

FORGOTTEN = 230.0  # exp(−230) is 1e-100; smaller factors would lead to subnormal numbers, which are slow
OMITTED_VARIANCE = 1e-9  # the share of a periodic kernel's variance that its higher harmonics may take with them
MOST_HARMONICS = 4096


class Basis(ABC):
    """Its arrays have a row for each function, and a column for each time or one for all."""

    count = 1
    parameters: ClassVar[tuple[str, ...]] = ("sd",)
    is_exact = True

    @abstractmethod
    def values(self, times: Array) -> Array: ...

    @abstractmethod
    def rates(self, times: Array) -> Array:
        """The derivatives by time."""

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        """Slopes that grow with time are measured from `origin`, a time among the data."""
        return values


@dataclass(frozen=True)
class ConstantBasis(Basis):
    sd: float

    def values(self, times: Array) -> Array:
        return np.full((1, 1), self.sd)

    def rates(self, times: Array) -> Array:
        return np.zeros((1, 1))


@dataclass(frozen=True)
class LinearBasis(Basis):
    sd: float
    offset_sd: float
    center: float
    count = 2
    parameters = ("sd", "offset_sd", "center")

    def values(self, times: Array) -> Array:
        return np.stack([np.full(len(times), self.offset_sd), self.sd * (times - self.center)])

    def rates(self, times: Array) -> Array:
        return np.array([[0.0], [self.sd]])

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        return -self.rates(times) if name == "center" else values * [[name == "offset_sd"], [name == "sd"]]


@dataclass(frozen=True)
class Power(Basis):
    """sd · |t − start|^exponent."""

    sd: float
    start: float
    exponent: float

    def values(self, times: Array) -> Array:
        return self.sd * np.abs(times - self.start)[None] ** self.exponent

    def rates(self, times: Array) -> Array:
        age = times - self.start
        return self.sd * self.exponent * np.copysign(np.abs(age) ** (self.exponent - 1), age)[None]


@dataclass(frozen=True)
class Wave(Basis):
    """The cosine and the sine of each multiple of a phase, after a level if there is one."""

    sd: float
    period: float
    parameters: ClassVar[tuple[str, ...]] = ("sd", "period")

    @property
    def amplitudes(self) -> Array:
        return np.full(2, self.sd)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.amplitudes)

    def values(self, times: Array) -> Array:
        first = np.exp(2j * np.pi / self.period * np.fmod(times, self.period))  # fmod is exact
        values, turn = np.ones((self.count, len(times))), first
        for row in range(self.count % 2, self.count, 2):
            values[row], values[row + 1] = turn.real, turn.imag
            turn = turn * first
        values *= self.amplitudes[:, None]
        return values

    def rates(self, times: Array) -> Array:
        return self._rates_of(self.values(times))

    def _rates_of(self, values: Array) -> Array:
        cosines, sines = slice(self.count % 2, None, 2), slice(self.count % 2 + 1, None, 2)
        frequencies = 2 * np.pi / self.period * np.arange(1, self.count // 2 + 1)[:, None]
        rates = np.zeros_like(values)
        rates[cosines], rates[sines] = -frequencies * values[sines], frequencies * values[cosines]
        return rates

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        return self._rates_of(values) * (origin - times) if name == "period" else values


@dataclass(frozen=True)
class Harmonics(Wave):
    """exp(z cos θ − z) = e⁻ᶻ (I₀(z) + 2 Σ Iⱼ(z) cos jθ), with z = 1 / length² (Solin and Särkkä 2014)."""

    length: float
    parameters = ("sd", "length", "period")
    is_exact = False

    @cached_property
    def _bessels(self) -> Array:
        """e⁻ᶻ Iⱼ(z), up to the first j that is left out."""
        from scipy.special import ive

        enough = int(min(7 / self.length + 12, MOST_HARMONICS))
        bessels = ive(np.arange(enough + 2), min(self.length**-2, MOST_HARMONICS**2))
        omitted = 1 + bessels[0] - 2 * np.cumsum(bessels[:-1])
        return bessels[: max(int(np.count_nonzero(omitted > OMITTED_VARIANCE)), 1) + 2]

    @cached_property
    def amplitudes(self) -> Array:
        doubled = np.sqrt(2 * self._bessels[1:-1]).repeat(2)
        return self.sd * np.concatenate([np.sqrt(self._bessels[:1]), doubled])

    def slope(self, name: str, times: Array, values: Array, origin: float) -> Array:
        if name != "length":
            return super().slope(name, times, values, origin)
        ratios = self._bessels[1:] / self._bessels[:-1]
        shares = (1 - ratios) / self.length**2 - np.arange(len(ratios))  # as Iⱼ′ = Iⱼ₊₁ + j Iⱼ / z
        return values * shares.repeat(2)[1:, None]


class LinearSDE(ABC):
    """dx = F x ds + noise, on a clock s. The states have the covariance I, and the first is the process.

    That holds because F, the `drift`, is antisymmetric but for its last entry, where the noise enters.
    """

    drift: Array
    mixing: Array  # (size, size, size)
    speed: float  # of the clock, per unit of time
    parameters: tuple[str, ...] = ()

    @abstractmethod
    def modes(self, ticks: Array) -> Array:
        """`size` functions of the clock's advance s, with which the transition exp(F s) is `mixing @ modes`."""

    def ticks(self, before: Array, after: Array) -> Array:
        ticks = after - before
        ticks *= self.speed
        return ticks

    def speeds(self, times: Array) -> Array | float:
        return self.speed

    def slope(self, name: str, ticks: Array, transitions: Array) -> Array:
        """Of the transitions, which are (size, size, steps). A longer scale slows the clock."""
        slope = (-self.drift @ transitions.reshape(len(transitions), -1)).reshape(transitions.shape)
        slope *= ticks
        return slope


class Decay(LinearSDE):
    """The Matérn process with `size` = nu + 1/2: all the eigenvalues of its drift are −1."""

    parameters: tuple[str, ...] = ("length",)

    def __init__(self, size: int, speed: float) -> None:
        self.speed = speed
        self.drift, self.mixing = _matern_matrices(size)

    def ticks(self, before: Array, after: Array) -> Array:
        ticks = super().ticks(before, after)
        return np.minimum(ticks, FORGOTTEN, out=ticks)

    def modes(self, ticks: Array) -> Array:
        modes = np.empty((len(self.drift), len(ticks)))
        np.exp(np.negative(ticks, out=modes[0]), out=modes[0])
        for power in range(1, len(modes)):
            np.multiply(modes[power - 1], ticks, out=modes[power])
        return modes


@cache
def _matern_matrices(size: int) -> tuple[Array, Array]:
    """F in Schwarz's form, and the terms of exp(F s) = e⁻ˢ Σ (F + I)ᵏ sᵏ / k!, which end at size."""
    k = np.arange(size - 1, 0, -1)
    couplings = np.diag(np.sqrt((size**2 - k**2) / (4 * k**2 - 1)), 1)
    drift = couplings - couplings.T
    drift[-1, -1] = -size
    powers = [np.linalg.matrix_power(drift + np.eye(size), k) / math.factorial(k) for k in range(size)]
    return drift, np.stack(powers, axis=-1)


class Spring(LinearSDE):
    """x″ + 2 damping x′ + x = noise. It rings for a damping below 1."""

    parameters = ("period", "quality")

    def __init__(self, speed: float, quality: float) -> None:
        self.speed, self.damping = speed, 0.5 / quality
        self.drift = np.array([[0.0, 1.0], [-1.0, -2 * self.damping]])
        self.mixing = np.array([[[1.0, self.damping], [0.0, 1.0]], [[0.0, -1.0], [1.0, -self.damping]]])
        self._ringing = (1 - self.damping) * (1 + self.damping)  # the square of the damped frequency

    def waves(self, ticks: Array) -> tuple[Array, Array]:
        """The damped cos(ws) and sin(ws) / w, for a frequency w that may be zero or imaginary."""
        frequency = math.sqrt(abs(self._ringing))
        if self._ringing > 0:
            # One tangent of the half angle gives both, at a fraction of the cost of a sine.
            tangent = np.tan(0.5 * frequency * ticks)
            square = tangent * tangent
            envelope = _faded(self.damping * ticks) / (1 + square)
            return envelope * (1 - square), envelope * tangent * (2 / frequency)
        envelope = _faded(ticks / (self.damping + frequency))
        if not frequency:
            return envelope, envelope * ticks
        lag = envelope * np.expm1(-2 * frequency * ticks)
        return envelope + 0.5 * lag, lag * (-0.5 / frequency)

    def by_damping(self, ticks: Array, cosine: Array, sine: Array) -> Array:
        """The derivative of the correlation, cosine + damping · sine, by the damping."""
        x = self._ringing * ticks * ticks
        near = np.abs(x) < 0.01  # where the closed form cancels
        slope = (sine - ticks * cosine) / (self._ringing or 1.0)
        x, ticks = x[near], ticks[near]
        slope[near] = _faded(self.damping * ticks) * ticks**3 * (1 / 3 - x * (1 / 30 - x * (1 / 840 - x / 45360)))
        return slope

    def modes(self, ticks: Array) -> Array:
        return np.array(self.waves(ticks))

    def slope(self, name: str, ticks: Array, transitions: Array) -> Array:
        if name != "quality":
            return super().slope(name, ticks, transitions)
        sine = transitions[0, 1]
        first = self.by_damping(ticks, transitions[0, 0] - self.damping * sine, sine)
        cross = self.damping * first - ticks * sine
        return -self.damping * np.array([[first, cross], [-cross, first - 2 * (sine + self.damping * cross)]])


class LogTime(LinearSDE):
    """A chain whose clock is the logarithm of the time since `start`, or until it (Lamperti 1962)."""

    def __init__(self, chain: LinearSDE, start: float) -> None:
        self.chain, self.start = chain, start
        self.drift, self.mixing, self.speed = chain.drift, chain.mixing, chain.speed

    def modes(self, ticks: Array) -> Array:
        return self.chain.modes(ticks)

    def ticks(self, before: Array, after: Array) -> Array:
        nearer = np.maximum(before - self.start, self.start - after)  # not positive if the step meets the start
        ratios = np.divide(after - before, nearer, out=np.full(len(after), 1e100), where=nearer > 0)
        return self.speed * np.log1p(ratios)

    def speeds(self, times: Array) -> Array:
        age = np.abs(times - self.start)
        return np.divide(self.speed, age, out=np.zeros(len(age)), where=age > 0)


@dataclass(frozen=True)
class Form:
    basis: Basis
    chain: LinearSDE | None = None  # without one, the correlation is 1


def _faded(exponent: Array) -> Array:
    return np.exp(-np.minimum(exponent, FORGOTTEN))
