"""What a fit's predictions of held-out rows say about it, in numbers and in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.inference.fitted import Fitted, FittedModel
from ogive.likelihoods.distribution import Distribution
from ogive.queries.baselines import left_out_baseline
from ogive.queries.discounted import Discounting, discounting
from ogive.queries.fold_checks import HeldOut, on_matching_folds
from ogive.queries.leakage import near_copies
from ogive.queries.outputs import by_output
from ogive.queries.scoring import Scored, scores_text
from ogive.queries.unsampled import at_unsampled_inputs
from ogive.words import and_more, counted, listed

FALSE_ALARMS = 0.01  # the chance that a sound model has any suspect row
COVERAGE_ALARMS = 0.003  # and that it fails either test of coverage
FEWEST_ROWS = 8
LEAST_GAIN = 0.02  # the share of the baseline's squared error that a model removes
DOUBTFUL_GAIN = 0.25  # below it, a gain must stand two standard errors clear of zero
WORSE = 1.1  # times the baseline's error
BIASED, LEAST_BIAS = 4.0, 0.1  # in standard errors, and as a share of the RMSE
MOST_NAMED = 5


@dataclass(frozen=True)
class Suspect:
    """`row` counts the given rows from 0. `chance` is that of a value so far out on either side."""

    row: int
    value: Any
    expected: Any
    chance: float


@dataclass(frozen=True)
class Discounted:
    """A row that heavy-tailed noise took for an outlier, with the fit there as it is and if it were believed."""

    row: int
    value: float
    fitted: float
    believed: float


@dataclass(frozen=True)
class Checks:
    """A model's diagnostics. `Posterior.checks` makes them.

    Attributes
    ----------
    scores : dict of str to float
        With each row left out: the RMSE and the coverage of the 95% intervals, or for classes the accuracy and the
        log loss.
    baseline_error, skill : float or None
        That RMSE or log loss for the mean or the classes' shares, and the share by which the model's is lower.
    held_out : HeldOut or None
        The scores on folds that match the roles; None where rows are independent.
    useless : bool
        Whether it predicts no better than the baseline.
    suspects, discounted : tuple
        The rows that are very far out, and those that heavy-tailed noise took for outliers.
    copies : tuple of str
        Inputs that all but copy the target.
    problems : tuple of str
        A sentence for each thing that is wrong.
    outputs : dict of str to Checks
        Those of each of several outputs, which share no RMSE.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> checks = og.GP().fit(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)).checks()
    >>> checks.problems
    ()
    """

    scores: dict[str, float] = field(default_factory=dict)
    skill: float | None = None
    useless: bool = False
    suspects: tuple[Suspect, ...] = ()
    copies: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    outputs: Mapping[str, "Checks"] = field(default_factory=dict)
    baseline_error: float | None = None
    held_out: HeldOut | None = None
    discounted: tuple[Discounted, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether there are no problems."""
        return not self.problems

    @property
    def coverage(self) -> float | None:
        """The share of the rows that lie inside their leave-one-out 95% interval."""
        return self.scores.get("coverage")

    @property
    def baseline(self) -> str:
        """What `baseline_error` is the error of, in words."""
        return "the classes' shares" if "accuracy" in self.scores else "the mean"

    @property
    def headline(self) -> str:
        """The leave-one-out scores, in words."""
        beside = "" if self.baseline_error is None else f"; {self.baseline_error:.4g} for {self.baseline}"
        return scores_text(self.scores) + beside

    @property
    def sentences(self) -> tuple[str, ...]:
        """The problems, or else the all-clear."""
        if self.problems or self.skill is None:
            return self.problems
        change = f"{share_text(abs(self.skill))} {'more' if self.skill < 0 else 'less'}"
        return (f"No problem found. With each row left out, it has {change} error than {self.baseline}.",)

    @property
    def discounting(self) -> str:
        """Which rows were discounted, and what that changed."""
        if not self.discounted:
            return ""
        named = [f"row {one.row} ({one.value:.5g})" for one in self.discounted]
        most, which = self.discounted[0], "it" if len(named) == 1 else "them"
        move = f"{abs(most.believed - most.fitted):.3g}, from {most.fitted:.4g} to {most.believed:.4g}"
        return (
            f"{counted(len(named), 'row')}: {listed(named, MOST_NAMED)}. "
            f"With this kernel, believing {which} would move the fit by up to {move} at row {most.row}."
        )

    def to_dict(self) -> dict[str, Any]:
        """The diagnostics as data.

        Returns
        -------
        dict
            Fit for JSON.

        Examples
        --------
        >>> checks.to_dict()["passed"]
        True
        """
        return {
            "passed": self.passed,
            "skill": self.skill,
            "baseline_error": self.baseline_error,
            "useless": self.useless,
            "copies": list(self.copies),
            "suspects": [vars(one) for one in self.suspects],
            "discounted": [vars(one) for one in self.discounted],
            "held_out": self.held_out and self.held_out.to_dict(),
            "problems": list(self.problems),
        }

    def __repr__(self) -> str:
        lines = [f"Leave-one-out: {self.headline}."] if self.scores else []
        if self.held_out:
            lines.append(f"On {self.held_out.headline}.")
        if self.discounted:
            lines.append(f"Discounted {self.discounting}")
        return "\n".join([*lines, *self.sentences])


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


