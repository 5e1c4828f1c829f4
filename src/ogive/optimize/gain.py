"""How much better than the best trial the best setting of all may be.

One fitted process is far too sure of this: it rules out whatever it has not seen. So the draws come from rival
models, some rougher than a search would use, and each draw has a scale of its own, as in a Student-t process.
"""

import numpy as np
from scipy.special import chdtri, softmax

from ogive.arrays import Array
from ogive.optimize.acquisition import optimistic_gain
from ogive.optimize.estimates import Quantity, ValueEstimate
from ogive.optimize.models import Surrogates, forms_of
from ogive.optimize.scores import Acquisition
from ogive.optimize.search import peaks, scattered
from ogive.optimize.space import Space, keys, whole
from ogive.optimize.surrogate import Modeller, Surrogate

DRAWS = 1000
CONTENDERS = 200
FREEDOM = 3.5  # of the Student-t
DOUBTING_FORMS = ("rough plain", "rough peaked")


def still_to_gain(
    quantity: Quantity, surrogates: Surrogates, column: int, best: int, scatter_is_noise: bool
) -> ValueEstimate:
    """A median and a 90% interval, for the objective in this `column` and the trial `best`.

    If it is noisy, tried settings are in doubt too. Unless `scatter_is_noise`, what a model takes for noise may be
    fine detail, and so a gain.
    """
    space, repeats_vary, bounds = quantity.space, bool(quantity.noisy), quantity.bounds
    history, rng = surrogates.history, np.random.default_rng(0)
    objective, x = history.objectives[column], _candidates(space, surrogates, column, best, rng)
    tried = set(keys(history.x))
    is_new = np.array([key not in tried for key in keys(x)], dtype=bool)
    allowed = (surrogates.log_chance(x) > np.log(0.1)) & (is_new | repeats_vary)
    x, is_new, gains = x[allowed], is_new[allowed], []
    if not len(x):
        return ValueEstimate(0.0, 0.0, 0.0)
    for model, weight in _rivals(space, surrogates, column):
        model, count = model.with_likely_noise() if repeats_vary else model, round(weight * DRAWS)
        mean, sd = model.surface(x)
        centre = 0.0 if objective.target is None else model.warp(np.array(objective.target))
        hope = (mean if objective.target is None else np.abs(mean - centre)) - 3 * sd
        rows = np.argsort(hope)[:CONTENDERS]
        joint = model.surface.process.at(np.vstack([history.x[best], x[rows]]))
        errors = joint.sample(count, rng=rng) - joint.mean
        if not scatter_is_noise:
            errors[:, 1:] += model.noise * is_new[rows] * rng.standard_normal((count, len(rows)))
        scales = np.sqrt(FREEDOM / chdtri(FREEDOM, (np.arange(count) + 0.5) / count))
        values = objective.sign * model.warp.inverse(joint.mean + scales[:, None] * errors)
        losses = objective.loss(objective.sign * np.clip(values, bounds.low, bounds.high))
        gains.append((losses[:, 0] if repeats_vary else history.losses[best, column]) - losses[:, 1:].min(axis=1))
    return ValueEstimate(*np.quantile(np.maximum(np.concatenate(gains), 0), [0.5, 0.05, 0.95]).tolist())


def _candidates(space: Space, surrogates: Surrogates, column: int, best: int, rng: np.random.Generator) -> Array:
    """Every setting if they can be listed; else random ones, some near the best, and peaks of a hopeful bound."""
    if (listed := space.listed(5000)) is not None:
        return listed
    model, box = surrogates.values[column], whole(space)
    near = [scattered(surrogates.history.x[None, best], space, rng, box, model.lengths) for _ in range(8)]
    x = np.vstack([space.sample(2000, rng), space.legal(np.vstack(near))])
    score = Acquisition(model.surface, optimistic_gain, 0.0)
    starts = np.vstack([x[:30], x[np.argsort(-score(x))[:10]]])
    return np.vstack([x, peaks(score, starts, space, box, np.minimum(model.lengths, 3))])


def _rivals(space: Space, surrogates: Surrogates, column: int) -> list[tuple[Surrogate, float]]:
    """A model in each plausible form, with its weight. Each was tuned, so its log evidence counts half."""
    history = surrogates.history
    forms = (*forms_of(history.objectives[column]), *DOUBTING_FORMS)
    models = [Modeller(space, (form,)).fit(*history.readings(column))[0] for form in forms]
    weights = softmax(np.array([model.log_evidence for model in models]) / 2)
    return [(model, weight) for model, weight in zip(models, weights, strict=True) if weight > 0.01]
