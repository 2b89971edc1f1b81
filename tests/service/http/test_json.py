"""JSON requests under /v1."""

import asyncio
import json

import httpx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pavecast

IRI = "/v1/models/laos/iri"
GOOD = {"surface": "dbst", "age_years": 5, "cumulative_esal": 100_000}


def dbst_iri(age_years, cumulative_esal):
    return 3.006 + 0.259 * age_years + 0.038 * cumulative_esal / 1e4


def post(service, path, body):
    """Unlike httpx, the standard library writes NaN, as many clients do."""
    return service.client.post(path, content=json.dumps(body), headers={"content-type": "application/json"})


def test_rows_get_the_published_equation(service):
    reply = post(service, IRI, {"sections": [GOOD | {"id": "007"}, GOOD | {"surface": " DBST "}]})
    assert reply.status_code == 200
    assert reply.json()["model"] == {"name": "laos", "version": pavecast.load("laos").card.version}
    first, second = reply.json()["predictions"]
    assert first == second | {"id": "007"}
    assert second == {
        "predicted_iri_m_km": pytest.approx(dbst_iri(5, 1e5), abs=1e-12),
        "predicted_iri_m_km_low": None,
        "predicted_iri_m_km_high": None,
        "flags": [],
    }


@pytest.mark.parametrize(
    ("model", "job"),
    [
        ("ltpp", "iri"),
        ("ltpp", "forecast"),
        ("nh148n", "lanes"),
        ("demo-laos", "iri"),
        ("demo-highway40", "lanes"),
    ],
)
def test_rows_columns_and_python_agree(service, model, job):
    example = service.client.get(f"/v1/models/{model}").json()["jobs"][job]["example"]
    varied = "age_years" if "age_years" in example else "rut_mm"
    rows = [example | {"id": str(step), varied: 1.5 + step} for step in range(5)]
    table = pl.DataFrame(rows)
    by_rows = post(service, f"/v1/models/{model}/{job}", {"sections": rows}).json()["predictions"]
    by_columns = post(
        service, f"/v1/models/{model}/{job}", {"sections": table.to_dict(as_series=False)}
    ).json()
    assert by_columns["predictions"] == {name: [row[name] for row in by_rows] for name in by_rows[0]}
    in_python = getattr(pavecast.load(model), job)(table)
    for name in ("id", "flags", "predicted_iri_m_km", "predicted_iri_m_km_high"):
        assert in_python[name].to_list() == by_columns["predictions"][name]
    assert all(("synthetic_model" in row["flags"]) == model.startswith("demo") for row in by_rows)


BAD_CELLS = [
    ({"age_years": float("nan")}, "age_years", "from 0 to 100"),
    ({"age_years": float("inf")}, "age_years", "from 0 to 100"),
    ({"age_years": 10**400}, "age_years", "from 0 to 100"),
    ({"age_years": "NaN"}, "age_years", "from 0 to 100"),
    ({"age_years": "5"}, "age_years", "from 0 to 100"),
    ({"age_years": True}, "age_years", "from 0 to 100"),
    ({"age_years": [5]}, "age_years", "from 0 to 100"),
    ({"age_years": -1}, "age_years", "from 0 to 100"),
    ({"age_years": None}, "age_years", "is missing"),
    ({"annual_esal": 20_000}, "annual_esal", "only one of cumulative_esal, annual_esal, aadt"),
    ({"cumulative_esal": None}, "cumulative_esal", "one of cumulative_esal, annual_esal, aadt"),
    ({"cumulative_esal": None, "aadt": 900, "truck_percent": 9}, "esal_per_truck", "needed with aadt"),
    ({"surface": "gravel"}, "surface", "dbst"),
    ({"surface": 3}, "surface", "dbst"),
    ({"id": 7.5}, "id", "text"),
]


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize(("change", "field", "accepted"), BAD_CELLS)
def test_a_bad_cell_is_named_and_spares_the_other_rows(service, layout, change, field, accepted):
    sections = rows = [GOOD, GOOD | change, GOOD]
    if layout == "columns":
        sections = {name: [row.get(name) for row in rows] for name in rows[1]}
    refused = post(service, IRI, {"sections": sections})
    assert (refused.status_code, refused.headers["content-type"]) == (422, "application/problem+json")
    [problem] = refused.json()["errors"]
    assert (problem["row"], problem["field"]) == (1, field)
    assert accepted in problem["message"]

    answered = post(service, IRI, {"sections": sections, "on_error": "row", "layout": "rows"}).json()[
        "predictions"
    ]
    assert [row["predicted_iri_m_km"] for row in answered] == [
        pytest.approx(4.681),
        None,
        pytest.approx(4.681),
    ]
    assert [row.get("error") for row in answered] == [None, f"{field}: {problem['message']}", None]


