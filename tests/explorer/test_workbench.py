import base64
import io
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive import progress
from ogive.explorer.meanings import KERNEL_NAMES
from ogive.explorer.page import Job
from ogive.explorer.tour import TOUR
from ogive.explorer.workbench import opening
from ogive.explorer.workbench.layout import Workbench
from ogive.explorer.workbench.panels import is_editable

X = np.linspace(0, 10, 25)
Y = np.sin(X) + 0.1 * np.random.default_rng(0).standard_normal(len(X))


def evidence(x, y, sd=1.0, length=1.0, noise=0.1):
    covariance = sd**2 * np.exp(-0.5 * np.subtract.outer(x, x) ** 2 / length**2) + noise**2 * np.eye(len(x))
    return pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(y), abs=0.0051)


@pytest.fixture
def three(driver):
    bench = driver()
    for x, y in (-1, 0.5), (0, 1), (2, -1):
        bench.do("plot", type="click", x=x, y=y)
    return bench


@pytest.fixture
def sine(driver):
    return driver(opening.on_posterior(og.GP("rbf(sd=~1, length=~1.5)", "noise(sd=~0.1)").fit(X, Y)))


def drawn(bench, label, panel="plot"):
    figure = next(one.figure for one in bench.view.page().panels if one.id == panel)
    return next(one for one in figure.layers if getattr(one, "label", "") == label)


def test_points_are_added_moved_switched_and_deleted(three):
    assert three.number("evidence") == evidence([-1, 0, 2], [0.5, 1, -1])
    assert three.do("points", type="move", key=1, x=1, y=2).number("evidence") == evidence([-1, 1, 2], [0.5, 2, -1])
    assert three.do("points", type="press", key=0).number("evidence") == evidence([1, 2], [2, -1])
    assert three["rows"]["value"] == "2 of 3"
    three.do("points", type="press", key=0).do("points", type="delete", key=2)
    assert three.number("evidence") == evidence([-1, 1], [0.5, 2])


def test_a_whole_drag_is_one_step_of_undo(three):
    for y in 1.2, 1.5, 1.8:
        three.do("points", type="move", key=1, x=0, y=y, live=True)
    three.do("points", type="move", key=1, x=0, y=2)
    assert three.do("undo").post.data.y.tolist() == [0.5, 1, -1]
    assert three.do("undo").post.data.y.tolist() == [0.5, 1]
    assert three.do("redo").do("redo").post.data.y.tolist() == [0.5, 2, -1]
    three.do("example", value="Empty plot")
    assert three.post is None and len(three.do("undo").post.data) == 3


def test_the_picture_is_the_posterior(three):
    """Decodes what the page gets."""
    panel = three.page["panels"][0]
    line = next(mark for mark in panel["marks"] if mark["kind"] == "line" and mark["width"] == 2)
    fractions = np.frombuffer(base64.b64decode(line["xy"]), "<f4").reshape(-1, 2)[:-1]
    x, y = (np.interp(fractions[:, k], [0, 1], panel[axis]["limits"]) for k, axis in enumerate("xy"))
    expected = og.GP(og.RBF(1, 1), og.Noise(0.1), mean=0.0).fit([-1, 0, 2], [0.5, 1, -1])
    np.testing.assert_allclose(y, expected(x).mean, atol=1e-5)


def test_sliders_and_typed_values_set_parameters(three):
    three.do("parameter1", value=np.log(2)).do("parameter0", text="50").do("parameter2", text="0.3")
    assert three.number("evidence") == evidence([-1, 0, 2], [0.5, 1, -1], 50, 2, 0.3)
    assert three["parameter0"]["low"] < np.log(50) < three["parameter0"]["high"]


def test_controls_build_sums_and_products(three):
    three.do("plus", value="periodic").do("times1", value="matern(nu=1.5)").do("kind0.0", value="linear")
    names = [[leaf.name for leaf in term.leaves()] for term in three.post.gp.kernel.terms]
    assert names == [["linear"], ["periodic", "matern"]]
    assert three.do("remove0.0").do("remove0.1").post.gp.kernel.name == "periodic"


