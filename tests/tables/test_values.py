"""Dates, missing values, codes and labels."""

import numpy as np
import pandas as pd
import pytest

import ogive as og

NORMAL = np.random.default_rng(0).normal(size=60).round(2)


@pytest.fixture
def column(saved):
    def read(cells, delimiter=",", **options):
        rows = [f'"{cell}"{delimiter}{row}' for row, cell in enumerate(cells)]
        return og.read_table(saved("\n".join([f"v{delimiter}n", *rows])), **options)["v"]

    return read


def times(*written):
    return [pd.Timestamp(one) for one in written]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/2024", "2/13/2024 1:05 PM"], ["2024-01-02", "2024-02-13 13:05"]),
        (["1/1/2024", "2/2/2024"], ["2024-01-01", "2024-02-02"]),
        (["13.02.2024 18.30.00", "1.3.2024 6.00.00"], ["2024-02-13 18:30", "2024-03-01 06:00"]),
        (["Jan-49", "Dec-12"], ["1949-01-01", "2012-12-01"]),
        (["Q4 1999", "Q1 2000"], ["1999-10-01", "2000-01-01"]),
        (["2020-W53", "2021-W01"], ["2020-12-28", "2021-01-04"]),
        (["31/12/99", "1/1/00"], ["1999-12-31", "2000-01-01"]),
        (["1749-01", "1749-02"], ["1749-01-01", "1749-02-01"]),
        (["03/2024", "11/2024"], ["2024-03-01", "2024-11-01"]),
        (["2024Q1", "2024-Q3"], ["2024-01-01", "2024-07-01"]),
        (["2024 Q2", "2024M11"], ["2024-04-01", "2024-11-01"]),
        (["31.12.2023 23.30", "31.12.2023 24:00"], ["2023-12-31 23:30", "2024-01-01"]),
        (["March 2024", "3rd May 2024", "02JUN2024"], ["2024-03-01", "2024-05-03", "2024-06-02"]),
        (["2024-01-01", "2024-01-01 00:00:00.25"], ["2024-01-01", "2024-01-01 00:00:00.25"]),
        (["2024-10-27T02:30+02:00", "2024-10-27T02:30+0100"], ["2024-10-27 00:30Z", "2024-10-27 01:30Z"]),
        (["2024-11-03 01:30 EDT", "2024-11-03 01:30 EST"], ["2024-11-03 05:30Z", "2024-11-03 06:30Z"]),
        (["13/01/2024 12:00 GMT+2", "Sat, 13 Jan 2024 12:00:00 GMT"], ["2024-01-13 10:00Z", "2024-01-13 12:00Z"]),
    ],
)
def test_dates(column, cells, expected):
    assert column(cells).tolist() == times(*expected)


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %H:%M", "%Y-%m-%dT%H:%M:%S"])
def test_long_columns_of_dates(column, form):
    expected = pd.date_range("2023-05-01", periods=1500, freq="7h")
    assert column(expected.strftime(form)).tolist() == list(expected)


def test_one_late_row_settles_the_order_of_day_and_month(column):
    cells = ["01/02/2024"] * 3000
    cells[2998] = "01/13/2024"
    assert column(cells).iloc[0] == pd.Timestamp("2024-01-02")


def test_ambiguous_dates_are_asked_about(column):
    with pytest.raises(og.OgiveError, match=r"row 3.*'01/02/2024'.*--day-first or --month-first"):
        column(["01/01/2024", "01/02/2024"])
    assert column(["01/02/2024"], day_first=True).tolist() == times("2024-02-01")
    assert column(["01/02/2024"], day_first=False).tolist() == times("2024-01-02")


