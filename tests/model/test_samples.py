"""Replicates in a table of related outputs: which sample a prediction is of."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app
from ogive.storage.archive import read_archive

OUTPUTS = ["a", "b"]


def vials(rows=60):
    """A gap in b is known to 0.28 from its own row's a, and to 2 from the dose alone."""
    rng = np.random.default_rng(0)
    dose = rng.integers(0, 6, rows)
    strength = np.sin(dose / 2) + rng.normal(0, 1, rows)
    truth = 2 * strength + rng.normal(0, 0.2, rows)
    table = pd.DataFrame({"id": 100 + np.arange(rows), "dose": dose, "a": strength + rng.normal(0, 0.1, rows)})
    table["b"] = np.where(np.arange(rows) % 2, truth, np.nan)
    table.loc[1, OUTPUTS] = np.nan
    return table, pd.Series(truth)


TABLE, TRUTH = vials()
GAPS = TABLE.b.isna() & TABLE.a.notna()


def error(found):
    return np.sqrt(np.mean((found.mean.b - TRUTH)[GAPS] ** 2))


@pytest.fixture(scope="module")
def unnamed():
    return og.fit(TABLE[["dose"]], TABLE[OUTPUTS])


@pytest.fixture(scope="module")
def named():
    return og.fit(TABLE[["id", "dose"]], TABLE[OUTPUTS], sample="id")


@pytest.mark.parametrize("which", ["unnamed", "named"])
def test_any_subset_of_rows_predicts_as_within_the_whole(which, request):
    lone = pd.DataFrame({"id": [1, 2], "dose": [0.5, 1.5], "a": [2.0, np.nan], "b": [np.nan, 1.0]})
    model = request.getfixturevalue(which).update(lone, lone[OUTPUTS])
    rng = np.random.default_rng(1)
    for table in TABLE, pd.concat([TABLE, lone, lone.assign(id=np.nan)], ignore_index=True):
        whole = model.predict(table).to_frame()
        subsets = [table[table.b.isna()], table[table.isna().any(axis=1)], table[1:], table[::-1]]
        for part in *subsets, *(table.sample(size, replace=True, random_state=rng) for size in (1, 2, 7, 90)):
            assert_allclose(model.predict(part).to_frame(), whole.loc[part.index], rtol=1e-8)


def test_replicates_are_new_samples_unless_asked_for(unnamed, tmp_path):
    unnamed.save(tmp_path / "model")
    first, rest = TABLE[:40], TABLE[40:]
    for model in og.load(tmp_path / "model"), og.fit(first[["dose"]], first[OUTPUTS]).update(rest, rest[OUTPUTS]):
        assert_allclose(model.predict(TABLE).sd.b, 2, rtol=0.35)
        own = model.predict_gaps(TABLE)
        assert error(own) < 0.4
        assert own.sd.b[GAPS].between(0.2, 0.5).all()  # 0.28 at the true parameters
        assert own.sd.b[1] == pytest.approx(2, rel=0.35)  # that row has no reading at all


def test_a_column_names_the_sample(named, unnamed, tmp_path):
    named.save(tmp_path / "model")
    new = unnamed.predict(TABLE).to_frame()
    for model in named, og.load(tmp_path / "model"):
        assert (model.sample, model.inputs.names) == ("id", ["dose"])
        assert_allclose(model.predict(TABLE).to_frame(), unnamed.predict_gaps(TABLE).to_frame(), rtol=1e-6)
        assert_allclose(model["b"].predict(dict(TABLE.iloc[0])).mean, model.predict(TABLE).mean.b[0])
        for table in TABLE[["dose"]], TABLE.assign(id="other"), TABLE.assign(id=None):
            assert_allclose(model.predict(table).to_frame(), new, rtol=1e-6)
    assert (named.predict(TABLE.assign(dose=(TABLE.dose + 1) % 6)).sd.b > 1.3).all()  # names that were used again


def test_a_late_reading_joins_its_sample(named):
    vial = {"id": ["late"], "dose": [3]}
    first = named.update(vial, {"a": [3.0]})
    assert first.predict(vial)["b"].mean[0] == pytest.approx(6, abs=0.6)
    apart, together = first.update(vial, {"b": [6.1]}), named.update(vial, {"a": [3.0], "b": [6.1]})
    assert_allclose(apart.predict(vial).to_frame(), together.predict(vial).to_frame(), rtol=1e-8)


def test_a_lone_sample_is_meant_until_it_has_a_replicate(unnamed):
    here = {"dose": [2.5]}
    once = unnamed.update(here, {"a": [3.0]})
    assert once.predict(here)["b"].mean[0] == pytest.approx(6, abs=0.6)
    assert once.predict(here)["a"].sd[0] == pytest.approx(1, rel=0.35)
    assert once.update(here, {"a": [-1.0]}).predict(here)["b"].sd[0] == pytest.approx(2, rel=0.35)


