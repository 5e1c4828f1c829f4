"""The mean of a process: a part that is given, plus basis functions whose weights are integrated out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Inputs
from ogive.errors import OgiveError
from ogive.kernels.data_scales import spread_of
from ogive.kernels.levels import Levels
from ogive.kernels.parameters import as_number

Mean: TypeAlias = float | Literal["constant", "linear"] | Callable[[Any], Any]


def as_mean(mean: Any) -> Mean:
    if mean is None or callable(mean):
        return "constant" if mean is None else mean
    if not isinstance(mean, str):
        return as_number("mean", mean)
    if mean not in ("constant", "linear", "zero"):
        raise OgiveError(f'mean must be "constant", "linear", "zero", a number or a function, got {mean!r}')
    return 0.0 if mean == "zero" else mean  # type: ignore[return-value]


def mean_text(mean: Mean) -> str:
    return getattr(mean, "__name__", type(mean).__name__) if callable(mean) else str(mean)


@dataclass(frozen=True, eq=False)
class Trend:
    """A mean on particular inputs. Its basis is orthonormal over the observed rows, and so free of units."""

    mean: Mean
    inputs: Inputs
    center: Array | None = None
    directions: Array | None = None  # from centred inputs to the basis functions of a linear mean

    @classmethod
    def on(cls, mean: Mean, inputs: Inputs, x: Array) -> "Trend":
        if mean != "linear":
            return cls(mean, inputs)
        center = x[0] + (x - x[0]).mean(axis=0)
        spread = (x - center).std(axis=0)
        usable = (spread > 0) & np.array([column.kind != "category" for column in inputs.columns])
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=usable)
        standard = (x - center) * scale
        variances, axes = np.linalg.eigh(standard.T @ standard / len(x))
        distinct = variances > 1e-12  # columns that repeat others add nothing
        if distinct.sum() < usable.sum() and distinct.sum() + 1 >= len(x):
            raise OgiveError(
                f"a linear mean in {usable.sum()} columns needs more than {len(x)} rows; "
                'use mean="constant" and add og.Linear() to the kernel'
            )
        return cls(mean, inputs, center, scale[:, None] * axes[:, distinct] / np.sqrt(variances[distinct]))

    def basis(self, x: Array) -> Array:
        if self.directions is not None:
            return np.hstack([np.ones((len(x), 1)), (x - self.center) @ self.directions])
        return np.ones((len(x), int(self.mean == "constant")))

    def within(self, x: Array) -> "Trend":
        """For a subset of the observed rows."""
        return self

    def level(self, x: Array) -> Array:
        """The weights with which the basis at x adds up to one."""
        return np.eye(1, self.basis(x[:1]).shape[1])[0]

    def take_out(self, x: Array, basis: Array, residual: Array) -> tuple[Array, float]:
        """Subtracts a least-squares mean in place. Returns its weights, and the log height of their flat prior."""
        height, level = -basis.shape[1] * np.log(spread_of(residual)), residual[0]
        residual -= level
        weights = np.linalg.lstsq(basis.T @ basis, basis.T @ residual)[0]
        residual -= basis @ weights
        weights[0] += level
        return weights, height

    def given(self, x: Array) -> Array | float:
        if not callable(self.mean):
            return 0.0 if isinstance(self.mean, str) else self.mean
        values = np.asarray(self.mean(self.inputs.as_given.restore(x)), dtype=float)
        if values.size not in (1, len(x)) or not np.isfinite(values).all():
            raise OgiveError(
                f"the mean function {mean_text(self.mean)} must give a finite number for each of {len(x):,} rows, "
                f"but gave shape {values.shape}{'' if np.isfinite(values).all() else ' with NaN or infinity in it'}"
            )
        return values.reshape(-1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trends(Trend):
    """A mean for each output. No basis function spans two of them, so their units never meet."""

    outputs: Levels
    parts: dict[int, Trend]  # by the outputs' codes

    @classmethod
    def of(cls, mean: Mean, inputs: Inputs, x: Array, outputs: Levels) -> "Trends":
        codes = outputs.of(x)
        parts = {code: Trend.on(mean, inputs, x[codes == code]) for code in np.unique(codes).tolist()}
        return cls(mean, inputs, outputs=outputs, parts=parts)

    def within(self, x: Array) -> Trend:
        with suppress(OgiveError):  # too few rows of some output for a plane
            return Trends.of(self.mean, self.inputs, x, self.outputs)
        return replace(Trends.of("constant", self.inputs, x, self.outputs), mean=self.mean)

    def basis(self, x: Array) -> Array:
        codes = self.outputs.of(x)
        return np.hstack([part.basis(x) * (codes == code)[:, None] for code, part in self.parts.items()])

    def level(self, x: Array) -> Array:
        return np.concatenate([part.level(x) for part in self.parts.values()])

    def take_out(self, x: Array, basis: Array, residual: Array) -> tuple[Array, float]:
        codes, found = self.outputs.of(x), []
        for code, part in self.parts.items():
            rows, own = x[codes == code], residual[codes == code]
            found.append(part.take_out(rows, part.basis(rows), own))
            residual[codes == code] = own
        return np.concatenate([weights for weights, _ in found]), sum(height for _, height in found)
