"""Files through the command line, whole process, against pandas and polars scripts."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.figures import Rows, against, duration, figure, in_turn
from benchmarks.inputs import MODEL_OF_JOB, sections, surveys
from benchmarks.processes import PAVECAST, PEERS, Usage, peer_python, run
from pavecast.bundles.catalog import SHIPPED

_LARGE = 10_000_000


def score(job: str, source: Path, out: Path) -> Usage:
    return run([*PAVECAST, job, source, "--model", MODEL_OF_JOB[job], "--out", out])


def against_pandas(scratch: Path) -> Rows:
    source, out, theirs = scratch / "in.csv", scratch / "out.csv", scratch / "pandas.csv"
    script = [peer_python("scripts"), PEERS / "with_pandas.py", SHIPPED / "ltpp", source, theirs]

    sections("iri", 100).write_csv(source)
    ours_s, pandas_s = in_turn(
        lambda: score("iri", source, out).seconds, lambda: run(script).seconds, rounds=11
    )
    yield against("100 rows", duration(ours_s), "0.7 s", 0.7 / ours_s, 1)
    yield against("100 rows", duration(ours_s), f"pandas {duration(pandas_s)}", pandas_s / ours_s, None)

    sections("iri", _LARGE).write_csv(source)
    ours, pandas = score("iri", source, out), run(script)
    _assert_same_iri(out, theirs)
    theirs.unlink()
    yield against(
        "Ten million rows, CSV", _shown(ours), f"pandas {_shown(pandas)}", pandas.seconds / ours.seconds, 5
    )

    source, out = scratch / "in.parquet", scratch / "out.parquet"
    for job in MODEL_OF_JOB:
        sections(job, _LARGE).write_parquet(source)
        ours = score(job, source, out)
        yield against(f"Ten million rows, Parquet, `{job}`", _shown(ours), "1,000 MB", 1000 / ours.peak_mb, 1)


def against_polars(scratch: Path) -> Rows:
    source, out, theirs = scratch / "in.csv", scratch / "out.csv", scratch / "polars.csv"
    script = [peer_python("scripts"), PEERS / "with_polars.py", SHIPPED / "ltpp", source, theirs]
    sections("iri", 3_000_000).write_csv(source)
    ours_s, polars_s = in_turn(
        lambda: score("iri", source, out).seconds, lambda: run(script).seconds, rounds=11
    )
    _assert_same_iri(out, theirs)
    yield against(
        "Three million rows, CSV", duration(ours_s), f"polars {duration(polars_s)}", polars_s / ours_s, 1
    )


def _assert_same_iri(*files: Path) -> None:
    ours, theirs = (pl.read_csv(file, columns=["predicted_iri_m_km"]).to_numpy() for file in files)
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def histories(scratch: Path) -> Rows:
    def forecast(source: Path, out: str) -> Usage:
        return run(
            [*PAVECAST, "forecast", source, "--model=mndot", "--threshold=2.683", "--out", scratch / out]
        )

    if folder := os.environ.get("PAVECAST_REFERENCE_DATA"):
        (seconds,) = in_turn(lambda: forecast(Path(folder, "mndot.csv"), "out.csv").seconds)
        yield against("mndot.csv: 144,576 rows of 12,071 sections", duration(seconds), "2 s", 2 / seconds, 1)
    for each, work in ((10, "a million histories, shuffled"), (1, "each its own id")):
        surveys(_LARGE, each).write_csv(scratch / "in.csv")
        ours = forecast(scratch / "in.csv", "out.parquet")
        yield against(f"Ten million rows, {work}", _shown(ours), "1,000 MB", 1000 / ours.peak_mb, 1)


def _shown(usage: Usage) -> str:
    return f"{duration(usage.seconds)}, {figure(usage.peak_mb, 'MB')}"
