"""Related outputs, in a long table and in a wide one."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import ogive as og
from ogive.inference import method

CORRELATION = np.array([[1, -0.8, 0.3], [-0.8, 1, -0.1], [0.3, -0.1, 1]])
SDS, NOISE = np.array([1e-3, 2.0, 5e3]), np.array([2e-4, 0.3, 400.0])


def rbf(a, b, length=1.0):
    return np.exp(-0.5 * (np.subtract.outer(a, b) / length) ** 2)


def grid_of(times, names="abc"):
    return pd.DataFrame({"t": np.tile(times, len(names)), "output": np.repeat(list(names), len(times))})


def drawn(seed, count=40, length=1.0):
    """A draw of three outputs, of which each is seen at a random two thirds of the times."""
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, 20, count))
    covariance = np.kron(CORRELATION, rbf(times, times, length)) + np.diag(np.repeat(NOISE / SDS, count) ** 2)
    y = (np.linalg.cholesky(covariance) @ rng.standard_normal(3 * count) + np.repeat([-3, 0, 1e3], count)).reshape(
        3, -1
    )
    seen = rng.uniform(size=3 * count) < 2 / 3
    return grid_of(times)[seen], (y * SDS[:, None]).ravel()[seen], times, seen


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_equals_a_kronecker_covariance(solver):
    x, y, times, seen = drawn(0, 25)
    kernel = og.RBF(1.0, 1.0) * og.Related(SDS, CORRELATION)
    post = og.GP(kernel, og.Noise(NOISE), solver=solver).fit(x, y)

    # Universal kriging with a level for each output, in units in which plain solves are accurate.
    new, units, new_units = np.array([0.5, 7.0, 23.0]), np.repeat(SDS, 25)[seen], np.repeat(SDS, 3)
    shares = (NOISE / SDS) ** 2
    whole = (np.kron(CORRELATION, rbf(times, times)) + np.diag(np.repeat(shares, 25)))[np.ix_(seen, seen)]
    cross, inverse = np.kron(CORRELATION, rbf(new, times))[:, seen], np.linalg.inv(whole)
    basis, z = np.kron(np.eye(3), np.ones((25, 1)))[seen], y / units
    doubt = np.linalg.inv(basis.T @ inverse @ basis)
    levels = doubt @ basis.T @ inverse @ z
    rest = np.kron(np.eye(3), np.ones((3, 1))) - cross @ inverse @ basis
    covariance = np.kron(CORRELATION, rbf(new, new)) - cross @ inverse @ cross.T + rest @ doubt @ rest.T

    found = post.predict(grid_of(new))
    assert_allclose(found.mean / new_units, cross @ inverse @ z + rest @ levels, rtol=1e-6)
    assert_allclose(found.cov / np.outer(new_units, new_units), covariance + np.diag(shares.repeat(3)), atol=1e-6)
    assert_allclose(post.correlations(), CORRELATION, atol=1e-12)


def test_the_evidence_and_the_prior_of_a_sum():
    x, y, times, seen = drawn(1, 10)
    other = np.where(np.eye(3), 1, 0.5)
    kernel = 'rbf(1, 1) * related([3, 1, 2], 0.5, levels=["c", "a", "b"]) + rbf(1, 4) * related(2, 0)'
    gp = og.GP(kernel, og.Noise(0.1), mean=0)
    whole = np.kron(other * np.outer([1, 2, 3], [1, 2, 3]), rbf(times, times)) + np.kron(
        4 * np.eye(3), rbf(times, times, 4)
    )
    assert_allclose(gp(grid_of(times)).cov, whole, atol=1e-12)
    expected = multivariate_normal(cov=whole[np.ix_(seen, seen)] + 0.01 * np.eye(len(y))).logpdf(np.sin(y))
    assert gp.fit(x, np.sin(y)).log_evidence == pytest.approx(expected)


@pytest.mark.parametrize("solver", ["dense", "vecchia"])
def test_the_gradient_of_the_evidence(solver):
    x, y, *_ = drawn(2, 70 if solver == "dense" else 20)  # more than one tile
    post = og.GP("rbf * related", mean="linear", solver=solver).fit(x, y)
    gp = post.gp.spec.with_unconstrained(free := post.gp.spec.unconstrained() + 0.2)
    objective, steps = method.objective(gp, post.data), 1e-5 * np.eye(len(free))
    slopes = [
        (objective.value(gp.with_unconstrained(free + s)) - objective.value(gp.with_unconstrained(free - s))) / 2e-5
        for s in steps
    ]
    assert_allclose(objective.evaluate(gp).gradient, slopes, atol=2e-3)


@pytest.fixture(scope="module")
def long():
    x, y, *_ = drawn(3, 200, 0.25)
    return x, y, og.fit(x, y, kernel="rbf * related")


def test_each_output_learns_its_own_scale_mean_and_noise(long):
    x, _, post = long
    assert_allclose(post.gp.kernel.parts[1].sd, SDS, rtol=0.3)
    assert_allclose(post.gp.noise.sd, NOISE, rtol=0.25)
    assert_allclose(post.correlations(), CORRELATION, atol=0.25)
    assert_allclose(post.predict(grid_of([1e3])).mean / SDS, [-3, 0, 1e3], atol=0.7)
    checks = post.checks()
    assert checks.passed
    errors = np.array([one.scores["rmse"] for one in checks.outputs.values()])
    assert ((errors > NOISE) & (errors < SDS / 2)).all()
    assert [figure.title for figure in post.figures()] == ["a", "b", "c"]
    assert post.summary().to_dict()["outputs"]["b"]["rows"] == (x.output == "b").sum()


def test_units_and_names_do_not_matter(long):
    x, y, post = long
    factors = x.output.map({"a": 1e9, "b": 1e-6, "c": 1.0}).to_numpy()
    renamed = x.assign(output=x.output.map({"a": "z", "b": "k", "c": "m"}), t=1e5 * x.t)
    first, second = post.predict(x), og.fit(renamed, y * factors, kernel="rbf * related").predict(renamed)
    assert_allclose((second.mean / factors - first.mean) / first.sd, 0, atol=1e-4)
    assert_allclose(second.sd / factors, first.sd, rtol=1e-4)


def test_a_long_model_is_saved_updated_and_refitted(long, tmp_path):
    x, y, post = long
    post.save(tmp_path / "model")
    assert np.array_equal(og.load(tmp_path / "model").predict(x).sd, post.predict(x).sd)
    fixed = post.gp.fixed()
    assert_allclose(fixed.fit(x[:-50], y[:-50]).update(x[-50:], y[-50:])(x).mean, fixed.fit(x, y)(x).mean)
    fewer = fixed.fit(x[x.output != "a"], y[x.output != "a"])  # each level keeps its own values
    assert_allclose(fewer.gp.noise.sd, post.gp.noise.sd[1:])
    assert_allclose(fewer.correlations(), post.correlations().iloc[1:, 1:])
    row = np.flatnonzero(x.output == "b")[5]
    others = fixed.fit(x.drop(x.index[row]), np.delete(y, row)).predict(x.iloc[[row]])
    assert_allclose([post.loo().mean[row], post.loo().sd[row]], [others.mean[0], others.sd[0]], rtol=1e-6)
    draws = fixed.fit(x, y).sample_functions(400, rng=0)(grid_of([100.0]))
    assert_allclose(np.corrcoef(draws.T), post.correlations(), atol=0.2)


def test_error_bars_of_new_rows_follow_their_output():
    x, y, *_ = drawn(4)
    bars = x.output.map(dict(zip("abc", NOISE, strict=True)))
    post = og.GP(og.RBF(1, 1) * og.Related(SDS, CORRELATION), og.Noise(0)).fit(x, y, bars)
    assert_allclose(post.predict(grid_of([3.0])).var - post(grid_of([3.0])).var, NOISE**2)


def test_thirty_outputs_with_a_few_rows_each():
    rng = np.random.default_rng(0)
    t, codes, signs = rng.uniform(0, 10, 360), np.arange(360) % 30, rng.choice([-1, 1], 30)
    sizes = signs * 10 ** rng.uniform(-3, 3, 30)
    post = og.GP("matern * related").fit(np.column_stack([t, codes]), sizes[codes] * rng.normal(np.sin(2 * t), 0.1))
    assert (np.sign(post.correlations()) == np.outer(signs, signs)).all(axis=None)
    new = np.column_stack([np.linspace(0, 10, 360), codes])
    assert np.std(post(new).mean / sizes[codes] - np.sin(2 * new[:, 0])) < 0.12
    assert "strongest" in post.summary()


def test_counts_have_a_level_for_each_output():
    rng = np.random.default_rng(0)
    x = grid_of(np.linspace(0, 10, 30), "ab")
    rate = np.where(x.output == "a", 5 * np.exp(np.sin(x.t)), 500 * np.exp(-np.sin(x.t)))
    post = og.GP("rbf * related", "poisson").fit(x, rng.poisson(rate))
    assert post.correlations().loc["a", "b"] < -0.7
    assert_allclose(post.predict(x, noise=False).mean, rate, rtol=0.4)


@pytest.mark.parametrize("kernel", ["warped(rbf(1, 1), sqrt)", "sphere(rbf(1, 900))"])
def test_a_kernel_on_a_function_of_the_inputs_leaves_the_outputs_column_alone(kernel):
    places = np.random.default_rng(0).uniform(1, 9, (4, 2))
    x = np.column_stack([np.tile(places, (2, 1)), np.repeat([0, 1], 4)])
    expected = np.kron([[1, 0.5], [0.5, 1]], og.GP(kernel)(places).cov)
    assert_allclose(og.GP(f"{kernel} * related(1, 0.5)")(x).cov, expected)


def test_related_inside_a_changepoint_keeps_its_column_from_the_other_terms():
    x, change = grid_of([1.0, 2.0], "ab"), "changepoint(related(1, 0), related(2, 0), at=1.5, width=0.1)"
    added = og.GP(f"{change} + rbf(1, 1)")(x).cov - og.GP(change)(x).cov
    assert_allclose(added, rbf(x.t.to_numpy(), x.t.to_numpy()))


def test_the_map_of_an_output_is_cut_at_the_poles_and_nowhere_else():
    x = pd.DataFrame({"output": list("ab") * 5, "lat": np.linspace(0, 90, 10), "lon": np.linspace(100, 170, 10)})
    post = og.GP("sphere(rbf(1, 3000)) * related(1, 0.5)", og.Noise(0.1)).fit(x, np.arange(10.0))
    colours = post.figures()[0].layers[0]
    assert colours.x.max() == 90
    assert colours.y.max() > 170


def test_a_row_without_an_output_is_left_out(long):
    x, y, _ = long
    post = og.fit(x[::4].assign(output=x.output[::4].mask(x.t < 1)), y[::4], kernel="rbf(length=0.25) * related")
    assert post.data.left_out == (x.t[::4] < 1).sum() > 0
    assert list(post.correlations()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda x, y, post: post.predict(grid_of([1.0], ["bb"])), "'bb' in row 0.*did you mean 'b'"),
        (lambda x, y, post: post(grid_of([1.0], "d")), "new level.*'a', 'b', 'c'"),
        (lambda x, y, post: post.update(grid_of([1.0], "d"), [1.0]), "'d'.*fitted with some rows"),
        (lambda x, y, post: post.component("trend"), "several outputs has no components"),
        (lambda x, y, post: og.GP("rbf * related", "student_t").fit(x, y), "one scale"),
        (lambda x, y, post: og.GP("rbf * related([1, 2])").fit(x, y), "2 values of sd for 3 levels"),
        (lambda x, y, post: og.GP("rbf * related", og.Noise([1, 2])).fit(x, y), "one for each of a, b, c"),
        (lambda x, y, post: og.GP("rbf", og.Noise([1, 2])).fit(x.t, y), "y_sd"),
        (lambda x, y, post: og.GP("rbf * related(correlation=-0.9)").fit(x, y), "no 3 outputs can have"),
        (lambda x, y, post: og.GP("rbf * related").fit(x.assign(site="p"), y), "which of them"),
        (lambda x, y, post: og.GP("rbf * related").fit(x.t, y), "labels or whole numbers"),
        (lambda x, y, post: og.GP("related").fit(np.arange(len(y)) % 51, y), "at most 50"),
        (lambda x, y, post: og.Related(correlation=[[1, 0.2], [0.3, 1]]), "symmetric"),
        (lambda x, y, post: og.GP("deep(rbf * related)").fit(x, y), "put it outside"),
        (lambda x, y, post: og.Related(rank=0), "whole number from 1"),
    ],
)
def test_refusals_of_a_long_table(long, act, message):
    with pytest.raises(og.OgiveError, match=message):
        act(*long)


@pytest.fixture(scope="module")
def wide():
    """The first two are mirror images, down to their errors, and the third has nothing to do with them."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"t": np.sort(rng.uniform(0, 10, 70))}, index=100 + np.arange(70))
    shared = np.sin(x.t) + rng.normal(0, 0.2, 70)
    full = pd.DataFrame({"up": np.exp(2 * shared), "down": -1e6 * shared, "odd": np.abs(x.t - 3) % 3.7})
    full["up"] *= np.exp(rng.normal(0, 0.05, 70))
    full[["down", "odd"]] += rng.normal(0, [2e4, 0.1], (70, 2))
    y = full.copy()
    y.iloc[20:45, 0] = y.iloc[::7, 2] = y.iloc[60] = np.nan
    return x, y, full, og.fit(x, y)


