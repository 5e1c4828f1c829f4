"""The report's own pictures: how well the model is calibrated."""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.figures import Axis, Band, Figure, Layer, Line, Points, Rule
from ogive.inference.fitted import Fitted
from ogive.likelihoods.labels import Labels
from ogive.likelihoods.transforms import LOG
from ogive.plots.curves import axis_of
from ogive.queries.checks import Checks
from ogive.queries.scoring import tail_chances

BINS = 10


def calibration_figures(post: Fitted, checks: Checks, rows: Array) -> list[Figure]:
    """`rows` has the number that the checks give to each row of the data."""
    from scipy.special import ndtri

    if not checks.scores:
        return []
    loo, y = post.left_out(), post.data.y
    if isinstance(loo, Labels):
        return [_reliability(loo.probabilities, y)]
    at_most, at_least = tail_chances(loo, y)
    # A count's own probability is shared out at random, which makes these uniform under a right model.
    ranks = at_most - np.random.default_rng(0).uniform(size=len(y)) * np.maximum(at_most + at_least - 1, 0)
    scores = ndtri(np.clip(ranks, 1e-15, 1 - 1e-15))
    suspect = np.isin(rows, [one.row for one in checks.suspects])
    predicted = post.spec.transform.inverse(loo.latent.mean) if post.spec.transform else loo.mean

    def dots(across: Array, up: Array) -> list[Layer]:
        layers: list[Layer] = [Points(across[~suspect], up[~suspect])]
        if suspect.any():
            layers.append(Points(across[suspect], up[suspect], role="accent", label="suspect"))
        return layers

    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    axis = Axis("predicted from the other rows", kind="log" if post.spec.transform == LOG else "number")
    alone = len(post.inputs.fields) == 1
    along, along_axis = (post.data.x[:, 0], axis_of(post.inputs.fields[0])) if alone else (predicted, axis)
    return [
        Figure(
            [Line(ends, ends, role="muted", dashed=True), *dots(predicted, y)],
            title="Observed against predicted",
            x=axis,
            y=replace(axis, label=post.data.target),
        ),
        _coverage(ranks),
        Figure(
            [Rule(y=-1.96), Rule(y=1.96), *dots(along, scores)],
            title="95% of errors belong inside",
            x=along_axis,
            y=Axis("standard deviations"),
        ),
    ]


def _coverage(ranks: Array) -> Figure:
    claimed = np.linspace(0, 1, 101)
    held = np.searchsorted(np.sort(np.abs(2 * ranks - 1)), claimed, side="right") / len(ranks)
    slack = 2 * np.sqrt(claimed * (1 - claimed) / len(ranks))
    chance = Band(100 * claimed, 100 * (claimed - slack), 100 * (claimed + slack), role="muted")
    return Figure(
        [chance, Line([0, 100], [0, 100], role="muted", dashed=True), Line(100 * claimed, 100 * held)],
        title="Do the intervals hold?",
        x=Axis("interval (%)", limits=(0, 100)),
        y=Axis("rows inside (%)", limits=(0, 100)),
    )


def _reliability(probabilities: Array, y: Array) -> Figure:
    """Each class's predicted probability against how often it came true, in bins."""
    first = int(probabilities.shape[1] == 2)
    claimed = probabilities[:, first:].ravel()
    happened = np.eye(probabilities.shape[1])[y.astype(int), first:].ravel()
    bins = np.unique(np.minimum(claimed * BINS, BINS - 1).astype(int), return_inverse=True)[1]
    sizes = np.bincount(bins)
    middle, share = np.bincount(bins, claimed) / sizes, np.bincount(bins, happened) / sizes
    slack = 2 * np.sqrt(middle * (1 - middle) / sizes)
    dots = Points(
        middle, share, lower=np.maximum(share - slack, 0), upper=np.minimum(share + slack, 1), role="mean"
    )
    return Figure(
        [Line([0, 1], [0, 1], role="muted", dashed=True), dots],
        title="Do the probabilities come true?",
        x=Axis("predicted from the other rows"),
        y=Axis("share that came true"),
    )
