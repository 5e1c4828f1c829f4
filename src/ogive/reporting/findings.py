"""What a report opens with: how good the model is beside a baseline, and what to distrust."""

from dataclasses import dataclass
from typing import NamedTuple

from ogive.data.rows import Data
from ogive.inference.fitted import Fitted
from ogive.queries.checks import Checks, share_text
from ogive.words import counted, number

MANY_LEFT_OUT = 0.1  # as a share of the given rows


class FileRead(NamedTuple):
    """How a file was read, and how many of its rows never reached the model."""

    account: str = ""
    left_out: int = 0


class Tile(NamedTuple):
    title: str
    value: str
    meaning: str


@dataclass(frozen=True)
class Trial:
    """One way of holding rows out, and the scores on them."""

    words: str
    scores: dict[str, float]
    baseline: str
    baseline_error: float

    @property
    def is_of_classes(self) -> bool:
        return "accuracy" in self.scores

    @property
    def error(self) -> float:
        return self.scores["log_loss" if self.is_of_classes else "rmse"]

    @property
    def skill(self) -> tuple[str, str]:
        """By how much the error differs from the baseline's, and whether it is less or more."""
        ratio = self.error / self.baseline_error
        return (share_text(1 - ratio), "less") if ratio <= 1 else (f"{ratio - 1:,.0%}", "more")

    @property
    def sentence(self) -> str:
        errors = f"{number(self.error)}, against {number(self.baseline_error)} for {self.baseline}"
        if self.is_of_classes:
            name, rest = "log loss", f"It names the right class for {self.scores['accuracy']:.1%} of those rows."
        else:
            name, rest = "RMSE", f"The 95% intervals hold {self.scores['coverage']:.0%} of those rows."
        return f"The {name} is {errors}: {' '.join(self.skill)}. {rest}"


def trials_of(checks: Checks, left_out: str = "Each row, predicted from all the others") -> list[Trial]:
    """Leave-one-out, and then any harder trial."""
    found = []
    if checks.baseline_error:
        found.append(Trial(left_out, checks.scores, checks.baseline, checks.baseline_error))
    if (own := checks.held_out) and own.baseline_error:
        found.append(Trial(f"On {own.words}", own.scores, own.baseline, own.baseline_error))
    return found


def tiles_of(data: Data, file: FileRead, trials: list[Trial]) -> list[Tile]:
    """The scores are those of the first trial."""
    given = len(data) + data.left_out + file.left_out
    tiles = [Tile("Rows", f"{len(data):,}", "used in the fit" if given == len(data) else f"used, of {given:,}")]
    if not trials:
        return tiles
    trial, (share, side) = trials[0], trials[0].skill
    name = "Log loss" if trial.is_of_classes else "RMSE"
    tiles.append(Tile(name, number(trial.error), f"against {number(trial.baseline_error)} for {trial.baseline}"))
    tiles.append(
        Tile("Skill", share, "less error") if side == "less" else Tile("Skill", "None", f"{share} more error")
    )
    if trial.is_of_classes:
        return [*tiles, Tile("Accuracy", f"{trial.scores['accuracy']:.1%}", "of rows get the right class")]
    return [*tiles, Tile("Coverage", f"{trial.scores['coverage']:.0%}", "of rows are in their 95% interval")]


@dataclass(frozen=True)
class Doubts:
    """`problems` are what is wrong with this fit, and `limits` what it cannot speak to."""

    problems: list[str]
    limits: list[str]
    useless: bool

    @classmethod
    def of(cls, post: Fitted, data: Data, checks: Checks, file: FileRead) -> "Doubts":
        problems, limits = list(checks.problems), list[str]()
        given, closed = len(data) + data.left_out + file.left_out, data.left_out if post.spec.closed else 0
        if closed:
            limits.append(f"The scores leave out {counted(closed, 'row')} at closed times or without a value.")
        if left_out := given - len(data) - closed:
            words = f"The fit leaves out {left_out:,} of {given:,} rows, and misleads if those are unlike the rest."
            (problems if left_out > MANY_LEFT_OUT * given else limits).append(words)
        if data.filled:
            limits.append(f"It has {counted(data.filled, 'blank input')}, inferred from the rest of each row.")
        if checks.discounted:
            limits.append(f"As outliers, it discounted {checks.discounting}")
        if post.whole.approximation:
            limits.append(f"The solver is approximate: {post.whole.approximation}.")
        limits.append("The scores are for rows like these. Beyond their range, only the model's assumptions speak.")
        if len(data.inputs.fields) > 1:
            limits.append(f"An input that goes with {data.target} need not be its cause.")
        return cls(problems, limits, checks.useless)

    @property
    def verdict(self) -> tuple[str, str]:
        """A class for the page, and its words."""
        if self.useless:
            return "bad", "Do not rely on this model"
        return ("doubtful", "Take care") if self.problems else ("good", "The checks on held-out rows pass")