def test_a_gap_is_filled_from_another_output(wide):
    x, y, full, model = wide
    assert dict(model.transforms) == {"up": "log", "down": None, "odd": None}
    assert model.correlations().loc["up", "down"] < -0.9
    found, truth = model.predict(x[20:45]), full.up[20:45]
    assert np.log(found.median.up / truth).std() < 0.12  # of 0.4 that the row's own error is worth
    lower, upper = found.interval()
    assert truth.between(lower.up, upper.up).mean() > 0.85
    assert list(found.to_frame())[:6] == ["up_mean", "up_sd", "up_lower", "up_upper", "up_median", "down_mean"]
    assert model.loo().mean.isna().equals(y.isna())


def test_at_an_input_where_an_output_was_measured_a_prediction_is_of_a_new_sample(wide):
    x, _, _, model = wide
    here, beside = (model.predict(x[:20] + shift) for shift in (0, 1e-6))
    assert_allclose(here.to_frame(), beside.to_frame(), rtol=1e-3, atol=1e-4)
    assert len(here.figures()) == 3


def test_shared_errors_are_noise_and_no_part_of_the_function(wide):
    x, _, _, model = wide
    function = model["down"].predict(x, noise=False)
    assert np.std(function.mean / 1e6 + np.sin(x.t)) < 0.1
    assert model["down"].predict([5.01]).sd[0] == pytest.approx(2e5, rel=0.3)
    assert model["down"].average(x).mean == pytest.approx(function.mean.mean())
    assert_allclose(model["down"].derivative([3.0, 6.0]).mean / 1e6, -np.cos([3, 6]), atol=0.3)


