"""Related outputs at inputs where none of them was measured.

Leaving out one value keeps the others of its row, which flatters the model for any use but filling gaps.
"""

from collections.abc import Mapping

import numpy as np

from ogive.data.codes import row_codes
from ogive.data.folds import Fold, Scheme
from ogive.inference.fitted import Fitted, condition
from ogive.queries.baselines import baseline_for
from ogive.queries.fold_checks import FEWEST_ROWS, MOST_TESTED, ROWS_IN_ALL, HeldOut
from ogive.queries.outputs import FittedOutput, own_columns
from ogive.queries.scoring import Scored

FOLDS = 10
WORDS = "whole rows held out, with all their outputs"


def at_unsampled_inputs(outputs: Mapping[str, Fitted]) -> dict[str, HeldOut]:
    """The scores of those that borrow from the others. One conditioning for each fold serves them all."""
    borrowing = {name: one for name, one in outputs.items() if isinstance(one, FittedOutput)}
    if not borrowing:
        return {}
    joint = next(iter(borrowing.values())).whole
    places = row_codes(own_columns(joint, joint.data.x))
    if places.max() + 1 < FEWEST_ROWS:
        return {}
    assert joint.spec.outputs is not None
    folds = np.random.default_rng(0).permutation(places.max() + 1)[places] % FOLDS
    scored: dict[str, list[tuple[Fold, Scored]]] = {name: [] for name in borrowing}
    for fold in range(int(np.clip(ROWS_IN_ALL // len(places), 1, FOLDS))):
        kept = joint.data.take(folds != fold)
        if len(np.unique(joint.spec.outputs.of(kept.x))) < len(joint.spec.outputs):
            continue  # an output with few rows has them all in this fold
        trained = condition(joint.spec, kept, joint.solver)
        for name, one in borrowing.items():
            is_out = folds[one.rows] == fold
            if is_out.any():
                own = Fold(np.flatnonzero(~is_out), np.flatnonzero(is_out)[:MOST_TESTED])
                test = one.data.take(own.test)
                scored[name].append((own, Scored.of(one.knowing(trained).predictive_of(test), test.y)))
    return {name: _held_out(borrowing[name], parts) for name, parts in scored.items() if parts}


def _held_out(output: Fitted, parts: list[tuple[Fold, Scored]]) -> HeldOut:
    scored = Scored.joined([one for _, one in parts])
    baseline = baseline_for(output.data, Scheme("rows", WORDS, [fold for fold, _ in parts]), output.spec)
    return HeldOut("rows", WORDS, len(scored.y), scored.scores, baseline.name, baseline.scored.error, ())
