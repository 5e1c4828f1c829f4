"""The power scale that suits a fit: Box and Cox's profile likelihood, at the fit's own correlations."""

from collections.abc import Iterator

import numpy as np

from ogive.data.rows import Data
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.likelihoods.base import NOISE_SCALES
from ogive.likelihoods.transforms import LOG, Power, Transform

POWERS = np.round(np.arange(0, 1.05, 0.1), 1)
SHIFTS = np.array([0, 0.03, 0.1, 0.3, 1, 3])  # times the median of the positive values


def first_power(data: Data, wanted: Power) -> Transform:
    """A scale to set out from, which is within what `wanted` fixes."""
    return _scale(0.5 if wanted.power is None else wanted.power, next(reversed(_shifts(data, wanted)[:4])))


def best_power(post: FittedModel, wanted: Power | None = None, least: float = 0.0) -> tuple[Transform, float]:
    """The scale, and about how much log evidence it gains. Each one that is tried costs a solve."""
    wanted, profile = wanted or Power(), _Profile(post)
    powers = POWERS[least <= POWERS] if wanted.power is None else [wanted.power]
    found: dict[Transform, float] = {}
    for shift in _shifts(post.data, wanted):  # a batch for each, which bounds the memory
        scales = [one for one in (_scale(power, shift) for power in powers) if one.allows(post.data.y).all()]
        found |= zip(scales, (value for value, _ in profile.of(scales)), strict=True)
    best = max(found, key=lambda scale: round(found[scale], 6))  # at a power of 1 all shifts tie
    return best, found[best] - next(profile.of([post.spec.transform]))[0]


def gain_of(post: FittedModel, scale: Transform) -> float:
    """About how much log evidence that scale would gain."""
    (theirs, _), (own, _) = _Profile(post).of([scale, post.spec.transform])
    return theirs - own


def moved_to(post: FittedModel, scale: Transform | None) -> Spec:
    """The fit's specification on another scale, with amplitudes to suit, from which learning has little to do."""
    spec = post.spec
    (_, stretch), own = next(_Profile(post).of([scale])), [one.label in NOISE_SCALES for one in spec.learned()]
    moved = spec.unconstrained() + np.maximum(spec.amplitudes(), own) * np.log(stretch)
    return spec.with_unconstrained(moved).replaced(transform=scale)


def _scale(power: float, shift: float) -> Transform:
    return Power(float(power), shift) if power or shift else LOG


def _shifts(data: Data, wanted: Power) -> list[float]:
    if wanted.shift is not None:
        return [wanted.shift]
    usual = np.median(data.y[data.y > 0]) if data.y.max() > 0 else 1.0
    return [float(f"{shift:.2g}") for shift in SHIFTS * usual]


class _Profile:
    """The log likelihood of a scale, in the target's own units, when the whole process is stretched to suit it.

    A censored row stays as far beyond its limit, in the process's sds, as the fit has put it.
    """

    def __init__(self, post: FittedModel) -> None:
        spec, self.y, self.process = post.spec, post.data.y, post.conditioned.processes[0]
        self.measured = (spec.sides(post.data) == 0) & (self.y != 0)  # a power has no slope at zero
        self.beyond = np.zeros(len(self.y))
        if spec.likelihood.censors:
            self.beyond = ~self.measured * (self.process.design.values - spec.on_its_scale(post.data).y)

    def of(self, scales: list[Transform | None] | list[Transform]) -> Iterator[tuple[float, float]]:
        """For each scale, its log likelihood up to a constant, and the stretch."""
        if not scales:
            return
        values = np.column_stack([self.y if scale is None else scale.forward(self.y) for scale in scales])
        basis = self.process.design.columns[:, 1:]
        values = values - values.mean(axis=0) if basis.size else values
        sizes = np.where(values.any(axis=0), np.abs(values).max(axis=0), 1.0)
        gram = self.process.gram(np.column_stack([self.beyond, values / sizes]))
        count = max(int(self.measured.sum()), 1)
        for j, scale in enumerate(scales, 1):
            square, cross = max(gram[j, j], 1e-200), gram[0, j]
            shrink = 2 * count / (cross + np.sqrt(cross**2 + 4 * square * count))
            jacobian = 0.0 if scale is None else scale.log_slope(self.y[self.measured]).sum()
            value = jacobian + count * np.log(shrink / sizes[j - 1]) - shrink * (shrink * square / 2 + cross)
            yield float(value), float(sizes[j - 1] / shrink)
