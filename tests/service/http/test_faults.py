"""Signals, lost processes, damaged bundles and a long run."""

import asyncio
import json
import os
import random
import re
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import SHIPPED, find_bundle
from pavecast_training.export.folder import write_bundle
from tests.commands import pavecast
from tests.serving import running, wait_for

IRI = "/v1/models/laos/iri"
GOOD = {"surface": "dbst", "age_years": 5, "cumulative_esal": 100_000}
LARGE = {"sections": [GOOD] * 20_000}


def request_bytes(body, path=IRI):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode()
        + content
    )


def spawned(process):
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("spawn_main" in " ".join(child.cmdline()))
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_under_load_finishes_every_accepted_request(workers):
    def keep_asking(service, body):
        """Until told to hang up. A dropped request raises."""
        with httpx.Client(base_url=service.url, timeout=120, trust_env=False) as client:
            for _ in range(100_000):
                reply = client.post(IRI, json=body)
                assert len(reply.json()["predictions"]) == len(body["sections"])
                if reply.headers.get("connection") == "close":
                    return True
        return False

    with running("--workers", workers, "--drain-s", 2) as service, ThreadPoolExecutor(5) as pool:
        whole = request_bytes({"sections": [GOOD]})
        with socket.create_connection(("127.0.0.1", service.port), timeout=60) as halfway:
            halfway.sendall(whole[:-5])
            loads = [pool.submit(keep_asking, service, body) for body in [{"sections": [GOOD]}] * 4 + [LARGE]]
            wait_for(lambda: service.metric("pavecast_rows_total") > 40_000)
            service.process.terminate()
            assert all(load.result() for load in loads)
            time.sleep(3)
            halfway.sendall(whole[-5:])
            assert halfway.recv(12) == b"HTTP/1.1 200"
        assert service.process.wait(60) == 0
        assert {entry["level"] for entry in service.log()} == {"info"}


def test_a_killed_worker_is_replaced_and_its_counts_are_kept():
    with running("--workers", 2) as service:
        service.client.post(IRI, json=LARGE, headers={"connection": "close"})
        killed = wait_for(lambda: len(found := spawned(service.process)) == 2 and found)
        orphans = [child for worker in killed for child in spawned(worker)]
        for worker in killed:
            worker.kill()
        wait_for(lambda: all(map(has_ended, killed + orphans)))
        assert httpx.post(
            service.url + IRI, json={"sections": [GOOD]}, timeout=60, trust_env=False
        ).is_success
        wait_for(lambda: len(spawned(service.process)) == 2)
        assert service.metric("pavecast_rows_total") == 20_001


def test_a_worker_that_is_killed_while_it_starts_is_replaced():
    with running("--workers", 2) as service:
        known = set(wait_for(lambda: len(found := spawned(service.process)) == 2 and found))
        doomed = next(iter(known))
        for _ in range(3):
            doomed.kill()
            [doomed] = wait_for(lambda: set(spawned(service.process)) - known)
            known.add(doomed)
        assert httpx.get(service.url + "/readyz", timeout=60, trust_env=False).is_success


def test_the_process_for_large_requests_is_replaced_too():
    with running() as service, ThreadPoolExecutor(1) as pool:
        service.client.post(IRI, json=LARGE)
        [helper] = spawned(service.process)
        helper.suspend()
        cut_off = pool.submit(service.client.post, IRI, json=LARGE)
        time.sleep(2)
        helper.kill()
        assert cut_off.result().status_code == 503
        assert service.client.post(IRI, json=LARGE).status_code == 200


def test_a_damaged_bundle_stops_the_start_by_name(tmp_path):
    shutil.copytree(SHIPPED / "laos", tmp_path / "district-4")
    (tmp_path / "district-4" / "ac.onnx").write_bytes(b"cut short")
    assert re.search(
        "district-4.*ac.onnx", pavecast("serve", "--models", tmp_path, status=2, timeout=60).stderr
    )


def test_a_model_that_cannot_predict_stops_the_start_by_name(tmp_path):
    laos = find_bundle("laos")
    broken = Bundle.sealed(
        laos.card.model_copy(update={"name": "mine"}), {**laos.files, "ac.onnx": b"no graph"}
    )
    write_bundle(broken, tmp_path / "mine", {}, overwrite=False)
    assert "mine cannot answer iri" in pavecast("serve", "--models", tmp_path, status=2, timeout=60).stderr


def test_workers_share_the_connections_and_end_with_their_supervisor():
    with running("--workers", 2) as service:
        second = pavecast("serve", "--workers", 2, "--port", service.port, status=2, timeout=60)
        assert "Cannot listen" in second.stderr
        workers = spawned(service.process)
        with ExitStack() as stack:
            for _ in range(40):
                stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            wait_for(lambda: all(len(worker.net_connections()) > 5 for worker in workers))
        service.process.kill()
        wait_for(lambda: all(map(has_ended, workers)))


def soak_case(chance):
    """A request that is never repeated, its status, and the IRIs that must come back."""
    ages = [chance.uniform(0, 14) for _ in range(chance.choices([1, 3, 50, 5000], [90, 9, 1, 0.01])[0])]
    rows = [GOOD | {"id": str(age), "age_years": age} for age in ages]
    right = [3.386 + 0.259 * age for age in ages]
    odd = f"x{chance.getrandbits(64)}"
    return chance.choices(
        [
            ({"sections": rows}, IRI, 200, right),
            ({"sections": [*rows, GOOD | {"surface": odd}], "on_error": "row"}, IRI, 200, [*right, None]),
            ({"sections": [*rows, GOOD | {"age_years": -ages[0] - 1}]}, IRI, 422, None),
            ({"sections": [GOOD | {odd: 1}]}, IRI, 422, None),
            ({"sections": rows}, f"{IRI}?{odd}=1", 422, None),
            ({"sections": rows[:1]}, f"/v1/models/{odd}/iri", 404, None),
            (odd.encode(), IRI, 400, None),
        ],
        [80, 4, 4, 3, 3, 3, 3],
    )[0]


async def soak_connection(port, count, seed):
    chance = random.Random(seed)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for _ in range(count):
        body, path, status, right = soak_case(chance)
        writer.write(request_bytes(body, path))
        head = await reader.readuntil(b"\r\n\r\n")
        answer = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
        assert int(head[9:12]) == status
        if right:
            got = [row["predicted_iri_m_km"] for row in answer["predictions"]]
            assert all(a == b or abs(a - b) < 1e-9 for a, b in zip(got, right, strict=True))
    writer.close()
    await writer.wait_closed()


def test_a_soak_of_good_and_bad_requests_gives_no_wrong_answer_and_flat_memory():
    each = int(os.environ.get("PAVECAST_SOAK_REQUESTS", 40_000)) // (4 * 16)

    async def quarter(port, number):
        connections = (soak_connection(port, each, 16 * number + seed) for seed in range(16))
        await asyncio.wait_for(asyncio.gather(*connections), 600)

    with running("--no-access-log") as service:
        megabytes = []
        for number in range(4):
            asyncio.run(quarter(service.port, number))
            megabytes.append(psutil.Process(service.process.pid).memory_info().rss / 1e6)
        assert service.metric("pavecast_requests_total", route="/v1/models/{name}/iri") == 64 * each
    print(f"Memory after each quarter, in MB: {megabytes}")
    assert megabytes[-1] < megabytes[0] + 10
