"""One table, saved in many ways, must always read the same."""

import datetime
import gzip
import io
import sys
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

import ogive as og

DAYS = [datetime.datetime(2024, 1, day) for day in (2, 9, 16, 23, 30, 31)]
EXPECTED = {
    "day": DAYS,
    "côte": ["Île", "bay", "Île", "bay", "bay", "Île"],
    "load": [1234.5, -0.25, 18.0, 7.125, -2500.75, 3.0],
    "count": [3, 1, 4, 1, 5, 9],
}
ROWS = list(zip(*EXPECTED.values(), strict=True))


def lines(delimiter=",", number=str, date="%Y-%m-%d"):
    body = [[day.strftime(date), site, number(load), str(count)] for day, site, load, count in ROWS]
    return [delimiter.join(row) for row in [list(EXPECTED), *body]]


def text(above=(), below=(), newline="\n", **how):
    return newline.join([*above, *lines(**how), *below]) + newline


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": text(),
    "windows": text(newline="\r\n"),
    "old mac": text(newline="\r"),
    "no last line end": text()[:-1],
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "spaces after commas": text(delimiter=", "),
    "aligned": "\n".join("".join(f"{cell:>12}" for cell in line.split(",")) for line in lines()),
    "quoted": "\n".join(f'"{line}"' for line in lines('","')),
    "quoted with spaces": "\n".join(f'"{line}"' for line in lines('", "')),
    "decimal commas": text(delimiter=";", number=lambda value: str(value).replace(".", ",")),
    "thousands points": text(delimiter=";", number=european),
    "thousands spaces": text(delimiter="\t", number=lambda value: european(value).replace(".", "\u202f")),
    "thousands commas": text(number=lambda value: f'"{value:,}"'),
    "thousands apostrophes": text(number=lambda value: f"{value:,}".replace(",", "’")),
    "accounting": text(number=lambda value: f'"${value:,}"' if value > 0 else f'"(${-value:,})"'),
    "minus signs": text(number=lambda value: str(value).replace("-", "−")),
    "units in cells": text(number=lambda value: f"{value} kW"),
    "exponents": text(number=lambda value: f"{value:+.6E}"),
    "day first": text(date="%d/%m/%Y"),
    "month first": text(date="%m/%d/%Y"),
    "dots": text(date="%d.%m.%Y"),
    "short years": text(date="%m/%d/%y"),
    "named months": text(date="%d-%b-%y"),
    "long dates": text(delimiter=";", date="%A, %B %d, %Y"),
    "year first": text(date="%Y/%m/%d"),
    "compact dates": text(date="%Y%m%d"),
    "midnights": text(date="%m/%d/%Y %I:%M %p"),
    "comments": text(above=['# Made by "us", at 5" a day', "#", "# a; b; c"], below=["# end"]),
    "commented header": "# " + text(delimiter=" "),
    "title": text(above=["Load by site, January", ""]),
    "padded title": text(above=["Load,,,", ",,,"], below=[",,,", ",,,"]),
    "metadata": text(above=["Station,Harbour", "Height,12.5", "Exported,2024-02-01", ""]),
    "long preamble": text(above=["These data come with no warranty at all."] * 40),
    "group names": text(above=["When and where,,Readings,"]),
    "sep line": text(above=["sep=;"], delimiter=";"),
    "code fence": text(above=["```csv"], below=["```"]),
    "units row": "\n".join([lines()[0], "yyyy-mm-dd,,kW,-", *lines()[1:]]),
    "footnotes": text(below=["", "Source: the harbour office, 2024", "* provisional"]),
    "totals": text(below=["Total,,-1238.375,23"]),
    "unlabelled totals": text(below=[",,-1238.375,23"]),
    "empty rows": "\n\n".join(lines()),
    "empty columns": "\n".join(f",{line},," for line in lines()),
    "saved twice": "\n".join(line + ";;" + "," * (row % 3) for row, line in enumerate(lines(";"))),
    "repeated header": "\n".join([*lines()[:4], lines()[0], *lines()[4:]]),
    "padded names": text().replace("day,côte", " day , co\u0302te\xa0"),
    "padded labels": text().replace("bay", "bay \0", 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(saved, form):
    assert og.read_table(saved(FORMS[form])).to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(saved, encoding):
    assert og.read_table(saved(text(), encoding=encoding)).to_dict("list") == EXPECTED


def test_one_accent_far_down_decides_the_encoding(saved):
    path = saved("site,y\n" + "a,1\n" * 100_000 + "Zoë,2\n", encoding="cp1252")
    assert og.read_table(path)["site"].iloc[-1] == "Zoë"


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [("cp1251", "город", "Москва"), ("cp932", "場所", "東京"), ("cp1252", "T °C µg/m³", "Brébeuf")],
)
def test_a_few_words_among_many_digits_show_the_code_page(saved, encoding, name, label):
    frame = og.read_table(saved(f"{name},y\n" + "a,1.5\n" * 500 + f"{label},2\n", encoding=encoding))
    assert frame[name].iloc[-1] == label