def test_a_misspelt_field_is_named_in_place_of_the_one_it_leaves_missing(service):
    row = {"surface": "ac", "age_yeras": 5, "annual_esal": 1}
    for sections, number in (([GOOD, row], 1), ({name: [value] for name, value in row.items()}, None)):
        [problem] = post(service, IRI, {"sections": sections}).json()["errors"]
        assert (problem["row"], problem["field"]) == (number, "age_yeras")
        assert "did you mean age_years?" in problem["message"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/v1/models/nope/iri", {"sections": []}, 404, "laos, ltpp"),
        ("/v1/models/nh148n/iri", {"sections": []}, 404, "answers lanes"),
        (IRI, GOOD, 422, "sections: is missing"),
        (IRI, [GOOD], 422, "sections: is missing"),
        (IRI, {"sections": GOOD}, 422, "a list of objects"),
        (IRI, {"sections": [5]}, 422, "row 0"),
        (IRI, {"sections": {"surface": ["ac"], "age_years": [1, 2]}}, 422, "age_years has 2"),
        (IRI, {"sections": [], "years": 3}, 422, "is no option"),
        (IRI, {"sections": [], "summary": True}, 422, "no summary"),
        (IRI + "?on_error=row", {"sections": [], "on_error": "row"}, 422, "twice"),
        ("/v1/models/laos/forecast", {"sections": [], "years": True}, 422, "years"),
        ("/v1/models/laos/forecast", {"sections": [], "threshold": float("nan")}, 422, "threshold"),
        ("/v1/models/laos/forecast?years=51", {"sections": []}, 422, "50"),
        ("/v1/models/laos/forecast", {"sections": [GOOD | {"survey_date": "1/2/24"}]}, 422, "YYYY-MM-DD"),
    ],
)
def test_a_bad_request_says_what_is_accepted(service, path, body, status, words):
    reply = post(service, path, body)
    assert reply.status_code == reply.json()["status"] == status
    assert words in reply.json()["detail"]


@pytest.mark.parametrize("path", [IRI, "/v1/models/ltpp/forecast", "/v1/models/nh148n/lanes"])
def test_no_sections_give_no_predictions(service, path):
    assert post(service, path, {"sections": []}).json()["predictions"] == []
    assert post(service, path, {"sections": {}}).json()["predictions"]["flags"] == []


def test_what_curl_and_powershell_send_is_read_as_json(service):
    body = b"\xef\xbb\xbf" + json.dumps({"sections": [GOOD]}).encode()
    reply = service.client.post(
        IRI, content=body, headers={"content-type": "application/x-www-form-urlencoded"}
    )
    assert reply.json()["predictions"][0]["predicted_iri_m_km"] == pytest.approx(4.681)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 405),
        ("POST", {}, 400),
        ("POST", {"content-type": "image/png"}, 415),
        ("POST", {"content-encoding": "br"}, 415),
        ("POST", {"accept": "image/png"}, 406),
    ],
)
def test_protocol_mistakes_are_problems_too(service, method, headers, status):
    assert service.client.request(method, IRI, content=b"{", headers=headers).json()["status"] == status


def test_a_forecast_carries_its_network_summary(service):
    sections = [GOOD | {"iri_m_km": 3, "length_km": 1}, GOOD | {"iri_m_km": 6, "length_km": 2}]
    answer = post(service, "/v1/models/laos/forecast?years=2", {"sections": sections, "summary": True}).json()
    assert [year["year"] for year in answer["summary"]] == [0, 1, 2]
    assert answer["summary"][0]["mean_iri_m_km"] == pytest.approx(5)
    brief = post(
        service, "/v1/models/laos/forecast?years=2&summary=true&yearly=false", {"sections": sections}
    )
    assert brief.json()["summary"] == answer["summary"]
    assert "predicted_iri_m_km" not in brief.json()["predictions"][0]


def test_requests_that_share_a_call_each_get_their_own_answer(service):
    def body(number):
        age_years = -1 if number % 50 == 0 else number / 40
        return {"sections": [GOOD | {"id": str(number), "age_years": age_years}] * (1 + number % 3)}

    async def burst():
        async with httpx.AsyncClient(base_url=service.url, timeout=120, trust_env=False) as client:
            return await asyncio.gather(*(client.post(IRI, json=body(number)) for number in range(300)))

    rows_before = service.metric("pavecast_rows_total", model="laos")
    answered = 0
    for number, reply in enumerate(asyncio.run(burst())):
        assert reply.status_code == (422 if number % 50 == 0 else 200)
        if reply.status_code == 200:
            got = [(row["id"], row["predicted_iri_m_km"]) for row in reply.json()["predictions"]]
            assert got == [(str(number), pytest.approx(dbst_iri(number / 40, 1e5)))] * (1 + number % 3)
            answered += len(got)
    assert service.metric("pavecast_rows_total", model="laos") - rows_before == answered


def test_a_network_of_100_000_sections_fits_in_one_request(service):
    ages = np.linspace(0, 14, 100_000)
    sections = [GOOD | {"id": f"section {n}", "age_years": age} for n, age in enumerate(ages.tolist())]
    predictions = post(service, IRI, {"sections": sections}).json()["predictions"]
    np.testing.assert_allclose([row["predicted_iri_m_km"] for row in predictions], dbst_iri(ages, 1e5))


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | st.just("ac"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*GOOD, "id", "x"]), inner),
)


@given(sections=ANY_JSON)
def test_any_json_is_answered_or_refused(service, sections):
    assert post(service, IRI, {"sections": sections, "on_error": "row"}).status_code in (200, 422)
