"""Maps in space and time, rasters and proposed sites, beside inverse-distance weighting, GPBoost and PyKrige.

Times are CPU seconds. `--peers PYTHON` names an environment that has the peers, if this one does not.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import ogive as og
from benchmarks.harness import cached, options, peak_memory, print_table, read_table

PM10_FOLDS = 10


def clocked(work, *args, **keywords):
    start = time.process_time()
    return work(*args, **keywords), time.process_time() - start


def rmse(found, truth):
    return float(np.sqrt(np.mean((np.asarray(found) - np.asarray(truth)) ** 2)))


def peer(args, name, **arrays):
    """Runs a function of `map_peers.py` on these arrays."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder) / "case.npz", **arrays)
            script = [args.peers, str(Path(__file__).with_name("map_peers.py")), name, f"{folder}/case.npz"]
            return json.loads(subprocess.run(script, check=True, capture_output=True).stdout.splitlines()[-1])

    return cached(f"maps_{name}", run, args.rerun_peers)


def stations(args, name):
    table = read_table(args.data, f"space_time/{name}")
    return table.assign(date=pd.to_datetime(table.date))


def at_unseen_stations(table, inputs, target, folds):
    """Each fold's whole search is made without its stations."""
    parts = []
    for fold in np.unique(folds):
        train, test = table[folds != fold], table[folds == fold]
        parts.append(og.fit(train[inputs], train[target]).predict(test[inputs]).to_frame())
    found, truth = pd.concat(parts).loc[table.index], table[target]
    return found["mean"], float(((found.lower <= truth) & (truth <= found.upper)).mean())


def pm10(args, more=()):
    table = stations(args, "german_pm10")
    means, coverage = at_unseen_stations(table, ["x", "y", "date", *more], "pm10", table.station % PM10_FOLDS)
    error, title = rmse(means, table.pm10), " and ".join(["PM10", *more])
    return [
        [f"{title}, RMSE", 6.0, error, error < 6],
        [f"{title}, coverage", "92-98%", coverage, 0.92 <= coverage <= 0.98],
    ]


def wind(args):
    table = stations(args, "irish_wind").query("'1970-01-01' <= date < '1970-03-01'")
    means, coverage = at_unseen_stations(table, ["lon", "lat", "date"], "knots", table.station)
    sites = table.groupby("station")[["lon", "lat"]].first()
    distances = cdist(*2 * [sites * [np.cos(np.radians(sites.lat.mean())), 1]]) + np.diag(
        np.full(len(sites), np.inf)
    )
    readings, weights = table.pivot(index="date", columns="station", values="knots"), distances**-2.0
    weighted = float(np.mean(np.abs(readings.to_numpy() @ weights / weights.sum(axis=0) - readings.to_numpy())))
    error = float(np.mean(np.abs(means - table.knots)))
    return [
        ["Irish wind, MAE against inverse distance's", weighted, error, error < weighted],
        ["Irish wind, coverage", "92-98%", coverage, 0.92 <= coverage <= 0.98],
    ]


def race(title, theirs, seconds, error):
    ratio = theirs["seconds"] / seconds
    return [
        [f"{title}: times faster ({seconds:.1f} s and {theirs['seconds']:.0f} s)", 10, ratio, ratio >= 10],
        [f"{title}: RMSE against the peer's", theirs["rmse"], error, error <= theirs["rmse"]],
    ]


def gpboost(args):
    """The first of PM10's folds, from fitting to means and variances."""
    table = stations(args, "german_pm10")
    train, test = (table[(table.station % PM10_FOLDS == 0) == is_test] for is_test in (False, True))
    inputs = ["date", "x", "y"]

    def numbers(rows):
        return np.column_stack([rows.date.dt.day_of_year, rows.x / 1000, rows.y / 1000])

    theirs = peer(args, "gpboost", x=numbers(train), y=train.pm10, new=numbers(test), truth=test.pm10)
    rows = []
    for title, fit in [("its own kernel", og.GP(og.Matern(0.5)).fit), ("og.fit", og.fit)]:
        found, seconds = clocked(lambda fit=fit: fit(train[inputs], train.pm10).predict(test[inputs]).to_frame())
        rows += race(f"GPBoost on PM10, {title}", theirs, seconds, rmse(found["mean"], test.pm10))
    return rows


