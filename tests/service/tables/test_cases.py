"""Small files of the kinds that agencies really keep. Their values are invented."""

import io
import re
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import pavecast
from pavecast.errors import InputError, LimitError
from pavecast.fields import standard_choice
from pavecast.tables.formats import PARQUET
from pavecast.tables.options import TableLimits
from tests.commands import pavecast as run
from tests.service.tables.samples import read, table_of, values, workbook

CASES = Path(__file__).with_name("cases")
MILE_KM = 1.609344


def case(name):
    return (CASES / name).read_bytes()


def converted(name, *flags, status=0):
    done = run("convert", CASES / name, *flags, status=status)
    return pl.read_csv(io.StringIO(done.stdout)), done.stderr


def day(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("header", "mapping", "name", "expected"),
    [
        ("Avg IRI 2025 (in/mi)", None, "iri_m_km", 100 / 63.36),
        ("MRI (in/mi)", None, "iri_m_km", 100 / 63.36),
        ("Project Length (mi)", None, "length_km", 100 * MILE_KM),
        ("Traffic to date (million ESALs)", None, "cumulative_esal", 1e8),
        ("Rutting 2025 (mm)", None, "rut_mm", 100),
        ("Miles in the contract", "length", "length_km", 100 * MILE_KM),
        ("Design load, ESALs (thousands)", "annual_esal", "annual_esal", 1e5),
        ("Ride in/mi left", "iri", "iri_m_km", 100 / 63.36),
    ],
)
def test_a_unit_counts_wherever_it_stands_in_the_header(header, mapping, name, expected):
    column = {header: mapping} if mapping else {}
    assert values(f'id,"{header}"\na,100\n', name, column=column) == [pytest.approx(expected)]


def test_a_mapping_may_contradict_a_header_only_if_the_values_do():
    with pytest.raises(InputError, match=r"names its unit.*\(mi\)=length_mi"):
        read("id,Project Length (mi)\na,2\n", column="Project Length (mi)=length_km")
    mislabelled = "id,iri_m_km\na,63.36\nb,126.72\nc,190.08\n"
    assert values(mislabelled, "iri_m_km", column="iri_m_km=iri_in_mi") == pytest.approx([1, 2, 3])


def test_a_length_beside_us_units_is_asked_about_and_i_and_d_are_directions():
    with pytest.raises(InputError, match=r"'LENGTH' names no unit.*--column LENGTH=length_mi"):
        read(case("length-in-miles.csv"))
    table, _ = converted("length-in-miles.csv", "--column", "LENGTH=length_mi")
    assert table["length_km"].sum() == pytest.approx(14.48, abs=0.005)
    assert table["direction"].to_list() == [1, -1, None] * 2


@pytest.mark.parametrize(
    ("text", "column", "advice"),
    [
        (case("hpms-extract.csv"), "IRI_VN=iri_m_km", "add --column IRI_VN=iri_in_mi"),
        ("id,Trucks\na,2400\nb,90\nc,310\n", (), "mostly not truck_percent"),
        ("id,x\na,71\nb,88\nc,4\n", "x=psi", "mostly not psi"),
    ],
)
def test_a_column_that_is_mostly_out_of_range_stops_the_run(text, column, advice):
    with pytest.raises(InputError, match=advice):
        read(text, column=column)


def test_every_doubtful_column_is_asked_about_at_once():
    with pytest.raises(InputError, match=r"IRI=iri_in_mi.*Length=length_m"):
        read("id,IRI,Length\na,95,100\nb,170,100\n")


def test_pasted_columns_are_one_question_whose_answer_asserts_no_unit():
    with pytest.raises(InputError, match=r"'NH Number', 'Start Chainage', 'Length' could be") as refusal:
        read(case("pasted-columns.csv"))
    repeats, *units = refusal.value.reading["questions"]
    assert repeats["answers"][0]["values"] == ["NH Number_2=", "Start Chainage_2=", "Length_2="]
    assert [one["answers"][0]["values"] for one in units] == [
        ["Length=length_m"],
        ["Start Chainage=chainage_m"],
    ]


def test_a_given_length_is_held_against_the_chainages_and_never_replaced():
    def stations(unit):
        column = {"from_sta": unit, "to_sta": unit, "segment_length": "length_km", "to_sta_lat": "lat"}
        return read(case("stations.csv"), column=column).sections.numbers

    with pytest.raises(InputError, match=r"typically 0.1 km.* it is 0.01 km.*from_sta=chainage_10m"):
        stations("chainage_m")
    found = stations("chainage_10m")
    assert (found["length_km"][1], found["chainage_km"][1], found["lat"][0]) == (0.1, 0.1, -7.1)
    text = "From (km),To (km),Length\n0,0.1,104\n0.1,0.2,\n"
    assert values(text, "length_km") == [0.104, 0.1]


