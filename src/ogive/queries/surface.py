"""A fitted function in the target's units, at many complete rows: what importance and effects are made of."""

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.inference.fitted import Fitted
from ogive.kernels.features import NoSpectrum
from ogive.queries.draws import FunctionDraws

DRAWS = 128  # each is also used mirrored in the mean
MOST_PATH_POINTS, MOST_JOINT_POINTS = 4096, 1536
NEIGHBOURS_COST = 3000  # a prediction from neighbours takes about as long as a dense one from so many rows


def affordable(post: Fitted, pairs: float) -> int:
    """At how many points the mean takes as long as so many values of the kernel do."""
    whole = post.whole
    rows = len(whole.data) if whole.conditioned.solver.holds_matrices else NEIGHBOURS_COST
    processes = len(post.classes) if whole.has_a_process_per_class else 1
    return int(pairs / (max(rows, 200) * processes * (1 + whole.data.x.shape[1] / 50)))


def subject_of(post: Fitted, code: int = 1) -> str:
    """What the surface is of. `code` picks a class, of those that have no order."""
    target = post.data.target
    if post.spec.likelihood.ordered:
        return f"expected {target}"
    if post.classes:
        return f"chance that {target} is {post.classes[code]}"
    if post.data.size is None:
        return target
    return f"{'share' if post.spec.scale and np.isfinite(post.spec.scale.high) else 'rate'} of {target}"


def surface(post: Fitted, rows: Array) -> Array:
    """The process's mean, taken to the target's units, with a column for each class if each has a process."""
    return _in_own_units(post, _latent_means(post, rows))


def _latent_means(post: Fitted, rows: Array) -> Array:
    if post.whole.has_a_process_per_class:
        return np.column_stack([process.at(rows).mean for process in post.whole.conditioned.processes])
    return post.at(rows).mean[:, None]


def _in_own_units(post: Fitted, latent: Array) -> Array:
    values = post.spec.values_of(latent)
    return values if values.shape[-1] == 1 else values / values.sum(axis=-1, keepdims=True)


class SurfaceDraws:
    """Posterior draws of the surface. They are joint within one call, which should keep to `most_points`."""

    def __init__(self, post: Fitted, rng: Generator) -> None:
        self._post, self._rng = post, rng
        try:
            self._paths = FunctionDraws(post.whole, DRAWS, rng) if post.whole is post else None
        except NoSpectrum:
            self._paths = None
        self.most_points = MOST_JOINT_POINTS if self._paths is None else MOST_PATH_POINTS

    def __call__(self, rows: Array) -> tuple[Array, Array]:
        """The surface, and its draws along a first axis. Mirroring makes their mean that of the posterior."""
        post, means = self._post, _latent_means(self._post, rows)
        if self._paths is not None:
            draws = self._paths.at(rows).reshape(DRAWS, *means.shape)
        else:
            latents = post.latents_at(rows, noise=False)[: means.shape[1]]
            draws = np.stack([latent.sample(DRAWS, self._rng) for latent in latents], axis=-1)
        return _in_own_units(post, means), _in_own_units(post, np.concatenate([draws, 2 * means - draws]))
