"""Every solver gives what plain linear algebra on the whole matrix gives."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.kernels.columns import numbered_columns
from ogive.kernels.pairs import AllPairs
from ogive.kernels.text import parse_kernel
from ogive.solvers import dense, mixed_precision, projection
from ogive.solvers.choice import solver_class
from ogive.solvers.target import FUNCTION, Target

SERIES = "matern(2.5, sd=~1.3, length=~0.9) + cosine(~0.5, ~2.2) * matern(1.5, 1, ~3) + linear(~0.2, ~0.7, ~1)"
TABLE = "matern(2.5, sd=~1.3, length=[~2, ~3, ~4])"
MIXED = "rbf(~1.3, [~2, ~3, ~4]) * periodic(1, ~1.5, ~2, columns=0) + linear(~0.2, ~0.7, ~1) + constant(~0.4)"

# name: (a function from the inputs to a solver, kernel, columns, rows)
CASES = {
    "dense series": (solver_class("dense"), SERIES, 1, 40),
    "state space series": (solver_class("state_space"), SERIES, 1, 40),
    "dense table": (solver_class("dense"), TABLE, 3, 700),
    "dense mixed": (solver_class("dense"), MIXED, 3, 700),
    "vecchia series": (solver_class("vecchia"), SERIES, 1, 40),
    "vecchia table": (lambda x: solver_class("vecchia")(x, neighbours=100), TABLE, 3, 100),
    "vecchia mixed": (solver_class("vecchia"), MIXED, 3, 60),
    "latent vecchia series": (solver_class("vecchia", latent=True), SERIES, 1, 40),
    "latent vecchia table": (lambda x: solver_class("vecchia", latent=True)(x, neighbours=100), TABLE, 3, 100),
    "latent vecchia mixed": (solver_class("vecchia", latent=True), MIXED, 3, 60),
}


class Problem:
    def __init__(self, make_solver, text, width, count):
        rng = np.random.default_rng(0)
        self.x = rng.uniform(0, 8, (count, width))
        self.x[5], self.x[9] = self.x[2], self.x[3] + 1e-7  # unsorted, repeated and nearly equal
        self.new = np.vstack([rng.uniform(-1, 9, (9, width)), self.x[:2], self.x[:1]])
        self.y = np.column_stack([np.sin(self.x[:, 0]) + rng.normal(0, 0.3, count), np.ones(count)])
        self.noise = rng.uniform(0.05, 0.2, count)
        self.kernel = parse_kernel(text).bind(numbered_columns(width), self.x)
        self.make_solver, self.solver = make_solver, make_solver(self.x)
        self.factor = self.solver.factor(self.kernel, self.noise)
        self.matrix = self.covariance(self.kernel, self.noise)

    def covariance(self, kernel, noise):
        return kernel.values(AllPairs(self.x, self.x)) + np.diag(noise)

    def posterior(self, target):
        cross = target.cross(self.kernel, AllPairs(self.new, self.x))
        explained = cross @ np.linalg.solve(self.matrix, cross.T)
        prior = target.prior(self.kernel, AllPairs(self.new, self.new))
        return cross @ np.linalg.solve(self.matrix, self.y), prior - explained


@pytest.fixture(scope="module", params=CASES)
def problem(request):
    return Problem(*CASES[request.param])


def close(actual, expected, tolerance=1e-8):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def test_solves_and_evidence(problem):
    inverse = np.linalg.inv(problem.matrix)
    log_det, gram = problem.factor.evidence_terms(problem.y)
    close(log_det, np.linalg.slogdet(problem.matrix)[1])
    close(gram, problem.y.T @ inverse @ problem.y)
    close(problem.factor.solve(problem.y), inverse @ problem.y)
    close(problem.factor.inverse_diagonal(), inverse.diagonal())


def test_gradient_matches_finite_differences(problem):
    combination, others = np.array([1.0, -0.3]), np.array([[0.0, 0.1], [0.1, 0.2]])
    start = np.array([p.role.to_unconstrained(p.value) for p in problem.kernel.learned()] + [0.0])

    def objective(free):
        matrix = problem.covariance(problem.kernel.with_unconstrained(free[:-1]), problem.noise * np.exp(free[-1]))
        gram = problem.y.T @ np.linalg.solve(matrix, problem.y)
        return -0.5 * (np.linalg.slogdet(matrix)[1] + np.vdot(np.outer(combination, combination) + others, gram))

    expected = [(objective(start + step) - objective(start - step)) / 2e-5 for step in 1e-5 * np.eye(len(start))]
    factor = problem.solver.factor(problem.kernel, 2 * problem.noise, learning=True).with_noise(problem.noise)
    score = factor.score(problem.y, problem.noise[None], lambda gram: (combination, others))
    close(score.gradient, expected, 1e-5)
    close(score.log_det, np.linalg.slogdet(problem.matrix)[1])
    close(score.gram, problem.factor.evidence_terms(problem.y)[1], 1e-7)


@pytest.mark.parametrize(
    ("target", "tolerance"),
    [(FUNCTION, 1e-8), (Target(terms=(0,)), 1e-8), (Target(derivative=0, step=1e-6), 1e-5)],
)
def test_predictions(problem, target, tolerance):
    means, covariance = problem.posterior(target)
    predictor = problem.factor.predictor(problem.y)
    got_means, variances = predictor(problem.new, target, True)
    close(got_means, means, tolerance)
    close(variances, covariance.diagonal(), tolerance)
    close(predictor(problem.new[3:4], target, True)[1], variances[3:4])
    close(predictor(problem.new, target, False)[0], means, tolerance)

    joint = problem.factor.covariance(problem.new, target)
    weights = np.random.default_rng(1).normal(size=(2, len(problem.new)))
    close(joint.dense(), covariance, tolerance)
    close(joint.diagonal(), covariance.diagonal(), tolerance)
    close(joint.mapped(weights).dense(), weights @ covariance @ weights.T, tolerance)
    close(joint.subset(np.array([4, 1])).dense(), covariance[np.ix_([4, 1], [4, 1])], tolerance)


def test_draws_have_the_joint_covariance(problem):
    covariance = problem.posterior(FUNCTION)[1]
    draws = problem.factor.covariance(problem.new, FUNCTION).draw(4000, np.random.default_rng(0))
    sd = np.sqrt(covariance.diagonal())
    assert_allclose((draws.T @ draws / len(draws) - covariance) / np.outer(sd, sd), 0, atol=0.1)
    close(draws[:, -1], draws[:, -3], 1e-6)


def test_more_rows_equal_all_at_once(problem):
    first = problem.make_solver(problem.x[:-7]).factor(problem.kernel, problem.noise[:-7])
    grown = first.extended(problem.x[-7:], problem.noise[-7:])
    close(grown.predictor(problem.y)(problem.new, FUNCTION, False)[0], problem.posterior(FUNCTION)[0])
    close(grown.evidence_terms(problem.y)[0], np.linalg.slogdet(problem.matrix)[1])


def test_pickles(problem):
    copy = pickle.loads(pickle.dumps(problem.factor))
    close(copy.solve(problem.y), problem.factor.solve(problem.y), 0)


@pytest.mark.parametrize("target", [FUNCTION, Target((0, 1, 2)), Target((0,))])
def test_many_observed_rows_among_those_asked_for(target):
    problem = Problem(solver_class("dense"), MIXED, 3, 1000)
    problem.noise[7] = 1e13  # as Laplace's method gives a row that says nothing
    problem.matrix = problem.covariance(problem.kernel, problem.noise)
    problem.new = np.vstack([problem.new[:9], problem.x[399::-1]])
    factor, (means, covariance) = problem.solver.factor(problem.kernel, problem.noise), problem.posterior(target)
    assert np.count_nonzero(factor.observed_at(problem.new, target) >= 0) == (399 if target != Target((0,)) else 0)
    found = factor.predictor(problem.y)(problem.new, target, True)
    assert_allclose(found[0], means, atol=1e-9)
    assert_allclose(found[1], covariance.diagonal(), atol=1e-9)
    joint, weights = factor.covariance(problem.new, target), np.random.default_rng(0).normal(size=(2, 409))
    for own in weights, weights * (factor.observed_at(problem.new, FUNCTION) >= 0):
        assert_allclose(joint.times(own[0]), covariance @ own[0], atol=1e-8)
        assert_allclose(joint.mapped(own).dense(), own @ covariance @ own.T, atol=1e-8)


@pytest.mark.parametrize(("width", "serves"), [(2, True), (6, False)])
def test_variances_at_many_points_are_projected_only_where_they_stay_exact(width, serves, monkeypatch):
    monkeypatch.setattr(projection, "FEWEST_ROWS", 700)
    problem = Problem(solver_class("dense"), "matern(1.5, 1.3, 2) + linear(0.2, 0.7, 1)", width, 700)
    x = np.random.default_rng(1).uniform(5, 8.5, (4096, width))
    found = projection.patches(problem.factor, problem.factor.lower, x, FUNCTION)
    assert [whiten is not None for _, whiten in found] == [serves] * 2
    means, variances = problem.factor.predictor(problem.y)(x, FUNCTION, True)
    problem.new = x[::8]
    expected, covariance = problem.posterior(FUNCTION)
    assert_allclose(means[::8], expected, atol=1e-9)
    assert_allclose(variances[::8], covariance.diagonal(), rtol=1e-5)


@pytest.mark.parametrize("unit", [1.0, 1e-30, 1e30])
def test_variances_in_mixed_precision_keep_five_digits_in_any_units(unit):
    problem = Problem(solver_class("dense"), f"matern(1.5, {30 * unit}, 60)", 6, 700)
    problem.matrix = problem.covariance(problem.kernel, problem.noise * unit**2)
    cross = problem.kernel.values(AllPairs(problem.x, problem.new))
    mixed = mixed_precision.MixedVariances(np.linalg.cholesky(problem.matrix))
    found = mixed(cross, problem.kernel.diagonal(problem.new))
    assert_allclose(found, problem.posterior(FUNCTION)[1].diagonal(), rtol=1e-5)


def test_points_that_the_later_rows_pin_down_get_double_precision(monkeypatch):
    monkeypatch.setattr(mixed_precision, "FEWEST_ROWS", 700)
    problem = Problem(solver_class("dense"), "matern(1.5, 1.3, 2)", 6, 700)
    noise, rng = np.full(700, 1e-6), np.random.default_rng(1)
    problem.matrix = problem.covariance(problem.kernel, noise)
    problem.new = np.vstack([problem.x[-200:] + 1e-4, rng.uniform(0, 8, (800, 6))])
    variances = problem.solver.factor(problem.kernel, noise).predictor(problem.y)(problem.new, FUNCTION, True)[1]
    assert_allclose(variances, problem.posterior(FUNCTION)[1].diagonal(), rtol=1e-5)


@pytest.mark.parametrize("is_writeable", [True, False])
def test_the_diagonal_of_a_large_inverse_is_found_in_parts(is_writeable, monkeypatch):
    monkeypatch.setattr(dense, "MOST_COPIED", 600)
    problem = Problem(*CASES["dense table"])
    problem.factor.lower.flags.writeable = is_writeable
    assert_allclose(problem.factor.inverse_diagonal(), np.linalg.inv(problem.matrix).diagonal(), rtol=1e-9)
