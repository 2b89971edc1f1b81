import pytest

from pavecast.errors import InputError
from pavecast.fields import FIELDS, field_named
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.table import read_sections
from tests.service.tables.samples import errors, read, table_of, values


@pytest.mark.parametrize(
    ("header", "cell", "name", "expected"),
    [
        ("Age (years)", "5", "age_years", 5),
        (" AGE  YEARS ", "5", "age_years", 5),
        ("AgeYears", "5", "age_years", 5),
        ("Age [months]", "18", "age_years", 1.5),
        ("IRI (in/mi)", "126.72", "iri_m_km", 2),
        ("IRI (inches per mile)", "63.36", "iri_m_km", 1),
        ("IRI in m/km", "2", "iri_m_km", 2),
        ("IRI (2023)", "2", "iri_m_km", 2),
        ("Roughness BI (in mm/km)", "1369.28", "iri_m_km", 2),
        ("BI", "630", "iri_m_km", 1),
        ("NAASRA counts", "51.71", "iri_m_km", 2),
        ("Chainage (m)", "247310", "chainage_km", 247.31),
        ("chainage_miles", "10", "chainage_km", 16.09344),
        ("Chainage", "247+310", "chainage_km", 247.31),
        ("Chainage (m)", "Km 247+310.5", "chainage_km", 247.3105),
        ("From km", "3", "chainage_km", 3),
        ("cesal_1e4", "12.5", "cumulative_esal", 125_000),
        ("yesal_1e4", "3", "annual_esal", 30_000),
        ("CESAL (10\u2074 axles/lane)", "2", "cumulative_esal", 20_000),
        ("Cumulative ESALs (millions)", "2", "cumulative_esal", 2e6),
        ("Rut depth (in)", "0.5", "rut_mm", 12.7),
        ("Rut Depth (in mm)", "0.5", "rut_mm", 0.5),
        ("% Trucks", "12", "truck_percent", 12),
        ("truck_fraction", "0.12", "truck_percent", 12),
        ("Lane", "Lane 3", "lane", 3),
        ("Lane", "R3", "direction", -1),
        ("Direction", "LHS", "direction", 1),
        ("Direction", "decreasing", "direction", -1),
    ],
)
def test_a_header_gives_its_field_in_the_standard_unit(header, cell, name, expected):
    assert values(f"id,{header}\na,{cell}\n", name) == [pytest.approx(expected, rel=1e-5)]


@pytest.mark.parametrize(
    ("header", "cells", "flag"),
    [
        ("CESAL", "12 30", "CESAL=cumulative_esal"),
        ("ESALs", "12000 30000", "=annual_esal"),
        ("IRI (mm/km)", "2000 2100", "=iri_bi_mm_km"),
        ("Age (weeks)", "20 30", "=age_months"),
        ("AADT (thousands)", "20 30", "=aadt"),
        ("IRI", "95 170", "IRI=iri_in_mi"),
        ("iri_m_km", "95 170 120", "iri_m_km=iri_in_mi"),
        ("Chainage", "247310 247400", "Chainage=chainage_m"),
        ("Chainage", "0 100 200", "Chainage=chainage_m"),
        ("Length", "100 100", "Length=length_m"),
        ("Rut", "0.2 0.3", "=rut_in"),
        ("truck_percent", "0.12 0.3", "truck_percent=truck_fraction"),
        ("traffic_growth_percent", "0.03 0.04", "=traffic_growth_fraction"),
        ("Cumulative ESAL", "1.25 30.5 8", "=cumulative_esal_1e4"),
    ],
)
def test_a_doubtful_unit_stops_with_the_mapping_to_add(header, cells, flag):
    with pytest.raises(InputError, match=f"--column .*{flag}"):
        read("\n".join([f"id,{header}", *(f"a,{cell}" for cell in cells.split())]))


def test_a_mapping_settles_a_doubt_and_can_leave_a_column_unread():
    text = "CESAL,truck_percent,Length\n12,0.5,100\n"
    mappings = ["cesal=cesal_1e4", "truck_percent=truck_percent", "Length="]
    numbers = read(text, column=mappings).sections.numbers
    assert {name: column[0] for name, column in numbers.items()} == {
        "cumulative_esal": 120_000,
        "truck_percent": 0.5,
    }


@pytest.mark.parametrize(
    ("mapping", "reason"),
    [("Age", "HEADER=NAME"), ("Age=years_old", "does not say"), ("Agee=age_years", "no such header")],
)
def test_a_wrong_mapping_is_refused(mapping, reason):
    with pytest.raises(InputError, match=reason):
        read("id,Age\na,1\n", column=mapping)


def test_two_columns_for_one_field_need_a_choice_unless_one_has_the_standard_name():
    assert values("IRI (in/mi),iri_m_km\n100,2\n", "iri_m_km") == [2]
    for text in ("IRI,Roughness\n1,2\n", "age_years,age_years\n1,2\n"):
        with pytest.raises(InputError, match="could be"):
            read(text)
    assert values("age_years,age_years\n1,2\n", "age_years", column="age_years_2=age_years") == [2]


def test_repeated_headers_lose_nothing():
    assert read("id,note,note,note_2\na,1,2,3\n").kept.rows(named=True) == [
        {"id": "a", "note": "1", "note_3": "2", "note_2": "3"}
    ]


def test_a_missing_column_is_named_beside_the_headers_not_understood():
    with pytest.raises(InputError, match=r"no column for age_years or surfacing_date.*'Alter'"):
        table_of("id,Alter\na,1\n", wanted=Wanted((FIELDS["age_years"].as_required(),))).surveyed()


def test_a_likely_column_that_was_not_read_is_noted():
    assert "--column 'IRI left=iri_m_km'" in table_of("id,IRI left\na,1\n").notes()[0]


def test_age_comes_from_two_dates_or_from_the_given_survey_date():
    assert values("Surfacing date,Survey date\n2016-01-01,2020-01-01\n", "age_years") == [4]
    assert values("id,Year built\na,2016\n", "age_years", survey_date="2020-07-01") == [4]
    faults = read("Surfacing date,Survey date\n2021-01-01,2020-01-01\n").sections.faults
    assert faults.messages().tolist() == ["surfacing_date: is later than the survey date"]
    with pytest.raises(InputError, match="--survey-date"):
        read("id,Year built\na,2016\n")


def test_training_can_ask_for_any_numeric_column_and_is_told_of_text(tmp_path, capsys):
    path = tmp_path / "surveys.csv"
    path.write_text("id,Rain (mm)\na,1200\nb,not known\n")
    sections = read_sections(path, [field_named("rain_mm"), FIELDS["site"]])
    assert sections.numbers["rain_mm"][0] == 1200
    assert "site" not in sections
    assert "1 cell, taken as missing; the first is 'not known' in row 3" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["9x5", "inf", "5000"])
def test_a_bad_cell_is_told_its_limits_in_the_unit_of_its_column(cell):
    found = errors(f"id,IRI (in/mi)\na,{cell}\nb,95\nc,120\n")
    assert found == ["iri_m_km: must be a number from 6.336 to 1,900.8 in/mi", None, None]
