import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og

FRAME = pd.DataFrame(
    {
        "when (local)": pd.date_range("2024-01-01", periods=12, freq="17D", tz="Asia/Kolkata"),
        "dose": [1, 2, np.nan, 4, 5, 3, 2, 1, 6, 2, 3, 4],
        'si"te': list("abcabcabcab") + [None],  # noqa: RUF005
    }
)
Y = [1, 3, 2, 5, 4, np.nan, 2, 1, 6, 3, 3, 4]


@pytest.fixture
def saved(tmp_path):
    post = og.fit(FRAME, Y, 0.1, kernel="matern + periodic(period=1y, columns='when (local)')", mean="linear")
    post.save(tmp_path / "model", notes={**post.notes, "by": "test"})
    return post, tmp_path / "model"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def test_round_trip(saved):
    post, path = saved
    loaded = og.load(path)
    assert loaded.predict(FRAME).to_frame().equals(post.predict(FRAME).to_frame())
    assert (loaded.summary(), loaded.gp, loaded.notes) == (post.summary(), post.gp, {**post.notes, "by": "test"})


def test_own_functions_are_saved_by_name(tmp_path):
    def slope(x):
        return 2 * x

    post = og.GP(og.Warped(og.RBF(), lambda x: x**2), mean=slope).fit([1, 2, 3, 4], [2, 5, 6, 9])
    post.save(tmp_path / "model")
    with pytest.raises(og.OgiveError, match="custom="):
        og.load(tmp_path / "model")
    loaded = og.load(tmp_path / "model", custom={"slope": slope, "<lambda>": np.square})
    assert loaded([2.5]).mean == post([2.5]).mean


def test_every_truncation_is_refused(saved):
    _, path = saved
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(og.OgiveError, match="truncated"):
            og.load(path)


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved[1], lambda header: header.update(version=99))
    with pytest.raises(og.OgiveError, match=r"newer.*upgrade"):
        og.load(saved[1])


@pytest.mark.parametrize("value", [None, -1, "x", [], {"x": [10**12, 3]}])
def test_a_wrong_header_raises_only_our_error(saved, value):
    _, path = saved
    whole = path.read_bytes()
    for key in ("format", "arrays", "kernel", "likelihood", "solver", "inputs"):
        path.write_bytes(whole)
        rewrite(path, lambda header, key=key: header.update({key: value}))
        with pytest.raises(og.OgiveError):
            og.load(path)


def test_a_failed_save_leaves_the_old_file(saved):
    post, path = saved
    before = path.read_bytes()
    with pytest.raises(og.OgiveError, match="notes"):
        post.save(path, notes={"bad": object()})
    with pytest.raises(og.OgiveError, match="cannot write"):
        post.save(path / "inside")
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


RELEASED = Path(__file__).parent / "version_1"


@pytest.mark.parametrize("name", ["table", "log", "labels", "counts", "series"])
def test_files_of_version_1_predict_as_they_did(name):
    """These files stand for what users have stored: never write them again."""
    expected = json.loads((RELEASED / "expected.json").read_text())
    found = og.load(RELEASED / f"{name}.ogive").predict(expected["x"]).to_frame()
    for column, values in expected["predictions"][name].items():
        assert list(found[column]) == pytest.approx(values, rel=1e-4, abs=1e-6)
