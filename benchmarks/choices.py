"""`og.fit` with no kernel given, on real maps and tables, beside one plain Matérn-5/2 fit and GPBoost."""

from functools import partial

import numpy as np

import ogive as og
from benchmarks.harness import cached, options, print_table, read_table, timed, uci
from benchmarks.many_rows import CASES, run_gpboost

TABLES = ["yacht", "energy", "concrete", "airfoil"]


def rmse(prediction, y):
    return float(np.sqrt(np.mean((prediction.mean - y) ** 2)))


def meuse(args):
    table = read_table(args.data, "meuse")
    table["root_dist"], zinc = np.sqrt(table.dist), np.log(table.zinc)
    rows = []
    for columns, target in [(["x", "y"], 0.394), (["x", "y", "root_dist", "ffreq", "soil"], 0.335)]:
        found = rmse(og.fit(table[columns], zinc).loo(), zinc)
        rows.append([f"Meuse, leave-one-out RMSE from {', '.join(columns)}", target, found, found <= target])
    return rows


def satellite(args):
    train, test = (read_table(args.data, f"heaton_satellite_{part}") for part in ("train", "test"))
    post, seconds = timed(partial(og.fit, train[["lon", "lat"]], train.temp))
    print(post.gp, *post.notes["search"], sep="\n")
    prediction, y = post.predict(test), test.temp.to_numpy()
    crps = float(prediction.crps(y).mean())
    lower, upper = prediction.interval(0.95)
    case = CASES["satellite"]
    peer = cached("gpboost_satellite", partial(run_gpboost, case, case.load(args.data)), args.rerun_peers)
    error, ratio = rmse(prediction, y), peer["fit"] / seconds
    return [
        [f"satellite RMSE (coverage {np.mean((lower <= y) & (y <= upper)):.1%})", 1.61, error, error <= 1.61],
        ["satellite CRPS", 0.84, crps, crps <= 0.84],
        [f"satellite fit ({seconds:.0f} s), times faster than GPBoost's", 5, ratio, ratio >= 5],
    ]


def tables(args):
    rows, verdicts = [], []
    for name in TABLES:
        found = []
        for split in range(3):
            x, y, x_test, y_test = uci(args.data, name, split)
            for fit in (og.GP().fit, og.fit):
                post, seconds = timed(partial(fit, x, y))
                prediction = post.predict(x_test)
                found.append([seconds, rmse(prediction, y_test), -prediction.logpdf(y_test).mean()])
        plain, chosen = np.mean(found[::2], axis=0), np.mean(found[1::2], axis=0)
        rows.append([name, *np.column_stack([plain, chosen]).ravel()])
        cost = chosen[0] / plain[0]
        verdicts.append([f"{name}, the search in single fits", 10, cost, cost <= 10])
    print_table(["set", "plain s", "chosen s", "plain RMSE", "chosen", "plain NLPD", "chosen"], rows, "tables")
    return verdicts


if __name__ == "__main__":
    cases = {"meuse": meuse, "satellite": satellite, "tables": tables}
    arguments = options(__doc__, cases).parse_args()
    print_table(
        ["measure", "target", "found", ""],
        [row for name in arguments.only for row in cases[name](arguments)],
        "targets",
    )
