"""Fitting with blank inputs: such a row stands at its typical values, and counts only as far as it is known."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec

Notes = TypeVar("Notes")

NEARLY_ALL = 0.9  # with fewer complete rows, leaving the others out of a search costs more than their errors do


def search_with_blanks(
    search: Callable[[Data], tuple[FittedModel, Notes]], data: Data
) -> tuple[FittedModel, Notes]:
    """`search` takes its rows as measured, so where it can it gets only those that were."""
    if data.blanks is None:
        return search(data)
    measured, complete = replace(data, blanks=None), np.asarray(~data.blanks.cells.any(axis=1))
    if _can_stand_for_all(complete, data):
        with suppress(OgiveError):  # what suits those rows, such as a log, may not suit the others
            post, notes = search(measured.take(complete))
            spec = post.spec.bound_to(data)
            spec.require_valid(data)
            return condition(spec, post.weighed(data)), notes
    post, notes = search(measured)
    return relearned_with_blanks(post, data), notes


def fit_with_blanks(spec: Spec, data: Data) -> FittedModel:
    """`fit_model`, for rows that may have blanks."""
    return search_with_blanks(lambda rows: (fit_model(spec, rows), None), data)[0]


def relearned_with_blanks(post: FittedModel, data: Data) -> FittedModel:
    """`post` took the typical values in `data` as measured, so its noise has had to cover their errors."""
    return post if data.blanks is None else fit_model(post.spec, post.weighed(data))


def _can_stand_for_all(rows: Array, data: Data) -> bool:
    """Whether these are nearly all the rows, and show every class and a change in each input and flag."""
    if rows.mean() < NEARLY_ALL or (data.classes and len(np.unique(data.y[rows])) < len(np.unique(data.y))):
        return False
    return bool(np.array_equal(np.ptp(data.x[rows], axis=0) > 0, np.ptp(data.x, axis=0) > 0))
