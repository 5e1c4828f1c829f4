"""The peers, each with its own defaults, behind one ask-and-tell interface that minimises.

A space maps each name to ("real", low, high), ("log", low, high), ("integer", low, high) or ("choice", labels).
"""

import warnings
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)

SAMPLERS = {
    "GPSampler": optuna.samplers.GPSampler,
    "TPE": optuna.samplers.TPESampler,
    "random": optuna.samplers.RandomSampler,
}
DISTRIBUTIONS = {
    "real": FloatDistribution,
    "log": lambda low, high: FloatDistribution(low, high, log=True),
    "integer": IntDistribution,
    "choice": CategoricalDistribution,
}


class Study:
    def __init__(self, sampler: optuna.samplers.BaseSampler, space: dict[str, tuple]) -> None:
        self.study = optuna.create_study(sampler=sampler)
        self.distributions = {name: DISTRIBUTIONS[kind](*rest) for name, (kind, *rest) in space.items()}
        self.trial = None

    def ask(self) -> dict[str, Any]:
        self.trial = self.study.ask(self.distributions)
        return self.trial.params

    def tell(self, params: dict[str, Any], value: float) -> None:
        trial, self.trial = self.trial, None
        if trial is not None and trial.params == params:
            self.study.tell(trial, value)
            return
        if trial is not None:  # another setting was run in its place; Optuna's samplers ignore failed trials
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        self.study.add_trial(optuna.create_trial(params=params, distributions=self.distributions, value=value))

    def recommend(self) -> dict[str, Any]:
        return self.study.best_params


class BoTorch:
    """Ten Sobol points, then SingleTaskGP and log expected improvement, over reals or the rows of a pool."""

    def __init__(self, space: dict[str, tuple], seed: int, pool: np.ndarray | None = None) -> None:
        import torch

        torch.manual_seed(seed)
        self.names, self.rng = list(space), np.random.default_rng(seed)
        self.bounds = torch.tensor([ends for _, *ends in space.values()], dtype=torch.double).T
        self.sobol = torch.quasirandom.SobolEngine(len(space), scramble=True, seed=seed)
        self.pool = None if pool is None else torch.tensor(pool)
        self.x, self.y = [], []

    def ask(self) -> dict[str, Any]:
        return dict(zip(self.names, self._next().flatten().tolist(), strict=True))

    def _next(self) -> Any:
        import torch
        from botorch.acquisition import LogExpectedImprovement
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from botorch.models.transforms import Normalize
        from botorch.optim import optimize_acqf
        from gpytorch.mlls import ExactMarginalLogLikelihood

        if len(self.y) < 10:
            if self.pool is not None:
                return self.pool[self.rng.integers(len(self.pool))]
            return self.bounds[0] + self.sobol.draw(1, dtype=torch.double) * self.bounds.diff(dim=0)
        x, y = torch.tensor(self.x, dtype=torch.double), -torch.tensor(self.y, dtype=torch.double)[:, None]
        with warnings.catch_warnings(action="ignore"):
            model = SingleTaskGP(x, y, input_transform=Normalize(x.shape[1], bounds=self.bounds))
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            acquisition = LogExpectedImprovement(model, y.max())
            if self.pool is not None:
                return self.pool[acquisition(self.pool[:, None]).argmax()]
            return optimize_acqf(acquisition, self.bounds, q=1, num_restarts=10, raw_samples=512)[0]

    def tell(self, params: dict[str, Any], value: float) -> None:
        self.x.append([params[name] for name in self.names])
        self.y.append(value)
        if self.pool is not None:
            self.pool = self.pool[(self.pool.numpy() != self.x[-1]).any(axis=1)]

    def recommend(self) -> dict[str, Any]:
        return dict(zip(self.names, self.x[int(np.argmin(self.y))], strict=True))


def peer(name: str, space: dict[str, tuple], seed: int) -> Study | BoTorch:
    return BoTorch(space, seed) if name == "BoTorch" else Study(SAMPLERS[name](seed=seed), space)
