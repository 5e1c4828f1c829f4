"""A distribution for each row, with where it was asked and what it is of. `Prediction` and the plots take one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import row_labels
from ogive.data.rows import Data, Given, read_extras
from ogive.errors import OgiveError
from ogive.inference.fitted import Fitted, FittedModel
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.transforms import LOG, on_scale
from ogive.threads import one_thread


@dataclass(frozen=True)
class Subject:
    """A `value` is on the target's scale, a `change` lies around 0 and a `factor` around 1.

    A `size` is positive, on a scale of its own. `rows` are readings.
    """

    label: str
    kind: Literal["value", "change", "factor", "size", "rows"] = "value"


@dataclass(frozen=True, eq=False)
class Answer:
    distribution: Distribution
    subject: Subject
    data: Data  # the model's
    x: Array  # the encoded inputs of the rows that the distribution covers
    known: Array | None = None  # which of the given rows those are, unless they are all
    index: Any = None  # the given rows' labels

    @classmethod
    def at_the_data(cls, distribution: Distribution, subject: Subject, data: Data) -> "Answer":
        return cls(distribution, subject, data, data.x, data.kept, data.index)


def predicted(post: Fitted, x: Any, noise: bool, extras: Given) -> Answer:
    """The target at a user's rows. One that lacks a needed input keeps its place, and gets a warning."""
    later, given = post.inputs.read(x)
    post.spec.require_known_outputs(later, given)
    post.inputs.warn_of_new_levels(later)
    if place := post.inputs.place:
        own = place.columns(post.inputs.names)
        place.warn_if_swapped(given[:, own], post.data.x[:, own])
    matrix = post.inputs.marked(given)
    columns = read_extras(extras, post.spec.likelihood, len(matrix))
    index, has_blanks = row_labels(x, len(matrix)), np.isnan(matrix).any()
    known = post.inputs.known_rows(matrix) if has_blanks else None
    if known is not None:
        matrix, columns = matrix[known], {name: column[known] for name, column in columns.items()}
    with one_thread(None if has_blanks else len(matrix) * len(post.whole.data) ** 2):
        found = post.predictive(matrix, noise, columns)
        typical = post.inputs.typical(matrix) if has_blanks else matrix
    return Answer(found, Subject(post.data.target), post.data, typical, known, index)


def at_rows(post: Fitted, x: Any, ask: Callable[[Array], Distribution], subject: Subject) -> Answer:
    """Any other answer, for each row of x or else of the data. A row that lacks a needed input keeps its place."""
    if x is None:
        return Answer.at_the_data(ask(post.data.marked), subject, post.data)
    matrix = post.inputs.marked(post.inputs.read(x)[1])
    index = row_labels(x, len(matrix))
    known = np.asarray(~post.inputs.unfillable(matrix).any(axis=1))
    if not known.any():
        post.inputs.require_fillable(matrix)
    matrix = matrix[known]
    return Answer(
        ask(matrix), subject, post.data, post.inputs.typical(matrix), None if known.all() else known, index
    )


def noise_sd(post: FittedModel, x: Any) -> Answer:
    if post.spec.likelihood.inference != "heteroscedastic":
        raise OgiveError(
            f'the noise of {post.spec.likelihood!r} is not learned by input; use likelihood="varying_noise"'
        )
    return at_rows(
        post, x, lambda rows: on_scale(post.process_at(1, rows), LOG), Subject("sd of the noise", "size")
    )
