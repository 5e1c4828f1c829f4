"""Delimited text: chardet finds the encoding, CleverCSV the delimiter, and Arrow splits the cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from ogive.errors import OgiveError
from ogive.tables.cells import key, matches
from ogive.tables.dates import DATE
from ogive.tables.grid import Dialect, Grid, check_shape
from ogive.tables.options import ReadOptions
from ogive.tables.schema import Schema

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# One code page of Windows for each script. A table has too few words to tell those of one script apart.
_ENCODINGS += ["cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030"]
_LONGEST_LINE = 2**20
_NUMBER = r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_NO_DELIMITER = "\x1f"


def read_text(data: bytes, options: ReadOptions, fitted: Schema | None = None) -> Grid:
    text, encoding = _decode(data, options.encoding, fitted.encoding if fitted else None)
    head = text[: 4 * _LONGEST_LINE]
    ending = re.search(r"\r\n?|\n", head)
    newline = ending[0] if ending else "\n"
    check_shape(text.count(newline[-1]), 1)
    lines = _first_lines(head)
    if not lines:
        raise OgiveError("it is empty; save the table again")
    typical = _typical(lines)
    given = options.delimiter or _as_fitted(lines, fitted)
    delimiter = given or _sniff(typical, lines)
    if not given and _is_one_column(lines, typical, delimiter):
        delimiter = ""
    try:
        if delimiter == " ":
            grid = Grid.from_rows(list(records(io.StringIO(text, newline=None), delimiter)))
        else:
            grid = _split(text, delimiter, len(next(records(typical[len(typical) // 2 :], delimiter))))
    except (csv.Error, pa.ArrowInvalid) as error:
        raise OgiveError(f"a row runs on too long ({error}); look for a quote that is never closed") from None
    return replace(grid, dialect=Dialect(encoding, delimiter, newline), text=text)


def records(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter or _NO_DELIMITER, skipinitialspace=True)


def _decode(data: bytes, encoding: str | None, fitted: str | None) -> tuple[str, str]:
    if encoding is None:
        otherwise = "utf-8" if data.isascii() else "cp1252"
        found = chardet.detect(_words_in(data), include_encodings=_ENCODINGS, empty_input_encoding=otherwise)
        encoding = found["encoding"]
        if encoding and fitted and not (fitted.startswith("utf") or encoding.lower().startswith("utf")):
            encoding = fitted  # which all of its rows showed
    if encoding is None:
        raise OgiveError("it is not text, a workbook or Parquet; save it as CSV, or name its --encoding")
    try:
        return data.decode(encoding), codecs.lookup(encoding).name.replace("ascii", "utf-8")
    except (LookupError, UnicodeError) as error:
        raise OgiveError(f"{error}; save it as UTF-8, or name its --encoding, such as cp1250") from None


def _words_in(data: bytes) -> bytes:
    """The words with letters beyond ASCII. Digits, and lone signs such as ° and €, only mislead chardet."""
    if b"\0" in data[:20]:  # UTF-16, or no text
        return data
    if data.isascii():
        return b""
    found = islice(re.finditer(rb"(?:[\xc0-\xff]|[\x80-\xbf][\x80-\xff])[\x40-\xff]*", data), 2000)
    starts = ((data[max(0, word.start() - 12) : word.start()], word[0]) for word in found)
    return b" ".join(re.split(rb"[^A-Za-z]", before)[-1] + rest for before, rest in starts)


def _as_fitted(lines: list[str], fitted: Schema | None) -> str | None:
    """The fitted file's delimiter, if it gives its columns here too. A few rows are too few to sniff."""
    if fitted is None or not fitted.delimiter:
        return None
    names = set(map(key, fitted.columns))
    for line in lines:
        cells = next(records([line[:100_000]], fitted.delimiter))
        if len(cells) == len(fitted.columns) if fitted.numbered else len(names & set(map(key, cells))) > 1:
            return fitted.delimiter
    return None


