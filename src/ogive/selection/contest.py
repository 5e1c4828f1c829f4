"""Keeps the best model so far, and a sentence on each rival.

Its rivals have weak priors, so each parameter costs the same. Those of a series have informative ones, which
`candidates.Judge` integrates over.
"""

from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.learning import Learner
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.method import objective
from ogive.inference.spec import Spec

PARAMETER_COST = 1.5  # about what integrating one more parameter over its weak prior takes from the log evidence


def evidence_text(gain: float) -> str:
    return f"log evidence {gain:+,.1f}"


def left_out(name: str) -> str:
    return f"Tried {name}, and left it out."


class Contest:
    def __init__(self, best: FittedModel, notes: list[str] | None = None) -> None:
        self.best, self.notes = best, notes or []

    @property
    def clear_margin(self) -> float:
        """What a model has to gain if it is harder to read, slower or approximate."""
        return max(3.0, 0.04 * len(self.best.data))

    def fitted(self, spec: Spec) -> FittedModel | None:
        """A rival on the same rows, unless the solver or the data rule it out."""
        try:
            return fit_model(spec, self.best.data)
        except OgiveError:
            return None

    def gain(self, rival: FittedModel) -> float:
        """In log evidence, after paying for any more parameters."""
        return rival.log_evidence - self.best.log_evidence - self._cost(rival.spec)

    def offer(self, name: str, spec: Spec, margin: float) -> bool:
        """Fits a rival in full, and takes it if it wins by the margin."""
        rival = self.fitted(spec)
        return rival is not None and self.decide(name, rival, self.gain(rival), margin)

    def challenge(self, name: str, spec: Spec, margin: float) -> bool:
        """Learns a rival on the same scale from its present values, and takes it if it wins by the margin."""
        best, data = self.best, self.best.data
        try:
            spec = spec.bound_to(data)
            goal = best.conditioned.log_evidence + margin + self._cost(spec)
            rival = condition(Learner(spec, objective(spec, data)).climb(goal=goal).spec, data)
            return self.decide(name, rival, self.gain(rival), margin)
        except OgiveError:
            return False

    def _cost(self, spec: Spec) -> float:
        return PARAMETER_COST * (len(spec.learned()) - len(self.best.spec.learned()))

    def decide(self, name: str, rival: FittedModel, gain: float, margin: float) -> bool:
        won = bool(gain > margin)
        self.notes.append(f"Chose {name} ({evidence_text(gain)})." if won else left_out(name))
        self.best = rival if won else self.best
        return won
