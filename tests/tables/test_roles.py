"""Choosing inputs, and reading a later file as the fitted one was read."""

import json

import numpy as np
import pandas as pd
import pytest

from ogive import OgiveError
from ogive.tables import ReadOptions, read_dataset, read_inputs
from ogive.tables.stored import schema_in

RANDOM = np.random.default_rng(0).normal(size=(2, 12)).round(3)
COUNT = range(1, 13)


@pytest.mark.parametrize(
    ("columns", "inputs"),
    [
        ({"PatientID": [5, 9] * 6, "a": RANDOM[0]}, ["PatientID", "a"]),
        ({"PatientID": range(50, 86, 3), "a": RANDOM[0]}, ["a"]),
        ({"": range(12), "a": RANDOM[0]}, ["a"]),
        ({"k": COUNT, "a": RANDOM[0]}, ["a"]),
        ({"Sample no.": range(101, 125, 2), "a": RANDOM[0]}, ["a"]),
        ({"name": list("abcdefghijkl"), "a": RANDOM[0], "remark": "ok", "nothing": None}, ["a"]),
        ({"week": COUNT, "a": RANDOM[0]}, ["week", "a"]),
        ({"temperature": range(20, 32), "humid": RANDOM[0]}, ["temperature", "humid"]),
        ({"X": COUNT, "x": COUNT, "age": COUNT, "a": RANDOM[0]}, ["x", "age", "a"]),
        ({"a": RANDOM[0], "Y err": abs(RANDOM[0])}, ["a"]),
        ({"id": COUNT}, ["id"]),
        ({"id": COUNT, "dose": COUNT, "remark": "ok"}, ["dose"]),
        ({"year": 2024, "month": COUNT}, ["date"]),
    ],
)
def test_default_inputs(saved, columns, inputs):
    data = read_dataset(saved(pd.DataFrame(columns | {"y": RANDOM[1]}).to_csv(index=False)), "y")
    assert list(data.x) == inputs
    assert data.y.tolist() == RANDOM[1].tolist()


def test_a_date_given_twice_is_one_input(saved):
    rows = [f"{2000 + n // 12},{n % 12 + 1},{2000 + (n + 0.5) / 12:.3f},{n**1.1:.2f},{n % 7}\n" for n in range(60)]
    assert list(read_dataset(saved("year,month,decimal,rising,y\n" + "".join(rows)), "y").x) == ["date", "rising"]


def test_named_inputs_and_the_account(saved):
    path = saved("ID,Day,Air temp,junk,Y\n1,2024-01-01,,a,1\n2,,5,1,2\n3,2024-01-03,6,2,\n4,2024-01-04,7,3,4\n")
    data = read_dataset(path, " y", ["id,day", "air_temp"])
    assert data.x.index.tolist() == [2, 5]
    assert data.account == (
        "Read table.csv: 2 rows used, left out 1 without 'Y' and 1 without 'Day'.\n"
        "Inputs: ID, Air temp (number); Day (date, 2024-01-01 to 2024-01-04); 1 value missing in Air temp."
    )


def test_a_wanted_name_picks_between_two_headers(saved):
    assert list(read_dataset(saved("t,y\nelapsed,signal\n1,2\n3,4\n"), "y").x) == ["t"]
    assert list(read_dataset(saved("t,y\nelapsed,signal\n1,2\n3,4\n"), "signal").x) == ["elapsed"]


@pytest.mark.parametrize(
    ("content", "roles", "message"),
    [
        ("x,y\n1,2\n", {"x": ["y"]}, "two roles"),
        ("y\n1\n2\n", {}, "no column left"),
        ("x,y\n1,\n2,\n", {}, "no usable row"),
        ("x,y\n1,2024-01-01\n", {}, "holds dates"),
        ("1,2\n3,4\n", {}, "no header, so give a number from 1 to 2"),
        ("x,y,e\n1,2,0.1\n2,,\n3,4,\n", {"y_sd": ["e,x"]}, "give one for each"),
    ],
)
def test_impossible_roles(saved, content, roles, message):
    with pytest.raises(OgiveError, match=message):
        read_dataset(saved(content), "y", **roles)


@pytest.fixture
def later(saved):
    def read(fitted, new, y="y", x=(), **options):
        schema = read_dataset(saved(fitted), y, x, ReadOptions(**options)).schema
        frame, _ = read_inputs(
            saved(new, "new.csv"), schema_in(json.loads(json.dumps(schema.as_notes, allow_nan=False)))
        )
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return read


def test_columns_in_another_order_and_case(later):
    assert later("a,b,y\n1.5,2,3\n4,5,6\n", "junk;B;A\nx;1,5;2\n7;;3\n") == {"a": [2, 3], "b": [1.5, None]}


def test_labels_that_now_look_like_numbers(later):
    fitted = "plot,y\n" + "01,1\n02,2\nEdge,3\n" * 3
    assert later(fitted, "plot\n1\n02\n7\n") == {"plot": ["01", "02", "7"]}
    assert later(fitted, "plot\nedge\n") == {"plot": ["Edge"]}


