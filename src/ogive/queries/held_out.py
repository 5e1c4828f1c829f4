"""A model's predictions of rows that it is not conditioned on, at its fitted parameters."""

from collections.abc import Iterator, Sequence

from ogive.arrays import Array
from ogive.data.folds import Fold
from ogive.inference.fitted import FittedModel, condition
from ogive.likelihoods.distribution import Distribution


def held_out(post: FittedModel, folds: Sequence[Fold]) -> Iterator[tuple[Array, Distribution]]:
    """Each fold's test rows and their distribution. As in leave-one-out, the others keep their pseudo-values."""
    modes = post.conditioned.modes
    for fold in folds:
        own, test = None if modes is None else modes[:, fold.train], post.data.take(fold.test)
        trained = condition(post.spec, post.data.take(fold.train), post.solver, modes=own, settled=own is not None)
        yield fold.test, trained.predictive_of(test)
