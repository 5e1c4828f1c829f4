"""Moves on the kernel that related outputs share, and how that kernel is learned on many rows."""

from collections.abc import Iterator

import numpy as np

from ogive.hyperparameters.learning import Learner
from ogive.inference.blocks import SIZES, BlockEvidence
from ogive.inference.method import objective
from ogive.kernels.base import Kernel, Product
from ogive.kernels.radial import Matern
from ogive.kernels.related import Related, related_in
from ogive.likelihoods.noise import Noise
from ogive.multioutput import shared_errors as errors
from ogive.queries.terms import period_of
from ogive.selection.candidates import Candidate, quick_solver
from ogive.selection.search import Rival, Search
from ogive.selection.terms import DETAIL, EFFECTS
from ogive.solvers.base import MOST_EXACT_ROWS
from ogive.solvers.vecchia.geometry import compact_blocks

FEWEST_ROWS = 10  # of each output, and with several of them
MOST_FOR_TWO_SCALES = 8  # outputs
FEWEST_FOR_BLOCKS = 2500  # rows
LEAST_OF_ITS_SHARE = 0.25  # that each output must have in every block


def _related(search: Search) -> Related | None:
    """Without values, if there are rows enough to choose by."""
    if not search.alone or len(search.rows) < FEWEST_ROWS * len(search.alone):
        return None
    return related_in(search.template.kernel)[0]


def shared_errors(search: Search) -> Iterator[Rival]:
    """Outputs that were measured on one sample tend to be off together, which tells much about a gap in it."""
    best, x, related = search.best, search.rows.x, _related(search)
    if related is None or best.spec.outputs is None or not all(best.spec.noise.is_learned("sd")):
        return
    if (
        len(np.unique(x, axis=0)) - len(np.unique(np.delete(x, best.spec.outputs.position, axis=1), axis=0))
        >= FEWEST_ROWS
    ):
        # Independent noise will have been learned too small, and the kernel too short, to pass for this term.
        terms = {EFFECTS: Matern() * related, "errors": errors.shared_errors(best.post)}
        yield Rival("errors that the outputs of a row share", search.learned(terms, likelihood=Noise()))


def shared_seasons(search: Search) -> Iterator[Rival]:
    """The cycles of the output that showed the most by itself may be everyone's."""
    if (related := _related(search)) is None:
        return
    found = [
        ([term for term in post.spec.kernel.terms if period_of(term)], len(post.data)) for post in search.alone
    ]
    seasons = max(found, key=lambda one: (len(one[0]), one[1]))[0]
    if seasons:
        terms = {f"season {j}": Product([_unit_sized(term), related]) for j, term in enumerate(seasons)}
        yield Rival("seasons that the outputs share", search.learned(search.best.terms | terms))


def two_scales(search: Search) -> Iterator[Rival]:
    """One length for all would let a rough output spoil the smooth ones."""
    related = _related(search)
    if related is not None and len(search.alone) <= MOST_FOR_TWO_SCALES:
        terms = {EFFECTS: Matern() * related, DETAIL: Matern(1.5) * related} | search.best.without(EFFECTS)
        yield Rival("two scales, each with its own correlations", search.learned(terms))


def learned_in_blocks(search: Search) -> Candidate | None:
    """The sample's model on all the rows, as compact blocks that each hold every output of their sites.

    That predicts as well as the dense solver's parameters do, for a fifteenth of the work. Vecchia's neighbours
    are as quick but lose on smooth fields. No block would span a long season.
    """
    best, data, outputs = search.best, search.rows, search.best.spec.outputs
    if not search.alone or outputs is None or not FEWEST_FOR_BLOCKS < len(data) <= MOST_EXACT_ROWS:
        return None
    if quick_solver(best.spec, data) != "auto" or any(map(period_of, best.terms.values())):
        return None
    sites = data.x.copy()
    sites[:, outputs.position] = outputs.values[0]
    blocks, codes = compact_blocks(best.terms[EFFECTS], sites, SIZES[0]), outputs.of(data.x)
    counts = np.array([np.bincount(codes[rows], minlength=len(outputs)) for rows in blocks])
    if (counts < LEAST_OF_ITS_SHARE * counts.mean(axis=0)).any():  # the cuts would hide how they are related
        return None
    whole = objective(best.spec, data)
    evidence = BlockEvidence(whole, lambda rows: objective(best.spec, data.take(rows), "dense"), blocks=blocks)
    found = Learner(best.spec, evidence).climb(tolerance=1.0)
    return Candidate(best.names, found.spec, data) if np.isfinite(found.log_evidence) else None


def _unit_sized(term: Kernel) -> Kernel:
    return term.with_settings(1.0 if one.name == "sd" else one.setting for one in term.parameters())
