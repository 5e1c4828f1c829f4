"""A few rows take a shorter way than a batch does, to the same answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((70, 2)), columns=["a", "b"]).assign(kind=RNG.choice(["p", "q", "r"], 70))
Y = np.exp(np.sin(5 * X["a"]) + X["b"] * (X["kind"] == "p") + 0.2 * RNG.normal(size=70))


class Doubled(og.RBF):
    def unit(self, pairs):
        return 2 * super().unit(pairs)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": og.Ranked(og.Additive(weight=1, length=0.6, smooth=1, joint=1, local=1)) + og.Matern()},
        {"kernel": "matern", "mean": "linear", "transform": "none"},
        {"kernel": "rbf(columns=[a]) * categorical + linear + rational_quadratic", "transform": "log"},
        {"kernel": og.Warped(og.Matern(), np.square, columns=["a", "b"]) + Doubled(), "mean": 1.0},
        {"kernel": og.Matern(columns=["a", "b"], rotate=True), "likelihood": "student_t"},
        {"kernel": "matern", "likelihood": "varying_noise"},
    ],
)
def test_a_few_rows_agree_with_a_batch(options):
    post = og.fit(X[:40], Y[:40], **options)
    batch = post.predict(X[40:], noise=False)
    for count in (1, 3):
        few = post.predict(X[40 : 40 + count], noise=False)
        assert_allclose([few.mean, few.sd], [batch.mean[:count], batch.sd[:count]], rtol=1e-7)
        assert_allclose(few.cov, batch.cov[:count, :count], rtol=1e-6, atol=1e-12)


def test_a_model_pickles_after_one_row_and_keeps_no_view_of_it():
    post, row = og.fit(X[["a", "b"]].to_numpy(), Y), np.array([0.3, 0.6])
    found = post.predict(row)
    again = pickle.loads(pickle.dumps(post)).predict([[0.3, 0.6]])
    row[:] = 5
    assert_allclose([found.mean, found.sd, found.cov[0]], [again.mean, again.sd, again.var])
    with pytest.raises(og.OgiveError, match="infinite"):
        post.predict(np.array([0.3, np.inf]))