def _first_lines(head: str) -> list[str]:
    found = (line[0] for line in re.finditer(r"[^\r\n]+", head))
    lines = list(islice((line for line in found if not re.match(r"\s*(# |#$|```|$)", line)), 200))
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise OgiveError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters; is it a table?")
    return lines


def _typical(lines: list[str]) -> list[str]:
    """Lines from below any preamble, few enough to sniff in a few milliseconds."""
    first_digit = next((at for at, line in enumerate(lines) if re.search(r"\d", line)), 0)
    return lines[max(0, min(first_digit - 1, len(lines) - 3)) :][-max(3, min(20, 5000 // max(map(len, lines)))) :]


def _sniff(typical: list[str], lines: list[str]) -> str:
    # Where most lines share a mark that also parts words, as in a header, the spaces and commas within
    # `Jan 1, 2024 10:00` are no evidence of columns. Nor is a comma between digits, beside semicolons.
    shared = "".join(mark for mark in ",;\t|" if sum(mark in line for line in typical) > 0.8 * len(typical))
    parts_words = rf"""[A-Za-z)\]"][{shared}]\S|\S[{shared}][A-Za-z"]"""
    header = next((line for line in lines if shared and re.search(parts_words, line)), "")
    candidates = "".join(mark for mark in shared if mark in header) or ",;\t| "
    if ";" in candidates and all(";" in line for line in typical):
        candidates = ";\t|"
    if len(candidates) == 1:  # the header has settled it
        return candidates
    import clevercsv  # which scans all of Unicode as it loads

    sample = "\n".join(line[:5000] for line in typical).replace("\0", "")
    found = clevercsv.Detector().detect(sample, delimiters=list(candidates))
    if found is None:
        raise OgiveError("its delimiter is unclear; name it with --delimiter")
    return found.delimiter or ""


def _is_one_column(lines: list[str], typical: list[str], delimiter: str) -> bool:
    """Whether the table is a single column of cells such as `1,5`, `31 Jan 2024` or `Plot 7`."""
    below = pa.array([line.strip() for line in typical[1:]], pa.string())
    if delimiter == ",":
        return "," not in lines[0] and len(below) > 0 and bool(matches(below, r"-?\d+(,\d+)?").all())
    if delimiter != " ":
        return False
    numeric = [bool(re.fullmatch(_NUMBER, word)) for line in lines[1:2] for word in line.split()]
    labelled = len(lines[0].split()) == 1 and any(numeric) and not all(numeric)
    has_numbers = matches(below, rf"(?:.*\s)?{_NUMBER}\s.*|.*\s{_NUMBER}")
    return bool(labelled or 2 * has_numbers.sum() <= len(below) or matches(below, f"{DATE}|NA").all())


def _split(text: str, delimiter: str, width: int) -> Grid:
    """Arrow reads the rows of the usual width; titles, notes and other odd rows are put back in place."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    check_shape(0, width)
    table = pyarrow.csv.read_csv(
        # The added empty row comes out as such unless an open quote swallows it.
        pa.BufferReader(text.encode() + (b"\n" if text.endswith("\n") else b"\n\n")),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * _LONGEST_LINE),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter or _NO_DELIMITER,
            newlines_in_values='"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    columns = [column.combine_chunks() for column in table.columns]
    count = len(table) + len(odd)
    if count - 1 in odd or any(column[-1].as_py() for column in columns):
        raise OgiveError(f"row {count} opens a quote that is never closed; close or remove it")
    widths = np.full(count, width, dtype=np.int32)
    if odd:
        extra = Grid.from_rows([next(records([row], delimiter)) for row in odd.values()])
        widths[list(odd)] = extra.widths
        check_shape(count, widths.max())
        is_odd = np.zeros(count, dtype=bool)
        is_odd[list(odd)] = True
        order = np.where(is_odd, len(table) + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
        columns += [pa.repeat("", len(table))] * (len(extra.columns) - width)
        added = extra.columns + [pa.repeat("", len(odd))] * (width - len(extra.columns))
        columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, added, strict=True)]
    return Grid([column[:-1] for column in columns], widths[:-1])
