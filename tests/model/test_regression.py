"""Posteriors against published values, scikit-learn and textbook formulas."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import ogive as og

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(0, 5, (40, 2)), RNG.uniform(-1, 6, (7, 2))
Y = 3 + np.sin(X[:, 0]) + 0.5 * X[:, 1] + RNG.normal(0, 0.1, 40)
KERNEL = og.Matern(2.5, sd=1.5, length=[1.2, 3.0])


def test_two_noise_free_points():
    post = og.GP(og.RBF(1, 1), og.Noise(0), mean=0).fit([-1.122, 1.122], [-1, 1])
    assert_allclose(post([0, 2]).mean, [0, 0.731490], atol=1e-6)
    assert_allclose(post([0, 2]).sd, [0.688796, 0.731542], atol=1e-6)
    assert post.log_evidence == pytest.approx(-2.922328, abs=1e-6)
    at_data = post([1.122, 0.3, 50])
    assert_allclose(at_data.mean[[0, 2]], [1, 0], atol=1e-12)
    assert_allclose(at_data.cov[0], 0, atol=1e-12)
    assert at_data.sd[2] == pytest.approx(1)


def test_the_textbook_co2_kernel(co2):
    year, level = co2.date.dt.year + (co2.date.dt.month - 1) / 12, co2.co2 - co2.co2.mean()
    ours = og.RBF(66, 67) + og.RBF(2.4, 90) * og.Periodic(1, 1.3, 1)
    ours += og.RationalQuadratic(0.66, 1.2, 0.78) + og.RBF(0.18, 1.6 / 12)
    theirs = 66**2 * sk.RBF(67) + 2.4**2 * sk.RBF(90) * sk.ExpSineSquared(1.3, 1)
    theirs += 0.66**2 * sk.RationalQuadratic(1.2, 0.78) + 0.18**2 * sk.RBF(1.6 / 12)
    peer = GaussianProcessRegressor(theirs, alpha=0.19**2, optimizer=None).fit(year.to_numpy()[:, None], level)
    evidence = og.GP(ours, og.Noise(0.19), mean=0).fit(year, level).log_evidence
    assert evidence == pytest.approx(peer.log_marginal_likelihood_value_, rel=1e-8)


@pytest.mark.parametrize("y_sd", [None, RNG.uniform(0.05, 0.3, 40)])
def test_agrees_with_scikit_learn(y_sd):
    post = og.GP(KERNEL, og.Noise(0.1), mean=0).fit(X, Y, y_sd)
    noise = 0.01 + (0 if y_sd is None else y_sd**2)
    peer = GaussianProcessRegressor(2.25 * sk.Matern([1.2, 3], nu=2.5), alpha=noise, optimizer=None).fit(X, Y)
    mean, cov = peer.predict(NEW, return_cov=True)
    assert_allclose(post(NEW).mean, mean, atol=1e-8)
    assert_allclose(post(NEW).cov, cov, atol=1e-8)
    assert post.log_evidence == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-8)

    prediction, expected = post.predict(NEW, y_sd=0.2), stats.norm(mean, np.sqrt(cov.diagonal() + 0.05))
    assert_allclose(prediction.logpdf(mean + 0.3), expected.logpdf(mean + 0.3), atol=1e-8)
    assert_allclose(prediction.interval(0.9), expected.interval(0.9), atol=1e-8)
    assert_allclose(prediction.prob_above(4), expected.sf(4), atol=1e-8)
    assert_allclose(prediction.to_frame()["lower"], expected.ppf(0.025), atol=1e-8)


@pytest.mark.parametrize("mean", ["constant", "linear"])
def test_a_learned_mean_is_universal_kriging(mean):
    def basis(x):
        return np.column_stack([np.ones(len(x)), x][: 1 + (mean == "linear")])

    size = basis(X).shape[1]
    system = np.block([[KERNEL(X) + 0.01 * np.eye(40), basis(X)], [basis(X).T, np.zeros((size, size))]])
    right = np.vstack([KERNEL(X, NEW), basis(NEW).T])
    weights = np.linalg.solve(system, right)
    post = og.GP(KERNEL, og.Noise(0.1), mean=mean).fit(X, Y)
    assert_allclose(post(NEW).mean, Y @ weights[:40], atol=1e-8)
    assert_allclose(post(NEW).cov, KERNEL(NEW) - right.T @ weights, atol=1e-8)
    contrast = np.array([1, -1, 0, 0, 0.5, 0, 0])
    assert (contrast @ post(NEW)).var == pytest.approx(contrast @ post(NEW).cov @ contrast)


def test_evidence_integrates_the_mean_out():
    levels = np.linspace(-10, 20, 3001)
    density = stats.multivariate_normal(cov=KERNEL(X) + 0.01 * np.eye(40)).pdf(Y - levels[:, None])
    expected = np.log(np.trapezoid(density, levels) * stats.norm(0, Y.std()).pdf(0))
    assert og.GP(KERNEL, og.Noise(0.1)).fit(X, Y).log_evidence == pytest.approx(expected, abs=1e-8)


def test_given_means_shift_the_target():
    def plane(x):
        return 2 * x[:, 0] - 1

    centred = og.GP(KERNEL, og.Noise(0.1), mean=0).fit(X, Y - plane(X))
    post = og.GP(KERNEL, og.Noise(0.1), mean=plane).fit(X, Y)
    assert_allclose(post(NEW).mean, centred(NEW).mean + plane(NEW))
    assert og.GP(KERNEL, og.Noise(0.1), mean=7).fit(X, Y)([[1e3, 1e3]]).mean == pytest.approx(7)


@pytest.mark.parametrize("mean", [0, "constant", "linear"])
def test_leave_one_out_equals_refitting(mean):
    gp, y_sd = og.GP(KERNEL, og.Noise(0.1), mean=mean), np.linspace(0, 0.2, 40)
    loo = gp.fit(X, Y, y_sd).loo()
    for row in (0, 17, 39):
        rest = np.arange(40) != row
        alone = gp.fit(X[rest], Y[rest], y_sd[rest]).predict(X[[row]], y_sd=y_sd[row])
        assert_allclose([loo.mean[row], loo.sd[row]], [alone.mean[0], alone.sd[0]], atol=1e-8)


def test_prior_and_posterior_draws():
    assert_allclose(og.GP(og.Linear(1, 0, center=2))([0, 2, 5]).sample(5, rng=0)[:, 1], 0, atol=1e-12)
    post = og.GP(KERNEL, og.Noise(0.3)).fit(X, Y)
    draws = post.predict(NEW).sample(20_000, rng=0)
    assert_allclose(np.cov(draws.T), post(NEW).cov + 0.09 * np.eye(7), atol=0.04)
    assert np.array_equal(draws, post.predict(NEW).sample(20_000, rng=0))


def test_the_prior_names_what_is_unset():
    with pytest.raises(og.OgiveError, match=r"rbf\.length"):
        og.GP(og.RBF(sd=1))([1, 2])


def test_later_changes_to_the_arrays_change_nothing():
    x, y = X.copy(), Y.copy()
    post = og.GP(KERNEL, og.Noise(0.1)).fit(x, y)
    x[:], y[:] = 0, 0
    assert_allclose(post.loo().mean, og.GP(KERNEL, og.Noise(0.1)).fit(X, Y).loo().mean)


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
def test_no_new_points(solver):
    nothing = og.GP(og.Matern(1.5, 1, 1), og.Noise(0.1), solver=solver).fit([0, 1, 2], [1, 3, 2])(np.zeros(0))
    assert nothing.cov.shape == (0, 0) and nothing.sample(2, rng=0).shape == (2, 0)


def test_a_fit_keeps_its_data_from_being_changed(tmp_path):
    x, y = np.arange(6.0)[:, None], np.array([0.0, 1.0, np.nan, 0.5, 2.0, 1.0])
    post = og.fit(x, y, 0.1, kernel="rbf(1, 1)")
    post.save(tmp_path / "model")
    for one in post, og.load(tmp_path / "model"), pickle.loads(pickle.dumps(post)), post.update([7.0], [1.0], 0.1):
        for array in one.data.x, one.data.y, one.data.extras["y_sd"], one.data.kept:
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
    x[0] = y[0] = 9.0  # the caller's own arrays are neither locked nor shared
    assert post.data.x[0, 0] == post.data.y[0] == 0


def test_each_row_has_its_own_quantile_beside_a_row_that_cannot_be_predicted():
    with pytest.warns(UserWarning, match="missing in row 1"):
        found = og.GP("rbf(1, 1)", og.Noise(0.1)).fit([0.0, 1.0], [0.0, 1.0]).predict([0.5, np.nan, 2.0])
    assert_allclose(found.quantile([0.1, 0.5, 0.9]), stats.norm.ppf([[0.1], [0.5], [0.9]], found.mean, found.sd).T)


def test_models_follow_the_conventions_of_python():
    up, down = (lambda x: x), (lambda x: -x)
    assert og.GP(mean=up) == og.GP(mean=up) != og.GP(mean=down)
    assert og.Warped(og.RBF(), up) == og.Warped(og.RBF(), up) != og.Warped(og.RBF(), down)
    assert len({og.GP(mean=up), og.GP(mean=up), og.GP(mean=down)}) == 2
    assert hasattr(og.GP(), "noise") and not hasattr(og.GP(likelihood="student_t"), "noise")
    parts = og.GP().fit(np.arange(9.0), np.sin(np.arange(9.0))).components()
    for name in ("nope", 3, None):
        with pytest.raises(KeyError, match="no component"):
            parts[name]
        assert parts.get(name) is None and name not in parts
