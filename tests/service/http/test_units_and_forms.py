"""Options with their units, side tables as the files of a form, shapes and reports."""

import csv
import io
import json
import re

import openpyxl
import pytest

import pavecast
from pavecast.errors import InputError
from pavecast.tables.formats import XLSX
from tests.commands import ROOT
from tests.commands import pavecast as command

FORECAST = "/v1/models/ltpp/forecast"
AS_JSON = {"accept": "application/json"}
SECTION = {"surface": "ac", "age_years": 9, "annual_esal": 250_000, "iri_m_km": 2.4, "rut_mm": 8}
ROADS = (
    "id,district,surface,survey_date,iri_m_km,rut_mm,length_km,lat,lon\n"
    "A,North,ac,2020-06-01,3.0,6.35,1.609344,45,-93\nB,South,ac,2020-06-01,2.0,5,3.218688,,\n"
)
US = {"threshold": "170 in/mi", "trigger_iri_m_km": "165inches per mile", "treated_iri_m_km": "60 IN_MI"}
US |= {"limit_rut_mm": "0.4 in"}
METRIC = {"threshold": 170 / 63.36, "trigger_iri_m_km": 165 / 63.36, "treated_iri_m_km": 60 / 63.36}
METRIC |= {"limit_rut_mm": 10.16}


def test_every_interface_takes_an_option_with_its_unit(service, tmp_path):
    model = pavecast.load("ltpp")
    (expected,) = model.forecast([SECTION], **METRIC)
    assert expected["treatment_years"]
    answers = [
        model.forecast([SECTION], **US),
        service.client.post(FORECAST, json={"sections": [SECTION], **US}).json()["predictions"],
        service.client.post(FORECAST, params=US, json={"sections": [SECTION]}).json()["predictions"],
    ]
    for (answer,) in answers:
        for name in ("predicted_iri_m_km", "probability_past_threshold", "probability_past_limit_rut_mm"):
            assert answer[name] == pytest.approx(expected[name])
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text(f"{','.join(SECTION)}\n{','.join(map(str, SECTION.values()))}\n")
    flags = [part for name, text in US.items() for part in (f"--{name.replace('_', '-')}", text)]
    command("forecast", source, "--model", "ltpp", "--out", out, *flags)
    (row,) = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert float(row["predicted_iri_m_km_y10"]) == pytest.approx(expected["predicted_iri_m_km"][10])


def test_us_units_hold_in_python_and_in_what_a_command_prints(tmp_path):
    model, sections = pavecast.load("ltpp"), [SECTION | {"length_km": 1.609344}]
    (row,) = model.forecast(sections, indices="iri_m_km,rut_mm", written_units="us")
    assert (row["predicted_iri_in_mi"][0], row["predicted_rut_in"][0]) == pytest.approx((152.064, 8 / 25.4))
    assert row["length_km"] == 1.609344
    totals = model.network_summary(sections, written_units="us")[0]
    assert (totals["length_mi"], totals["basis"]) == (1, "mi")
    (source := tmp_path / "roads.csv").write_text(ROADS)
    (treatments := tmp_path / "treatments.csv").write_text("treatment,cost_per_mi\nOverlay,1000\n")
    for job in (["forecast"], ["plan", "--treatments", treatments, "--budget", "5k"]):
        said = command(
            *job, source, "--model", "ltpp", "--threshold", "170 in/mi", "--written-units", "us"
        ).stderr
        assert "mean iri in mi" in said
        assert " km" not in said


def test_a_json_answer_refuses_units_that_it_would_not_give(service):
    reply = service.client.post(FORECAST, params={"written_units": "us"}, json={"sections": [SECTION]})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "written_units")


def test_a_lanes_limit_takes_its_unit():
    model = pavecast.load("nh148n")
    example = [model.job("lanes").example]
    assert {row["verdict"] for row in model.lanes(example, limit_iri_m_km="20 in/mi")} == {"fail"}
    assert {row["verdict"] for row in model.lanes(example, limit_iri_m_km="20 m/km")} == {"pass"}


