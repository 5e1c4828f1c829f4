"""The priors, bounds and starts of a model's learned parameters, in their unconstrained forms."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.inference.objective import Evaluation
from ogive.kernels.parameters import Guess, Learn, LogNormal, Normal, Parameter


class Priors:
    """What the user wrote in a `Learn` stands; the guesses from the data's scales supply the rest."""

    def __init__(self, parameters: Sequence[Parameter], guesses: Sequence[Guess]) -> None:
        self.strides = np.array([guess.stride for guess in guesses])
        self.centers, self.widths = np.zeros(len(guesses)), np.full(len(guesses), np.inf)
        self.bounds = np.empty((2, len(guesses)))
        self._on_values: list[tuple[int, Parameter, Normal]] = []
        choices = []
        shared = np.zeros(len(guesses))
        for j, (parameter, guess) in enumerate(zip(parameters, guesses, strict=True)):
            assert isinstance(parameter.setting, Learn)
            learn, unconstrain, starts = parameter.setting, parameter.role.to_unconstrained, guess.starts
            if isinstance(learn.prior, Normal):
                self._on_values.append((j, parameter, learn.prior))
                plausible = parameter.role.domain == "real" or learn.prior.mean > 0
                starts = (learn.prior.mean if plausible else learn.prior.sd,)
            elif isinstance(learn.prior, LogNormal):
                if parameter.role.domain in ("real", "fraction"):
                    raise OgiveError(f"{parameter.label} cannot have a log-normal prior; give it an og.Gaussian")
                self.centers[j], self.widths[j] = unconstrain(learn.prior.median), learn.prior.log_sd
                starts = (learn.prior.median,)
            else:
                self.centers[j], self.widths[j] = unconstrain(guess.typical), guess.width
                shared[j] = guess.shared_width
            low, high = learn.bounds or (None, None)
            if learn.start is not None and np.isfinite(unconstrain(learn.start)):
                starts = (learn.start,)
            elif low is not None or high is not None:
                inside = [s for s in starts if (low is None or s >= low) and (high is None or s <= high)]
                ends = [
                    unconstrain(end) for end in (low, high) if end is not None and np.isfinite(unconstrain(end))
                ]
                starts = tuple(inside) or (parameter.role.from_unconstrained(float(np.mean(ends))),)
            choices.append([unconstrain(start) for start in starts])
            self.bounds[0, j] = min(unconstrain(guess.bounds[0]), *choices[j])
            self.bounds[1, j] = max(unconstrain(guess.bounds[1]), *choices[j])
            for side, end in enumerate((low, high)):
                if end is not None and np.isfinite(unconstrain(end)):
                    self.bounds[side, j] = unconstrain(end)
        self._own_widths, self._ties = self.widths, _ties(parameters, self.widths, shared)
        self.widths = np.hypot(self.widths, shared)
        # The k-th start takes every parameter's k-th choice, or its first if it has no more.
        count = max(map(len, choices), default=1)
        rows = (tuple(c[k] if k < len(c) else c[0] for c in choices) for k in range(count))
        self.starts = np.array(list(dict.fromkeys(rows)))

    def evaluate(self, unconstrained: Array) -> Evaluation:
        """`log_density`, to be added to an evaluation of the evidence."""
        value, gradient, curvature = self.log_density(unconstrained)
        return Evaluation(value, gradient, np.diag(curvature) - sum(np.outer(tie, tie) for tie, _ in self._ties))

    def log_density(self, unconstrained: Array) -> tuple[float, Array, Array]:
        """The log prior density of the unconstrained forms, its gradient, and its curvature apart from any ties."""
        gaps, widths = unconstrained - self.centers, self._own_widths
        z = gaps / widths
        value = -0.5 * z @ z - np.log(np.sqrt(2 * np.pi) * widths[np.isfinite(widths)]).sum()
        gradient, curvature = -z / widths, widths**-2
        for tie, log_volume in self._ties:
            value += 0.5 * (tie @ gaps) ** 2 - log_volume
            gradient += (tie @ gaps) * tie
        for j, parameter, prior in self._on_values:
            number = parameter.role.from_unconstrained(unconstrained[j])
            score, rate = (number - prior.mean) / prior.sd, parameter.role.rate(number) / prior.sd
            value -= 0.5 * score**2 - np.log(rate / np.sqrt(2 * np.pi))
            bend = {"real": 0.0, "fraction": 1 - 2 * number}.get(parameter.role.domain, 1.0)  # ∂ log(rate)
            gradient[j], curvature[j] = bend - score * rate, rate**2 + abs(bend * score * rate)
        return float(value), gradient, curvature


def _ties(parameters: Sequence[Parameter], widths: Array, shared: Array) -> list[tuple[Array, float]]:
    """For each run that shares a shift: t, such that the precision loses t tᵀ (Sherman–Morrison), and the log of
    the factor by which the prior's volume grows."""
    ties = []
    for (_, width), run in groupby(range(len(shared)), lambda j: (parameters[j].name, shared[j])):
        if width:
            pulls = np.where(np.isin(np.arange(len(shared)), list(run)), widths**-2.0, 0.0)
            growth = 1 + width**2 * pulls.sum()
            ties.append((width * pulls / np.sqrt(growth), 0.5 * float(np.log(growth))))
    return ties
