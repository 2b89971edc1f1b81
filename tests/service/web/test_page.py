"""What holds for every view: keyboard, phone width, keys, and the API reference."""

import re

import pytest
from playwright.sync_api import expect

from tests.browsing import fill, panel, press, settle
from tests.commands import ROOT, pavecast
from tests.serving import running

SHIPPED = sorted(card.parent.name for card in ROOT.glob("models/*/model.json"))
PHONE_WIDTH = 360


def assert_sound(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b", page.locator("main").inner_html())
    expect(page.get_by_role("alert")).to_have_count(0)
    controls = page.locator("input:visible, select:visible, textarea:visible")
    assert controls.evaluate_all("(all) => all.every((each) => each.labels.length || each.ariaLabel)")
    for title in page.locator(".axis-title").all_text_contents():
        assert re.search(r"\(.+\)|[Yy]ear|^Lane$|PSI|PCR|Crack index", title)


def assert_every_view_is_sound(page):
    assert_sound(page)
    views = page.get_by_role("navigation", name="Views").get_by_role("link")
    views.nth(1).click()
    press(page, "Load an example")
    expect(page.get_by_text("Synthetic example.", exact=True)).to_be_visible()
    expect(panel(page, "The file")).to_contain_text(re.compile(r"(\d+) of \1 rows answered"))
    expect(panel(page, "The file")).to_be_in_viewport()
    assert page.locator(".chart:visible .axis-title").count() >= 4
    assert_sound(page)
    if views.count() == 4:
        views.nth(2).click()
        settle(page)
        expect(panel(page, "Budgets side by side")).to_be_visible()
        assert_sound(page)
    views.last.click()
    expect(panel(page, "Where it holds")).to_be_visible()
    assert_sound(page)


@pytest.mark.parametrize("model", SHIPPED)
def test_every_view_of_a_shipped_model_fits_a_phone(visit, service, model):
    page = visit(f"/#{model}", width=PHONE_WIDTH)
    assert_every_view_is_sound(page)
    card = service.client.get(f"/v1/models/{model}").json()
    expect(panel(page, "About this model")).to_contain_text(card["data_credit"])
    expect(page.locator(".tabs + .notice.synthetic")).to_have_count(int(card["synthetic"]))


def test_a_model_with_an_extra_input_gets_a_field_for_it(visit, tmp_path):
    rows = [
        f"ac,{n % 15 + 1},{(n % 7 + 1) * 1e4},{n % 11 * 100},{1 + n % 15 / 10 + n % 11 / 10}\n"
        for n in range(150)
    ]
    surveys = tmp_path / "synthetic.csv"
    surveys.write_text("surface,age_years,annual_esal,rain_mm,iri_m_km\n" + "".join(rows))
    pavecast("train", "iri", surveys, "--out", tmp_path / "own", "--inputs", "rain_mm")
    with running("--models", tmp_path / "own") as own:
        page = visit("/#own", own.url)
        before = panel(page, "Which rules fire").locator(".answer").text_content()
        fill(page, rain_mm=950)
        expect(panel(page, "Which rules fire").locator(".answer")).not_to_have_text(before)
        expect(page.locator("[aria-invalid]")).to_have_count(0)
        page.get_by_role("link", name="Network").click()
        press(page, "Load an example")
        expect(panel(page, "The file")).to_contain_text("240 of 240 rows answered")


def test_a_model_without_iri_forecasts_its_own_index(visit, tmp_path):
    rows = [
        f"S{n},ac,{2010 + year},{4.5 - (0.05 + n / 400) * year}\n" for n in range(30) for year in range(6)
    ]
    (surveys := tmp_path / "synthetic.csv").write_text("id,surface,survey_date,psi\n" + "".join(rows))
    pavecast("train", "iri", surveys, "--out", tmp_path / "own")
    with running("--models", tmp_path / "own") as own:
        page = visit("/#own", own.url)
        fill(page, psi=3.9, limit_psi=3.5)
        expect(panel(page, "PSI forecast")).to_contain_text("expected to reach 3.5 in year")
        assert_sound(page)
        expect(page.get_by_role("link", name="Programme")).to_have_count(0)
        page.get_by_role("link", name="Network").click()
        press(page, "Load an example")
        expect(panel(page, "The file")).to_contain_text("240 of 240 rows answered")
        press(page, "synthetic-001")
        expect(page.get_by_role("dialog")).to_contain_text("PSI goes from")
        assert_sound(page)


def test_a_calibrated_models_rules_and_export_give_its_factor(visit, tmp_path):
    pavecast("calibrate", "ltpp", "--rate-factor", 2, "--out", tmp_path / "own")
    exported = pavecast("export-fis", tmp_path / "own", "--surface", "ac", "--growth")
    assert "multiplies the rise by 2" in exported.stderr
    with running("--models", tmp_path / "own") as own:
        parent, local = (panel(visit(f"/#{name}", own.url), "Which rules fire") for name in ("ltpp", "own"))
        rates = [float(re.search(r"by ([\d.]+) m/km", x.text_content())[1]) for x in (parent, local)]
        assert rates[1] == pytest.approx(2 * rates[0], abs=0.0015)


def test_the_keyboard_alone_reaches_an_example_and_reads_its_chart(visit):
    page = visit("/")

    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("(target) => target === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    for role, name in [("link", "ltpp"), ("link", "Network"), ("button", "Load an example")]:
        tab_to(page.get_by_role(role, name=name).first)
        page.keyboard.press("Enter")
        settle(page)
    tab_to(page.locator(".chart:visible").first)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tip:visible")).to_contain_text(re.compile(r"year 1Good: [\d.]+ km"))


def test_an_unknown_model_in_the_address_leads_to_the_list(visit):
    page = visit("/#nowhere/file")
    expect(page.get_by_text("none named nowhere")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(len(SHIPPED))


def test_a_key_is_asked_for_once_and_kept_for_the_tab_only(visit):
    with running(env={"PAVECAST_API_KEYS": "right-key"}) as locked:
        page = visit("/#laos", locked.url, wait=False)
        page.get_by_label("API key").press("Escape")
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.get_by_role("button", name="Try again").click()
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("did not accept")
        page.get_by_label("API key").fill("right-key")
        page.keyboard.press("Enter")
        expect(panel(page, "Roughness forecast")).to_be_visible()
        page.get_by_role("link", name="API reference").click()
        expect(page.get_by_text("/v1/models/laos/forecast")).to_be_visible()
        assert page.context.storage_state() == {"cookies": [], "origins": []}
        page.get_by_role("button", name="Forget key").click()
        expect(page.get_by_label("API key")).to_be_visible()


def test_the_reference_lists_every_operation_and_each_example_runs(visit, service):
    page = visit("/schema", width=PHONE_WIDTH)
    paths = service.client.get("/schema/openapi.json").json()["paths"]
    assert sorted(page.locator("summary code").all_text_contents()) == sorted(paths)
    page.locator(".operation").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    expect(page.locator(".trial")).to_have_count(len(paths))
    page.locator(".trial").evaluate_all("(all) => all.forEach((each) => each.requestSubmit())")
    expect(page.locator(".answer")).to_have_text(["Status 200"] * len(paths))
    page.locator("details").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    forecast = page.locator(".operation", has_text="/v1/models/laos/forecast")
    expect(forecast.get_by_role("row", name="sections[].age_years")).to_contain_text("From 0 to 100.")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def test_only_the_pages_own_files_are_served_and_under_a_policy(service):
    for path in ("/", "/schema", "/web/main.js"):
        assert service.client.get(path).headers["content-security-policy"].startswith("default-src 'self';")
    assert service.client.get("/web/missing.js").status_code == 404


def test_the_reference_is_also_at_its_address_with_a_slash_and_hides_no_column(visit):
    page = visit("/schema/", width=PHONE_WIDTH)
    page.get_by_text("/v1/models/laos/forecast").click()
    page.locator("details[open] details").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    tables = page.locator(".scrolls:visible")
    expect(tables.first).to_be_visible()
    assert tables.evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)")


def test_the_card_cues_its_wide_tables_and_links_to_the_report(visit):
    page = visit("/#ltpp/card", width=PHONE_WIDTH)
    wide = page.locator(".scrolls").evaluate_all(
        "(all) => all.filter((x) => x.scrollWidth > x.clientWidth + 1).length"
    )
    assert wide > 0
    expect(page.locator(".scroll-cue:visible")).to_have_count(wide)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the training report").click()
    expect(opened.value).to_have_title("ltpp: training report")
    expect(visit("/#laos/card").get_by_text("training report")).to_have_count(0)


def test_the_cards_scores_follow_the_units(visit):
    page = visit("/#nh148n/card")
    expect(page.get_by_role("row", name="IRI (m/km) 0.623 0.342")).to_have_count(1)
    page.get_by_label("Units").select_option("us")
    expect(page.get_by_role("row", name="IRI (in/mi) 0.623 21.7")).to_have_count(1)
    expect(page.get_by_role("columnheader", name="Lane (mi)")).to_have_count(1)


def test_a_reports_chart_labels_can_be_read_on_a_phone(browser, tmp_path):
    pavecast("example", "laos", "--out", tmp_path / "synthetic.csv")
    pavecast("train", "iri", tmp_path / "synthetic.csv", "--out", tmp_path / "own", "--paper", "--epochs", 2)
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto((tmp_path / "own/report.html").as_uri())
        sizes = page.locator("svg text").evaluate_all(
            """(all) => all.map((text) => {
                const { a, b } = text.getScreenCTM();
                return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
            })"""
        )
        assert min(sizes) >= 8.5
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        expect(page.get_by_text("scroll sideways")).to_be_visible()
