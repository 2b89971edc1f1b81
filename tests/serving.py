"""Runs the real service on loopback."""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.commands import PAVECAST


@dataclass
class Service:
    url: str
    process: subprocess.Popen
    client: httpx.Client
    log_file: Path

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def resident_mb(self):
        """Of all its processes. Libraries that they share count in each, so this errs on the high side."""
        worker, total = psutil.Process(self.process.pid), 0
        for process in (worker, *worker.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 1e6

    def with_peak_mb(self, work):
        peak_mb = self.resident_mb()
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(work)
            while wait([done], timeout=0.01).not_done:
                peak_mb = max(peak_mb, self.resident_mb())
        return done.result(), peak_mb

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(0.02)
    return found


@contextmanager
def running(*flags, env=None, prefix=()):
    """`pavecast serve` on a free port. `prefix` is a command to run it under."""
    variables = os.environ | {"PAVECAST_PORT": "0", "PAVECAST_DRAIN_S": "0"} | (env or {})
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        log_file = Path(log.name)
        process = subprocess.Popen([*prefix, *PAVECAST, "serve", *map(str, flags)], env=variables, stderr=log)
        try:
            wait_for(lambda: "\n" in log_file.read_text() or process.poll() is not None)
            assert log_file.read_text().startswith("{"), log_file.read_text()
            url = json.loads(log_file.read_text().splitlines()[0])["url"]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                assert client.get("/readyz").status_code == 200
                yield Service(url, process, client, log_file)
        finally:
            process.terminate()
            try:
                process.wait(90)
            finally:
                process.kill()
