"""Files that cannot be read say why, and quickly."""

import gzip
import zipfile

import pandas as pd
import pytest
import xlsxwriter

import ogive as og
from ogive.tables import grid


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n# nothing\n", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\n2,1,500\n3,4\n", "row 3 has 3 cells where 2"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "row 3 has 2 cells where 3"),
        ('x,s\n1,a\n2,"b\n3,c\n4,d\n', "row 3 opens a quote"),
        ('s,x\na,1\n"b,2\nc,3\nd,4\n', "row 3 opens a quote"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not text"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 999)[:-20], "cut short"),
        (b"PK\x03\x04" + bytes(50), "damaged"),
        (b"PAR1\x15" + bytes(50), "damaged"),
        ("1," * 600_000, "limit"),
        (("1," * 20_000 + "\n") * 3, "limit is 16,384"),
    ],
    ids=range(13),
)
def test_unreadable_files(saved, content, message):
    with pytest.raises(og.OgiveError, match=message):
        og.read_table(saved(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["hieght"]}, "did you mean 'height'"),
        ({"sheet": "Data"}, "not a workbook"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"delimiter": "::"}, "one character"),
        ({"decimal": ";"}, "--decimal"),
        ({"header": 99}, "too far down"),
        ({"timezone": "Mars/Olympus"}, "unknown time zone"),
    ],
)
def test_bad_options(saved, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.read_table(saved("day,height\n2024-01-01,2\n"), **options)


def test_bad_paths(tmp_path):
    for path, message in ((tmp_path / "absent.csv", "absent.csv: No such file"), (tmp_path, "cannot read")):
        with pytest.raises(og.OgiveError, match=message):
            og.read_table(path)


def test_small_archives_that_unpack_past_the_limit(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MOST_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**21))
    pd.DataFrame({"s": ["a" * 2**12] * 2**9}).to_parquet(tmp_path / "t.parquet")
    for path in (saved(gzip.compress(bytes(2**21))), tmp_path / "book.xlsx", tmp_path / "t.parquet"):
        assert path.stat().st_size < 2**16
        with pytest.raises(og.OgiveError, match="limit"):
            og.read_table(path)


def test_a_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("ZZ100000", 1)
    with pytest.raises(og.OgiveError, match="cells and the limit"):
        og.read_table(tmp_path / "book.xlsx")
