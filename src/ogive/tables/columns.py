"""From a column of cells to numbers, times or labels."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.arrays import Array
from ogive.tables import dates, months, numbers
from ogive.tables.cells import (
    NO_LABEL,
    NO_VALUE,
    CellError,
    among,
    key,
    mask,
    matches,
    present,
    rewritten,
    sample,
    tidy,
)
from ogive.tables.codes import find_codes
from ogive.tables.options import ReadOptions

Kind = Literal["number", "date", "clock", "duration", "category"]
PARSED = {pa.float64(): "number", pa.timestamp("us"): "date", pa.timestamp("us", "UTC"): "date"}
_ALSO_LABELS = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]?"}  # beside labels that look like these
_CODE = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?"


@dataclass(frozen=True)
class Column:
    values: pd.Series
    recipe: dict[str, Any]  # what was settled, as JSON, so that a later file is read the same way
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.recipe["kind"]


@dataclass(frozen=True)
class Converter:
    """Converts the columns of one file. `known` is the column's recipe from an earlier file, or empty."""

    options: ReadOptions
    delimiter: str | None
    decimal: str | None  # the mark that the file as a whole shows

    @property
    def _missing(self) -> list[str]:
        return [tidy(str(code)) for code in self.options.missing if code != "none"]

    def values(self, cells: pa.Array) -> pa.Array:
        return present(cells, NO_VALUE + self._missing)

    def kind(self, name: str, cells: pa.Array) -> Kind:
        named_date = re.search("date|datum|yyyymm|^month$|^day$", key(name))
        if named_date and len(few := self.values(sample(cells)).drop_null()) and matches(few, dates.COMPACT).all():
            return "date"
        if cells.type in PARSED:
            return "number" if cells.type == pa.float64() else "date"
        few = self.values(sample(cells)).drop_null()
        if len(few) < min(len(cells), 1000) / 10:
            few = sample(self.values(cells).drop_null())
        if not len(few):
            return "category" if len(present(sample(cells), NO_LABEL).drop_null().unique()) > 1 else "number"
        if numbers.plain(few, ".") is not None:
            return "number"
        if matches(few, dates.CLOCK_AND_ZONE).mean() > 0.5 and (matches(few, ".*:.*").any() or is_clock_name(name)):
            return "clock"
        if matches(few, dates.DATE).mean() >= 0.5:
            return "date"
        if (words := months.words_for_months(few)) and all(map(months.month_of, words)):
            return "date"
        return "number" if numbers.mostly_numbers(few) else "category"

    def convert(self, kind: Kind, cells: pa.Array, known: dict[str, Any]) -> Column:
        if kind == "clock":
            return Column(pd.Series(dates.hours(self.values(cells))), {"kind": kind})
        if kind == "duration":
            return Column(dates.durations(self.values(cells)), {"kind": kind})
        return {"number": self._numbers, "date": self._dates, "category": self._labels}[kind](cells, known)

    def _numbers(self, cells: pa.Array, known: dict[str, Any]) -> Column:
        mark = self._mark(cells, known)
        values, unit = numbers.plain(cells, mark), ""
        if values is None:
            cells = self.values(cells)
            if known and matches(sample(cells), "true|false").any():  # numbers, to a model fitted in Python
                cells = rewritten(cells, lambda cell: {"true": "1", "false": "0"}.get(cell.lower(), cell))
            values, unit = numbers.parse(cells, mark)
            if (words := np.isnan(values) & mask(cells.is_valid())).any():
                other = "" if known else ", or read the column as labels with --categories"
                raise CellError(words, f"is not a number; correct it, name it with --missing{other}")
        if (infinite := np.isinf(values)).any():
            raise CellError(infinite, "is infinite; correct it, or name it with --missing")
        if unit and unit != known.get("unit", unit):
            raise CellError(~np.isnan(values), f"is not in {known['unit']!r} as when fitting; convert it")
        codes, notes = self._blank_codes(values, known)
        recipe: dict[str, Any] = {"kind": "number", "decimal": mark, "delimiter": self.delimiter, "codes": codes}
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if low <= high:
            recipe["range"] = [low, high]
        if unit:
            recipe["unit"] = unit
        if max(high, -low) < 2**53 and (values[:100] % 1 == 0).all():
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.int64)
            values = whole if (whole == values).all() else values
        return Column(pd.Series(values, copy=False), recipe, notes)

    def _mark(self, cells: pa.Array, known: dict[str, Any]) -> str:
        if cells.type in PARSED:
            return self.decimal or "."
        if shown := self.options.decimal or numbers.decimal_mark(self.values(sample(cells))) or self.decimal:
            return shown
        if "decimal" in known and known["delimiter"] == self.delimiter:
            return known["decimal"]
        return numbers.customary_mark(cells, self.delimiter)

    def _blank_codes(self, values: Array, known: dict[str, Any]) -> tuple[list[float], list[str]]:
        """Turns the codes for missing values into NaN, in place."""
        given = [code.replace(",", ".") for code in self._missing]
        codes = [*known.get("codes", []), *(float(code) for code in given if re.fullmatch(_CODE, code))]
        if codes:
            values[np.isin(values, codes)] = np.nan
        low, high = known.get("range", (np.inf, -np.inf))
        found = [] if "none" in self.options.missing else find_codes(values, ask=not known)
        found = [code for code in found if not low <= code <= high]
        if found:
            values[np.isin(values, found)] = np.nan
        return codes + found, [f"{code:.15g} taken as missing (--missing none keeps it)" for code in found]

    def _dates(self, cells: pa.Array, known: dict[str, Any]) -> Column:
        day_first = self.options.day_first
        if cells.type in PARSED:
            times = cells.to_pandas()
        else:
            cells = self.values(cells)
            cells = months.in_english(cells)
            if day_first is None:
                day_first = dates.day_comes_first(cells, known.get("day_first"))
            times = dates.parse(cells, day_first, known.get("last_year"))
        last_year = int(times.max().year) if times.notna().any() else None
        return Column(times, {"kind": "date", "day_first": day_first, "last_year": last_year})

    def _labels(self, cells: pa.Array, known: dict[str, Any]) -> Column:
        if len(cells) > 50_000 and len(sample(cells).unique()) > 950:  # names, not categories
            return Column(present(cells, NO_LABEL + self._missing).to_pandas(), {"kind": "category", "levels": []})
        coded = cells.dictionary_encode()
        missing, remarks = self._no_label(coded.dictionary, known)
        written, codes = present(coded.dictionary, missing), coded.indices.to_numpy()
        labels = [label and tidy(label) for label in written.to_pylist()]
        counts: Counter[str] = Counter()
        for label, count in zip(labels, np.bincount(codes), strict=True):
            if label:
                counts[label] += count
        same = _as_fitted(counts, known.get("levels", [])) if known else _in_one_case(counts)
        notes = [f"{label!r} taken as {usual!r}" for label, usual in same.items()][:3] + remarks
        if not known and (words := months.words_for_months(sample(written.drop_null()))):
            strange = [word for word in words if not months.month_of(word)]
            if strange and len(words) <= 12 and all(re.match(r"\d.*\d{4}", label) for label in counts):
                notes.append(
                    f"read as text, not dates, since {strange[0]!r} is no month in {months.LANGUAGES}; "
                    "write dates as 2024-01-31"
                )
        levels = sorted({same.get(label, label) for label in counts})
        position = {level: at for at, level in enumerate(levels)}
        recoded = np.array([position.get(same.get(label, label), -1) for label in labels])
        recoded = recoded.astype(np.min_scalar_type(-1 - len(levels)))
        values = pd.Series(pd.Categorical.from_codes(recoded.take(codes), levels, validate=False))
        if known.get("levels") and (new := sorted(set(levels) - set(known["levels"]))):
            notes.append(f"{', '.join(map(repr, new[:3]))}{', …' if len(new) > 3 else ''} not seen when fitting")
        return Column(values, {"kind": "category", "levels": levels}, notes)

    def _no_label(self, distinct: pa.Array, known: dict[str, Any]) -> tuple[list[str], list[str]]:
        """The words that mean missing in this column, and notes. NA may be North America, and Na sodium."""
        missing, notes = [*{*NO_LABEL, *self._missing}], []
        written, others = present(distinct, []), present(distinct, missing).drop_null().to_pylist()
        for word, like in _ALSO_LABELS.items():
            if word in self._missing or not among(written, [word]).any():
                continue
            alike = 2 * sum(bool(re.fullmatch(like, label)) for label in others) > len(others)
            is_label = word in known["levels"] if known.get("levels") else alike or "none" in self.options.missing
            if is_label:
                missing.remove(word)
            if not known.get("levels"):
                way = f"a label (--missing {word} drops it)" if is_label else "missing (--missing none keeps it)"
                notes.append(f"{word!r} taken as {way}")
        return missing, notes


def is_clock_name(name: str) -> bool:
    return bool(re.match("time|hour|uhrzeit|zeit|heure|hora|ora|tijd|clock|localtime|utc", key(name)))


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


def _as_fitted(labels: Counter[str], levels: list[str]) -> dict[str, str]:
    """Maps a new spelling to the one fitted level that it can mean: a spreadsheet saves "01" as "1"."""

    def essence(label: str) -> object:
        return float(label) if re.fullmatch(r"-?\d{1,15}(\.\d*)?", label) else label.casefold()

    meanings = defaultdict(list)
    for level in levels:
        meanings[essence(level)].append(level)
    new = set(labels) - set(levels)
    return {label: meanings[essence(label)][0] for label in sorted(new) if len(meanings[essence(label)]) == 1}
