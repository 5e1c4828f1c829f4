"""A log scale that `og.fit` chose does not run away above the data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive.likelihoods.bounds import Clipped
from ogive.likelihoods.distribution import NormalMarginals
from ogive.likelihoods.tempered import Tempered
from ogive.likelihoods.transforms import LOG

NEAR, FAR = [[3.0, 3.0]], [[3.0, 40.0]]


@pytest.fixture(scope="module")
def post():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, (70, 2))
    return og.fit(x, np.exp(2 * np.sin(x[:, 0]) + 2 * np.cos(x[:, 1]) + rng.normal(0, 0.2, 70)))


def test_a_far_mean_stays_among_the_data_and_the_median_is_left_alone(post):
    latent, top = post.latent(FAR), post.data.y.max()
    assert post.gp.transform == "log" and np.exp(latent.mean + latent.var / 2) > 5 * top
    for noise in True, False:
        found = post.predict(FAR, noise=noise)
        assert found.mean < top / 2 and found.median == pytest.approx(np.exp(latent.mean))
    assert post.predict(FAR, noise=False).prob_above(top) == pytest.approx(latent.prob_above(np.log(top)))


def test_its_answers_agree(post):
    found, top = post.predict([*FAR, [3.1, 40.2]]), post.data.y.max()
    draws = found.sample(200_000, rng=0)
    assert found.mean == pytest.approx(draws.mean(axis=0), rel=0.02)
    assert found.cov == pytest.approx(np.cov(draws.T), rel=0.05)
    for value in top / 2, 1.2 * top:
        assert found.quantile(float(found.cdf(value)[0]))[0] == pytest.approx(value)
        slope = (found.cdf(value + 1e-4) - found.cdf(value - 1e-4)) / 2e-4
        assert np.exp(found.logpdf(value)) == pytest.approx(slope, rel=1e-4)


def test_a_row_is_answered_alike_in_any_batch_and_after_saving(post, tmp_path):
    post.save(tmp_path / "model.ogive")
    both = og.load(tmp_path / "model.ogive").predict(NEAR + FAR)
    alone = post.predict(NEAR), post.predict(FAR)
    assert both.mean == pytest.approx([one.mean[0] for one in alone], rel=1e-9)
    assert both.sd == pytest.approx([one.sd[0] for one in alone], rel=1e-9)


def test_a_log_that_was_given_stays_log_normal(post):
    given = og.fit(post.data.x, post.data.y, transform="log")
    latent = given.latent(FAR)
    assert given.predict(FAR, noise=False).mean == pytest.approx(np.exp(latent.mean + latent.var / 2))


def test_growth_after_the_last_time_still_compounds():
    months = pd.date_range("2010-01", periods=120, freq="MS")
    post = og.fit(months[:60], np.exp(np.cumsum(np.random.default_rng(0).normal(0.1, 0.15, 60))))
    latent = post.latent(months[-1:])
    assert post.gp.transform == "log" and latent.sd > 0.5
    assert post.predict(months[-1:], noise=False).quantile(0.99) == pytest.approx(np.exp(latent.quantile(0.99)))


def test_the_tail_is_a_narrower_gaussian_and_stops_at_a_bound():
    base = NormalMarginals(og.Gaussian([0.0], var=[9.0]))
    found = Clipped(Tempered(base, np.array([1.5]), np.array([0.1])), LOG, 0.0, 7.0)
    assert found.prob_above(np.exp(1.8)) == pytest.approx(stats.norm.sf(1.5))
    assert found.quantile(0.999) == 7


@pytest.fixture(scope="module")
def two_outputs():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 1, (70, 2)), columns=["a", "b"])
    u = np.exp(2 * np.sin(7 * x.a) + 2 * np.cos(6 * x.b) + rng.normal(0, 0.2, 70))
    far = pd.DataFrame({"a": [1.5, 3], "b": [1.5, 3]})
    return x, pd.DataFrame({"u": u, "v": u * rng.lognormal(0, 0.2, 70)}), far


def test_related_outputs_stay_near_their_data_also_once_saved(two_outputs, tmp_path):
    x, y, far = two_outputs
    model = og.fit(x, y)
    model.save(tmp_path / "both.ogive")
    for one in (model, og.load(tmp_path / "both.ogive")):
        assert one.transforms["u"] == "log"
        assert (one.predict(far)["u"].mean < y.u.max()).all()


def test_one_output_is_tempered_whatever_the_units_of_another(two_outputs):
    x, y, far = two_outputs
    long, kernel = pd.concat([x.assign(k="u"), x.assign(k="v")]), "matern(columns=[a, b]) * related(columns=k)"
    fits = [og.fit(long, np.r_[y.u, factor * y.v], kernel=kernel) for factor in (1, 1e4)]
    first, second = (one.predict(far.assign(k="u")).mean for one in fits)
    assert second == pytest.approx(first, rel=0.05)
