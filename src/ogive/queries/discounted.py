"""The rows that heavy-tailed noise took for outliers, and what that changed."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data.assignment import columns_with
from ogive.data.rows import Data
from ogive.hyperparameters.outliers import FAR, nearest_rows
from ogive.inference.fitted import FittedModel, condition
from ogive.likelihoods.base import NonGaussian
from ogive.likelihoods.noise import Noise

SIDE_BY_SIDE = 0.003  # the chance that scattered outliers pass for a run


@dataclass(frozen=True, eq=False)
class Discounting:
    """`rows` are positions in the data, first those where the fit would move most if they were `believed`."""

    rows: Array
    fitted: Array
    believed: Array
    in_runs: Array  # whether each has such a neighbour; false for all unless there are more than chance gives


def outlyingness(post: FittedModel) -> Array:
    """Each row's signed distance from the fit in units of the noise, or 0 if no row is ever discounted."""
    likelihood, modes = post.spec.likelihood, post.conditioned.modes
    if not isinstance(likelihood, NonGaussian) or likelihood.unimodal or modes is None:
        return np.zeros(len(post.data))
    return likelihood.outlyingness(post.spec.on_its_scale(post.data).observed, modes[0])


def discounting(post: FittedModel) -> Discounting | None:
    """To believe the rows is to give all of them Gaussian noise of the others' size, under the same kernel."""
    sizes = outlyingness(post)
    far = np.flatnonzero(np.abs(sizes) > FAR)
    if not len(far) or not post.spec.likelihood.takes_transform:
        return None
    assert post.conditioned.modes is not None
    mode = post.conditioned.modes[0]
    scale = np.min((post.spec.on_its_scale(post.data).y - mode)[far] / sizes[far])
    trusting = condition(post.spec.replaced(likelihood=Noise(float(scale))), post.data, post.solver)
    fitted, believed = post.spec.values_of(mode[far]), post.spec.values_of(trusting.at(post.data.x[far]).mean)
    order = np.argsort(-np.abs(believed - fitted), kind="stable")
    return Discounting(far[order], fitted[order], believed[order], _in_runs(post.data, far, np.sign(sizes))[order])


def _in_runs(data: Data, far: Array, signs: Array) -> Array:
    from scipy.special import pdtrc

    sides = np.zeros(len(data))
    sides[far] = signs[far]
    others = neighbours(data, far)
    agree = (sides[others] == sides[far, None]) & (others != far[:, None])
    pairs = np.unique(np.sort([far[np.nonzero(agree)[0]], others[agree]], axis=0), axis=1).shape[1]
    alike = sum(count * (count - 1) for count in (np.sum(sides > 0), np.sum(sides < 0)))
    expected = 0.6 * (others.shape[1] - 1) * alike / (len(data) - 1)  # most pairs are neighbours both ways
    return agree.any(axis=1) & bool(pairs and pdtrc(pairs - 1, expected) < SIDE_BY_SIDE)


def neighbours(data: Data, rows: Array) -> Array:
    """The nearest rows to each, itself among them: in time or space if the roles have one."""
    x = data.x[:, columns_with(data, "time", "place") or slice(None)]
    return nearest_rows(x, rows, 3 if x.shape[1] == 1 else 5)
