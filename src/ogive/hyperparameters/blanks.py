"""Fitting with blank inputs: such a row stands at its typical values, and counts only as far as it is known."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ogive.data.closures import open_rows
from ogive.data.rows import Blanks, Data
from ogive.errors import OgiveError
from ogive.hyperparameters.fitting import fit_model
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.spec import Spec
from ogive.likelihoods.noise import Noise

Notes = TypeVar("Notes")

NEARLY_ALL = 0.9  # with fewer complete rows, leaving the others out of a search costs more than their errors do
FEWEST_ROWS, ROWS_PER_COLUMN = 10, 3  # for the complete rows to show the function by themselves


def search_with_blanks(
    search: Callable[[Data], tuple[FittedModel, Notes]], template: Spec, data: Data
) -> tuple[FittedModel, Notes]:
    """`search` completes the template. It takes rows as measured, so if possible it gets only those that were."""
    data = open_rows(template.bound_to(data).closed, data) if template.closed else data
    if data.blanks is None:
        return search(data)
    template.bound_to(data).require_valid(data)
    rows, complete = replace(data, blanks=None), _complete_rows(data, data.blanks)
    is_noise_given = template.is_exact and not template.noise.learned()  # and cannot take up the blanks' errors
    if complete is not None and (is_noise_given or _are_nearly_all(complete, data)):
        with suppress(OgiveError):  # what suits those rows, such as a log, may not suit the others
            post, notes = search(complete)
            return _on_all(post, data), notes
    if is_noise_given:
        rows = fit_model(template.replaced(likelihood=Noise()), rows).weighed(data)
    post, notes = search(rows)
    found = [relearned_with_blanks(post, data)]
    if complete is not None:  # many rows at one expected value can hide a bend there, which then gets no variance
        with suppress(OgiveError):
            found.append(_on_all(fit_model(post.spec, complete), data))
    return max(found, key=lambda one: one.log_evidence), notes


def fit_with_blanks(spec: Spec, data: Data) -> FittedModel:
    """`fit_model`, for rows that may have blanks. With nothing to learn, it keeps the variances that it can."""
    if data.blanks is not None and data.blanks.scale == str(spec.scale) and not spec.bound_to(data).learned():
        return fit_model(spec, data)
    return search_with_blanks(lambda rows: (fit_model(spec, rows), None), spec, data)[0]


def relearned_with_blanks(post: FittedModel, data: Data) -> FittedModel:
    """`post` took the typical values in `data` as measured, so its noise has had to cover their errors."""
    return post if data.blanks is None else fit_model(post.spec, post.weighed(data))


def _on_all(post: FittedModel, data: Data) -> FittedModel:
    """From a model of the complete rows."""
    spec = post.spec.bound_to(data)
    spec.require_valid(data)
    return (condition if _are_nearly_all(post.data, data) else fit_model)(spec, post.weighed(data))


def _are_nearly_all(rows: Data, data: Data) -> bool:
    return len(rows) >= NEARLY_ALL * len(data)


def _complete_rows(data: Data, blanks: Blanks) -> Data | None:
    """None if they are too few, or lack a class, or any change in an input or a flag."""
    rows = data.take(np.asarray(~blanks.cells.any(axis=1)))
    if len(rows) < max(FEWEST_ROWS, ROWS_PER_COLUMN * data.x.shape[1]) and not _are_nearly_all(rows, data):
        return None
    if data.classes and len(np.unique(rows.y)) < len(np.unique(data.y)):
        return None
    return rows if np.array_equal(np.ptp(rows.x, axis=0) > 0, np.ptp(data.x, axis=0) > 0) else None
