"""Classification against scikit-learn, varying noise on the motorcycle data, and counts of coal disasters."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, StratifiedKFold

import ogive as og
from benchmarks.harness import cached, options, print_table, read_table, timed

SETS = ["pima", "ionosphere", "crabs", "wheat_seeds", "banana"]
FOLDS = 5


def folds(data: Path, name: str):
    """Inputs are standardised on the training rows, which scikit-learn needs. Banana trains on the one fold."""
    table = read_table(data, name)
    x, y = pd.get_dummies(table.iloc[:, :-1], drop_first=True).to_numpy(float), table.iloc[:, -1].to_numpy()
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(x, y):
        if name == "banana":
            train, test = test, train
        spread = x[train].std(axis=0)
        scaled = (x - x[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
        yield scaled[train], y[train], scaled[test], y[test]


def by_ogive(x, y, x_test):
    likelihood = og.Bernoulli() if len(set(y)) == 2 else og.Multiclass()
    return og.GP(og.Matern(nu=2.5), likelihood).fit(x, y).predict(x_test).probabilities


def by_sklearn(x, y, x_test):
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return GaussianProcessClassifier(kernel).fit(x, y).predict_proba(x_test)


def cross_validate(classify, data: Path, name: str) -> dict[str, float]:
    losses, times = [], []
    for x, y, x_test, y_test in folds(data, name):
        probabilities, seconds = timed(partial(classify, x, y, x_test))
        losses.append(log_loss(y_test, probabilities))
        times.append(seconds)
    return {"rows": len(x), "log_loss": float(np.mean(losses)), "seconds": float(np.mean(times))}


def classification(data: Path, names: list[str], rerun: bool) -> None:
    by_ogive(np.arange(20.0), np.arange(20) > 9, [0.0])  # finishes the imports
    rows = []
    for name in names:
        peer = cached(f"sklearn_{name}", partial(cross_validate, by_sklearn, data, name), rerun)
        own = cross_validate(by_ogive, data, name)
        losses = [own["log_loss"], peer["log_loss"], own["log_loss"] <= peer["log_loss"]]
        rows.append([name, own["rows"], *losses, own["seconds"], peer["seconds"], peer["seconds"] / own["seconds"]])
    print_table(
        ["set", "rows", "log loss", "scikit-learn", "no worse", "s", "scikit-learn s", "faster"], rows, "classes"
    )
    print(f"\nGeometric mean: {np.exp(np.mean(np.log([row[-1] for row in rows]))):.1f} times faster (target 4)\n")


def motorcycle(data: Path) -> None:
    """The quiet part is before the impact at 14 ms, and the noisy part from there to 40 ms."""
    times, acceleration = read_table(data, "mcycle").to_numpy().T
    quiet, noisy = times < 14, (times >= 14) & (times <= 40)
    rows = []
    for likelihood in (og.Noise(), og.VaryingNoise()):
        lower, upper, density = np.empty((3, len(times)))
        for train, test in KFold(10, shuffle=True, random_state=0).split(times):
            predicted = og.GP(og.Matern(), likelihood).fit(times[train], acceleration[train]).predict(times[test])
            lower[test], upper[test] = predicted.interval(0.95)
            density[test] = predicted.logpdf(acceleration[test])
        inside, width = (lower <= acceleration) & (acceleration <= upper), upper - lower
        covered, ratio = inside[noisy].mean(), width[noisy].mean() / width[quiet].mean()
        rows.append(
            [likelihood.name, covered, inside[quiet].mean(), ratio, -density.mean(), covered >= 0.88 and ratio >= 4]
        )
    print_table(
        ["motorcycle", "covered, noisy", "covered, quiet", "times narrower", "NLPD", "targets"], rows, "motorcycle"
    )


def coal(data: Path) -> None:
    table = read_table(data, "coal_yearly")
    post, years = og.GP(og.Matern(), og.Poisson()).fit(table["year"], table["disasters"]), table["year"].to_numpy()
    rate = post.predict(years, noise=False).to_frame().set_axis(years)
    steepest, least = rate["mean"].diff().idxmin(), rate["lower"].min()
    print(f"\nCoal: the rate falls fastest in {steepest}; its least bound is {least:.2f}.")
    print_table(["year", *rate], rate.loc[[1870, 1880, 1890, 1900, 1910]].itertuples(), "coal")


if __name__ == "__main__":
    asked = options(__doc__, [*SETS, "motorcycle", "coal"]).parse_args()
    if chosen := [name for name in SETS if name in asked.only]:
        classification(asked.data, chosen, asked.rerun_peers)
    if "motorcycle" in asked.only:
        motorcycle(asked.data)
    if "coal" in asked.only:
        coal(asked.data)
