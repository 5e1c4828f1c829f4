"""What `ogive predict` asks of one model."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ogive.cli.reading import number_or_name
from ogive.errors import rows_numbered
from ogive.model.posterior import Posterior
from ogive.tables import ColumnSchema, Schema, schema_of
from ogive.words import and_more


@dataclass(frozen=True)
class Question:
    level: float
    above: float | None
    noise: bool
    exposure: str | None

    def answered(
        self,
        post: Posterior,
        x: pd.DataFrame,
        exposed: str | float | None,
        from_file: bool = True,
        to_frame: Callable[[Any, float], pd.DataFrame] | None = None,
    ) -> tuple[Any, pd.DataFrame]:
        """The prediction, and its table. `exposed` is a column of x, or one number."""
        warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # said below, with the file's row number
        if from_file:
            warnings.filterwarnings("ignore", ".*as a new category")  # said on reading
        with rows_numbered(x.index):
            exposures = x[exposed] if isinstance(exposed, str) else exposed
            prediction = post.predict(x[list(schema_of(post).inputs)], self.noise, exposure=exposures)
            predicted = to_frame(prediction, self.level) if to_frame else prediction.to_frame(self.level)
            if self.above is not None and isinstance(prediction, Mapping):
                for output, one in prediction.items():
                    predicted[f"{output}_prob_above"] = one.prob_above(self.above)
            elif self.above is not None:
                predicted["prob_above"] = prediction.prob_above(self.above)
        if len(rows := x.index[predicted.isna().all(axis=1).to_numpy()]):
            gap = "where an input is missing that cannot be filled in"
            warnings.warn(f"No prediction for row {rows[0]}{and_more(len(rows) - 1)}, {gap}.", stacklevel=1)
        return prediction, predicted


def with_exposure(schema: Schema, asked: str | None) -> tuple[Schema, str | float | None]:
    """The schema with the column of exposures among its inputs, and that column's name or the one number."""
    name, fitted = schema.roles.get("exposure", (None, ColumnSchema("number")))
    exposed = name if asked is None else number_or_name(asked)
    if isinstance(exposed, str):
        schema = schema.with_inputs({exposed: replace(fitted, range=None)})  # any exposure is in range
    return schema, exposed
