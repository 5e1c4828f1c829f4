"""Problems with several objectives, all to be lowered: COCO's, constrained designs, and pools of measured runs.

Each has a `space` as the peers take it, and scores a search by the share of the best hypervolume that it misses.
"""

import contextlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import moocore
import numpy as np
import pandas as pd
from pymoo.problems import get_problem

from benchmarks.harness import cached, read_table


class Coco:
    """A function of the bbob-biobj suite on [−5, 5]ᵈ, scored by COCO's observer. The seed picks the instance."""

    objectives, limits = 2, 0

    def __init__(self, function: int, width: int, seed: int) -> None:
        import cocoex

        cocoex.log_level("error")
        which = f"function_indices: {function} dimensions: {width}"
        self.suite = cocoex.Suite("bbob-biobj", f"instances: {seed % 15 + 1}", which)
        self.problem, self.budget = self.suite.get_problem(0), 40 if width < 5 else 60
        self.space = {f"x{j}": ("real", -5.0, 5.0) for j in range(width)}

    def run(self, params: dict[str, Any]) -> tuple[dict[str, Any], list[float], list[float]]:
        return params, self.problem([params[name] for name in self.space]).tolist(), []

    def missing(self, trials: list[Any]) -> float:
        import cocoex

        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            self.problem.observe_with(cocoex.Observer("bbob-biobj", ""))
            for params, *_ in trials:
                self.run(params)
            self.problem.free()
            log = next(Path().rglob("*_hyp.tdat")).read_text()
        return min(float(log.split()[-1]) / float(re.findall(r"reference value = (\S+)", log)[0]), 1.0)


def disc_brake(x):
    inner, outer, force, surfaces = x.T
    area, cubes = outer**2 - inner**2, outer**3 - inner**3
    values = [4.9e-5 * area * (surfaces - 1), 9.82e6 * area / (force * surfaces * cubes)]
    limits = [
        20 - (outer - inner),
        force / (3.14 * area) - 0.4,
        2.22e-3 * force * cubes / area**2 - 1,
        900 - 2.66e-2 * force * surfaces * cubes / area,
    ]
    return np.column_stack(values), np.column_stack(limits)


def i_beam(x):
    height, width, web, flange = x.T
    clear = height - 2 * flange
    inertia = web * clear**3 + 2 * width * flange * (4 * flange**2 + 3 * height * clear)
    stress = 180_000 * height / inertia + 15_000 * width / (clear * web**3 + 2 * flange * width**3)
    return np.column_stack([2 * width * flange + web * clear, 60_000 / inertia]), stress[:, None] - 16


def speed_reducer(x):
    face, module, teeth, first, second, thin, thick = x.T
    weight = 0.7854 * face * module**2 * (10 * teeth**2 / 3 + 14.933 * teeth - 43.0934)
    weight += 7.477 * (thin**3 + thick**3) - 1.508 * face * (thin**2 + thick**2)
    weight += 0.7854 * (first * thin**2 + second * thick**2)
    stress = np.sqrt((745 * first / (module * teeth)) ** 2 + 1.69e7) / (0.1 * thin**3)
    limits = [
        1 / (face * module**2 * teeth) - 1 / 27,
        1 / (face * module**2 * teeth**2) - 1 / 397.5,
        first**3 / (module * teeth * thin**4) - 1 / 1.93,
        second**3 / (module * teeth * thick**4) - 1 / 1.93,
        module * teeth - 40,
        face / module - 12,
        5 - face / module,
        1.9 - first + 1.5 * thin,
        1.9 - second + 1.1 * thick,
        stress - 1300,
        np.sqrt((745 * second / (module * teeth)) ** 2 + 1.575e8) / (0.1 * thick**3) - 1100,
    ]
    return np.column_stack([weight, stress]), np.column_stack(limits)


def from_pymoo(name: str, least: float = -np.inf) -> tuple[Any, Any, Any]:
    problem = get_problem(name)
    return lambda x: problem.evaluate(x, return_values_of=["F", "G"]), np.maximum(problem.xl, least), problem.xu


DESIGNS = {
    "welded-beam": from_pymoo("welded_beam"),
    "two-bar-truss": from_pymoo("truss2d", least=1e-5),  # a bar of no area has an infinite stress
    "car-side": from_pymoo("carside"),
    "disc-brake": (disc_brake, [55, 81, 1000, 11], [80, 110, 3000, 20]),
    "i-beam": (i_beam, [10, 10, 0.9, 0.9], [80, 50, 5, 5]),
    "speed-reducer": (speed_reducer, [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5], [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5]),
    **{name: from_pymoo(name) for name in ("osy", "tnk")},
}