def test_other_encodings_are_named(saved):
    assert list(og.read_table(saved("Łódź,y\n1,2\n", encoding="cp1250"), encoding="cp1250")) == ["Łódź", "y"]


def test_gzip_on_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text().encode()))))
    assert og.read_table("-").to_dict("list") == EXPECTED


def test_parquet(tmp_path):
    frame = pd.DataFrame(EXPECTED).astype({"côte": "category"}).assign(nested=[[1]] * 6)
    frame.to_parquet(tmp_path / "table.parquet")
    assert og.read_table(tmp_path / "table.parquet").to_dict("list") == EXPECTED


def test_parquet_keeps_zones_and_coded_labels(tmp_path):
    times = pd.date_range("2024-03-31", periods=5, freq="h", tz="Europe/Paris")
    pd.DataFrame({"at": times, "plot": ["01", "02", "01", "02", "1"]}).to_parquet(tmp_path / "t.parquet")
    read = og.read_table(tmp_path / "t.parquet")
    assert read.to_dict("list") == {"at": list(times), "plot": ["01", "02", "01", "02", "1"]}


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "span": pd.to_timedelta(["90min", "-2 days", None]).as_unit("ms"),
            "at": pd.date_range("2024-03-31 01:00", periods=3, freq="h", tz="Europe/Paris"),
            "size": pd.Categorical(["small", "large", None], ["small", "medium", "large"], ordered=True),
            "month": pd.PeriodIndex(["2023-12", None, "2024-02"], freq="M"),
            "batch": pd.Categorical([7, 8, 7]),
            "raw": [b"\xff\x00", b"\x01", None],
            "price": [Decimal("0.30"), Decimal("1.15"), None],
            "on": [datetime.date(2024, 1, 2), None, datetime.date(2024, 1, 3)],
        }
    )
    keys = [uuid.UUID(int=2**127 + number) for number in range(3)]
    table = pa.table(frame).append_column("key", pa.array([one.bytes for one in keys], pa.uuid()))
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    read = og.read_table(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read[["span", "at", "size"]], frame[["span", "at", "size"]])
    assert read.drop(columns=["span", "at", "size"]).apply(lambda one: list(one.dropna())).to_dict() == {
        "month": [pd.Timestamp("2023-12-01"), pd.Timestamp("2024-02-01")],
        "batch": ["7", "8", "7"],
        "raw": ["0xff00", "0x01"],
        "price": [0.3, 1.15],
        "on": [pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-03")],
        "key": [str(one) for one in keys],
    }


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 2, row)
    return path


def test_workbook_with_a_cover_a_title_and_totals(tmp_path):
    data = [["Load by site"], [], list(EXPECTED), *ROWS, ["Total", "", -1238.375, 23]]
    path = workbook(tmp_path / "book.xlsx", {"Read me": [["Made in", 2024], ["Ask us"]], "Data": data})
    frame = og.read_table(path)
    assert frame.to_dict("list") == EXPECTED
    assert "sheet 'Data'" in frame.attrs["notes"]


