import pandas as pd
import pytest

import ogive as og
from ogive.errors import OgiveError
from ogive.tables import regular

REGIONS = "region,month,sales\nN,1,3\nN,2,4\nN,3,6\n{}\nS,1,5\nS,2,9\nS,3,1\n{}\n"
SEXES = "year,sex,n\n" + "".join(f"{y},M,{y}\n{y},F,4\n{y},Total,{y + 4}\n" for y in range(2020, 2024))


@pytest.mark.parametrize(
    "totals",
    [
        ("N total,,13", "S total,,15\nGrand total,,28"),
        ("Subtotal,2,4.3", "Subtotal,2,5"),
        ("N,Total,13", "S,Total,15"),
        ("Summe,,13", "Summe,,15"),
        (",,13", ",,15"),
    ],
)
def test_totals_inside_a_table_are_skipped_with_a_note(saved, totals):
    frame = og.read_table(saved(REGIONS.format(*totals)))
    assert frame.sales.tolist() == [3, 4, 6, 5, 9, 1]
    assert any(note.startswith("row 5 and ") and "skipped" in note for note in frame.attrs["notes"])


def test_a_total_that_may_be_a_category_is_asked_about(saved):
    with pytest.raises(OgiveError, match=r"'Total' in column 'sex', row 4.*sums.*--missing.*--categories"):
        og.read_table(saved(SEXES))
    assert set(og.read_table(saved(SEXES), missing="Total").sex) == {"M", "F"}
    assert len(og.read_table(saved(SEXES), categories="sex")) == 12


@pytest.mark.parametrize(
    "text",
    [
        "firm,v\nShell,1\nTotal,2\nBP,4\nEni,7\n",
        "test,v\nHDL,1\nLDL,2\nTotal protein,70\nIron,7\n",
        "group,v\n" + "a,1\nb,1\nc,1\n,3\nd,2\ne,1\nf,1\n,1\ng,5\n",
    ],
)
def test_rows_that_are_no_sums_stay(saved, text):
    assert len(og.read_table(saved(text))) == text.count("\n") - 1


def test_a_word_among_results_is_no_total(saved):
    rows = "".join(f"{i},{i * 1.5}\n" for i in range(15))
    with pytest.raises(OgiveError, match="'total loss' is not a number"):
        og.read_table(saved(f"dose,result\n{rows}3,total loss\n{rows}"))


def test_the_shortcut_for_large_files_skips_totals_too(saved, monkeypatch):
    monkeypatch.setattr(regular, "LEAST_BYTES", 0)
    rows = "shop,1.5\nstall,2.5\n" * 2000
    assert og.read_table(saved(f"place,sales\n{rows}Subtotal,8000\n{rows}")).sales.max() == 2.5


@pytest.mark.parametrize(
    ("labels", "options", "kept"),
    [
        ("EU NA APAC", {}, True),
        ("K Na Li", {}, True),
        ("EU NA APAC", {"missing": "NA"}, False),
        ("red NA blue", {}, False),
        ("Europe NA Asia", {"missing": "none"}, True),
    ],
)
def test_na_is_a_label_among_its_like(saved, labels, options, kept):
    frame = og.read_table(saved("kind,v\n" + "".join(f"{label},1\n" for label in labels.split())), **options)
    assert frame.kind.notna().tolist() == [True, kept, True]


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        ("15. März 2024|1. Okt. 2024", "2024-03-15|2024-10-01"),
        ("janv.-24|juin-24|juil.-24|août-24", "2024-01|2024-06|2024-07|2024-08"),
        ("lunes, 1 de enero de 2024|martes, 2 de abril de 2024", "2024-01-01|2024-04-02"),
        ("Mo, 1. Jan 2024 06:00|Di, 1. Okt 2024 07:30", "2024-01-01 06:00|2024-10-01 07:30"),
        ("mei 2024|maart 2024|oktober 2024", "2024-05|2024-03|2024-10"),
    ],
)
def test_months_in_other_languages(saved, cells, dates):
    frame = og.read_table(saved("when;v\n" + "".join(f"{cell};1\n" for cell in cells.split("|"))))
    assert frame.when.tolist() == [pd.Timestamp(date) for date in dates.split("|")]


def test_other_words_stay_text(saved):
    assert og.read_table(saved("a;v\nSet 10;1\nSet 11;2\nSet 12;4\n")).a.dtype == "category"
    (note,) = og.read_table(saved("a;v\n1 stycznia 2024;1\n1 lutego 2024;2\n")).attrs["notes"]
    assert "'stycznia' is no month" in note and "2024-01-31" in note


def test_a_row_number_is_no_sum_of_those_above(saved):
    frame = og.read_table(saved("id,firm,v\n1,Shell,10\n2,BP,40\n3,Total,22\n4,Eni,7\n5,Repsol,9\n"))
    assert frame.v.tolist() == [10, 40, 22, 7, 9]


def test_the_note_on_a_kept_total_says_how_to_be_rid_of_it(saved):
    path = saved("firm,v\nShell,1\nTotal,2\nBP,4\nEni,7\n")
    assert "--categories 'firm'" in og.read_table(path).attrs["notes"][0]
    assert og.read_table(path, categories="firm").attrs["notes"] == []
