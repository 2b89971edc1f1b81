"""`pavecast example` and `pavecast train iri`, and the bundles that they ship."""

import io
import os
import signal
import subprocess

import numpy as np
import polars as pl
import pytest

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.fuzzy.descriptor import Descriptor
from pavecast_training.export.fuzzy_graph import fuzzy_files
from pavecast_training.shipped import rebuild
from tests.commands import PAVECAST, pavecast
from tests.training.roughness.surveys import iri


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    pavecast("example", "laos", "--out", "laos.csv", cwd=folder)
    done = pavecast(
        "train", "iri", "laos.csv", "--out", "mine", "--credit", "<b>Us</b>", "--epochs", 3, cwd=folder
    )
    assert done.stdout == ""
    assert all(word in done.stderr for word in ("anfis", "line", "mean", "100%"))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_model_of_the_example_scores_it_and_is_flagged_synthetic(folder):
    scored = pl.read_csv(io.StringIO(pavecast("iri", "laos.csv", "--model", "mine", cwd=folder).stdout))
    assert scored["flags"].str.contains("synthetic_model").all()
    assert (scored["predicted_iri_m_km"] - scored["iri_m_km"]).abs().mean() < 0.45


def test_the_report_has_each_part_and_keeps_text_as_text(folder):
    page = (folder / "mine/report.html").read_text("utf-8")
    for words in ("alone, on unseen roads", "synthetic data", "Descriptive statistics", "back-test"):
        assert words in page
    assert "&lt;b&gt;Us" in page
    (rules,) = folder.glob("mine/report-tables/??-rules-for-dbst.csv")
    assert pl.read_csv(rules)["Share of surveys (%)"].sum() == pytest.approx(100, abs=3)


def test_nothing_is_overwritten_unasked(folder):
    before = contents(folder)
    for command in (("train", "iri", "laos.csv", "--out", "mine"), ("example", "laos", "--out", "laos.csv")):
        assert "--overwrite" in pavecast(*command, cwd=folder, status=2).stderr
    assert contents(folder) == before


def test_a_failed_or_interrupted_run_leaves_the_model_whole(folder):
    before, again = contents(folder), ["train", "iri", "laos.csv", "--out", "mine", "--overwrite"]
    pavecast(*again, "--grid", "50x50", cwd=folder, status=2)
    slow = [*PAVECAST, *again, "--paper", "--epochs", "10000"]
    with subprocess.Popen(
        slow, cwd=folder, stderr=subprocess.PIPE, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    ) as run:
        run.stderr.read(20)
        run.send_signal(signal.SIGINT)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["laos", "demo-laos", "ltpp"])
def test_a_shipped_graph_is_rebuilt_from_its_descriptor_alone(name):
    bundle = find_bundle(name)
    for surface in bundle.card.parts["iri"]["surfaces"]:
        rebuilt = fuzzy_files(surface, Descriptor.model_validate_json(bundle.files[f"{surface}.fis.json"]))
        assert rebuilt.items() <= bundle.files.items()


@pytest.mark.parametrize("name", ["laos", "demo-laos", "ltpp"])
def test_one_command_rebuilds_the_shipped_models(name, tmp_path, request):
    rebuild(request.getfixturevalue("reference_data") if name == "ltpp" else tmp_path, name, out=tmp_path)
    shipped, rebuilt = find_bundle(name), Bundle.read(tmp_path / name)
    assert (rebuilt.card.method, rebuilt.files.keys()) == (shipped.card.method, shipped.files.keys())
    for surface in shipped.card.parts["iri"]["surfaces"]:
        rows = {"surface": [surface] * 20, "age_years": np.arange(20), "annual_esal": np.full(20, 5e4)}
        assert iri(rebuilt, rows) == pytest.approx(iri(shipped, rows), abs=1e-3)


def test_ltpp_keeps_up_with_the_line_and_its_intervals_cover():
    rows = find_bundle("ltpp").card.validation["iri"].rows
    for ours, line in zip(rows[::3], rows[1::3], strict=True):
        assert ours["rmse"] < 1.005 * line["rmse"]
        assert 85 <= ours["coverage_percent"] <= 95


def test_demo_laos_has_the_papers_structures():
    card = find_bundle("demo-laos").card
    assert card.synthetic
    assert "ac is 3x3 gauss2mf on yearly load; dbst is 3x2 gbellmf on cumulative load" in card.method