def test_local_times_across_the_end_of_summer_time(column):
    expected = pd.date_range("2024-10-26 23:00", periods=9, freq="30min", tz="UTC")
    local = expected.tz_convert("Europe/Paris").strftime("%Y-%m-%d %H:%M")
    assert column(local, timezone="Europe/Paris").tolist() == list(expected)
    assert column(local[::-1], timezone="Europe/Paris").tolist() == list(expected[::-1])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Year,Month,y\n2023,12,1\n2024,1,2\n", ["2023-12-01", "2024-01-01"]),
        ("month,year,y\nDec,2023,1\nJanuary,2024,2\n", ["2023-12-01", "2024-01-01"]),
        ("yr,mo,day,hour,y\n2024,2,29,5,1\n2024,3,1,24,2\n", ["2024-02-29 05:00", "2024-03-02"]),
        ("year,doy,y\n2024,60,1\n2024,366,2\n", ["2024-02-29", "2024-12-31"]),
        ("date;Time;y\n10/03/2004;18.00.00;2,6\n13/03/2004;00.30.00;2\n", ["2004-03-10 18:00", "2004-03-13 00:30"]),
        (
            "date,time,y\n2024-01-01,12:15 AM,1\n2024-01-01,1:00:30 PM,2\n",
            ["2024-01-01 00:15", "2024-01-01 13:00:30"],
        ),
        (
            "date,time,y\n2024-01-01,10:00:00+01:00,1\n2024-01-01,11:00Z,2\n",
            ["2024-01-01 09:00Z", "2024-01-01 11:00Z"],
        ),
        ("date,y\n202401011030,1\n202401011130,2\n", ["2024-01-01 10:30", "2024-01-01 11:30"]),
        ("date time y\n2024-01-01 10:00 1\n2024-01-01 11:00 2\n", ["2024-01-01 10:00", "2024-01-01 11:00"]),
    ],
)
def test_a_date_spread_over_columns(saved, content, expected):
    assert og.read_table(saved(content)).drop(columns="y").to_dict("list") == {"date": times(*expected)}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-01", "2024-02-30", "2024-03-01"], "row 3, column 'v': '2024-02-30' is not a date"),
        (["2024-01-01", "soon", "2024-03-01"], "row 3.*'soon' is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 4.*with the day first"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "row 3.*no time zone"),
        (["2024-01-01 10:00 XYZ", "2024-01-01 11:00 XYZ"], "row 2.*not a date"),
        (["about 8", *NORMAL], "row 2, column 'v': 'about 8' is not a number"),
        ([*NORMAL, "broken"], "row 62.*'broken'.*--missing"),
        ([*["low"] * 70, *NORMAL], r"row 2 \(and 69 more\)"),
        ([*range(5000), "oops", *range(5000)], "row 5002"),
        (["1.5", "2.5", "3,5"], "row 4.*'3,5' is not a number"),
        (["1 kg", "2 kg", "3 kg", "4 kg", "500 g"], "row 6.*'500 g'"),
        (["5%", "0", "7%", "8%", "0.09"], "row 6, .*'0.09'"),
        (["$5", "$6", "€7"], "row 4.*'€7'"),
        ([f"24/{month:02}/{day:02}" for month in (1, 2, 3) for day in (1, 8, 15, 22)], "year first"),
        ([f"24/03/{day:02}" for day in range(1, 20)], "year first"),
        ([0.79, 1.49, 2.49, 9.99] * 3, "--missing 9.99.*--missing none"),
        ([-80, 4, 20, 25, 30, 37] * 3, "--missing -80.*--missing none"),
        ([-200, -200, *np.abs(600 * NORMAL)], "--missing -200.*--missing none"),
        ([*[-10] * 20, *range(25)], "--missing -10.*--missing none"),
        (["12:30", "1:02:10"], "row 2.*minutes and seconds"),
        (["2024-01-01 10:00 CST", "2024-01-01 11:00 CST"], "several zones.*--timezone"),
        (["1", "-inf", "2"], "row 3.*infinite"),
        ([*(1000 + NORMAL), 0, 0, 0], "row 62.*--missing 0.*--missing none"),
    ],
)
def test_a_bad_cell_is_named(column, cells, message):
    with pytest.raises(og.OgiveError, match=message):
        column(cells)


def test_thousands_against_decimals(column, saved):
    for cells in (["1.234", "950"], ["1,234", "950"]):
        with pytest.raises(og.OgiveError, match="--decimal"):
            column(cells, ";")
    assert column(["1.234", "950"], ";", decimal=",").tolist() == [1234, 950]
    assert column(["1,234", "950"]).tolist() == [1234, 950]
    assert column(["1.234", "0.950"], ";").tolist() == [1.234, 0.95]
    assert og.read_table(saved("a;b\n1.234;0,5\n950;2\n"))["a"].tolist() == [1234, 950]


def test_numbers_keep_every_digit(column):
    values = np.random.default_rng(1).normal(size=200) * 10.0 ** np.linspace(-30, 30, 200).round()
    assert column(values.tolist()).tolist() == values.tolist()


