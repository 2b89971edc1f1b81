"""Whole tables."""

import csv
import io
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from pavecast.tables.formats import FORMATS
from pavecast.tables.options import TableOptions
from tests.browsing import choose_file, fill, panel, press, saved_table, settle, table_rows, upload
from tests.serving import running

MARKUP = "<img src=x onerror=alert(1)>"
HEADER = "id,surface,age_years,annual_esal,iri_m_km,length_km\n"
NETWORK = (
    HEADER + f"007,ac,5,90000,1.0,6\n{MARKUP},ac,9,90000,3.4,2\nC,ac,-2,90000,2,1\n{MARKUP},gravel,3,9,2,1\n"
)
LANES_HEADER = "road,direction,chainage_km,iri_m_km,rut_mm,crack_pct,ravelling_pct\n"


def downloaded(page):
    with page.expect_download() as started:
        press(page, "Download result")
    return started.value


def test_a_dropped_network_shows_its_condition_and_its_failed_rows_as_text(visit):
    page = visit("/#ltpp/file")
    files = page.evaluate_handle(
        """([text, name]) => {
            const held = new DataTransfer();
            held.items.add(new File([text], name));
            return held;
        }""",
        [NETWORK, f"{MARKUP}.csv"],
    )
    page.get_by_text("Drop a spreadsheet here").dispatch_event("drop", {"dataTransfer": files})
    settle(page)
    expect(panel(page, "The file")).to_contain_text(f"{MARKUP}.csv2 of 4 rows answered")
    expect(panel(page, "Condition by year")).to_contain_text("goes from 25% to")
    page.get_by_text("Year by year").click()
    assert saved_table(page, "Network by year")[1][1:11:3] == ["6", "0", "2", "1.6"]
    assert [row[0] for row in table_rows(page, "Sections")] == [MARKUP, "007"]
    negative, gravel = table_rows(page, "Failed rows")
    assert (negative[:2], gravel[:2]) == (["4", "C"], ["5", MARKUP])
    assert negative[2].startswith("age_years: ")
    press(page, "2 failed: see why")
    expect(panel(page, "Rows that failed")).to_be_focused()
    press(page, MARKUP)
    expect(page.get_by_role("dialog", name=MARKUP)).to_contain_text("IRI goes from 3.40 to")
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_the_download_has_every_row_under_the_shown_options(visit, tmp_path):
    page, path = visit("/#ltpp/file"), tmp_path / "roads.csv"
    path.write_text(NETWORK)
    choose_file(page, path)
    path.write_text("saved over since")
    fill(page, years=3)
    result = downloaded(page)
    rows = list(csv.DictReader(result.path().read_text("utf-8-sig").splitlines()))
    assert result.suggested_filename == "roads-ltpp-forecast.csv"
    assert [(row["id"], bool(row["error"])) for row in rows] == [
        ("007", False),
        (MARKUP, False),
        ("C", True),
        (MARKUP, True),
    ]
    assert "predicted_iri_m_km_y3" in rows[0]
    assert "predicted_iri_m_km_y4" not in rows[0]

    page.get_by_label("Format").select_option(label="Excel workbook")
    page.get_by_label("Units").select_option("us")
    fill(page, years=4)
    header, first, *_ = openpyxl.load_workbook(io.BytesIO(downloaded(page).path().read_bytes())).active.values
    assert first[header.index("predicted_iri_in_mi_y0")] == pytest.approx(63.36)


def test_a_history_is_one_section_and_opens_with_its_past(visit, service):
    page = visit("/#mndot/file")
    readings = dict(zip(range(2019, 2025), (1.1, 1.25, 1.4, 1.6, 1.8, 2.0), strict=True))
    lines = "".join(f"A,ac,{year}-07-01,{iri},4\n" for year, iri in readings.items())
    text = f"id,surface,survey_date,iri_m_km,length_km\n{lines}B,ac,,1,2\nB,ac,,1,2\n"
    upload(page, text)
    expect(panel(page, "The file")).to_contain_text("3 of 3 sections answered, from 8 surveys")
    expect(panel(page, "The file")).to_contain_text("with their id: 'B'")
    headers = {"content-type": "text/csv", "accept": "application/json"}
    answer = service.client.post(
        "/v1/models/mndot/forecast?summary=true", content=text, headers=headers
    ).json()
    last, iri = answer["summary"][-1], answer["predictions"][0]["predicted_iri_m_km"]
    expect(panel(page, "Condition by year")).to_contain_text("Of 6 km")
    expect(panel(page, "Mean roughness, by length")).to_contain_text(f"to {last['mean_iri_m_km_high']:.2f}.")
    page.get_by_role("button", name="A", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"from {iri[0]:.2f} to {iri[-1]:.2f} m/km")


