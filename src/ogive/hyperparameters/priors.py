"""The priors, bounds and starts of a model's learned parameters, in their unconstrained forms."""

from collections.abc import Sequence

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
        # The k-th start takes every parameter's k-th choice, or its first if it has no more.
        count = max(map(len, choices), default=1)
        rows = (tuple(c[k] if k < len(c) else c[0] for c in choices) for k in range(count))
        self.starts = np.array(list(dict.fromkeys(rows)))

    def evaluate(self, unconstrained: Array) -> Evaluation:
        """`log_density`, to be added to an evaluation of the evidence."""
        value, gradient, curvature = self.log_density(unconstrained)
        return Evaluation(value, gradient, np.diag(curvature))

    def log_density(self, unconstrained: Array) -> tuple[float, Array, Array]:
        """The log prior density of the unconstrained forms, its gradient, and its curvature along each."""
        z, plain = (unconstrained - self.centers) / self.widths, np.isfinite(self.widths)
        value = -0.5 * z @ z - np.log(np.sqrt(2 * np.pi) * self.widths[plain]).sum()
        gradient, curvature = -z / self.widths, self.widths**-2
        for j, parameter, prior in self._on_values:
            number = parameter.role.from_unconstrained(unconstrained[j])
            score, rate = (number - prior.mean) / prior.sd, parameter.role.rate(number) / prior.sd
            value -= 0.5 * score**2 - np.log(rate / np.sqrt(2 * np.pi))
            bend = {"real": 0.0, "fraction": 1 - 2 * number}.get(parameter.role.domain, 1.0)  # ∂ log(rate)
            gradient[j], curvature[j] = bend - score * rate, rate**2 + abs(bend * score * rate)
        return float(value), gradient, curvature
