"""A cheap sign of a jump in level: how far the rows beyond each gap pull away from a fitted model."""

from typing import NamedTuple

import numpy as np

from ogive.selection.candidates import Candidate

PLACES = 12  # that get an exact test
FEWEST_ROWS = 3  # on either side; fewer are as likely to be outliers


class Jump(NamedTuple):
    after: float
    before: float
    size: float
    z: float  # the size in standard errors


def likeliest_jump(candidate: Candidate) -> Jump | None:
    latent, times = candidate.latent, candidate.data.x[:, 0]
    order = np.argsort(times, kind="stable")
    ordered, beyond = times[order], -np.cumsum(candidate.pulls[order])[:-1] + candidate.pulls.sum()
    allowed = np.diff(ordered) > 0
    allowed[: FEWEST_ROWS - 1] = allowed[len(allowed) + 1 - FEWEST_ROWS :] = False
    places = np.argsort(-np.abs(beyond) * allowed, kind="stable")[: min(PLACES, allowed.sum())]
    if not len(places):
        return None
    steps = (times[:, None] > ordered[places]).astype(float)
    solved = latent.factor.solve(steps)
    taken_by_mean = solved.T @ latent.design.columns[:, 1:] @ latent.weights.root
    precisions = np.maximum(np.einsum("ij,ij->j", steps, solved) - np.square(taken_by_mean).sum(axis=1), 1e-300)
    scores = np.abs(beyond[places]) / np.sqrt(precisions)
    best = int(np.argmax(scores))
    place = places[best]
    return Jump(ordered[place], ordered[place + 1], beyond[place] / precisions[best], scores[best])
