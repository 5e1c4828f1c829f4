"""Any kernel as a sum of terms: waves in some coordinates of the inputs, under an envelope.

A term's covariance is sd² · envelope(a) · envelope(b) · Σ mass · cos(2π frequency · (place(a) − place(b))).
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels import spectra
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.bowl import Bowl
from ogive.kernels.changepoint import Changepoint
from ogive.kernels.dynamic import Wiener
from ogive.kernels.elementary import Elementary
from ogive.kernels.finite import Finite
from ogive.kernels.linear import Linear
from ogive.kernels.related import Related
from ogive.kernels.seasonal import Seasonal
from ogive.kernels.spectra import Spectrum
from ogive.kernels.warped import Warped

Map: TypeAlias = Callable[[Array], Array]  # from rows to rows; partials, so that they pickle

MOST_TERMS = 256
NEW_CODE_BITS = 24


class NoSpectrum(OgiveError):
    """A kernel that cannot be written as waves."""


@dataclass(frozen=True)
class FourierTerm:
    sd: float
    spectrum: Spectrum
    places: tuple[Map, ...] = ()
    envelopes: tuple[Map, ...] = ()

    def place(self, x: Array) -> Array:
        return np.hstack([x[:, :0], *(place(x) for place in self.places)])

    def envelope(self, x: Array) -> Array:
        """Every product of one column from each envelope."""
        total = np.ones((len(x), 1))
        for part in (envelope(x) for envelope in self.envelopes):
            total = (total[:, :, None] * part[:, None]).reshape(len(x), total.shape[1] * part.shape[1])
        return total


def terms_of(kernel: Kernel, x: Array, count: int, rng: Generator) -> list[FourierTerm]:
    """Each with at most `count` waves. `x` holds rows like those that the terms will be used on."""
    if isinstance(kernel, Sum):
        return [term for part in kernel.parts for term in terms_of(part, x, count, rng)]
    if isinstance(kernel, Product):
        factors = [terms_of(part, x, count, rng) for part in kernel.parts]
        if (total := math.prod(map(len, factors))) > MOST_TERMS:
            raise NoSpectrum(
                f"this product of sums has {total:,} terms, and draws as functions take {MOST_TERMS}; "
                "simplify the kernel, or draw at fixed points with post(x).sample"
            )
        return [reduce(partial(_times, count, rng), terms) for terms in itertools.product(*factors)]
    if isinstance(kernel, Warped):
        return [_warped(term, kernel) for term in terms_of(kernel.kernel, kernel.features(x), count, rng)]
    if isinstance(kernel, Linear):
        return [FourierTerm(1.0, spectra.LEVEL, envelopes=(partial(_plane, kernel),))]
    if isinstance(kernel, Related):
        return [FourierTerm(1.0, spectra.LEVEL, envelopes=(kernel.root,))]
    if isinstance(kernel, Finite):
        return [FourierTerm(kernel.sd, spectra.LEVEL, envelopes=(kernel.root,))]
    if isinstance(kernel, Seasonal) and kernel.zone:
        return [FourierTerm(kernel.sd, kernel.spectrum(count, rng), (partial(_on_its_clock, kernel),))]
    if isinstance(kernel, Bowl):
        return [FourierTerm(kernel.sd, spectra.LEVEL, envelopes=(partial(_bowl, kernel),))]
    if isinstance(kernel, Wiener):
        walk = _walk(partial(_from_start, kernel), kernel.integrated, count, rng)
        return [replace(walk, sd=walk.sd * kernel.sd)]
    if isinstance(kernel, Changepoint):
        return [
            _times(count, rng, term, _walk(partial(_ramp, kernel, direction), False, count, rng))
            for side, direction in zip(kernel.sides, (-1, 1), strict=True)
            for term in terms_of(side, x, count, rng)
            if term.sd
        ]
    if not isinstance(kernel, Elementary) or (spectrum := kernel.spectrum(count, rng)) is None:
        raise NoSpectrum(
            f"{kernel!r} cannot be drawn as a function, since its spectrum is unknown; draw at fixed points with "
            "post(x).sample, or if it is stationary give it a method spectrum(count, rng) that returns `count` "
            "draws from its spectral density, as rows, in cycles per unit of each column"
        )
    if not isinstance(spectrum, Spectrum):
        spectrum = _from_draws(kernel, np.asarray(spectrum, float), count, rng)
    own = x[:, kernel.positions]
    levels = {j: np.unique(own[:, j]) for j in spectrum.labels}
    return [FourierTerm(kernel.sd, spectrum, (partial(_columns, kernel.positions, own[0], levels),))]


def _on_its_clock(kernel: Seasonal, x: Array) -> Array:
    return kernel.clock(x[:, kernel.positions])


def _from_draws(kernel: Elementary, draws: Array, count: int, rng: Generator) -> Spectrum:
    width = len(kernel.positions)
    if draws.size != count * width or len(draws) != count or not np.isfinite(draws).all():
        raise OgiveError(
            f"{kernel.name}.spectrum gave shape {draws.shape}; return finite numbers of shape {(count, width)}"
        )
    return Spectrum(draws.reshape(count, width) * rng.choice([-1.0, 1.0], (count, 1)), np.full(count, 1 / count))


def _times(count: int, rng: Generator, first: FourierTerm, second: FourierTerm) -> FourierTerm:
    spectrum = spectra.product(first.spectrum, second.spectrum, count, rng)
    return FourierTerm(
        first.sd * second.sd, spectrum, first.places + second.places, first.envelopes + second.envelopes
    )


def _warped(term: FourierTerm, warp: Warped) -> FourierTerm:
    places, envelopes = (tuple(partial(warp.then, one) for one in maps) for maps in (term.places, term.envelopes))
    return replace(term, places=places, envelopes=envelopes)


def _columns(positions: tuple[int, ...], origin: Array, levels: dict[int, Array], x: Array) -> Array:
    """Measured from a row of the data, so that large offsets cost the phases nothing."""
    place = x[:, positions] - origin
    for j, known in levels.items():
        values = x[:, positions[j]] + 0.0  # which turns −0.0 into 0.0
        codes = np.searchsorted(known[:-1], values)
        bits = values.view(np.uint64)
        scattered = ((bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15)) >> (64 - NEW_CODE_BITS)
        place[:, j] = np.where(known[codes] == values, codes, len(known) + scattered)
    return place


def _plane(kernel: Linear, x: Array) -> Array:
    width = len(kernel.positions)
    along = (x[:, kernel.positions] - kernel.each("center", width)) * kernel.each("sd", width)
    return np.column_stack([np.full(len(x), kernel.offset_sd), along])


def _bowl(kernel: Bowl, x: Array) -> Array:
    return kernel.features(x[:, kernel.positions])


def _walk(clock: Map, integrated: bool, count: int, rng: Generator) -> FourierTerm:
    """Divided by its own sd, a random walk or its integral is stationary in the logarithm of its clock.

    Each column of the clock has a walk of its own, and only one of them runs at any input.
    """
    if integrated:
        sd, power = 1 / math.sqrt(3), 1.5
        spectrum = spectra.spring(4 * math.pi / math.sqrt(3), math.sqrt(3) / 4, count, rng)
    else:
        sd, power = 1.0, 0.5
        spectrum = spectra.radial(spectra.matern_radii(0.5, count, 1, rng), np.array([2.0]), (), rng)
    return FourierTerm(sd, spectrum, (partial(_log_time, clock),), (partial(_growth, clock, power),))


def _log_time(clock: Map, x: Array) -> Array:
    return np.log(clock(x).sum(axis=1, keepdims=True) + 1e-300)


def _growth(clock: Map, power: float, x: Array) -> Array:
    return clock(x) ** power


def _from_start(kernel: Wiener, x: Array) -> Array:
    return np.maximum((x[:, kernel.positions] - kernel.start) * [1, -1], 0)


def _ramp(kernel: Changepoint, direction: int, x: Array) -> Array:
    return np.clip(direction * (x[:, kernel.positions] - kernel.at) / kernel.width + 0.5, 0, 1)
