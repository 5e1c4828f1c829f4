import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def sales():
    """Stores of very different sizes, each on its own calendar, with their rows mixed."""
    rng, frames = np.random.default_rng(0), []
    for size, (store, calendar) in enumerate([("007", "MS"), ("7", "ME"), ("NA", "B")]):
        steps = np.arange(20 + 2 * size)
        values = 100.0**size * (20 + 0.3 * steps + 2 * np.sin(steps / 2) + rng.normal(0, 0.3, len(steps)))
        dates = pd.date_range("2019-01-01", periods=len(steps), freq=calendar)
        frames.append(pd.DataFrame({"store": store, "date": dates, "sales": values.round(2)}))
    return pd.concat(frames).sort_values("date", kind="stable").reset_index(drop=True)


@pytest.fixture
def curves():
    """A table of so many small groups, numbered from 0."""

    def make(count, rows=15):
        rng = np.random.default_rng(1)
        group, x = np.repeat(np.arange(count), rows), rng.uniform(0, 6, count * rows)
        return pd.DataFrame({"g": group, "x": x, "y": group + np.sin(x + group) + rng.normal(0, 0.1, len(x))})

    return make
