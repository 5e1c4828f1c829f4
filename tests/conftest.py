import copy
import os
import random
import shutil
import traceback
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

from ogive import OgiveError

matplotlib.use("agg")

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2,
    0.5,
    10**12,
    10**400,
    1e308,
    -1e-320,
    "",
    "x",
    "é\0",
    [],
    [[]],
    [1, "a"],
    {},
    {"a": 1},
]


@pytest.fixture(scope="session")
def co2():
    return pd.read_csv(Path(__file__).parents[1] / "examples" / "co2.csv", parse_dates=["date"])


@pytest.fixture(scope="session")
def program():
    """The path of a program that Debian has a package for. Without it a test is skipped, except in CI."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: apt-get install {name}")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def survives():
    """Checks that `use(make(rng))` works or raises the library's own error, and that both happen.

    OGIVE_TRIALS=50 in the environment generates fifty times as much input.
    """

    def check(make, use, count):
        faults, outcomes = {}, set()
        for seed in range(count * int(os.environ.get("OGIVE_TRIALS", "1"))):
            given = make(random.Random(seed))
            try:
                use(given)
                outcomes.add("taken")
            except OgiveError:
                outcomes.add("refused")
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [f"{one.filename}:{one.lineno}" for one in frames if "site-packages" not in one.filename][
                    -1
                ]
                faults.setdefault(place, f"{place}: {error!r:.200} from seed {seed}: {given!r:.300}")
        assert not faults, "\n".join(faults.values())
        assert outcomes == {"taken", "refused"}

    return check


@pytest.fixture
def spoiled():
    """A copy of nested lists and dicts with one entry removed or replaced, and the way to that entry."""

    def places(node, path):
        for key in node if isinstance(node, dict) else range(len(node[:3])) if isinstance(node, list) else ():
            yield (*path, key)
            yield from places(node[key], (*path, key))

    def spoil(tree, rng, values=ODD_VALUES):
        node = tree = copy.deepcopy(tree)
        *way, last = rng.choice(list(places(tree, ())))
        for key in way:
            node = node[key]
        if rng.random() < 0.15:
            del node[last]
            return (*way, last), "removed", tree
        node[last] = rng.choice(values)
        return (*way, last), node[last], tree

    return spoil