@pytest.mark.parametrize("kind", [*KERNEL_NAMES][:-1])
def test_every_listed_kernel_gets_explained_sliders(sine, kind):
    sine.do("plus", value=kind)
    sliders = [one for group in sine.page["groups"] for one in group["controls"] if one["kind"] == "slider"]
    assert len(sliders) == len(sine.post.gp.parameters())
    assert all(one["note"] and one["low"] <= one["value"] <= one["high"] for one in sliders)


def test_fit_learns_only_what_is_unlocked(sine):
    sine.do("parameter1", text="0.8").do("parameter1", type="lock", value=True).do("fit").finish()
    expected = og.GP("rbf(length=0.8)").fit(X, Y)
    assert sine.post.gp.kernel.length == 0.8
    assert sine.post.log_evidence == pytest.approx(expected.log_evidence, abs=0.1)
    lower, upper = sine.post.loo().interval(0.95)
    assert sine.number("coverage") == round(100 * np.mean((lower < Y) & (upper > Y)))


def test_opening_data_runs_the_search_of_og_fit(driver):
    shown, expected = driver(opening.on_arrays(X, Y)).finish().post, og.fit(X, Y)
    assert shown.gp == expected.gp
    np.testing.assert_array_equal(shown.predict([12.0]).sd, expected.predict([12.0]).sd)


def test_a_job_leaves_the_page_alive_and_can_be_cancelled(driver):
    ended = threading.Event()

    def forever():
        try:
            while not ended.wait(0.005):
                progress.report("searching", 0)
        finally:
            ended.set()

    bench = driver(Job("Finding", forever, Workbench.starting(opening.blank())))
    assert bench.do("plot", type="click", x=0, y=1).page["job"].startswith("Finding")
    assert bench.do(type="cancel").page["job"] is None and ended.wait(60)
    assert len(bench.post.data) == 1


def test_mistakes_get_a_message_and_lose_nothing(three):
    assert "did you mean 'periodic'" in three.refused("kernel", text="rbf + periodik")
    assert "length must be positive" in three.refused("parameter1", text="-2")
    assert "not a usable number" in three.refused("parameter1", text="nan")
    assert "zoom" in three.refused("plot", type="navigate", left=1, right=1, bottom=0, top=1)
    assert "positive" in three.refused("scale", value="log")
    three.do("parameter2", text="0")
    assert "same input" in three.refused("points", type="move", key=0, x=0, y=2)
    for name, contents in {"empty.csv": b"", "a.xlsx": b"PK\x03\x04junk", "../one.csv": b"a\n1\n2\n"}.items():
        message = three.refused("file", name=name, contents=base64.b64encode(contents).decode())
        assert name[-5:] in message and "tmp" not in message
    assert three.post.data.y.tolist() == [0.5, 1, -1]


def test_an_event_sent_twice_is_done_once(three):
    for _ in range(2):
        three.do("plot", type="click", x=3, y=0, serial="a-1")
    assert len(three.post.data) == 4


def test_draws_deform_as_a_slider_moves(three):
    steps = [drawn(three.do("parameter1", value=value), "draws").y for value in np.linspace(0, 0.05, 6)]
    assert 0 < np.abs(np.diff(steps, axis=0)).max() < 0.06


def test_where_next_marks_the_highest_expected_improvement(sine):
    sine.do("goal", value="lowest")
    grid = np.linspace(*sine.view.window[0], 2000)
    found, best = sine.post(grid), sine.post(X).mean.min()
    z = (best - found.mean) / found.sd
    gain = found.sd * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    assert drawn(sine, "next").x == pytest.approx(grid[gain.argmax()], abs=0.03)


def test_components_and_matrices_are_the_librarys(sine):
    sine.do("plus", value="linear").do("components", value=True).do("matrix", value=True)
    *_, component, _, after = sine.view.page().panels
    line, cells = component.figure.layers[1], after.figure.layers[0]
    np.testing.assert_allclose(line.y, list(sine.post.components(line.x).values())[-1].mean, atol=1e-9)
    np.testing.assert_allclose(cells.values, sine.post(cells.x).cov, atol=1e-9)


def grades(values):
    return pd.qcut(values, 3, ["poor", "fair", "good"])


