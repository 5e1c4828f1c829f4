"""`og.fit` with nothing given, on small data of the kinds that default fits get wrong, beside BoTorch.

Error is RMSE against the truth over the truth's spread (over the noise's, where the truth is flat). Its target is
1.25 times what the remedy for that case alone reaches, or else 1.25 times BoTorch's error.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.dense import fit_botorch
from benchmarks.harness import cached, options, print_table, scores, timed

TEST_ROWS = 400


class Case(NamedTuple):
    truth: Callable
    noise: float | Callable = 0.1
    rows: int = 100
    columns: int = 1
    test_range: tuple[float, float] = (0, 1)
    hard: Callable = lambda x, truth: np.ones(len(x), bool)  # where coverage is measured
    remedy: float | None = None
    spoil: Callable = lambda y, rng: y
    link: Callable = lambda f: f


def mistyped(y, rng):
    y[rng.integers(len(y))] = 999
    return y


CASES = {
    "20 cycles": Case(lambda x: np.sin(40 * np.pi * x[:, 0]), 0.2, 120, remedy=0.32),
    "mistyped 999": Case(lambda x: np.sin(7 * x[:, 0]), 0.2, remedy=0.09, spoil=mistyped),
    "line, beyond": Case(lambda x: 3 * x[:, 0], 0.1, 60, test_range=(1, 2), remedy=0.10),
    "trend and season": Case(
        lambda x: 4 * x[:, 0] + np.sin(20 * np.pi * x[:, 0]), 0.1, 120, test_range=(1, 1.3), remedy=0.06
    ),
    "log-normal": Case(
        lambda x: 1.5 * np.sin(6 * x[:, 0]), 0.5, 150, hard=lambda x, t: t > np.quantile(t, 0.75), link=np.exp
    ),
    "growing noise": Case(
        lambda x: np.sin(7 * x[:, 0]), lambda x: 0.03 + 0.6 * x[:, 0] ** 2, 150, hard=lambda x, t: x[:, 0] > 0.75
    ),
    "two rows": Case(lambda x: np.sin(4 * x[:, 0]), 0.2, 2),
    "three rows": Case(lambda x: np.sin(4 * x[:, 0]), 0.2, 3),
    "pure noise": Case(lambda x: 0 * x[:, 0], 1.0, 100, 5, remedy=0.2 / 1.25),
    "2 of 50 columns": Case(lambda x: np.sin(3 * x[:, 7]) + 2 * x[:, 21], 0.05, 30, 50),
    "step": Case(lambda x: 1.0 * (x[:, 0] > 0.43), 0.1, hard=lambda x, t: np.abs(x[:, 0] - 0.43) < 0.03),
    "plain curve": Case(lambda x: np.sin(6 * x[:, 0]) + x[:, 0] ** 2, 0.15, 80),
    "plain table": Case(lambda x: np.sin(4 * x[:, 0]) * np.cos(2 * x[:, 1]) + x[:, 2], 0.1, 120, 4),
    "999 in a table": Case(lambda x: np.sin(4 * x[:, 0]) + x[:, 1] ** 2, 0.1, 100, 3, spoil=mistyped),
    "log-normal table": Case(lambda x: 2 * np.sin(3 * x[:, 0]) + 2 * x[:, 1], 0.3, 120, 3, link=np.exp),
}


def draw(case, seed):
    rng = np.random.default_rng(seed)
    parts = []
    for x in rng.uniform(0, 1, (case.rows, case.columns)), rng.uniform(*case.test_range, (TEST_ROWS, case.columns)):
        sd = case.noise(x) if callable(case.noise) else case.noise
        parts += [x, case.link(case.truth(x) + sd * rng.normal(size=len(x)))]
    x, y, x_test, y_test = parts
    truth = case.link(case.truth(x_test) + (case.noise**2 / 2 if case.link is np.exp else 0))
    return x, case.spoil(y, rng), x_test, y_test, truth


def error(case, mean, truth):
    return float(np.sqrt(np.mean((mean - truth) ** 2)) / (truth.std() or case.noise))


def ours(case, seed):
    import ogive as og

    x, y, x_test, y_test, truth = draw(case, seed)
    post, seconds = timed(partial(og.fit, x, y))
    p = post.predict(x_test)
    (lower, upper), hard = p.interval(0.95), case.hard(x_test, truth)
    covered = (lower <= y_test) & (y_test <= upper)
    return error(case, p.mean, truth), covered[hard].mean(), -p.logpdf(y_test).mean(), seconds


def theirs(case, seed):
    x, y, x_test, y_test, truth = draw(case, seed)
    with warnings.catch_warnings(action="ignore"):
        mean, sd = fit_botorch(x, y, matern=False)(x_test)
    return error(case, mean, truth), scores(y_test, mean, sd)["nlpd"]


if __name__ == "__main__":
    parser = options(__doc__, CASES)
    parser.add_argument(
        "--seeds", type=int, nargs=2, default=(100, 110), help="the first seed, and one past the last"
    )
    args, rows = parser.parse_args(), []
    for name in args.only:
        case, seeds = CASES[name], range(*args.seeds)
        found = np.array([ours(case, seed) for seed in seeds])
        peer = cached(
            f"default-{name}-{seeds}", lambda c=case, s=seeds: [theirs(c, k) for k in s], args.rerun_peers
        )
        (mistake, coverage, nlpd, seconds), (peer_mistake, peer_nlpd) = found.mean(axis=0), np.mean(peer, axis=0)
        target = 1.25 * (case.remedy or peer_mistake)
        met = mistake <= target and coverage >= 0.88 and nlpd <= peer_nlpd
        rows.append([name, mistake, target, peer_mistake, coverage, nlpd, peer_nlpd, seconds, met])
    print_table(["case", "error", "target", "BoTorch", "coverage", "NLPD", "BoTorch", "seconds", ""], rows)
