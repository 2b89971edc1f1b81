"""What is typed: its units, its notation, its errors, and that it is kept."""

import math

import pytest
from playwright.sync_api import expect

import pavecast
from tests.browsing import fill, panel, press, saved_table, settle, table_rows


def faults(page):
    marked = page.locator("[aria-invalid=true]:visible")
    return dict(marked.evaluate_all("(all) => all.map((each) => [each.name, each.nextSibling.textContent])"))


def choose(page, label, value):
    page.get_by_label(label, exact=True).select_option(value)
    settle(page)


def test_us_units_govern_fields_charts_and_tables(visit):
    page = visit("/#ltpp")
    choose(page, "Units", "us")
    expect(page.locator("[name=threshold]")).to_have_value("170")
    fill(page, iri_m_km=130, rut_mm=0.25, limit_rut_mm=0.4, years=20)
    model = pavecast.load("ltpp")
    section = model.job("forecast").example | {"iri_m_km": 130 / 63.36, "rut_mm": 6.35}
    (row,) = model.forecast(
        [section], years=20, threshold="170 in/mi", limit_rut_mm="0.4 in", iri_unit="in_mi"
    )
    forecast = panel(page, "Roughness forecast")
    expect(forecast).to_contain_text(f"reach 170 in/mi in year {row['years_to_threshold']:.0f}.")
    ticks = [int(text.replace(",", "")) for text in forecast.locator(".tick.ends").all_text_contents()]
    assert ticks[-1] > row["predicted_iri_in_mi"][-1]
    assert all(tick % 50 == 0 for tick in ticks)
    expect(panel(page, "Rut depth forecast")).to_contain_text(
        f"0.250 to {row['predicted_rut_mm'][-1] / 25.4:.3f} in"
    )
    forecast.get_by_text("Year by year").click()
    header, *rows = saved_table(page, "Forecast by year")
    assert header[1] == "Untreated: IRI (in/mi)"
    assert [float(cells[1]) for cells in rows] == pytest.approx(row["predicted_iri_in_mi"], abs=0.5)
    fill(page, threshold=2)
    assert faults(page) == {"threshold": "Must be a number from 6.3 to 1,900.8 in/mi."}
    fill(page, threshold="2.7 m/km")
    expect(forecast).to_contain_text("171.1 in/mi")
    choose(page, "Units", "metric")
    expect(forecast).to_contain_text("IRI goes from 2.05 to")
    expect(page.locator("[name=rut_mm]")).to_have_value("6.35")


@pytest.mark.parametrize("model", ["ltpp", "nh148n"])
def test_no_metric_unit_is_left_in_us_units(visit, model):
    page = visit(f"/#{model}")
    choose(page, "Units", "us")
    views = page.get_by_role("navigation", name="Views").get_by_role("link")
    for number in range(views.count() - 1):
        views.nth(number).click()
        settle(page)
        if number == 1:
            press(page, "Load an example")
        shown = page.locator(".workspace:visible :is(label, th, .answer, .support, .legend, text, h3)")
        text = " ".join(shown.all_text_contents())
        assert "in/mi" in text
        assert [unit for unit in ("km", "mm)", " mm") if unit in text] == []


def test_every_error_is_at_its_field_and_clears_when_mended(visit):
    page = visit("/#ltpp", width=390)
    choose(page, "When to treat", "year")
    fill(page, annual_esal="", age_years=-1, treatment_year="")
    assert faults(page) == {
        "age_years": "Must be a number from 0 to 100 years.",
        "annual_esal": "Is needed.",
        "treatment_year": "Is needed.",
    }
    fill(page, age_years=4)
    choose(page, "Given as", "aadt")
    choose(page, "When to treat", "trigger")
    fill(page, trigger_iri_m_km="")
    assert set(faults(page)) == {"aadt", "truck_percent", "esal_per_truck", "trigger_iri_m_km"}
    assert "_" not in page.get_by_role("alert").text_content()
    choose(page, "Given as", "none")
    fill(page, trigger_iri_m_km=2.5, treated_iri_m_km=3)
    assert set(faults(page)) == {"treated_iri_m_km"}
    fill(page, treated_iri_m_km=1, iri_m_km="")
    assert set(faults(page)) == {"iri_m_km"}
    fill(page, iri_m_km=2)
    assert faults(page) == {}
    expect(panel(page, "Roughness forecast")).to_contain_text("Missing driver")


