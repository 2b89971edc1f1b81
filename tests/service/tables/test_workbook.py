from datetime import date, datetime

import pytest

from pavecast.errors import InputError, LimitError
from tests.service.tables.samples import read, values, workbook, workbook_of


def test_a_table_at_b3_keeps_its_types_and_its_row_numbers():
    rows = [["id", "Age", "note"], ["007", 1.23456789012345, 12], [], ["1E5", 2, 13]]
    batch = read(workbook_of(rows, top=2, left=1))
    assert batch.kept.rows() == [("007", 1.23456789012345, 12), ("1E5", 2, 13)]
    assert batch.row_numbers.tolist() == [4, 6]


def test_percentages_dates_errors_and_merged_cells_read_as_they_are_shown():
    def fill(sheet, book):
        percent, day = (book.add_format({"num_format": code}) for code in ("0.0%", "dd/mm/yyyy"))
        sheet.write_row(0, 1, ["road", "truck_percent", "crack_pct", "survey_date", "iri_m_km"])
        sheet.merge_range("B2:B3", "A7")
        sheet.write_row(1, 2, [0.12, 0.07], percent)
        sheet.write_row(2, 2, [15, 0.07])
        sheet.write_column(1, 4, [date(1970, 2, 1), date(1970, 1, 2)], day)
        sheet.write_formula(1, 5, "=1/0", None, "#DIV/0!")
        sheet.write_formula(2, 5, "=1+1.5", None, 2.5)

    content = workbook(fill)
    assert values(content, "road") == ["A7", "A7"]
    assert values(content, "truck_percent") == [12, 15]
    assert values(content, "crack_pct") == [7, 0.07]
    assert values(content, "survey_date") == [31, 1]
    assert read(content).kept["iri_m_km"].to_list() == ["#DIV/0!", 2.5]
    assert values(content, "iri_m_km") == [None, 2.5]
    assert read(content).sections.faults.count == 0


def test_a_number_cell_among_words_is_not_taken_for_thousands():
    content = workbook_of([["id", "chainage_km"], ["a", 1.234], ["b", "not known"]])
    assert values(content, "chainage_km") == [1.234, None]


def test_a_column_of_mixed_types_keeps_each():
    def fill(sheet, book):
        sheet.write_column(0, 0, ["survey_date", "not known", True, 2.5])
        sheet.write(4, 0, datetime(1970, 1, 3, 9), book.add_format({"num_format": "dd/mm/yyyy"}))

    assert read(workbook(fill)).kept["survey_date"].to_list() == [
        "not known",
        True,
        2.5,
        datetime(1970, 1, 3, 9),
    ]
    assert values(workbook(fill), "survey_date")[-1] == 2


def test_the_sheet_with_the_table_is_found_and_two_need_a_choice():
    def fill(notes, book):
        notes.write(0, 0, "About this survey")
        for name, age in (("North", 1), ("South", 2))[:count]:
            book.add_worksheet(name).write_column(0, 0, ["age_years", age])

    count = 1
    assert values(workbook(fill), "age_years") == [1]
    count = 2
    with pytest.raises(InputError, match="'North', 'South'; choose one with --sheet"):
        read(workbook(fill))
    assert values(workbook(fill), "age_years", sheet="south") == [2]
    with pytest.raises(InputError, match="no sheet 'East'"):
        read(workbook(fill), sheet="East")


def test_one_far_away_cell_is_refused_by_name():
    content = workbook(lambda sheet, _: (sheet.write("A1", "id"), sheet.write("XFD1000000", 1)))
    with pytest.raises(LimitError, match="XFD1000000"):
        read(content)


def test_an_empty_or_cut_workbook_is_refused():
    with pytest.raises(InputError, match="empty"):
        read(workbook_of([]))
    with pytest.raises(InputError, match="not a whole"):
        read(workbook_of([["id"], ["a"]])[:-300])
