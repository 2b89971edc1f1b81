"""The manual's commands run, and its tables and links are current."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pavecast.fields import FIELDS
from pavecast.results import FLAG_MEANINGS
from tests.commands import ROOT, program
from tests.serving import wait_for

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def shell(script, folder, port=8000):
    """Run it as a reader would, with this environment active."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [program("bash"), "-euo", "pipefail", "-c", script.replace(":8000", f":{port}")],
        cwd=folder,
        env=os.environ | {"PATH": path, "NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def column_rows():
    return [f"| `{field.name}` | {field.description} | {field.accepted} |" for field in FIELDS.values()]


def flag_rows():
    return [f"| `{flag.name.lower()}` | {meaning} |" for flag, meaning in FLAG_MEANINGS.items()]


def test_the_readmes_run_command_gives_the_answer_that_it_shows(tmp_path):
    run, request, test = blocks("README.md", "sh")
    assert test.strip() in (ROOT / ".ci/run").read_text()
    copy = shutil.copytree(ROOT, tmp_path / "pavecast", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    log = tmp_path / "log"
    variables = os.environ | {
        "PAVECAST_PORT": "0",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    with (
        log.open("w") as output,
        subprocess.Popen(
            [program("bash"), "-c", run],
            cwd=copy,
            env=variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            wait_for(lambda: '"serving"' in log.read_text() or process.poll() is not None, 900)
            port = re.search(r'"url":"http://127.0.0.1:(\d+)"', log.read_text())
            assert port, log.read_text()
            program("curl")
            answer = shell(request, copy, port[1])
        finally:
            os.killpg(process.pid, signal.SIGTERM)
    rounded = json.loads(answer, parse_float=lambda number: round(float(number), 2))
    assert rounded["predictions"][0].items() >= json.loads(blocks("README.md", "json")[0]).items()


def test_the_tutorial_runs(tmp_path):
    printed = shell("\n".join(blocks("docs/training.md", "sh")), tmp_path)
    assert "synthetic_model" in printed
    assert re.search(r"district +iri", printed)
    assert (tmp_path / "forecast.xlsx").exists()
    assert re.search(r"^N13-1,\d+,\d+,Reseal,", (tmp_path / "programme.csv").read_text(), re.M)
    assert (tmp_path / "my-models/highway/report.html").exists()


def test_the_forecast_examples_run(tmp_path):
    assert "treatment_years" in shell("\n".join(blocks("docs/forecast.md", "sh")), tmp_path)


def test_the_programme_example_runs(tmp_path):
    shell("\n".join(blocks("docs/programme.md", "sh")), tmp_path)
    assert "\nhold,10," in (tmp_path / "budgets.csv").read_text()


def test_the_calibration_examples_run(tmp_path):
    shell("\n".join(blocks("docs/calibration.md", "sh")), tmp_path)
    assert "before" in (tmp_path / "county/report.html").read_text()


def test_the_http_examples_run(service, tmp_path):
    program("curl")
    forecast, upload, form = (shell(block, tmp_path, service.port) for block in blocks("docs/http.md", "sh"))
    assert len(json.loads(forecast)["summary"]) == 16
    assert upload.startswith("id,surface,age_years,annual_esal,predicted_iri_m_km")
    assert form.splitlines()[1].startswith("A1,1,Overlay,630000")
    good = {"surface": "ac", "age_years": 1, "annual_esal": 1}
    refused = service.client.post("/v1/models/ltpp/iri", json={"sections": [good, good | {"age_years": -1}]})
    shown = json.loads(blocks("docs/http.md", "json")[0])
    assert refused.json() == shown | {"title": refused.reason_phrase}
    pytest.importorskip("tritonclient.http")
    assert (
        shell(f"python - <<'END'\n{blocks('docs/http.md', 'python')[0]}END", tmp_path, service.port)[:2]
        == "[["
    )


def test_the_columns_page_matches_the_code():
    lines = (ROOT / "docs/columns.md").read_text().splitlines()
    assert [row for row in column_rows() + flag_rows() if row not in lines] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text()
