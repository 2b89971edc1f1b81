"""One typed section."""

import pytest
from playwright.sync_api import expect

from tests.browsing import fill, panel, press, settle, table_rows

SECTION = {"surface": "ac", "age_years": 6, "iri_m_km": 2.4}
LOAD = {"aadt": 9000, "truck_percent": 12, "esal_per_truck": 1.1}


def predictions(service, path, section, **options):
    return service.client.post(f"/v1/models/{path}", json={"sections": [section], **options}).json()[
        "predictions"
    ]


def test_the_forecast_and_its_treatment_are_the_services(visit, service):
    page = visit("/")
    page.get_by_role("link", name="ltpp").first.click()
    page.get_by_label("Given as").select_option("aadt")
    page.get_by_label("When to treat").select_option("year")
    fill(page, **SECTION, **LOAD, years=15, threshold=2.6, treatment_year=4, treated_iri_m_km=0.9)
    page.get_by_text("Year by year").click()

    options = {"years": 15, "threshold": 2.6}
    (plain,) = predictions(service, "ltpp/forecast", SECTION | LOAD, **options)
    options |= {"treatment_year": 4, "treated_iri_m_km": 0.9}
    (treated,) = predictions(service, "ltpp/forecast", SECTION | LOAD, **options)
    _, iri, band, treated_iri, _ = zip(*table_rows(page, "Forecast by year"), strict=True)
    assert list(iri) == [f"{value:.2f}" for value in plain["predicted_iri_m_km"]]
    assert list(treated_iri) == [f"{value:.2f}" for value in treated["predicted_iri_m_km"]]
    assert (
        band[-1] == f"{plain['predicted_iri_m_km_low'][-1]:.2f} to {plain['predicted_iri_m_km_high'][-1]:.2f}"
    )
    forecast = panel(page, "Roughness forecast")
    expect(forecast).to_contain_text(f"reach 2.6 m/km in year {plain['years_to_threshold']:.0f}.")
    expect(forecast).to_contain_text("Treated in year 4")
    expect(forecast.locator("polygon.band")).to_have_count(2)


def test_a_model_without_a_band_says_so(visit):
    page = visit("/#laos")
    fill(page, iri_m_km=5, threshold=4)
    expect(panel(page, "Roughness forecast")).to_contain_text("already at or past the threshold of 4 m/km")
    expect(panel(page, "Roughness forecast")).to_contain_text("gives no band")
    expect(panel(page, "Which rules fire")).to_contain_text("one rule")


@pytest.mark.parametrize("model", ["ltpp", "mndot"])
def test_the_rules_are_those_behind_the_forecast(visit, service, model):
    page = visit(f"/#{model}")
    fill(page, age_years="", iri_m_km=3)
    example = service.client.get(f"/v1/models/{model}").json()["jobs"]["forecast"]["example"]
    (row,) = predictions(service, f"{model}/forecast", example | {"age_years": None, "iri_m_km": 3})
    expect(panel(page, "Which rules fire")).to_contain_text(
        f"roughen by {row['predicted_iri_m_km'][1] - 3:.3f} m/km"
    )
    assert [text.count(" is ") for text, *_ in table_rows(page, "Rules")] == [3] * 8


def test_the_rules_come_strongest_first_and_flags_are_plain(visit, service):
    page = visit("/#demo-laos")
    section = {"surface": "ac", "age_years": 9.5, "annual_esal": 30_000}
    page.get_by_label("Given as").select_option("annual_esal")
    fill(page, **section, iri_m_km="", years=30)
    (explained,) = service.client.post("/v1/models/demo-laos/rules", json={"sections": [section]}).json()[
        "explanations"
    ]
    strongest = max(explained["rules"], key=lambda rule: rule["strength"])
    assert table_rows(page, "Rules")[0] == [
        strongest["text"],
        f"{strongest['strength']:.0%}",
        f"{strongest['output']:.2f}",
    ]
    expect(page.locator(".notice.synthetic")).to_be_in_viewport()
    for flag in ("Synthetic model", "Extrapolated", "No measurement"):
        expect(page.get_by_role("list", name="Flags")).to_contain_text(flag)


def test_a_bad_value_is_named_and_leaves_no_old_answer(visit):
    page = visit("/#ltpp")
    for name, text, message in [
        ("age_years", "-3", "Age: must be a number from 0 to 100"),
        ("age_years", "old", "Age: must be a number"),
        ("years", "500", "Horizon: must be a whole number from 1 to 50"),
    ]:
        fill(page, **{"age_years": 5, name: text})
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator("[aria-invalid=true]")).to_have_attribute("name", name)
        expect(panel(page, "Roughness forecast")).to_have_count(0)
    fill(page, years=10, iri_m_km="2,5")
    expect(panel(page, "Roughness forecast")).to_contain_text("IRI goes from 2.50 to")
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)


def test_a_slow_answer_never_replaces_a_newer_one(visit):
    page = visit("/#laos")
    # The first answer has arrived in full before it is held, so aborting its request does not remove it.
    page.evaluate("""() => {
        const json = Response.prototype.json;
        Response.prototype.json = async function () {
            const answer = await json.call(this);
            if (answer.predictions?.[0].predicted_iri_m_km[0] === 1.5) {
                document.body.dataset.held = true;
                await new Promise((release) => (window.release = release));
            }
            return answer;
        };
    }""")
    page.locator("[name=iri_m_km]").fill("1.5")
    page.wait_for_selector("body[data-held]")
    fill(page, iri_m_km=3)
    page.evaluate("release()")
    settle(page)
    expect(panel(page, "Roughness forecast")).to_contain_text("IRI goes from 3.00 to")


def test_a_lost_connection_can_be_tried_again(visit):
    page = visit("/#laos")
    page.context.set_offline(True)
    fill(page, iri_m_km=3)
    expect(page.get_by_role("alert")).to_contain_text("The service did not answer")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(panel(page, "Roughness forecast")).to_contain_text("IRI goes from 3.00 to")


def test_the_other_lanes_are_the_services(visit, service):
    page = visit("/#nh148n")
    example = service.client.get("/v1/models/nh148n").json()["jobs"]["lanes"]["example"]
    fill(page, road="Elsewhere", limit_iri_m_km=20)
    lanes = predictions(service, "nh148n/lanes", example | {"road": "Elsewhere"})
    for row, lane in zip(table_rows(page, "Predictions by lane"), lanes, strict=True):
        assert row[:2] == [str(lane["predicted_lane"]), "Within the limits"]
        assert row[2].startswith(f"{lane['predicted_iri_m_km']:.2f}")
    expect(page.get_by_role("list", name="Flags")).to_contain_text("Position unknown")
    fill(page, limit_iri_m_km=0.1)
    expect(panel(page, "The other lanes")).to_contain_text("Lanes 1, 2 and 3 are past a limit.")
