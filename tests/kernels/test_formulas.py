import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import kernels as sk

import ogive as og
from ogive.kernels.columns import numbered_columns
from ogive.kernels.pairs import AllPairs

X = np.random.default_rng(0).uniform(-2, 2, (15, 3))
GAPS = X[:, None] - X[None]
LENGTHS = [0.7, 1.3, 2.0]


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (og.RBF(2, LENGTHS), 4 * sk.RBF(LENGTHS)(X)),
        *((og.Matern(nu, 2, LENGTHS), 4 * sk.Matern(LENGTHS, nu=nu)(X)) for nu in (0.5, 1.5, 2.5, 3.5)),
        (og.RationalQuadratic(2, 1.3, 0.6), 4 * sk.RationalQuadratic(1.3, 0.6)(X)),
        (og.Periodic(2, 0.8, 1.7, columns=1), 4 * sk.ExpSineSquared(0.8, 1.7)(X[:, 1:2])),
        (og.Periodic(2, 0.8, 1.7), 4 * np.exp(-2 * (np.sin(np.pi * GAPS / 1.7) ** 2).sum(-1) / 0.8**2)),
        (og.Linear(2, 3, 0.5), 9 + 4 * (X - 0.5) @ (X - 0.5).T),
        (og.Cosine(2, LENGTHS), 4 * np.cos(2 * np.pi * (GAPS / LENGTHS).sum(-1))),
        (og.Constant(2), np.full((15, 15), 4)),
        (3 * og.RBF(1, 1) + og.RBF(1, 2) * og.RBF(2, 3), (3 * sk.RBF(1) + 4 * sk.RBF(2) * sk.RBF(3))(X)),
        (np.float64(3) * og.RBF(1, 1), 3 * sk.RBF(1)(X)),
        (og.Warped(og.RBF(1, 1), np.exp, columns=[2, 0]), sk.RBF(1)(np.exp(X[:, [2, 0]]))),
        (og.RBF(1, [2, 0.5], angle=90, columns=[0, 1]), sk.RBF([0.5, 2])(X[:, :2])),
    ],
)
def test_formula(kernel, expected):
    assert_allclose(kernel(X), expected, atol=1e-10)


def test_periodic_is_a_covariance_on_a_grid():
    grid = np.array([(a, b) for a in np.linspace(0, 1, 4) for b in np.linspace(0, 1, 4)])
    assert np.linalg.eigvalsh(og.Periodic(1, 1, 1)(grid))[0] > -1e-12


def test_categories_by_name():
    frame = pd.DataFrame({"t": [0.0, 1.0, 0.0], "site": ["a", "a", "b"]})
    kernel = og.RBF(2, 1, columns="t") * og.Categorical(1, correlation=0.25)
    assert_allclose(og.GP(kernel)(frame).cov[0], [4, 4 * np.exp(-0.5), 1])
    assert_allclose(og.GP(og.RBF(1, [1, 2]))(frame).cov[0], np.exp([0, -0.5, -0.125]))


@pytest.mark.parametrize("length", ["2d", "48h", "2 days", datetime.timedelta(2), np.timedelta64(2, "D")])
def test_durations_on_dates(length):
    dates = np.array(["2024-02-28", "2024-03-01"], dtype="datetime64[D]")
    assert og.GP(og.RBF(1, length))(dates).cov[0, 1] == pytest.approx(np.exp(-0.5))


def test_units_must_suit_the_column():
    with pytest.raises(og.OgiveError, match="write a duration"):
        og.GP(og.RBF(1, 2.0))(np.array(["2024-02-28"], dtype="datetime64[D]"))
    with pytest.raises(og.OgiveError, match="holds no dates"):
        og.GP(og.Periodic(1, 1, "1y"))([1990.5])


@pytest.mark.parametrize(
    ("text", "amplitudes"),
    [
        ("rbf * periodic * matern", 1),
        ("2 * rbf", 1),
        ("(rbf + matern) * periodic", 2),
        ("periodic * (rbf + rbf)", 2),
    ],
)
def test_a_product_learns_one_amplitude(text, amplitudes):
    x = np.linspace(0, 5, 12)
    gp = og.GP(text).fit(x, np.sin(x)).gp
    for fitted in (gp, gp.fit(x, np.sin(x)).gp):
        assert sum(p.name == "sd" for p in fitted.kernel.learned()) == amplitudes


