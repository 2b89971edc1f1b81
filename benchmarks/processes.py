"""Starts servers and commands, and loads servers with wrk on loopback."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

HERE = Path(__file__).resolve().parent
PEERS = HERE / "peers"
PAVECAST = [sys.executable, "-m", "pavecast"]
SERVE = [*PAVECAST, "serve", "--no-access-log", "--drain-s", "0", "--port"]
_SERVER_CORE, _CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
ON_ONE_CORE = ["taskset", "-c", str(_SERVER_CORE)]
_PEER_PACKAGES = {
    "mlserver": ["mlserver==1.7.1", "httptools", "onnxruntime"],
    "kserve": ["kserve==0.21.0", "onnxruntime"],
    "fastapi": ["fastapi", "uvicorn[standard]", "orjson", "onnxruntime"],
    "scripts": ["anfis-toolbox==0.2.2", "pandas", "polars", "onnxruntime"],
}
# The newest that each can run on. The others get ours.
_PEER_PYTHONS = {"mlserver": "3.12", "kserve": "3.13"}

Command = Sequence[str | Path]


def peer_python(name: str) -> Path:
    """The interpreter of that peer's own environment, which is made on first use."""
    folder = HERE.parent / ".venv-peers" / name
    if not (folder / "ready").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        python = _PEER_PYTHONS.get(name, sys.executable)
        subprocess.run([*uv, "venv", "--clear", "--python", python, folder], check=True)
        install = ["pip", "install", "--compile-bytecode", "--python", str(folder)]
        subprocess.run([*uv, *install, *_PEER_PACKAGES[name]], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


def run(command: Command) -> Usage:
    """Peak memory is sampled, as the kernel's own figure starts from this process's."""
    started, peak_bytes = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.returncode is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak_bytes = int(line.split()[1]) * 1024 if line.startswith("VmHWM") else peak_bytes
            time.sleep(0.003)
            process.poll()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - started, peak_bytes / 1e6)


class Post(NamedTuple):
    path: str
    body: bytes
    content_type: str = "application/json"
    json_length: int | None = None

    @property
    def headers(self) -> dict[str, str]:
        length = {"inference-header-content-length": str(self.json_length)} if self.json_length else {}
        return {"content-type": self.content_type} | length


class Load(NamedTuple):
    per_second: float
    p99_ms: float


@dataclass
class Server:
    port: int
    process: psutil.Process
    seconds_to_ready: float = 0

    def send(self, post: Post) -> bytes:
        return self.request("POST", post.path, post.body, post.headers)

    def request(
        self, method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            connection.request(method, path, body or None, headers or {})
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(f"{path} gave {response.status}: {response.read()[:300]!r}")
            return response.read()
        finally:
            connection.close()

    def memory_mb(self) -> float:
        return sum(each.memory_info().rss for each in [self.process, *self.process.children(True)]) / 1e6

    def load(self, post: Post, scratch: Path, seconds: int, connections: int = 16) -> Load:
        (scratch / "body").write_bytes(post.body)
        wrk = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout",
            "60s",
            "-s",
            str(HERE / "post.lua"),
        ]
        target = [f"http://127.0.0.1:{self.port}{post.path}", "--", str(scratch / "body")]
        wrk += [f"--header={name}: {value}" for name, value in post.headers.items()]
        output = subprocess.check_output(["taskset", "-c", str(_CLIENT_CORE), *wrk, *target])
        per_second, p99_ms, failures = json.loads(output.splitlines()[-1])
        if failures:
            raise ConnectionError(f"{failures} requests to {post.path} failed")
        # Let it finish what wrk left in flight.
        self.send(post)
        return Load(per_second, p99_ms)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def started(command: Command, ready_path: str = "/readyz") -> Iterator[Server]:
    """Run a server whose last argument is its port."""
    port, start = free_port(), time.perf_counter()
    with subprocess.Popen(
        [*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            server = Server(port, psutil.Process(process.pid))
            while not server.seconds_to_ready:
                if process.poll() is not None or time.perf_counter() - start > 120:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.01)
                with suppress(ConnectionError):
                    server.request("GET", ready_path)
                    server.seconds_to_ready = time.perf_counter() - start
            yield server
        finally:
            process.terminate()