@pytest.mark.parametrize("threshold", [170, "2000 in/mi", "3 mm", "nan", "1,700 in/mi"])
def test_a_bad_threshold_is_told_both_ranges(threshold):
    with pytest.raises(InputError, match=r"threshold: .* 0\.1 to 30 m/km, or 6\.336 to 1,900\.8 in/mi"):
        pavecast.load("ltpp").forecast([SECTION], threshold=threshold)


def test_a_workbook_in_us_units_converts_results_and_totals_but_not_the_users_columns(service):
    answer = service.client.post(
        FORECAST,
        params={"written_units": "us", "limit_rut_mm": 10},
        content=ROADS,
        headers={"content-type": "text/csv", "accept": XLSX.media_type},
    )
    book = openpyxl.load_workbook(io.BytesIO(answer.content))
    first, answers, totals = (
        dict(zip(*list(book[name].values)[:2], strict=True)) for name in ("Results", "Answers", "Totals")
    )
    assert (first["rut_mm"], first["predicted_rut_in_y0"]) == pytest.approx((6.35, 0.25))
    assert answers["predicted_iri_in_mi_y0"] == pytest.approx(190.08)
    assert "rut_mm" not in answers
    assert 0 <= first["probability_past_limit_rut_mm_y10"] <= 1
    assert (totals["length_mi"], totals["poor_mi"]) == pytest.approx((3, 1))


def test_a_form_joins_side_files_and_echoes_shapes_and_the_whole_network(service):
    works = "id,works_date,treatment,surface\nA,2022-05-01,overlay,ac\n"
    files = {"sections": ("roads.csv", ROADS), "works": ("works.csv", works)}
    options = {"echo": True, "summary": True, "by": "district"}
    answer = service.client.post(FORECAST, params=options, files=files, headers=AS_JSON).json()
    assert ["resurfaced" in row["flags"] for row in answer["predictions"]] == [True, False]
    assert answer["geometry"] == [{"type": "Point", "coordinates": [-93, 45]}, None]
    assert answer["side_tables"]["works"]["id"] == ["A"]
    assert (answer["summary"][0]["sections"], answer["network_summary"][0]["sections"]) == (1, 2)
    assert service.client.post(FORECAST, files=files).text.lstrip("\ufeff").startswith("id,district,")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"works": ("a.csv", ROADS)}, "one file named sections"),
        ({"sections": ("a.csv", ROADS), "years": (None, "5")}, "'years' is no table"),
        ({"sections": ("a.csv", ROADS), "works": ("b.csv", "id,cost\nA,1\n")}, "The works table: "),
    ],
)
def test_a_bad_form_says_what_is_wrong(service, files, reason):
    answer = service.client.post(FORECAST, files=files)
    assert (answer.status_code, reason in answer.json()["detail"]) == (422, True)


def test_each_file_of_a_form_has_its_own_charset_and_its_own_reading_of_a_shared_header(service):
    files = {
        "sections": (
            "s.csv",
            "id,surface,Date,iri_m_km\né,ac,2020-06-01,3\n".encode("cp1252"),
            "text/csv; charset=cp1252",
        ),
        "works": ("w.csv", "id,Date,surface\né,2022-05-01,ac\n".encode()),
        "traffic": ("t.csv", "id,Counted,annual_esal\né,2020,90000\n".encode()),
    }
    query = {"column": ["Date=works_date", "Date=survey_date", "Counted=year"]}
    (row,) = service.client.post(FORECAST, files=files, params=query, headers=AS_JSON).json()["predictions"]
    assert (row["id"], row["flags"]) == ("é", ["resurfaced"])


def test_a_constant_dates_a_works_table_that_has_no_dates():
    section, works = SECTION | {"id": "A", "survey_date": "2020-06-01"}, {"id": "A", "surface": "ac"}
    forecast = pavecast.load("ltpp").forecast
    dated = forecast([section], works=[works | {"works_date": "2022-05-01"}])
    assert forecast([section], works=[works], constant="works_date=2022-05-01") == dated
    assert "resurfaced" in dated[0]["flags"]


