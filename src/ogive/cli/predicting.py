"""What `ogive predict` asks of one model."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from ogive.cli.reading import number_or_name
from ogive.errors import OgiveError, rows_numbered
from ogive.model.posterior import Posterior
from ogive.tables import ColumnSchema, Schema, schema_of
from ogive.words import and_more

Sources: TypeAlias = Mapping[str, str | float]  # for each extra, its column's name or one number for all rows


@dataclass(frozen=True)
class Question:
    level: float
    above: float | str | None
    noise: bool
    extras: Mapping[str, str | None]  # by their keywords: a column, one number, or None for the fit's column

    @property
    def tags(self) -> dict[str, str]:
        """What the names of a raster's bands leave unsaid."""
        tags = {"of": "a new observation" if self.noise else "the function", "level": f"{self.level:g}"}
        return tags if self.above is None else tags | {"above": str(self.above)}

    def with_extras(self, schema: Schema) -> tuple[Schema, Sources]:
        """The schema with the extras' columns among its inputs, and where each extra comes from."""
        sources: dict[str, str | float] = {}
        for extra, asked in self.extras.items():
            name, fitted = schema.roles.get(extra, (None, ColumnSchema("number")))
            source = name if asked is None else number_or_name(asked)
            if source is not None:
                sources[extra] = source
            if isinstance(source, str):
                schema = schema.with_inputs({source: replace(fitted, range=None)})  # any value is in range
        return schema, sources

    def on_a_grid(self, sources: Sources) -> Sources:
        """A grid has no columns but the inputs, so only numbers remain."""
        for extra, source in sources.items():
            if isinstance(source, str) and self.extras[extra] is not None:
                raise OgiveError(f"a grid has no column {source!r}; give --{extra.replace('_', '-')} one number")
        return {extra: source for extra, source in sources.items() if not isinstance(source, str)}

    def answered(
        self,
        post: Posterior,
        x: pd.DataFrame,
        sources: Sources,
        from_file: bool = True,
        to_frame: Callable[[Any, float], pd.DataFrame] | None = None,
    ) -> tuple[Any, pd.DataFrame]:
        """The prediction, and its table."""
        warnings.filterwarnings("ignore", ".*whose prediction is NaN")  # said below, with the file's row number
        if from_file:
            warnings.filterwarnings("ignore", ".*as a new category")  # said on reading
        with rows_numbered(x.index):
            extras = {extra: x[one] if isinstance(one, str) else one for extra, one in sources.items()}
            schema = schema_of(post)
            prediction = post.predict(x[list(schema.with_sample_among(x.columns).inputs)], self.noise, **extras)
            predicted = to_frame(prediction, self.level) if to_frame else prediction.to_frame(self.level)
            if self.above is not None and isinstance(prediction, Mapping):
                for output, one in prediction.items():
                    predicted[f"{output}_prob_above"] = one.prob_above(self.above)
            elif self.above is not None:
                predicted["prob_above"] = prediction.prob_above(self.above)
        rows = x.index[predicted.isna().all(axis=1).to_numpy()]
        if len(rows):
            gap = "where an input is missing that cannot be filled in"
            warnings.warn(f"No prediction for row {rows[0]}{and_more(len(rows) - 1)}, {gap}.", stacklevel=1)
        return prediction, predicted