def test_text_form():
    text = "rbf + periodic(period=1y) * matern(nu=1.5)"
    assert str(og.RBF() + og.Periodic(period="1y") * og.Matern(nu=1.5)) == text == str(og.parse_kernel(text))
    hinted = og.RBF(og.Learn(2, bounds=(0.1, None), prior=og.LogNormal(1, 0.5)), columns=['a "b", (c)', 2])
    assert og.parse_kernel(str(hinted)).parameters() == hinted.parameters()
    assert og.parse_kernel(str(hinted)).columns == ('a "b", (c)', 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a kernel"),
        ("rbf +", "at the end"),
        ("rbf(", "close the bracket"),
        ("matren", "did you mean 'matern'"),
        ("rbf(lenght=1)", "did you mean 'length'"),
        ("rbf(length=-2)", "length must be positive, got -2.0; leave it out to learn it"),
        ("matern(nu=2)", "nu must be"),
        ("periodic(period=1fortnight)", "not a duration"),
        ("rbf - rbf", "expected . or"),
        ("rbf + 1", "Constant"),
        ("-1 * rbf", "positive"),
        ("rbf(sd=1, sd=2)", "twice"),
        ("__import__('os')", "unknown name"),
        ("3", "not a kernel"),
        ("(" * 5000, "nest"),
        ("rbf+" * 10**6, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_expressions(text, message):
    with pytest.raises(og.OgiveError, match=message):
        og.parse_kernel(text)


def test_generated_expressions_raise_only_our_errors():
    words = "rbf matern linear warped learn lognormal log periodic ( ( ) ) [ ] , , + * = ~ 1 2.5 0 1e999 1y"
    words += " sd= length= columns= bounds= prior= nu= none true 'a' \" . -1"
    rng, parsed = np.random.default_rng(0), 0
    for _ in range(4000):
        text = rng.choice(["", "rbf(", "matern(length=", "warped("]) + " ".join(
            rng.choice(words.split(), rng.integers(1, 7))
        )
        try:
            kernel = og.parse_kernel(text + ")" * (text.count("(") - text.count(")")))
        except og.OgiveError:
            continue
        parsed += 1
        assert og.parse_kernel(str(kernel)) == kernel
    assert parsed > 20


def test_kernels_are_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        og.RBF(1, 1).length = 2


def test_one_length_cannot_serve_a_date_and_a_number():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=4), "dose": [1.0, 3.0, 2.0, 5.0]})
    with pytest.raises(og.OgiveError, match="one length for day, dose"):
        og.GP(og.Matern(length=og.Learn())).fit(frame, [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("function", "rate", "x"),
    [
        (np.log, lambda x: 1 / x, np.geomspace(1e-4, 1e3, 30)),
        (np.sqrt, lambda x: 0.5 / np.sqrt(x), np.linspace(0, 9, 30)),
        (np.abs, np.sign, 1.7e9 + np.linspace(0, 1, 30)),
    ],
    ids=["over many decades", "from zero", "far from zero"],
)
def test_the_slope_of_a_warp(function, rate, x):
    kernel = og.Warped(og.RBF(1, 2), function).bind(numbered_columns(1), x[:, None])
    gaps = function(x[1:, None]) - function(x)
    expected = -gaps / 4 * np.exp(-(gaps**2) / 8) * rate(x[1:, None])
    assert_allclose(kernel.input_gradient(AllPairs(x[1:, None], x[:, None]))[0], expected, rtol=1e-5)


def squash(x):
    return x * [1, 0.1]


@pytest.mark.parametrize(
    "text",
    [
        "rbf(1, [1, 3]) + linear([1, 2], 1, [0, 5])",
        "rbf(1, [1, 3], angle=20)",
        "matern(1.5, 1, 2, columns=0)",
        "warped(rbf(1, 1), squash)",
        "sphere(rbf(1, 300))",
    ],
)
def test_a_fitted_kernel_follows_its_columns_by_name(text, tmp_path):
    frame, y = pd.DataFrame({"a": [0.0, 1, 2, 4], "b": [3.0, 1, 0, 2]}), [1, 3, 2, 5]
    post = og.GP(og.parse_kernel(text, [squash]), og.Noise(0.1)).fit(frame, y)
    again = post.gp.fit(frame[["b", "a"]], y)
    again.save(tmp_path / "model")
    for other in (again, og.load(tmp_path / "model", [squash])):
        assert_allclose(other(frame + 0.5).mean, post(frame + 0.5).mean)


def test_columns_may_come_and_go():
    frame, y = pd.DataFrame({"a": [0.0, 1, 2, 4], "b": [3.0, 1, 0, 2], "c": [1.0, 2, 1, 0]}), [1, 3, 2, 5]
    gp = og.GP(og.RBF(1, [2, 3, 4]), og.Noise(0.1)).fit(frame, y).gp
    assert gp.fit(frame[["c", "a"]], y).gp.kernel.length.tolist() == [4, 2]
    assert gp.fit(frame.rename(columns={"b": "B"}), y).gp.kernel.length.tolist() == [2, 3, 4]
    assert [one.label for one in gp.fit(frame.assign(d=y), y).gp.spec.learned()] == ["rbf.length[d]"]
    with pytest.raises(og.OgiveError, match="3 values of length for 2 columns"):
        og.GP(gp.kernel, og.Noise(0.1)).fit(frame.to_numpy()[:, :2], y)


def test_a_place_on_dates_reads_and_prints_as_a_date():
    days = np.arange("2024-02-01", "2024-02-05", dtype="datetime64[D]")
    post = og.GP('linear(1, 1, center="2024-02-03")', og.Noise(1)).fit(days, [1, 2, 3, 4])
    assert post.gp.kernel.center == days[2].astype(float)
    assert repr(post.gp.kernel) == 'linear(sd=1, offset_sd=1, center="2024-02-03")'
    with pytest.raises(og.OgiveError, match="no date"):
        og.Linear(center="2024-13-01")
