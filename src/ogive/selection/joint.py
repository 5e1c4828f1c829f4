"""Chooses the kernel that related outputs share."""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel, Product
from ogive.kernels.radial import Matern
from ogive.kernels.related import Related
from ogive.likelihoods.noise import Noise
from ogive.multioutput.shared_errors import shared_errors
from ogive.queries.terms import period_of
from ogive.selection.choice import SEARCH_ROWS, Chosen
from ogive.selection.contest import Contest
from ogive.selection.table import FEWEST_ROWS, try_smoothness

MOST_FOR_TWO_SCALES = 8  # outputs


def choose_joint(template: Spec, data: Data, related: Related, alone: dict[str, FittedModel]) -> Chosen:
    searched = whole_rows(data, related)
    contest = Contest(fit_model(template.replaced(kernel=Matern() * related), searched))
    if len(searched) >= FEWEST_ROWS * len(alone):
        _try_shared_errors(contest, related)
        _try_seasons(contest, related, alone)
        if len(alone) <= MOST_FOR_TWO_SCALES:
            _try_two_scales(contest, related)
        try_smoothness(contest)
    post = contest.best if searched is data else fit_model(contest.best.spec, data)
    first = [] if searched is data else [f"Chose on {len(searched):,} values, then learned on all."]
    return replace(post, data=data), first + contest.notes


def _places(data: Data, related: Related) -> tuple[list[int], Array]:
    """The inputs other than the output's name, and a number for each distinct row of them."""
    own = related.position_among(data.inputs.columns)
    columns = [j for j in range(data.x.shape[1]) if j != own]
    return columns, np.unique(data.x[:, columns], axis=0, return_inverse=True)[1].ravel()


def whole_rows(data: Data, related: Related) -> Data:
    """A sample that keeps the values at one input together, since those show the correlations."""
    if len(data) <= SEARCH_ROWS:
        return data
    _, places = _places(data, related)
    ranks = np.random.default_rng(0).permutation(places.max() + 1)[places]
    return data.take(np.flatnonzero(ranks <= np.sort(ranks)[SEARCH_ROWS * 2 // 3]))


def _try_shared_errors(contest: Contest, related: Related) -> None:
    """Outputs that were measured on one sample tend to be off together, which tells much about a gap in it."""
    spec, data = contest.best.spec, contest.best.data
    _, places = _places(data, related)
    assert spec.outputs is not None
    shared = len(np.unique(places * len(spec.outputs) + spec.outputs.of(data.x))) - (places.max() + 1)
    if shared < FEWEST_ROWS or not all(spec.noise.is_learned("sd")):
        return
    # Independent noise will have been learned too small, and the kernel too short, to pass for this term.
    kernel = Matern() * related + shared_errors(contest.best)
    contest.offer("errors that the outputs of a row share", spec.replaced(kernel=kernel, likelihood=Noise()), 0.0)


def _try_seasons(contest: Contest, related: Related, alone: dict[str, FittedModel]) -> None:
    """The cycles of the output that showed the most by itself may be everyone's."""
    found = [[term for term in post.spec.kernel.terms if period_of(term)] for post in alone.values()]
    sizes = [len(post.data) for post in alone.values()]
    seasons = max(zip(found, sizes, strict=True), key=lambda pair: (len(pair[0]), pair[1]))[0]
    if seasons:
        spec = contest.best.spec
        terms = [Product([_unit_sized(term), related]) for term in seasons]
        contest.offer(
            "seasons that the outputs share", spec.replaced(kernel=add_up([*spec.kernel.terms, *terms])), 3.0
        )


def _try_two_scales(contest: Contest, related: Related) -> None:
    """One length for all would let a rough output spoil the smooth ones."""
    spec = contest.best.spec
    kernel = add_up([Matern() * related, Matern(1.5) * related, *spec.kernel.terms[1:]])
    contest.offer("two scales, each with its own correlations", spec.replaced(kernel=kernel), 0.0)


def _unit_sized(term: Kernel) -> Kernel:
    return term.with_settings(1.0 if one.name == "sd" else one.setting for one in term.parameters())
