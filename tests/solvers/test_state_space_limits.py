"""The state-space solver where double precision runs out for a dense one, and through the public interface."""

import decimal
import pickle
import subprocess
import sys
import threading
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive import parallel, progress
from ogive.kernels.columns import numbered_columns
from ogive.solvers.choice import choose_solver
from ogive.solvers.state_space import system


def wave(count, seed=0):
    rng = np.random.default_rng(seed)
    times = rng.uniform(0, count / 10, count)
    return times, np.sin(times) + 0.3 * np.sin(times / 7) + rng.normal(0, 0.2, count)


def in_eighty_digits(covariance, times, y, noise_sd, new):
    """The log evidence, and the mean and variance at new times, by eliminating the observed rows one by one."""
    with decimal.localcontext(prec=80):
        points, count = [Decimal(t) for t in [*times, *new]], len(times)
        matrix = np.array([[covariance(a, b) for b in points] for a in points])
        matrix[range(count), range(count)] += Decimal(noise_sd) ** 2
        rest, total = np.array([Decimal(value) for value in [*y, *np.zeros(len(new))]]), Decimal(0)
        for row in range(count):
            total += matrix[row, row].ln() + rest[row] ** 2 / matrix[row, row]
            gain = matrix[row] / matrix[row, row]
            rest, matrix = rest - gain * rest[row], matrix - np.outer(gain, matrix[row])
    evidence = -0.5 * (float(total) + count * np.log(2 * np.pi))
    return evidence, -rest[count:].astype(float), matrix.diagonal()[count:].astype(float)


def matern(nu, length):
    def covariance(a, b):
        s = abs(a - b) * Decimal(2 * nu).sqrt() / Decimal(length)
        return {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s * s / 3}[nu] * (-s).exp()

    return covariance


@pytest.mark.parametrize(
    ("nu", "length", "noise_sd"),
    [
        (0.5, 1e6, 0),
        (1.5, 1e6, 0),
        (1.5, 1e6, 1e-4),
        (2.5, 1e6, 1e-3),
        (2.5, 300, 0),
        (1.5, 3, 1e-6),
        (2.5, 1e-3, 0),
    ],
)
def test_long_lengths_and_little_noise(nu, length, noise_sd):
    rng = np.random.default_rng(1)
    times, new = np.cumsum(rng.uniform(0.5, 1.5, 25)), np.array([-2.0, 0.0, 1.7, 9.3, 14.1, 40.0])
    y = 0.3 + np.sin(times / length) + noise_sd * rng.standard_normal(25)
    evidence, mean, variance = in_eighty_digits(matern(nu, length), times, y, noise_sd, new)
    post = og.GP(og.Matern(nu, 1.0, length), og.Noise(noise_sd), mean=0.0, solver="state_space").fit(times, y)
    assert_allclose(post.log_evidence, evidence, rtol=1e-7)
    assert_allclose(post(new).mean, mean, rtol=0, atol=1e-9)
    assert_allclose(post(new).var, variance, rtol=1e-5, atol=1e-14)


@pytest.mark.parametrize("kernel", ["matern(2.5, 1, 2)", "matern(1.5, 1, 2) + cosine(1, 3) + linear(1, 1, 0)"])
def test_noise_free_rows_are_interpolated_even_when_repeated(kernel):
    times = np.array([3.0, 1.0, 2.0, 3.0, 5.0, 1.0, 5.0 + 1e-9, 7.0])
    post, dense = (
        og.GP(kernel, og.Noise(0), solver=name).fit(times, np.sin(times)) for name in ("state_space", "dense")
    )
    assert_allclose(post(times).mean, np.sin(times), atol=1e-7)
    assert_allclose(post(times).sd, 0, atol=1e-6)
    assert_allclose(post([0.0, 4.0, 9.0]).mean, dense([0.0, 4.0, 9.0]).mean, atol=1e-3)


def test_a_walk_observed_without_noise_at_its_start():
    post = og.GP(og.Wiener(1.0, start=0), og.Noise(0), mean=0.0, solver="state_space").fit([0.0, 1.0], [0.0, 2.0])
    assert_allclose([post([0.25]).mean[0], post([0.25]).var[0]], [0.5, 0.25 * 0.75])  # a Brownian bridge


@pytest.mark.parametrize(
    "kernel", ["matern(1.5)", "oscillator + wiener", "wiener(integrated=true)", "matern + periodic * matern(0.5)"]
)
def test_learns_what_dense_learns(kernel):
    times, y = wave(260)
    post, dense = (og.GP(kernel, solver=name).fit(times, y) for name in ("state_space", "dense"))
    assert post.solver == "state_space"
    assert_allclose(post.log_evidence, dense.log_evidence, atol=0.5)
    assert_allclose(post(times).mean, dense(times).mean, atol=0.01)


