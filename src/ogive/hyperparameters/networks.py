"""Trains the networks of deep kernels through the evidence, together with the model's other parameters.

Weights that simply maximise the evidence overfit. So each group of them has a Gaussian prior whose width the data
sets, a group that does not earn its place is dropped, and what is left has to beat the model without it once the
weights are integrated out.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive import progress
from ogive.arrays import Array
from ogive.hyperparameters.climbing import Peak, climb
from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.priors import Priors
from ogive.hyperparameters.weights import WeightGroups
from ogive.inference.objective import Evaluation, Objective, total
from ogive.inference.spec import Spec
from ogive.kernels.deep import learning_networks
from ogive.kernels.pairs import AllPairs, FeatureSlope
from ogive.likelihoods.base import NOISE_SCALES

SEARCH_ROWS = (400, 1600)  # on which several starts are tried
BLOCK_ROWS, MOST_BLOCKS = 800, 5  # more rows count as independent blocks, each exact, whatever the model's solver
ROUNDS, STEPS = 12, 8
TOLERANCE = 0.1
SETTLED = 0.2  # the relative change in the priors' widths below which the rounds end
GROUP_COST = 1.5  # in log evidence, for choosing the width of a group that stays
MARGIN = 3.0  # by which a network has to win
FEW_WEIGHTS = 15  # a network that determines more is also checked on rows that it has not seen
TRAINED_ON = 0.8
TIED = 0.1  # a share of the rows


@dataclass(frozen=True)
class State:
    unconstrained: Array  # of the ordinary parameters
    weights: Array
    widths: Array  # of each group's prior, in usual sizes; zero once it is dropped


@dataclass(frozen=True)
class Fit(State):
    worth: float  # the log of evidence times prior, with the weights integrated out by Laplace's method
    cost: float  # how much of the log evidence that takes away
    determined: Array  # for each weight, the share of its prior's variance that the data has removed


class _JointPrior:
    """Of the ordinary parameters and, after them, weights with these prior sds."""

    def __init__(self, ordinary: Priors, bounds: Array, sds: Array) -> None:
        self.ordinary, self.sds = ordinary, sds
        self.bounds = np.hstack([bounds, np.outer([-np.inf, np.inf], sds)])
        self.strides = np.append(ordinary.strides, sds)

    def evaluate(self, unconstrained: Array) -> Evaluation:
        parameters, weights = np.split(unconstrained, [len(self.ordinary.strides)])
        value, gradient, curvature = self.ordinary.log_density(parameters)
        return Evaluation(
            value - np.square(weights / self.sds).sum() / 2,
            np.append(gradient, -weights / self.sds**2),
            np.diag(np.append(curvature, self.sds**-2)),
        )


class Trainer:
    """Learns from at most `most_rows` of the learner's rows."""

    def __init__(self, learner: Learner, most_rows: int = BLOCK_ROWS * MOST_BLOCKS) -> None:
        self.learner, self.spec, self.priors = learner, learner.spec, learner.priors
        self.layout = WeightGroups(learning_networks(self.spec.kernel))
        self.blocks: Sequence[Objective] = learner.objective.exact_blocks(BLOCK_ROWS, most_rows)
        self.rows = sum(len(block.solver.x) for block in self.blocks)
        self.noise = np.flatnonzero([one.label in NOISE_SCALES for one in self.spec.learned()])
        self.bounds, scales = self.priors.bounds.copy(), learner.scales
        # Moving rows with equal targets onto one point would earn unlimited evidence as the noise goes to zero.
        if np.unique(scales.y, return_counts=True)[1].max() > TIED * len(scales.y):
            self.require_noise(scales.amplitude * math.sqrt(2 / self.rows))

    def require_noise(self, least: Array | float) -> None:
        self.bounds[0, self.noise] = np.clip(np.log(least), *self.bounds[:, self.noise])

    def model(self, unconstrained: Array, weights: Array, moving: Array | None = None) -> Spec:
        spec = self.spec.with_unconstrained(unconstrained)
        return spec.replaced(kernel=self.layout.placed(spec.kernel, weights, moving))

    def climbed(self, state: State, steps: int = STEPS, broad: bool = False) -> Fit:
        """Newton steps under the present priors. `broad` keeps lengths long, so the network must do the work."""
        sds, count = self.layout.sds(state.widths), len(state.unconstrained)
        moving = sds > 0
        sds, order = sds[moving], self._order(self.model(state.unconstrained, state.weights, moving))

        def weights_at(point: Array) -> Array:
            weights = np.zeros(len(moving))
            weights[moving] = point[count:]
            return weights

        def evidence(point: Array) -> Evaluation:
            self.learner.evaluations += 1
            progress.report("learning features", self.learner.evaluations)
            spec = self.model(point[:count], weights_at(point), moving)
            return total([_sorted(block.evaluate(spec), order) for block in self.blocks])

        start, prior = (
            np.append(state.unconstrained, state.weights[moving]),
            _JointPrior(self.priors, self.bounds, sds),
        )
        if broad:
            lengths = np.flatnonzero([one.name == "length" for one in self.spec.learned()])
            prior.bounds[0, lengths] = state.unconstrained[lengths]
        top = climb(evidence, prior, start, TOLERANCE, steps=steps if len(start) else 0)
        return self._weighed(State(top.checked[:count], weights_at(top.checked), state.widths), top)

    def _order(self, spec: Spec) -> Array:
        """Sorts a gradient, in which each network's weights follow its own kernel's parameters."""
        row = self.blocks[0].solver.x[:1]
        slopes = spec.kernel.differentiate(AllPairs(row, row))[1]
        is_weight = [isinstance(slope, FeatureSlope) for slope in slopes for _ in range(slope.count)]
        return np.argsort([*is_weight, *[False] * len(spec.likelihood.learned())], kind="stable")

    def _weighed(self, state: State, top: Peak) -> Fit:
        sds, count, determined = (
            self.layout.sds(state.widths),
            len(state.unconstrained),
            np.zeros(len(state.weights)),
        )
        if not np.isfinite(top.value):
            return Fit(state.unconstrained, state.weights, state.widths, -np.inf, 0.0, determined)
        assert top.information is not None
        moving, shared = sds > 0, top.information[:count, count:]
        # The weights' precision with the ordinary parameters integrated out, relative to that of their priors.
        own = top.information[count:, count:] - shared.T @ np.linalg.solve(top.information[:count, :count], shared)
        sizes, axes = np.linalg.eigh(own * np.outer(sds[moving], sds[moving]))
        sizes = np.maximum(sizes, 1.0)
        determined[moving] = np.square(axes) @ (1 - 1 / sizes)
        volume = np.log(sizes).sum() / 2 + GROUP_COST * np.count_nonzero(state.widths)
        cost = volume + np.square(state.weights[moving] / sds[moving]).sum() / 2
        return Fit(state.unconstrained, state.weights, state.widths, top.value - volume, cost, determined)

    def trained(self, state: State, broad: bool = True) -> Fit:
        """Takes turns between the weights and the widths of their priors."""
        fit = self.climbed(state, 2 * STEPS, broad)
        for _ in range(ROUNDS):
            earlier, widths = fit.widths, self.layout.reweighed(fit.weights, fit.widths, fit.determined)
            fit = self.climbed(State(fit.unconstrained, fit.weights * (self.layout.sds(widths) > 0), widths))
            if np.allclose(widths, earlier, rtol=SETTLED, atol=0):
                break
        return fit

    def resumed(self, unconstrained: Array, weights: Array) -> State:
        return State(unconstrained, weights, self.layout.widths_of(weights))

    def best(self, present: State, explore: bool) -> Fit:
        """Of the present state and of others in which idle units start at random, on a ridge or at jumps."""
        layout, first, scales = self.layout, self.priors.starts[0], self.blocks[0].scales()
        best = self.trained(present, broad=False) if present.weights.any() else self.climbed(present)

        def better(champion: Fit, weights: Array, widths: Array) -> Fit:
            rival = self.trained(State(first, weights, widths))
            return rival if rival.weights.any() and rival.worth > champion.worth + MARGIN else champion

        if explore:
            best = better(best, *layout.at_random(best.weights))
        if not best.weights.any():
            best = better(best, *layout.along_a_ridge(scales))
        return better(best, *layout.at_jumps(best.weights, scales))

    def overfits(self, plain: Array) -> bool:
        """Whether a network that is trained on most of the rows predicts the rest clearly worse than none."""
        early = copy.copy(self)
        early.blocks = [block.on_rows(np.arange(int(TRAINED_ON * len(block.solver.x)))) for block in self.blocks]
        none = np.zeros(len(self.layout.weights))
        rival = early.trained(State(self.priors.starts[0], *self.layout.at_random(none)))

        def on_the_rest(fit: Fit) -> float:
            spec = self.model(fit.unconstrained, fit.weights)
            return sum(
                whole.value(spec) - part.value(spec) for whole, part in zip(self.blocks, early.blocks, strict=True)
            )

        return on_the_rest(rival) < on_the_rest(early.climbed(self.resumed(plain, none))) - MARGIN


