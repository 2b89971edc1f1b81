"""A real Prometheus scrapes the service, and answers what the dashboard and the alerts ask."""

import json
import re

import httpx
import pytest
import yaml

from tests.commands import ROOT, program
from tests.deployment.programs import free_port, is_ready, output_of, started
from tests.serving import running, wait_for

MONITORING = ROOT / "k8s/monitoring"
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
VARIABLES = {"job": ".+", "model": ".+", "index": "iri_m_km", "__rate_interval": "5m", "__range": "1h"}


def use(service):
    """Requests that move every metric."""
    good = {"surface": "ac", "age_years": 5, "annual_esal": 200_000}
    body = {"sections": [good, good | {"age_years": 60}, good | {"age_years": -1}], "on_error": "row"}
    for model in ("laos", "demo-laos"):
        assert service.client.post(f"/v1/models/{model}/iri", json=body).status_code == 200


@pytest.fixture(scope="module")
def query(service, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    scrape = {"job_name": "pavecast", "static_configs": [{"targets": [f"127.0.0.1:{service.port}"]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]

    def ask(expression):
        answer = httpx.post(f"http://127.0.0.1:{port}/api/v1/query", data={"query": expression})
        assert answer.is_success, answer.text
        return answer.json()["data"]["result"]

    with started(program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}", cwd=folder) as run:
        wait_for(lambda: is_ready(port, run, "/-/ready"))
        # A rate needs two scrapes that both came after a request.
        wait_for(lambda: use(service) or ask("max(changes(pavecast_failed_rows_total[5m])) >= 2"))
        yield ask


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_a_panel_shows_data(panel, query):
    for target in panel["targets"]:
        found = query(re.sub(r"\$(\w+)", lambda variable: VARIABLES[variable[1]], target["expr"]))
        assert any(series["value"][1] != "NaN" for series in found)


@pytest.mark.parametrize("file", ["alerts.yaml", "dashboard.json"])
def test_every_metric_that_is_named_exists(file, query):
    # Statuses such as 500 cannot be had on demand, so selectors by status are tried by name alone.
    selectors = set(re.findall(r'pavecast_\w+(?:\{flag="\w+"\})?', (MONITORING / file).read_text()))
    assert selectors
    assert [selector for selector in selectors if not query(selector)] == []


@pytest.mark.parametrize("workers", [1, 2])
def test_promtool_finds_no_fault_in_the_exposition(workers):
    promtool = program("promtool")
    with running("--workers", workers) as service:
        use(service)
        exposition = service.client.get("/metrics").text
    assert "pavecast_predicted_value_bucket" in exposition
    output_of(promtool, "check", "metrics", input=exposition)
