"""The state-space solver against linear algebra on the whole matrix, over kernels, inputs and noise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.kernels.columns import InputColumn, numbered_columns
from ogive.kernels.pairs import AllPairs
from ogive.kernels.text import parse_kernel
from ogive.solvers.state_space import joint, system
from ogive.solvers.state_space.solver import StateSpace
from ogive.solvers.target import FUNCTION, Target

KERNELS = [
    "matern(0.5, ~1.2, ~0.7)",
    "matern(1.5, ~1.2, ~0.7)",
    "matern(2.5, ~1.2, ~30)",
    "matern(3.5, ~1.2, ~2)",
    "oscillator(~1.1, ~1.7, ~30)",
    "oscillator(~1.1, ~1.7, ~0.5)",
    "oscillator(~1.1, ~1.7, ~0.50001) + oscillator(~0.6, ~0.4, ~0.02)",
    "wiener(~0.8)",
    "wiener(~0.3, integrated=true)",
    "wiener(~0.8, start=3) + wiener(~0.5, integrated=true, start=4)",
    "constant(~0.5) + linear(~0.3, ~0.8, ~2) * linear(~0.2, 1, ~5) + cosine(~0.7, ~1.9)",
    "linear(~0.3, ~0.8, ~2) * matern(1.5, 1, ~2) * wiener(1, integrated=true, start=-2)",
    "matern(2.5, ~1, ~3) * oscillator(1, ~2, ~4) + matern(0.5, ~0.3, ~1) * matern(0.5, 1, ~2)",
    "2 * (matern(1.5, ~1, ~3) + constant(~0.4)) * (cosine(1, ~2.5) + matern(2.5, ~0.5, ~1) * cosine(1, ~0.9))",
    "periodic(~1.1, ~0.8, ~2.3)",
    "seasonal(~1.1, ~1.4, ~2.3, harmonics=3) * matern(0.5, 1, ~6) + changepoint(after=constant(~2), at=4, width=1)",
    "matern(2.5, ~1, ~9) + periodic(~0.7, ~1.5, ~1) * matern(1.5, 1, ~6) + periodic(~0.5, ~3, ~3.1)",
    "matern(1.5, 0, ~1) + linear(0, ~1, 0)",
]


class Problem:
    def __init__(self, text, count=90, shift=0.0, noise=(0.05, 0.2)):
        rng = np.random.default_rng(0)
        times = rng.uniform(0, 8, count)
        times[5], times[9], times[11] = times[2], times[3] + 1e-7, 4.0
        new = np.concatenate([rng.uniform(-1, 9, 40), times[:3], times[:1], [times.min(), times.max(), 3.0, 4.0]])
        self.x, self.new = times[:, None] + shift, new[:, None] + shift
        self.y = np.column_stack([np.sin(times) + rng.normal(0, 0.3, count), np.ones(count)])
        self.noise = np.exp(rng.uniform(*np.log(noise), count))
        self.kernel = parse_kernel(text).bind(numbered_columns(1), self.x)
        self.factor = StateSpace(self.x).factor(self.kernel, self.noise)
        self.matrix = self.kernel.values(AllPairs(self.x, self.x)) + np.diag(self.noise)
        self.inverse = np.linalg.inv(self.matrix)
        self.tolerance = 2e-7 if "periodic" in text else 1e-8

    def close(self, actual, expected, least=0.0):
        assert_allclose(actual, expected, rtol=0, atol=max(self.tolerance, least) * np.abs(expected).max() + 1e-14)

    def posterior(self, target):
        cross = target.cross(self.kernel, AllPairs(self.new, self.x))
        prior = target.prior(self.kernel, AllPairs(self.new, self.new))
        return cross @ self.inverse @ self.y, prior - cross @ np.linalg.solve(self.matrix, cross.T)

    def check_solves(self):
        log_det, gram = self.factor.evidence_terms(self.y)
        self.close(log_det, np.linalg.slogdet(self.matrix)[1])
        self.close(gram, self.y.T @ self.inverse @ self.y)
        self.close(self.factor.solve(self.y), self.inverse @ self.y)
        self.close(self.factor.inverse_diagonal() / self.inverse.diagonal(), 1.0)

    def check_gradient(self):
        combination, others = np.array([1.0, -0.3]), np.array([[-0.4, 0.1], [0.1, 0.2]])
        solved = self.inverse @ self.y
        weights = solved @ (np.outer(combination, combination) + others) @ solved.T - self.inverse
        slopes = [slope.arrays()[0] for slope in self.kernel.differentiate(AllPairs(self.x, self.x))[1]]
        expected = [0.5 * np.vdot(weights, slope) for slope in [*slopes, np.diag(self.noise)]]
        score = self.factor.score(self.y, self.noise[None], lambda gram: (combination, others))
        self.close(score.gradient, expected, 10 * self.tolerance)

    def check_predictions(self, target=FUNCTION, least=0.0):
        means, covariance = self.posterior(target)
        predictor, together = self.factor.predictor(self.y), self.factor.covariance(self.new, target)
        weights = np.random.default_rng(1).normal(size=(3, len(self.new)))
        self.close(predictor(self.new, target, False)[0], means, least)
        self.close(predictor(self.new, target, True)[1], covariance.diagonal(), least)
        self.close(together.dense(), covariance, least)
        self.close(together.mapped(weights).dense(), weights @ covariance @ weights.T, least)

    def check_all(self):
        self.check_solves()
        self.check_gradient()
        self.check_predictions()


@pytest.fixture
def short_stretches(monkeypatch):
    """So that a few rows cross all the seams of a long series."""
    monkeypatch.setattr(system, "LONGEST_STRETCH", 17)
    monkeypatch.setattr(joint, "QUERIES_AT_ONCE", 5)


@pytest.mark.parametrize("text", KERNELS)
def test_every_kernel_equals_dense(text, short_stretches):
    problem = Problem(text)
    problem.check_all()
    problem.check_predictions(Target(terms=(len(problem.kernel.terms) - 1,)))
    if problem.kernel.smoothness >= 1:
        problem.check_predictions(Target(derivative=0, step=1e-7), least=1e-4)
    assert problem.factor.jitter == 0
    assert (problem.factor.approximation is not None) == ("periodic" in text)


def test_the_filter_compiled_for_one_size(short_stretches, monkeypatch):
    monkeypatch.setattr(system, "ROWS_WORTH_UNROLLING", 0)
    problem = Problem(KERNELS[1])
    assert problem.factor.system.unrolled[0]
    problem.check_all()


def test_timestamps():
    Problem("wiener(~0.3, integrated=true) + cosine(~1, ~0.37) * matern(2.5, 1, ~2)", shift=1.7e9).check_all()


def test_noise_over_fourteen_orders_of_magnitude():
    Problem("matern(1.5, ~1.2, ~0.7) + constant(~2)", noise=(1e-6, 1e8)).check_all()


@pytest.mark.parametrize("text", [KERNELS[3], KERNELS[9], KERNELS[12]])
@pytest.mark.parametrize("at_once", [7, 3000])
def test_draws(text, at_once, short_stretches, monkeypatch):
    monkeypatch.setattr(joint, "LARGEST_WRITTEN_OUT", 0 if at_once == 7 else 100)
    problem = Problem(text, count=30)
    covariance = problem.posterior(FUNCTION)[1]
    draws = problem.factor.covariance(problem.new, FUNCTION).draw(3000, np.random.default_rng(0))
    sd = np.sqrt(covariance.diagonal())
    assert_allclose((draws.T @ draws / len(draws) - covariance) / np.outer(sd, sd), 0, atol=0.1)
    assert_allclose(draws[:, 40], draws[:, 43], atol=1e-7)


def test_known_columns_and_the_calendar_ride_along_any_column_of_times(short_stretches):
    rng, problem = np.random.default_rng(1), Problem("constant(sd=1)")
    problem.x, problem.new = (
        np.column_stack([rng.normal(size=len(one)), 19_800 + 4 * one, rng.integers(3, size=len(one))])
        for one in (problem.x, problem.new)
    )
    text = """matern(nu=1.5, sd=~1, length=~5d, columns=t) + spline(sd=~0.5, columns=a)
        + indicators(sd=~0.3, columns=b)
        + seasonal(~1, ~1, ~1d, harmonics=2, zone="Europe/Berlin")
            * week(1, hours=[[120, 168]], off="p", columns=[t, b])
        + days(sd=~2, holidays="DE", windows=[["*", -1, 0]]) * matern(nu=0.5, sd=1, length=~2d, columns=t)
        + spline(sd=~0.2, knots=[-1, 1], columns=a) * matern(nu=1.5, sd=1, length=9d, columns=t)"""
    columns = InputColumn("a"), InputColumn("t", "date"), InputColumn("b", "category", ("p", "q", "r"))
    problem.kernel = parse_kernel(text).bind(columns, problem.x)
    problem.factor = StateSpace(problem.x).factor(problem.kernel, problem.noise)
    problem.matrix = problem.kernel.values(AllPairs(problem.x, problem.x)) + np.diag(problem.noise)
    problem.inverse = np.linalg.inv(problem.matrix)
    problem.check_all()
    problem.check_predictions(Target((0, 1, 5), derivative=0, step=1e-7), least=1e-5)
    problem.check_predictions(Target((0, 1, 5), derivative=1, step=1e-5), least=1e-4)
