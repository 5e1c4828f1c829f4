"""Columns of categories."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.tables import months
from ogive.tables.cells import NO_LABEL, among, present, sample, tidy
from ogive.tables.options import ReadOptions
from ogive.tables.schema import ColumnSchema

_ALSO_LABELS = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]?"}  # beside labels that look like these


def read_labels(
    cells: pa.Array, known: ColumnSchema | None, options: ReadOptions
) -> tuple[pd.Series, ColumnSchema, list[str]]:
    """The values, their schema, and notes."""
    if not (known and known.levels) and len(cells) > 50_000 and len(sample(cells).unique()) > 950:
        names = present(cells, NO_LABEL + options.missing_words)  # too many to be categories
        return names.to_pandas(), ColumnSchema("category"), []
    coded = cells.dictionary_encode()
    missing, remarks = _no_label(coded.dictionary, known, options)
    written, codes = present(coded.dictionary, missing), coded.indices.to_numpy()
    labels = [label and tidy(label) for label in written.to_pylist()]
    counts: Counter[str] = Counter()
    for label, count in zip(labels, np.bincount(codes), strict=True):
        if label:
            counts[label] += count
    same = _as_fitted(counts, known.levels) if known else _in_one_case(counts)
    notes = [f"{label!r} taken as {usual!r}" for label, usual in same.items()][:3] + remarks
    levels = sorted({same.get(label, label) for label in counts})
    if known is None:
        notes += _on_strange_months(written, counts)
    elif known.levels and (new := sorted(set(levels) - set(known.levels))):
        notes.append(f"{', '.join(map(repr, new[:3]))}{', …' if len(new) > 3 else ''} not seen when fitting")
    schema = known or ColumnSchema("category", levels=tuple(levels))
    if schema.ordered:
        levels = list(dict.fromkeys([*schema.levels, *levels]))
    position = {level: at for at, level in enumerate(levels)}
    recoded = np.array([position.get(same.get(label, label), -1) for label in labels])
    recoded = recoded.astype(np.min_scalar_type(-1 - len(levels)))
    values = pd.Categorical.from_codes(recoded.take(codes), levels, ordered=schema.ordered, validate=False)
    return pd.Series(values), schema, notes


def _on_strange_months(written: pa.Array, counts: Counter[str]) -> list[str]:
    words = months.words_for_months(sample(written.drop_null()))
    strange = [word for word in words if not months.month_of(word)]
    if not strange or len(words) > 12 or not all(re.match(r"\d.*\d{4}", label) for label in counts):
        return []
    cause = f"{strange[0]!r} is no month in {months.LANGUAGES}"
    return [f"read as text, not dates, since {cause}; write dates as 2024-01-31"]


def _no_label(distinct: pa.Array, known: ColumnSchema | None, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The words that mean missing in this column, and notes. NA may be North America, and Na sodium."""
    if known:
        return [*{*NO_LABEL} - {*known.levels}, *options.missing_words], []
    missing, notes = [*{*NO_LABEL, *options.missing_words}], []
    written, others = present(distinct, []), present(distinct, missing).drop_null().to_pylist()
    for word, like in _ALSO_LABELS.items():
        if word in options.missing_words or not among(written, [word]).any():
            continue
        alike = 2 * sum(bool(re.fullmatch(like, label)) for label in others) > len(others)
        if alike or "none" in options.missing:
            missing.remove(word)
            notes.append(f"{word!r} taken as a label (--missing {word} drops it)")
        else:
            notes.append(f"{word!r} taken as missing (--missing none keeps it)")
    return missing, notes


def _in_one_case(counts: Counter[str]) -> dict[str, str]:
    """Maps "male" to the commoner "Male". Labels such as AA, Aa and AaBb differ on purpose."""
    spellings = defaultdict(list)
    for label, _ in counts.most_common():
        spellings[label.casefold()].append(label)
    return {
        label: labels[0]
        for folded, labels in spellings.items()
        if (len(folded) > 2 or folded == "no")
        and set(labels) <= {folded, folded.upper(), folded.title(), folded.capitalize()}
        for label in labels[1:]
    }


def _as_fitted(labels: Counter[str], levels: Sequence[str]) -> dict[str, str]:
    """Maps a new spelling to the one fitted level that it can mean: a spreadsheet saves "01" as "1"."""

    def essence(label: str) -> object:
        return float(label) if re.fullmatch(r"-?\d{1,15}(\.\d*)?", label) else label.casefold()

    meanings = defaultdict(list)
    for level in levels:
        meanings[essence(level)].append(level)
    new = set(labels) - set(levels)
    return {label: meanings[essence(label)][0] for label in sorted(new) if len(meanings[essence(label)]) == 1}
