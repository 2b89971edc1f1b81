"""Two replicas behind nginx restart in turn under load."""

import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx

from tests.commands import ROOT, program
from tests.deployment.programs import free_port, is_ready, started
from tests.serving import running, wait_for

CLIENTS = 8
MOST_REQUESTS_EACH = 50_000
PATH = "/v1/models/laos/iri"


def documented_nginx(folder, port, replica_ports):
    """The manual's configuration, moved to these ports and this folder."""
    (text,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    for written, free in zip((8080, 8001, 8002), (port, *replica_ports), strict=True):
        text = text.replace(f"127.0.0.1:{written}", f"127.0.0.1:{free}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    places = "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
    # Root's workers would otherwise run as nobody, who cannot enter the folder.
    user = "user root;" if os.geteuid() == 0 else ""
    whole = f"{user} daemon off; pid pid; events {{}} http {{ access_log off; {places}\n{text} }}"
    (folder / "nginx.conf").write_text(whole)
    return [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "errors.log"]


def ask_until(stop, port, body, expected):
    """One client, which never tries again."""
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        for _ in range(MOST_REQUESTS_EACH):
            answer = client.post(PATH, json=body)
            assert (answer.status_code, answer.content) == (200, expected)
            if stop.wait(0.002):
                return
    raise AssertionError("the load ended before the restarts did")


def test_restarting_each_replica_in_turn_loses_no_request(service, tmp_path):
    port, *replica_ports = free_port(), free_port(), free_port()
    nginx = documented_nginx(tmp_path, port, replica_ports)
    # The last client's requests are large, so that one is under way at each restart.
    bodies = [
        {"sections": [{"surface": "ac", "age_years": client, "annual_esal": 200_000}] * sections}
        for client, sections in enumerate([1] * (CLIENTS - 1) + [10_000])
    ]
    stop = threading.Event()
    with ExitStack() as stack:

        def replica(on):
            return stack.enter_context(running("--port", on, "--drain-s", 1))

        def wait_until_in_use(replica):
            wait_for(lambda: replica.log_file.read_text().count('"status":200') > 200)

        replicas = [replica(on) for on in replica_ports]
        proxy = stack.enter_context(started(*nginx))
        wait_for(lambda: is_ready(port, proxy))
        expected = [service.client.post(PATH, json=body).content for body in bodies]
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(stop.set)
        clients = [pool.submit(ask_until, stop, port, *pair) for pair in zip(bodies, expected, strict=True)]
        for old in replicas:
            wait_until_in_use(old)
            old.process.terminate()
            assert old.process.wait(60) == 0
            new = replica(old.port)
            wait_until_in_use(new)
        stop.set()
        for client in clients:
            client.result()
    troubles = (tmp_path / "errors.log").read_text()
    assert "Connection refused" in troubles, "nginx never met a stopped replica"
    assert "prematurely closed" not in troubles, "only nginx's second try saved an accepted request"
