"""A fit on the folds that its roles call for, at its fitted parameters.

Rows that are held out together err together, so what counts as chance comes from the model's own joint draws.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import with_roles
from ogive.data.folds import Fold, Scheme, matching_scheme
from ogive.errors import OgiveError
from ogive.inference.fitted import FittedModel
from ogive.queries.baselines import baseline_for
from ogive.queries.held_out import held_out
from ogive.queries.scoring import OUTSIDE, Scored, scores_text

FEWEST_ROWS = 20
ROWS_IN_ALL = 10_000  # that the folds are trained on; beyond it there are fewer folds, and at last one
MOST_TESTED = 200  # rows of a fold
DRAWS = 1000
FALSE_ALARMS = 0.003
LEAST_COVERAGE = 0.88
WORSE, FAR_WORSE = 1.25, 3.0  # times the baseline's error: by more than chance, and whatever the model allows for


@dataclass(frozen=True)
class HeldOut:
    """`scores` are as those of leave-one-out. `baseline_error` is an RMSE, or for classes a log loss."""

    by: str
    words: str
    rows: int
    scores: dict[str, float]
    baseline: str
    baseline_error: float
    problems: tuple[str, ...]

    @property
    def headline(self) -> str:
        return f"{self.words}: {scores_text(self.scores)}; {self.baseline_error:.4g} for {self.baseline}"

    def to_dict(self) -> dict[str, Any]:
        baseline = {"baseline": self.baseline, "baseline_error": self.baseline_error}
        return {"by": self.by, "rows": self.rows, **self.scores, **baseline}


def on_matching_folds(post: FittedModel) -> HeldOut | None:
    """There is nothing to add to leave-one-out where rows are independent."""
    if len(post.data) < FEWEST_ROWS or post.spec.outputs is not None:
        return None
    data = with_roles(post.data)
    scheme = matching_scheme(data)
    if scheme is None:
        return None
    scheme = _affordable(scheme, len(data))
    try:
        found = [one for _, one in held_out(post, scheme.folds)]
    except OgiveError:  # too little is left in a fold, such as one class alone
        return None
    scored = Scored.joined(
        [Scored.of(one, data.y[fold.test]) for one, fold in zip(found, scheme.folds, strict=True)]
    )
    baseline = baseline_for(data, scheme, post.spec)
    own, plain, problems = scored.error, baseline.scored.error, []
    is_narrow = not post.classes and scored.coverage < LEAST_COVERAGE
    is_worse = own > WORSE * plain > 0
    if is_narrow or is_worse:
        rng = np.random.default_rng(0)
        draws = np.hstack([one.sample(DRAWS, rng) for one in found])
        if is_narrow and _chance_of_so_few_inside(scored, draws) < FALSE_ALARMS:
            problems.append(
                f"On {scheme.words}, the 95% intervals hold {scored.coverage:.0%} of the rows, so they are too "
                f"narrow there. {_REMEDIES[scheme.kind]}"
            )
        if is_worse and (
            own > FAR_WORSE * plain or _chance_of_such_a_loss(scored, baseline.scored, draws) < FALSE_ALARMS
        ):
            problems.append(
                f"On {scheme.words}, its {'log loss' if post.classes else 'RMSE'} is {own:.4g}, "
                f"against {plain:.4g} for {baseline.name}. Do not rely on it there."
            )
    return HeldOut(scheme.kind, scheme.words, len(scored.y), scored.scores, baseline.name, plain, tuple(problems))


_REMEDIES = {
    "time": "Its forecasts are too sure; try a rougher kernel along the time.",
    "groups": "It is too sure of a new group; give each group a term of its own.",
    "space": "It is too sure far from the data; add a term with a longer length.",
}


def _affordable(scheme: Scheme, rows: int) -> Scheme:
    """The last folds, each with a sample of its test rows."""
    rng, folds = np.random.default_rng(0), scheme.folds[-max(ROWS_IN_ALL // rows, 1) :]
    return replace(
        scheme, folds=[Fold(one.train, np.sort(rng.permutation(one.test)[:MOST_TESTED])) for one in folds]
    )


def _chance_of_so_few_inside(scored: Scored, draws: Array) -> float:
    lower, upper = np.quantile(draws, [OUTSIDE / 2, 1 - OUTSIDE / 2], axis=0)
    return float(np.mean(np.mean((draws >= lower) & (draws <= upper), axis=1) <= scored.coverage))


def _chance_of_such_a_loss(scored: Scored, baseline: Scored, draws: Array) -> float:
    """That the squared errors exceed the baseline's by as much as they do."""

    def loss(y: Array) -> float:
        return float(np.sum(replace(scored, y=y).squares - replace(baseline, y=y).squares))

    return float(np.mean(np.array([loss(y) for y in draws]) >= loss(scored.y)))
