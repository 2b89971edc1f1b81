"""Clients that leave, small uploads beside large ones, and the temporary folder."""

import json
import socket
from contextlib import contextmanager

import psutil
import pytest

from pavecast.tables.formats import XLSX
from tests.commands import program
from tests.service.http.test_faults import has_ended, spawned
from tests.serving import running, wait_for

HEADER, ROW = "surface,age_years,annual_esal,iri_m_km\n", "ac,5,100000,2.1\n"


def upload(service, rows=1, accept="text/csv", path="ltpp/iri"):
    headers = {"content-type": "text/csv", "accept": accept}
    return service.client.post(f"/v1/models/{path}", content=HEADER + ROW * rows, headers=headers)


@contextmanager
def slow_upload(service, scratch, rows):
    """A workbook that takes minutes. It gives the process that has begun to write it."""
    body = HEADER + ROW * rows
    head = "POST /v1/models/ltpp/forecast?years=50 HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(
            f"{head}Accept: {XLSX.media_type}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        written = wait_for(lambda: [path for path in scratch.glob("*/tmp*") if path.stat().st_size])
        yield psutil.Process(int(written[0].relative_to(scratch).parts[0].split("-")[1]))


@pytest.mark.parametrize("rows", [100_000, 30_000], ids=["a large body", "a small body"])
def test_a_small_upload_passes_a_slow_one_which_stops_when_its_client_leaves(tmp_path, rows):
    with running(env={"TMPDIR": str(tmp_path)}) as service:
        with slow_upload(service, tmp_path, rows) as busy:
            assert upload(service).status_code == upload(service, accept=XLSX.media_type).status_code == 200
            assert service.metric("pavecast_rows_total", job_name="forecast") == 0
            assert not has_ended(busy)
        wait_for(lambda: service.metric("pavecast_requests_total", status="499") == 1, 10)
        assert has_ended(busy)
        assert list(tmp_path.iterdir()) == []
        assert upload(service, 100_000).text.count("\n") == 100_001
    assert list(tmp_path.iterdir()) == []


def test_work_ends_and_clears_up_when_its_worker_is_killed(tmp_path):
    with running(env={"TMPDIR": str(tmp_path)}) as service, slow_upload(service, tmp_path, 100_000) as busy:
        service.process.kill()
        wait_for(lambda: has_ended(busy), 20)
    assert list(tmp_path.iterdir()) == []


def test_replaced_workers_leave_no_files(tmp_path):
    with running("--workers", 2, env={"TMPDIR": str(tmp_path)}) as service:
        first = wait_for(lambda: len(found := spawned(service.process)) == 2 and found)[0]
        first.kill()
        wait_for(lambda: len(set(spawned(service.process)) - {first}) == 2)
        assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("rows", "accept"), [(3000, XLSX.media_type), (30_000, "text/csv")], ids=["scratch files", "the answer"]
)
def test_a_full_temporary_folder_gives_503_and_is_left_empty(tmp_path, rows, accept):
    # No file may grow past a megabyte.
    with running(env={"TMPDIR": str(tmp_path)}, prefix=[program("prlimit"), "--fsize=1000000"]) as service:
        refused = upload(service, rows, accept, "ltpp/forecast?years=50")
        assert (refused.status_code, "temporary folder" in json.loads(refused.text)["detail"]) == (503, True)
        assert upload(service).status_code == 200
        assert list(tmp_path.iterdir()) == []
