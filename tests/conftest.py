from pathlib import Path

import matplotlib
import pandas as pd
import pytest

matplotlib.use("agg")


@pytest.fixture(scope="session")
def co2():
    return pd.read_csv(Path(__file__).parents[1] / "examples" / "co2.csv", parse_dates=["date"])