def test_workbook_with_two_tables_asks(tmp_path):
    path = workbook(
        tmp_path / "book.xlsx", {"North": [list(EXPECTED), *ROWS], "South": [list(EXPECTED), *ROWS[:4]]}
    )
    with pytest.raises(og.OgiveError, match=r"'North', 'South'.*--sheet"):
        og.read_table(path)
    assert len(og.read_table(path, sheet="south")) == len(og.read_table(path, sheet=2)) == 4
    with pytest.raises(og.OgiveError, match="did you mean 'North'"):
        og.read_table(path, sheet="Nort")


def test_durations_in_a_workbook_become_hours(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["elapsed", 0.25, -1 / 48, 5.5], book.add_format({"num_format": "[h]:mm"}))
    assert og.read_table(tmp_path / "book.xlsx")["elapsed"].tolist() == [6, -0.5, 132]


SHAPES = {
    "1.5,2\n3,4\n": {"1": [1.5, 3], "2": [2, 4]},
    "1,5;2,5;3,5\n3,1;4,2;7,7\n": {"1": [1.5, 3.1], "2": [2.5, 4.2], "3": [3.5, 7.7]},
    "T, °C;rain, mm\n1,5;2,5\n3,1;4,2\n": {"T, °C": [1.5, 3.1], "rain, mm": [2.5, 4.2]},
    "Readings\n1 2 3\n4 5 7\n": {"1": [1, 4], "2": [2, 5], "3": [3, 7]},
    "a,1\nb,2\n": {"1": ["a", "b"], "2": [1, 2]},
    "x\n1\n": {"x": [1]},
    "1.5\n2.5\n": {"1": [1.5, 2.5]},
    "x\n1,5\n2\n": {"x": [1.5, 2]},
    "depth in m\n1\n2\n": {"depth in m": [1, 2]},
    "site\nNear bay\nPlot 7\n": {"site": ["Near bay", "Plot 7"]},
    "site\nPlot 7\nPlot 8\n": {"site": ["Plot 7", "Plot 8"]},
    "sample day\n2 Jan 2024\n9 Jan 2024\n": {"sample day": DAYS[:2]},
    "t\n2024-01-02 00:00\n": {"t": DAYS[:1]},
    "a,b\nred,big\nblue,small\n": {"a": ["red", "blue"], "b": ["big", "small"]},
    ",x\n0,5\n1,7\n": {"1": [0, 1], "x": [5, 7]},
    "0,1,2\n5,7,9\n4,4,4\n": {"0": [5, 4], "1": [7, 4], "2": [9, 4]},
    "site,2019,2020\na,1,2\nb,3,5\n": {"site": ["a", "b"], "2019": [1, 3], "2020": [2, 5]},
    "nm,400,410\n1,1,2\n2,3,5\n": {"nm": [1, 2], "400": [1, 3], "410": [2, 5]},
    '"x" "s"\n"1" 5 "a b"\n"2" 7 "c"\n': {"1": [1, 2], "x": [5, 7], "s": ["a b", "c"]},
    "x,x\n1,2\n": {"x (1)": [1], "x (2)": [2]},
    "#,y\n1,2\n2,5\n": {"#": [1, 2], "y": [2, 5]},
    "colour,y\n#ff0000,1\n#00ff00,2\nred,3\n": {"colour": ["#ff0000", "#00ff00", "red"], "y": [1, 2, 3]},
    "at,y\n#4 Elm St,1\n# checked, twice\nOak Rd,2\n# 3-b,3\n": {
        "at": ["#4 Elm St", "Oak Rd", "# 3-b"],
        "y": [1, 2, 3],
    },
    "#4 Elm St,1\n#3-b,2\n": {"1": ["#4 Elm St", "#3-b"], "2": [1, 2]},
    "#made by,us\nat,by\n#4 Elm St,#3-b\n": {"at": ["#4 Elm St"], "by": ["#3-b"]},
    "grade,y\nPoor,1\nGood,9\nAverage,4\n": {"grade": ["Poor", "Good", "Average"], "y": [1, 9, 4]},
    "site,y\na,1\nb,2\nc,8\nAverage,3.67\nTotal,11\n": {"site": ["a", "b", "c"], "y": [1, 2, 8]},
    "x,y\nx,y\n1,2\n": {"x": [1], "y": [2]},
    "x,y\n1,2\n#2,9\n3,4\n": {"x": [1, 3], "y": [2, 4]},
    'n,y\n"a,\nb",1\nO\'Neil,2\n': {"n": ["a, b", "O'Neil"], "y": [1, 2]},
    "kind,y\nTotal,1\nPart,2\nTotal,3\n": {"kind": ["Total", "Part", "Total"], "y": [1, 2, 3]},
    "kind,y\nlow,1\nhigh,2\nAll Saints,3\n": {"kind": ["low", "high", "All Saints"], "y": [1, 2, 3]},
    "mix,y\n1:1,1\n1:3,2\n3:1,3\n": {"mix": ["1:1", "1:3", "3:1"], "y": [1, 2, 3]},
    "x,y\n1,2\n3,4\n\nNote,rounded\nYear,2024\n": {"x": [1, 3], "y": [2, 4]},
    "Source,us\nday,y\n2024-01-02,1\n": {"day": DAYS[:1], "y": [1]},
    "t,y\ns,ppm\n1,2\n3,4\n": {"t": [1, 3], "y": [2, 4]},
    "t,y\nseconds,volts\n1,2\n3,4\n": {"t": [1, 3], "y": [2, 4]},
}