def test_an_unrelated_output_is_predicted_as_it_is_alone(wide):
    x, y, _, model = wide
    assert list(model.alone) == ["odd"]
    assert model.predict(x)["odd"].to_frame().equals(og.fit(x, y.odd).predict(x).to_frame())
    assert "alone" in model.summary()
    assert json.loads(json.dumps(model.summary().to_dict()))["outputs"]["odd"]["borrows"] is False


def test_a_noisy_sensor_stands_in_for_a_precise_one_throughout_an_outage():
    """Left out one at a time, the precise values gain nothing from the noisy ones."""
    rng, t = np.random.default_rng(0), np.linspace(0, 30, 90)
    signal, out = np.sin(t) + 0.7 * np.sin(0.43 * t), t > 22
    a, b = signal + rng.normal(0, 0.3, 90), 100 - 30 * signal + rng.normal(0, 1.5, 90)
    fitted = og.fit(t, {"a": a, "b": np.where(out, np.nan, b)})
    updated = og.fit(t[~out], {"a": a[~out], "b": b[~out]}).update(t[out], {"a": a[out]})
    for model in fitted, updated:
        assert np.sqrt(np.mean((model.predict(t[out])["b"].mean - b[out]) ** 2)) < 30 * 0.3  # a's own reading


def test_the_order_of_the_columns_does_not_matter(wide):
    x, y, _, _ = wide
    first, second = (og.fit(x, one, kernel="matern").predict(x) for one in (y, 7 * y[["odd", "up", "down"]]))
    assert_allclose(second.sd[list(y)] / 7, first.sd, rtol=1e-4)


