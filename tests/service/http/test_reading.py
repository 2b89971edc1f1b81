"""The reading as data, and the rules for cells that JSON shares with files."""

import io
import json

import pandas as pd
import pytest

import pavecast
from pavecast.tables.formats import XLSX
from tests.service.http.test_uploads import upload

FORECAST, JSON = "/v1/models/ltpp/forecast", "application/json"
UNCLEAR = "id,surface,IRI,Length\na,ac,95,100\nb,ac,170,100\n"
SECTION = {"id": 7, "surface": "ac", "iri_m_km": 2.0, "age_years": 5, "annual_esal": 100000}


def test_a_refusal_holds_the_questions_whose_answers_read_the_file(service):
    refused = upload(service, UNCLEAR, accept=JSON, path=FORECAST)
    assert refused.status_code == 422
    answers = [question["answers"][0] for question in refused.json()["reading"]["questions"]]
    assert {answer["option"] for answer in answers} == {"column"}
    column = [value for answer in answers for value in answer["values"]]
    answered = upload(service, UNCLEAR, accept=JSON, path=FORECAST, column=column).json()
    reading = answered["reading"]
    iri = {"header": "IRI", "field": "iri_m_km", "unit": "in/mi", "why": "mapped", "samples": ["95", "170"]}
    assert (reading["columns"][2], reading["questions"]) == (iri, [])
    saved = json.dumps({"options": reading["options"]})
    again = upload(service, UNCLEAR, accept=JSON, path=FORECAST, reading=saved).json()
    assert again["predictions"] == answered["predictions"]


def test_the_charset_is_the_encoding(service):
    content = "id,surface,iri_m_km\nÉvry,ac,2\n".encode("cp1252")
    assert upload(service, content, accept=JSON, path=FORECAST).status_code == 422
    reply = upload(service, content, "text/csv; charset=windows-1252", JSON, FORECAST)
    assert reply.json()["predictions"][0]["id"] == "Évry"


@pytest.mark.parametrize(
    "change",
    [
        {"treated_surface": ""},
        {"survey_date": "2024-W10-1"},
        {"survey_date": "Mon 4 March 2024"},
        {"survey_date": "2024-03-04T23:30:00+05:30"},
        {"survey_date": "2024-03-04", "age_years": None, "surfacing_date": "2019-03"},
    ],
)
def test_json_files_and_python_agree_on_a_cell(service, change):
    row = {name: value for name, value in (SECTION | change).items() if value is not None}
    options = {"start_year": 2026} if "survey_date" in row else {}
    (as_json,) = service.client.post(FORECAST, json={"sections": [row], **options}).json()["predictions"]
    text = pd.DataFrame([row]).to_csv(index=False)
    (as_file,) = upload(service, text, accept=JSON, path=FORECAST, **options).json()["predictions"]
    (in_python,) = pavecast.load("ltpp").forecast([row], on_error="raise", **options)
    assert as_json["id"] == 7
    for other in (as_file, in_python):
        assert other["predicted_iri_m_km"] == pytest.approx(as_json["predicted_iri_m_km"], rel=1e-12)


def test_a_workbook_from_the_service_has_the_totals(service):
    sections = [SECTION | {"length_km": 2}, SECTION | {"id": 8, "length_km": 3}]
    reply = service.client.post(FORECAST, json={"sections": sections}, headers={"accept": XLSX.media_type})
    sheets = pd.read_excel(io.BytesIO(reply.content), sheet_name=None, dtype={"id": str})
    assert sheets["Answers"]["id"].tolist() == ["7", "8"]
    assert sheets["Totals"]["length_km"].tolist() == [5] * 11
