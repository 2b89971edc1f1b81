"""Limits, overload and clients that stall."""

import io
import json
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import polars as pl
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast import InputError
from pavecast.json_tables.parsing import check_nesting
from pavecast.tables.formats import ARROW_STREAM, PARQUET, XLSX
from tests.commands import ROOT
from tests.serving import running, wait_for

CASES = ROOT / "tests/service/tables/cases"
IRI = "/v1/models/laos/iri"
GOOD = {"surface": "dbst", "age_years": 5, "cumulative_esal": 100_000}
ONE = {"sections": [GOOD]}


def columns(count):
    return {"sections": {name: [value] * count for name, value in GOOD.items()}}


def sent(service, head_and_body):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=30)
    connection.sendall(head_and_body)
    return connection


def head(length, path=IRI):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def swollen_workbook():
    plain, packed = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            with target.open(name, "w") as part:
                part.write(source.read(name))
                for _ in range(300 if "worksheets/sheet" in name else 0):
                    part.write(b" " * 1_000_000)
    return packed.getvalue()


def packed(form, **columns):
    """A table of 20,000 rows whose cells repeat, so that it packs to almost nothing."""
    file, cells = io.BytesIO(), {name: [value] for name, value in (GOOD | columns).items()}
    table = pl.DataFrame(cells)[[0] * 20_000]
    table.write_parquet(file) if form == "parquet" else table.write_ipc_stream(file, compression="zstd")
    return file.getvalue()


@pytest.fixture(scope="module")
def capped():
    with running() as started:
        yield started


PAST_THE_LIMITS = {
    "bytes": (IRI, "application/json", lambda: b" " * 64_000_001, 413, "64 MB"),
    "bytes of no stated length": (IRI, "text/csv", lambda: iter([b" " * 1_000_000] * 65), 413, "64 MB"),
    "rows": (
        IRI,
        "application/json",
        lambda: b'{"sections":[' + b"{}," * 21_000_000 + b"{}]}",
        413,
        "600 MB of memory",
    ),
    "cells": (
        IRI,
        "application/json",
        lambda: b'{"sections":{"aadt":[' + b"0," * 31_000_000 + b"0]}}",
        413,
        "1,000,000",
    ),
    "small lists": (
        IRI,
        "application/json",
        lambda: b'{"sections":[' + (b"[" + b"[0]," * 30 + b"0],") * 500_000 + b"0]}",
        413,
        "600 MB of memory",
    ),
    "rows of a file": (
        IRI,
        "text/csv",
        lambda: b"surface,age_years,annual_esal\n" + b"ac,1,1\n" * 9_000_000,
        413,
        "1,000,000",
    ),
    "section-years": (
        "/v1/models/laos/forecast?years=50",
        "application/json",
        lambda: json.dumps(columns(100_001)),
        413,
        "5,000,000",
    ),
    "nesting": (IRI, "application/json", lambda: b'{"sections":' + b"[" * 100_000, 422, "32 deep"),
    "nesting in a file": (IRI, "application/jsonl", lambda: b'{"a":' * 1_000_000, 422, "32 deep"),
    "unpacked size": (IRI, XLSX.media_type, swollen_workbook, 413, "256"),
    "a repeated binary cell": (
        IRI,
        PARQUET.media_type,
        (CASES / "repeated-binary.parquet").read_bytes,
        413,
        "split it",
    ),
    "shared text in Arrow": (
        IRI,
        ARROW_STREAM.media_type,
        lambda: packed("arrows", note="x" * 200_000),
        413,
        "split it",
    ),
    "short rows under a wide header": (
        IRI,
        "text/csv",
        lambda: b"surface,age_years,annual_esal" + b",a" * 16_000 + b"\n" + b"ac\n" * 200_000,
        413,
        "split it",
    ),
    "keys of their own": (
        IRI,
        "application/jsonl",
        lambda: b"\n".join(b'{"k%d":1}' % key for key in range(50_000)),
        413,
        "split it",
    ),
    "tensor shape": (
        "/v2/models/laos/infer",
        "application/json",
        lambda: b'{"inputs":[{"name":"aadt","datatype":"FP64","shape":[999999999999]}]}',
        413,
        "1,000,000",
    ),
}


@pytest.mark.parametrize("case", PAST_THE_LIMITS)
def test_input_past_a_limit_is_refused_within_the_memory_cap(capped, case):
    path, media_type, content, status, words = PAST_THE_LIMITS[case]
    headers = {"content-type": media_type, "accept": "text/csv"}
    reply, peak_mb = capped.with_peak_mb(lambda: capped.client.post(path, content=content(), headers=headers))
    assert peak_mb < 2**30 / 1e6
    assert (reply.status_code, words in reply.text) == (status, True), reply.text
    assert capped.client.post(IRI, json=ONE).status_code == 200