def test_a_hint_is_offered_only_for_a_measurement_that_fits():
    notes = table_of("id,Lane Width,Site Visit,IRI left,Rut flag\na,3.5,yes,95,Y\nb,3.5,no,120,N\n").notes()
    assert len(notes) == 1
    assert "may be iri_m_km; add --column 'IRI left=iri_in_mi' (or " in notes[0]


def test_a_forecast_with_no_measurement_column_says_so(caplog):
    model, road = pavecast.load("ltpp"), {"surface": "ac", "age_years": 5, "annual_esal": 1e5}
    with pytest.raises(InputError, match=r"no column for iri_m_km.*'IRI worst \(in/mi\)=iri_in_mi'"):
        model.forecast([road | {"IRI worst (in/mi)": 200}])
    assert model.forecast([road | {"Ride": 200}])[0]["flags"] == ["no_measurement"]
    assert "no column for iri_m_km, so these are typical curves" in caplog.text


@pytest.mark.parametrize("rows", [40, 400])
def test_stacked_tables_are_all_read_or_refused(rows):
    header, block = "id,surface,age_years,annual_esal\n", "".join(f"N{n},ac,1,1000\n" for n in range(rows))
    table = table_of(f"{header}{block}\n{header}S1,ac,3,1000\n")
    assert table.surveyed().sections.numbers["age_years"].tolist() == [1] * rows + [3]
    assert table.notes() == [f"Skipped the rows that repeat the header, the first in row {rows + 3}"]
    for other in (
        "id,surface,annual_esal,age_years\nS1,ac,1000,3\n",
        f"{header[:-1]},iri_m_km\nS1,ac,3,1000,2\n",
    ):
        with pytest.raises(InputError, match=f"Row {rows + 3} is the header of a second table"):
            read(f"{header}{block}\n{other}")


def test_sheets_of_one_kind_are_asked_about_and_a_tall_header_is_kept():
    with pytest.raises(InputError, match="'CF1', 'DF1'; choose one"):
        read(case("sheet-for-each-direction.xlsx"))
    assert read(case("sheet-for-each-direction.xlsx"), sheet="DF1").kept.columns[:2] == ["km", "OK"]


def test_skipped_sheets_and_titles_and_hidden_rows_are_named():
    def fill(sheet, book):
        sheet.write_column(0, 0, ["Survey of 2024", "age_years", 1, 2])
        sheet.set_row(3, options={"hidden": True})
        book.add_worksheet("Notes").write(0, 0, "By the contractor")
        book.add_worksheet("Old").hide()

    assert table_of(workbook(fill)).notes() == [
        "Skipped 1 row of titles above the header",
        "Read the sheet 'Roads', and skipped 'Notes', 'Old'",
        "Hidden rows were read too: the sheet has 1",
    ]


def test_a_quoted_cell_over_two_lines_is_one_cell():
    assert read(case("quoted-lines.csv")).kept["road"].to_list() == ["R1", "R1"]


def test_a_formula_with_no_value_is_neither_zero_nor_blank():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "age_years", "note"], ["a", "=2+3", "=B2*2"]):
        book.active.append(row)
    book.save(file)
    for content in (case("formulas-saved-as-zero.xlsx"), file.getvalue()):
        with pytest.raises(InputError, match="never calculated: the formula in row 2"):
            read(content)
    assert read(file.getvalue(), column="age_years=").kept.row(0) == ("a", "=2+3", "=B2*2")


def test_a_merged_length_is_counted_once():
    assert values(case("merged-length.xlsx"), "length_km") == [2, 2, 2]

    def one_history(sheet, _):
        sheet.write_row(0, 0, ["id", "length_km", "survey_date"])
        sheet.merge_range("A2:A3", "A")
        sheet.merge_range("B2:B3", 6)
        sheet.write_column(1, 2, [2020, 2022])

    assert values(workbook(one_history), "length_km") == [6, 6]


def test_times_come_back_as_they_were(tmp_path):
    table, _ = converted("times.xlsx")
    assert table.select("time", "dur").row(0) == ("09:30:00", "30:00:00")
    run("convert", CASES / "times.xlsx", "--out", tmp_path / "out.xlsx")
    header, first, *_ = openpyxl.load_workbook(tmp_path / "out.xlsx")["Results"].values
    assert first[header.index("time") :][:2] == (time(9, 30), timedelta(hours=30))


def test_names_keep_their_letters_and_signs():
    names = ["ດິນ", "ດານ", "ດືນ", "मिट्टी", "मट्ट", "AC+", "AC-", "AC"]
    assert list(map(standard_choice, names)) == [name.lower() for name in names]
    assert converted("lao-surfaces.csv")[0]["surface"].n_unique() == 2


