"""Laplace's approximation on duels, and the model that it is applied to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ogive.arrays import Array
from ogive.data.inputs import Inputs
from ogive.data.rows import Data
from ogive.inference.laplace import LaplaceEvidence
from ogive.inference.mean import Trend
from ogive.inference.objective import Evaluation, Objective
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.data_scales import DataScales
from ogive.kernels.pairs import Aligned, Pairs
from ogive.kernels.parameters import Learn, LogNormal
from ogive.kernels.radial import Matern
from ogive.likelihoods.choices import AMPLITUDE, Choices
from ogive.preferences.duels import UNKNOWN, Duels
from ogive.solvers.comparisons import Comparisons
from ogive.solvers.target import FUNCTION, Target


def default_parts(duels: Duels, kernel: Kernel | None) -> dict[str, Kernel]:
    """The kernel on features, the one for whatever else sets an option apart, and the one between people."""
    options, parts = duels.options, {}
    usual, small = (Learn(prior=LogNormal(size, 1.0)) for size in (AMPLITUDE, AMPLITUDE / 4))
    if kernel is not None or options.features:
        parts["features"] = Matern(sd=usual) if kernel is None else kernel
    if kernel is None and (options.names or may_be_names(duels)):
        every = list(range(len(options.columns)))
        parts["own"] = Categorical(small if options.features else usual, 0.0, columns=every)
    if duels.people:
        parts["person"] = Categorical(1.0, columns=[len(options.columns)])
    return parts


def may_be_names(duels: Duels) -> bool:
    """Whether the only feature is a whole number, which could as well be a label."""
    options = duels.options
    return [column.kind for column in options.columns] == ["number"] and not (options.rows % 1).any()


def model_of(duels: Duels, parts: Mapping[str, Kernel], likelihood: Choices) -> Spec:
    """Two people's utilities have one kernel, times a correlation: the share of its variance in common."""
    x, features = duels.graph[0], duels.options.features
    width = len((features or duels.options).columns)
    bound = {
        name: part.bind(duels.columns[:width], x[:, :width]) if name == "features" else part.bind(duels.columns, x)
        for name, part in parts.items()
    }
    between_people = bound.pop("person", None)
    kernel = add_up(list(bound.values()))
    return Spec(kernel if between_people is None else kernel * between_people, mean=0.0).replaced(
        likelihood=likelihood
    )


def _share_of_ties(counts: Array) -> float:
    return float(counts[:, 1].sum() / (counts.sum() + 1))


def likelihood_for(duels: Duels) -> Choices:
    """Unequal options tie less often, so the margin starts wider than equal ones would need."""
    share = _share_of_ties(duels.counts)
    return Choices(Learn(1.3 * float(ndtri(0.5 + share / 2))) if share else 0.0)


class DuelEvidence(LaplaceEvidence):
    """The rows are pairs, and the latent values their differences."""

    solver: Comparisons

    def __init__(self, spec: Spec, duels: Duels, gaps: Array | None = None) -> None:
        x, pairs = duels.graph
        inputs = Inputs(())
        data, modes = Data(inputs, x[pairs[:, 0]], duels.counts), None if gaps is None else gaps[None]
        super().__init__(spec, data, Trend(0.0, inputs), Comparisons(x, pairs), modes)

    def exact_blocks(self, size: int, most_rows: int) -> list[Objective]:
        """Pairs share their options, so they stay together."""
        return [self]

    def scales(self) -> DataScales:
        solver, sketch = self.solver, self.problems[0].sketch
        meetings = np.bincount(np.concatenate([solver.first, solver.second]))
        return DataScales(solver.x, solver.balances(sketch.values[:, None])[:, 0] / meetings, sketch.amplitude)

    def evaluate(self, spec: Spec) -> Evaluation:
        """Adds to the information what the number of ties says about their margin."""
        found = super().evaluate(spec)
        if found.information is not None and (share := _share_of_ties(self.data.y)):
            # Fisher's, for the log of the margin, as if all options were equal.
            edge = ndtri(0.5 + share / 2)
            slope_squared = 2 / np.pi * edge**2 * np.exp(-(edge**2))
            found.information[-1, -1] += self.data.y.sum() * slope_squared / (share * (1 - share))
        return found


@dataclass(frozen=True)
class Shared(Target):
    """The utility that everybody shares, at rows of an unknown person: what two strangers have in common."""

    def prior(self, kernel: Kernel, pairs: Aligned) -> Array:
        others = pairs.b.copy()
        others[:, -1] = UNKNOWN - 1
        return kernel.values(type(pairs)(pairs.a, others))


@dataclass(frozen=True)
class Difference(Target):
    """One option's utility less another's, at rows that hold the first and then the second."""

    of: Target = FUNCTION

    def cross(self, kernel: Kernel, pairs: Pairs) -> Array:
        assert isinstance(pairs, Aligned)
        first, second = (self.of.cross(kernel, type(pairs)(side, pairs.b)) for side in np.hsplit(pairs.a, 2))
        return first - second

    def prior(self, kernel: Kernel, pairs: Aligned) -> Array:
        (a, b), (c, d) = np.hsplit(pairs.a, 2), np.hsplit(pairs.b, 2)
        ac, ad, bc, bd = (self.of.prior(kernel, type(pairs)(one, other)) for one in (a, b) for other in (c, d))
        return (ac - ad) - (bc - bd)
