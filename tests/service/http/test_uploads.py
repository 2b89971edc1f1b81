"""Files in and out, by Content-Type and Accept."""

import io

import polars as pl
import pyarrow.ipc
import pytest

from pavecast.tables.formats import ARROW_STREAM, FORMATS, GEOJSON

IRI = "/v1/models/laos/iri"
CSV = "id,Surface,Age (years),cumulative_esal,note\n007,DBST,5,100000,kept\n1E5,dbst,10,0,too\n"
EXPECTED = pytest.approx([4.681, 5.596])


def upload(service, content, sent="text/csv", accept="*/*", path=IRI, **options):
    return service.client.post(
        path, content=content, params=options, headers={"content-type": sent, "accept": accept}
    )


def test_csv_comes_back_with_its_own_columns(service):
    reply = upload(service, CSV, "text/csv; charset=utf-8")
    assert reply.headers["content-type"].startswith("text/csv")
    assert reply.headers["pavecast-failed-rows"] == "0"
    table = pl.read_csv(reply.content, infer_schema=False)
    assert table[:, :5].equals(pl.read_csv(CSV.encode(), infer_schema=False))
    assert table["predicted_iri_m_km"].cast(float).to_list() == EXPECTED


def test_an_arrow_stream_from_pyarrow_comes_back_as_one(service):
    table = pyarrow.table({"surface": ["dbst"] * 2, "age_years": [5, 10], "cumulative_esal": [1e5, 0]})
    sink = io.BytesIO()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    reply = upload(service, sink.getvalue(), ARROW_STREAM.media_type)
    assert pyarrow.ipc.open_stream(reply.content).read_all()["predicted_iri_m_km"].to_pylist() == EXPECTED


@pytest.mark.parametrize(
    "form", [form for form in FORMATS.values() if form is not GEOJSON], ids=lambda form: form.name
)
def test_each_format_is_written_and_read_again(service, form):
    written = upload(service, CSV, accept=form.media_type)
    assert written.headers["content-type"].startswith(form.media_type)
    rows = upload(service, written.content, form.media_type, "application/json").json()["predictions"]
    assert [row["id"] for row in rows] == ["007", "1E5"]
    assert [row["predicted_iri_m_km"] for row in rows] == EXPECTED


def test_json_can_be_answered_as_csv(service):
    sections = [{"id": "a", "surface": "dbst", "age_years": 5, "cumulative_esal": 1e5}]
    path = "/v1/models/laos/forecast?years=2"
    reply = service.client.post(path, json={"sections": sections}, headers={"accept": "text/csv"})
    assert pl.read_csv(reply.content).select("id", "predicted_iri_m_km_y0").row(0) == (
        "a",
        pytest.approx(4.681),
    )


def test_a_bad_row_is_named_as_a_spreadsheet_numbers_it(service):
    bad = CSV + "x,dbst,-3,0,\n"
    [problem] = upload(service, bad).json()["errors"]
    assert (problem["row"], problem["field"]) == (4, "age_years")
    answer = upload(
        service, bad, accept="application/json", on_error="row", layout="columns", echo=True
    ).json()
    assert answer["sections"]["row"] == [2, 3, 4]
    assert answer["sections"]["surface"] == ["dbst"] * 3
    assert [error is not None for error in answer["predictions"]["error"]] == [False, False, True]


def test_table_options_come_in_the_query(service):
    ambiguous = "surface,Years,CESAL\ndbst,5,10\ndbst,10,0\n"
    assert upload(service, ambiguous).status_code == 422
    reply = upload(service, ambiguous, column=["CESAL=cesal_1e4", "Years=age_years"])
    assert pl.read_csv(reply.content)["predicted_iri_m_km"].to_list() == EXPECTED


@pytest.mark.parametrize("form", FORMATS.values(), ids=lambda form: form.name)
@pytest.mark.parametrize(
    "content", [b"", b"PK\x03\x04junk", b"PAR1junkPAR1", b"\xff" * 64, b'{"features": 3}']
)
def test_a_damaged_file_is_refused(service, form, content):
    assert upload(service, content, form.media_type).status_code == 422
