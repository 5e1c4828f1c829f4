"""One fit: bind a specification to the data, learn what was left out, and condition."""

from ogive.arrays import Array
from ogive.data.closures import open_rows
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.alternating import learn_in_turns
from ogive.hyperparameters.learning import Learner
from ogive.hyperparameters.networks import learn_with_networks
from ogive.hyperparameters.outliers import rival_start
from ogive.hyperparameters.powers import best_power, first_power, moved_to
from ogive.inference.fitted import FittedModel, condition
from ogive.inference.heteroscedastic import HeteroscedasticEvidence
from ogive.inference.laplace import LaplaceEvidence
from ogive.inference.method import learning_objective
from ogive.inference.spec import Spec
from ogive.kernels.deep import learning_networks
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import Power

MOST_TURNS, LEAST_GAIN = 4, 0.3  # of learning a power; the gain is in log evidence


def fit_model(spec: Spec, data: Data) -> FittedModel:
    spec = spec.bound_to(data)
    data = open_rows(spec.closed, data)
    spec.require_valid(data)
    if isinstance(spec.transform, Power) and spec.transform.is_learned:
        return _with_learned_power(spec, data, spec.transform)
    spec, modes = learn(spec, data)
    return condition(spec, data, modes=modes)


def _with_learned_power(spec: Spec, data: Data, wanted: Power) -> FittedModel:
    """Learns the scale and the parameters in turns. Varying noise would mimic any scale, so it comes last."""
    if spec.has_given_sizes:
        raise OgiveError(
            "an amplitude, a noise or a mean that is given would be in the units of a power that is not known yet; "
            'leave it out, or write the scale, as in transform="power(0.5, shift=0)"'
        )
    is_varying = spec.likelihood.inference == "heteroscedastic"
    even = spec.replaced(likelihood=Noise()) if is_varying else spec
    post = fit_model(even.replaced(transform=first_power(data, wanted)), data)
    for _ in range(MOST_TURNS):
        scale, gain = best_power(post, wanted)
        if gain < LEAST_GAIN:
            break
        post = fit_model(moved_to(post, scale), data)
    return fit_model(spec.replaced(transform=post.spec.transform), data) if is_varying else post


def learn(spec: Spec, data: Data) -> tuple[Spec, Array | None]:
    """The model with its learned values, and latent values from which conditioning has little left to do."""
    if not spec.learned() and not learning_networks(spec.kernel):
        return spec, None
    evidence = learning_objective(spec, data)
    if isinstance(evidence, HeteroscedasticEvidence):
        learned = learn_in_turns(spec, evidence)
    else:
        learned = learn_with_networks(Learner(spec, evidence))
    if isinstance(evidence, LaplaceEvidence) and not spec.likelihood.unimodal:
        learned, evidence = _better_mode(spec, learned, evidence)
    return learned, evidence.modes_near(learned)


def _better_mode(spec: Spec, learned: Spec, evidence: LaplaceEvidence) -> tuple[Spec, LaplaceEvidence]:
    modes = evidence.modes_near(learned)
    start = rival_start(spec, learned, evidence.data, (evidence.modes(learned) if modes is None else modes)[0])
    if start is None:
        return learned, evidence
    other = LaplaceEvidence(spec, evidence.data, evidence.trend, evidence.solver, start[1])
    rival = Learner(start[0], other).refine()
    return (rival, other) if other.value(rival) > evidence.value(learned) else (learned, evidence)
