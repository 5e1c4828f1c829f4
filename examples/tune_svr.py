"""Tunes a support vector regressor on scikit-learn's diabetes data: python examples/tune_svr.py"""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVR

import ogive as og

x, y = map(scale, load_diabetes(return_X_y=True))

SPACE = {
    "C": og.Real(1e-2, 1e2, log=True),
    "gamma": og.Real(1e-4, 1, log=True),
    "epsilon": og.Real(1e-2, 2, log=True),
    "kernel": og.Choice(["rbf", "sigmoid", "poly"]),
}


def error(**params):
    """The cross-validated RMSE, in standard deviations of the target."""
    model = SVR(**params, max_iter=100_000)
    return -cross_val_score(model, x, y, cv=3, scoring="neg_root_mean_squared_error").mean()


if __name__ == "__main__":
    result = og.minimize(error, SPACE, budget=30, rng=0)
    print(f"scikit-learn's defaults: {error():.4f}")
    print(f"tuned:                   {result.best_value:.4f} at {result.best_params}")
    print(f"still to gain:           {result.gain}")
