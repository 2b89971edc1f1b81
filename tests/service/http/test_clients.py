"""The HTTP clients that agencies run, on their defaults."""

import gzip
import json
import os
import shutil
import socket
import subprocess
import zlib
from pathlib import Path

import pytest

from tests.commands import program
from tests.serving import running
from tests.test_docs import blocks

CLIENTS = Path(__file__).with_name("clients")
IRI = "/v1/models/ltpp/iri"
SECTION = {"id": "A1", "surface": "ac", "age_years": 9, "annual_esal": 250_000}
BODY = json.dumps({"sections": [SECTION]})
# As Java's HttpClient sends them.
UPGRADE = "Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"


def answers(*command, **options):
    variables = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def expected(service):
    return service.client.post(IRI, content=BODY).raise_for_status().json()


def test_the_manuals_java_example(service, expected, tmp_path):
    program("javac")
    (source,) = blocks("docs/http.md", "java")
    (tmp_path / "Predict.java").write_text(source.replace(":8000", f":{service.port}"))
    assert answers(program("java"), tmp_path / "Predict.java") == [expected]


def test_node(service, expected):
    assert answers(program("node"), CLIENTS / "predict.mjs", service.url + IRI, BODY) == [expected] * 2


def test_dotnet(service, expected, tmp_path, monkeypatch):
    dotnet, project = program("dotnet"), shutil.copytree(CLIENTS, tmp_path / "project")
    monkeypatch.setenv("DOTNET_CLI_HOME", str(tmp_path))
    for name in (
        "CLI_TELEMETRY_OPTOUT",
        "CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE",
        "SYSTEM_GLOBALIZATION_INVARIANT",
    ):
        monkeypatch.setenv(f"DOTNET_{name}", "1")
    monkeypatch.setenv("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false")
    subprocess.run([dotnet, "build", "--disable-build-servers", "-o", "out"], cwd=project, check=True)
    assert answers(dotnet, project / "out/predict.dll", service.url + IRI, BODY) == [expected] * 2


def test_curl_that_offers_http2(service, expected):
    assert answers(program("curl"), "-s", "--http2", service.url + IRI, "-d", BODY) == [expected]


@pytest.mark.parametrize("piece_bytes", [1, 50, 10_000])
def test_an_offer_to_upgrade_is_declined_however_its_bytes_arrive(service, expected, piece_bytes):
    head = f"POST {IRI} HTTP/1.1\r\nHost: localhost\r\n{UPGRADE}"
    sized = f"{head}Content-Length: {len(BODY)}\r\n\r\n{BODY}"
    chunked = f"{head}Transfer-Encoding: chunked\r\n\r\n{len(BODY):x}\r\n{BODY}\r\n0\r\n\r\n"
    sent = f"{sized}{chunked}GET /readyz HTTP/1.1\r\nHost: a\r\n{UPGRADE}Connection: close\r\n\r\n".encode()
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(sent), piece_bytes):
            connection.sendall(sent[start : start + piece_bytes])
        with connection.makefile("rb") as file:
            replies = file.read().split(b"HTTP/1.1 200 OK")[1:]
    assert [json.loads(x.partition(b"\r\n\r\n")[2]) for x in replies] == [expected, expected, {"ready": True}]


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
@pytest.mark.parametrize("count", [1, 30_000])
def test_a_compressed_body_is_read(service, expected, coding, pack, count):
    packed, headers = pack(json.dumps({"sections": [SECTION] * count}).encode()), {"content-encoding": coding}
    rows = service.client.post(IRI, content=packed, headers=headers).json()["predictions"]
    assert (len(rows), rows[-1]["id"]) == (count, "A1")
    assert rows[-1]["predicted_iri_m_km"] == pytest.approx(expected["predictions"][0]["predicted_iri_m_km"])
    for damaged in (packed[:-6], packed + b"more", BODY):
        assert service.client.post(IRI, content=damaged, headers=headers).status_code == 400


def test_a_compressed_file_is_read_within_the_unpacked_limit():
    headers = {"content-encoding": "gzip", "content-type": "text/csv"}
    with running("--max-unpacked-mb", 1) as service:
        small, large = (
            service.client.post(IRI, content=gzip.compress(text), headers=headers)
            for text in (b"surface,age_years,annual_esal\nac,1,1\n", b" " * 1_000_001)
        )
    assert (small.status_code, large.status_code) == (200, 413)
    assert "unpacks to more than 1,000,000 bytes" in large.text


def test_head_is_answered_wherever_get_is(service):
    paths = service.client.get("/schema/openapi.json").json()["paths"]
    fixed = [path for path, methods in paths.items() if "get" in methods and "{" not in path]
    for path in (*fixed, "/", "/web/main.js", "/v1/models/ltpp", "/v2/models/ltpp/ready", "/v1/models/nope"):
        got, head = service.client.get(path), service.client.head(path)
        assert (head.status_code, head.content) == (got.status_code, b""), path
        assert head.headers["content-type"] == got.headers["content-type"]
        assert path == "/metrics" or head.headers["content-length"] == got.headers["content-length"]
