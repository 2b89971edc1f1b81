import io
import os
import pty
import resource
import signal
import subprocess
import time

import polars as pl
import pytest

import pavecast as package
from pavecast.cli.app import app
from pavecast.errors import PavecastError
from pavecast.jobs import contract
from pavecast.tables import scoring
from pavecast.tables.sources import columnar, delimited
from tests.commands import PAVECAST, pavecast, program
from tests.service.tables.samples import SECTIONS

SURVEYS = (
    "id,surface,age_years,cumulative_esal,iri_m_km,length_km\n" + "a,ac,5,100000,2.5,1\nb,dbst,3,50000,4,3\n"
)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "sections.csv"
    path.write_text(SECTIONS)
    return path


def run(*arguments):
    """In this process, which is quicker and can be patched."""
    app([*map(str, arguments)], result_action="return_value")


def many_rows(count):
    return SECTIONS + "".join(f"s{at},ac,{at % 15 + 1},{at}\n" for at in range(count))


def test_a_pipe_gives_the_numbers_of_the_python_interface():
    done = pavecast("iri", "-", "--model", "laos", "--iri-unit", "in_mi", input=SECTIONS)
    expected = package.load("laos").iri(pl.read_csv(SECTIONS.encode()))["predicted_iri_m_km"] * 63.36
    assert [
        line[: len(given)] for line, given in zip(done.stdout.split(), SECTIONS.split(), strict=True)
    ] == SECTIONS.split()
    assert pl.read_csv(io.StringIO(done.stdout))["predicted_iri_in_mi"].to_list() == pytest.approx(
        expected.to_list()
    )
    assert "Scored 2 of 2 rows." in done.stderr


def test_a_bad_row_keeps_its_place_and_sets_the_status(file):
    file.write_text("Title\n" + SECTIONS + "\nx,ac,-1,5\ny,ac,1,5\n")
    done = pavecast("iri", file, "--model", "laos", status=1)
    assert pl.read_csv(io.StringIO(done.stdout))["error"].is_null().to_list() == [True, True, False, True]
    assert "Scored 3 of 4 rows; 1 failed:\n  row 6, age_years: must be" in done.stderr


