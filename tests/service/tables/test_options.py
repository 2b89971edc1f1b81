"""Options that choose rows, and options that several tables share."""

import polars as pl
import pytest

import pavecast
from pavecast.errors import InputError
from pavecast.tables.formats import XLSX
from tests.service.tables.samples import read, table_of, values, workbook

MNDOT = pavecast.load("mndot")
DISTRICTS = "id,District,iri_m_km,length_km\na,4,1,1\nb,North,2,1\nc, north ,3,1\nd,,4,1\ne,4,5,1,spare\n"
SECTIONS = pl.DataFrame(
    {"id": ["a", "b"], "surface": "ac", "iri_m_km": [3.0, 4.0], "length_km": 1.0, "survey_date": "2020-06-01"}
)


@pytest.mark.parametrize(
    ("only", "rows"),
    [
        ("district=4", [2, 6]),
        ("District=NORTH", [3, 4, 6]),
        (["District=4", "District=north"], [2, 3, 4, 6]),
        (["District=north", "id=c"], [4, 6]),
    ],
)
def test_only_the_chosen_rows_are_read_and_a_damaged_one_still_fails(only, rows):
    batch = (table := table_of(DISTRICTS, only=only)).surveyed()
    assert batch.row_numbers.tolist() == rows
    assert batch.sections.faults.failed.tolist() == [row == 6 for row in rows]
    assert f"Left out {5 - len(rows)} of the rows" in table.notes()[0]


@pytest.mark.parametrize(
    ("only", "words"),
    [("District=9", "no row with 'District' '9'"), ("Area=4", "'Area' is no column"), ("4", "HEADER=VALUE")],
)
def test_a_choice_that_finds_no_row_is_refused(only, words):
    with pytest.raises(InputError, match=words):
        read("id,District,iri_m_km\na,4,1\n", only=only)


def test_chosen_rows_keep_their_own_columns_in_python():
    table = SECTIONS.with_columns(district=pl.Series([3.0, 4.0])).to_pandas()
    answered = MNDOT.forecast(table, only={"district": 4})
    assert (answered.index.tolist(), answered["predicted_iri_m_km"][1][0]) == ([1], 4.0)


def test_a_saved_constant_gives_way_to_a_column_and_to_a_flag():
    saved = {"options": {"constant": ["surface=ac"]}}
    assert values("id,surface\na,dbst\n", "surface", reading=saved) == ["dbst"]
    assert values("id,iri\na,2\n", "surface", reading=saved, constant="surface=dbst") == ["dbst"]
    with pytest.raises(InputError, match="so does 'surface'"):
        read("id,surface\na,dbst\n", constant="surface=ac")


def test_a_constant_goes_to_the_sections_or_else_to_the_side_table_that_takes_it():
    works = [{"id": "b", "works_date": "2021-01-01", "surface": None}]
    programme = MNDOT.plan(
        SECTIONS.drop("surface"),
        treatments=[{"treatment": "Overlay"}],
        works=works,
        constant=["surface=ac", "cost_per_mi=160.9344"],
        budget=100,
        years=1,
    )
    # Had the works been given that surface, they would have left section b smooth.
    assert programme.works.select("id", "cost").rows() == [("b", 100)]


def test_a_code_may_be_of_any_table_but_must_be_of_one():
    works = [{"id": "b", "works_date": "2021-01-01", "surface": "ac", "treatment": "7"}]
    assert "resurfaced" in MNDOT.forecast(SECTIONS, works=works, value="treatment:7=Overlay")["flags"][1]
    with pytest.raises(InputError, match="--value names 'colour'"):
        MNDOT.forecast(SECTIONS, works=works, value="colour:7=red")


def test_a_plan_asks_about_a_likely_roughness_column_as_a_forecast_does():
    table = SECTIONS.rename({"iri_m_km": "IRI_LEFT"}).with_columns(age_years=9, annual_esal=9e4)
    with pytest.raises(InputError, match="'IRI_LEFT' was not read"):
        pavecast.load("ltpp").plan(table, treatments=[{"treatment": "Overlay", "cost_per_km": 1}], budget=1)


@pytest.mark.parametrize(("last", "is_a_view"), [(2, True), (9, False)])
def test_a_sheet_is_skipped_without_a_question_only_if_it_repeats_another(last, is_a_view):
    def fill(sheet, book):
        short = book.add_worksheet("Short")
        for at, row in enumerate([["id", "iri", "length_km"], ["a", 1, 5], ["b", 2, 5]]):
            sheet.write_row(at, 0, row)
            short.write_row(at, 0, [row[0], last if at == 2 else row[1]])

    if is_a_view:
        assert table_of(workbook(fill), XLSX).reader.reading().sheets == {"Roads": "read", "Short": "skipped"}
    else:
        with pytest.raises(InputError, match="Several sheets"):
            read(workbook(fill), XLSX)
