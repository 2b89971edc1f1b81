"""Previous surveys and the survey plan, through each interface."""

import io
import json

import polars as pl
import pytest

import pavecast
from tests.commands import pavecast as run

NH148N = pavecast.load("nh148n")
GOOD = {"road": "A1", "direction": 1, "rut_mm": 3.0, "crack_pct": 0.0, "ravelling_pct": 0.0, "length_km": 0.1}
NOW = [
    GOOD
    | {
        "lane": 4,
        "chainage_km": at / 10,
        "iri_m_km": 1.0,
        "survey_date": "2026-05-01",
        "lat": 27.0,
        "lon": 76 + at / 1000,
    }
    for at in range(40)
]
BEFORE = [
    row | {"lane": lane, "survey_date": "2025-05-01", "iri_m_km": 2.75 if (lane, at) == (2, 20) else 1.0}
    for lane in (1, 2, 3, 4)
    for at, row in enumerate(NOW)
]


def test_each_interface_gives_the_same_verdicts_and_plan(service, tmp_path):
    options = {"previous": BEFORE, "limit_iri_m_km": 2.7}
    rows, plan = NH148N.lanes(NOW, **options), NH148N.survey_plan(NOW, **options)
    assert [(row["chainage_km"], row["predicted_lane"]) for row in rows if row["verdict"] != "pass"] == [
        (2, 2)
    ]
    assert NH148N.survey_plan(NOW, totals=True, **options)

    body = {"sections": NOW, "plan": True} | options
    answer = service.client.post("/v1/models/nh148n/lanes", json=body).json()
    assert [row["verdict"] for row in answer["predictions"]] == [row["verdict"] for row in rows]
    assert answer["plan"] == plan
    as_csv = service.client.post("/v1/models/nh148n/lanes", json=body, headers={"accept": "text/csv"})
    assert pl.read_csv(as_csv.content).height == len(plan) > 0

    pl.DataFrame(NOW).write_csv(tmp_path / "now.csv")
    for name, lanes in (("inner", (1, 2)), ("outer", (3, 4))):
        pl.DataFrame(BEFORE).filter(pl.col("lane").is_in(lanes)).rename({"iri_m_km": "Ride"}).write_csv(
            tmp_path / f"{name}.csv"
        )
    flags = (
        "--previous",
        "inner.csv",
        "--previous",
        "outer.csv",
        "--column",
        "Ride=iri_m_km",
        "--plan",
        "plan.geojson",
    )
    done = run("lanes", "now.csv", "--model", "nh148n", "--limit-iri-m-km", 2.7, *flags, cwd=tmp_path)
    assert pl.read_csv(io.StringIO(done.stdout))["verdict"].to_list() == [row["verdict"] for row in rows]
    features = json.loads((tmp_path / "plan.geojson").read_text())["features"]
    assert [one["geometry"]["type"] for one in features] == ["LineString"] * len(plan)
    assert "Survey plan" in done.stderr


def test_a_plan_needs_a_limit(service, tmp_path):
    pl.DataFrame(NOW).write_csv(tmp_path / "now.csv")
    assert (
        "needs a limit"
        in run("lanes", "now.csv", "--model", "nh148n", "--plan", "p.csv", cwd=tmp_path, status=2).stderr
    )
    assert service.client.post("/v1/models/nh148n/lanes?plan=true", json={"sections": NOW}).status_code == 422


def test_rows_of_other_lanes_are_left_out_unless_there_is_no_other(service, tmp_path):
    pl.DataFrame(BEFORE).write_csv(tmp_path / "all.csv")
    done = run("lanes", tmp_path / "all.csv", "--model", "nh148n")
    assert ("Left out 120 of the rows" in done.stderr, done.stdout.count("\n")) == (True, 1 + 3 * 40)
    assert NH148N.lanes(BEFORE) == NH148N.lanes(BEFORE[120:])
    uploaded = service.client.post(
        "/v1/models/nh148n/lanes",
        content=(tmp_path / "all.csv").read_bytes(),
        headers={"content-type": "text/csv"},
    )
    assert uploaded.text == done.stdout
    with pytest.raises(pavecast.InputError, match="no row of lane 4"):
        NH148N.lanes(BEFORE[:120])


def test_a_wide_report_serves_as_the_previous_survey(reference_data, tmp_path):
    survey = pl.read_csv(reference_data / "nh148n.csv")
    survey.filter(lane=4).with_columns(iri_m_km=1.0).write_csv(tmp_path / "overlaid.csv")
    mappings = "--column", "Start Chainage=chainage_m", "--column", "Area (% area)=ravelling_pct"
    previous = "--previous", reference_data / "nh148n-as-delivered.xlsx"
    done = run(
        "lanes", tmp_path / "overlaid.csv", "--model", "nh148n", "--limit-iri-m-km", 2.7, *previous, *mappings
    )
    failing = survey.filter(pl.col("iri_m_km") > 2.705).select(
        "direction", "chainage_km", predicted_lane="lane"
    )
    verdicts = pl.read_csv(io.StringIO(done.stdout)).join(failing, failing.columns)["verdict"]
    assert len(verdicts) > 200
    assert "pass" not in verdicts
