"""What /metrics counts."""

import httpx
import numpy as np
import pytest
from litestar.testing import TestClient

from pavecast.bundles.catalog import find_bundle
from pavecast.http.app import create_app
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.tally import VALUE_BUCKETS
from pavecast.http.settings import Settings
from tests.serving import running

IRI = "/v1/models/laos/iri"
ROUTE = "/v1/models/{name}/iri"
GOOD = {"surface": "dbst", "age_years": 5, "cumulative_esal": 100_000}


@pytest.mark.parametrize("workers", [1, 2])
def test_totals_are_right(workers):
    ages = [0.3 * step for step in range(60)]
    with running("--workers", workers, "--max-rows", 5) as service:

        def post(path, sections, **options):
            """On a new connection each time, so that every worker gets some."""
            return httpx.post(
                service.url + path, json={"sections": sections, **options}, trust_env=False, timeout=60
            )

        rows = [post(IRI, [GOOD | {"age_years": age}]).json()["predictions"][0] for age in ages]
        post(IRI, [GOOD] * 6)
        post(IRI, [GOOD, {}])
        post(IRI, [{}, {}], on_error="row")
        post("/v1/models/nope/iri", [GOOD])
        post("/nowhere", [GOOD])

        counts = {
            status: service.metric("pavecast_requests_total", route=ROUTE, status=status)
            for status in ("200", "404", "413", "422")
        }
        assert counts == {"200": 61, "404": 1, "413": 1, "422": 1}
        assert service.metric("pavecast_requests_total", route="unmatched", status="404") == 1
        assert service.metric("pavecast_request_duration_seconds_count", route=ROUTE) == 64
        assert 'le="0.00025"' in service.client.get("/metrics").text
        assert service.metric("pavecast_rows_total", model="laos", job_name="iri") == 60
        assert service.metric("pavecast_failed_rows_total", model="laos") == 3
        flagged = sum("extrapolated" in row["flags"] for row in rows)
        assert service.metric("pavecast_flagged_rows_total", flag="extrapolated") == flagged > 0
        values = np.array([row["predicted_iri_m_km"] for row in rows])
        assert service.metric("pavecast_predicted_value_sum", index="iri_m_km") == pytest.approx(values.sum())
        for edge in VALUE_BUCKETS[8:15]:
            assert (
                service.metric("pavecast_predicted_value_bucket", le=str(float(edge)))
                == (values <= edge).sum()
            )
        assert (
            service.metric("pavecast_model_info", model="laos", version=find_bundle("laos").card.version) == 1
        )


def test_callers_cannot_make_labels_or_steer_headers(service):
    for method in ("GET", "POST", "PATCH"):
        for path in (
            "/made-up",
            "/v1/models/made-up",
            "/v1/models/made-up/iri",
            "/v2/models/laos/versions/made-up",
        ):
            reply = service.client.request(method, path, headers={"x-request-id": 'made-up "id"'})
            assert "made-up" not in reply.headers["x-request-id"]
    assert "made-up" not in service.client.get("/metrics").text


def test_a_crash_is_counted_and_logged_without_its_text(monkeypatch, capsys):
    endpoints = Endpoints({"laos": find_bundle("laos")}, Settings())

    def crash(*_):
        raise RuntimeError("quotes the body")

    monkeypatch.setattr(endpoints.get("laos", "iri").job, "predict", crash)
    with TestClient(create_app(endpoints, Metrics(endpoints))) as client:
        reply = client.post(IRI, json={"sections": [GOOD]})
        assert f'pavecast_requests_total{{route="{ROUTE}",status="500"}} 1.0' in client.get("/metrics").text
    log = capsys.readouterr().err
    assert reply.headers["x-request-id"] in reply.json()["detail"]
    assert f'"request_id":"{reply.headers["x-request-id"]}","exception":"RuntimeError"' in log
    assert "quotes the body" not in log + reply.text