def left_out_scores(post: Fitted) -> dict[str, float]:
    """`check(post).scores`, without the cost of the other checks."""
    if outputs := by_output(post):
        return joined({name: Checks(left_out_scores(one)) for name, one in outputs.items()}).scores
    return Scored.of(post.left_out(), post.data.y).scores if _can_leave_out(post) else {}


def _can_leave_out(post: Fitted) -> bool:
    columns = post.whole.conditioned.processes[0].design.columns.shape[1] if post.whole is post else 2
    return len(post.data) > columns  # the target's, and one for each weight of the mean


def check(post: Fitted, row_numbers: Any = None) -> Checks:
    """`row_numbers` has the number by which the user knows each given row, if that is not its position."""
    if outputs := by_output(post):
        return check_outputs(outputs, row_numbers)
    data = post.data
    if len(data) < FEWEST_ROWS or not _can_leave_out(post):
        few = f"Too few rows to check the model ({len(data)}); treat it as a guess."
        return Checks(left_out_scores(post), problems=(few,))
    loo, given = post.left_out(), given_rows(data, row_numbers)
    scored, baseline = Scored.of(loo, data.y), left_out_baseline(data).scored
    odd = np.flatnonzero(scored.chances < FALSE_ALARMS / len(data))
    odd = odd[np.lexsort((-scored.squares[odd], scored.chances[odd]))]
    shown = (lambda value: post.classes[int(value)]) if post.classes else float
    suspects = tuple(
        Suspect(int(given[row]), shown(data.y[row]), shown(expected), float(scored.chances[row]))
        for row, expected in zip(odd, scored.expected[odd], strict=True)
    )
    if not np.ptp(data.y) or not baseline.error:
        constant = f"{data.target!r} hardly ever varies, so there is nothing to learn."
        return Checks(scored.scores, suspects=suspects, problems=(constant,))

    # Closed times are not among the rows, and the model gets them all right.
    is_useful = post.spec.closed is not None or _gains(scored.squares, baseline.squares)
    useless = not is_useful and not _gains_as_a_rule(post, loo, scored, odd)
    held_out = on_matching_folds(post) if isinstance(post, FittedModel) and not useless else None
    found = discounting(post) if isinstance(post, FittedModel) else None
    copies = near_copies(data)
    problems = [
        *(_about_no_use(post) if useless else _about_the_mean(post, scored, baseline)),
        *(
            f"The input {name!r} is nearly a copy of {data.target!r}. If it is not known before the target is, "
            "leave it out: the scores flatter the model."
            for name in copies
        ),
        *_about_coverage(post, scored),
        *(held_out.problems if held_out else ()),
        *_about_runs(found, given),
        *_about_suspects(post, suspects),
    ]
    return Checks(
        scored.scores,
        1 - scored.error / baseline.error,
        useless,
        suspects,
        copies,
        tuple(problems),
        baseline_error=baseline.error,
        held_out=held_out,
        discounted=_discounted(found, data.y, given),
    )


def check_outputs(outputs: Mapping[str, Fitted], row_numbers: Any = None) -> Checks:
    """An output that borrows from the others is also scored where none of them is known."""
    found = {name: check(one, row_numbers) for name, one in outputs.items()}
    unsampled = {name: replace(found[name], held_out=one) for name, one in at_unsampled_inputs(outputs).items()}
    return joined(found | unsampled)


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


def _gains(squares: Array, baseline: Array) -> bool:
    """Whether these squared errors are clearly below the baseline's."""
    if not baseline.any():
        return False
    gains = (baseline - squares) / baseline.mean()
    return bool(gains.mean() >= max(LEAST_GAIN, min(DOUBTFUL_GAIN, 2 * gains.std() / np.sqrt(len(gains)))))


