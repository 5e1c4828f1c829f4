import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ogive as og
from ogive.optimize.description import read_description
from ogive.tables.runs import space_of

RELEASED = Path(__file__).parents[1] / "model" / "version_1"
NEW_ROWS = json.loads((RELEASED / "expected.json").read_text())["x"]
SPACE = {
    "maximize": "yield",
    "noisy": True,
    "parameters": {
        "heat": {"low": 20, "high": 80, "step": 5},
        "rate": {"low": 0.001, "high": 1.0, "log": True},
        "count": {"low": 1, "high": 9, "integer": True},
        "solvent": {"choices": ["water", "ethanol", 3]},
    },
    "constraints": [
        {"sum": ["heat", "count"], "at_most": 60},
        {"sum": {"rate": 2, "count": 1}, "at_least": 2},
        {"measured": "cost", "at_most": 3},
    ],
}
IN_TOML = [
    True,
    0,
    -1,
    2,
    0.5,
    10**12,
    10**400,
    1e149,
    1e-300,
    5e-324,
    np.inf,
    np.nan,
    "",
    "heat",
    [],
    [[]],
    {},
    [{}],
]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


def test_space_files_give_runs_or_are_refused(survives, spoiled, tmp_path):
    def suggest(given):
        path = tmp_path / "space.toml"
        path.write_text("\n".join(f"{key} = {toml(value)}" for key, value in given[-1].items()))
        plan = read_description(str(path))
        space = space_of(plan)
        assert list(og.Optimizer(space, constraints=plan.limits, rng=0).ask()) == space.names

    survives(lambda rng: spoiled(SPACE, rng, IN_TOML), suggest, 150)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("noisy = " + "[" * 500_000, "TOML"),
        ("noisy = " + "{a = " * 100_000, "TOML"),
        ("[parameters" + ".a" * 500_000 + "]", "nests"),
        ("#" * 10**7, "bytes"),
        ("[parameters]\n" + "".join(f"a{j} = {{low = 0, high = 1}}\n" for j in range(5000)), "500"),
    ],
    ids=lambda text: text[:12],
)
def test_huge_space_files_are_refused(text, cause, tmp_path):
    (tmp_path / "space.toml").write_text(text)
    with pytest.raises(og.OgiveError, match=cause):
        space_of(read_description(str(tmp_path / "space.toml")))


def use_model(path):
    model = og.load(path)
    model.predict(NEW_ROWS).to_frame()
    str(model.summary())


@pytest.mark.filterwarnings("ignore:.*a new category")
@pytest.mark.parametrize("name", ["table", "log", "labels", "counts", "series"])
def test_model_headers_are_used_or_refused(survives, spoiled, tmp_path, name):
    members = members_of(RELEASED / f"{name}.ogive")
    header = json.loads(members["model.json"])

    def use(given):
        use_model(zipped(tmp_path / "model", members | {"model.json": json.dumps(given[-1])}))

    survives(lambda rng: spoiled(header, rng), use, 60)


def test_preference_headers_are_used_or_refused(survives, spoiled, tmp_path):
    og.fit_preferences([[1.0], [2.0], [3.0]], [[0.0], [1.0], [1.0]]).save(tmp_path / "preferences")
    members = members_of(tmp_path / "preferences")

    def use(given):
        preferences = og.load(zipped(tmp_path / "model", members | {"model.json": json.dumps(given[-1])}))
        assert 0 <= preferences.prob_prefer([[1.0]], [[2.0]])[0] <= 1

    survives(lambda rng: spoiled(json.loads(members["model.json"]), rng), use, 60)


def test_changed_bytes_are_harmless_or_refused(survives, tmp_path):
    whole = (RELEASED / "table.ogive").read_bytes()
    expected = og.load(RELEASED / "table.ogive").predict(NEW_ROWS).mean

    def use(given):
        place, byte = given
        (tmp_path / "model").write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
        assert (og.load(tmp_path / "model").predict(NEW_ROWS).mean == expected).all()

    # Checksums guard the contents, so most changes go to the list of members at the end.
    survives(lambda rng: (len(whole) - rng.randint(1, rng.choice([400, len(whole)])), rng.randrange(256)), use, 200)


def test_huge_model_files_are_refused(tmp_path):
    members = members_of(RELEASED / "table.ogive")
    header = json.loads(members["model.json"])
    vast = json.dumps(header | {"arrays": header["arrays"] | {"x": [10**15, 10**15]}})
    for changed, compression in [
        ({"model.json": "[" * 10**6}, zipfile.ZIP_STORED),
        ({"model.json": vast}, zipfile.ZIP_STORED),
        ({"x.f64": bytes(10**7)}, zipfile.ZIP_DEFLATED),
    ]:
        with pytest.raises(og.OgiveError, match="damaged"):
            og.load(zipped(tmp_path / "model", members | changed, compression))


def test_saved_searches_go_on_or_are_refused(survives, spoiled, tmp_path):
    search = og.Optimizer({"a": og.Real(0, 1), "b": og.Choice(["p", "q"])}, initial=3, rng=0)
    for _ in range(5):
        params = search.ask()
        search.tell(params, params["a"])
    search.ask()
    search.save(tmp_path / "search")
    contents = json.loads((tmp_path / "search").read_text())

    def use(given):
        (tmp_path / "search").write_text(json.dumps(given[-1]))
        assert og.Optimizer.load(tmp_path / "search").ask()

    survives(lambda rng: spoiled(contents, rng), use, 100)
