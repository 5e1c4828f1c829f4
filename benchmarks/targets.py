"""Amounts, counts and censored readings: what a floor costs, Jura's cadmium behind a limit, and car parts."""

import time
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import options, print_table, read_table

DECILES = np.arange(1, 10) / 10
LIMIT = 0.7


def series_of(data: Path, name: str) -> dict[str, pd.DataFrame]:
    return dict(iter(pd.read_parquet(data / "series" / f"{name}.parquet").groupby("unique_id")))


def windows(data: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Pasts without a negative value, and what came next: of amounts, and of quantities that can be negative."""
    rng = np.random.default_rng(0)
    beijing = read_table(data, "beijing_temp_hourly").temp_c.to_numpy()
    signed = [(beijing, 90, 168, 48), (beijing.reshape(-1, 24).mean(axis=1), 110, 90, 45)]
    for name, count, past, ahead in [("ett_1d", 8, 90, 28), ("ett_1h", 8, 168, 48), ("epf_short", 20, 168, 24)]:
        signed += [
            (one.y.to_numpy(), count, past, ahead) for one in series_of(data, name).values() if one.y.min() < 0
        ]
    for y, count, past, ahead in signed:
        stretches = (y[start : start + past + ahead] for start in rng.permutation(len(y) - past - ahead)[:400])
        usable = [one for one in stretches if 0 <= one[:past].min() < one[:past].max() and np.isfinite(one).all()]
        yield from (("can be negative", one[:past], one[past:]) for one in usable[:count])
    for name, ahead in {
        "m3_yearly": 6,
        "m3_quarterly": 8,
        "m3_monthly": 18,
        "hospital": 12,
        "m4_weekly": 13,
    }.items():
        every = [one.y.to_numpy()[-150:] for one in series_of(data, name).values()]
        yield from (("amounts", every[j][:-ahead], every[j][-ahead:]) for j in rng.permutation(len(every))[:100])


def floor(data: Path) -> None:
    """One model, with a floor and without, by how many of its sds the past stayed above zero."""
    rows = []
    for kind, past, future in windows(data):
        times = np.arange(len(past) + len(future), dtype=float)
        post = og.GP("matern(nu=1.5) + linear").fit(times[: len(past)], past + 1e-9)
        held = og.GP(post.gp.kernel.fixed(), post.gp.noise.fixed(), bounds=(0, None)).fit_data(post.data)
        free, held = (one.predict(times[len(past) :]) for one in (post, held))
        ratio = held.crps(future).sum() / free.crps(future).sum()
        rows.append((kind, past.min() / past.std(), ratio, free.interval()[0].min() < 0, future.min() < 0))
    table = pd.DataFrame(rows, columns=["kind", "gap", "ratio", "limit", "truth"])
    found = table.groupby(["kind", pd.cut(table.gap, [0, 1, 3, np.inf], right=False)], observed=True).agg(
        {"gap": "size", "ratio": "mean", "limit": "sum", "truth": "sum"}
    )
    header = ["kind", "sds above zero", "series", "CRPS with a floor", "negative limits without", "went negative"]
    print_table(header, found.rename_axis(["kind", "sds"]).reset_index().itertuples(index=False), "floor")


def jura(data: Path) -> None:
    train, test = read_table(data, "jura_train"), read_table(data, "jura_test")
    place, is_below = ["Xloc", "Yloc"], train.Cd < LIMIT
    fits = {
        "every value known": og.fit(train[place], train.Cd),
        "censored": og.fit(train[place], train.Cd.clip(LIMIT), censored=-1 * is_below),
        "half the limit": og.fit(train[place], train.Cd.mask(is_below, LIMIT / 2)),
        "the limit": og.fit(train[place], train.Cd.clip(LIMIT)),
        "left out": og.fit(train[place][~is_below], train.Cd[~is_below]),
    }
    rows = []
    for name, post in fits.items():
        found = post.predict(test[place])
        lower, upper = found.interval()
        biases = (found.mean - test.Cd).mean(), (found.median - test.Cd).median()
        scores = *biases, found.crps(test.Cd).mean(), test.Cd.between(lower, upper).mean()
        rows.append((name, *scores, post.gp.transform or "plain"))
    header = ["bias of the mean", "of the median", "CRPS", "coverage", "scale"]
    print_table([f"{is_below.sum()} of {len(train)} rows", *header], rows, "jura")


def carparts(data: Path, half: str = "report", count: int = 300) -> None:
    """The last 12 months of each series. A hash of its name says which half it is in."""
    every = series_of(data, "carparts")
    names = sorted(every, key=lambda name: zlib.crc32(str(name).encode()))
    rows, start = [], time.process_time()
    for name in names[half == "report" :: 2][:count]:
        series = every[name].query("y >= 0")  # a missing month holds the least integer
        past, future = series[:-12], series[-12:]
        if len(past) < 12:
            continue
        post = og.fit(past.ds, past.y, classify=False)
        found, y = post.predict(future.ds), future.y.to_numpy()
        quantiles = np.array([found.quantile(level) for level in DECILES])
        loss = 2 * (((y < quantiles) - DECILES[:, None]) * (quantiles - y)).mean(axis=0).sum()
        rows.append((loss, y.sum(), np.sum((found.mean - y) ** 2), found.interval()[0].min() < 0))
    loss, total, squares, negative = np.sum(rows, axis=0)
    header = ["series", "quantile loss", "RMSE", "with negative limits", "CPU seconds"]
    row = len(rows), loss / total, np.sqrt(squares / 12 / len(rows)), int(negative), time.process_time() - start
    print_table(header, [row], "carparts")


CASES = {"floor": floor, "jura": jura, "carparts": carparts}

if __name__ == "__main__":
    args = options(__doc__, CASES).parse_args()
    with warnings.catch_warnings(action="ignore"):
        for case in args.only:
            CASES[case](args.data)
