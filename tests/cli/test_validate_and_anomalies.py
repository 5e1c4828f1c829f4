"""`ogive validate`, `ogive anomalies` and `--role`."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.sklearn import GPClassifier, GPRegressor

QUICK = ("--kernel", "matern")


@pytest.fixture
def visits(ogive):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(48), "patient_id": np.repeat(range(8), 6), "ward": np.repeat([3, 7], 24)})
    frame["dose"] = rng.uniform(0, 3, 48).round(2)
    frame["y"] = (np.sin(frame.dose) + rng.normal(0, 1, 8)[frame.patient_id] + rng.normal(0, 0.1, 48)).round(3)
    frame.to_csv("visits.csv", index=False)
    return frame


def test_a_repeated_id_is_a_group_and_roles_overrule(ogive, visits):
    def roles(*options):
        return json.loads(ogive("fit", "visits.csv", "--y", "y", "--json", *QUICK, *options).stdout)["roles"]

    assert roles() == {"patient_id": "group", "ward": "number", "dose": "number"}
    given = "--role", "ID=time", "--role", "patient_id,dose=ignored", "--role", "ward=category"
    assert roles(*given) == {"id": "time", "ward": "category"}
    assert roles("--x", "dose", "--role", "ward=group") == {"dose": "number", "ward": "group"}


def test_roles_in_each_of_several_models(ogive, visits):
    options = "--by", "ward", "--x", "dose", "--role", "id=number", "--workers", 1, "--json"
    groups = json.loads(ogive("fit", "visits.csv", "--y", "y", *QUICK, *options).stdout)["groups"]
    assert [one["roles"] for one in groups] == [{"dose": "number", "id": "number"}] * 2


def test_roles_in_a_comparison_and_in_the_estimators(ogive, visits):
    options = "--test", "groups", "--column", "ward", "--x", "dose", "--role", "patient_id=group", "--json"
    found = json.loads(ogive("compare", "visits.csv", "--y", "y", *options).stdout)
    assert found["by"] == "groups" and found["bayes_factor"] < 3
    x = visits[["ward", "dose"]].to_numpy()
    for model, y in ((GPRegressor, visits.y), (GPClassifier, visits.y > 0.5)):
        assert list(model("matern", roles={0: "group"}).fit(x, y).posterior_.roles.values()) == ["group", "number"]


@pytest.mark.parametrize(
    ("role", "words"),
    [("dose", "COLUMN=ROLE"), ("dose=grup", "'group'"), ("dos=group", "'dose'"), ("y=time", "two roles")],
)
def test_a_bad_role(ogive, visits, role, words):
    result = ogive("fit", "visits.csv", "--y", "y", "--role", role)
    assert result.exit_code == 1 and words in result.stderr


def test_validate_by_a_column_that_is_no_input(ogive, visits):
    options = "--x", "dose", "--by", "patient_id", "--folds", 2, "-o", "rows.csv", "--json"
    found = json.loads(ogive("validate", "visits.csv", "--y", "y", *QUICK, *options).stdout)
    cv = og.cross_validate(visits[["dose"]], visits.y, by=visits.patient_id, folds=2, kernel="matern")
    assert (found["rmse"], found["baseline"]["crps"]) == pytest.approx((cv.rmse, cv.baseline.crps))
    assert list(pd.read_csv("rows.csv").row) == list(range(2, 50))


def test_anomalies_are_named_by_their_rows_in_the_file(ogive, tmp_path):
    y = np.sin(np.arange(40) / 5) + np.random.default_rng(0).normal(0, 0.1, 40)
    lines = [f"{t},{value:.3f}" for t, value in enumerate(y)]
    lines[4], lines[30] = "4,", "30,9"
    (tmp_path / "old.csv").write_text("\n".join(["Readings", "t,level", *lines]))
    (tmp_path / "new.csv").write_text("level,t\n0.9,40\n,41\n-7,42\n")
    ogive("fit", "old.csv", "--y", "level", "--model", "m.ogive", *QUICK)
    old, new = (pd.read_csv(io.StringIO(ogive("anomalies", "m.ogive", *file).stdout)) for file in ([], ["new.csv"]))
    assert old[["row", "t", "value"]].values.tolist() == [[33, 30, 9]] and abs(old.expected[0] - y[30]) < 0.4
    assert new[["row", "t", "value"]].values.tolist() == [[4, 42, -7]]
    assert len(ogive("anomalies", "m.ogive", "--threshold", 1).stdout.splitlines()) == 40