def test_an_answer_far_larger_than_its_request_is_streamed_or_refused():
    names = ["surface", "age_years", "annual_esal", *(f"{at}".ljust(500, "h") for at in range(40))]
    content = (",".join(names) + "\n" + ("ac,1,1" + ",1" * 40 + "\n") * 40_000).encode()

    def sent_to(service):
        headers = {"content-type": "text/csv", "accept": "application/jsonl"}
        with service.client.stream("POST", IRI, content=content, headers=headers) as reply:
            return reply.status_code, sum(piece.count(b"\n") for piece in reply.iter_raw())

    with running() as service:
        answered, peak_mb = service.with_peak_mb(lambda: sent_to(service))
    assert answered == (200, 40_000)
    assert peak_mb < 600
    with running("--max-answer-mb", 50) as service:
        assert sent_to(service)[0] == 413
        assert service.client.post(IRI, json=columns(20_000)).status_code == 200


def test_bad_rows_of_every_batch_are_counted_and_named():
    request = columns(40_000)
    request["sections"]["age_years"][7] = -1
    request["sections"]["surface"][39_999] = "gravel"
    with running() as service:
        refused = service.client.post("/v1/models/laos/forecast?years=30", json=request).json()
    assert [(one["row"], one["field"]) for one in refused["errors"]] == [
        (7, "age_years"),
        (39_999, "surface"),
    ]


def test_a_million_bad_rows_give_a_short_answer(capped):
    reply = capped.client.post(IRI, content=b'{"sections":[' + b'{"aadt":"x"},' * 999_999 + b"{}]}")
    assert len(reply.json()["errors"]) == 100
    assert "999,999 more" in reply.json()["detail"]


def test_limits_can_be_set_by_flag_and_by_variable():
    with running("--max-rows", 2, env={"PAVECAST_MAX_BODY_MB": "0.001"}) as service:
        assert [service.client.post(IRI, json=columns(n)).status_code for n in (2, 3)] == [200, 413]
        two_of_three_lanes = {"sections": [{}, {}], "on_error": "row"}
        assert service.client.post("/v1/models/nh148n/lanes", json=two_of_three_lanes).status_code == 413
        with sent(service, head(1001)) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"


NESTED = st.recursive(
    st.text('[]{},"\\a', max_size=4) | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(st.text('[,"', max_size=2), inner, max_size=5)
    ),
)


def depth_of(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@given(NESTED)
def test_nesting_is_measured_as_a_parser_would_see_it(value):
    text, depth = json.dumps(value).encode(), depth_of(value)
    check_nesting(text, depth)
    if depth:
        with pytest.raises(InputError):
            check_nesting(text, depth - 1)


def test_small_requests_are_answered_while_a_large_one_is_stuck():
    with running() as service, ThreadPoolExecutor(1) as pool:
        service.client.post(IRI, json=columns(20_000))
        children = psutil.Process(service.process.pid).children()
        for child in children:
            child.suspend()
        try:
            large = pool.submit(service.client.post, IRI, json=columns(100_000))
            for _ in range(100):
                assert service.client.get("/readyz").status_code == 200
                assert service.client.post(IRI, json=ONE).status_code == 200
            assert not large.done()
        finally:
            for child in children:
                child.resume()
        assert len(large.result().json()["predictions"]["flags"]) == 100_000


@pytest.mark.parametrize(
    ("flag", "value", "probe"), [("--max-buffered-mb", 5, columns(20_000)), ("--max-requests", 1, ONE)]
)
def test_overload_gives_503_until_the_client_that_caused_it_has_gone(flag, value, probe):
    with running(flag, value) as service:
        with sent(service, head(31_000_000)[:-2] + b"Expect: 100-continue\r\n\r\n") as hog:
            assert hog.recv(12) == b"HTTP/1.1 100"
            hog.sendall(b" " * 30_000_000)
            busy = wait_for(
                lambda: (reply := service.client.post(IRI, json=probe)).status_code == 503 and reply
            )
            assert busy.headers["retry-after"] == "1"
            assert service.client.get("/readyz").status_code == 200
        wait_for(lambda: service.client.post(IRI, json=probe).status_code == 200)
        assert service.metric("pavecast_requests_total", status="499") == 1


def test_clients_that_stall_are_dropped():
    forecast = json.dumps(columns(20_000)).encode()
    stalls = [
        b"",
        b"POST /v1/mod",
        head(100) + b"{",
        head(len(forecast), "/v1/models/laos/forecast?years=50") + forecast,
    ]
    with running("--client-timeout-s", 1) as service:
        connections = [sent(service, stall) for stall in stalls]
        ports = {connection.getsockname()[1] for connection in connections}
        wait_for(lambda: sum(entry["message"] == "request" for entry in service.log()) == 2)
        held = psutil.Process(service.process.pid).net_connections
        wait_for(lambda: not ports & {each.raddr.port for each in held() if each.raddr})
        for connection in connections:
            connection.close()


def test_an_endless_head_is_cut_off(service):
    with sent(service, b"GET / HTTP/1.1\r\nX-Long: " + b"a" * 70_000) as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"
