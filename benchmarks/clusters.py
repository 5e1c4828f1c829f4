"""Clustering of curves: recovery of simulated groups, single groups, the Beijing series, and growth of time.

The peer interpolates each series onto a grid and takes scikit-learn's GaussianMixture with the best BIC.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import ogive as og
from benchmarks.harness import options, print_table, read_table, timed

USUAL = og.Matern(nu=2.5, sd=0.25, length=0.2)
# The groups' sizes, and what differs from the defaults of `simulate`.
GROUPS = {
    "2 groups of 15": ([15] * 2, {}),
    "3 groups of 20, shared times": ([20] * 3, {"shared": True}),
    "5 groups of 20": ([20] * 5, {}),
    "8 groups of 15": ([15] * 8, {}),
    "sizes 100, 30, 10, 4": ([100, 30, 10, 4], {}),
    "4 groups of 5": ([5] * 4, {}),
    "4 groups of 30, 5 to 8 points": ([30] * 4, {"points": (5, 8)}),
    "3 groups of 30, each seen for 60% of the time": ([30] * 3, {"window": 0.6}),
    "3 groups of 30, small beside a common shape": ([30] * 3, {"common": 10.0}),
    "3 groups of 30, rough, heavy tails": ([30] * 3, {"own": og.Matern(0.5, 0.25, 0.2), "tails": 4}),
    "3 groups of 40, amplitudes vary by 15%": ([40] * 3, {"amplitude": 0.15}),
    "20 groups of 12": ([12] * 20, {"points": (20, 30)}),
    "3 groups of 20, and 30 dead sensors": ([20, 20, 20, 30], {"dead": 0.0}),
    "3 groups of 20, and 150 nearly dead": ([20, 20, 20, 150], {"dead": 0.002}),
    "3 groups of 20, one a twentieth as noisy": ([20] * 3, {"quiet": 0.05}),
    "3 groups of 20, 2% spikes": ([20] * 3, {"spikes": 0.02}),
    "3 groups of 20, 2% spikes, shared times": ([20] * 3, {"spikes": 0.02, "shared": True}),
}
SINGLE = {
    "usual": {},
    "shared times": {"shared": True},
    "3 to 6 points": {"points": (3, 6)},
    "rough": {"own": og.Matern(0.5, 0.5, 0.2)},
    "smooth, little noise": {"own": og.RBF(0.5, 0.3), "noise": 0.01},
    "t(4) noise": {"tails": 4, "noise": 0.3},
    "t(4) series": {"wild": 4},
    "amplitudes vary by 50%": {"amplitude": 0.5},
    "phases vary": {"phase": 0.05},
    "2% spikes, shared times": {"spikes": 0.02, "shared": True},
}


def draw(kernel, times, rng):
    return og.GP(kernel)(times).sample(1, rng=rng)[0]


def simulate(
    sizes, seed, points=(10, 20), shared=False, window=1.0, own=USUAL, noise=0.15,
    common=0.0, tails=None, wild=None, amplitude=0.0, phase=0.0, dead=None, quiet=1.0, spikes=0.0,
):  # fmt: skip
    """A long table and each series' group. The groups' curves are draws with sd 1 and length 0.15.

    The first group strays `quiet` times as far as the rest. With `dead`, the last is only noise of that sd.
    """
    rng, grid, shape = np.random.default_rng(seed), np.linspace(-0.25, 1.25, 301), og.RBF(1.0, 0.15)
    base = common * draw(shape, grid, rng)
    means, truth, parts = [base + draw(shape, grid, rng) for _ in sizes], np.repeat(range(len(sizes)), sizes), []
    for series, group in enumerate(truth):
        t = window * rng.random(rng.integers(points[0], points[1] + 1)) + (1 - window) * rng.random()
        t = np.linspace(0, 1, points[1]) if shared else np.sort(t)
        errors = rng.standard_t(tails, len(t)) if tails else rng.standard_normal(len(t))
        stray = (draw(own, t, rng) + noise * errors) / (np.sqrt(rng.chisquare(wild) / wild) if wild else 1)
        mean = np.exp(amplitude * rng.normal()) * np.interp(t + phase * rng.normal(), grid, means[group])
        y = mean + stray * (quiet if group == 0 else 1) + (8 * (rng.random(len(t)) < spikes) if spikes else 0)
        y = dead * errors if dead is not None and group == len(sizes) - 1 else y
        parts.append(np.column_stack([np.full(len(t), series), t, y]))
    return pd.DataFrame(np.vstack(parts), columns=["series", "t", "y"]), truth


def ours(table):
    return og.cluster(table, "y", "series").labels.to_numpy()


def labels_of_pieces(table, every, count):
    return og.cluster(table, "temp_c", every=every, clusters=count).labels


def peer(table, points=12, most=10):
    grid = np.linspace(table.t.min(), table.t.max(), points)
    rows = np.array([np.interp(grid, one.t, one.y) for _, one in table.groupby("series")])
    models = [
        GaussianMixture(count, covariance_type=kind, random_state=0).fit(rows)
        for count in range(1, min(most, len(rows) // 2) + 1)
        for kind in ("tied", "diag")
    ]
    return min(models, key=lambda model: model.bic(rows)).predict(rows)


def recovery(seeds, methods):
    for name, (sizes, design) in GROUPS.items():
        cases, row = [simulate(sizes, seed, **design) for seed in seeds], [name]
        for method in methods:
            more = {"most": len(sizes) + 4} if method is peer else {}
            found = [method(table, **more) for table, _ in cases]
            scores = [adjusted_rand_score(truth, labels) for (_, truth), labels in zip(cases, found, strict=True)]
            right = sum(len(set(labels)) == len(sizes) for labels in found)
            row += [f"{np.mean(scores):.3f}", f"{min(scores):.2f}", f"{right}/{len(cases)}"]
        yield row


def single(seeds, methods):
    for name, design in SINGLE.items():
        tables = [simulate([(20, 60, 200)[seed % 3]], seed, **design)[0] for seed in seeds]
        yield [name, *(f"{sum(len(set(method(t))) > 1 for t in tables)}/{len(tables)}" for method in methods)]


def beijing(data, methods):
    """Agreement: the share of pieces that are in the commonest cluster of their calendar month."""
    table = read_table(data, "beijing_temp_hourly").assign(time=lambda rows: pd.to_datetime(rows.time))
    for every, code in [("day", "D"), ("month", "M")]:
        starts = table.time.dt.to_period(code).dt.start_time
        months = pd.DatetimeIndex(starts.unique()).month
        runs = {
            f"ogive, clusters={count}": timed(partial(labels_of_pieces, table, every, count)) for count in (None, 4)
        }
        if peer in methods:
            pieces = pd.DataFrame(
                {"series": starts, "t": (table.time - starts).dt.total_seconds(), "y": table.temp_c}
            )
            runs["peer"] = timed(partial(peer, pieces, 24))
        for name, (labels, seconds) in runs.items():
            counts = pd.crosstab(np.asarray(labels), months)
            summer, winter = counts[[6, 7, 8]].sum(axis=1), counts[[12, 1, 2]].sum(axis=1)
            apart = np.maximum(summer, winter).sum() / (summer + winter).sum()
            yield [
                every,
                name,
                len(counts),
                counts.max().sum() / len(months),
                counts.sum(axis=1).max() / len(months),
                apart,
                seconds,
            ]


def growth(methods):
    for count, points in [(500, 15), (2000, 15), (8000, 15), (100, 60), (100, 240), (100, 960)]:
        table, truth = simulate([count // 4] * 4, 0, points=(points * 2 // 3, points * 4 // 3))
        runs = [timed(partial(method, table)) for method in methods]
        yield [
            count,
            points,
            *(cell for labels, seconds in runs for cell in (seconds, adjusted_rand_score(truth, labels))),
        ]


if __name__ == "__main__":
    parser = options(__doc__, ["recovery", "single", "beijing", "growth"])
    parser.add_argument("--seeds", type=int, nargs=2, default=(2000, 2010), metavar=("FIRST", "END"))
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    seeds, methods = range(*given.seeds), {ours: "ogive"} | ({} if given.no_peer else {peer: "peer"})
    if "recovery" in given.only:
        columns = [f"{name} {what}" for name in methods.values() for what in ("mean ARI", "least", "right count")]
        print_table(["design", *columns], recovery(seeds, methods), "recovery")
    if "single" in given.only:
        print_table(
            ["one group", *(f"split by {name}" for name in methods.values())], single(seeds, methods), "single"
        )
    if "beijing" in given.only:
        header = ["pieces", "method", "clusters", "agreement", "by chance", "summer from winter", "seconds"]
        print_table(header, beijing(given.data, methods), "beijing")
    if "growth" in given.only:
        columns = [f"{name} {what}" for name in methods.values() for what in ("seconds", "ARI")]
        print_table(["series", "points", *columns], growth(methods), "growth")
