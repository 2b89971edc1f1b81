from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast.errors import InputError
from pavecast.tables.sources import delimited
from pavecast.tables.sources.source import SAMPLE_ROWS
from tests.service.tables.samples import errors, read, table_of, values


def days(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    "cell",
    [
        *("1234567.5", "1,234,567.5", "1.234.567,5", "1234567,5", "1 234 567,5", "1\u00a0234\u00a0567.5"),
        *("1'234'567.5", "12,34,567.5", "1.2345675E+06", " 1234567.5 ", "1234567.5 ESALs", "\uff11234567.5"),
    ],
)
def test_a_number_reads_the_same_in_any_notation(cell):
    assert values(f"id;cumulative_esal\na;{cell}\n", "cumulative_esal") == [1234567.5]


@given(
    st.lists(st.integers(1000, 10**9), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", ",")]),
)
def test_another_column_shows_the_decimal_mark(loads, marks):
    group, point = marks
    rows = [f"2{point}5;{f'{load:,}'.replace(',', group)}" for load in loads]
    assert values("\n".join(["age_years;cumulative_esal", *rows]), "cumulative_esal") == loads


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_number_with_two_readings_is_never_guessed(cell, point, comma):
    text = f"age_years;cumulative_esal\n5;{cell}\n"
    with pytest.raises(InputError, match=r"row 2 .*--decimal"):
        read(text)
    assert values(text, "cumulative_esal", decimal="point") == [point]
    assert values(text, "cumulative_esal", decimal="comma") == [comma]


def test_a_reading_that_is_impossible_is_no_rival():
    assert values("id;age_years\na;1,234\nb;1.234\n", "age_years") == [1.234, 1.234]


def test_words_are_missing_but_a_garbled_number_fails_its_row():
    text = "id;iri_m_km\na;Under Maintenance\nb;about 2\nc;2..1\nd;inf\ne;2.5\n"
    assert values(text, "iri_m_km") == [None, None, None, None, 2.5]
    assert [error is not None for error in errors(text)] == [False, True, True, True, False]


def test_a_percent_sign_says_that_a_small_share_is_meant():
    assert values("id,truck_percent\na,0.5%\n", "truck_percent") == [0.5]


def read_in_chunks(text):
    table = table_of(text)
    return [table.reader.read(chunk).sections for chunk in table.chunks]


@pytest.mark.parametrize("block", [5000, 2**21])
def test_later_rows_that_contradict_the_first_stop_the_run(monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    numbers = "age_years;cumulative_esal\n" + "2.5;1,234\n" * (SAMPLE_ROWS + 2000)
    assert read_in_chunks(numbers)[-1].numbers["cumulative_esal"][-1] == 1234
    with pytest.raises(InputError, match=r"'2,5' in row 12,002 .*--decimal"):
        read_in_chunks(numbers + "2,5;1.234\n")
    with pytest.raises(InputError, match=r"'01/13/2024' in row 12,002 .*other way round"):
        read_in_chunks("id;survey_date\n" + "a;13/01/2024\n" * (SAMPLE_ROWS + 2000) + "b;01/13/2024\n")


def test_a_stray_decimal_comma_stops_nothing_where_no_number_was_in_doubt():
    text = "age_years;cumulative_esal\n" + "2.5;1234\n" * (SAMPLE_ROWS + 1) + "3,5;1234\n"
    assert values(text, "age_years")[-1] == 3.5


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-01-31",
            "2024/1/31",
            "20240131",
            "2024-01-31T23:30:00+05:30",
            "31/01/2024",
            "1/31/2024 9:00 AM",
        ),
        *("31.01.2024", "31 Jan 2024", "31-Jan-24", "January 31, 2024", "45322"),
    ],
)
def test_a_date_reads_the_same_in_any_notation(cell):
    assert values(f"id;survey_date\na;{cell}\n", "survey_date") == [days("2024-01-31")]


def test_day_and_month_are_never_guessed():
    text = "id,survey_date\na,01/02/2024\n"
    for unclear in (text, "id,survey_date\na,24/01/02\n"):
        with pytest.raises(InputError, match=r"row 2 .*--date-order"):
            read(unclear)
    assert values(text, "survey_date", date_order="mdy") == [days("2024-01-02")]
    assert values(text + "b,13/02/2024\n", "survey_date")[0] == days("2024-02-01")
    assert values(text.replace("date", "date (dd/mm/yyyy)"), "survey_date") == [days("2024-02-01")]


def test_a_date_that_does_not_exist_fails_its_row():
    assert errors("id,survey_date\na,2023-02-30\nb,2023-02-28\n") == [
        "survey_date: must be a date from 1900 to 2199, as YYYY-MM-DD",
        None,
    ]


@given(
    st.lists(st.sampled_from(["a", " a ", "b", "c", "d", "e", "\u00e9", "e\u0301", ""]), max_size=200),
    st.integers(0, 80),
)
def test_labels_ignore_spaces_and_the_form_of_accents(texts, lead):
    texts = ["a"] * lead + texts
    expected = [text.strip().replace("e\u0301", "\u00e9") or None for text in texts]
    assert values("\n".join(["id,road", *(f"x,{text}" for text in texts)]), "road") == expected
