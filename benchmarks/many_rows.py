"""Many rows in several columns: the Vecchia solver beside GPBoost."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

from benchmarks.harness import Split, read_table, scores, timed, uci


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
    length_per_column: bool = True
    linear_mean: bool = False


CASES = {
    "sites": Case(lambda _: sites(100_000, 10_000), 1.5, length_per_column=False),
    "satellite": Case(satellite, 0.5, length_per_column=False, linear_mean=True),
    "kin40k": Case(lambda data: uci(data, "kin40k").standardised(), 2.5),
    "protein": Case(lambda data: uci(data, "protein").standardised(), 1.5),
    "pol": Case(lambda data: uci(data, "pol").standardised(), 1.5),
}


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