def test_a_format_1_bundle_with_a_damaged_name_answers_to_the_original():
    model = pavecast.load(Path(__file__).parents[1] / "format1/lao-name")
    assert model.card.parts["iri"]["surfaces"] == ["ດ_ນ"]
    assert model.iri([{"surface": "ດິນ", "age_years": 3, "annual_esal": 1e4}])[0]["error"] is None


def test_infopave_needs_no_options():
    table, _ = converted("infopave.csv")
    assert table.select("id", "iri_m_km", "survey_date").row(3) == ("92-0901", 1.5, "2003-06-17")
    assert "lane" not in table.columns
    done = run("forecast", CASES / "infopave.csv", "--model=ltpp", "--constant", "surface=ac")
    assert pl.read_csv(io.StringIO(done.stdout))["surveys_used"].to_list() == [3, 3]


def test_hpms_needs_no_options_and_another_item_is_no_roughness():
    names = ("chainage_km", "length_km", "iri_m_km")
    table, _ = converted("hpms-submittal.csv")
    assert table.select(names).row(0) == pytest.approx((4 * MILE_KM, 0.1 * MILE_KM, 70 / 63.36))
    assert table["survey_date"][0] == "2020-07-15"
    assert converted("hpms-extract.csv")[0].select(names).row(2) == pytest.approx(
        (2.2 * MILE_KM, 0.1 * MILE_KM, 27 / 63.36)
    )
    rutting = b"12/31/2020|99|0010000NB|4.0|4.1|RUTTING|0.2||7/2020|\n"
    mixed = table_of(case("hpms-submittal.csv") + rutting)
    assert mixed.surveyed().sections.number("iri_m_km").tolist() == table["iri_m_km"].to_list()
    assert "Left out 1 of the rows, and read only those with 'DataItem' 'IRI'" in mixed.notes()


def test_what_was_not_read_is_listed_and_its_codes_can_be_mapped():
    shown = converted("brazil.txt")[1]
    assert all(
        re.search(f"{header} +unread", shown) for header in ("Data Levantamento", "Km inicial", "Sentido")
    )
    mapped = {"column": "Sentido=direction", "value": {"direction:c": 1, "direction:D": -1}}
    assert set(values(case("brazil.txt"), "direction", **mapped)) == {1, -1}


def test_unknown_surfaces_are_named_and_can_be_mapped():
    command = ("forecast", CASES / "surface-codes.csv", "--model", "ltpp")
    shown = run(*command, status=1).stderr
    assert all(
        f"has '{x}', which the model does not know; add --value surface:{x}=ac" in shown for x in (65, 69)
    )
    done = run(*command, "--value", "surface:65=ac", "--value", "surface:69=chip seal")
    assert pl.read_csv(io.StringIO(done.stdout))["SURFACE_TYPE"].to_list() == [65, 69] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"value": "surface=ac"}, "FIELD:CODE=VALUE"),
        ({"value": "lane:A=1"}, "the fields read are id, surface"),
        ({"constant": "surface=ac"}, "so does 'surface'"),
        ({"constant": "colour=red"}, "standard NAME=VALUE"),
    ],
)
def test_a_wrong_code_or_constant_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read("id,surface\na,ac\n", **options)


def test_an_id_can_be_built_from_several_columns():
    table = pl.DataFrame(
        {"Route": [7, 7, 7], "Part": ["a", "b", "a"], "year": [2020, 2020, 2022], "iri": 2.0}
    )
    column = {"Route": "id", "Part": "id", "year": "survey_date"}
    answers = pavecast.load("mndot").forecast(table, column=column, constant={"surface": "ac"})
    assert answers.select("Part", "surveys_used").rows() == [("b", 1), ("a", 2)]


def test_all_lanes_is_no_lane_and_one_bad_cell_blanks_no_other(tmp_path):
    table, _ = converted("lane-all.csv")
    assert (table["lane"].count(), table["age_years"].count()) == (0, 6)
    (tmp_path / "in.csv").write_text("id,age_years,rut_mm\na,3,2..1\n")
    ((_, age_years, rut_mm, error),) = converted(tmp_path / "in.csv", status=1)[0].rows()
    assert (age_years, rut_mm, error.endswith("; it is 2..1")) == (3, None, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("09:15:10 2018-March-14", "2018-03-14"),
        ("Wednesday, 14 March 2018", "2018-03-14"),
        ("Wed 14/03/2018 9:15 PM", "2018-03-14"),
        ("Wed Mar 14 09:15:10 UTC 2018", "2018-03-14"),
        ("2018-03-14T23:30:00-08:00", "2018-03-14"),
        ("14-Mar-18", "2018-03-14"),
        ("March 14th, 2018", "2018-03-14"),
        ("2018-W11-3", "2018-03-14"),
        *((month, "2018-03-15") for month in ("3/2018", "2018-03", "March 2018")),
        ("2018", "2018-07-01"),
        *((garbled, None) for garbled in ("14 March", "2018-13", "31 Feb 2018", "about 5")),
    ],
)
def test_files_json_and_python_read_a_date_alike(service, text, expected):
    section = {"id": 7, "surface": " ac", "iri_m_km": 2, "survey_date": text, "treated_surface": ""}
    answer = service.client.post(
        "/v1/models/mndot/forecast?echo=true&on_error=row", json={"sections": [section]}
    ).json()
    (row,) = answer["predictions"]
    assert (row["id"], "error" in row) == (7, expected is None)
    assert row.get("error") == pavecast.load("mndot").forecast([section])[0]["error"]
    assert (
        answer["sections"]["survey_date"]
        == values(f'survey_date\n"{text}"\n', "survey_date")
        == [expected and day(expected)]
    )


