import gc
import io
import weakref
from datetime import date

import openpyxl
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pavecast
from pavecast.errors import InputError, LimitError
from pavecast.tables.formats import (
    ARROW_FILE,
    ARROW_STREAM,
    CSV,
    FORMATS,
    GEOJSON,
    JSON_LINES,
    PARQUET,
    XLSX,
    SentFile,
)
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.sinks.run_description import RunDescription
from pavecast.tables.uploads import Upload, write_results
from tests.service.tables.samples import SECTIONS, workbook_of

LAOS = pavecast.load("laos")
ROOMY = TableLimits()
SECTION = {"surface": "ac", "age_years": 5, "cumulative_esal": 100_000}


def uploaded(content, form, limits=ROOMY, job_name="iri", **options):
    file = SentFile("sections", content.encode() if isinstance(content, str) else content, form)
    job = LAOS.job(job_name)
    return Upload([file], job, job.options(), TableOptions.of(options), limits)


def answer(content, form, wanted_form, job_name="iri", **options):
    upload, job, file = (
        uploaded(content, form, job_name=job_name, **options),
        LAOS.job(job_name),
        io.BytesIO(),
    )
    parts = [(None, job.run(upload.batch.sections, job.options()))]
    report = RunDescription(LAOS.card, job, job.options(), None)
    write_results(parts, file, wanted_form, upload, TableOptions.of(options), report)
    return file.getvalue()


def lines_of(content):
    return [orjson.loads(line) for line in content.splitlines()]


def packed(table, form, compression=None):
    file = io.BytesIO()
    if form is PARQUET:
        pq.write_table(table, file, compression=compression)
    else:
        new = pa.ipc.new_stream if form is ARROW_STREAM else pa.ipc.new_file
        with new(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table)
    return file.getvalue()


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_an_answer_in_any_format_can_be_scored_again_and_loses_nothing(form):
    first = lines_of(answer(SECTIONS + "bad,gravel,1,1\n", CSV, JSON_LINES))
    again = lines_of(answer(answer(SECTIONS + "bad,gravel,1,1\n", CSV, form), form, JSON_LINES))
    assert [row["id"] for row in again] == ["007", "1E5", "bad"]
    for before, after in zip(first, again, strict=True):
        assert after["predicted_iri_m_km"] == before["predicted_iri_m_km"]
        assert after["error"] == after["error_earlier"] == before["error"]
    assert float(again[0]["predicted_iri_m_km_earlier"]) == pytest.approx(
        first[0]["predicted_iri_m_km"], rel=1e-15
    )


@pytest.mark.parametrize("job_name", ["iri", "forecast"])
@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_a_table_with_no_rows_is_answered(form, job_name):
    content = answer(SECTIONS.splitlines()[0], CSV, form, job_name)
    if form is GEOJSON:
        assert orjson.loads(content)["features"] == []
    elif form is not JSON_LINES:
        upload = uploaded(content, form).batch
        assert (upload.kept.height, "error" in upload.kept.columns) == (0, True)


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_an_upload_is_freed_without_the_garbage_collector(form):
    # The processes that read uploads seldom collect, so a cycle would fill them up to their cap.
    content = answer(SECTIONS, CSV, form)
    gc.collect()
    gc.disable()
    try:
        kept = weakref.ref(uploaded(content, form).batch.kept)
        assert kept() is None
    finally:
        gc.enable()


def test_years_and_flags_are_lists_where_the_format_has_lists():
    nested = pa.ipc.open_stream(answer(SECTIONS, CSV, ARROW_STREAM, "forecast")).read_all().to_pylist()[1]
    flat = pl.read_csv(answer(SECTIONS, CSV, CSV, "forecast")).row(1, named=True)
    assert [flat[f"predicted_iri_m_km_y{year}"] for year in range(11)] == nested["predicted_iri_m_km"]
    assert "no_measurement" in nested["flags"]
    assert flat["flags"] == ";".join(nested["flags"])


@pytest.mark.parametrize("form", [PARQUET, ARROW_FILE, ARROW_STREAM], ids=lambda form: form.name)
def test_typed_columns_come_back_with_their_values(form):
    row = SECTION | {"day": date(2020, 1, 2), "tags": ["a"], "shape": b"\x01", "place": {"km": 1.5}}
    table = pa.Table.from_pylist([row] * 20_000)
    table = table.set_column(0, "surface", table["surface"].dictionary_encode())
    back = pa.ipc.open_stream(answer(packed(table, form, "zstd"), form, ARROW_STREAM)).read_all()
    assert back.num_rows == 20_000
    assert back.select(table.column_names).slice(19_999).to_pylist() == [row]
    flat = pl.read_csv(answer(packed(table[:1], form), form, CSV), infer_schema=False)
    assert flat.select("tags", "shape", "place").row(0) == ('["a"]', "01", '{"km":1.5}')


