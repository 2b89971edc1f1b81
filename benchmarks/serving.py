"""Small and middling requests against MLServer, KServe and FastAPI, all on the same ONNX file."""

from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from benchmarks.figures import Rows, against, duration, figure, in_turn
from benchmarks.inputs import as_numbers, sections
from benchmarks.processes import ON_ONE_CORE, PEERS, SERVE, Load, Post, Server, peer_python, started
from pavecast.bundles.catalog import SHIPPED

LTPP, IRI = SHIPPED / "ltpp", "/v1/models/ltpp/iri"
_LANES_GRAPH = SHIPPED / "nh148n/lanes.onnx"
_PEERS = ("MLServer", "KServe", "FastAPI")


def as_rows(path: str, table: pl.DataFrame) -> Post:
    return Post(path, orjson.dumps({"sections": table.to_dicts()}))


def as_columns(path: str, table: pl.DataFrame) -> Post:
    return Post(path, orjson.dumps({"sections": table.to_dict(as_series=False)}))


def against_peers(scratch: Path) -> Rows:
    one, many = sections("iri", 1), sections("iri", 1000)
    with ExitStack() as stack:
        ours = stack.enter_context(started([*ON_ONE_CORE, *SERVE]))
        peers = {name: stack.enter_context(_peer(name, LTPP)) for name in _PEERS}
        loads = _race(ours, {"rows": as_rows(IRI, one)}, peers, as_numbers(one), scratch)
        yield from _one_section("iri", loads)
        posts = {"rows": as_rows(IRI, many), "columns": as_columns(IRI, many)}
        loads = _race(ours, posts, peers, as_numbers(many), scratch)
        yield _compared("1,000 sections, JSON columns", loads, "columns", _faster(loads), 2)
        yield _compared("1,000 sections, JSON rows", loads, "rows", "FastAPI", 2.5)
    lane = sections("lanes", 1)
    with ExitStack() as stack:
        ours = stack.enter_context(started([*ON_ONE_CORE, *SERVE]))
        peers = {name: stack.enter_context(_peer(name, _LANES_GRAPH)) for name in _PEERS}
        posts = {"rows": as_rows("/v1/models/nh148n/lanes", lane)}
        yield from _one_section("lanes", _race(ours, posts, peers, lane.with_columns(road=0), scratch))


def forecast_against_mlserver(scratch: Path) -> Rows:
    """MLServer steps the same growth graph, and gives the median alone. It also runs one graph once."""
    section = sections("forecast", 1).with_columns(surface=pl.lit("ac"))
    numbers = section.select("iri_m_km", "age_years", "annual_esal", own_trend_percent=0.0)
    posts = [
        as_rows("/v1/models/ltpp/forecast", section.with_columns(id=pl.lit("A1"))),
        _as_tensors(numbers),
        _as_tensors(as_numbers(sections("iri", 1))),
    ]
    with ExitStack() as stack:
        servers = [
            stack.enter_context(starting)
            for starting in (
                started([*ON_ONE_CORE, *SERVE]),
                _peer("MLServer", SHIPPED / "ltpp/ac.growth.onnx"),
                _peer("MLServer", LTPP),
            )
        ]
        ours, theirs, _ = (
            orjson.loads(server.send(post)) for server, post in zip(servers, posts, strict=True)
        )
        np.testing.assert_allclose(
            ours["predictions"][0]["predicted_iri_m_km"], theirs["outputs"][0]["data"], 1e-12
        )
        races = (partial(server.load, post, scratch, 1) for server, post in zip(servers, posts, strict=True))
        names = ("rows", "MLServer", "MLServer's one `iri` call")
        loads = {name: Load(*load) for name, load in zip(names, in_turn(*races, rounds=11), strict=True)}
    for peer in names[1:]:
        yield _compared("One section, ten-year `forecast`", loads, "rows", peer, 3)


def start_and_memory(_: Path) -> Rows:
    """We load all the shipped models; MLServer loads two graphs."""

    def measured(starting: AbstractContextManager[Server]) -> tuple[float, float]:
        with starting as server:
            return server.seconds_to_ready, server.memory_mb()

    (our_s, our_mb), (their_s, their_mb) = in_turn(
        lambda: measured(started([*ON_ONE_CORE, *SERVE])), lambda: measured(_peer("MLServer", LTPP))
    )
    yield against("Start to ready", duration(our_s), f"MLServer {duration(their_s)}", their_s / our_s, 2)
    yield against(
        "Idle memory", figure(our_mb, "MB"), f"MLServer {figure(their_mb, 'MB')}", their_mb / our_mb, 1
    )


def _peer(name: str, graph: Path) -> AbstractContextManager[Server]:
    command = [*ON_ONE_CORE, peer_python(name.lower()), PEERS / f"with_{name.lower()}.py", graph]
    return started(command, "/readyz" if name == "FastAPI" else "/v2/models/peer/ready")  # type: ignore[arg-type]


def _race(
    ours: Server, posts: dict[str, Post], peers: dict[str, Server], numbers: pl.DataFrame, scratch: Path
) -> dict[str, Load]:
    """Check that all agree, then load each in turn."""
    as_tensors = _as_tensors(numbers)
    entries = {layout: (ours, post) for layout, post in posts.items()} | {
        name: (peer, as_rows("/predict", numbers) if name == "FastAPI" else as_tensors)
        for name, peer in peers.items()
    }
    answers = [_predicted_numbers(orjson.loads(server.send(post))) for server, post in entries.values()]
    for answer in answers:
        np.testing.assert_allclose(answer, answers[0], rtol=1e-12)
    loads = in_turn(*(partial(server.load, post, scratch, 1) for server, post in entries.values()), rounds=11)
    return {name: Load(*load) for name, load in zip(entries, loads, strict=True)}


def _as_tensors(numbers: pl.DataFrame) -> Post:
    tensors = [
        {
            "name": column.name,
            "shape": [len(column)],
            "datatype": "FP64",
            "data": column.cast(float).to_list(),
        }
        for column in numbers
    ]
    return Post("/v2/models/peer/infer", orjson.dumps({"inputs": tensors}))


def _predicted_numbers(answer: dict[str, Any]) -> Any:
    """Each protocol lays them out in its own way, so they are compared in sorted order."""
    if "outputs" in answer:
        return np.sort([value for tensor in answer["outputs"] for value in tensor["data"]])
    table = pl.DataFrame(answer["predictions"]).select("^predicted.*$").drop("predicted_lane", strict=False)
    return np.sort(np.array(table.rows()).ravel())


def _faster(loads: dict[str, Load]) -> str:
    return max(("MLServer", "KServe"), key=lambda name: loads[name].per_second)


def _one_section(job: str, loads: dict[str, Load]) -> Rows:
    yield _compared(f"One section, `{job}`", loads, "rows", _faster(loads), 3.5)
    yield _compared(f"One section, `{job}`", loads, "rows", "FastAPI", 2)


def _compared(work: str, loads: dict[str, Load], layout: str, peer: str, target: float) -> dict[str, str]:
    ours, theirs = (
        f"{figure(loads[name].per_second)}/s, p99 {figure(loads[name].p99_ms, 'ms')}"
        for name in (layout, peer)
    )
    return against(work, ours, f"{peer} {theirs}", loads[layout].per_second / loads[peer].per_second, target)