def test_a_wide_model_is_updated_with_some_of_its_outputs(wide):
    _, _, _, model = wide
    later = model.update({"t": [10.5, 11.0]}, {"down": [-1.5e6, np.nan], "odd": [np.nan, 0.5]})
    assert np.log(later.predict([10.5]).median.up[0]) > np.log(model.predict([10.5]).median.up[0]) + 1
    assert later.loo().mean[-2:].notna().to_numpy().tolist() == [[False, True, False], [False, False, True]]


def test_an_update_equals_a_fit_on_all_the_rows_whatever_the_outputs_are_called(wide):
    x, y = wide[0], wide[1][["odd", "down"]].set_axis(["true", "measured"], axis=1)
    settings = {"kernel": "rbf(1, 1) * related([1, 1e6], 0.5)", "noise": [0.1, 2e5]}
    later = og.fit(x[:40], y[:40], **settings).update(x[40:], y[40:])
    assert_allclose(later.loo().to_frame(), og.fit(x, y, **settings).loo().to_frame(), rtol=1e-6)


def test_written_lists_follow_the_columns(wide):
    x, y, _, _ = wide
    model = og.fit(x, y[["odd", "down"]].to_numpy(), kernel="rbf(1, 1) * related([1, 1e6], 0)", noise=[0.1, 2e5])
    alone = og.GP(og.RBF(1e6, 1), og.Noise(2e5)).fit(x[y.down.notna()], y.down.dropna())
    assert_allclose(model.predict(x)["y1"].to_frame(), alone.predict(x).to_frame(), rtol=1e-6)