class Design:
    """Limits are met at or below zero. The best front is that of 40,000 evaluations by NSGA-II."""

    budget = 40

    def __init__(self, name: str, seed: int) -> None:
        self.formula, self.low, self.high = DESIGNS[name]
        self.space = {
            f"x{j}": ("real", float(a), float(b)) for j, (a, b) in enumerate(zip(self.low, self.high, strict=True))
        }
        self.objectives, self.limits = (part.shape[1] for part in self.formula(np.array([self.high], float)))
        self.front = np.array(cached(f"best-front-{name}", self._evolved))

    def _evolved(self) -> list[list[float]]:
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.core.problem import Problem
        from pymoo.optimize import minimize

        seen, formula = [], self.formula

        class Recorded(Problem):
            def _evaluate(self, x, out):
                out["F"], out["G"] = formula(x)
                seen.append(out["F"][(out["G"] <= 0).all(axis=1)])

        sizes = {"n_var": len(self.space), "n_obj": self.objectives, "n_ieq_constr": self.limits}
        minimize(
            Recorded(xl=np.array(self.low), xu=np.array(self.high), **sizes), NSGA2(200), ("n_gen", 200), seed=0
        )
        return moocore.filter_dominated(np.vstack(seen)).tolist()

    def run(self, params: dict[str, Any]) -> tuple[dict[str, Any], list[float], list[float]]:
        values, limits = self.formula(np.array([[params[name] for name in self.space]]))
        return params, values[0].tolist(), limits[0].tolist()

    def missing(self, trials: list[Any]) -> float:
        return _missing(trials, self.front, self.front.max(axis=0) + 0.1 * np.ptp(self.front, axis=0))


class Lab:
    """Replicates are averaged. A setting that is no untried candidate is replaced by the nearest one that is."""

    budget, limits = 40, 0

    def __init__(self, data: Path, name: str, seed: int) -> None:
        self.candidates, self.values = lab_pool(data, name)
        self.objectives, self.rng = self.values.shape[1], np.random.default_rng(seed)
        self.space = {
            name: ("real", float(cells.min()), float(cells.max()))
            if cells.dtype.kind in "if"
            else ("choice", sorted(set(cells)))
            for name, cells in self.candidates.items()
        }
        self.spent = np.zeros(len(self.values))

    def run(self, params: dict[str, Any]) -> tuple[dict[str, Any], list[float], list[float]]:
        distances = self.spent + 1e-12 * self.rng.random(len(self.spent))
        for name, (kind, *ends) in self.space.items():
            cells = self.candidates[name].to_numpy()
            distances += cells != params[name] if kind == "choice" else ((cells - params[name]) / np.ptp(ends)) ** 2
        row = int(np.argmin(distances))
        self.spent[row] = np.inf
        return self.candidates.iloc[[row]].to_dict("records")[0], self.values[row].tolist(), []

    def missing(self, trials: list[Any]) -> float:
        """A pool's front may be one row, so the margin is a share of the whole pool's range."""
        front = moocore.filter_dominated(self.values)
        return _missing(trials, front, front.max(axis=0) + 0.1 * np.ptp(self.values, axis=0))


def lab_pool(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct settings of a pool, and their mean results, signed so that lower is better."""
    table, goals = read_table(data, f"lab/{name}"), json.loads((data / "lab" / "goals.json").read_text())
    about = goals.get(name, {"targets": [table.columns[-1]], "goal": "minimize" if name == "perovskite" else "max"})
    names = [column for column in table if column not in about["targets"] and not column.endswith("_SMILES")]
    table = table.groupby(names, as_index=False)[about["targets"]].mean()
    signs = np.where(np.atleast_1d(about["goal"]) == "minimize", 1, -1)
    return table[names], signs * table[about["targets"]].to_numpy()


def _missing(trials: list[Any], front: np.ndarray, reference: np.ndarray) -> float:
    found = [values for _, values, limits in trials if all(limit <= 0 for limit in limits)]
    volume = moocore.hypervolume(found, ref=reference) if found else 0.0
    return max(1 - volume / moocore.hypervolume(front, ref=reference), 0.0)
