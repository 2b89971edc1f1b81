"""Requests that share a call, and the memory that one leaves for the next."""

import asyncio
import json
import platform
import random
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import orjson
import pytest

from pavecast.bundles.catalog import served_bundles
from pavecast.errors import InputError
from pavecast.http.dispatch.sharing import SharedCalls
from pavecast.http.inference.calls import Call
from pavecast.http.inference.decoding import JsonBody
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.tally import ANSWERED
from pavecast.http.settings import Settings
from tests.serving import running

JOBS = [("ltpp", "iri"), ("ltpp", "forecast"), ("mndot", "forecast"), ("nh148n", "lanes")]


@pytest.fixture(scope="module")
def endpoints():
    return Endpoints(served_bundles(None, shipped=True), Settings())


def drawn_table(endpoint, layout, draw):
    """Every client numbers its sections from 0, and some leave the ids out."""
    example, has_ids = endpoint.job.example, draw.random() < 0.7
    rows = [
        {name: x * draw.uniform(0.8, 1) if isinstance(x, float) else x for name, x in example.items()}
        | ({"id": number} if has_ids else {})
        | ({"surface": draw.choice(["ac", " AC", "asphalt"])} if "surface" in example else {})
        for number in range(draw.randint(1, 20))
    ]
    return rows if layout == "rows" else {name: [row[name] for row in rows] for name in rows[0]}


def parsed(endpoint, table, query):
    call = Call(endpoint.model.card.name, endpoint.job.name, query)
    return JsonBody(endpoint, call, orjson.dumps({"sections": table}))


def in_one_turn(bodies):
    async def all_of_them():
        shared = SharedCalls()
        return await asyncio.gather(*map(shared.answer, bodies), return_exceptions=True)

    return asyncio.run(all_of_them())


def rounded(body):
    """A graph may add in another order for more rows."""
    return json.loads(body, parse_float=lambda text: f"{float(text):.9g}")


@pytest.mark.parametrize("query", [b"", b"on_error=row&iri_unit=in_mi"])
@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("names", JOBS)
def test_a_shared_answer_is_the_one_that_the_request_gets_alone(endpoints, names, layout, query):
    endpoint, draw = endpoints.get(*names), random.Random(5)
    tables = [drawn_table(endpoint, layout, draw) for _ in range(12)]
    alone = [parsed(endpoint, table, query).request().answer() for table in tables]
    shared = in_one_turn([parsed(endpoint, table, query) for table in tables])
    assert [rounded(reply.body) for reply in shared] == [rounded(reply.body) for reply in alone]
    tallies = [reply.tally for reply in shared if reply.tally]
    assert len(tallies) <= 2, "one call for the tables with ids, and one for those without"
    assert sum(x.counts[ANSWERED] for x in tallies) == sum(x.tally.counts[ANSWERED] for x in alone)


@pytest.mark.parametrize("bad", [-1, "old", True, [1]])
def test_a_bad_cell_fails_only_its_own_request(endpoints, bad):
    tables = [{"surface": ["ac"] * 2, "age_years": [3, x], "annual_esal": [1e5] * 2} for x in (4, bad, 5)]
    replies = in_one_turn([parsed(endpoints.get("ltpp", "iri"), table, b"") for table in tables])
    assert [reply.status for reply in replies] == [200, 422, 200]
    assert [(x["row"], x["field"]) for x in orjson.loads(replies[1].body)["errors"]] == [(1, "age_years")]


def test_a_crowd_of_requests_is_cut_into_calls_of_bounded_size(endpoints):
    table = {"surface": ["ac"] * 1000, "age_years": [3] * 1000, "iri_m_km": [2] * 1000}
    replies = in_one_turn([parsed(endpoints.get("ltpp", "forecast"), table, b"") for _ in range(50)])
    sections_a_call = [reply.tally.counts[ANSWERED] for reply in replies if reply.tally]
    assert sum(sections_a_call) == 50_000
    assert 1000 < max(sections_a_call) <= 20_000


def test_an_unknown_column_is_refused_before_it_joins_the_others(endpoints):
    with pytest.raises(InputError, match="did you mean age_years"):
        in_one_turn([parsed(endpoints.get("ltpp", "iri"), {"age_year": [3]}, b"")])


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_a_history_is_answered_alone(endpoints, layout):
    columns = {"id": [7, " 7"], "iri_m_km": [1.5, 1.6], "survey_date": ["2020-06-01", "2022-06-01"]}
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    body = parsed(endpoints.get("mndot", "forecast"), rows if layout == "rows" else columns, b"")
    assert SharedCalls().answer(body) is None


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_worker_does_not_fault_its_memory_in_again_for_each_request():
    ages = [number / 71 for number in range(1000)]
    body = orjson.dumps(
        {"sections": {"surface": ["ac"] * 1000, "age_years": ages, "annual_esal": [1e5] * 1000}}
    )
    with running("--no-access-log") as service, ExitStack() as stack:
        clients = [stack.enter_context(closing(HTTPConnection("127.0.0.1", service.port))) for _ in range(32)]

        def page_faults_after(bursts):
            for _ in range(bursts):
                for client in clients:
                    client.request("POST", "/v1/models/ltpp/iri", body)
                assert all(b"predictions" in client.getresponse().read() for client in clients)
            return int(Path(f"/proc/{service.process.pid}/stat").read_text().rpartition(")")[2].split()[7])

        before = page_faults_after(10)
        assert (page_faults_after(30) - before) / (30 * len(clients)) < 5, (
            "it is over 20 if memory is given back"
        )