def test_json_values_and_a_bad_line_keep_their_place():
    rows = [SECTION | {"note": 1}, SECTION | {"note": {"a": [1]}}]
    back = lines_of(
        answer(b"\n".join([orjson.dumps(rows[0]), b"{cut", orjson.dumps(rows[1])]), JSON_LINES, JSON_LINES)
    )
    assert [row["note"] for row in back] == [1, None, {"a": [1]}]
    assert (back[1]["unread_line"], back[1]["error"]) == ("{cut", "this row: is not a JSON object")


def test_geojson_keeps_its_geometry_ids_and_coordinate_system():
    line = {"type": "LineString", "coordinates": [[500000.123456789, 1], [2, 3, 4]]}
    crs = {"type": "name", "properties": {"name": "EPSG:32643"}}
    features = [
        {"type": "Feature", "id": 7, "properties": SECTION, "geometry": line},
        {"type": "Feature", "properties": None, "geometry": None},
    ]
    content = orjson.dumps({"type": "FeatureCollection", "crs": crs, "features": features})
    back = orjson.loads(answer(content, GEOJSON, GEOJSON))
    assert back["crs"] == crs
    assert [(one.get("id"), one["geometry"]) for one in back["features"]] == [(7, line), (None, None)]
    assert [one["properties"]["error"] is None for one in back["features"]] == [True, False]
    by_way_of_csv = orjson.loads(answer(answer(content, GEOJSON, CSV), CSV, GEOJSON))
    assert by_way_of_csv["features"][0]["geometry"] == line


def test_coordinates_become_points():
    text = "surface;age_years;cumulative_esal;Latitude;Longitude\nac;1;1;17,5;102,25\nac;1;1;;\n"
    features = orjson.loads(answer(text, CSV, GEOJSON))["features"]
    assert [one["geometry"] for one in features] == [{"type": "Point", "coordinates": [102.25, 17.5]}, None]


def with_notes(notes):
    return pl.DataFrame([SECTION | {"id": "12", "note": note} for note in notes]).write_csv()


def test_in_a_workbook_text_stays_text_and_numbers_are_numbers():
    texts = [
        "=1+1",
        "+A1",
        "@SUM(A1)",
        "007",
        "1E5",
        "1.10",
        "12345678901234567890",
        "<r>a</r>",
        "http://a.b",
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(answer(with_notes([*texts, "-2.5"]), CSV, XLSX)))["Results"]
    assert [(cell.value, cell.data_type) for cell in sheet["E"][1:]] == [
        *((text, "s") for text in texts),
        (-2.5, "n"),
    ]
    assert [cell.value for cell in sheet[2][:4]] == ["ac", 5, 100_000, "12"]


def test_a_workbooks_numbers_stored_as_text_come_back_as_text():
    content = workbook_of([[*SECTION, "code"], [*SECTION.values(), "12"]])
    assert openpyxl.load_workbook(io.BytesIO(answer(content, XLSX, XLSX)))["Results"]["D2"].value == "12"


def test_csv_text_that_a_spreadsheet_would_run_is_escaped():
    formulas, harmless = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(A1)"], ["-2.5", "-A1", "+91 1234", "a=b"]
    content = with_notes(formulas + harmless)
    assert (
        pl.read_csv(answer(content, CSV, CSV))["note"].to_list() == [f"'{one}" for one in formulas] + harmless
    )
    assert (
        pl.read_csv(answer(content, CSV, CSV, csv_formulas="keep"))["note"].to_list() == formulas + harmless
    )


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)
def test_too_many_rows_are_refused(form):
    content = answer(SECTIONS, CSV, form)
    assert uploaded(content, form, TableLimits(rows=2)).batch.sections.size == 2
    with pytest.raises(LimitError, match="more than 1 rows"):
        uploaded(content, form, TableLimits(rows=1))


LONG_NOTES = pa.Table.from_pylist([SECTION | {"note": "x" * 20_000}] * 100)


def test_a_workbook_whose_shared_text_unpacks_past_the_limit_is_refused():
    content = workbook_of([[*SECTION, "note"], *(row.values() for row in LONG_NOTES.to_pylist())])
    assert len(content) < 100_000
    with pytest.raises(LimitError, match="unpacks"):
        uploaded(content, XLSX, TableLimits(unpacked_bytes=1_000_000))


@pytest.mark.parametrize(
    "form", [XLSX, PARQUET, ARROW_FILE, ARROW_STREAM, GEOJSON], ids=lambda form: form.name
)
def test_a_cut_upload_is_refused(form):
    content = answer(SECTIONS, CSV, form)
    for length in (0, 3, 20, len(content) // 2, len(content) - 30):
        with pytest.raises(InputError):
            uploaded(content[:length], form, ROOMY)
