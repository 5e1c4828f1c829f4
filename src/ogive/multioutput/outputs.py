"""A model of a table with a column for each output."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ogive.arrays import Array, Seed
from ogive.data.inputs import Inputs
from ogive.data.wide import Wide
from ogive.errors import OgiveError, alternatives
from ogive.kernels.text import Custom
from ogive.likelihoods.prediction import Prediction
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.model.answers import Answer
from ogive.model.posterior import Posterior
from ogive.multioutput.output import Output, chose_shared_errors, correlations
from ogive.multioutput.replicates import with_replicates_apart
from ogive.plots.posterior import side_by_side, titled
from ogive.queries.checks import Checks, check, joined
from ogive.storage import archive
from ogive.storage import process as storage
from ogive.summaries.summary import Summary, summarise_outputs

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure


T = TypeVar("T")


class _ByName(Mapping[str, T]):
    _parts: Mapping[str, T]

    def __getitem__(self, name: str) -> T:
        if str(name) not in self._parts:
            raise _NoOutput(f"there is no output {name!r}; {alternatives(name, self._parts)}")
        return self._parts[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


class _NoOutput(OgiveError, KeyError):
    __str__ = OgiveError.__str__


class Predictions(_ByName[Prediction]):
    """A `Prediction` for each output. `mean`, `sd` and the like are frames with a column for each."""

    def __init__(self, parts: Mapping[str, Prediction], index: Any = None) -> None:
        self._parts, self._index = parts, index

    def _frame(self, columns: Sequence[Array]) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(dict(zip(self, columns, strict=True)), index=self._index)

    @property
    def mean(self) -> "pd.DataFrame":
        return self._frame([one.mean for one in self.values()])

    @property
    def sd(self) -> "pd.DataFrame":
        return self._frame([one.sd for one in self.values()])

    @property
    def median(self) -> "pd.DataFrame":
        return self._frame([one.median for one in self.values()])

    def interval(self, mass: float = 0.95) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        lower, upper = zip(*(one.interval(mass) for one in self.values()), strict=True)
        return self._frame(lower), self._frame(upper)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """zinc_mean, zinc_sd, zinc_lower and zinc_upper, then the same for the next output."""
        import pandas as pd

        return pd.concat([one.to_frame(level).add_prefix(f"{name}_") for name, one in self.items()], axis=1)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {one!r}" for name, one in self.items())


class Answers(Predictions):
    """Predictions that know where they were made, and so can be drawn."""

    _parts: Mapping[str, Answer]

    def figures(self, above: float | None = None, level: float = 0.95) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        return titled({name: one.figures(above, level) for name, one in self._parts.items()})

    def plot(self, ax: "Axes | None" = None, *, above: float | None = None, level: float = 0.95) -> Any:
        """Each output's curve or maps."""
        from ogive.figures import show

        return show(self.figures(above, level), ax)