def test_sections_are_counted_when_some_have_no_length(visit):
    page = visit("/#ltpp/file")
    upload(page, HEADER + "A,ac,5,90000,1.0,6\nB,ac,9,90000,3.4,\n")
    expect(panel(page, "Condition by year")).to_contain_text("goes from 50% to")
    expect(panel(page, "Condition by year")).to_contain_text("no length for 1 of them")


def test_a_section_opens_with_its_own_date_and_treatment(visit, service):
    page = visit("/#ltpp/file")
    section = {
        "surface": "ac",
        "age_years": 5,
        "annual_esal": 9e4,
        "iri_m_km": 2,
        "survey_date": "2020-06-30",
    }
    section |= {"treatment_year": 2, "treated_iri_m_km": 1}
    upload(page, f"{','.join(section)}\n{','.join(map(str, section.values()))}\n")
    fill(page, start_year=2027)
    expect(panel(page, "Treatments")).to_contain_text("treated in 2029: 1 section")
    press(page, "Row 2")
    answer = service.client.post("/v1/models/ltpp/forecast", json={"sections": [section], "start_year": 2027})
    iri = answer.json()["predictions"][0]["predicted_iri_m_km"]
    expect(page.get_by_role("dialog")).to_contain_text(f"from {iri[0]:.2f} to {iri[-1]:.2f} m/km by 2037")


def test_the_plan_is_the_services_whatever_the_order_and_spelling(visit, service):
    page = visit("/#nh148n/file")
    example = {"road": "B7", "direction": 1, "iri_m_km": 2, "rut_mm": 4, "crack_pct": 0, "ravelling_pct": 0}
    lanes = service.client.post("/v1/models/nh148n/lanes", json={"sections": [example]}).json()["predictions"]
    rows = [f"B7,1,{km},{-1 if km == 5.2 else 2},4,0,0\n" for km in (5.3, 1.1, 5.0, 1.0, 5.2, 1.3, 5.1, 1.2)]
    upload(page, LANES_HEADER + "".join(rows) + "b-7,1,1.3,2,4,0,0\nb-7,1,1.4,2,4,0,0\n")
    fill(page, limit_iri_m_km=round(lanes[0]["predicted_iri_m_km"], 2))
    near = "IRI may be past its limit"
    assert [row[2:] for row in table_rows(page, "Runs") if row[1] == "1"] == [
        ["1", "1.5", "0.5", near, "Show"],
        ["5", "5.4", "0.4", f"{near}; the surveyed lane's row has an error", "Show"],
    ]
    expect(panel(page, "Survey plan")).to_contain_text("of 2.7 lane-km")
    expect(page.get_by_label("Carriageway").locator("option")).to_have_text(["B7, with the chainage"])
    press(page, "Show")
    fill(page, least_gap_km=4)
    assert [row[2:4] for row in table_rows(page, "Runs") if row[1] == "1"] == [["1", "5.4"]]
    with page.expect_download() as started:
        press(page, "Download plan")
    run = next(csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines()))
    assert (run["road"], float(run["end_km"])) == ("B7", 5.4)
    assert [row[0] for row in table_rows(page, "Failed rows")] == ["6"]
    expect(page.get_by_role("img", name=re.compile("^Lane"))).to_have_count(4)
    page.get_by_label("Index", exact=True).select_option("rut_mm")
    fill(page, limit_iri_m_km="")
    expect(page.get_by_role("img", name="Lane 4, measured: Rut depth (mm)")).to_be_visible()
    expect(panel(page, "Lanes along the road")).to_contain_text("Set a limit")


