"""A model of a table with a column for each output."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Array, ColumnLike, Seed, TableLike
from ogive.data.frames import row_labels
from ogive.data.inputs import Inputs
from ogive.data.rows import Data, Given
from ogive.data.samples import SampleNames, named_samples, names_in, own_samples, with_samples
from ogive.data.wide import Wide
from ogive.errors import MissingAttribute
from ogive.inference.fitted import Fitted, condition
from ogive.likelihoods.base import require
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.transforms import scale_of_output
from ogive.model.posterior import Posterior
from ogive.model.prediction import Prediction
from ogive.model.questions import Questions
from ogive.multioutput.predictions import ByName, Predictions
from ogive.plots.posterior import side_by_side
from ogive.queries.answers import predicted
from ogive.queries.checks import Checks, check_outputs
from ogive.queries.outputs import FittedOutput, correlations
from ogive.storage import archive
from ogive.storage import process as storage
from ogive.summaries.summary import Summary, summarise_outputs
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure, Panels


@entry_point
class Output(Questions):
    """One output of a joint model, with `predict`, `loo`, `checks`, `anomalies`, `plot` and the other questions."""

    _core: FittedOutput

    def __init__(self, core: FittedOutput, named: SampleNames | None = None) -> None:
        super().__init__(core)
        self._named = named

    def predict(self, x: Any, noise: bool = True, y_sd: Any = None, **extras: Any) -> Prediction:
        """As `Posterior.predict`. If x has the fit's `sample` column, each row is of the sample that it names."""
        named, long = self._named, self._core.whole.data
        if named is None or long.inputs.sample is None:
            return super().predict(x, noise, y_sd, **extras)
        rows = _encoded(self.data.inputs, x)
        numbers = named_samples(long, named.names, rows, names_in(x, named.column, len(rows)) or [None] * len(rows))
        return _of_samples(self._core, x, numbers, noise, {"y_sd": y_sd, **extras})

    def __getattr__(self, name: str) -> Any:
        hint = "; ask the whole model, or its .joint" if hasattr(Posterior, name) else ""
        raise MissingAttribute(f"one output of a joint model has no {name!r}{hint}")

    def __repr__(self) -> str:
        return f"Output({self.data.target!r}, {len(self.data):,} rows, of {self.core.whole.spec!r})"


