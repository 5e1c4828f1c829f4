import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.tables import Table, append_rows, beside, write_table

FRAME = pd.DataFrame(
    {
        "=name": ["=1+1", "-2+3", "@home", 'a;=b, "c"', "+"],
        "value": [-1.5, 0.1 + 0.2, 1e-300, np.nan, 7.0],
        "day": pd.to_datetime(["2024-01-01", "2024-02-29", None, "2024-03-01", "2024-03-02"]),
    }
)


def test_text_stays_text_and_numbers_stay_numbers(capsys):
    write_table(FRAME)
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [
        ["'=name", "value", "day"],
        ["'=1+1", "-1.5", "2024-01-01"],
        ["'-2+3", "0.30000000000000004", "2024-02-29"],
        ["'@home", "1e-300", ""],
        ['a;=b, "c"', "", "2024-03-01"],
        ["+", "7", "2024-03-02"],
    ]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.xlsx", "t.parquet"])
def test_what_is_written_reads_back(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    read = og.read_table(tmp_path / name)
    pd.testing.assert_frame_equal(read, FRAME, check_dtype=False, check_categorical=False, rtol=1e-15, atol=0)


def test_a_workbook_holds_no_formula(tmp_path):
    write_table(FRAME.assign(more="{=1+1}"), tmp_path / "t.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_times_keep_their_zone(capsys):
    write_table(pd.DataFrame({"t": pd.to_datetime(["2024-01-01 10:00Z"])}))
    assert capsys.readouterr().out == "t\n2024-01-01 10:00:00Z\n"


def test_an_input_named_like_a_result_gives_way():
    both = beside(pd.DataFrame({"mean": [1]}, index=[7]), pd.DataFrame({"mean": [2]}))
    assert both.to_dict("list") == {"mean (input)": [1], "mean": [2]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_rows_are_added_in_the_sheet_s_own_dialect(saved, encoding):
    above, below = 'Essai\r\n\r\nT °C;solvant;note;y\r\n20,5;eau;"a\nb";1,25\r\n', ";;;\r\nSource: nous\r\n"
    path = saved(above + below, encoding=encoding)
    append_rows(Table(path), pd.DataFrame({"Solvant": ["éther"], "T °C": [-3.5]}))
    assert path.read_bytes() == (above + "-3,5;éther;;\r\n" + below).encode(encoding)


def test_rows_are_added_to_a_bare_header(saved):
    path = saved("a,b,y")
    for value in (1, 2):
        append_rows(Table(path), pd.DataFrame({"a": [value], "b": ["x"]}))
    assert path.read_text() == "a,b,y\n1,x,\n2,x,\n"


def test_a_character_that_the_sheet_cannot_hold_changes_nothing(saved):
    path = saved("é,y\na,1\n", encoding="cp1252")
    with pytest.raises(og.OgiveError, match="lacks 'Ł'"):
        append_rows(Table(path), pd.DataFrame({"é": ["Ł"]}))
    assert path.read_text("cp1252") == "é,y\na,1\n"
