"""A plan is the same over HTTP, on the command line and in Python."""

import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest

import pavecast
from pavecast.tables.formats import XLSX
from tests import commands
from tests.programmes import TREATMENTS, synthetic_network

NETWORK = synthetic_network(40)
OPTIONS = {"budget": [5e5, 6e5, 7e5], "compare": ["1M", 2e5], "years": 3}
BODY = {"sections": NETWORK.to_dicts(), "treatments": TREATMENTS} | OPTIONS


def post(service, body, **more):
    return httpx.post(f"{service.url}/v1/models/mndot/plan", json=body, timeout=120, **more)


def test_every_interface_gives_one_programme(service, tmp_path):
    expected = pavecast.load("mndot").plan(NETWORK, treatments=TREATMENTS, **OPTIONS)
    answer = post(service, BODY).json()
    assert answer["programme"] == expected.works.to_dicts() != []
    assert answer["summary"] == expected.summary.to_dicts()
    for query, table in (({}, expected.works), ({"summary": "true"}, expected.summary)):
        content = post(service, BODY, params=query, headers={"accept": "text/csv"}).content
        assert pl.read_csv(io.BytesIO(content))["benefit"].to_list() == pytest.approx(
            table["benefit"].to_list()
        )

    NETWORK.write_csv(tmp_path / "network.csv")
    pl.DataFrame(TREATMENTS).write_excel(tmp_path / "treatments.xlsx")
    flags = ["--budget", "500k 600k 700k", "--compare", "1M", "--compare", "200000", "--years", "3"]
    files = ["--treatments", "treatments.xlsx", "--out", "works.csv", "--summary", "summary.csv"]
    done = commands.pavecast("plan", "network.csv", "--model", "mndot", *flags, *files, cwd=tmp_path)
    keys = ("id", "year", "treatment", "cost")
    assert pl.read_csv(tmp_path / "works.csv").select(keys).equals(expected.works.select(keys))
    assert pl.read_csv(tmp_path / "summary.csv")["spent"].equals(expected.summary["spent"])
    assert "do nothing" in done.stderr


def test_a_programme_names_the_carriageway_as_it_was_written(service, tmp_path):
    (tmp_path / "roads.csv").write_text("id,Direction,surface,iri_m_km,length_km\nA,NB,ac,1,1\nA,SB,ac,4,1\n")
    (tmp_path / "costs.csv").write_text("treatment,cost_per_km\nOverlay,100\n")
    files = {
        "sections": (tmp_path / "roads.csv").read_bytes(),
        "treatments": (tmp_path / "costs.csv").read_bytes(),
    }
    flags = ["--model", "mndot", "--treatments", "costs.csv", "--budget", "100", "--years", "1"]
    tables = {name: pl.read_csv(content) for name, content in files.items()}
    for works in (
        pl.read_csv(service.client.post("/v1/models/mndot/plan?budget=100&years=1", files=files).content),
        pl.read_csv(commands.pavecast("plan", "roads.csv", *flags, cwd=tmp_path).stdout.encode()),
        pavecast.load("mndot")
        .plan(tables["sections"], treatments=tables["treatments"], budget=100, years=1)
        .works,
    ):
        assert works.select("id", "direction").rows() == [("A", "SB")]


def test_a_programmes_workbook_has_its_totals_and_says_how_it_was_made(service):
    answer = post(service, BODY).json()
    content = post(service, BODY, params={"written_units": "us"}, headers={"accept": XLSX.media_type}).content
    sheets = pl.read_excel(io.BytesIO(content), sheet_id=0)
    assert list(sheets) == ["Results", "Answers", "Totals", "About"]
    assert sheets["Answers"]["length_mi"].to_list() == pytest.approx(
        [work["length_km"] / 1.609344 for work in answer["programme"]], abs=1e-6
    )
    assert sheets["Totals"]["spent"].to_list() == [row["spent"] for row in answer["summary"]]
    assert dict(sheets["About"].rows())["Model version"] == answer["model"]["version"]


def test_a_section_with_no_length_is_refused_or_left_out(service):
    body = BODY | {"sections": [*BODY["sections"], {"id": 7, "surface": "ac", "iri_m_km": 3}]}
    refusal = post(service, body)
    assert (refusal.status_code, refusal.json()["errors"][0]["row"]) == (422, 40)
    assert "the first in row 40. length_km" in post(service, body | {"on_error": "row"}).json()["notes"][0]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"treatments": []}, 422, "treatments"),
        ({"sections": []}, 422, "no sections"),
        ({"budget": None}, 422, "budget"),
        ({"budget": [1, 2]}, 422, "2 amounts for 3 years"),
        ({"treatments": TREATMENTS * 4, "years": 30, "budget": 1}, 413, "the limit is 100,000,000"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(service, change, status, words):
    answer = post(service, BODY | change)
    assert answer.status_code == status
    assert words in answer.json()["detail"]


def test_small_requests_are_answered_during_a_plan(service):
    body = BODY | {
        "sections": synthetic_network(3000).to_dicts(),
        "years": 10,
        "budget": "30M",
        "compare": [],
    }
    answered = 0
    with ThreadPoolExecutor() as pool, httpx.Client(base_url=service.url) as client:
        planning = pool.submit(post, service, body)
        while not planning.done():
            upload = {"content": "surface,iri_m_km\nac,2\n", "headers": {"content-type": "text/csv"}}
            answered += client.post("/v1/models/mndot/forecast", **upload).status_code == 200
    assert planning.result().status_code == 200
    assert answered > 20


def test_a_benefit_in_us_units_is_in_inches_a_mile_times_miles(service):
    metric, us = (
        pl.read_csv(post(service, BODY, params={"written_units": x}, headers={"accept": "text/csv"}).content)
        for x in ("metric", "us")
    )
    assert us["us_benefit"].to_list() == pytest.approx((metric["benefit"] * 1000 / 25.4).to_list())
    assert "benefit" not in us.columns
