"""Histories, groups, maps, side tables and programmes."""

import csv
import json
import subprocess

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.browsing import fill, panel, press, saved, saved_table, settle, table_rows, upload
from tests.commands import program

AS_JSON = {"accept": "application/json"}
ROADS = "id,district,surface,survey_date,age_years,annual_esal,iri_m_km,rut_mm,length_km,lat,lon\n" + "".join(
    f"{name},{district},ac,2024-06-01,9,200000,{iri},5,2,{45 + at / 10},-93\n"
    for at, (name, district, iri) in enumerate([("=1+1", "N", 3.4), ("007", "N", 2.5), ("Łódź", "S", 0.8)])
)
LANES = "road,direction,chainage_km,length_km,iri_m_km,rut_mm,crack_pct,ravelling_pct,lat,lon\n" + "".join(
    f"B7,1,{at / 10},0.1,2,4,0,0,{26 + at / 1000},76\n" for at in range(12)
)


def test_a_sections_chart_has_its_surveys_and_detected_works(visit):
    page = visit("/#mndot/file")
    readings = dict(zip(range(2018, 2024), (2.4, 2.6, 2.8, 0.8, 0.85, 0.9), strict=True))
    lines = "".join(f"A,ac,{year}-07-01,{iri}\n" for year, iri in reversed(readings.items()))
    upload(page, "id,surface,survey_date,iri_m_km\n" + lines)
    press(page, "A")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Works detected by the 2021 survey")
    places = dialog.locator(".dot.measured").evaluate_all("(all) => all.map((x) => x.cx.baseVal.value)")
    assert places == sorted(set(places))
    assert float(dialog.locator("line.works").get_attribute("x1")) == pytest.approx(places[3])
    assert table_rows_of(dialog) == [[f"{year}-07-01", f"{iri:.2f}"] for year, iri in readings.items()]


def table_rows_of(dialog):
    dialog.get_by_text("Past surveys").click()
    return table_rows(dialog, "Past surveys")


def test_totals_by_group_and_other_indices_are_the_services(visit, service):
    page = visit("/#ltpp/file")
    upload(page, ROADS)
    fill(page, by="district", limit_rut_mm=7)
    options = {"summary": True, "by": "district", "limit_rut_mm": 7, "threshold": 2.7}
    answer = service.client.post(
        "/v1/models/ltpp/forecast", params=options, files={"sections": ROADS}, headers=AS_JSON
    ).json()
    header, *rows = saved_table(page, "Totals by group")
    for cells, totals in zip(rows, [row for row in answer["summary"] if row["year"] == 10], strict=True):
        shown = dict(zip(header, cells, strict=True))
        assert shown["district"] == totals["district"]
        assert float(shown["Poor (km), high"]) == pytest.approx(totals["poor_km_high"], abs=0.051)
        assert float(shown["Mean Rut depth (mm)"]) == pytest.approx(totals["mean_rut_mm"], abs=0.0051)
    high = answer["network_summary"][-1]["mean_rut_mm_high"]
    expect(panel(page, "Mean rut depth, by length")).to_contain_text(f"to {high:.2f}.")
    assert [row[0] for row in saved_table(page, "Sections")[1:]] == ["'=1+1", "007", "Łódź"]
    assert page.locator("table").count() == page.get_by_text("Download table").count()


def test_the_map_draws_points_and_lines_by_their_result_and_opens_them(visit):
    page = visit("/#ltpp/file")
    upload(page, ROADS)
    boxes = [page.locator(f".road.{tone}").bounding_box() for tone in ("good", "survey", "fail")]
    assert boxes[0]["y"] < boxes[1]["y"] < boxes[2]["y"]
    line = {"type": "LineString", "coordinates": [[10, 50], [10.1, 50]]}
    features = [
        {"type": "Feature", "geometry": shape, "properties": {"id": name, "surface": "ac", "iri_m_km": 4}}
        for name, shape in (("Drawn", line), ("Nowhere", None))
    ]
    upload(page, json.dumps({"type": "FeatureCollection", "features": features}), "roads.geojson")
    expect(panel(page, "Map")).to_contain_text("for want of a place: 1.")
    page.locator(".map").scroll_into_view_if_needed()
    drawn = page.locator(".road.fail").bounding_box()
    page.mouse.click(drawn["x"] + drawn["width"] / 3, drawn["y"] + 8)
    expect(page.get_by_role("dialog", name="Drawn")).to_contain_text("IRI goes from 4.00")