def _sorted(found: Evaluation, order: Array) -> Evaluation:
    assert found.information is not None
    return Evaluation(found.value, found.gradient[order], found.information[np.ix_(order, order)])


def learn_with_networks(learner: Learner) -> Spec:
    """`learner.learn()`, and the weights of any networks too."""
    return _train_networks(learner) if learning_networks(learner.spec.kernel) else learner.learn()


def _train_networks(learner: Learner) -> Spec:
    """The learner's model with all its weights and parameters learned. A refit goes on from the weights it has."""
    whole = Trainer(learner)
    if (weights := whole.layout.weights).any():
        fit = whole.best(whole.resumed(learner.priors.starts[0], weights), explore=False)
    else:
        plain = learner.learn()
        start = none = whole.resumed(plain.unconstrained(), weights)
        for rows in (rows for rows in SEARCH_ROWS if rows < whole.rows):
            fit = Trainer(learner, rows).best(start, explore=True)
            start = fit if fit.weights.any() else none
        fit = whole.best(start, explore=True) if whole.rows <= SEARCH_ROWS[-1] else whole.trained(start, False)
        can_hold_out = whole.blocks[0] is not learner.objective  # pairs of options cannot be split
        is_doubtful = can_hold_out and fit.determined.sum() > FEW_WEIGHTS
        if not fit.weights.any() or (is_doubtful and whole.overfits(plain.unconstrained())):
            return plain
    if (missed := whole.layout.edge_variance(fit.weights, learner.scales) / whole.rows) > 0:
        whole.require_noise(np.sqrt(np.exp(2 * fit.unconstrained[whole.noise]) + missed))
        fit = whole.climbed(fit)
    last = Learner(whole.model(fit.unconstrained, fit.weights), learner.objective)
    last.priors.bounds = whole.bounds
    return _widened(last.refine(), fit.determined.sum(), whole.rows)


def _widened(spec: Spec, spent: float, rows: int) -> Spec:
    """As in least squares, fitted weights shrink the errors on their own rows and enlarge those on new ones."""
    share = min(spent / rows, 0.5)
    return spec.with_unconstrained(
        spec.unconstrained() + spec.amplitudes() * math.log((1 + share) / (1 - share)) / 2
    )


def weights_cost(learner: Learner) -> float:
    """What integrating out the learned weights takes from a fitted model's log evidence."""
    if not any(deep.network.weights.any() for deep in learning_networks(learner.spec.kernel)):
        return 0.0
    trainer = Trainer(learner)
    return trainer.climbed(trainer.resumed(learner.spec.unconstrained(), trainer.layout.weights), steps=0).cost