@pytest.mark.parametrize("content", SHAPES)
def test_small_shapes(saved, content):
    assert og.read_table(saved(content)).to_dict("list") == SHAPES[content]


def test_a_long_single_column_with_decimal_commas(saved):
    assert og.read_table(saved("x\n" + "1,5\n2,25\n" * 200)).to_dict("list") == {"x": [1.5, 2.25] * 200}


def test_short_rows_are_padded_and_sparse_rows_kept(saved):
    frame = og.read_table(saved("a,b,c\n1\n#N/A,5,6\n7,8,9\n1,2,3\n4,5\n"))
    assert frame.fillna(-1).to_numpy().tolist() == [[1, -1, -1], [-1, 5, 6], [7, 8, 9], [1, 2, 3], [4, 5, -1]]


def test_a_first_row_of_gaps_is_no_header(saved):
    assert og.read_table(saved("oak,NA\nash,2\nfir,3\n"))["1"].tolist() == ["oak", "ash", "fir"]


def test_options_overrule_what_is_found(saved):
    assert list(og.read_table(saved("400,500\n1,2\n"), header=1)) == ["400", "500"]
    assert len(og.read_table(saved("0,1,2\n5,7,9\n"), header=0)) == 2
    assert list(og.read_table(saved("a:b\n1:2\n"), delimiter=":")) == ["a", "b"]
    assert og.read_table(saved("a,b\n01,2\n1,3\n"), categories="A", columns=[1])["a"].tolist() == ["01", "1"]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("written", ["2024-01-{:02} 10:00:00 +0100", "{} Jan 2024 10:00 AM"])
def test_spaces_inside_cells_are_no_delimiter(saved, delimiter, written):
    rows = [f"{written.format(day)}{delimiter}{day / 10}\n" for day in range(1, 29)]
    frame = og.read_table(saved(f"read at{delimiter}depth (m)\n" + "".join(rows)))
    assert frame["read at"].dt.day.tolist() == (10 * frame["depth (m)"]).round().tolist() == list(range(1, 29))


def test_the_header_shows_which_mark_is_the_delimiter(saved):
    tags = og.read_table(saved("tags,y\n" + "".join(f"a;b{row % 3},{row}\n" for row in range(30))))
    dated = og.read_table(saved("day\ty\n" + "".join(f"May {row + 1}, 2024\t{row}\n" for row in range(30))))
    assert tags["y"].tolist() == dated["y"].tolist() == list(range(30))