def test_a_side_tables_questions_are_answered_on_the_page(visit):
    page = visit("/#ltpp/programme")
    upload(page, "id,surface,When,iri_m_km,length_km\nA,ac,2020-06-01,3.4,1.609344\n")
    page.get_by_text("The file's columns").click()
    page.get_by_label("Read When as").select_option(label="Survey date")
    upload(page, "Treatment,Cost\nOverlay,1000\n", "costs.csv", "treatments")
    expect(page.get_by_role("alert")).to_contain_text("The treatments table leaves something open")
    press(page, "Read “Cost” as cost (a mile)")
    upload(page, "id,When,surface\nA,2010-05-01,ac\n", "works.csv", "works")
    press(page, "Read “When” as works date")
    assert table_rows(page, "Works")[0][1:4] == ["A", "Overlay", "1,000"]
    assert "When=survey_date" in page.locator("[name=column]").last.input_value()


def test_a_search_puts_the_exact_id_first(visit):
    page = visit("/#ltpp/file")
    upload(page, "id,surface,iri_m_km\n7,ac,1\n" + "".join(f"7{n},ac,3\n" for n in range(12)))
    page.get_by_label("Find by id").fill("7")
    assert table_rows(page, "Sections")[0][0] == "7"


def test_a_works_table_reaches_the_network_and_each_section(visit):
    page = visit("/#ltpp/file")
    upload(page, "id,surface,survey_date,iri_m_km\nA,ac,2020-06-01,3.4\n")
    upload(page, "id,works_date,surface\nA,2022-05-01,ac\n", "works.csv", "works")
    assert "Resurfaced" in table_rows(page, "Sections")[0][-1]
    press(page, "A")
    expect(page.get_by_role("dialog")).to_contain_text("Resurfaced")
    press(page, "Close")
    press(page, "Remove works")
    assert "Resurfaced" not in table_rows(page, "Sections")[0][-1]


def test_a_previous_survey_is_drawn_and_withholds_a_pass(visit):
    page = visit("/#nh148n/file")
    upload(page, LANES)
    fill(page, limit_iri_m_km=9)
    expect(panel(page, "Lanes along the road")).to_contain_text("0 of 36 unsurveyed")
    upload(
        page,
        "road,direction,lane,chainage_km,length_km,iri_m_km\nB7,1,2,0.3,0.1,9.1\n",
        "old.csv",
        "previous",
    )
    expect(page.get_by_role("list", name="Flags")).to_contain_text("Failed before1 lane section")
    assert [row[1] for row in table_rows(page, "Runs")] == ["2"]
    expect(page.locator("path.previous")).to_have_count(1)
    expect(panel(page, "Map")).to_contain_text("Needs a survey")


def test_one_table_has_every_column_and_keeps_its_answers(visit):
    page = visit("/#ltpp/file")
    long = "Distance along the project as it was measured by the contractor " * 2 + "(mi)"
    notes = [f"note {number}" for number in range(14)]
    text = ",".join(["Top", "IRI", *notes, long]) + "\n" + ",".join(["ac", "2.1", *"x" * 14, "10"]) + "\n"
    upload(page, text)
    assert [row[0] for row in table_rows(page, "The file's columns")] == ["Top", "IRI", *notes, long]
    assert "--column" not in page.get_by_role("alert").text_content()
    page.get_by_label("Read Top as").select_option(label="Surface")
    settle(page)
    for unit in ("km", "mi"):
        page.get_by_label(f"Read {long} as").select_option(label=f"Length ({unit})")
        settle(page)
    upload(page, text)
    expect(panel(page, "Condition by year")).to_contain_text("Of 16.1 km")
    assert saved_table(page, "The file's columns")[2] == ["IRI", "IRI (m/km)", "Unit assumed", "2.1"]
    upload(page, "surface,IRI,Project Length (mi)\nac,2.1,10\n", "other.csv")
    expect(panel(page, "Condition by year")).to_contain_text("Of 16.1 km")


