"""Maximises a smooth function of a few bounded parameters in few evaluations.

Trust-region Newton steps on an information matrix, which secant (BFGS) updates from the last steps correct.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array

MOST_STEPS = 200
LONGEST_STRIDE = 2.0
SECANTS = 4


@dataclass(frozen=True)
class Evaluation:
    value: float
    gradient: Array
    information: Array | None  # about minus the Hessian


@dataclass(frozen=True)
class Summit:
    point: Array
    value: float
    converged: bool


def maximise(
    evaluate: Callable[[Array], Evaluation], start: Array, bounds: Array, strides: Array, tolerance: float
) -> Summit:
    """Stops when another step promises less than `tolerance`. A value that is not finite counts as a fall."""
    point = np.clip(start, *bounds)
    here = evaluate(point)
    radius = np.sqrt(len(point))
    secants: list[tuple[Array, Array]] = []
    for _ in range(MOST_STEPS):
        if not np.isfinite(here.value):
            break
        gradient, curvature = here.gradient * strides, _curvature(here, strides, secants)
        room = (bounds - point) / strides
        step = _step(gradient, curvature, room, radius)
        promise = gradient @ step - 0.5 * step @ curvature @ step
        if promise < tolerance:
            # So small a step is safe to take unchecked, unless it is a long one along a flat direction.
            safe = promise > 0 and np.abs(step).max() < 0.3 and here.information is not None
            return Summit(point + step * strides * safe, here.value, True)
        there = evaluate(point + step * strides)
        gain = there.value - here.value if np.isfinite(there.value) else -np.inf
        if gain > -max(promise, 1.0):
            secants.append((step, gradient - there.gradient * strides))
        length = np.linalg.norm(step)
        if gain < 0.2 * promise:
            radius = length * (0.5 if gain > -promise else 0.25)
        elif gain > 0.7 * promise:
            radius = max(radius, 2 * length)
        if gain > 0:
            point, here = point + step * strides, there
    return Summit(point, here.value, False)


def _curvature(here: Evaluation, strides: Array, secants: list[tuple[Array, Array]]) -> Array:
    if here.information is not None:
        curvature, secants = here.information * np.outer(strides, strides), secants[-SECANTS:]
    elif secants and secants[-1][0] @ secants[-1][1] > 0:
        step, change = secants[-1]
        curvature = np.eye(len(strides)) * (step @ change) / (step @ step)
    else:
        curvature = np.eye(len(strides)) * max(np.abs(here.gradient * strides).max(), 1e-3)
    for step, change in secants:
        expected = curvature @ step
        assumed, seen = step @ expected, step @ change
        if assumed <= 0:
            continue
        if seen < 0.2 * assumed:  # Powell's damping keeps the matrix positive
            share = 0.8 * assumed / (assumed - seen)
            change = share * change + (1 - share) * expected
        curvature = curvature + np.outer(change, change) / (step @ change) - np.outer(expected, expected) / assumed
    return curvature


def _step(gradient: Array, curvature: Array, room: Array, radius: float) -> Array:
    """The best step in the trust region. Parameters that would leave their bounds stop there, one by one."""
    step = np.zeros(len(gradient))
    low, high = np.maximum(room[0], -LONGEST_STRIDE), np.minimum(room[1], LONGEST_STRIDE)
    free = ~(((low > -1e-9) & (gradient < 0)) | ((high < 1e-9) & (gradient > 0)))
    while free.any():
        pull = gradient[free] - curvature[np.ix_(free, ~free)] @ step[~free]
        move = np.zeros(len(step))
        move[free] = _within(radius, pull, curvature[np.ix_(free, free)]) - step[free]
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(move != 0, (np.where(move > 0, high, low) - step) / move, np.inf)
        step += min(1.0, reach.min()) * move
        if reach.min() >= 1:
            break
        free[np.argmin(reach)] = False
    return step


def _within(radius: float, gradient: Array, curvature: Array) -> Array:
    """(curvature + shift)⁻¹ gradient, with the least shift that keeps it inside the radius."""
    sizes, axes = np.linalg.eigh(curvature)
    sizes, pull = np.maximum(np.abs(sizes), 1e-9), axes.T @ gradient
    shift = 0.0
    for _ in range(50):  # Newton's method on 1 / length (Moré and Sorensen 1983)
        step = pull / (sizes + shift)
        length = np.linalg.norm(step)
        if length <= 1.02 * radius:
            break
        shift += (length / radius - 1) * length**2 / (step @ (step / (sizes + shift)))
    return axes @ step
