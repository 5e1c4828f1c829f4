"""Many rows in several columns: the Vecchia solver beside GPBoost, its growth, and the switch from dense.

python -m benchmarks.many_rows --data DIR
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

import ogive as og
from benchmarks.harness import Split, cached, options, peak_memory, print_table, read_table, scores, timed, uci
from ogive.solvers.base import MOST_EXACT_ROWS
from ogive.solvers.choice import MOST_DENSE_ROWS


def sites(n: int, n_test: int) -> Split:
    """Noisy values of one Matérn-3/2 field (length 0.05, sd 1, noise 0.1) at random sites in a square."""
    rng = np.random.default_rng(0)
    cells, side = 2048, 1.25  # The field wraps around, so it is drawn on a larger square.
    frequency = 2 * np.pi * np.fft.fftfreq(cells, side / cells)
    root_spectrum = (3 / 0.05**2 + frequency[:, None] ** 2 + frequency[: cells // 2 + 1] ** 2) ** -1.25
    field = np.fft.irfft2(root_spectrum * np.fft.rfft2(rng.standard_normal((cells, cells))))
    x = rng.random((n + n_test, 2))
    y = map_coordinates(field / field.std(), x.T * cells / side, mode="grid-wrap")
    y += 0.1 * rng.standard_normal(len(y))
    return Split(x[:n], y[:n], x[n:], y[n:])


def satellite(data: Path) -> Split:
    train, test = (read_table(data, f"heaton_satellite_{part}").to_numpy(float) for part in ("train", "test"))
    return Split(train[:, :2], train[:, 2], test[:, :2], test[:, 2])


@dataclass(frozen=True)
class Case:
    load: Callable[[Path], Split]
    nu: float
    most_rmse: float | None  # None: within 1% of GPBoost's, and only the fit is timed
    length_per_column: bool = True
    linear_mean: bool = False

    def model(self, solver: str = "auto") -> og.GP:
        kernel = og.Matern(self.nu, length=None if self.length_per_column else og.Learn())
        return og.GP(kernel, mean="linear" if self.linear_mean else "constant", solver=solver)


CASES = {
    "sites": Case(lambda _: sites(100_000, 10_000), 1.5, None, length_per_column=False),
    "satellite": Case(satellite, 0.5, 1.65, length_per_column=False, linear_mean=True),
    "kin40k": Case(lambda data: uci(data, "kin40k").standardised(), 2.5, 0.09),
    "protein": Case(lambda data: uci(data, "protein").standardised(), 1.5, 0.545),
    "pol": Case(lambda data: uci(data, "pol").standardised(), 1.5, 0.085),
}


def run_ogive(case: Case, split: Split) -> dict[str, float]:
    def fit() -> og.Posterior:
        post = case.model().fit(split.x, split.y)
        assert np.isfinite(post.log_evidence)  # conditioning is lazy, and belongs to the fit
        return post

    post, fit_seconds = timed(fit)
    predicted, predict_seconds = timed(lambda: post.predict(split.x_test))
    measured = {
        "fit": fit_seconds,
        "predict": predict_seconds,
        **scores(split.y_test, predicted.mean, predicted.sd),
    }
    print({name: round(value, 4) for name, value in measured.items()}, post.approximation, flush=True)
    return measured


def run_gpboost(case: Case, split: Split) -> dict[str, float]:
    """GPBoost with its default 20 neighbours (40 to predict). Centred targets need no mean."""
    import gpboost

    def basis(x: np.ndarray) -> np.ndarray | None:
        return np.column_stack([np.ones(len(x)), x - split.x.mean(axis=0)]) if case.linear_mean else None

    def fit() -> gpboost.GPModel:
        model = gpboost.GPModel(
            gp_coords=split.x,
            cov_function="matern_ard" if case.length_per_column else "matern",
            cov_fct_shape=case.nu,
            gp_approx="vecchia",
        )
        return model.fit(y=split.y, X=basis(split.x))

    model, fit_seconds = timed(fit)
    predicted, predict_seconds = timed(
        lambda: model.predict(gp_coords_pred=split.x_test, X_pred=basis(split.x_test), predict_var=True)
    )
    measured = scores(split.y_test, predicted["mu"], np.sqrt(predicted["var"]))
    return {"fit": fit_seconds, "predict": predict_seconds, **measured}


def load_compiled_code() -> None:
    """Compiling happens once for an installation, so it is not timed."""
    x = np.random.default_rng(0).random((300, 2))
    og.GP(og.Matern(1.5), solver="vecchia").fit(x, np.sin(9 * x[:, 0])).predict(x + 1)


def beside_gpboost(names: list[str], data: Path, rerun: bool) -> None:
    rows = []
    for name in names:
        case = CASES[name]
        split = case.load(data)
        ours, peer = run_ogive(case, split), cached(f"gpboost_{name}", partial(run_gpboost, case, split), rerun)
        seconds, peer_seconds = (run["fit"] + run["predict"] * bool(case.most_rmse) for run in (ours, peer))
        most_rmse, faster = case.most_rmse or 1.01 * peer["rmse"], peer_seconds / seconds
        rows += [
            [name, "seconds", seconds, peer_seconds, f"10 times faster: {faster:.1f}", faster >= 10],
            ["", "RMSE", ours["rmse"], peer["rmse"], f"at most {most_rmse:.4g}", ours["rmse"] <= most_rmse],
            ["", "coverage", ours["coverage"], peer["coverage"], "0.92 to 0.98", 0.92 <= ours["coverage"] <= 0.98],
            ["", "CRPS", ours["crps"], peer["crps"], "", ""],
        ]
    print_table(["case", "measure", "ogive", "GPBoost", "target", ""], rows, "peers")


def fit_and_predict_sites(n: int) -> dict[str, float]:
    load_compiled_code()
    return run_ogive(CASES["sites"], sites(n, n))


def growth() -> None:
    (small, _), (large, gigabytes) = (peak_memory(fit_and_predict_sites, n) for n in (100_000, 1_000_000))
    before, after = (run["fit"] + run["predict"] for run in (small, large))
    print_table(
        ["1e6 sites and 1e6 predictions", "measured", "target", ""],
        [
            [f"{after:.1f} s against {before:.1f} s for 1e5", after / before, "at most 13", after <= 13 * before],
            ["peak GB", gigabytes, "under 4", gigabytes < 4],
            ["coverage", large["coverage"], "0.92 to 0.98", 0.92 <= large["coverage"] <= 0.98],
        ],
        "million",
    )


def switch(data: Path) -> None:
    """Both solvers on as many rows as "auto" keeps exact: root mean square differences between predictions."""
    rows = []
    for name, case in CASES.items():
        split, rng = case.load(data), np.random.default_rng(0)
        kept, new = rng.permutation(len(split.y))[:MOST_DENSE_ROWS], rng.permutation(len(split.y_test))[:400]
        x, y, x_new, y_new = split.x[kept], split.y[kept], split.x_test[new], split.y_test[new]
        dense, seconds = timed(partial(case.model("dense").fit, x, y))
        exact, held = dense.predict(x_new), dense.gp.fixed()
        same = og.GP(held.kernel, held.likelihood, mean=held.mean, solver="vecchia")
        for label, model in [("dense's", same), ("its own", case.model("vecchia"))]:
            near = model.fit(x, y).predict(x_new)
            errors = (near.mean - exact.mean) / exact.sd, near.sd / exact.sd - 1
            of_mean, of_sd = (float(np.sqrt(np.mean(error**2))) for error in errors)
            rmse = [scores(y_new, p.mean, p.sd)["rmse"] for p in (near, exact)]
            rows.append([name, label, of_mean, of_mean <= 0.1, of_sd, of_sd <= 0.05, *rmse, seconds])
    header = [
        "case",
        "parameters",
        "means, in sds",
        "≤ 0.1",
        "sds",
        "≤ 0.05",
        "RMSE",
        "dense RMSE",
        "dense seconds",
    ]
    print_table(header, rows, "switch")


def beyond_exact(data: Path) -> None:
    """One row more than is predicted exactly, at the parameters that 2,000 rows give."""
    rows = []
    for name in "kin40k", "protein", "pol":
        split, rng = CASES[name].load(data), np.random.default_rng(0)
        kept, new = rng.permutation(len(split.y)), rng.permutation(len(split.y_test))[:600]
        x, y, x_new, y_new = split.x[kept], split.y[kept], split.x_test[new], split.y_test[new]
        held = CASES[name].model("auto").fit(x[:2000], y[:2000]).gp.fixed()
        exact, near = (held.fit(x[:n], y[:n]).predict(x_new) for n in (MOST_EXACT_ROWS, MOST_EXACT_ROWS + 1))
        errors = (near.mean - exact.mean) / exact.sd, near.sd / exact.sd - 1
        of_mean, of_sd = (float(np.sqrt(np.mean(error**2))) for error in errors)
        rmse = [scores(y_new, p.mean, p.sd)["rmse"] for p in (exact, near)]
        rows.append([name, of_mean, of_mean <= 0.1, of_sd, of_sd <= 0.05, *rmse])
    header = ["case", "means, in sds", "≤ 0.1", "sds", "≤ 0.05", "RMSE on 10,000 rows", "on 10,001"]
    print_table(header, rows, "exact")


def main() -> None:
    asked = options(__doc__, [*CASES, "growth", "switch", "exact"]).parse_args()
    load_compiled_code()
    if names := [name for name in asked.only if name in CASES]:
        beside_gpboost(names, asked.data, asked.rerun_peers)
    if "growth" in asked.only:
        growth()
    if "switch" in asked.only:
        switch(asked.data)
    if "exact" in asked.only:
        beyond_exact(asked.data)


if __name__ == "__main__":
    main()
