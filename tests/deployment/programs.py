"""Runs the outside programs that a deployment is made of."""

import socket
import subprocess
from contextlib import contextmanager

import httpx

SECTIONS_CSV = "id,surface,age_years,annual_esal,iri_m_km\nA1,ac,5,200000,3.1\nA2,ac,9,120000,4.2\n"


def output_of(*command, status=0, stderr=subprocess.PIPE, **options):
    done = subprocess.run([*map(str, command)], stdout=subprocess.PIPE, stderr=stderr, text=True, **options)
    assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done.stdout


@contextmanager
def started(*command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_ready(port, process, path="/readyz"):
    assert process.poll() is None, "it ended before it was ready"
    try:
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False).is_success
    except httpx.TransportError:
        return False