def test_the_order_of_day_and_month_is_remembered(later):
    fitted = "day,y\n12/01/2024,1\n13/01/2024,2\n"
    assert later(fitted, "day\n01/02/2024\n")["day"] == [pd.Timestamp("2024-02-01")]
    with pytest.raises(OgiveError, match=r"row 3.*--month-first"):
        later(fitted, "day\n01/02/2024\n01/13/2024\n")
    assert later(fitted, "day\n01/02/60\n")["day"] == [pd.Timestamp("2060-02-01")]
    with pytest.raises(OgiveError, match="--day-first"):
        later("day,y\n2024-01-12,1\n2024-01-13,2\n", "day\n01/02/2024\n")


def test_a_spread_date_and_a_whole_one_stand_in_for_each_other(later):
    spread, whole = "year,month,y\n2024,1,1\n2024,2,2\n", "date,y\n2024-01-01,1\n2024-02-01,2\n"
    for fitted in (spread, whole):
        for new in ("Month,Year\n3,2025\n", "date\n2025-03-01\n"):
            assert later(fitted, new) == {"date": [pd.Timestamp("2025-03-01")]}


def test_codes_and_thousands_are_remembered(later):
    fitted = "a;b;y\n" + "".join(f"{row},5;{row}.500;1\n" for row in range(1, 9)) + "-200;lost;1\n" * 2
    assert later(fitted, "a;b\n-200;1.500\n3;lost\n", missing=["lost"]) == {"a": [None, 3], "b": [1500, None]}


def test_a_grid_to_predict_on_holds_no_codes(later):
    new = "a\n" + "-1\n" * 30 + "".join(f"{row}\n" for row in range(20))
    assert later("a,y\n-3,1\n0.5,2\n9,3\n", new)["a"][0] == -1


def test_files_without_a_header(later):
    fitted = "1.5,9,2\n2.5,8,7\n"
    for new in ("4,0,5\n", "4,5\n"):
        assert later(fitted, new, y="2") == {"1": [4], "3": [5]}
    assert later("oak,NA,1\noak,2.5,3\nash,4,2\nash,1,1\n", "oak,NA\n", y="3") == {"1": ["oak"], "2": [None]}
    assert later("t,y\n1,2\n3,4\n", "7\n8\n") == {"t": [7, 8]}
    with pytest.raises(OgiveError, match="header that names 'a', 'b'"):
        later("a,b,y\n1.5,2,3\n4,5,6\n", "1,2\n")


def test_totals_and_units_among_new_rows(later):
    fitted = "site,day,a,y\nbay,2024-01-01,1.5,1\nbay,2024-01-02,2,2\n"
    rows = "bay,2024-01-03,1\nbay,2024-01-04,2\nTotal,2024-01-05,3\nTotal,,6\nGrand total,2024-01-05,6\n"
    for units in ("", ",,-\n", ",,kg\n"):
        assert later(fitted, f"site,day,a\n{units}{rows}")["a"] == [1, 2, 3]


def test_the_code_page_is_remembered(saved):
    fitted = saved("city,y\nŁódź,1\nGdańsk,2\n", encoding="cp1250")
    schema = read_dataset(fitted, "y", ["city"], ReadOptions(encoding="cp1250")).schema
    for encoding in ("cp1250", "utf-8"):
        assert read_inputs(saved("city\nŁódź\n", "new.csv", encoding), schema)[0].city.tolist() == ["Łódź"]


def test_every_row_is_kept(later):
    fitted = "site,a,y\nNear bay,1.5,1\nInland,2,2\nInland,3,2\n"
    assert later(fitted, "site,a\nNear bay,\nInland,2\nNear bay,\n")["a"] == [None, 2, None]
    assert later(fitted, "site,a\nInland,2\nFar isle,\n")["site"] == ["Inland", "Far isle"]
    assert later("t,y\n1,2\n3,4\n", "t\nNA\n2\nNA\n") == {"t": [None, 2, None]}


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ("t,y\n2024-01-01 10:00Z,1\n", "t\n2024-01-02 10:00\n", "--timezone"),
        ("m,y\n1 kg,1\n2 kg,2\n", "m\n500 g\n", "not in 'kg'"),
        ("m,y\n15%,1\n20%,2\n", "m\n0.15\n", "a share or a percentage"),
        ("m,y\n0.15,1\n0.2,2\n", "m\n15%\n", "the fitted column had none"),
        ("m,y\n$5,1\n$6,2\n", "m\n¥5\n", r"not in '\$'"),
        ("m,y\n5 €,1\n6 €,2\n", "m\n£5\n", "not in '€'"),
        ("m;y\n1,5;1\n2,5;2\n", "m;z\n1.5;a\n1.250;b\n", "--decimal"),
        ("m,y\n1:02:10,1\n1:12:00,2\n", "m\n59:30\n", "minutes and seconds"),
        ("m,y\n45:10,1\n59:30,2\n", "m\n1:02:10\n", "three fields"),
        ("m,y\n1,1\n2,2\n", "m\n3\nheavy\n", "row 3.*'heavy'"),
        ("mass,y\n1,1\n2,2\n", "mas,z\n3,4\n", "no column 'mass'; did you mean 'mas'"),
    ],
)
def test_a_later_file_that_disagrees(later, fitted, new, message):
    with pytest.raises(OgiveError, match=message):
        later(fitted, new)
