"""The models of many groups: looking one up, predicting with all, and their file."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Self, TypeVar

import pandas as pd

from ogive.arrays import Array, ColumnLike, DurationLike, TableLike
from ogive.errors import OgiveError, alternatives
from ogive.forecasting.horizon import Horizon
from ogive.groups.attempts import Outcome
from ogive.groups.frames import joined, labelled, stacked
from ogive.groups.given import Given
from ogive.groups.jobs import FACTS, SCORES, GroupResult, Stored, continued, predicted
from ogive.groups.labels import (
    Label,
    as_json,
    by_message,
    columns_for,
    label_from,
    name_of,
    rows_by_label,
    text_of,
    written,
)
from ogive.groups.running import PREDICTING, ExecutorLike, Runner
from ogive.groups.summary import summarise
from ogive.kernels.text import Custom
from ogive.model.posterior import Posterior
from ogive.storage.archive import member, opened, write_archive
from ogive.summaries.summary import Summary
from ogive.words import counted

AnyGroups = TypeVar("AnyGroups", bound="Groups")


class _NoSuchGroup(OgiveError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put quotes around it


class Groups(Mapping[Label, Posterior]):
    """A mapping from each group's label to its `Posterior`. `og.fit_groups` makes it.

    A model is kept as its rows and hyperparameters, and is conditioned anew at each look-up. With several columns
    of labels, a label is a tuple.

    Attributes
    ----------
    by : tuple of str
        The names of the columns of labels.

    Examples
    --------
    >>> table = pd.DataFrame({"store": ["a"] * 8 + ["b"] * 8, "week": [*range(8)] * 2})
    >>> table["sales"] = 20 + table.week + np.random.default_rng(0).normal(0, 0.3, 16)
    >>> groups = og.fit_groups(table, "sales", by="store", kernel="linear")
    >>> groups["a"].predict({"week": [8]}).mean.round()
    array([28.])
    """

    def __init__(
        self,
        by: Sequence[str],
        fitted: Mapping[Label, GroupResult],
        failed: Mapping[Label, str],
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.by, self.notes = tuple(by), dict(notes or {})
        self._fitted, self._failed = dict(fitted), dict(failed)
        self._labels = {text_of(label): label for label in [*fitted, *failed]}

    @classmethod
    def of(cls, by: Sequence[str], outcomes: Mapping[Label, Outcome], notes: Any = None) -> Self:
        """From each group's job.

        :meta private:
        """
        fitted, failed = divided(outcomes)
        for label, one in fitted.items():
            one.facts["warnings"] = "; ".join(outcomes[label].warnings)
        return cls(by, fitted, failed, notes)

    @property
    def failed(self) -> Mapping[Label, str]:
        """The reason for each group that has no model."""
        return MappingProxyType(self._failed)

    @property
    def results(self) -> Mapping[Label, GroupResult]:
        """Each group's facts and stored model.

        :meta private:
        """
        return MappingProxyType(self._fitted)

    def __len__(self) -> int:
        return len(self._fitted)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._fitted)

    def __contains__(self, label: object) -> bool:
        return self._labels.get(text_of(label)) in self._fitted

    def __getitem__(self, label: Label) -> Posterior:
        if label not in self:
            has_failed = text_of(label) in self._labels
            hint = "" if has_failed else f"; {alternatives(written(label), map(written, self))}"
            raise _NoSuchGroup(f"group {name_of(label)}: {self._why_absent(label)}{hint}")
        return self._stored(label).restored()

    def _stored(self, label: Label) -> Stored:
        model = self._fitted[self._labels[text_of(label)]].model
        assert model is not None
        return model

    def _why_absent(self, label: Label) -> str:
        if text_of(label) in self._labels:
            return f"its fit failed: {self._failed[self._labels[text_of(label)]]}"
        return "no such group was fitted"

    @cached_property
    def has_numbers(self) -> bool:
        """Whether any group's target was taken as numbers, not as classes.

        :meta private:
        """
        return any(not one.facts["classes"] for one in self._fitted.values())

    @property
    def table(self) -> pd.DataFrame:
        """A row for each fitted group: its size, its model and how well that predicts."""
        index = columns_for(self, self.by).set_index(list(self.by)).index
        return pd.DataFrame([one.facts for one in self._fitted.values()], index=index)

    def summary(self, most: int | None = 20) -> Summary:
        """A line for each group, with its model and its scores.

        Parameters
        ----------
        most : int or None, default 20
            Of more groups than this, the most doubtful are shown. None shows all.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives all the groups as data.

        Examples
        --------
        >>> facts = groups.summary().to_dict()
        """
        return summarise(self.by, self._fitted, self._failed, most)

    def predict(
        self,
        x: TableLike,
        by: ColumnLike | None = None,
        *,
        level: float = 0.95,
        noise: bool = True,
        y_sd: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        executor: ExecutorLike = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Predicts each row with its own group's model.

        Parameters
        ----------
        x : table
            The inputs, and the columns of labels.
        by : str, list or array_like, optional
            The columns of labels, or the labels themselves. By default the columns of the fit.
        level : float, default 0.95
            The probability inside each interval.
        noise : bool, default True
            False gives the function alone.
        y_sd, exposure, trials : str or array_like, optional
            As for `Posterior.predict`, or the name of a column of x.
        executor, workers
            As for `og.fit_groups`.

        Returns
        -------
        DataFrame
            For each row of x, in order, its group and what `Prediction.to_frame` gives. Rows of a group without a
            model get NaN, and a warning.

        Examples
        --------
        >>> groups.predict({"store": ["b", "a"], "week": [8, 9]})["mean"].round().tolist()
        [28.0, 29.0]
        """
        given = Given(x, list(self.by) if by is None else by, y_sd=y_sd, exposure=exposure, trials=trials)
        given.add_from_index({name for one in self._fitted.values() for name in one.facts["inputs"]})
        options: dict[str, Any] = {"noise": noise, "level": level, "as_numbers": self.has_numbers}
        frame, failed = self.at_rows(
            given.labels,
            lambda model, rows: partial(predicted, model, given.take(rows), **options),
            Runner(executor, workers),
        )
        _warn(failed, "no prediction for")
        frame = labelled(given.labels, frame.reindex(given.labels.index))
        return frame if given.index is None else frame.set_axis(given.index)

    def at_rows(
        self, labels: pd.DataFrame, job: Callable[[Stored, Array], Callable[[], pd.DataFrame]], runner: Runner
    ) -> tuple[pd.DataFrame, dict[Label, str]]:
        """What each group's job gives for its rows, indexed by their positions; and why any group gave nothing.

        :meta private:
        """
        if labels.shape[1] != len(self.by):
            raise OgiveError(
                f"the groups were fitted by {' and '.join(map(repr, self.by))}, but got "
                f"{counted(labels.shape[1], 'column')} of labels; give one for each, in that order"
            )
        rows, unlabelled = rows_by_label(labels)
        known = {label: positions for label, positions in rows.items() if label in self}
        found = runner.run(PREDICTING, lambda label: job(self._stored(label), rows[label]), known)
        found = {label: found.get(label) or Outcome(error=self._why_absent(label)) for label in rows}
        if len(unlabelled):
            found[label_from([None] * len(self.by))] = Outcome(error="a row without a label has no model")
        frames, failed = divided(found)
        return joined([frame.set_axis(rows[label]) for label, frame in frames.items()]), failed

    def forecast(
        self,
        horizon: DurationLike,
        *,
        level: float = 0.95,
        executor: ExecutorLike = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Continues each group's series on its own calendar, if its one input is a time.

        Parameters
        ----------
        horizon : str or number
            As for `og.forecast`, such as "6mo".
        level : float, default 0.95
            The probability inside each interval.
        executor, workers
            As for `og.fit_groups`.

        Returns
        -------
        DataFrame
            The group, the time, then `mean`, `sd`, `lower` and `upper`.

        Examples
        --------
        >>> len(groups.forecast(3))
        6
        """
        ahead = Horizon.of(horizon)
        sizes = {label: range(one.facts["rows"]) for label, one in self._fitted.items()}
        frames, failed = divided(
            Runner(executor, workers).run(
                PREDICTING, lambda label: partial(continued, self._stored(label), ahead, level), sizes
            )
        )
        _warn({label: self._why_absent(label) for label in self._failed} | failed, "no forecast for")
        return stacked(frames, self.by)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes every group's model, and the reasons of those that failed, to one file for `og.load`.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> groups.save("stores.ogive")
        """
        header = {
            "kind": "groups",
            "by": self.by,
            "groups": [{"label": as_json(label), "facts": one.facts} for label, one in self._fitted.items()],
            "failed": [{"label": as_json(label), "error": error} for label, error in self._failed.items()],
            "notes": self.notes,
        }
        members = {f"{position}.ogive": self._stored(label).contents for position, label in enumerate(self)}
        write_archive(path, header, {}, members)

    @classmethod
    def restored(cls, header: dict[str, Any], path: str | os.PathLike[str], custom: Custom) -> Self:
        """From a model file.

        :meta private:
        """
        with opened(path) as archive:
            fitted = {}
            for position, entry in enumerate(header["groups"]):
                model = Stored(member(archive, f"{position}.ogive"), None, custom, os.fspath(path))
                fitted[label_from(entry["label"])] = GroupResult(entry["facts"], model)
            failed = {label_from(entry["label"]): str(entry["error"]) for entry in header["failed"]}
            groups = cls(header["by"], fitted, failed, header["notes"])
            if not (fitted and _is_sound(header)):
                raise ValueError("its list of groups is wrong")
            groups[next(iter(groups))]  # if code of the user's was not handed over, that should show now
        return groups

    def __repr__(self) -> str:
        failed = f", {len(self._failed):,} failed" if self._failed else ""
        return f"{type(self).__name__}({counted(len(self), 'group')} by {', '.join(self.by)}{failed})"


class Forecasts(Groups):
    """`Groups` with their forecasts. `og.forecast_groups` makes it.

    `table` and `summary()` tell how each did in its backtest.

    Examples
    --------
    >>> table = pd.DataFrame({"store": ["a"] * 8 + ["b"] * 8, "week": [*range(8)] * 2})
    >>> table["sales"] = 20 + table.week + np.random.default_rng(0).normal(0, 0.3, 16)
    >>> ahead = og.forecast_groups(table, "sales", by="store", horizon=3, kernel="linear")
    """

    def to_frame(self) -> pd.DataFrame:
        """All the forecasts, one below the other.

        Returns
        -------
        DataFrame
            The group, the time, then `mean`, `sd`, `lower` and `upper`.

        Examples
        --------
        >>> len(ahead.to_frame())
        6
        """
        return stacked({label: one.forecast for label, one in self._fitted.items()}, self.by)


def _is_sound(header: dict[str, Any]) -> bool:
    by, facts = header["by"], [entry["facts"] for entry in header["groups"]]
    labels = [entry["label"] for entry in header["groups"] + header["failed"]]
    return (
        all(
            isinstance(label, list) and len(label) == len(by) and label == as_json(tuple(label)) for label in labels
        )
        and all(isinstance(one.get(name), kind) for one in facts for name, kind in FACTS.items())
        and all(isinstance(one.get(name, 0.0), float) for one in facts for name in SCORES)
        and all(isinstance(name, str) for name in [*by, *(name for one in facts for name in one["inputs"])])
    )


def divided(outcomes: Mapping[Label, Outcome]) -> tuple[dict[Label, Any], dict[Label, str]]:
    """The results and the errors. There must be some result."""
    failed = {label: one.error for label, one in outcomes.items() if one.error is not None}
    if len(failed) == len(outcomes):
        raise OgiveError(failures(failed, "there is no result for any group", 5) if failed else "x has no rows")
    return {label: one.result for label, one in outcomes.items() if one.error is None}, failed


def failures(failed: Mapping[Label, str], opening: str, most: int | None) -> str:
    return "\n  ".join([f"{opening}:", *by_message({label: [error] for label, error in failed.items()}, most)])


def _warn(failed: Mapping[Label, str], opening: str) -> None:
    if failed:
        warnings.warn(failures(failed, f"{opening} {counted(len(failed), 'group')}", 10), stacklevel=3)


def warn_of_failures(groups: AnyGroups) -> AnyGroups:
    if failed := groups.failed:
        opening = f"{len(failed):,} of {len(groups) + len(failed):,} groups failed (see .failed)"
        warnings.warn(failures(failed, opening, 10), stacklevel=3)
    return groups


def restore(header: dict[str, Any], arrays: Any, path: str | os.PathLike[str], custom: Custom) -> Groups:
    return Groups.restored(header, path, custom)