def tables():
    rng = np.random.default_rng(1)
    a, b, count = rng.uniform(0, 5, 30), rng.uniform(0, 5, 30), 30
    y = pd.Series(np.sin(a) + 0.3 * b + 2 + 0.1 * rng.standard_normal(count), name='the "y"')
    dates = pd.DataFrame({"day": pd.date_range("2020-03-01", periods=count, freq="3D", tz="Europe/Paris")})
    mixed = pd.DataFrame({"a": a, "it's": rng.choice(["p", "q\nr"], count), "b": b})
    return {
        "dates": lambda: og.GP("matern(length=20d)", transform="log").fit(dates, y),
        "map": lambda: og.GP().fit(np.column_stack([a, b]), y, y_sd=np.full(count, 0.05)),
        "slices": lambda: og.GP().fit(mixed, y),
        "gaps": lambda: og.fit(
            mixed.assign(a=np.where(a < 1, np.nan, a)), y, kernel="rbf", transform="none", noise=0.2
        ),
        "labels": lambda: og.GP("rbf(2, 1)", "bernoulli").fit(a, np.where(y > 2.8, "high", "low")),
        "classes": lambda: og.GP("rbf(2, 2)", "multiclass").fit(
            np.column_stack([a, b]), np.digitize(y, [2.4, 3.2])
        ),
        "counts": lambda: og.GP("rbf(1, 1)", "poisson").fit(a, rng.poisson(y), exposure=1 + b),
        "related": lambda: og.GP("matern * related").fit(mixed, y * np.where(mixed["it's"] == "p", 1, -50)),
        "bounded": lambda: og.GP("rbf(1, 1)", 0.1, bounds=(2, None)).fit(a, np.maximum(y, 2)),
        "power": lambda: og.GP("rbf", transform="power").fit(a, y**3),
        "censored": lambda: og.GP("rbf(1, 1)", 0.1).fit(a, np.maximum(y, 2.2), censored=-1 * (y < 2.2)),
        "binomial": lambda: og.GP("rbf(1, 1)", "binomial").fit(a, rng.binomial(9, y / 5), trials=9),
        "ordinal": lambda: og.GP("rbf(1, 2)", "ordinal").fit(mixed.assign(b=grades(b)), grades(y)),
        "groups": lambda: og.fit(mixed.assign(b=np.arange(count) % 6), y, roles={"b": "group"}),
        "deep": lambda: og.GP("deep(matern)").fit(a, y + 3 * (a > 2)),
    }