def test_words_for_missing(column):
    values = column([1, "", "NA", "n/a", "***", "-", "#DIV/0!", "None", "lost", 2, -5], missing=["lost", -5])
    assert values.dropna().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (315 + NORMAL, [-99.99] * 2),
        (20 + 10 * NORMAL, [-200] * 3),
        (np.abs(600 * NORMAL), [-200] * 30),
        (np.arange(30), [-1] * 20),
        (NORMAL, [-999]),
        (NORMAL, [-999, -999, -888, -888, 9999, 9999]),
        (np.tile([1, 2, 3, 4, 5], 5), [99, 99]),
        (NORMAL, [9.96921e36] * 2),
    ],
)
def test_codes_are_not_data(column, values, codes):
    read = column([*codes, *values])
    assert read.isna().tolist() == [True] * len(codes) + [False] * len(values)
    assert column([*codes, *values], missing="none").tolist() == [*codes, *values]


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1] * 20,
        [-10, -10, *range(25)],
        [-5, -5, -5, *np.abs(10 * NORMAL)],
        [-1, 0, 1] * 20,
        [*range(-1, 30)] * 3,
        [*range(-200, 2000, 200)] * 3,
        [*NORMAL, 999],
        [*range(10, 95), 99, 99],
        [*np.clip(NORMAL, -1, 1)],
        [*np.abs(NORMAL), 0, 0, 0, 0],
        [1, 10, 100, 1000] * 5,
    ],
)
def test_real_values_are_not_codes(column, values):
    assert column(values).tolist() == values


def test_labels(column):
    assert column(["Male", "male ", "Male", "None", "-"]).tolist() == ["Male", "Male", "Male", "None", "-"]
    assert column(["AA", "Aa", "aa"]).tolist() == ["AA", "Aa", "aa"]
    assert set(column(["1. Retail", "2. Industry"] * 3)) == {"1. Retail", "2. Industry"}
    assert set(column([2, 3, 4, "5 or more"] * 5)) == {"2", "3", "4", "5 or more"}


@pytest.mark.parametrize("column", ["year", "1"])
def test_a_year_that_is_named_as_a_category_is_no_part_of_a_date(saved, column):
    frame = og.read_table(saved("year,month,v\n2020,1,3\n2020,2,5\n2021,1,4\n"), categories=column)
    assert list(frame) == ["year", "month", "v"] and frame.year.tolist() == ["2020", "2020", "2021"]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["59:30", "1:02:10", "24:00"], [3570 / 3600, 3730 / 3600, 0.4]),
        (["06:30", "18:45:00"], [6.5, 18.75]),
        (["-0:30:00", "36:15:00"], [-0.5, 36.25]),
    ],
)
def test_times_are_in_one_unit(column, cells, hours):
    assert column(cells).tolist() == pytest.approx(hours)


@pytest.mark.parametrize(("name", "count"), [("period", 2), ("p", 4)])
def test_months_as_six_digits(saved, name, count):
    months = pd.date_range(end="2023-12-01", periods=count, freq="MS")
    assert og.read_table(saved("\n".join([name, *months.strftime("%Y%m")])))[name].tolist() == list(months)


def test_six_digits_that_are_no_months(saved):
    frame = og.read_table(saved("week,price\n" + "".join(f"20230{n},{185000 + 5 * n}\n" for n in range(1, 7))))
    assert frame.dtypes.tolist() == [np.int64] * 2


@pytest.mark.parametrize(
    ("cells", "options", "written"),
    [
        (["2024-01-01T00:00+05:30", "2024-07-01T00:00+0530"], {}, ["00:00+0530", "00:00+0530"]),
        (["1 Jan 2024 09:00 EST"], {}, ["09:00-0500"]),
        (["2024-01-01 09:00 PST", "2024-07-01 09:00 PDT"], {}, ["17:00+0000", "16:00+0000"]),
        (["2024-03-08 09:30", "2024-03-11 09:30"], {"timezone": "America/New_York"}, ["09:30-0500", "09:30-0400"]),
        (["2024-07-01T12:00Z"], {"timezone": "Europe/Paris"}, ["14:00+0200"]),
        (["2024-01-01 09:00 CST"], {"timezone": "Asia/Shanghai"}, ["09:00+0800"]),
        (
            ["2024-01-01 09:00 CST", "2024-07-01 09:00 CDT"],
            {"timezone": "America/Chicago"},
            ["09:00-0600", "09:00-0500"],
        ),
        (["2024-01-01 09:00 IST"], {"timezone": "Asia/Kolkata"}, ["09:00+0530"]),
    ],
)
def test_times_stay_in_their_zone(column, cells, options, written):
    assert column(cells, **options).dt.strftime("%H:%M%z").tolist() == written
