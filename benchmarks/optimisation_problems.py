"""Standard test functions, each shifted and rotated at random so that no optimum sits at the centre."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import ortho_group

LABELS = ["a", "b", "c", "d"]
LEVELS = 12  # of an integer parameter


def branin(z):
    bend = z[1] - 5.1 / (4 * np.pi**2) * z[0] ** 2 + 5 / np.pi * z[0] - 6
    return bend**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(z[0]) + 10


def goldstein_price(z):
    a, b = z
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a * a - 14 * b + 6 * a * b + 3 * b * b)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a * a + 48 * b - 36 * a * b + 27 * b * b))


def hartmann3(z):
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]) / 1e4
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-(rates * (z - centres) ** 2).sum(axis=1))


def hartmann6(z):
    rates = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-(rates * (z - np.array(centres) / 1e4) ** 2).sum(axis=1))


def rosenbrock(z):
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


def ackley(z):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - np.exp(np.mean(np.cos(2 * np.pi * z)))


def ellipsoid(z):
    return np.geomspace(1, 1e4, len(z)) @ z**2


def rastrigin(z):
    return np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z))


def levy(z):
    w = 1 + (z - 1) / 4
    middle = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def griewank(z):
    return 1 + np.sum(z**2) / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))


def styblinski_tang(z):
    return np.sum(z**4 - 16 * z**2 + 5 * z) / 2


@dataclass(frozen=True)
class Function:
    formula: Callable[[np.ndarray], float]
    optimum: Any
    width: float  # of the usual domain
    budget: int
    noise: float = 0.0
    integers: int = 0  # how many of the parameters take whole numbers
    choices: int = 0  # and how many take unordered labels
    rotated: bool = True


FUNCTIONS = {
    "branin-2": Function(branin, [np.pi, 2.275], 15, 40),
    "goldstein-price-2": Function(goldstein_price, [0, -1], 4, 50),
    "hartmann-3": Function(hartmann3, [0.114589, 0.555649, 0.852547], 1, 40),
    "rosenbrock-4": Function(rosenbrock, [1] * 4, 4.096, 60),
    "ackley-5": Function(ackley, [0] * 5, 65.536, 60),
    "hartmann-6": Function(hartmann6, [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.657301], 1, 60),
    "ellipsoid-8": Function(ellipsoid, [0] * 8, 10, 60),
    "rastrigin-10": Function(rastrigin, [0] * 10, 10.24, 80),
    "levy-12": Function(levy, [1] * 12, 20, 80),
    "griewank-20": Function(griewank, [0] * 20, 1200, 80),
    "noisy-styblinski-tang-3": Function(styblinski_tang, [-2.903534] * 3, 10, 60, noise=5.0),
    "mixed-rosenbrock-6": Function(rosenbrock, [1] * 6, 4.096, 60, integers=2, choices=2),
}


class Problem:
    """One seed's copy of a function. `kinds` names each parameter's kind; reals run from 0 to 1."""

    def __init__(self, function: Function, seed: int) -> None:
        self.function, self.budget, self.rng = function, function.budget, np.random.default_rng([seed, 1])
        size = len(function.optimum)
        reals = size - function.integers - function.choices
        kinds = ["real"] * reals + ["integer"] * function.integers + ["choice"] * function.choices
        self.kinds = {f"x{j}": kind for j, kind in enumerate(kinds)}
        self.rotation = ortho_group.rvs(size, random_state=self.rng) if function.rotated else np.eye(size)
        self.centre = self.rng.uniform(0.15, 0.85, size)
        self.places = {}
        for j, (name, kind) in enumerate(self.kinds.items()):
            if kind != "real":
                values = LABELS if kind == "choice" else range(LEVELS)
                places = (np.arange(len(values)) + 0.5) / len(values)
                self.centre[j] = places[np.argmin(np.abs(places - self.centre[j]))]
                places = self.rng.permutation(places) if kind == "choice" else places
                self.places[name] = dict(zip(values, places, strict=True))

    def regret(self, params: dict[str, Any]) -> float:
        x = np.array([self.places[n][params[n]] if n in self.places else params[n] for n in self.kinds])
        formula, optimum = self.function.formula, np.array(self.function.optimum, float)
        return float(formula(optimum + self.function.width * self.rotation @ (x - self.centre)) - formula(optimum))

    def __call__(self, **params: Any) -> float:
        lowest = self.function.formula(np.array(self.function.optimum, float))
        return float(lowest + self.regret(params) + self.function.noise * self.rng.standard_normal())
