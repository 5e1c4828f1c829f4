"""Runs one of statsforecast's models on monthly series: a JSON line in, a JSON line out.

statsforecast holds pandas below version 3, so it lives in an environment of its own and this file imports no ogive.
"""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast import models


def forecast(name: str, values: list[float], horizon: int, key: int = 0) -> dict:
    start = time.process_time()
    found = getattr(models, name)(season_length=12).forecast(np.array(values, float), horizon, level=[95])
    columns = {"mean": found["mean"], "lower": found["lo-95"], "upper": found["hi-95"]}
    seconds = time.process_time() - start
    return {"key": key, "seconds": seconds} | {title: list(map(float, one)) for title, one in columns.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    forecast(
        sys.argv[1], list(100 + np.sin(np.arange(40.0) ** 2)), 1
    )  # whatever is loaded on first use is not timed
    for line in sys.stdin:
        print(json.dumps(forecast(sys.argv[1], **json.loads(line))), flush=True)