@pytest.mark.parametrize("name", tables())
def test_any_model_opens_and_comes_back(driver, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    post = tables()[name]()
    post.save("given.ogive")
    bench = driver()
    assert bench.upload("given.ogive", (tmp_path / "given.ogive").read_bytes()) is None
    assert bench.number("evidence") == pytest.approx(post.log_evidence, abs=0.0051)
    assert bench.do(bench.page["panels"][0]["id"], type="read", x=1, y=1).page["reading"]["lines"][1]
    asked = post.inputs.restore(bench.view.asked[None])
    found = post.predict(asked, noise=post.data.size is None or bool(post.classes))
    if post.classes:
        assert np.abs(100 * found.probabilities - bench.number("answer0")).min() < 0.051
    else:
        assert bench.number("answer0") == pytest.approx(found.mean[0], abs=found.sd[0] / 10)
    assert bench.do("kernel", text=bench["kernel"]["text"]).post.gp.kernel == post.gp.kernel
    if name != "classes":
        assert "expected gain" in bench.do("goal", value="highest")["suggestion"]["label"]
    bench.do("matrix", value=True).do("parameter0", value=0.2)
    if is_editable(bench.view.work):
        panel = bench.do("mode", value="edit").page["panels"][0]
        bench.do(panel["id"], type="click", x=np.mean(panel["x"]["limits"]), y=np.mean(panel["y"]["limits"]))
        assert len(bench.do("point-x0", text=bench["point-x0"]["text"]).post.data) == 31

    (tmp_path / "model.ogive").write_bytes(bench.download("save-model"))
    names = {}
    exec(bench.download("save-python").decode().replace("print(", "("), names)
    for back in og.load("model.ogive"), names["post"]:
        assert back.log_evidence == pytest.approx(bench.post.log_evidence, abs=1e-3)
    table = pd.read_csv(io.BytesIO(bench.download("save-csv"))).iloc[:20]
    expected = bench.post.predict(table.iloc[:, : len(post.inputs.fields)]).to_frame().select_dtypes(float)
    np.testing.assert_allclose(table[expected.columns], expected, rtol=1e-5, atol=1e-8)


def test_slices_pass_through_the_movable_point(driver):
    bench = driver(opening.on_posterior(post := tables()["slices"]()))
    bench.do("through2", type="move", key=0, x=4, y=0).do("through1", type="move", key=0, x=0.9, y=0)
    line = drawn(bench, "mean", "slice0")
    np.testing.assert_allclose(line.y, post(pd.DataFrame({"a": line.x, "it's": "q\nr", "b": 4.0})).mean)


def test_a_table_opens_on_its_last_column_and_others_can_be_chosen(driver):
    bench = driver()
    table = pd.DataFrame({"day": pd.date_range("2021", periods=25), "rain": Y, "heat": np.cos(X)})
    assert bench.upload("weather.csv", table.to_csv(index=False).encode()) is None
    assert (bench.post.inputs.names, bench.post.data.target) == (["day", "rain"], "heat")
    bench.do("target", value="rain").do("search").do(type="cancel")
    assert (bench.post.inputs.names, bench.post.data.target) == (["day"], "rain")
    assert "Jan" in [label for _, label in bench.page["panels"][0]["x"]["sets"][0]["ticks"]]
    assert bench.do("parameter1", text="2w").post.gp.kernel.length == 14
    assert "no input is ticked" in bench.do("input0", value=False).refused("search")
    assert bench.download("save-picture").startswith(b"\x89PNG")


def test_the_script_keeps_a_guessed_floor_from_becoming_a_limit_of_detection(driver):
    bench = driver(opening.on_posterior(og.fit(X, np.maximum(Y, 0), kernel="rbf", noise=0.2, transform="none")))
    names = {}
    exec(bench.do("parameter1", text="1").download("save-python").decode().replace("print(", "("), names)
    np.testing.assert_allclose(names["post"].predict(X).sd, bench.post.predict(X).sd, rtol=1e-4)


def test_limits_and_blanks_in_a_file_outlast_an_edit(driver):
    count = np.where(np.arange(25) % 5 == 2, np.nan, np.arange(25) % 7)
    y = np.round(Y + np.arange(25) % 7, 2)
    table = pd.DataFrame({"a": X, "count": count, "y": np.where(y < 0.3, "<0.3", y.astype(str))})
    bench = driver()
    assert bench.upload("a.csv", table.to_csv(index=False).encode()) is None
    before = bench.finish().post.log_evidence
    assert bench.post.data.censored.sum() == -np.sum(y < 0.3) < 0
    assert bench.do("kernel", text=bench["kernel"]["text"]).post.log_evidence == pytest.approx(before, abs=1)
    assert bench.do("map0", type="click", x=5, y=3.3)["at1"]["text"] == "3"


def test_closed_days_stay_closed_through_edits(driver):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=84)})
    sales = (100 + np.random.default_rng(0).normal(0, 5, 84)) * (days.day.dt.day_of_week != 6)
    bench = driver(opening.on_arrays(days, sales)).finish()
    for _ in range(2):
        assert bench.do("at0", text="2024-03-31").number("answer0") == 0
        assert bench.do("at0", text="2024-03-30").number("answer0") == pytest.approx(100, abs=5)
        bench.do("kernel", text="matern(length=30d)")


def test_of_many_inputs_the_leading_ones_are_shown(driver):
    x = np.random.default_rng(0).uniform(size=(40, 12))
    bench = driver(
        opening.on_posterior(og.GP("linear(sd=3, offset_sd=1, center=0)", 0.01).fit(x, 3 * x[:, 11] + x[:, 4]))
    )
    assert [one["id"] for one in bench.page["panels"]][:2] == ["slice11", "slice4"] and len(
        bench.page["panels"]
    ) == 9
    assert len(bench.do("every_input", value=True).page["panels"]) == 12


def test_what_a_file_leaves_open_is_asked_in_the_pages_words(driver):
    bench = driver()
    rows = "".join(f"0{day}/03/2024,{hits},{hits + 4}\n" for day, hits in enumerate([3, 5, 4, 8, 6, 9], 1))
    assert bench.upload("days.csv", f"day,hits,shots\n{rows}".encode()) is None
    assert "“day first”" in bench["question"]["label"] and not bench.page["panels"]
    bench.do("dates", value="day first").do("target", value="hits").do("input2", value=True)
    bench.do("role2", value="trials").do("search").finish()
    assert np.diff(bench.post.data.x[:, 0]).tolist() == [1] * 5 and bench.post.data.size == "trials"


