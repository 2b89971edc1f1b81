"""Large requests: against the bare runtime, forecasts against `iri`, two workers, and probes meanwhile."""

import io
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from benchmarks.figures import Row, Rows, against, duration, figure, in_turn, median_seconds
from benchmarks.inputs import as_numbers, sections
from benchmarks.peers.graph import BySurface
from benchmarks.processes import ON_ONE_CORE, SERVE, Post, Server, started
from benchmarks.serving import IRI, LTPP, as_columns, as_rows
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
        yield from _against_the_runtime(server, scratch)
        yield from _forecasts_against_iri(server, scratch)
        yield _two_workers(server, scratch)
    yield _probes_meanwhile()


def _rate(server: Server, post: Post, scratch: Path) -> Callable[[], float]:
    return lambda: server.load(post, scratch, 2).per_second


def _against_the_runtime(server: Server, scratch: Path) -> Rows:
    table, graph = sections("iri", _SIZE), BySurface(LTPP)
    bare = partial(graph.run, {column.name: column.to_numpy() for column in as_numbers(table)})
    expected = np.array([bare()[name] for name in _RESULTS])
    arrow, tensors = as_arrow(IRI, table), _as_binary_tensors(table)
    np.testing.assert_allclose(pl.read_ipc_stream(server.send(arrow))[_RESULTS].to_numpy().T, expected, 1e-12)
    answer = server.send(tensors)
    head_bytes = json.JSONDecoder().raw_decode(answer.decode("latin-1"))[1]
    np.testing.assert_allclose(
        np.frombuffer(answer, "<f8", expected.size, head_bytes), expected.ravel(), 1e-12
    )
    theirs, *rates = in_turn(
        lambda: 1 / median_seconds(bare), _rate(server, tensors, scratch), _rate(server, arrow, scratch)
    )
    for encoding, ours in zip(("binary tensors", "Arrow"), rates, strict=True):
        shown = f"{figure(ours * _SIZE)} rows/s", f"Bare ONNX Runtime {figure(theirs * _SIZE)} rows/s"
        yield against(f"{_SIZE:,} sections, {encoding}", *shown, ours / theirs, 0.5)


def _forecasts_against_iri(server: Server, scratch: Path) -> Rows:
    for size, encoding, encoded in (
        (1, "JSON rows", as_rows),
        (1000, "JSON columns", as_columns),
        (20_000, "Arrow", as_arrow),
    ):
        posts = (
            encoded("/v1/models/ltpp/iri", sections("iri", size)),
            encoded(f"/v1/models/ltpp/forecast?years={_YEARS}", sections("forecast", size)),
        )
        iri, forecast = in_turn(*(_rate(server, post, scratch) for post in posts), rounds=3)
        shown = (
            f"{figure(forecast * size * _YEARS)} section-years/s",
            f"`iri` {figure(iri * size)} sections/s",
        )
        yield against(f"A {_YEARS}-year forecast of {size:,}, {encoding}", *shown, forecast * _YEARS / iri, 1)


def _two_workers(single: Server, scratch: Path) -> Row:
    """The second worker shares its core with wrk."""
    post = as_arrow("/v1/models/nh148n/lanes", sections("lanes", 10_000))
    with started([*SERVE[:-1], "--workers", "2", SERVE[-1]]) as pair:
        one, two = in_turn(_rate(single, post, scratch), _rate(pair, post, scratch))
    work = "Two workers, 10,000 `lanes` sections"
    return against(work, f"{figure(two)}/s", f"One worker {figure(one)}/s", two / one, None)


def _as_binary_tensors(table: pl.DataFrame) -> Post:
    inputs, contents = [], []
    for column in table:
        is_text = column.dtype == pl.String
        texts = (len(text).to_bytes(4, "little") + text.encode() for text in column)
        contents.append(b"".join(texts) if is_text else column.to_numpy().tobytes())
        inputs.append(
            {"name": column.name, "shape": [len(column)], "datatype": "BYTES" if is_text else "FP64"}
            | {"parameters": {"binary_data_size": len(contents[-1])}}
        )
    head = orjson.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}})
    return Post("/v2/models/ltpp/infer", b"".join([head, *contents]), "application/octet-stream", len(head))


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