def simulated(seed, count, length=0.15):
    """A field on the unit square, and noisy readings at random places."""
    rng = np.random.default_rng(seed)
    waves = rng.standard_normal((2, 500)) / length / np.sqrt(rng.chisquare(3, 500) / 3)  # of Matérn-3/2
    phases = rng.uniform(0, 2 * np.pi, 500)

    def field(points):
        return np.cos(np.asarray(points) @ waves + phases).sum(axis=1) * np.sqrt(2 / 500)

    x = pd.DataFrame(rng.uniform(0, 1, (count, 2)), columns=["x", "y"])
    return field, x, field(x) + rng.normal(0, 0.1, count), rng


def cells(side):
    across = (np.arange(side) + 0.5) / side
    return pd.DataFrame({"x": np.tile(across, side), "y": np.repeat(across, side)})


def pykrige(args):
    """Exact kriging takes the same time for each cell, so it does every 50th, and that time is multiplied up."""
    (field, x, y, _), grid = simulated(0, 2000), cells(1000)
    some = grid[::50].assign(x=lambda rows: grid.x.to_numpy()[(rows.index + rows.index // 1000) % 1000])
    theirs = peer(args, "pykrige", x=x, y=y, new=some, truth=field(some), cells=len(grid))
    rows = []
    for solver, asked in [("auto", some), ("vecchia", grid)]:
        post, fitting = clocked(og.fit, x, y, solver=solver)
        predicting = (
            clocked(lambda post=post, asked=asked: post.predict(asked).to_frame())[1] * len(grid) / len(asked)
        )
        error = rmse(post.predict(some).mean, field(some))
        rows += race(f"PyKrige, a million cells, solver {solver}", theirs, fitting + predicting, error)
    return rows


def write_raster(model, side, path):
    from ogive.cli.app import app

    extent = ["--grid", "x=0..1", "--grid", "y=0..1"]
    command = ["predict", model, "--cell", str(1 / side), *extent, "--above", "1", "-o", path]
    return clocked(app, command, standalone_mode=False)[1]


def raster(args):
    _, x, y, _ = simulated(0, 30)
    with tempfile.TemporaryDirectory() as folder:
        og.fit(x, y).save(f"{folder}/model.ogive")
        seconds, peak = peak_memory(write_raster, f"{folder}/model.ogive", 4000, f"{folder}/map.tif")
    return [[f"4,000 × 4,000 cells from 30 rows ({seconds:.0f} s), GB", 2, peak, peak < 2]]


def sites(args):
    """Forty samples, then twenty more. The space-filling ones each lie farthest from all before them."""
    grid, errors = cells(40), []
    for seed in range(20):
        field, x, y, rng = simulated(seed, 40)
        post, spread = og.fit(x, y), []
        for _ in range(20):
            spread.append(cdist(grid, pd.concat([x, grid.iloc[spread]])).min(axis=1).argmax())
        choices = post.next_sites(20, among=grid).index, rng.choice(len(grid), 20, replace=False), spread
        noise, found = rng.normal(0, 0.1, 20), [post]
        for new in (grid.loc[chosen] for chosen in choices):
            found.append(og.fit(pd.concat([x, new]), np.append(y, field(new) + noise)))
        errors.append([rmse(one.predict(grid).mean, field(grid)) for one in found])
    (before, proposed, *others), wins = (
        np.mean(errors, axis=0),
        np.less(np.array(errors)[:, [1]], errors).sum(axis=0),
    )
    return [
        [
            f"RMSE from {before:.3f} after 20 sites, against {name} ({won} of 20 won)",
            other,
            proposed,
            proposed < other,
        ]
        for name, other, won in zip(["random", "space-filling"], others, wins[2:], strict=True)
    ]


if __name__ == "__main__":
    cases = {one.__name__: one for one in (pm10, wind, gpboost, pykrige, raster, sites)}
    cases["altitude"] = lambda args: pm10(args, ["altitude"])
    parser = options(__doc__, cases)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has GPBoost and PyKrige")
    arguments = parser.parse_args()
    print_table(
        ["measure", "target", "found", ""], [row for name in arguments.only for row in cases[name](arguments)]
    )
