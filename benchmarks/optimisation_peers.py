"""The peers, each with its own defaults, behind one ask-and-tell interface that minimises.

A space maps each name to ("real", low, high), ("log", low, high), ("integer", low, high) or ("choice", labels).
"""

import logging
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


class StudyOfFront:
    """GPSampler on a problem with several objectives, and limits that are met at or below zero."""

    def __init__(self, problem: Any, seed: int) -> None:
        sampler = optuna.samplers.GPSampler(seed=seed)
        self.study = optuna.create_study(sampler=sampler, directions=["minimize"] * problem.objectives)
        self.distributions = {name: DISTRIBUTIONS[kind](*rest) for name, (kind, *rest) in problem.space.items()}

    def ask(self) -> dict[str, Any]:
        self.trial = self.study.ask(self.distributions)
        return self.trial.params

    def tell(self, params: dict[str, Any], values: list[float], limits: list[float]) -> None:
        if self.trial.params != params:  # a pool's nearest candidate was run in its place
            self.study.tell(self.trial, state=optuna.trial.TrialState.FAIL)
            self.study.add_trial(
                optuna.create_trial(params=params, distributions=self.distributions, values=values)
            )
            return
        for j, limit in enumerate(limits):
            self.trial.set_constraint(f"g{j}", limit)
        self.study.tell(self.trial, values)


class Ax:
    """Ax's client with its default strategy."""

    def __init__(self, space: dict[str, tuple], seed: int, objectives: int = 1, limits: int = 0) -> None:
        from ax import ChoiceParameterConfig, Client, RangeParameterConfig

        logging.disable(logging.WARNING)
        self.client, self.names = Client(random_seed=seed), [f"f{j}" for j in range(objectives)]
        self.client.configure_experiment(
            [
                ChoiceParameterConfig(name, rest[0], "str", is_ordered=False)
                if kind == "choice"
                else RangeParameterConfig(name, tuple(rest), "int" if kind == "integer" else "float")
                for name, (kind, *rest) in space.items()
            ]
        )
        goal = ", ".join(f"-{name}" for name in self.names)
        self.client.configure_optimization(goal, [f"g{j} <= 0" for j in range(limits)])
        self.names += [f"g{j}" for j in range(limits)]

    def ask(self) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):
            ((self.index, self.asked),) = self.client.get_next_trials(1).items()
        return dict(self.asked)

    def tell(self, params: dict[str, Any], *readings: float) -> None:
        if params != self.asked:  # a failed trial, unlike an abandoned one, does not count as pending
            self.client.mark_trial_failed(self.index)
            self.index = self.client.attach_trial(params)
        self.client.complete_trial(self.index, dict(zip(self.names, readings, strict=True)))

    def recommend(self) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):
            return dict(self.client.get_best_parameterization()[0])


class AxFront(Ax):
    def __init__(self, problem: Any, seed: int) -> None:
        super().__init__(problem.space, seed, problem.objectives, problem.limits)

    def tell(self, params: dict[str, Any], values: list[float], limits: list[float]) -> None:
        super().tell(params, *values, *limits)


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


def peer(name: str, space: dict[str, tuple], seed: int) -> Study | BoTorch | Ax:
    if name in SAMPLERS:
        return Study(SAMPLERS[name](seed=seed), space)
    return {"BoTorch": BoTorch, "Ax": Ax}[name](space, seed)
