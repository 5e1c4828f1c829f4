"""Cross-validation of the whole of `og.fit`: each fold chooses its own model, from its training rows alone."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ogive import progress
from ogive.arrays import Array, ColumnLike, TableLike
from ogive.data.folds import FOLDS, Fold, Scheme, scheme_for
from ogive.data.frames import split, take_rows
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.inference.fitted import FittedModel
from ogive.likelihoods.extras import CENSORED
from ogive.likelihoods.labels import Labels, codes_of
from ogive.model.posterior import Posterior
from ogive.queries.baselines import UNSEEN, Baseline, baseline_for
from ogive.queries.row_table import row_table
from ogive.queries.scoring import Scored
from ogive.queries.terms import short_text
from ogive.selection.fit import Pinned, fit
from ogive.threads import entry_point
from ogive.words import aligned, counted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels

FEWEST_ROWS = 5
_UNFITTED = ", for want of a fit: "


@dataclass(frozen=True)
class Scores:
    """Of one way to predict the held-out rows. Only classes have an `accuracy` and a `log_loss`."""

    name: str
    rmse: float
    crps: float
    coverage: float
    accuracy: float | None = None
    log_loss: float | None = None


@dataclass(frozen=True, eq=False)
class _Tested:
    """Some held-out rows. Classes have no interval."""

    scored: Scored
    crps: Array
    interval: Array

    @classmethod
    def of_classes(cls, probabilities: Array, y: Array, ordered: bool) -> _Tested:
        scored = Scored.of_shares(probabilities, y)
        steps = np.cumsum(scored.residuals, axis=1)
        return cls(scored, np.square(steps).sum(axis=1) if ordered else scored.squares / 2, np.zeros((0, len(y))))

    @classmethod
    def joined(cls, parts: list[_Tested]) -> _Tested:
        crps, intervals = np.concatenate([one.crps for one in parts]), np.hstack([one.interval for one in parts])
        return cls(Scored.joined([one.scored for one in parts]), crps, intervals)

    def scores(self, name: str, ordered: bool) -> Scores:
        scored, crps = self.scored, float(self.crps.mean())
        if not scored.classes:
            return Scores(name, scored.error, crps, scored.coverage)
        squares = np.square(scored.residuals @ np.arange(scored.classes)) if ordered else self.crps
        return Scores(name, float(np.sqrt(squares.mean())), crps, scored.coverage, **scored.scores)


@entry_point
class CrossValidation:
    """Held-out scores, beside those of a baseline. `og.cross_validate` makes them.

    Attributes
    ----------
    rmse, crps : float
        Over all held-out rows, in the target's units. For classes, `crps` is the Brier score and `rmse` its root;
        for ordered classes they are the ranked probability score and the error of the expected position.
    coverage : float
        The share of the rows inside their 95% interval, or among their likeliest classes that add up to 95%.
    accuracy, log_loss : float or None
        For classes.
    baseline : Scores
        The same scores, and the `name`, of a plain prediction on the same folds.
    by : str
        What was held out: "rows", "time", "groups" or "space".
    models : tuple of str
        The model that each fold chose.
    posterior : Posterior
        The fit to all the rows, which had no part in the scores.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> cv = og.cross_validate(x, y, by="rows", folds=2, kernel="matern")
    """

    def __init__(
        self, posterior: Posterior, scheme: Scheme, tested: _Tested, plain: _Tested, name: str, models: list[str]
    ) -> None:
        self.posterior, self.by, self.models = posterior, scheme.kind, tuple(models)
        self._scheme, self._tested, self._plain = scheme, tested, plain
        self._rows = np.concatenate([fold.test for fold in scheme.folds])
        self._folds = np.repeat(np.arange(len(scheme.folds)), [len(fold.test) for fold in scheme.folds])
        ordered = posterior.gp.likelihood.ordered
        self._own, self.baseline = tested.scores("model", ordered), plain.scores(name, ordered)
        self.rmse, self.crps, self.coverage = self._own.rmse, self._own.crps, self._own.coverage
        self._crps_name = "ranked probability score" if ordered else "Brier score" if posterior.classes else "CRPS"
        self.accuracy, self.log_loss = self._own.accuracy, self._own.log_loss

    def to_frame(self) -> pd.DataFrame:
        """Each held-out row, under its label.

        Returns
        -------
        DataFrame
            The inputs, `fold`, `value`, the prediction, `crps` and `baseline`.

        Examples
        --------
        >>> worst = cv.to_frame().nlargest(3, "crps")
        """
        data, tested, scored = self.posterior.data, self._tested, self._tested.scored
        columns: dict[str, Any] = {"fold": self._folds + 1}
        if data.classes:
            labels = np.array(data.classes)
            columns |= {"value": labels[scored.y.astype(int)], "label": labels[scored.expected]}
            columns |= {f"prob_{name}": one for name, one in zip(data.classes, scored.predicted.T, strict=True)}
            columns |= {"crps": tested.crps, "baseline": labels[self._plain.scored.expected]}
        else:
            lower, upper = tested.interval
            columns |= {"value": scored.y, "mean": scored.expected, "lower": lower, "upper": upper}
            columns |= {"crps": tested.crps, "baseline": self._plain.scored.expected}
        return row_table(data, self._rows, columns).iloc[np.argsort(self._rows)]

    def to_dict(self) -> dict[str, Any]:
        """The scores as data.

        Returns
        -------
        dict
            With the attributes, and the number of `rows`.

        Examples
        --------
        >>> cv.to_dict()["rows"]
        30
        """
        own, plain = ({k: v for k, v in vars(one).items() if v is not None} for one in (self._own, self.baseline))
        del own["name"]
        return {"by": self.by, "rows": len(self._rows), **own, "baseline": plain, "models": list(self.models)}

    def figures(self) -> list[Figure]:
        """What `plot` draws, as plain data.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = cv.figures()
        """
        from ogive.plots.validation import describe

        tested, plain = self._tested, self._plain
        scores = {"model": tested.crps, self.baseline.name: plain.crps}
        return describe(self.posterior.data, self._scheme, tested.scored, tested.interval, scores, self._crps_name)

    def plot(self, ax: Axes | None = None) -> Panels:
        """Draws the held-out rows beside their predictions, and each fold's score beside the baseline's.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Takes the first panel alone. By default, a new figure has them all.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> axes = cv.plot()
        """
        from ogive.figures import show

        return show(self.figures(), ax)

    def __repr__(self) -> str:
        forms = {"RMSE": ("rmse", ".4g"), "CRPS": ("crps", ".4g"), "inside the 95% intervals": ("coverage", ".0%")}
        if self.posterior.classes:
            forms = {
                "right": ("accuracy", ".1%"),
                "log loss": ("log_loss", ".4g"),
                self._crps_name: ("crps", ".4g"),
            }
        rows = [
            (one.name, *(format(getattr(one, score), form) for score, form in forms.values()))
            for one in (self._own, self.baseline)
        ]
        opening = (
            f"Held out {self._scheme.words}: {counted(len(self._rows), 'row')} in {len(self.models)} folds, "
            "with the model chosen anew in each."
        )
        unfitted = [
            f"Fold {number} fell back on {one}." for number, one in enumerate(self.models, 1) if _UNFITTED in one
        ]
        return "\n".join([opening, "", *aligned([("", *forms), *rows]), *unfitted])


@entry_point
def cross_validate(
    x: TableLike,
    y: ColumnLike,
    y_sd: ColumnLike | None = None,
    *,
    by: ColumnLike | None = None,
    folds: int = FOLDS,
    **options: Unpack[Pinned],
) -> CrossValidation:
    """How well `og.fit` predicts rows that it has not seen, beside a plain baseline.

    Each fold runs `og.fit` on its training rows alone, so the roles, the support, the scale, the kernel and its
    parameters are all decided without the rows that test them.

    Parameters
    ----------
    x, y, y_sd
        As `og.fit` takes them, with one target.
    by : str or array_like, optional
        "rows" holds out random rows, "time" later times and "space" blocks of a map. A column's name, or a label
        for each row, holds out whole groups. By default the roles decide.
    folds : int, default 5
        How many there are, at most.
    **options
        Any keyword of `og.fit`.

    Returns
    -------
    CrossValidation
        With `rmse`, `crps`, `coverage`, `baseline`, `to_frame()` and `plot()`.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> cv = og.cross_validate(x, y, by="rows", folds=3, kernel="matern")
    >>> cv.rmse < cv.baseline.rmse
    True
    """
    if len(split(y, "y")[2]) > 1:
        raise OgiveError("cross-validation takes one target; run it once for each column of y")
    whole: Posterior = fit(x, y, y_sd, **options)
    data, ordered = whole.data, whole.gp.likelihood.ordered
    if len(data) < FEWEST_ROWS:
        raise OgiveError(f"cross-validation needs at least {FEWEST_ROWS} rows, got {len(data)}; add rows")
    scheme = scheme_for(data, by, folds, x)
    baseline = baseline_for(data, scheme, whole.gp.spec)
    plain = _of_baseline(baseline, scheme, ordered)
    in_folds = {name: one for name, one in options.items() if name not in data.extras}
    in_folds["classify"] = bool(data.classes)
    tested: list[_Tested] = []
    models, errors = [], []
    for fold, fallback in zip(scheme.folds, plain, strict=True):
        progress.report("validating", len(tested), len(scheme.folds))
        try:
            post = _fitted(x, y, data, fold, in_folds)
            tested.append(_of_model(post, x, data, fold))
            models.append(short_text(post.spec))
        except OgiveError as error:  # all the rows could be fitted, so these lack something, such as a second class
            tested.append(fallback)
            models.append(f"{baseline.name}{_UNFITTED}{error}")
            errors.append(error)
    if len(errors) == len(scheme.folds):
        raise OgiveError(f"no fold could be fitted without its {scheme.words}: {errors[0]}")
    return CrossValidation(whole, scheme, _Tested.joined(tested), _Tested.joined(plain), baseline.name, models)


def _fitted(x: Any, y: Any, data: Data, fold: Fold, options: Mapping[str, Any]) -> FittedModel:
    rows, given = data.take(fold.train), np.flatnonzero(data.used)[fold.train]
    extras = {name: one for name, one in rows.extras.items() if name != CENSORED.name or one.any()}
    blank = np.asarray(np.isnan(rows.marked).all(axis=0))
    unknown = {name: "ignored" for name, is_blank in zip(data.inputs.names, blank, strict=False) if is_blank}
    keywords = {**options, **extras, "roles": {**(options.get("roles") or {}), **unknown}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the fit to all the rows has given them
        return fit(take_rows(x, given), take_rows(y, given) if data.classes else rows.named_y, **keywords).core


def _of_model(post: FittedModel, x: Any, data: Data, fold: Fold) -> _Tested:
    rows = data.take(fold.test)
    marked = post.inputs.encode_marked(take_rows(x, np.flatnonzero(data.used)[fold.test]))
    found = post.predictive_of(rows, marked)
    if not isinstance(found, Labels):
        return _Tested(Scored.of(found, rows.y), found.crps(rows.y), np.array(found.interval(0.95)))
    chances = np.full((len(rows), len(data.classes)), UNSEEN / len(fold.train))
    chances[:, codes_of(list(post.classes), data.classes, data.target).astype(int)] = found.probabilities
    return _Tested.of_classes(chances / chances.sum(axis=1, keepdims=True), rows.y, post.spec.likelihood.ordered)


def _of_baseline(baseline: Baseline, scheme: Scheme, ordered: bool) -> list[_Tested]:
    """Fold by fold."""
    ends = np.cumsum([len(fold.test) for fold in scheme.folds])
    parts = [baseline.scored.take(rows) for rows in np.split(np.arange(ends[-1]), ends[:-1])]
    if not baseline.guesses:
        return [_Tested.of_classes(one.predicted, one.y, ordered) for one in parts]
    return [
        _Tested(one, guess.crps(one.y), guess.interval())
        for one, guess in zip(parts, baseline.guesses, strict=True)
    ]
