"""Estimators for scikit-learn's pipelines, searches and cross-validation."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import ColumnLike, Seed, TableLike
from ogive.inference.spec import LikelihoodLike, MeanLike
from ogive.kernels.base import Kernel

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import _safe_indexing, check_consistent_length
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, column_or_1d, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ogive.sklearn needs scikit-learn; install ogive with its [sklearn] extra") from error

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.likelihoods.catalogue import as_likelihood
from ogive.model.prediction import Prediction
from ogive.multioutput.outputs import Outputs
from ogive.selection.fit import fit

# Of a row, on average. Bootstrap counts stay well below this, and populations would not fit in memory.
MOST_REPEATS = 4


class _Estimator(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _inputs(self, x: Any, reset: bool) -> Any:
        """Data frames pass through whole, with their dates and categories."""
        if not reset:
            check_is_fitted(self)
        if hasattr(x, "columns"):
            return validate_data(self, x, reset=reset, skip_check_array=True)
        return validate_data(self, x, reset=reset, ensure_all_finite="allow-nan")


class GPRegressor(RegressorMixin, _Estimator):
    """`og.fit` as a scikit-learn regressor. Several columns of y are related outputs.

    Parameters
    ----------
    kernel, likelihood : optional
        As for `og.fit`.
    target_transform : str, optional
        Its `transform`, a name that scikit-learn takes for a transformer's method.
    bounds, noise, mean, solver, roles : optional
        As for `og.fit`.

    Attributes
    ----------
    posterior_ : Posterior or Outputs
        The fit.

    Examples
    --------
    >>> from ogive.sklearn import GPRegressor
    >>> X = np.linspace(0, 10, 30)[:, None]
    >>> y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 30)
    >>> model = GPRegressor(kernel="matern")
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        likelihood: LikelihoodLike = None,
        target_transform: str | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        noise: LikelihoodLike = None,
        mean: MeanLike = None,
        solver: str = "auto",
        roles: dict[Any, str] | None = None,
    ) -> None:
        self.kernel = kernel
        self.likelihood = likelihood
        self.target_transform = target_transform
        self.bounds = bounds
        self.noise = noise
        self.mean = mean
        self.solver = solver
        self.roles = roles

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: TableLike, y: TableLike, y_sd: TableLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Chooses and fits the model.

        Parameters
        ----------
        X : table
            The inputs. A data frame keeps its dates and categories.
        y : array_like
            The target, or a column for each of several.
        y_sd : array_like, optional
            Known error bars: the sd of each value of y.
        sample_weight : array_like, optional
            A row of weight w counts as w such rows, and 0 drops it. Small whole weights repeat their rows. Any
            others divide the variance of one output's Gaussian noise.

        Returns
        -------
        GPRegressor
            Itself.

        Examples
        --------
        >>> post = model.fit(X, y).posterior_
        """
        target = validate_data(self, y=y, y_numeric=True, multi_output=True)
        x, weights = self._inputs(X, reset=True), None
        if sample_weight is not None:
            x, target, y_sd, weights = self._weighted(x, target, y_sd, sample_weight)
        options = self.get_params(deep=False)
        options["transform"] = options.pop("target_transform")
        self.posterior_: Any = fit(x, target, y_sd, classify=False, weights=weights, **options)
        whole = self.posterior_.joint if isinstance(self.posterior_, Outputs) else self.posterior_
        self.kernel_, self.log_marginal_likelihood_value_ = whole.gp.kernel, whole.log_evidence
        return self

    def _weighted(self, x: Any, y: Array, y_sd: Any, sample_weight: Any) -> tuple[Any, Array, Any, Array | None]:
        """The rows that count, and their weights unless repeating them stands for those."""
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        check_consistent_length(x, y, y_sd if np.ndim(y_sd) else None)
        if not weights.any():
            raise OgiveError("every sample weight is zero; give at least one row a weight above zero")
        repeats = not (weights % 1).any() and weights.sum() <= MOST_REPEATS * len(weights)
        rows = np.repeat(np.arange(len(y)), weights.astype(int)) if repeats else np.flatnonzero(weights)
        x, y = _safe_indexing(x, rows), y[rows]
        y_sd = _safe_indexing(y_sd, rows) if np.ndim(y_sd) else y_sd
        if repeats:
            return x, y, y_sd, None
        weights = weights[rows]
        if as_likelihood(self.noise if self.likelihood is None else self.likelihood).learned():
            # Learning makes up for the weights' unit, so let the noise, and a new row, be those of the mean weight.
            y_sd = None if y_sd is None else np.divide(y_sd, np.sqrt(weights.mean()))
            weights = weights / weights.mean()
        return x, y, y_sd, weights

    def predict(
        self, X: TableLike, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, ...]:
        """The mean, and if asked the sd or the covariance of new observations, noise included.

        Parameters
        ----------
        X : table
            The inputs.
        return_std, return_cov : bool, default False
            Also returns the sd, or the covariance.

        Returns
        -------
        ndarray or tuple of ndarray
            The mean, then whatever else was asked for.

        Examples
        --------
        >>> mean, sd = model.predict([[1.5]], return_std=True)
        """
        predictions, names = self._predictions(X), ["mean"] + ["sd"] * return_std + ["cov"] * return_cov
        found = tuple(_stacked([getattr(one, name) for one in predictions], axis=-1) for name in names)
        return found if len(found) > 1 else found[0]

    def sample_y(self, X: TableLike, n_samples: int = 1, random_state: Seed = 0) -> Array:
        """Draws of new observations, joint over the rows but not over several outputs.

        Parameters
        ----------
        X : table
            The inputs.
        n_samples : int, default 1
            How many.
        random_state : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        ndarray
            With the draws along the last axis.

        Examples
        --------
        >>> model.sample_y(X, 3).shape
        (30, 3)
        """
        rng = np.random.default_rng(random_state)
        return _stacked([one.sample(n_samples, rng).T for one in self._predictions(X)], axis=1)

    def _predictions(self, X: Any) -> list[Prediction]:
        x = self._inputs(X, reset=False)
        found = self.posterior_.predict(x)
        return list(found.values()) if isinstance(self.posterior_, Outputs) else [found]


def _stacked(outputs: list[Array], axis: int) -> Array:
    """A single output has no axis of its own."""
    return np.stack(outputs, axis) if len(outputs) > 1 else np.array(outputs[0])


class GPClassifier(ClassifierMixin, _Estimator):
    """`og.fit` as a scikit-learn classifier of two or more classes.

    Parameters
    ----------
    kernel, mean, solver, roles : optional
        As for `og.fit`.

    Attributes
    ----------
    posterior_ : Posterior
        The fit.
    classes_ : ndarray
        The classes, sorted.

    Examples
    --------
    >>> from ogive.sklearn import GPClassifier
    >>> X, y = np.arange(10)[:, None], ["low"] * 5 + ["high"] * 5
    >>> model = GPClassifier(kernel="matern")
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        mean: MeanLike = None,
        solver: str = "auto",
        roles: dict[Any, str] | None = None,
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.solver = solver
        self.roles = roles

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Chooses and fits the model.

        Parameters
        ----------
        X : table
            The inputs.
        y : array_like
            A label for each row.

        Returns
        -------
        GPClassifier
            Itself.

        Examples
        --------
        >>> model.fit(X, y).classes_.tolist()
        ['high', 'low']
        """
        labels = column_or_1d(validate_data(self, y=y), warn=True)
        check_classification_targets(labels)
        x = self._inputs(X, reset=True)
        self.posterior_ = fit(x, labels, classify=True, **self.get_params(deep=False))
        self.classes_ = np.unique(labels)
        self.kernel_ = self.posterior_.gp.kernel
        self.log_marginal_likelihood_value_ = self.posterior_.log_evidence
        return self

    def predict_proba(self, X: TableLike) -> Array:
        """The probability of each class.

        Parameters
        ----------
        X : table
            The inputs.

        Returns
        -------
        ndarray
            A column for each of `classes_`.

        Examples
        --------
        >>> model.predict_proba(X).shape
        (10, 2)
        """
        x = self._inputs(X, reset=False)
        return self.posterior_.predict(x).probabilities

    def predict_log_proba(self, X: TableLike) -> Array:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : table
            The inputs.

        Returns
        -------
        ndarray
            A column for each of `classes_`.

        Examples
        --------
        >>> logs = model.predict_log_proba(X)
        """
        return np.log(self.predict_proba(X))

    def predict(self, X: TableLike) -> Array:
        """The most probable class.

        Parameters
        ----------
        X : table
            The inputs.

        Returns
        -------
        ndarray
            A label for each row.

        Examples
        --------
        >>> model.predict([[1], [8]]).tolist()
        ['low', 'high']
        """
        probabilities = self.predict_proba(X)
        for row in np.flatnonzero(np.isnan(probabilities[:, 0])):
            raise OgiveError(f"row {row} lacks an input that cannot be filled in, so it has no class; leave it out")
        return self.classes_[probabilities.argmax(axis=1)]
