"""Each kind of target, as a user meets it."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks

import ogive as og
from ogive.figures import render
from ogive.sklearn import GPClassifier

RNG = np.random.default_rng(1)
X, NEW = RNG.uniform(0, 6, 90), np.linspace(0.2, 5.8, 30)
NOISE = RNG.normal(size=90)
PETS = np.array(["cat", "dog", "emu"])[np.digitize(X + 0.3 * NOISE, [2, 4])]
COUNTS = RNG.poisson(np.exp(1 + np.sin(X)))
MODELS = {
    "two classes": (PETS == "dog", {"likelihood": "bernoulli"}),
    "three classes": (PETS, {"likelihood": "multiclass"}),
    "poisson": (COUNTS, {"likelihood": "poisson", "exposure": 2.0}),
    "negative binomial": (COUNTS, {"likelihood": "negative_binomial"}),
    "student": (np.sin(X) + 0.1 * NOISE, {"likelihood": "student-t", "y_sd": 0.05}),
    "varying": (np.sin(X) + 0.1 * X * NOISE, {"likelihood": og.VaryingNoise()}),
    "log": (np.exp(np.sin(X) + 0.3 * NOISE), {"transform": "log", "y_sd": 0.1}),
    "logit": (expit(3 * np.sin(X) + 0.3 * NOISE), {"transform": "logit", "likelihood": "varying_noise"}),
}


def error(post, truth):
    return np.sqrt(np.mean((post.predict(NEW, noise=False).mean - truth) ** 2))


@pytest.mark.parametrize("name", MODELS)
def test_everything_works_for_every_model(name, tmp_path):
    y, options = MODELS[name]
    per_row = {key: value for key, value in options.items() if key in ("exposure", "y_sd")}
    post = og.GP(**{key: options[key] for key in options.keys() - per_row}).fit(X[:70], y[:70], **per_row)
    expected = post.predict(NEW).to_frame()
    post.save(tmp_path / "model")
    for copy in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(post))):
        assert copy.predict(NEW).to_frame().equals(expected) and copy.log_evidence == post.log_evidence
    updated, whole = post.update(X[70:], y[70:], **per_row), post.gp.fixed().fit(X, y, **per_row)
    assert updated.predict(X).logpdf(y) == pytest.approx(whole.predict(X).logpdf(y), abs=0.02)
    assert np.isfinite(post.loo().logpdf(y[:70])).all()
    assert post.predict(NEW).sample(4, rng=0).shape == (4, 30)
    assert json.dumps(post.summary().to_dict(), allow_nan=False) and repr(post.gp.likelihood) in repr(post)
    assert og.GP(likelihood=post.gp.likelihood.text()).likelihood == post.gp.likelihood
    assert b"<svg" in render(post.figures(), "svg")


@pytest.mark.parametrize("names", [("no", "yes"), (False, True), (-1, 1), (0.5, 7.0)])
def test_two_values_are_classified_in_their_own_labels(names):
    y = [names[int(one > 3)] for one in X]
    post = og.fit(X, y, kernel="rbf")
    found = post.predict([0.5, 5.5])
    assert found.classes.tolist() == found.labels.tolist() == list(names) and "classifying" in post.summary()
    assert found.probabilities.diagonal().min() > 0.95  # although the classes can be separated
    assert found.logpdf(list(names)) == pytest.approx(np.log(found.probabilities.diagonal()))
    assert set(found.sample(50, rng=0).ravel().tolist()) == set(names)


def test_numbers_stay_numbers_when_anything_says_so():
    y = 1.0 + (X > 3)
    for options in ({"classify": False}, {"noise": 0.1}, {"y_sd": 0.1}, {"transform": "log"}):
        assert not og.fit(X, y, kernel="matern", **options).classes
    assert not hasattr(og.fit([0, 1], [2.5, 3.5]).predict([0.5]), "probabilities")


def test_several_classes_with_gaps():
    x = pd.DataFrame({"time": np.sort(X), "other": NOISE})
    post = og.fit(
        x,
        pd.Series([None, *np.asarray(PETS)[np.argsort(X)][1:]], name="pet", dtype="category"),
        kernel="matern",
        roles={"time": "time"},
    )
    with pytest.warns(UserWarning, match="row 1"):
        found = post.predict({"time": [1.0, np.nan, 3.0, 1e4], "other": [0.0] * 4})
    assert found.labels.tolist()[:3] == ["cat", None, "dog"] and post.data.left_out == 1
    assert found.probabilities[[0, 2, 3]].sum(axis=1) == pytest.approx(1)
    assert found.probabilities[3].max() < 0.5 < 0.9 < found.probabilities[0, 0]
    lower, upper = found.probability_interval()
    assert (lower[3] < found.probabilities[3]).all() and (found.probabilities[3] < upper[3]).all()
    assert post.predict(x, noise=False).sample(2, rng=0).sum(axis=2) == pytest.approx(np.ones((2, 90)))
    assert post.latent(x, label="emu").mean[x.time > 5].min() > 0 and len(post.figures()) == 3


@pytest.mark.parametrize("size", [1, 1e7])
def test_counts_with_exposure(size):
    rng = np.random.default_rng(2)
    exposure, rate = size * rng.uniform(1, 20, 90), np.exp(np.sin(X))
    post = og.GP(og.RBF(), og.Poisson()).fit(X, rng.poisson(exposure * rate), exposure=exposure)
    assert error(post, np.exp(np.sin(NEW))) < 0.2 / np.sqrt(size)
    lower, upper = post.predict(X, exposure=exposure).interval(0.95)
    again = rng.poisson(exposure * rate)
    assert np.mean((lower <= again) & (again <= upper)) >= 0.88 and lower.min() >= 0


def test_dispersion_is_learned_and_the_evidence_asks_for_it():
    rng = np.random.default_rng(3)
    y = rng.poisson(np.exp(3 + np.sin(X)) * rng.gamma(4, 1 / 4, 90))
    plain, wide = (og.GP(og.RBF(length=1.5), name).fit(X, y) for name in ("poisson", "negative_binomial"))
    assert wide.gp.likelihood.dispersion == pytest.approx(0.5, rel=0.25)
    assert wide.log_evidence > plain.log_evidence + 20


def test_counts_that_are_all_zero():
    assert og.GP(likelihood="poisson").fit(X, 0 * X).predict(NEW).interval(0.9)[1].max() == 0


@pytest.mark.parametrize("name", ["poisson", "negative_binomial"])
def test_a_long_run_of_zeros_has_a_mean_near_zero(name):
    days, rng = np.arange(150.0), np.random.default_rng(0)
    y = rng.poisson(
        500 * np.exp(-(((days - 100) / 12) ** 2)) * (1 if name == "poisson" else rng.gamma(4, 1 / 4, 150))
    )
    mean = og.GP(likelihood=name).fit(days, y).predict(days).mean
    assert mean[:50].max() < 0.1 and mean.sum() == pytest.approx(y.sum(), rel=0.1)


@pytest.mark.parametrize("typo", [999, -1e12])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_mistyped_value_is_ignored(typo, unit):
    post = og.GP(likelihood=og.StudentT()).fit(X, unit * np.r_[typo, (np.sin(X) + 0.1 * NOISE)[1:]])
    assert error(post, unit * np.sin(NEW)) < 0.05 * unit
    assert post.gp.likelihood.scale == pytest.approx(0.08 * unit, rel=0.3)


def test_a_narrow_peak_is_not_taken_for_outliers():
    x = np.linspace(0, 6, 90)
    y = np.exp(-(((x - 3) / 0.22) ** 2)) + 0.01 * NOISE
    y[10] = 999
    assert og.GP(likelihood="student_t").fit(x, y)([3.0]).mean == pytest.approx(1, abs=0.1)


def test_evidence_does_not_favour_a_richer_noise_on_plain_data():
    rng = np.random.default_rng(4)
    x = rng.random((100, 5))
    y = np.sin(6 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.05 * rng.normal(size=100)
    plain, *others = (og.GP(None, name).fit(x, y).log_evidence for name in ("noise", "student_t", "varying_noise"))
    assert plain - 8 < min(others) and max(others) < plain + 2


def test_varying_noise_is_found():
    y = MODELS["varying"][0]
    post = og.GP(likelihood="varying_noise").fit(X, y)
    assert post.noise_sd([1.0, 5.0]).median == pytest.approx([0.1, 0.5], rel=0.35)
    assert post.log_evidence > og.GP().fit(X, y).log_evidence + 5


def test_a_transform_is_the_plain_model_on_that_scale():
    y = MODELS["log"][0]
    post, plain = og.GP(transform="log").fit(X, y), og.GP().fit(X, np.log(y))
    assert post.log_evidence == pytest.approx(plain.log_evidence - np.log(y).sum())
    assert post.loo().logpdf(y) == pytest.approx(plain.loo().logpdf(np.log(y)) - np.log(y))
    assert post.predict(NEW).median == pytest.approx(np.exp(plain.predict(NEW).mean))
    assert (post.predict(NEW).mean > post.predict(NEW).median).all()
    with pytest.raises(og.OgiveError, match=r"post.latent\(x\).*post.predict\(x, noise=False\)"):
        post(NEW)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 4, {}, "only one class, 'a'"),
        ([True] * 4, {}, "only one class, True"),
        (["a", "b", "c", "a"], {"likelihood": "bernoulli"}, "3 classes.*multiclass"),
        ([np.nan, 2, -1, 3], {"likelihood": "poisson"}, "-1 in row 2, but a count cannot be negative"),
        ([1, 2.5, 1, 3], {"likelihood": "poisson"}, "2.5 in row 1, but a count is a whole number"),
        ([1, 2, 1, 3], {"exposure": [1, 0, 1, 1]}, "0 in row 1, but an exposure must be positive"),
        ([1, 2, 0, 3], {"transform": "log"}, "0 in row 2, but a log needs positive"),
        ([0.1, 0.2, 1, 0.3], {"transform": "logit"}, "1 in row 2, but a logit needs shares"),
        ([1, 2, 1, 3], {"transform": "sqrt"}, "no transform 'sqrt'"),
        ([1, 2, 1, 3], {"likelihood": "poison"}, "did you mean 'poisson'"),
        ([1, 2, 1, 3], {"likelihood": "poisson", "transform": "log"}, "takes no transform"),
        ([1, 2, 1, 3], {"likelihood": "poisson", "y_sd": 1}, "takes no y_sd"),
        ([1, 2, 1, 3], {"noise": 0.1, "exposure": 2}, "takes no exposure"),
    ],
)
def test_refusals(y, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit([0, 1, 2, 3], y, **options)


def test_a_new_class_is_refused():
    with pytest.raises(og.OgiveError, match=r"'dgo'.*did you mean 'dog'"):
        og.GP(og.RBF(2, 1), "multiclass").fit(X, PETS).update([1.0], ["dgo"])


@parametrize_with_checks([GPClassifier(kernel="rbf(length=~1)")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