class Outputs(_ByName[Posterior]):
    """What `og.fit` returns for several columns of y. `model["zinc"]` is one output, which answers as a posterior.

    `joint` is the model of the long table, which has a row for each value, after that output's transform.
    An output that is better off without the others answers from its own model in `alone`.
    """

    def __init__(
        self,
        joint: Posterior,
        transforms: Mapping[str, str | None],
        alone: Mapping[str, Posterior],
        notes: Mapping[str, Any],
        index: Any = None,
    ) -> None:
        self._joint, self._transforms, self._alone = joint, dict(transforms), dict(alone)
        self._notes, self._index = dict(notes), index

    @property
    def joint(self) -> Posterior:
        return self._joint

    @property
    def transforms(self) -> Mapping[str, str | None]:
        return MappingProxyType(self._transforms)

    @property
    def alone(self) -> Mapping[str, Posterior]:
        return MappingProxyType(self._alone)

    @property
    def notes(self) -> Mapping[str, Any]:
        return MappingProxyType(self._notes)

    @cached_property
    def _present(self) -> Array:
        """Which cells of the given table were used."""
        return self.joint.data.used.reshape(-1, len(self.transforms))

    @cached_property
    def _parts(self) -> Mapping[str, Posterior]:  # type: ignore[override]
        return {
            name: self.alone.get(name) or Output(self.joint, name, transform).with_given_rows(kept, self._index)
            for (name, transform), kept in zip(self.transforms.items(), self._present.T, strict=True)
        }

    @property
    def inputs(self) -> Inputs:
        return replace(self.joint.inputs, fields=self.joint.inputs.fields[:-1])

    def predict(self, x: Any, noise: bool = True, *, exposure: Any = None) -> Answers:
        """New observations of every output at x, or with `noise=False` the functions alone."""
        self.joint.gp.require_suited(exposure=exposure)
        parts = {name: one.predict(x, noise) for name, one in self.items()}
        return Answers(parts, next(iter(parts.values())).to_frame().index)

    def loo(self) -> Predictions:
        """Each value as the others predict it, those of its own row included. Gaps stay NaN."""
        return Predictions({name: one.loo() for name, one in self.items()}, self._index)

    def correlations(self) -> "pd.DataFrame":
        """Of the outputs at one input, on their scales, and without the noise that each has to itself."""
        return correlations(self.joint).loc[list(self), list(self)]

    def update(self, x: Any, y: Any, y_sd: Any = None) -> "Outputs":
        """After more rows, at the same parameters. They may have gaps, and `y` may lack some of the outputs."""
        inputs, matrix = self.inputs.read(x)
        inputs.require_complete(inputs.filled(matrix))
        new, which = Wide.read(x, y, y_sd, len(matrix), list(self)), self.joint.inputs.fields[-1]
        rows, columns = np.nonzero(new.present)
        codes = np.array([which.levels.index(name) for name in new.names])[columns]
        long = replace(inputs, fields=(*inputs.fields, which)), np.column_stack([matrix[rows], codes])
        joint = _extended(self.joint, *long, *new.stacked(self.transforms), new.present.ravel())
        data = with_replicates_apart(joint.data, joint.gp.mean) if chose_shared_errors(joint) else joint.data
        if data is not joint.data:
            conditioned = joint.gp.condition(data, joint.solver).conditioned
            joint = Posterior(joint.gp, data, conditioned, joint.notes, joint.spread)
        alone = {}
        for name, post in self.alone.items():
            (inputs, matrix), (values, bars) = post.inputs.read(x), new.column(name)
            own = ~np.isnan(values)
            alone[name] = _extended(
                post, inputs, matrix[own], values[own], bars if bars is None else bars[own], own
            )
        return Outputs(joint, self.transforms, alone, self.notes)

    def grid(self, count: int = 100, ranges: Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Inputs for a curve or a map, across the rows of the output that has the most."""
        return max(self.values(), key=lambda one: len(one.data)).grid(count, ranges)

    def checks(self, row_numbers: Any = None) -> Checks:
        return joined({name: check(one, row_numbers) for name, one in self.items()})

    def summary(self, row_numbers: Any = None) -> Summary:
        """Each output's scale and errors, their correlations, and the joint model. `.to_dict()` gives data."""
        return summarise_outputs(self, self.checks(row_numbers))

    def figures(self, x: Any = None, draws: int = 0, rng: Seed = 0) -> list["Figure"]:
        """What `plot` draws, as plain data."""
        more = None if x is None else np.insert(self.inputs.encode(x), len(self.inputs.fields), 0, axis=1)
        return side_by_side(self, self.joint, more, draws, rng)

    def plot(self, ax: "Axes | None" = None, *, x: Any = None, draws: int = 0, rng: Seed = 0) -> Any:
        """A panel for each of the first nine outputs; `model[name].plot()` has more on any one."""
        from ogive.figures import show

        return show(self.figures(x, draws, rng), ax)

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, whole or not at all. `notes` must suit JSON."""
        models = [storage.parts_of(one, dict(one.notes)) for one in (self.joint, *self.alone.values())]
        header = {
            "kind": "outputs",
            "transforms": self._transforms,
            "alone": list(self.alone),
            "models": [own for own, _ in models],
            "notes": self._notes if notes is None else dict(notes),
        }
        arrays = {f"{j}.{name}": array for j, (_, own) in enumerate(models) for name, array in own.items()}
        archive.write_archive(path, header, arrays)

    @classmethod
    def restored(
        cls, header: dict[str, Any], arrays: dict[str, Array], path: str | os.PathLike[str], custom: Custom
    ) -> "Outputs":
        with archive.opened(path):  # which puts any fault down to the file
            joint, *alone = (
                storage.restored(own | {"kind": None}, _under(f"{j}.", arrays), path, custom)
                for j, own in enumerate(header["models"])
            )
            transforms = {
                name: None if one is None else TRANSFORMS[one].name for name, one in header["transforms"].items()
            }
            model = cls(joint, transforms, dict(zip(header["alone"], alone, strict=True)), header["notes"])
            outputs, named = joint.gp.outputs, np.array(list(transforms))[np.nonzero(model._present)[1]]
            if outputs.position != len(model.inputs.fields) or not set(model.alone) <= set(outputs.names):
                raise ValueError("its outputs do not match its model")
            if (
                set(outputs.names) != set(model)
                or (np.array(outputs.names)[outputs.of(joint.data.x)] != named).any()
            ):
                raise ValueError("its outputs do not match its rows")
        return model

    def __repr__(self) -> str:
        return f"Outputs({list(self)}, {len(self._present):,} rows, {self.joint.gp!r})"


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _extended(post: Posterior, inputs: Inputs, x: Array, y: Array, y_sd: Array | None, used: Array) -> Posterior:
    """After the rows x, which are those that are `used` of the new ones, and may be none."""
    after = post.extended_to(post.data.with_rows(inputs, x, y, y_sd)) if len(x) else post
    return after.with_data(replace(after.data, kept=np.append(post.data.used, used), index=None))
