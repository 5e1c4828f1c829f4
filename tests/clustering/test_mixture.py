"""The mixture's algebra against plain dense matrices."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import block_diag, null_space
from scipy.special import gammaln, logsumexp
from scipy.stats import multivariate_normal, multivariate_t

import ogive as og
from ogive.clustering.batches import Curve, batches_of
from ogive.clustering.deviations import Deviations, scatter_of
from ogive.clustering.learning import spline
from ogive.clustering.means import MeanPrior
from ogive.clustering.mixture import VariationalMixture, log_student
from ogive.kernels.columns import InputColumn

KNOTS, SHARES, GAUSSIAN = np.linspace(0, 1, 9), (0.3, 0.8), 1e7
LABELS = np.array([0, 1, 0, 1, 1, 0])
TRUST = np.ones((6, 1))


def bound(text):
    return og.parse_kernel(text).bind([InputColumn("x")], KNOTS[:, None])


KERNEL = bound("rbf(sd=~2, length=~0.4) + matern(sd=~0.7, length=~0.2)")
PRIOR = MeanPrior(KERNEL, KNOTS, [og.Learn(share) for share in SHARES])
OWN = Deviations(og.GP(bound("matern(sd=~0.3, length=~0.3)"), og.Noise(sd=og.Learn(0.2))).spec, 0.0, False)


def curves(gap):
    rng = np.random.default_rng(0)
    times = [KNOTS, KNOTS, *(np.sort(rng.choice(KNOTS, size)) for size in (4, 4, 6, 7))]
    return [
        Curve(
            t,
            np.sin(4 * t) + gap * label * (1 + t) + 0.3 * rng.normal(size=len(t)),
            np.full(len(t), 1.0 + (i == 3)),
        )
        for i, (t, label) in enumerate(zip(times, LABELS, strict=True))
    ]


def statistics(series, own=OWN):
    return own.statistics(list(batches_of(series, range(len(series)))), spline(KNOTS))


def own_covariance(curve):
    return OWN.spec.kernel(curve.times) + np.diag(0.2**2 / curve.counts)


def dense_covariance(series, labels):
    times, which = np.concatenate([c.times for c in series]), np.repeat(labels, [len(c.times) for c in series])
    means = sum(
        term(times) * np.where(which[:, None] == which, 1, s) for term, s in zip(KERNEL.terms, SHARES, strict=True)
    )
    return means + block_diag(*map(own_covariance, series))


def dense_log_joint(series, labels):
    chance = gammaln(1 + np.bincount(labels, minlength=2)).sum() - gammaln(len(labels) + 2)
    values = np.concatenate([c.values for c in series])
    return chance + multivariate_normal(cov=dense_covariance(series, labels)).logpdf(values)


def test_the_bound_is_the_joint_density_when_memberships_are_certain():
    series = curves(gap=4)
    mixture = VariationalMixture.of(statistics(series), PRIOR, GAUSSIAN, np.eye(2)[LABELS], TRUST)
    assert mixture.bound == pytest.approx(dense_log_joint(series, LABELS), abs=1e-4)

    times, which = np.concatenate([c.times for c in series]), np.repeat(LABELS, [len(c.times) for c in series])
    cross = sum(
        term(KNOTS, times) * np.where(which == 1, 1, s) for term, s in zip(KERNEL.terms, SHARES, strict=True)
    )
    gain = np.linalg.solve(dense_covariance(series, LABELS), cross.T).T
    assert mixture.curves.means[1] == pytest.approx(gain @ np.concatenate([c.values for c in series]))
    assert mixture.curves.covariances[1] == pytest.approx(KERNEL(KNOTS) - gain @ cross.T, abs=1e-9)


def test_the_bound_rises_and_stays_below_the_evidence():
    series = curves(gap=0.4)
    evidence = logsumexp([dense_log_joint(series, np.array(labels)) for labels in product((0, 1), repeat=6)])
    steps = [
        VariationalMixture.of(
            statistics(series), PRIOR, GAUSSIAN, np.random.default_rng(0).dirichlet([1, 1], 6), TRUST
        )
    ]
    for _ in range(20):
        steps.append(steps[-1].settled(1))
    bounds = [step.bound for step in steps]
    assert np.diff(bounds).min() > -1e-6
    assert evidence - 6 < bounds[-1] < evidence


def test_heavy_tails_are_a_multivariate_t():
    series, curve = curves(gap=1), np.cos(KNOTS)
    found = statistics(series)
    logs = log_student(found.distances(curve[None], np.zeros((1, 9, 9))), found.points, 4.0)[:, 0]
    expected = [multivariate_t(np.cos(c.times), own_covariance(c), df=4).logpdf(c.values) for c in series]
    assert logs - found.log_determinants / 2 == pytest.approx(expected)


def test_a_free_level_leaves_the_contrasts():
    series = curves(gap=1)
    for curve, square in zip(series, statistics(series, replace(OWN, free_level=True)).squares, strict=True):
        contrasts = null_space(np.ones((1, len(curve.times))))
        values = curve.values @ contrasts
        assert square == pytest.approx(
            values @ np.linalg.solve(contrasts.T @ own_covariance(curve) @ contrasts, values)
        )


@pytest.mark.parametrize("free_level", [False, True])
def test_gradients(free_level):
    series, own = curves(gap=1), replace(OWN, free_level=free_level)
    weights, batches = np.random.default_rng(0).dirichlet([1, 1], 6), list(batches_of(series, range(6)))
    pooled = statistics(series, own).pooled(weights)
    means = PRIOR.given(*pooled)
    scatters = [scatter_of(batch, spline(KNOTS), weights, means.means, means.covariances) for batch in batches]
    for model, score in [
        (PRIOR, lambda prior: prior.score(*pooled)),
        (own.spec, lambda gp: replace(own, spec=gp).score(batches, scatters)),
    ]:
        nudges = 1e-5 * np.eye(len(model.unconstrained()))
        up, down = (
            [score(model.with_unconstrained(model.unconstrained() + n)).value for n in side]
            for side in (nudges, -nudges)
        )
        assert score(model).gradient == pytest.approx(np.subtract(up, down) / 2e-5, rel=1e-4, abs=1e-5)