@pytest.mark.parametrize("form", [pd.DataFrame.copy, pd.DataFrame.to_numpy])
def test_a_mean_function_sees_the_inputs_as_they_were_given(wide, form, tmp_path):
    def total(x):
        return np.sin(x).sum(axis=1)

    x, y = form(wide[0].assign(u=1.0)), wide[1][["odd", "down"]]
    settings = {"kernel": "rbf(1, 1) * related([1, 1e6], 0.5)", "noise": [0.1, 2e5]}
    og.fit(x, y, mean=total, **settings).save(tmp_path / "model")
    found = og.load(tmp_path / "model", custom=[total]).predict(x).mean
    expected = og.fit(x, y.sub(total(x), axis=0), mean=0, **settings).predict(x).mean
    assert_allclose(found, expected.add(total(x), axis=0))


def test_a_wide_model_is_saved(wide, tmp_path):
    x, _, _, model = wide
    model.save(path := tmp_path / "model")
    for again in og.load(path), pickle.loads(pickle.dumps(model)):
        assert again.predict(x).to_frame().equals(model.predict(x).to_frame())
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for change in ({"transforms": {"down": None, "up": "log", "odd": None}}, {"alone": ["x"]}, {"models": 3}):
        with zipfile.ZipFile(path, "w") as archive:
            header = json.dumps(json.loads(members["model.json"]) | change)
            for name, contents in (members | {"model.json": header}).items():
                archive.writestr(name, contents)
        with pytest.raises(og.OgiveError, match="damaged"):
            og.load(path)