@pytest.mark.parametrize(("stretch", "shift", "scale"), [(1e-9, 0, 1e12), (86_400, 1.7e9, 1e-9)])
def test_other_units_give_the_same_fit(stretch, shift, scale):
    times, y = wave(300)
    gp = og.GP("oscillator + wiener(integrated=true)", solver="state_space")
    plain, moved = gp.fit(times, y)(times), gp.fit(times * stretch + shift, y * scale)(times * stretch + shift)
    assert_allclose([moved.mean / scale, moved.sd / scale], [plain.mean, plain.sd], atol=1e-4)


def test_one_row_and_rows_all_at_one_time():
    for times, y in [([2.0], [1.0]), ([2.0] * 3, [1.0, 1.2, 0.9])]:
        fits = (
            og.GP("matern(1.5, 1, 2)", og.Noise(0.1), solver=name).fit(times, y)
            for name in ("state_space", "dense")
        )
        assert_allclose(*(post([0.0, 2.0, 3.0]).cov for post in fits), atol=1e-10)


def test_counts_match_dense():
    times, y = wave(200)
    counts = np.random.default_rng(0).poisson(np.exp(1 + y))
    post, dense = (
        og.GP("matern(1.5)", "poisson", solver=name).fit(times, counts) for name in ("state_space", "dense")
    )
    assert_allclose(post.latent(times).mean, dense.latent(times).mean, atol=0.02)


def test_a_long_series_takes_little_memory_and_survives_pickling():
    times, y = wave(40_000)
    tracemalloc.start()
    post = og.GP(og.Matern(2.5)).fit(times, y)
    new = np.linspace(0, 4100, 20_000)
    found = post(new)
    average, draws = np.full((1, len(new)), 1 / len(new)) @ found, found.sample(2, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert post.solver == "state_space" and peak < 100e6
    assert_allclose(post.gp.noise.sd, 0.2, rtol=0.03)
    assert_allclose(np.std((draws - found.mean) / found.sd), 1, atol=0.1)
    assert np.abs(draws.mean(axis=1) - average.mean).max() < 5 * average.sd[0] < 0.1
    assert np.array_equal(pickle.loads(pickle.dumps(post))(new).sd, found.sd)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_change_nothing_and_stop_when_interrupted(threads, monkeypatch):
    times, y = wave(3000)
    gp = og.GP("matern(1.5, 1, 2) + cosine(1, 6)", og.Noise(0.2))
    expected = gp.fit(times, y)(times).sd
    monkeypatch.setattr(system, "LONGEST_STRETCH", 100)
    monkeypatch.setattr(parallel, "allowed_threads", lambda: threads)
    assert_allclose(gp.fit(times, y)(times).sd, expected, rtol=1e-10)

    def interrupt(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    running = threading.active_count()
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        gp.fit(times, y)(times)
    assert threading.active_count() == running


@pytest.mark.parametrize(
    ("kernel", "count", "expected"),
    [
        ("matern", 500, "dense"),
        ("matern", 2000, "state_space"),
        ("rbf", 2000, "dense"),
        ("periodic(length=0.1) * matern(3.5)", 2000, "dense"),
        ("periodic * matern(1.5) + matern", 20_000, "state_space"),
    ],
)
def test_auto_takes_the_cheaper_exact_solver(kernel, count, expected):
    x = np.arange(float(count))[:, None]
    assert choose_solver("auto", og.parse_kernel(kernel).bind(numbered_columns(1), x), x).name == expected


def test_a_small_job_does_not_load_numba():
    code = (
        "import sys, ogive; ogive.GP('oscillator').fit(range(9), [1, 2, 3] * 3); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


class Steeper(og.Matern):
    def profile(self, r2):
        return super().profile(4 * r2)


@pytest.mark.parametrize(
    ("kernel", "x", "words"),
    [
        (og.RBF() + og.Matern(), [1.0, 2.0], "rbf.* has no state-space form"),
        (Steeper(), [1.0, 2.0], "steeper.* has no state-space form"),
        (og.Matern(), [[1.0, 2.0], [2.0, 3.0]], "one input column"),
        (og.Matern(), ["a", "b"], "categories"),
        (og.Periodic(length=1e-9), [1.0, 2.0], "limit is 600"),
        (og.Periodic(length=1e-3), [1.0, 2.0], "limit is 600"),
        (og.parse_kernel("*".join(["(matern + cosine)"] * 40)), [1.0, 2.0], "limit is 600"),
    ],
)
def test_refusals_say_why(kernel, x, words):
    with pytest.raises(og.OgiveError, match=words):
        og.GP(kernel, solver="state_space").fit(x, [0.0, 1.0])


@pytest.mark.parametrize("likelihood", ["noise", "poisson"])
def test_learning_stops_short_of_a_state_that_is_too_large(likelihood, monkeypatch):
    monkeypatch.setattr(system, "MOST_STATES", 25)
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 10, 200)
    spikes = rng.poisson(np.where(times % 1 < 0.1, 60, 3))
    post = og.GP(og.Periodic(length=og.Learn(1.0), period=1), likelihood, solver="state_space").fit(times, spikes)
    assert post.core.process.factor.system.width == 25
