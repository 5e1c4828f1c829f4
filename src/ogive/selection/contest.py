"""Keeps the best model so far, and a sentence on each rival."""

from ogive.errors import OgiveError
from ogive.model.gp import GP
from ogive.model.posterior import Posterior

PARAMETER_COST = 1.5  # about what integrating one more parameter over its weak prior takes from the log evidence


class Contest:
    def __init__(self, best: Posterior, notes: list[str] | None = None) -> None:
        self.best, self.notes = best, notes or []

    def fitted(self, gp: GP) -> Posterior | None:
        """A rival on the same rows, unless the solver or the data rule it out."""
        try:
            return gp.fit_data(self.best.data)
        except OgiveError:
            return None

    def gain(self, rival: Posterior) -> float:
        """In log evidence, after paying for any more parameters."""
        more = len(rival.gp.learned()) - len(self.best.gp.learned())
        return rival.log_evidence - self.best.log_evidence - PARAMETER_COST * more

    def challenge(self, name: str, gp: GP, margin: float) -> bool:
        """Fits a rival, and takes it if it raises the log evidence by the margin."""
        rival = self.fitted(gp)
        return rival is not None and self.decide(name, rival, self.gain(rival), margin)

    def decide(self, name: str, rival: Posterior, gain: float, margin: float) -> bool:
        won = bool(gain > margin)
        verdict = f"Chose {name}" if won else f"Tried {name}, and left it out"
        self.notes.append(f"{verdict} (log evidence {gain:+,.1f}).")
        self.best = rival if won else self.best
        return won