def test_a_form_that_is_cut_off_is_refused(service):
    body = b'--x\r\nContent-Disposition: form-data; name="sections"\r\n\r\n' + ROADS.encode()
    headers = {"content-type": "multipart/form-data; boundary=x"}
    assert service.client.post(FORECAST, content=body, headers=headers).status_code == 400


@pytest.mark.parametrize(("name", "status"), [("ທາງ\t1.csv", 200), ("a\0.csv", 400), ("a\x06.csv", 400)])
def test_a_files_name_may_hold_any_text_but_control_characters(service, name, status):
    part = f'Content-Disposition: form-data; name="sections"; filename="{name}"'
    body = f"--x\r\n{part}\r\n\r\nsurface,iri_m_km\nac,2.1\n\r\n--x--\r\n".encode()
    headers = {"content-type": "multipart/form-data; boundary=x"}
    assert (
        service.client.post("/v1/models/ltpp/forecast", content=body, headers=headers).status_code == status
    )


def test_a_models_report_is_served_without_scripts(service):
    answer = service.client.get("/v1/models/ltpp/report")
    assert answer.content == (ROOT / "models/ltpp/report.html").read_bytes()
    assert answer.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert service.client.get("/v1/models/laos/report").status_code == 404


def test_a_treatment_alone_is_no_extrapolation():
    model = pavecast.load("laos")
    section = {"surface": "dbst", "age_years": 3.6, "cumulative_esal": 250_000, "iri_m_km": 2.1}
    treatment = {"treatment_year": 5, "treated_iri_m_km": 1}
    assert model.forecast([section], **treatment)[0]["flags"] == []
    assert model.forecast([section], years=25, **treatment)[0]["extrapolated_from_year"] == 20


def scores(service, model, units):
    return service.client.get(f"/v1/models/{model}", params={"written_units": units}).json()["validation"]


@pytest.mark.parametrize(
    ("model", "table", "row", "metric_name", "us_name", "factor"),
    [
        ("ltpp", "forecast", 0, "mae_m_km", "mae_in_mi", 63.36),
        ("ltpp", "forecast_rut_mm", 0, "mae_mm", "mae_in", 1 / 25.4),
        ("ltpp", "forecast_crack_pct", 0, "mae_pct", "mae_pct", 1),
        ("ltpp", "iri", 0, "rmse", "rmse", 63.36),
        ("ltpp", "iri", 0, "r2", "r2", 1),
        ("ltpp", "forecast_thresholds", 0, "seen", "seen", 1),
        ("ltpp", "forward_totals_rut_mm", 0, "seen", "seen", 1 / 25.4),
        ("ltpp", "forward_totals_rut_mm", -1, "seen", "seen", 1),
        ("mndot", "forward_totals", 0, "high", "high", 63.36),
        ("mndot", "forward_totals", -1, "high", "high", 1 / 1.609344),
        ("nh148n", "unseen_stretches", 0, "interval_width", "interval_width", 63.36),
        ("nh148n", "unseen_stretches", 1, "linear_rmse", "linear_rmse", 1 / 25.4),
        ("nh148n", "unseen_stretches", 2, "mae", "mae", 1),
        ("nh148n", "screening", 0, "lane_km", "lane_mi", 1 / 1.609344),
    ],
)
def test_a_cards_scores_come_in_us_units(service, model, table, row, metric_name, us_name, factor):
    metric, us = (scores(service, model, units)[table]["rows"][row] for units in ("metric", "us"))
    assert us[us_name] == pytest.approx(metric[metric_name] * factor, rel=0.01)


def test_no_metric_unit_is_left_in_a_cards_us_scores(service):
    for model in service.client.get("/v1/models").json()["models"]:
        tables = list(scores(service, model["name"], "us").values())
        assert not re.search(r"(\b|_)(km|mm)\b", json.dumps(tables))
    assert scores(service, "mndot", "us")["forward_totals"]["rows"][-1]["total"] == "miles past 170 in/mi"
    assert scores(service, "nh148n", "us")["screening"]["title"].endswith("at iri_in_mi 171")
    refused = service.client.get("/v1/models/ltpp?written_units=furlongs")
    assert refused.status_code == 422
    assert "written_units" in refused.json()["detail"]
