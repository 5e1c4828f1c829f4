"""Run sheets that are workbooks. Calamine and the file's own parts say what was written."""

import json
import zipfile

import excelize
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from ogive.cli.app import app

SPACE = """
maximize = "yield"
minimize = "cost"

[parameters]
temp = { low = 20, high = 80, step = 5 }
solvent = { choices = ["water", "=oil"] }
"""
HEADER = ["run", "temp", "solvent", "mass", "yield", "cost"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.toml").write_text(SPACE)
    return tmp_path


def ogive(command, *arguments):
    return CliRunner().invoke(app, [command, "runs.xlsx", "--space", "space.toml", *arguments])


def cells(sheet="Runs"):
    with CalamineWorkbook.from_path("runs.xlsx") as book:
        return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)


def part(name):
    with zipfile.ZipFile("runs.xlsx") as archive:
        return archive.read(f"xl/{name}.xml").decode()


def type_in(**values):
    """As a program would, which computes no formula."""
    book = excelize.open_file("runs.xlsx")
    for address, value in values.items():
        book.set_cell_value("Runs", address, value)
    book.save()
    book.close()


def write_book(finish=lambda book, sheet: None):
    with xlsxwriter.Workbook("runs.xlsx") as book:
        book.add_worksheet("Prices").write_row(0, 0, ["per degree", 0.5])
        sheet, yellow = book.add_worksheet("Runs"), book.add_format({"bg_color": "yellow"})
        sheet.write("A1", "Campaign 7")
        sheet.write_row("A3", HEADER)
        for row, (temp, mass) in enumerate([(30, 0.8), (60, 1.4)], 4):
            sheet.write_row(f"A{row}", [row - 3, temp, "water", mass], yellow)
            sheet.write_formula(f"E{row}", f"=D{row}/2*100", None, mass * 50)
            sheet.write_formula(f"F{row}", f"=B{row}*Prices!$B$1", None, temp / 2)
        finish(book, sheet)


def test_a_workbook_keeps_everything_and_its_formulas_go_on():
    def finish(book, sheet):
        sheet.add_table("A3:F5", {"columns": [{"header": name} for name in HEADER]})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Runs!$E$4:$E$30"})
        sheet.insert_chart("H3", chart)
        sheet.insert_textbox("H20", "mind the fumes")

    write_book(finish)
    before, chart = cells(), part("charts/chart1")
    assert ogive("suggest", "-n", "3").exit_code == 0
    after, xml = cells(), part("worksheets/sheet2")
    assert after[:5] == before and cells("Prices") == [["per degree", 0.5]]
    assert part("charts/chart1") == chart and "mind the fumes" in part("drawings/drawing1")
    assert 'ref="A3:F8"' in part("tables/table1") and "<f>D8/2*100</f>" in xml and "<f>B8*Prices!$B$1</f>" in xml
    assert xml.count("<f>") == 10 and "=oil" in [row[2] for row in after[5:]]
    assert xml.split('<c r="B8" ')[1][:5] == xml.split('<c r="B5" ')[1][:5]  # the same style

    type_in(D6=1.9, E7="failed")
    result = ogive("suggest", "-n", "0", "--json")
    report = json.loads(result.stdout)
    assert (report["done"], report["failed"], report["pending"]) == (3, 1, 1) and "D8" in result.stderr
    assert report["front"][0]["reading"] == {"yield": 95, "cost": after[5][1] / 2}


def test_prepared_rows_are_filled_and_a_total_moves_down():
    def finish(book, sheet):
        sheet.write("A6", 3)
        sheet.write_formula("E6", "=D6/2*100", None, 0)
        sheet.write_formula("F6", "=B6*Prices!$B$1", None, 0)
        sheet.write_row("A7", ["Total", 90, "", 2.2, 110, 45])

    write_book(finish)
    report = json.loads(ogive("suggest", "-n", "2", "--json").stdout)
    assert (report["done"], report["pending"]) == (2, 0)
    assert [row[0] for row in cells()[3:]] == [1, 2, 3, "", "Total"]
    assert [row[1:3] for row in cells()[5:7]] == [list(run["params"].values()) for run in report["runs"]]
    assert "2 with a result, 0 failed, 2 pending" in ogive("suggest", "-n", "0").stdout  # no yield of 0


def test_a_formula_that_ends_in_an_error_is_a_failed_run():
    write_book(lambda book, sheet: sheet.write_formula("E5", "=D5/0", None, "#DIV/0!"))
    assert "1 with a result, 1 failed" in ogive("suggest", "-n", "0").stdout


def test_a_design_starts_a_workbook_and_a_second_one_fills_its_gaps():
    for count in ("10", "16"):
        assert ogive("design", "-n", count).exit_code == 0
    header, *rows = cells("Sheet1")
    assert header == ["temp", "solvent", "yield", "cost"] and len({tuple(row) for row in rows}) == 26
    assert "only 0 other legal settings" in ogive("design", "-n", "1").stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('learn = "haze"', "cannot both learn"),
        ("target = { ph = 7 }", "no column 'ph'"),
        ('constraints = [{measured = "mass", at_most = 1}, {measured = "mass", at_least = 2}]', "conflict"),
    ],
)
def test_mistakes_leave_the_workbook_as_it_was(folder, more, message):
    write_book()
    before = (folder / "runs.xlsx").read_bytes()
    (folder / "space.toml").write_text(more + SPACE)
    result = ogive("suggest")
    assert result.exit_code == 1 and message in result.stderr and (folder / "runs.xlsx").read_bytes() == before


def test_a_table_with_totals_grows_above_them():
    def finish(book, sheet):
        columns = [{"header": name} for name in HEADER]
        columns[0]["total_string"], columns[3]["total_function"], columns[3]["total_value"] = "Total", "sum", 2.2
        sheet.add_table("A3:F6", {"columns": columns, "total_row": True})

    write_book(finish)
    assert ogive("suggest", "-n", "2").exit_code == 0 and cells()[7][0] == "Total"
    table = part("tables/table1")
    assert ' ref="A3:F8"' in table and '<autoFilter ref="A3:F7"' in table and 'totalsRowCount="1"' in table