def test_the_input_is_never_replaced(file, tmp_path):
    (tmp_path / "link.csv").symlink_to(file)
    for flags in (["--out", tmp_path / "link.csv"], ["--summary", file]):
        with pytest.raises(PavecastError, match="is the input"):
            run("forecast", file, "--model", "laos", *flags)
    with file.open() as given:
        assert (
            "is the input"
            in pavecast("iri", "-", "--model", "laos", "--out", file, stdin=given, status=2).stderr
        )
    assert file.read_text() == SECTIONS


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_full_disk_leaves_the_earlier_output_whole(file, tmp_path, suffix):
    file.write_text(many_rows(3000))
    out = tmp_path / f"out.{suffix}"
    out.write_text("earlier")
    done = pavecast(
        *("iri", file, "--model", "laos", "--out", out),
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert done.stderr.startswith(f"pavecast: Cannot write {out}")
    assert (out.read_text(), set(tmp_path.iterdir())) == ("earlier", {file, out})


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_output(tmp_path, stop):
    command = [*PAVECAST, "iri", "-", "--model", "laos", "--out", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        process.stdin.write(many_rows(150_000))
        process.stdin.flush()
        while not any(path.stat().st_size for path in tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode in (-stop, 128 + stop)
    assert [path.suffix for path in tmp_path.iterdir()] == ([".part"] if stop == signal.SIGKILL else [])


def test_a_closed_pipe_ends_quietly(file):
    file.write_text(many_rows(20_000))
    command = [*PAVECAST, "iri", file, "--model", "laos"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_result_too_long_for_a_workbook_is_refused_before_any_row_is_scored(file, tmp_path, monkeypatch):
    file.write_text(SECTIONS + "a,ac,1,1\n" * 1_048_574)
    monkeypatch.setattr(scoring, "joined", lambda *_: pytest.fail("a row was scored"))
    with pytest.raises(PavecastError, match="1,048,575 rows"):
        run("iri", file, "--model", "laos", "--out", tmp_path / "out.xlsx")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "arrows"])
def test_small_chunks_give_the_same_file(file, tmp_path, monkeypatch, suffix):
    file.write_text(many_rows(12_000))
    given, whole, pieces = (tmp_path / f"{name}.{suffix}" for name in ("given", "whole", "pieces"))
    run("convert", file, "--out", given)
    run("forecast", given, "--model", "laos", "--years", 2, "--out", whole)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 7000)
    monkeypatch.setattr(columnar, "CELLS_A_CHUNK", 1)
    monkeypatch.setattr(contract, "CELLS_A_BATCH", 50_000)
    run("forecast", given, "--model", "laos", "--years", 2, "--out", pieces)
    read = {
        "csv": pl.read_csv,
        "parquet": pl.read_parquet,
        "arrow": pl.read_ipc,
        "arrows": pl.read_ipc_stream,
    }[suffix]
    assert read(pieces).height == 12_002
    assert read(pieces).equals(read(whole))


def test_a_refusal_late_in_a_file_leaves_no_output(file, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50_000)
    file.write_text(many_rows(25_000) + 'y,ac,1,"1,234"\nz,ac,"1,5",1\n')
    with pytest.raises(PavecastError, match="row 25,005"):
        run("iri", file, "--model", "laos", "--out", tmp_path / "out.parquet")
    assert list(tmp_path.iterdir()) == [file]


def test_a_forecast_prints_and_writes_the_network_summary(file, tmp_path, capfd):
    file.write_text(SURVEYS)
    run(
        "forecast",
        file,
        "--model",
        "laos",
        "--years",
        3,
        "--out",
        tmp_path / "o.csv",
        "--summary",
        tmp_path / "s.csv",
    )
    years = pl.read_csv(tmp_path / "s.csv")
    assert (years["year"].to_list(), years["mean_iri_m_km"][0]) == ([0, 1, 2, 3], (2.5 + 3 * 4) / 4)
    assert "3.62" in capfd.readouterr().err.partition("Network summary")[2]


def test_a_real_report_is_scored_from_the_surveyed_lane(reference_data, tmp_path):
    out = tmp_path / "lanes.csv"
    mappings = ["--column", "Start Chainage=chainage_m", "--column", "Area (% area)=ravelling_pct"]
    run("lanes", reference_data / "nh148n-as-delivered.xlsx", "--model", "nh148n", "--out", out, *mappings)
    clean = package.load("nh148n").lanes(pl.read_csv(reference_data / "nh148n.csv").filter(lane=4))
    scored = pl.read_csv(out).sort("direction", descending=True, maintain_order=True)
    assert scored["predicted_lane"].equals(clean["predicted_lane"])
    assert scored["predicted_iri_m_km"].to_list() == pytest.approx(
        clean["predicted_iri_m_km"].to_list(), abs=0.005
    )


def test_a_gis_opens_the_geojson(file, tmp_path):
    file.write_text("id,surface,age_years,cumulative_esal,lat,lon\na,ac,5,1000,17.5,102.25\n")
    run("forecast", file, "--model", "laos", "--out", tmp_path / "out.geojson")
    seen = subprocess.check_output([program("ogrinfo"), "-al", tmp_path / "out.geojson"], text=True)
    assert "POINT (102.25 17.5)" in seen
    assert "predicted_iri_m_km (RealList) = (11:" in seen


def test_a_terminal_gets_a_table_that_a_cell_cannot_control(file):
    file.write_text(SECTIONS.replace("007", "\x1b[31m"))
    screen, terminal = pty.openpty()
    subprocess.run([*PAVECAST, "iri", file, "--model", "laos"], stdout=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen), os.close(terminal)
    assert "\\x1b[31m" in shown
    assert ["1E5", "4.24"] in [line.split() for line in shown.splitlines()]
