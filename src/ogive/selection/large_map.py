"""Takes the model that a thin sample of a map chose to all of its rows.

On all the rows the evidence favours the finest scale, and lets the broad one go, though holes need it. A thin
sample sees little else, so one candidate holds the broad scale as the sample found it.
"""

from ogive.data.rows import Data
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.kernels.parameters import Learn
from ogive.selection.contest import Contest
from ogive.selection.spatial_cv import SpatialFolds
from ogive.selection.table import restarted
from ogive.solvers.choice import MOST_DENSE_ROWS


def choose_large_map(sampled: Spec, data: Data) -> Contest:
    """On a map Vecchia learns nearly the dense solver's parameters, far sooner, so that one only predicts."""
    if sampled.solver != "auto" or len(data) > MOST_DENSE_ROWS:
        return _one_scale_or_two(sampled, data)
    quick = _one_scale_or_two(sampled.replaced(solver="vecchia"), data)
    return Contest(condition(quick.best.spec.replaced(solver="auto"), data), quick.notes)


def _one_scale_or_two(sampled: Spec, data: Data) -> Contest:
    broad, *finer = sampled.kernel.terms
    single = restarted(finer[0], 0.5) if finer else broad
    contest = Contest(fit_model(sampled.replaced(kernel=single), data))
    fine = restarted(finer[0], 1.5, stretch=0.5) if finer else restarted(broad, 1.5, 0.2, 0.05)
    rival = contest.fitted(sampled.replaced(kernel=broad.fixed() + fine))
    if rival is None:
        return contest
    learnable = rival.spec.kernel.with_settings(Learn(one.value) for one in rival.spec.kernel.parameters())
    rival = FittedModel(rival.spec.replaced(kernel=learnable), data, rival.conditioned)
    validation = SpatialFolds(data)
    if not validation.folds:
        contest.decide("a broad scale with finer detail on it", rival, contest.gain(rival), 0.002 * len(data))
        return contest
    one, two = validation.error(contest.best), validation.error(rival)
    contest.best = rival if two < one else contest.best
    contest.notes.append(
        f"Chose {'two scales' if two < one else 'one scale'} by filling holes like the map's own "
        f"(CRPS {one:.4g} with one, {two:.4g} with two)."
    )
    return contest
