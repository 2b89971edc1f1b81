"""Signals, full disks, files in use, and consoles that cannot show every letter."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import polars as pl
import pytest

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.tables.sources import columnar
from pavecast_training.export.folder import write_bundle
from tests.commands import PAVECAST, pavecast, program
from tests.service.cli.test_score import run
from tests.serving import wait_for

HEADER, ROW = "surface,age_years,annual_esal,iri_m_km\n", "ac,5,100000,2.1\n"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "sections.csv").write_text(HEADER + ROW)
    return path


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows", "csv", "xlsx"])
def test_a_signal_stops_a_run_that_would_never_end_and_leaves_nothing(tmp_path, suffix, stop):
    command = [*PAVECAST, "iri", "-", "--model", "laos", "--out", tmp_path / f"out.{suffix}"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stdin.write((HEADER + ROW * 600_000).encode())
        process.stdin.flush()
        wait_for(lambda: suffix == "xlsx" or any(tmp_path.glob(".*.part")))
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_out_is_kept_when_the_summary_cannot_be_written(file, tmp_path):
    (out := tmp_path / "out.csv").write_text("earlier")
    (summary := tmp_path / "summary.csv").symlink_to("/dev/full")
    done = pavecast("forecast", file, "--model", "ltpp", "--out", out, "--summary", summary, status=2)
    assert f"Cannot write {summary}" in done.stderr
    assert (out.read_text(), set(tmp_path.iterdir())) == ("earlier", {file, out, summary})


def test_an_out_that_is_in_use_is_refused_before_the_input_is_opened(tmp_path):
    # Linux locks a running program as Windows locks a workbook that is open.
    out = shutil.copy(program("sleep"), tmp_path / "sleep")
    os.link(out, tmp_path / "open.xlsx")
    with subprocess.Popen([out, "60"]) as holder:
        done = pavecast("iri", "absent.csv", "--model", "ltpp", "--out", tmp_path / "open.xlsx", status=2)
        holder.kill()
    assert "open in Excel" in done.stderr


def test_failed_rows_can_be_allowed_unless_all_fail(file):
    file.write_text(HEADER + ROW + "gravel,1,1,1\n")
    pavecast("iri", file, "--model", "ltpp", status=1)
    assert "1 failed" in pavecast("iri", file, "--model", "ltpp", "--allow-failed-rows").stderr
    file.write_text(HEADER + "gravel,1,1,1\n")
    pavecast("iri", file, "--model", "ltpp", "--allow-failed-rows", status=1)


def test_a_card_in_lao_is_printed_on_a_western_console(tmp_path):
    laos, credit = find_bundle("laos"), "ກົມຂົວທາງ"
    bundle = Bundle.sealed(laos.card.model_copy(update={"data_credit": credit}), laos.files)
    write_bundle(bundle, tmp_path / "mine", {}, overwrite=False)
    console = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    assert (
        json.loads(pavecast("models", tmp_path / "mine", "--json", **console).stdout)["data_credit"] == credit
    )
    assert "\\u0e81" in pavecast("models", tmp_path / "mine", **console).stdout


def test_one_compressed_arrow_batch_is_scored_in_order(tmp_path, monkeypatch):
    table = pl.select(
        surface=pl.lit("ac"), age_years=pl.int_range(60_000) % 20, annual_esal=pl.int_range(60_000)
    )
    table = table.with_columns(**{f"note_{at}": at for at in range(20)})
    table.write_ipc(tmp_path / "one.arrow", compression="zstd", record_batch_size=60_000)
    monkeypatch.setattr(columnar, "CELLS_A_CHUNK", 1)
    run("iri", tmp_path / "one.arrow", "--model", "ltpp", "--out", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")[table.columns].equals(table)
