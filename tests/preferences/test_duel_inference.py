"""Against quadrature, finite differences and plain linear algebra."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import ogive as og
from ogive.likelihoods.base import Observed
from ogive.likelihoods.choices import Choices
from ogive.preferences.evidence import DuelEvidence
from ogive.solvers.comparisons import Comparisons, pieces


def log_likelihood(gap, counts, margin):
    win, loss = norm.cdf(gap - margin), norm.cdf(-gap - margin)
    tie = norm.cdf(margin - np.abs(gap)) - norm.cdf(-margin - np.abs(gap))
    return sum(n * np.log(p + 1e-300) for n, p in zip(counts, (win, tie, loss), strict=True))


@pytest.mark.parametrize(
    ("wins", "losses", "sd"), [(1, 0, 1.0), (1, 0, 3.0), (7, 3, 1.0), (6, 0, 2.0), (300, 500, 2.0)]
)
def test_two_options_match_quadrature(wins, losses, sd):
    model = og.fit_preferences(["a"], ["b"], wins=wins, losses=losses, kernel=og.Categorical(sd, 0.0))
    gap = np.linspace(-25, 25, 50_001)
    logs = norm.logpdf(gap, scale=sd * np.sqrt(2)) + log_likelihood(gap, (wins, 0, losses), 0.0)
    weights = np.exp(logs - logs.max())
    evidence, weights = logs.max() + np.log(weights.sum() * 0.001), weights / weights.sum()
    mean = weights @ gap
    spread = np.sqrt(weights @ (gap - mean) ** 2)
    found = model.difference("a", "b")
    assert found.mean == pytest.approx(mean, abs=0.15 * spread) and found.sd == pytest.approx(spread, rel=0.1)
    assert model.prob_prefer("a", "b") == pytest.approx(weights @ norm.cdf(gap), abs=0.03)
    assert model.log_evidence == pytest.approx(evidence, abs=0.2)


def test_three_options_with_ties_match_quadrature():
    x, kernel = np.array([0.0, 0.7, 2.1]), og.RBF(sd=1.2, length=1.0)
    first, second, counts = [0, 1, 2], [1, 2, 0], np.array([[5, 2, 3], [6, 1, 1], [1, 3, 4]])
    wins, ties, losses = counts.T
    model = og.fit_preferences(x[first], x[second], wins=wins, ties=ties, losses=losses, kernel=kernel)
    margin, nodes = model.core.likelihood.margin, np.linspace(-4, 4, 201)
    f = np.stack([np.zeros((201, 201)), *np.meshgrid(nodes, nodes)], axis=-1).reshape(-1, 3)  # less the first
    contrast = np.array([[-1, 1, 0], [-1, 0, 1]])
    logs = og.Gaussian([0, 0], cov=contrast @ kernel(x) @ contrast.T).logpdf(f[:, 1:])
    logs = logs + sum(
        log_likelihood(f[:, i] - f[:, j], n, margin) for i, j, n in zip(first, second, counts, strict=True)
    )
    weights, centred = np.exp(logs) / np.exp(logs).sum(), f - f.mean(axis=1, keepdims=True)
    assert model.log_evidence == pytest.approx(np.log(np.exp(logs).sum() * 0.04**2), abs=0.01)
    assert model.utility(x).mean == pytest.approx(weights @ centred, abs=0.015)
    assert model.utility(x).cov == pytest.approx(np.cov(centred.T, aweights=weights), abs=0.002)
    gap = f[:, 0] - f[:, 2]
    win, loss = weights @ norm.cdf(gap - margin), weights @ norm.cdf(-gap - margin)
    assert model.probabilities(0.0, 2.1) == pytest.approx([win, 1 - win - loss, loss], abs=0.01)
    best = np.bincount(f.argmax(axis=1), weights)
    assert model.ranking().sort_values("x")["prob_best"].to_numpy() == pytest.approx(best, abs=0.04)


def test_the_evidence_is_laplaces():
    x, kernel = np.array([0.0, 0.5, 1.5, 2.2]), og.Matern(sd=1.0, length=1.0)
    first, second, wins, losses = [0, 1, 2, 0], [1, 2, 3, 3], np.array([4, 2, 7, 1]), np.array([2, 5, 1, 1])
    model = og.fit_preferences(x[first], x[second], wins=wins, losses=losses, kernel=kernel)

    def cost(f):
        fit = log_likelihood(f[first] - f[second], (wins, 0, losses), 0.0).sum()
        return 0.5 * f @ np.linalg.solve(kernel(x), f) - fit

    mode, steps = minimize(cost, np.zeros(4), tol=1e-10).x, 1e-3 * np.eye(4)
    bend = [
        [cost(mode + a + b) - cost(mode + a - b) - cost(mode - a + b) + cost(mode - a - b) for a in steps]
        for b in steps
    ]
    expected = -cost(mode) - 0.5 * np.linalg.slogdet(kernel(x) @ np.array(bend) / 4e-6)[1]
    assert model.log_evidence == pytest.approx(expected, abs=1e-4)


def test_derivatives_of_the_likelihood():
    likelihood, f = Choices(0.4), np.array([-9.0, -1.0, 0.0, 0.3, 12.0])
    observed = Observed(np.tile([3.0, 2.0, 1.0], (5, 1)))
    here, above, below = (likelihood.expand(observed, f + step) for step in (0, 1e-4, -1e-4))
    rise = likelihood.log_density(observed, f + 1e-4) - likelihood.log_density(observed, f - 1e-4)
    assert here.gradient == pytest.approx(rise / 2e-4, abs=1e-5)
    assert here.curvature == pytest.approx((below.gradient - above.gradient) / 2e-4, abs=1e-5)
    assert here.curvature_slope == pytest.approx((above.curvature - below.curvature) / 2e-4, abs=1e-5)


def test_the_gradient_of_the_evidence():
    rng = np.random.default_rng(0)
    x, (first, second) = rng.random((8, 2)), rng.integers(8, size=(2, 60))
    model = og.fit_preferences(x[first], x[second], ties=rng.random(60) < 0.2, person=rng.integers(3, size=60))
    free = np.array([0.2, -0.5, 0.1, 0.4, -1.0])

    def evidence(at):
        return DuelEvidence(model.core.spec, model.core.duels).condition(model.core.spec.with_unconstrained(at))

    numeric = [(evidence(free + h).log_evidence - evidence(free - h).log_evidence) / 2e-4 for h in 1e-4 * np.eye(5)]
    objective = DuelEvidence(model.core.spec, model.core.duels, evidence(free).modes[0])
    assert objective.evaluate(model.core.spec.with_unconstrained(free)).gradient == pytest.approx(numeric, abs=1e-3)


def test_the_solver_matches_the_matrix_of_differences():
    rng = np.random.default_rng(1)
    x, pairs = rng.random((7, 2)), np.array([[0, 3], [3, 5], [0, 5], [1, 6], [2, 4], [4, 4], [0, 3]])
    noise, y, h = (
        10 ** rng.uniform(-3, 5, 7),
        rng.normal(size=(7, 2)),
        np.eye(7)[pairs[:, 0]] - np.eye(7)[pairs[:, 1]],
    )
    kernel = og.GP(og.RBF(2.0, 0.5), og.Noise(1.0), 0.0).fit(x, np.zeros(7)).gp.kernel
    factor, s = Comparisons(x, pairs).factor(kernel, noise), h @ kernel(x) @ h.T + np.diag(noise)
    assert factor.solve(y) == pytest.approx(np.linalg.solve(s, y), rel=1e-6)
    assert factor.evidence_terms(y)[0] == pytest.approx(np.linalg.slogdet(s)[1])
    assert factor.inverse_diagonal() == pytest.approx(np.linalg.inv(s).diagonal(), rel=1e-6)
    assert pieces(pairs, 7).tolist() == [5, 6, 4, 5, 4, 5, 6]


def test_pieces_of_a_long_shuffled_chain():
    order = np.random.default_rng(0).permutation(500)
    links = np.delete(np.column_stack([order[:-1], order[1:]]), 199, axis=0)
    assert pieces(links, 500)[order].tolist() == [order[:200].max()] * 200 + [order[200:].max()] * 300


def test_utilities_per_person_match_plain_conditioning():
    winners, losers, who = list("aabbcab"), list("bcacbcc"), list("xxyyyzz")
    model = og.fit_preferences(winners, losers, person=who, kernel=og.Categorical(1.3, 0.0))
    share, process = model.summary().to_dict()["shared_share"], model.core.process
    person, first, second = model.core.duels.meetings.T
    # The shared utilities, then each person's own.
    prior = og.Gaussian(np.zeros(12), var=1.3**2 * np.repeat([share, 1 - share], [3, 9]))
    rows = (
        np.eye(12)[first]
        - np.eye(12)[second]
        + np.eye(12)[3 + 3 * person + first]
        - np.eye(12)[3 + 3 * person + second]
    )
    posterior, _ = prior.observe(rows, process.design.values, noise_sd=np.sqrt(process.factor.noise))
    for name, own in ((None, np.zeros(3)), ("y", np.eye(3)[1])):
        expected = (np.eye(3) - 1 / 3) @ np.kron([1, *own], np.eye(3)) @ posterior
        found = model.utility(["a", "b", "c"], name)
        assert found.mean == pytest.approx(expected.mean) and found.cov == pytest.approx(expected.cov)
        assert model.difference("a", "c", name).sd == pytest.approx(([1, 0, -1] @ expected).sd)
    shared = model.difference("a", "c")
    assert model.prob_prefer("a", "c") == model.prob_prefer("a", "c", "a stranger")
    assert model.prob_prefer("a", "c") == pytest.approx(
        norm.cdf(shared.mean / np.sqrt(1 + shared.var + 2 * 1.3**2 * (1 - share)))
    )
