"""Installs the package as users do: away from the checkout, and without the `train` extra."""

import shutil
import subprocess
import sys

import httpx
import pytest

from tests.commands import ROOT, pavecast, program
from tests.deployment.programs import SECTIONS_CSV, free_port, is_ready, output_of, started
from tests.serving import wait_for

SHIPPED = ["demo-highway40", "demo-laos", "laos", "ltpp", "mndot", "nh148n"]


def wheel(folder):
    """`build` makes the sdist, and the wheel from that."""
    output_of(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def git_url(_):
    """This installs the last commit, so uncommitted changes to the results fail here."""
    program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


def install(folder, *requirement):
    """Install into a new venv, and give its folder of commands."""
    output_of(sys.executable, "-m", "venv", folder / "venv")
    commands = folder / "venv/bin"
    output_of(commands / "pip", "install", "--no-compile", "-c", ROOT / "requirements/ci.txt", *requirement)
    return commands


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    yield install(folder, request.param(folder)) / "pavecast"
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "network.csv").write_text(SECTIONS_CSV)


@pytest.mark.parametrize("job", ["iri", "forecast"])
def test_it_scores_as_the_checkout_does(installed, job):
    arguments = [job, "network.csv", "--model=ltpp"]
    assert output_of(installed, *arguments) == pavecast(*arguments).stdout


def test_it_serves_every_model_and_the_page(installed, service):
    port = free_port()
    body = {"sections": [{"surface": "ac", "age_years": 5, "annual_esal": 200_000}]}
    with (
        started(installed, "serve", "--port", port) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        wait_for(lambda: is_ready(port, server))
        assert [model["name"] for model in client.get("/v1/models").json()["models"]] == SHIPPED
        answer, expected = (each.post("/v1/models/ltpp/iri", json=body) for each in (client, service.client))
        assert answer.json()["predictions"] == expected.json()["predictions"]
        assert "<script" in client.get("/").text
        for file in (ROOT / "service/pavecast/web").iterdir():
            assert client.get(f"/web/{file.name}").content == file.read_bytes()


def test_training_names_the_extra(installed):
    said = output_of(
        installed, "train", "iri", "network.csv", "--out=ours", status=2, stderr=subprocess.STDOUT
    )
    assert "[train]" in said
    assert "Traceback" not in said


def test_an_editable_install_reads_the_checkouts_models(tmp_path):
    commands = install(tmp_path, "--no-deps", "--editable", ROOT)
    assert not list(tmp_path.glob("venv/**/model.json"))
    # The dependencies come from this interpreter's folders, whose own .pth files PYTHONPATH ignores.
    libraries = ":".join(path for path in sys.path if path.endswith("-packages"))
    code = "from pavecast.bundles.catalog import SHIPPED; print(SHIPPED)"
    found = output_of(commands / "python", "-c", code, env={"PYTHONPATH": libraries})
    assert found.strip() == str(ROOT.resolve() / "models")