def test_typed_numbers_are_read_as_those_in_files(visit, service):
    page = visit("/#nh148n")
    fields = {
        field["name"]: field
        for model, job in (("nh148n", "lanes"), ("ltpp", "forecast"))
        for field in service.client.get(f"/v1/models/{model}").json()["jobs"][job]["fields"]
    }

    def typed(name, text):
        script = "async (given) => (await import('/web/typed-numbers.js')).readNumber(...given)"
        return page.evaluate(script, [text, fields[name]])

    lanes, example = pavecast.load("nh148n"), pavecast.load("nh148n").job("lanes").example
    for text in (
        "247+310",
        "km 247+310.5",
        "247,31",
        "247.310",
        "1 247,5",
        "1,247.5",
        "1.247,5",
        "2e2",
        "5 km",
    ):
        body = "\t".join([*lanes.card.parts["lanes"]["indices"], "chainage_km"]) + "\n"
        body += "\t".join([*(str(math.ceil(example[x])) for x in lanes.card.parts["lanes"]["indices"]), text])
        headers = {"content-type": "text/tab-separated-values", "accept": "application/json"}
        read = service.client.post("/v1/models/nh148n/lanes?echo=true", content=body, headers=headers).json()
        assert typed("chainage_km", text) == {"value": pytest.approx(read["sections"]["chainage_km"][0])}
    assert typed("annual_esal", "250,000") == typed("annual_esal", "2,50,000") == {"value": 250_000}
    assert typed("annual_esal", "250.000") == {"message": "can be read two ways; write 250 or 250000"}
    assert "two ways" in typed("chainage_km", "12,345")["message"]
    assert all("message" in typed("iri_m_km", text) for text in (".", "1.2.3", "1e999", "m/km"))


def test_what_was_typed_outlasts_a_reload_and_a_change_of_model(visit):
    page = visit("/#ltpp")
    choose(page, "When to treat", "year")
    fill(page, age_years=7, iri_m_km="2,45", treatment_year=3)
    page.reload()
    settle(page)
    for model in ("ltpp", "laos"):
        choose(page, "Model", model)
        expect(page.locator("[name=age_years]")).to_have_value("7")
        expect(panel(page, "Roughness forecast")).to_contain_text("IRI goes from 2.45 to")
        expect(panel(page, "Roughness forecast")).to_contain_text("Treated in year 3")


def test_the_headline_gives_the_years_that_a_treatment_buys(visit):
    page = visit("/#laos")
    choose(page, "When to treat", "year")
    fill(page, threshold=3.5, treatment_year=2, years=10)
    model = pavecast.load("laos")
    plain, treated = (
        model.forecast([model.job("forecast").example], threshold=3.5, **more)[0]["years_to_threshold"]
        for more in ({}, {"treatment_year": 2, "treated_iri_m_km": 1})
    )
    forecast = panel(page, "Roughness forecast")
    expect(forecast.locator(".answer")).to_contain_text(
        f"buys {treated - plain:.0f} years, until year {treated:.0f}."
    )
    expect(forecast).not_to_contain_text("Extrapolated")


def test_a_lane_that_failed_its_previous_survey_does_not_pass(visit):
    page = visit("/#nh148n")
    fill(page, limit_iri_m_km=9)
    assert table_rows(page, "Predictions by lane")[0][1] == "Within the limits"
    page.get_by_text("Previous survey", exact=True).click()
    fill(page, lane_1_iri_m_km=12)
    first, second, _ = table_rows(page, "Predictions by lane")
    assert (first[1] != "Within the limits", first[-1], second[1]) == (True, "12.00", "Within the limits")