def test_added_and_deleted_rows_survive_another_input(driver):
    bench = driver()
    bench.upload("a.csv", pd.DataFrame({"a": X, "b": np.cos(X), "y": Y}).to_csv(index=False).encode())
    bench.do("input1", value=False).do("search").do(type="cancel").do("mode", value="edit")
    bench.do("points", type="delete", key=0).do("plot", type="click", x=4.1, y=3)
    data = bench.do("input1", value=True).do("search").do(type="cancel").post.data
    np.testing.assert_allclose(data.y, [*Y[1:], 3])
    np.testing.assert_allclose(data.x, np.column_stack([[*X[1:], 4.1], [*np.cos(X[1:]), np.median(np.cos(X[1:]))]]))


def test_scores_of_many_rows_wait_for_the_hand_to_rest(sine, monkeypatch):
    monkeypatch.setattr("ogive.explorer.workbench.bench.MOST_ROWS_SCORED_LIVE", 10)
    assert sine.do("parameter1", value=0.1, live=True)["rmse"]["value"] == "…" and sine.page["again"]
    assert sine["answer0"]["value"] == "…"
    assert sine.do(type="tick", live=True).number("answer0") == pytest.approx(sine.post([5]).mean[0], abs=0.01)
    assert sine.number("rmse") > 0 and not sine.page["again"]
    assert sine.do("parameter1", value=0.2).number("rmse") > 0


def test_many_rows_become_handles_when_zoomed_in(driver):
    x = np.linspace(0, 100, 700)
    bench = driver(opening.on_posterior(og.GP("rbf(1, 1)", 0.1).fit(x, np.sin(x))))
    assert bench.do("mode", value="edit").page["panels"][0]["handles"] == []
    bench.do("plot", type="navigate", left=10, right=20, bottom=0, top=1)
    assert bench.page["panels"][0]["handles"][0]["keys"] == np.flatnonzero((x >= 10) & (x <= 20)).tolist()


ODD = [
    None,
    True,
    [],
    {},
    "",
    "x\0",
    10**400,
    1e139,
    -1e139,
    1e-300,
    0,
    float("nan"),
    "1e130",
    "1e-200",
    "-1",
    "9999y",
]
TEXTS = ["0.5", "3", "2w", "2020-04-01", "rbf + linear", "periodic * matern", "warped(rbf, log)"]
TYPES = [
    "click",
    "click",
    "move",
    "move",
    "press",
    "delete",
    "navigate",
    "lock",
    "hover",
    "tick",
    "read",
    "discard",
]
SLOW = ["save-picture", "save-csv", "fit", "find", "example", "search"]


def generated_event(rng, session):
    """Mostly what a page might send, with a field or two gone wrong."""
    part = rng.choice([one for one in session._page.parts() if one.id not in SLOW])
    event = {name: rng.uniform(-6, 6) for name in ("x", "y", "left", "bottom")} | {"right": 7, "top": 7}
    event |= {"id": part.id, "type": rng.choice(TYPES), "key": rng.randrange(4), "live": rng.random() < 0.3}
    event["value"] = rng.choice(list(getattr(part, "options", [True, False, rng.uniform(-9, 9)])))
    event |= {"text": rng.choice(TEXTS), "name": "a.csv", "contents": "YQ=="} if rng.random() < 0.5 else {}
    return event | {name: rng.choice(ODD) for name in rng.sample(sorted(event), rng.choice([0, 0, 1, 2]))}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["blank", *(name for name in tables() if name not in ("power", "groups")), *TOUR])
def test_generated_messages_are_answered_or_refused(driver, survives, caplog, name):
    start = opening.on_posterior(tables()[name]()) if name in tables() else None
    page = driver(start).do(type="open", view=name if name in TOUR else "workbench")
    page.send("mode", value="edit")

    def send(event):
        caplog.clear()
        message = page.send(**event)
        for record in caplog.records:  # the session logs any error that is not the library's own
            raise record.exc_info[1]
        if message:
            raise og.OgiveError(message["text"])

    survives(lambda rng: generated_event(rng, page.session), send, 25)
    assert page.session.handle([1])["message"]
