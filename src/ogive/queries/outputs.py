"""One output of a model with related outputs, seen as a model of its own, and how the outputs go together."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import NEW_SAMPLE
from ogive.data.rows import Data
from ogive.data.samples import lone_samples
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.inference.fitted import Fitted, FittedModel
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.pairs import AllPairs
from ogive.kernels.related import for_one_output
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.transforms import Transform
from ogive.solvers.base import shuffled_rows
from ogive.solvers.target import FUNCTION, Target

if TYPE_CHECKING:
    import pandas as pd

SAMPLED_ROWS = 50


class FittedOutput(Fitted):
    """Its inputs lack the columns that name the output and the sample, and its data has its own rows alone.

    `spec` is its prior by itself. `transform` is the scale on which the joint model was given its values.
    Errors that the outputs of a sample share are a term of the kernel, but count as noise here.
    """

    def __init__(
        self, joint: FittedModel, name: str, transform: Transform | None = None, bounds: Bounds | None = None
    ) -> None:
        outputs = joint.spec.outputs
        assert outputs is not None
        self._code, self._joint, self._position = outputs.names.index(name), joint, outputs.position
        self._value, self._rows = outputs.values[self._code], np.flatnonzero(outputs.of(joint.data.x) == self._code)
        self._function = lasting_terms(joint)
        self._samples: Array | None = None
        self.spec = joint.spec.replaced(
            kernel=for_one_output(joint.spec.kernel, self._code),
            likelihood=joint.likelihood.of_output(self._code),
            transform=transform or joint.spec.transform,
            bounds=bounds or joint.spec.bounds,
        )
        self.data = self._own_data(name, transform)

    def _own_data(self, name: str, transform: Transform | None) -> Data:
        whole, fields = self._joint.data, self._joint.inputs.fields
        others = fields[: self._position] + fields[self._position + 1 :]
        kept = np.zeros(len(whole) + whole.left_out, bool)
        kept[np.flatnonzero(whole.used)[self._rows]] = True
        own = whole.take(self._rows)
        data = replace(
            own,
            inputs=replace(whole.inputs, fields=others, sample=None),
            x=own_columns(self._joint, whole.x[self._rows]),
            target=name,
            kept=kept,
            blanks=own.blanks and replace(own.blanks, cells=np.delete(own.blanks.cells, self._position, axis=1)),
        )
        if transform is None:
            return data
        y = np.clip(transform.inverse(data.y), self.spec.limits.low, self.spec.limits.high)
        bars = None if data.error_bars is None else data.error_bars * np.exp(-transform.log_slope(y))
        return replace(data, y=y).with_error_bars(bars)

    def with_given_rows(self, kept: Array, index: Any) -> "FittedOutput":
        """For a table with a column for each output: which of its rows hold this one, and their labels."""
        labelled = copy(self)
        labelled.data = replace(self.data, kept=None if kept.all() else kept, index=index)
        return labelled

    @property
    def rows(self) -> Array:
        """The positions of its rows in the long table."""
        return self._rows

    def knowing(self, joint: FittedModel) -> "FittedOutput":
        """For predicting from the same model on other rows."""
        other = copy(self)
        other._joint = joint
        return other

    def of_samples(self, numbers: Array) -> "FittedOutput":
        """For predicting as many rows: the number of each one's sample, or NaN where its inputs are to decide."""
        told = copy(self)
        told._samples = numbers
        return told

    @property
    def whole(self) -> FittedModel:
        return self._joint

    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        if target.derivative is not None and target.derivative >= self._position:
            target = replace(target, derivative=target.derivative + 1)
        target = target if target.terms is not None else replace(target, terms=self._function)
        return self._joint.at(self._named(x), target, with_mean, eager)

    def _named(self, x: Array, samples: Array | None = None) -> Array:
        """As rows of the long table. New samples get a number each, since they share no errors."""
        named = np.insert(x, self._position, self._value, axis=1)
        if self._joint.inputs.sample is None:
            return named
        new = NEW_SAMPLE - np.arange(len(x))
        return np.column_stack([named, new if samples is None else np.where(samples == NEW_SAMPLE, new, samples)])

    def latents_at(self, x: Array, noise: bool = True) -> list[Gaussian]:
        """With `noise`, any shared errors are included."""
        if not noise or self._function is None:
            return [self.at(x, eager=True)]
        return [self._joint.at(self._named(x, self._samples_at(x)), eager=True)]

    def _samples_at(self, x: Array) -> Array | None:
        if self._joint.inputs.sample is None:
            return None
        lone = lone_samples(self._joint.data, self._code, x)
        return lone if self._samples is None else np.where(np.isnan(self._samples), lone, self._samples)

    def left_out(self) -> Distribution:
        """Each value is left out by itself, so the other outputs of its row help to predict it."""
        rows, likelihood = (
            self.spec.on_its_scale(self.data).observed,
            self._joint.spec.likelihood.of_output(self._code),
        )
        return self.spec.in_own_units(likelihood.predictive([self._joint.cavities[0][self._rows]], rows, True))


def own_columns(joint: Fitted, x: Array) -> Array:
    """Rows of the long table as one output takes them."""
    assert joint.spec.outputs is not None
    return np.delete(x if joint.inputs.sample is None else x[:, :-1], joint.spec.outputs.position, axis=1)


def by_output(post: Fitted) -> dict[str, Fitted]:
    """Each output of a long table's model, or nothing if there is one. Classes have no units to tell apart."""
    outputs = post.spec.outputs
    if outputs is None or post.classes or len(post.inputs.fields) == 1:
        return {}
    return {name: FittedOutput(post.whole, name) for name in outputs.in_order}


def correlations(post: FittedModel) -> "pd.DataFrame":
    """Of the outputs' functions at one input, without their noise, with every term of the kernel counted."""
    import pandas as pd

    if (outputs := post.spec.outputs) is None:
        raise OgiveError(
            "this model has one output; for correlations give og.fit several columns of y, or a kernel such as "
            '"matern * related"'
        )
    total = np.zeros((len(outputs),) * 2)
    for row in post.data.x[shuffled_rows(post.data.x)[:SAMPLED_ROWS]]:
        rows = np.tile(row, (len(outputs), 1))
        rows[:, outputs.position] = outputs.values
        total += post.spec.kernel.values(AllPairs(rows, rows))
    sds = np.sqrt(np.where(total.diagonal() > 0, total.diagonal(), 1.0))
    matrix = np.where(np.eye(len(sds)), 1.0, total / np.outer(sds, sds))
    return pd.DataFrame(matrix, outputs.names, outputs.names).loc[outputs.in_order, outputs.in_order]


def lasting_terms(joint: FittedModel) -> tuple[int, ...] | None:
    """The terms that make the function, if others are errors that the outputs of a sample share."""
    terms = joint.spec.kernel.terms
    lasting = tuple(j for j, term in enumerate(terms) if not is_shared_error(term, joint.data.x.shape[1]))
    return lasting if 0 < len(lasting) < len(terms) else None


def is_shared_error(term: Kernel, width: int) -> bool:
    """Whether the term links only the rows that agree in every column but the output's name."""
    return any(
        isinstance(leaf, Categorical) and len(leaf.positions) == width - 1 and not np.any(leaf.correlation)
        for leaf in term.leaves()
    )
