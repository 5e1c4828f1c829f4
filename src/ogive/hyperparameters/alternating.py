"""Learns varying noise: each of the two processes in turn, which is far cheaper than climbing both at once."""

import numpy as np

from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import learn_with_networks
from ogive.inference.exact import ExactEvidence
from ogive.inference.heteroscedastic import HeteroscedasticEvidence, both_processes, rms_change
from ogive.inference.spec import Spec
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.varying import VaryingNoise

MOST_ROUNDS = 12
TOLERANCE = 0.03  # the root mean square change of the log sd in a round


def learn_in_turns(spec: Spec, evidence: HeteroscedasticEvidence) -> Spec:
    """Sets out from the best fit with even noise, and leaves the last noise in `evidence`."""
    first, second = both_processes(spec)
    plain = ExactEvidence(evidence.data, evidence.design.trend, evidence.solver)
    even = learn_with_networks(Learner(first.replaced(likelihood=Noise()), plain))
    first, evidence.log_sd = first.replaced(kernel=even.kernel), np.full(len(evidence.data), np.log(even.noise.sd))
    for turn in range(MOST_ROUNDS):
        scatter = evidence.second_evidence(second, evidence.function(first))
        if second.learned():
            learner = Learner(second, scatter)
            second = learner.refine() if turn else learn_with_networks(learner)
        earlier, evidence.log_sd = evidence.log_sd, scatter.modes(second)[0]
        if turn and rms_change(evidence.log_sd, earlier) < TOLERANCE:
            break
        first = Learner(first, evidence.first_evidence()).refine()
    return spec.replaced(kernel=first.kernel, likelihood=VaryingNoise(second.kernel))
