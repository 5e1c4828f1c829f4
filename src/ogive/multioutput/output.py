"""One output of a model with related outputs, seen as a model of its own, and how the outputs go together."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ogive.arrays import Array
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.pairs import AllPairs
from ogive.kernels.related import for_one_output
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.distribution import Distribution
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.model.posterior import Posterior
from ogive.multioutput.replicates import samples_meant
from ogive.solvers.base import shuffled_rows
from ogive.solvers.target import FUNCTION, Target

if TYPE_CHECKING:
    import pandas as pd

SAMPLED_ROWS = 50


class Output(Posterior):
    """Its inputs lack the column that names the output, and its data has its own rows alone.

    `gp` is its prior by itself. `transform` is the scale on which the joint model was given its values.
    Errors that the outputs of a row share are a term of the kernel, but count as noise here.
    """

    def __init__(self, joint: Posterior, name: str, transform: str | None = None) -> None:
        outputs = joint.gp.outputs
        assert outputs is not None
        code, self.joint, self._position = outputs.names.index(name), joint, outputs.position
        self._value, self._rows = outputs.values[code], np.flatnonzero(outputs.of(joint.data.x) == code)
        self._noise = _own_noise(joint.gp.likelihood, code)
        self._function = _lasting_terms(joint)
        self._gp = joint.gp.replaced(
            kernel=for_one_output(joint.gp.kernel, code),
            likelihood=_own_noise((joint.ensemble or joint.gp).likelihood, code),
            transform=transform or joint.gp.transform,
        )
        self._data, self._notes, self._ensemble = self._own_data(name, transform), {}, None

    def _own_data(self, name: str, transform: str | None) -> Data:
        whole, fields = self.joint.data, self.joint.inputs.fields
        kept = np.zeros(len(whole) + whole.left_out, bool)
        kept[np.flatnonzero(whole.used)[self._rows]] = True
        data = replace(
            whole.take(self._rows),
            inputs=replace(whole.inputs, fields=fields[: self._position] + fields[self._position + 1 :]),
            x=np.delete(whole.x[self._rows], self._position, axis=1),
            target=name,
            kept=kept,
        )
        if transform is None:
            return data
        y = TRANSFORMS[transform].inverse(data.y)
        y_sd = None if data.y_sd is None else data.y_sd * np.exp(-TRANSFORMS[transform].log_slope(y))
        return replace(data, y=y, y_sd=y_sd)

    def with_given_rows(self, kept: Array, index: Any) -> "Output":
        """For a table with a column for each output: which of its rows hold this one, and their labels."""
        self._data = replace(self._data, kept=None if kept.all() else kept, index=index)
        return self

    def at(self, x: Array, target: Target = FUNCTION, with_mean: bool = True, eager: bool = False) -> Gaussian:
        if target.derivative is not None and target.derivative >= self._position:
            target = replace(target, derivative=target.derivative + 1)
        target = target if target.terms is not None else replace(target, terms=self._function)
        return self.joint.at(self._named(x), target, with_mean, eager)

    def _named(self, x: Array) -> Array:
        return np.insert(x, self._position, self._value, axis=1)

    def _with_errors(self, x: Array) -> Gaussian:
        if chose_shared_errors(self.joint):
            x = samples_meant(self.joint.data, self.joint.gp.mean, self.data.target, x)
        return self.joint.at(self._named(x), eager=True)

    def predictive(
        self, x: Array, noise: bool = True, y_sd: Array | None = None, exposure: Array | None = None
    ) -> Gaussian | Distribution:
        latent = self._with_errors(x) if noise else self.at(x, eager=True)
        return super().predictive_from([latent], noise, y_sd, exposure)

    def latents_at(self, x: Array) -> list[Gaussian]:
        """The function, then the same with any shared errors."""
        return [self.at(x, eager=True), *([self._with_errors(x)] if self._function else [])]

    def predictive_from(self, latents: list[Gaussian], noise: bool = True, *rest: Any, **named: Any) -> Any:
        return super().predictive_from(latents[-1:] if noise else latents[:1], noise, *rest, **named)

    def left_out(self) -> Gaussian | Distribution:
        """Each value is left out by itself, so the other outputs of its row help to predict it."""
        rows = self.gp.on_its_scale(self.data).observed
        return self._in_own_units(self._noise.predictive([self.joint.cavities[0][self._rows]], rows, True))

    @property
    def whole(self) -> Posterior:
        return self.joint

    @property
    def solver(self) -> str:
        return self.joint.solver

    @property
    def approximation(self) -> str | None:
        return self.joint.approximation

    @property
    def taken_apart(self) -> Posterior:
        return self

    def _refuse(self, *given: Any, **named: Any) -> NoReturn:
        raise OgiveError(
            f"{self.data.target!r} is one output of a joint model, and by itself has predict, loo, checks, plot, "
            "derivative, average, difference and maximum; for anything else ask the whole model, or its .joint"
        )

    conditioned = property(_refuse)
    components = component = without = parameters = correlations = update = save = _refuse

    def __repr__(self) -> str:
        return f"Output({self.data.target!r}, {len(self.data):,} rows, of {self.joint!r})"


def outputs_of(post: Posterior) -> list[Output]:
    """Each output of a long table's model, or nothing if there is one. Classes have no units to tell apart."""
    outputs = post.gp.outputs
    if outputs is None or post.classes or len(post.inputs.fields) == 1:
        return []
    return [Output(post, name) for name in outputs.in_order]


def correlations(post: Posterior) -> "pd.DataFrame":
    """Of the outputs' functions at one input, without their noise, with every term of the kernel counted."""
    import pandas as pd

    if (outputs := post.gp.outputs) is None:
        raise OgiveError(
            "this model has one output; for correlations give og.fit several columns of y, or a kernel such as "
            '"matern * related"'
        )
    total = np.zeros((len(outputs),) * 2)
    for row in post.data.x[shuffled_rows(post.data.x)[:SAMPLED_ROWS]]:
        rows = np.tile(row, (len(outputs), 1))
        rows[:, outputs.position] = outputs.values
        total += post.gp.kernel.values(AllPairs(rows, rows))
    sds = np.sqrt(np.where(total.diagonal() > 0, total.diagonal(), 1.0))
    matrix = np.where(np.eye(len(sds)), 1.0, total / np.outer(sds, sds))
    return pd.DataFrame(matrix, outputs.names, outputs.names).loc[outputs.in_order, outputs.in_order]


def chose_shared_errors(joint: Posterior) -> bool:
    """Whether the search on a wide table did. A kernel that the user wrote means just what it says."""
    return joint.inputs.fields[-1].added and "search" in joint.notes and _lasting_terms(joint) is not None


def _lasting_terms(joint: Posterior) -> tuple[int, ...] | None:
    """The terms that make the function, if others are errors that the outputs of a row share."""
    terms = joint.gp.kernel.terms
    lasting = tuple(j for j, term in enumerate(terms) if not _is_shared_error(term, joint.data.x.shape[1]))
    return lasting if 0 < len(lasting) < len(terms) else None


def _is_shared_error(term: Kernel, width: int) -> bool:
    """Whether the term links only the rows that agree in every input but the output's name."""
    return any(
        isinstance(leaf, Categorical) and len(leaf.positions) == width - 1 and not np.any(leaf.correlation)
        for leaf in term.leaves()
    )


def _own_noise(likelihood: Likelihood, code: int) -> Likelihood:
    return Noise(likelihood.parameters()[code].setting) if isinstance(likelihood, Noise) else likelihood
