"""The OpenAPI document, and the routes that describe models."""

import os
import subprocess
import sys

import jsonschema
import pytest

from pavecast.bundles.catalog import find_bundle


def test_every_example_fits_its_schema_and_is_answered_as_shown(service):
    document = service.client.get("/schema/openapi.json").json()
    posts = {path: methods["post"] for path, methods in document["paths"].items() if "post" in methods}
    assert {"/v1/models/ltpp/iri", "/v1/models/ltpp/forecast", "/v1/models/nh148n/lanes"} < posts.keys()
    for path, operation in posts.items():
        asked = operation["requestBody"]["content"]["application/json"]
        answered = operation["responses"]["200"]["content"]["application/json"]
        in_path = {each["name"]: each["example"] for each in operation["parameters"] if each["in"] == "path"}
        reply = service.client.post(path.format(**in_path), json=asked["example"])
        assert reply.status_code == 200, reply.text
        jsonschema.validate(asked["example"], asked["schema"] | {"components": document["components"]})
        jsonschema.validate(reply.json(), answered["schema"])
        # A programme's answer is not shown, since describing the service would then run the solver.
        assert in_path or path.endswith("/plan") or reply.json() == answered["example"]


def test_schemathesis_finds_no_crash_and_no_mismatch(service, tmp_path):
    pytest.importorskip("schemathesis")
    # A schema cannot say "one form of traffic" or "columns of equal length", so some requests that fit it
    # are rightly refused; every other check applies.
    command = "run --checks all --exclude-checks positive_data_acceptance --max-examples 20 --seed 1"
    demos = ["--exclude-path-regex", "/(demo-[a-z0-9]+|laos)/", "--generation-database", "none"]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "schemathesis.cli",
            *command.split(),
            *demos,
            f"{service.url}/schema/openapi.json",
        ],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
    )
    assert done.returncode == 0, done.stdout
    assert "passed" in done.stdout


def test_the_listing_and_the_card(service):
    listed = {model["name"]: model for model in service.client.get("/v1/models").json()["models"]}
    assert {name for name, model in listed.items() if model["synthetic"]} == {"demo-laos", "demo-highway40"}
    assert (listed["ltpp"]["jobs"], listed["nh148n"]["jobs"]) == (["iri", "forecast"], ["lanes"])
    card = service.client.get("/v1/models/ltpp").json()
    assert card.items() >= find_bundle("ltpp").card.model_dump(mode="json").items()


def test_a_descriptor_is_served_as_stored(service):
    assert service.client.get("/v1/models/ltpp/fis/ac").content == find_bundle("ltpp").files["ac.fis.json"]
    assert "chip_seal" in service.client.get("/v1/models/ltpp/fis/dbst").json()["detail"]


def test_the_rules_explain_the_prediction(service):
    body = {"sections": [{"surface": "dbst", "age_years": 5, "cumulative_esal": 1e5}]}
    [explained] = service.client.post("/v1/models/demo-laos/rules", json=body).json()["explanations"]
    [predicted] = service.client.post("/v1/models/demo-laos/iri", json=body).json()["predictions"]
    blended = sum(rule["strength"] * rule["output"] for rule in explained["rules"])
    assert blended == pytest.approx(predicted["predicted_iri_m_km"])
