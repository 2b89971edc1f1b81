"""Every job through every interface, from one row to a million. Forecasts run for ten years."""

from functools import partial
from pathlib import Path

import pavecast
from benchmarks.bulk import as_arrow
from benchmarks.figures import Rows, duration, median_seconds
from benchmarks.files import score
from benchmarks.inputs import MODEL_OF_JOB, sections
from benchmarks.page import page_seconds
from benchmarks.processes import SERVE, Post, Server, started
from benchmarks.serving import as_columns, as_rows


def every_job(scratch: Path) -> Rows:
    source = scratch / "in.csv"
    with started(SERVE) as server:
        for job, model in MODEL_OF_JOB.items():
            path, in_python = f"/v1/models/{model}/{job}", getattr(pavecast.load(model), job)
            for size in (1, 1000, 100_000, 1_000_000):
                table = sections(job, size)
                table.write_csv(source)
                yield {
                    "Job": f"`{job}`",
                    "Sections": f"{size:,}",
                    "JSON rows": _over_http(server, as_rows(path, table)),
                    "JSON columns": _over_http(server, as_columns(path, table)),
                    "CSV upload": _over_http(server, Post(path, source.read_bytes(), "text/csv")),
                    "Arrow upload": _over_http(server, as_arrow(path, table)),
                    "Command, CSV": duration(
                        median_seconds(partial(score, job, source, scratch / "out.csv"), 2)
                    ),
                    "Python, polars": duration(median_seconds(partial(in_python, table))),
                    "Python, pandas": duration(median_seconds(partial(in_python, table.to_pandas()))),
                }


def the_page(_: Path) -> Rows:
    with started(SERVE) as server:
        for size in (1, 1000, 50_000):
            seconds = page_seconds(f"http://127.0.0.1:{server.port}", size)
            yield {"Rows": f"{size:,}"} | {
                step.replace("_", " ").capitalize(): duration(taken) for step, taken in seconds.items()
            }


def _over_http(server: Server, post: Post) -> str:
    """One request at a time, each on a new connection."""
    try:
        return duration(median_seconds(partial(server.send, post), 1.5))
    except ConnectionError as error:
        if "gave 413" not in str(error):
            raise
        return "past the limit"