def test_new_samples_at_one_input_are_independent(unnamed):
    one, many = (unnamed["b"].average({"dose": [2] * count}, noise=True).sd for count in (1, 25))
    function = unnamed["b"].average({"dose": [2]}).sd
    assert many**2 == pytest.approx(function**2 + (one**2 - function**2) / 25, rel=0.05)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (TABLE[["dose"]].astype(str).radd("level "), {}),
        (TABLE[["dose"]], {"mean": lambda x: x.dose.map(dict.fromkeys(range(6), 0.5))}),
    ],
    ids=["categories", "mean function"],
)
def test_replicates_are_told_apart_whatever_the_inputs(x, options):
    model = og.fit(x, TABLE[OUTPUTS], **options)
    assert error(model.predict_gaps(x)) < 0.4
    assert_allclose(model.predict(x).sd.b, 2, rtol=0.35)


def test_vecchia_finds_a_sample_among_many_replicates(unnamed):
    table, _ = vials(500)
    gp = unnamed.joint.gp.fixed()
    dense, vecchia = (
        og.fit(table[["dose"]], table[OUTPUTS], kernel=gp.kernel, noise=gp.noise, transform="none", solver=solver)
        for solver in ("dense", "vecchia")
    )
    exact, found = dense.predict_gaps(table), vecchia.predict_gaps(table)
    assert exact.sd.b[::2].max() < 0.4
    assert (np.abs(found.mean - exact.mean) < 0.3 * exact.sd).all(axis=None)
    assert_allclose(found.sd, exact.sd, rtol=0.05)
    whole = vecchia.predict(table).to_frame()
    assert_allclose(whole, dense.predict(table).to_frame(), atol=0.3)
    assert_allclose(vecchia.predict(table[5:9]).to_frame(), whole[5:9], rtol=1e-8)


def test_the_long_model_needs_no_column_of_samples(unnamed):
    found = unnamed.joint.predict({"dose": [2], "output": ["b"]})
    assert_allclose(found.to_frame(), unnamed["b"].predict([2]).to_frame())
    assert unnamed.joint.summary()
    assert unnamed.joint.figures({"dose": [9], "output": ["b"]})
    assert unnamed.figures({"dose": [9]})


def test_the_commands_read_the_column_where_it_is(named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("vials.csv", index=False)
    TABLE[["dose"]].to_csv("doses.csv", index=False)
    named.save("python.ogive")
    assert not CliRunner().invoke(app, "fit vials.csv --y a,b --sample id --model command.ogive").exit_code
    for model in "python.ogive", "command.ogive":
        for file, x in ("vials.csv", TABLE), ("doses.csv", TABLE[["dose"]]):
            assert not CliRunner().invoke(app, f"predict {model} {file} -o out.csv").exit_code
            assert_allclose(pd.read_csv("out.csv").b_mean, named.predict(x).mean.b, atol=1e-4)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda model: model.predict_gaps(TABLE[1:]), "has seen 60 rows, but x has 59"),
        (lambda model: model.predict_gaps(TABLE[::-1]), "row 0 of x has other inputs"),
        (lambda model: og.fit(TABLE[["dose"]], TABLE[OUTPUTS], sample="id"), "no column 'id'"),
        (lambda model: og.fit(TABLE.dose, TABLE[OUTPUTS], sample=TABLE.id), "name of a column"),
        (lambda model: og.fit(TABLE[["id", "dose"]], TABLE.a, sample="id"), "several columns of y"),
    ],
)
def test_refusals(unnamed, act, message):
    with pytest.raises(og.OgiveError, match=message):
        act(unnamed)


def test_a_released_file_gets_its_inputs_and_samples_back(tmp_path):
    path = Path(__file__).parents[1] / "stored" / "version_1" / "repeated_inputs.ogive"
    header, arrays = read_archive(path)
    moved, model = arrays["0.x"][:, 0], og.load(path)
    assert (moved != moved.round()).any()
    assert_array_equal(model.joint.data.x[:, 0], moved.round())
    assert model.joint.log_evidence == pytest.approx(header["models"][0]["log_evidence"], abs=1e-6)
    doses = np.zeros(40)
    doses[np.flatnonzero(arrays["0.kept"]) // 2] = moved.round()
    gaps = arrays["0.kept"][1::2] == 0
    model.save(tmp_path / "again")
    for one in model, og.load(tmp_path / "again"):
        assert (one.predict_gaps(doses).sd.b[gaps] < one.predict(doses).sd.b[gaps] / 3).all()
