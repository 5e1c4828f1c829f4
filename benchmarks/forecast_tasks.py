"""Fifteen forecasting tasks, some with known columns, beside Chronos-2 and Prophet.

The score is the quantile loss at the nine deciles, over the past's seasonal naive error. Defaults were chosen on
--part develop: other series, or the windows before the tested ones. A peer's results are stored, and it runs in an
environment of its own (`pip install chronos-forecasting prophet pyarrow`), so ogive is imported late.
"""

import argparse
import json
import os
import sys
import warnings
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

RESULTS = Path(__file__).parent / "results"
DECILES = np.arange(1, 10) / 10
MOST_ROWS = 2048  # of history, for every model


class Job(NamedTuple):
    key: str
    past: pd.DataFrame
    future: pd.DataFrame
    known: list[str]
    season: int


def jobs(data, task, part):
    """In a fixed random order, so that the first so many are a fair sample."""
    about = json.loads((data / "series" / "tasks.json").read_text())[task]
    table, horizon, count = pd.read_parquet(data / "series" / f"{task}.parquet"), about["horizon"], about["windows"]
    series = [(name, rows) for name, rows in table.groupby("unique_id") if rows.y.min() > -2e9]
    if count == 1:
        places = [(one, horizon) for one in (series if part == "all" else series[part == "report" :: 2])]
    elif part != "develop":
        places = [(one, horizon * k) for one in series for k in range(1, count + 1)]
    elif len(series[0][1]) > (2 * count + 6) * horizon:
        places = [(one, horizon * k) for one in series for k in range(count + 1, 2 * count + 1)]
    else:  # too short for as many earlier windows
        places = []
    for place in np.random.default_rng(0).permutation(len(places)):
        (name, rows), back = places[place]
        past, future = rows.iloc[:-back].iloc[-MOST_ROWS:], rows.iloc[-back:].iloc[:horizon]
        job = Job(f"{name}/{back}", past, future, about["known"], about["season"])
        if naive_error(job) > 0 and future.y.notna().any():
            yield job


def naive_error(job):
    return job.past.y.diff(job.season).abs().mean()


def ogive(job):
    import ogive as og

    columns = ["ds", *job.known]
    return og.forecast(job.past[columns], job.past.y, future=job.future[columns], backtest=False).quantile(DECILES)


@cache
def _pipeline():
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos(batch):
    """Several jobs at once, which is how it runs fastest."""

    def given(job):
        sides = {"past_covariates": job.past, "future_covariates": job.future} if job.known else {}
        known = {side: {name: rows[name].to_numpy("f4") for name in job.known} for side, rows in sides.items()}
        return {"target": job.past.y.to_numpy("f4")} | known

    inputs, horizon = list(map(given, batch)), len(batch[0].future)
    return [one[0].numpy() for one in _pipeline().predict_quantiles(inputs, horizon, DECILES.tolist())[0]]


def prophet(job):
    from prophet import Prophet

    rows = pd.concat([job.past, job.future])
    days = rows.ds[rows.get("holiday", 0 * rows.y) == 1].dt.normalize().unique()
    model = Prophet(holidays=pd.DataFrame({"holiday": "holiday", "ds": days}) if len(days) else None)
    for name in set(job.known) - {"holiday"}:
        model.add_regressor(name)
    model.fit(job.past.fillna(job.past[job.known].mean()))
    draws = model.predictive_samples(job.future.fillna(job.past[job.known].mean()))["yhat"]
    return np.quantile(draws, DECILES, axis=1).T


def scored(model, batch):
    """For each job: the loss, the MASE of the median, the 80% interval's coverage, and CPU seconds."""
    start = sum(os.times()[:4])  # Prophet fits in a child process
    found = model(batch) if model is chronos else list(map(model, batch))
    seconds = (sum(os.times()[:4]) - start) / len(batch)
    return [[*scores(job, np.asarray(one, float)), seconds] for job, one in zip(batch, found, strict=True)]


def scores(job, quantiles):
    seen = job.future.y.notna().to_numpy()
    errors = job.future.y.to_numpy(float)[seen, None] - quantiles[seen]
    losses = 2 * np.maximum(DECILES * errors, (DECILES - 1) * errors) / naive_error(job)
    return losses.mean(), losses[:, 4].mean(), np.mean((errors[:, 0] >= 0) & (errors[:, -1] <= 0))


def stored(name, task):
    path = RESULTS / f"tasks-{task}-{name}.jsonl"
    return dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}


def run_peer(model, task, chosen):
    RESULTS.mkdir(exist_ok=True)
    done = stored(model.__name__, task)
    left = sorted((job for job in chosen if job.key not in done), key=lambda job: len(job.past))
    size = 32 if left and len(left[-1].past) < 200 else 4
    with (RESULTS / f"tasks-{task}-{model.__name__}.jsonl").open("a") as file:
        for batch in (left[first : first + size] for first in range(0, len(left), size)):
            for job, row in zip(batch, scored(model, batch), strict=True):
                print(json.dumps([job.key, row]), file=file, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--part", choices=["develop", "report", "all"], default="report")
    parser.add_argument("--only", nargs="+", metavar="TASK[=COUNT]", help="the tasks, and how many jobs of each")
    parser.add_argument("--store", choices=["chronos", "prophet"], help="run this peer, and store its results")
    parser.add_argument("--peer", choices=["chronos", "prophet"], default="chronos", help="the one to compare with")
    args = parser.parse_args()
    model, rows = {"chronos": chronos, "prophet": prophet, None: ogive}[args.store], []
    warnings.simplefilter("ignore")
    scored(model, [next(jobs(args.data, "m3_yearly", "develop"))])  # whatever is loaded on first use is not timed
    for given in args.only or json.loads((args.data / "series" / "tasks.json").read_text()):
        task, _, count = given.partition("=")
        chosen = list(islice(jobs(args.data, task, args.part), int(count) if count else None))
        if args.store:
            run_peer(model, task, chosen)
        if args.store or not chosen:
            continue
        theirs = stored(args.peer, task)
        own = np.mean(scored(ogive, chosen), axis=0)
        peer = np.mean([theirs.get(job.key, [np.nan] * 4) for job in chosen], axis=0)
        held = f"{own[2]:.0%}", f"{peer[2]:.0%}"
        rows.append([task, len(chosen), own[0], own[0] / peer[0], own[1], peer[1], *held, own[3], peer[3] / own[3]])
        print(*rows[-1], file=sys.stderr, flush=True)
    if rows:
        from benchmarks.harness import print_table

        loss, speed = np.exp(np.log([[row[3], row[-1]] for row in rows]).mean(axis=0))
        name = args.peer if args.part == "report" else args.part
        header = [
            "task",
            "forecasts",
            "loss",
            "over the peer's",
            "MASE",
            "its",
            "80% held",
            "its",
            "CPU s",
            "speed",
        ]
        print_table(header, [*rows, ["geometric mean", "", "", loss, *[""] * 5, speed]], name)


if __name__ == "__main__":
    main()
