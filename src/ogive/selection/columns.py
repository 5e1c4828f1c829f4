"""With few rows and many columns, looks for the handful of columns that matter."""

import math

import numpy as np

from ogive.hyperparameters.landscape import integrated_evidence
from ogive.hyperparameters.learning import Learner
from ogive.inference.fitted import FittedModel
from ogive.inference.method import objective
from ogive.inference.spec import Spec
from ogive.kernels.parameters import Learn
from ogive.kernels.radial import Matern
from ogive.likelihoods.noise import Noise
from ogive.selection.contest import PARAMETER_COST, Contest

MOST_COLUMNS = 6
MARGIN = 3.0


def try_fewer_columns(contest: Contest) -> None:
    """Adds the most promising column at a time, for as long as the evidence repays the choice."""
    full, data = contest.best, contest.best.data
    chosen: list[int] = []
    fits: list[FittedModel] = []
    while len(chosen) < min(MOST_COLUMNS, data.x.shape[1] // 2):
        others = [column for column in range(data.x.shape[1]) if column not in chosen]
        glances = [_glance(full, [*chosen, column], fits[-1] if fits else None) for column in others]
        chosen.append(others[int(np.argmax(glances))])
        rival = contest.fitted(_on(full.spec, chosen))
        if rival is None or (len(fits) > 1 and _score(rival) < _score(fits[-1])):
            break
        fits.append(rival)
    if fits:
        rival = max(fits, key=_score)
        names = ", ".join(data.inputs.columns[column].label for column in chosen[: fits.index(rival) + 1])
        gain = integrated_evidence(rival) - choice_cost(rival) - integrated_evidence(full)
        contest.decide(f"a model of {names} alone", rival, gain, MARGIN)


def choice_cost(post: FittedModel) -> float:
    """The log of the number of other sets of as many columns, any of which might have been picked."""
    width = post.data.x.shape[1]
    return math.log(math.comb(width, len(getattr(post.spec.kernel, "positions", range(width)))))


def _score(post: FittedModel) -> float:
    return post.log_evidence - PARAMETER_COST * len(post.spec.learned()) - choice_cost(post)


def _on(spec: Spec, columns: list[int]) -> Spec:
    likelihood = Noise() if spec.likelihood.learned() else spec.likelihood
    return spec.replaced(kernel=Matern(columns=columns), likelihood=likelihood)


def _glance(full: FittedModel, columns: list[int], earlier: FittedModel | None) -> float:
    """The evidence at twice the default lengths, if the new column took away a third of the noise."""
    spec = _on(full.spec, columns)
    if spec.likelihood.learned():
        noise = earlier.spec.noise.sd if earlier else full.process.design.amplitude
        spec = spec.replaced(likelihood=Noise(Learn(noise / 1.5)))
    spec = spec.bound_to(full.data)
    learner = Learner(spec, objective(spec, full.data))
    start = learner.priors.starts[0].copy()
    start[1 : 1 + len(columns)] += math.log(2)
    return learner.value(start)
