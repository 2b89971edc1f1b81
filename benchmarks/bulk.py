"""Large requests: against the bare runtime, forecasts against `iri`, two workers, and probes meanwhile."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.figures import Row, Rows, against, duration, figure, median_seconds
from benchmarks.inputs import SIX_RULES, sections, six_rule_sections
from benchmarks.processes import ON_ONE_CORE, SERVE, Post, Server, started
from benchmarks.serving import SIX_RULE_GRAPH, as_columns, as_rows
from pavecast.bundles.runtime import Graph
from pavecast.tables.formats import ARROW_STREAM

_SIZE = 100_000
_YEARS = 20
_RESULTS = ["predicted_iri_m_km", "predicted_iri_m_km_low", "predicted_iri_m_km_high"]


def as_arrow(path: str, table: pl.DataFrame) -> Post:
    content = io.BytesIO()
    table.write_ipc_stream(content)
    return Post(path, content.getvalue(), ARROW_STREAM.media_type)


def large_requests(scratch: Path) -> Rows:
    with started([*ON_ONE_CORE, *SERVE]) as server:
        yield _against_the_runtime(server, scratch)
        for size, encoded in ((1, as_rows), (1000, as_columns), (_SIZE, as_arrow)):
            iri, forecast = (
                server.load(
                    encoded(f"/v1/models/ltpp/{job}{query}", sections(job, size)), scratch, 4, 4
                ).per_second
                for job, query in (("iri", ""), ("forecast", f"?years={_YEARS}"))
            )
            yield against(
                f"A {_YEARS}-year forecast of {size:,}, {encoded.__name__.replace('_', ' ')}",
                f"{figure(forecast * size * _YEARS)} section-years/s",
                f"`iri` {figure(iri * size)} sections/s",
                forecast * _YEARS / iri,
                1,
            )
    yield _two_workers(scratch)
    yield _probes_meanwhile()


def _against_the_runtime(server: Server, scratch: Path) -> Row:
    table, graph = six_rule_sections(_SIZE), Graph(SIX_RULE_GRAPH.read_bytes())
    post = as_arrow(f"/v1/models/{SIX_RULES}/iri", table)
    columns = {column.name: column.to_numpy() for column in table.drop("surface")}
    answered = pl.read_ipc_stream(server.send(post))[_RESULTS].to_numpy().T
    np.testing.assert_allclose(answered, graph.run(columns, _RESULTS), rtol=1e-12)
    bare = _SIZE / median_seconds(lambda: graph.run(columns, _RESULTS), 3)
    ours = _SIZE * server.load(post, scratch, 5).per_second
    work = f"{_SIZE:,} sections, Arrow"
    return against(
        work, f"{figure(ours)} rows/s", f"Bare ONNX Runtime {figure(bare)} rows/s", ours / bare, 0.5
    )


def _two_workers(scratch: Path) -> Row:
    """wrk needs a little of the second core too."""
    post, rates = as_columns("/v1/models/nh148n/lanes", sections("lanes", 1000)), []
    for command in ([*ON_ONE_CORE, *SERVE], [*SERVE[:-1], "--workers", "2", SERVE[-1]]):
        with started(command) as server:
            time.sleep(3)
            rates.append(max(server.load(post, scratch, 3).per_second for _ in range(3)))
    one, two = rates
    return against(
        "Two workers, 1,000 `lanes` sections", f"{figure(two)}/s", f"One {figure(one)}/s", two / one, 1.8
    )


def _probes_meanwhile() -> Row:
    network = sections("forecast", _SIZE)
    path = f"/v1/models/ltpp/forecast?years={_YEARS}"
    large = [
        as_rows(path, network),
        as_arrow(path, network),
        Post(path, network.write_csv().encode(), "text/csv"),
    ]
    small, slowest_s = as_rows("/v1/models/ltpp/iri", sections("iri", 1)), 0.0
    with started([*ON_ONE_CORE, *SERVE]) as server, ThreadPoolExecutor(3) as pool:
        running = [pool.submit(server.send, post) for post in large * 2]
        while not all(each.done() for each in running):
            sent = time.perf_counter()
            server.send(small)
            slowest_s = max(slowest_s, time.perf_counter() - sent)
            time.sleep(0.01)
        for each in running:
            each.result()
    work = f"The slowest small request beside {_SIZE:,}-section forecasts"
    return against(work, duration(slowest_s), "250 ms", 0.25 / slowest_s, 1)
