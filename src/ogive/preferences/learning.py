"""Learning the parameters of preferences."""

from collections.abc import Mapping

from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import learn_with_networks
from ogive.kernels.base import Kernel
from ogive.preferences.duels import Duels
from ogive.preferences.evidence import DuelEvidence, likelihood_for, model_of
from ogive.preferences.fitted import FittedPreferences

TOLERANCE = 0.1  # in log evidence; one standard error of a parameter is worth 0.5
FEW_LEVELS = 3.5  # options along each feature: so few show one scale at most, and need only one start


def learned(duels: Duels, parts: Mapping[str, Kernel], is_own_kernel: bool) -> FittedPreferences:
    spec = model_of(duels, parts, likelihood_for(duels))
    evidence = DuelEvidence(spec, duels)
    if spec.learned():
        learner, (count, width) = Learner(spec, evidence), duels.options.rows.shape
        learner.tolerance = TOLERANCE
        features = width - 1 if duels.options.names else width
        can_hide_detail = is_own_kernel or count ** (1 / max(features, 1)) > FEW_LEVELS
        spec = learn_with_networks(learner) if can_hide_detail else learner.refine()
    return FittedPreferences(spec, duels, parts, evidence.condition(spec))