def test_the_papers_model_knows_the_places_of_its_own_example(visit):
    page = visit("/#demo-highway40/file")
    press(page, "Load an example")
    expect(panel(page, "Lanes along the road")).to_contain_text("Synthetic model")
    expect(panel(page, "Lanes along the road")).not_to_contain_text("Position unknown")


def test_a_missing_or_unclear_column_is_settled_on_the_page(visit):
    page = visit("/#nh148n/file")
    text = "Chainage,iri_m_km,rut_mm,crack_pct,Driver's loose stone\n250000,2,4,0,0\n250100,2,4,0,0\n"
    upload(page, text)
    press(page, "Read “Chainage” as chainage (m)")
    page.get_by_label("Read Driver's loose stone as").select_option("ravelling_pct")
    settle(page)
    expect(panel(page, "The file")).to_contain_text("2 of 2 rows answered")
    upload(page, text, "next.csv")
    expect(page.get_by_role("alert")).to_be_visible()
    press(page, "Set how to read the file")
    expect(page.locator("[name=column]")).to_be_focused()
    expect(page.locator("[name=column]")).to_have_value("")


def test_the_page_knows_the_services_formats_and_table_options(visit):
    page = visit("/#laos/file")
    formats = page.evaluate("import('/web/formats.js').then((module) => module.FORMATS)")
    assert {(tuple(suffixes), media_type) for suffixes, media_type, _ in formats} == {
        (form.suffixes, form.media_type) for form in FORMATS.values()
    }
    names = page.locator(".of-the-file details [name]").evaluate_all(
        "(controls) => controls.map((each) => each.name)"
    )
    assert set(names) == set(TableOptions.model_fields) - {"csv_formulas", "written_units", "reading"}


@pytest.mark.parametrize("text", ["", HEADER, "\0\1\2", HEADER + "A,gravel,1,1,1,1\n"])
def test_a_useless_file_gets_a_reason_and_no_chart(visit, text):
    page = visit("/#ltpp/file")
    press(page, "Load an example")
    upload(page, text)
    expect(page.locator(".results")).to_contain_text(
        re.compile(r"No answer\. (?!Cannot read prop)|0 of 1 row answered|no rows under them")
    )
    expect(page.locator(".chart")).to_have_count(0)
    expect(page.get_by_role("button", name="Download result")).to_have_count(int("gravel" in text))


@pytest.mark.parametrize(
    ("model", "header", "row"),
    [("ltpp", HEADER, "S{0},ac,5,90000,2,0.1\n"), ("nh148n", LANES_HEADER, "B7,1,{1},2,4,0,0\n")],
    ids=["network", "lanes"],
)
def test_50000_rows_make_a_small_page(visit, model, header, row):
    page = visit(f"/#{model}/file")
    upload(page, header + "".join(row.format(number, number / 10) for number in range(50_000)))
    expect(panel(page, "The file")).to_contain_text("50,000 of 50,000 rows answered")
    assert page.locator("*").count() < 2000
    assert len(page.content()) < 500_000
    if model == "ltpp":
        press(page, "Next")
        expect(panel(page, "Sections")).to_contain_text("11 to 20 of 50,000")
        page.get_by_label("Find by id").fill("s49999")
        assert [row[0] for row in table_rows(page, "Sections")] == ["S49999"]
    else:
        press(page, "Zoom in")
        page.locator(".chart").first.focus()
        expect(page.locator(".tip").first).to_contain_text("km 1,250")


def test_a_file_past_the_size_limit_gets_the_services_reason(visit):
    with running("--max-body-mb", 1) as small:
        page = visit("/#ltpp/file", small.url)
        upload(page, HEADER + "A,ac,5,90000,1.0,6\n" * 1_000_000)
        reason = small.client.post("/v1/models/ltpp/forecast", content=b" " * 1_000_001).json()["detail"]
        expect(page.get_by_role("alert")).to_contain_text(reason)


def test_a_model_without_bands_gets_none_until_the_user_gives_some(visit):
    page = visit("/#laos/file")
    upload(page, HEADER + "A,dbst,5,9000,3.0,6\nB,dbst,9,9000,7.0,2\n")
    expect(panel(page, "Condition by year")).to_have_count(0)
    page.get_by_label("Good below").fill("4")
    page.get_by_label("Poor above").fill("6")
    expect(panel(page, "Condition by year")).to_contain_text("goes from 25% to")