def _gains_as_a_rule(post: Fitted, loo: Distribution, scored: Scored, odd: Array) -> bool:
    """On the model's scale and without a few suspect rows, so that a few large values do not make it useless."""
    usual = np.setdiff1d(np.arange(len(post.data)), odd[: len(post.data) // 10])
    data, squares, transform = post.data.take(usual), scored.squares[usual], post.spec.transform
    if transform and not post.spec.sides(post.data).any():
        data = post.spec.on_its_scale(data)
        squares = (data.y - loo.latent.mean[usual]) ** 2
    return _gains(squares, left_out_baseline(data).scored.squares)


def _about_no_use(post: Fitted) -> list[str]:
    target = post.data.target
    baseline = "always guessing the classes' shares" if post.classes else f"always guessing the mean of {target!r}"
    cause = ", or look for mistyped values" if post.spec.is_exact else ""
    return [f"This model is useless: it predicts no better than {baseline}. Add rows or better inputs{cause}."]


def _about_the_mean(post: Fitted, scored: Scored, baseline: Scored) -> list[str]:
    """A model can suit most rows, or its own scale, and still be far off in the target's units."""
    target = post.data.target
    remedy = " Try the plain scale." if post.spec.transform else ""
    if not scored.error <= WORSE * baseline.error:
        name = "log loss" if post.classes else "RMSE"
        return [
            f"Its predictions of {target!r} are far off: their {name} is {scored.error:.4g}, and that of "
            f"one guess for all rows is {baseline.error:.4g}.{remedy}"
        ]
    gaps, spreads = scored.residuals.mean(axis=0), scored.residuals.std(axis=0)
    if post.classes:  # a class that no row has leaves residuals with next to no spread
        spreads = np.maximum(spreads, np.sqrt(np.mean(scored.predicted * (1 - scored.predicted), axis=0)))
    excess = np.abs(gaps) - spreads * max(BIASED / np.sqrt(len(scored.y)), LEAST_BIAS)
    worst = int(np.argmax(excess))
    if excess[worst] <= 1e-9 * np.abs(scored.predicted).max():
        return []
    predicted = scored.predicted[:, worst].mean()
    what = f"probabilities of {post.classes[worst]!r}" if post.classes else f"predictions of {target!r}"
    return [
        f"Its {what} average {predicted:.4g}, but the rows average {predicted + gaps[worst]:.4g}, "
        f"so totals will be too {'low' if gaps[worst] > 0 else 'high'}.{remedy}"
    ]


def _about_coverage(post: Fitted, scored: Scored) -> list[str]:
    from scipy.special import bdtr, bdtrc

    if post.classes:
        return []
    coverage, rows = scored.coverage, len(scored.y)
    inside, opening = round(coverage * rows), f"The 95% intervals hold {coverage:.0%} of the rows"
    if coverage < 0.92 and bdtr(inside, rows, 0.95) < COVERAGE_ALARMS:
        return [f"{opening}, so they are too narrow. Let the noise be learned, or try another kernel."]
    is_discrete = post.spec.likelihood.discrete or post.spec.sides(post.data).any()
    if coverage > 0.98 and not is_discrete and bdtrc(inside - 1, rows, 0.95) < COVERAGE_ALARMS:
        return [f"{opening}, so they are wider than they need be. Outliers or uneven noise can cause that."]
    return []


def _discounted(found: Discounting | None, y: Array, given: Array) -> tuple[Discounted, ...]:
    if found is None:
        return ()
    columns = given[found.rows], y[found.rows], found.fitted, found.believed
    return tuple(map(Discounted, *(column.tolist() for column in columns)))


def _about_runs(found: Discounting | None, given: Array) -> list[str]:
    if found is None or not found.in_runs.any():
        return []
    rows = [str(row) for row in np.sort(given[found.rows[found.in_runs]])]
    return [
        f"Rows {listed(rows, 2 * MOST_NAMED)} were discounted as outliers, but lie side by side and agree. "
        "If they are real, the fit erases them: try the gaussian likelihood, or add the input that explains them."
    ]


def _about_suspects(post: Fitted, suspects: tuple[Suspect, ...]) -> list[str]:
    if not suspects:
        return []
    text = repr if post.classes else "{:.5g}".format
    named = [f"row {one.row} ({text(one.value)}, expected {text(one.expected)})" for one in suspects[:MOST_NAMED]]
    more = and_more(len(suspects) - MOST_NAMED)
    opening = "One row is" if len(suspects) == 1 else f"{len(suspects):,} rows are"
    is_plain = post.spec.is_exact and post.whole is post
    remedy = "; if right, try the student_t likelihood" if is_plain else ""
    which = "it" if len(suspects) == 1 else "them"
    return [f"{opening} far from what the others predict: {', '.join(named)}{more}. Check {which}{remedy}."]
