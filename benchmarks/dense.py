"""Exact regression beside gpflash, BoTorch and scikit-learn, and beside LAPACK's floor.

Every library runs in a process of its own, after one untimed fit. The peers get scaled inputs and a
standardised target, as their docs advise; ogive gets the file's own units.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np

from benchmarks.harness import Split, cached, options, peak_memory, print_table, scores, timed, uci
from ogive.inference.method import objective

SETS = ["yacht", "energy", "concrete", "airfoil", "kin8nm"]
MOST_ROWS = 3000
SPLITS = {"gpflash": 5, "botorch": 1, "sklearn": 1}
SPEED_TARGETS = {"gpflash": 4, "botorch": 20, "sklearn": 20}


def fit_ogive(x, y):
    import ogive as og

    post = og.GP(og.Matern(nu=2.5)).fit(x, y)
    post.log_evidence  # noqa: B018  (nothing is left undone for later)
    return lambda new: ((p := post.predict(new)).mean, p.sd)


def fit_gpflash(x, y):
    import gpflash

    model = gpflash.GaussianProcess().fit(x, y, sig2_f_val=-1.0)
    noise = model.hp_val_struct().hp_sig2_f_val
    return lambda new: ((p := model.predict(new)).mean_post_vec, np.sqrt(p.var_post_vec + noise))


def fit_botorch(x, y, matern=True):
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior
    from gpytorch.mlls import ExactMarginalLogLikelihood

    kernel = get_covar_module_with_dim_scaled_prior(x.shape[1], use_rbf_kernel=not matern)
    model = SingleTaskGP(
        torch.tensor(x), torch.tensor(y[:, None]), covar_module=kernel, input_transform=Normalize(x.shape[1])
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))

    def predict(new):
        with torch.no_grad():
            p = model.posterior(torch.tensor(new), observation_noise=True)
            return p.mean.numpy()[:, 0], p.variance.sqrt().numpy()[:, 0]

    return predict


def fit_sklearn(x, y):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    return partial(GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y).predict, return_std=True)


def trial(library, data, name, splits):
    """Seconds and test scores for each split, or None where the library fails."""
    warnings.simplefilter("ignore")
    fit, found = globals()[f"fit_{library}"], []
    rows = np.random.default_rng(0).random((60, 4))
    fit(rows[:, 1:], rows[:, 1] + 0.1 * rows[:, 0])
    for split in range(splits):
        x, y, x_test, y_test = uci(data, name, split)
        raw = Split(x[:MOST_ROWS], y[:MOST_ROWS], x_test, y_test)
        given = raw if library == "ogive" else raw.standardised()
        level, spread = (0, 1) if library == "ogive" else (raw.y.mean(), raw.y.std())
        try:
            predict, seconds = timed(partial(fit, given.x, given.y))
        except (ArithmeticError, RuntimeError):
            found.append(None)
            continue
        mean, sd = predict(given.x_test)
        found.append({"seconds": seconds, **scores(y_test, level + spread * mean, spread * sd)})
    return found


def run(library, args, name):
    def work():
        return peak_memory(trial, library, args.data, name, SPLITS.get(library, 5))[0]

    return work() if library == "ogive" else cached(f"dense-{library}-{name}", work, args.rerun_peers)


def fits(args):
    results = {name: {library: run(library, args, name) for library in ["ogive", *SPLITS]} for name in SETS}
    rows, verdicts = [], []
    for peer, target in SPEED_TARGETS.items():
        ratios, gaps = [], []
        for name, by_library in results.items():
            both = [(a, b) for a, b in zip(by_library["ogive"], by_library[peer], strict=False) if b]
            if not both:
                rows.append([peer, name, 0, *["-"] * 5])
                continue
            seconds, nlpd = (np.mean([[a[key], b[key]] for a, b in both], axis=0) for key in ("seconds", "nlpd"))
            ratios.append(seconds[1] / seconds[0])
            gaps += [a["nlpd"] - b["nlpd"] for a, b in both]
            rows.append([peer, name, len(both), *seconds, ratios[-1], *nlpd])
        ratio = float(np.exp(np.mean(np.log(ratios))))
        verdicts.append([f"times faster than {peer}", f"≥ {target}", ratio, ratio >= target and min(ratios) >= 1])
        verdicts.append([f"NLPD less {peer}'s", "≤ 0.03", np.mean(gaps), np.mean(gaps) <= 0.03])
    print_table(["peer", "set", "splits", "ogive s", "peer s", "ratio", "ogive NLPD", "peer NLPD"], rows, "peers")
    return verdicts


def made_up(count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 8))
    return x, np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + 0.1 * rng.normal(size=count)


def evaluation(args):
    from scipy.linalg import lapack

    import ogive as og
    from ogive.data.rows import Data
    from ogive.threads import one_thread

    verdicts = []
    for count, target, repeats in [(1000, 1.4, 40), (3000, 1.2, 7)]:
        x, y = made_up(count)
        gp = og.GP(og.Matern(sd=og.Learn(1), length=[og.Learn(3)] * 8), og.Noise(og.Learn(0.1)))
        matrix, floor = np.asfortranarray(gp.kernel(x) + 0.01 * np.eye(count)), []
        for _ in range(repeats):
            work, start = matrix.copy("F"), time.perf_counter()
            lapack.dpotri(lapack.dpotrf(work, lower=1, clean=0, overwrite_a=1)[0], lower=1, overwrite_c=1)
            floor.append(time.perf_counter() - start)
        tracemalloc.start()
        gp.fit(x, y)
        arrays = tracemalloc.get_traced_memory()[1] / matrix.nbytes
        tracemalloc.stop()
        data = Data.of(x, y)
        bound = gp.spec.bound_to(data)
        with one_thread():  # as in the learning loop, where LAPACK's own calls lift the limit
            seconds = timed(partial(objective(bound, data).evaluate, bound), repeats)[1]
        label = f"evidence and gradient at {count:,} rows ({seconds * 1e3:.0f} ms) over dpotrf + dpotri"
        verdicts.append([label, f"≤ {target}", seconds / min(floor), seconds / min(floor) <= target])
        verdicts.append([f"peak memory of a fit at {count:,} rows, in n × n arrays", "≤ 2", arrays, arrays <= 2])
    return verdicts


def predict_at(count):
    import ogive as og

    post, new = og.GP(og.Matern(sd=1, length=3), og.Noise(0.1)).fit(*made_up(1000)), made_up(1_000_000)[0]
    return float(post.predict(new[:count]).sd.mean())


def footprint(args):
    extra = 1e3 * (peak_memory(predict_at, 1_000_000)[1] - peak_memory(predict_at, 10)[1])
    with tempfile.TemporaryDirectory() as folder:  # bytecode is cached, as it is for an installed package
        cached_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        costs = [
            timed(partial(subprocess.run, [sys.executable, "-c", code], check=True, env=cached_bytecode), 7)[1]
            for code in ["import scipy.linalg", "import ogive", "import ogive; ogive.GP"]
        ]
    return [
        ["extra MB for mean and sd at 1e6 points", "≤ 500", extra, extra <= 500],
        ["import ogive less import scipy.linalg, s", "≤ 0.2", costs[1] - costs[0], costs[1] - costs[0] <= 0.2],
        ["the same with ogive.GP loaded, s", "≤ 0.2", costs[2] - costs[0], costs[2] - costs[0] <= 0.2],
    ]


if __name__ == "__main__":
    cases = {"fits": fits, "evaluation": evaluation, "footprint": footprint}
    arguments = options(__doc__, cases).parse_args()
    print_table(
        ["measure", "target", "found", ""],
        [row for name in arguments.only for row in cases[name](arguments)],
        "targets",
    )