@entry_point
class Outputs(ByName[Questions]):
    """A multi-output model (co-kriging), which `og.fit` returns for several columns of y.

    It is a mapping: `model["zinc"]` is one output, with the `predict`, `loo`, `checks`, `plot`, `derivative` and
    averages of a `Posterior`.

    Examples
    --------
    >>> rng, hour = np.random.default_rng(0), np.linspace(0, 12, 30)
    >>> table = pd.DataFrame({"hour": hour, "flow": np.sin(hour), "salt": -np.sin(hour)})
    >>> table[["flow", "salt"]] += rng.normal(0, 0.1, (30, 2))
    >>> table.loc[10:20, "salt"] = np.nan
    >>> model = og.fit(table[["hour"]], table[["flow", "salt"]], kernel="matern * related")
    >>> model["salt"].predict({"hour": [4.7]}).mean.round()
    array([1.])
    """

    def __init__(
        self,
        joint: Posterior,
        transforms: Mapping[str, str | None],
        bounds: Mapping[str, Bounds],
        alone: Mapping[str, Posterior],
        notes: Mapping[str, Any],
        index: Any = None,
        named: SampleNames | None = None,
    ) -> None:
        self._joint, self._transforms, self._alone = joint, dict(transforms), dict(alone)
        self._bounds, self._notes, self._index, self._named = dict(bounds), dict(notes), index, named

    @property
    def joint(self) -> Posterior:
        """The model of the long table, which has a row for each value, after that output's transform."""
        return self._joint

    @property
    def transforms(self) -> Mapping[str, str | None]:
        """Each output's scale, or None for the plain one."""
        return MappingProxyType(self._transforms)

    @property
    def alone(self) -> Mapping[str, Posterior]:
        """The outputs that are better off without the others, each with the model from which it answers."""
        return MappingProxyType(self._alone)

    @property
    def notes(self) -> Mapping[str, Any]:
        """Whatever was saved with the model. No result depends on it."""
        return MappingProxyType(self._notes)

    @property
    def sample(self) -> str | None:
        """The column that names the samples, if the fit was given one."""
        return None if self._named is None else self._named.column

    @cached_property
    def _present(self) -> Array:
        """Which cells of the given table were used."""
        return self.joint.data.used.reshape(-1, len(self.transforms))

    @cached_property
    def _parts(self) -> Mapping[str, Questions]:  # type: ignore[override]
        return {
            name: self.alone.get(name) or self._borrowing(name, kept)
            for name, kept in zip(self.transforms, self._present.T, strict=True)
        }

    def _borrowing(self, name: str, kept: Array) -> Output:
        output = FittedOutput(self.joint.core, name, scale_of_output(self.transforms[name]), self._bounds[name])
        return Output(output.with_given_rows(kept, self._index), self._named)

    @property
    def _cores(self) -> dict[str, Fitted]:
        return {name: one.core for name, one in self.items()}

    @property
    def inputs(self) -> Inputs:
        """The inputs' `names`, and how each is encoded."""
        return self.joint.inputs.as_given

    def predict(self, x: TableLike, noise: bool = True, **extras: ColumnLike | None) -> Predictions:
        """New observations of every output.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.
        noise : bool, default True
            False gives the functions alone.
        **extras
            `y_sd`, as for `Posterior.predict`.

        Returns
        -------
        Predictions
            A `Prediction` for each output.

        Examples
        --------
        >>> list(model.predict({"hour": [6.0]}).mean.columns)
        ['flow', 'salt']
        """
        parts = {name: one.predict(x, noise, **extras) for name, one in self.items()}
        return Predictions(parts, row_labels(x, len(next(iter(parts.values())))))

    def predict_gaps(self, x: TableLike) -> Predictions:
        """The fitted table's missing values, each with the help of the other readings in its own row.

        Parameters
        ----------
        x : frame, dict or array
            The inputs of all the rows that the model has seen, in their order. Other columns are passed over.

        Returns
        -------
        Predictions
            A row for each row of x. A cell that has a value gets a second reading of the same sample.

        Examples
        --------
        >>> filled = table.fillna(model.predict_gaps(table).mean)
        """
        numbers = own_samples(self.joint.data, _encoded(self.inputs, x))
        parts = {
            name: _of_samples(one.core, x, numbers) if isinstance(one.core, FittedOutput) else one.predict(x)
            for name, one in self.items()
        }
        return Predictions(parts, row_labels(x, len(numbers)))

    def loo(self) -> Predictions:
        """Each value as the others predict it, those of its own row included. Gaps stay NaN.

        Returns
        -------
        Predictions
            With a row for each given row.

        Examples
        --------
        >>> scores = model.loo().crps(table).mean()
        """
        return Predictions({name: one.loo() for name, one in self.items()}, self._index)

    def correlations(self) -> pd.DataFrame:
        """The correlations of the outputs at one input, on their scales, and without each one's own noise.

        Returns
        -------
        DataFrame
            A row and a column for each output.

        Examples
        --------
        >>> print(model.correlations().loc["flow", "salt"].round(1))
        -0.9
        """
        return correlations(self.joint.core).loc[list(self), list(self)]

    def update(self, x: TableLike, y: TableLike, y_sd: TableLike | None = None) -> Outputs:
        """The model after more rows, at the same hyperparameters.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.
        y : table
            A column for each output. It may have gaps, and lack some outputs.
        y_sd : table, optional
            Known error bars, laid out like y.

        Returns
        -------
        Outputs
            A new one, of the old rows and the new.

        Examples
        --------
        >>> later = model.update({"hour": [13.0]}, {"flow": [0.4]})
        """
        inputs, matrix = self.inputs.read(x)
        inputs.require_complete(inputs.filled(matrix))
        new, which = Wide.read(x, y, y_sd, len(matrix), list(self)), self.joint.inputs.fields[-1]
        bounds = dict(self._bounds)
        for name, values in zip(new.names, new.y.T, strict=True):
            bounds[name] = bounds[name].given_way_to(values)
            require((bounds[name].allows(values) | np.isnan(values), bounds[name].requirement), values, name)
        rows, columns = np.nonzero(new.present)
        codes = np.array([which.levels.index(name) for name in new.names])[columns]
        long_inputs = replace(inputs, fields=(*inputs.fields, which), sample=self.joint.inputs.sample)
        long = np.column_stack([matrix[rows], codes])
        data = _with_rows(self.joint, long_inputs, long, *new.stacked(self.transforms), new.present.ravel())
        named = None if self._named is None else self._named.extended(x, len(matrix))
        joint = _extended(self.joint, data if data.inputs.sample is None else with_samples(data, named))
        alone = {}
        for name, post in self.alone.items():
            (inputs, matrix), (values, bars) = post.inputs.read(x), new.column(name)
            own = ~np.isnan(values)
            extras = {key: column[own] for key, column in bars.items()}
            alone[name] = _extended(post, _with_rows(post, inputs, matrix[own], values[own], extras, own))
        return Outputs(joint, self.transforms, bounds, alone, self.notes, named=named)

    def grid(self, count: int = 100, ranges: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Inputs for a curve or a map, across the rows of the output that has the most.

        Parameters
        ----------
        count, ranges
            As for `Posterior.grid`.

        Returns
        -------
        DataFrame
            A row for each point.

        Examples
        --------
        >>> model.grid(5).shape
        (5, 1)
        """
        return max(self.values(), key=lambda one: len(one.data)).grid(count, ranges)

    def checks(self, row_numbers: ColumnLike | None = None) -> Checks:
        """Diagnostics on held-out rows, output by output.

        Parameters
        ----------
        row_numbers : array_like, optional
            The number by which to name each given row, if that is not its position.

        Returns
        -------
        Checks
            With each output's own in `outputs`.

        Examples
        --------
        >>> list(model.checks().outputs)
        ['flow', 'salt']
        """
        return check_outputs(self._cores, row_numbers)

    def summary(self, row_numbers: ColumnLike | None = None) -> Summary:
        """Each output's scale and errors, their correlations, and the joint model.

        Parameters
        ----------
        row_numbers : array_like, optional
            The number by which to name each given row, if that is not its position.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives the same facts as data.

        Examples
        --------
        >>> facts = model.summary().to_dict()
        """
        return summarise_outputs(
            self.joint.core,
            self._cores,
            self.transforms,
            self.joint.notes.get("search", ()),
            self.checks(row_numbers),
        )

    def figures(self, x: TableLike | None = None, draws: int = 0, rng: Seed = 0) -> list[Figure]:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        x, draws, rng
            As for `plot`.

        Returns
        -------
        list of Figure
            One for each panel.

        Examples
        --------
        >>> pictures = model.figures()
        """
        more = None if x is None else self.inputs.encode(x)
        return side_by_side(self._cores, self.joint.core, more, draws, rng)

    def plot(self, ax: Axes | None = None, *, x: TableLike | None = None, draws: int = 0, rng: Seed = 0) -> Panels:
        """Draws a panel for each of the first nine outputs; `model[name].plot()` has more on any one.

        Parameters
        ----------
        ax, x, draws, rng
            As for `Posterior.plot`.

        Returns
        -------
        Axes or list of Axes
            A list if there are several panels.

        Examples
        --------
        >>> axes = model.plot()
        """
        from ogive.figures import show

        return show(self.figures(x, draws, rng), ax)

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, which holds no code. `og.load` reads it.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.
        notes : dict, optional
            Anything that suits JSON, in place of the present `notes`.

        Examples
        --------
        >>> model.save("river.ogive")
        """
        models = [storage.parts_of(one.core, dict(one.notes)) for one in (self.joint, *self.alone.values())]
        header = {
            "kind": "outputs",
            "transforms": self._transforms,
            "bounds": {name: one.to_dict() for name, one in self._bounds.items()},
            "alone": list(self.alone),
            "samples": None if self._named is None else asdict(self._named),
            "models": [own for own, _ in models],
            "notes": self._notes if notes is None else dict(notes),
        }
        arrays = {f"{j}.{name}": array for j, (_, own) in enumerate(models) for name, array in own.items()}
        archive.write_archive(path, header, arrays)

    def __getattr__(self, name: str) -> Any:
        hint = f"; ask one of them, as in model[name].{name}" if hasattr(Questions, name) else ""
        raise MissingAttribute(f"a model of several outputs has no {name!r}{hint}")

    def __repr__(self) -> str:
        return f"Outputs({list(self)}, {len(self._present):,} rows, {self.joint.gp!r})"


def _encoded(inputs: Inputs, x: Any) -> Array:
    """With NaN in a row that cannot be predicted."""
    return inputs.filled(inputs.read(x)[1])


def _of_samples(
    output: FittedOutput, x: Any, numbers: Array, noise: bool = True, extras: Given = None
) -> Prediction:
    known = ~np.isnan(_encoded(output.inputs, x)).any(axis=1)
    return Prediction(predicted(output.of_samples(numbers[known]), x, noise, extras))


def _with_rows(post: Posterior, inputs: Inputs, x: Array, y: Array, extras: Given, used: Array) -> Data:
    """The data after the rows x, which are those that are `used` of the new ones, and may be none."""
    data = post.data.with_rows(inputs, x, y, extras, post.core.spec.likelihood) if len(x) else post.data
    return replace(data, kept=np.append(post.data.used, used), index=None)


def _extended(post: Posterior, data: Data) -> Posterior:
    core, count = post.core, len(post.data)
    if np.array_equal(data.x[:count], core.data.x):
        return Posterior(core.extended_to(data), post.notes)
    # What passed for one sample is now replicates.
    core = condition(core.spec, core.weighed(data, count), core.solver).with_spread(core.spread)
    return Posterior(core, post.notes)
