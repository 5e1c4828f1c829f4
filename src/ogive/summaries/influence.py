"""Which inputs matter, and in which direction, in sentences."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from ogive.arrays import Array
from ogive.inference.fitted import Fitted
from ogive.queries.checks import Checks
from ogive.queries.effects import average_surface
from ogive.queries.importance import Indices, quick_indices
from ogive.queries.population import Population
from ogive.queries.surface import subject_of
from ogive.summaries.words import position
from ogive.words import counted, in_prose, number

MOST_NAMED, MOST_SETS = 5, 2
LEAST_SHARE = 0.02
MOSTLY_ALONE, PARTLY_ALONE = 0.7, 0.25  # of an input's total
POINTS, ROWS, MOST_LEVELS = 19, 16, 60
LIKENESS = 0.85  # the share of a curve's variance that a shape must hold to describe it
TURN = 0.25  # how far a curve must come back, as a share of its range, to have a peak or a trough


@dataclass(frozen=True)
class Influence:
    """`shares` has each input's total index, the largest first."""

    shares: dict[str, float]
    sentences: tuple[str, ...]


def influence(post: Fitted, checks: Checks, indices: Indices | None = None) -> Influence:
    """Unless `indices` are given, quick ones are found over the data's rows. A sole input gets no sentences."""
    if len(post.inputs.fields) < 2 or post.spec.outputs is not None:
        return Influence({}, ())
    indices = indices or quick_indices(post)
    rows = list(zip(indices.blocks, indices.names, indices.shares.tolist(), strict=True))
    shares = {name: total for block, name, (_, total) in rows if len(block) == 1}
    fields, least = post.inputs.fields, _least_share(post, checks)
    clear = [row for row in rows if row[2][1] >= least]
    named = [row for row in clear if len(row[0]) == 1 and fields[row[0][0]].role != "place"][:MOST_NAMED]
    sets = [row for row in clear if len(row[0]) > 1][:MOST_SETS]
    if not clear:
        return Influence(shares, (f"No input is clearly seen to move {post.data.target}.",))
    sentences: list[str] = []
    # A place counts as one input. Other sets follow their members, which they would only repeat.
    places = [row for row in sets if fields[row[0][0]].role == "place"]
    ranked = sorted(named + places, key=lambda row: -row[2][1]) + [row for row in sets if row not in places]
    for block, name, (alone, total) in ranked:
        share = _percent(total) + ("" if sentences else " of the fitted variation")
        if len(block) == 1:
            sentences.append(f"{name} ({share}): {_how(indices.population, block[0], alone / total)}.")
        else:
            names = in_prose([post.inputs.names[j] for j in block])
            why = "as a place" if fields[block[0]].role == "place" else "which move together in the rows"
            sentences.append(f"{names}, {why}: {share} between them.")
    told = {j for block, _, _ in named + sets for j in block}
    if rest := [(name, total) for block, name, (_, total) in rows if len(block) == 1 and block[0] not in told]:
        names = in_prose([name for name, _ in rest]) if len(rest) <= 3 else counted(len(rest), "other input")
        most = f"{max(np.ceil(100 * rest[0][1]), 1):.0f}% or less" + (" each" if len(rest) > 1 else "")
        sentences.append(f"{names}: {most}.")
    return Influence(shares, tuple(sentences))


def _least_share(post: Fitted, checks: Checks) -> float:
    """Below it, the best of so many useless inputs could explain as much by chance: a χ² of 2 log(inputs) + 4."""
    if checks.skill is None or checks.skill <= 0:
        return np.inf
    if post.classes:
        chi_square = 2 * checks.skill * (checks.baseline_error or 0.0)
    else:
        chi_square = max(1 - checks.skill, 1e-6) ** -2 - 1
    return float(max(LEAST_SHARE, (2 * np.log(len(post.inputs.fields)) + 4) / (chi_square * len(post.data))))


def _percent(share: float) -> str:
    return f"about {round(100 * share) if not 0.1 < share < 0.95 else 5 * round(20 * share)}%"


def _how(population: Population, column: int, alone: float) -> str:
    if alone < PARTLY_ALONE:
        return "what it does depends on the other inputs"
    post, field, values = population.post, population.inputs.fields[column], population.values(column)
    if field.kind == "category" or field.role == "group":
        levels, counts = np.unique(values, return_counts=True)
        at = np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
    else:
        at = np.unique(np.quantile(values, np.linspace(0.05, 0.95, POINTS), method="nearest"))
        at = at if len(at) > 1 else np.array([values.min(), values.max()])
    curves = average_surface(population, [column], at[:, None], ROWS, np.random.default_rng(0))
    code = int(np.ptp(curves, axis=0).argmax())
    curve, subject = curves[:, code], subject_of(post, code if curves.shape[1] > 1 else 1)
    subject = subject if subject == post.data.target else f"the {subject}"
    digits = int(np.clip(3 + np.log10(max(np.abs(at).max() / (np.ptp(at) or 1.0), 1)), 3, 12))
    labels = [field.levels[int(one)] if field.levels else position(field, one, digits) for one in at]
    size = number(float(f"{np.ptp(curve):.2g}"), 2)
    if field.role == "group":
        shape = f"differs by up to {size} between {'its' if len(at) < MOST_LEVELS else 'its larger'} groups"
    elif field.kernel_kind == "category":
        shape = f"is highest for {labels[curve.argmax()]}, and {size} lower for {labels[curve.argmin()]}"
    else:
        shape = _shape(curve, labels, size)
    return f"{subject} {shape}" + ("" if alone >= MOSTLY_ALONE else ", on average; much depends on other inputs")


def _shape(curve: Array, labels: list[str], size: str) -> str:
    """The simplest that holds: a turn, a rise or a fall, or else none."""

    def misfit(values: Array) -> float:
        return float(np.square(values - isotonic_regression(values).x).sum()) if len(values) else 0.0

    allowed, span = (1 - LIKENESS) * curve.var() * len(curve), f"from {labels[0]} to {labels[-1]}"
    for sign, word in ((1, "highest"), (-1, "lowest")):
        own, top = sign * curve, int(np.argmax(sign * curve))
        turns = own[top] - max(own[0], own[-1]) > TURN * np.ptp(own)
        if turns and misfit(own[:top]) + misfit(-own[top:]) <= allowed:
            return f"is {word} near {labels[top]}, and moves by {size} {span}"
    for sign, word in ((1, "rises"), (-1, "falls")):
        if misfit(sign * curve) <= allowed:
            return f"{word} with it, by {size} {span}"
    return f"goes up and down with it, over a range of {size}"
