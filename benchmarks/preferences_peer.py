"""BoTorch's PairwiseGP with its defaults, and EUBO as in its tutorial. Inputs lie in the unit cube."""

import warnings

import numpy as np
import torch
from botorch.acquisition.preference import AnalyticExpectedUtilityOfBestOption
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
from botorch.optim import optimize_acqf
from scipy.special import ndtr

warnings.filterwarnings("ignore", module="botorch|gpytorch|linear_operator")


def fit(options: np.ndarray, duels: np.ndarray) -> PairwiseGP:
    """Each row of `duels` holds the positions of a winner and its loser."""
    model = PairwiseGP(torch.tensor(options), torch.tensor(duels))
    try:
        fit_gpytorch_mll(PairwiseLaplaceMarginalLogLikelihood(model.likelihood, model))
    except ModelFittingError:
        print("PairwiseGP could not be fitted, and keeps its starting parameters")
    return model.eval()


def prob_prefer(model: PairwiseGP, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Its noise has variance 2 on a difference."""
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(np.vstack([first, second]))).distribution
        mean, cov = posterior.mean.numpy(), posterior.covariance_matrix.numpy()
    a, b = np.arange(len(mean)).reshape(2, -1)
    return ndtr((mean[a] - mean[b]) / np.sqrt(2 + cov[a, a] + cov[b, b] - 2 * cov[a, b]))


class Eubo:
    def __init__(self, width: int, seed: int) -> None:
        torch.manual_seed(seed)
        self.bounds, self.options = torch.tensor([[0.0] * width, [1.0] * width], dtype=torch.float64), []

    def _model(self) -> PairwiseGP:
        return fit(np.array(self.options), np.arange(len(self.options)).reshape(-1, 2))

    def ask(self) -> np.ndarray:
        score = AnalyticExpectedUtilityOfBestOption(pref_model=self._model())
        return optimize_acqf(score, self.bounds, q=2, num_restarts=3, raw_samples=512)[0].numpy()

    def tell(self, winner: np.ndarray, loser: np.ndarray) -> None:
        self.options += [winner, loser]

    def best(self) -> np.ndarray:
        return self.options[int(self._model().posterior(torch.tensor(np.array(self.options))).mean.argmax())]
