"""Every kind of model, with every kernel in the catalogue, answers identically in the process that loads it."""

import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ogive as og
from ogive.kernels.catalogue import KERNELS
from ogive.likelihoods.catalogue import LIKELIHOODS

ROWS = 24
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": _rng.uniform(1, 5, ROWS), "b": _rng.uniform(1, 5, ROWS), "site": ["p", "q"] * 12})
NEW = pd.DataFrame({"a": [1.5, 3.0, 5.5], "b": [4.0, 2.0, 1.0], "site": ["q", "p", "q"]})
TABLE, NEW = (one.assign(when=pd.Timestamp("2024-12-01") + pd.to_timedelta(8 * one.a, "D")) for one in (TABLE, NEW))
F = np.sin(TABLE.a - TABLE.b).to_numpy()
Y = F + _rng.normal(0, 0.03, ROWS)
COUNTS = _rng.poisson(np.exp(1.5 + F))

# A kernel is written by its name alone and gets column a, unless it is listed here.
NEEDS = {
    "categorical": ("categorical + linear(columns=a)", ["a", "site"]),
    "related": ("matern * related", ["a", "site"]),
    "changepoint": ("changepoint(matern, rbf)", ["a"]),
    "warped": ("warped(matern, log)", ["a"]),
    "indicators": ("indicators", ["site"]),
    "days": ('days(holidays="GB") + days(events=[["sale", ["2024-12-13"]]], windows=[["sale", -3, 1]])', ["when"]),
    "week": ('week(zone="Asia/Tokyo")', ["when"]),
    "ranked": ("ranked(additive)", ["a", "b"]),
    "unskewed": ("unskewed(matern, maps=[[1, 0.5]])", ["a"]),
    "sphere": ("sphere(matern)", ["a", "b"]),
    "deep": ("deep(matern, features=1, units=0)", ["a", "b"]),
}
# A likelihood gets Y, unless it is listed here.
TARGETS = {
    "bernoulli": np.where(Y > 0, "yes", "no"),
    "multiclass": np.array(["low", "middle", "high"])[np.digitize(Y, [-0.4, 0.4])],
    "poisson": COUNTS,
    "negative_binomial": COUNTS,
    "binomial": COUNTS,
    "beta_binomial": COUNTS,
    "ordinal": pd.Categorical.from_codes(
        np.digitize(Y, [-0.5, 0, 0.5]), ["low", "fair", "good", "high"], ordered=True
    ),
}


def of_likelihood(name):
    extras = {"trials": 30} if name in ("binomial", "beta_binomial") else {}
    return lambda x, kernel: og.GP(kernel, name).fit(x, TARGETS.get(name, Y), **extras)


def preferences(x, kernel, person=None):
    first = np.tile(np.arange(ROWS), 2)
    second = (first + np.repeat([1, 6], ROWS)) % ROWS
    wins = np.round(40 / (1 + np.exp(3 * (F[second] - F[first]))))
    sides = (x.iloc[rows].reset_index(drop=True) for rows in (first, second))
    return og.fit_preferences(*sides, wins=wins, losses=40 - wins, ties=first % 2, person=person, kernel=kernel)


def groups(x, kernel):
    halves = x.assign(half=np.arange(ROWS) // 12)
    return og.fit_groups(halves, Y, "half", kernel=kernel, likelihood="gaussian", transform="none", workers=1)


KINDS = {name: of_likelihood(name) for name, one in LIKELIHOODS.items() if name == one.name} | {
    "log": lambda x, kernel: og.fit(x, np.exp(Y), 0.01, kernel=kernel, transform="log", likelihood="gaussian"),
    "vecchia": lambda x, kernel: og.GP(kernel, solver="vecchia").fit(x, Y),
    "state_space": lambda x, kernel: og.GP(kernel, solver="state_space").fit(x, Y),
    "outputs": lambda x, kernel: og.fit(x, {"u": Y, "v": COUNTS + Y}, kernel=kernel, transform="none"),
    "groups": groups,
    "preferences": preferences,
    "tastes": lambda x, kernel: preferences(x, kernel, ["one", "other"] * ROWS),
}


def answers(model, columns):
    new = NEW[columns]
    if isinstance(model, og.Preferences):
        return pd.DataFrame(model.probabilities(new, new[::-1].reset_index(drop=True)))
    if isinstance(model, og.Groups):
        return model.predict(new.assign(half=[0, 1, 1]))
    return model.predict(new).to_frame()


def written(name):
    return NEEDS.get(name, (name, ["a"]))


def is_refused(kind, name, error):
    """The combinations that docs/features.md and docs/related.md rule out."""
    if kind == "state_space":
        return "cannot be used" in str(error)
    return name == "related" and "has one scale" in str(error)


@pytest.fixture(scope="module")
def before_and_after(tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("models"), {kind: {} for kind in KINDS}
    for kind, name in itertools.product(KINDS, KERNELS):
        kernel, columns = written(name)
        try:
            model = KINDS[kind](TABLE[columns], kernel)
        except og.OgiveError as error:
            assert is_refused(kind, name, error), f"{kind} with {name}"
            continue
        model.save(folder / f"{kind}-{name}.ogive")
        before[kind][name] = answers(model, columns)
    return before, pickle.loads(subprocess.check_output([sys.executable, __file__, folder]))


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_process_answers_identically(before_and_after, kind):
    before, after = before_and_after
    assert "matern" in before[kind]
    for name, expected in before[kind].items():
        assert_frame_equal(after[kind, name], expected, rtol=1e-9, atol=1e-12, obj=name)


def test_the_networks_here_have_weights_to_lose():
    kernel, columns = written("deep")
    for kind in "noise", "preferences", "tastes":
        assert " 0 weights in use" not in repr(KINDS[kind](TABLE[columns], kernel).gp)


if __name__ == "__main__":
    paths = {tuple(path.stem.split("-")): path for path in Path(sys.argv[1]).iterdir()}
    found = {(kind, name): answers(og.load(path), written(name)[1]) for (kind, name), path in paths.items()}
    sys.stdout.buffer.write(pickle.dumps(found))
