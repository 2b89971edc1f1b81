"""Builds the Dockerfile with buildah and runs the image. Debian with Python stands in for the base image."""

import json
import os
import shutil
import ssl
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from tests.commands import ROOT, pavecast, program
from tests.deployment.programs import SECTIONS_CSV, free_port, is_ready, output_of, started
from tests.serving import wait_for

USER_ID = 10001


class Container:
    """buildah's `run` leaves the entry point, the command and the health check to its caller."""

    def __init__(self, buildah, folder):
        self.buildah = buildah
        self.name = output_of(*buildah, "from", "--pull-never", "pavecast").strip()
        self.root = Path(output_of(*buildah, "mount", self.name).strip())
        self.config = json.loads(output_of(*buildah, "inspect", self.name))["Docker"]["config"]
        self.mounts = {"/tmp": folder / "tmp", "/data": folder / "data", "/models": folder / "models"}
        for mount in self.mounts.values():
            mount.mkdir()
            mount.chmod(0o777)

    def command(self, *words, **variables):
        volumes = [f"--volume={outside}:{inside}" for inside, outside in self.mounts.items()]
        settings = [f"--env={name}={value}" for name, value in variables.items()]
        return [*self.buildah, "run", "--isolation=chroot", *volumes, *settings, self.name, "--", *words]

    def pavecast(self, *arguments, **variables):
        return self.command(*self.config["Entrypoint"], *(arguments or self.config["Cmd"]), **variables)

    def check_health(self, port, status):
        output_of(*self.command(*self.config["Healthcheck"]["Test"][1:], PAVECAST_PORT=port), status=status)

    @contextmanager
    def serving(self, **variables):
        port = free_port()
        with started(*self.pavecast(PAVECAST_HOST="127.0.0.1", PAVECAST_PORT=port, **variables)) as runner:
            wait_for(lambda: is_ready(port, runner))
            inside = psutil.Process(runner.pid).children(recursive=True)
            server = next(process for process in inside if process.name() == "pavecast")
            try:
                assert server.uids().effective == USER_ID
                yield port
            finally:
                server.terminate()
            assert runner.wait(90) == 0


def stand_in(buildah):
    """Make the image `stand-in`, which reaches packages as this machine does."""
    mirrors = output_of(program("apt-get"), "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()
    base = output_of(*buildah, "from", "scratch").strip()
    root = Path(output_of(*buildah, "mount", base).strip())
    output_of(program("debootstrap"), "--variant=minbase", "trixie", root, *mirrors[:1])
    # Debian's own Python is too old.
    python = f"python={(ROOT / '.python-version').read_text().strip()}"
    place = [f"--prefix={root}/opt/python", "--relocate-prefix=/opt/python", "--always-copy"]
    output_of(program("micromamba"), "create", "--quiet", "--yes", "--channel=conda-forge", *place, python)
    (root / "usr/local/bin/python3").symlink_to("/opt/python/bin/python3")

    shown = output_of(sys.executable, "-m", "pip", "config", "list").splitlines()
    pip = {name.partition(".")[2]: value.strip("'") for name, _, value in (s.partition("=") for s in shown)}
    shutil.copy(pip.get("cert") or ssl.get_default_verify_paths().cafile, root / "etc/trusted.crt")
    passed = [f"{name} = {pip[name]}" for name in ("index-url", "trusted-host", "proxy") if name in pip]
    (root / "etc/pip.conf").write_text("\n".join(["[global]", "cert = /etc/trusted.crt", *passed]))
    output_of(*buildah, "commit", "--rm", base, "stand-in")


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    buildah = [program("buildah"), "--storage-driver=vfs", f"--root={folder}/root", f"--runroot={folder}/run"]
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    try:
        stand_in(buildah)
        # The OCI format has no health check.
        flags = ["--isolation=chroot", "--format=docker", "--pull-never", "--build-arg=BASE_IMAGE=stand-in"]
        output_of(*buildah, "bud", *flags, "--tag=pavecast", ROOT)
        built = Container(buildah, folder)
        # chroot cannot mount the root read-only. With no write bit left, the image's user cannot tell.
        output_of("chmod", "--recursive", "a-w", built.root)
        yield built
    finally:
        output_of(*buildah, "rm", "--all")
        output_of(*buildah, "rmi", "--all")


def test_it_listens_for_other_hosts_as_a_numbered_user(container):
    assert container.config["User"] == f"{USER_ID}:{USER_ID}"
    assert {"PAVECAST_HOST=0.0.0.0", "ORT_DISABLE_TELEMETRY=1"} <= set(container.config["Env"])


def test_it_holds_the_pinned_packages_and_no_others(container):
    folders = container.root.glob("opt/pavecast/lib/*/site-packages/*.dist-info")
    installed = {folder.stem.replace("-", "==").replace("_", "-").lower() for folder in folders}
    pinned = set((ROOT / "requirements/image.txt").read_text().split())
    assert [package.partition("==")[0] for package in installed ^ pinned] == ["pavecast"]
    assert not {"scipy", "matplotlib", "pip"} & {package.partition("==")[0] for package in installed}


@pytest.mark.parametrize("workers", [1, 2])
def test_it_predicts_as_the_checkout_does(container, service, workers):
    # So many sections go to the process for large requests.
    body = {"sections": [{"surface": "ac", "age_years": 5, "annual_esal": 200_000}] * 20_000}
    with container.serving(PAVECAST_WORKERS=workers) as port:
        answer = httpx.post(f"http://127.0.0.1:{port}/v1/models/laos/iri", json=body, timeout=60)
        container.check_health(port, status=0)
    container.check_health(port, status=1)
    assert answer.status_code == 200
    assert answer.json() == service.client.post("/v1/models/laos/iri", json=body).json()


def test_it_runs_a_batch_job(container):
    data = container.mounts["/data"]
    (data / "network.csv").write_text(SECTIONS_CSV)
    output_of(*container.pavecast("forecast", "network.csv", "--model=laos", "--out=forecast.xlsx"))
    assert (data / "forecast.xlsx").stat().st_uid == USER_ID
    scored = output_of(*container.pavecast("iri", "network.csv", "--model=laos"))
    assert scored == pavecast("iri", data / "network.csv", "--model=laos").stdout


def test_it_serves_a_freshly_trained_model_from_a_mount(container, tmp_path):
    models = container.mounts["/models"]
    # A disk's top folder holds this, which only root may open.
    (models / "lost+found").mkdir(0o700)
    pavecast("example", "laos", "--out", tmp_path / "surveys.csv")
    pavecast("train", "iri", tmp_path / "surveys.csv", "--out", models / "ours")
    with container.serving(PAVECAST_MODELS="/models", PAVECAST_SHIPPED_MODELS="false") as port:
        listed = httpx.get(f"http://127.0.0.1:{port}/v1/models").json()["models"]
    assert [model["name"] for model in listed] == ["ours"]
