"""Maximises a smooth function of a few bounded parameters in few evaluations.

Trust-region Newton steps on an information matrix, which the gradients along the way correct.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ogive.arrays import Array
from ogive.inference.objective import Evaluation

MOST_STEPS = 200
MANY_PARAMETERS = 100  # from which it pays to try a step without the eigenvectors
LONGEST_STRIDES = (1.0, 2.0)  # of any one parameter: at first, and once steps have gone well
MOST_CORRECTION = 3.3  # the factor by which the curvature may differ from the information


@dataclass(frozen=True)
class Optimum:
    point: Array
    converged: bool
    checked: Array  # the best point that was evaluated, from which `point` may be one small step further
    value: float  # there
    information: Array | None


def maximise(
    evaluate: Callable[[Array], Evaluation],
    start: Array,
    bounds: Array,
    strides: Array,
    tolerance: float,
    goal: float = -np.inf,
    steps: int = MOST_STEPS,
) -> Optimum:
    """Stops when another step promises less than `tolerance`, or when `goal` is plainly out of reach.

    A value that is not finite counts as a fall.
    """

    def in_strides(point: Array) -> Evaluation:
        found = evaluate(point)
        information = None if found.information is None else found.information * np.outer(strides, strides)
        return Evaluation(found.value, found.gradient * strides, information)

    def ending(last_step: Array | float, converged: bool) -> Optimum:
        information = None if here.information is None else here.information / np.outer(strides, strides)
        return Optimum(point + last_step * strides, converged, point, here.value, information)

    point = np.clip(start, *bounds)
    here = in_strides(point)
    curvature = _Secants() if here.information is None else _Corrected(len(point))
    radius = usual = np.sqrt(len(point))
    met_wall = False
    for taken in range(steps):
        if not np.isfinite(here.value):
            break
        matrix, longest = curvature.at(here), np.clip(radius / usual, *LONGEST_STRIDES)
        step = _step(here.gradient, matrix, np.clip((bounds - point) / strides, -longest, longest), radius)
        promise = here.gradient @ step - 0.5 * step @ matrix @ step
        if promise < tolerance:
            # So small a step is safe to take unchecked, unless it is a long one along a flat direction.
            safe = promise > 0 and np.abs(step).max() < 0.3 and here.information is not None and not met_wall
            return ending(step if safe else 0.0, converged=True)
        if taken > 1 and here.value + 4 * promise + 3 < goal:
            break
        there = in_strides(point + step * strides)
        gain = there.value - here.value if np.isfinite(there.value) else -np.inf
        met_wall |= gain == -np.inf
        if gain > -max(promise, 1.0):
            curvature.learn(step, here, there)
        length = np.linalg.norm(step)
        if gain < 0.2 * promise:
            radius = length * (0.5 if gain > -promise else 0.25)
        elif gain > 0.7 * promise:
            radius = max(radius, 2 * length)
        if gain > 0:
            point, here = point + step * strides, there
    return ending(0.0, converged=False)


class _Corrected:
    """The information plus an estimate of what it leaves out (Dennis, Gay and Welsch 1981)."""

    def __init__(self, size: int) -> None:
        self.correction = np.zeros((size, size))

    def at(self, here: Evaluation) -> Array:
        assert here.information is not None
        sizes, axes = np.linalg.eigh(here.information)
        roots = np.sqrt(np.maximum(np.abs(sizes), max(1e-9, 1e-15 * sizes[-1])))
        shares, turns = np.linalg.eigh((axes / roots).T @ self.correction @ (axes / roots))
        frame = (axes * roots) @ turns
        return (frame * np.clip(1 + shares, 1 / MOST_CORRECTION, MOST_CORRECTION)) @ frame.T

    def learn(self, step: Array, here: Evaluation, there: Evaluation) -> None:
        assert here.information is not None and there.information is not None
        expected = (here.information + there.information) @ step / 2
        missing = here.gradient - there.gradient - expected
        if assumed := step @ self.correction @ step:
            self.correction *= min(1.0, abs(step @ missing / assumed))  # forgets what held only far away
        if step @ expected > 0:
            miss, along = missing - self.correction @ step, expected / (step @ expected)
            self.correction += np.outer(miss, along) + np.outer(along, miss) - miss @ step * np.outer(along, along)


class _Secants:
    """BFGS, for objectives that give no information matrix."""

    matrix: Array | None = None

    def at(self, here: Evaluation) -> Array:
        steepest = max(np.abs(here.gradient).max(), 1e-3)
        return steepest * np.eye(len(here.gradient)) if self.matrix is None else self.matrix

    def learn(self, step: Array, here: Evaluation, there: Evaluation) -> None:
        change = here.gradient - there.gradient
        seen = step @ change
        matrix = seen / (step @ step) * np.eye(len(step)) if self.matrix is None and seen > 0 else self.at(here)
        expected = matrix @ step
        assumed = step @ expected
        if seen < 0.2 * assumed:  # Powell's damping keeps the matrix positive
            share = 0.8 * assumed / (assumed - seen)
            change = share * change + (1 - share) * expected
        self.matrix = matrix + np.outer(change, change) / (step @ change) - np.outer(expected, expected) / assumed


def _step(gradient: Array, curvature: Array, room: Array, radius: float) -> Array:
    """The best step in the trust region. Parameters that would leave their bounds stop there, one by one."""
    step = np.zeros(len(gradient))
    low, high = room
    moving = ~(((low > -1e-9) & (gradient < 0)) | ((high < 1e-9) & (gradient > 0)))
    while moving.any():
        pull = gradient[moving] - curvature[np.ix_(moving, ~moving)] @ step[~moving]
        move = np.zeros(len(step))
        move[moving] = _within(radius, pull, curvature[np.ix_(moving, moving)]) - step[moving]
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(move != 0, (np.where(move > 0, high, low) - step) / move, np.inf)
        step += min(1.0, reach.min()) * move
        if reach.min() >= 1:
            break
        moving[np.argmin(reach)] = False
    return step


def _within(radius: float, gradient: Array, curvature: Array) -> Array:
    """(curvature + shift)⁻¹ gradient, with the least shift that keeps it inside the radius."""
    if len(gradient) >= MANY_PARAMETERS:
        _, step, failed = lapack.dposv(curvature, gradient)
        if not failed and np.linalg.norm(step) <= radius:
            return step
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
