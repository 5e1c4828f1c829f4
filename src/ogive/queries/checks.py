"""What a fit's leave-one-out predictions say about it, in numbers and in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.inference.fitted import Fitted
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.labels import Labels
from ogive.queries.leakage import near_copies
from ogive.queries.outputs import by_output
from ogive.words import and_more

FALSE_ALARMS = 0.01  # the chance that a sound model has any suspect row, or fails the test of coverage
FEWEST_ROWS = 8
LEAST_SKILL = 0.02
DOUBTFUL_SKILL = 0.25  # below it, a skill must stand two standard errors clear of zero
MOST_NAMED = 5


@dataclass(frozen=True)
class Suspect:
    """`row` counts the given rows from 0. `chance` is that of a value so far out on either side."""

    row: int
    value: Any
    expected: Any
    chance: float


@dataclass(frozen=True)
class Checks:
    """`scores` holds the RMSE and the coverage of the 95% intervals, or for classes the accuracy and the log loss.

    `skill` is the share of the squared error of predicting the mean that the model removes. `problems` has
    a sentence for each thing that is wrong. Several outputs share no RMSE, and each has its own in `outputs`.
    """

    scores: dict[str, float] = field(default_factory=dict)
    skill: float | None = None
    useless: bool = False
    suspects: tuple[Suspect, ...] = ()
    copies: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    outputs: Mapping[str, "Checks"] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def coverage(self) -> float | None:
        return self.scores.get("coverage")

    @property
    def headline(self) -> str:
        scores = self.scores
        if "accuracy" in scores:
            return f"{scores['accuracy']:.1%} right, log loss {scores['log_loss']:.4g}"
        error = f"RMSE {scores['rmse']:.4g}, " if "rmse" in scores else ""
        return f"{error}{scores['coverage']:.0%} inside the 95% intervals" if scores else ""

    @property
    def sentences(self) -> tuple[str, ...]:
        """The problems, or else the all-clear."""
        if self.problems or self.skill is None:
            return self.problems
        baseline = "the classes' shares" if "accuracy" in self.scores else "the mean"
        return (
            f"No problem found. The model removes {share_text(self.skill)} of the error of predicting {baseline}.",
        )

    def to_dict(self) -> dict[str, Any]:
        own = {"passed": self.passed, "skill": self.skill, "useless": self.useless, "copies": list(self.copies)}
        return own | {"suspects": [vars(one) for one in self.suspects], "problems": list(self.problems)}

    def __repr__(self) -> str:
        return "\n".join([f"Leave-one-out: {self.headline}.", *self.sentences] if self.scores else self.sentences)


def share_text(share: float) -> str:
    """A percentage that is not rounded up to 100."""
    return f"{share:.0%}" if share < 0.99 else f"{share:.1%}" if share < 0.999 else "over 99.9%"


def given_rows(data: Data, row_numbers: Any) -> Array:
    """The number by which the user knows each row of the data."""
    positions = np.flatnonzero(data.used)
    if row_numbers is None:
        return positions
    numbers = np.asarray(row_numbers)
    if numbers.shape != (len(data) + data.left_out,) or numbers.dtype.kind not in "iu":
        raise OgiveError(f"row_numbers must hold a whole number for each of the {len(data) + data.left_out:,} rows")
    return numbers[positions]


def check(post: Fitted, row_numbers: Any = None) -> Checks:
    """`row_numbers` has the number by which the user knows each given row, if that is not its position."""
    if outputs := by_output(post):
        return joined({name: check(one, row_numbers) for name, one in outputs.items()})
    data = post.data
    few = f"Too few rows to check the model ({len(data)}); treat it as a guess."
    columns = post.whole.conditioned.processes[0].design.columns.shape[1] if post.whole is post else 2
    if len(data) <= columns:  # the target's, and one for each weight of the mean
        return Checks(problems=(few,))
    loo = post.left_out()
    judged = _judge_labels(post, loo) if isinstance(loo, Labels) else _judge_numbers(post, loo)
    if len(data) < FEWEST_ROWS:
        return Checks(judged.scores, problems=(few,))

    odd = np.flatnonzero(judged.chances < FALSE_ALARMS / len(data))
    odd = odd[np.lexsort((-judged.errors[odd], judged.chances[odd]))]
    given = given_rows(data, row_numbers)
    shown = (lambda value: post.classes[int(value)]) if post.classes else float
    suspects = tuple(
        Suspect(int(given[row]), shown(data.y[row]), shown(judged.expected[row]), float(judged.chances[row]))
        for row in odd
    )
    skill, useless = _skill(post, judged, odd)
    copies = near_copies(data)
    problems = [
        *_about_skill(post, skill, useless),
        *(
            f"The input {name!r} is nearly a copy of {data.target!r}. If it is not known before the target is, "
            "leave it out: the scores flatter the model."
            for name in copies
        ),
        *_about_coverage(judged, len(data), constant=skill is None),
        *_about_suspects(post, suspects),
    ]
    return Checks(judged.scores, skill, useless, suspects, copies, tuple(problems))


def joined(outputs: Mapping[str, Checks]) -> Checks:
    """Each output counts alike. A problem that several have is said once."""
    coverages = [one.coverage for one in outputs.values() if one.coverage is not None]
    skills = [one.skill for one in outputs.values() if one.skill is not None]
    problems: dict[str, list[str]] = {}
    for name, one in outputs.items():
        for problem in one.problems:
            problems.setdefault(problem, []).append(name)
    return Checks(
        {"coverage": float(np.mean(coverages))} if coverages else {},
        float(np.mean(skills)) if skills else None,
        all(one.useless for one in outputs.values()),
        tuple(suspect for one in outputs.values() for suspect in one.suspects),
        tuple(dict.fromkeys(name for one in outputs.values() for name in one.copies)),
        tuple(f"{', '.join(names)}: {problem}" for problem, names in problems.items()),
        outputs,
    )


@dataclass(frozen=True)
class _Judged:
    scores: dict[str, float]
    expected: Array
    chances: Array
    values: Array  # a row for each observation, on the scale on which errors are squared
    errors: Array  # squared
    discrete: bool


def tail_chances(loo: Distribution, y: Array) -> tuple[Array, Array]:
    """Of a value at most, and at least, the one observed. They cost far less than quantiles."""
    return loo.cdf(y), loo.prob_above(np.nextafter(y, -np.inf))


def _judge_numbers(post: Fitted, loo: Distribution) -> _Judged:
    y, transform = post.data.y, post.spec.transform
    chances = np.minimum(2 * np.minimum(*tail_chances(loo, y)), 1)
    center = loo.mean if np.isfinite(loo.mean).all() else loo.quantile(0.5)
    scores = {"rmse": float(np.sqrt(np.mean((center - y) ** 2))), "coverage": float(np.mean(chances >= 0.05))}
    values, predicted = y, center
    at_limits = bool(post.spec.sides(post.data).any())
    if transform and not at_limits:  # so that a few large values do not decide
        values, predicted = transform.forward(y), loo.latent.mean
    is_discrete = post.spec.likelihood.discrete or at_limits
    return _Judged(scores, center, chances, values[:, None], (values - predicted) ** 2, is_discrete)


def _judge_labels(post: Fitted, loo: Labels) -> _Judged:
    y, expected = post.data.y, loo.probabilities.argmax(axis=1)
    logs, values = loo.log_density(y), np.eye(len(post.classes))[y.astype(int)]
    scores = {"accuracy": float(np.mean(expected == y)), "log_loss": float(-logs.mean())}
    return _Judged(scores, expected, np.exp(logs), values, np.square(values - loo.probabilities).sum(axis=1), True)


def _skill(post: Fitted, judged: _Judged, odd: Array) -> tuple[float | None, bool]:
    """Against each row's prediction by the mean of the others. Suspect rows, if few, are left out of both."""
    used = np.ones(len(judged.errors), bool)
    used[odd[: len(used) // 10]] = False
    values, errors = judged.values[used], judged.errors[used]
    if post.data.size is None:
        values = values - values[0]  # so that a constant target leaves exactly nothing
    sizes = np.ones((len(values), 1)) if post.data.size is None else post.data.extras[post.data.size][used, None]
    baseline = np.square(values - sizes * (values.sum(axis=0) - values) / (sizes.sum() - sizes)).sum(axis=1)
    if not baseline.any():
        return None, False
    gains = (baseline - errors) / baseline.mean()
    skill, error = float(gains.mean()), gains.std() / np.sqrt(len(gains))
    return skill, bool(skill < LEAST_SKILL or skill < min(DOUBTFUL_SKILL, 2 * error))


def _about_skill(post: Fitted, skill: float | None, useless: bool) -> list[str]:
    target = post.data.target
    if skill is None:
        return [f"{target!r} hardly ever varies, so there is nothing to learn."]
    if not useless:
        return []
    baseline = "always guessing the classes' shares" if post.classes else f"always guessing the mean of {target!r}"
    cause = ", or look for mistyped values" if post.spec.is_exact else ""
    return [f"This model is useless: it predicts no better than {baseline}. Add rows or better inputs{cause}."]


def _about_coverage(judged: _Judged, rows: int, constant: bool) -> list[str]:
    from scipy.special import bdtr, bdtrc

    if "coverage" not in judged.scores or constant:
        return []
    coverage = judged.scores["coverage"]
    inside, opening = round(coverage * rows), f"The 95% intervals hold {coverage:.0%} of the rows"
    if coverage < 0.92 and bdtr(inside, rows, 0.95) < FALSE_ALARMS:
        return [f"{opening}, so they are too narrow. Let the noise be learned, or try another kernel."]
    if coverage > 0.98 and not judged.discrete and bdtrc(inside - 1, rows, 0.95) < FALSE_ALARMS:
        return [f"{opening}, so they are wider than they need be. Outliers or uneven noise can cause that."]
    return []


def _about_suspects(post: Fitted, suspects: tuple[Suspect, ...]) -> list[str]:
    if not suspects:
        return []
    text = repr if post.classes else "{:.5g}".format
    listed = [f"row {one.row} ({text(one.value)}, expected {text(one.expected)})" for one in suspects[:MOST_NAMED]]
    more = and_more(len(suspects) - MOST_NAMED)
    opening = "One row is" if len(suspects) == 1 else f"{len(suspects):,} rows are"
    is_plain = post.spec.is_exact and post.whole is post
    remedy = "; if right, try the student_t likelihood" if is_plain else ""
    which = "it" if len(suspects) == 1 else "them"
    return [f"{opening} far from what the others predict: {', '.join(listed)}{more}. Check {which}{remedy}."]
