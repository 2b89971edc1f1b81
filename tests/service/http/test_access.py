"""Keys, and what the process may touch."""

import re

import pytest

from tests.commands import pavecast, program
from tests.serving import running

IRI = "/v1/models/laos/iri"
ONE = {"sections": [{"id": "private-id", "surface": "dbst", "age_years": 5, "cumulative_esal": 100_000}]}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_bytes(b"\xef\xbb\xbfkey-of-file\r\n\r\n# not-a-key\r\n")
    with running(
        env={"PAVECAST_API_KEYS": "key-one, key-two", "PAVECAST_API_KEYS_FILE": str(keys)}
    ) as started:
        yield started


def test_it_listens_on_loopback_by_default(service):
    assert service.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("key", ["key-one", "key-two", "key-of-file"])
def test_each_key_works_in_either_header(guarded, key):
    for headers in ({"authorization": f"Bearer {key}"}, {"x-api-key": key}):
        assert guarded.client.post(IRI, json=ONE, headers=headers).status_code == 200


@pytest.mark.parametrize(
    "offered", ["Bearer", "Bearer key-on", "Basic key-one", "Bearer # not-a-key", "key-one"]
)
def test_a_wrong_key_is_refused(guarded, offered):
    reply = guarded.client.post(IRI, json=ONE, headers={"authorization": offered})
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_every_documented_route_but_the_probes_and_metrics_needs_a_key(guarded):
    assert guarded.client.get("/schema/openapi.json").status_code == 401
    paths = guarded.client.get("/schema/openapi.json", headers={"x-api-key": "key-one"}).json()["paths"]
    answered = {
        path
        for path, methods in paths.items()
        for method in methods
        if guarded.client.request(method, re.sub(r"\{\w+\}", "laos", path)).status_code != 401
    }
    assert answered == {"/healthz", "/readyz", "/metrics", "/v2/health/live", "/v2/health/ready"}


def test_logs_hold_no_body_and_no_key(guarded):
    headers = {"x-api-key": "key-one", "x-request-id": "trace-7"}
    assert (
        guarded.client.post(IRI + "?key=key-two", json=ONE, headers=headers).headers["x-request-id"]
        == "trace-7"
    )
    guarded.client.get("/readyz")
    [entry] = [entry for entry in guarded.log() if entry.get("request_id") == "trace-7"]
    assert (entry["route"], entry["model"], entry["status"]) == ("/v1/models/{name}/iri", "laos", 422)
    assert not re.search("key-one|key-two|key-of-file|private-id", guarded.log_file.read_text())


def test_a_key_setting_with_no_key_does_not_leave_the_service_open(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    for name, words in (("empty", "holds no key"), ("absent", "Cannot read")):
        assert words in pavecast("serve", "--api-keys-file", tmp_path / name, status=2, timeout=60).stderr
    monkeypatch.setenv("PAVECAST_API_KEYS", "")
    assert "holds no key" in pavecast("serve", status=2, timeout=60).stderr


def test_it_opens_no_connection_and_no_file_that_a_caller_names(tmp_path):
    trace = tmp_path / "trace"
    strace = [
        program("strace"),
        "-Df",
        "--seccomp-bpf",
        "-o",
        trace,
        "-e",
        "%file,connect,sendto,sendmsg,bind",
    ]
    with running(prefix=strace) as service:
        csv = "surface,age_years,annual_esal\nac,5,1000\n"
        for accept in ("text/csv", "application/json"):
            assert service.client.post(
                IRI, content=csv, headers={"content-type": "text/csv", "accept": accept}
            ).is_success
        for path in ("/v1/models/{}", "/v1/models/laos/fis/{}", "/v2/models/{}", "/web/{}"):
            for name in ("callers-name", "..%2Fcallers-name"):
                assert service.client.get(path.format(name)).status_code == 404
        assert service.client.post("/v1/models/callers-name/iri", json=ONE).status_code == 404
    calls = trace.read_text().splitlines()
    assert any("model.json" in call for call in calls)
    assert [call for call in calls if "callers-name" in call and "send" not in call] == []
    addressed = [call for call in calls if "sa_family=AF_INET" in call]
    assert len(addressed) == 1
    assert "bind(" in addressed[0]
