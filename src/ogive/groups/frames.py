"""The groups' results as one table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ogive.groups.labels import Label, columns_for


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below the other. Where only some have a median, that of the others is their mean."""
    whole = pd.concat(frames)
    if chances := _class_columns(frames):
        others = [name for name in whole if name not in chances]
        place = others.index("label") + 1
        whole = whole[[*others[:place], *chances, *others[place:]]]
    if "median" in whole and "mean" in whole:
        whole["median"] = whole["median"].fillna(whole["mean"])
    return whole


def _class_columns(frames: Sequence[pd.DataFrame]) -> list[str]:
    """The probabilities of every group's classes: in the order of a group that has them all, or else sorted."""
    each = [
        [name for name in frame.loc[:, "label":] if name.startswith("prob_") and name != "prob_above"]
        for frame in frames
        if "label" in frame
    ]
    names = sorted({name for own in each for name in own})
    numbers = pd.to_numeric(pd.Series([name.removeprefix("prob_") for name in names]), errors="coerce")
    by_value = [names[j] for j in np.argsort(numbers.to_numpy(float), kind="stable")]
    return next((own for own in each if len(own) == len(names)), by_value)


def labelled(labels: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A column that is named like a later one gives way."""
    labels = labels.rename(columns={name: f"{name} (input)" for name in results if name in labels})
    return pd.concat([labels, results], axis=1)


def stacked(forecasts: Mapping[Label, pd.DataFrame], by: Sequence[str]) -> pd.DataFrame:
    """Frames that are indexed by their times, one below the other."""
    frames = list(forecasts.values())
    times = pd.concat([frame.index.to_frame(index=False) for frame in frames], ignore_index=True)
    labels = columns_for(forecasts, by).iloc[np.repeat(np.arange(len(frames)), list(map(len, frames)))]
    return labelled(labels.reset_index(drop=True), labelled(times, joined(frames).reset_index(drop=True)))