def test_the_example_takes_a_start_year_and_a_bad_treatment_marks_one_field(visit):
    page = visit("/#ltpp/file")
    press(page, "Load an example")
    fill(page, start_year=2027)
    expect(panel(page, "The file")).to_contain_text("240 of 240 rows answered")
    page.get_by_label("When to treat").select_option("trigger")
    fill(page, treated_iri_m_km=5)
    expect(page.locator("[aria-invalid=true]")).to_have_attribute("name", "treated_iri_m_km")


def test_the_programme_and_its_budgets_are_the_services(visit, service):
    page = visit("/#ltpp/file")
    upload(page, ROADS)
    page.get_by_role("link", name="Programme").click()
    fill(page, budget="300k", compare="0", years=3, cost_per_km_0="150,000")
    files = {"sections": ROADS, "treatments": "treatment,cost_per_km\nOverlay,150000\n"}
    options = {"budget": "300k", "compare": "0", "years": 3, "threshold": 2.7}
    answer = service.client.post("/v1/models/ltpp/plan", params=options, files=files, headers=AS_JSON).json()
    works = [[str(x["year"]), x["id"], "Overlay", "300,000"] for x in answer["programme"]]
    assert [row[:4] for row in table_rows(page, "Works")] == works
    assert [(x["id"], x["row"]) for x in answer["programme"][:2]] == [("=1+1", 2), ("007", 3)]
    assert answer["geometry"][1]["coordinates"] == [-93, 45.1]
    _, *rows = saved_table(page, "Budgets in the last year")
    assert [row[0] for row in rows] == ["Do nothing", "300k", "0"]
    means = [row["mean_iri_m_km"] for row in answer["summary"] if row["year"] == 3]
    assert [float(row[3]) for row in rows] == pytest.approx(means, abs=0.0051)
    expect(panel(page, "Map")).to_contain_text("Year 1")
    fill(page, budget="plenty")
    expect(page.locator("[aria-invalid=true]")).to_have_attribute("name", "budget")
    fill(page, budget="300k")
    upload(page, "treatment,cost_per_mi\nMill and fill,160934.4\n", "costs.csv", "treatments")
    assert table_rows(page, "Works")[0][2:4] == ["Mill and fill", "200,000"]


def test_libreoffice_opens_each_downloaded_workbook_as_it_was_written(visit, tmp_path):
    office = program("soffice")
    page, books = visit("/#ltpp/file"), {}
    upload(page, ROADS)
    page.get_by_label("Format").select_option(label="Excel workbook")
    books["forecast"] = saved(page, "Download result")
    page.get_by_role("link", name="Programme").click()
    settle(page)
    books |= {name: saved(page, f"Download {name}") for name in ("programme", "summary")}
    page.get_by_label("Model", exact=True).select_option("nh148n")
    page.get_by_role("link", name="Whole road").click()
    upload(page, LANES)
    fill(page, limit_iri_m_km=2)
    books |= {"lanes": saved(page, "Download result"), "plan": saved(page, "Download plan")}
    paths = [download.rename(tmp_path / f"{name}.xlsx") for name, download in books.items()]

    every_sheet_as_stored = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false,false,false,-1"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    converting = [office, profile, "--headless", "--convert-to", every_sheet_as_stored, *paths]
    subprocess.run(converting, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    for path in paths:
        for sheet in openpyxl.load_workbook(path):
            opened = (tmp_path / f"{path.stem}-{sheet.title}.csv").read_text("utf-8")
            rows = list(csv.reader(opened.splitlines()))
            assert len(rows) > 1
            for seen, written in zip(rows, sheet.values, strict=True):
                for text, value in zip(seen, written, strict=True):
                    if isinstance(value, str):
                        assert text == value
                    elif type(value) in (int, float):
                        assert float(text) == pytest.approx(value)
    assert (tmp_path / "forecast-Results.csv").read_text("utf-8").splitlines()[1].startswith("=1+1,")
