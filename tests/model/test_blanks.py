"""A blank input is uncertain, at fitting and at prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app
from ogive.data.gaps import data_without_gaps

HOUSES = Path(__file__).parents[2] / "examples" / "houses.csv"
RHO, NOISE = 0.6, 0.1
SPREAD = 2 * np.sqrt(1 - RHO**2)  # of the plane below, given b alone
BLANK = pd.DataFrame({"a": np.nan, "b": [-1.0, 0.0, 0.7]})


def plane(count, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, RHO], [RHO, 1]], count), columns=["a", "b"])
    return x, (2 * x.a + x.b).to_numpy(), rng


def fitted(x, y, **pinned):
    return og.fit(x, y, **{"kernel": "rbf", "noise": og.Noise()} | pinned)


def coverage(prediction, y):
    lower, upper = prediction.interval()
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture(scope="module")
def holed():
    """A fifth of the first column is blank."""
    x, f, rng = plane(300)
    x.loc[:59, "a"] = np.nan
    y = f + NOISE * rng.normal(size=300)
    return x, y, fitted(x, y)


def test_houses_without_an_area_are_covered():
    houses, covered = pd.read_csv(HOUSES).dropna(), []
    for seed in range(12):
        x = houses.sample(frac=1, random_state=seed)
        y = x.pop("price").to_numpy()
        covered.append(coverage(og.fit(x[:70], y[:70]).predict(x[70:].assign(area=np.nan)), y[70:]))
    assert 0.92 <= np.mean(covered) <= 0.98


def test_one_blank_cell_hardly_changes_the_fit_of_houses():
    x = pd.read_csv(HOUSES).dropna().reset_index(drop=True)
    y = x.pop("price")
    whole = og.fit(x, y).loo()
    for seed, column in enumerate(["area", "area", "built", "district"]):
        is_blank = x.index == np.random.default_rng(seed).integers(len(x))
        found = og.fit(x.assign(**{column: x[column].mask(is_blank)}), y).loo()
        before, after = ((one.mean - y) ** 2 for one in (whole, found))
        assert np.sqrt(after[~is_blank].mean() / before[~is_blank].mean()) == pytest.approx(1, abs=0.05)
        assert np.sqrt(after.mean() / before.mean()) < 1.25


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_a_blank_gets_the_gaussian_conditional(holed, solver):
    found = fitted(*holed[:2], solver=solver).predict(BLANK)
    assert_allclose(found.mean, (2 * RHO + 1) * BLANK.b, atol=0.25)
    assert_allclose(found.sd, SPREAD, rtol=0.12)


@pytest.mark.parametrize("likelihood", [og.Noise(), og.StudentT(), og.VaryingNoise()], ids=repr)
def test_blank_rows_add_no_noise_to_the_others(holed, likelihood):
    x, y, _ = holed
    post = fitted(x, y, noise=likelihood)
    assert post.data.error_bars is None and not post.data.extras
    assert_allclose(post.predict(BLANK.assign(a=0.0)).sd, NOISE, rtol=0.3)
    loo = post.loo()
    scores = (y - loo.mean) / loo.sd
    assert [scores[:60].std(), scores[60:].std()] == pytest.approx([1, 1], abs=0.2)


def test_a_blank_in_nearly_every_row():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 1)) + rng.normal(size=(700, 8))
    y = x @ np.linspace(0, 1, 8) + 0.3 * rng.normal(size=700)
    x[rng.random(x.shape) < 0.3] = np.nan
    found = fitted(x[:200], y[:200]).predict(x[200:])
    covariance, best = 1 + np.eye(8), []
    for row in x[200:]:
        known = ~np.isnan(row)
        best.append(
            np.linspace(0, 1, 8) @ covariance[:, known] @ np.linalg.solve(covariance[known][:, known], row[known])
        )
    assert (found.mean - y[200:]).std() < 1.15 * (best - y[200:]).std()
    assert 0.92 < coverage(found, y[200:]) < 0.98


@pytest.mark.parametrize(("blanks", "noise"), [(2, 0), (45, 0), (45, None)])
def test_blank_rows_do_not_bend_a_function_without_noise(blanks, noise):
    x = np.random.default_rng(0).random((60, 2))
    y = np.sin(3 * x[:, 0]) + x[:, 1]
    x[:blanks, 0] = x[:2, 1] = np.nan  # two rows look alike, and differ in y
    found = og.fit(x, y, noise=noise).predict([[0.5, 0.5], [np.nan, 0.5]])
    assert found.mean[0] == pytest.approx(np.sin(1.5) + 0.5, abs=0.02)
    assert found.sd[1] == pytest.approx(np.sin(np.linspace(0, 3)).std(), rel=0.3)


def test_a_refit_weighs_the_blanks_on_its_own_scale(holed):
    x, y, _ = holed
    post = fitted(x, 1000 * np.exp(y / 4), transform="none")
    assert post.gp.fixed().fit_data(post.data).log_evidence == pytest.approx(post.log_evidence)
    in_logs = og.GP("rbf", transform="log").fit_data(post.data)
    assert in_logs.log_evidence == pytest.approx(fitted(x, post.data.y, transform="log").log_evidence, abs=0.5)


def test_every_question_agrees_and_no_row_depends_on_another(holed):
    post, rows = holed[2], pd.concat([BLANK, BLANK.assign(a=1.0), BLANK.assign(b=np.nan)], ignore_index=True)
    function, draws = post.predict(rows, noise=False), post.sample_functions(1000, rng=0)
    assert_allclose([post(rows).mean, post(rows).sd], [function.mean, function.sd])
    assert_allclose((draws(rows).mean(axis=0) - function.mean) / function.sd, 0, atol=0.12)
    assert_allclose(draws(rows).std(axis=0), function.sd, rtol=0.15)
    assert post.average(BLANK).sd == pytest.approx(SPREAD / np.sqrt(3), rel=0.12)
    assert_allclose(post.derivative(rows, "b", window=0.1).mean, 1, atol=0.15)
    assert post.derivative(rows, "b", window=0.1).sd.max() < 0.2
    for row in (1, 4, 7):
        alone = post.predict(rows[row : row + 1], noise=False)
        assert_allclose([alone.mean[0], alone.sd[0]], [function.mean[row], function.sd[row]], rtol=1e-5)
        assert_allclose(draws(rows[row : row + 1])[:, 0], draws(rows)[:, row], atol=1e-5)


def test_the_order_of_rows_and_columns_and_their_units_do_not_matter(holed):
    x, y, post = holed
    rows = pd.concat([BLANK, BLANK.assign(b=np.nan)])
    other = fitted(1000 * x[["b", "a"]][::-1], y[::-1]).predict(1000 * rows)
    assert_allclose([other.mean, other.sd], [post.predict(rows).mean, post.predict(rows).sd], atol=0.02)


def test_an_update_with_a_blank_counts_for_little_and_survives_saving(holed, tmp_path):
    post, rows = holed[2], pd.concat([BLANK, BLANK.assign(a=RHO * BLANK.b)])
    later = post.update(BLANK, (2 * RHO + 1) * BLANK.b + 3)
    assert_allclose(later.predict(rows).mean, post.predict(rows).mean, atol=0.003)
    for one in (post, later):
        one.save(tmp_path / "model")
        loaded = og.load(tmp_path / "model")
        assert_allclose(loaded.predict(rows).interval(), one.predict(rows).interval(), rtol=1e-6)
        assert_allclose(loaded.loo().sd, one.loo().sd, rtol=1e-6)


def test_the_command_line_agrees(holed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    holed[0].assign(f=holed[1]).to_csv("rows.csv", index=False)
    BLANK.to_csv("new.csv", index=False)
    for command in ("fit rows.csv --y f --kernel rbf --model m.ogive", "predict m.ogive new.csv -o out.csv"):
        assert CliRunner().invoke(app, command.split()).exit_code == 0
    assert_allclose(pd.read_csv("out.csv").sd, og.load("m.ogive").predict(BLANK).sd, rtol=1e-3)
    assert_allclose(pd.read_csv("out.csv").sd, SPREAD, rtol=0.12)


@pytest.mark.parametrize("kind", ["counts", "two classes", "three classes"])
def test_counts_and_labels_average_over_a_blank(kind, tmp_path):
    x, f, rng = plane(400)
    x.loc[:79, "a"] = np.nan
    unknown = (2 * RHO + 1) * BLANK.b.to_numpy() + SPREAD * rng.normal(size=(20_000, 1))
    if kind == "counts":
        post = og.fit(x, rng.poisson(np.exp(2 + f / 3)), kernel="rbf", likelihood="poisson")
        expected = rng.poisson(np.exp(2 + unknown / 3))
        assert_allclose(post.predict(BLANK).mean, expected.mean(axis=0), rtol=0.12)
        assert_allclose(post.predict(BLANK).sd, expected.std(axis=0), rtol=0.2)
    else:
        cuts = [0] if kind == "two classes" else [-4, 0]
        post = og.fit(x, np.digitize(f + rng.logistic(size=400) / 3, cuts), kernel="rbf", classify=True)
        assert_allclose(
            np.asarray(post.predict(BLANK).probabilities)[:, -1], expit(3 * unknown).mean(axis=0), atol=0.08
        )
    post.save(tmp_path / "model")
    assert_allclose(og.load(tmp_path / "model").log_evidence, post.log_evidence, rtol=1e-6)
    assert_allclose(og.load(tmp_path / "model").core.cavities[0].mean, post.core.cavities[0].mean, atol=1e-5)


def test_a_wide_mixture_in_logs_keeps_its_mean():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((200, 2)), columns=["a", "b"])
    y = np.exp(-8 * x.a**2 + 0.05 * rng.normal(size=200))
    assert_allclose(fitted(x, y, transform="log").predict(BLANK.assign(b=0.5)).mean, y.mean(), rtol=0.2)


def test_a_blank_category_is_any_of_its_levels():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"kind": rng.choice(["p", "q"], 200, p=[0.75, 0.25]), "b": rng.random(200)})
    y = 4.0 * (x.kind == "q") + NOISE * rng.normal(size=200)
    found = fitted(x, y).predict({"kind": [None], "b": [0.5]})
    assert [found.mean[0], found.sd[0]] == pytest.approx([y.mean(), y.std()], abs=0.15)


def test_related_outputs_allow_for_blanks(holed, tmp_path):
    x, y, _ = holed
    both = pd.DataFrame({"up": y, "down": -y + NOISE * np.random.default_rng(1).normal(size=300)})
    og.fit(x[30:150], both[30:150], kernel="rbf").save(tmp_path / "model")
    model = og.load(tmp_path / "model")
    assert_allclose(model.predict(BLANK)["up"].sd, SPREAD, rtol=0.25)
    assert model.predict(BLANK.assign(a=0.0))["up"].sd.max() < 2 * NOISE
    updated = model.update(x[:30], both[:30])  # all of which have a blank
    updated.save(tmp_path / "updated")
    for one in (updated, og.load(tmp_path / "updated")):
        assert_allclose(one.predict(x[200:])["up"].mean, model.predict(x[200:])["up"].mean, atol=NOISE / 5)


@pytest.mark.parametrize("seed", range(3))
def test_only_blanks_that_tell_get_a_flag_or_a_level(seed):
    x, f, rng = plane(300, seed)
    x = x.assign(c=rng.normal(size=300), kind=rng.choice(["p", "q"], 300), other=rng.choice(["p", "q"], 300))
    blank = pd.DataFrame(rng.random(x.shape) < [0.2, 0, 0.2, 0.2, 0.2], columns=x.columns)
    blank.loc[f.argmax(), "b"] = True
    inputs = data_without_gaps(x.mask(blank), f + 3 * blank.c - 3 * blank.kind).inputs
    assert [column.label for column in inputs.columns[5:]] == ["c (missing)"]
    assert [field.levels for field in inputs.fields[3:]] == [("p", "q", "(missing)"), ("p", "q")]


def test_what_a_blank_tells_is_learned():
    x, f, rng = plane(200)
    x["c"] = np.where(x.index < 40, np.nan, rng.normal(size=200))
    post = fitted(x, f + 3 * x.c.isna() + NOISE * rng.normal(size=200))
    assert_allclose(post.predict({"a": [0, 0], "b": [0, 0], "c": [0, np.nan]}).mean, [0, 3], atol=0.1)


def test_a_log_that_suits_the_complete_rows_alone_is_not_forced_on_the_others():
    x, f, rng = plane(100)
    x.loc[0, "a"], y = np.nan, np.exp(f / 2 + NOISE * rng.normal(size=100))
    y[0] = -1
    assert np.isfinite(og.fit(x, y, kernel="rbf").loo().mean).all()


@pytest.mark.parametrize(("times", "kept"), [(np.arange(60.0), 57), (np.arange(60.0) ** 2, 60)])
def test_the_order_of_the_rows_does_not_decide_on_a_blank_time(times, kept):
    x, f, rng = plane(60)
    x["time"] = np.where(x.index % 20 == 5, np.nan, times)
    for order in (np.arange(60), rng.permutation(60)):
        assert len(data_without_gaps(x.iloc[order], f[order])) == kept