def test_a_released_file_predicts_as_it_did():
    folder = Path(__file__).parent / "version_1"
    found = og.load(folder / "outputs.ogive").predict([2.5, 4.0, 11.0]).to_frame()
    expected = pd.read_csv(folder / "outputs.csv")
    assert_allclose(found[expected.columns], expected, rtol=1e-6)


def test_the_report_keeps_names_as_text(wide, tmp_path):
    x, y, _, _ = wide
    model = og.fit(x[:20], y[["up", "down"]][:20].rename(columns={"up": "<i>"}), kernel="matern * related")
    og.report(model, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h2>&lt;i&gt;</h2>" in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda x, y, model: model["upp"], "did you mean 'up'"),
        (lambda x, y, model: model["up"].parameters(), "ask the whole model"),
        (lambda x, y, model: model.update([1.0], {"up": [-1.0]}), "up is -1 in row 0"),
        (lambda x, y, model: model.update([1.0], {"new": [1.0]}), "no output 'new'"),
        (lambda x, y, model: og.fit(x, y.assign(odd="text")), "odd should hold numbers"),
        (lambda x, y, model: og.fit(x, y.assign(up=np.nan)), "no row has a value for up"),
        (lambda x, y, model: og.fit(x, y, likelihood="poisson"), "stack them"),
        (lambda x, y, model: og.fit(x, y, 0.1), "y_sd has 1"),
        (lambda x, y, model: og.fit(x, np.ones((70, 51))), "at most 50"),
    ],
)
def test_refusals_of_a_wide_table(wide, act, message):
    with pytest.raises(og.OgiveError, match=message):
        act(wide[0], wide[1], wide[3])


def test_an_output_by_itself_keeps_its_closed_days():
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=140)
    sales = np.where(days.day_of_week == 6, 0, rng.normal(100.5, 8, 140))
    model = og.fit(days, {"sales": sales, "noise": rng.normal(size=140)})
    ahead = pd.date_range("2024-05-20", periods=7)
    assert model.predict(ahead)["sales"].interval()[1][6] == 0
    assert model.predict(ahead)["sales"].to_frame().equals(og.fit(days, sales).predict(ahead).to_frame())
    assert model.update(ahead, {"sales": [99.0] * 6 + [0], "noise": [0.0] * 7}).loo().to_frame().shape[0] == 147


def test_an_output_by_itself_keeps_the_shape_of_its_errors():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (200, 3))
    y = x @ [3, -2, 1] + rng.exponential(0.5, 200) - 2
    alone = og.fit(x, y, likelihood="gaussian")
    both = og.fit(x, {"y": y, "other": rng.normal(size=200)}, likelihood="gaussian")
    assert alone.core.error_shape is not None
    assert_allclose(both.predict(x[:5])["y"].interval(), alone.predict(x[:5]).interval())


def test_outputs_on_many_sites_are_learned_as_well_in_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (200, 2))
    field = np.sin(x[:, 0]) * np.cos(x[:, 1])
    y = {"u": field + rng.normal(0, 0.2, 200), "v": 2 * field + rng.normal(0, 0.3, 200)}
    monkeypatch.setattr("ogive.selection.choice.SEARCH_ROWS", 120)
    whole = og.fit(x, y).joint.log_evidence
    monkeypatch.setattr("ogive.selection.joint.FEWEST_FOR_BLOCKS", 200)
    monkeypatch.setattr("ogive.selection.joint.SIZES", (200, 200))
    assert 0 < abs(og.fit(x, y).joint.log_evidence - whole) < 5


def test_many_outputs_on_few_rows_reach_their_coverage():
    inside = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 115)
        factors = og.GP(og.Matern(2.5, 1, 2))(x).sample(2, rng=rng)
        y = pd.DataFrame(factors.T @ rng.normal(size=(2, 6)) + rng.normal(0, 0.3, (115, 6))).add_prefix("y")
        lower, upper = og.fit(x[:15], y[:15]).predict(x[15:]).interval()
        inside.append((lower.to_numpy() < y[15:]) & (y[15:] < upper.to_numpy()))
    assert 0.9 < np.mean(inside) < 0.99