def test_an_uploads_charset_is_honoured(service):
    content = "id,surface,iri_m_km\nSão,ac,2\n".encode("cp1252")
    headers = {"content-type": 'text/csv; charset="windows-1252"', "accept": "application/json"}
    answer = service.client.post("/v1/models/mndot/forecast", content=content, headers=headers).json()
    assert answer["predictions"][0]["id"] == "São"


def test_an_open_document_workbook_is_read():
    table, _ = converted("sections.ods")
    assert table.height > 0
    assert table["age_years"].null_count() == 0


def test_a_zone_offset_in_parquet_is_read():
    assert converted("zone-offset.parquet")[0]["survey_date"].null_count() == 0


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in names:
            archive.writestr(name, "x")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"%PDF-1.7\n%\xe2\xe3", "a PDF"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "an image"),
        (zipped("[Content_Types].xml", "word/document.xml"), "a document"),
        (zipped("a.csv"), "a zip archive"),
    ],
)
def test_what_is_no_table_is_named_for_what_it_is(content, what):
    with pytest.raises(InputError, match=f"^This is {what}") as refusal:
        read(content)
    assert "encoding" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "Year_Record|Route_ID|Begin_Point|End_Point|Data_Item|Section_Length|Value_Numeric|Value_Date\n"
        "2020|A|1|1.1|IRI|0.1|63.36|7/2020\n",
        "YEAR_RECORD,ROUTE_ID,BEGIN_POINT,END_POINT,IRI,LANE_WIDTH\n2020,A,1,1.1,63.36,12\n",
    ],
)
def test_other_editions_of_hpms_need_no_options(text):
    found = [values(text, name)[0] for name in ("iri_m_km", "chainage_km", "length_km")]
    assert found == pytest.approx([1, MILE_KM, MILE_KM / 10])


def test_a_metric_table_with_like_headers_is_not_taken_for_hpms():
    text = "Route ID,Begin Point,End Point,IRI\nA1,1,1.1,2.1\nA1,1.1,1.2,2.4\nA1,1.2,1.3,3.0\n"
    sections = read(text).sections
    assert sections.numbers["iri_m_km"].tolist() == [2.1, 2.4, 3.0]
    assert "length_km" not in sections


def test_an_old_workbook_is_read_by_its_values():
    assert "Trucks (%)=truck_fraction" in run("convert", CASES / "titled.xls", status=2).stderr
    table, _ = converted("titled.xls", "--column", "Trucks (%)=truck_fraction")
    assert table.row(0)[:5] == ("007", "ac", 12, pytest.approx(95 / 63.36), "2024-03-03")


@pytest.mark.parametrize(
    "cell", [b"x" * 10_000, ["x" * 10_000], {"note": [b"x" * 10_000]}], ids=["binary", "list", "struct"]
)
def test_a_value_that_rows_share_counts_in_each(cell):
    file = io.BytesIO()
    pl.DataFrame({"age_years": 3, "extra": [cell] * 1000}).write_parquet(file)
    assert len(file.getvalue()) < 50_000
    with pytest.raises(LimitError):
        table_of(file.getvalue(), PARQUET).whole(TableLimits(unpacked_bytes=5_000_000))


def test_quotes_that_never_close_lose_no_row():
    rows = 30_000
    assert values("age_years,a,b\n" + '3,a","\n' * rows, "age_years") == [3] * rows


def test_a_cell_of_several_lines_is_whole_after_a_stray_quote():
    kept = read('age_years,note\n1,"stray\n2,plain\n3,"two\nlines"\n').kept
    assert kept["note"].to_list() == ['"stray', "plain", "two\nlines"]


def test_a_binary_workbook_is_read():
    table, _ = converted("sections.xlsb")
    assert table["id"].to_list() == ["007", "A2"]
    assert table["iri_m_km"].to_list() == pytest.approx([95 / 63.36, 170 / 63.36])
